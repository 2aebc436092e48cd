"""Format-independent representation of camera-trap data, and parsing functions common to all formats."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from occupancy_models.arrays import BoolArray, IntArray
from occupancy_models.data.column import TypedColumn
from occupancy_models.data.importers.site_keyed_table import SiteKeyedTable
from occupancy_models.data.parsing.datetimes import SECONDS_PER_DAY, Timestamps
from occupancy_models.data.parsing.type_inference import ColumnTypeInferrer
from occupancy_models.data.parsing.values import parse_ids
from occupancy_models.data.raw_table import RawTable
from occupancy_models.errors import ErrorDetail, InputError, raise_if_errors, suggest_name

MACHINE_LABEL_REASON = 'labelled only by a machine (add "machine_labels" to layout.keep to use them)'
HIGHER_TAXON_REASON = 'identified only above the species (add "higher_taxa" to layout.keep to use them)'


@dataclass(frozen=True, eq=False)
class DeploymentIntervals:
    """Half-open time intervals, each of which belongs to one deployment."""

    deployment_index: IntArray
    start: Timestamps
    end: Timestamps


@dataclass(frozen=True, eq=False)
class CameraRecords:
    """All rows of one record table, including those that are excluded from the detections."""

    table: RawTable
    deployment_index: IntArray  # (records,) if `is_keyed_by_site`, any deployment at the record's site
    is_keyed_by_site: bool
    timestamps: Timestamps
    species: TypedColumn
    exclusion_masks: dict[str, BoolArray]  # by reason; a row is counted under its first reason
    notes: list[str] = field(default_factory=list)
    is_pending_review: BoolArray | None = None  # (records,) awaiting human review


@dataclass(frozen=True, eq=False)
class CameraTrapData:
    """Deployments and records of a camera-trap study. Masks have shape (deployments,)."""

    source: SiteKeyedTable  # one row per deployment
    format_name: str
    deployment_intervals: DeploymentIntervals  # in the row order of `source`
    record_tables: list[CameraRecords]
    reserved_columns: list[str]  # deployment columns that are not covariates
    downtime: list[DeploymentIntervals] = field(default_factory=list)
    unusable_masks: dict[str, BoolArray] = field(default_factory=dict)  # by reason for exclusion
    has_failed: BoolArray | None = None  # the camera stopped at an unknown time
    is_noon_to_noon: bool = False  # a start or end date without a time counts as half a day of effort


def require_column(table: RawTable, *names: str) -> str:
    """Return the first of `names` that is a column of `table`, or raise InputError."""
    if (column := table.find_first_column(*names)) is None:
        message = "The required column is missing from the table."
        raise InputError(
            ErrorDetail(
                table=table.role,
                column=names[0],
                message=message,
                advice=suggest_name(names[0], table.column_names),
            )
        )
    return column


def get_cells_or_empty(table: RawTable, *names: str) -> pa.Array:
    """Return the cells of the first of `names` that is a column of `table`, or else empty strings."""
    column = table.find_first_column(*names)
    return pa.repeat("", len(table)) if column is None else table.cells[column]


def parse_intervals(
    type_inferrer: ColumnTypeInferrer, start_column: str, end_column: str, *, required: bool
) -> DeploymentIntervals:
    """Parse two timestamp columns as intervals. An end date without a time includes that day.

    If `required` is false, rows with neither a start nor an end are skipped.
    """
    table = type_inferrer.table
    start, end = map(type_inferrer.parse_timestamps, (start_column, end_column))
    if all(
        np.isnan(timestamps.utc_offset_seconds).all()
        and not (timestamps.epoch_seconds % SECONDS_PER_DAY > 0).any()
        for timestamps in (start, end)
    ):
        # Many programs export a date without a time as 00:00.
        start, end = (
            replace(timestamps, has_time=np.zeros(len(table), dtype=bool)) for timestamps in (start, end)
        )
    has_interval = ~(start.is_missing & end.is_missing) | required
    raise_if_errors(
        table.build_error_detail(
            row,
            name,
            "The date is missing.",
            "Enter the date. For downtime that never ended, use the retrieval date.",
        )
        for name, timestamps in ((start_column, start), (end_column, end))
        for row in np.flatnonzero(timestamps.is_missing & has_interval)
    )
    end = replace(end, epoch_seconds=end.epoch_seconds + SECONDS_PER_DAY * ~end.has_time)
    offset_change = np.nan_to_num(end.utc_offset_seconds - start.utc_offset_seconds)
    raise_if_errors(
        table.build_error_detail(
            row,
            end_column,
            f"The end of the interval is before {start_column}.",
            "Correct the date, or set the order of day and month in layout.date_order.",
        )
        for row in np.flatnonzero(end.epoch_seconds - offset_change - ~end.has_time < start.epoch_seconds)
    )
    return DeploymentIntervals(
        np.flatnonzero(has_interval), start.take_rows(has_interval), end.take_rows(has_interval)
    )


def find_deployment_rows(
    records: RawTable, deployments: RawTable, join_columns: Mapping[str, str]
) -> IntArray:
    """Return the row of `deployments` for each record, shape (records,).

    `join_columns` maps record columns to deployment columns, with the deployment id last.
    """
    deployment_keys = _build_composite_key(deployments, list(join_columns.values()))
    record_keys = _build_composite_key(records, list(join_columns))
    record_id_column, deployment_id_column = list(join_columns.items())[-1]
    first_row_by_code: dict[float, int] = {}
    raise_if_errors(
        deployments.build_error_detail(
            row,
            deployment_id_column,
            "The deployment id is missing or duplicates an earlier row.",
            "Give each deployment a unique id.",
        )
        for row, code in enumerate(deployment_keys.codes.tolist())
        if code < 0 or first_row_by_code.setdefault(code, row) != row
    )
    key_indices = record_keys.find_label_indices(deployment_keys.labels or ())
    raise_if_errors(
        records.build_error_detail(
            row,
            record_id_column,
            "The deployments table has no such deployment.",
            "Add the deployment, or correct the record.",
        )
        for row in np.flatnonzero(key_indices < 0)
    )
    return np.argsort(deployment_keys.codes)[key_indices]


def _build_composite_key(table: RawTable, names: list[str]) -> TypedColumn:
    return parse_ids(pc.binary_join_element_wise(*(table.cells[name] for name in names), "\t"))
