"""Schedule list page, and schedule detail page with its runs."""

from typing import Literal

from fastapi import APIRouter, Request, Response

from occupancy_api.dependencies import OptionalId, Page, RequestContextDependency
from occupancy_api.pages.rendering import PAGE_SIZE, redirect_to, render_page
from occupancy_core.schedules.repository import (
    get_schedule_record,
    list_schedule_records,
    mark_schedule_active,
    mark_schedule_paused,
)
from occupancy_core.schedules.runs import (
    RunOptions,
    ScheduleRun,
    get_run_record,
    list_run_records,
    start_manual_run,
)

router = APIRouter(prefix="/schedules")


@router.get("")
def show_schedules(
    request: Request, context: RequestContextDependency, cursor: OptionalId = None
) -> Response:
    items, next_cursor = list_schedule_records(context.project, PAGE_SIZE, cursor)
    return render_page(request, "schedules", schedules=Page(items=items, next=next_cursor))


@router.get("/{schedule_id}")
def show_schedule(
    request: Request, context: RequestContextDependency, schedule_id: str, cursor: OptionalId = None
) -> Response:
    schedule = get_schedule_record(context.project, schedule_id)
    runs, next_cursor = list_run_records(context.project, schedule_id, PAGE_SIZE, cursor)
    published_run = schedule.published_run and get_run_record(
        context.project, schedule_id, schedule.published_run
    )
    return render_page(
        request,
        "schedule",
        schedule=schedule,
        runs=Page(items=runs, next=next_cursor),
        published_run=published_run and ScheduleRun.model_validate(published_run),
        poll_url=request.url.path if any(run.finished_at is None for run in runs) else None,
    )


@router.post("/{schedule_id}/{action}")
def change_schedule(
    context: RequestContextDependency, schedule_id: str, action: Literal["run", "pause", "resume"]
) -> Response:
    if action == "run":
        start_manual_run(context.project, schedule_id, RunOptions(), None, context.settings.max_queued_jobs)
    elif action == "pause":
        mark_schedule_paused(context.project, schedule_id)
    else:
        mark_schedule_active(context.project, schedule_id)
    return redirect_to(f"{router.prefix}/{schedule_id}")
