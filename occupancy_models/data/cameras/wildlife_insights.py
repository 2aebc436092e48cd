"""Reader for the deployments and the images or sequences of a Wildlife Insights export."""

from dataclasses import replace

import numpy as np
import pyarrow.compute as pc

from occupancy_models.arrays import BoolArray, IntArray
from occupancy_models.data.cameras.camera_data import (
    HIGHER_TAXON_REASON,
    MACHINE_LABEL_REASON,
    CameraRecords,
    CameraTrapData,
    find_deployment_rows,
    get_cells_or_empty,
    parse_intervals,
    require_column,
)
from occupancy_models.data.importers.site_keyed_table import SiteKeyedTable
from occupancy_models.data.layout import Layout
from occupancy_models.data.parsing.datetimes import SECONDS_PER_DAY
from occupancy_models.data.parsing.type_inference import ColumnTypeInferrer
from occupancy_models.data.parsing.values import match_pattern, match_values, normalise_text, parse_labels
from occupancy_models.data.raw_table import RawTable

DEPLOYMENT_ID_COLUMN, PROJECT_ID_COLUMN = "deployment_id", "project_id"
TAXON_RANKS = ("genus", "family", "order", "class")
NO_TAXON_LABELS = ("", "na", "unknown", "no cv result")
CAMERA_FAILURE_PATTERN = r"fail|damage|vandal|theft|stolen|malfunction|\bnot\b"


def read_wildlife_insights(deployments: RawTable, records: list[RawTable], layout: Layout) -> CameraTrapData:
    deployments, site_column = _resolve_site_column(deployments, layout)
    source = SiteKeyedTable.from_table(deployments, layout, site_column)
    start_column, end_column = (
        require_column(deployments, "start_date"),
        require_column(deployments, "end_date"),
    )
    intervals = parse_intervals(source.type_inferrer, start_column, end_column, required=True)
    # An end date is exported as 00:00 of the last day, even when start dates have a time of day.
    end = intervals.end
    end_seconds = end.epoch_seconds + SECONDS_PER_DAY * (
        end.has_time & (end.epoch_seconds % SECONDS_PER_DAY == 0)
    )
    intervals = replace(intervals, end=replace(end, epoch_seconds=end_seconds))

    deployment_indices = [_join_to_deployments(table, deployments) for table in records]
    sequence_deployments = np.concatenate(
        [
            [],
            *(
                deployment_index
                for table, deployment_index in zip(records, deployment_indices, strict=True)
                if _is_sequence_table(table)
            ),
        ]
    )
    record_tables = [
        _read_record_table(
            table,
            deployment_index,
            np.isin(deployment_index, sequence_deployments) & (not _is_sequence_table(table)),
            layout,
        )
        for table, deployment_index in zip(records, deployment_indices, strict=True)
    ]
    return CameraTrapData(
        source,
        "Wildlife Insights",
        intervals,
        record_tables,
        [require_column(deployments, DEPLOYMENT_ID_COLUMN), start_column, end_column],
        has_failed=match_pattern(
            normalise_text(get_cells_or_empty(deployments, "camera_functioning")), CAMERA_FAILURE_PATTERN
        ),
    )


def _resolve_site_column(deployments: RawTable, layout: Layout) -> tuple[RawTable, str]:
    """Return the table and its site column, qualified by project if two projects share a `placename`."""
    if requested_column := layout.get_site_column(deployments.role):
        return deployments, deployments.require_column(requested_column, "site")
    name = require_column(deployments, "placename")
    qualified_names = pc.binary_join_element_wise(
        get_cells_or_empty(deployments, PROJECT_ID_COLUMN), deployments.cells[name], " "
    )
    if len(qualified_names.unique()) == len(deployments.cells[name].unique()):
        return deployments, name
    qualified_column = f"{PROJECT_ID_COLUMN} and {name}"
    return replace(
        deployments, cells=deployments.cells | {qualified_column: qualified_names}
    ), qualified_column


def _is_sequence_table(table: RawTable) -> bool:
    return table.find_column("start_time") is not None


def _join_to_deployments(table: RawTable, deployments: RawTable) -> IntArray:
    has_project = table.find_column(PROJECT_ID_COLUMN) and deployments.find_column(PROJECT_ID_COLUMN)
    names = [PROJECT_ID_COLUMN, DEPLOYMENT_ID_COLUMN] if has_project else [DEPLOYMENT_ID_COLUMN]
    return find_deployment_rows(
        table, deployments, {require_column(table, name): require_column(deployments, name) for name in names}
    )


def _read_record_table(
    table: RawTable, deployment_index: IntArray, is_superseded: BoolArray, layout: Layout
) -> CameraRecords:
    """Classify records by their taxon columns, because `is_blank` is not kept consistent with them.

    `is_superseded` flags the images of deployments that also have sequences.
    """
    cells_by_rank = {name: get_cells_or_empty(table, name) for name in (*TAXON_RANKS, "species")}
    if not is_superseded.all():
        cells_by_rank |= {name: table.cells[require_column(table, name)] for name in ("genus", "species")}
    is_identified = {
        name: ~match_values(normalise_text(cells), *NO_TAXON_LABELS) for name, cells in cells_by_rank.items()
    }
    taxon = get_cells_or_empty(table)
    for rank in reversed(TAXON_RANKS):
        taxon = pc.if_else(is_identified[rank], cells_by_rank[rank], taxon)
    is_species = (
        is_identified["genus"]
        & is_identified["species"]
        & ~match_pattern(cells_by_rank["species"], r"^spp?\.?$")
    )
    taxon = pc.if_else(
        is_species, pc.binary_join_element_wise(cells_by_rank["genus"], cells_by_rank["species"], " "), taxon
    )
    common_name = normalise_text(get_cells_or_empty(table, "common_name"))
    species = parse_labels(
        table.cells[require_column(table, layout.species)] if layout.species else taxon, []
    )
    has_taxon = ~match_values(taxon, "")
    exclusion_masks = {
        "images, where the deployment has sequences": is_superseded,
        "people": match_values(normalise_text(cells_by_rank["genus"]), "homo")
        | match_pattern(common_name, r"^human\b"),
        "blank": ~has_taxon
        & (
            match_values(common_name, "blank", "misfire")
            | (match_values(common_name, "") & match_values(get_cells_or_empty(table, "is_blank"), "1"))
        ),
        "unknown, or not animals": ~has_taxon | species.is_missing,
        MACHINE_LABEL_REASON: _flag_machine_labels(table, layout),
        HIGHER_TAXON_REASON: ~is_species & ("higher_taxa" not in layout.keep),
    }
    timestamps = ColumnTypeInferrer(table, layout).parse_timestamps(
        require_column(table, "start_time", "timestamp")
    )
    is_pending_review = exclusion_masks[MACHINE_LABEL_REASON] & ~(
        is_superseded | exclusion_masks["blank"] | exclusion_masks["people"]
    )
    return CameraRecords(
        table,
        deployment_index,
        False,
        timestamps,
        species,
        exclusion_masks,
        is_pending_review=is_pending_review,
    )


def _flag_machine_labels(table: RawTable, layout: Layout) -> BoolArray:
    return match_values(normalise_text(get_cells_or_empty(table, "identified_by")), "computer vision") & (
        "machine_labels" not in layout.keep
    )
