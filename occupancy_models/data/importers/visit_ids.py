"""Parsing of the season and visit ids of a long table or a record table."""

from dataclasses import dataclass

import numpy as np

from occupancy_models.arrays import BoolArray, group_rows, rank_within_groups
from occupancy_models.data.column import TypedColumn
from occupancy_models.data.importers.site_keyed_table import SiteKeyedTable
from occupancy_models.data.parsing.datetimes import SECONDS_PER_DAY, compute_season_year
from occupancy_models.errors import ErrorDetail, InputError, format_list, raise_if_errors


@dataclass(frozen=True, eq=False)
class VisitIds:
    """The season and visit id of each row of `source`, or None where the table has no such column."""

    source: SiteKeyedTable
    season_column: str | None
    visit_column: str | None
    season: TypedColumn | None
    visit: TypedColumn | None
    has_date_seasons: bool  # whether seasons are derived from a date column

    @property
    def id_names(self) -> dict[str, str]:
        """Map column names to "season" or "visit". Date columns are omitted, as they are also covariates."""
        names = {}
        if self.season_column and not self.has_date_seasons:
            names[self.season_column] = "season"
        if self.visit_column and (
            self.visit_column.casefold() == "visit"
            or not self.source.type_inferrer.has_dates(self.visit_column)
        ):
            names[self.visit_column] = "visit"
        return names

    @property
    def notes(self) -> list[str]:
        notes = []
        if self.season_column and self.has_date_seasons:
            start = self.source.layout.season_start
            notes.append(f"seasons are years of '{self.season_column}' that start on {start}")
        elif self.season_column:
            notes.append(f"seasons are in '{self.season_column}'")
        if self.visit_column:
            notes.append(f"visits are in '{self.visit_column}'")
        else:
            notes.append("there is no visit id column, so visits are numbered by row")
        return [f"{self.source.role}: {note}." for note in notes]

    def require_ids(self, is_required: BoolArray) -> None:
        raise_if_errors(
            self.source.build_error_detail(row, name, "The id is missing.")
            for name, ids in ((self.season_column, self.season), (self.visit_column, self.visit))
            if ids is not None
            for row in np.flatnonzero(ids.is_missing & is_required)
        )

    def resolve_ids(self, is_surveyed: BoolArray) -> tuple[TypedColumn, TypedColumn]:
        """Return the season and visit of each row, with defaults for absent columns. Reject duplicates."""
        source, row_count = self.source, len(is_surveyed)
        self.require_ids(is_surveyed)
        season = self.season or TypedColumn(np.ones(row_count))
        site_season_index, _ = group_rows([source.site_index, season.values], row_count)
        if self.visit is None:
            return season, TypedColumn(rank_within_groups(site_season_index) + 1.0)
        # A missed visit may have no id, so each gets a unique key to avoid being reported as a duplicate.
        visit_keys = np.where(
            self.visit.is_missing | season.is_missing, -np.arange(row_count) - 0.5, self.visit.values
        )
        advice = (
            "Remove or renumber one row. If they are in different years, name that column in layout.season."
        )
        raise_if_errors(
            source.build_error_detail(
                row, self.visit_column, f"The site has this visit in row {earlier_row_number} too.", advice
            )
            for row, earlier_row_number in source.find_duplicate_rows([site_season_index, visit_keys])
        )
        return season, self.visit


def read_visit_ids(
    source: SiteKeyedTable, joined_table: SiteKeyedTable | None = None, *, required: bool = True
) -> VisitIds:
    """Find and parse the id columns of `source`, which may be joined by visit to `joined_table`.

    If `required` is false, columns that the layout names may be absent.
    """
    table, layout = source.table, source.layout

    def find_id_column(key: str, requested_column: str | None) -> str | None:
        fallback_names = [key] if joined_table else []
        column = table.find_first_column(requested_column or key, *fallback_names)
        return (
            table.require_column(requested_column, key)
            if requested_column and required and not column
            else column
        )

    visit_column = find_id_column("visit", layout.visit)
    if (
        joined_table
        and not layout.visit
        and not (visit_column and joined_table.table.find_column("visit"))
        and joined_table.table.find_column("date")
    ):
        visit_column = table.find_column("date") or visit_column
    season_column, season = None, None
    named_season_column = (
        None if layout.is_explicit_null("season") else find_id_column("season", layout.season)
    )
    # With a season column, season_start only sets the origin of the day-of-year encoding.
    has_date_seasons = (
        bool(layout.season_start)
        and not layout.is_explicit_null("season")
        and (named_season_column is None or source.type_inferrer.has_dates(named_season_column))
    )
    if has_date_seasons and layout.season_start:
        season_column = _select_date_column(source, visit_column, required=required)
        if season_column:
            epoch_days = source.type_inferrer.parse_timestamps(season_column).epoch_seconds / SECONDS_PER_DAY
            season = TypedColumn(compute_season_year(epoch_days, layout.season_start))
    elif season_column := named_season_column:
        season = source.type_inferrer.parse_id_column(season_column)
    if (season_column or visit_column) and source.site_column is None:
        raise InputError(
            ErrorDetail(
                table=source.role,
                field="layout.site",
                message=f"The table has {format_list(filter(None, [season_column, visit_column]))}, "
                "but no column of site ids.",
                advice=f"Name it in layout.site. The columns are: {format_list(table.column_names)}.",
            )
        )
    return VisitIds(
        source,
        season_column,
        visit_column,
        season,
        source.type_inferrer.parse_id_column(visit_column) if visit_column else None,
        has_date_seasons,
    )


def _select_date_column(source: SiteKeyedTable, visit_column: str | None, *, required: bool) -> str | None:
    if requested_column := source.layout.season:
        return (
            source.table.require_column(requested_column, "season")
            if required
            else source.table.find_column(requested_column)
        )
    date_columns = [name for name in source.data_columns if source.type_inferrer.has_dates(name)]
    if visit_column in date_columns:
        return visit_column
    if len(date_columns) == 1 or not required:
        return date_columns[0] if len(date_columns) == 1 else None
    message = f"layout.season_start requires one date column, but {len(date_columns)} columns contain dates."
    advice = (
        "Name one in layout.season. The columns are: "
        f"{format_list(date_columns or source.table.column_names)}."
    )
    raise InputError(
        ErrorDetail(table=source.role, field="layout.season_start", message=message, advice=advice)
    )
