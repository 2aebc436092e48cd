"""A linear basis held as an explicit matrix."""

from typing import NamedTuple

from occupancy_models.array_backend import Array


class DenseBasis(NamedTuple):
    matrix: Array  # (basis functions, points), in NumPy or JAX

    def evaluate(self, weights: Array) -> Array:
        """Map (..., basis functions) weights to (..., points) values."""
        return weights @ self.matrix
