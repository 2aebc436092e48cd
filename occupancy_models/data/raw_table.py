"""A table of text cells: the output of every file reader, before type inference."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from occupancy_models.arrays import BoolArray, IntArray
from occupancy_models.data.layout import MAX_NAME_LENGTH, DecimalMark
from occupancy_models.errors import ErrorDetail, InputError, format_list, raise_if_errors, suggest_name

UNNAMED_COLUMN = ""
HEADER_ADVICE = "If the header is in another row, give its row number in layout.header_rows."


@dataclass(frozen=True, eq=False)
class RawTable:
    """Text cells by column. `row_numbers` are those of the source: in a file, the header is row 1."""

    role: str
    cells: dict[str, pa.Array]
    row_numbers: IntArray
    first_row_number: int = 1
    decimal_mark: DecimalMark | None = None  # detected from the file's unambiguous numbers
    notes: list[str] = field(default_factory=list)

    @classmethod
    def from_columns(
        cls, role: str, header: Sequence[str], columns: Sequence[pa.Array], first_row_number: int
    ) -> RawTable:
        """Trim cells, drop empty rows and columns, and reject an ambiguous header."""
        raise_if_errors(
            ErrorDetail(
                table=role,
                column=name,
                message=f"The column name has {len(name)} characters; the maximum is {MAX_NAME_LENGTH}.",
            )
            for name in header
            if len(name) > MAX_NAME_LENGTH
        )
        names = [unicodedata.normalize("NFC", name).strip() for name in header]
        columns = [pc.utf8_trim_whitespace(_normalise_nfc(column)) for column in columns]
        non_empty_masks = [pc.not_equal(column, "").to_numpy(zero_copy_only=False) for column in columns]
        has_data = np.any(non_empty_masks, axis=0)
        if not has_data.any():
            raise InputError(ErrorDetail(table=role, message="The table has no rows of data."))
        kept_indices = [index for index, name in enumerate(names) if name or non_empty_masks[index].any()]
        raise_if_errors(
            ErrorDetail(
                table=role,
                message=f"Column {index + 1} has values but no name.",
                advice=f"Add a column name. {HEADER_ADVICE}",
            )
            for index in kept_indices[1:]
            if not names[index]
        )
        raise_if_errors(
            ErrorDetail(
                table=role,
                column=name,
                message=f"{duplicate_count} columns have this name.",
                advice=f"Give each column a unique name. {HEADER_ADVICE}",
            )
            for name, duplicate_count in Counter(names[index] for index in kept_indices).items()
            if duplicate_count > 1
        )
        cells = {names[index]: columns[index] for index in kept_indices}
        table = cls(role, cells, np.arange(len(has_data)) + first_row_number, first_row_number)
        return table.drop_rows(~has_data, f"{(~has_data).sum()} empty rows")

    def drop_rows(self, mask: BoolArray, description: str) -> RawTable:
        """Drop the rows selected by `mask`, and add a note that refers to them as `description`."""
        if not mask.any():
            return self
        if mask.all():
            raise InputError(
                ErrorDetail(
                    table=self.role, message=f"The table has no rows of data other than {description}."
                )
            )
        return self.take_rows(np.flatnonzero(~mask)).append_notes(f"excluded {description}")

    def take_rows(self, rows: IntArray) -> RawTable:
        indices = pa.array(rows)
        cells = {name: column.take(indices) for name, column in self.cells.items()}
        return replace(self, cells=cells, row_numbers=self.row_numbers[rows])

    def append_notes(self, *decisions: str) -> RawTable:
        return replace(self, notes=[*self.notes, *(f"{self.role}: {decision}." for decision in decisions)])

    def build_error_detail(
        self, row: int | np.integer, column: str | None, message: str, advice: str | None = None
    ) -> ErrorDetail:
        """Build an error for the cell at index `row`, reported with its source row number."""
        return ErrorDetail(
            table=self.role,
            row=int(self.row_numbers[row]),
            column=column or None,
            value=None if column is None else self.cells[column][int(row)].as_py(),
            message=message,
            advice=advice,
        )

    @property
    def column_names(self) -> list[str]:
        return list(self.cells)

    def __len__(self) -> int:
        return len(self.row_numbers)

    def find_column(self, name: str) -> str | None:
        """Return the column that matches `name` exactly, or else case-insensitively."""
        return name if name in self.cells else self._names_by_casefold.get(name.casefold())

    @cached_property
    def _names_by_casefold(self) -> dict[str, str]:
        return {name.casefold(): name for name in reversed(self.cells)}

    def find_first_column(self, *names: str) -> str | None:
        return next((match for match in map(self.find_column, names) if match is not None), None)

    def require_column(self, name: str, key: str) -> str:
        """Return the column that matches `name`, or raise an InputError for `layout.<key>`."""
        if (column_name := self.find_column(name.strip())) is None:
            raise self._build_unknown_column_error(name, key)
        return column_name

    def select_columns(self, selector: str | list[str], key: str) -> list[str]:
        """Resolve a name, a glob (`date*`), a range (`det1:det6`), or a list of those."""
        selectors = [selector] if isinstance(selector, str) else selector
        selected_columns = [name for pattern in selectors for name in self._resolve_selector(pattern, key)]
        raise_if_errors(
            ErrorDetail(
                table=self.role, field=f"layout.{key}", column=name, message="The column is listed twice."
            )
            for name, selection_count in Counter(selected_columns).items()
            if selection_count > 1
        )
        return selected_columns

    def _resolve_selector(self, selector: str, key: str) -> list[str]:
        if (column_name := self.find_column(selector)) is not None:
            return [column_name]
        if "*" in selector or "?" in selector:
            for normalise_case in (str, str.casefold):
                if matches := [
                    name for name in self.cells if fnmatchcase(normalise_case(name), normalise_case(selector))
                ]:
                    self._validate_glob_matches(matches, selector, key)
                    return sort_numbered_columns(matches)
        elif selector.count(":") == 1:
            bounds = sorted(
                self.column_names.index(self.require_column(endpoint, key))
                for endpoint in selector.split(":")
            )
            return self.column_names[bounds[0] : bounds[1] + 1]
        raise self._build_unknown_column_error(selector, key)

    def _validate_glob_matches(self, matches: list[str], selector: str, key: str) -> None:
        """Reject a glob such as `y*` that matches `year` as well as y1 and y2: years would be detections."""
        unnumbered = [name for name in matches if "#" not in mask_digits(name)]
        if unnumbered and len(matches) - len(unnumbered) > max(1, len(unnumbered)):
            message = f"{selector} matches numbered columns, and also {format_list(unnumbered)}."
            advice = "Give a range such as y1:y3, or a list."
            raise InputError(
                ErrorDetail(table=self.role, field=f"layout.{key}", message=message, advice=advice)
            )

    def _build_unknown_column_error(self, name: str, key: str) -> InputError:
        return InputError(
            ErrorDetail(
                table=self.role,
                field=f"layout.{key}",
                column=name,
                message="The table has no column with this name.",
                advice=suggest_name(name, self.column_names),
            )
        )


def _normalise_nfc(cells: pa.Array) -> pa.Array:
    """Normalise to NFC: macOS writes accented letters in decomposed form, which would split a label."""
    if pc.all(pc.string_is_ascii(cells)).as_py():
        return cells
    return pa.array((unicodedata.normalize("NFC", cell) for cell in cells.to_pylist()), pa.string())


def mask_digits(name: str) -> str:
    """Replace each run of digits with `#`, so that `det1` and `det12` give the same string."""
    return re.sub(r"\d+", "#", name.casefold())


def sort_numbered_columns(names: list[str]) -> list[str]:
    """Sort y1, y10, y2 as y1, y2, y10, so that occasions align whatever the column order."""
    digit_runs = [re.findall(r"\d+", name) for name in names]
    if len(set(map(mask_digits, names))) > 1 or any(
        len(runs) != 1 or len(runs[0]) > 9 for runs in digit_runs
    ):
        return names
    numbers = [int(runs[0]) for runs in digit_runs]
    if sorted(numbers) != list(range(min(numbers), min(numbers) + len(names))):
        # Not consecutive integers: these may be dates, or years that wrap as in det991, det001.
        return names
    return [name for _, name in sorted(zip(numbers, names, strict=True))]
