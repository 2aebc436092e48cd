"""Routes for /v1/datasets."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Body, Depends, Query, Response

from occupancy_api.dependencies import (
    IdempotencyKey,
    OptionalId,
    Page,
    PageLimit,
    RequestContext,
    RequestContextDependency,
)
from occupancy_api.error_handlers import COMMON_ERROR_RESPONSES, describe_error_responses
from occupancy_api.openapi_examples import DATASET_EXAMPLES, EDIT_EXAMPLES
from occupancy_api.responses import build_download_response
from occupancy_api.upload_parsing import receive_upload
from occupancy_core.datasets.creation import DatasetPreview, preview_upload, store_upload
from occupancy_core.datasets.repository import (
    DatasetRecord,
    create_dataset_version,
    delete_dataset_record,
    get_dataset_record,
    get_latest_dataset_version,
    list_dataset_records,
    load_survey,
)
from occupancy_core.datasets.uploads import Upload
from occupancy_core.errors import NotFoundError
from occupancy_models.data.csv_escaping import serialise_csv
from occupancy_models.data.table_roles import ROLE_DESCRIPTIONS
from occupancy_models.data.tidy_export import TidyTables
from occupancy_models.data.versioning.dataset_edits import DatasetEdits

router = APIRouter(prefix="/v1/datasets", tags=["datasets"], responses=COMMON_ERROR_RESPONSES)

_FILE_SCHEMA = {"type": "string", "contentMediaType": "application/octet-stream"}
_UPLOAD_REQUEST_BODY = {
    "required": True,
    "content": {
        "application/json": {
            "schema": {"$ref": "#/components/schemas/DatasetUpload"},
            "examples": DATASET_EXAMPLES,
        },
        "multipart/form-data": {
            "schema": {
                "type": "object",
                "properties": {"layout": {"$ref": "#/components/schemas/Layout"}}
                | {
                    role: _FILE_SCHEMA | {"description": description}
                    for role, description in ROLE_DESCRIPTIONS.items()
                },
                "additionalProperties": _FILE_SCHEMA,
            },
            "encoding": {"layout": {"contentType": "application/json"}},
        },
    },
}


def _describe_file_response(media_type: str) -> dict[int | str, dict[str, Any]]:
    return {200: {"content": {media_type: {}}}}


@router.post(
    "",
    status_code=201,
    response_model=DatasetRecord,
    responses=describe_error_responses(400, 413, 415)
    | {200: {"description": "With `dry_run`.", "model": DatasetPreview}},
    openapi_extra={"requestBody": _UPLOAD_REQUEST_BODY},
)
def create_dataset(
    context: RequestContextDependency,
    upload: Annotated[Upload, Depends(receive_upload)],
    response: Response,
    dry_run: Annotated[bool, Query(description="Return a preview without storing the dataset.")] = False,
    idempotency_key: IdempotencyKey = None,
) -> DatasetRecord | Response:
    """Validate and store a survey. `notes` describes how the tables were interpreted."""
    if dry_run:
        return Response(preview_upload(context, upload), media_type="application/json")
    dataset = store_upload(context, upload, idempotency_key)
    response.headers["Location"] = f"{router.prefix}/{dataset.id}"
    return dataset


@router.get("")
def list_datasets(
    context: RequestContextDependency, limit: PageLimit = 50, cursor: OptionalId = None
) -> Page[DatasetRecord]:
    items, next_cursor = list_dataset_records(context.project, limit, cursor)
    return Page(items=items, next=next_cursor)


@router.get("/{dataset_id}", responses=describe_error_responses(404))
def get_dataset(context: RequestContextDependency, dataset_id: str) -> DatasetRecord:
    return get_dataset_record(context.project, dataset_id)


@router.get(
    "/{dataset_id}/tables",
    response_class=Response,
    responses=describe_error_responses(404) | _describe_file_response("application/zip"),
)
def download_tables(context: RequestContextDependency, dataset_id: str) -> Response:
    """Download the tidy CSV tables and `layout.json` as a zip.

    Uploading the zip as `archive` gives a dataset with the same fingerprint.
    """
    with context.memory_semaphore:
        return build_download_response(
            _load_tidy_tables(context, dataset_id).to_zip(), "application/zip", f"dataset-{dataset_id}.zip"
        )


@router.get(
    "/{dataset_id}/tables/{role}",
    response_class=Response,
    responses=describe_error_responses(404) | _describe_file_response("text/csv"),
)
def download_table(
    context: RequestContextDependency,
    dataset_id: str,
    role: Literal["visits", "sites", "site_seasons", "species"],
) -> Response:
    """Download one tidy table as CSV."""
    with context.memory_semaphore:
        if (table := _load_tidy_tables(context, dataset_id).tables.get(role)) is None:
            raise NotFoundError(f"The dataset has no {role} table.")
        return build_download_response(serialise_csv(table), "text/csv", f"{role}.csv")


def _load_tidy_tables(context: RequestContext, dataset_id: str) -> TidyTables:
    return TidyTables.from_survey(load_survey(context.project, dataset_id))


@router.post(
    "/{dataset_id}/versions", status_code=201, responses=describe_error_responses(400, 404, 409, 413)
)
def create_version(
    context: RequestContextDependency,
    dataset_id: str,
    body: Annotated[DatasetEdits, Body(openapi_examples=EDIT_EXAMPLES)],
    response: Response,
    idempotency_key: IdempotencyKey = None,
) -> DatasetRecord:
    """Add, correct and delete rows of the latest version. The result is stored as a new dataset."""
    idempotency = context.build_idempotency(
        idempotency_key, dataset_id.encode(), body.model_dump_json().encode()
    )
    with context.memory_semaphore:
        dataset = create_dataset_version(
            context.project, dataset_id, body, context.settings.limits, idempotency
        )
    response.headers["Location"] = f"{router.prefix}/{dataset.id}"
    return dataset


@router.get("/{dataset_id}/versions", responses=describe_error_responses(404))
def list_versions(
    context: RequestContextDependency, dataset_id: str, limit: PageLimit = 50, cursor: OptionalId = None
) -> Page[DatasetRecord]:
    series_id = get_latest_dataset_version(context.project, dataset_id).series
    items, next_cursor = list_dataset_records(context.project, limit, cursor, series_id)
    return Page(items=items, next=next_cursor)


@router.delete("/{dataset_id}", status_code=204, responses=describe_error_responses(404, 409))
def delete_dataset(context: RequestContextDependency, dataset_id: str) -> None:
    """Rejected with status 409 while any fit uses the dataset."""
    delete_dataset_record(context.project, dataset_id)
