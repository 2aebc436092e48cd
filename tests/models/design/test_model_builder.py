"""Building and validating models: visit selection, stateful transforms and formula errors."""

import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from occupancy_models.design.model_builder import build_model
from occupancy_models.errors import InputError
from occupancy_models.limits import Limits
from occupancy_models.matrices.model_matrix import POOLED_KEY
from occupancy_models.spec.request import FitRequest
from tests.support.surveys import build_test_model, capture_input_error, read_test_survey

SURVEY = read_test_survey(
    {"responses": "y"},
    visits="site,visit,wind,gappy,y\nA,1,1,1,1\nA,2,2,,0\nA,3,6,3,1\nB,1,0,4,0\n"
    "B,2,3,5,0\nC,1,4,6,1\nD,1,5,7,0\nD,2,9,,NA\n",
    sites="site,elev,habitat,soil,typed,cased,day,one\n"
    "A,100,wood,1,1,Bog,2020-05-01,5\nB,200,bog,,2,bog,2020-05-02,5\nC,600,wood,3,3?,fen,2020-05-33,5\n"
    "D,700,bog,4,4,fen,2020-05-04,5\nunvisited,9000,dune,5,5,fen,2020-05-05,5\n",
)


def get_transform_parameters(model, predictor_index):
    return next(iter(model.predictors[predictor_index].design.frozen.values()))


def test_scaling_uses_each_visited_site_once_and_each_recorded_visit():
    elev, wind = np.array([100, 200, 600, 700]), np.array([1, 2, 6, 0, 3, 4, 5])
    for formula, values in (("~ scale(elev)", elev), ("~ scale(wind)", wind)):
        parameters = get_transform_parameters(build_test_model(SURVEY, detection=formula), 1)
        assert (parameters["center"], parameters["scale"]) == (
            [values.mean()],
            [pytest.approx(values.std(ddof=1))],
        )


def test_factor_levels_come_from_fitted_rows():
    assert get_transform_parameters(build_test_model(SURVEY, "~ habitat"), 0) == {"levels": ["bog", "wood"]}


def test_where_filter_precedes_scaling():
    assert get_transform_parameters(build_test_model(SURVEY, "~ scale(elev)", where={"habitat": "wood"}), 0)[
        "center"
    ] == [350]


@pytest.mark.parametrize(
    ("where", "expected_visit_count"),
    [
        ({"site": ["A", "C"]}, 4),
        ({"elev": 100}, 3),
        ({"elev": "100.0"}, 3),
        ({"elev": {"min": 200, "max": 600}}, 3),
        ({"visit": [1, 2], "habitat": "wood"}, 3),
    ],
)
def test_where_filter_selects_rows(where, expected_visit_count):
    assert len(build_test_model(SURVEY, where=where).visit_subset.visit_indices) == expected_visit_count


def test_where_filter_notes_rows_with_missing_values():
    assert build_test_model(SURVEY, where={"soil": {"min": 0}}).notes == [
        "2 visits have no value of soil, so the where filter excluded them."
    ]


def test_missing_values_are_rejected_or_dropped_and_listed():
    error = capture_input_error(build_test_model, SURVEY, "~ soil")
    assert (error.table, error.site, error.column) == ("sites", "B", "soil")
    model = build_test_model(SURVEY, "~ soil", "~ gappy", missing="drop")
    assert [(row.site, row.visit, row.column) for row in model.dropped_rows] == [
        ("B", 1, "soil"),
        ("B", 2, "soil"),
        ("A", 2, "gappy"),
    ]
    assert len(model.visit_subset.visit_indices) == 4


INVALID_REQUESTS = {
    "an unknown name": ({"occupancy": "~ elevation"}, ["elevation", "Did you mean 'elev'"]),
    "a visit covariate for occupancy": ({"occupancy": "~ wind"}, ["'A'", "wind", "between a site's visits"]),
    "a missing visit covariate": ({"detection": "~ gappy"}, ["'A'", "gappy", "Visit 2"]),
    "collinear columns": ({"occupancy": "~ habitat + elev + I(2 * elev - 1)"}, ["collinear with elev,"]),
    "a constant": ({"occupancy": "~ one"}, ["one", "constant over the rows"]),
    "a scaled constant": ({"occupancy": "~ scale(one)"}, ["scale(one)", "same value"]),
    "a factor of one level": (
        {"occupancy": "~ habitat", "where": {"habitat": "wood"}},
        ["habitat is 'wood'"],
    ),
    "more columns than rows": ({"occupancy": "~ site + elev"}, ["5 coefficients", "4 rows"]),
    "the logarithm of zero": ({"detection": "~ scale(log(wind))"}, ["'B'", "wind", "'0'", "log(wind)"]),
    "arithmetic on text": ({"occupancy": "~ scale(typed)"}, ["typed", "'3?'"]),
    "a typo among numbers": ({"occupancy": "~ typed"}, ["'3?'", "factor(typed)"]),
    "inconsistent letter case": ({"occupancy": "~ cased"}, ["'bog'", "'Bog'"]),
    "dates with a typo, as a factor": ({"occupancy": "~ day"}, ["numbers or dates", "notes"]),
    "a misspelt level": ({"occupancy": "~ I(habitat == 'wod')"}, ["Did you mean 'wood'"]),
    "too high a degree": ({"occupancy": "~ poly(elev, 4)"}, ["poly(elev, 4)", "distinct values"]),
    "one visit per site": ({"where": {"visit": 1}}, ["one visit"]),
    "one visit per site, and a factor": ({"occupancy": "~ habitat", "where": {"visit": 1}}, ["one visit"]),
    "one visit per site in one habitat": (
        {"occupancy": "~ habitat", "detection": "~ habitat", "where": {"site": ["A", "D"]}},
        ["one visit", "habitat[wood]"],
    ),
    "where on an unknown column": ({"where": {"habitats": "wood"}}, ["Did you mean 'habitat'"]),
    "where with a misspelt value": ({"where": {"habitat": ["bog", "wod"]}}, ["'wod'", "Did you mean 'wood'"]),
    "where with a range of text": ({"where": {"habitat": {"min": 1}}}, ["contains text"]),
    "where that excludes every visit": ({"where": {"elev": {"min": 1e6}}}, ["No visits remain"]),
    "too many draws": ({"method": {"chains": 100, "draws": 10**6}}, ["OCCUPANCY_MAX_DRAW_VALUES"]),
}


@pytest.mark.parametrize(
    ("request_options", "expected_fragments"), INVALID_REQUESTS.values(), ids=INVALID_REQUESTS
)
def test_invalid_request_error_names_cause(request_options, expected_fragments):
    text = str(capture_input_error(build_test_model, SURVEY, **request_options))
    assert [fragment for fragment in expected_fragments if fragment not in text] == [], text


@pytest.mark.parametrize("template", ["3{} May 2020", "May 3{}, 2020", "{}-Jun", "{}:70 AM", "{} m", "<{}"])
def test_dates_times_and_measurements_do_not_become_factors(template):
    rows = [{"site": site, "x": template.format(site), "y": y} for site in (5, 6) for y in (0, 1)]
    assert (
        "factor(x)"
        in capture_input_error(
            build_test_model, read_test_survey({"responses": "y"}, visits=rows), "~ x"
        ).message
    )


def test_column_and_species_names_are_case_insensitive():
    mixed_case_model = build_test_model(SURVEY, "~ scale(ELEV)", "~ Wind", where={"Habitat": ["wood", "bog"]})
    exact_case_model = build_test_model(SURVEY, "~ scale(elev)", "~ wind")
    assert get_transform_parameters(mixed_case_model, 0) == get_transform_parameters(exact_case_model, 0)
    assert build_model(SURVEY, FitRequest(model={"species": ["Y"]})).species == ("y",)


def test_formula_exceeding_coefficient_limit_is_rejected():
    request = FitRequest(model={"formulas": {"detection": "~ site"}})
    assert (
        "OCCUPANCY_MAX_COEFFICIENTS"
        in capture_input_error(build_model, SURVEY, request, Limits(max_coefficients=3)).advice
    )


def test_selected_species_uses_only_its_recorded_visits():
    survey = read_test_survey(
        {"responses": ["owl", "wren"]}, visits="site,owl,wren\nA,1,\nA,0,1\nA,0,0\nB,0,1\n"
    )
    assert build_model(survey, FitRequest(model={"species": "wren"})).detections.tolist() == [[1, 0, 1]]
    assert build_model(survey, FitRequest()).species == ("owl", "wren")
    assert (
        "'wren'" in capture_input_error(build_model, survey, FitRequest(model={"species": ["wern"]})).advice
    )


ATOMS = st.sampled_from(
    ["elev", "wind", "habitat", "visit", "site", "0", "1", "2", "1e999", "'bog'", "TRUE", "c()"]
)
FUNCTIONS = st.sampled_from(
    ["I", "I", "scale", "log", "exp", "poly", "bs", "factor", "offset", "c", "", "-", "!"]
)
OPERATORS = st.sampled_from([*"+-*/:^<&|", "==", "||"])


def extend_expressions(subexpressions):
    call = st.builds(
        lambda name, arguments: f"{name}({', '.join(arguments)})",
        FUNCTIONS,
        st.lists(subexpressions, min_size=1, max_size=3),
    )
    return call | st.builds("{} {} {}".format, subexpressions, OPERATORS, subexpressions)


@pytest.mark.slow
@settings(max_examples=2000)
@given(st.recursive(ATOMS, extend_expressions, max_leaves=5), st.sampled_from(["{}", "I({})", "offset({})"]))
def test_any_formula_gives_finite_columns_or_input_error(expression, wrapper):
    with contextlib.suppress(InputError, ValidationError):
        model = build_test_model(SURVEY, detection=wrapper.format(expression))
        assert np.isfinite(model.transformed_matrices[1]).all()
        assert np.isfinite(model.offsets[1]).all()
        assert all(np.isfinite(term.columns).all() for _, term in model.group_terms)


def build_extended_model(extra_rows, occupancy, **model_options):
    """Build the model of a survey with `extra_rows`, reusing the transform state of the original rows."""
    visits = "site,elev,habitat,observer,y,z\nA,1,fen,2,1,0\nA,1,fen,3,0,1\n"
    visits += "B,3,wood,2,0,0\nB,3,wood,3,1,0\nC,2,fen,2,0,1\n"
    request = FitRequest(
        model={
            "formulas": {"occupancy": occupancy, "detection": "~ (1 | factor(observer))"},
            "species": ["y"],
        }
        | model_options
    )
    original = build_model(read_test_survey({"responses": "y:z"}, visits=visits), request)
    models = getattr(original, "models", {POOLED_KEY: original})
    transform_state = {
        key: {predictor.name: predictor.design.frozen for predictor in model.predictors}
        for key, model in models.items()
    }
    return build_model(
        read_test_survey({"responses": "y:z"}, visits=visits + extra_rows),
        request,
        transform_state=transform_state,
    )


def test_previous_scaling_is_reused_with_new_sites_and_observers():
    rows = "D,30,fen,1,1,1\nD,30,fen,2,0,0\n"
    unpooled_model = build_extended_model(rows, "~ scale(elev)", species=["y", "z"], pooling="none").models[
        "z"
    ]
    for model in (build_extended_model(rows, "~ scale(elev)"), unpooled_model):
        occupancy, detection = model.predictors
        assert occupancy.matrix.values[:, 1].tolist() == [-1, 1, 0, 28]
        assert detection.design.groups[0].levels == [["1"], ["2"], ["3"]]


def test_new_level_of_fixed_factor_is_rejected():
    assert (
        "are fen, wood, but the data have bog"
        in capture_input_error(build_extended_model, "D,30,bog,2,1,1\n", "~ habitat").message
    )
