"""Rebuilds a spatial field's basis when the estimated range does not suit its resolution."""

from copy import deepcopy

import numpy as np

from occupancy_models.arrays import FloatArray
from occupancy_models.design.model import PreparedModel
from occupancy_models.design.model_builder import build_model
from occupancy_models.errors import InputError
from occupancy_models.matrices.hsgp_basis import HsgpBasis
from occupancy_models.matrices.model_matrix import POOLED_KEY
from occupancy_models.terms.gaussian_process import INITIAL_RESOLUTION, RESOLUTION_KEY

# Ratios of range to resolution: the ratio above which the basis domain is too small, and the ratio that a
# finer basis aims for.
MAX_RANGE_RATIO, TARGET_RANGE_RATIO = 4.0, 1.4
# A range far from the resolution is poorly estimated, so one refinement changes it by at most this factor.
MAX_RESOLUTION_STEP = 2.5
MAX_RESOLUTION = 0.6
# A change in resolution by a smaller factor does not justify restarting the fit.
MIN_RESOLUTION_CHANGE = 1.15


def refine_basis(model: PreparedModel, global_parameters: FloatArray) -> PreparedModel | None:
    """Rebuild `model` with bases that suit the ranges in `global_parameters`.

    `global_parameters` holds (..., parameters) draws or estimates. Return None if the current bases are
    adequate, or if the limits allow no sufficiently different ones.
    """
    transform_states = {predictor.name: deepcopy(predictor.design.frozen) for predictor in model.predictors}
    is_adequate = True
    for predictor, term in model.group_terms:
        if isinstance(basis := term.design.basis, HsgpBasis):
            ranges = model.get_blocks(term.random_effects).range.extract_values(global_parameters)
            range_ratio = np.median(ranges) / basis.resolution
            if not 1 <= range_ratio <= MAX_RANGE_RATIO:
                step = np.clip(
                    range_ratio / (TARGET_RANGE_RATIO if range_ratio < 1 else 2),
                    1 / MAX_RESOLUTION_STEP,
                    MAX_RESOLUTION_STEP,
                )
                transform_states[predictor.name][str(term.term.syntax)] = {
                    RESOLUTION_KEY: _quantise_resolution(step * basis.resolution / basis.extent)
                }
                is_adequate = False
    if is_adequate:
        return None
    species_name = model.species[0]
    fit_state = {POOLED_KEY: transform_states, species_name: transform_states}
    try:
        rebuilt = build_model(model.visit_subset.survey, model.request, model.limits, fit_state)
    except InputError:
        return None
    refined_model = rebuilt if isinstance(rebuilt, PreparedModel) else rebuilt.models[species_name]
    assert isinstance(refined_model, PreparedModel)
    log_changes = np.log(np.divide(_list_resolutions(refined_model), _list_resolutions(model)))
    return refined_model if np.abs(log_changes).max() > np.log(MIN_RESOLUTION_CHANGE) else None


def _quantise_resolution(resolution: float) -> float:
    """Round to INITIAL_RESOLUTION times a power of sqrt(2), so that few array shapes need compiling."""
    return min(
        INITIAL_RESOLUTION * float(2 ** (np.round(2 * np.log2(resolution / INITIAL_RESOLUTION)) / 2)),
        MAX_RESOLUTION,
    )


def _list_resolutions(model: PreparedModel) -> list[float]:
    bases = (term.design.basis for _, term in model.group_terms)
    return [basis.resolution for basis in bases if isinstance(basis, HsgpBasis)]
