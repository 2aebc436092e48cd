"""Long polling for completion with the `wait` query parameter."""

import asyncio
import contextlib
import time
from collections.abc import Callable
from functools import partial
from typing import Annotated, Protocol

from fastapi import Query
from fastapi.concurrency import run_in_threadpool

from occupancy_api.dependencies import RequestContext
from occupancy_core.database.tables import UNFINISHED_STATUSES
from occupancy_core.jobs.repository import JobKind, JobRecord, get_job

# Polling covers completions that send no notification: a job failed on lease expiry, or a notification lost
# during an outage.
POLL_INTERVAL_SECONDS = 1.0


WaitSeconds = Annotated[
    float,
    Query(
        ge=0,
        le=3600,
        description="Maximum number of seconds to wait for the job to finish before responding.",
    ),
]


class _HasStatus(Protocol):
    @property
    def status(self) -> str: ...


async def wait_for_job(
    context: RequestContext, kind: JobKind, job_id: str, timeout_seconds: float
) -> JobRecord:
    return await wait_for_completion(
        context, job_id, partial(get_job, context.project, kind, job_id), timeout_seconds
    )


async def wait_for_completion[Record: _HasStatus](
    context: RequestContext, record_id: str, read_record: Callable[[], Record], timeout_seconds: float
) -> Record:
    """Return the record of a job or schedule run on completion, timeout or server shutdown."""
    deadline = time.monotonic() + timeout_seconds
    completion_event = asyncio.Event()
    notify_completion = partial(asyncio.get_running_loop().call_soon_threadsafe, completion_event.set)
    with context.project.database.completion_notifier.watch_completion(record_id, notify_completion):
        while True:
            completion_event.clear()
            record = await run_in_threadpool(read_record)
            remaining_seconds = deadline - time.monotonic()
            if (
                record.status not in UNFINISHED_STATUSES
                or remaining_seconds <= 0
                or context.shutdown_event.is_set()
            ):
                return record
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(completion_event.wait(), min(remaining_seconds, POLL_INTERVAL_SECONDS))
