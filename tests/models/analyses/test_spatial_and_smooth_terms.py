"""Spatial fields and smooths, fitted to surveys simulated from a known surface."""

import numpy as np
import pytest
from scipy.special import expit, logit

from examples.simulate import simulate_matern_field
from occupancy_models.analyses.base import AnalysisInputs, ExecutionContext
from occupancy_models.analyses.predictions import PredictionRequest
from occupancy_models.analyses.predictive_checks import PredictiveCheckRequest
from occupancy_models.analyses.response_curves import ResponseCurveRequest
from occupancy_models.analyses.simulation import SimulationRequest
from occupancy_models.design.model_builder import build_model
from occupancy_models.limits import Limits
from occupancy_models.pipeline.fitting import fit_model
from occupancy_models.reports.renderer import render_report
from occupancy_models.spec.request import FitRequest
from tests.support.analyses import MLE_METHOD, fit_test_model, get_column, run_test_analysis
from tests.support.surveys import capture_input_error, read_test_survey

SHORT_RUN_METHOD = {"chains": 2, "draws": 200, "extra_seconds": 0}


def simulate_spatial_survey(site_count, spatial_range, sd=2):
    """Return a survey, the coordinates of 200 new sites, and their true occupancy on the logit scale."""
    rng = np.random.default_rng(3)
    points = rng.uniform(0, 1000, (site_count + 200, 2))
    true_logits = sd * simulate_matern_field(points, spatial_range, rng)
    detections = (rng.random((site_count, 1)) < expit(true_logits[:site_count, None])) & (
        rng.random((site_count, 4)) < 0.7
    )
    coordinate_tables = [
        dict(zip("xy", point_subset.T.tolist(), strict=True))
        for point_subset in np.split(points, [site_count])
    ]
    return (
        read_test_survey(histories=detections.astype(int).tolist(), sites=coordinate_tables[0]),
        coordinate_tables[1],
        true_logits[site_count:],
    )


def test_morans_i_reports_spatial_pattern_only_if_present():
    for sd, expected_codes in ((2, ["spatial_pattern"]), (0, [])):
        result = run_test_analysis(
            PredictiveCheckRequest,
            fit_test_model(simulate_spatial_survey(300, 300, sd)[0]),
            statistic="morans_i",
            replicates=500,
        )
        assert [finding.code for finding in result.findings] == expected_codes


@pytest.mark.slow
def test_refined_basis_resolves_short_range_and_predicts_new_sites():
    survey, new_sites, true_logits = simulate_spatial_survey(1500, 90)
    fitted_model = fit_test_model(survey, "~ gp(x, y)", method=SHORT_RUN_METHOD)
    range_summary = next(row for row in fitted_model.fit.result.parameters if row.kind == "range")
    basis = fitted_model.fit.result.provenance.design["occupancy"].groups[0].basis
    assert (
        range_summary.lower < 90 < range_summary.upper,
        basis.resolution < 1.2 * range_summary.median < 150,
    ) == (True, True)
    assert (
        run_test_analysis(PredictiveCheckRequest, fitted_model, statistic="morans_i", replicates=200).rows[0][
            "p_value"
        ]
        > 0.05
    )

    rows = run_test_analysis(PredictionRequest, fitted_model, rows=new_sites).rows
    lower, upper = (logit(get_column(rows, bound)) for bound in ("lower", "upper"))
    mean_squared_error, predicted_variance = (
        np.mean(((lower + upper) / 2 - true_logits) ** 2),
        np.mean(((upper - lower) / 3.92) ** 2),
    )
    assert 0.7 * true_logits.var() > mean_squared_error == pytest.approx(predicted_variance, rel=0.25)
    assert np.mean((lower < true_logits) & (true_logits < upper)) > 0.9
    distant_result, new_level_result = (
        run_test_analysis(PredictionRequest, fitted_model, rows={"x": [9000], "y": [0]}),
        run_test_analysis(PredictionRequest, fitted_model, groups={"gp(x, y)": "new"}),
    )
    assert (distant_result.rows[0]["extrapolated"], distant_result.rows[0]["sd"]) == (
        True,
        pytest.approx(new_level_result.rows[0]["sd"]),
    )
    assert "field_left_out" in [
        finding.code for finding in run_test_analysis(PredictionRequest, fitted_model).findings
    ]
    assert "map-occupancy" in render_report(AnalysisInputs([fitted_model]), ExecutionContext(fit_model))[1]

    limited_model = build_model(
        survey,
        FitRequest(model={"formulas": {"occupancy": "~ gp(x, y)"}}, method=SHORT_RUN_METHOD),
        Limits(max_waves=300),
    )
    assert "unresolved_field" in [
        finding.code for finding in fit_model(limited_model).result.verdict.findings
    ]


def test_simulated_field_has_specified_range():
    def simulate_spatial_correlation(spatial_range):
        parameters = {
            "probability[(Intercept)]": 0,
            "probability_gp_x_y_sd": 3,
            "probability_gp_x_y_range": spatial_range,
        }
        request = SimulationRequest(
            model={"family": "binomial", "formulas": {"probability": "~ gp(x, y)"}},
            parameters=parameters,
            design={
                "sites": 1200,
                "visits": 20,
                "covariates": {axis: {"values": "uniform(0, 1)"} for axis in "xy"},
            },
        )
        survey = request.build_plan(AnalysisInputs())(ExecutionContext(fit_model)).survey
        detection_counts = np.bincount(survey.visit_site_index, survey.get_detections()[0])
        x_offsets, y_offsets = (
            np.subtract.outer(*[survey.site_covariates[axis].values] * 2) for axis in "xy"
        )
        return np.corrcoef(
            detection_counts[np.argwhere(np.abs(np.hypot(x_offsets, y_offsets) - 0.08) < 0.01)].T
        )[0, 1]

    assert simulate_spatial_correlation(0.07) < 0.15 < 0.6 < simulate_spatial_correlation(0.5)
    assert "shortest range" in capture_input_error(simulate_spatial_correlation, 0.005).message


@pytest.mark.slow
@pytest.mark.parametrize("method", [{}, MLE_METHOD], ids=["nuts", "mle"])
def test_smooth_recovers_bimodal_detection_curve(method):
    rng = np.random.default_rng(0)
    day = rng.uniform(100, 200, (400, 5))

    def compute_detection_logit(day):
        return 1.5 * np.cos((day - 125) / 8) - (day - 150) / 50

    detections = (rng.random((400, 1)) < 0.7) & (rng.random(day.shape) < expit(compute_detection_logit(day)))
    survey = read_test_survey(
        histories=detections.astype(int).tolist(), **{"visit_covariate.day": day.tolist()}
    )
    curve = run_test_analysis(
        ResponseCurveRequest,
        fit_test_model(survey, detection="~ s(day)", method=method),
        predictor="detection",
        covariate="day",
    )
    days, lower, upper = (np.array(get_column(curve.rows, name)) for name in ("value", "lower", "upper"))
    assert (curve.usable, curve.peak) == (True, pytest.approx(124, abs=3))
    assert (
        np.mean(
            (lower < expit(compute_detection_logit(days))) & (expit(compute_detection_logit(days)) < upper)
        )
        > 0.8
    )
    assert np.mean(upper - lower) < 0.2
