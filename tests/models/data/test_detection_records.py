"""Tests of zero-filling detection records from the surveyed visits, and of effort."""

import pytest

from tests.support.surveys import capture_input_error, read_test_survey

REFERENCE_SURVEY = read_test_survey(
    {"responses": "owl:wren"},
    visits="site,visit,wind,owl,wren\nA,1,3,0,1\nA,2,4,1,1\nB,1,5,0,0\nB,2,6,0,1\nC,1,7,0,0\n",
)
VISITS_CSV = "site,visit,wind\nA,1,3\nA,2,4\nB,1,5\nB,2,6\nC,1,7\n"
RECORDS_CSV = "site,visit,species\nA,1,wren\nA,1,wren\nA,2,owl\nA,2,wren\nB,2,wren\n"
WIND_CSV = "site,w1,w2\nA,3,4\nB,5,6\nC,7,NA\n"
ALL_VISITS_CSV = (
    "site,visit,wind,species,sex\nA,1,3,wren,f\nA,2,4,owl,m\nA,2,4,wren,f\nB,1,5,none,\n"
    "B,2,6,wren,\nC,1,7,,\n"
)
ZERO_FILLED_CSV = "site,visit,wind,species,n\n" + "".join(
    f"{row},{species},{species_count}\n"
    for row, counts in zip(VISITS_CSV.split()[1:], ["02", "11", "00", "03", "00"], strict=True)
    for species, species_count in zip(["owl", "wren"], counts, strict=True)
)
ZERO_FILLED_BINARY_CSV = ZERO_FILLED_CSV.replace(",2\n", ",1\n").replace(",3\n", ",1\n")
UPLOAD_VARIANTS = {
    "with visits": ({}, {"visits": VISITS_CSV, "detections": RECORDS_CSV}),
    "with a case typo": (
        {},
        {"visits": VISITS_CSV, "detections": RECORDS_CSV.replace("B,2,wren", "B,2,Wren")},
    ),
    "with unknown species": (
        {},
        {"visits": VISITS_CSV, "detections": RECORDS_CSV + "C,1,Unknown\nC,1,#N/A\n"},
    ),
    "under other names": (
        {"visit": "rep", "species": "taxon"},
        {"visits": VISITS_CSV, "detections": RECORDS_CSV.replace("site,visit,species", "plot,rep,taxon")},
    ),
    "with a wide table": (
        {"visit_covariates": {"wind": "w*"}},
        {"histories": WIND_CSV, "detections": RECORDS_CSV},
    ),
    "with a matrix": ({}, {"visit_covariate.wind": WIND_CSV, "detections": RECORDS_CSV}),
    "naming its columns": (
        {},
        {
            "visit_covariate.wind": WIND_CSV,
            "detections": RECORDS_CSV.replace(",1,", ",w1,").replace(",2,", ",w2,"),
        },
    ),
    "with rows for empty visits": ({}, {"detections": ALL_VISITS_CSV}),
    "as both tables": ({}, {"visits": ALL_VISITS_CSV, "detections": ALL_VISITS_CSV}),
    "with counts of zero": ({}, {"detections": ZERO_FILLED_BINARY_CSV}),
    "with named counts": (
        {"responses": "calls"},
        {"detections": ZERO_FILLED_BINARY_CSV.replace(",n\n", ",calls\n", 1)},
    ),
}


@pytest.mark.parametrize(("layout", "tables"), UPLOAD_VARIANTS.values(), ids=UPLOAD_VARIANTS)
def test_upload_variants_give_same_fingerprint(layout, tables):
    assert read_test_survey(layout, **tables).fingerprint == REFERENCE_SURVEY.fingerprint


def test_counts_above_one_give_same_detections():
    survey = read_test_survey(detections=ZERO_FILLED_CSV)
    assert survey.get_detections().tolist() == REFERENCE_SURVEY.get_detections().tolist()


def test_records_join_by_date_across_date_formats():
    survey = read_test_survey(
        visits="site,date\nA,13/05/2024\nA,02/06/2024\n",
        detections="site,date,species\nA,2024-06-02 05:30,owl\n",
    )
    assert (survey.get_detections().tolist(), survey.get_variable("date").values.tolist()) == (
        [[0, 1]],
        [134, 154],
    )


def test_records_join_by_season():
    records = "site,year,visit,species\nA,2021,1,owl\n"
    long_survey = read_test_survey(
        {"season": "year"}, visits="site,year,visit,effort\nA,2020,1,2\nA,2021,1,3\n", detections=records
    )
    wide_survey = read_test_survey(
        {"season": "year", "seasons": [2020, 2021]}, effort="site,a,b\nA,2,3\n", detections=records
    )
    assert (long_survey.get_detections().tolist(), long_survey.fingerprint) == (
        [[0, 1]],
        wide_survey.fingerprint,
    )


def test_traits_join_by_column_containing_species():
    species = "Species,code,mass\nTawny owl,owl,420\nWinter wren,wren,9\n"
    survey = read_test_survey(visits=VISITS_CSV, detections=RECORDS_CSV, species=species)
    assert survey.traits["mass"].values.tolist() == [420, 9]


@pytest.mark.parametrize(
    ("layout", "tables"),
    [
        ({}, {"histories": "site,y1,y2\nA,1,0\nB,0,0\n", "effort": "site,a,b\nB,7,2.5\nA,7,0\n"}),
        ({"responses": {"species": "y"}}, {"visits": "site,effort,y\nA,7,1\nA,0,0\nB,7,0\nB,2.5,0\n"}),
    ],
)
def test_zero_effort_visit_is_dropped(layout, tables):
    survey = read_test_survey(layout, **tables)
    assert (survey.get_detections().tolist(), survey.get_variable("effort").values.tolist()) == (
        [[1, 0, 0]],
        [7, 7, 2.5],
    )
    assert any("1 visits have zero effort" in note for note in survey.notes)


def test_centred_effort_drops_no_visits():
    survey = read_test_survey({"responses": "y"}, visits="site,effort,y\nA,-1,1\nA,0,0\nA,1,0\n")
    assert survey.build_summary().counts.visits == 3


INVALID_INPUTS = {
    "records alone": ({}, {"detections": RECORDS_CSV}, ["list of surveyed visits"]),
    "unlisted visit": (
        {},
        {"visits": VISITS_CSV, "detections": RECORDS_CSV + "C,2,owl\n"},
        ["row 7", "no such visit"],
    ),
    "an unknown site": (
        {},
        {"visits": VISITS_CSV, "detections": RECORDS_CSV + "D,1,owl\n"},
        ["'D'", "not in the visits"],
    ),
    "no visit ids": ({}, {"visits": VISITS_CSV, "detections": "site,species\nA,owl\n"}, ["layout.visit"]),
    "no seasons": (
        {},
        {"visits": "site,season,visit\nA,1,1\nA,2,1\n", "detections": "site,visit,species\nA,1,owl\n"},
        ["layout.season"],
    ),
    "species under another name": (
        {},
        {"visits": VISITS_CSV, "detections": RECORDS_CSV.replace("species", "bird")},
        ["layout.species", "bird"],
    ),
    "zeros under another name": (
        {},
        {"visits": VISITS_CSV, "detections": ZERO_FILLED_CSV.replace(",n\n", ",calls\n", 1)},
        ["calls", "layout.responses"],
    ),
    "occasion out of range": (
        {},
        {"effort": WIND_CSV, "detections": RECORDS_CSV + "A,3,owl\n"},
        ["row 7", "1 to 2"],
    ),
    "a detection with no effort": ({}, {"histories": [[1, 0]], "effort": [[0, 7]]}, ["visit 1", "no effort"]),
    "negative effort": ({}, {"histories": [[1, 0]], "effort": [[7, -7]]}, ["'-7'", "non-negative number"]),
    "text effort": ({}, {"histories": [[1, 0]], "effort": [[7, "all"]]}, ["'all'"]),
    "ones and blanks": (
        {},
        {"visits": VISITS_CSV, "detections": "site,visit,species,present\nA,1,owl,1\nA,2,owl,\n"},
        ["An empty count"],
    ),
    "text count": (
        {},
        {"visits": VISITS_CSV, "detections": "site,visit,species,n\nA,1,owl,not seen\n"},
        ["'not seen'"],
    ),
    "covariate among effort columns": (
        {},
        {"effort": "site,lat,o1,o2\nA,51,7,7\nB,52,7,7\n", "detections": RECORDS_CSV},
        ["not lat"],
    ),
    "positions or names": (
        {},
        {"effort": "site,0,1,2\nA,7,7,7\nB,7,7,7\n", "detections": RECORDS_CSV},
        ["positions"],
    ),
    "conflicting date": (
        {},
        {
            "visits": "site,visit,date\nA,1,2020-05-01\n",
            "detections": "site,visit,date,species\nA,1,2020-05-08,owl\n",
        },
        ["different date"],
    ),
    "seasons that the visits lack": (
        {},
        {"visits": VISITS_CSV, "detections": "site,season,visit,species\nA,2020,1,owl\nB,2021,1,owl\n"},
        ["'visits'", "layout.season"],
    ),
    "trials": ({"trials": 3}, {"visits": VISITS_CSV, "detections": RECORDS_CSV}, ["layout.trials"]),
}


@pytest.mark.parametrize(
    ("layout", "tables", "expected_fragments"), INVALID_INPUTS.values(), ids=INVALID_INPUTS
)
def test_invalid_records_error_names_cause(layout, tables, expected_fragments):
    message = str(capture_input_error(read_test_survey, layout, **tables))
    assert [fragment for fragment in expected_fragments if fragment not in message] == [], message
