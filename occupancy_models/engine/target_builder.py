"""Builds the inference target of a model: its log density, initial values and random-effect structure."""

from collections.abc import Sequence

import jax
import numpy as np

from occupancy_models.arrays import FloatArray, IntArray
from occupancy_models.design.hessian_structure import find_unit_levels
from occupancy_models.design.model import MEMBERSHIP_BLOCK, PreparedModel
from occupancy_models.design.parameter_layout import RandomEffectBlocks
from occupancy_models.engine.chunking import split_into_chunks
from occupancy_models.engine.log_posterior import LogPosterior
from occupancy_models.engine.padding import allocate_model_data, pad_model_data
from occupancy_models.engine.precision import is_float32_safe
from occupancy_models.engine.prior_density import (
    PriorArrays,
    SpikeAndSlabPrior,
    compute_position_near_value,
    compute_position_near_zero,
)
from occupancy_models.engine.shape_buckets import ShapeBucket
from occupancy_models.families.registry import Family
from occupancy_models.inference.compilation_cache import get_current_device
from occupancy_models.inference.mcmc.metric import MetricLevelIndex
from occupancy_models.inference.mcmc.partial_centring import PartialCentring
from occupancy_models.inference.target import HierarchicalStructure, TargetDensity
from occupancy_models.spec.distributions import Distribution
from occupancy_models.terms.fixed import compute_orthonormalising_matrix

# The metric is dense over this many random effects of the smallest groups, overall and per species.
MAX_DENSE_EFFECT_COUNT, MAX_DENSE_SPECIES_EFFECT_COUNT = 100, 40
MAX_DENSE_BASIS_FUNCTION_COUNT = 100
# On the unconstrained scale of a scale parameter or a correlation.
HYPERPARAMETER_INITIAL_SCALE = 0.3
# The initial intercept of the lower of two ordered predictors.
LOWER_PREDICTOR_INITIAL_LOGIT = -2


def build_target(
    model: PreparedModel, *, include_priors: bool, bucket: ShapeBucket | None = None
) -> TargetDensity:
    """Builds the log posterior on the current device, or the log-likelihood if `include_priors` is false."""
    group_blocks = tuple(model.get_blocks(term.random_effects) for _, term in model.group_terms)
    species_blocks = model.get_blocks(model.species_term.random_effects) if model.species_term else None
    independent_group_index = None if model.species_term else _find_independent_group(model, group_blocks)
    data, column_indices = pad_model_data(model, bucket, independent_group_index)
    priors = model.priors if include_priors else _drop_coefficient_priors(model)
    initial_position, initial_scale, shear_matrix = _compute_initial_geometry(model, priors)
    free_indices = np.arange(model.parameter_count) if model.random_effects else column_indices
    global_indices = free_indices[: len(priors)]
    padded_dimension = model.parameter_count if model.random_effects else len(data.priors.kernel_index)

    padded_priors: list[Distribution | None] = [None] * (
        len(priors) if model.random_effects else padded_dimension
    )
    for index, prior in zip(global_indices, priors, strict=True):
        padded_priors[index] = prior
    prior_arrays = PriorArrays.from_distributions(padded_priors, include_density=include_priors)
    prior_arrays.shear_matrix[np.ix_(global_indices, global_indices)] = shear_matrix
    data = data._replace(priors=prior_arrays)
    hierarchy, selection_mask = None, None
    if candidates := model.selection_candidates:
        selection_mask = np.zeros((len(candidates.terms), len(padded_priors)), dtype=bool)
        selection_mask[:, global_indices[: len(model.coefficient_labels)]] = candidates.coefficient_mask
        data = data._replace(
            selection_prior=SpikeAndSlabPrior.from_hyperparameters(
                selection_mask, candidates.inclusion_probability, candidates.slab_precision
            )
        )
        # A slope of exactly zero is in the spike, but the mode search must start in the full model.
        slope_indices = np.flatnonzero(candidates.coefficient_mask.any(axis=0))
        initial_position[slope_indices] = initial_scale[slope_indices, slope_indices] / 100
    if model.random_effects:
        effect_count = model.parameter_count - len(priors)
        # The Laplace approximation needs non-centred random effects. Sampling starts half centred.
        centring = PartialCentring(np.full(effect_count, float(include_priors)), np.zeros(effect_count))
        data = data._replace(centring=centring)
        basis_weight_indices = np.array(
            [index for blocks in group_blocks if blocks.range.size for index in blocks.values.indices.flat],
            dtype=np.int64,
        )
        hierarchy = HierarchicalStructure(
            np.arange(len(model.coefficient_labels), len(priors)),
            _build_metric_levels(model),
            basis_weight_indices,
            _index_independent_blocks(model, independent_group_index),
        )
        initial_position = np.append(initial_position, np.zeros(effect_count))
    allow_float32 = include_priors and is_float32_safe(model, data.likelihood_data)
    # A GPU is fastest on all units at once, and the random effects of a group term span chunks.
    if get_current_device().platform == "cpu" and not model.group_terms:
        data = data._replace(likelihood_data=split_into_chunks(model.family, data.likelihood_data))
    log_density = LogPosterior(
        model.family,
        group_blocks,
        species_blocks,
        model.layout.blocks.get(MEMBERSHIP_BLOCK),
        independent_group_index,
    )
    initial_position, *extra_initial_positions = _list_initial_positions(model, priors, initial_position)
    return TargetDensity(
        log_density,
        jax.device_put(data),
        padded_dimension,
        free_indices,
        initial_position,
        initial_scale,
        hierarchy,
        selection_mask,
        extra_initial_positions,
        allow_float32,
    )


def _list_initial_positions(
    model: PreparedModel, priors: list[Distribution | None], default_position: FloatArray
) -> list[FloatArray]:
    """Orders true and false detection, as a search from equal values tends to end label-switched."""
    family = model.family
    ordered_names = family.ordered_predictors or ()
    intercepts = family.observation_model.estimate_initial_intercepts(model.response_arrays)
    position_count = 2 if ordered_names and not family.has_ordering_constraint else 1
    positions = [default_position.copy() for _ in range(position_count)]
    for predictor, coefficients in zip(model.predictors, model.coefficient_slices, strict=True):
        prior = priors[coefficients.start]
        if predictor.matrix.has_intercept and (prior is None or np.isinf(prior.support[0])):
            for position, lower_name in zip(positions, ordered_names[::-1], strict=False):
                position[coefficients.start] = (
                    LOWER_PREDICTOR_INITIAL_LOGIT if predictor.name == lower_name else 0
                )
            if predictor.name in intercepts:
                for position in positions:
                    position[coefficients.start] = intercepts[predictor.name]
    return positions


def build_placeholder_target(family: Family, bucket: ShapeBucket) -> TargetDensity:
    """Builds a target with zero-filled data, for ahead-of-time compilation."""
    data = jax.device_put(allocate_model_data(family, bucket))
    return TargetDensity(
        LogPosterior(family),
        data,
        sum(bucket.column_counts),
        np.arange(1),
        np.zeros(1),
        np.eye(1),
        allow_float32=True,
    )


def _drop_coefficient_priors(model: PreparedModel) -> list[Distribution | None]:
    """Keeps the hyperpriors, of which maximum likelihood uses only the supports."""
    return [None] * len(model.coefficient_labels) + model.priors[len(model.coefficient_labels) :]


def _compute_initial_geometry(
    model: PreparedModel, priors: list[Distribution | None]
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Returns the initial position, the initial scale and the shear matrix of the global parameters.

    The predictors are near zero at that position, and a column of the scale moves one by about a logit.
    The shear parameterises an intercept at the column means, even if its prior is on the original scale.
    Otherwise a bounded slope on an uncentred year would form a curved ridge with the intercept, which no
    linear whitening can remove.
    """
    is_bounded = [prior is not None and np.isfinite(prior.support[0]) for prior in priors]
    position = np.zeros(len(priors))
    shear = np.zeros((len(priors),) * 2)
    scale = HYPERPARAMETER_INITIAL_SCALE * np.eye(len(priors))
    for predictor, matrix, coefficients in zip(
        model.predictors, model.transformed_matrices, model.coefficient_slices, strict=True
    ):
        if predictor.matrix.has_intercept and not is_bounded[coefficients.start]:
            shear[coefficients.start, coefficients][1:] = -matrix[:, 1:].mean(axis=0)
        scale[coefficients, coefficients] = compute_orthonormalising_matrix(
            matrix + shear[coefficients.start, coefficients]
        )
    for index, prior in enumerate(priors[: len(model.coefficient_labels)]):
        if prior is not None and is_bounded[index]:
            position[index] = compute_position_near_zero(prior, margin=scale[index, index] / 2)
            scale[index], scale[:, index] = 0, 0
            scale[index, index] = 1
    for effects in model.random_effects:
        blocks = model.get_blocks(effects)
        for column, index in zip(effects.columns, blocks.scale.indices, strict=True):
            lower, upper = np.nan_to_num(column.scale_prior.compute_quantiles([0.01, 0.99])).clip(1e-8, 1e8)
            typical_value = np.clip(column.scale_factor ** (-1 / column.scale_power), lower, upper)
            position[index] = compute_position_near_value(column.scale_prior, typical_value)
        for prior, index in zip(effects.range_priors, blocks.range.indices, strict=True):
            position[index] = compute_position_near_value(prior, prior.compute_quantiles([0.5])[0])
    return position, scale, shear


def _build_metric_levels(model: PreparedModel) -> tuple[MetricLevelIndex, ...]:
    """Puts small terms in the dense block of their parents. Large terms are coupled only to that block."""
    sorted_blocks = sorted(map(model.get_blocks, model.random_effects), key=lambda blocks: blocks.values.size)
    common_terms = [
        blocks.values.indices
        for blocks in sorted_blocks
        if blocks.species_count == 1 and not blocks.range.size
    ]
    dense_terms, sparse_terms = _split_at_effect_count(common_terms, MAX_DENSE_EFFECT_COUNT)
    parent_indices = np.sort(
        np.concatenate(
            [np.arange(model.global_parameter_count), *(indices.ravel() for indices in dense_terms)]
        )
    )
    for effects in model.random_effects:
        blocks = model.get_blocks(effects)
        if effects.spectral_density is not None and effects.species_count == 1:
            # The data correlate a Gaussian process's low-frequency weights; the prior dominates the others.
            weight_indices = blocks.values.indices[..., np.argsort(effects.spectral_density.frequencies)]
            dense_count = min(MAX_DENSE_BASIS_FUNCTION_COUNT, effects.level_count // 2)
            dense_terms = [*dense_terms, weight_indices[..., :dense_count]]
            sparse_terms = [*sparse_terms, weight_indices[..., dense_count:]]
    dense_indices = np.sort(
        np.concatenate(
            [np.arange(model.global_parameter_count), *(indices.ravel() for indices in dense_terms)]
        )
    )
    levels = [MetricLevelIndex(indices.transpose(1, 2, 0), parent_indices[None]) for indices in sparse_terms]
    if model.species_term:
        coefficient_blocks = model.get_blocks(model.species_term.random_effects)
        species_terms = [
            blocks.values.indices
            for blocks in sorted_blocks
            if blocks.species_count > 1 and blocks != coefficient_blocks
        ]
        dense_terms, sparse_terms = _split_at_effect_count(species_terms, MAX_DENSE_SPECIES_EFFECT_COUNT)
        species_blocks = np.hstack(
            [
                indices.swapaxes(0, 1).reshape(indices.shape[1], -1)
                for indices in (coefficient_blocks.values.indices, *dense_terms)
            ]
        )
        species_parents = np.hstack([np.tile(parent_indices, (len(species_blocks), 1)), species_blocks])
        levels += [
            MetricLevelIndex(species_blocks[None], dense_indices[None]),
            *(MetricLevelIndex(indices.transpose(1, 2, 0), species_parents) for indices in sparse_terms),
        ]
    return tuple(levels)


def _find_independent_group(model: PreparedModel, group_blocks: Sequence[RandomEffectBlocks]) -> int | None:
    """For a single species, finds the first large group term whose levels share no unit, such as sites."""
    is_eligible = [
        unit_levels is not None and blocks.values.size > MAX_DENSE_EFFECT_COUNT
        for blocks, unit_levels in zip(group_blocks, find_unit_levels(model), strict=True)
    ]
    return is_eligible.index(True) if any(is_eligible) else None


def _index_independent_blocks(model: PreparedModel, independent_group_index: int | None) -> IntArray | None:
    block_index = np.full(model.parameter_count, -1)
    for term_index, blocks in enumerate(map(model.get_blocks, model.random_effects)):
        if blocks.species_count > 1:
            block_index[blocks.values.indices] = np.arange(blocks.species_count)[:, None]
        elif term_index == independent_group_index:
            block_index[blocks.values.indices] = np.arange(blocks.values.shape[2])
    return block_index if block_index.max() >= 0 else None


def _split_at_effect_count(
    terms: list[IntArray], max_effect_count: int
) -> tuple[list[IntArray], list[IntArray]]:
    """Splits off the leading terms that total at most `max_effect_count` random effects per species."""
    cumulative_counts = np.cumsum([indices[:, 0].size for indices in terms])
    term_count = int(np.searchsorted(cumulative_counts, max_effect_count, side="right"))
    return terms[:term_count], terms[term_count:]
