"""Tests that invalid tables are rejected with the location and the cause of the error."""

import pytest

from occupancy_models.errors import InputError
from occupancy_models.limits import Limits
from tests.support.surveys import capture_input_error, read_test_survey

VISITS_CSV = "site,visit,y\nA,1,1\nA,2,0\nB,1,0\n"
WIDE_CSV = "site,y1,y2\nA,1,0\nB,0,0\n"


@pytest.mark.parametrize("value", ["-1", "0.5", "maybe", "inf", "1e999", "99", "=1+1"])
def test_invalid_response_error_has_exact_location(value):
    error = capture_input_error(read_test_survey, visits=f"{VISITS_CSV}\nB,2,{value}\n")
    assert (error.table, error.row, error.site, error.column, error.value) == ("visits", 6, "B", "y", value)
    assert "layout.missing" in error.advice


def test_invalid_cells_are_reported_up_to_max_error_count():
    with pytest.raises(InputError) as exception_info:
        read_test_survey(visits="site,y\n" + "A,-1\n" * 500)
    assert [error.row for error in exception_info.value.faults] == list(range(2, 52))


HISTORIES_CSV = "site,y1,y2,y3\nA,1,0,1\nB,0,0,1\nC,1,1,0\nD,0,1,1\n"
GLOB_LAYOUT = {"responses": "y*"}
INVALID_INPUTS = {
    "row names and undeclared ids": (
        GLOB_LAYOUT,
        {"visits": ",plot,y\n1,P1,1\n2,P1,0\n3,P2,1\n"},
        ["layout.site", "plot"],
    ),
    "ids under a similar name": (
        GLOB_LAYOUT,
        {"visits": "SiteID,y\nP1,1\nP1,0\n"},
        ["layout.site", "SiteID"],
    ),
    "a join by row names": (
        GLOB_LAYOUT,
        {
            "histories": ",plot,y1\n1,P1,1\n2,P2,0\n3,P3,1\n",
            "sites": ",station,e\n1,P3,30\n2,P1,10\n3,P2,20\n",
        },
        ['"sites": "station"'],
    ),
    "a join by order, with a typo": (
        GLOB_LAYOUT,
        {
            "histories": "zone,plot,y1\nN,P1,1\nN,P2,0\nS,P3,1\n",
            "sites": "station,e\np3,30\np1,10\np2 a,20\n",
        },
        ["looks like site ids"],
    ),
    "totals above a footnote": (
        {},
        {"histories": HISTORIES_CSV + "Total,2,2,3\nN,4,4,4\n"},
        ["row 6", "totals"],
    ),
    "a row of other sums": (
        {},
        {"histories": HISTORIES_CSV + "surveyed,4,4,4\n"},
        ["row 6", "Only this row"],
    ),
    "a row of days": (
        {},
        {"histories": HISTORIES_CSV.replace("A,", "day,121,128,135\nA,")},
        ["layout.header_rows"],
    ),
    "summary column": ({}, {"histories": "site,May,June,Detected\nA,1,0,1\n"}, ["Detected"]),
    "columns in wrong season order": (
        {"seasons": [2021, 2022]},
        {"histories": "site,y1_2021,y1_2022,y2_2021,y2_2022\nA,1,1,0,0\n"},
        ["y1_2022", "its name contains a different season"],
    ),
    "duplicate visit": ({}, {"visits": VISITS_CSV + "A,2,1\n"}, ["row 5", "'A'", "row 3", "layout.season"]),
    "duplicate site": (
        {},
        {"visits": VISITS_CSV, "sites": "site,e\nA,1\nB,2\nA,3\n"},
        ["sites", "'A'", "row 2"],
    ),
    "duplicate history": ({}, {"histories": WIDE_CSV + "A,0,0\n"}, ["histories", "'A'"]),
    "site absent from sites table": (
        {},
        {"visits": VISITS_CSV, "sites": "site,e\nA,1\n"},
        ["'B'", "not in the sites table"],
    ),
    "totals that are not the sums": ({}, {"histories": WIDE_CSV + "Total,2,0\n"}, ["row 4", "totals"]),
    "case typo in id": ({}, {"visits": VISITS_CSV + "b,2,0\n"}, ["'b'", "'B'", "letter case"]),
    "years as one season": (
        {"responses": "y"},
        {"visits": "site,Year,y\nA,2020,1\nA,2021,0\n"},
        ['season to "Year"'],
    ),
    "glob matching extra column": (
        {"responses": "y*"},
        {"histories": "year,y1,y2\n2020,0,1\n"},
        ["also year"],
    ),
    "ids inside a matrix": (
        {},
        {"histories": [[site, 0, 1] for site in range(1, 6)]},
        ["may contain site ids"],
    ),
    "ids from zero inside a matrix": (
        {},
        {"histories": [[site, 0, 1] for site in range(5)]},
        ["may contain site ids"],
    ),
    "a history in one cell": ({}, {"histories": "site,ch\nA,110\nB,010\n"}, ["'B'", "'010'"]),
    "species in rows": (
        {"responses": "y"},
        {"visits": "site,species,y\nA,owl,1\nA,wren,0\n"},
        ["several species"],
    ),
    "no site id": ({}, {"visits": VISITS_CSV + ",1,0\n"}, ["row 5", "no site id"]),
    "no visit id": ({}, {"visits": VISITS_CSV + "B,,0\n"}, ["row 5", "visit", "missing"]),
    "two values of a site covariate": (
        {"responses": "y"},
        {"visits": "site,e,y\nA,1,1\nA,2,0\n", "sites": "site,e\nA,1\n"},
        ["'A'", "'e'", "'2'"],
    ),
    "ids in one table only": ({}, {"visits": VISITS_CSV, "sites": "e\n1\n2\n"}, ["cannot be joined"]),
    "no ids and other lengths": ({}, {"histories": [[1, 0]], "sites": "e\n1\n2\n"}, ["by order", "2 rows"]),
    "unnamed ids in another order": (
        {"responses": "y*"},
        {"histories": "plot,y1,y2\nA,1,0\nB,0,0\nC,0,0\n", "sites": "name,e\nC,1\nA,2\nB,3\n"},
        ["looks like site ids"],
    ),
    "visits without sites": (
        {"responses": "y"},
        {"visits": VISITS_CSV.replace("site", "plot")},
        ["layout.site", "plot"],
    ),
    "a misspelt column": ({"site": "sight"}, {"visits": VISITS_CSV}, ["sight", "Did you mean 'site'"]),
    "unnamed responses": ({}, {"visits": "site,a,b\nA,1,0\n"}, ["layout.responses", "a, b"]),
    "an id as the response": ({"responses": "visit"}, {"visits": VISITS_CSV}, ["contains ids"]),
    "a covariate among occasions": (
        {},
        {"histories": "site,y1,y2,elev\nA,1,0,410\n"},
        ["elev", "layout.responses"],
    ),
    "a covariate among months": (
        {},
        {"histories": "site,may,june,elev\nA,1,0,410\n"},
        ["elev", "layout.responses"],
    ),
    "uneven covariates": (
        {"responses": "y*", "visit_covariates": {"d": "d*"}},
        {"histories": "y1,y2,d1\n1,0,5\n"},
        ["1 columns", "2 occasions"],
    ),
    "a column used twice": (
        {"responses": "y*", "visit_covariates": {"d": "y*"}},
        {"histories": WIDE_CSV},
        ["more than once"],
    ),
    "uneven seasons": ({"seasons": [1, 2, 3]}, {"histories": WIDE_CSV}, ["evenly"]),
    "a matrix of another width": ({}, {"histories": [[1, 0]], "visit_covariate.d": [[1]]}, ["2 occasions"]),
    "a ragged matrix": ({}, {"histories": [[1, 0], [1]]}, ["Row 2"]),
    "a short row": ({}, {"visits": VISITS_CSV + "B,2\n"}, ["row 5", "2 cells"]),
    "a long row": ({}, {"visits": VISITS_CSV + "B,2,0,1\n"}, ["row 5", "4 cells"]),
    "unclosed quote": ({}, {"visits": VISITS_CSV + '"B,2,0\nC,1,1\n'}, ["row 5", "quotation mark"]),
    "duplicate column name": ({}, {"visits": "site,y,y\nA,1,0\n"}, ["'y'", "2 columns"]),
    "a header or counts": ({}, {"histories": "1,2\n0,3\n1,1\n"}, ["layout.header_rows"]),
    "a column with no name": ({}, {"histories": "site,y1,,y3\nA,1,0,1\nB,0,1,0\n"}, ["Column 3", "no name"]),
    "few columns with names": (
        {},
        {"histories": "plot,y,,,\nA,1,0,1,0\nB,0,1,0,0\n"},
        ["Column 3", "no name"],
    ),
    "decimal commas in one column": ({}, {"visits": VISITS_CSV, "sites": "elev\n1,5\n2,5\n"}, ["2 cells"]),
    "empty cells for zeros": ({}, {"histories": "site,y1,y2\nA,1,\nB,,1\nC,1,1\n"}, ["No response is 0"]),
    "empty rows that shift a join by order": (
        {},
        {"histories": "y1,y2\n1,0\n,\n0,0\n0,1\n", "visit_covariate.d": "a,b\n5,6\n5,7\n,\n8,9\n"},
        ["empty rows"],
    ),
    "row names or ids": (
        {},
        {"histories": "site,y1,y2\n1,1,0\n2,0,0\n", "sites": ",plot,e\n1,2,50\n2,1,60\n"},
        ["'plot'", "unnamed"],
    ),
    "unknown ignored column": ({"ignore": ["nots"]}, {"histories": WIDE_CSV}, ["layout.ignore"]),
    "a camera key": (
        {"occasion_days": 7},
        {"histories": WIDE_CSV},
        ["layout.occasion_days", "does not apply"],
    ),
    "corrupt zip": ({}, {"visits": b"PK\x03\x04\x14\x00\x00\x00\x08\x00\x81\x8d"}, ["zip cannot be read"]),
    "an empty file": ({}, {"visits": ""}, ["no rows"]),
    "only a header": ({}, {"visits": "site,y\n"}, ["no rows"]),
    "all responses missing": ({}, {"visits": "site,y\nA,NA\n"}, ["no surveyed visits"]),
    "not text": ({}, {"visits": b"\x89PNG\x14\x00\x00\x00\x08\x00\x81\x8d"}, ["not text"]),
    "a misspelt role": ({}, {"visit": VISITS_CSV}, ["Did you mean 'visits'"]),
    "two primary tables": ({}, {"visits": VISITS_CSV, "histories": WIDE_CSV}, ["exactly one"]),
    "a key for the other layout": (
        {"season": "year"},
        {"histories": WIDE_CSV},
        ["layout.season", "does not apply"],
    ),
}


@pytest.mark.parametrize(
    ("layout", "tables", "expected_fragments"), INVALID_INPUTS.values(), ids=INVALID_INPUTS
)
def test_invalid_table_error_names_cause(layout, tables, expected_fragments):
    message = str(capture_input_error(read_test_survey, layout, **tables))
    assert [fragment for fragment in expected_fragments if fragment not in message] == [], message


@pytest.mark.parametrize("table", [VISITS_CSV, [{"site": "A", "visit": visit, "y": 1} for visit in range(3)]])
@pytest.mark.parametrize("limit", ["max_rows", "max_columns", "max_cells"])
def test_limit_error_names_setting(limit, table):
    assert (
        f"OCCUPANCY_{limit.upper()}"
        in capture_input_error(read_test_survey, limits=Limits(**{limit: 2}), visits=table).advice
    )
