"""Construction of a RawTable from parsed rows, excluding titles, footnotes, repeated headers and totals."""

import math
import re
from collections.abc import Iterator
from itertools import chain, islice

import numpy as np
import pyarrow as pa

from occupancy_models.data.csv_escaping import unescape_formulas
from occupancy_models.data.layout import MAX_HEADER_ROW, FileLayout, Layout
from occupancy_models.data.parsing.values import match_values, parse_column
from occupancy_models.data.raw_table import HEADER_ADVICE, RawTable
from occupancy_models.data.readers.header_detection import (
    VALUE_CELL_TYPES,
    Header,
    RawRow,
    build_explicit_header,
    detect_header,
    infer_cell_type,
)
from occupancy_models.errors import MAX_ERROR_COUNT, ErrorDetail, InputError, raise_if_errors
from occupancy_models.limits import Limits

BATCH_CELL_COUNT = 1_000_000
FOOTNOTE_PATTERN = re.compile(r"#\s|\*|```|(notes?|sources?)\b.*:", re.IGNORECASE)
MAX_FOOTNOTE_COUNT = 20
TOTAL_LABEL_PATTERN = re.compile(
    r"((grand |sub-?)?totals?( detections| counts?| sites)?|sum|summe|mean|average|all sites):?",
    re.IGNORECASE,
)


def build_raw_table(
    role: str, rows: Iterator[list[str]], layout: FileLayout, limits: Limits, first_row_number: int = 1
) -> RawTable:
    """Build a table from `rows`. Header and footer detection is skipped if `layout.header_rows` is set."""
    leading_rows = list(islice(rows, 2 * MAX_HEADER_ROW))
    limits.check_table_size(role, 0, max(map(len, leading_rows), default=0))
    stripped_rows = (
        RawRow(row_number, [cell.strip() for cell in cells])
        for row_number, cells in enumerate(leading_rows, first_row_number)
    )
    if not (nonempty_rows := [row for row in stripped_rows if row.nonempty_indices]):
        raise InputError(ErrorDetail(table=role, message="The table has no rows of data."))
    header_row_numbers = layout.header_rows.get(role)
    site_column = layout.get_site_column(role) if isinstance(layout, Layout) else None
    header = (
        detect_header(role, nonempty_rows, site_column)
        if header_row_numbers is None
        else build_explicit_header(nonempty_rows, header_row_numbers)
    )

    body = chain(leading_rows[header.last_row_number + 1 - first_row_number :], rows)
    names, columns, width_errors = _read_columns(role, header, body, limits)
    table = RawTable.from_columns(role, names, columns, header.last_row_number + 1)
    table = table.append_omissions(*header.omissions).append_notes(*header.notes)
    if header_row_numbers is None:
        table = _drop_repeated_headers(_drop_footnotes(table))
    raise_if_errors(error for error in width_errors if error.row in table.row_numbers)
    return table if header_row_numbers is not None else _drop_totals_row(table)


def _read_columns(
    role: str, header: Header, body: Iterator[list[str]], limits: Limits
) -> tuple[list[str], list[pa.Array], list[ErrorDetail]]:
    """Return the column names, the columns, and an error for each non-empty row of the wrong width.

    Such rows are truncated or padded. Their errors are deferred, because the rows may be footnotes.
    """
    width = len(header.names)
    named_width = max((column_index + 1 for column_index, name in enumerate(header.names) if name), default=1)
    batches: list[list[pa.Array]] = [[pa.array([], pa.string())] for _ in range(width)]
    width_errors: list[ErrorDetail] = []
    row_count = 0
    while width:
        batch_cells: list[str] = []
        for cells in islice(body, 1 + BATCH_CELL_COUNT // width):
            if len(cells) != width:
                if "".join(cells[width:] if len(cells) >= named_width else cells).strip():
                    width_errors.append(
                        _build_width_error(
                            role,
                            header.last_row_number + 1 + row_count + len(batch_cells) // width,
                            cells,
                            width,
                        )
                    )
                    if len(width_errors) > MAX_ERROR_COUNT + MAX_FOOTNOTE_COUNT:
                        raise_if_errors(width_errors)
                    # A row with content only beyond the last column must not be dropped as empty.
                    cells = cells if "".join(cells[:width]).strip() else ["NA"]
                cells = (cells + [""] * width)[:width]
            batch_cells += cells
        if not batch_cells:
            break
        row_count += len(batch_cells) // width
        limits.check_table_size(role, row_count, width)
        texts = unescape_formulas(pa.array(batch_cells, pa.string()))
        for column_index, column in enumerate(batches):
            column.append(texts.take(np.arange(column_index, len(batch_cells), width)))
    names = unescape_formulas(pa.array(header.names, pa.string())).to_pylist()
    return names, [pa.concat_arrays(batches.pop(0)) for _ in range(width)], width_errors


def _build_width_error(role: str, row_number: int, cells: list[str], width: int) -> ErrorDetail:
    return ErrorDetail(
        table=role,
        row=row_number,
        message=f"The row has {len(cells)} cells, but the header has {width}.",
        advice=f"Quote cells that contain the separator, and write NA for a missing value. {HEADER_ADVICE}",
    )


def _get_nonempty_cells(table: RawTable, row: int) -> list[str]:
    return [text for cells in table.cells.values() if (text := cells[row].as_py())]


def _drop_footnotes(table: RawTable) -> RawTable:
    """Drop trailing text rows that start with a footnote marker, or are single cells below an empty row."""
    footnote_start, is_prose = len(table), False
    are_markers_reliable = not FOOTNOTE_PATTERN.match(_get_nonempty_cells(table, 0)[0])
    for row in range(len(table) - 1, max(0, len(table) - 1 - MAX_FOOTNOTE_COUNT), -1):
        first_cell, *other_cells = _get_nonempty_cells(table, row)
        # Commas in a footnote split it into several cells of prose.
        is_split_prose = any(" " in text for text in other_cells) and not any(
            infer_cell_type(text) in VALUE_CELL_TYPES for text in other_cells
        )
        has_marker = (
            are_markers_reliable
            and FOOTNOTE_PATTERN.match(first_cell)
            and (is_split_prose or not other_cells)
        )
        if not has_marker and (other_cells or len(table.cells) < 2):
            break
        is_prose |= " " in first_cell or first_cell.endswith(":")
        if (has_marker and footnote_start == row + 1) or (
            is_prose and table.row_numbers[row] > table.row_numbers[row - 1] + 1
        ):
            footnote_start = row
    is_footnote = np.arange(len(table)) >= footnote_start
    return table.drop_rows(
        is_footnote, f"the footnotes starting at row {table.row_numbers[is_footnote.argmax()]}"
    )


def _drop_repeated_headers(table: RawTable) -> RawTable:
    """Drop rows that equal the header, which occur in concatenated files."""
    is_header = np.full(len(table), not all(name.isdecimal() or not name for name in table.column_names))
    for name, cells in table.cells.items():
        if is_header.any():
            is_header &= match_values(cells, name)
    return table.drop_rows(is_header, f"{is_header.sum()} rows that repeat the header")


def _drop_totals_row(table: RawTable) -> RawTable:
    """Drop the last row if its numbers are the column sums.

    To rule out coincidence, an unlabelled row requires two columns with over two positive values each.
    """
    last_row = {name: cells[-1].as_py() for name, cells in table.cells.items()}
    is_labelled = any(TOTAL_LABEL_PATTERN.fullmatch(text) for text in last_row.values())
    informative_column_count = 0
    for name in (name for name, text in last_row.items() if infer_cell_type(text) in VALUE_CELL_TYPES):
        column = parse_column(table.cells[name], [], table.decimal_mark)
        summands, total = column.values[:-1], column.values[-1]
        if column.labels is not None or not math.isclose(
            sum(summands[~np.isnan(summands)].tolist()), total, rel_tol=1e-3
        ):
            return table
        informative_column_count += bool((summands > 0).sum() > 2)
    if (
        not (is_labelled and any(infer_cell_type(text) in VALUE_CELL_TYPES for text in last_row.values()))
        and informative_column_count < 2
    ):
        return table
    return table.drop_rows(
        np.arange(len(table)) == len(table) - 1, f"row {table.row_numbers[-1]}, which contains totals"
    )
