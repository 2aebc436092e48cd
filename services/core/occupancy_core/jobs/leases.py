"""Worker-side job leases. The attempt number is a fencing token: a claim increments it.

Every later write must match it, so a worker that lost its lease through cancellation or expiry cannot modify
the job, and a job has at most one result.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, NamedTuple

import sqlalchemy as sa

from occupancy_core.auth.projects import ProjectScope
from occupancy_core.database.connection import Database
from occupancy_core.database.queries import build_resource_columns, read_chunks, write_chunks
from occupancy_core.database.tables import JobStatus, job_chunks, jobs, upload_chunks
from occupancy_core.datasets.repository import SerialisedDataset, insert_dataset, read_survey_bytes
from occupancy_core.jobs.payloads import FitPayload, JobPayload, parse_payload
from occupancy_core.jobs.repository import JobFailure, JobKind, complete_jobs, get_fit_dataset_id
from occupancy_core.jobs.routing import Queue

ATTEMPTS_EXHAUSTED_FAILURE = JobFailure(
    code="crashed",
    message="The job crashed on every attempt. The worker may be out of memory; see its log for the cause.",
)
_REQUEUE_VALUES = {"status": JobStatus.QUEUED, "progress": 0, "lease_expires_at": None, "phase": None}

TransactionCallback = Callable[[sa.Connection], None]


class JobInputs(NamedTuple):
    """Everything that the compute process needs for a job."""

    payload: JobPayload
    dataset_ids_by_fit: dict[str, str]
    attachments: dict[str, bytes]  # datasets and fits by id, "table" and "previous_fit"


@dataclass(frozen=True)
class JobLease:
    """A claim on one attempt of a job. Methods that write return whether the lease was still held."""

    project: ProjectScope
    duration_seconds: float
    job_id: str
    attempt: int
    queue: str
    time_limit: float
    payload_columns: Mapping[str, Any]

    @property
    def database(self) -> Database:
        return self.project.database

    def load_inputs(self) -> JobInputs:
        """Parse the payload and read the datasets, fits and uploaded table that it references.

        Raises ValidationError for an invalid payload, and NotFoundError if an input has been deleted.
        """
        payload = parse_payload(self.payload_columns)
        attachments = {"table": read_chunks(self.database, upload_chunks, self.job_id)}
        dataset_ids_by_fit = {}
        if not isinstance(payload, FitPayload):
            for fit_id in payload.fit_ids:
                dataset_ids_by_fit[fit_id] = get_fit_dataset_id(self.project, fit_id)
                attachments[fit_id] = read_chunks(self.database, job_chunks, fit_id, JobKind.FIT)
        elif payload.previous_fit_id:
            # Empty if that fit has been deleted, in which case the job runs without a warm start.
            attachments["previous_fit"] = read_chunks(self.database, job_chunks, payload.previous_fit_id)
        for dataset_id in filter(None, {payload.dataset_id, *dataset_ids_by_fit.values()}):
            attachments[dataset_id] = read_survey_bytes(self.project, dataset_id)
        return JobInputs(payload, dataset_ids_by_fit, attachments)

    def renew_lease(self, phase: str, progress: float) -> bool:
        return self._update_if_held(
            lease_expires_at=self.database.current_time + self.duration_seconds,
            phase=phase,
            progress=progress,
        )

    def record_success(
        self, result: dict[str, Any], content: bytes, dataset: SerialisedDataset | None = None
    ) -> bool:
        """Store `result` and the binary `content`. A `dataset` that the job produced gets the job's id."""

        def store_output(connection: sa.Connection) -> None:
            write_chunks(connection, job_chunks, self.job_id, content)
            connection.execute(upload_chunks.delete().where(upload_chunks.c.owner_id == self.job_id))
            if dataset:
                insert_dataset(
                    connection, build_resource_columns(self.project) | {"id": self.job_id}, dataset
                )

        return self._complete_if_held(
            JobStatus.SUCCEEDED,
            store_output,
            result=result | ({"dataset": self.job_id} if dataset else {}),
            progress=1,
        )

    def record_failure(self, error: JobFailure) -> bool:
        return self._complete_if_held(JobStatus.FAILED, error=error.model_dump())

    def release_lease(self, queue: Queue | None = None) -> bool:
        """Requeue the job, optionally in another `queue`, without using up an attempt."""
        return self._update_if_held(
            **_REQUEUE_VALUES, max_attempts=jobs.c.max_attempts + 1, queue=queue or jobs.c.queue
        )

    def expire_lease(self) -> bool:
        """Expire the lease after a crash. `requeue_expired_jobs` then retries or fails the job."""
        return self._update_if_held(lease_expires_at=self.database.current_time - 1)

    @property
    def _fenced_update(self) -> sa.Update:
        return jobs.update().where(
            jobs.c.id == self.job_id, jobs.c.attempt == self.attempt, jobs.c.status == JobStatus.RUNNING
        )

    def _complete_if_held(
        self, status: JobStatus, store_output: TransactionCallback | None = None, **values: Any
    ) -> bool:
        with self.database.begin_transaction() as connection:
            is_held = bool(complete_jobs(connection, self.database, self._fenced_update, status, **values))
            if is_held and store_output:
                store_output(connection)
        self.database.completion_notifier.publish_completion(self.job_id)
        return is_held

    def _update_if_held(self, **values: Any) -> bool:
        with self.database.begin_transaction() as connection:
            return bool(connection.execute(self._fenced_update.values(**values)).rowcount)


def has_queued_jobs(database: Database, job_filter: sa.ColumnElement[bool]) -> bool:
    with database.open_connection() as connection:
        return bool(
            connection.scalar(
                sa.select(jobs.c.id).where(jobs.c.status == JobStatus.QUEUED, job_filter).limit(1)
            )
        )


def claim_job(
    database: Database, lease_seconds: float, job_filter: sa.ColumnElement[bool] | None = None
) -> JobLease | None:
    """Claim the oldest queued job that matches `job_filter`. Return None if there is none."""
    is_claimable = sa.and_(jobs.c.status == JobStatus.QUEUED, sa.true() if job_filter is None else job_filter)
    oldest_job_id = (
        sa.select(jobs.c.id)
        .where(is_claimable)
        .order_by(jobs.c.id)
        .limit(1)
        .with_for_update(skip_locked=True)
    )
    statement = (
        jobs.update()
        .where(jobs.c.status == JobStatus.QUEUED, jobs.c.id == oldest_job_id.scalar_subquery())
        .values(
            status=JobStatus.RUNNING,
            attempt=jobs.c.attempt + 1,
            started_at=database.current_time,
            lease_expires_at=database.current_time + lease_seconds,
            phase="starting",
        )
        .returning(jobs)
    )
    with database.begin_transaction() as connection:
        row = connection.execute(statement).first()
    if row is None:
        return None
    project = ProjectScope(database, row.project)
    return JobLease(project, lease_seconds, row.id, row.attempt, row.queue, row.time_limit, row._asdict())


def requeue_expired_jobs(database: Database) -> list[str]:
    """Requeue jobs whose lease has expired and return their ids. Jobs with no attempts left fail."""
    # Locked rows are skipped, so that one stalled worker does not block the recovery of other jobs.
    job_ids = sa.select(jobs.c.id).with_for_update(skip_locked=True)
    expired_jobs = jobs.update().where(
        jobs.c.id.in_(
            job_ids.where(jobs.c.status == JobStatus.RUNNING, jobs.c.lease_expires_at < database.current_time)
        )
    )
    with database.begin_transaction() as connection:
        exhausted_jobs = expired_jobs.where(jobs.c.attempt >= jobs.c.max_attempts)
        complete_jobs(
            connection,
            database,
            exhausted_jobs,
            JobStatus.FAILED,
            error=ATTEMPTS_EXHAUSTED_FAILURE.model_dump(),
        )
        requeue_statement = expired_jobs.where(jobs.c.attempt < jobs.c.max_attempts).values(**_REQUEUE_VALUES)
        return sorted(connection.scalars(requeue_statement.returning(jobs.c.id)))
