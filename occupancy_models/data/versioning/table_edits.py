"""Adds, corrects and deletes the rows of one table by id."""

import unicodedata
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from occupancy_models.data.layout import Layout, Name
from occupancy_models.data.parsing.values import match_pattern
from occupancy_models.data.raw_table import UNNAMED_COLUMN, RawTable
from occupancy_models.data.readers.json_tables import format_cell
from occupancy_models.errors import ErrorDetail, InputError, format_list, raise_if_errors, suggest_name
from occupancy_models.limits import Limits

RECORD_ID_COLUMNS = ("id", "record_id", "observationID", "sequence_id", "image_id")
DEPLOYMENT_ID_COLUMNS = ("deploymentID", "deployment_id")

CellValue = (
    Annotated[str, StringConstraints(max_length=100_000, pattern=r"^[^\x00]*$")] | bool | int | float | None
)
RowValues = dict[str, CellValue]


class TableEdits(BaseModel):
    """Row edits for one table, applied in the order delete, correct, add."""

    model_config = ConfigDict(extra="forbid")

    id: Name | Annotated[list[Name], Field(min_length=1)] | None = Field(
        None,
        description="The columns that identify a row. Defaults to `id` or `record_id`, or else the table's "
        "site, season, visit and species.",
    )
    delete: list[RowValues | CellValue] = Field(
        [], description="Objects with the id columns, or plain values if there is one id column."
    )
    correct: list[RowValues] = Field([], description="Objects with the id columns and the new cell values.")
    add: list[RowValues] = Field([], description="Complete rows. An omitted cell is a missing value.")
    new_columns: list[Name] = Field(
        [], description="Columns to add. Their values are missing unless an edit sets them."
    )


class TableEditor:
    """Applies `edits` to `table`. `field` is the request path that errors report."""

    def __init__(self, table: RawTable, edits: TableEdits, layout: Layout, field: str) -> None:
        new_columns = {
            name: pa.repeat("NA", len(table)) for name in edits.new_columns if table.find_column(name) is None
        }
        self._table, self._edits, self._field = replace(table, cells=table.cells | new_columns), edits, field
        if edits.id:
            self._key_columns = [
                self._resolve_column(name, "id")
                for name in ([edits.id] if isinstance(edits.id, str) else edits.id)
            ]
        else:
            record_id = table.find_first_column(
                *(DEPLOYMENT_ID_COLUMNS if table.role == "deployments" else RECORD_ID_COLUMNS)
            )
            self._key_columns = [record_id] if record_id else find_natural_key(table, layout)
        # If the key is site and visit, the importer already rejects duplicate rows.
        is_keyed_by_date = table.role == "visits" and table.find_column("date") in self._key_columns
        self._requires_unique_ids = (
            bool(edits.id) or is_keyed_by_date or self._key_columns != find_natural_key(table, layout)
        )
        self._decimal_comma_columns = {
            name
            for name, cells in table.cells.items()
            if table.decimal_mark == "," and match_pattern(cells, r"^-?\d+,\d+$").any()
        }

    def apply_edits(self, limits: Limits) -> RawTable:
        table, edits = self._table, self._edits
        deletions: list[RowValues] = [
            deletion if isinstance(deletion, dict) else dict.fromkeys(self._key_columns[:1], deletion)
            for deletion in edits.delete
        ]
        is_kept = np.ones(len(table), dtype=bool)
        for rows in self._find_rows(table, self._format_rows(deletions, "delete"), "delete"):
            is_kept[rows] = False
        table = table.take_rows(np.flatnonzero(is_kept))

        corrections = self._format_rows(edits.correct, "correct")
        changes: dict[str, dict[int, str]] = defaultdict(dict)
        for cells, rows in zip(corrections, self._find_rows(table, corrections, "correct"), strict=True):
            for name, text in cells.items():
                changes[name] |= dict.fromkeys(rows, text)
        added_rows = self._format_rows(edits.add, "add")
        if self._requires_unique_ids:
            self._validate_new_ids(table, added_rows)
        limits.check_table_size(table.role, len(table) + len(added_rows), len(table.cells))
        if not len(table) + len(added_rows):
            raise InputError(
                ErrorDetail(field=self._field, message="The edits would delete every row of the table.")
            )
        columns = {
            name: pa.concat_arrays(
                [
                    _replace_cells(cells, changes[name]),
                    pa.array([row.get(name, "NA") for row in added_rows], pa.string()),
                ]
            )
            for name, cells in table.cells.items()
        }
        return replace(table, cells=columns, row_numbers=np.arange(len(table) + len(added_rows)) + 1)

    def _resolve_column(self, name: str, operation: str) -> str:
        if (column_name := self._table.find_column(name)) is None:
            advice = (
                f"{suggest_name(name, self._table.column_names)} To add a column, list it in new_columns."
            )
            raise InputError(
                ErrorDetail(
                    field=f"{self._field}.{operation}",
                    column=name,
                    message="The table has no column with this name.",
                    advice=advice,
                )
            )
        return column_name

    def _format_rows(self, rows: Sequence[RowValues], operation: str) -> list[dict[str, str]]:
        """Convert `rows` to the table's column names and cell format, including its decimal separator."""

        def format_value(name: str, value: CellValue) -> str:
            text = unicodedata.normalize("NFC", format_cell(value)).strip()
            return (
                text.replace(".", ",")
                if isinstance(value, float) and name in self._decimal_comma_columns
                else text
            )

        def format_row(row: RowValues) -> dict[str, str]:
            values = {self._resolve_column(name, operation): value for name, value in row.items()}
            return {name: format_value(name, value) for name, value in values.items()}

        return [format_row(row) for row in rows]

    def _build_row_ids(self, rows: Sequence[Mapping[str, str]], operation: str) -> list[str]:
        if rows and not self._key_columns:
            advice = "Set id to the columns that identify a row."
            raise InputError(
                ErrorDetail(field=f"{self._field}.id", message="The table has no id columns.", advice=advice)
            )
        raise_if_errors(
            self._build_error_detail(
                operation,
                edit_index,
                None,
                f"The row must include the id columns: {format_list(self._key_columns)}.",
            )
            for edit_index, row in enumerate(rows)
            if not row.keys() >= set(self._key_columns)
        )
        return ["\0".join(row[name] for name in self._key_columns) for row in rows]

    def _index_rows_by_id(self, table: RawTable, ids: list[str]) -> dict[str, list[int]]:
        rows_by_id = defaultdict(list)
        if ids:
            keys = pc.binary_join_element_wise(*(table.cells[name] for name in self._key_columns), "\0")
            for row in pc.indices_nonzero(pc.is_in(keys, pa.array(ids))).to_pylist():
                rows_by_id[keys[row].as_py()].append(row)
        return rows_by_id

    def _find_rows(
        self, table: RawTable, rows: Sequence[Mapping[str, str]], operation: str
    ) -> list[list[int]]:
        ids = self._build_row_ids(rows, operation)
        rows_by_id = self._index_rows_by_id(table, ids)
        # Several records of a species on one visit are one detection, so an edit must match all of them.
        allows_duplicates = table.role == "detections" and not self._requires_unique_ids
        raise_if_errors(
            self._build_error_detail(
                operation,
                edit_index,
                row_id,
                f"{len(rows_by_id[row_id])} rows have this {format_list(self._key_columns)}.",
                "Give the id exactly as it was uploaded, or set id to other columns.",
            )
            for edit_index, row_id in enumerate(ids)
            if not rows_by_id[row_id] or (len(rows_by_id[row_id]) > 1 and not allows_duplicates)
        )
        return [rows_by_id[row_id] for row_id in ids]

    def _validate_new_ids(self, table: RawTable, rows: Sequence[Mapping[str, str]]) -> None:
        ids = self._build_row_ids(rows, "add")
        existing_rows, first_index_by_id = self._index_rows_by_id(table, ids), dict[str, int]()
        raise_if_errors(
            self._build_error_detail(
                "add",
                edit_index,
                row_id,
                "Another row has this id.",
                "Send it under correct, or add more columns to id.",
            )
            for edit_index, row_id in enumerate(ids)
            if row_id in existing_rows or first_index_by_id.setdefault(row_id, edit_index) != edit_index
        )

    def _build_error_detail(
        self, operation: str, edit_index: int, row_id: str | None, message: str, advice: str | None = None
    ) -> ErrorDetail:
        value = row_id and row_id.replace("\0", ", ")
        return ErrorDetail(
            field=f"{self._field}.{operation}",
            row=edit_index + 1,
            value=value,
            message=message,
            advice=advice,
        )


def find_natural_key(table: RawTable, layout: Layout) -> list[str]:
    """Return the site, season, visit and species columns that identify a row in the table's role."""
    species = table.find_first_column(layout.species or "species", "species")
    if table.role == "species":
        return [name for name in [species or table.find_column(UNNAMED_COLUMN)] if name is not None]
    site = table.find_first_column(
        layout.get_site_column(table.role) or "site", "site", "Station", UNNAMED_COLUMN
    )
    season = table.find_first_column(layout.season or "season", "season")
    visit = table.find_first_column(layout.visit or "visit", "visit", "DateTimeOriginal", "date")
    extra_keys_by_role = {
        "visits": [season, visit],
        "detections": [season, visit, species],
        "site_seasons": [season],
    }
    return [] if site is None else [site, *filter(None, extra_keys_by_role.get(table.role, []))]


def _replace_cells(cells: pa.Array, replacements: Mapping[int, str]) -> pa.Array:
    rows = sorted(replacements)
    mask = np.zeros(len(cells), dtype=bool)
    mask[rows] = True
    return (
        pc.replace_with_mask(cells, mask, pa.array([replacements[row] for row in rows], pa.string()))
        if rows
        else cells
    )
