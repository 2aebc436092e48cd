"""Reader for CSV and other delimited text, with detection of the separator and the decimal mark."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from occupancy_models.data.layout import DecimalMark, FileLayout
from occupancy_models.data.raw_table import RawTable
from occupancy_models.data.readers.table_builder import build_raw_table
from occupancy_models.errors import ErrorDetail, InputError
from occupancy_models.limits import Limits

# In order of precedence: the comma follows the other punctuation because it may be a decimal mark.
SEPARATOR_NAMES = {"\t": "tabs", ";": "semicolons", "|": "bars", ",": "commas", " ": "spaces"}
SAMPLE_CHARACTER_COUNT = 1_000_000
SAMPLE_ROW_COUNT = 60
# A mark that cannot be a thousands separator: after a single zero, or not followed by exactly three digits.
UNAMBIGUOUS_DECIMAL_PATTERN = re.compile(r"(?:0([.,])\d+|\d+([.,])(?:\d{1,2}|\d{4,}))")
EXCEL_SEPARATOR_PATTERN = re.compile(r'"?sep=(.)"?[,;\t]*(?=[\r\n])')
BLOCK_SIZE_BYTES = 2**22


def read_delimited_table(role: str, text: str, layout: FileLayout, limits: Limits) -> RawTable:
    """Parse delimited text. An Excel `sep=` directive takes precedence over separator detection."""
    sample = text[:SAMPLE_CHARACTER_COUNT]
    directive = EXCEL_SEPARATOR_PATTERN.match(sample)
    separator = directive[1] if directive and directive[1] in SEPARATOR_NAMES else _detect_separator(sample)
    rows = split_rows(role, text.encode(), separator, limits)
    if directive:
        next(rows)
    table = build_raw_table(role, rows, layout, limits, first_row_number=2 if directive else 1)
    if separator != ",":
        table = table.append_notes(f"columns are separated by {SEPARATOR_NAMES[separator]}")
    return replace(table, decimal_mark=_detect_decimal_mark(table, separator))


def split_rows(role: str, content: bytes, separator: str, limits: Limits) -> Iterator[list[str]]:
    """Yield the cells of each row of the UTF-8 `content`, after checking its size against `limits`."""
    _check_size(role, content, separator.encode(), limits)
    lines = io.TextIOWrapper(io.BytesIO(content), "utf-8", newline="")
    row_count = 0
    try:
        for cells in _create_csv_reader(lines, separator):
            row_count += 1
            yield cells
    except csv.Error as error:
        raise InputError(
            ErrorDetail(
                table=role,
                row=row_count + 1,
                message=f"The row is not valid CSV: {error}.",
                advice="Check for a quotation mark that is unclosed or followed by other text.",
            )
        ) from None


def _create_csv_reader(lines: io.TextIOBase, separator: str) -> Iterator[list[str]]:
    # Without strict=True, an unclosed quote would put the remainder of the file in one cell.
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)


def _check_size(role: str, content: bytes, separator: bytes, limits: Limits) -> None:
    """Check `limits` by counting bytes, which rejects an oversized file much faster than parsing it."""
    subject = f"The {role} table"
    limits.check_limit("max_rows", max(content.count(b"\n"), content.count(b"\r")) // 2, subject)
    if separator != b" ":
        limits.check_limit("max_cells", content.count(separator) // 2, subject)
    for start in range(0, len(content), BLOCK_SIZE_BYTES):
        block = content[start : start + BLOCK_SIZE_BYTES]
        if b"\n" not in block and b"\r" not in block:
            limits.check_limit("max_columns", block.count(separator), subject)


def _detect_separator(sample: str) -> str:
    """Return the separator that splits the most sampled rows into the same number of cells."""
    width_counts = {separator: _count_row_widths(sample, separator) for separator in SEPARATOR_NAMES}
    modal_row_counts = {
        separator: max((row_count for width, row_count in counts.items() if width > 1), default=0)
        for separator, counts in width_counts.items()
    }
    # Spaces also separate words, so they must split nearly every row, into more than two cells.
    is_space_separated = (
        modal_row_counts.pop(" ") >= max(2, width_counts[" "].total() - 1) and min(width_counts[" "]) > 2
    )
    if not any(modal_row_counts.values()):
        return " " if is_space_separated else ","
    return max(modal_row_counts, key=modal_row_counts.__getitem__)


def _count_row_widths(sample: str, separator: str) -> Counter[int]:
    rows: list[list[str]] = []
    try:
        for cells in islice(
            filter(any, _create_csv_reader(io.StringIO(sample, newline=""), separator)), SAMPLE_ROW_COUNT
        ):
            rows.append(cells)
    except csv.Error:
        # The rows before the error are still informative, and `split_rows` reports the error.
        pass
    # A separator that occurs only at the end of each row does not delimit columns.
    has_multiple_columns = any(cell.strip() for cells in rows for cell in cells[1:])
    return Counter(len(cells) if has_multiple_columns else 1 for cells in rows)


def _detect_decimal_mark(table: RawTable, separator: str) -> DecimalMark | None:
    cells = (cell for column in islice(table.cells.values(), 500) for cell in column[:200].to_pylist())
    decimal_marks = {
        match[1] or match[2]
        for cell in cells
        if (match := UNAMBIGUOUS_DECIMAL_PATTERN.fullmatch(cell.lstrip("-")))
    }
    if "," in decimal_marks or (separator == ";" and not decimal_marks):
        return ","
    return "." if decimal_marks else None
