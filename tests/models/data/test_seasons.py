"""Tests of season order and of site-season covariates, including those of unvisited site-seasons."""

import contextlib

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from occupancy_models.data.column import TypedColumn
from occupancy_models.data.survey import Survey
from occupancy_models.errors import InputError
from tests.support.surveys import capture_input_error, read_test_survey

YEAR_LAYOUT = {"season": "year", "responses": "y"}
VISITS_CSV = "site,year,visit,y\nA,2020,1,1\nA,2020,2,0\nA,2022,1,0\nB,2020,2,0\nB,2022,1,1\n"
SITE_SEASONS_CSV = "site,year,rain,crop\nB,2020,4,oats\nA,2022,3,rye\nA,2021,2,barley\nA,2020,1,rye\n"
SURVEY = read_test_survey(
    YEAR_LAYOUT, visits=VISITS_CSV, site_seasons=SITE_SEASONS_CSV, sites="site,elev\nA,410\nB,520\nC,630\n"
)
TEXT_SEASONS_CSV = "site,season,y\nA,spring,1\nA,autumn,0\n"


def format_values(column):
    return [column.format_value(row) for row in range(len(column.values))]


def lookup_season_values(survey, name, *site_seasons):
    """Return the formatted values of the variable `name` at each (site, season) pair."""
    site = np.array([survey.sites.index(site) for site, _ in site_seasons])
    seasons = [season for _, season in site_seasons]
    if isinstance(seasons[0], str):
        season = TypedColumn(np.arange(len(site_seasons), dtype=float), tuple(seasons))
    else:
        season = TypedColumn(np.array(seasons, dtype=float))
    column = survey.get_season_variable(name, site, season)
    assert column.labels == survey.get_variable(name).labels
    return format_values(column)


def test_site_season_covariates_are_joined_to_visits():
    assert format_values(SURVEY.get_variable("rain")) == ["1", "1", "3", "4", None]
    assert {"rain", "crop"} <= set(SURVEY.variable_names)
    assert [
        (covariate.name, covariate.level, covariate.type, covariate.missing)
        for covariate in SURVEY.build_summary().covariates
    ] == [
        ("elev", "site", "number", 0),
        ("rain", "season", "number", 1),
        ("crop", "season", "text", 1),
    ]
    assert "site_seasons: these seasons have no surveyed visits: 2021." in SURVEY.notes
    assert [*map(SURVEY.get_table_role, ["elev", "rain", "visit"])] == ["sites", "site_seasons", "visits"]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("elev", ["410", "520", "520", "630"]),
        ("site", ["A", "B", "B", "C"]),
        ("year", ["2021", "2020", "1999", "2020"]),
        ("season", ["2021", "2020", "1999", "2020"]),
        ("rain", ["2", "4", None, None]),
        ("crop", ["barley", "oats", None, None]),
        ("visit", [None, "2", None, None]),
    ],
)
def test_get_season_variable_resolves_every_level(name, expected):
    for survey in (SURVEY, Survey.from_bytes(SURVEY.to_bytes())):
        assert (
            lookup_season_values(survey, name, ("A", 2021), ("B", 2020), ("B", 1999), ("C", 2020)) == expected
        )


def test_text_seasons_match_by_label():
    survey = read_test_survey(
        visits=TEXT_SEASONS_CSV, site_seasons="site,Season,rain\nA,summer,2\nA,spring,1\n"
    )
    assert lookup_season_values(survey, "rain", ("A", "winter"), ("A", "summer"), ("A", "spring")) == [
        None,
        "2",
        "1",
    ]
    assert format_values(survey.get_variable("Season")) == ["autumn", "spring"]


def test_fingerprint_depends_on_values_not_layout():
    header, *rows = SITE_SEASONS_CSV.splitlines()
    shuffled = "\n".join([header, *reversed(rows), "B,2023,,"])
    wide_layout = {"responses": {"y": "y1:y4"}, "seasons": [2020, 2022], "season": "year"}
    fingerprint = read_test_survey(YEAR_LAYOUT, visits=VISITS_CSV, site_seasons=SITE_SEASONS_CSV).fingerprint
    histories = "site,y1,y2,y3,y4\nB,,0,1,\nA,1,0,0,\n"
    assert (
        read_test_survey(wide_layout, histories=histories, site_seasons=shuffled).fingerprint == fingerprint
    )
    assert (
        read_test_survey(
            YEAR_LAYOUT, visits=VISITS_CSV, site_seasons=SITE_SEASONS_CSV.replace("2021", "2023")
        ).fingerprint
        != fingerprint
    )
    assert (
        read_test_survey(
            YEAR_LAYOUT, visits=VISITS_CSV, site_seasons=SITE_SEASONS_CSV.replace(",2,", ",9,")
        ).fingerprint
        != fingerprint
    )


def test_consistent_column_in_two_tables_is_deduplicated():
    survey = read_test_survey(
        YEAR_LAYOUT,
        visits="site,year,rain,y\nA,2020,1,1\n",
        sites="site,elev\nA,410\n",
        site_seasons="site,season,rain,elev\nA,2020,1,410\nA,2021,2,410\n",
    )
    assert [survey.get_table_role(covariate.name) for covariate in survey.build_summary().covariates] == [
        "sites",
        "site_seasons",
    ]
    assert lookup_season_values(survey, "rain", ("A", 2021)) == ["2"]
    assert sum("agrees with" in note for note in survey.notes) == 2


def test_get_season_variable_uses_first_visit_value():
    survey = read_test_survey(
        YEAR_LAYOUT, visits="site,year,visit,wind,y\nA,1,3,7,0\nA,1,1,,1\nA,1,2,5,0\nA,2,1,6,\n"
    )
    assert lookup_season_values(survey, "wind", ("A", 1), ("A", 2)) == ["5", None]


MISSED_VISITS_CSV = (
    "site,year,crop,elev,y\nA,2020,rye,410,1\nA,2021,barley,410,\nA,2021,,,\nB,2021,oats,520,0\nB,,rye,,\n"
)


def test_missed_visit_supplies_season_value():
    original = read_test_survey(YEAR_LAYOUT, visits=MISSED_VISITS_CSV)
    for survey in (original, Survey.from_bytes(original.to_bytes())):
        assert lookup_season_values(survey, "crop", ("A", 2020), ("A", 2021), ("B", 2020)) == [
            "rye",
            "barley",
            None,
        ]
        assert format_values(survey.get_variable("crop")) == ["rye", "oats"]
        assert {covariate.name: covariate.level for covariate in survey.build_summary().covariates} == {
            "elev": "site",
            "crop": "season",
        }
    assert any("crop takes its value from missed visits in 1 " in note for note in survey.notes)
    assert (
        read_test_survey(YEAR_LAYOUT, visits=MISSED_VISITS_CSV.replace("barley", "beet")).fingerprint
        != survey.fingerprint
    )


@pytest.mark.parametrize("surveyed_row", ["A,3,1,0", "A,3,2,0"], ids=["constant in a site", "changing"])
def test_conflicting_missed_visits_produce_note(surveyed_row):
    survey = read_test_survey(
        YEAR_LAYOUT, visits=f"site,year,rain,y\nA,1,1,1\nA,2,5,\nA,2,6,\n{surveyed_row}\n"
    )
    assert lookup_season_values(survey, "rain", ("A", 2))[0] not in ("5", "6")
    assert any("those values were not used" in note for note in survey.notes)


def test_listed_text_seasons_define_season_order():
    order = ["spring", "summer", "autumn"]
    long_survey = read_test_survey({"seasons": order}, visits=TEXT_SEASONS_CSV)
    wide_survey = read_test_survey(
        {"seasons": order, "responses": {"y": "a:c"}}, histories="site,a,b,c\nA,1,,0\n"
    )
    assert (
        long_survey.season_order
        == wide_survey.season_order
        == Survey.from_bytes(long_survey.to_bytes()).season_order
        == tuple(order)
    )
    assert (
        long_survey.fingerprint
        == wide_survey.fingerprint
        != read_test_survey({"seasons": order[::-1]}, visits=TEXT_SEASONS_CSV).fingerprint
    )
    assert read_test_survey(visits=TEXT_SEASONS_CSV).season_order is None


def test_listed_numeric_seasons_are_only_validated():
    survey = read_test_survey(YEAR_LAYOUT | {"seasons": [2022, "2020", 2021]}, visits=VISITS_CSV)
    assert (survey.season_order, survey.fingerprint) == (
        None,
        read_test_survey(YEAR_LAYOUT, visits=VISITS_CSV).fingerprint,
    )


def build_tables(site_seasons, **tables):
    return {"visits": VISITS_CSV, "site_seasons": site_seasons} | tables


WIDE_TABLES = {"histories": "site,y1,y2\nA,1,0\nB,0,0\n", "site_seasons": SITE_SEASONS_CSV}
INVALID_INPUTS = {
    "duplicate site-season": (
        YEAR_LAYOUT,
        build_tables(SITE_SEASONS_CSV + "A,2021,2,rye\n"),
        ["row 6", "'A'", "'2021'", "row 4"],
    ),
    "an unknown site": (
        YEAR_LAYOUT,
        build_tables(SITE_SEASONS_CSV + "Z,2021,2,rye\n"),
        ["row 6", "'Z'", "not in the visits"],
    ),
    "no season id": (
        YEAR_LAYOUT,
        build_tables(SITE_SEASONS_CSV + "A,,2,rye\n"),
        ["row 6", "season is missing"],
    ),
    "no season column": (YEAR_LAYOUT, build_tables("site,yr,rain\nA,2020,1\n"), ["layout.season", "'yr'"]),
    "no site column": (YEAR_LAYOUT, build_tables("plot,year,rain\nP1,2020,1\n"), ["layout.site", "plot"]),
    "histories without ids": (
        {"seasons": [2020, 2021], "season": "year"},
        WIDE_TABLES | {"histories": [[1, 0]]},
        ["'histories'", "site ids"],
    ),
    "visits without seasons": ({}, build_tables(SITE_SEASONS_CSV, visits="site,y\nA,1\n"), ["no seasons"]),
    "histories without seasons": ({"season": "year"}, WIDE_TABLES, ["no seasons", "layout.seasons"]),
    "text and numeric seasons": (
        YEAR_LAYOUT,
        build_tables(SITE_SEASONS_CSV + "A,wet,2,rye\n"),
        ["text", "wet"],
    ),
    "none in common": (YEAR_LAYOUT, build_tables("site,year,rain\nA,1,1\n"), ["in common", "2020, 2022"]),
    "conflicting value in sites": (
        YEAR_LAYOUT,
        build_tables(SITE_SEASONS_CSV, sites="site,rain\nA,1\nB,4\n"),
        ["row 3", "'3'", "gives 1"],
    ),
    "conflicting value in visits": (
        YEAR_LAYOUT,
        build_tables(SITE_SEASONS_CSV, visits="site,year,rain,y\nB,2020,5,1\nA,2020,1,0\n"),
        ["'B'", "'5'", "site_seasons table gives 4"],
    ),
    "a covariate named as an id": (
        YEAR_LAYOUT,
        build_tables(SITE_SEASONS_CSV.replace("rain", "visit")),
        ["'visit'", "two meanings"],
    ),
    "an id named as a covariate": (
        {"seasons": [2020, 2021], "season": "year"},
        WIDE_TABLES | {"sites": "site,year\nA,1990\nB,1995\n"},
        ["'year'", "two meanings"],
    ),
    "an unlisted season": (
        {"seasons": ["spring", "Autumn"]},
        {"visits": TEXT_SEASONS_CSV},
        ["row 3", "mean 'Autumn'"],
    ),
    "an unlisted year": (YEAR_LAYOUT | {"seasons": [2020]}, {"visits": VISITS_CSV}, ["row 4", "'2022'"]),
    "text listed for years": (
        YEAR_LAYOUT | {"seasons": [2020, "wet", 2022]},
        {"visits": VISITS_CSV},
        ["are numbers"],
    ),
    "a season listed twice": (
        {"seasons": ["spring", "autumn", "spring"]},
        {"visits": TEXT_SEASONS_CSV},
        ["must be unique"],
    ),
    "a list without a column": ({"seasons": [1]}, {"visits": "site,y\nA,1\n"}, ["no season column"]),
}


@pytest.mark.parametrize(
    ("layout", "tables", "expected_fragments"), INVALID_INPUTS.values(), ids=INVALID_INPUTS
)
def test_invalid_seasons_error_names_cause(layout, tables, expected_fragments):
    message = str(capture_input_error(read_test_survey, layout, **tables))
    assert [fragment for fragment in expected_fragments if fragment not in message] == [], message


def build_row_strategy(**values_by_column):
    row = st.fixed_dictionaries({name: st.sampled_from(values) for name, values in values_by_column.items()})
    return st.lists(row, min_size=1, max_size=6)


ID_VALUES = {"site": ["A", "B"], "season": [1, 2, 3, None]}


@settings(max_examples=300)
@given(
    build_row_strategy(**ID_VALUES, x=[1, 2, "a", None], y=[0, 1, None]),
    st.none() | build_row_strategy(**ID_VALUES, z=[1, "a", None]),
)
def test_fingerprint_is_invariant_to_row_order(visits, site_seasons):
    visits = [row | {"visit": index} for index, row in enumerate(visits)]
    tables = {"visits": visits} | ({"site_seasons": site_seasons} if site_seasons else {})
    with contextlib.suppress(InputError):
        survey = read_test_survey({"responses": "y"}, **tables)
        reversed_survey = read_test_survey(
            {"responses": "y"}, **{role: rows[::-1] for role, rows in tables.items()}
        )
        assert Survey.from_bytes(reversed_survey.to_bytes()).fingerprint == survey.build_summary().fingerprint
