"""Building and validating models with random effects, seasons, communities or variable selection."""

import pytest
from pydantic import ValidationError

from occupancy_models.design.model_builder import build_model
from occupancy_models.errors import InputError
from occupancy_models.limits import Limits
from occupancy_models.spec.request import FitRequest
from tests.support.surveys import capture_input_error
from tests.support.synthetic_survey import SPECIES_NAMES, build_synthetic_survey, generate_synthetic_tables

TABLES = generate_synthetic_tables()
SURVEY = build_synthetic_survey(TABLES)


def build_synthetic_model(
    occupancy="~ 1", survey=SURVEY, limits=None, request=None, species="owl", **model_spec
):
    formulas = {name: model_spec.pop(name) for name in ("colonisation", "detection") if name in model_spec}
    model_spec |= {"species": species, "formulas": formulas | {"occupancy": occupancy}}
    return build_model(survey, FitRequest(model=model_spec, **(request or {})), limits)


def build_modified_survey(role, modify_row):
    """Apply `modify_row` to each row of one table, dropping the rows for which it returns a false value."""
    return build_synthetic_survey(TABLES | {role: list(filter(None, map(modify_row, TABLES[role])))})


def test_group_levels_support_nesting_and_numeric_labels():
    predictors = build_synthetic_model("~ (1 | region / site)", detection="~ (1 | observer)").predictors
    outer, inner = predictors[0].design.groups
    assert (outer.name, outer.levels) == ("region", [["R 0"], ["R 1"], ["R 2"]])
    assert (inner.name, len(inner.levels), inner.levels[0]) == ("region:site", 14, ["R 0", "S0"])
    assert predictors[1].design.groups[0].levels == [["0"], ["1"], ["2"], ["3"]]


def test_group_effects_are_species_specific_unless_shared():
    model = build_synthetic_model(
        "~ (1 | region) + (1 | year)", species=SPECIES_NAMES, community={"shared_groups": "year"}
    )
    assert [effects.shape for effects in model.random_effects] == [(1, 4, 3), (1, 1, 3), (2, 4, 1)]


def test_most_specific_scale_prior_applies_in_any_parameterisation():
    priors = [
        {"on": "variance", "prior": "inverse_gamma(1, 1)"},
        {"on": "sd", "group": "species", "prior": "uniform(0, 5)"},
        {"on": "precision", "group": "species", "term": "forest", "prior": "gamma(2, 2)"},
    ]
    resolved_priors = build_synthetic_model(
        "~ forest + (1 | region)", species=SPECIES_NAMES, priors=priors
    ).resolved_priors
    assert {
        (prior.predictor, prior.group, prior.term): prior.on for prior in resolved_priors if prior.stated
    } == {
        ("occupancy", "region", "(Intercept)"): "variance",
        ("occupancy", "species", "(Intercept)"): "sd",
        ("occupancy", "species", "forest"): "precision",
        ("detection", "species", "(Intercept)"): "sd",
    }


def test_unvisited_season_gets_transition_and_note():
    model = build_synthetic_model(family="dynamic")
    assert (model.states.season_count, len(model.notes)) == (4, 1)
    assert "2021" in model.notes[0]


def test_markov_chain_stops_at_season_with_missing_covariate():
    survey = build_modified_survey(
        "site_seasons", lambda row: (row["site"], row["year"]) != ("S0", 2021) and row
    )
    model_spec = {"family": "dynamic", "colonisation": "~ warmth", "species": "kite"}
    error = capture_input_error(build_synthetic_model, survey=survey, **model_spec)
    assert (error.site, error.column, error.message[:11]) == ("S0", "warmth", "Season 2021")
    dropped_rows = build_synthetic_model(
        survey=survey, request={"missing": "drop"}, **model_spec
    ).dropped_rows
    assert {(row.site, row.season) for row in dropped_rows} == {("S0", 2022)}


def test_selection_treats_factor_as_one_candidate():
    candidates = build_synthetic_model(
        "~ region + forest", detection="~ wind", selection={"predictor": "occupancy"}
    ).selection_candidates
    assert candidates.coefficient_mask.astype(int).tolist() == [[0, 1, 1, 0, 0, 0], [0, 0, 0, 1, 0, 0]]


def test_unpooled_input_error_affects_only_its_species():
    survey = build_modified_survey("visits", lambda row: row | {"owl": None} if row["year"] > 2019 else row)
    outcomes = build_synthetic_model("~ year", survey, species=SPECIES_NAMES, pooling="none").models
    assert [name for name, outcome in outcomes.items() if isinstance(outcome, InputError)] == ["owl"]
    assert "forest" in str(
        capture_input_error(
            build_synthetic_model, "~ forest + I(2 * forest)", species=SPECIES_NAMES, pooling="none"
        )
    )


def build_prior_option(on, text, **target):
    return {"priors": [{"on": on, "prior": text, **target}]}


ONE_YEAR = {"request": {"where": {"year": 2020}}}
INVALID_REQUESTS = {
    "an unknown group": ({"occupancy": "~ (1 | regoin)"}, "Did you mean 'region'"),
    "species as a group": (
        {"occupancy": "~ (1 | species)", "species": SPECIES_NAMES},
        "already varies by species",
    ),
    "a visit-level group for occupancy": ({"occupancy": "~ (1 | observer)"}, "between a site's visits"),
    "one level": ({"occupancy": "~ (1 | year)", **ONE_YEAR}, "year is '2020'"),
    "one state per level": ({"occupancy": "~ (1 | site)", **ONE_YEAR}, "one site and season"),
    "a group that is also fixed": (
        {"occupancy": "~ region + (1 | region)"},
        "already estimate a separate value for each level",
    ),
    "a duplicate grouping": ({"occupancy": "~ (1 | site) + (1 | site:region)"}, "same groups"),
    "two intercepts": ({"occupancy": "~ (1 | region) + (forest | region)"}, "(0 + x | region)"),
    "a random walk over non-integers": ({"occupancy": "~ rw(forest)"}, "must be integers"),
    "a random walk over text": ({"occupancy": "~ rw(region)"}, "order"),
    "a random walk over an expression": ({"occupancy": "~ rw(year - 2000)"}, "name of a column"),
    "a dynamic model of one season": ({"family": "dynamic", **ONE_YEAR}, "several seasons"),
    "a long calendar": ({"family": "dynamic", "limits": Limits(max_seasons=3)}, "MAX_SEASONS"),
    "a trait of one species": ({"occupancy": "~ mass"}, "Only a community"),
    "a trait inside a function": (
        {"occupancy": "~ I(mass * forest)", "species": SPECIES_NAMES},
        "Write an interaction",
    ),
    "a trait without its term": ({"occupancy": "~ mass:forest", "species": SPECIES_NAMES}, "add that term"),
    "max_species too small": (
        {"species": SPECIES_NAMES[:3], "community": {"max_species": 3}},
        "too small to allow for undetected species",
    ),
    "max_species above the limit": (
        {"species": SPECIES_NAMES, "community": {"max_species": 10**9}},
        "MAX_SPECIES",
    ),
    "an unknown shared group": (
        {"species": SPECIES_NAMES, "community": {"shared_groups": "region"}},
        "No formula has",
    ),
    "no intercept to correlate": (
        {"occupancy": "~ 0 + forest", "species": SPECIES_NAMES, "community": {"correlated_intercepts": True}},
        "no intercept",
    ),
    "correlated Laplace effects": (
        {"occupancy": "~ (forest | region)", **build_prior_option("effects", "laplace")},
        "||",
    ),
    "an unmatched sd prior": (build_prior_option("sd", "half_normal(1)"), "matches no sd"),
    "a misspelt group's prior": (
        {"occupancy": "~ (1 | region)", **build_prior_option("sd", "half_normal(1)", group="regoin")},
        "Did you mean 'region'",
    ),
    "an unmatched correlation prior": (
        {"species": SPECIES_NAMES, **build_prior_option("correlation", "lkj(1)")},
        "matches no correlation",
    ),
    "no selection candidates": ({"selection": {}}, "no slope"),
    "a prior on a selected slope": (
        {"occupancy": "~ forest", "selection": {}, **build_prior_option("slope", "normal(0, 1)")},
        "matches no slope",
    ),
    "selection of a misspelt term": ({"occupancy": "~ forest", "selection": {"terms": "forst"}}, "'forest'"),
}


@pytest.mark.parametrize(("arguments", "expected_message"), INVALID_REQUESTS.values(), ids=INVALID_REQUESTS)
def test_invalid_request_error_names_cause(arguments, expected_message):
    assert expected_message in str(capture_input_error(build_synthetic_model, **arguments))


@pytest.mark.parametrize(
    ("on", "text"), [("sd", "uniform(-2, 0)"), ("effects", "normal(0, 1)"), ("correlation", "normal(0, 1)")]
)
def test_prior_of_wrong_kind_is_rejected(on, text):
    with pytest.raises(ValidationError):
        build_synthetic_model(**build_prior_option(on, text))
