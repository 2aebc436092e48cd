"""Analyses of the Royle-Nichols and false-positive families."""

import numpy as np
import pytest
from scipy.special import expit

from occupancy_models.analyses.base import AnalysisInputs, ExecutionContext
from occupancy_models.analyses.latent_states import LatentStateRequest
from occupancy_models.analyses.predictions import PredictionRequest
from occupancy_models.analyses.simulation import SimulationRequest
from occupancy_models.analyses.survey_design import SurveyDesignRequest
from occupancy_models.design.model_builder import build_model
from occupancy_models.pipeline.fitting import fit_model
from occupancy_models.spec.request import FitRequest
from tests.support.analyses import (
    MLE_METHOD,
    fit_test_model,
    get_column,
    get_draws_by_name,
    run_test_analysis,
)
from tests.support.surveys import capture_input_error, read_test_survey

FALSE_POSITIVE_MODEL = {"family": "false_positive"}


@pytest.mark.slow
def test_royle_nichols_analyses_derive_from_abundance():
    rng = np.random.default_rng(0)
    abundance = rng.poisson(1.5, 150)
    detections = rng.random((150, 6)) < 1 - 0.7 ** abundance[:, None]
    fitted_model = fit_test_model(
        read_test_survey(histories=detections.astype(int).tolist()), model={"family": "royle_nichols"}
    )
    draws = get_draws_by_name(fitted_model)
    mean_abundance, individual_detection = (
        np.exp(draws["abundance[(Intercept)]"]),
        expit(draws["detection[(Intercept)]"]),
    )
    for name, expected in (("abundance", mean_abundance), ("occupancy", 1 - np.exp(-mean_abundance))):
        assert run_test_analysis(PredictionRequest, fitted_model, predictor=name).rows[0][
            "estimate"
        ] == pytest.approx(expected.mean())

    nondetection = np.exp(
        -mean_abundance[:, None] * (1 - (1 - individual_detection[:, None]) ** np.arange(1, 4))
    )
    for design_type, expected in [
        ("detect", np.mean((1 - nondetection) / (1 - np.exp(-mean_abundance[:, None])), axis=0)),
        ("absence", np.exp(-mean_abundance).mean() / nondetection.mean(axis=0)),
    ]:
        rows = run_test_analysis(
            SurveyDesignRequest, fitted_model, question=design_type, fit="one", max_visits=3
        ).rows
        np.testing.assert_allclose(get_column(rows, "probability"), expected, rtol=1e-6)

    [total], [occupied] = (
        run_test_analysis(LatentStateRequest, fitted_model, quantity=quantity).rows
        for quantity in ("total_abundance", "occupied_sites")
    )
    assert total["lower"] < abundance.sum() < total["upper"]
    assert occupied["lower"] < np.count_nonzero(abundance) < occupied["upper"]
    by_site = run_test_analysis(LatentStateRequest, fitted_model, quantity="abundance").rows
    assert sum(get_column(by_site, "estimate")) == pytest.approx(total["estimate"])


@pytest.mark.slow
@pytest.mark.parametrize("method", [{}, MLE_METHOD], ids=["nuts", "mle"])
def test_unconfirmed_fit_is_usable_only_if_detection_exceeds_false_positive_rate(method):
    rng = np.random.default_rng(1)
    occupied = rng.random((400, 1)) < 0.3
    for true_detection, is_usable in ((0.7, True), (0.2, False)):
        detections = rng.random((400, 6)) < np.where(occupied, true_detection, 0.2)
        fitted_model = fit_test_model(
            read_test_survey(histories=detections.astype(int).tolist()),
            model=FALSE_POSITIVE_MODEL,
            method=method | ({} if method else {"extra_seconds": 1}),
        )
        occupancy, detection, false_positive = fitted_model.fit.result.parameters
        assert (fitted_model.fit.result.verdict.usable, detection.estimate > false_positive.estimate) == (
            is_usable,
            True,
        )
        if is_usable:
            assert expit(occupancy.lower) < occupied.mean() < expit(occupancy.upper)
            [row] = run_test_analysis(LatentStateRequest, fitted_model, quantity="occupied_sites").rows
            assert row["observed"] == 0 < row["upper"] < detections.any(axis=1).sum()


def fit_with_single_confirmation(seed):
    rng = np.random.default_rng(seed)
    elev = rng.normal(size=120)
    occupied = rng.random(120) < expit(2 * elev)
    detections = rng.random((120, 5)) < np.where(occupied, 0.62, 0.1)[:, None]
    confirmations = np.zeros(detections.shape, dtype=int)
    confirmations.flat[rng.choice(np.flatnonzero(detections & occupied[:, None]))] = 1
    tables = {
        "histories": (1 * detections).tolist(),
        "sites": {"elev": elev.tolist()},
        "visit_covariate.sure": confirmations.tolist(),
    }
    return fit_test_model(
        read_test_survey(**tables),
        "~ elev",
        model=FALSE_POSITIVE_MODEL | {"confirmed": "sure"},
        method=MLE_METHOD,
    ).fit.result


def test_label_switched_fit_with_single_confirmation_is_not_usable():
    """The label-switched mode has the higher likelihood in some samples."""
    results = list(map(fit_with_single_confirmation, range(6)))
    has_true_sign = [result.parameters[1].estimate > 0 for result in results]
    assert ([result.verdict.usable for result in results], sum(has_true_sign) > 3) == (has_true_sign, True)


def test_fit_recovers_parameters_from_simulated_confirmations():
    model = FALSE_POSITIVE_MODEL | {"confirmed": "sure"}
    intercepts = {"occupancy": -0.5, "detection": 0.3, "false_positive": -2, "confirmation": -1}
    parameters = {f"{name}[(Intercept)]": intercept for name, intercept in intercepts.items()}
    request = SimulationRequest(model=model, parameters=parameters, design={"sites": 2000, "visits": 3})
    survey = request.build_plan(AnalysisInputs())(ExecutionContext(fit_model)).survey
    fitted_model = fit_test_model(survey, model=model, method=MLE_METHOD)
    assert all(
        abs(row.estimate - parameters[row.name]) < 3 * row.sd < 0.5
        for row in fitted_model.fit.result.parameters
    )
    confirmed_rows = [
        row
        for row in run_test_analysis(LatentStateRequest, fitted_model, quantity="sites").rows
        if row["observed"]
    ]
    assert set(get_column(confirmed_rows, "estimate")) == {1}
    assert len(confirmed_rows) == len(
        np.unique(survey.visit_site_index[survey.get_variable("sure").values > 0])
    )


def build_confirmation_model(confirmations, detections="101100", **model):
    rows = zip("AABBCC", detections, confirmations, strict=True)
    text = "site,wren,owl,sure\n" + "".join(
        f"{site},{wren},0,{confirmation}\n" for site, wren, confirmation in rows
    )
    model = FALSE_POSITIVE_MODEL | {"confirmed": "Sure", "species": "wren"} | model
    return build_model(read_test_survey({"responses": ["wren", "owl"]}, visits=text), FitRequest(model=model))


@pytest.mark.parametrize(
    "confirmations", ["100100", ["yes", "", "no", "YES", "NA", "no"], ["TRUE", "", "", "TRUE", "", ""]]
)
def test_confirmations_accept_numeric_and_boolean_formats(confirmations):
    assert build_confirmation_model(confirmations).response_arrays["confirmed"].tolist() == [
        [1, 0, 0, 1, 0, 0]
    ]


@pytest.mark.parametrize(
    ("confirmations", "model", "expected_text"),
    [
        ("110100", {}, "More is confirmed"),
        ("100100", {"detections": ["", *"01100"]}, "the response of wren is empty"),
        (["maybe", *"00100"], {}, "no count"),
        ("100100", {"species": ["wren", "owl"]}, "several species"),
        ("100100", {"confirmed": "owl"}, "not as a response"),
        ("100100", {"formulas": {"detection": "~ sure"}}, "is a response"),
        ("100100", {"confirmed": None}, "visited 3 times"),
    ],
)
def test_invalid_confirmations_are_rejected(confirmations, model, expected_text):
    assert expected_text in str(capture_input_error(build_confirmation_model, confirmations, **model))
