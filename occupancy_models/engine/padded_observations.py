"""Aggregated observations in the padded layout of a shape bucket."""

from typing import NamedTuple

import jax.numpy as jnp
from jax import Array


class PaddedObservations(NamedTuple):
    """Observations fill rows of a fixed width. Each row belongs to one latent state. Padding has no trials.

    In a community model, every array but `row_state_index` has a leading species axis.
    """

    responses: dict[str, Array]  # each (row_width, rows)
    trials: Array  # (row_width, rows)
    row_state_index: Array | None  # (rows,) in ascending order; None if row i holds all of state i
    detected: Array  # (states,)

    def align_predictor(self, predictor: Array) -> Array:
        """Reshapes (..., row_width * rows) to (..., row_width, rows)."""
        return predictor.reshape(*predictor.shape[:-1], *self.trials.shape[-2:])

    def broadcast_states(self, by_state: Array) -> Array:
        """Expands (..., states) to (..., 1, rows)."""
        by_row = by_state if self.row_state_index is None else by_state[..., self.row_state_index]
        return by_row[..., None, :]

    def sum_by_state(self, by_observation: Array) -> Array:
        """Reduces (..., row_width, rows) to (..., states)."""
        by_row = by_observation.sum(axis=-2)
        if self.row_state_index is None:
            return by_row
        totals = jnp.zeros(self.detected.shape, by_row.dtype).at[..., self.row_state_index]
        return totals.add(by_row, indices_are_sorted=True, mode="promise_in_bounds")
