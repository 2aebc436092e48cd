"""Routes for /v1/fits."""

from typing import Annotated, Literal

from fastapi import APIRouter, Body, Query, Response
from fastapi.concurrency import run_in_threadpool

from occupancy_api.dependencies import (
    IdempotencyKey,
    OptionalId,
    Page,
    PageLimit,
    RequestContextDependency,
)
from occupancy_api.error_handlers import COMMON_ERROR_RESPONSES, describe_error_responses
from occupancy_api.job_schemas import FitJob, JobSummary
from occupancy_api.long_polling import WaitSeconds, wait_for_job
from occupancy_api.openapi_examples import FIT_EXAMPLES
from occupancy_api.responses import build_download_response
from occupancy_core.database.tables import JobStatus
from occupancy_core.errors import ConflictError
from occupancy_core.jobs.repository import (
    JobKind,
    cancel_job,
    delete_job,
    get_job,
    get_succeeded_job,
    list_jobs,
    read_job_output,
)
from occupancy_core.jobs.submission import CreateFitRequest, submit_fit
from occupancy_models.results.exports import DRAW_FORMATS, export_parameters_csv, select_fit_for_export
from occupancy_models.results.schema import FitResult, ParameterSummary
from occupancy_models.results.stored_fit import StoredFit

router = APIRouter(prefix="/v1/fits", tags=["fits"], responses=COMMON_ERROR_RESPONSES)


@router.post("", status_code=202, responses=describe_error_responses(400, 409, 413))
async def create_fit(
    context: RequestContextDependency,
    body: Annotated[CreateFitRequest, Body(openapi_examples=FIT_EXAMPLES)],
    response: Response,
    wait: WaitSeconds = 0,
    idempotency_key: IdempotencyKey = None,
) -> FitJob:
    """Validate a model against its dataset, and enqueue the fit."""
    fit_id = await run_in_threadpool(submit_fit, context, body, idempotency_key)
    response.headers["Location"] = f"{router.prefix}/{fit_id}"
    return await get_fit(context, fit_id, wait)


@router.get("")
def list_fits(
    context: RequestContextDependency,
    limit: PageLimit = 50,
    cursor: OptionalId = None,
    dataset: OptionalId = None,
    status: JobStatus | None = None,
) -> Page[JobSummary]:
    return Page[JobSummary].from_records(
        *list_jobs(context.project, JobKind.FIT, limit, cursor, dataset, status)
    )


@router.get("/{fit_id}", responses=describe_error_responses(404))
async def get_fit(context: RequestContextDependency, fit_id: str, wait: WaitSeconds = 0) -> FitJob:
    """Check `result.verdict.usable` before using the estimates."""
    return FitJob.model_validate(await wait_for_job(context, JobKind.FIT, fit_id, wait))


@router.post("/{fit_id}/cancel", responses=describe_error_responses(404))
def cancel_fit(context: RequestContextDependency, fit_id: str) -> FitJob:
    """Cancel the fit. A finished fit is unchanged, so the request is idempotent."""
    cancel_job(context.project, JobKind.FIT, fit_id)
    return FitJob.model_validate(get_job(context.project, JobKind.FIT, fit_id))


@router.delete("/{fit_id}", status_code=204, responses=describe_error_responses(404, 409))
def delete_fit(context: RequestContextDependency, fit_id: str) -> None:
    """Cancel the fit if it is running, and delete it with its draws and analyses."""
    delete_job(context.project, JobKind.FIT, fit_id)


@router.get(
    "/{fit_id}/parameters",
    response_model=list[ParameterSummary],
    responses=describe_error_responses(404, 409) | {200: {"content": {"text/csv": {}}}},
)
def get_parameters(
    context: RequestContextDependency, fit_id: str, format: Literal["json", "csv"] = "json"
) -> Response | list[ParameterSummary]:
    """Return only the `result.parameters` table."""
    result = FitResult.model_validate(get_succeeded_job(context.project, JobKind.FIT, fit_id).result)
    if format == "json":
        return result.parameters
    return build_download_response(export_parameters_csv(result), "text/csv", f"{fit_id}-parameters.csv")


@router.get(
    "/{fit_id}/draws",
    response_class=Response,
    responses=describe_error_responses(404, 409)
    | {200: {"content": {draw_format.media_type: {} for draw_format in DRAW_FORMATS.values()}}},
)
def get_draws(
    context: RequestContextDependency,
    fit_id: str,
    format: Literal["netcdf", "parquet", "csv"] = "netcdf",
    species: Annotated[
        str | None, Query(description="For a fit without pooling: the species whose draws to return.")
    ] = None,
) -> Response:
    """Download the posterior draws: NetCDF for ArviZ, or Parquet or CSV for R's posterior package."""
    draw_format = DRAW_FORMATS[format]
    with context.memory_semaphore:
        fit = select_fit_for_export(
            StoredFit.from_bytes(read_job_output(context.project, JobKind.FIT, fit_id)), species
        )
        if fit.draws is None:
            raise ConflictError("A fit by maximum likelihood has no draws. Fit with nuts to get them.")
        return build_download_response(
            draw_format.serialise_draws(fit),
            draw_format.media_type,
            f"{fit_id}-draws.{draw_format.extension}",
        )
