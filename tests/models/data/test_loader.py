"""Tests that equivalent file formats and layouts produce the same dataset."""

import unicodedata

import numpy as np
import pytest

from occupancy_models.data.survey import Survey
from occupancy_models.serialisation import ArchiveFormat, UnreadableArchiveError
from tests.support.surveys import read_test_survey

VISITS_CSV = "site,visit,wind,wren\nÅs,1,0.5,1\nÅs,2,1.5,0\nB,1,2.25,0\nB,2,3,0\nC,1,1,1\nC,2,NA,NA\n"
SITES_CSV = "site,elev,habitat\nÅs,410,bog\nB,520,wood\nC,630,bog\n"
WREN_LAYOUT = {"responses": "wren"}
REFERENCE_SURVEY = read_test_survey(WREN_LAYOUT, visits=VISITS_CSV, sites=SITES_CSV)


def test_long_table_is_joined_typed_and_counted():
    summary = REFERENCE_SURVEY.build_summary()
    assert summary.counts.model_dump() == {
        "sites": 3,
        "seasons": 1,
        "species": 1,
        "visits": 5,
        "detections": 2,
    }
    assert {(covariate.name, covariate.level, covariate.type) for covariate in summary.covariates} == {
        ("elev", "site", "number"),
        ("habitat", "site", "text"),
        ("wind", "visit", "number"),
    }
    assert REFERENCE_SURVEY.sites == ("B", "C", "Ås")
    assert REFERENCE_SURVEY.get_variable("elev").values.tolist() == [520, 520, 630, 410, 410]
    assert REFERENCE_SURVEY.get_variable("wind").values.tolist() == [2.25, 3, 1, 0.5, 1.5]
    assert REFERENCE_SURVEY.get_detections().tolist() == [[0, 0, 1, 1, 0]]
    assert any("1 visits have no response" in note for note in summary.notes)


def reverse_rows(text):
    header, *rows = text.splitlines()
    return "\n".join([header, *reversed(rows)])


FILE_VARIANTS = {
    "CRLF line endings": lambda text: text.replace("\n", "\r\n"),
    "CR line endings": lambda text: text.replace("\n", "\r"),
    "byte order mark": lambda text: text.encode("utf-8-sig"),
    "NFD normalisation": lambda text: unicodedata.normalize("NFD", text),
    "utf-16": lambda text: text.encode("utf-16"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "tabs": lambda text: text.replace(",", "\t"),
    "semicolons and decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": lambda text: text.replace(",", "\t").replace(".", ","),
    "spaces": lambda text: text.replace(",", " , "),
    "quotes": lambda text: '"' + text.strip().replace(",", '","').replace("\n", '"\n"') + '"',
    "empty rows": lambda text: "\n" + text.replace("\nB", "\n,,\n\nB"),
    "empty columns": lambda text: text.replace("\n", ",,\n"),
    "upper-case id headers": lambda text: text.replace("site", "SITE").replace("visit", "Visit"),
    "row names from R": lambda text: "".join(
        f"{row or ''},{line}\n" for row, line in enumerate(text.splitlines())
    ),
    "unnamed ids": lambda text: text.removeprefix("site"),
    "other row order": reverse_rows,
    "empty for missing": lambda text: text.replace("NA", ""),
    "dots for missing": lambda text: text.replace("NA", "."),
    "true and false": lambda text: text.replace(",1\n", ",TRUE\n").replace(",0\n", ",FALSE\n"),
    "yes and no": lambda text: text.replace(",1\n", ",Y\n").replace(",0\n", ",n\n"),
    "pipes": lambda text: text.replace(",", "|"),
    "spaces as R writes them": lambda text: text.replace(",", " "),
    "row names with no header cell": lambda text: "".join(
        (f"{row}\t" if row else "") + line.replace(",", "\t") + "\n"
        for row, line in enumerate(text.splitlines())
    ),
    "a title": lambda text: "Wrens of 2024\n" + text,
    "a title from a spreadsheet": lambda text: "Wrens,,\n,,\n" + text,
    "a title with a comma, over semicolons": lambda text: "Wrens, 2024\n" + text.replace(",", ";"),
    "export details": lambda text: "# Exported: 2024-03-08\nProject:,Wrens\n" + text,
    "Excel sep directive": lambda text: "sep=;\n" + text.replace(",", ";"),
    "a code fence": lambda text: f"```csv\n{text}```\n",
    "column group header": lambda text: (
        "Details,Values" + "," * (text.split()[0].count(",") - 1) + "\n" + text
    ),
    "units": lambda text: text.replace("wren\n", "wren\n,-,m/s,\n").replace(
        "habitat\n", "habitat\n(id),(m),\n"
    ),
    "footnotes": lambda text: (
        text + "\nCounted by the field team\n* in rain, mostly, or in fog, or at dusk\n"
    ),
    "legend": lambda text: text + "\nKey\n1 = seen\n",
    "repeated header": lambda text: text.replace("\nC", "\n" + text.split()[0] + "\nC", 1),
    "totals": lambda text: text + ("Total,,8.25,2\n" if "wren" in text else "Total,1560,\n"),
    "ids under another name": lambda text: text.replace("site,elev", "plot,elev"),
    "floats for responses": lambda text: text.replace(",1\n", ",1.0\n"),
}


@pytest.mark.parametrize("transform", FILE_VARIANTS.values(), ids=FILE_VARIANTS)
def test_file_variants_give_same_fingerprint(transform):
    assert (
        read_test_survey(WREN_LAYOUT, visits=transform(VISITS_CSV), sites=transform(SITES_CSV)).fingerprint
        == REFERENCE_SURVEY.fingerprint
    )


WIDE_CSV = "site,elev,habitat,y1,y2,w1,w2\nÅs,410,bog,1,0,0.5,1.5\nB,520,wood,0,0,2.25,3\nC,630,bog,1,,1,\n"
SITE_ROWS = [
    {"site": "C", "elev": 630.0, "habitat": "bog"},
    {"site": "Ås", "elev": 410, "habitat": "bog"},
    {"site": "B", "elev": "520", "habitat": "wood"},
]
LAYOUT_VARIANTS = {
    "wide, by range and glob": (
        {"responses": {"wren": "y1:y2"}, "visit_covariates": {"wind": "w*"}},
        {"histories": WIDE_CSV},
    ),
    "wide, by list": (
        {"responses": {"wren": ["y1", "y2"]}, "visit_covariates": {"wind": ["W1", "W2"]}},
        {"histories": WIDE_CSV},
    ),
    "wide, with a covariate table": (
        {"responses": {"wren": "y*"}},
        {
            "histories": "site,y1,y2\nÅs,1,0\nB,0,0\nC,1,NA\n",
            "visit_covariate.wind": "site,a,b\nC,1,NA\nÅs,0.5,1.5\nB,2.25,3\n",
            "sites": SITE_ROWS,
        },
    ),
    "one long table": (
        WREN_LAYOUT,
        {
            "visits": "site,elev,habitat,wind,wren\nÅs,410,bog,0.5,1\nB,520,wood,2.25,0\n"
            "Ås,410,bog,1.5,0\nB,520,wood,3,0\nC,630,bog,1,1\n"
        },
    ),
    "json rows and columns": (
        WREN_LAYOUT,
        {
            "visits": {
                "site": ["Ås", "Ås", "B", "B", "C", "C"],
                "visit": [1, 2, 1, 2, 1, 2],
                "wind": [0.5, 1.5, 2.25, 3.0, 1, None],
                "wren": [True, False, 0, 0.0, 1, None],
            },
            "sites": SITE_ROWS,
        },
    ),
}


@pytest.mark.parametrize(("layout", "tables"), LAYOUT_VARIANTS.values(), ids=LAYOUT_VARIANTS)
def test_layout_variants_give_same_fingerprint(layout, tables):
    assert read_test_survey(layout, **tables).fingerprint == REFERENCE_SURVEY.fingerprint


@pytest.mark.parametrize(
    ("old", "new"), [("0.5,1", "0.5,0"), ("2.25", "2.26"), ("wren", "Wren"), ("B,2,", "B,3,")]
)
def test_content_change_changes_fingerprint(old, new):
    assert (
        read_test_survey(WREN_LAYOUT, visits=VISITS_CSV.replace(old, new), sites=SITES_CSV).fingerprint
        != REFERENCE_SURVEY.fingerprint
    )


def test_matrices_join_by_row_order_and_keep_unvisited_site():
    histories = [[1, 0], [None, None], *([[0, "NA"]] * 9)]
    wind = [[row, 20 + row] for row in range(11)]
    survey = read_test_survey(
        histories=histories, sites={"elev": list(range(11))}, **{"visit_covariate.wind": wind}
    )
    assert survey.sites == tuple(map(str, range(1, 12)))
    assert survey.get_variable("elev").values.tolist() == [0, 0, *range(2, 11)]
    assert survey.get_variable("wind").values.tolist() == [0, 20, *range(2, 11)]
    assert survey.site_covariates["elev"].values[1] == 1


def test_zero_padded_ids_and_labels_remain_distinct():
    survey = read_test_survey(WREN_LAYOUT, visits="site,observer,wren\n007,01,1\n007,1,0\n7,1,0\n7,1,0\n")
    assert set(survey.sites) == {"007", "7"}
    assert set(survey.get_variable("observer").labels) == {"01", "1"}


@pytest.mark.parametrize(
    ("text", "layout", "expected_values"),
    [
        ("x;wren\n1,234;1\n2;0", {}, [1.234, 2]),
        ("x;w;wren\n1.234;0.5;1\n2;1;0", {}, [1.234, 2]),
        ("x\tw\twren\n1,234\t2,5\t1\n2\t1\t0", {}, [1.234, 2]),
        ("x;w;wren\n1.234;0,5;1\n2;1;0", {}, None),
        ('x,wren\n"1,234",1\n2,0', {}, None),
        ('x,wren\n"1,234",1\n2,0', {"decimal_mark": "."}, [1234, 2]),
        ('x,wren\n"1,234",1\n2,0', {"decimal_mark": ","}, [1.234, 2]),
        ("x;w;wren\n1.234;0,5;1\n2;1;0", {"decimal_mark": ","}, [1234, 2]),
        ('x,wren\n"1,234.5",1\n2,0', {}, [1234.5, 2]),
        ("x;wren\n1.234,5;1\n2;0", {}, [1234.5, 2]),
        ("x;wren\n1\N{NO-BREAK SPACE}234,5;1\n1'000;0", {}, [1234.5, 1000]),
        ("x;wren\n1,5;1\n2.5;0", {}, None),
        ("x,wren\n12,1\n2,0", {"types": {"x": "text"}}, None),
        ("x,wren\n-999,1\n2,0", {}, None),
        ("x,wren\n-999,1\n2,0", {"missing": []}, [-999, 2]),
        ("x,wren\n-99,1\n-98.5,0", {}, [-99, -98.5]),
        ("x,wren\n99,1\n2,0\n9.5,0", {}, None),
        ("x,wren\n9999.0,1\n-20,0\n950,0", {}, None),
        ("x,wren\n99,1\n2,0\n9.5,0", {"missing": []}, [99, 2, 9.5]),
        ("x,wren\n99,1\n2,0\n10,0", {}, [99, 2, 10]),
        ("x,wren\n999,1\n2,0", {}, [999, 2]),
    ],
)
def test_ambiguous_numbers_are_read_as_text(text, layout, expected_values):
    column = read_test_survey(WREN_LAYOUT | layout, visits=text).get_variable("x")
    assert (column.values.tolist() if column.labels is None else None) == expected_values


@pytest.mark.parametrize(
    ("cell", "expected_fragment"),
    [
        ('"1,234"', "layout.decimal_mark"),
        ("-999", "-999 may be a missing-value code. List it in layout.missing"),
        ("999", "999 may be a missing-value code. List it in layout.missing"),
        ("#DIV/0!", "'#DIV/0!'"),
    ],
)
def test_note_explains_numbers_read_as_text(cell, expected_fragment):
    notes = read_test_survey(WREN_LAYOUT, visits=f"x,wren\n{cell},1\n2,0\n3,0\n").notes
    assert [note for note in notes if "x is read as text" in note and expected_fragment in note]


SINGLE_HEADER_SURVEY = read_test_survey(
    {"responses": "y*", "visit_covariates": {"d": "d*"}}, histories="site,y1,y2,d1,d2\nA,1,0,5,6\nB,0,0,7,8\n"
)
HEADER_VARIANTS = {
    "numbers under names": (",y,,d,\nsite,1,2,1,2", {}),
    "an id beside names": ("site,y,,d,\n,1,2,1,2", {}),
    "repeated names": ("site,y,y,d,d\nsite,a,b,a,b", {}),
    "under a title": ("Survey,,,,\n,,,,\nsite,y,,d,\n,a,b,a,b", {}),
    "explicit header row": ("a,b,c,d,e\nsite,y1,y2,d1,d2", {"header_rows": {"histories": [2]}}),
    "none": ("", {"responses": "2:3", "visit_covariates": {"d": "4:5"}}),
}


@pytest.mark.parametrize(("header", "layout"), HEADER_VARIANTS.values(), ids=HEADER_VARIANTS)
def test_two_row_or_absent_header_matches_single_header(header, layout):
    layout = {"responses": "y*", "visit_covariates": {"d": "d*"}} | layout
    assert (
        read_test_survey(layout, histories=f"{header}\nA,1,0,5,6\nB,0,0,7,8\n").fingerprint
        == SINGLE_HEADER_SURVEY.fingerprint
    )


@pytest.mark.parametrize(
    "header", ["", "1,2,3\n", "0,1,2\n", "2019,2021,2022\n", "3/5/2024,9/5/2024,15/5/2024\n"]
)
@pytest.mark.parametrize("first_row", [[0, 1, 1], [None, None, None], [1, None, 0]])
def test_header_detection_keeps_first_matrix_row(header, first_row):
    days = [[120, 135, 150], [121, 130, 151], [125, 136, 149]]
    tables = {"histories": [first_row, [0, 0, 1], [1, 0, 0]], "visit_covariate.day": days}
    files = {
        role: "".join(",".join(map(str, row)).replace("None", "-") + "\n" for row in rows)
        for role, rows in tables.items()
    }
    assert (
        read_test_survey(**files | {"histories": header + files["histories"]}).fingerprint
        == read_test_survey(**tables).fingerprint
    )


@pytest.mark.parametrize(
    "header", [",2021.1,2021.2", ",2024-05-01,2024-05-08", "Pond,2022,2021", "Survey,Newts,2024\nsite,a,b"]
)
def test_header_detection_recognises_numeric_headers(header):
    survey = read_test_survey(
        {"site": "Pond"} if "Pond" in header else {}, histories=f"{header}\nAlder,1,0\nBirch,0,0\n"
    )
    assert (survey.sites, survey.build_summary().counts.detections) == (("Alder", "Birch"), 1)


@pytest.mark.parametrize(
    "text", ["site,a,b\nA,yes,no\n*B,no,no", "site,a,b\n# 1,1,0\n# 2,,", "Pond 1,,,\nPond 2,0,1,1"]
)
def test_site_row_is_not_dropped_as_footnote(text):
    assert len(read_test_survey(histories=text).sites) == 2


def test_unlabelled_totals_row_is_dropped():
    rows = "y1,y2\n1,0\n1,1\n0,1\n1,1\n"
    survey = read_test_survey(histories=rows + "3,3\n")
    assert survey.fingerprint == read_test_survey(histories=rows).fingerprint
    assert "histories: excluded row 6, which contains totals." in survey.notes


def test_occasions_per_season_allows_unequal_lengths():
    survey = read_test_survey(
        {"seasons": [2020, 2021], "occasions_per_season": [1, 2]}, histories=[[1, 0, 1]]
    )
    assert (survey.season.values.tolist(), survey.visit.values.tolist()) == ([2020, 2021, 2021], [1, 1, 2])


def test_null_season_keeps_year_and_season_as_covariates():
    survey = read_test_survey(
        WREN_LAYOUT | {"season": None}, visits="site,year,season,wren\nA,2020,wet,1\nA,2021,dry,0\n"
    )
    assert (survey.build_summary().counts.seasons, set(survey.visit_covariates)) == (1, {"year", "season"})


@pytest.mark.parametrize(
    ("layout", "histories", "days"),
    [
        ({}, [{"site": "A", "june": 1}, {"site": "B", "may": 0, "june": 0}], "site,a,b\nA,5,6\nB,5,6\n"),
        ({}, "site,may,june\nA,,1\nB,0,0\n", "site,june,may\nA,6,5\nB,6,5\n"),
        ({}, "site,y_may,y_june\nA,,1\nB,0,0\n", "site,June,May\nA,6,5\nB,6,5\n"),
        ({"site": "camera"}, ",y1,y2\nA,,1\nB,0,0\n", "camera,a,b\nB,5,6\nA,5,6\n"),
    ],
    ids=["an omitted key", "the same headers in another order", "similar headers", "ids named in one table"],
)
def test_visit_covariate_is_aligned_with_occasions(layout, histories, days):
    survey = read_test_survey(layout, histories=histories, **{"visit_covariate.day": days})
    assert (survey.get_detections().tolist(), survey.get_variable("day").values.tolist()) == (
        [[1, 0, 0]],
        [6, 5, 6],
    )


def test_occasion_columns_are_sorted_by_number():
    assert (
        read_test_survey(histories="y2,y1,site\n0,1,A\n").fingerprint
        == read_test_survey(histories="site,y1,y2\nA,1,0\n").fingerprint
    )


def test_column_of_f_is_text_not_boolean():
    assert read_test_survey(WREN_LAYOUT, visits="site,sex,wren\nA,F,1\nB,F,0\n").get_variable(
        "sex"
    ).labels == ("F",)


def test_counts_give_same_detections_and_different_fingerprint():
    survey = read_test_survey(WREN_LAYOUT, visits=VISITS_CSV.replace(",1\n", ",4\n"), sites=SITES_CSV)
    assert survey.fingerprint != REFERENCE_SURVEY.fingerprint
    assert survey.replace_detections(survey.get_detections()).fingerprint == REFERENCE_SURVEY.fingerprint


def test_missing_value_is_not_filled_from_another_visit():
    survey = read_test_survey(WREN_LAYOUT, visits="site,wind,wren\nA,2,1\nA,,0\nB,3,0\nB,3,0\n")
    assert survey.get_variable("wind").is_missing.tolist() == [False, True, False, False]


@pytest.mark.parametrize(
    ("missing_codes", "visit_count", "detection_count"), [([99], 2, 1), (["99"], 2, 1), ([], 3, 2)]
)
def test_layout_missing_disambiguates_99(missing_codes, visit_count, detection_count):
    counts = (
        read_test_survey(WREN_LAYOUT | {"missing": missing_codes}, visits="site,wren\nA,1\nA,99\nB,0\n")
        .build_summary()
        .counts
    )
    assert (counts.visits, counts.detections) == (visit_count, detection_count)


def test_species_may_be_unrecorded_on_surveyed_visit():
    survey = read_test_survey({"responses": "owl:wren"}, visits="site,owl,wren\nA,1,\nA,,\nB,0,1\n")
    assert survey.species == ("owl", "wren")
    assert survey.get_detections().tolist() == [[1, 0], [-1, 1]]


def test_long_and_wide_tables_give_same_seasons():
    long_csv = "site,year,visit,y\nA,2020,1,1\nA,2020,2,0\nA,2021,1,0\nA,2021,2,0\nB,2020,2,1\nB,2021,1,1\n"
    long_survey = read_test_survey({"season": "year"}, visits=long_csv)
    wide_csv = "site,a,b,c,d\nA,1,0,0,0\nB,,1,1,\n"
    wide_survey = read_test_survey({"responses": {"y": "a:d"}, "seasons": [2020, 2021]}, histories=wide_csv)
    assert long_survey.fingerprint == wide_survey.fingerprint
    assert long_survey.build_summary().counts.seasons == 2
    assert long_survey.get_variable("year").values.tolist() == [2020, 2020, 2021, 2021, 2020, 2021]


def test_glob_aligns_lexicographically_sorted_columns_by_number():
    occasions = sorted(range(1, 12), key=str)
    row = {f"y{number}": int(number == 10) for number in range(1, 12)} | {
        f"d{number}": number for number in occasions
    }
    survey = read_test_survey({"responses": "y*", "visit_covariates": {"day": "d*"}}, histories=[row])
    assert survey.get_variable("day").values[survey.get_detections()[0] == 1].tolist() == [10]


def test_survey_serialisation_round_trips():
    loaded = Survey.from_bytes(REFERENCE_SURVEY.to_bytes())
    assert (loaded.fingerprint, loaded.notes, loaded.id_names) == (
        REFERENCE_SURVEY.fingerprint,
        REFERENCE_SURVEY.notes,
        REFERENCE_SURVEY.id_names,
    )
    assert np.array_equal(loaded.get_detections(), REFERENCE_SURVEY.get_detections())


def test_newer_survey_format_version_is_rejected():
    with pytest.raises(UnreadableArchiveError, match="version 3"):
        Survey.from_bytes(ArchiveFormat("occupancy-survey", 3, is_compressed=False).write_archive({}, {}))


@pytest.mark.parametrize("name", ["鷦鷯", "ᱛᱤ", "Ώϡ", "ǂ"])
def test_rare_utf_8_characters_are_not_decoded_as_windows_1252(name):
    assert read_test_survey(visits=f"site,{name}\nA,1\n").species == (name,)
    csv_with_markup = f'site,"<img src=x onerror=""a=1"">",$x^$ & _wren,{name}\n' + "A,1,0,1\n" * 30
    assert read_test_survey({"responses": name}, visits=csv_with_markup).species == (name,)
