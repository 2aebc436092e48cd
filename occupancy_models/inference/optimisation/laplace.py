"""The Laplace approximation of the likelihood marginalised over random effects, with its exact gradient."""

from dataclasses import dataclass
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from occupancy_models.arrays import FloatArray
from occupancy_models.design.hessian_structure import HessianBlockStructure
from occupancy_models.inference.compilation_cache import get_executable
from occupancy_models.inference.target import LogDensity, TargetDensity

MAX_NEWTON_STEP_COUNT = 100
# Newton decrements: squared step lengths, in conditional standard deviations of the random effects.
HESSIAN_REFRESH_DECREMENT, CONVERGENCE_DECREMENT, MIN_LINE_SEARCH_DECREMENT = 1e-19, 1e-17, 1e-6
MAX_DECREMENT_RATIO = 0.25
MIN_CURVATURE = 1e-3


@dataclass(frozen=True, eq=False)
class ConditionalGaussian:
    """The normal approximation of the random effects, conditional on the global parameters."""

    position: FloatArray  # with the random effects at their conditional mode
    # (directions, dimension): steps of one standard deviation. The blocks are independent, so one direction
    # moves all of them.
    covariance_factor: FloatArray
    position_jacobian: FloatArray  # (global parameters, dimension): the derivative of `position`
    log_volume: float  # minus half the log determinant of the negative Hessian
    is_concave: bool


class LaplaceMarginalLikelihood:
    """An `Objective` over the global parameters. The target's random effects must be standard normal."""

    def __init__(self, target: TargetDensity, structure: HessianBlockStructure) -> None:
        self.initial_scale = target.initial_scale
        self.initial_position = target.initial_position[: len(target.initial_scale)]
        self.extra_initial_positions = [
            position[: len(self.initial_position)] for position in target.extra_initial_positions
        ]
        self._target, self._structure = target, structure
        # Hessian-vector products take one probe per unblocked coordinate, and one per coordinate of a block.
        unblocked_indices = np.concatenate([np.arange(len(self.initial_position)), structure.dense_indices])
        unblocked_count, block_size = len(unblocked_indices), structure.block_indices.shape[1]
        self._probes = np.zeros((unblocked_count + block_size, target.dimension))
        self._probes[np.arange(unblocked_count), unblocked_indices] = 1
        self._probes[unblocked_count + np.arange(block_size), structure.block_indices] = 1
        arguments = target.initial_position, self._probes, target.data
        self._compute_hessian_products = get_executable(
            _compute_hessian_products, target.log_density, *arguments
        )
        arguments = target.initial_position, self._probes[len(self.initial_position) :], target.data
        self._compute_log_volume_gradient = get_executable(
            _compute_log_volume_gradient, target.log_density, *arguments
        )
        # Compiles on this thread, because the default device and the timings are thread-local.
        target.compute_value_and_gradient(target.initial_position)
        self._cached_gaussian: ConditionalGaussian | None = None

    def compute_value_and_gradient(self, global_position: FloatArray) -> tuple[float, FloatArray]:
        if (gaussian := self.approximate_conditional(global_position)) is None:
            return -np.inf, np.zeros_like(global_position)
        value, gradient = self._target.compute_value_and_gradient(gaussian.position)
        gradient = gradient + np.asarray(
            self._compute_log_volume_gradient(
                gaussian.position, gaussian.covariance_factor, self._target.data
            )
        )
        return value + gaussian.log_volume, gaussian.position_jacobian @ gradient

    def approximate_conditional(self, global_position: FloatArray) -> ConditionalGaussian | None:
        """Finds the conditional mode by Newton's method. Returns None unless it converges to a maximum."""
        global_count = len(global_position)
        candidates = [np.append(global_position, self._target.initial_position[global_count:])]
        if cached := self._cached_gaussian:
            displacement = global_position - cached.position[:global_count]
            candidates.append(cached.position + displacement @ cached.position_jacobian)
        log_densities = np.nan_to_num(
            [self._target.compute_value_and_gradient(candidate)[0] for candidate in candidates], nan=-np.inf
        )
        position, gaussian, decrement = candidates[log_densities.argmax()], cached, np.inf
        value, gradient = self._target.compute_value_and_gradient(position)
        for _ in range(MAX_NEWTON_STEP_COUNT):
            if not np.isfinite(value + gradient.sum()):
                break
            # A Hessian costs dozens of gradients, so it is reused while the decrement falls quickly.
            if (
                gaussian is None
                or not HESSIAN_REFRESH_DECREMENT
                < self._compute_newton_step(gaussian, gradient) @ gradient
                < MAX_DECREMENT_RATIO * decrement
            ):
                gaussian = self._build_gaussian(position)
            step = self._compute_newton_step(gaussian, gradient)
            decrement = step @ gradient
            if decrement < CONVERGENCE_DECREMENT and gaussian.position is position:
                self._cached_gaussian = gaussian if gaussian.is_concave else cached
                return gaussian if gaussian.is_concave else None
            next_value, next_gradient = self._target.compute_value_and_gradient(position + step)
            # Near the mode, the improvement is below the rounding error, so the line search is skipped.
            while step @ gradient > MIN_LINE_SEARCH_DECREMENT and not next_value > value:
                step = step / 2
                next_value, next_gradient = self._target.compute_value_and_gradient(position + step)
            position, value, gradient = position + step, next_value, next_gradient
        return None

    def _compute_newton_step(self, gaussian: ConditionalGaussian, gradient: FloatArray) -> FloatArray:
        dense_directions = gaussian.covariance_factor[: len(self._structure.dense_indices)]
        block_indices = self._structure.block_indices
        step: FloatArray = dense_directions @ gradient @ dense_directions
        factors = gaussian.covariance_factor[len(dense_directions) :, block_indices].transpose(1, 2, 0)
        step[block_indices] += (factors @ (factors.mT @ gradient[block_indices][..., None]))[..., 0]
        return step

    def _build_gaussian(self, position: FloatArray) -> ConditionalGaussian:
        """Factorises the negative Hessian: first the blocks, then their Schur complement."""
        dense_indices, block_indices = self._structure.dense_indices, self._structure.block_indices
        global_count, dense_count = len(self.initial_position), len(dense_indices)
        rows = -np.asarray(self._compute_hessian_products(position, self._probes, self._target.data))
        global_rows, dense_rows, block_rows = np.split(rows, [global_count, global_count + dense_count])
        block_factors, block_eigenvalues = _compute_inverse_factor(
            block_rows[:, block_indices].swapaxes(0, 1)
        )
        cross_terms = block_factors.mT @ dense_rows[:, block_indices].transpose(1, 2, 0)
        dense_factor, dense_eigenvalues = _compute_inverse_factor(
            dense_rows[:, dense_indices] - np.einsum("bki,bkj->ij", cross_terms, cross_terms, optimize=True)
        )

        factor = np.zeros((len(rows) - global_count, len(position)))
        factor[:dense_count, dense_indices] = dense_factor.T
        factor[:dense_count, block_indices] = -(block_factors @ cross_terms @ dense_factor).transpose(2, 0, 1)
        factor[dense_count:, block_indices] = block_factors.transpose(2, 0, 1)
        eigenvalues = np.append(block_eigenvalues, dense_eigenvalues)
        is_concave = bool((eigenvalues > MIN_CURVATURE).all())
        log_volume = -np.log(np.maximum(eigenvalues, MIN_CURVATURE)).sum() / 2
        gaussian = ConditionalGaussian(
            position, factor, self._probes[:global_count].copy(), log_volume, is_concave
        )
        gaussian.position_jacobian[:] -= [self._compute_newton_step(gaussian, row) for row in global_rows]
        return gaussian


def _compute_inverse_factor(matrices: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Returns a factor of each matrix's inverse, and its eigenvalues.

    The factor uses absolute eigenvalues, so a Newton step ascends even where the density is not concave.
    """
    eigenvalues, eigenvectors = np.linalg.eigh(np.nan_to_num(matrices))
    return eigenvectors / np.sqrt(np.maximum(np.abs(eigenvalues), MIN_CURVATURE))[..., None, :], eigenvalues


def _compute_hessian_products(
    log_density: LogDensity, position: Array, directions: Array, data: Any
) -> Array:
    """Returns the Hessian-vector product for each row of `directions`."""
    _, apply_hessian = jax.linearize(jax.grad(lambda point: log_density(point, data)[0]), position)
    products: Array = lax.map(apply_hessian, directions)
    return products


def _compute_log_volume_gradient(
    log_density: LogDensity, position: Array, covariance_factor: Array, data: Any
) -> Array:
    """Returns the gradient of `ConditionalGaussian.log_volume` with respect to `position`.

    It is half the gradient of the second derivatives along the rows of `covariance_factor`, summed.
    """

    def compute_second_derivative(origin: Array, direction: Array) -> Array:
        def compute_first_derivative(point: Array) -> Array:
            derivative: Array = jax.jvp(lambda x: log_density(x, data)[0], (point,), (direction,))[1]
            return derivative

        second_derivative: Array = jax.jvp(compute_first_derivative, (origin,), (direction,))[1]
        return second_derivative

    def accumulate_gradient(total: Array, direction: Array) -> tuple[Array, None]:
        return total + jax.grad(compute_second_derivative)(position, direction) / 2, None

    return lax.scan(accumulate_gradient, jnp.zeros_like(position), covariance_factor)[0]
