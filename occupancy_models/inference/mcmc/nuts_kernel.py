"""The compiled kernel: one block of NUTS transitions for one chain."""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from occupancy_models.arrays import FloatArray
from occupancy_models.inference.mcmc.inclusion_gibbs import (
    ActiveSubspace,
    InclusionStructure,
    build_active_subspace,
    update_inclusion_indicators,
)
from occupancy_models.inference.mcmc.metric import BlockMetric
from occupancy_models.inference.mcmc.mode_jumping import WhitenedJumpProposals, run_jump_transitions
from occupancy_models.inference.mcmc.numpyro_adapter import (
    DualAveragingState,
    NutsKernel,
    NutsState,
    update_dual_averaging,
)
from occupancy_models.inference.posterior_sample import MAX_TREE_DEPTH
from occupancy_models.inference.target import LogDensity

MAX_BLOCK_LENGTH = 250
BLOCK_VALUE_COUNT = 100_000
METRIC_ADAPTATION_TREE_DEPTH = 5
RESONANCE_INTERVAL = 0.87, 1.04  # trajectory lengths, in multiples of pi


def compute_block_length(dimension: int) -> int:
    """Large models are slow, so they get short blocks to keep progress reports and time checks frequent."""
    return min(MAX_BLOCK_LENGTH, max(BLOCK_VALUE_COUNT // dimension, 10))


class KernelParameters(NamedTuple):
    """Parameters common to all chains. The padded position is `centre + metric.unwhiten_vector(whitened)`."""

    centre: Array | FloatArray  # (padded dimension,)
    metric: BlockMetric
    momentum_mask: Array | FloatArray  # (padded dimension,) zero for padding, otherwise one
    step_size: Array | float  # during step-size adaptation, only the initial value
    target_accept: Array | float
    is_adapting_step_size: Array | np.bool_
    is_adapting_metric: Array | np.bool_  # if true, the tree depth is limited and every term is included
    inclusion_structure: InclusionStructure | None  # None without variable selection
    jump_proposals: WhitenedJumpProposals | None  # None if the target has no jump transitions


class ChainState[ArrayType](NamedTuple):
    """The state of one chain in JAX arrays, or of several in NumPy arrays with a leading chain axis."""

    whitened_position: ArrayType  # (padded dimension,)
    rng_key: ArrayType  # (2,) the uint32 data of a Threefry key
    dual_averaging_state: DualAveragingState[ArrayType]
    inclusion_indicators: ArrayType | None  # (terms,) one if included; None without variable selection


class TransitionBlock[ArrayType](NamedTuple):
    """Per-transition JAX or NumPy arrays. The fields from `lp` on are named as in ArviZ's `sample_stats`."""

    position: ArrayType
    parameters: ArrayType
    lp: ArrayType
    energy: ArrayType
    acceptance_rate: ArrayType
    step_size: ArrayType
    n_steps: ArrayType
    diverging: ArrayType


# The NUTS state, the dual-averaging state, the inclusion indicators and the output buffer.
_LoopCarry = tuple[NutsState, DualAveragingState[Array], Array | None, TransitionBlock[Array]]


def run_transitions(
    log_density: LogDensity,
    chain: ChainState[Array],
    kernel: KernelParameters,
    transition_count: Array,
    data: Any,
) -> tuple[ChainState[Array], TransitionBlock[Array]]:
    """Runs at most one block of transitions, and writes them to the first `transition_count` block rows."""

    def build_subspace(indicators: Array | None) -> ActiveSubspace | None:
        if indicators is None:
            return None
        assert kernel.inclusion_structure is not None
        return build_active_subspace(
            indicators, kernel.inclusion_structure, kernel.centre, kernel.metric.dense_factor
        )

    def unwhiten_position(whitened: Array, subspace: ActiveSubspace | None) -> tuple[Array, Array | float]:
        """Returns the position, and the log density of the component orthogonal to `subspace`."""
        if subspace is None:
            return kernel.centre + kernel.metric.unwhiten_vector(whitened), 0.0
        projection, log_pseudo_prior = subspace.project_point(whitened)
        position = (kernel.centre + kernel.metric.unwhiten_vector(projection)) * subspace.active_mask
        return position, log_pseudo_prior

    def compute_potential(subspace: ActiveSubspace | None, whitened: Array) -> Array:
        position, log_pseudo_prior = unwhiten_position(whitened, subspace)
        return -log_density(position, data)[0] - log_pseudo_prior

    nuts = NutsKernel(
        compute_potential,
        build_subspace(chain.inclusion_indicators),
        chain.whitened_position,
        jax.random.wrap_key_data(chain.rng_key, impl="threefry2x32"),
        kernel.momentum_mask,
        (METRIC_ADAPTATION_TREE_DEPTH, MAX_TREE_DEPTH),
    )

    def compute_block_log_densities(subspace: ActiveSubspace | None, whitened: Array) -> Array:
        position, log_pseudo_prior = unwhiten_position(whitened, subspace)
        total, auxiliary = log_density(position, data)
        return jnp.atleast_1d(
            total + log_pseudo_prior
            if auxiliary.block_log_densities is None
            else auxiliary.block_log_densities
        )

    def run_auxiliary_transitions(
        state: NutsState, indicators: Array | None
    ) -> tuple[NutsState, Array | None]:
        """Updates the inclusion indicators and runs the mode jumps, which NUTS cannot do."""
        next_key, inclusion_key, jump_key = jax.random.split(state.rng_key, 3)
        whitened = state.position
        if indicators is not None:
            updated_indicators = update_inclusion_indicators(
                lambda proposal: -compute_potential(build_subspace(proposal), state.position),
                indicators,
                -state.potential_energy,
                inclusion_key,
            )
            indicators = jnp.where(kernel.is_adapting_metric, indicators, updated_indicators)
        if kernel.jump_proposals is not None:
            whitened = run_jump_transitions(
                partial(compute_block_log_densities, build_subspace(indicators)),
                whitened,
                kernel.jump_proposals,
                jump_key,
            )
        energy, gradient = jax.value_and_grad(compute_potential, argnums=1)(
            build_subspace(indicators), whitened
        )
        state = state._replace(
            position=whitened, potential_energy=energy, potential_gradient=gradient, rng_key=next_key
        )
        return state, indicators

    def record_transition(state: NutsState, subspace: ActiveSubspace | None) -> TransitionBlock[Array]:
        position, log_pseudo_prior = unwhiten_position(state.position, subspace)
        return TransitionBlock(
            position=position,
            parameters=log_density(position, data)[1].parameters,
            lp=-state.potential_energy - log_pseudo_prior,
            energy=state.energy,
            acceptance_rate=state.acceptance_rate,
            step_size=state.step_size,
            n_steps=state.step_count,
            diverging=state.is_divergent,
        )

    def run_iteration(index: Array, carry: _LoopCarry) -> _LoopCarry:
        state, averaging_state, indicators, block = carry
        if indicators is not None:
            state, indicators = run_auxiliary_transitions(state, indicators)
        elif kernel.jump_proposals is not None:
            state = lax.cond(
                kernel.jump_proposals.shift_count > 0,
                lambda: run_auxiliary_transitions(state, None)[0],
                lambda: state,
            )
        step_size = _avoid_resonance(
            jnp.where(kernel.is_adapting_step_size, jnp.exp(averaging_state.log_step_size), kernel.step_size)
        )
        subspace = build_subspace(indicators)
        state = nuts.run_transition(state, subspace, step_size, kernel.is_adapting_metric)
        block = jax.tree.map(
            lambda buffer, value: buffer.at[index].set(value), block, record_transition(state, subspace)
        )
        averaging_state = update_dual_averaging(averaging_state, kernel.target_accept - state.acceptance_rate)
        return state, averaging_state, indicators, block

    empty_block = jax.tree.map(
        lambda value: jnp.zeros(
            (compute_block_length(len(chain.whitened_position)), *value.shape), value.dtype
        ),
        jax.eval_shape(record_transition, nuts.initial_state, build_subspace(chain.inclusion_indicators)),
    )
    carry = nuts.initial_state, chain.dual_averaging_state, chain.inclusion_indicators, empty_block
    state, averaging_state, indicators, block = lax.fori_loop(0, transition_count, run_iteration, carry)
    return ChainState(state.position, jax.random.key_data(state.rng_key), averaging_state, indicators), block


def _avoid_resonance(step_size: Array) -> Array:
    """Increases `step_size` if a tree depth would give a trajectory length in `RESONANCE_INTERVAL`.

    In a high-dimensional whitened space, a trajectory makes a U-turn at time pi, but NUTS checks only at each
    doubling. If one check falls just before pi, the next falls just after a full period, and the U-turn is
    missed for several more. A slightly larger step then needs a sixth of the gradient evaluations.
    """
    half_periods = step_size * (2 ** jnp.arange(3, MAX_TREE_DEPTH) - 1) / jnp.pi
    lower, upper = RESONANCE_INTERVAL
    return step_size * jnp.where(half_periods > lower, upper / half_periods, 1).max(initial=1)
