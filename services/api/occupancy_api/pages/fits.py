"""Fit list page, and fit detail page with the job's progress and then the report."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from occupancy_api.dependencies import OptionalId, Page, RequestContextDependency
from occupancy_api.job_schemas import AnalysisSummary, FitJob, JobSummary
from occupancy_api.long_polling import wait_for_job
from occupancy_api.pages.rendering import PAGE_SIZE, redirect_to, render_page
from occupancy_core.database.tables import UNFINISHED_STATUSES
from occupancy_core.jobs.repository import JobKind, cancel_job, delete_job, get_job, list_jobs
from occupancy_core.jobs.submission import submit_report
from occupancy_models.results.schema import ParameterKind

router = APIRouter(prefix="/fits")


@router.get("")
def show_fits(request: Request, context: RequestContextDependency, cursor: OptionalId = None) -> Response:
    fits = Page[JobSummary].from_records(*list_jobs(context.project, JobKind.FIT, PAGE_SIZE, cursor))
    return render_page(request, "fits", fits=fits)


@router.get("/{fit_id}")
async def show_fit(
    request: Request,
    context: RequestContextDependency,
    fit_id: str,
    wait: Annotated[float, Query(ge=0, le=5)] = 0,
    report: OptionalId = None,
) -> Response:
    """Polling requests pass the report's job id as `report`, so a failed report job is not resubmitted."""
    fit = FitJob.model_validate(await wait_for_job(context, JobKind.FIT, fit_id, wait))
    report_job = None
    poll_url = f"/fits/{fit_id}?wait=1"
    if fit.result:
        report_id = report or await run_in_threadpool(submit_report, context, fit_id)
        report_job = AnalysisSummary.model_validate(
            await wait_for_job(context, JobKind.ANALYSIS, report_id, wait if report else 0)
        )
        poll_url += f"&report={report_job.id}"
    parameters = fit.result.parameters if fit.result else []
    return render_page(
        request,
        "fit",
        fit=fit,
        report=report_job,
        poll_url=poll_url if (report_job or fit).status in UNFINISHED_STATUSES else None,
        estimates=[
            parameter
            for parameter in parameters
            if parameter.kind not in (ParameterKind.SPECIES, ParameterKind.EFFECT)
        ],
    )


@router.post("/{fit_id}/cancel")
def stop_fit(context: RequestContextDependency, fit_id: str) -> Response:
    cancel_job(context.project, JobKind.FIT, fit_id)
    return redirect_to(f"/fits/{get_job(context.project, JobKind.FIT, fit_id).id}")


@router.post("/{fit_id}/delete")
def remove_fit(context: RequestContextDependency, fit_id: str) -> Response:
    delete_job(context.project, JobKind.FIT, fit_id)
    return redirect_to(router.prefix)
