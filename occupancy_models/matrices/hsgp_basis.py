"""Spatial fields: the Hilbert-space approximation of a Matérn 3/2 Gaussian process (Solin and Särkkä 2020).

The domain is a rectangle around the sites. Each basis function is a product of two sines, tabulated on a grid
and interpolated bilinearly. Evaluating the field therefore costs two small matrix products, plus four lookups
per site whatever the number of basis functions.
"""

from typing import Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, Field

from occupancy_models.array_backend import Array
from occupancy_models.arrays import FloatArray, IntArray
from occupancy_models.matrices.map_projection import MapProjection

# The range is the distance at which the correlation falls to 0.05.
RANGE_TO_LENGTH_SCALE_RATIO = 4.744
# In inverse length scales. Frequencies up to this account for over 90% of the variance.
MAX_FREQUENCY = 2.0
# In multiples of the resolution. Basis functions are zero on the boundary, which must therefore be about half
# a range from every site.
BOUNDARY_MARGIN = 1.4
GRID_STEPS_PER_HALF_PERIOD = 3


class SpectralDensity(NamedTuple):
    """The prior scales of the basis weights as a function of the range, for NumPy or JAX arrays."""

    frequencies: Array  # (basis functions,) in radians per unit distance
    mean_squares: Array  # (basis functions,) averaged over the sites

    def compute_weight_scales(self, spatial_range: Array) -> Array:
        """Return each weight's standard deviation, normalised so that the field has unit variance."""
        squared_frequencies = (self.frequencies * spatial_range / RANGE_TO_LENGTH_SCALE_RATIO) ** 2
        xp = squared_frequencies.__array_namespace__()
        ratios = (1 + squared_frequencies[0]) / (1 + squared_frequencies)
        # Equal to ratios ** (5 / 4), at a tenth of the cost.
        scales = ratios * xp.sqrt(xp.sqrt(ratios))
        return scales / (scales**2 @ self.mean_squares) ** 0.5


class SeparableBasisGrid(NamedTuple):
    """The tabulated basis with interpolation weights for fixed points, as NumPy or JAX arrays."""

    x_basis: Array  # (x grid lines, x basis functions)
    y_basis: Array  # (y basis functions, y grid lines)
    corner_indices: Array  # (4, points) into the flattened grid
    interpolation_weights: Array  # (4, points)

    def evaluate(self, weights: Array) -> Array:
        """Map (..., basis functions) weights to the (..., points) field."""
        grid_values = (
            self.x_basis @ weights.reshape(*weights.shape[:-1], -1, len(self.y_basis)) @ self.y_basis
        )
        return (
            grid_values.reshape(*weights.shape[:-1], -1)[..., self.corner_indices]
            * self.interpolation_weights
        ).sum(axis=-2)


class HsgpBasis(BaseModel):
    """The Hilbert-space Gaussian process basis of a spatial field."""

    kind: Literal["field"] = "field"
    plane: MapProjection
    low: tuple[float, float] = Field(
        description="With `high`, the corners of the sites' bounding box in projected coordinates."
    )
    high: tuple[float, float]
    resolution: float = Field(description="The shortest range that the basis functions resolve.")
    counts: tuple[int, int]

    @classmethod
    def from_points(
        cls, projection: MapProjection, points: FloatArray, relative_resolution: float, max_basis_size: int
    ) -> Self:
        """Build the basis for (rows, 2) `points`, coarsening it until `max_basis_size` functions suffice.

        `relative_resolution` is a fraction of the longer side of the bounding box.
        """
        projected = projection.project_points(points)
        low, high = projected.min(axis=0), projected.max(axis=0)
        resolution = relative_resolution * (high - low).max()
        while True:
            lengths = high - low + 2 * BOUNDARY_MARGIN * resolution
            half_periods = MAX_FREQUENCY * RANGE_TO_LENGTH_SCALE_RATIO / resolution * lengths / np.pi
            counts = np.ceil(half_periods).astype(int)
            if counts.prod() <= max_basis_size or resolution > (high - low).max():
                return cls(
                    plane=projection,
                    low=tuple(low),
                    high=tuple(high),
                    resolution=resolution,
                    counts=tuple(counts),
                )
            resolution *= 1.03

    @property
    def basis_size(self) -> int:
        return self.counts[0] * self.counts[1]

    @property
    def extent(self) -> float:
        """The longer side of the sites' bounding box."""
        return float(np.subtract(self.high, self.low).max())

    def compute_spectral_density(self, points: FloatArray) -> SpectralDensity:
        x_frequencies, y_frequencies = (
            np.pi * np.arange(1, function_count + 1) / domain_length
            for function_count, domain_length in zip(self.counts, self._domain_lengths, strict=True)
        )
        squares = [axis_basis**2 for axis_basis in self._interpolate_axis_bases(points)]
        return SpectralDensity(
            np.hypot.outer(x_frequencies, y_frequencies).ravel(),
            (squares[0].T @ squares[1]).ravel() / len(points),
        )

    def evaluate_basis(self, points: FloatArray) -> FloatArray:
        """Map (rows, 2) coordinates to the (rows, basis_size) basis matrix."""
        x_basis, y_basis = self._interpolate_axis_bases(points)
        return (x_basis[:, :, None] * y_basis[:, None, :]).reshape(len(points), -1)

    def build_operator(self, points: FloatArray) -> SeparableBasisGrid:
        """Return the factorised form of `evaluate_basis`, with only the grid lines that `points` need."""
        tables, axis_indices, axis_weights = [], [], []
        for table, line_index, fraction in self._locate_on_grid(points):
            used_lines, used_index = np.unique([line_index, line_index + 1], return_inverse=True)
            tables.append(table[used_lines])
            axis_indices.append(used_index.reshape(2, -1))
            axis_weights.append(np.array([1 - fraction, fraction]))
        corner_indices = axis_indices[0][:, None] * len(tables[1]) + axis_indices[1]
        return SeparableBasisGrid(
            tables[0],
            tables[1].T,
            corner_indices.reshape(4, -1).astype(np.int32),
            (axis_weights[0][:, None] * axis_weights[1]).reshape(4, -1),
        )

    def compute_new_level_scale(self, points: FloatArray) -> FloatArray:
        """Return the (rows,) fraction of the field's standard deviation to sample independently.

        This compensates for the decay of the basis functions outside the sites' bounding box.
        """
        projected = self.plane.project_points(points)
        distance_outside = np.maximum(self.low - projected, projected - self.high).max(axis=1)
        fractions: FloatArray = np.clip(distance_outside / (BOUNDARY_MARGIN * self.resolution), 0, 1) ** 2
        return fractions

    @property
    def _domain_lengths(self) -> FloatArray:
        lengths: FloatArray = np.subtract(self.high, self.low) + 2 * BOUNDARY_MARGIN * self.resolution
        return lengths

    def _interpolate_axis_bases(self, points: FloatArray) -> list[FloatArray]:
        return [
            table[line_index] + fraction[:, None] * (table[line_index + 1] - table[line_index])
            for table, line_index, fraction in self._locate_on_grid(points)
        ]

    def _locate_on_grid(self, points: FloatArray) -> list[tuple[FloatArray, IntArray, FloatArray]]:
        """Per axis, return the (grid lines, functions) table, and each point's line index and fraction."""
        unit_coordinates = (
            (self.plane.project_points(points) - self.low + BOUNDARY_MARGIN * self.resolution)
            / self._domain_lengths
        ).clip(0, 1)
        axes = []
        for function_count, coordinates in zip(self.counts, unit_coordinates.T, strict=True):
            step_count = GRID_STEPS_PER_HALF_PERIOD * function_count
            table = np.sqrt(2) * np.sin(
                np.pi * np.outer(np.arange(step_count + 1) / step_count, np.arange(1, function_count + 1))
            )
            line_index = np.minimum(coordinates * step_count, step_count - 1).astype(np.int64)
            axes.append((table, line_index, coordinates * step_count - line_index))
        return axes
