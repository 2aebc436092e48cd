"""Summaries of a maximum likelihood estimate, and checks for boundary and unidentified optima."""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtr, ndtri

from occupancy_models.arrays import BoolArray, FloatArray, count_distinct_codes
from occupancy_models.design.hessian_structure import find_hessian_blocks
from occupancy_models.design.identifiability import count_outcomes_by_level
from occupancy_models.design.model import PreparedModel
from occupancy_models.inference.optimisation_result import OptimisationResult
from occupancy_models.results.checks.label_switching import check_label_switching
from occupancy_models.results.checks.verdict import CheckFinding, build_quantity_findings
from occupancy_models.results.derived_quantities import ReportedQuantities
from occupancy_models.results.draw_recorder import DrawRecorder
from occupancy_models.results.estimates import EstimationOutput, build_parameter_table
from occupancy_models.results.schema import InformationCriteria, OptimiserDiagnostics, ParameterKind
from occupancy_models.results.stored_fit import BLOCK_ERROR_FACTOR_KEY, ERROR_FACTOR_KEY
from occupancy_models.spec.formula import INTERCEPT

# The likelihood is flat in a direction if one standard error along it changes some row's linear predictor
# by more than this. Interior maxima are far below the threshold, and maxima at infinity give thousands.
FLAT_LOGIT_THRESHOLD = 200
# Beyond this absolute linear predictor, a probability is treated as 0 or 1.
SATURATED_LOGIT_THRESHOLD = 8
# A coefficient with a larger standard error is reported as imprecise.
IMPRECISE_LOGIT_THRESHOLD = 3
# A standard deviation this close to 0, or an absolute correlation this close to 1, is on the boundary.
BOUNDARY_TOLERANCE = 1e-2
# The maximum log-likelihood gain that a Newton step may predict at convergence.
NEWTON_DECREMENT_TOLERANCE = 1e-5
FINITE_DIFFERENCE_STEP = 1e-5
# The Laplace approximation is inaccurate above this standard deviation with fewer outcomes per level.
MAX_LAPLACE_SD, MIN_LAPLACE_OUTCOME_COUNT = 1, 10


def summarise_mle(
    model: PreparedModel, quantities: ReportedQuantities, optimum: OptimisationResult
) -> EstimationOutput:
    """Compute estimates, delta-method standard errors, Wald intervals, AIC and findings."""

    def differentiate_quantities(steps: FloatArray) -> FloatArray:
        """Return (quantities, steps) central differences along the (steps, parameters) `steps`."""
        forward, backward = (
            quantities.compute_values(optimum.parameters + sign * FINITE_DIFFERENCE_STEP * steps)
            for sign in (1, -1)
        )
        return (forward - backward).T / (2 * FINITE_DIFFERENCE_STEP)

    jacobian = differentiate_quantities(optimum.parameter_jacobian)
    curvatures, directions = np.linalg.eigh(optimum.observed_information)
    max_changes, is_saturated = _compute_max_changes(model, optimum.parameters, directions)
    is_flat = curvatures * FLAT_LOGIT_THRESHOLD**2 < max_changes**2
    covariance_factor = directions[:, ~is_flat] / np.sqrt(curvatures[~is_flat])

    # A quantity that varies along a flat direction has no standard error.
    depends_on_direction = np.abs(jacobian @ directions) > 1e-3 * np.linalg.norm(
        jacobian, axis=1, keepdims=True
    )
    is_unidentified = depends_on_direction[:, is_flat].any(axis=1)
    is_global = ~quantities.get_kind_mask(ParameterKind.SPECIES, ParameterKind.EFFECT)
    # The extra column holds the NaNs if every direction is flat.
    error_factor = np.pad(jacobian @ covariance_factor, [(0, 0), (0, 1)])
    error_factor[is_unidentified] = np.nan
    conditional_factor = (
        differentiate_quantities(optimum.conditional_covariance_factor)
        if model.random_effects
        else error_factor[:, :0]
    )
    dense_factor, block_factor = np.hsplit(
        conditional_factor, [len(find_hessian_blocks(model).dense_indices) if model.random_effects else 0]
    )
    standard_errors = np.linalg.norm(np.hstack([error_factor, conditional_factor]), axis=1)

    at_boundary, on_ridge = (
        depends_on_direction[:, is_flat & mask].any(axis=1) & is_global
        for mask in (is_saturated, ~is_saturated)
    )
    estimates, auxiliary_arrays = DrawRecorder(model, quantities).record_draws(
        optimum.parameters, np.random.default_rng(0)
    )
    log_likelihood = optimum.log_likelihood + _compute_log_likelihood_constant(model)
    return EstimationOutput(
        parameters=build_parameter_table(
            quantities, _compute_wald_statistics(quantities, estimates, standard_errors, model)
        ),
        diagnostics=OptimiserDiagnostics(
            starts=optimum.start_count,
            starts_at_maximum=optimum.start_count_at_maximum,
            max_gradient=np.abs(optimum.gradient).max(),
        ),
        criteria=_compute_information_criteria(
            log_likelihood,
            len(optimum.gradient),
            site_count=count_distinct_codes(model.visit_subset.site_index),
        ),
        findings=[
            *_check_flat_directions(quantities, at_boundary, on_ridge),
            *_check_optimisation(model, quantities, optimum, covariance_factor),
            *_check_laplace_approximation(model, quantities, estimates),
            *check_label_switching(
                model, quantities, estimates, np.hstack([error_factor, conditional_factor])
            ),
        ],
        arrays={
            ERROR_FACTOR_KEY: np.hstack([error_factor, dense_factor]),
            BLOCK_ERROR_FACTOR_KEY: block_factor,
        }
        | {name: array[None, None] for name, array in auxiliary_arrays.items()},
    )


def _compute_wald_statistics(
    quantities: ReportedQuantities, estimates: FloatArray, standard_errors: FloatArray, model: PreparedModel
) -> dict[str, FloatArray]:
    """Use the log scale for intervals of standard deviations and ranges, and Fisher's z for correlations."""
    margins = np.outer([-1, 1], ndtri((1 + model.request.interval) / 2) * standard_errors)
    bounds = estimates + margins
    is_log_scale = quantities.get_kind_mask(ParameterKind.SD, ParameterKind.RANGE)
    is_correlation = quantities.get_kind_mask(ParameterKind.CORRELATION)
    with np.errstate(all="ignore"):
        bounds[:, is_log_scale] = (estimates * np.exp(margins / estimates))[:, is_log_scale]
        bounds[:, is_correlation] = np.tanh(np.arctanh(estimates) + margins / (1 - estimates**2))[
            :, is_correlation
        ]
        z = np.where(quantities.get_kind_mask(ParameterKind.COEFFICIENT), estimates / standard_errors, np.nan)
    columns = {"estimate": estimates, "sd": standard_errors, "lower": bounds[0], "upper": bounds[1]}
    return columns | {"z": z, "p_value": 2 * ndtr(-np.abs(z))}


def _compute_max_changes(
    model: PreparedModel, parameters: FloatArray, directions: FloatArray
) -> tuple[FloatArray, BoolArray]:
    """Return the largest change that a unit step along each column of `directions` makes.

    The change is in a row's linear predictor or in a covariance parameter. The second array says whether
    that predictor or parameter is on its boundary.
    """
    coefficient_count = len(model.coefficient_labels)
    max_changes, is_saturated = np.zeros(directions.shape[1]), np.zeros(directions.shape[1], dtype=bool)
    covariance_parameters = parameters[coefficient_count : len(directions)]
    is_sd = np.array(
        [prior is not None and prior.is_truncated_at_zero for prior in model.priors[coefficient_count:]],
        dtype=bool,
    )
    blocks = [
        (
            matrix @ directions[coefficient_slice],
            np.abs(matrix @ parameters[coefficient_slice] + predictor.fixed_matrix.offset + shift)
            > SATURATED_LOGIT_THRESHOLD,
        )
        for predictor, matrix, coefficient_slice in zip(
            model.predictors, model.transformed_matrices, model.coefficient_slices, strict=True
        )
        for shift in [
            predictor.fixed_matrix.values @ model.joint_coefficient_transform.shift[coefficient_slice]
        ]
    ]
    if model.random_effects:
        # A correlation is also unidentified if one of its standard deviations is zero.
        at_bound = (
            np.where(is_sd, covariance_parameters, 1 - np.abs(covariance_parameters)) < BOUNDARY_TOLERANCE
        )
        blocks.append((directions[coefficient_count:], at_bound | ~is_sd & at_bound.any()))
    for changes, at_bound in blocks:
        max_rows = np.abs(changes.T, order="C").argmax(axis=1)
        block_max_changes = np.abs(changes[max_rows, np.arange(len(max_rows))])
        is_saturated = np.where(block_max_changes > max_changes, at_bound[max_rows], is_saturated)
        max_changes = np.maximum(max_changes, block_max_changes)
    return max_changes, is_saturated


def _compute_log_likelihood_constant(model: PreparedModel) -> float:
    """Sum the log multinomial coefficients of the counts, which do not depend on the parameters."""
    observation_model = model.family.observation_model
    return float(
        observation_model.compute_log_normalising_constant(model.response_arrays, model.trials).sum()
    )


def _compute_information_criteria(
    log_likelihood: float, parameter_count: int, site_count: int
) -> InformationCriteria:
    aic = 2 * parameter_count - 2 * log_likelihood
    degrees_of_freedom = site_count - parameter_count - 1
    return InformationCriteria(
        log_likelihood=log_likelihood,
        parameters=parameter_count,
        aic=aic,
        aicc=aic + 2 * parameter_count * (parameter_count + 1) / degrees_of_freedom
        if degrees_of_freedom > 0
        else None,
    )


def _check_flat_directions(
    quantities: ReportedQuantities, at_boundary: BoolArray, on_ridge: BoolArray
) -> Iterator[CheckFinding]:
    if (at_boundary & quantities.get_kind_mask(ParameterKind.COEFFICIENT)).any():
        message = (
            "a probability is 0 or 1, or a mean is unbounded, "
            "so there is no finite estimate or standard error for {}."
        )
    else:
        message = (
            "random effects have zero variance or are perfectly correlated, "
            "so there is no standard error for {}."
        )
    yield from build_quantity_findings(
        quantities.labels,
        at_boundary,
        "boundary",
        f"The likelihood is maximised where {message}",
        "Fit with nuts, whose priors keep estimates finite, or simplify the model.",
    )
    yield from build_quantity_findings(
        quantities.labels,
        on_ridge,
        "not_identified",
        "The likelihood is flat in {}, so many values fit the data equally well.",
        "Simplify the model, or add repeat visits.",
    )


def _check_laplace_approximation(
    model: PreparedModel, quantities: ReportedQuantities, estimates: FloatArray
) -> Iterator[CheckFinding]:
    sparse_groups = {
        (predictor.name, term.design.name)
        for predictor, term in model.group_terms
        if term.points is None
        and np.median(count_outcomes_by_level(model, predictor, term)) < MIN_LAPLACE_OUTCOME_COUNT
    }
    is_sparse_intercept = [
        (label.predictor, label.group) in sparse_groups and label.term == INTERCEPT
        for label in quantities.labels
    ]
    yield from build_quantity_findings(
        quantities.labels,
        quantities.get_kind_mask(ParameterKind.SD) & is_sparse_intercept & (estimates > MAX_LAPLACE_SD),
        "rough_approximation",
        "Each level has few outcomes, so the Laplace approximation may be inaccurate for {} and the "
        "coefficients of the same predictor.",
        "Fit with nuts, which does not use this approximation.",
    )


def _check_optimisation(
    model: PreparedModel,
    quantities: ReportedQuantities,
    optimum: OptimisationResult,
    covariance_factor: FloatArray,
) -> Iterator[CheckFinding]:
    if not np.sum((optimum.gradient @ covariance_factor) ** 2) / 2 < NEWTON_DECREMENT_TOLERANCE:
        yield CheckFinding(
            "not_converged",
            "The optimiser stopped before it reached a maximum of the likelihood.",
            "Increase method.starts, simplify the model, or fit with nuts.",
        )
    if optimum.start_count > 1 and optimum.start_count_at_maximum == 1:
        yield CheckFinding(
            "local_maxima",
            f"Only one of {optimum.start_count} starts reached this maximum, so it may be a local maximum.",
            "Increase method.starts, and check whether the log-likelihood increases.",
        )
    yield from build_quantity_findings(
        quantities.labels,
        np.linalg.norm(covariance_factor[: len(model.coefficient_labels)], axis=1)
        > IMPRECISE_LOGIT_THRESHOLD,
        "imprecise",
        "The data carry little information about {}, so Wald confidence intervals are unreliable.",
        "Fit with nuts, or simplify the model.",
    )
