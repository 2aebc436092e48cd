"""Editing rows by id gives the same dataset as uploading the edited file."""

import pytest

from occupancy_models.data.layout import Layout
from occupancy_models.data.raw_tables import RawTables
from occupancy_models.data.versioning.dataset_edits import DatasetEdits
from occupancy_models.data.versioning.diff import diff_surveys, find_reencoded_covariates
from occupancy_models.limits import Limits
from tests.support import cameras
from tests.support.surveys import capture_input_error, read_test_survey

DEFAULT_LAYOUT = {"responses": "y"}
VISITS_CSV = "site;visit;date;wind;y\nA;1;13.05.2024;0,5;1\nA;2;20.05.2024;1,5;0\nB;1;14.05.2024;2;0\n"


def read_edited_survey(edits, layout=DEFAULT_LAYOUT, **tables):
    files = {role: table.encode() if isinstance(table, str) else table for role, table in tables.items()}
    serialised = RawTables.from_upload(files, Layout(**layout), Limits()).to_bytes()
    return DatasetEdits(**edits).apply_edits(
        RawTables.from_bytes(serialised), read_test_survey(layout, **tables), Limits()
    )[1]


def test_add_correct_and_delete_match_equivalent_upload():
    visits = {
        "delete": [{"site": "B", "visit": 1}],
        "correct": [{"site": "A", "visit": 2, "y": 1, "wind": 2.25}],
        "add": [{"Site": "C", "visit": 1, "date": "2024-06-15", "y": 0}],
    }
    expected = read_test_survey(
        DEFAULT_LAYOUT, visits="site,visit,date,wind,y\nA,1,134,0.5,1\nA,2,141,2.25,1\nC,1,167,,0\n"
    )
    assert (
        read_edited_survey({"tables": {"visits": visits}}, visits=VISITS_CSV).fingerprint
        == expected.fingerprint
    )


def test_records_are_edited_by_record_id_and_zero_filled():
    records = "id,site,visit,species\n7,A,1,owl\n8,A,1,owl\n9,B,1,owl\n"
    changes = {
        "detections": {"delete": [7, 9], "add": [{"id": 10, "site": "A", "visit": 2, "species": "wren"}]}
    }
    survey = read_edited_survey(
        {"tables": changes}, {}, visits="site,visit\nA,1\nA,2\nB,1\n", detections=records
    )
    assert (survey.species, survey.get_detections().tolist()) == (("owl", "wren"), [[1, 0, 0], [0, 1, 0]])


def test_deployment_correction_matches_equivalent_upload():
    changes = {"deployments": {"correct": [{"deploymentID": "d4", "timestampIssues": False}]}}
    expected = read_test_survey(
        {"occasion_days": 7},
        archive=cameras.build_camtrap_dp_archive(
            cameras.CAMTRAP_DP_DEPLOYMENTS.replace("false,true", "false,false")
        ),
    )
    assert (
        read_edited_survey(
            {"tables": changes}, {"occasion_days": 7}, archive=cameras.build_camtrap_dp_archive()
        ).fingerprint
        == expected.fingerprint
    )


def test_new_column_and_layout_override_add_species():
    visits = {"new_columns": ["z"], "correct": [{"site": "A", "visit": 1, "z": 1}]}
    survey = read_edited_survey(
        {"tables": {"visits": visits}, "layout": {"responses": ["y", "z"]}}, visits=VISITS_CSV
    )
    assert survey.get_detections().tolist() == [[1, 0, 0], [1, -1, -1]]


def test_dataset_without_raw_tables_is_edited_as_tidy_export():
    edits = DatasetEdits(tables={"visits": {"delete": [{"site": "A", "season": 1, "visit": 2}]}})
    assert (
        edits.apply_edits(None, read_test_survey(DEFAULT_LAYOUT, visits=VISITS_CSV), Limits())[
            1
        ].counts.visits
        == 2
    )


@pytest.mark.parametrize(
    ("visits", "expected_fragments"),
    [
        ({"delete": [{"site": "Z", "visit": 1}]}, ["0 rows", "'Z, 1'"]),
        ({"id": "site", "correct": [{"site": "A", "y": 1}]}, ["2 rows"]),
        ({"delete": ["A"]}, ["site, visit"]),
        ({"add": [{"site": "A", "visit": 1, "y": 0}]}, ["this visit"]),
        ({"id": "date", "add": [{"date": "13.05.2024"}]}, ["Another row"]),
        ({"correct": [{"site": "A", "visit": 1, "wnd": 1}]}, ["Did you mean 'wind'"]),
        ({"correct": [{"site": "A", "visit": 1, "y": -1}]}, ["'A'", "'-1'"]),
        ({"correct": [{"site": "A", "visit": 1, "wind": "calm"}]}, ["'wind'", "text"]),
    ],
)
def test_invalid_edit_error_names_cause(visits, expected_fragments):
    text = str(capture_input_error(read_edited_survey, {"tables": {"visits": visits}}, visits=VISITS_CSV))
    assert [fragment for fragment in expected_fragments if fragment not in text] == [], text


def test_diff_surveys_counts_rows_by_id():
    before = read_test_survey(
        DEFAULT_LAYOUT, visits="site,visit,elev,wind,y\nA,1,5,1,1\nA,2,5,,0\nB,1,6,2,0\nB,2,6,3,0\n"
    )
    after = read_test_survey(
        DEFAULT_LAYOUT | {"site": "plot"},
        visits="plot,visit,elev,wind,y\nB,1,7,2,0\nA,2,5,4,0\nA,1,5,1,0\nC,1,8,2,0\n",
    )
    diffs = diff_surveys(before, after)
    assert {
        role: (diff.added.count, diff.changed.count, diff.removed.count) for role, diff in diffs.items()
    } == {
        "visits": (1, 2, 1),
        "sites": (1, 1, 0),
    }
    assert diffs["visits"].removed.examples == [{"site": "B", "season": 1, "visit": 2}]
    assert (diffs["visits"].changed_columns, diff_surveys(after, after)) == (["wind", "y"], {})
    with_traits = read_test_survey(DEFAULT_LAYOUT, visits=VISITS_CSV, species="species,mass\ny,9\n")
    assert diff_surveys(read_test_survey(DEFAULT_LAYOUT, visits=VISITS_CSV), with_traits)[
        "species"
    ].added_columns == ["mass"]


def test_duplicate_visit_keyed_by_date_is_rejected():
    changes = {"tables": {"visits": {"add": [{"site": "A", "date": "2024-05-01", "y": 1}]}}}
    assert (
        "Another row"
        in capture_input_error(read_edited_survey, changes, visits="site,date,y\nA,2024-05-01,1\n").message
    )


def test_new_occasions_cannot_reassign_existing_seasons():
    occasion_edits = {
        "tables": {"histories": {"new_columns": ["y3", "y4"], "correct": [{"site": "A", "y3": 0, "y4": 1}]}}
    }
    layout, histories = {"seasons": [2020, 2021]}, "site,y1,y2\nA,1,0\n"
    assert (
        "other seasons"
        in capture_input_error(read_edited_survey, occasion_edits, layout, histories=histories).message
    )
    survey = read_edited_survey(
        occasion_edits | {"layout": {"seasons": [2020, 2021, 2022, 2023]}}, layout, histories=histories
    )
    assert survey.season.values.tolist() == [2020, 2021, 2022, 2023]


def test_deletion_from_tables_joined_by_order_is_rejected():
    changes = {"tables": {"sites": {"id": "elev", "delete": [410], "add": [{"elev": 411}]}}}
    assert (
        "by order"
        in capture_input_error(
            read_edited_survey, changes, {}, histories=[[1, 0], [0, 0]], sites={"elev": [410, 520]}
        ).message
    )


def test_zero_count_that_makes_empty_counts_ambiguous_is_rejected():
    tables = {
        "visits": {"site": list(range(12)), "visit": [1] * 12},
        "detections": {"site": list(range(12)), "visit": [1] * 12, "count": [None] + [2] * 11},
    }
    changes = {"tables": {"detections": {"correct": [{"site": 5, "visit": 1, "count": 0}]}}}
    assert "An empty count" in capture_input_error(read_edited_survey, changes, {}, **tables).message


@pytest.mark.parametrize(
    ("added_date", "layout", "expected"),
    [("2020-12-30", {}, ["date"]), ("2021-03-01", {}, []), ("2020-12-30", {"season_start": "07-01"}, [])],
)
def test_find_reencoded_covariates_detects_changed_wrapping(added_date, layout, expected):
    visits = "site,season,date,y\nA,2020,2021-01-05,1\nA,2020,2021-02-10,0\n"
    assert (
        find_reencoded_covariates(
            read_test_survey(DEFAULT_LAYOUT | layout, visits=visits),
            read_test_survey(DEFAULT_LAYOUT | layout, visits=f"{visits}A,2020,{added_date},0\n"),
        )
        == expected
    )


def test_find_reencoded_covariates_ignores_season_end_after_leap_year():
    survey = read_test_survey(
        DEFAULT_LAYOUT | {"season_start": "07-01"}, visits="site,date,y\nA,2024-07-01,1\nA,2025-06-30,0\n"
    )
    assert find_reencoded_covariates(survey, survey) == []
