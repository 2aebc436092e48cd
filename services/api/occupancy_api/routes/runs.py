"""Routes for /v1/schedules/{id}/runs."""

from fastapi import APIRouter, Response
from fastapi.concurrency import run_in_threadpool

from occupancy_api.dependencies import IdempotencyKey, OptionalId, Page, PageLimit, RequestContextDependency
from occupancy_api.error_handlers import COMMON_ERROR_RESPONSES, describe_error_responses
from occupancy_api.long_polling import WaitSeconds, wait_for_completion
from occupancy_core.schedules.runs import (
    RunOptions,
    ScheduleRun,
    get_run_record,
    list_run_records,
    set_run_pinned,
    start_manual_run,
)

router = APIRouter(
    prefix="/v1/schedules/{schedule_id}/runs",
    tags=["schedules"],
    responses=COMMON_ERROR_RESPONSES | describe_error_responses(404),
)


@router.post("", status_code=202, responses=describe_error_responses(400, 409, 413))
async def create_run(
    context: RequestContextDependency,
    schedule_id: str,
    response: Response,
    body: RunOptions | None = None,
    wait: WaitSeconds = 0,
    idempotency_key: IdempotencyKey = None,
) -> ScheduleRun:
    """Start a run immediately. Rejected with status 409 while another run is in progress."""
    options = body or RunOptions()
    idempotency = context.build_idempotency(
        idempotency_key, schedule_id.encode(), options.model_dump_json().encode()
    )
    run_id = await run_in_threadpool(
        start_manual_run,
        context.project,
        schedule_id,
        options,
        idempotency,
        context.settings.max_queued_jobs,
    )
    response.headers["Location"] = f"/v1/schedules/{schedule_id}/runs/{run_id}"
    return await get_run(context, schedule_id, run_id, wait)


@router.get("")
def list_runs(
    context: RequestContextDependency, schedule_id: str, limit: PageLimit = 50, cursor: OptionalId = None
) -> Page[ScheduleRun]:
    items, next_cursor = list_run_records(context.project, schedule_id, limit, cursor)
    return Page(items=items, next=next_cursor)


@router.get("/{run_id}")
async def get_run(
    context: RequestContextDependency, schedule_id: str, run_id: str, wait: WaitSeconds = 0
) -> ScheduleRun:
    def read_run() -> ScheduleRun:
        return ScheduleRun.model_validate(get_run_record(context.project, schedule_id, run_id))

    return await wait_for_completion(context, run_id, read_run, wait)


@router.put("/{run_id}/pin")
def pin_run(context: RequestContextDependency, schedule_id: str, run_id: str) -> ScheduleRun:
    """Exempt the run, its fit and its dataset from deletion by the retention policy."""
    return set_run_pinned(context.project, schedule_id, run_id, pinned=True)


@router.delete("/{run_id}/pin")
def unpin_run(context: RequestContextDependency, schedule_id: str, run_id: str) -> ScheduleRun:
    return set_run_pinned(context.project, schedule_id, run_id, pinned=False)
