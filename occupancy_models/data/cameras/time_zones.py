"""Conversion of timestamps with any UTC offsets to one local time per site."""

from datetime import UTC, datetime, timedelta

import numpy as np

from occupancy_models.arrays import FloatArray, IntArray
from occupancy_models.data.cameras.camera_data import CameraTrapData, DeploymentIntervals
from occupancy_models.data.cameras.intervals import IntervalSet
from occupancy_models.data.parsing.datetimes import Timestamps
from occupancy_models.errors import ErrorDetail, InputError

# Every time zone transition since 1970 has occurred on a multiple of 15 minutes.
OFFSET_RESOLUTION_SECONDS = 900
EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


class LocalTimeConverter:
    """Converts to `layout.time_zone` or, if unset, the UTC offset of each site's first deployment start."""

    def __init__(self, camera_data: CameraTrapData) -> None:
        source, start = camera_data.source, camera_data.deployment_intervals.start
        self._zone = source.layout.time_zone
        timestamp_columns = [
            timestamps
            for intervals in (camera_data.deployment_intervals, *camera_data.downtime)
            for timestamps in (intervals.start, intervals.end)
        ]
        timestamp_columns += [records.timestamps for records in camera_data.record_tables]
        has_offset = np.concatenate(
            [
                ~np.isnan(timestamps.utc_offset_seconds[~timestamps.is_missing])
                for timestamps in timestamp_columns
            ]
        )
        if self._zone is None and has_offset.any() and not has_offset.all():
            message = "Some timestamps have a UTC offset and others do not, so they cannot be compared."
            advice = 'Set layout.time_zone to the zone of those without an offset, such as "Europe/Brussels".'
            raise InputError(
                ErrorDetail(table=source.role, field="layout.time_zone", message=message, advice=advice)
            )
        sort_order = np.lexsort((start.epoch_seconds, source.site_index))
        first_deployment = sort_order[np.unique(source.site_index[sort_order], return_index=True)[1]]
        self._deployment_offsets = start.utc_offset_seconds[first_deployment][source.site_index]
        if not has_offset.any():
            self.note = "timestamps are read as local time, without conversion"
        else:
            zone_description = self._zone or "the UTC offset of the first deployment at each site"
            self.note = f"timestamps are converted to {zone_description}"

    def to_local_seconds(self, timestamps: Timestamps, deployment_index: IntArray) -> FloatArray:
        """Return local times as seconds since 1970-01-01. `deployment_index` has one entry per timestamp."""
        is_aware = ~np.isnan(timestamps.utc_offset_seconds) & ~timestamps.is_missing
        utc_seconds = (timestamps.epoch_seconds - timestamps.utc_offset_seconds)[is_aware]
        if self._zone is None:
            offset = self._deployment_offsets[deployment_index[is_aware]]
        else:
            time_bins, bin_index = np.unique(utc_seconds // OFFSET_RESOLUTION_SECONDS, return_inverse=True)
            zone_offsets = [
                (EPOCH + timedelta(seconds=time_bin * OFFSET_RESOLUTION_SECONDS))
                .astimezone(self._zone)
                .utcoffset()
                for time_bin in time_bins
            ]
            offset = np.array([delta.total_seconds() if delta else 0.0 for delta in zone_offsets])[bin_index]
        local_seconds = timestamps.epoch_seconds.copy()
        local_seconds[is_aware] = utc_seconds + offset
        return local_seconds

    def to_local_intervals(self, intervals: DeploymentIntervals) -> IntervalSet:
        return IntervalSet(
            intervals.deployment_index,
            *(
                self.to_local_seconds(timestamps, intervals.deployment_index)
                for timestamps in (intervals.start, intervals.end)
            ),
        )
