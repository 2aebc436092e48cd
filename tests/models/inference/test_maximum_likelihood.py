import numpy as np
import pytest
from scipy import optimize, stats
from scipy.special import expit, logit

from occupancy_models.pipeline.fitting import fit_model
from tests.support.surveys import build_test_model, build_test_survey, read_test_survey, simulate_test_tables


def fit_mle(survey, *formulas):
    return fit_model(build_test_model(survey, *formulas, method={"name": "mle"})).result


def test_mle_matches_closed_form_for_two_visits():
    # The numbers of sites with two, one and zero detections.
    twice, once, never = 30, 40, 80
    result = fit_mle(read_test_survey(histories=[[1, 1]] * twice + [[1, 0]] * once + [[0, 0]] * never))
    detection = 2 * twice / (2 * twice + once)
    occupancy = (twice + once) / 150 / (1 - (1 - detection) ** 2)
    np.testing.assert_allclose(
        [row.estimate for row in result.parameters], logit([occupancy, detection]), atol=1e-6
    )
    log_likelihood = twice * np.log(twice / 150) + once * np.log(once / 300) + never * np.log(never / 150)
    assert result.criteria.aic == pytest.approx(4 - 2 * log_likelihood)
    assert result.criteria.aicc == pytest.approx(result.criteria.aic + 12 / 147)
    assert (result.verdict.usable, result.verdict.findings) == (True, [])


def test_estimates_and_standard_errors_match_scipy_optimiser():
    tables = simulate_test_tables(site_count=300)
    elevation = tables["sites"]["elev"]
    wind, detections = (tables["visits"][name].reshape(-1, 3) for name in ("wind", "seen"))

    def compute_cost(beta):
        occupancy, detection = expit(beta[0] + beta[1] * (elevation + 3)), expit(beta[2] + beta[3] * wind)
        occupied_likelihood = np.where(detections, detection, 1 - detection).prod(axis=1)
        return -np.log(occupancy * occupied_likelihood + (1 - occupancy) * ~detections.any(axis=1)).sum()

    optimum = optimize.minimize(compute_cost, np.zeros(4), method="BFGS").x
    steps = 1e-3 * np.eye(4)
    hessian = [
        [
            compute_cost(optimum + a + b)
            - compute_cost(optimum + a - b)
            - compute_cost(optimum - a + b)
            + compute_cost(optimum - a - b)
            for a in steps
        ]
        for b in steps
    ]
    standard_errors = np.sqrt(np.diag(np.linalg.inv(np.array(hessian) / 4e-6)))
    rows = fit_mle(build_test_survey(tables), "~ I(elev + 3)", "~ wind").parameters
    for row, estimate, standard_error in zip(rows, optimum, standard_errors, strict=True):
        assert row.estimate == pytest.approx(estimate, abs=1e-4)
        assert row.sd == pytest.approx(standard_error, rel=1e-3)
        assert (row.lower, row.upper) == pytest.approx(stats.norm.interval(0.95, row.estimate, row.sd))
        assert row.p_value == pytest.approx(2 * stats.norm.sf(abs(row.estimate / row.sd)))


def test_uncentred_quadratic_matches_orthogonal_polynomial():
    survey = build_test_survey(simulate_test_tables())
    uncentred = fit_mle(survey, "~ I(elev + 2014) + I((elev + 2014)^2)")
    orthogonal = fit_mle(survey, "~ poly(elev, 2)")
    assert uncentred.verdict.usable
    assert uncentred.criteria.aic == pytest.approx(orthogonal.criteria.aic, abs=1e-5)
    assert uncentred.parameters[2].z == pytest.approx(orthogonal.parameters[2].z, rel=1e-3)


@pytest.mark.parametrize(
    ("histories", "expected_missing_sds"),
    [
        ([[1, 0], [0, 1], [1, 1]] * 10, [True, False]),
        ([[1, 0], [0, 1], [0, 0]] * 10, [True, False]),
        ([[1, 1], [0, 0]] * 10, [False, True]),
    ],
    ids=["detected at all sites", "never detected twice", "perfect detection"],
)
def test_boundary_estimate_is_not_usable(histories, expected_missing_sds):
    result = fit_mle(read_test_survey(histories=histories))
    assert (result.verdict.usable, result.verdict.findings[0].code) == (False, "boundary")
    assert [row.sd is None for row in result.parameters] == expected_missing_sds


@pytest.mark.parametrize("site_count", [120, 20_000])
def test_boundary_estimate_of_rare_factor_level_is_reported(site_count):
    tables = simulate_test_tables(site_count)
    undetected_sites = np.flatnonzero(~tables["visits"]["seen"].reshape(-1, 3).any(axis=1))
    tables["sites"]["habitat"] = np.where(np.isin(np.arange(site_count), undetected_sites[:2]), "dune", "bog")
    result = fit_mle(build_test_survey(tables), "~ elev + habitat")
    assert [finding.code for finding in result.verdict.findings if finding.blocking] == ["boundary"]
    assert [row.term for row in result.parameters if row.sd is None] == ["habitat[dune]"]


def test_undetected_species_gives_no_detections_finding():
    result = fit_mle(read_test_survey(histories=[[0, 0, 0]] * 12))
    assert (result.verdict.usable, result.verdict.findings[0].code) == (False, "no_detections")
    assert [(row.sd, row.p_value) for row in result.parameters] == [(None, None)] * 2
