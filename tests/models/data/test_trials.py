"""Tests of binomial responses: totals over several exchangeable visits."""

import numpy as np
import pytest
from pydantic import ValidationError

from occupancy_models.data.layout import Layout
from occupancy_models.data.survey import Survey
from tests.support.surveys import capture_input_error, read_test_survey

TRIALS_LAYOUT = {"trials": "n"}
LONG_CSV = "site,visit,n,y\nB,1,4,0\nA,2,12,9\nA,1,3,2\nB,2,0,0\n"


def test_totals_are_kept_and_summed():
    survey = read_test_survey(TRIALS_LAYOUT, visits=LONG_CSV)
    assert (survey.get_detections().tolist(), survey.trials.tolist()) == ([[2, 9, 0]], [3, 12, 4])
    assert survey.get_variable("n").values.tolist() == [3, 12, 4]
    counts = survey.build_summary().counts
    assert (counts.visits, counts.detections) == (19, 11)


def test_count_without_trials_is_one_detection():
    survey = read_test_survey({"responses": "y"}, visits=LONG_CSV)
    assert (survey.trials, survey.get_detections().tolist()) == (None, [[1, 1, 0, 0]])


def test_zero_trials_and_missing_responses_have_separate_notes():
    survey = read_test_survey(TRIALS_LAYOUT, visits=LONG_CSV + "B,3,0,\nB,4,,\nB,5,7,\nB,6,7,\n")
    assert survey.fingerprint == read_test_survey(TRIALS_LAYOUT, visits=LONG_CSV).fingerprint
    assert {
        "visits: 2 visits have zero trials, so they are treated as missed visits.",
        "visits: 3 visits have no response, so they are treated as missed visits.",
    } <= set(survey.notes)


def test_per_occasion_trials_match_long_table():
    wide_csv = "site,y1,y2,n1,n2\nA,2,9,3,12\nB,0,0,4,0\n"
    layout = {"responses": {"y": "y*"}, "trials": "n*", "visit_covariates": {"n": "n*"}}
    assert (
        read_test_survey(layout, histories=wide_csv).fingerprint
        == read_test_survey(TRIALS_LAYOUT, visits=LONG_CSV).fingerprint
    )


@pytest.mark.parametrize(
    ("trials", "histories", "expected", "covariates"),
    [
        (5, "site,y1,y2\nA,2,3\nB,0,1\n", [5, 5, 5, 5], []),
        ("n", "site,y1,n,y2\nA,2,4,3\nB,0,6,1\n", [4, 4, 6, 6], ["n"]),
        ("n1:n2", "site,y1,y2,n1,n2\nA,2,3,2,3\nB,0,1,4,5\n", [2, 3, 4, 5], []),
    ],
)
def test_trial_columns_are_not_read_as_occasions(trials, histories, expected, covariates):
    survey = read_test_survey({"trials": trials}, histories=histories)
    assert (survey.get_detections().tolist(), survey.trials.tolist()) == ([[2, 3, 0, 1]], expected)
    assert list(survey.site_covariates) == covariates


def test_occasion_trials_apply_to_all_species():
    layout = {"responses": {"owl": "o*", "wren": "w*"}, "trials": "n*"}
    survey = read_test_survey(layout, histories="site,o1,o2,w1,w2,n1,n2\nA,1,5,,4,1,5\n")
    assert (survey.get_detections().tolist(), survey.build_summary().counts.detections) == (
        [[1, 5], [-1, 4]],
        10,
    )


@pytest.mark.parametrize(
    ("total", "dtype"), [(127, np.int8), (128, np.int16), (32_767, np.int16), (32_768, np.int32)]
)
def test_totals_use_smallest_integer_dtype(total, dtype):
    survey = read_test_survey({"trials": 100_000}, visits=f"site,y\nA,{total}\nB,{total}\n")
    loaded = Survey.from_bytes(survey.to_bytes())
    assert (loaded.get_detections().dtype, loaded.build_summary().counts.detections) == (dtype, 2 * total)
    assert (loaded.trials.tolist(), loaded.fingerprint) == ([100_000] * 2, survey.fingerprint)


def test_fingerprint_depends_on_trials():
    assert (
        len(
            {
                read_test_survey({"trials": trial_count}, visits="site,y\nA,1\n").fingerprint
                for trial_count in (None, 2, 3)
            }
        )
        == 3
    )


def test_99_within_trial_count_is_not_missing_code():
    assert read_test_survey(TRIALS_LAYOUT, visits="site,n,y\nA,99,99\nB,3,1\n").get_detections().tolist() == [
        [99, 1]
    ]


@pytest.mark.parametrize(
    ("cells", "column", "value", "expected_fragment"),
    [
        ("3,4", "y", "4", "exceeds its 3 trials"),
        ("0,1", "y", "1", "exceeds its 0 trials"),
        ("3,99", "y", "99", "layout.missing to [99]"),
        ("3,1e30", "y", "1e30", "exceeds its 3 trials"),
        ("3,0.5", "y", "0.5", "integer count"),
        ("NA,0", "n", "NA", "missing for a response"),
        *(
            (f"{invalid_value},", "n", invalid_value, "must be an integer")
            for invalid_value in ("-1", "-999", "2.5", "yes", "1e30")
        ),
    ],
)
def test_invalid_cell_error_has_exact_location(cells, column, value, expected_fragment):
    error = capture_input_error(read_test_survey, TRIALS_LAYOUT, visits=f"{LONG_CSV}C,1,{cells}\n")
    assert (error.table, error.row, error.site, error.column, error.value) == (
        "visits",
        6,
        "C",
        column,
        value,
    )
    assert expected_fragment in str(error)


@pytest.mark.parametrize(
    ("layout", "tables", "expected_fragment"),
    [
        (TRIALS_LAYOUT | {"responses": "n:y"}, {"visits": LONG_CSV}, "contains trials"),
        ({"trials": "y3", "responses": "y*"}, {"histories": "y1,y2,y3\n1,0,2\n"}, "contains trials"),
        ({"trials": "visit"}, {"visits": LONG_CSV}, "contains ids"),
        ({"trials": "site"}, {"histories": "site,y1\n1,0\n"}, "contains ids"),
        ({"trials": "night"}, {"visits": "site,nights,y\nA,1,0\n"}, "Did you mean 'nights'"),
        ({"trials": "n*"}, {"visits": "site,n1,n2,y\nA,1,1,0\n"}, "one column"),
        ({"trials": "n*"}, {"histories": "y1,y2,y3,n1,n2\n1,0,0,1,1\n"}, "3 occasions"),
        (TRIALS_LAYOUT, {"visits": "site,n,y\nA,0,0\n"}, "zero trials"),
    ],
)
def test_invalid_trials_error_names_cause(layout, tables, expected_fragment):
    assert expected_fragment in str(capture_input_error(read_test_survey, layout, **tables))


@pytest.mark.parametrize("trials", [0, -1, 2.5, True, 10**10, []])
def test_layout_trials_must_be_positive_integer(trials):
    with pytest.raises(ValidationError, match="Give a whole number"):
        Layout(trials=trials)
