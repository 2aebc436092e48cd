"""Maximum likelihood estimation by multi-start optimisation."""

from functools import partial

import numpy as np

from occupancy_models.arrays import FloatArray
from occupancy_models.errors import ErrorDetail, InputError
from occupancy_models.inference.optimisation.laplace import HessianStructure, LaplaceMarginalLikelihood
from occupancy_models.inference.optimisation.mode_search import (
    INFEASIBLE_COST,
    Mode,
    Objective,
    compute_curvature,
    find_local_mode,
    find_modes,
)
from occupancy_models.inference.optimisation_result import OptimisationResult
from occupancy_models.inference.target import TargetDensity
from occupancy_models.inference.thread_pool import get_thread_pool
from occupancy_models.spec.request import MleOptions

DEFAULT_START_COUNT, RANDOM_EFFECTS_START_COUNT = 8, 3
SEARCH_TOLERANCE = 1e-11
LOG_LIKELIHOOD_TOLERANCE = 1e-3
# Disagreement between starts indicates several local maxima, so this many times more starts are added.
EXTRA_START_FACTOR = 4
FINITE_DIFFERENCE_STEP = 1e-5
# Relative to the square root of the absolute log-likelihood, with which the gradient at convergence scales.
RELATIVE_GRADIENT_TOLERANCE = 0.01


def maximise_likelihood(
    target: TargetDensity, method: MleOptions, hessian_structure: HessianStructure | None = None
) -> OptimisationResult:
    """Maximises `target`. Random effects require `hessian_structure`, and are integrated out."""
    objective: Objective = (
        LaplaceMarginalLikelihood(target, hessian_structure) if hessian_structure else target
    )
    rng = np.random.default_rng(method.seed)
    start_count = method.starts or (RANDOM_EFFECTS_START_COUNT if hessian_structure else DEFAULT_START_COUNT)
    search_modes = partial(
        find_modes,
        objective,
        objective.initial_scale,
        rng=rng,
        tolerance=SEARCH_TOLERANCE,
        map_function=get_thread_pool().map if hessian_structure else map,
    )
    candidates = search_modes(start_count)
    modes = _filter_converged_modes(candidates)
    if (
        len(modes) < min(start_count, 2)
        or modes[0].log_density - modes[-1].log_density > LOG_LIKELIHOOD_TOLERANCE
    ):
        candidates = sorted(
            candidates + search_modes(EXTRA_START_FACTOR * start_count), key=lambda mode: -mode.log_density
        )
        modes = _filter_converged_modes(candidates) or candidates
    objective = modes[0].objective
    # Optimising to machine precision distinguishes an infinite estimate from a large finite one.
    optimum = find_local_mode(objective, modes[0].position, objective.initial_scale, tolerance=0)
    identity = np.eye(len(optimum.position))
    position, position_jacobian = optimum.position, identity
    covariance_factor = np.zeros((0, target.dimension))
    if isinstance(objective, LaplaceMarginalLikelihood):
        if (gaussian := objective.approximate_conditional(optimum.position)) is None:
            message = (
                "The random effects have no conditional mode at any starting value, "
                "so the Laplace approximation cannot integrate them out."
            )
            raise InputError(ErrorDetail(field="method.name", message=message, advice="Fit with nuts."))
        position, position_jacobian = gaussian.position, gaussian.position_jacobian
        covariance_factor = gaussian.covariance_factor

    def differentiate_parameters(directions: FloatArray) -> FloatArray:
        """Returns central differences of the constrained parameters along each row of `directions`."""
        perturbed_parameters = [
            [
                target.compute_auxiliary(position + sign * FINITE_DIFFERENCE_STEP * direction).parameters
                for direction in directions
            ]
            for sign in (1, -1)
        ]
        return np.subtract(*perturbed_parameters).reshape(directions.shape) / (2 * FINITE_DIFFERENCE_STEP)

    return OptimisationResult(
        parameters=target.compute_auxiliary(position).parameters,
        parameter_jacobian=differentiate_parameters(position_jacobian),
        conditional_covariance_factor=differentiate_parameters(covariance_factor),
        log_likelihood=optimum.log_density,
        gradient=objective.compute_value_and_gradient(optimum.position)[1],
        observed_information=compute_curvature(objective, optimum.position, FINITE_DIFFERENCE_STEP * identity)
        / FINITE_DIFFERENCE_STEP**2,
        start_count=len(candidates),
        start_count_at_maximum=sum(
            mode.log_density > modes[0].log_density - LOG_LIKELIHOOD_TOLERANCE for mode in modes
        ),
    )


def _filter_converged_modes(modes: list[Mode]) -> list[Mode]:
    """Drops spurious optima: the Laplace approximation diverges where the effects' Hessian is singular."""
    return [
        mode
        for mode in modes
        if not isinstance(mode.objective, LaplaceMarginalLikelihood)
        or (
            mode.log_density > -INFEASIBLE_COST
            and mode.gradient_norm < RELATIVE_GRADIENT_TOLERANCE * np.sqrt(1 + abs(mode.log_density))
        )
    ]
