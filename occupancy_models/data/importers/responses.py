"""Parsing of response columns as detections or counts or, with trials, as binomial totals."""

from collections.abc import Iterator, Sequence

import numpy as np

from occupancy_models.arrays import FloatArray, IntArray
from occupancy_models.data.importers.site_keyed_table import SiteKeyedTable
from occupancy_models.data.importers.trials import TrialCounts
from occupancy_models.data.observation_set import NOT_RECORDED, narrow_integer_dtype, select_integer_dtype
from occupancy_models.data.parsing.values import match_pattern, match_values
from occupancy_models.errors import ErrorDetail, InputError, format_list, raise_if_errors

DETECTION_LABEL_VALUES = {"true": 1, "t": 1, "yes": 1, "y": 1, "present": 1}
DETECTION_LABEL_VALUES |= {"false": 0, "f": 0, "no": 0, "n": 0, "absent": 0}
COMMON_MISSING_CODES = (9, 99, 999)
MIN_AMBIGUOUS_DETECTION_COUNT = 4
MAX_COUNT = 2**53 - 1  # counts are parsed as float64, which is exact up to here
ZERO_PADDED_PATTERN = r"^0\d+$"
INVALID_RESPONSE_ADVICE = "Correct the value, or list it in layout.missing if it denotes a missed visit."


def read_responses(
    source: SiteKeyedTable, columns: Sequence[str], trials: TrialCounts | None
) -> tuple[IntArray, list[str]]:
    """Return responses of shape (columns, rows) and import notes.

    `columns` is ordered by species, then by occasion.
    """
    notes = [f"{source.role}: responses are in {format_list(columns)}."]
    if trials is not None:
        max_trial_count = int(np.nan_to_num(trials.values).max())
        totals = np.empty((len(columns), len(source.table)), dtype=select_integer_dtype(max_trial_count))
        raise_if_errors(
            error
            for index, name in enumerate(columns)
            for error in _parse_total_column(source, name, trials, index % len(trials.values), totals[index])
        )
        return totals, [*notes, trials.note]

    column_counts: list[IntArray] = []
    raise_if_errors(error for name in columns for error in _parse_count_column(source, name, column_counts))
    counts = np.stack(column_counts)
    _reject_ambiguous_empty_cells(source, columns, counts)
    values_above_one = np.unique(counts[counts > 1])
    if (
        source.layout.missing is None
        and len(values_above_one)
        and np.isin(values_above_one, COMMON_MISSING_CODES).all()
    ):
        code = values_above_one[0]
        advice = f"Set layout.missing to [{code}] if it denotes a missed visit, or to [] if it is a count."
        raise_if_errors(
            source.build_error_detail(
                row, columns[column_index], f"{code} may be a count or a missing-value code.", advice
            )
            for column_index, row in np.argwhere(counts == code).tolist()
        )
    return counts, notes


def check_count_range(source: SiteKeyedTable, name: str, values: FloatArray) -> Iterator[ErrorDetail]:
    """Yield an error for each of `values`, shape (rows,), that exceeds MAX_COUNT."""
    for row in np.flatnonzero(values > MAX_COUNT):
        yield source.build_error_detail(
            row, name, f"The count exceeds the maximum of {MAX_COUNT:,}.", INVALID_RESPONSE_ADVICE
        )


def _reject_ambiguous_empty_cells(source: SiteKeyedTable, columns: Sequence[str], counts: IntArray) -> None:
    """Reject responses with empty cells but no zeros: field sheets often leave non-detections empty."""
    if (
        source.layout.missing is not None
        or (counts == 0).any()
        or (counts > 0).sum() < MIN_AMBIGUOUS_DETECTION_COUNT
    ):
        return
    message = "No response is 0, so an empty cell may mean either no detection or no visit."
    advice = "Write 0 for a visit with no detection. If empty does mean no visit, set layout.missing to []."
    for name in columns:
        if (is_empty := match_values(source.table.cells[name], "")).any():
            raise InputError(source.build_error_detail(is_empty.argmax(), name, message, advice))


def _parse_integer_column(source: SiteKeyedTable, name: str, out: FloatArray) -> Iterator[ErrorDetail]:
    """Write the column's counts to `out`, with NaN where missing or invalid, and yield the errors."""
    out[:], is_invalid = source.parse_counts(name, DETECTION_LABEL_VALUES)
    # A zero-padded value such as 0110 is a detection history in one cell, not a count.
    if match_pattern(source.table.cells[name].unique(), ZERO_PADDED_PATTERN).any():
        is_invalid |= match_pattern(source.table.cells[name], ZERO_PADDED_PATTERN) & ~np.isnan(out)
    out[is_invalid] = np.nan
    for row in np.flatnonzero(is_invalid):
        yield source.build_error_detail(
            row, name, "A response must be 0, 1 or an integer count.", INVALID_RESPONSE_ADVICE
        )


def _parse_count_column(source: SiteKeyedTable, name: str, out: list[IntArray]) -> Iterator[ErrorDetail]:
    """Append the column's counts to `out` in their narrowest dtype, and yield the errors."""
    values = np.empty(len(source.table))
    yield from _parse_integer_column(source, name, values)
    yield from check_count_range(source, name, values)
    out.append(narrow_integer_dtype(np.where(values <= MAX_COUNT, values, NOT_RECORDED).astype(np.int64)))


def _parse_total_column(
    source: SiteKeyedTable, name: str, trials: TrialCounts, occasion_index: int, out: IntArray
) -> Iterator[ErrorDetail]:
    values, trial_counts = np.empty(len(out)), trials.values[occasion_index]
    yield from _parse_integer_column(source, name, values)
    for row in np.flatnonzero(np.isnan(trial_counts) & ~np.isnan(values)):
        message = f"The number of trials is missing for a response in '{name}'."
        advice = "Give the number of visits, or leave the response empty if there were none."
        yield source.build_error_detail(row, trials.columns[occasion_index], message, advice)
    for row in np.flatnonzero(values > trial_counts):
        advice = "A response is the number of visits with a detection. Correct the response or the trials."
        if values[row] in COMMON_MISSING_CODES:
            advice += f" If it is a missing-value code, set layout.missing to [{values[row]:.0f}]."
        yield source.build_error_detail(
            row, name, f"The response exceeds its {trial_counts[row]:.0f} trials.", advice
        )
    out[:] = np.where((values <= trial_counts) & (trial_counts > 0), values, NOT_RECORDED)
