"""Checks false-positive models for label switching, and for rates separated only by their ordering."""

from collections.abc import Iterator

import numpy as np
from scipy.special import expit, ndtri

from occupancy_models.arrays import FloatArray, count_distinct_codes
from occupancy_models.design.model import PreparedModel
from occupancy_models.results.checks.verdict import CheckFinding
from occupancy_models.results.derived_quantities import ReportedQuantities
from occupancy_models.results.schema import ParameterKind
from occupancy_models.spec.priors import MIN_ORDERING_DIFFERENCE

# The true and false detection rates are indistinguishable if near-equality is more probable than this.
EQUAL_RATE_PROBABILITY_THRESHOLD = 0.01
# With confirmations at fewer sites, reversed rates are more likely an artefact than real.
MIN_CONFIRMED_SITE_COUNT = 10


def check_label_switching(
    model: PreparedModel,
    quantities: ReportedQuantities,
    values: FloatArray,
    error_factor: FloatArray | None = None,
) -> Iterator[CheckFinding]:
    """Yield a finding for each species whose true and false detection rates are equal or reversed.

    `values` has shape (..., quantities): posterior draws, or maximum likelihood estimates with an
    `error_factor` of their covariance, of shape (quantities, directions).
    """
    if model.family.ordered_predictors is None:
        return
    for species in model.species:
        weights, offsets = _build_mean_logit_map(model, quantities, species)
        logits = values @ weights + offsets
        if not model.family.has_ordering_constraint:
            yield from _check_swapped_states(model, species, logits)
            continue
        may_be_equal = (
            np.mean(logits[..., 0] - logits[..., 1] < MIN_ORDERING_DIFFERENCE)
            > EQUAL_RATE_PROBABILITY_THRESHOLD
        )
        if error_factor is not None:
            # Use the probability scale: a very low false-positive rate has a large logit standard error.
            probabilities = expit(logits)
            standard_error = np.linalg.norm(
                np.nan_to_num(error_factor).T @ weights @ (probabilities * (1 - probabilities) * [1, -1])
            )
            may_be_equal |= (
                probabilities[0] - probabilities[1]
                < -ndtri(EQUAL_RATE_PROBABILITY_THRESHOLD) * standard_error
            )
        if may_be_equal:
            yield CheckFinding(
                "rests_on_pooling" if model.species_term else "not_identified",
                f"The data are consistent with equal false-positive and true detection probabilities for "
                f"{species}, so occupancy is not identifiable.",
                "Confirm some detections, and name their column in model.confirmed. Or set a prior that "
                "keeps false_positive low.",
                species,
            )


def _check_swapped_states(model: PreparedModel, species: str, logits: FloatArray) -> Iterator[CheckFinding]:
    """With few confirmations, the mode that exchanges occupied and unoccupied sites may also fit."""
    confirmed_site_count = count_distinct_codes(
        model.visit_subset.site_index[model.certain_detections[model.species.index(species)] > 0]
    )
    if np.mean(logits[..., 0] < logits[..., 1]) > 1 / 2:
        yield CheckFinding(
            "not_identified"
            if confirmed_site_count < MIN_CONFIRMED_SITE_COUNT and not model.species_term
            else "swapped_detection",
            f"The estimated false-positive probability of {species} exceeds its true detection probability, "
            "so the occupied and unoccupied states may be exchanged (label switching). "
            f"It was confirmed at {confirmed_site_count} of the sites.",
            "Confirm more detections, or omit model.confirmed to constrain the true detection probability "
            "to exceed the false-positive probability.",
            species,
        )


def _build_mean_logit_map(
    model: PreparedModel, quantities: ReportedQuantities, species: str
) -> tuple[FloatArray, FloatArray]:
    """Return the affine map from the quantities to the two ordered predictors' means over visits.

    The weights have shape (quantities, 2) and the offsets (2,), with the higher predictor first.
    """
    kind = ParameterKind.SPECIES if model.species_term else ParameterKind.COEFFICIENT
    predictors_by_name = {predictor.name: predictor for predictor in model.predictors}
    weights, offsets = np.zeros((len(quantities.labels), 2)), np.zeros(2)
    for column, name in enumerate(model.family.ordered_predictors or ()):
        row_mask = [
            (label.kind, label.species, label.predictor) == (kind, species, name)
            for label in quantities.labels
        ]
        weights[row_mask, column] = predictors_by_name[name].matrix.values.mean(axis=0)
        offsets[column] = predictors_by_name[name].matrix.offset.mean()
    return weights, offsets
