"""The contribution of a random-effect term to a linear predictor, for NumPy and JAX alike."""

from typing import NamedTuple, Protocol

from occupancy_models.array_backend import Array, ArrayBackend


class LinearBasis(Protocol):
    def evaluate(self, weights: Array) -> Array:
        """Map (..., basis functions) weights to (..., levels) values."""


class TermArrays(NamedTuple):
    """A term's data. Row i receives `columns[:, i] @ level_values[:, level_index[i]]`."""

    columns: Array  # (columns, rows)
    level_index: Array  # (rows,)
    basis: LinearBasis | None  # None if each level has its own effects

    def evaluate(self, backend: ArrayBackend, effects: Array) -> Array:
        """Map (columns, batch, effects) to (batch, rows), or to (rows,) for a batch of one.

        The batch axis holds species during a fit, and draws during an analysis.
        """
        level_values = effects if self.basis is None else self.basis.evaluate(effects)
        level_values = backend.xp.astype(level_values, self.columns.dtype, copy=False)
        if level_values.shape[1] == 1:
            level_values = level_values[:, 0]
        first, *others = (
            column * backend.take_last_axis(values, self.level_index)
            for column, values in zip(self.columns, level_values, strict=True)
        )
        return sum(others, first)
