"""Routes for /v1/schedules."""

from typing import Annotated, Any, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Body, Request, Response
from fastapi.responses import RedirectResponse
from pydantic import BaseModel, Field

from occupancy_api.dependencies import (
    IdempotencyKey,
    OptionalId,
    Page,
    PageLimit,
    RequestContext,
    RequestContextDependency,
)
from occupancy_api.error_handlers import COMMON_ERROR_RESPONSES, describe_error_responses
from occupancy_api.job_schemas import FitJob
from occupancy_api.openapi_examples import SCHEDULE_EXAMPLES
from occupancy_core.datasets.creation import read_source
from occupancy_core.datasets.repository import get_latest_dataset_version, read_survey_bytes
from occupancy_core.errors import NotFoundError
from occupancy_core.jobs.repository import JobKind, get_job
from occupancy_core.jobs.submission import resolve_time_limit
from occupancy_core.schedules.definition import ScheduleDefinition
from occupancy_core.schedules.repository import (
    Schedule,
    create_schedule_record,
    delete_schedule_record,
    get_schedule_record,
    list_schedule_records,
    mark_schedule_active,
    mark_schedule_paused,
    update_schedule_definition,
)
from occupancy_core.schedules.runs import ScheduleRun, get_run_record
from occupancy_models.data.survey import Survey
from occupancy_models.errors import ErrorDetail, InputError, suggest_name
from occupancy_models.pipeline.planning import plan_fit

router = APIRouter(prefix="/v1/schedules", tags=["schedules"], responses=COMMON_ERROR_RESPONSES)

ScheduleDefinitionBody = Annotated[ScheduleDefinition, Body(openapi_examples=SCHEDULE_EXAMPLES)]
_REDIRECT_ROUTE_OPTIONS: dict[str, Any] = {
    "status_code": 307,
    "response_class": RedirectResponse,
    "responses": describe_error_responses(404),
}


class LatestRunResponse(BaseModel):
    stale: bool = Field(description="Check this flag before treating the estimates as current.")
    stale_reason: str | None
    run: ScheduleRun
    fit: FitJob


@router.post("", status_code=201, responses=describe_error_responses(400, 409, 413, 502))
def create_schedule(
    context: RequestContextDependency,
    body: ScheduleDefinitionBody,
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> Schedule:
    """Validate the model against the current data and store the schedule. The first run does the fitting."""
    idempotency = context.build_idempotency(idempotency_key, body.model_dump_json().encode())
    schedule = create_schedule_record(
        context.project, lambda: _validate_definition(context, body), idempotency
    )
    response.headers["Location"] = f"{router.prefix}/{schedule.id}"
    return schedule


def _validate_definition(context: RequestContext, body: ScheduleDefinition) -> ScheduleDefinition:
    """Validate `body` against the current data, and replace its dataset id with the series id."""
    resolve_time_limit(context.settings, body.time_limit)
    try:
        if body.source is not None:
            survey_bytes = read_source(context, body.source).survey_bytes
        else:
            latest_version = get_latest_dataset_version(context.project, body.dataset or "")
            survey_bytes = read_survey_bytes(context.project, latest_version.id)
            body = body.model_copy(update={"dataset": latest_version.series})
    except NotFoundError as error:
        raise InputError(
            ErrorDetail(field="source" if body.source else "dataset", message=str(error))
        ) from None
    with context.memory_semaphore:
        plan_fit(Survey.from_bytes(survey_bytes), body, context.settings.limits)
    return body


@router.get("")
def list_schedules(
    context: RequestContextDependency, limit: PageLimit = 50, cursor: OptionalId = None
) -> Page[Schedule]:
    items, next_cursor = list_schedule_records(context.project, limit, cursor)
    return Page(items=items, next=next_cursor)


@router.get("/{schedule_id}", responses=describe_error_responses(404))
def get_schedule(context: RequestContextDependency, schedule_id: str) -> Schedule:
    return get_schedule_record(context.project, schedule_id)


@router.put("/{schedule_id}", responses=describe_error_responses(400, 404, 413, 502))
def replace_schedule(
    context: RequestContextDependency, schedule_id: str, body: ScheduleDefinitionBody
) -> Schedule:
    """Replace the definition. The schedule keeps its URL, its runs and its frozen covariate scaling."""
    get_schedule_record(context.project, schedule_id)
    return update_schedule_definition(context.project, schedule_id, _validate_definition(context, body))


@router.post("/{schedule_id}/pause", responses=describe_error_responses(404))
def pause_schedule(context: RequestContextDependency, schedule_id: str) -> Schedule:
    """Pause scheduled runs. A run in progress continues, and manual runs remain possible."""
    return mark_schedule_paused(context.project, schedule_id)


@router.post("/{schedule_id}/resume", responses=describe_error_responses(404))
def resume_schedule(context: RequestContextDependency, schedule_id: str) -> Schedule:
    return mark_schedule_active(context.project, schedule_id)


@router.delete("/{schedule_id}", status_code=204, responses=describe_error_responses(404))
def delete_schedule(context: RequestContextDependency, schedule_id: str) -> None:
    """Delete the schedule and its runs. Their fits and datasets are kept."""
    delete_schedule_record(context.project, schedule_id)


@router.get("/{schedule_id}/latest", responses=describe_error_responses(404))
def get_latest(context: RequestContextDependency, schedule_id: str) -> LatestRunResponse:
    """Return the most recent usable fit, with its run."""
    schedule, run = _get_published_run(context, schedule_id)
    fit = FitJob.model_validate(get_job(context.project, JobKind.FIT, run.fit or ""))
    return LatestRunResponse(stale=schedule.stale, stale_reason=schedule.stale_reason, run=run, fit=fit)


@router.get("/{schedule_id}/latest/analyses/{name}", **_REDIRECT_ROUTE_OPTIONS)
def get_latest_analysis(
    context: RequestContextDependency,
    request: Request,
    schedule_id: str,
    name: str,
    table: Literal["rows"] | None = None,
) -> Response:
    """Redirect to an analysis of the published run, or with `table=rows` to its table."""
    schedule, run = _get_published_run(context, schedule_id)
    if name not in run.analyses:
        raise NotFoundError(
            f"The published run has no analysis with this name. {suggest_name(name, list(run.analyses))}"
        )
    suffix = "/rows" if table else ""
    return _build_redirect(request, schedule, f"/v1/analyses/{run.analyses[name]}{suffix}")


@router.get("/{schedule_id}/latest/{part}", **_REDIRECT_ROUTE_OPTIONS)
def get_latest_part(
    context: RequestContextDependency,
    request: Request,
    schedule_id: str,
    part: Literal["parameters", "draws", "report"],
) -> Response:
    """Redirect to the parameters, draws or report of the published fit, preserving the query string."""
    schedule, run = _get_published_run(context, schedule_id)
    return _build_redirect(request, schedule, f"/v1/fits/{run.fit}/{part}")


def _get_published_run(context: RequestContext, schedule_id: str) -> tuple[Schedule, ScheduleRun]:
    schedule = get_schedule_record(context.project, schedule_id)
    if schedule.published_run is None:
        raise NotFoundError(f"No run has been published yet. {schedule.stale_reason or ''}".strip())
    return schedule, ScheduleRun.model_validate(
        get_run_record(context.project, schedule_id, schedule.published_run)
    )


def _build_redirect(request: Request, schedule: Schedule, path: str) -> Response:
    query = urlencode([pair for pair in request.query_params.multi_items() if pair[0] != "table"])
    headers = {"Occupancy-Stale": str(schedule.stale).lower(), "Cache-Control": "no-store"}
    return RedirectResponse(f"{path}?{query}" if query else path, headers=headers)
