"""Reader for station tables and record tables in camtrapR format."""

import re
from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from occupancy_models.data.cameras.camera_data import (
    CameraRecords,
    CameraTrapData,
    get_cells_or_empty,
    parse_intervals,
    require_column,
)
from occupancy_models.data.importers.record_columns import parse_species_column, read_counts
from occupancy_models.data.importers.site_keyed_table import SiteKeyedTable
from occupancy_models.data.layout import Layout
from occupancy_models.data.parsing.datetimes import SECONDS_PER_DAY
from occupancy_models.data.parsing.values import match_values, normalise_text
from occupancy_models.data.raw_table import RawTable

PROBLEM_COLUMN_PATTERN = re.compile(r"problem[ _.]*(\d*)[ _.]*(from|to)", re.IGNORECASE)
HUMAN_LABELS = ("human", "humans", "homo sapiens", "person", "people", "researcher", "staff", "team", "setup")
TIMESTAMP_COLUMN_NAMES = ("DateTimeOriginal", "timestamp", "datetime", "date_time", "Date and Time")


def read_camtrapr(stations: RawTable, records: list[RawTable], layout: Layout) -> CameraTrapData:
    source = _key_by_station(stations, layout)
    start_column = require_column(stations, "Setup_date", "setup", "start", "start_date")
    end_column = require_column(stations, "Retrieval_date", "retrieval", "end", "end_date")
    problem_columns = {
        (match[1], match[2].lower()): name
        for name in stations.column_names
        if (match := PROBLEM_COLUMN_PATTERN.fullmatch(name))
    }
    downtime_columns = [
        [
            problem_columns.get((problem_number, suffix))
            or require_column(stations, f"Problem{problem_number}_{suffix}")
            for suffix in ("from", "to")
        ]
        for problem_number in dict.fromkeys(problem_number for problem_number, _ in problem_columns)
    ]
    return CameraTrapData(
        source,
        "camtrapR",
        parse_intervals(source.type_inferrer, start_column, end_column, required=True),
        [
            _read_record_table(_key_by_station(_add_timestamp_column(table), layout), source)
            for table in records
        ],
        [start_column, end_column, *(name for pair in downtime_columns for name in pair)],
        downtime=[
            parse_intervals(source.type_inferrer, from_column, to_column, required=False)
            for from_column, to_column in downtime_columns
        ],
        is_noon_to_noon=True,
    )


def _key_by_station(table: RawTable, layout: Layout) -> SiteKeyedTable:
    requested_column = layout.get_site_column(table.role)
    site_column = table.find_first_column(requested_column or "Station", "Station", "site")
    return SiteKeyedTable.from_table(
        table, layout, site_column or table.require_column(requested_column or "Station", "site")
    )


def _add_timestamp_column(records: RawTable) -> RawTable:
    """Concatenate the `date` and `time` columns if the table has no timestamp column."""
    if records.find_first_column(*TIMESTAMP_COLUMN_NAMES) or not records.find_column("date"):
        return records
    date = pc.replace_substring_regex(get_cells_or_empty(records, "date"), "[ T]0?0:00(:00)?$", "")
    timestamps = pc.binary_join_element_wise(date, get_cells_or_empty(records, "time"), " ")
    return replace(
        records, cells=records.cells | {TIMESTAMP_COLUMN_NAMES[-1]: pc.utf8_trim_whitespace(timestamps)}
    )


def _read_record_table(source: SiteKeyedTable, stations: SiteKeyedTable) -> CameraRecords:
    table, layout = source.table, source.layout
    species_column = require_column(table, layout.species or "Species")
    species, notes = parse_species_column(table, species_column, layout)
    _, response, count_notes = read_counts(source, ~species.is_missing)
    exclusion_masks = {
        "people": match_values(normalise_text(table.cells[species_column]), *HUMAN_LABELS),
        "vehicles": match_values(normalise_text(table.cells[species_column]), "vehicle", "vehicles", "car"),
        "blank or unknown": species.is_missing,
        "counted as zero": response == 0,
    }
    if (
        stations.site_column
        and not table.find_column(stations.site_column)
        and stations.table.find_column(source.site_column or "")
    ):
        # Sites are groups of stations, but the records identify only the station, so join by station.
        stations = SiteKeyedTable.from_table(
            stations.table, layout, stations.table.find_column(source.site_column or "")
        )
    deployment_index = np.unique(stations.site_index, return_index=True)[1][
        source.find_site_indices(stations)
    ]
    timestamps = source.type_inferrer.parse_timestamps(require_column(table, *TIMESTAMP_COLUMN_NAMES))
    if (is_date_only := ~timestamps.has_time & ~timestamps.is_missing).any():
        timestamps = replace(
            timestamps, epoch_seconds=timestamps.epoch_seconds + SECONDS_PER_DAY / 2 * is_date_only
        )
        notes.append(
            f"{table.role}: {is_date_only.sum()} records have no time of day, and are assigned to noon."
        )
    return CameraRecords(
        table,
        deployment_index,
        True,
        timestamps,
        species,
        exclusion_masks,
        [*source.type_inferrer.notes, *notes, *count_notes],
    )
