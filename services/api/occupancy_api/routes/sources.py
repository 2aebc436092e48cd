"""Routes for /v1/sources."""

from fastapi import APIRouter, Response
from pydantic import BaseModel

from occupancy_api.dependencies import (
    IdempotencyKey,
    Page,
    RequestContextDependency,
)
from occupancy_api.error_handlers import COMMON_ERROR_RESPONSES, describe_error_responses
from occupancy_core.datasets.creation import store_snapshot
from occupancy_core.datasets.repository import DatasetRecord

router = APIRouter(prefix="/v1/sources", tags=["sources"], responses=COMMON_ERROR_RESPONSES)


class SourceInfo(BaseModel):
    name: str
    description: str
    roles: list[str]


@router.get("")
def list_sources(context: RequestContextDependency) -> Page[SourceInfo]:
    """List the external databases that the operator has made available to this project."""
    sources = context.sources.get_project_sources(context.project.name).items()
    return Page(
        items=[
            SourceInfo(name=name, description=source.description, roles=list(source.queries))
            for name, source in sources
        ],
        next=None,
    )


@router.post("/{source}/snapshots", status_code=201, responses=describe_error_responses(404, 502))
def create_snapshot(
    context: RequestContextDependency, source: str, response: Response, idempotency_key: IdempotencyKey = None
) -> DatasetRecord:
    """Read a consistent snapshot of the source's tables, and store it as a dataset."""
    dataset = store_snapshot(context, source, idempotency_key)
    response.headers["Location"] = f"/v1/datasets/{dataset.id}"
    return dataset
