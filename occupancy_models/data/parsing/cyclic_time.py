"""Encodes dates as day of year, and times as minutes after midnight.

If a survey spans New Year or midnight, values continue past the period (365 or 1440). Otherwise its last
visits would have the smallest values.
"""

from typing import Literal, NamedTuple

import numpy as np

from occupancy_models.arrays import FloatArray
from occupancy_models.data.parsing.datetimes import (
    SECONDS_PER_DAY,
    compute_epoch_days,
    compute_season_start_day,
    extract_year,
)

MINUTES_PER_DAY = 1440
# Minimum gap between field seasons, and between nights, in which a wrap threshold is placed.
MIN_SEASON_GAP_DAYS, MIN_NIGHT_GAP_MINUTES = 60, 360


class CyclicEncoding(NamedTuple):
    """The numeric encoding of a date or time covariate."""

    unit: Literal["day_of_year", "minutes"]
    wrap_threshold: float  # smaller values are measured from the previous year or day

    def encode_timestamps(self, seconds: FloatArray) -> FloatArray:
        """Convert `seconds` to `unit`. The origin is the Unix epoch, or for minutes any midnight."""
        if self.unit == "minutes":
            minutes = seconds % SECONDS_PER_DAY / 60
            return minutes + MINUTES_PER_DAY * (minutes < self.wrap_threshold)
        days = np.floor(seconds / SECONDS_PER_DAY)
        return _compute_day_of_year(
            days, extract_year(days) - (_compute_day_of_year(days, extract_year(days)) < self.wrap_threshold)
        )

    def has_different_wrapping(self, other: CyclicEncoding, values: FloatArray) -> bool:
        """Return whether `other` would measure any of the encoded `values` from another year or day."""
        period = MINUTES_PER_DAY if self.unit == "minutes" else 365
        is_wrapped = (values >= period + (self.unit != "minutes")) & (self.wrap_threshold > 0)
        base_values = values - period * is_wrapped
        # After a leap year `base_values` is one day too large, which matters only at the start of a season.
        return self != other and bool(((base_values < other.wrap_threshold) != is_wrapped).any())

    def __str__(self) -> str:
        if self.unit == "minutes":
            description, suffix = "minutes after midnight", ", continuing past 1440 after midnight"
        else:
            description, suffix = "the day of the year", ", continuing past 365 after New Year"
        return description + suffix if self.wrap_threshold > 0 else description


def infer_day_encoding(seconds: FloatArray, season_start: str | None) -> CyclicEncoding:
    """Choose the wrap threshold from `season_start` (MM-DD), or else from the gaps between dates."""
    if season_start is not None:
        start_day = float(compute_season_start_day(np.array([1970.0]), season_start)[0])
        return CyclicEncoding("day_of_year", start_day and start_day + 1)
    days = np.unique(np.floor(seconds[~np.isnan(seconds)] / SECONDS_PER_DAY))
    years = extract_year(days)
    days_of_year = _compute_day_of_year(days, years)
    gap, midpoint = _find_longest_gap(days_of_year)
    # Within twelve months, a long gap over New Year separates two field seasons; a short gap is inside one.
    is_single_season = 365 - np.ptp(days_of_year) < max(
        MIN_SEASON_GAP_DAYS, days_of_year[0] - days_of_year[-1]
    )
    if np.ptp(days) < 365 and days_of_year[-1] < days_of_year[0] and is_single_season:
        return CyclicEncoding("day_of_year", float(days_of_year[-1] + days_of_year[0]) / 2)
    if gap >= MIN_SEASON_GAP_DAYS and len(np.unique(years - (days_of_year < midpoint))) < len(
        np.unique(years)
    ):
        spans_new_year = gap > 365 - np.ptp(days_of_year)
        return CyclicEncoding("day_of_year", midpoint if spans_new_year else 0.0)
    return CyclicEncoding("day_of_year", 0)


def infer_minute_encoding(seconds: FloatArray) -> CyclicEncoding:
    """Choose the wrap threshold so that a nocturnal survey's times increase through midnight."""
    minutes = seconds[~np.isnan(seconds)] % SECONDS_PER_DAY / 60
    gap, midpoint = _find_longest_gap(minutes)
    # Dawn and dusk visits also have a long overnight gap, and must not be wrapped.
    is_nocturnal = gap >= MIN_NIGHT_GAP_MINUTES and gap > 3 * (MINUTES_PER_DAY - np.ptp(minutes))
    return CyclicEncoding("minutes", midpoint if is_nocturnal else 0)


def _compute_day_of_year(days: FloatArray, years: FloatArray) -> FloatArray:
    return days - compute_epoch_days(years, 1, 1) + 1


def _find_longest_gap(values: FloatArray) -> tuple[float, float]:
    """Return the length and midpoint of the longest gap between consecutive distinct values."""
    distinct_values = np.unique(values)
    gaps = np.diff(distinct_values, append=distinct_values[-1])
    return float(gaps.max()), float(distinct_values[gaps.argmax()] + gaps.max() / 2)
