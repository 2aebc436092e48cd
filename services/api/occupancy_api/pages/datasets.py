"""Dataset list page, and dataset detail page with the import summary and the model form."""

from functools import partial

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool

from occupancy_api.dependencies import OptionalId, Page, RequestContext, RequestContextDependency
from occupancy_api.job_schemas import JobSummary
from occupancy_api.pages.forms import Form, FormDependency
from occupancy_api.pages.model_form import (
    PREDICTORS,
    build_default_form,
    build_form_from_request,
    build_request_from_form,
    build_term_options,
    find_families_with_predictor,
    resolve_error_field,
)
from occupancy_api.pages.rendering import PAGE_SIZE, redirect_to, render_page
from occupancy_core.datasets.creation import build_preview_tables
from occupancy_core.datasets.repository import (
    delete_dataset_record,
    get_dataset_record,
    list_dataset_records,
    load_survey,
)
from occupancy_core.jobs.repository import JobKind, get_job, list_jobs
from occupancy_core.jobs.submission import CreateFitRequest, submit_fit
from occupancy_models.errors import ErrorDetail, InputError
from occupancy_models.families.registry import FAMILIES
from occupancy_models.validation import validate_model

PAGE_PREVIEW_ROW_COUNT = 6

router = APIRouter(prefix="/datasets")


@router.get("")
def show_datasets(request: Request, context: RequestContextDependency, cursor: OptionalId = None) -> Response:
    items, next_cursor = list_dataset_records(context.project, PAGE_SIZE, cursor)
    return render_page(request, "datasets", datasets=Page(items=items, next=next_cursor))


@router.get("/{dataset_id}")
def show_dataset(
    request: Request, context: RequestContextDependency, dataset_id: str, like: OptionalId = None
) -> Response:
    """`like` is the id of a fit whose request pre-fills the model form."""
    return _render_dataset_page(request, context, dataset_id, None, like)


@router.post("/{dataset_id}")
async def fit_dataset(
    request: Request, context: RequestContextDependency, dataset_id: str, form: FormDependency
) -> Response:
    await run_in_threadpool(get_dataset_record, context.project, dataset_id)
    try:
        if not form.get_values("species"):
            raise InputError(ErrorDetail(field="species", message="Select at least one species."))
        body = validate_model(CreateFitRequest, build_request_from_form(form) | {"dataset": dataset_id})
        return redirect_to(f"/fits/{await run_in_threadpool(submit_fit, context, body)}")
    except InputError as error:
        form.attach_errors(error.faults, partial(resolve_error_field, form))
    return await run_in_threadpool(_render_dataset_page, request, context, dataset_id, form)


@router.post("/{dataset_id}/delete")
def remove_dataset(context: RequestContextDependency, dataset_id: str) -> Response:
    delete_dataset_record(context.project, dataset_id)
    return redirect_to(router.prefix)


def _render_dataset_page(
    request: Request,
    context: RequestContext,
    dataset_id: str,
    form: Form | None,
    source_fit_id: str | None = None,
) -> Response:
    dataset = get_dataset_record(context.project, dataset_id)
    with context.memory_semaphore:
        survey = load_survey(context.project, dataset_id)
        tables = build_preview_tables(survey, PAGE_PREVIEW_ROW_COUNT)
        terms = build_term_options(survey)
    if source_fit_id:
        form = build_form_from_request(get_job(context.project, JobKind.FIT, source_fit_id).request, terms)
    return render_page(
        request,
        "dataset",
        422 if form and form.field_errors else 200,
        dataset=dataset,
        tables=tables,
        detection_counts=dict(zip(survey.species, survey.observations.count_detections(), strict=True)),
        form=form or build_default_form(survey),
        terms=terms,
        families=FAMILIES.values(),
        predictors=[(predictor, find_families_with_predictor(predictor)) for predictor in PREDICTORS],
        fits=Page[JobSummary].from_records(
            *list_jobs(context.project, JobKind.FIT, PAGE_SIZE, None, dataset_id)
        ),
    )
