"""Parses dates and times of day in common formats."""

import re
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import get_args

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from occupancy_models.arrays import BoolArray, FloatArray, IntArray
from occupancy_models.data.layout import DateOrder
from occupancy_models.data.parsing.values import match_pattern, match_values, normalise_text

SECONDS_PER_DAY = 86_400
YEAR_RANGE = (1800, 2200)
MONTH_ABBREVIATIONS = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")
_MONTH_PATTERN = rf"(?:{'|'.join(MONTH_ABBREVIATIONS)})[a-z]{{0,6}}"
_ORDINAL_PATTERN = "(?:st|nd|rd|th)?"
_WEEKDAY_PATTERN = "(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
_DATE_PATTERN = (
    rf"{_WEEKDAY_PATTERN}(?P<first>\d{{1,4}}|{_MONTH_PATTERN}){_ORDINAL_PATTERN}(?P<separator>[-/.: ]) ?"
    rf"(?P<second>\d\d?|{_MONTH_PATTERN}){_ORDINAL_PATTERN}[-/.:, ]+(?P<third>\d{{1,4}})"
)
_TIME_PATTERN = (
    r"(?P<hour>\d\d?)[:h](?P<minute>\d\d)(?::(?P<seconds>\d\d(?:\.\d+)?))? ?(?:(?P<meridiem>[ap])\.?m\.?)?"
)
_UTC_OFFSET_PATTERN = r"(?P<zone>z|utc|gmt)?(?:(?P<hours_east>[+-]\d\d):?(?P<minutes_east>\d\d)?)?"
TIMESTAMP_PATTERN = re.compile(rf"^{_DATE_PATTERN}(?:(?:t|,? +){_TIME_PATTERN} ?{_UTC_OFFSET_PATTERN})?$")
TIME_OF_DAY_PATTERN = re.compile(rf"^{_TIME_PATTERN}$")
# Epoch of spreadsheet serial dates. The range is 1980 to 2099, which excludes R's dates (days since 1970).
SERIAL_DATE_EPOCH, SERIAL_DATE_RANGE = np.datetime64("1899-12-30"), (29_221, 73_050)


@dataclass(frozen=True, eq=False)
class Timestamps:
    epoch_seconds: FloatArray  # local time as written; NaN where there is no date
    has_time: BoolArray
    utc_offset_seconds: FloatArray  # east of UTC; NaN where no offset is written

    def take_rows(self, rows: IntArray | BoolArray) -> Timestamps:
        return Timestamps(self.epoch_seconds[rows], self.has_time[rows], self.utc_offset_seconds[rows])

    @property
    def is_missing(self) -> BoolArray:
        return np.isnan(self.epoch_seconds)


class _CaptureGroups:
    """The named capture groups of `pattern` in each string."""

    def __init__(self, texts: pa.Array, pattern: re.Pattern[str]) -> None:
        matches = pc.extract_regex(normalise_text(texts), pattern.pattern)
        self._groups = {name: pc.struct_field(matches, name).fill_null("") for name in pattern.groupindex}

    def get_text(self, name: str) -> pa.Array:
        return self._groups[name]

    def parse_number(self, name: str) -> FloatArray:
        """Return the group as numbers: NaN where it is empty, and 1 to 12 for a month name."""
        encoded = self._groups[name].dictionary_encode()
        numbers = [
            MONTH_ABBREVIATIONS.index(text[:3]) + 1 if text.isalpha() else float(text or "nan")
            for text in encoded.dictionary.to_pylist()
        ]
        return np.asarray(np.take(numbers, encoded.indices), dtype=np.float64)

    @cached_property
    def seconds_of_day(self) -> FloatArray:
        """Seconds after midnight; NaN for an invalid time."""
        hour, minute, seconds = (
            self.parse_number("hour"),
            self.parse_number("minute"),
            np.nan_to_num(self.parse_number("seconds")),
        )
        is_12_hour = ~match_values(self.get_text("meridiem"), "")
        is_valid = (
            (minute < 60) & (seconds < 61) & np.where(is_12_hour, hour <= 12, hour * 60 + minute <= 24 * 60)
        )
        hour = np.where(is_12_hour, hour % 12 + 12 * match_values(self.get_text("meridiem"), "p"), hour)
        return np.where(is_valid, hour * 3600 + minute * 60 + seconds, np.nan)


class DateParser:
    """Tokenises candidate date strings, so that they can be parsed in any order of day, month and year."""

    def __init__(self, texts: pa.Array) -> None:
        self._captures = captures = _CaptureGroups(texts, TIMESTAMP_PATTERN)
        self._field_values = [captures.parse_number(name) for name in ("first", "second", "third")]
        self._is_year_first = match_pattern(captures.get_text("first"), r"^\d{4}$")
        self._is_month_name = [
            match_pattern(captures.get_text(name), "^[a-z]") for name in ("first", "second")
        ]
        # A colon separates date fields only in the camera (EXIF) format, with the year first; 06:30:15 is a
        # time.
        self._is_date = ~np.isnan(self._field_values[0]) & (
            self._is_year_first | ~match_values(captures.get_text("separator"), ":")
        )
        self.needs_order = (
            self._is_date & ~self._is_year_first & ~self._is_month_name[0] & ~self._is_month_name[1]
        )

    def parse_epoch_days(self, order: DateOrder | None) -> FloatArray:
        """Return days since the Unix epoch; NaN where the string is not a valid date in `order`."""
        first, second, third = self._field_values
        is_year_first = self._is_year_first | (self.needs_order & (order == "ymd"))
        is_month_first = self._is_month_name[0] | (self.needs_order & (order == "mdy"))
        year = np.where(is_year_first, first, third)
        year_digit_count = np.where(
            is_year_first,
            *(pc.utf8_length(self._captures.get_text(group_name)) for group_name in ("first", "third")),
        )
        # Two-digit years follow the strptime convention.
        year = np.where(year_digit_count == 2, year + np.where(year < 69, 2000, 1900), year)
        day = np.select([is_year_first, is_month_first], [third, second], first)
        days = compute_epoch_days(year, np.where(is_month_first, first, second), day)
        return np.where(self._is_date & ~(self.needs_order & (order is None)), days, np.nan)

    def parse_timestamps(self, order: DateOrder | None) -> Timestamps:
        captures = self._captures
        has_time = ~match_values(captures.get_text("hour"), "")
        hours, minutes = (
            captures.parse_number("hours_east"),
            np.nan_to_num(captures.parse_number("minutes_east")),
        )
        offset = hours * 3600 + np.copysign(minutes, hours) * 60
        offset = np.where(np.isnan(offset) & ~match_values(captures.get_text("zone"), ""), 0, offset)
        return Timestamps(
            self.parse_epoch_days(order) * SECONDS_PER_DAY + np.where(has_time, captures.seconds_of_day, 0),
            has_time,
            offset,
        )

    def find_candidate_orders(self) -> dict[DateOrder, FloatArray]:
        """Return each plausible order, with the epoch days that it gives for the ambiguous strings."""
        days_by_order = {
            order: np.where(self.needs_order, self.parse_epoch_days(order), np.nan)
            for order in get_args(DateOrder)
        }
        valid_counts = {order: (~np.isnan(days)).sum() for order, days in days_by_order.items()}
        year_counts = {
            order: len(np.unique(extract_year(days[~np.isnan(days)])))
            for order, days in days_by_order.items()
        }
        # Most dates with a two-digit year are also valid as ymd, but then span many more distinct years.
        best_year_last_order = max(("dmy", "mdy"), key=valid_counts.__getitem__)
        if valid_counts["ymd"] > 2 * valid_counts[best_year_last_order] or (
            valid_counts["ymd"] >= valid_counts[best_year_last_order]
            and year_counts["ymd"] < year_counts[best_year_last_order]
        ):
            return {"ymd": days_by_order["ymd"]}
        if (
            valid_counts["ymd"] < valid_counts[best_year_last_order]
            or year_counts["ymd"] > year_counts[best_year_last_order]
        ):
            del days_by_order["ymd"]
        return {order: days for order, days in days_by_order.items() if valid_counts[order]}


def parse_time_of_day(texts: pa.Array) -> FloatArray:
    """Return seconds after midnight; NaN where a string is not a time of day."""
    return _CaptureGroups(texts, TIME_OF_DAY_PATTERN).seconds_of_day


def parse_numeric_dates(numbers: FloatArray) -> Timestamps:
    """Parse dates in the compact format 20240131, or spreadsheet serial dates."""
    integers = np.where(numbers == np.floor(numbers), numbers, np.nan)
    compact_days = compute_epoch_days(integers // 10_000, integers // 100 % 100, integers % 100)
    is_serial = (numbers >= SERIAL_DATE_RANGE[0]) & (numbers <= SERIAL_DATE_RANGE[1])
    days = np.where(
        is_serial, numbers.clip(*SERIAL_DATE_RANGE) + SERIAL_DATE_EPOCH.astype(np.int64), compact_days
    )
    return Timestamps(
        np.round(days * SECONDS_PER_DAY), is_serial & np.isnan(integers), np.full(len(numbers), np.nan)
    )


def compute_epoch_days(year: FloatArray, month: FloatArray | float, day: FloatArray | float) -> FloatArray:
    """Return days since the Unix epoch; NaN for an invalid date."""
    is_valid = (year >= YEAR_RANGE[0]) & (year < YEAR_RANGE[1]) & (month >= 1) & (month <= 12) & (day >= 1)
    months = np.where(is_valid, (year - 1970) * 12 + month - 1, 0).astype(np.int64).astype("datetime64[M]")
    month_start, next_month_start = (
        boundary.astype("datetime64[D]").astype(np.int64)
        for boundary in (months, months + np.timedelta64(1, "M"))
    )
    return np.where(is_valid & (day <= next_month_start - month_start), month_start + day - 1, np.nan)


def extract_year(days: FloatArray) -> FloatArray:
    dates = np.floor(np.nan_to_num(days)).astype(np.int64).astype("datetime64[D]")
    return np.where(np.isnan(days), np.nan, dates.astype("datetime64[Y]").astype(np.int64) + 1970)


def compute_season_start_day(year: FloatArray, season_start: str) -> FloatArray:
    """Return the epoch day of `season_start` (MM-DD) in each `year`."""
    return compute_epoch_days(year, *map(float, season_start.split("-")))


def to_epoch_seconds(day: date) -> float:
    """Return the midnight that starts `day`, in seconds since the Unix epoch."""
    return float((day - date(1970, 1, 1)).days * SECONDS_PER_DAY)


def compute_season_year(days: FloatArray, season_start: str) -> FloatArray:
    """Return the starting year of the season that contains each epoch day."""
    year = extract_year(days)
    return year - (days < compute_season_start_day(year, season_start))


def format_iso_timestamps(timestamps: Timestamps, *, include_time: bool) -> pa.Array:
    """Format as ISO 8601, with an empty string for a missing timestamp."""
    datetimes = np.nan_to_num(timestamps.epoch_seconds).astype(np.int64).astype("datetime64[s]")
    texts = np.datetime_as_string(datetimes, "s" if include_time else "D")
    return pa.array(np.where(timestamps.is_missing, "", texts), pa.string())
