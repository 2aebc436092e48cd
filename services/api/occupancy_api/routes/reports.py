"""Routes for /v1/fits/{id}/report."""

from typing import Annotated

from fastapi import APIRouter, Query, Response
from fastapi.concurrency import run_in_threadpool

from occupancy_api.dependencies import RequestContext, RequestContextDependency
from occupancy_api.error_handlers import COMMON_ERROR_RESPONSES, describe_error_responses
from occupancy_api.job_schemas import AnalysisSummary
from occupancy_api.long_polling import wait_for_job
from occupancy_api.routes.analyses import ANALYSES_PREFIX
from occupancy_core.database.tables import UNFINISHED_STATUSES, JobStatus
from occupancy_core.errors import ConflictError, NotFoundError
from occupancy_core.jobs.repository import JobKind, read_job_output
from occupancy_core.jobs.submission import submit_report
from occupancy_models.analyses.output import read_output_files
from occupancy_models.errors import suggest_name
from occupancy_models.reports.request import REPORT_FILENAME

# The report contains user input, so the policy forbids all scripts and external resources.
REPORT_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; style-src 'unsafe-inline'; img-src data:",
    "X-Content-Type-Options": "nosniff",
}
PENDING_RESPONSES = {202: {"model": AnalysisSummary, "description": "The report is not ready. Retry later."}}

ReportWaitSeconds = Annotated[
    float,
    Query(ge=0, le=3600, description="Maximum number of seconds to wait for the report to be generated."),
]

router = APIRouter(
    prefix="/v1/fits/{fit_id}/report",
    tags=["analyses"],
    responses=COMMON_ERROR_RESPONSES | describe_error_responses(404, 409) | PENDING_RESPONSES,
)


@router.get("", response_class=Response, responses={200: {"content": {"text/html": {}}}})
async def get_report(
    context: RequestContextDependency, fit_id: str, wait: ReportWaitSeconds = 60
) -> Response:
    """Return the report as one self-contained HTML page. The first request enqueues the report job."""
    return await _serve_report_file(context, fit_id, REPORT_FILENAME, "text/html", wait)


@router.get("/{figure}.svg", response_class=Response, responses={200: {"content": {"image/svg+xml": {}}}})
async def get_figure(
    context: RequestContextDependency, fit_id: str, figure: str, wait: ReportWaitSeconds = 60
) -> Response:
    """Return one figure of the report, by the file name shown below it."""
    return await _serve_report_file(context, fit_id, f"{figure}.svg", "image/svg+xml", wait)


async def _serve_report_file(
    context: RequestContext, fit_id: str, file_name: str, media_type: str, timeout_seconds: float
) -> Response:
    job_id = await run_in_threadpool(submit_report, context, fit_id)
    job = await wait_for_job(context, JobKind.ANALYSIS, job_id, timeout_seconds)
    if job.status in UNFINISHED_STATUSES:
        headers = {"Location": f"{ANALYSES_PREFIX}/{job_id}", "Retry-After": "5", "Refresh": "5"}
        return Response(
            AnalysisSummary.model_validate(job).model_dump_json(), 202, headers, "application/json"
        )
    if job.status != JobStatus.SUCCEEDED:
        reason = job.error.message if job.error else "The job was cancelled."
        raise ConflictError(f"The report was not generated. {reason}")
    files = read_output_files(
        await run_in_threadpool(read_job_output, context.project, JobKind.ANALYSIS, job_id)
    )
    if file_name not in files:
        figure_names = [figure_name for figure_name in files if figure_name != REPORT_FILENAME]
        raise NotFoundError(
            f"The report has no figure with this name. {suggest_name(file_name, figure_names)}"
        )
    return Response(files[file_name], media_type=media_type, headers=REPORT_SECURITY_HEADERS)
