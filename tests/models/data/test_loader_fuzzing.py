"""Fuzz tests: any input is rejected, or round-trips through serialisation and tidy export."""

import csv
import io
import re
import zipfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from occupancy_models.data.survey import Survey
from occupancy_models.data.tidy_export import TidyTables
from occupancy_models.errors import InputError
from tests.support import cameras
from tests.support.files import build_xls, build_xlsx
from tests.support.surveys import read_test_survey

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")

CELL_VALUES = st.sampled_from(
    [
        *(
            "0",
            "1",
            "1",
            "0",
            "2",
            "",
            "NA",
            "A",
            "a",
            "1.5",
            "1,5",
            "1,234",
            "-",
            "007",
            "TRUE",
            "é",
            '"',
            "٣",
            "-1",
        ),
        *(
            "-999",
            "1e308",
            "=1",
            "'=1",
            "Total",
            "# note",
            "2024-02-29",
            "3/4/24",
            "13/4/2024",
            "6:30",
            "45000",
            "10",
        ),
        *("2024-05-01T12:00:00Z", "1800-01-01", "site", "a\nb", "²"),
    ]
)
COLUMN_NAMES = st.sampled_from(
    ["site", "visit", "season", "species", "y", "y1", "y2", "x", "date", "effort", "n", "", "=x"]
)
LAYOUTS = st.sampled_from(
    [
        {},
        {"responses": "y"},
        {"responses": "y*"},
        {"responses": "y", "site": "x"},
        {"responses": "y", "trials": "n"},
        {"responses": "y", "season_start": "03-01"},
        {"header_rows": {"histories": []}},
        {"header_rows": {"histories": [1, 2]}},
    ]
)


def assert_rejected_or_round_trips(layout, tables):
    try:
        survey = read_test_survey(layout, **tables)
    except InputError:
        return
    assert Survey.from_bytes(survey.to_bytes()).fingerprint == survey.build_summary().fingerprint
    assert read_test_survey(archive=TidyTables.from_survey(survey).to_zip()).fingerprint == survey.fingerprint


@st.composite
def generate_delimited_text(draw):
    header = draw(st.lists(COLUMN_NAMES, min_size=1, max_size=4, unique=True))
    rows = draw(st.lists(st.lists(CELL_VALUES, min_size=len(header), max_size=len(header)), max_size=4))
    preamble_rows = draw(st.lists(st.lists(CELL_VALUES, max_size=3), max_size=1))
    return "\n".join(map(draw(st.sampled_from(",;\t")).join, [*preamble_rows, header, *rows]))


OTHER_ROLES = st.sampled_from(
    ["sites", "detections", "effort", "species", "site_seasons", "visit_covariate.x"]
)


@pytest.mark.slow
@settings(max_examples=1000)
@given(
    st.sampled_from(["visits", "histories", "detections"]),
    generate_delimited_text() | st.binary(max_size=30),
    st.dictionaries(OTHER_ROLES, generate_delimited_text(), max_size=1),
    LAYOUTS,
)
def test_arbitrary_file_is_rejected_or_round_trips(role, primary_table, other_tables, layout):
    assert_rejected_or_round_trips(layout, other_tables | {role: primary_table})


VISITS_CSV = (
    "site,year,visit,date,x,n,y,z\nA,2020,1,2020-05-13,a,2,1,0\nA,2020,2,2020-05-20,b,3,0,\n"
    "A,2021,,,c,,,\nB,2021,1,2021-06-01,c,1,0,1\n"
)
VALID_UPLOADS = [
    (
        {"season": "year", "responses": "y:z", "trials": "n"},
        {"visits": VISITS_CSV, "sites": "site,e\nA,1\nB,2\nC,3\n", "species": "species,m\ny,1\nz,2\n"},
    ),
    (
        {"season": "year", "responses": "y"},
        {
            "visits": "site,year,rain,y\nA,1,4,1\nA,2,5,\nA,3,6,0\nB,1,7,0\n",
            "site_seasons": "site,year,r\nA,1,x\nB,4,y\n",
        },
    ),
    (
        {"seasons": ["wet", "dry"], "responses": "y*"},
        {"histories": "site,y1,y2,visit\nA,1,0,x\nB,0,,y\n", "effort": "site,a,b\nA,7,0\nB,1,2\n"},
    ),
    (
        {},
        {
            "visits": "site,date\nA,2024-05-01\nB,2024-05-02\n",
            "detections": "site,date,species,n\nA,2024-05-01,site,1\n",
        },
    ),
    (
        {"responses": "y"},
        {"visits": "site,season,y\nA,1,1\n", "site_seasons": "site,season,r\nA,1,\nA,2,5\n"},
    ),
    ({}, {"effort": "site,a,b\nA,7,0\nB,1,2\n", "detections": "site,visit,species\nA,1,owl\nB,2,wren\n"}),
    ({}, {"detections": "site,visit,x,species\nA,1,3,owl\nA,1,3,wren\nB,1,4,none\n"}),
    (
        {},
        {"histories": "2\t2\n1\t0\t1\n0\t-\t1\n1\nelev\n410\n520\n1\nwind\n1\t2\n3\t-\n1,1;1\nPonds\nA\nB\n"},
    ),
    ({"covariates": ["x"]}, {"histories": "/* A */ 10 1 0 4;\n/* B */ 0. 0 2 5;\n"}),
    (
        {"occasion_days": 7, "season_start": "05-05"},
        {"deployments": cameras.STATIONS_CSV, "detections": cameras.RECORDS_CSV},
    ),
    (
        {"occasion_days": 30, "occasion_start": "common"},
        {"deployments": cameras.CAMTRAP_DP_DEPLOYMENTS, "detections": cameras.CAMTRAP_DP_OBSERVATIONS},
    ),
    (
        {"occasion_days": 30},
        {
            "deployments": cameras.WILDLIFE_INSIGHTS_DEPLOYMENTS,
            "detections": cameras.WILDLIFE_INSIGHTS_IMAGES,
        },
    ),
]


@pytest.mark.slow
@pytest.mark.parametrize(("layout", "tables"), VALID_UPLOADS)
def test_upload_with_mutated_cells_is_rejected_or_round_trips(layout, tables):
    read_test_survey(layout, **tables)

    @settings(max_examples=80)
    @given(st.lists(st.tuples(st.sampled_from(list(tables)), st.integers(0, 200), CELL_VALUES), max_size=3))
    def check_mutated_upload(mutations):
        mutated_tables = dict(tables)
        for role, index, cell in mutations:
            tokens = re.split(r"([,\t\n;])", mutated_tables[role])
            tokens[2 * (index % ((len(tokens) + 1) // 2))] = cell
            mutated_tables[role] = "".join(tokens)
        assert_rejected_or_round_trips(layout, mutated_tables)

    check_mutated_upload()


WORKBOOK_ROWS = [["site", "y"], ["A", 1], ["B", 0]]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("role", "layout", "content"),
    [
        ("visits", {}, build_xlsx(data=WORKBOOK_ROWS)),
        ("visits", {}, build_xls(data=WORKBOOK_ROWS)),
        ("archive", {"occasion_days": 7}, cameras.build_camtrap_dp_archive()),
    ],
    ids=["xlsx", "xls", "zip"],
)
@settings(max_examples=40)
@given(st.lists(st.tuples(st.integers(0, 10_000), st.integers(0, 255)), max_size=4))
def test_binary_file_with_mutated_bytes_is_rejected_or_round_trips(role, layout, content, mutations):
    corrupted = bytearray(content)
    for index, byte in mutations:
        corrupted[index % len(corrupted)] = byte
    assert_rejected_or_round_trips(layout, {role: bytes(corrupted)})


def test_tidy_export_escapes_spreadsheet_formulas():
    survey = read_test_survey({"responses": "@y"}, visits=[{"site": "=A", "+x": "-b", "n": -2, "@y": 1}])
    with zipfile.ZipFile(io.BytesIO(TidyTables.from_survey(survey).to_zip())) as archive:
        text = "".join(archive.read(name).decode() for name in ("visits.csv", "sites.csv"))
    assert [cell for row in csv.reader(text.splitlines()) for cell in row if cell[0] in "=+-@"] == ["-2"]
