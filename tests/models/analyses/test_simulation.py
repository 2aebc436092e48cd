import numpy as np
import pytest
from scipy.special import expit

from occupancy_models.analyses.base import AnalysisInputs, ExecutionContext
from occupancy_models.analyses.simulation import SimulationRequest
from tests.support.surveys import capture_input_error
from tests.support.synthetic_survey import build_synthetic_survey, generate_synthetic_tables

INTERCEPTS = {"occupancy[(Intercept)]": 0.5, "detection[(Intercept)]": -0.4}


def run_simulation(survey=None, **fields):
    output = SimulationRequest(**fields).build_plan(AnalysisInputs(survey=survey))(
        ExecutionContext(fit_model=None)
    )
    return output.survey, {row["name"]: row["value"] for row in output.tables["rows"].to_pylist()}


def test_dynamic_simulation_matches_transition_probabilities():
    parameters = {"occupancy[(Intercept)]": -1, "occupancy[forest]": 2, "detection[(Intercept)]": 30}
    parameters |= {"colonisation[(Intercept)]": -2, "extinction[(Intercept)]": -0.5}
    design = {
        "sites": 20_000,
        "visits": 1,
        "seasons": [2020, 2021, 2023],
        "covariates": {"forest": {"values": [0, 1]}},
    }
    survey, _ = run_simulation(
        model={"family": "dynamic", "formulas": {"occupancy": "~ forest"}},
        parameters=parameters,
        design=design,
    )
    first_season, second_season, last_season = survey.get_detections().reshape(-1, 3).T.astype(bool)
    is_forest, colonisation, extinction = (
        survey.get_variable("forest").values[::3] == 1,
        expit(-2),
        expit(-0.5),
    )
    np.testing.assert_allclose(
        [
            first_season[is_forest].mean(),
            first_season[~is_forest].mean(),
            second_season[~first_season].mean(),
            second_season[first_season].mean(),
            last_season[second_season].mean(),
        ],
        [
            expit(1),
            expit(-1),
            colonisation,
            1 - extinction,
            (1 - extinction) ** 2 + extinction * colonisation,
        ],
        atol=0.015,
    )


def test_random_effects_match_specified_standard_deviations():
    parameters = INTERCEPTS | {
        "occupancy_species_sd[(Intercept)]": 2,
        "detection_species_sd[(Intercept)]": 0.5,
    }
    parameters |= {"species_correlation[(Intercept)]": 0.7, "detection_site_sd[(Intercept)]": 0.3}
    parameters |= {"occupancy_species[s0,(Intercept)]": -9}
    model = {"formulas": {"detection": "~ (1 | site)"}, "community": {"correlated_intercepts": True}}
    species_names = [f"s{index}" for index in range(400)]
    survey, values = run_simulation(
        model=model, parameters=parameters, design={"sites": 30, "visits": 3, "species": species_names}
    )
    occupancy, detection = (
        [values[f"{predictor}_species[{name},(Intercept)]"] for name in species_names]
        for predictor in ("occupancy", "detection")
    )
    effects = [value for name, value in values.items() if "_effect" in name]
    np.testing.assert_allclose(
        [np.std(occupancy), np.std(detection), np.std(effects), np.corrcoef(occupancy, detection)[0, 1]],
        [2, 0.5, 0.3, 0.7],
        rtol=0.1,
    )
    assert (np.mean(occupancy), np.mean(detection)) == (
        pytest.approx(0.5, abs=0.3),
        pytest.approx(-0.4, abs=0.08),
    )
    assert (occupancy[0], survey.get_detections()[0].sum()) == (-9, 0)
    assert np.corrcoef(survey.get_detections().mean(axis=1), expit(occupancy) * expit(detection))[0, 1] > 0.9


def test_simulation_reuses_dataset_visits_but_not_responses():
    template = build_synthetic_survey(generate_synthetic_tables(has_trials=True))
    survey, _ = run_simulation(
        template, dataset="any", model={"species": "owl"}, parameters=dict.fromkeys(INTERCEPTS, 40)
    )
    assert survey.species == ("owl",)
    assert (
        survey.get_detections()[0].tolist()
        == survey.trials.tolist()
        == template.trials[template.get_detections()[1] >= 0].tolist()
    )


@pytest.mark.parametrize(
    ("parameters", "expected_text"),
    [
        ({"occupancy[(Intercept)]": 0}, "requires a value"),
        (INTERCEPTS | {"detection[Intercept]": 1}, "Did you mean"),
    ],
)
def test_invalid_parameters_report_cause(parameters, expected_text):
    assert expected_text in str(
        capture_input_error(run_simulation, parameters=parameters, design={"sites": 10, "visits": 2})
    )


def test_responses_are_independent_of_covariates_simulated_with_same_seed():
    design = {"sites": 2000, "visits": 2, "covariates": {"x": {"values": "uniform(0, 1)"}}}
    template, _ = run_simulation(parameters=INTERCEPTS, design=design)
    survey, _ = run_simulation(template, parameters=INTERCEPTS, dataset="any")
    assert abs(np.corrcoef(survey.get_variable("x").values, survey.get_detections()[0])[0, 1]) < 0.07


def test_unsurveyed_season_has_transition_covariates():
    model = {"family": "dynamic", "species": "wren", "formulas": {"colonisation": "~ 0 + rain"}}
    design = {"sites": 10, "visits": 2, "seasons": [2020, 2022], "covariates": {"rain": {"level": "season"}}}
    parameters = INTERCEPTS | {"colonisation[rain]": 1, "extinction[(Intercept)]": 0}
    survey, _ = run_simulation(model=model, parameters=parameters, design=design)
    assert (survey.species, len(survey.visit_site_index), len(survey.site_seasons.site_index)) == (
        ("wren",),
        40,
        30,
    )
