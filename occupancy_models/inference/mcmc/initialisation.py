"""Initialises and updates the chains' initial positions, metric and partial centring."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from scipy import sparse

from occupancy_models.arrays import FloatArray
from occupancy_models.inference.mcmc.chains import AdaptationState
from occupancy_models.inference.mcmc.metric import BlockMetric
from occupancy_models.inference.mcmc.mode_jumping import JumpProposals
from occupancy_models.inference.mcmc.partial_centring import PartialCentring, fit_centring
from occupancy_models.inference.optimisation.mode_search import (
    compute_curvature,
    compute_whitening_matrix,
    find_local_mode,
    find_modes,
)
from occupancy_models.inference.target import HierarchicalStructure, TargetDensity

MODE_SEARCH_START_COUNT = 4
MODE_TOLERANCE, COARSE_MODE_TOLERANCE = 1e-9, 1e-6
# Chains also start at a secondary mode if its estimated mass is this fraction of the highest mode's.
MIN_MODE_MASS_RATIO = 0.01
# In standard deviations. R-hat can detect poor mixing only if the initial positions are overdispersed.
OVERDISPERSION = 1.5
# In standard deviations of the current metric. Gradients at each distance from the mode update the metric.
PROBE_DISTANCES = (0.1, 0.3, 0.5)
MIN_PROBE_COUNT = 60
MAX_INITIAL_CURVATURE = 1000
# The metric is fitted to at most this many draws, and to at most this many values (draws times dimension).
MAX_ADAPTATION_DRAW_COUNT, MAX_ADAPTATION_VALUE_COUNT = 2000, 5_000_000


class WarmStart(NamedTuple):
    """The adaptation results from which a later fit initialises its sampler."""

    positions: FloatArray  # (draws, dimension), to which the metric is fitted
    centring: FloatArray  # (2, effects), the partial centring of those positions
    step_size: float
    is_stale: bool = False  # whether the data have changed enough to need one more adaptation window


def initialise_adaptation(
    target: TargetDensity, chain_count: int, rng: np.random.Generator
) -> AdaptationState:
    if target.hierarchy is None:
        return _initialise_at_modes(target, chain_count, rng)
    return _initialise_at_conditional_modes(target.sampling_target, target.hierarchy, chain_count, rng)


def restore_adaptation(
    target: TargetDensity, warm_start: WarmStart, chain_count: int, rng: np.random.Generator
) -> AdaptationState:
    """Fits the metric to the stored positions and the new gradients. Initial positions are drawn anew."""
    initial_state = initialise_adaptation(
        target.replace_data(centring=PartialCentring(*warm_start.centring)), chain_count, rng
    )
    adapted_state = update_adaptation(initial_state, warm_start.positions[None], warm_start.step_size)
    return replace(
        adapted_state,
        initial_positions=_recentre_positions(
            initial_state.target, adapted_state.target.data.centring, initial_state.initial_positions
        ),
    )


def _initialise_at_modes(
    target: TargetDensity, chain_count: int, rng: np.random.Generator
) -> AdaptationState:
    """Whitens at the highest mode, and distributes the chains over all modes with non-negligible mass.

    Chains that all started at one mode would agree with each other, and R-hat would miss the other modes.
    """
    highest_mode, *other_modes = find_modes(
        target, target.initial_scale, MODE_SEARCH_START_COUNT, rng, MODE_TOLERANCE
    )
    main_factor = compute_whitening_matrix(target, highest_mode.position)
    main_mode = find_local_mode(target, highest_mode.position, main_factor, MODE_TOLERANCE)
    if main_mode.log_density > highest_mode.log_density + 0.1:
        main_factor = compute_whitening_matrix(target, main_mode.position)
    # The mean and covariance factor of the normal approximation at each distinct mode.
    components = [(main_mode.position, main_factor)]
    min_log_mass = main_mode.log_density + np.linalg.slogdet(main_factor)[1] + np.log(MIN_MODE_MASS_RATIO)
    for mode in other_modes:
        if all(
            np.linalg.norm(np.linalg.solve(factor, mode.position - mean)) > 1 for mean, factor in components
        ):
            factor = compute_whitening_matrix(target, mode.position)
            if mode.log_density + np.linalg.slogdet(factor)[1] > min_log_mass:
                components.append((mode.position, factor))
    initial_positions = []
    for chain_index in range(chain_count):
        mean, factor = components[chain_index % len(components)]
        initial_positions.append(mean + factor @ rng.normal(scale=OVERDISPERSION, size=target.dimension))
    proposals = JumpProposals(main_mode.position, [mean - main_mode.position for mean, _ in components[1:]])
    return AdaptationState(
        target,
        BlockMetric(main_factor),
        main_mode.position,
        np.array(initial_positions),
        jump_proposals=proposals,
    )


def _initialise_at_conditional_modes(
    target: TargetDensity, hierarchy: HierarchicalStructure, chain_count: int, rng: np.random.Generator
) -> AdaptationState:
    """Fixes the hyperparameters, since their joint mode with the effects is far from the typical set."""
    effect_count = target.dimension - len(target.initial_scale)
    # A narrow prior can give one direction too much curvature for the probes to resolve beside the others.
    curvatures = np.diag(
        compute_curvature(
            target, target.initial_position, np.pad(target.initial_scale, [(0, effect_count), (0, 0)]) / 1000
        )
    )
    scale = target.initial_scale / np.sqrt(np.fmax(curvatures * 1000**2 / MAX_INITIAL_CURVATURE, 1))
    coefficient_scale = np.delete(scale, hierarchy.hyperparameter_indices, axis=1)
    search_basis = sparse.block_diag([coefficient_scale, sparse.eye_array(effect_count) / 2], format="csr")
    modes = find_modes(target, search_basis, MODE_SEARCH_START_COUNT, rng, COARSE_MODE_TOLERANCE)
    mode_positions = [
        mode.position
        for mode in modes
        if mode.log_density > modes[0].log_density + np.log(MIN_MODE_MASS_RATIO)
    ]

    metric = BlockMetric.from_initial_scale(scale, target.dimension, hierarchy.metric_levels)
    max_block_dimension = max(
        [
            len(metric.dense_factor),
            *(
                level.block_indices.shape[2] + level.parent_indices.shape[1]
                for level in hierarchy.metric_levels
            ),
        ]
    )
    for distance in PROBE_DISTANCES:
        probes = rng.normal(size=(max(MIN_PROBE_COUNT, 3 * max_block_dimension), target.dimension))
        probes = np.array([metric.unwhiten_vector(probe) for probe in probes])
        gradients = np.array(
            [target.compute_value_and_gradient(mode_positions[0] + distance * probe)[1] for probe in probes]
        )
        metric = metric.fit_to_draws(probes, np.nan_to_num(gradients) / distance)
    initial_positions = [
        mode_positions[chain_index % len(mode_positions)]
        + metric.unwhiten_vector(rng.normal(size=target.dimension)) / 2
        for chain_index in range(chain_count)
    ]
    return AdaptationState(
        target, metric, mode_positions[0], np.array(initial_positions), step_size=target.dimension**-0.25
    )


def update_adaptation(
    adaptation: AdaptationState, positions: FloatArray, step_size: float
) -> AdaptationState:
    """Refits the centring and the metric to `positions`, with shape (chains, draws, dimension).

    Unlike the curvature at a mode, draws reflect skewness. Each chain resumes from its last position.
    """
    target, chain_count = adaptation.target, len(positions)
    max_draws_per_chain = max(
        min(MAX_ADAPTATION_DRAW_COUNT, MAX_ADAPTATION_VALUE_COUNT // target.dimension) // chain_count, 25
    )
    # Thinning in reverse order retains the last position of each chain.
    positions = positions[:, :: -(1 + (positions.shape[1] - 1) // max_draws_per_chain)].copy()
    pooled = positions.reshape(-1, target.dimension)
    if target.hierarchy is not None:
        effects = _standardise_effects(target, pooled)
        centring = fit_centring(
            *effects, target.hierarchy.weakly_identified_indices - len(target.initial_scale)
        )
        # `pooled` is a view, so this recentres `positions` too.
        pooled[:, len(target.initial_scale) :] = centring.compute_position(*effects)
        target = target.replace_data(centring=centring)
    metric = adaptation.metric.fit_to_draws(
        pooled, np.array([target.compute_value_and_gradient(position)[1] for position in pooled])
    )
    return AdaptationState(
        target, metric, pooled.mean(axis=0), positions[:, 0], step_size, adaptation.jump_proposals, pooled
    )


def _standardise_effects(
    target: TargetDensity, positions: FloatArray
) -> tuple[FloatArray, FloatArray, FloatArray]:
    """Returns the standardised random effects, their means and their scales, each (draws, effects)."""
    means, scales = map(
        np.array, zip(*(target.compute_auxiliary(position)[1:3] for position in positions), strict=True)
    )
    centring = PartialCentring(*map(np.asarray, target.data.centring))
    standardised, _ = centring.standardise_position(positions[:, len(target.initial_scale) :], means, scales)
    return standardised, means, scales


def _recentre_positions(
    target: TargetDensity, centring: PartialCentring, positions: FloatArray
) -> FloatArray:
    """Converts `positions` from the centring of `target` to `centring`, preserving the parameter values."""
    effect_positions = PartialCentring(*map(np.asarray, centring)).compute_position(
        *_standardise_effects(target, positions)
    )
    return np.hstack([positions[:, : len(target.initial_scale)], effect_positions])
