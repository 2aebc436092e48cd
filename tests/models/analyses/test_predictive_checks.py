from collections import Counter
from itertools import product

import numpy as np
import pytest
from scipy.special import expit

from occupancy_models.analyses.predictive_checks import PredictiveCheckRequest
from tests.support.analyses import (
    MLE_METHOD,
    fit_test_model,
    get_column,
    get_draws_by_name,
    run_test_analysis,
)
from tests.support.surveys import capture_input_error, read_test_survey


def simulate_survey(detection_sd, seed, site_count=300, visit_count=8):
    rng = np.random.default_rng(seed)
    detection = expit(rng.normal(-0.3, detection_sd, (site_count, 1))) * (rng.random((site_count, 1)) < 0.7)
    return read_test_survey(
        histories=(rng.random((site_count, visit_count)) < detection).astype(int).tolist()
    )


def test_default_check_detects_unmodelled_detection_heterogeneity():
    result = run_test_analysis(
        PredictiveCheckRequest, fit_test_model(simulate_survey(2.0, 0, site_count=1000))
    )
    assert result.rows[0]["p_value"] < 0.05
    assert (result.usable, result.findings[0].code) == (True, "poor_fit")
    assert get_column(result.worst, "discrepancy") == sorted(
        get_column(result.worst, "discrepancy"), reverse=True
    )


def test_fitted_state_check_detects_heterogeneity_with_fewer_sites():
    assert (
        run_test_analysis(
            PredictiveCheckRequest, fit_test_model(simulate_survey(1.5, 0, site_count=100)), state="fitted"
        ).rows[0]["p_value"]
        < 0.01
    )


@pytest.mark.parametrize("statistic", ["freeman_tukey", "chi_square", "squared_error", "mackenzie_bailey"])
@pytest.mark.parametrize("state", ["redrawn", "fitted"])
def test_check_accepts_correctly_specified_model(statistic, state):
    result = run_test_analysis(
        PredictiveCheckRequest,
        fit_test_model(simulate_survey(0, 1, visit_count=4)),
        statistic=statistic,
        state=state,
        replicates=400,
    )
    assert 0.05 < result.rows[0]["p_value"] < 0.95
    assert result.rows[0]["p_value"] == np.mean(
        [row["replicated"] >= row["observed"] for row in result.pairs]
    )


@pytest.mark.slow
def test_bootstrap_detects_overdispersion():
    homogeneous, overdispersed = (
        run_test_analysis(
            PredictiveCheckRequest,
            fit_test_model(simulate_survey(detection_sd, 2, visit_count=4), method=MLE_METHOD),
            statistic="mackenzie_bailey",
            replicates=60,
        ).rows[0]
        for detection_sd in (0, 2.5)
    )
    assert (homogeneous["p_value"] > 0.05, overdispersed["p_value"] < 0.05) == (True, True)
    assert homogeneous["c_hat"] < 1.7 < 2 < overdispersed["c_hat"]
    # The 16 histories have 15 degrees of freedom, and refitting removes one for each parameter.
    assert homogeneous["replicated"] == pytest.approx(13, abs=1.5)


HISTORIES = [
    [1, 0, 1],
    [0, 0, 0],
    [0, 1, 0],
    [0, 0, 0],
    [1, 1, 0],
    [1, None, 0],
    [0, None, 0],
    [0, 0, None],
    [1, 0, 1],
]


def test_statistics_exclude_missing_visits():
    fitted_model, responses = (
        fit_test_model(read_test_survey(histories=HISTORIES)),
        np.array(HISTORIES, dtype=float),
    )
    occupancy, detection = expit(list(get_draws_by_name(fitted_model).values()))
    marginal_probability = (occupancy * detection)[:, None]
    counts, expected = np.nansum(responses, axis=1), marginal_probability * np.isfinite(responses).sum(axis=1)

    pearson = 0
    for pattern, cohort_size in Counter(map(tuple, np.isfinite(responses))).items():
        cohort = [tuple(row[np.isfinite(row)]) for row in responses if tuple(np.isfinite(row)) == pattern]
        for history in product([0, 1], repeat=sum(pattern)):
            conditional_likelihood = detection ** sum(history) * (1 - detection) ** (
                len(history) - sum(history)
            )
            expected_count = cohort_size * (
                occupancy * conditional_likelihood + (1 - occupancy) * (not any(history))
            )
            pearson += (cohort.count(history) - expected_count) ** 2 / expected_count
    for statistic, by_draw in {
        "freeman_tukey": np.sum((counts**0.5 - expected**0.5) ** 2, axis=1),
        "chi_square": np.sum((counts - expected) ** 2 / expected, axis=1),
        "squared_error": np.nansum((responses.ravel() - marginal_probability) ** 2, axis=1),
        "mackenzie_bailey": pearson,
    }.items():
        pairs = run_test_analysis(
            PredictiveCheckRequest, fitted_model, statistic=statistic, replicates=4000
        ).pairs
        np.testing.assert_allclose(np.sort(get_column(pairs, "observed")), np.sort(by_draw), rtol=1e-8)


def test_bootstrap_rejects_fitted_state(mle_fit):
    assert (
        capture_input_error(run_test_analysis, PredictiveCheckRequest, mle_fit, state="fitted").field
        == "state"
    )


def test_mackenzie_bailey_rejects_too_many_trials():
    fitted_model = fit_test_model(
        read_test_survey({"responses": "y", "trials": 2000}, visits="y\n600\n590\n0\n"), method=MLE_METHOD
    )
    assert (
        "trials"
        in capture_input_error(
            run_test_analysis, PredictiveCheckRequest, fitted_model, statistic="mackenzie_bailey"
        ).message
    )


def test_tied_replicates_do_not_report_poor_fit():
    result = run_test_analysis(
        PredictiveCheckRequest,
        fit_test_model(read_test_survey(histories=[[0, 0, 0]] * 12), method=MLE_METHOD),
        replicates=20,
    )
    assert (result.rows[0]["p_value"], {finding.code for finding in result.findings}) == (
        1,
        {"fit_not_usable"},
    )
