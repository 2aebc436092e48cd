from dataclasses import replace

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.special import expit, logsumexp

from occupancy_models.analyses.information_criteria import InformationCriteriaRequest
from occupancy_models.analyses.model_comparison import ModelComparisonRequest
from occupancy_models.inference.psis import compute_psis_loo
from tests.support.analyses import (
    MLE_METHOD,
    fit_test_model,
    get_column,
    get_draws_by_name,
    run_test_analysis,
)
from tests.support.surveys import build_test_survey, capture_input_error, read_test_survey


def test_psis_loo_matches_arviz():
    rng = np.random.default_rng(0)
    log_likelihood = -((rng.normal(size=(4000, 6)) * [0.05, 0.3, 0.6, 1, 1.5, 3] + 1) ** 2) / 2
    expected, pareto_k, _ = array_stats.loo(log_likelihood.T[:, None], r_eff=1.0)
    np.testing.assert_allclose(compute_psis_loo(log_likelihood), [expected, pareto_k], rtol=0.01, atol=0.02)
    assert pareto_k.max() > 0.7
    assert compute_psis_loo(np.full((1000, 1), -2.0)) == (pytest.approx([-2]), [0])


def test_pointwise_likelihood_spans_seasons_and_includes_binomial_coefficient():
    counts = np.random.default_rng(0).binomial(3, 0.4, (25, 2)) * (np.arange(25) % 3 > 0)[:, None]
    rows = [
        {"site": site, "season": season, "y": int(detection_count)}
        for (site, season), detection_count in np.ndenumerate(counts)
    ]
    fitted_model = fit_test_model(read_test_survey({"responses": "y", "trials": 3}, visits=rows))

    def compute_site_log_likelihood(logits):
        occupancy, detection = expit(logits)[..., None, None]
        conditional_likelihood = (
            np.choose(counts, [1, 3, 3, 1]) * detection**counts * (1 - detection) ** (3 - counts)
        )
        return np.log(occupancy * conditional_likelihood + (1 - occupancy) * (counts == 0)).sum(axis=-1)

    logits = np.array(list(get_draws_by_name(fitted_model).values()))
    log_likelihood, result = (
        compute_site_log_likelihood(logits),
        run_test_analysis(InformationCriteriaRequest, fitted_model),
    )
    assert result.units == len(result.rows) == 25
    assert result.waic == pytest.approx(
        -2
        * np.sum(
            logsumexp(log_likelihood, axis=0, b=1 / len(log_likelihood)) - log_likelihood.var(axis=0, ddof=1)
        )
    )
    assert result.mean_deviance == pytest.approx(-2 * log_likelihood.sum(axis=1).mean())
    assert result.dic == pytest.approx(
        2 * result.mean_deviance + 2 * compute_site_log_likelihood(logits.mean(axis=1)).sum()
    )
    assert -2 * result.elpd_loo == pytest.approx(result.waic, abs=0.1)


def test_kfold_elpd_approximates_loo_and_is_below_training_log_likelihood(bayesian_fit, mle_fit):
    result = run_test_analysis(InformationCriteriaRequest, bayesian_fit, folds=8)
    assert result.elpd_kfold == pytest.approx(result.elpd_loo, abs=3)
    assert (
        np.corrcoef(get_column(result.rows, "elpd_kfold"), get_column(result.rows, "elpd_loo"))[0, 1] > 0.99
    )
    mle_result = run_test_analysis(InformationCriteriaRequest, mle_fit, folds=8)
    assert 3 < mle_result.log_likelihood - mle_result.elpd_kfold < 14


def test_comparison_reports_ranks_differences_and_weights(bayesian_fit, mle_fit):
    null_fit = fit_test_model(bayesian_fit.survey, name="constant")
    result = run_test_analysis(ModelComparisonRequest, null_fit, bayesian_fit, fits=["constant", "bayesian"])
    first_row, second_row = result.rows
    elpd_differences = np.subtract(
        *(
            get_column(run_test_analysis(InformationCriteriaRequest, fitted_model).rows, "elpd_loo")
            for fitted_model in (null_fit, bayesian_fit)
        )
    )
    assert (result.criterion, first_row["fit"], first_row["rank"], first_row["difference"]) == (
        "elpd_loo",
        "bayesian",
        1,
        0,
    )
    assert (second_row["difference"], second_row["difference_se"]) == pytest.approx(
        (elpd_differences.sum(), elpd_differences.std(ddof=1) * 150**0.5)
    )
    weights = np.linspace(0, 1, 1001)
    assert second_row["weight"] == pytest.approx(
        weights[
            np.log(weights[:, None] * np.exp(elpd_differences) + 1 - weights[:, None]).sum(axis=1).argmax()
        ],
        abs=0.005,
    )

    reduced_fit = fit_test_model(mle_fit.survey, "~ elev", "~ wind", name="reduced", method=MLE_METHOD)
    rows = run_test_analysis(ModelComparisonRequest, mle_fit, reduced_fit, fits=["mle", "reduced"]).rows
    aic_difference = abs(mle_fit.fit.result.criteria.aic - reduced_fit.fit.result.criteria.aic)
    assert (get_column(rows, "difference"), rows[0]["weight"]) == (
        pytest.approx([0, aic_difference]),
        pytest.approx(expit(aic_difference / 2)),
    )


def test_comparison_does_not_rank_non_finite_criterion(mle_fit):
    criteria = mle_fit.fit.result.criteria.model_copy(update={"aicc": None})
    fit_without_aicc = replace(
        mle_fit,
        id="no_aicc",
        fit=replace(mle_fit.fit, result=mle_fit.fit.result.model_copy(update={"criteria": criteria})),
    )
    result = run_test_analysis(
        ModelComparisonRequest, fit_without_aicc, mle_fit, fits=["no_aicc", "mle"], criterion="aicc"
    )
    assert [(row["fit"], row["rank"], row["weight"]) for row in result.rows] == [
        ("mle", 1, 1),
        ("no_aicc", None, None),
    ]
    assert result.findings[0].code == "not_ranked"


def test_comparison_requires_same_responses_and_common_criterion(bayesian_fit, mle_fit, survey_tables):
    def compare_with_mle_fit(other_fit):
        return run_test_analysis(ModelComparisonRequest, mle_fit, other_fit, fits=["mle", "one"])

    assert (
        len(
            compare_with_mle_fit(
                fit_test_model(build_test_survey({"visits": survey_tables["visits"]}), method=MLE_METHOD)
            ).rows
        )
        == 2
    )
    modified_visits = survey_tables["visits"] | {
        "seen": np.append(1 - survey_tables["visits"]["seen"][0], survey_tables["visits"]["seen"][1:])
    }
    for other_fit in (
        fit_test_model(mle_fit.survey, where={"visit": [1, 2, 3]}, method=MLE_METHOD),
        fit_test_model(build_test_survey({"visits": modified_visits}), method=MLE_METHOD),
    ):
        assert "different responses" in capture_input_error(compare_with_mle_fit, other_fit).message
    assert "folds" in capture_input_error(compare_with_mle_fit, replace(bayesian_fit, id="one")).advice


def test_cross_validation_rejects_level_with_single_site(survey_tables):
    sites = survey_tables["sites"] | {"habitat": np.append("dune", survey_tables["sites"]["habitat"][1:])}
    error = capture_input_error(
        run_test_analysis,
        InformationCriteriaRequest,
        fit_test_model(build_test_survey(survey_tables | {"sites": sites}), "~ habitat", method=MLE_METHOD),
        folds=4,
    )
    assert (error.column, error.value) == ("habitat", "dune")
