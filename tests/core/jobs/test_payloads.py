import json
import math

import pytest
from pydantic import ValidationError

from occupancy_core.jobs.payloads import parse_payload
from occupancy_models.analyses.latent_states import LatentStateRequest
from occupancy_models.spec.request import FitRequest

FIT_REQUEST = FitRequest(model={"species": ["wren"]}).model_dump(mode="json")
TRANSFORM_STATE = {"wren": {"occupancy": {"habitat": {"levels": ["bog", "fen"]}}}}


@pytest.mark.parametrize(
    "schedule_fields",
    [{}, {"scalings": {"wren": {}}, "tuned_by": None}, {"scalings": TRANSFORM_STATE, "tuned_by": "previous"}],
    ids=["direct", "first_run", "later_run"],
)
def test_fit_payload_preserves_stored_json(schedule_fields):
    columns = {"kind": "fit", "dataset_id": "dataset", "request": FIT_REQUEST | schedule_fields, "fits": []}
    payload = parse_payload(columns)
    assert payload.transform_state == schedule_fields.get("scalings")
    assert payload.previous_fit_id == schedule_fields.get("tuned_by")
    assert json.dumps(payload.to_columns()) == json.dumps(columns)


def test_analysis_payload_preserves_stored_json_and_rejects_unknown_analysis():
    request = LatentStateRequest(quantity="occupied_sites")
    columns = {
        "kind": "analysis",
        "analysis": "states",
        "request": request.model_dump(mode="json"),
        "dataset_id": None,
        "fits": ["fit"],
    }
    payload = parse_payload(columns)
    assert (payload.request, payload.to_columns()) == (request, columns)
    with pytest.raises(ValidationError, match="analysis='unknown' is not supported"):
        parse_payload(columns | {"analysis": "unknown"})


def test_analysis_payload_preserves_non_finite_values():
    request = {"rows": [{"elev": math.inf}]}
    columns = {
        "kind": "analysis",
        "analysis": "predictions",
        "dataset_id": None,
        "request": request,
        "fits": ["fit"],
    }
    assert parse_payload(columns).to_columns()["request"]["rows"] == request["rows"]
