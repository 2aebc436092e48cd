"""Header detection: the header may follow title rows, span two rows, or be absent."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from itertools import pairwise, takewhile, zip_longest

from occupancy_models.data.parsing.datetimes import TIME_OF_DAY_PATTERN, TIMESTAMP_PATTERN
from occupancy_models.data.parsing.values import (
    DECIMAL_COMMA_PATTERN,
    DECIMAL_POINT_PATTERN,
    DEFAULT_MISSING_CODES,
)
from occupancy_models.data.raw_table import UNNAMED_COLUMN, mask_digits
from occupancy_models.errors import ErrorDetail, InputError

ID_COLUMN_NAMES = {"site", "visit", "season", "species"}
ID_UNIT_LABELS = {"id", "code", "name", "text", "unit", "units"}
YEAR_PATTERN = re.compile(r"(19|20)[0-9]{2}")
MAX_INSPECTED_ROW_COUNT, MAX_INSPECTED_COLUMN_COUNT = 60, 200
NUMERIC_CELL_PATTERN = re.compile(f"{DECIMAL_POINT_PATTERN}|{DECIMAL_COMMA_PATTERN}|^(true|false)$")
BRACKETED_PATTERN = re.compile(r"[(\[].*[)\]]")


class CellType(Enum):
    MISSING = auto()
    NUMBER = auto()
    TIMESTAMP = auto()
    IDENTIFIER = auto()  # text that contains a digit, as most ids do
    TEXT = auto()


VALUE_CELL_TYPES = (CellType.NUMBER, CellType.TIMESTAMP)
TEXT_CELL_TYPES = (CellType.IDENTIFIER, CellType.TEXT)


def infer_cell_type(cell: str) -> CellType:
    text = cell.strip().lower()[:100]
    if text in DEFAULT_MISSING_CODES:
        return CellType.MISSING
    if NUMERIC_CELL_PATTERN.match(text):
        return CellType.NUMBER
    if TIMESTAMP_PATTERN.match(text) or TIME_OF_DAY_PATTERN.match(text):
        return CellType.TIMESTAMP
    return CellType.IDENTIFIER if re.search(r"\d", text) else CellType.TEXT


@dataclass(frozen=True)
class RawRow:
    row_number: int
    cells: list[str]  # stripped of surrounding whitespace

    @cached_property
    def nonempty_indices(self) -> list[int]:
        return [column_index for column_index, cell in enumerate(self.cells) if cell]

    @cached_property
    def cell_types(self) -> dict[int, CellType]:
        """The type of each non-missing cell, by column index."""
        cell_types = {
            column_index: infer_cell_type(self.cells[column_index])
            for column_index in self.nonempty_indices[:MAX_INSPECTED_COLUMN_COUNT]
        }
        return {
            column_index: cell_type
            for column_index, cell_type in cell_types.items()
            if cell_type is not CellType.MISSING
        }

    def get_cell(self, column_index: int) -> str:
        return self.cells[column_index] if column_index < len(self.cells) else ""


@dataclass(frozen=True)
class Header:
    names: list[str]
    last_row_number: int  # the data start in the next row
    omissions: list[str]  # notes on the rows that were excluded
    notes: list[str] = field(default_factory=list)


def build_explicit_header(rows: Sequence[RawRow], header_row_numbers: list[int]) -> Header:
    """Build the header that `layout.header_rows` specifies. `rows` are the file's first non-empty rows."""
    if not header_row_numbers:
        return _build_positional_header(rows, [])
    row_by_number = {row.row_number: row for row in rows}
    header_rows = [
        row_by_number.get(row_number, RawRow(row_number, []))
        for row_number in sorted(set(header_row_numbers))
    ]
    title_rows = [
        row for row in rows if row.row_number < header_rows[-1].row_number and row not in header_rows
    ]
    return Header(
        _merge_header_rows(*header_rows) if len(header_rows) > 1 else header_rows[0].cells,
        header_rows[-1].row_number,
        _describe_title_rows(title_rows),
    )


def detect_header(role: str, rows: Sequence[RawRow], site_column: str | None) -> Header:
    """Infer the header from `rows`, the first non-empty rows of the file."""
    rows = rows[:MAX_INSPECTED_ROW_COUNT]
    classifier = _RowClassifier(role, rows, ID_COLUMN_NAMES | {(site_column or "site").casefold()})
    header_index = len(list(takewhile(classifier.is_title, range(len(rows) - 1))))
    if classifier.is_data(header_index):
        titles = list(takewhile(classifier.is_single_cell_title, rows[:header_index]))
        has_partial_header = len(titles) < header_index and not classifier.is_data(len(titles))
        if not has_partial_header and not (titles and len(rows[header_index].cells) < 3):
            return _build_positional_header(rows[len(titles) :], _describe_title_rows(titles))
        # The apparent title is a header with missing names, for which the table is rejected later.
        header_index = len(titles) if has_partial_header else header_index - 1
    start, end, names = classifier.resolve_header(header_index)
    omissions, notes = _describe_title_rows(rows[:start]), []
    if end > start:
        notes.append(f"the header is in rows {rows[start].row_number} and {rows[end].row_number}")
    elif any(cell_type in VALUE_CELL_TYPES for cell_type in rows[end].cell_types.values()):
        notes.append(
            f"row {rows[end].row_number} is used as the header, although it contains numbers or dates"
        )
    if classifier.has_r_row_names(end):
        names = [UNNAMED_COLUMN, *names]
        notes.append("the header has no cell for the first column, which is read as R row names")
    elif classifier.is_unit_row(end + 1):
        end += 1
        omissions.append(f"excluded row {rows[end].row_number}, which contains units")
    return Header(names, rows[end].row_number, omissions, notes)


@dataclass(frozen=True)
class _RowClassifier:
    """Classifies each leading row of a file by comparing it with the rows below it."""

    role: str
    rows: Sequence[RawRow]
    id_names: set[str]

    def is_title(self, index: int) -> bool:
        row, next_row = self.rows[index], self.rows[index + 1]
        used_columns = self._find_used_columns(index + 1)
        if next_row.get_cell(0).casefold() in self.id_names and not self._has_id_column_name(row):
            return not any(
                cell_type in VALUE_CELL_TYPES for cell_type in next_row.cell_types.values()
            ) or len(row.nonempty_indices) < len(used_columns)
        if (
            self._has_name_for_every_column(row.cells, index + 1)
            or row.cell_types.get(row.nonempty_indices[0]) not in TEXT_CELL_TYPES
        ):
            return len(row.nonempty_indices) == 1 and len(used_columns) > 2
        first_cell = row.cells[row.nonempty_indices[0]]
        precedes_blank_row = next_row.row_number > row.row_number + 1 and not self.is_data(index + 1)
        return (
            2 * len(row.nonempty_indices) <= len(used_columns)
            or first_cell.startswith("#")
            or first_cell.endswith(":")
            or precedes_blank_row
        )

    def is_single_cell_title(self, row: RawRow) -> bool:
        """Whether `row` is a one-cell title, as opposed to the id of an unvisited site."""
        return (
            len(row.nonempty_indices) == 1
            and row.cell_types.get(row.nonempty_indices[0]) in TEXT_CELL_TYPES
            and mask_digits(row.cells[row.nonempty_indices[0]])
            != mask_digits(self.rows[-1].get_cell(row.nonempty_indices[0]))
            and (
                row.cell_types[row.nonempty_indices[0]] is CellType.TEXT
                or " " in row.cells[row.nonempty_indices[0]]
            )
        )

    def is_data(self, index: int) -> bool:
        row, column_types = self.rows[index], self._infer_column_types(index + 1)
        if self._has_id_column_name(row) or (not row.get_cell(0) and column_types.get(0) in TEXT_CELL_TYPES):
            return False
        for column_index, cell_type in row.cell_types.items():
            column_type = column_types.get(column_index)
            if (column_type in VALUE_CELL_TYPES and cell_type is not column_type) or (
                column_type,
                cell_type,
            ) == (
                CellType.IDENTIFIER,
                CellType.TEXT,
            ):
                return False
        if any(
            cell_type in TEXT_CELL_TYPES and column_index not in column_types
            for column_index, cell_type in row.cell_types.items()
            if column_index
        ):
            return False
        has_values = any(
            cell_type in VALUE_CELL_TYPES for cell_type in (*column_types.values(), *row.cell_types.values())
        )
        return has_values and not self._is_numeric_header(index)

    def resolve_header(self, index: int) -> tuple[int, int, list[str]]:
        """Return the first and last row index of the header that includes row `index`, and its names."""
        row = self.rows[index]
        upper_candidates = []
        if (
            index
            and len(self.rows[index - 1].nonempty_indices) > 1
            and not row.get_cell(min(self._find_used_columns(index)))
        ):
            upper_candidates.append(index - 1)
        if not self._is_complete(row.cells, index + 1):
            if index:
                upper_candidates.append(index - 1)
            if self._is_lower_header(index + 1):
                upper_candidates.append(index)
        for upper_index in upper_candidates:
            names = _merge_header_rows(*self.rows[upper_index : upper_index + 2])
            if self._is_complete(names, upper_index + 2):
                return upper_index, upper_index + 1, names
        return index, index, row.cells

    def is_unit_row(self, index: int) -> bool:
        if index + 1 >= len(self.rows):
            return False
        row, column_types = self.rows[index], self._infer_column_types(index + 1)
        unit_columns = [
            column_index
            for column_index, cell_type in row.cell_types.items()
            if cell_type in TEXT_CELL_TYPES and column_types.get(column_index) in VALUE_CELL_TYPES
        ]
        if any(cell_type in VALUE_CELL_TYPES for cell_type in row.cell_types.values()):
            return False
        first_column = min(self._find_used_columns(index))
        if first_column in row.cell_types and not BRACKETED_PATTERN.fullmatch(row.get_cell(first_column)):
            is_label = first_column in unit_columns or row.get_cell(first_column).casefold() in ID_UNIT_LABELS
            return is_label and len({row.get_cell(column_index) for column_index in unit_columns}) > 1
        # In a table without ids, a row of missing-value codes is an unvisited site.
        return bool(unit_columns) or (not row.cell_types and self._has_id_column_name(self.rows[index - 1]))

    def has_r_row_names(self, index: int) -> bool:
        """Whether the header in row `index` omits the cell for a column of row names, as R does."""
        header, body = self.rows[index], self.rows[index + 1 :]
        first_cells = [row.cells[0] for row in body]
        if {len(row.cells) for row in body} != {len(header.cells) + 1} or not all(
            row.cells[-1] for row in body
        ):
            return False
        # Numbers other than 1..n may be the integer parts of decimals that were split at a comma.
        are_numbered = first_cells == [str(row_index + 1) for row_index in range(len(first_cells))]
        are_named = all(
            row.cell_types.get(0) in TEXT_CELL_TYPES for row in body
        ) and not self._has_id_column_name(header)
        return (
            len(set(first_cells)) == len(first_cells) > 1
            and len(header.cells) > 1
            and (are_numbered or are_named)
        )

    def _has_id_column_name(self, row: RawRow) -> bool:
        return any(cell.casefold() in self.id_names for cell in row.cells[:MAX_INSPECTED_COLUMN_COUNT])

    def _is_lower_header(self, index: int) -> bool:
        """Whether row `index` is the second header row. In an all-text table it is assumed to be data."""
        has_values = any(
            cell_type in VALUE_CELL_TYPES for cell_type in self._infer_column_types(index + 1).values()
        )
        return has_values and not self.is_data(index)

    def _is_numeric_header(self, index: int) -> bool:
        """Whether row `index` labels occasions with numbers (1, 2, 3) or years, possibly repeated."""
        row = self.rows[index]
        texts = [
            row.cells[column_index]
            for column_index, cell_type in row.cell_types.items()
            if cell_type is CellType.NUMBER
        ]
        if not all(text.isascii() and text.isdecimal() and len(text) < 10 for text in texts):
            return False
        body_cells = {
            body_row.get_cell(column_index)
            for body_row in self.rows[index + 1 :]
            for column_index in row.cell_types
            if column_index
        }
        if (
            len(texts) > 1
            and all(map(YEAR_PATTERN.fullmatch, texts))
            and all(len(text) < 4 for text in body_cells)
        ):
            return True
        numbers = list(map(int, dict.fromkeys(texts)))
        is_repeated = all(
            int(text) == numbers[text_index % len(numbers)] for text_index, text in enumerate(texts)
        )
        if (
            len(numbers) < 2
            or not is_repeated
            or any(previous >= current for previous, current in pairwise(numbers))
        ):
            return False
        max_body_value = max(
            (int(text) for text in body_cells if text.isdecimal() and len(text) < 10), default=0
        )
        if numbers[0] > max(max_body_value * 2, 9) and max_body_value <= 100:
            return True
        if (
            numbers == [0, 1]
            or numbers != list(range(numbers[0], numbers[0] + len(numbers)))
            or numbers[0] > 1
        ):
            return False
        if (
            any(body_row.cells[1:] == row.cells[1:] for body_row in self.rows[index + 1 :])
            and len(numbers) > 2
        ):
            return False
        if (
            len(numbers) < 4
            and numbers[-1] <= max_body_value < 10
            and row.get_cell(0)
            and len(texts) == len(numbers)
        ):
            message = "The row is ambiguous: it may be a header of occasion numbers, or data."
            advice = (
                f'Set layout.header_rows to {{"{self.role}": [{row.row_number}]}}, or to [] for no header.'
            )
            raise InputError(ErrorDetail(table=self.role, row=row.row_number, message=message, advice=advice))
        return True

    def _is_complete(self, names: list[str], body_start: int) -> bool:
        nonempty_names = list(filter(None, names))
        return len(set(nonempty_names)) == len(nonempty_names) and self._has_name_for_every_column(
            names, body_start
        )

    def _has_name_for_every_column(self, names: list[str], body_start: int) -> bool:
        """Whether `names` names every non-empty column of the body, except possibly the first."""
        return all(
            column_index < len(names) and names[column_index]
            for column_index in sorted(self._find_used_columns(body_start))[1:]
        )

    def _find_used_columns(self, start: int) -> set[int]:
        return {column_index for row in self.rows[start:] for column_index in row.nonempty_indices}

    def _infer_column_types(self, start: int) -> dict[int, CellType]:
        """Return the most frequent cell type of each column, over the rows from `start`."""
        type_counts = Counter(
            column_and_type for row in self.rows[start:] for column_and_type in row.cell_types.items()
        )
        return dict(column_and_type for column_and_type, _ in reversed(type_counts.most_common()))


def _merge_header_rows(upper: RawRow, lower: RawRow) -> list[str]:
    """Merge two header rows into one list of names.

    An upper cell spans the empty cells to its right, and prefixes duplicate or numeric lower names.
    """
    duplicate_names = {
        name for name, occurrence_count in Counter(lower.cells).items() if occurrence_count > 1
    }
    names, prefix = [], ""
    for upper_cell, name in zip_longest(upper.cells, lower.cells, fillvalue=""):
        prefix = upper_cell or prefix
        if not name or name == upper_cell:
            names.append(upper_cell)
        else:
            names.append(
                f"{prefix}_{name}" if prefix and (name in duplicate_names or name.isdecimal()) else name
            )
    return names


def _build_positional_header(rows: Sequence[RawRow], omissions: list[str]) -> Header:
    names = [
        str(column_index + 1) for column_index in range(max(row.nonempty_indices[-1] for row in rows) + 1)
    ]
    if len(names) > 1 and all(row.cell_types.get(0) in TEXT_CELL_TYPES for row in rows):
        names[0] = UNNAMED_COLUMN
    return Header(
        names, rows[0].row_number - 1, omissions, ["there is no header, so columns are numbered from 1"]
    )


def _describe_title_rows(titles: Sequence[RawRow]) -> list[str]:
    return [
        f"excluded row {row.row_number}, above the header: '{row.cells[row.nonempty_indices[0]][:60]}'"
        for row in titles
    ]
