"""Tests of typed sparse responses, and of their fingerprints and stored formats."""

from pathlib import Path

import numpy as np
import pytest

from occupancy_models.data.observation_set import NOT_RECORDED, ObservationSet, ResponseType
from occupancy_models.data.survey import Survey
from occupancy_models.data.tidy_export import TidyTables
from occupancy_models.data.versioning.dataset_edits import DatasetEdits
from occupancy_models.data.versioning.diff import diff_surveys
from occupancy_models.limits import Limits
from tests.support.surveys import capture_input_error, read_test_survey

VISITS_TEMPLATE = "site,wind,wren,owl\nA,1,{},0\nA,2,0,\nB,3,{},1\n"
# Computed by the release that wrote the files in fixtures/.
BINARY_FINGERPRINT = "1a4f2bc336957c611fa0614754c1a5db056c9d49833e549835dbda83cd539d53"
TRIALS_FINGERPRINT = "cee90a0e8d99149b8e07d2388186118d7daf4ee4caf79381a383f1baec9e82de"


def read_wren_survey(*wren_counts, **layout):
    return read_test_survey({"responses": "wren:owl"} | layout, visits=VISITS_TEMPLATE.format(*wren_counts))


def load_version_1_survey(name):
    return Survey.from_bytes((Path(__file__).parent / f"fixtures/survey_version_1_{name}.npz").read_bytes())


def get_stored_values(survey):
    matrix = survey.observations.detection_response.matrix
    return [matrix.get_row(index).tolist() for index in range(len(survey.species))]


@pytest.mark.parametrize("visit_count", [1, 255, 256, 257, 3000])
def test_sparse_rows_round_trip(visit_count):
    rng = np.random.default_rng(0)
    probabilities = [(0, 1, 0), (1, 0, 0), (0, 0, 1), (0.998, 0.001, 0.001), (0.3, 0.3, 0.4)]
    dense = np.array([rng.choice([NOT_RECORDED, 0, 300], visit_count, p=row) for row in probabilities])
    contents = ObservationSet.from_dense(dense, np.full(visit_count, 300)).to_archive_contents()
    observations = ObservationSet.from_archive_contents(contents)
    np.testing.assert_array_equal(observations.get_detections(range(5)), dense, strict=True)
    assert observations.count_detections() == dense.clip(0).sum(axis=1).tolist()


@pytest.mark.parametrize("fill_value", [0, NOT_RECORDED])
def test_zeros_and_unrecorded_cells_are_not_stored(fill_value):
    dense = np.full((2, 100_000), fill_value, np.int8)
    dense[:, ::5000] = 1
    _, arrays = ObservationSet.from_dense(dense, None).to_archive_contents()
    assert sum(array.nbytes for array in arrays.values()) < dense.nbytes / 100


def test_counts_are_stored_as_given_and_clipped_in_detections():
    survey = Survey.from_bytes(read_wren_survey(3, 40_000).to_bytes())
    response = survey.observations.detection_response
    assert (response.type, response.may_be_clipped) == (ResponseType.COUNT, False)
    assert get_stored_values(survey) == [[3, 0, 40_000], [0, -1, 1]]
    expected = np.array([[0, -1, 1], [1, 0, 1]], np.int8)
    np.testing.assert_array_equal(survey.get_detections(["owl", "wren"]), expected, strict=True)
    assert survey.counts.detections == 3
    assert any(note.startswith("2 counts above 1 are stored as given.") for note in survey.notes)


def test_count_above_maximum_is_rejected():
    assert "exceeds the maximum" in capture_input_error(read_wren_survey, 3, "1e30").message


def test_counts_determine_fingerprint_export_and_diff():
    survey, other_survey = read_wren_survey(3, 200), read_wren_survey(3, 201)
    assert len({survey.fingerprint, other_survey.fingerprint, BINARY_FINGERPRINT}) == 3
    assert read_test_survey(archive=TidyTables.from_survey(survey).to_zip()).fingerprint == survey.fingerprint
    assert diff_surveys(survey, other_survey)["visits"].changed_columns == ["wren"]


def test_subset_keeps_counts_and_replacement_keeps_trials():
    subset = read_wren_survey(3, 200).select_subset(("wren",), np.array([0, 2]))
    assert get_stored_values(subset) == [[3, 200]]
    survey = read_wren_survey(3, 200, trials=300).replace_detections(np.full((2, 3), 7))
    assert (survey.get_detections().tolist(), survey.trials.tolist()) == ([[7] * 3] * 2, [300] * 3)


@pytest.mark.parametrize(
    ("name", "survey", "fingerprint", "response_type", "may_be_clipped"),
    [
        ("binary", read_wren_survey(1, 1), BINARY_FINGERPRINT, ResponseType.BINARY, True),
        ("counts", read_wren_survey(1, 1), BINARY_FINGERPRINT, ResponseType.BINARY, True),
        ("trials", read_wren_survey(3, 200, trials=300), TRIALS_FINGERPRINT, ResponseType.BINOMIAL, False),
    ],
)
def test_version_1_is_migrated_with_same_fingerprint(
    name, survey, fingerprint, response_type, may_be_clipped
):
    migrated = load_version_1_survey(name)
    assert survey.fingerprint == fingerprint
    for loaded in (migrated, Survey.from_bytes(migrated.to_bytes())):
        response = loaded.observations.detection_response
        assert (response.type, response.may_be_clipped) == (response_type, may_be_clipped)
        assert loaded.fingerprint == fingerprint
        np.testing.assert_array_equal(loaded.get_detections(), survey.get_detections(), strict=True)


def test_edit_keeps_clipped_mark():
    edits = DatasetEdits(tables={"visits": {"delete": [{"site": "A", "season": 1, "visit": 2}]}})
    _, edited = edits.apply_edits(None, load_version_1_survey("counts"), Limits())
    assert edited.observations.detection_response.may_be_clipped


@pytest.mark.parametrize(
    ("records", "expected", "has_duplicate_note"),
    [
        ("site,visit,species\nA,1,owl\nA,1,owl\n", [[1, 0]], False),
        ("site,visit,species,count\nA,1,owl,300\nA,2,owl,1\n", [[300, 1]], False),
        ("site,visit,species,count\nA,1,owl,5\nA,1,owl,2\nA,2,owl,0\n", [[5, 0]], True),
    ],
)
def test_records_store_only_stated_counts(records, expected, has_duplicate_note):
    survey = read_test_survey(visits="site,visit\nA,1\nA,2\n", detections=records)
    assert get_stored_values(survey) == expected
    assert any("largest count" in note for note in survey.notes) == has_duplicate_note


def test_mark_state_codes_are_not_counts():
    survey = read_test_survey({"missing": [9]}, histories="120 1;\n092 1;\n")
    assert get_stored_values(survey) == [[1, 1, 0, 0, 1]]
    assert "missing-value code" in capture_input_error(read_test_survey, histories="190 1;\n001 1;\n").message
