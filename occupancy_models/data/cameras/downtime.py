"""Downtime: intervals in which a deployed camera is not known to have been operating."""

from dataclasses import replace
from datetime import date

import numpy as np

from occupancy_models.arrays import BoolArray, FloatArray
from occupancy_models.data.cameras.camera_data import HIGHER_TAXON_REASON, CameraTrapData
from occupancy_models.data.cameras.intervals import IntervalSet
from occupancy_models.data.cameras.time_zones import LocalTimeConverter
from occupancy_models.data.parsing.datetimes import SECONDS_PER_DAY, to_epoch_seconds
from occupancy_models.errors import format_list, raise_if_errors

MAX_CLOCK_ERROR_DAYS = 31


def compute_effort_intervals(camera_data: CameraTrapData, deployments: IntervalSet) -> IntervalSet:
    """Return the intervals that count as effort, which may be shorter than those that accept records."""
    start_trim, end_trim = (
        SECONDS_PER_DAY / 2 * (camera_data.is_noon_to_noon & ~timestamps.has_time)
        for timestamps in (camera_data.deployment_intervals.start, camera_data.deployment_intervals.end)
    )
    return replace(deployments, start=deployments.start + start_trim, end=deployments.end - end_trim)


def find_downtime(
    camera_data: CameraTrapData,
    converter: LocalTimeConverter,
    deployments: IntervalSet,
    record_times: list[FloatArray],
) -> tuple[IntervalSet, list[str]]:
    """Return the downtime intervals, grouped by deployment, and import notes.

    `record_times` has the local time in seconds of each record, with one array per record table.
    """
    source = camera_data.source
    downtime = list(map(converter.to_local_intervals, camera_data.downtime))
    raise_if_errors(
        source.build_error_detail(
            row, None, "A period of downtime lies outside the deployment.", "Correct its dates."
        )
        for intervals in downtime
        for row in intervals.group_index[
            (intervals.end < deployments.start[intervals.group_index])
            | (intervals.start > deployments.end[intervals.group_index])
        ]
    )
    downtime_count = sum(len(intervals.group_index) for intervals in downtime)
    notes = [f"{downtime_count} periods of downtime have no effort"] if downtime_count else []

    _reject_misdated_sites(camera_data, deployments, record_times)

    def format_row_numbers(mask: BoolArray) -> str:
        return format_list(source.table.row_numbers[mask])

    unusable_masks = camera_data.unusable_masks | {
        "have only unreviewed records": _flag_unreviewed_deployments(camera_data),
        "have only records outside their dates (a likely clock error)": _flag_misdated_deployments(
            camera_data, deployments, record_times
        ),
    }
    for reason, mask in unusable_masks.items():
        downtime.append(deployments.take_rows(mask))
        if mask.any():
            notes.append(
                f"excluded {mask.sum()} deployments that {reason}, in rows {format_row_numbers(mask)}"
            )
    if camera_data.has_failed is not None and camera_data.has_failed.any():
        last_record_time = deployments.start.copy()
        for records, local_seconds in zip(camera_data.record_tables, record_times, strict=True):
            is_before_end = local_seconds <= deployments.end[records.deployment_index]
            np.maximum.at(
                last_record_time, records.deployment_index[is_before_end], local_seconds[is_before_end]
            )
        downtime.append(replace(deployments, start=last_record_time).take_rows(camera_data.has_failed))
        notes.append(
            "the effort of cameras that failed ends at their last record, "
            f"in rows {format_row_numbers(camera_data.has_failed)}"
        )
    if isinstance(start_date := source.layout.occasion_start, date):
        downtime.append(replace(deployments, end=np.full(len(deployments.end), to_epoch_seconds(start_date))))
        notes.append(f"time before {start_date} has no effort")
    arrays = (
        np.concatenate([getattr(intervals, attribute) for intervals in downtime])
        for attribute in ("group_index", "start", "end")
    )
    return IntervalSet(*arrays), [f"{source.role}: {note}." for note in notes]


def _reject_misdated_sites(
    camera_data: CameraTrapData, deployments: IntervalSet, record_times: list[FloatArray]
) -> None:
    """Reject sites that have several site-keyed records, all far outside the site's deployments.

    Such records may be misdated, or belong to a deployment that was not uploaded.
    """
    source = camera_data.source
    site_start, site_end = np.full((2, len(source.sites)), np.nan)
    np.fmin.at(site_start, source.site_index, deployments.start)
    np.fmax.at(site_end, source.site_index, deployments.end)
    message = "No record of the site is within its deployment: all are over a month outside it."
    advice = "Correct the dates. If the records belong to another deployment, remove them."
    for records, local_seconds in zip(camera_data.record_tables, record_times, strict=True):
        site_index = source.site_index[records.deployment_index]
        is_out_of_range = (
            np.maximum(site_start[site_index] - local_seconds, local_seconds - site_end[site_index])
            > MAX_CLOCK_ERROR_DAYS * SECONDS_PER_DAY
        )
        out_of_range_counts, record_counts = (
            np.bincount(indices, minlength=len(site_start))
            for indices in (site_index[is_out_of_range], site_index)
        )
        raise_if_errors(
            source.build_error_detail(np.argmax(source.site_index == misdated_site), None, message, advice)
            for misdated_site in np.flatnonzero(
                (out_of_range_counts > 1) & (out_of_range_counts == record_counts) & records.is_keyed_by_site
            )
        )


def _flag_unreviewed_deployments(camera_data: CameraTrapData) -> BoolArray:
    """Flag deployments with pending records and no reviewed animal, whose zeros would be unreliable."""
    has_pending_record, has_reviewed_animal = np.zeros((2, len(camera_data.source.table)), dtype=bool)
    for records in camera_data.record_tables:
        if records.is_pending_review is not None:
            has_pending_record[records.deployment_index[records.is_pending_review]] = True
            masks = [
                mask for reason, mask in records.exclusion_masks.items() if reason != HIGHER_TAXON_REASON
            ]
            has_reviewed_animal[records.deployment_index[~np.any(masks, axis=0)]] = True
    return np.asarray(has_pending_record & ~has_reviewed_animal)


def _flag_misdated_deployments(
    camera_data: CameraTrapData, deployments: IntervalSet, record_times: list[FloatArray]
) -> BoolArray:
    """Flag deployments that have several records, all over a day outside the deployment interval.

    Site-keyed records are skipped, because they may belong to deployments that were not uploaded.
    """
    outside_counts, inside_counts = np.zeros((2, len(deployments.group_index)), dtype=np.int64)
    for records, local_seconds in zip(camera_data.record_tables, record_times, strict=True):
        if not records.is_keyed_by_site:
            seconds_outside = np.maximum(
                deployments.start[records.deployment_index] - local_seconds,
                local_seconds - deployments.end[records.deployment_index],
            )
            outside_counts += np.bincount(
                records.deployment_index[seconds_outside > SECONDS_PER_DAY], minlength=len(outside_counts)
            )
            inside_counts += np.bincount(
                records.deployment_index[seconds_outside <= SECONDS_PER_DAY], minlength=len(outside_counts)
            )
    return np.asarray((outside_counts > 1) & (inside_counts == 0))
