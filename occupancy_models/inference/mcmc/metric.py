"""The sampler's metric: a factor of the inverse mass matrix, which maps whitened vectors to displacements.

The factor is dense over the top-level parameters. At each lower level, every small block of random effects
has a dense factor and depends linearly on its parents, so the cost is linear in the number of random effects.
Blocks that have the same parents form a group.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from occupancy_models.arrays import FloatArray, IntArray

# The weight of the previous metric, in pseudo-draws per dimension of a block.
PRIOR_DRAWS_PER_DIMENSION = 0.05


class MetricLevelIndex(NamedTuple):
    """The indices of one level in the position. Parents are in the dense block or in an earlier level."""

    block_indices: IntArray  # (groups, blocks, block size)
    parent_indices: IntArray  # (groups, parents)


class MetricLevel(NamedTuple):
    """The factors of one level. Inside the compiled kernel, the arrays are JAX tracers."""

    block_factors: FloatArray  # (groups, blocks, block size, block size)
    parent_coefficients: FloatArray  # (groups, blocks * block size, parents)
    parent_indices: IntArray  # (groups, parents) in whitened order


class BlockMetric(NamedTuple):
    """A block-triangular factor. Whitened coordinates are ordered by level, after the dense block."""

    dense_factor: FloatArray
    levels: tuple[MetricLevel, ...] = ()
    permutation: IntArray | None = None  # the whitened index of each coordinate of the position

    @classmethod
    def from_initial_scale(
        cls, initial_scale: FloatArray, dimension: int, level_indices: Sequence[MetricLevelIndex]
    ) -> BlockMetric:
        """Uses `initial_scale` for the leading parameters, and the identity for all others."""
        blocked_indices = np.concatenate(
            [np.zeros(0, dtype=np.int64), *(level.block_indices.ravel() for level in level_indices)]
        )
        permutation = np.argsort(
            np.concatenate([np.setdiff1d(np.arange(dimension), blocked_indices), blocked_indices])
        )
        dense_factor = np.eye(dimension - len(blocked_indices))
        dense_factor[: len(initial_scale), : len(initial_scale)] = initial_scale
        levels = tuple(
            MetricLevel(
                np.tile(np.eye(blocks.shape[-1]), (*blocks.shape[:2], 1, 1)),
                np.zeros((len(blocks), blocks[0].size, parents.shape[1])),
                permutation[parents],
            )
            for blocks, parents in level_indices
        )
        return cls(dense_factor, levels, permutation if level_indices else None)

    def unwhiten_vector(self, whitened: Any) -> Any:
        """Maps a whitened NumPy or JAX vector to a displacement of the position."""
        xp = whitened.__array_namespace__()
        displacement = self.dense_factor @ whitened[: self.dense_factor.shape[1]]
        for factors, coefficients, parents in self.levels:
            start = len(displacement)
            blocks = whitened[start : start + coefficients[..., 0].size].reshape(*factors.shape[:2], 1, -1)
            conditional_mean = xp.einsum("fep,fp->fe", coefficients, displacement[parents])
            displacement = xp.concatenate(
                [displacement, (factors * blocks).sum(axis=-1).ravel() + conditional_mean.ravel()]
            )
        return displacement if self.permutation is None else displacement[self.permutation]

    def whiten_vector(self, displacement: FloatArray) -> FloatArray:
        displacement = self._permute_to_whitened_order(displacement)
        segments = [np.linalg.solve(self.dense_factor, displacement[: len(self.dense_factor)])]
        for (factors, coefficients, parents), level_slice in zip(
            self.levels, self._list_level_slices(), strict=True
        ):
            conditional_mean = np.einsum("fep,fp->fe", coefficients, displacement[parents])
            residual = displacement[level_slice] - conditional_mean.ravel()
            segments.append(np.linalg.solve(factors, residual.reshape(*factors.shape[:3], 1)).ravel())
        return np.concatenate(segments)

    def fit_to_draws(self, positions: FloatArray, gradients: FloatArray) -> BlockMetric:
        """Fits a metric to `positions` and their log-density `gradients`, both (draws, dimension).

        The result minimises the Fisher divergence from a standard normal (Seyboldt, Carlson and Carpenter
        2026). For a normal target it is exact from a few draws, whether or not the chains have converged.
        """
        deviations, scores = (
            self._permute_to_whitened_order(values - values.mean(axis=0)).T
            for values in (positions, gradients)
        )
        levels = []
        for level, level_slice in zip(self.levels[::-1], self._list_level_slices()[::-1], strict=True):
            levels.append(
                _fit_level(
                    level, deviations[level_slice], scores[level_slice], deviations[level.parent_indices]
                )
            )
            # The random effects now move with their parents, so by the chain rule add to the parents' scores.
            parent_scores = levels[-1].parent_coefficients.mT @ scores[level_slice].reshape(
                *level.parent_coefficients.shape[:2], -1
            )
            np.add.at(scores, level.parent_indices, parent_scores)
        dense_dimension = len(self.dense_factor)
        dense_factor = _fit_factor(self.dense_factor, deviations[:dense_dimension], scores[:dense_dimension])
        return BlockMetric(dense_factor, tuple(levels[::-1]), self.permutation)

    def _permute_to_whitened_order(self, values: FloatArray) -> FloatArray:
        permuted: FloatArray = (
            values if self.permutation is None else values[..., np.argsort(self.permutation)]
        )
        return permuted

    def _list_level_slices(self) -> list[slice]:
        offsets = np.cumsum(
            [len(self.dense_factor), *(level.parent_coefficients[..., 0].size for level in self.levels)]
        )
        return list(map(slice, offsets[:-1], offsets[1:], strict=True))


def _fit_level(
    level: MetricLevel, deviations: FloatArray, scores: FloatArray, parent_deviations: FloatArray
) -> MetricLevel:
    """`deviations` and `scores` are (effects, draws), and `parent_deviations` is (groups, parents, draws)."""
    group_count, parent_count, draw_count = parent_deviations.shape
    group_shape, block_shape = (group_count, -1, draw_count), (*level.block_factors.shape[:3], draw_count)
    norms = np.linalg.norm(parent_deviations, axis=-1, keepdims=True) + 1e-300
    left_vectors, singular_values, right_vectors = np.linalg.svd(
        parent_deviations / norms, full_matrices=False
    )
    # With few draws, an untruncated regression on the parents would leave no residual.
    rank = min(parent_count, draw_count // 2)
    left_vectors, right_vectors = left_vectors[..., :rank], right_vectors[:, :rank]
    singular_values = singular_values[:, :rank]

    def regress_out_parents(values: FloatArray) -> FloatArray:
        values = values.reshape(group_shape)
        residuals: FloatArray = values - values @ right_vectors.mT @ right_vectors
        return residuals.reshape(block_shape)

    factors = _fit_factor(level.block_factors, regress_out_parents(deviations), regress_out_parents(scores))
    # A Newton step moves a draw to its conditional mean, which removes most of the noise from the regression.
    conditional_means = (
        deviations.reshape(block_shape) + factors @ (factors.mT @ scores.reshape(block_shape))
    ).reshape(group_shape)
    weights = conditional_means @ right_vectors.mT
    residuals = conditional_means - weights @ right_vectors
    noise_variance = np.sum(residuals**2, axis=-1, keepdims=True) / (draw_count - rank)
    weights *= np.maximum(1 - 1 / np.mean(weights**2 / (noise_variance + 1e-300), axis=1, keepdims=True), 0)
    parent_coefficients = weights / (singular_values[:, None] + 1e-8) @ (left_vectors / norms).mT
    return MetricLevel(factors, parent_coefficients, level.parent_indices)


def _fit_factor(previous_factor: FloatArray, deviations: FloatArray, scores: FloatArray) -> FloatArray:
    """Returns a factor of the geometric mean of the draws' covariance and the inverse score covariance."""
    deviations, scores = np.linalg.solve(previous_factor, deviations), previous_factor.mT @ scores
    regulariser = PRIOR_DRAWS_PER_DIMENSION * previous_factor.shape[-1] * np.eye(previous_factor.shape[-1])
    cholesky_factor = np.linalg.cholesky(deviations @ deviations.mT + regulariser)
    eigenvalues, eigenvectors = np.linalg.eigh(
        cholesky_factor.mT @ (scores @ scores.mT + regulariser) @ cholesky_factor
    )
    scaled_eigenvectors = eigenvectors * np.maximum(eigenvalues, 1e-12)[..., None, :] ** -0.25
    factor: FloatArray = previous_factor @ cholesky_factor @ scaled_eigenvectors
    return factor
