import json
import math
from multiprocessing import Pipe

import pytest

from occupancy_core.jobs.payloads import FitPayload
from occupancy_core.jobs.submission import build_analysis_payload
from occupancy_models.analyses.latent_states import LatentStateRequest
from occupancy_worker.compute.protocol import JobSucceeded, RunJob, read_message, write_message

PAYLOADS = [
    FitPayload(dataset_id="dataset", request={"method": {"name": "mle"}}, transform_state={"wren": {}}),
    build_analysis_payload(LatentStateRequest(quantity="occupied_sites"), "fit"),
]


@pytest.mark.parametrize(
    "header",
    [
        *(RunJob(payload=payload, dataset_ids_by_fit={}, time_limit=60) for payload in PAYLOADS),
        JobSucceeded(result={"upper": math.inf}),
    ],
    ids=["fit", "analysis", "result"],
)
def test_message_round_trip_preserves_header_and_attachments(header):
    attachments = {"table": b"", "content": b"draws"}
    receiver, sender = Pipe(duplex=False)
    with receiver, sender:
        write_message(sender, header, attachments)
        received_header, received_attachments = read_message(receiver)
    assert received_header.model_dump() == header.model_dump()
    assert received_attachments == attachments


def test_truncated_message_is_end_of_stream():
    receiver, sender = Pipe(duplex=False)
    with sender:
        sender.send_bytes(json.dumps([{"type": "succeeded", "result": {}}, ["content"]]).encode())
    with receiver:
        assert read_message(receiver) is None
