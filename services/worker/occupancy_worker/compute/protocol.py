"""Messages between a supervisor and its compute process: a JSON header and named binary attachments.

Only `send_bytes` and `recv_bytes` are used, so nothing is pickled.
"""

import json
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from occupancy_core.jobs.payloads import JobPayload
from occupancy_models.limits import Limits

Attachments = dict[str, bytes]


class _Header(BaseModel):
    model_config = ConfigDict(ser_json_inf_nan="constants")


class Configure(_Header):
    """The supervisor's first message."""

    type: Literal["configure"] = "configure"
    limits: Limits
    cache_dir: Path
    compile_ahead: bool


class RunJob(_Header):
    """Each later message of the supervisor. Its attachments are those of JobInputs."""

    type: Literal["run_job"] = "run_job"
    payload: JobPayload = Field(discriminator="kind")
    dataset_ids_by_fit: dict[str, str]
    time_limit: float


class ProcessReady(_Header):
    type: Literal["ready"] = "ready"
    has_gpu: bool


class JobProgress(_Header):
    type: Literal["progress"] = "progress"
    phase: str
    fraction: float


class JobSucceeded(_Header):
    """The JSON to store. The attachments are "content", and "dataset" if `dataset_summary` is set."""

    type: Literal["succeeded"] = "succeeded"
    result: dict[str, Any]
    dataset_summary: dict[str, Any] | None = None


class JobRejected(_Header):
    type: Literal["rejected"] = "rejected"
    message: str


class ProcessExited(_Header):
    """Never sent: the supervisor's reader thread queues it at the end of the stream."""

    type: Literal["exited"] = "exited"


Header = Configure | RunJob | ProcessReady | JobProgress | JobSucceeded | JobRejected | ProcessExited
Message = tuple[Header, Attachments]
_HEADER_ADAPTER: TypeAdapter[Header] = TypeAdapter(Annotated[Header, Field(discriminator="type")])


def write_message(connection: Connection, header: Header, attachments: Attachments | None = None) -> None:
    """Send one frame with the header and the attachment names, and then one frame for each attachment."""
    attachments = attachments or {}
    connection.send_bytes(json.dumps([header.model_dump(mode="json"), list(attachments)]).encode())
    for content in attachments.values():
        connection.send_bytes(content)


def read_message(connection: Connection) -> Message | None:
    """Read one message. Return None at end of stream, including in the middle of a message."""
    try:
        header, attachment_names = json.loads(connection.recv_bytes())
        attachments = {name: connection.recv_bytes() for name in attachment_names}
    except EOFError, OSError:
        return None
    return _HEADER_ADAPTER.validate_python(header), attachments
