"""Script that reads a workbook from stdin, and writes a JSON summary line and one sheet as CSV to stdout.

It runs in a subprocess because a small workbook can make the parser allocate unbounded memory and abort.
Imports are minimal to reduce start-up time.
"""

import csv
import io
import json
import sys
from collections.abc import Iterator
from datetime import timedelta
from itertools import islice
from typing import Any

from python_calamine import (
    CalamineSheet,
    CalamineWorkbook,
    CellError,
    MergedCellsNotSupported,
    SheetTypeEnum,
    SheetVisibleEnum,
)

EXIT_CODE_TOO_LARGE = 3


def main(role: str, requested_sheet: str | None, max_memory_bytes: int, character_budget: int) -> None:
    """Write `requested_sheet`, or else the sheet named `role`, or else the best-scoring visible sheet."""
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (max_memory_bytes, max_memory_bytes))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    workbook = CalamineWorkbook.from_filelike(io.BytesIO(sys.stdin.buffer.read()))
    sheets = {
        metadata.name: metadata
        for metadata in workbook.sheets_metadata
        if metadata.typ == SheetTypeEnum.WorkSheet
    }
    name_by_normalised_name = {name.strip().casefold(): name for name in sheets}
    candidate_names, sheet = [], None
    matched_name = (
        requested_sheet
        if requested_sheet in sheets
        else name_by_normalised_name.get((requested_sheet or role).strip().casefold())
    )
    if matched_name is not None:
        candidate_names, sheet = [matched_name], _load_sheet(workbook, matched_name)
    elif requested_sheet is None:
        best_score = 1
        for name in (
            name for name, metadata in sheets.items() if metadata.visible == SheetVisibleEnum.Visible
        ):
            candidate = _load_sheet(workbook, name)
            score = _score_sheet(candidate)
            if score >= best_score:
                candidate_names = [*candidate_names, name] if score == best_score else [name]
                sheet, best_score = candidate, score
    print(json.dumps({"candidates": candidate_names, "sheets": list(sheets)}))
    if sheet is not None and len(candidate_names) == 1 and sheet.end is not None:
        writer = csv.writer(sys.stdout, quoting=csv.QUOTE_ALL, lineterminator="\n")
        for row in _iterate_rows(sheet):
            character_budget -= writer.writerow(map(_format_cell, row))
            if character_budget < 0:
                sys.exit(EXIT_CODE_TOO_LARGE)


def _load_sheet(workbook: CalamineWorkbook, name: str) -> CalamineSheet:
    try:
        return workbook.get_sheet_by_name(name, load_merged_cells=True)
    except MergedCellsNotSupported:
        return workbook.get_sheet_by_name(name, load_merged_cells=False)


def _score_sheet(sheet: CalamineSheet) -> int:
    """Score `sheet` as a data table: 0 if empty, 1 for a single column of text, otherwise 2."""
    if sheet.end is None:
        return 0
    cells = (cell for row in islice(sheet.iter_rows(), 1000) for cell in row)
    return 1 if sheet.width < 2 and all(isinstance(cell, str) for cell in cells) else 2


def _iterate_rows(sheet: CalamineSheet) -> Iterator[list[object]]:
    """Yield rows from the top of the sheet, copying a vertically merged cell's value to each of its rows."""
    try:
        merged_ranges = sheet.merged_cell_ranges
    except MergedCellsNotSupported:
        merged_ranges = []
    first_column = sheet.start[1] if sheet.start else 0
    merge_end_by_column: dict[int, int] = {}
    merges_by_start_row: dict[int, list[tuple[int, int]]] = {}
    for (top, column), (bottom, _) in merged_ranges:
        merges_by_start_row.setdefault(top, []).append((column - first_column, bottom))
    previous_row: list[object] = []
    rows: Iterator[list[Any]] = sheet.iter_rows(preserve_errors=True)
    for row_index, row in enumerate(rows):
        merge_end_by_column = {
            column: bottom for column, bottom in merge_end_by_column.items() if bottom >= row_index
        }
        for column in merge_end_by_column:
            row[column] = previous_row[column]
        merge_end_by_column |= {
            column: bottom
            for column, bottom in merges_by_start_row.get(row_index, ())
            if 0 <= column < len(row)
        }
        previous_row = row
        yield row


def _format_cell(cell: object) -> str:
    if isinstance(cell, float):
        return repr(cell).removesuffix(".0")
    if isinstance(cell, timedelta):
        minutes, seconds = divmod(round(cell.total_seconds()), 60)
        return f"{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return cell.value if isinstance(cell, CellError) else str(cell)


if __name__ == "__main__":
    sys.stdout = io.TextIOWrapper(sys.stdout.buffer, "utf-8", newline="")
    main(*json.loads(sys.argv[1]))
