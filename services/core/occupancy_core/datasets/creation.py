"""Use cases that preview or store a dataset, from an upload or a data source."""

from pydantic import Field

from occupancy_core.context import MAX_CONCURRENT_OPERATIONS, ProjectContext
from occupancy_core.datasets.repository import DatasetRecord, SerialisedDataset, create_dataset_record
from occupancy_core.datasets.snapshots import take_snapshot
from occupancy_core.datasets.uploads import Upload
from occupancy_core.errors import QuotaExceededError
from occupancy_core.subprocesses import run_in_subprocess_if_large
from occupancy_models.data.loader import import_survey
from occupancy_models.data.readers.json_tables import Cell
from occupancy_models.data.survey import Survey, SurveySummary
from occupancy_models.data.tidy_export import TidyTables
from occupancy_models.limits import Limits

PREVIEW_ROW_COUNT = 20


class DatasetPreview(SurveySummary):
    tables: dict[str, list[dict[str, Cell]]] = Field(
        description=f"The first {PREVIEW_ROW_COUNT} rows of each tidy table, as used for fitting."
    )


def store_upload(
    context: ProjectContext, upload: Upload, idempotency_key: str | None = None
) -> DatasetRecord:
    with context.memory_semaphore:
        return create_dataset_record(
            context.project,
            lambda: run_in_subprocess_if_large(
                upload.byte_count, _serialise_upload, upload, context.settings.limits
            ),
            context.build_idempotency(idempotency_key, *upload.idempotency_parts),
        )


def store_snapshot(
    context: ProjectContext, source_name: str, idempotency_key: str | None = None
) -> DatasetRecord:
    idempotency = context.build_idempotency(idempotency_key, b"snapshot", source_name.encode())
    return create_dataset_record(
        context.project, lambda: read_source(context, source_name), idempotency, source_name
    )


def read_source(context: ProjectContext, name: str) -> SerialisedDataset:
    """Take a snapshot of the source `name`. Raise QuotaExceededError, without blocking, at the limit."""
    source = context.sources.get_source(context.project.name, name)
    if not context.source_read_semaphore.acquire(blocking=False):
        raise QuotaExceededError(
            f"The limit of {MAX_CONCURRENT_OPERATIONS} concurrent source reads is reached."
        )
    try:
        return take_snapshot(name, source, context.settings.limits)
    finally:
        context.source_read_semaphore.release()


def preview_upload(context: ProjectContext, upload: Upload) -> str:
    """Return the JSON of a DatasetPreview, without storing the dataset."""
    with context.memory_semaphore:
        return run_in_subprocess_if_large(
            upload.byte_count, _build_preview_json, upload, context.settings.limits
        )


def build_preview_tables(
    survey: Survey, row_count: int = PREVIEW_ROW_COUNT
) -> dict[str, list[dict[str, Cell]]]:
    """Return the first `row_count` rows of each tidy table, keyed by role."""
    return {
        role: table[:row_count].to_pylist() for role, table in TidyTables.from_survey(survey).tables.items()
    }


def _serialise_upload(upload: Upload, limits: Limits) -> SerialisedDataset:
    raw_tables = upload.parse_tables(limits)
    return SerialisedDataset.from_survey(import_survey(raw_tables, limits), raw_tables)


def _build_preview_json(upload: Upload, limits: Limits) -> str:
    survey = import_survey(upload.parse_tables(limits), limits)
    return DatasetPreview(
        **dict(survey.build_summary()), tables=build_preview_tables(survey)
    ).model_dump_json()
