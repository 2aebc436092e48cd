"""Metropolis jumps to and from secondary modes and long tails, which NUTS enters rarely and leaves slowly.

Among many species or sites, some have a bimodal posterior: a suitable site with no detections is either never
occupied, or always occupied and undetected. These blocks are independent conditional on the other parameters,
so one evaluation of the log density tests a proposal for every block.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from occupancy_models.arrays import FloatArray, IntArray

MAX_JUMP_COUNT = 3


class JumpProposals(NamedTuple):
    """Proposals in position coordinates. They affect only efficiency, never the stationary distribution."""

    origin: FloatArray
    shifts: Sequence[FloatArray]
    length_jitter: float = 0.0  # the fraction by which the length of a jump varies


class WhitenedJumpProposals(NamedTuple):
    """`JumpProposals` in whitened coordinates, padded to fixed shapes."""

    origin: Array | FloatArray  # (dimension,)
    shifts: Array | FloatArray  # (MAX_JUMP_COUNT, dimension)
    shift_count: Array | np.int64  # excluding padding
    length_jitter: Array | float
    independent_block_index: Array | IntArray  # (dimension,)


def run_jump_transitions(
    block_log_densities: Callable[[Array], Array],
    whitened: Array,
    proposals: WhitenedJumpProposals,
    rng_key: Array,
) -> Array:
    """Runs one Metropolis step per shift and independent block.

    A proposal reflects the block in the hyperplane that bisects the shift, so it is an involution.
    """
    (block_count,) = jax.eval_shape(block_log_densities, whitened).shape
    block_index = proposals.independent_block_index

    def run_jump(iteration: Array, carry: tuple[Array, Array]) -> tuple[Array, Array]:
        whitened, current_log_densities = carry
        jitter_uniforms, acceptance_uniforms = jax.random.uniform(
            jax.random.fold_in(rng_key, iteration), (2, block_count)
        )
        # Iteration 0 has no shift and only initialises the log densities, to avoid compiling them twice.
        shift = proposals.shifts[iteration - 1] * (iteration > 0)
        projection, squared_norm = (
            jax.ops.segment_sum(vector * shift, block_index, block_count)
            for vector in (whitened - proposals.origin, shift)
        )
        multiplier = (
            1
            + proposals.length_jitter * (2 * jitter_uniforms - 1)
            - 2 * projection / jnp.where(squared_norm > 0, squared_norm, 1)
        )
        proposal = whitened + multiplier[block_index] * shift
        proposal_log_densities = block_log_densities(proposal)
        is_accepted = jnp.log(acceptance_uniforms) < proposal_log_densities - current_log_densities
        return (
            jnp.where(is_accepted[block_index], proposal, whitened),
            jnp.where(is_accepted, proposal_log_densities, current_log_densities),
        )

    updated: Array = lax.fori_loop(
        0, proposals.shift_count + 1, run_jump, (whitened, jnp.full(block_count, -jnp.inf))
    )[0]
    return updated
