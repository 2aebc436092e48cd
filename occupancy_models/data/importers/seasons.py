"""Parsing and validation of `layout.seasons`, which defines the order of text seasons."""

import numpy as np
import pyarrow as pa

from occupancy_models.arrays import FloatArray, IntArray, rank_within_groups
from occupancy_models.data.column import TypedColumn, format_exact_number
from occupancy_models.data.importers.site_keyed_table import SiteKeyedTable
from occupancy_models.data.parsing.datetimes import SECONDS_PER_DAY
from occupancy_models.data.parsing.type_inference import ColumnTypeInferrer
from occupancy_models.data.raw_table import RawTable
from occupancy_models.errors import ErrorDetail, InputError, format_list, raise_if_errors, suggest_name


def read_layout_seasons(source: SiteKeyedTable) -> TypedColumn | None:
    """Return `layout.seasons` in order, parsed with the same type inference as a season column."""
    if source.layout.seasons is None:
        return None
    labels = [
        label if isinstance(label, str) else format_exact_number(label) for label in source.layout.seasons
    ]
    name = source.layout.season or "season"
    table = RawTable("layout.seasons", {name: pa.array(labels)}, np.arange(len(labels)) + 1)
    seasons = ColumnTypeInferrer(table, source.layout.model_copy(update={"missing": []})).parse_id_column(
        name
    )
    if seasons.is_missing.any() or len(np.unique(seasons.values)) < len(labels):
        raise _build_seasons_error(source, "Season labels must be unique and non-empty.")
    return seasons


def get_season_order(layout_seasons: TypedColumn | None) -> tuple[str, ...] | None:
    """Return the season labels in order, or None if the seasons are numeric or not listed."""
    if layout_seasons is None or layout_seasons.labels is None:
        return None
    return tuple(layout_seasons.labels[int(code)] for code in layout_seasons.values)


def split_occasions(
    source: SiteKeyedTable, layout_seasons: TypedColumn | None, occasion_count: int
) -> tuple[TypedColumn, IntArray]:
    """Return the season of each occasion and its 1-based visit number within that season."""
    season_lengths = source.layout.occasions_per_season
    seasons = layout_seasons or TypedColumn(np.arange(len(season_lengths or [0])) + 1.0)
    season_count = len(seasons.values)
    if season_lengths is None:
        if occasion_count % season_count:
            advice = "If seasons differ in length, list their lengths in layout.occasions_per_season."
            raise _build_seasons_error(
                source, f"{occasion_count} occasions do not split evenly into {season_count} seasons.", advice
            )
        season_lengths = [occasion_count // season_count] * season_count
    elif (len(season_lengths), sum(season_lengths)) != (season_count, occasion_count):
        message = (
            f"There are {occasion_count} occasions in {season_count} seasons, "
            f"but their lengths are {format_list(season_lengths)}."
        )
        raise _build_seasons_error(
            source, message, "Set layout.occasions_per_season to one length per season."
        )
    season_index = np.repeat(np.arange(season_count), season_lengths)
    return seasons.take_rows(season_index), rank_within_groups(season_index) + 1


def validate_layout_seasons(
    source: SiteKeyedTable, season_column: str | None, season: TypedColumn, layout_seasons: TypedColumn
) -> None:
    """Check that every value of `season`, parsed from `season_column`, is in `layout_seasons`."""
    if season_column is None:
        advice = "Name the column in layout.season, or omit layout.seasons."
        raise _build_seasons_error(
            source, "layout.seasons is set, but the table has no season column.", advice
        )
    labels = layout_seasons.to_categorical().labels or ()
    unlisted_rows = np.flatnonzero(~season.is_missing & (season.find_label_indices(labels) < 0))
    # Report one error per season rather than one per visit.
    first_rows = unlisted_rows[np.unique(season.values[unlisted_rows], return_index=True)[1]]
    raise_if_errors(
        source.build_error_detail(
            row,
            season_column,
            "The season is not in layout.seasons.",
            "Add it to the list, or correct the value. "
            f"{suggest_name(season.format_value(row) or '', labels)}",
        )
        for row in np.sort(first_rows)
    )
    if season.labels is None and layout_seasons.labels is not None:
        message = (
            f"The seasons in '{season_column}' are numbers, but those listed are text: {format_list(labels)}."
        )
        raise _build_seasons_error(source, message, "List only numbers, or omit layout.seasons.")


def describe_long_seasons(
    source: SiteKeyedTable, site_index: IntArray, epoch_seconds: FloatArray
) -> list[str]:
    """Return a note if the visits of a single-season survey span more than 366 days at any site."""
    first_visit, last_visit = np.full((2, len(source.sites)), np.nan)
    np.fmin.at(first_visit, site_index, epoch_seconds)
    np.fmax.at(last_visit, site_index, epoch_seconds)
    site_count = (last_visit - first_visit > 366 * SECONDS_PER_DAY).sum()
    if not site_count:
        return []
    return [
        f"{source.role}: at {site_count} sites the visits span more than a year, "
        "but are treated as one season, "
        "which assumes closure (constant occupancy). Set layout.season_start to split them."
    ]


def _build_seasons_error(source: SiteKeyedTable, message: str, advice: str | None = None) -> InputError:
    return InputError(ErrorDetail(table=source.role, field="layout.seasons", message=message, advice=advice))
