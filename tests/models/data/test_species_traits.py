"""Tests of the import of species traits."""

import json

import pytest

from occupancy_core.datasets.uploads import DatasetUpload
from occupancy_models.data.loader import read_survey
from occupancy_models.data.survey import Survey
from tests.support.surveys import capture_input_error, read_test_survey

TWO_SPECIES_LAYOUT = {"responses": ["wren", "owl"]}
VISITS_CSV = "site,wind,wren,owl\nA,1,1,0\nA,2,0,0\n"
SPECIES_CSV = "Species,mass,diet\nowl,420,\nrook,unknown,seeds\nwren,9,insects\n"
SURVEY = read_test_survey(TWO_SPECIES_LAYOUT, visits=VISITS_CSV, species=SPECIES_CSV)


def test_traits_follow_species_order():
    for survey in (SURVEY, Survey.from_bytes(SURVEY.to_bytes())):
        assert (survey.species, survey.traits["mass"].values.tolist()) == (("wren", "owl"), [9, 420])
        assert (survey.get_table_role("mass"), "mass" in survey.variable_names) == ("species", False)
    assert [trait.model_dump() for trait in SURVEY.build_summary().traits] == [
        {"name": "mass", "type": "number", "missing": 0},
        {"name": "diet", "type": "text", "missing": 1},
    ]
    assert "species: excluded 1 species with no responses: rook." in SURVEY.notes


def test_fingerprint_depends_on_trait_values_not_order():
    reordered = read_test_survey(
        {"responses": ["owl", "wren"]}, visits=VISITS_CSV, species=",diet,mass\nwren,insects,9\nowl,,420\n"
    )
    assert reordered.fingerprint == SURVEY.fingerprint
    swapped = "species,mass,diet\nwren,420,\nowl,9,insects\n"
    assert (
        read_test_survey(TWO_SPECIES_LAYOUT, visits=VISITS_CSV, species=swapped).fingerprint
        != SURVEY.fingerprint
    )


def test_json_upload_accepts_species_and_site_seasons():
    body = {
        "layout": {"trials": 3.0},
        "visits": [{"site": "A", "season": 1, "wren": 2}],
        "site_seasons": {"site": ["A"], "season": [1], "rain": [5]},
        "species": [{"_row": "wren", "mass": 9}],
    }
    upload = DatasetUpload.model_validate_json(json.dumps(body))
    tables = {role: getattr(upload, role) for role in ("visits", "site_seasons", "species")}
    summary = read_survey(tables, upload.layout).build_summary()
    assert (summary.counts.visits, summary.covariates[0].name, summary.traits[0].name) == (3, "rain", "mass")


@pytest.mark.parametrize(
    ("species", "expected_fragments"),
    [
        (SPECIES_CSV.replace("wren", "Wrens"), ["'wren'", "no row", "Did you mean 'Wrens'"]),
        (
            SPECIES_CSV.replace("Species", "code").replace("owl", "tawny"),
            ["no column of species ids", "code"],
        ),
        (SPECIES_CSV + "owl,1,mice\n", ["row 5", "'owl'", "row 2"]),
        (SPECIES_CSV + ",1,mice\n", ["row 5", "no species id"]),
        (SPECIES_CSV.replace("mass", "wind"), ["'wind'", "Rename"]),
        (SPECIES_CSV.replace("mass", "season"), ["'season'", "Rename"]),
    ],
)
def test_invalid_species_table_error_names_cause(species, expected_fragments):
    message = str(
        capture_input_error(read_test_survey, TWO_SPECIES_LAYOUT, visits=VISITS_CSV, species=species)
    )
    assert [
        fragment for fragment in ["table 'species'", *expected_fragments] if fragment not in message
    ] == [], message
