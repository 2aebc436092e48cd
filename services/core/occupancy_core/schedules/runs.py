"""Start, read and pin schedule runs. The worker side is in `run_leases`."""

from datetime import datetime
from enum import StrEnum
from typing import Any, Literal

import sqlalchemy as sa
from pydantic import BaseModel, Field, ValidationError

from occupancy_core.auth.projects import ProjectScope, build_id_filter
from occupancy_core.database.connection import Database
from occupancy_core.database.queries import (
    IdempotencyRecord,
    build_resource_columns,
    create_idempotently,
    fetch_page,
    fetch_required_row,
    get_resource_row,
)
from occupancy_core.database.tables import runs, schedules
from occupancy_core.errors import ConflictError
from occupancy_core.jobs.repository import check_queue_quota
from occupancy_core.schedules.definition import ScheduleDefinition
from occupancy_models.data.versioning.diff import TableDiff
from occupancy_models.results.estimate_changes import EstimateChanges
from occupancy_models.spec.request import StrictModel

RunPhase = Literal["reading", "fitting", "analysing"]


class RunStatus(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    PUBLISHED = "published"
    SKIPPED = "skipped"
    UNUSABLE = "unusable"
    FAILED = "failed"


class RunOptions(StrictModel):
    force: bool = Field(False, description="Fit even if the data and the model are unchanged.")
    relearn: bool = Field(
        False,
        description="Also recompute covariate scaling and factor levels. Coefficients may change units.",
    )


class RunChanges(BaseModel):
    since: str = Field(description="The run that was published when this run started.")
    data: dict[str, TableDiff] = Field(description="The differences in each tidy table that changed.")
    estimates: EstimateChanges | None = None


class ScheduleRun(BaseModel):
    id: str
    schedule: str = Field(validation_alias="schedule_id")
    status: RunStatus
    phase: RunPhase | None
    slot: datetime | None = Field(description="The scheduled time. Null for a manually started run.")
    options: RunOptions
    created_at: datetime
    finished_at: datetime | None
    message: str | None
    dataset: str | None = Field(validation_alias="dataset_id")
    fit: str | None = Field(validation_alias="fit_id")
    analyses: dict[str, str] = Field(description="The job id of each analysis, by name.")
    changes: RunChanges | None
    pinned: bool


def start_manual_run(
    project: ProjectScope,
    schedule_id: str,
    options: RunOptions,
    idempotency: IdempotencyRecord | None,
    max_queued_jobs: int,
) -> str:
    def store_run(resource_columns: dict[str, Any]) -> None:
        query = schedules.select().where(project.build_row_filter(schedules, schedule_id)).with_for_update()
        with project.database.begin_transaction() as connection:
            check_queue_quota(connection, project, max_queued_jobs)
            _insert_run(
                connection, resource_columns, fetch_required_row(connection, query, "schedule"), options, None
            )

    try:
        return create_idempotently(project, runs, idempotency, store_run)
    except sa.exc.IntegrityError:
        raise ConflictError(
            "A run of this schedule is still in progress. Wait for it, or cancel its fit."
        ) from None


def start_due_runs(database: Database, now: datetime | None = None) -> int:
    """Start a run for each due schedule and return the number started.

    Missed slots are coalesced into one run, which starts after any run in progress has completed.
    """
    current_time = database.current_time if now is None else now.timestamp()
    has_active_run = sa.exists().where(runs.c.active == schedules.c.id)
    due_schedules = sa.select(schedules, database.current_time.label("now")).where(
        schedules.c.next_slot <= current_time, ~has_active_run
    )
    with database.open_connection() as connection:
        schedule_ids = connection.scalars(due_schedules.order_by(schedules.c.next_slot)).all()
    started_count = 0
    for schedule_id in schedule_ids:
        with database.begin_transaction() as connection:
            lock_query = due_schedules.where(schedules.c.id == schedule_id).with_for_update(
                skip_locked=True, of=schedules
            )
            if (row := connection.execute(lock_query).first()) is not None:
                started_count += _start_scheduled_run(
                    connection, ProjectScope(database, row.project), row, now or row.now
                )
    return started_count


def _start_scheduled_run(
    connection: sa.Connection, project: ProjectScope, schedule: sa.Row[Any], now: datetime
) -> bool:
    schedule_update = schedules.update().where(schedules.c.id == schedule.id)
    try:
        next_run_time = ScheduleDefinition.model_validate(schedule.definition).compute_next_run_time(now)
    except ValidationError as error:
        # An invalid definition must not block the remaining schedules.
        reason = (
            f"The schedule was paused because its definition is no longer valid: {error.errors()[0]['msg']}"
        )
        connection.execute(schedule_update.values(next_slot=None, stale_reason=reason))
        return False
    connection.execute(schedule_update.values(next_slot=next_run_time.timestamp()))
    slot = schedule.next_slot.timestamp()
    if connection.scalar(sa.select(runs.c.id).where(runs.c.schedule_id == schedule.id, runs.c.slot == slot)):
        return False
    _insert_run(connection, build_resource_columns(project), schedule, RunOptions(), slot)
    return True


def _insert_run(
    connection: sa.Connection,
    resource_columns: dict[str, Any],
    schedule: sa.Row[Any],
    options: RunOptions,
    slot: float | None,
) -> None:
    initial_columns = {
        "status": RunStatus.QUEUED,
        "phase": "reading",
        "attempt": 0,
        "lapses": 0,
        "analyses": {},
        "pinned": False,
    }
    schedule_columns = {"schedule_id": schedule.id, "active": schedule.id, "definition": schedule.definition}
    connection.execute(
        runs.insert().values(
            **resource_columns, **initial_columns, **schedule_columns, slot=slot, options=options.model_dump()
        )
    )


def get_run_record(project: ProjectScope, schedule_id: str, run_id: str) -> dict[str, Any]:
    with project.database.open_connection() as connection:
        return fetch_required_row(
            connection, runs.select().where(_build_run_filter(project, schedule_id, run_id)), "run"
        )._asdict()


def list_run_records(
    project: ProjectScope, schedule_id: str, limit: int, cursor: str | None
) -> tuple[list[ScheduleRun], str | None]:
    get_resource_row(project, schedules, schedule_id, "schedule")
    rows, next_cursor = fetch_page(
        project, runs.select().where(runs.c.schedule_id == schedule_id), limit, cursor
    )
    return [ScheduleRun.model_validate(row._asdict()) for row in rows], next_cursor


def set_run_pinned(project: ProjectScope, schedule_id: str, run_id: str, *, pinned: bool) -> ScheduleRun:
    statement = (
        runs.update()
        .where(_build_run_filter(project, schedule_id, run_id))
        .values(pinned=pinned)
        .returning(runs)
    )
    with project.database.begin_transaction() as connection:
        return ScheduleRun.model_validate(fetch_required_row(connection, statement, "run")._asdict())


def _build_run_filter(project: ProjectScope, schedule_id: str, run_id: str) -> sa.ColumnElement[bool]:
    return sa.and_(project.build_row_filter(runs, run_id), build_id_filter(runs.c.schedule_id, schedule_id))
