"""Tests of the PRESENCE and MARK readers."""

import pytest

from tests.support.surveys import capture_input_error, read_test_survey

PRESENCE_TEXT = (
    "3\t3\n1\t0\t-\t\n0\t0\t0\t\n-\t1\t1\t\n1\nelev\n410\n520\n630\n1\nwind\n1\t2\t-\n3\t4\t5\n"
    "-\t6\t7\n3\nPonds\nA\nB\nC\n1-1\n1-2\n1-3\n0\n"
)
MARK_TEXT = (
    "/* Ponds,\n in 2024; */\n/* A */ 10. 1 410 1 2 0;\n/* B */ 000 1 520\n  3 4 5 ;\n"
    ".11 1 630 0 6 7; /* C */\n"
)
MARK_LAYOUT = {"covariates": ["elev", "w1", "w2", "w3"], "visit_covariates": {"wind": "w*"}}
REFERENCE_SURVEY = read_test_survey(
    {"responses": "y*", "visit_covariates": {"wind": "w*"}},
    histories="site,elev,y1,y2,y3,w1,w2,w3\nA,410,1,0,,1,2,\nB,520,0,0,0,3,4,5\nC,630,,1,1,,6,7\n",
)


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize(
    ("text", "layout"),
    [(PRESENCE_TEXT, {}), (PRESENCE_TEXT.replace("Ponds", ""), {}), (MARK_TEXT, MARK_LAYOUT)],
)
def test_history_file_matches_equivalent_csv(text, layout, line_end):
    assert (
        read_test_survey(layout, histories=text.replace("\n", line_end)).fingerprint
        == REFERENCE_SURVEY.fingerprint
    )


@pytest.mark.parametrize(
    ("season_line", "expected_seasons"),
    [("4", [1, 1, 1, 1]), ("2", [1, 1, 2, 2]), ("1,3", [1, 2, 2, 2]), ("2,2;1 ", [1, 1, 2, 2])],
)
def test_presence_season_line_assigns_seasons(season_line, expected_seasons):
    assert (
        read_test_survey(histories=f"1\t4\n1\t0\t0\t1\n0\n0\n{season_line}\ntitle\n").season.values.tolist()
        == expected_seasons
    )


def test_layout_names_species_and_seasons():
    survey = read_test_survey(
        {"responses": {"newt": "*"}, "seasons": [2020, 2022]}, histories="1\t4\n1\t0\t0\t1\n0\n0\n1,3\n"
    )
    assert (survey.species, survey.season.values.tolist()) == (("newt",), [2020, 2022, 2022, 2022])


def test_presence_methods_become_visit_covariate():
    method = read_test_survey(histories="1\t4\n1\t0\t0\t1\n0\n0\n4;2\n").get_variable("method")
    assert [method.format_value(row) for row in range(4)] == ["method1", "method2"] * 2


@pytest.mark.parametrize("text", ["3\t2\n1\t0\t2\n1\t1\t0\n0\t0\t1\n0\n0\n2;1\n", "10 2;\n11 0;\n00 1;"])
def test_frequencies_expand_to_sites(text):
    assert (
        read_test_survey(histories=text).fingerprint
        == read_test_survey(histories=[[1, 0], [1, 0], [0, 0]]).fingerprint
    )


def test_mark_groups_become_site_covariate():
    survey = read_test_survey({"covariates": []}, histories="10 2 1;\n00 0 1;\n")
    assert survey.site_covariates["group"].values.tolist() == [0, 0, 1, 1]
    assert survey.get_detections().tolist() == [[1, 0, 1, 0, 1, 0, 0, 0]]


def test_layout_groups_sets_mark_group_count():
    survey = read_test_survey({"covariates": ["elev"], "groups": 2}, histories="10 1 0.0 3;\n01 3 2 1;\n")
    assert len(survey.sites) == 6


INVALID_INPUTS = {
    "fewer sites than stated": ({}, PRESENCE_TEXT.replace("3\t3", "4\t3"), ["row 5", "1 cells"]),
    "a covariate with no name": ({}, PRESENCE_TEXT.replace("wind", ""), ["row 11", "is empty"]),
    "truncated file": ({}, PRESENCE_TEXT[:40], ["ends before"]),
    "inconsistent season lengths": (
        {},
        PRESENCE_TEXT.replace("3\nPonds", "2,2\nPonds"),
        ["row 15", "do not sum to"],
    ),
    "a fractional frequency": ({}, "1\t2\n1\t0\t2.5\n", ["row 2", "'2.5'"]),
    "frequency over row limit": ({}, "10 999999999;", ["OCCUPANCY_MAX_ROWS"]),
    "losses on capture": ({}, "10 -1;", ["'-1'", "non-negative"]),
    "unnamed numbers": ({}, MARK_TEXT, ["layout.covariates"]),
    "too few names": ({"covariates": ["w3"]}, MARK_TEXT, ["look like covariates"]),
    "too many names": ({"covariates": list("abcde")}, MARK_TEXT, ["too few"]),
    "a missing semicolon": (MARK_LAYOUT, MARK_TEXT.replace("5 ;", "5"), ["row 4", "semicolon"]),
    "unclosed comment": ({}, "10 1; /* and\n11 1;", ["not closed"]),
    "invalid response code": ({}, "10 1;\n1A 1;", ["row 2", "'A'"]),
    "MARK layout for CSV": (MARK_LAYOUT, "site,y1,y2\nA,1,0\n", ["only to a MARK file"]),
}


@pytest.mark.parametrize(
    ("layout", "text", "expected_fragments"), INVALID_INPUTS.values(), ids=INVALID_INPUTS
)
def test_invalid_history_file_error_names_cause(layout, text, expected_fragments):
    message = str(capture_input_error(read_test_survey, layout, histories=text))
    assert [fragment for fragment in expected_fragments if fragment not in message] == [], message
