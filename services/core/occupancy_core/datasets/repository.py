"""Stored datasets. A dataset is immutable: an edit creates the next version in its series."""

from collections.abc import Callable
from datetime import datetime
from typing import Any, NamedTuple

import sqlalchemy as sa
from pydantic import Field

from occupancy_core.auth.projects import ProjectScope, build_id_filter
from occupancy_core.database.queries import (
    IdempotencyRecord,
    create_idempotently,
    fetch_page,
    fetch_required_row,
    get_resource_row,
    read_chunks,
    write_chunks,
)
from occupancy_core.database.tables import dataset_chunks, datasets, table_chunks
from occupancy_core.errors import ConflictError
from occupancy_core.subprocesses import run_in_subprocess_if_large
from occupancy_models.data.raw_tables import RawTables
from occupancy_models.data.survey import Survey, SurveySummary
from occupancy_models.data.versioning.dataset_edits import DatasetEdits
from occupancy_models.limits import Limits

MAX_EDIT_ATTEMPTS = 10


class DatasetRecord(SurveySummary):
    id: str
    created_at: datetime
    series: str = Field(description="The id of the first version of this dataset.")
    version: int
    source: str | None = Field(description="The name of the data source, if this dataset is a snapshot.")


class SerialisedDataset(NamedTuple):
    """The stored form of a survey."""

    summary: dict[str, Any]
    survey_bytes: bytes
    raw_table_bytes: bytes = b""  # the tables as uploaded

    @classmethod
    def from_survey(cls, survey: Survey, raw_tables: RawTables | None = None) -> SerialisedDataset:
        return cls(
            survey.build_summary().model_dump(mode="json"),
            survey.to_bytes(),
            raw_tables.to_bytes() if raw_tables else b"",
        )


def create_dataset_record(
    project: ProjectScope,
    read_dataset: Callable[[], SerialisedDataset],
    idempotency: IdempotencyRecord | None,
    source: str | None = None,
) -> DatasetRecord:
    """Store the result of `read_dataset`, which is not called if the idempotency key was already used."""

    def store_dataset(resource_columns: dict[str, Any]) -> None:
        dataset = read_dataset()
        with project.database.begin_transaction() as connection:
            insert_dataset(connection, resource_columns | {"source": source}, dataset)

    return get_dataset_record(project, create_idempotently(project, datasets, idempotency, store_dataset))


def create_dataset_version(
    project: ProjectScope,
    dataset_id: str,
    edits: DatasetEdits,
    limits: Limits,
    idempotency: IdempotencyRecord | None,
) -> DatasetRecord:
    """Apply `edits` to the latest version in the series of `dataset_id`, and store the next version."""

    def store_dataset(resource_columns: dict[str, Any]) -> None:
        base_version = get_latest_dataset_version(project, dataset_id)
        base_contents = (
            read_survey_bytes(project, base_version.id),
            read_chunks(project.database, table_chunks, base_version.id),
        )
        dataset = run_in_subprocess_if_large(
            sum(map(len, base_contents)), _apply_dataset_edits, edits, *base_contents, limits
        )
        with project.database.begin_transaction() as connection:
            insert_dataset(
                connection,
                resource_columns | {"series": base_version.series, "version": base_version.version + 1},
                dataset,
            )

    for _ in range(MAX_EDIT_ATTEMPTS):
        try:
            return get_dataset_record(
                project, create_idempotently(project, datasets, idempotency, store_dataset)
            )
        except sa.exc.IntegrityError:
            # A concurrent edit took this version number. Retry on top of that version.
            continue
    raise ConflictError(
        f"The edit conflicted with concurrent edits in all {MAX_EDIT_ATTEMPTS} attempts. "
        "Nothing was stored. Retry the request."
    )


def _apply_dataset_edits(
    edits: DatasetEdits, survey_bytes: bytes, raw_table_bytes: bytes, limits: Limits
) -> SerialisedDataset:
    raw_tables, edited_survey = edits.apply_edits(
        RawTables.from_bytes(raw_table_bytes) if raw_table_bytes else None,
        Survey.from_bytes(survey_bytes),
        limits,
    )
    return SerialisedDataset.from_survey(edited_survey, raw_tables)


def insert_dataset(connection: sa.Connection, columns: dict[str, Any], dataset: SerialisedDataset) -> None:
    first_version_columns = {"series": columns["id"], "version": 1}
    connection.execute(datasets.insert().values(**first_version_columns | columns, summary=dataset.summary))
    write_chunks(connection, dataset_chunks, columns["id"], dataset.survey_bytes)
    write_chunks(connection, table_chunks, columns["id"], dataset.raw_table_bytes)


def get_dataset_record(project: ProjectScope, dataset_id: str) -> DatasetRecord:
    return _build_dataset_record(get_resource_row(project, datasets, dataset_id, "dataset"))


def get_latest_dataset_version(project: ProjectScope, dataset_id: str) -> DatasetRecord:
    query = (
        datasets.select().where(_build_series_filter(project, dataset_id)).order_by(datasets.c.version.desc())
    )
    with project.database.open_connection() as connection:
        return _build_dataset_record(fetch_required_row(connection, query.limit(1), "dataset"))


def list_dataset_records(
    project: ProjectScope, limit: int, cursor: str | None, series_dataset_id: str | None = None
) -> tuple[list[DatasetRecord], str | None]:
    query = (
        datasets.select()
        if series_dataset_id is None
        else datasets.select().where(_build_series_filter(project, series_dataset_id))
    )
    rows, next_cursor = fetch_page(project, query, limit, cursor)
    return [_build_dataset_record(row) for row in rows], next_cursor


def read_survey_bytes(project: ProjectScope, dataset_id: str) -> bytes:
    return read_chunks(
        project.database, dataset_chunks, get_dataset_record(project, dataset_id).id, "dataset"
    )


def load_survey(project: ProjectScope, dataset_id: str) -> Survey:
    return Survey.from_bytes(read_survey_bytes(project, dataset_id))


def delete_dataset_record(project: ProjectScope, dataset_id: str) -> None:
    statement = (
        datasets.delete().where(project.build_row_filter(datasets, dataset_id)).returning(datasets.c.id)
    )
    try:
        with project.database.begin_transaction() as connection:
            fetch_required_row(connection, statement, "dataset")
    except sa.exc.IntegrityError:
        raise ConflictError(
            "Fits, simulations or a schedule's runs use this dataset. Delete them first: "
            f"GET /v1/fits?dataset={dataset_id} and /v1/analyses?dataset={dataset_id} list the jobs."
        ) from None


def _build_series_filter(project: ProjectScope, dataset_id: str) -> sa.ColumnElement[bool]:
    """Match all versions in the series of `dataset_id`. The first version's id works after its deletion."""
    series = (
        sa.select(datasets.c.series).where(project.build_row_filter(datasets, dataset_id)).correlate(None)
    )
    return sa.and_(
        project.build_project_filter(datasets),
        sa.or_(datasets.c.series.in_(series), build_id_filter(datasets.c.series, dataset_id)),
    )


def _build_dataset_record(row: sa.Row[Any]) -> DatasetRecord:
    return DatasetRecord.model_validate(row._asdict() | row.summary)
