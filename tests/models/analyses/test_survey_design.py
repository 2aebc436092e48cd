import numpy as np
import pytest
from pydantic import ValidationError
from scipy import stats
from scipy.special import expit

from occupancy_models.analyses.survey_design import SurveyDesignRequest
from tests.support.analyses import get_column, get_draws_by_name, run_test_analysis
from tests.support.surveys import capture_input_error


def test_fixed_probabilities_match_closed_forms():
    detect_result = run_test_analysis(SurveyDesignRequest, question="detect", detection=0.3)
    assert (detect_result.least[0]["visits"], detect_result.rows[1]["probability"]) == (
        9,
        pytest.approx(0.51),
    )
    absence_result = run_test_analysis(
        SurveyDesignRequest, question="absence", occupancy=0.6, detection=0.5, target=0.9
    )
    assert (absence_result.least[0]["visits"], absence_result.rows[0]["probability"]) == (
        4,
        pytest.approx(0.4 / 0.7),
    )


def test_target_comparison_tolerates_rounding_error():
    assert (
        run_test_analysis(SurveyDesignRequest, question="detect", detection=0.7, target=0.91).least[0][
            "visits"
        ]
        == 2
    )


def test_power_rejects_change_that_raises_occupancy_above_one(bayesian_fit):
    assert (
        capture_input_error(
            run_test_analysis, SurveyDesignRequest, bayesian_fit, question="power", fit="bayesian", change=5
        ).field
        == "change"
    )


def test_unreachable_target_returns_result():
    result = run_test_analysis(SurveyDesignRequest, question="detect", detection=0.01, max_visits=10)
    assert (result.reachable, result.least[0]["visits"], len(result.rows)) == (False, None, 10)


def test_design_propagates_posterior_uncertainty(bayesian_fit, survey_tables):
    draws, conditions = (
        get_draws_by_name(bayesian_fit),
        {"wind": 2, "elev": survey_tables["sites"]["elev"].mean(), "habitat": "7"},
    )
    nondetection = 1 - expit(
        draws["detection[(Intercept)]"] + 2 * draws["detection[wind]"] + 4 * draws["detection[I(wind^2)]"]
    )
    absence_probability = 1 - expit(draws["occupancy[(Intercept)]"])
    detect_result = run_test_analysis(
        SurveyDesignRequest,
        bayesian_fit,
        question="detect",
        fit="bayesian",
        conditions=conditions,
        assurance=0.9,
    )
    assurances = [np.mean(1 - nondetection**visit_count >= 0.95) for visit_count in range(1, 51)]
    assert (detect_result.rows[4]["probability"], get_column(detect_result.rows, "assurance")) == (
        pytest.approx(1 - np.mean(nondetection**5)),
        assurances,
    )
    assert detect_result.least[0]["visits"] == 1 + np.argmax(np.array(assurances) >= 0.9)
    absence_result = run_test_analysis(
        SurveyDesignRequest, bayesian_fit, question="absence", fit="bayesian", conditions=conditions
    )
    assert absence_result.rows[4]["probability"] == pytest.approx(
        absence_probability.mean()
        / np.mean(absence_probability + (1 - absence_probability) * nondetection**5)
    )
    assert (
        "Did you mean 'wind'"
        in capture_input_error(
            run_test_analysis,
            SurveyDesignRequest,
            bayesian_fit,
            question="detect",
            fit="bayesian",
            conditions={"wnd": 1},
        ).advice
    )


def test_power_for_change_matches_asymptotic_formula():
    """The formula of Guillera-Arroita and Lahoz-Monfort (2012) is accurate when detection is high."""
    initial_occupancy, final_occupancy, detection, visit_count, site_counts = (
        0.6,
        0.45,
        0.6,
        4,
        np.array([100, 200, 400]),
    )
    cumulative_detection = 1 - (1 - detection) ** visit_count
    detection_variance = (1 - cumulative_detection) / (
        cumulative_detection - visit_count * detection * (1 - detection) ** (visit_count - 1)
    )
    standard_error = np.sqrt(
        sum(
            occupancy * (1 - occupancy + detection_variance)
            for occupancy in (initial_occupancy, final_occupancy)
        )
        / site_counts
    )
    options = {"sites": site_counts.tolist(), "visits": [visit_count], "simulations": 4000}
    result = run_test_analysis(
        SurveyDesignRequest,
        question="power",
        occupancy=initial_occupancy,
        detection=detection,
        change=-0.25,
        **options,
    )
    np.testing.assert_allclose(
        get_column(result.rows, "probability"), stats.norm.cdf(0.15 / standard_error - 1.96), atol=0.03
    )


@pytest.mark.parametrize("null_effect", [{"change": 0}, {"effect": 0}])
def test_power_under_null_hypothesis_equals_alpha(null_effect):
    result = run_test_analysis(
        SurveyDesignRequest,
        question="power",
        occupancy=0.4,
        detection=0.4,
        sites=[300],
        visits=[4],
        simulations=5000,
        **null_effect,
    )
    assert result.rows[0]["probability"] == pytest.approx(0.05, abs=0.012)


def test_minimal_design_depends_on_costs():
    def find_minimal_design(**costs):
        result = run_test_analysis(
            SurveyDesignRequest,
            question="power",
            occupancy=0.4,
            detection=0.3,
            effect=0.7,
            costs=costs,
            sites=[100, 130, 160, 200, 400],
            visits=[2, 4, 12],
        )
        assert result.least[0]["cost"] == min(row["cost"] for row in result.rows if row["probability"] >= 0.8)
        return result.least[0]

    assert find_minimal_design(site=1000, visit=1)["visits"] > find_minimal_design(site=0, visit=1)["visits"]


@pytest.mark.parametrize(
    "fields",
    [
        {"question": "absence", "detection": 0.3},
        {"question": "detect", "detection": 0.3, "fit": "one"},
        {"question": "power", "detection": 0.3, "occupancy": 0.5},
        {"question": "power", "detection": 0.3, "occupancy": 0.8, "change": 0.5},
    ],
)
def test_request_rejects_incomplete_or_inconsistent_fields(fields):
    with pytest.raises(ValidationError):
        SurveyDesignRequest(**fields)
