"""Evaluates a large survey in chunks of units, so that each operation's input stays in the CPU cache."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from occupancy_models.arrays import IntArray, rank_within_groups
from occupancy_models.data.survey import CovariateLevel
from occupancy_models.engine.padded_observations import PaddedObservations
from occupancy_models.engine.shape_buckets import round_up_size
from occupancy_models.families.observation_data import DETECTIONS
from occupancy_models.families.registry import Family

# In visits times species. A smaller workload fits in the last-level cache, so copying chunks only adds time.
MIN_CHUNKING_WORKLOAD = 1_000_000
CHUNK_WORKLOAD = 2**15
# A loop over a chunk's units should span many full SIMD vectors, and a few large chunks exceed the cache too.
SIMD_WIDTH, MIN_UNITS_PER_CHUNK, MIN_CHUNK_COUNT = 16, 128, 4
# Chunks are padded to the longest, which is too expensive if one site has very many visits.
MAX_PADDING_RATIO = 1.5


class LikelihoodData(NamedTuple):
    """The likelihood's inputs per visit and latent state. If chunked, each array has a leading chunk axis."""

    # Per predictor, (columns, states) or (columns, row_width * rows). The columns are orthogonal, to avoid
    # cancellation between large terms such as the intercept and the slope on an uncentred year.
    design_matrices: tuple[Array, ...]
    observations: PaddedObservations
    unit_weights: Array  # (units,) the number of identical units that each represents; zero for padding

    @property
    def is_chunked(self) -> bool:
        return self.unit_weights.ndim > 1


def split_into_chunks(family: Family, data: LikelihoodData) -> LikelihoodData:
    """Assigns units to chunks round-robin, which balances the visits. Returns `data` if that is no faster."""
    observations, unit_count = data.observations, len(data.unit_weights)
    workload = observations.responses[DETECTIONS].size * family.state_process.relative_cost
    chunk_count = min(workload // CHUNK_WORKLOAD, unit_count // MIN_UNITS_PER_CHUNK)
    if workload < MIN_CHUNKING_WORKLOAD or chunk_count < MIN_CHUNK_COUNT:
        return data
    chunk_size = -(-unit_count // (chunk_count * SIMD_WIDTH)) * SIMD_WIDTH
    unit_table = _build_index_table(
        np.arange(unit_count), np.arange(unit_count) % chunk_count, (chunk_count, chunk_size)
    )
    gather_states = gather_visits = partial(_gather_chunks, unit_table, unit_count)
    row_state_index: Any = None
    if observations.row_state_index is not None:
        rows = np.flatnonzero(np.any(observations.trials, axis=tuple(range(observations.trials.ndim - 1))))
        step_index, unit_index = np.divmod(observations.row_state_index, unit_count)
        chunk_index = unit_index[rows] % chunk_count
        row_table = _build_index_table(
            rows, chunk_index, (chunk_count, round_up_size(int(np.bincount(chunk_index).max())))
        )
        if row_table.size > MAX_PADDING_RATIO * len(unit_index):
            return data
        gather_visits = partial(_gather_chunks, row_table, len(unit_index))
        last_state_index = (step_index.max() + 1) * chunk_size - 1
        row_state_index = np.where(
            row_table < 0, last_state_index, (step_index * chunk_size + unit_index // chunk_count)[row_table]
        ).astype(np.int32)
    responses, trials = jax.tree.map(gather_visits, (observations.responses, observations.trials))
    return LikelihoodData(
        design_matrices=tuple(
            (gather_visits if predictor.level is CovariateLevel.VISIT else gather_states)(design_matrix)
            for predictor, design_matrix in zip(family.predictors, data.design_matrices, strict=True)
        ),
        observations=PaddedObservations(
            responses, trials, row_state_index, gather_states(observations.detected)
        ),
        unit_weights=gather_states(data.unit_weights),
    )


def _build_index_table(indices: IntArray, chunk_index: IntArray, shape: tuple[int, int]) -> IntArray:
    """Returns one row per chunk, with that chunk's `indices` in order, padded with -1."""
    table = np.full(shape, -1)
    table[chunk_index, rank_within_groups(chunk_index)] = indices
    return table


def _gather_chunks(table: IntArray, item_count: int, values: Any) -> Any:
    """Gathers by `table` along the last axis, which is a flattened (repeats, item_count). Padding is zero."""
    gathered = values.reshape(*values.shape[:-1], -1, item_count).take(table, axis=-1)
    gathered *= table >= 0
    return np.moveaxis(gathered, -2, 0).reshape(len(table), *values.shape[:-1], -1)


# Maps (..., coefficients) and one chunk to (...). Each output depends only on its row of coefficients.
Summand = Callable[[Array, LikelihoodData], Array]


@partial(jax.custom_jvp, nondiff_argnums=(0,))
def sum_over_chunks(summand: Summand, coefficients: Array, chunks: LikelihoodData) -> Array:
    return jnp.sum(lax.map(partial(summand, coefficients), chunks), axis=0)


@sum_over_chunks.defjvp
def _compute_sum_jvp(
    summand: Summand, primals: tuple[Array, LikelihoodData], tangents: tuple[Array, LikelihoodData]
) -> tuple[Array, Array]:
    """Differentiates each chunk in the forward pass. JAX would store all residuals for a reverse pass."""
    coefficients, chunks = primals

    def compute_value_and_gradient(chunk: LikelihoodData) -> tuple[Array, ...]:
        value, pullback = jax.vjp(lambda primal: summand(primal, chunk), coefficients)
        return value, *pullback(jnp.ones_like(value))

    value, gradient = (by_chunk.sum(axis=0) for by_chunk in lax.map(compute_value_and_gradient, chunks))
    return value, jnp.sum(gradient * tangents[0], axis=-1)
