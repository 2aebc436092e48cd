"""Conversion of camera-trap data to visits: occasions in which a site had an active camera."""

import numpy as np
import pyarrow as pa

from occupancy_models.arrays import BoolArray, FloatArray
from occupancy_models.data.cameras.camera_data import CameraRecords, CameraTrapData
from occupancy_models.data.cameras.downtime import compute_effort_intervals, find_downtime
from occupancy_models.data.cameras.intervals import IntervalSet
from occupancy_models.data.cameras.occasions import DeploymentSegments, OccasionBins, SampledOccasions
from occupancy_models.data.cameras.time_zones import LocalTimeConverter
from occupancy_models.data.column import TypedColumn
from occupancy_models.data.importers.detection_records import zero_fill_detections
from occupancy_models.data.importers.effort import EFFORT_NAME
from occupancy_models.data.importers.seasons import (
    describe_long_seasons,
    get_season_order,
    read_layout_seasons,
    validate_layout_seasons,
)
from occupancy_models.data.importers.site_keyed_table import SiteKeyedTable
from occupancy_models.data.importers.visit_table import VisitTable
from occupancy_models.data.parsing.cyclic_time import infer_day_encoding
from occupancy_models.data.parsing.datetimes import SECONDS_PER_DAY
from occupancy_models.data.parsing.values import parse_ids
from occupancy_models.errors import ErrorDetail, InputError, format_list, raise_if_errors
from occupancy_models.limits import Limits

DATE_NAME = "date"


def build_camera_visits(camera_data: CameraTrapData, limits: Limits) -> VisitTable:
    """Build one visit per site and occasion, with the covariates `effort` (in days) and `date`."""
    source, converter = camera_data.source, LocalTimeConverter(camera_data)
    record_times = [
        converter.to_local_seconds(records.timestamps, records.deployment_index)
        for records in camera_data.record_tables
    ]
    deployments = converter.to_local_intervals(camera_data.deployment_intervals)
    segments = DeploymentSegments.from_deployments(source, deployments)
    downtime, notes = find_downtime(camera_data, converter, deployments, record_times)
    active_intervals = segments.clip_intervals(deployments.merge_intervals(downtime))
    effort_intervals = segments.clip_intervals(
        compute_effort_intervals(camera_data, deployments).merge_intervals(downtime)
    )
    if not len(effort_intervals.group_index):
        message = " ".join(["No deployment has any time with an active camera.", *notes])
        raise InputError(ErrorDetail(table=source.role, message=message))

    segment_intervals = segments.clip_intervals(deployments)
    bins = OccasionBins.from_segments(source, segments, segment_intervals, limits)
    occasions = SampledOccasions.from_bins(bins, segments, segment_intervals)
    effort_seconds, effort_start = occasions.compute_effort(effort_intervals)
    is_surveyed = effort_seconds > 0
    record_species, record_visits = [], []
    for records, local_seconds in zip(camera_data.record_tables, record_times, strict=True):
        occasion_index = occasions.find_record_occasions(active_intervals, records, local_seconds)
        is_used, record_notes = _select_detections(
            records, (occasion_index >= 0) & is_surveyed[occasion_index], local_seconds
        )
        record_notes += _describe_misdated_sites(source, records, occasion_index >= 0)
        record_species.append(
            pa.array(records.species.labels or (), pa.string()).take(records.species.codes[is_used])
        )
        record_visits.append(occasion_index[is_used])
        notes += [*records.table.notes, *records.notes, *record_notes]
    if not sum(map(len, record_visits)):
        raise InputError(
            ErrorDetail(table="detections", message=" ".join(["No usable species records remain.", *notes]))
        )
    species_names, detections = zero_fill_detections(
        parse_ids(pa.concat_arrays(record_species)), np.concatenate(record_visits), 1, is_surveyed, limits
    )

    date_encoding = infer_day_encoding(effort_start[is_surveyed], source.layout.season_start)
    source.type_inferrer.cyclic_encodings[DATE_NAME] = date_encoding
    covariates = {
        EFFORT_NAME: TypedColumn(effort_seconds / SECONDS_PER_DAY),
        DATE_NAME: TypedColumn(date_encoding.encode_timestamps(effort_start)),
    }
    format_notes = [
        f"read as {camera_data.format_name}",
        converter.note,
        bins.note,
        "effort is the number of days with at least one active camera at the site",
        f"date is the start of each occasion's effort, as {date_encoding}",
    ]
    if (layout_seasons := read_layout_seasons(source)) is not None:
        validate_layout_seasons(source, segments.season_column, segments.season_or_default, layout_seasons)
    if segments.season is None and not source.layout.is_explicit_null("season"):
        notes += describe_long_seasons(source, segments.site_index[occasions.segment_index], effort_start)
    return VisitTable(
        source=source,
        source_rows=segments.intervals.group_index[occasions.segment_index],
        season=segments.season_or_default.take_rows(occasions.segment_index),
        has_seasons=segments.season is not None,
        season_order=get_season_order(layout_seasons),
        visit=TypedColumn(occasions.bin_index + 1.0),
        species=species_names,
        detections=detections,
        trials=None,
        covariates=covariates
        | _build_deployment_covariates(camera_data, segments, occasions, effort_intervals),
        id_names={segments.season_column: "season"} if segments.season_column else {},
        notes=[*(f"{source.role}: {note}." for note in format_notes), *notes],
        unsurveyed_reason="no active camera",
    )


def _select_detections(
    records: CameraRecords, is_inside: BoolArray, local_seconds: FloatArray
) -> tuple[BoolArray, list[str]]:
    """Return a mask of the records that count as detections, and notes that account for all records."""
    table = records.table
    is_used = np.ones(len(local_seconds), dtype=bool)
    notes = []
    for reason, mask in records.exclusion_masks.items():
        if excluded_count := (mask & is_used).sum():
            notes.append(f"{table.role}: excluded {excluded_count} records that are {reason}.")
        is_used &= ~mask
    raise_if_errors(
        table.build_error_detail(
            row, None, "The record has no timestamp.", "Enter the timestamp, or remove the row."
        )
        for row in np.flatnonzero(is_used & np.isnan(local_seconds))
    )
    if (is_outside := is_used & ~is_inside).any():
        notes.append(
            f"{table.role}: excluded {is_outside.sum()} records outside their camera's active period, "
            f"in rows {format_list(table.row_numbers[is_outside])}."
        )
    return is_used & is_inside, [
        *notes,
        f"{table.role}: used {(is_used & is_inside).sum()} of {len(is_used)} records.",
    ]


def _describe_misdated_sites(
    source: SiteKeyedTable, records: CameraRecords, is_inside: BoolArray
) -> list[str]:
    site_index = source.site_index[records.deployment_index]
    if not records.is_keyed_by_site or not len(
        misdated_sites := np.setdiff1d(site_index, site_index[is_inside])
    ):
        return []
    return [
        f"{records.table.role}: "
        f"no record of {format_list(source.sites[index] for index in misdated_sites)} is within the "
        "camera's active period, so all visits there are non-detections. Check the camera clocks."
    ]


def _build_deployment_covariates(
    camera_data: CameraTrapData,
    segments: DeploymentSegments,
    occasions: SampledOccasions,
    effort_intervals: IntervalSet,
) -> dict[str, TypedColumn]:
    source = camera_data.source
    names = [
        name
        for name in source.data_columns
        if name not in (*camera_data.reserved_columns, segments.season_column)
    ]
    raise_if_errors(
        ErrorDetail(
            table=source.role,
            column=name,
            message="The column name is reserved for a covariate that is derived from camera data.",
            advice="Rename the column, or list it in layout.ignore.",
        )
        for name in names
        if name in (EFFORT_NAME, DATE_NAME)
    )
    covariates = source.parse_covariates(names)
    return {
        name: occasions.aggregate_covariate(column, effort_intervals)
        for name, column in covariates.items()
        if not column.is_missing.all()
    }
