"""The tables of an upload as text, before type inference and joins."""

import io
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from occupancy_models.data.layout import Layout
from occupancy_models.data.raw_table import RawTable
from occupancy_models.data.readers.archives import ArchiveContents, read_archive
from occupancy_models.data.readers.format_detection import decode_text, read_table
from occupancy_models.data.readers.mark import is_mark_file, read_mark_file
from occupancy_models.data.readers.presence import is_presence_file, read_presence_file
from occupancy_models.data.readers.workbooks import is_workbook
from occupancy_models.data.table_roles import resolve_primary_role, validate_roles
from occupancy_models.errors import ErrorDetail, InputError, raise_if_errors, suggest_name
from occupancy_models.limits import Limits
from occupancy_models.serialisation import ArchiveFormat

RAW_TABLES_FORMAT = ArchiveFormat("occupancy-tables", version=1, is_compressed=False)


@dataclass(frozen=True, eq=False)
class RawTables:
    """Stored with a dataset, so that later edits apply to the rows as they were uploaded."""

    tables: dict[str, RawTable]  # by role; an archive's camera records by file name
    layout: Layout
    camera_record_files: list[str] = field(default_factory=list)
    taxon_ranks: dict[str, str] = field(default_factory=dict)  # for the taxa in camera records
    notes: list[str] = field(default_factory=list)

    @classmethod
    def from_upload(cls, tables: Mapping[str, Any], layout: Layout, limits: Limits) -> RawTables:
        """Read `tables`, which maps each role to file bytes, a JsonTable or a RawTable."""
        uploads, archive = _expand_uploads(dict(tables), layout, limits)
        # Validate the roles before the slow parsing step; `import_survey` resolves them again.
        resolve_primary_role(
            [*uploads, "detections"] if archive.camera_records else [*uploads], archive.layout
        )
        raw_tables, layout = _read_tables(uploads | archive.camera_records, archive.layout, limits)
        return cls(raw_tables, layout, list(archive.camera_records), archive.taxon_ranks, archive.notes)

    def to_bytes(self) -> bytes:
        manifest = {
            "layout": self.layout.model_dump(mode="json", exclude_unset=True),
            "tables": [(role, table.column_names, table.decimal_mark) for role, table in self.tables.items()],
            "camera_records": self.camera_record_files,
            "ranks": self.taxon_ranks,
        }
        arrays = {}
        for table_index, table in enumerate(self.tables.values()):
            columns = {str(column_index): cells for column_index, cells in enumerate(table.cells.values())}
            output = io.BytesIO()
            pyarrow.parquet.write_table(pa.table(columns), output, compression="zstd")
            arrays[f"table{table_index}"] = np.frombuffer(output.getbuffer(), np.uint8)
        return RAW_TABLES_FORMAT.write_archive(manifest, arrays)

    @classmethod
    def from_bytes(cls, content: bytes) -> RawTables:
        manifest, arrays = RAW_TABLES_FORMAT.read_archive(content)
        tables = {}
        for table_index, (role, names, decimal_mark) in enumerate(manifest["tables"]):
            arrow_table = pyarrow.parquet.read_table(io.BytesIO(arrays[f"table{table_index}"].tobytes()))
            cells = dict(zip(names, (column.combine_chunks() for column in arrow_table.columns), strict=True))
            tables[role] = RawTable(role, cells, np.arange(len(arrow_table)) + 1, decimal_mark=decimal_mark)
        return cls(tables, Layout(**manifest["layout"]), manifest["camera_records"], manifest["ranks"])


def _expand_uploads(
    uploads: dict[str, Any], layout: Layout, limits: Limits
) -> tuple[dict[str, Any], ArchiveContents]:
    """Add the tables of any archive, and assign the workbook to each role in `layout.sheets`."""
    archive = ArchiveContents({}, layout)
    if "archive" in uploads:
        archive = read_archive(uploads.pop("archive"), layout, limits)
        raise_if_errors(
            ErrorDetail(
                field=role,
                message="The archive also contains this table.",
                advice="Send the table only once.",
            )
            for role in uploads
            if role in archive.tables or (role == "detections" and archive.camera_records)
        )
        uploads |= archive.tables
    validate_roles([*uploads, *layout.sheets])
    workbooks = {content for content in uploads.values() if is_workbook(content)}
    for role in (role for role in layout.sheets if role not in uploads):
        if len(workbooks) != 1:
            message = f"layout.sheets names a sheet for {role}, but {len(workbooks)} workbooks were sent."
            raise InputError(
                ErrorDetail(field="layout.sheets", message=message, advice=f"Send its workbook as {role}.")
            )
        uploads[role] = next(iter(workbooks))
    roles = [*uploads, *archive.camera_records]
    raise_if_errors(
        ErrorDetail(
            field=f"layout.{key}",
            value=role,
            message="No table with this role was sent.",
            advice=suggest_name(role, roles),
        )
        for key, setting in (("header_rows", layout.header_rows), ("site", layout.site))
        if isinstance(setting, dict)
        for role in setting
        if role not in roles
    )
    return uploads, archive


def _read_tables(
    uploads: dict[str, Any], layout: Layout, limits: Limits
) -> tuple[dict[str, RawTable], Layout]:
    """Read each upload into a RawTable. A PRESENCE or MARK file also adds fields to the layout."""
    role, histories = "histories", None
    if isinstance(uploads.get(role), bytes) and not is_workbook(uploads[role]):
        uploads[role] = text = decode_text(role, uploads[role])
        if is_mark_file(text):
            histories = read_mark_file(role, text, layout, limits)
        elif is_presence_file(text) and role not in layout.header_rows:
            histories = read_presence_file(role, text, limits)
    if (layout.covariates is not None or layout.groups) and not (histories and is_mark_file(uploads[role])):
        raise InputError(
            ErrorDetail(
                field="layout.covariates",
                message="layout.covariates and layout.groups apply only to a MARK file.",
                advice="Remove them.",
            )
        )
    tables = {
        table_role: histories.to_table(limits)
        if histories and table_role == role
        else read_table(table_role, uploads.pop(table_role), layout, limits)
        for table_role in list(uploads)
    }
    return tables, histories.merge_layout(layout) if histories else layout
