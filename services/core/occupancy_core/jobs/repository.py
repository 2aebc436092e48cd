"""Submit, read, cancel and delete jobs. The worker side is in `leases`."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import BaseModel

from occupancy_core.auth.projects import ProjectScope
from occupancy_core.database.connection import Database
from occupancy_core.database.queries import (
    IdempotencyRecord,
    create_idempotently,
    fetch_page,
    fetch_required_row,
    read_chunks,
    write_chunks,
)
from occupancy_core.database.tables import (
    UNFINISHED_STATUSES,
    JobStatus,
    job_chunks,
    job_fits,
    jobs,
    upload_chunks,
)
from occupancy_core.errors import ConflictError, QuotaExceededError
from occupancy_core.jobs.payloads import AnalysisPayload, JobPayload
from occupancy_core.jobs.routing import Queue
from occupancy_core.webhooks.repository import enqueue_event

MAX_ATTEMPTS = 3


class JobKind(StrEnum):
    FIT = "fit"
    ANALYSIS = "analysis"


class JobFailure(BaseModel):
    code: Literal["time_limit", "bad_input", "crashed", "not_stored"]
    message: str


class JobRecord(BaseModel):
    """A row of `jobs`. `request` and `result` are the stored JSON, which responses return unchanged."""

    id: str
    status: JobStatus
    usable: bool | None
    queue: Queue
    progress: float
    phase: str | None
    dataset_id: str | None
    analysis: str | None
    fits: list[str]
    request: dict[str, Any]
    attempt: int
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    error: JobFailure | None
    result: dict[str, Any] | None = None  # omitted by `list_jobs`


@dataclass(frozen=True)
class JobSubmission:
    """A validated job that is ready to be queued."""

    payload: JobPayload
    time_limit: float
    queue: Queue = Queue.SHORT
    upload: bytes = b""


def submit_job(
    project: ProjectScope,
    validate_submission: Callable[[], JobSubmission],
    idempotency: IdempotencyRecord | None,
    max_queued_jobs: int,
    digest: str | None = None,
) -> str:
    """Queue the job that `validate_submission` returns, and return its id.

    An existing job with the same `digest` is reused, unless it failed or was cancelled.
    """
    database = project.database

    def find_equivalent_job() -> str | None:
        query = sa.select(jobs.c.id).where(
            project.build_project_filter(jobs),
            jobs.c.digest == digest,
            jobs.c.status.in_([*UNFINISHED_STATUSES, JobStatus.SUCCEEDED]),
        )
        with database.open_connection() as connection:
            job_id: str | None = connection.scalar(query.order_by(jobs.c.id).limit(1))
        return job_id

    def store_job(resource_columns: dict[str, Any]) -> None:
        submission = validate_submission()
        with database.begin_transaction() as connection:
            check_queue_quota(connection, project, max_queued_jobs)
            insert_job(connection, resource_columns, submission, digest)

    try:
        return create_idempotently(
            project, jobs, idempotency, store_job, find_equivalent_job if digest else lambda: None
        )
    except sa.exc.IntegrityError:
        raise ConflictError("The dataset or fit was deleted while the request was being validated.") from None


def check_queue_quota(connection: sa.Connection, project: ProjectScope, max_queued_jobs: int) -> None:
    if project.count_rows(connection, jobs, jobs.c.status.in_(UNFINISHED_STATUSES)) >= max_queued_jobs:
        raise QuotaExceededError(
            f"The project has reached its maximum of {max_queued_jobs:,} unfinished jobs. "
            "Wait for jobs to complete, or increase OCCUPANCY_MAX_QUEUED_JOBS."
        )


def insert_job(
    connection: sa.Connection, resource_columns: dict[str, Any], submission: JobSubmission, digest: str | None
) -> None:
    payload = submission.payload
    values = resource_columns | payload.to_columns()
    values |= {"time_limit": submission.time_limit, "queue": submission.queue}
    initial_columns = {"status": JobStatus.QUEUED, "progress": 0, "attempt": 0, "max_attempts": MAX_ATTEMPTS}
    connection.execute(jobs.insert().values(**values, **initial_columns, digest=digest))
    write_chunks(connection, upload_chunks, resource_columns["id"], submission.upload)
    for fit_id in payload.fit_ids if isinstance(payload, AnalysisPayload) else ():
        connection.execute(job_fits.insert().values(job_id=resource_columns["id"], fit_id=fit_id))


def complete_jobs(
    connection: sa.Connection, database: Database, statement: sa.Update, status: JobStatus, **values: Any
) -> list[str]:
    """Set the terminal `status` of the jobs that `statement` matches, and return their ids.

    Every completion must use this function, because it also enqueues the webhook events.
    """
    result = values.get("result") or {}
    usable = result.get("verdict", result).get("usable")
    completion_statement = statement.values(
        status=status,
        usable=usable,
        finished_at=database.current_time,
        lease_expires_at=None,
        phase=None,
        **values,
    )
    completed_jobs = connection.execute(
        completion_statement.returning(jobs.c.id, jobs.c.project, jobs.c.kind, jobs.c.analysis)
    ).all()
    for job in completed_jobs:
        event_data = {
            "id": job.id,
            "kind": job.analysis or job.kind,
            "usable": usable,
            "location": f"/v1/{'fits' if job.kind == JobKind.FIT else 'analyses'}/{job.id}",
        }
        enqueue_event(connection, ProjectScope(database, job.project), f"job.{status}", event_data)
    return [job.id for job in completed_jobs]


def get_job(project: ProjectScope, kind: JobKind, job_id: str) -> JobRecord:
    with project.database.open_connection() as connection:
        query = jobs.select().where(_build_job_filter(project, kind, job_id))
        return JobRecord.model_validate(fetch_required_row(connection, query, kind)._asdict())


def list_jobs(
    project: ProjectScope,
    kind: JobKind,
    limit: int,
    cursor: str | None,
    dataset_id: str | None = None,
    status: JobStatus | None = None,
    fit_id: str | None = None,
) -> tuple[list[JobRecord], str | None]:
    query = sa.select(*(column for column in jobs.c if column is not jobs.c.result)).where(
        jobs.c.kind == kind
    )
    for column, required_value in ((jobs.c.dataset_id, dataset_id), (jobs.c.status, status)):
        query = query if required_value is None else query.where(column == required_value)
    if fit_id:
        query = query.where(jobs.c.id.in_(_select_analysis_ids(fit_id)))
    rows, next_cursor = fetch_page(project, query, limit, cursor)
    return [JobRecord.model_validate(row._asdict()) for row in rows], next_cursor


def get_succeeded_job(project: ProjectScope, kind: JobKind, job_id: str) -> JobRecord:
    job = get_job(project, kind, job_id)
    if job.status != JobStatus.SUCCEEDED:
        raise ConflictError(f"The {kind} has no result: its status is {job.status}.")
    return job


def get_fit_dataset_id(project: ProjectScope, fit_id: str) -> str:
    with project.database.open_connection() as connection:
        query = sa.select(jobs.c.dataset_id).where(_build_job_filter(project, JobKind.FIT, fit_id))
        return str(fetch_required_row(connection, query, JobKind.FIT).dataset_id)


def read_job_output(project: ProjectScope, kind: JobKind, job_id: str) -> bytes:
    """Return the binary output, such as posterior draws, that a succeeded job stored with its result."""
    get_succeeded_job(project, kind, job_id)
    return read_chunks(project.database, job_chunks, job_id, kind)


def cancel_job(project: ProjectScope, kind: JobKind, job_id: str) -> None:
    """Cancel the job unless it has completed. Its worker detects this at the next heartbeat."""
    statement = jobs.update().where(
        _build_job_filter(project, kind, job_id), jobs.c.status.in_(UNFINISHED_STATUSES)
    )
    with project.database.begin_transaction() as connection:
        cancelled_ids = complete_jobs(connection, project.database, statement, JobStatus.CANCELLED)
    if cancelled_ids:
        project.database.completion_notifier.publish_completion(job_id)


def delete_job(project: ProjectScope, kind: JobKind, job_id: str) -> None:
    try:
        with project.database.begin_transaction() as connection:
            delete_job_rows(connection, project, kind, job_id)
    except sa.exc.IntegrityError:
        raise ConflictError(
            f"The {kind} belongs to a schedule run and is deleted only with that run."
        ) from None


def delete_job_rows(connection: sa.Connection, project: ProjectScope, kind: JobKind, job_id: str) -> None:
    """Delete the job, and the analyses of a fit, in the caller's transaction."""
    # The lock prevents the insertion of a new analysis between the two deletions.
    fetch_required_row(
        connection,
        sa.select(jobs.c.id).where(_build_job_filter(project, kind, job_id)).with_for_update(),
        kind,
    )
    connection.execute(jobs.delete().where(jobs.c.id.in_(_select_analysis_ids(job_id))))
    connection.execute(jobs.delete().where(jobs.c.id == job_id))


def _select_analysis_ids(fit_id: str) -> sa.Select[Any]:
    return sa.select(job_fits.c.job_id).where(job_fits.c.fit_id == fit_id)


def _build_job_filter(project: ProjectScope, kind: JobKind, job_id: str) -> sa.ColumnElement[bool]:
    return sa.and_(project.build_row_filter(jobs, job_id), jobs.c.kind == kind)
