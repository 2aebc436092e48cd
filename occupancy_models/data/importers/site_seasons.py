"""Importer for `site_seasons`: a table with one row per site and season."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from occupancy_models.arrays import IntArray
from occupancy_models.data.column import TypedColumn
from occupancy_models.data.importers.site_keyed_table import SiteKeyedTable
from occupancy_models.data.importers.visit_table import VisitTable
from occupancy_models.errors import ErrorDetail, InputError, format_list, raise_if_errors


@dataclass(frozen=True, eq=False)
class SiteSeasonTable:
    """The parsed `site_seasons` table, in its original row order."""

    source: SiteKeyedTable
    site_index: IntArray  # (rows,) indices into the survey's sites
    season_column: str
    season: TypedColumn
    covariates: dict[str, TypedColumn]
    notes: list[str]


def read_site_seasons(
    source: SiteKeyedTable, visits: VisitTable, site_table: SiteKeyedTable
) -> SiteSeasonTable:
    """Parse and validate `source` against `visits`. `site_table` defines the survey's sites."""
    if not visits.has_seasons:
        raise InputError(
            ErrorDetail(
                table=source.role,
                message=f"The {visits.source.role} table has no seasons on which to join this table.",
                advice="Name their column in layout.season, or for histories list them in layout.seasons. "
                "For one season, upload these covariates as sites.",
            )
        )
    site_index = source.find_site_indices(site_table, "List unvisited sites in the sites table.")
    season_column = _select_season_column(source, visits)
    season = source.type_inferrer.parse_id_column(season_column)
    raise_if_errors(
        source.build_error_detail(
            row, season_column, "The season is missing.", "Enter the season, or remove the row."
        )
        for row in np.flatnonzero(season.is_missing)
    )
    raise_if_errors(
        source.build_error_detail(
            row,
            season_column,
            f"The site has this season in row {earlier_row_number} too.",
            "Keep one of the rows.",
        )
        for row, earlier_row_number in source.find_duplicate_rows([site_index, season.values])
    )
    _require_compatible_seasons(source, season_column, season, visits)

    covariates = source.parse_covariates(name for name in source.data_columns if name != season_column)
    notes = [*source.notes, f"{source.role}: seasons are in '{season_column}'."]
    labels = season.to_categorical().labels or ()
    surveyed_labels = visits.season.take_rows(visits.is_surveyed).to_categorical().labels or ()
    if unsurveyed_labels := _exclude_labels(labels, set(surveyed_labels)):
        notes.append(
            f"{source.role}: these seasons have no surveyed visits: {format_list(unsurveyed_labels)}."
        )
    if visits.season_order and (unlisted_labels := _exclude_labels(labels, set(visits.season_order))):
        notes.append(
            f"{source.role}: these seasons are not in layout.seasons: {format_list(unlisted_labels)}."
        )
    if not covariates:
        notes.append(f"{source.role}: the table has only id columns, so it was not used.")
    return SiteSeasonTable(source, site_index, season_column, season, covariates, notes)


def _exclude_labels(labels: tuple[str, ...], excluded: Collection[str]) -> list[str]:
    return [label for label in labels if label not in excluded]


def _select_season_column(source: SiteKeyedTable, visits: VisitTable) -> str:
    table, requested_column = source.table, source.layout.season
    if requested_column and "season" not in visits.id_names.values():
        # No other table has the column named by layout.season, so this table must.
        return table.require_column(requested_column, "season")
    matched_column = table.find_column(requested_column) if requested_column else None
    return (
        matched_column
        or table.find_column("season")
        or table.require_column(requested_column or "season", "season")
    )


def _require_compatible_seasons(
    source: SiteKeyedTable, season_column: str, season: TypedColumn, visits: VisitTable
) -> None:
    labels = season.to_categorical().labels or ()
    visit_labels = visits.season.to_categorical().labels or ()
    if (season.labels is None) != (visits.season.labels is None):
        cause = "Seasons are numeric in one table and text in the other"
    elif set(labels).isdisjoint(visit_labels):
        cause = "The tables have no season in common"
    else:
        return
    raise InputError(
        ErrorDetail(
            table=source.role,
            column=season_column,
            message=f"{cause}: this table has {format_list(labels)}, "
            f"and {visits.source.role} has {format_list(visit_labels)}.",
            advice="Use the same season labels in both tables.",
        )
    )
