"""Division of each site's deployments into seasons and occasions."""

from dataclasses import dataclass
from datetime import date
from functools import cached_property

import numpy as np

from occupancy_models.arrays import FloatArray, IntArray, group_rows
from occupancy_models.data.cameras.camera_data import CameraRecords
from occupancy_models.data.cameras.intervals import IntervalSet
from occupancy_models.data.column import TypedColumn
from occupancy_models.data.importers.site_keyed_table import SiteKeyedTable
from occupancy_models.data.parsing.datetimes import (
    SECONDS_PER_DAY,
    compute_season_start_day,
    compute_season_year,
    to_epoch_seconds,
)
from occupancy_models.errors import ErrorDetail, InputError, raise_if_errors
from occupancy_models.limits import Limits


@dataclass(frozen=True, eq=False)
class DeploymentSegments:
    """Deployments split at season boundaries, so that each segment belongs to one site-season."""

    intervals: IntervalSet  # grouped by deployment
    season: TypedColumn | None
    season_column: str | None
    site_index: IntArray

    @classmethod
    def from_deployments(cls, source: SiteKeyedTable, deployments: IntervalSet) -> DeploymentSegments:
        layout, table = source.layout, source.table
        season_column, season = None, None
        if layout.season_start:
            first_year, last_year = (
                compute_season_year(seconds / SECONDS_PER_DAY, layout.season_start)
                for seconds in (deployments.start, np.maximum(deployments.start, deployments.end - 1))
            )
            row, year = deployments.expand_ranges(first_year.astype(np.int64), last_year.astype(np.int64))
            season_starts, season_ends = (
                compute_season_start_day(year + year_offset, layout.season_start) * SECONDS_PER_DAY
                for year_offset in (0.0, 1.0)
            )
            deployments = IntervalSet(
                row,
                np.fmax(deployments.start[row], season_starts),
                np.fmin(deployments.end[row], season_ends),
            )
            season = TypedColumn(year + 0.0)
        elif not layout.is_explicit_null("season"):
            season_column = (
                table.require_column(layout.season, "season")
                if layout.season
                else table.find_first_column("season", "session")
            )
            season = source.type_inferrer.parse_id_column(season_column) if season_column else None
            raise_if_errors(
                source.build_error_detail(row, season_column, "The season is missing.")
                for row in np.flatnonzero(season.is_missing if season else [])
            )
        return cls(deployments, season, season_column, source.site_index[deployments.group_index])

    @cached_property
    def season_or_default(self) -> TypedColumn:
        return self.season or TypedColumn(np.ones(len(self.site_index)))

    @cached_property
    def site_season_index(self) -> IntArray:
        return group_rows([self.site_index, self.season_or_default.values], len(self.site_index))[0]

    def clip_intervals(self, intervals: IntervalSet) -> IntervalSet:
        """Intersect `intervals`, grouped by deployment, with the segments; group the result by segment."""
        first_segment, stop_segment = (
            np.searchsorted(self.intervals.group_index, intervals.group_index, side)
            for side in ("left", "right")
        )
        interval_index, segment_index = intervals.expand_ranges(first_segment, stop_segment - 1)
        clipped = IntervalSet(
            segment_index,
            np.maximum(intervals.start[interval_index], self.intervals.start[segment_index]),
            np.minimum(intervals.end[interval_index], self.intervals.end[segment_index]),
        )
        return clipped.take_rows(clipped.end > clipped.start)


@dataclass(frozen=True, eq=False)
class OccasionBins:
    """Half-open occasions of equal width, indexed from zero at the origin of each site-season."""

    origin: FloatArray  # (site-seasons,) local time in seconds
    width_seconds: float
    note: str
    limits: Limits

    @classmethod
    def from_segments(
        cls,
        source: SiteKeyedTable,
        segments: DeploymentSegments,
        segment_intervals: IntervalSet,
        limits: Limits,
    ) -> OccasionBins:
        """Build the bins specified by the layout. `segment_intervals` is grouped by segment."""
        occasion_days, occasion_start = source.layout.occasion_days, source.layout.occasion_start
        if occasion_days is None:
            message = "Camera data require an occasion length."
            advice = "Set layout.occasion_days, for example to 7."
            raise InputError(ErrorDetail(field="layout.occasion_days", message=message, advice=advice))
        group_index = (
            segments.site_season_index
            if occasion_start == "site"
            else segments.season_or_default.to_categorical().codes
        )
        earliest_start = np.full(group_index.max() + 1, np.inf)
        np.minimum.at(earliest_start, group_index[segment_intervals.group_index], segment_intervals.start)
        origin = np.empty(segments.site_season_index.max() + 1)
        origin_description = "each site's start"
        origin[segments.site_season_index] = earliest_start[group_index]
        if occasion_start == "common":
            origin = np.floor(origin / SECONDS_PER_DAY) * SECONDS_PER_DAY
            origin_description = "the first day of any site"
        elif isinstance(occasion_start, date):
            origin[:] = to_epoch_seconds(occasion_start)
            origin_description = str(occasion_start)
        return cls(
            origin,
            round(occasion_days * SECONDS_PER_DAY),
            f"occasions are {occasion_days:g} days long, from {origin_description}",
            limits,
        )

    def find_bin_indices(self, site_season_index: IntArray, times: FloatArray) -> IntArray:
        return np.floor((times - self.origin[site_season_index]) / self.width_seconds).astype(np.int64)

    def split_intervals(
        self, intervals: IntervalSet, site_season_index: IntArray
    ) -> tuple[IntervalSet, IntArray]:
        """Split `intervals` at occasion boundaries, and return the results with their bin indices.

        `site_season_index` has shape (intervals,).
        """
        first_bin = self.find_bin_indices(site_season_index, intervals.start)
        last_bin = (
            np.ceil((intervals.end - self.origin[site_season_index]) / self.width_seconds).astype(np.int64)
            - 1
        )
        self.limits.check_limit(
            "max_rows", int((last_bin - first_bin + 1).sum()), "The deployments table, split into occasions,"
        )
        interval_index, bin_index = intervals.expand_ranges(first_bin, last_bin)
        bin_start = self.origin[site_season_index[interval_index]] + bin_index * self.width_seconds
        return IntervalSet(
            intervals.group_index[interval_index],
            np.maximum(intervals.start[interval_index], bin_start),
            np.minimum(intervals.end[interval_index], bin_start + self.width_seconds),
        ), bin_index


@dataclass(frozen=True, eq=False)
class SampledOccasions:
    """The occasions that overlap a deployment, sorted by site-season and bin index."""

    bins: OccasionBins
    segments: DeploymentSegments
    segment_index: IntArray  # (occasions,) one of the segments that overlap the occasion
    bin_index: IntArray

    @classmethod
    def from_bins(
        cls, bins: OccasionBins, segments: DeploymentSegments, segment_intervals: IntervalSet
    ) -> SampledOccasions:
        split, bin_index = bins.split_intervals(
            segment_intervals, segments.site_season_index[segment_intervals.group_index]
        )
        first_rows = group_rows([segments.site_season_index[split.group_index], bin_index], len(bin_index))[1]
        return cls(bins, segments, split.group_index[first_rows], bin_index[first_rows])

    def compute_effort(self, effort_intervals: IntervalSet) -> tuple[FloatArray, FloatArray]:
        """Return each occasion's effort in seconds and its start time. Concurrent cameras count once."""
        merged = effort_intervals.remap_groups(self.segments.site_season_index).merge_intervals()
        split, bin_index = self.bins.split_intervals(merged, merged.group_index)
        occasion_index = self._find_occasion_indices(split.group_index, bin_index)
        effort_start = np.full(len(self.segment_index), np.nan)
        np.fmin.at(effort_start, occasion_index, split.start)
        return np.bincount(occasion_index, split.end - split.start, len(self.segment_index)), effort_start

    def find_record_occasions(
        self, active_intervals: IntervalSet, records: CameraRecords, times: FloatArray
    ) -> IntArray:
        """Return each record's occasion index, or -1 if its camera was not active at that time."""
        segments = self.segments
        segment_group = segments.site_index if records.is_keyed_by_site else segments.intervals.group_index
        record_group = (
            segments.site_index[np.searchsorted(segments.intervals.group_index, records.deployment_index)]
            if records.is_keyed_by_site
            else records.deployment_index
        )
        occasion_index = np.full(len(times), -1)
        # Seasons are processed separately, because merging would join intervals across their boundary.
        for season in np.unique(segments.season_or_default.values):
            season_intervals = active_intervals.take_rows(
                segments.season_or_default.values[active_intervals.group_index] == season
            )
            site_season_by_group = np.zeros(segment_group.max() + 1, dtype=np.int64)
            site_season_by_group[segment_group[season_intervals.group_index]] = segments.site_season_index[
                season_intervals.group_index
            ]
            intervals = season_intervals.remap_groups(segment_group).merge_intervals()
            rows = np.flatnonzero(
                (times >= intervals.start.min(initial=np.inf)) & (times <= intervals.end.max(initial=-np.inf))
            )
            interval_index = intervals.find_containing_intervals(record_group[rows], times[rows])
            rows, interval_index = rows[interval_index >= 0], interval_index[interval_index >= 0]
            clipped_times = np.maximum(
                np.minimum(times[rows], intervals.end[interval_index] - 0.5), intervals.start[interval_index]
            )
            occasion_index[rows] = self._find_occasion_indices(
                site_season_by_group[record_group[rows]],
                self.bins.find_bin_indices(site_season_by_group[record_group[rows]], clipped_times),
            )
        return occasion_index

    def aggregate_covariate(self, column: TypedColumn, effort_intervals: IntervalSet) -> TypedColumn:
        """Convert a deployment covariate to one value per occasion: missing where active cameras differ."""
        split, bin_index = self.bins.split_intervals(
            effort_intervals, self.segments.site_season_index[effort_intervals.group_index]
        )
        occasion_index = self._find_occasion_indices(
            self.segments.site_season_index[split.group_index], bin_index
        )
        deployment_index = self.segments.intervals.group_index
        values = column.values[deployment_index[split.group_index]]
        minimum, maximum = np.full((2, len(self.segment_index)), np.nan)
        np.fmin.at(minimum, occasion_index, values)
        np.fmax.at(maximum, occasion_index, values)
        has_no_effort = np.bincount(occasion_index, minlength=len(minimum)) == 0
        return TypedColumn(
            np.where(
                has_no_effort,
                column.values[deployment_index[self.segment_index]],
                np.where(minimum == maximum, minimum, np.nan),
            ),
            column.labels,
        )

    @cached_property
    def _sorted_keys(self) -> IntArray:
        return self._encode_keys(self.segments.site_season_index[self.segment_index], self.bin_index)

    def _encode_keys(self, site_season_index: IntArray, bin_index: IntArray) -> IntArray:
        min_bin_index = self.bin_index.min()
        return np.asarray(
            site_season_index * (self.bin_index.max() - min_bin_index + 1) + bin_index - min_bin_index
        )

    def _find_occasion_indices(self, site_season_index: IntArray, bin_index: IntArray) -> IntArray:
        return np.searchsorted(self._sorted_keys, self._encode_keys(site_season_index, bin_index))
