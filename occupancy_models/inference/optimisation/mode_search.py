"""Finds the modes of a log density, and the curvature at a mode."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np
from scipy.optimize import minimize
from scipy.sparse import csr_array

from occupancy_models.arrays import FloatArray

MAX_START_DISTANCE = 3
MAX_ITERATION_COUNT = 2000
MAX_WHITENING_ITERATION_COUNT = 12
# The cost where the log density is not finite. The line search backtracks from this, but aborts at infinity.
INFEASIBLE_COST = 1e100


class Objective(Protocol):
    """A log density to maximise: a `TargetDensity` or a `LaplaceMarginalLikelihood`."""

    @property
    def initial_position(self) -> FloatArray: ...

    @property
    def initial_scale(self) -> FloatArray: ...

    @property
    def extra_initial_positions(self) -> Sequence[FloatArray]: ...

    def compute_value_and_gradient(self, position: FloatArray, /) -> tuple[float, FloatArray]: ...


@dataclass(frozen=True, eq=False)
class Mode:
    """The result of one local optimisation."""

    position: FloatArray
    log_density: float
    gradient_norm: float  # the maximum norm in the search basis; near zero at convergence
    objective: Objective  # with its cached state at the end of the optimisation


def find_modes(
    objective: Objective,
    basis: FloatArray | csr_array,
    start_count: int,
    rng: np.random.Generator,
    tolerance: float,
    map_function: Callable[..., Any] = map,
) -> list[Mode]:
    """Returns the optimum from each start, by descending log density.

    The first start is `objective.initial_position`, and the others are random perturbations along `basis`.
    The objective's `extra_initial_positions` are used in addition.
    """
    # The perturbations grow from start to start, because secondary modes tend to have large coefficients.
    distances = np.linspace(0, MAX_START_DISTANCE, start_count)
    steps = rng.normal(size=(start_count, basis.shape[1])) * distances[:, None]
    positions = [
        *(objective.initial_position + basis @ step for step in steps),
        *objective.extra_initial_positions,
    ]
    # Each start gets a copy, because an objective may cache its last evaluation.
    modes = map_function(
        lambda position: find_local_mode(copy(objective), position, basis, tolerance), positions
    )
    return sorted(modes, key=lambda mode: -mode.log_density)


def find_local_mode(
    objective: Objective, initial_position: FloatArray, basis: FloatArray | csr_array, tolerance: float
) -> Mode:
    """Runs L-BFGS in the coordinates of `basis`, until the relative improvement is below `tolerance`."""

    def compute_cost(step: FloatArray) -> tuple[float, FloatArray]:
        value, gradient = objective.compute_value_and_gradient(initial_position + basis @ step)
        if not np.isfinite(value + gradient.sum()):
            return INFEASIBLE_COST, np.zeros_like(step)
        return -value, -gradient @ basis

    options = {"ftol": tolerance, "gtol": 1e-9, "maxiter": MAX_ITERATION_COUNT, "maxcor": 30, "maxls": 50}
    result = minimize(compute_cost, np.zeros(basis.shape[1]), jac=True, method="L-BFGS-B", options=options)
    return Mode(
        initial_position + basis @ result.x, -float(result.fun), float(np.abs(result.jac).max()), objective
    )


def compute_curvature(objective: Objective, position: FloatArray, basis: FloatArray) -> FloatArray:
    """Returns the negative Hessian in the coordinates of `basis`, by central differences of exact gradients.

    The steps are the columns of `basis`; small ones give about eight significant digits. Finite differences
    need no additional executable.
    """
    differences = [
        objective.compute_value_and_gradient(position - step)[1]
        - objective.compute_value_and_gradient(position + step)[1]
        for step in basis.T
    ]
    half_curvature: FloatArray = np.array(differences) @ basis / 4
    return half_curvature + half_curvature.T


def compute_whitening_matrix(objective: Objective, position: FloatArray) -> FloatArray:
    """Returns a basis in which the density near `position` is approximately standard normal.

    The curvature is averaged over one standard deviation, so that a non-differentiable point, as in a Laplace
    prior, does not shrink the basis.
    """
    basis = objective.initial_scale / 10
    for _ in range(MAX_WHITENING_ITERATION_COUNT):
        with np.errstate(all="ignore"):
            curvature = compute_curvature(objective, position, basis)
        if not np.isfinite(curvature).all():
            basis = basis / 10
            continue
        eigenvalues, eigenvectors = np.linalg.eigh(curvature)
        basis = basis @ eigenvectors / np.sqrt(np.maximum(np.abs(eigenvalues), 1e-3))
        if (np.abs(np.log(np.maximum(eigenvalues, 1e-3))) < 0.5).all():
            break
    return basis
