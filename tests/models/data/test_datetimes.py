"""Dates are parsed as day of year, and times as minutes after midnight."""

from datetime import datetime

import pytest

from tests.support.surveys import capture_input_error, read_test_survey

TIMESTAMPS = [
    datetime.fromisoformat(text) for text in ("2024-03-04T00:15", "2024-05-17T12:30", "2024-06-01T18:05")
]


def read_survey_with_column(cells, name="date", **layout):
    rows = {"site": ["A"] * len(cells), name: cells, "y": [0] * len(cells)}
    return read_test_survey({"responses": "y"} | layout, visits=rows)


def parse_values(cells, name="date", **layout):
    return read_survey_with_column(cells, name, **layout).get_variable(name).values.tolist()


@pytest.mark.parametrize(
    "format_string",
    [
        *(
            "%Y-%m-%d",
            "%Y/%m/%d",
            "%d/%m/%Y",
            "%m/%d/%Y",
            "%d.%m.%Y",
            "%d. %m. %Y",
            "%d/%m/%y",
            "%m/%d/%y",
            "%y-%m-%d",
        ),
        *("%d %b %Y", "%d-%b-%y", "%B %d, %Y", "%A, %d %B %Y", "%Y%m%d", "%Y-%m-%d 00:00:00"),
    ],
)
def test_date_formats_parse_to_day_of_year(format_string):
    survey = read_survey_with_column([timestamp.strftime(format_string) for timestamp in TIMESTAMPS])
    assert survey.fingerprint == read_survey_with_column([64, 138, 153]).fingerprint
    assert survey.build_summary().covariates[0].unit == "day_of_year"


def test_numeric_dates_require_date_like_column_name():
    assert parse_values([45355, 45429, 45444]) == [64, 138, 153]
    assert parse_values([45355, 45429, 45444], "candidate_area") == [45355, 45429, 45444]
    assert parse_values([45355, 45429], types={"date": "number"}) == [45355, 45429]


@pytest.mark.parametrize("format_string", ["%H:%M", "%H:%M:%S", "%I:%M %p", "%Hh%M", "%H%M"])
def test_time_formats_parse_to_minutes(format_string):
    assert parse_values([timestamp.strftime(format_string) for timestamp in TIMESTAMPS], "start") == [
        15,
        750,
        1085,
    ]


@pytest.mark.parametrize("format_string", ["%Y-%m-%dT%H:%M:%S+02:00", "%d/%m/%Y %H:%M", "%Y:%m:%d %H:%M:%S"])
def test_timestamp_yields_date_and_time_covariates(format_string):
    survey = read_survey_with_column([timestamp.strftime(format_string) for timestamp in TIMESTAMPS], "when")
    assert survey.get_variable("when").values.tolist() == [64, 138, 153]
    assert survey.get_variable("when_time").values.tolist() == [15, 750, 1085]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["2022-12-30", "2023-01-02"], [364, 367]),
        (["2020-11-01", "2021-02-01", "2021-11-01", "2022-02-01"], [306, 398, 305, 397]),
        (["2021-02-01", "2021-11-01", "2022-02-01", "2022-11-01"], [32, 305, 32, 305]),
        (["2021-05-01", "2021-06-01", "2022-04-20"], [121, 152, 110]),
        (["22:00", "23:30", "01:00"], [1320, 1410, 1500]),
        (["05:00", "20:00"], [300, 1200]),
    ],
    ids=[
        "new year",
        "southern summers",
        "calendar years",
        "an early second spring",
        "a night",
        "dawn and dusk",
    ],
)
def test_cyclic_encoding_continues_past_new_year_and_midnight(cells, expected):
    assert parse_values(cells) == expected


def test_ambiguous_date_order_is_rejected_unless_declared():
    cells = ["03/04/2024", "05/04/2024"]
    assert "layout.date_order" in capture_input_error(read_survey_with_column, cells).advice
    assert (parse_values(cells, date_order="dmy"), parse_values(cells, date_order="mdy")) == (
        [94, 96],
        [64, 125],
    )
    assert read_survey_with_column(cells, ignore=["date"]).variable_names == ["site", "season", "visit"]


def test_date_order_is_shared_by_all_columns():
    survey = read_test_survey({"responses": "y"}, visits="site,set,checked,y\nA,03/04/2024,13/04/2024,1\n")
    assert survey.get_variable("set").values.tolist() == [94]
    assert (
        "valid for both" in capture_input_error(read_survey_with_column, ["13/04/2024", "04/13/2024"]).message
    )


def test_partially_converted_spreadsheet_dates_are_rejected():
    assert (
        "swap"
        in capture_input_error(read_survey_with_column, ["2024-03-05", "2024-09-05", "13/05/2024"]).message
    )


def test_invalid_date_keeps_column_as_text_and_adds_note():
    survey = read_survey_with_column(["2024-05-01", "2024-05-32", "2024-05-03"])
    assert survey.get_variable("date").labels is not None
    assert any("'2024-05-32' is not a date" in note for note in survey.notes)


def test_date_column_defines_visit_ids_and_seasons():
    survey = read_survey_with_column(
        ["13/01/2024", "20/12/2023", "02/11/2024"], visit="date", season_start="07-01"
    )
    assert survey.season.values.tolist() == [2023, 2023, 2024]
    assert [survey.visit.format_value(row) for row in range(3)] == ["2023-12-20", "2024-01-13", "2024-11-02"]
    assert survey.get_variable("date").values.tolist() == [354, 378, 307]


def test_multi_year_season_adds_note():
    assert any(
        "layout.season_start" in note for note in read_survey_with_column(["2020-05-01", "2022-05-01"]).notes
    )
