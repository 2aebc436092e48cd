import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logit

from examples.simulate import simulate_community
from occupancy_models.analyses.odds_ratios import OddsRatioRequest
from occupancy_models.analyses.predictions import PredictionRequest
from occupancy_models.analyses.response_curves import ResponseCurveRequest
from occupancy_models.data.survey import Survey
from tests.support.analyses import (
    MLE_METHOD,
    fit_test_model,
    get_column,
    get_draws_by_name,
    run_test_analysis,
)
from tests.support.files import build_xlsx
from tests.support.surveys import build_test_survey, capture_input_error

PREDICTION_ROWS = [{"elev": 1000, "habitat": "fen"}, {"elev": 9000, "habitat": 7}]


def compute_expected_occupancy(fitted_model, survey_tables, elev, habitat):
    draws, training_values = get_draws_by_name(fitted_model), survey_tables["sites"]["elev"]
    logits = draws["occupancy[(Intercept)]"] + draws["occupancy[scale(elev)]"] * (
        elev - training_values.mean()
    ) / training_values.std(ddof=1)
    return expit(logits + draws.get(f"occupancy[habitat[{habitat}]]", 0))


def test_prediction_applies_training_scaling_and_contrasts(bayesian_fit, survey_tables):
    result = run_test_analysis(PredictionRequest, bayesian_fit, rows=PREDICTION_ROWS, interval=0.8)
    for row, covariates in zip(result.rows, PREDICTION_ROWS, strict=True):
        expected = compute_expected_occupancy(bayesian_fit, survey_tables, **covariates)
        assert (row["estimate"], row["sd"]) == pytest.approx((expected.mean(), expected.std(ddof=1)))
        assert (row["lower"], row["upper"]) == pytest.approx(np.quantile(expected, [0.1, 0.9]), abs=1e-3)
    assert [(row["row"], row["extrapolated"]) for row in result.rows] == [(1, False), (2, True)]
    assert (result.usable, get_column(map(dict, result.findings), "code")) == (True, ["extrapolated"])
    assert run_test_analysis(PredictionRequest, bayesian_fit, rows=PREDICTION_ROWS[1:], interval=0.8).rows[
        0
    ] == pytest.approx(result.rows[1] | {"row": 1})


@pytest.mark.parametrize(
    "text",
    ["elev,habitat\n1000,fen\n9000,7\n", "\ufeffNote;HABITAT;Elev\r\nx; fen ;1000,0\r\n;7;9000,0\r\n\r\n"],
)
def test_uploaded_rows_match_json_rows(bayesian_fit, text):
    assert (
        run_test_analysis(PredictionRequest, bayesian_fit, upload=text.encode()).rows
        == run_test_analysis(PredictionRequest, bayesian_fit, rows=PREDICTION_ROWS).rows
    )


def test_mle_prediction_matches_intercept_of_recentred_model(mle_fit, survey_tables):
    recentred_fit = fit_test_model(
        build_test_survey(survey_tables),
        "~ I(elev - 1000) + factor(habitat, levels = c('fen', 'bog', '7'))",
        "~ wind + I(wind^2)",
        method=MLE_METHOD,
    )
    intercept, row = (
        recentred_fit.fit.result.parameters[0],
        run_test_analysis(PredictionRequest, mle_fit, rows=PREDICTION_ROWS).rows[0],
    )
    assert logit([row["estimate"], row["lower"], row["upper"]]) == pytest.approx(
        [intercept.estimate, intercept.lower, intercept.upper], abs=1e-4
    )
    assert row["sd"] == pytest.approx(intercept.sd * row["estimate"] * (1 - row["estimate"]), rel=1e-4)


@pytest.mark.parametrize(
    ("fields", "expected_fragments"),
    [
        ({"rows": [{"elev": 1, "habitat": "scree"}]}, ["row 1", "scree", "bog"]),
        ({"rows": [PREDICTION_ROWS[0], {"elev": "high", "habitat": "fen"}]}, ["row 2", "elev", "high"]),
        ({"rows": [PREDICTION_ROWS[0], {"elev": -9999, "habitat": "fen"}]}, ["row 2", "-9999"]),
        ({"rows": [PREDICTION_ROWS[0], {"habitat": "fen"}]}, ["row 2", "elev", "missing"]),
        ({"rows": [{"elevation": 1, "habitat": "fen"}]}, ["elev", "Did you mean 'elevation'"]),
        ({"rows": PREDICTION_ROWS, "predictor": "detect"}, ["Did you mean 'detection'"]),
        ({"rows": PREDICTION_ROWS, "groups": {"region": "new"}}, ["no such group"]),
        ({"rows": PREDICTION_ROWS, "species": "wren"}, ["no such species"]),
        ({}, ["elev", "requires this column"]),
        ({"rows": PREDICTION_ROWS, "upload": b"elev\n1\n"}, ["as JSON or as a file, but not both"]),
    ],
)
def test_invalid_request_reports_cause(bayesian_fit, fields, expected_fragments):
    text = str(capture_input_error(run_test_analysis, PredictionRequest, bayesian_fit, **fields))
    assert [fragment for fragment in expected_fragments if fragment not in text] == [], text


def test_dropping_rows_preserves_row_numbers(bayesian_fit):
    result = run_test_analysis(
        PredictionRequest, bayesian_fit, upload=b"elev,habitat\n,fen\n\n900,NA\n900,bog\n", missing="drop"
    )
    assert (get_column(result.rows, "row"), result.findings[0].code) == ([4], "rows_dropped")
    assert (
        run_test_analysis(PredictionRequest, bayesian_fit, upload=b"elev,habitat\n,\n900,bog\n")
        .findings[0]
        .code
        == "rows_dropped"
    )


def test_missing_value_codes_default_to_dataset_codes(survey_tables):
    fitted_model = fit_test_model(
        Survey.from_bytes(build_test_survey(survey_tables, missing=[99]).to_bytes()),
        "~ elev",
        method=MLE_METHOD,
    )
    for missing_codes, expected_row_numbers in ((None, [2, 3]), ([-9999], [1, 3])):
        result = run_test_analysis(
            PredictionRequest,
            fitted_model,
            upload=b"elev\n99\n-9999\n800\n",
            missing="drop",
            layout={"missing": missing_codes},
        )
        assert get_column(result.rows, "row") == expected_row_numbers


def test_upload_supports_dataset_file_formats(bayesian_fit):
    expected_rows = run_test_analysis(
        PredictionRequest, bayesian_fit, rows=[{"elev": 1000.5, "habitat": "fen"}]
    ).rows
    for upload in (
        b"Grid\nELEV;habitat\n1.000,5;fen\n",
        b"elev,habitat\n1000.5,fen\n\nNote: counted in spring\n",
        build_xlsx(grid=[["Grid"], ["elev", "habitat"], [1000.5, "fen"]]),
    ):
        result = run_test_analysis(PredictionRequest, bayesian_fit, upload=upload)
        assert (result.rows, get_column(result.model_dump()["findings"], "code")) == (
            expected_rows,
            ["rows_not_data"],
        )


def test_new_dates_use_training_date_encoding(survey_tables):
    days = np.datetime64("2022-12-01") + (np.arange(len(survey_tables["visits"]["wind"])) % 61).astype(
        "timedelta64[D]"
    )
    survey = build_test_survey(
        survey_tables | {"visits": survey_tables["visits"] | {"day": days.astype(str)}}
    )
    fitted_model = fit_test_model(
        Survey.from_bytes(survey.to_bytes()), detection="~ scale(day)", method=MLE_METHOD
    )
    date_result, numeric_result = (
        run_test_analysis(PredictionRequest, fitted_model, predictor="detection", rows=[{"day": day}])
        for day in ("15 Jan 2031", 380)
    )
    assert date_result.rows == numeric_result.rows


def test_prediction_validates_compared_levels_and_allows_intercept_only_without_rows(survey_tables):
    fitted_model = fit_test_model(
        build_test_survey(survey_tables), "~ I(habitat == 'bog')", method=MLE_METHOD
    )
    assert (
        "Did you mean 'bog'"
        in capture_input_error(
            run_test_analysis, PredictionRequest, fitted_model, rows=[{"habitat": "Bog"}]
        ).advice
    )
    [row] = run_test_analysis(PredictionRequest, fitted_model, predictor="detection").rows
    assert row["estimate"] == pytest.approx(expit(fitted_model.fit.result.parameters[-1].estimate))


def test_model_averaging_applies_weights(bayesian_fit, mle_fit, survey_tables):
    for full_fit, method in ((bayesian_fit, {}), (mle_fit, MLE_METHOD)):
        null_fit = fit_test_model(full_fit.survey, name="constant", method=method)
        predictions = [
            run_test_analysis(PredictionRequest, fitted_model, rows=[{"elev": 500, "habitat": "fen"}]).rows[0]
            for fitted_model in (full_fit, null_fit)
        ]
        [row] = run_test_analysis(
            PredictionRequest,
            full_fit,
            null_fit,
            rows=[{"elev": 500, "habitat": "fen"}],
            average={full_fit.id: 3, "constant": 1},
        ).rows
        estimates, sds = np.array([get_column(predictions, "estimate"), get_column(predictions, "sd")])
        mean = estimates @ [0.75, 0.25]
        assert row["estimate"] == pytest.approx(mean, abs=0.005)
        assert row["sd"] == pytest.approx(
            np.sqrt((sds**2 + (estimates - mean) ** 2) @ [0.75, 0.25]), rel=0.03
        )


@pytest.mark.slow
def test_prediction_applies_group_modes_and_extrapolates_random_walk():
    survey_tables = simulate_community(["seen"], 60, 3, ["elev"], [], seed=1, years=[2019, 2020, 2021, 2022])
    fitted_model = fit_test_model(
        build_test_survey(survey_tables, season="year"),
        "~ (1 | site) + rw(year)",
        method={"extra_seconds": 0},
    )
    draws = get_draws_by_name(fitted_model)
    intercept, site_sd, step_sd = (
        draws[f"occupancy{suffix}[(Intercept)]"] for suffix in ("", "_site_sd", "_rw_year_sd")
    )
    site_effect, last_year_effect = (
        draws["occupancy_site_effect[S007,(Intercept)]"],
        draws["occupancy_rw_year_effect[2022,(Intercept)]"],
    )
    normal_quantiles = stats.norm.ppf((np.arange(200)[:, None] + 0.5) / 200)
    for row, groups, logits, tolerance in [
        ({"site": "S007", "year": 2022}, {}, intercept + site_effect + last_year_effect, 1e-9),
        ({"site": "S007", "year": 2022}, {"site": "zero"}, intercept + last_year_effect, 1e-9),
        ({"other": 1}, {}, intercept, 1e-9),
        ({"site": "S007"}, {"site": "new"}, intercept + site_sd * normal_quantiles, 0.015),
        ({"site": "elsewhere"}, {}, intercept + site_sd * normal_quantiles, 0.015),
        ({"year": 2031}, {}, intercept + last_year_effect + 3 * step_sd * normal_quantiles, 0.015),
    ]:
        [prediction] = run_test_analysis(PredictionRequest, fitted_model, rows=[row], groups=groups).rows
        assert (prediction["estimate"], prediction["sd"]) == pytest.approx(
            (expit(logits).mean(), expit(logits).std(ddof=1)), abs=tolerance
        )
        assert prediction["extrapolated"] == (row.get("year") == 2031)
    [finding] = run_test_analysis(
        PredictionRequest, fitted_model, rows=[{"site": "s007"}, {"site": "S007"}]
    ).findings[-1:]
    assert (finding.code, "site 's007'," in finding.message) == ("new_levels", True)
    assert get_column(
        run_test_analysis(ResponseCurveRequest, fitted_model, covariate="year", range=(2020, 2023)).rows,
        "value",
    ) == [
        2020,
        2021,
        2022,
        2023,
    ]


def test_curve_uses_raw_units_and_fixes_other_covariates(bayesian_fit, survey_tables):
    result = run_test_analysis(
        ResponseCurveRequest, bayesian_fit, covariate="elev", at={"habitat": "fen"}, points=5
    )
    elev = np.linspace(survey_tables["sites"]["elev"].min(), survey_tables["sites"]["elev"].max(), 5)
    assert get_column(result.rows, "value") == pytest.approx(elev)
    assert get_column(result.rows, "estimate") == pytest.approx(
        [
            compute_expected_occupancy(bayesian_fit, survey_tables, elevation, "fen").mean()
            for elevation in elev
        ]
    )
    assert (result.peak, result.peaks[0]["at_an_end"]) == (elev[-1], True)
    factor_result = run_test_analysis(ResponseCurveRequest, bayesian_fit, covariate="habitat")
    assert get_column(factor_result.rows, "value") == ["7", "bog", "fen"]
    assert factor_result.held == [
        {"covariate": "elev", "value": pytest.approx(survey_tables["sites"]["elev"].mean())}
    ]
    assert (
        "Did you mean 'elev'"
        in capture_input_error(
            run_test_analysis, ResponseCurveRequest, bayesian_fit, covariate="elevation"
        ).advice
    )


def test_quadratic_curve_peaks_at_vertex(survey_tables):
    detections = survey_tables["visits"]["seen"] * (np.abs(survey_tables["visits"]["wind"] - 0.3) < 1)
    fitted_model = fit_test_model(
        build_test_survey(survey_tables | {"visits": survey_tables["visits"] | {"seen": detections}}),
        "~ 1",
        "~ wind + I(wind^2)",
        method=MLE_METHOD,
    )
    linear, quadratic = (row.estimate for row in fitted_model.fit.result.parameters[2:])
    assert run_test_analysis(
        ResponseCurveRequest, fitted_model, predictor="detection", covariate="wind"
    ).peak == pytest.approx(-linear / (2 * quadratic), abs=0.02)


def test_odds_ratios_equal_exponentiated_slopes(bayesian_fit, mle_fit):
    row, draws = (
        run_test_analysis(OddsRatioRequest, bayesian_fit).rows[0],
        get_draws_by_name(bayesian_fit)["occupancy[scale(elev)]"],
    )
    assert (row["term"], row["probability_above_one"]) == ("scale(elev)", np.mean(draws > 0))
    assert np.log([row["lower"], row["estimate"], row["upper"]]) == pytest.approx(
        np.quantile(draws, [0.025, 0.5, 0.975]), abs=0.01
    )
    row, slope = run_test_analysis(OddsRatioRequest, mle_fit).rows[0], mle_fit.fit.result.parameters[1]
    assert np.log([row["lower"], row["estimate"], row["upper"]]) == pytest.approx(
        [slope.lower, slope.estimate, slope.upper]
    )
