"""Maximum likelihood with random effects, against a dense implementation of the Laplace approximation."""

import numpy as np
import pytest
from scipy import optimize, stats
from scipy.special import expit

from occupancy_models.design.hessian_structure import find_hessian_blocks
from occupancy_models.design.model_builder import build_model
from occupancy_models.limits import Limits
from occupancy_models.pipeline.fitting import fit_model
from occupancy_models.spec.request import FitRequest
from tests.support.surveys import capture_input_error, read_test_survey
from tests.support.synthetic_survey import SPECIES_NAMES, build_synthetic_survey, generate_synthetic_tables

RNG = np.random.default_rng(0)
REGION, OBSERVER, X = RNG.integers(12, size=240), RNG.integers(5, size=240), RNG.normal(size=240)
INTERCEPTS = -0.5 + RNG.normal(size=12)[REGION] + RNG.normal(0, 0.7, 5)[OBSERVER]
SUCCESSES = RNG.binomial(6, expit(INTERCEPTS + (0.4 + RNG.normal(0, 0.6, 12)[REGION]) * X))


def fit_mle(formula, successes=SUCCESSES, trial_count=6):
    columns = {"region": REGION, "observer": OBSERVER, "x": X, "y": successes}
    rows = [{name: column[index].item() for name, column in columns.items()} for index in range(240)]
    model_spec = {"family": "binomial", "formulas": {"probability": formula}}
    survey = read_test_survey({"responses": "y", "trials": trial_count}, visits=rows)
    return fit_model(build_model(survey, FitRequest(model=model_spec, method={"name": "mle"}))).result


def compute_dense_laplace(parameters):
    """Returns the marginal log-likelihood, and the conditional modes of the regions' random effects."""
    intercept, slope, intercept_sd, slope_sd, correlation, observer_sd = parameters
    cholesky_factor = np.array(
        [[intercept_sd, 0], slope_sd * np.array([correlation, np.sqrt(1 - correlation**2)])]
    )
    region_design = (
        np.eye(12)[REGION][..., None] * (np.column_stack([np.ones(240), X]) @ cholesky_factor)[:, None]
    )
    design = np.hstack([region_design.reshape(240, -1), observer_sd * np.eye(5)[OBSERVER]])
    effects = np.zeros(29)
    for _ in range(25):
        probability = expit(intercept + slope * X + design @ effects)
        precision = design.T * 6 * probability * (1 - probability) @ design + np.eye(29)
        effects += np.linalg.solve(precision, design.T @ (SUCCESSES - 6 * probability) - effects)
    log_joint = stats.binom.logpmf(SUCCESSES, 6, probability).sum() - effects @ effects / 2
    return log_joint - np.linalg.slogdet(precision)[1] / 2, effects[:24].reshape(12, 2) @ cholesky_factor.T


@pytest.mark.slow
def test_laplace_matches_dense_reference_for_crossed_groups_and_correlated_slopes():
    result = fit_mle("~ x + (x | region) + (1 | observer)")
    rows = [row for row in result.parameters if row.kind != "effect"]
    bounds = [(-3, 3), (-3, 3), (0.1, 3), (0.1, 3), (-0.9, 0.9), (0.1, 3)]
    optimum = optimize.minimize(
        lambda parameters: -compute_dense_laplace(parameters)[0], [0, 0, 1, 1, 0, 1], bounds=bounds, tol=1e-12
    ).x
    expected_log_likelihood, expected_effects = compute_dense_laplace(optimum)
    assert (result.verdict.findings, result.criteria.parameters) == ([], 6)
    np.testing.assert_allclose([row.estimate for row in rows], optimum, atol=1e-3)
    assert result.criteria.log_likelihood == pytest.approx(expected_log_likelihood, abs=1e-5)
    effects = [row.estimate for row in result.parameters if (row.kind, row.group) == ("effect", "region")]
    np.testing.assert_allclose(effects, expected_effects.ravel(), atol=1e-3)

    def compute_hessian_entry(a, b):
        terms = (i * j * compute_dense_laplace(optimum + i * a + j * b)[0] for i in (1, -1) for j in (1, -1))
        return sum(terms) / 4e-6

    steps = 1e-3 * np.eye(6)
    information = [[-compute_hessian_entry(a, b) for a in steps] for b in steps]
    standard_errors = np.sqrt(np.diag(np.linalg.inv(information)))
    np.testing.assert_allclose([row.sd for row in rows], standard_errors, rtol=5e-3)


@pytest.mark.slow
def test_identical_groups_give_boundary_estimate_of_sd():
    successes = np.zeros(240, dtype=int)
    successes[np.argsort(REGION, kind="stable")] = np.resize([2, 4], 240)
    result = fit_mle("~ (1 | region)", successes)
    assert [(finding.code, finding.blocking) for finding in result.verdict.findings] == [("boundary", True)]
    assert (result.parameters[1].estimate, result.parameters[1].sd) == (pytest.approx(0, abs=1e-3), None)


@pytest.mark.slow
def test_large_sd_with_few_trials_gives_rough_approximation_finding():
    successes = np.random.default_rng(1).binomial(2, expit(np.random.default_rng(2).normal(0, 3, 240)))
    findings = fit_mle("~ (1 | site)", successes, 2).verdict.findings
    assert "rough_approximation" in [finding.code for finding in findings]


@pytest.mark.parametrize(
    ("species", "occupancy", "detection", "expected_dense_count", "expected_block_shape"),
    [
        ("owl", "~ (1 | site)", "~ (wind | site)", 0, (14, 3)),
        ("owl", "~ (1 | region / site)", "~ 1", 3, (14, 1)),
        ("owl", "~ (1 | site) + rw(year)", "~ (1 | observer)", 7, (14, 1)),
        (SPECIES_NAMES, "~ forest + (1 | region)", "~ 1", 0, (4, 6)),
    ],
)
def test_hessian_blocks_separate_independent_random_effects(
    species, occupancy, detection, expected_dense_count, expected_block_shape
):
    model_spec = {"species": species, "formulas": {"occupancy": occupancy, "detection": detection}}
    survey = build_synthetic_survey(generate_synthetic_tables())
    request = FitRequest(model=model_spec, method={"name": "mle"})
    structure = find_hessian_blocks(build_model(survey, request))
    assert len(structure.dense_indices) == expected_dense_count
    assert structure.block_indices.shape == expected_block_shape
    error = capture_input_error(build_model, survey, request, Limits(max_mle_coupling=2))
    assert "nuts has no such limit" in error.message
