"""End-to-end fits by NUTS."""

import arviz as az
import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from occupancy_models.pipeline.fitting import fit_model
from occupancy_models.results.stored_fit import StoredFit
from tests.support.surveys import build_test_model, build_test_survey, read_test_survey, simulate_test_tables

TABLES = simulate_test_tables()
SURVEY = build_test_survey(TABLES)
# Few sites and low detection give a skewed posterior, with a ridge towards full occupancy.
DETECTION_COUNTS = np.repeat([0, 1, 2, 3], [11, 5, 2, 1])
SPARSE_SURVEY = read_test_survey(
    histories=[[int(visit < detection_count) for visit in range(4)] for detection_count in DETECTION_COUNTS]
)


def list_finding_codes(fit):
    return [finding.code for finding in fit.result.verdict.findings]


def integrate_posterior(prior, detection_counts=DETECTION_COUNTS):
    """Returns a grid, and the marginal posteriors of the two intercepts on it, by quadrature."""
    edges = np.linspace(*prior.ppf([1e-9, 1 - 1e-9]), 2001)
    grid = (edges[1:] + edges[:-1]) / 2
    occupancy, detection = expit(grid)[:, None], expit(grid)[None, :]
    joint = np.outer(prior.pdf(grid), prior.pdf(grid))
    for y in detection_counts:
        joint *= occupancy * detection**y * (1 - detection) ** (4 - y) + (1 - occupancy) * (y == 0)
    return grid, [joint.sum(axis=axis) / joint.sum() for axis in (1, 0)]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("prior_text", "prior", "use_gpu_plan"),
    [
        (None, stats.logistic(), False),
        (None, stats.logistic(), True),
        ("uniform(-2, 1)", stats.uniform(-2, 3), False),
        ("laplace(0, 0.3)", stats.laplace(0, 0.3), False),
        ("half_normal(1)", stats.halfnorm(), False),
    ],
)
def test_posterior_matches_quadrature(prior_text, prior, use_gpu_plan):
    priors = [{"on": "intercept", "prior": prior_text}] if prior_text else []
    model = build_test_model(SPARSE_SURVEY, priors=priors, method={"chains": 4, "draws": 5000})
    fit = fit_model(model, use_gpu_plan=use_gpu_plan)
    assert fit.result.verdict.usable
    grid, marginals = integrate_posterior(prior)
    for row, marginal in zip(fit.result.parameters, marginals, strict=True):
        mean = marginal @ grid
        assert abs(row.estimate - mean) < 4 * row.mcse
        assert row.sd == pytest.approx(np.sqrt(marginal @ (grid - mean) ** 2), rel=0.06)
        cdf_values = np.interp([row.lower, row.median, row.upper], grid, np.cumsum(marginal) - marginal / 2)
        np.testing.assert_allclose(cdf_values, [0.025, 0.5, 0.975], atol=0.015)


@pytest.mark.slow
@pytest.mark.parametrize("seed", [1, 2])
def test_long_tail_mass_matches_quadrature_under_diffuse_prior(seed):
    priors = [{"on": "intercept", "prior": "normal(0, 10)"}]
    detection_counts = np.repeat([0, 1, 2, 3], [14, 4, 4, 3])
    survey = read_test_survey(histories=[[int(visit < y) for visit in range(4)] for y in detection_counts])
    fit = fit_model(build_test_model(survey, priors=priors, method={"seed": seed}))
    assert "long_tail" in list_finding_codes(fit)
    grid, (marginal, _) = integrate_posterior(stats.norm(0, 10), detection_counts)
    assert (fit.draws[..., 0] > 5).mean() == pytest.approx(marginal[grid > 5].sum(), rel=0.35)


def test_seed_determines_draws_regardless_of_row_order():
    def sample_draws(survey, seed):
        return fit_model(build_test_model(survey, "~ elev", "~ wind", method={"seed": seed})).draws

    reversed_survey = build_test_survey(
        {role: {name: column[::-1] for name, column in table.items()} for role, table in TABLES.items()}
    )
    draws = sample_draws(SURVEY, 7)
    assert (draws.shape[::2], draws.dtype) == ((4, 4), np.float64)
    assert np.array_equal(draws, sample_draws(reversed_survey, 7))
    assert not np.isin(draws, sample_draws(SURVEY, 8)).any()
    assert not np.isin(draws[0], draws[1:]).any()


def test_executables_are_reused_across_data_formulas_and_priors():
    fit_model(build_test_model(SURVEY))
    priors = [{"on": "slope", "prior": "student_t(4, 0, 1)"}]
    survey = build_test_survey(simulate_test_tables(site_count=431, visit_count=4, seed=5))
    model = build_test_model(
        survey, "~ poly(elev, 3)", "~ wind * elev + offset(wind)", priors, method={"chains": 3, "draws": 333}
    )
    assert fit_model(model).result.provenance.executables_built == 0


def test_fit_is_invariant_to_covariate_scale_and_location():
    baseline = fit_model(build_test_model(SURVEY, "~ elev")).result
    rescaled = fit_model(build_test_model(SURVEY, "~ I(1e18 * (elev + 2000))")).result
    assert rescaled.verdict.usable
    slope, rescaled_slope = baseline.parameters[1], rescaled.parameters[1]
    assert abs(1e18 * rescaled_slope.estimate - slope.estimate) < 6 * slope.mcse


def test_fit_converges_with_user_priors_on_unscaled_covariate():
    priors = [{"on": "intercept", "prior": "normal(0, 10000)"}, {"on": "slope", "prior": "half_normal(10)"}]
    result = fit_model(build_test_model(SURVEY, "~ I(300 * elev + 50000)", priors=priors)).result
    expected = fit_model(build_test_model(SURVEY, "~ elev", method={"name": "mle"})).result.parameters[1]
    assert result.verdict.usable
    assert abs(300 * result.parameters[1].estimate - expected.estimate) < expected.sd


def test_diagnostics_match_arviz_on_stored_draws():
    fit = StoredFit.from_bytes(fit_model(build_test_model(SURVEY, "~ I(elev + 5)", interval=0.8)).to_bytes())
    for index, row in enumerate(fit.result.parameters):
        draws = fit.draws[..., index]
        expected = (
            az.rhat(draws),
            az.ess(draws),
            az.ess(draws, method="tail", prob=(0.05, 0.95)),
            az.mcse(draws),
        )
        np.testing.assert_allclose([row.rhat, row.ess_bulk, row.ess_tail, row.mcse], expected, rtol=0.01)
        np.testing.assert_allclose([row.lower, row.upper], np.quantile(draws, [0.1, 0.9]))
    assert fit.result.diagnostics.min_ess_bulk == min(row.ess_bulk for row in fit.result.parameters)


def test_short_chains_are_extended_unless_time_budget_is_zero():
    extended = fit_model(build_test_model(SURVEY, method={"draws": 20})).result
    assert extended.verdict.usable
    assert extended.diagnostics.draws > 20
    assert extended.diagnostics.min_ess_tail >= 400
    for options, time_limit_seconds in (({"extra_seconds": 0}, 100), ({}, 0)):
        fit = fit_model(
            build_test_model(SURVEY, method={"draws": 20, **options}), time_limit_seconds=time_limit_seconds
        )
        assert (fit.result.verdict.usable, list_finding_codes(fit)) == (False, ["not_converged"])
        assert fit.draws.shape[1] == 20


@pytest.mark.slow
def test_divergences_block_fit_and_increase_target_accept():
    # Elevation separates occupancy completely, so the slope's posterior falls steeply on one side and
    # follows the prior on the other.
    elevations = np.linspace(-1, 1, 60)
    survey = read_test_survey(
        histories=[[int(elevation > 0.5)] * 2 + [0] for elevation in elevations],
        sites={"elev": elevations.tolist()},
    )
    priors = [{"on": "slope", "prior": "normal(0, 300)"}, {"on": "intercept", "prior": "normal(0, 300)"}]
    initial_fit = fit_model(build_test_model(survey, "~ elev", priors=priors, method={"extra_seconds": 0}))
    assert "divergences" in list_finding_codes(initial_fit)
    assert not initial_fit.result.verdict.usable
    assert initial_fit.result.diagnostics.divergences == initial_fit.sampler_statistics["diverging"].sum()
    retry_diagnostics = fit_model(build_test_model(survey, "~ elev", priors=priors)).result.diagnostics
    assert retry_diagnostics.target_accept > initial_fit.result.diagnostics.target_accept
    assert retry_diagnostics.divergences < initial_fit.result.diagnostics.divergences


def test_single_chain_fit_is_usable():
    assert fit_model(build_test_model(SURVEY, method={"chains": 1})).result.verdict.usable


def test_fit_reports_data_and_prior_findings():
    assert list_finding_codes(fit_model(build_test_model(SURVEY, "~ elev", "~ wind"))) == []
    undetected_model = build_test_model(read_test_survey(histories=[[0, 0]] * 9))
    assert list_finding_codes(fit_model(undetected_model))[0] == "no_detections"
    single_visit_model = build_test_model(build_test_survey(simulate_test_tables(400, 1)), "~ elev", "~ wind")
    assert list_finding_codes(fit_model(single_visit_model))[0] == "not_identified"
    for prior, code in (("normal(0, 0.01)", "rests_on_prior"), ("uniform(-3, 0.5)", "prior_bound")):
        fit = fit_model(build_test_model(SURVEY, "~ elev", priors=[{"on": "slope", "prior": prior}]))
        assert (fit.result.verdict.usable, list_finding_codes(fit)) == (True, [code])


def test_progress_is_monotonic_across_phases():
    reports = []
    fit_model(build_test_model(SURVEY), lambda *report: reports.append(report))
    phases, fractions = zip(*reports, strict=True)
    assert {"warmup", "sampling"} <= set(phases)
    assert list(fractions) == sorted(fractions)
    assert len(set(fractions)) > 4
    assert fractions[-1] < 1
