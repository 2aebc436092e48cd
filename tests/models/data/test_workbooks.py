"""Tests of the xlsx and xls reader."""

from datetime import date, time

import pytest

from occupancy_models.limits import Limits
from tests.support.files import build_xls, build_xlsx, build_zip
from tests.support.surveys import capture_input_error, read_test_survey

SHEET_ROWS = [
    ["site", "day", "wind", "y"],
    ["007", date(2024, 3, 4), 0.1, 1],
    [7, date(2024, 3, 5), None, False],
]
REFERENCE_SURVEY = read_test_survey({"responses": "y"}, visits="site,day,wind,y\n007,64,0.1,1\n7,65,,0\n")
RESPONSE_LAYOUT = {"responses": "y"}


@pytest.mark.parametrize("build_workbook", [build_xlsx, build_xls])
@pytest.mark.parametrize("title_rows", [[], [["Wrens"], []]])
@pytest.mark.parametrize("leading_cells", [[], [None]])
def test_workbook_matches_equivalent_csv(build_workbook, title_rows, leading_cells):
    workbook = build_workbook(
        empty=[],
        about=[["Wren survey"], ["Exported in March"]],
        data=[leading_cells + row for row in title_rows + SHEET_ROWS],
    )
    assert read_test_survey(RESPONSE_LAYOUT, visits=workbook).fingerprint == REFERENCE_SURVEY.fingerprint


def test_error_reports_sheet_row_number():
    error = capture_input_error(
        read_test_survey,
        RESPONSE_LAYOUT,
        visits=build_xlsx(data=[[], [], *SHEET_ROWS, ["B", None, 1, "#DIV/0!"]]),
    )
    assert (error.row, error.column, error.value) == (6, "y", "#DIV/0!")


def test_layout_sheets_maps_one_workbook_to_several_roles():
    workbook = build_xlsx(Counts=[["y1", "y2"], [1, 0]], Times=[["a", "b"], [time(6, 30), time(7)]])
    survey = read_test_survey(
        {"sheets": {"histories": "counts", "visit_covariate.start": "Times"}}, histories=workbook
    )
    assert survey.get_variable("start").values.tolist() == [390, 420]
    assert "Counts, Times" in capture_input_error(read_test_survey, histories=workbook).message
    assert (
        "'Counts'"
        in capture_input_error(
            read_test_survey, {"sheets": {"histories": "Count"}}, histories=workbook
        ).advice
    )


def test_vertically_merged_cell_fills_each_row():
    rows = [["site", "elev", "y"], ["A", 410, 1], [None, None, 0]]
    workbook = build_xlsx(
        lambda source_workbook: [
            source_workbook["data"].merge_cells(cell_range) for cell_range in ("A2:A3", "B2:B3")
        ],
        data=rows,
    )
    assert (
        read_test_survey(RESPONSE_LAYOUT, visits=workbook).fingerprint
        == read_test_survey(RESPONSE_LAYOUT, visits="site,elev,y\nA,410,1\nA,410,0\n").fingerprint
    )


@pytest.mark.parametrize("last_cell", ["CR1000000", "XFD1048576"])
def test_sparse_workbook_over_memory_limit_is_rejected(last_cell):
    workbook = build_xlsx(
        lambda source_workbook: source_workbook["data"].__setitem__(last_cell, "stray"), data=SHEET_ROWS
    )
    assert (
        "OCCUPANCY_MAX_WORKBOOK_MEMORY_MB"
        in capture_input_error(read_test_survey, RESPONSE_LAYOUT, visits=workbook).advice
    )


def test_workbook_over_uncompressed_size_limit_is_rejected():
    limits = Limits(max_unzipped_bytes=100_000)
    for workbook in (
        build_xlsx(data=[[number] for number in range(5000)]),
        build_xls(data=[["x" * 10_000]] * 20),
    ):
        assert (
            "OCCUPANCY_MAX_UNZIPPED_BYTES"
            in capture_input_error(read_test_survey, limits=limits, visits=workbook).advice
        )


@pytest.mark.parametrize(
    ("content", "expected_fragment"),
    [
        (build_xls(data=SHEET_ROWS)[:700], "workbook"),
        (build_zip({"xl/workbook.xml": "<a"}), "cannot be read"),
        (build_zip({"visits.csv": "site,y\nA,1\n"}), "not a table"),
        (build_xlsx(data=[]), "0 sheets"),
    ],
    ids=["truncated", "corrupt", "a zip", "empty"],
)
def test_invalid_workbook_error_names_cause(content, expected_fragment):
    assert expected_fragment in capture_input_error(read_test_survey, visits=content).message
