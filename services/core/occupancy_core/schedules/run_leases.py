"""Worker-side leases on schedule runs. Each phase is claimed like a job and commits atomically."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import sqlalchemy as sa

from occupancy_core.auth.projects import ProjectScope
from occupancy_core.database.connection import Database
from occupancy_core.database.queries import build_resource_columns
from occupancy_core.database.tables import UNFINISHED_STATUSES, jobs, run_jobs, runs, schedules
from occupancy_core.jobs.repository import JobSubmission, insert_job
from occupancy_core.schedules.runs import RunPhase, RunStatus
from occupancy_core.webhooks.repository import enqueue_event

TransactionCallback = Callable[[sa.Connection], None]
# Maps a job id to its submission and, for an analysis, its digest.
JobSubmissionsById = Mapping[str, tuple[JobSubmission, str | None]]


@dataclass(frozen=True)
class RunLease:
    """A claim on one phase of a run. Each method returns whether the lease was still held."""

    project: ProjectScope
    duration_seconds: float
    run: sa.Row[Any]

    def renew_lease(self) -> bool:
        return self._update_if_held(
            {"lease_expires_at": self.project.database.current_time + self.duration_seconds}
        )

    def release_lease(self) -> bool:
        return self._update_if_held({"lease_expires_at": None, "attempt": runs.c.attempt + 1})

    def advance_phase(
        self,
        phase: RunPhase,
        new_jobs: JobSubmissionsById,
        store_inputs: TransactionCallback | None = None,
        **values: Any,
    ) -> bool:
        """Move the run to `phase` and queue `new_jobs`. The phase can be claimed once they have completed."""

        def insert_jobs(connection: sa.Connection) -> None:
            for job_id, (submission, digest) in new_jobs.items():
                insert_job(
                    connection,
                    build_resource_columns(self.project) | {"id": job_id},
                    submission,
                    digest,
                )
                connection.execute(run_jobs.insert().values(run_id=self.run.id, job_id=job_id))

        return self._update_if_held(
            values | {"phase": phase, "lease_expires_at": None, "lapses": 0}, store_inputs, insert_jobs
        )

    def complete_run(
        self, status: RunStatus, message: str, schedule_values: dict[str, Any], **values: Any
    ) -> bool:
        """Set the run's terminal `status`, write `schedule_values` to its schedule, and enqueue webhooks."""
        run, database = self.run, self.project.database

        def publish_outcome(connection: sa.Connection) -> None:
            connection.execute(
                schedules.update().where(schedules.c.id == run.schedule_id).values(**schedule_values)
            )
            event_data = {
                "id": run.id,
                "schedule": run.schedule_id,
                "location": f"/v1/schedules/{run.schedule_id}/runs/{run.id}",
            }
            enqueue_event(connection, self.project, f"run.{status}", event_data)

        completion_values = {
            "active": None,
            "phase": None,
            "lease_expires_at": None,
            "finished_at": database.current_time,
        }
        is_held = self._update_if_held(
            values | completion_values | {"status": status, "message": message}, None, publish_outcome
        )
        database.completion_notifier.publish_completion(run.id)
        return is_held

    def _update_if_held(
        self,
        values: dict[str, Any],
        before_update: TransactionCallback | None = None,
        after_update: TransactionCallback | None = None,
    ) -> bool:
        lease_filters = (
            runs.c.id == self.run.id,
            runs.c.attempt == self.run.attempt,
            runs.c.lease_expires_at.is_not(None),
        )
        with self.project.database.begin_transaction() as connection:
            # Lock the schedule before the run. Deletion uses the same order, which prevents deadlock.
            connection.execute(
                sa.select(schedules.c.id).where(schedules.c.id == self.run.schedule_id).with_for_update()
            )
            if connection.scalar(sa.select(runs.c.id).where(*lease_filters).with_for_update()) is None:
                return False
            if before_update:
                before_update(connection)
            connection.execute(runs.update().where(*lease_filters).values(**values))
            if after_update:
                after_update(connection)
            return True


def claim_run(database: Database, lease_seconds: float) -> RunLease | None:
    """Claim the oldest active run that has no unfinished jobs and no unexpired lease."""
    has_unfinished_jobs = sa.exists().where(
        run_jobs.c.run_id == runs.c.id, run_jobs.c.job_id == jobs.c.id, jobs.c.status.in_(UNFINISHED_STATUSES)
    )
    is_unleased = sa.or_(runs.c.lease_expires_at.is_(None), runs.c.lease_expires_at < database.current_time)
    claimable_runs = sa.select(runs.c.id, runs.c.attempt).where(
        runs.c.active.is_not(None), is_unleased, ~has_unfinished_jobs
    )
    with database.open_connection() as connection:
        if (candidate := connection.execute(claimable_runs.order_by(runs.c.id).limit(1)).first()) is None:
            return None
    statement = (
        runs.update()
        .where(
            runs.c.id == candidate.id,
            runs.c.attempt == candidate.attempt,
            runs.c.active.is_not(None),
            is_unleased,
            ~has_unfinished_jobs,
        )
        .values(
            status=RunStatus.RUNNING,
            attempt=runs.c.attempt + 1,
            lapses=runs.c.lapses + sa.case((runs.c.lease_expires_at.is_(None), 0), else_=1),
            lease_expires_at=database.current_time + lease_seconds,
        )
    )
    with database.begin_transaction() as connection:
        row = connection.execute(statement.returning(runs)).first()
    return RunLease(ProjectScope(database, row.project), lease_seconds, row) if row else None
