"""Schedule storage: create, read, update, pause and delete."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

import sqlalchemy as sa
from pydantic import BaseModel, Field

from occupancy_core.auth.projects import ProjectScope
from occupancy_core.database.queries import (
    IdempotencyRecord,
    create_idempotently,
    fetch_page,
    fetch_required_row,
    get_resource_row,
)
from occupancy_core.database.tables import UNFINISHED_STATUSES, JobStatus, jobs, run_jobs, runs, schedules
from occupancy_core.datasets.repository import get_dataset_record, get_latest_dataset_version
from occupancy_core.errors import NotFoundError
from occupancy_core.jobs.repository import complete_jobs
from occupancy_core.schedules.definition import ScheduleDefinition, compute_run_digest

MAX_SCHEDULE_COUNT = 1000
OVERDUE_THRESHOLD = timedelta(hours=1)


class Schedule(BaseModel):
    id: str
    created_at: datetime
    # Untyped JSON, so that a stored schedule stays readable if request validation becomes stricter.
    definition: dict[str, Any] = Field(description="The submitted definition, with defaults filled in.")
    paused: bool
    next_run_at: datetime | None
    published_run: str | None
    stale: bool = Field(description="Whether the published results may not reflect the current data.")
    stale_reason: str | None


def create_schedule_record(
    project: ProjectScope,
    validate_definition: Callable[[], ScheduleDefinition],
    idempotency: IdempotencyRecord | None,
) -> Schedule:
    def store_schedule(resource_columns: dict[str, Any]) -> None:
        definition = validate_definition()
        values = {
            "definition": definition.model_dump(mode="json"),
            "next_slot": _compute_next_slot(definition),
            "scalings": {},
        }
        with project.database.begin_transaction() as connection:
            project.check_row_quota(connection, schedules, MAX_SCHEDULE_COUNT)
            connection.execute(schedules.insert().values(**resource_columns, **values))

    return get_schedule_record(project, create_idempotently(project, schedules, idempotency, store_schedule))


def get_schedule_record(project: ProjectScope, schedule_id: str) -> Schedule:
    return _build_schedule(project, get_resource_row(project, schedules, schedule_id, "schedule"))


def list_schedule_records(
    project: ProjectScope, limit: int, cursor: str | None
) -> tuple[list[Schedule], str | None]:
    rows, next_cursor = fetch_page(project, schedules.select(), limit, cursor)
    return [_build_schedule(project, row) for row in rows], next_cursor


def update_schedule_definition(
    project: ProjectScope, schedule_id: str, definition: ScheduleDefinition
) -> Schedule:
    """Replace the definition. A run that has already started keeps the previous definition."""
    next_slot = sa.case((schedules.c.next_slot.is_(None), None), else_=_compute_next_slot(definition))
    return _update_schedule(
        project, schedule_id, definition=definition.model_dump(mode="json"), next_slot=next_slot
    )


def mark_schedule_paused(project: ProjectScope, schedule_id: str) -> Schedule:
    return _update_schedule(project, schedule_id, next_slot=None)


def mark_schedule_active(project: ProjectScope, schedule_id: str) -> Schedule:
    """Resume the schedule. Runs that were due while it was paused are skipped."""
    next_slot = _compute_next_slot(
        ScheduleDefinition.model_validate(get_schedule_record(project, schedule_id).definition)
    )
    return _update_schedule(
        project, schedule_id, next_slot=sa.func.coalesce(schedules.c.next_slot, next_slot)
    )


def delete_schedule_record(project: ProjectScope, schedule_id: str) -> None:
    """Delete the schedule and its runs, and cancel their unfinished jobs. Fits and datasets are kept."""
    schedule_filter = project.build_row_filter(schedules, schedule_id)
    run_job_ids = sa.select(run_jobs.c.job_id).join(runs).where(runs.c.schedule_id == schedule_id)
    unfinished_jobs = jobs.update().where(jobs.c.id.in_(run_job_ids), jobs.c.status.in_(UNFINISHED_STATUSES))
    with project.database.begin_transaction() as connection:
        fetch_required_row(
            connection, sa.select(schedules.c.id).where(schedule_filter).with_for_update(), "schedule"
        )
        complete_jobs(connection, project.database, unfinished_jobs, JobStatus.CANCELLED)
        connection.execute(schedules.delete().where(schedule_filter))


def _compute_next_slot(definition: ScheduleDefinition) -> float:
    return definition.compute_next_run_time(datetime.now(UTC)).timestamp()


def _update_schedule(project: ProjectScope, schedule_id: str, **values: Any) -> Schedule:
    statement = (
        schedules.update()
        .where(project.build_row_filter(schedules, schedule_id))
        .values(**values)
        .returning(schedules)
    )
    with project.database.begin_transaction() as connection:
        row = fetch_required_row(connection, statement, "schedule")
    return _build_schedule(project, row)


def _find_stale_reason(project: ProjectScope, row: sa.Row[Any]) -> str | None:
    """Return why the published run is out of date, as far as is detectable without reading a source."""
    try:
        run = get_resource_row(project, runs, row.published_run or "", "run")
        fingerprint = get_dataset_record(project, run.dataset_id).fingerprint
        if compute_run_digest(row.definition, fingerprint) != run.digest:
            return "The schedule's model or analyses have changed since the published run."
        dataset_id = row.definition["dataset"]
        if dataset_id and get_latest_dataset_version(project, dataset_id).fingerprint != fingerprint:
            return "The dataset has changed since the published run."
    except NotFoundError:
        # No run is published, or a newer run has just replaced it.
        pass
    return None


def _build_schedule(project: ProjectScope, row: sa.Row[Any]) -> Schedule:
    reason = row.stale_reason or _find_stale_reason(project, row)
    if row.next_slot is None:
        reason = reason or "The schedule is paused."
    elif row.next_slot < datetime.now(UTC) - OVERDUE_THRESHOLD:
        reason = (
            f"The run due at {row.next_slot:%Y-%m-%d %H:%M} UTC has not started. "
            "Either no worker is running, or the previous run is still in progress."
        )
    derived_fields = {
        "paused": row.next_slot is None,
        "next_run_at": row.next_slot,
        "stale": bool(reason),
        "stale_reason": reason,
    }
    return Schedule.model_validate(row._asdict() | derived_fields)
