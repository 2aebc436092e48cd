"""Reader for the deployments and observations of a Camtrap DP package."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np
import pyarrow as pa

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
from occupancy_models.data.column import TypedColumn
from occupancy_models.data.importers.record_columns import parse_species_column
from occupancy_models.data.importers.site_keyed_table import SiteKeyedTable
from occupancy_models.data.layout import Layout
from occupancy_models.data.parsing.type_inference import ColumnTypeInferrer
from occupancy_models.data.parsing.values import match_pattern, match_values, normalise_text
from occupancy_models.data.raw_table import RawTable

DEPLOYMENT_ID_COLUMN = "deploymentID"
MISSING_VALUE_CODES = ("NA", "NaN", "nan")
DOMESTIC_SUBSPECIES = (
    "familiaris",
    "dingo",
    "catus",
    "domesticus",
    "domestica",
    "caballus",
    "asinus",
    "aries",
    "hircus",
)
SPECIES_RANKS = ("species", "subspecies")


def read_camtrap_dp(
    deployments: RawTable, observations: list[RawTable], taxon_ranks: Mapping[str, str], layout: Layout
) -> CameraTrapData:
    """Read Camtrap DP tables, also accepting the column names used before version 1.

    `taxon_ranks` maps each scientific name in the package descriptor to its rank.
    """
    deployments, site_column = _resolve_site_column(deployments, layout)
    source = SiteKeyedTable.from_table(deployments, layout, site_column)
    start_column, end_column = (
        require_column(deployments, "deploymentStart", "start"),
        require_column(deployments, "deploymentEnd", "end"),
    )
    record_tables = [_read_observations(table, deployments, taxon_ranks, layout) for table in observations]

    unusable_masks = {}
    if "timestamp_issues" not in layout.keep:
        reason = 'have timestampIssues (add "timestamp_issues" to layout.keep to use them)'
        unusable_masks[reason] = match_values(
            normalise_text(get_cells_or_empty(deployments, "timestampIssues")), "true", "1"
        )
    deployment_intervals = parse_intervals(source.type_inferrer, start_column, end_column, required=True)
    return CameraTrapData(
        source,
        "Camtrap DP",
        deployment_intervals,
        record_tables,
        [require_column(deployments, DEPLOYMENT_ID_COLUMN), start_column, end_column],
        unusable_masks=unusable_masks,
    )


def _resolve_site_column(deployments: RawTable, layout: Layout) -> tuple[RawTable, str]:
    """Return the table and its site column, which is derived if location ids and names are incomplete."""
    if requested_column := layout.get_site_column(deployments.role):
        return deployments, deployments.require_column(requested_column, "site")
    location_columns = [
        [
            text if text not in MISSING_VALUE_CODES else ""
            for text in get_cells_or_empty(deployments, name).to_pylist()
        ]
        for name in ("locationID", "locationName", "latitude", "longitude", DEPLOYMENT_ID_COLUMN)
    ]
    for name, texts in zip(("locationID", "locationName"), location_columns, strict=False):
        if all(texts):
            return deployments, require_column(deployments, name)
    rows = [
        (location_id, name, f"{latitude} {longitude}" if latitude and longitude else "", deployment_id)
        for location_id, name, latitude, longitude, deployment_id in zip(*location_columns, strict=True)
    ]
    # A row without a locationID takes that of another row with the same name or coordinates.
    location_id_by_key = {
        key: location_id for location_id, *keys, _ in reversed(rows) if location_id for key in keys if key
    }
    site_ids = [
        location_id
        or location_id_by_key.get(name)
        or location_id_by_key.get(coordinates)
        or name
        or coordinates
        or deployment_id
        for location_id, name, coordinates, deployment_id in rows
    ]
    name = "locationID, or else the name or the coordinates"
    return replace(deployments, cells=deployments.cells | {name: pa.array(site_ids)}), name


def _read_observations(
    table: RawTable, deployments: RawTable, taxon_ranks: Mapping[str, str], layout: Layout
) -> CameraRecords:
    deployment_index = find_deployment_rows(
        table,
        deployments,
        {require_column(table, DEPLOYMENT_ID_COLUMN): require_column(deployments, DEPLOYMENT_ID_COLUMN)},
    )
    species_column = require_column(table, layout.species or "scientificName")
    observation_type = normalise_text(table.cells[require_column(table, "observationType")])
    taxon = get_cells_or_empty(table, "scientificName")
    species, notes = parse_species_column(table, species_column, layout)
    exclusion_masks = {
        "media-level, in deployments with event-level observations": _flag_redundant_media_rows(
            table, deployment_index, observation_type
        ),
        "people": match_values(observation_type, "human") | match_values(taxon, "Homo sapiens"),
        "vehicles": match_values(observation_type, "vehicle"),
        "blank": match_values(observation_type, "blank"),
        "unknown or unclassified": ~match_values(observation_type, "animal") | species.is_missing,
        MACHINE_LABEL_REASON: _flag_machine_labels(table, layout),
        HIGHER_TAXON_REASON: _flag_higher_taxa(taxon, taxon_ranks) & ("higher_taxa" not in layout.keep),
    }
    timestamps = ColumnTypeInferrer(table, layout).parse_timestamps(
        require_column(table, "eventStart", "timestamp")
    )
    is_pending_review = match_values(observation_type, "unclassified") | (
        _flag_machine_labels(table, layout) & match_values(observation_type, "animal", "unknown")
    )
    return CameraRecords(
        table,
        deployment_index,
        False,
        timestamps,
        _merge_subspecies(species),
        exclusion_masks,
        notes,
        is_pending_review,
    )


def _merge_subspecies(species: TypedColumn) -> TypedColumn:
    """Recode each wild subspecies as its species, if that is recorded too, to avoid false zeros."""
    labels = species.labels or ()
    code_by_label = {label: code for code, label in enumerate(labels)}
    codes = [
        code
        if label.rpartition(" ")[2] in DOMESTIC_SUBSPECIES
        else code_by_label.get(" ".join(label.split()[:2]), code)
        for code, label in enumerate(labels)
    ]
    return TypedColumn(np.append(codes, np.nan)[species.codes], labels)


def _flag_redundant_media_rows(
    table: RawTable, deployment_index: IntArray, observation_type: pa.Array
) -> BoolArray:
    """Flag media-level observations in deployments that have classified event-level observations.

    They duplicate the events, and may contain labels that were corrected at the event level.
    """
    level = normalise_text(get_cells_or_empty(table, "observationLevel"))
    return match_values(level, "media") & np.isin(
        deployment_index,
        deployment_index[match_values(level, "event") & ~match_values(observation_type, "unclassified")],
    )


def _flag_machine_labels(table: RawTable, layout: Layout) -> BoolArray:
    return match_values(normalise_text(get_cells_or_empty(table, "classificationMethod")), "machine") & (
        "machine_labels" not in layout.keep
    )


def _flag_higher_taxa(taxon: pa.Array, taxon_ranks: Mapping[str, str]) -> BoolArray:
    """Flag taxa above species level: by rank or, where the package gives none, by a missing epithet."""
    has_higher_rank = match_values(
        taxon, *(name for name, rank in taxon_ranks.items() if rank not in SPECIES_RANKS)
    )
    return has_higher_rank | (~match_values(taxon, *taxon_ranks) & match_pattern(taxon, r"^\S+( spp?\.?)?$"))
