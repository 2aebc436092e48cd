"""Infers the types of a table's columns, and records each decision as a note."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from occupancy_models.arrays import FloatArray
from occupancy_models.data.column import TypedColumn
from occupancy_models.data.layout import DateOrder, Layout
from occupancy_models.data.parsing.cyclic_time import (
    CyclicEncoding,
    infer_day_encoding,
    infer_minute_encoding,
)
from occupancy_models.data.parsing.datetimes import (
    SECONDS_PER_DAY,
    TIME_OF_DAY_PATTERN,
    TIMESTAMP_PATTERN,
    DateParser,
    Timestamps,
    format_iso_timestamps,
    parse_numeric_dates,
    parse_time_of_day,
)
from occupancy_models.data.parsing.values import (
    DECIMAL_COMMA_PATTERN,
    DECIMAL_POINT_PATTERN,
    NUMERIC_LIKE_PATTERN,
    find_near_duplicate_labels,
    find_numeric_sentinel,
    match_pattern,
    normalise_text,
    parse_column,
    parse_labels,
)
from occupancy_models.data.raw_table import RawTable
from occupancy_models.errors import ErrorDetail, InputError, raise_if_errors

TIME_SUFFIX = "_time"
DATE_COLUMN_PATTERN = re.compile("(?<!candi)(?<!vali)(?<!inun)(?<!pre)date(?!d)|datum|fecha", re.IGNORECASE)
TIME_COLUMN_PATTERN = re.compile("time|start|hour", re.IGNORECASE)
LABEL_SAMPLE_SIZE = 50
MAX_COMPARED_LABEL_COUNT = 10_000


@dataclass(frozen=True, eq=False)
class ColumnTypeInferrer:
    """Parses the columns of `table`, accumulating `notes` and `cyclic_encodings`."""

    table: RawTable
    layout: Layout
    notes: list[str] = field(default_factory=list)
    # Keyed by the covariates that were parsed from dates or times.
    cyclic_encodings: dict[str, CyclicEncoding] = field(default_factory=dict)

    def is_ignored(self, name: str) -> bool:
        return name.casefold() in self._ignored_names

    def parse_columns(self, *names: str) -> TypedColumn:
        """Concatenate the columns `names` and parse them as one numeric or categorical column."""
        return self.parse_cells(self._concatenate_cells(names))

    def parse_cells(self, cells: pa.Array) -> TypedColumn:
        return parse_column(cells, self.layout.missing, self.table.decimal_mark, self.layout.decimal_mark)

    def is_number(self, text: str) -> bool:
        return self.parse_cells(pa.array([text])).labels is None

    def has_dates(self, name: str) -> bool:
        return (
            not self._get_declared_type(name)
            and self._try_parse_dates(name, self.parse_columns(name)) is not None
        )

    def has_times(self, name: str) -> bool:
        return self.has_dates(name) and bool(
            (self.parse_timestamps(name).epoch_seconds % SECONDS_PER_DAY > 0).any()
        )

    def parse_covariates(self, name: str, columns: Sequence[str] = ()) -> dict[str, TypedColumn]:
        """Parse covariate `name` from `columns`, by default the column `name`.

        Timestamps with a time of day give a second covariate, with `TIME_SUFFIX` appended to the name.
        """
        columns = columns or [name]
        column = self._parse_with_declared_type(name, columns)
        if self._get_declared_type(name):
            return {name: column}
        if (timestamps := self._try_parse_dates(name, column)) is not None:
            encoding = infer_day_encoding(timestamps.epoch_seconds, self.layout.season_start)
            covariates = {name: self._apply_encoding(name, encoding, timestamps.epoch_seconds)}
            times = np.where(timestamps.has_time, timestamps.epoch_seconds, np.nan)
            # Many programs write a date without a time as 00:00.
            if (times % SECONDS_PER_DAY > 0).any() and self.table.find_column(name + TIME_SUFFIX) is None:
                covariates[name + TIME_SUFFIX] = self._apply_encoding(
                    name + TIME_SUFFIX, infer_minute_encoding(times), times
                )
            return covariates
        if (seconds := self._try_parse_times(name, columns, column)) is not None:
            return {name: self._apply_encoding(name, infer_minute_encoding(seconds), seconds)}
        self._add_text_column_note(name, column)
        return {name: column}

    def encode_cyclic_column(self, name: str, encoding: CyclicEncoding) -> TypedColumn:
        """Apply an existing `encoding` to new dates or times. Already encoded numbers are unchanged."""
        column = self.parse_columns(name)
        if (timestamps := self._try_parse_dates(name, column)) is not None:
            is_encodable = timestamps.has_time | (encoding.unit == "day_of_year")
            return TypedColumn(
                encoding.encode_timestamps(np.where(is_encodable, timestamps.epoch_seconds, np.nan))
            )
        seconds = self._try_parse_times(name, [name], column) if encoding.unit == "minutes" else None
        return column if seconds is None else TypedColumn(encoding.encode_timestamps(seconds))

    def parse_id_column(self, name: str, *, include_time: bool = True) -> TypedColumn:
        """Parse season or visit ids. Dates are formatted as ISO 8601, so that they sort and join."""
        column = self._parse_with_declared_type(name, [name])
        if self._get_declared_type(name) or (timestamps := self._try_parse_dates(name, column)) is None:
            return column
        include_time = include_time and bool((timestamps.epoch_seconds % SECONDS_PER_DAY > 0).any())
        return parse_labels(format_iso_timestamps(timestamps, include_time=include_time), [])

    def parse_timestamps(self, name: str) -> Timestamps:
        """Parse column `name` as timestamps, and reject any non-missing value that is not a date."""
        column = parse_column(self.table.cells[name], self.layout.missing or [])
        timestamps = self._convert_to_timestamps(column)
        advice = "Use the format 2024-01-31 or 2024-01-31 18:30:00."
        raise_if_errors(
            self.table.build_error_detail(row, name, "The value is not a date.", advice)
            for row in np.flatnonzero(timestamps.is_missing & ~column.is_missing)
        )
        return timestamps

    @cached_property
    def date_order(self) -> DateOrder | None:
        """The date order shared by all columns of the table; None if no date is ambiguous."""
        if self.layout.date_order is not None:
            return self.layout.date_order
        distinct_by_column = (
            pc.unique(cells)
            for name, cells in self.table.cells.items()
            if not (self.is_ignored(name) or self._get_declared_type(name))
        )
        date_columns = [
            values
            for values in distinct_by_column
            if _is_majority_match(values[:LABEL_SAMPLE_SIZE].to_pylist(), TIMESTAMP_PATTERN)
        ]
        texts = pa.concat_arrays([pa.array([], pa.string()), *date_columns])
        days_by_order = DateParser(texts).find_candidate_orders()
        is_date = np.any([~np.isnan(days) for days in days_by_order.values()], axis=0)
        valid_orders = {
            order: days for order, days in days_by_order.items() if not np.isnan(days[is_date]).any()
        }
        if not days_by_order:
            return None
        if not valid_orders:
            counterexamples = [
                texts[int(np.argmax(np.isnan(days) & is_date))] for days in days_by_order.values()
            ]
            raise self._build_date_order_error(
                f"No date order is valid for both {counterexamples[0]} and {counterexamples[1]}.",
                "Correct one of them",
            )
        order, days = next(iter(valid_orders.items()))
        differs_by_order = np.any([other_days != days for other_days in valid_orders.values()], axis=0)
        ambiguous_indices = np.flatnonzero(is_date & differs_by_order)
        if len(ambiguous_indices):
            orders = " and ".join(valid_orders)
            message = f"Dates such as {texts[ambiguous_indices[0]]} are ambiguous: all are valid as {orders}."
            raise self._build_date_order_error(message, "Write dates as 2024-01-31")
        self._add_note(f"dates are read in the order {order}")
        return order

    def _build_date_order_error(self, message: str, correction: str) -> InputError:
        advice = f'{correction}, or set layout.date_order to "dmy", "mdy" or "ymd".'
        return InputError(
            ErrorDetail(table=self.table.role, field="layout.date_order", message=message, advice=advice)
        )

    @cached_property
    def _ignored_names(self) -> set[str]:
        return set(map(str.casefold, self.layout.ignore))

    def _get_declared_type(self, name: str) -> str | None:
        return self.layout.types.get(name) or self._declared_types.get(name.casefold())

    @cached_property
    def _declared_types(self) -> dict[str, str]:
        return {name.casefold(): column_type for name, column_type in self.layout.types.items()}

    def _concatenate_cells(self, names: Sequence[str]) -> pa.Array:
        return pa.concat_arrays([self.table.cells[name] for name in names])

    def _parse_with_declared_type(self, name: str, columns: Sequence[str]) -> TypedColumn:
        """Parse `columns` as the type that `layout.types` declares for `name`, if any."""
        if self._get_declared_type(name) == "text":
            return parse_labels(self._concatenate_cells(columns), self.layout.missing)
        column = self.parse_columns(*columns)
        if self._get_declared_type(name) == "number" and column.labels is not None:
            message = f"layout.types declares this column numeric, but {explain_text_type(column.labels)}."
            raise InputError(ErrorDetail(table=self.table.role, column=name, message=message))
        return column

    def _convert_to_timestamps(self, column: TypedColumn) -> Timestamps:
        if column.labels is None:
            return parse_numeric_dates(column.values)
        parser = DateParser(pa.array([*column.labels, ""]))
        timestamps = parser.parse_timestamps(self.date_order if parser.needs_order.any() else None)
        if _is_partially_converted(timestamps, parser):
            advice = "Check the dates that have the year first, and write all dates in one format."
            message = (
                "A spreadsheet appears to have swapped day and month in the dates whose day is 12 or less."
            )
            raise InputError(ErrorDetail(table=self.table.role, message=message, advice=advice))
        return timestamps.take_rows(column.codes)

    def _try_parse_dates(self, name: str, column: TypedColumn) -> Timestamps | None:
        """Return timestamps if every value is a date. A numeric column needs a date-like `name`."""
        is_candidate = (
            DATE_COLUMN_PATTERN.search(name)
            if column.labels is None
            else _is_majority_match(column.labels, TIMESTAMP_PATTERN)
        )
        if not is_candidate or column.is_missing.all():
            return None
        timestamps = self._convert_to_timestamps(column)
        return timestamps if self._check_all_parsed(name, column, timestamps.epoch_seconds, "date") else None

    def _try_parse_times(self, name: str, columns: Sequence[str], column: TypedColumn) -> FloatArray | None:
        if column.labels is None and TIME_COLUMN_PATTERN.search(name):
            hours, minutes = np.divmod(column.values[~column.is_missing], 100)
            is_hhmm = len(hours) and (hours <= 24).all() and (hours >= 0).all() and (minutes < 60).all()
            if is_hhmm and match_pattern(self._concatenate_cells(columns).unique(), r"^0\d{3}$").any():
                return column.values // 100 * 3600 + column.values % 100 * 60
            if is_hhmm and len(np.unique(hours)) > 2 and len(np.unique(minutes)) > 3:
                self._add_note(f"{name} is read as numeric. If 630 is a time of day, write it as 06:30")
        if column.labels is None or not _is_majority_match(column.labels, TIME_OF_DAY_PATTERN):
            return None
        seconds = parse_time_of_day(pa.array([*column.labels, ""]))[column.codes]
        return seconds if self._check_all_parsed(name, column, seconds, "time of day") else None

    def _check_all_parsed(self, name: str, column: TypedColumn, seconds: FloatArray, type_name: str) -> bool:
        is_unparsed = np.isnan(seconds) & ~column.is_missing
        if 0 < 2 * is_unparsed.sum() < (~column.is_missing).sum():
            invalid_value = column.format_value(is_unparsed.argmax())
            self._add_note(f"{name} is left unconverted, since '{invalid_value}' is not a {type_name}")
        return not is_unparsed.any()

    def _apply_encoding(self, name: str, encoding: CyclicEncoding, seconds: FloatArray) -> TypedColumn:
        self.cyclic_encodings[name] = encoding
        self._add_note(f"{name} is read as {encoding}")
        return TypedColumn(encoding.encode_timestamps(seconds))

    def _add_text_column_note(self, name: str, column: TypedColumn) -> None:
        if column.labels and _is_majority_match(column.labels, _ANY_NUMBER_PATTERN):
            self._add_note(f"{name} is read as text, since {explain_text_type(column.labels)}")
        elif column.labels and _is_majority_match(column.labels, _ANCHORED_NUMERIC_LIKE_PATTERN):
            self._add_note(
                f"{name} is read as text, since '{column.labels[0][:50]}' is not a number, date or time"
            )
        elif len(column.labels or ()) < MAX_COMPARED_LABEL_COUNT and (
            pair := find_near_duplicate_labels(column.labels or ())
        ):
            self._add_note(f"{name} has both '{pair[0][:50]}' and '{pair[1][:50]}', which may be a typo")

    def _add_note(self, decision: str) -> None:
        if (note := f"{self.table.role}: {decision}.") not in self.notes:
            self.notes.append(note)


_ANY_NUMBER_PATTERN = re.compile(f"{DECIMAL_POINT_PATTERN}|{DECIMAL_COMMA_PATTERN}")
_ANCHORED_NUMERIC_LIKE_PATTERN = re.compile(f"^(?:{NUMERIC_LIKE_PATTERN.pattern})$")


def _is_majority_match(labels: Sequence[str], pattern: re.Pattern[str]) -> bool:
    """Return whether at least half of a sample of `labels` match `pattern`.

    Short words are not counted as mismatches, because they may be missing-value codes.
    """
    sample = normalise_text(pa.array(labels[:: 1 + len(labels) // LABEL_SAMPLE_SIZE], pa.string()))
    is_match = match_pattern(sample, pattern.pattern)
    return bool(is_match.any() and 2 * is_match.sum() >= match_pattern(sample, r"\d|\w{4}").sum())


def explain_text_type(labels: Sequence[str]) -> str:
    """Return a clause that explains why a column with these `labels` was not parsed as numeric."""
    normalised = normalise_text(pa.array(labels, pa.string()))
    if not (is_numeric := match_pattern(normalised, _ANY_NUMBER_PATTERN.pattern)).all():
        non_numeric_label = labels[int(is_numeric.argmin())][:50]
        return (
            f"'{non_numeric_label}' is not a number. If it is a missing-value code, list it in layout.missing"
        )
    if sentinel := find_numeric_sentinel(labels):
        return (
            f"{sentinel} may be a missing-value code. List it in layout.missing, or set layout.missing to []"
        )
    if not (has_separator := match_pattern(normalised, "[.,]")).any():
        return "some of its codes differ only in their leading zeros"
    if not any(
        match_pattern(normalised, pattern).all() for pattern in (DECIMAL_POINT_PATTERN, DECIMAL_COMMA_PATTERN)
    ):
        return "it has both decimal points and decimal commas"
    ambiguous_label = labels[int(has_separator.argmax())]
    return f"{ambiguous_label} may have a decimal or a thousands separator. Set layout.decimal_mark"


def _is_partially_converted(timestamps: Timestamps, parser: DateParser) -> bool:
    """Detect a partial conversion: Excel in the other date order misreads 03/05, but leaves 13/05 as text."""
    is_present = ~timestamps.is_missing
    datetimes = timestamps.epoch_seconds[is_present].astype(np.int64).astype("datetime64[s]")
    is_swappable = datetimes - datetimes.astype("datetime64[M]") < np.timedelta64(12, "D")
    return bool(
        is_swappable.sum() > 1
        and not is_swappable.all()
        and (is_swappable != parser.needs_order[is_present]).all()
    )
