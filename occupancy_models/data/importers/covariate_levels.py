"""Assignment of each covariate to a level: site, site-season or visit."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from occupancy_models.arrays import BoolArray, IntArray, group_rows
from occupancy_models.data.column import TypedColumn
from occupancy_models.data.importers.site_keyed_table import SiteKeyedTable
from occupancy_models.data.importers.site_seasons import SiteSeasonTable
from occupancy_models.data.importers.visit_table import VisitTable
from occupancy_models.data.site_seasons import SiteSeasonCovariates
from occupancy_models.errors import raise_if_errors


@dataclass(frozen=True, eq=False)
class CovariatesByLevel:
    """Covariates by level. `unvisited_covariates` has the site-season values taken from missed visits."""

    by_site: dict[str, TypedColumn]
    by_season: SiteSeasonCovariates
    by_visit: dict[str, TypedColumn]  # one value per planned visit, including missed visits
    unvisited_covariates: SiteSeasonCovariates
    notes: list[str]


def assign_covariate_levels(
    visits: VisitTable,
    site_index: IntArray,
    site_count: int,
    site_table: SiteKeyedTable | None,
    season_table: SiteSeasonTable | None,
) -> CovariatesByLevel:
    """Assign each covariate to a level. `site_index` has shape (visits,).

    A column that occurs in several tables must agree between them, and is taken from the coarsest.
    """
    by_site: dict[str, TypedColumn] = {}
    if site_table is not None:
        rows = np.argsort(site_table.site_index)
        by_site = {
            name: column.take_rows(rows)
            for name, column in site_table.parse_covariates(site_table.data_columns).items()
        }
    by_season, notes = (
        (SiteSeasonCovariates(), [])
        if season_table is None
        else _build_season_covariates(season_table, by_site)
    )

    role, unassigned = visits.source.role, {}
    for name, column in visits.covariates.items():
        if name in by_site:
            _require_agreement(
                visits.source, visits.source_rows, name, column, by_site[name].take_rows(site_index), "sites"
            )
        elif name in by_season.covariates:
            # A missed visit may have no season, in which case its value cannot conflict with the table.
            visit_values = _mask_column(column, ~visits.season.is_missing)
            season_values = by_season.lookup_values(name, site_index, visits.season)
            _require_agreement(
                visits.source, visits.source_rows, name, visit_values, season_values, "site_seasons"
            )
            notes.append(f"{role}: {name} agrees with the site_seasons table, from which it is taken.")
        else:
            unassigned[name] = column

    by_visit, unvisited_covariates = {}, {}
    groups = _SiteSeasonGroups(site_index, visits.season, visits.is_surveyed)
    for name, column in unassigned.items():
        is_seasonal = False
        if visits.has_seasons and not visits.is_surveyed.all():
            is_seasonal = not groups.varies_within_season(column)
            if not is_seasonal and not groups.varies_within_season(column, surveyed_only=True):
                notes.append(
                    f"{role}: {name} varies within a season on missed visits, so those values were not used."
                )
        site_values = _reduce_to_site_level(column, site_index, visits.is_surveyed, site_count)
        # If a site was visited in only one season, that season's value must not be applied to the others.
        if site_values is not None and not (is_seasonal and groups.varies_within_site(column)):
            by_site[name] = site_values
        elif is_seasonal and (is_fallback := groups.flag_fallback_values(column)).any():
            by_visit[name] = _mask_column(column, visits.is_surveyed | is_fallback).drop_unused_labels()
            unvisited_covariates[name] = groups.reduce_by_group(_mask_column(by_visit[name], is_fallback))
            notes.append(
                f"{role}: {name} takes its value from missed visits "
                f"in {(~unvisited_covariates[name].is_missing).sum()} site-seasons."
            )
        else:
            by_visit[name] = _mask_column(column, visits.is_surveyed).drop_unused_labels()
    return CovariatesByLevel(
        by_site, by_season, by_visit, groups.build_covariates(unvisited_covariates), notes
    )


@dataclass(frozen=True, eq=False)
class _SiteSeasonGroups:
    """Planned visits grouped by site and season. A visit with a missing season belongs to no group."""

    site_index: IntArray
    season: TypedColumn
    is_surveyed: BoolArray

    @cached_property
    def _grouping(self) -> tuple[IntArray, IntArray]:
        return group_rows([self.site_index, self.season.values], len(self.site_index))

    def varies_within_season(self, column: TypedColumn, *, surveyed_only: bool = False) -> bool:
        mask = self.is_surveyed if surveyed_only else ~self.season.is_missing
        return bool(_mask_column(column, mask).flag_varying_rows(self._grouping[0]).any())

    def varies_within_site(self, column: TypedColumn) -> bool:
        """Whether any site has more than one value across its seasons."""
        return bool(_mask_column(column, ~self.season.is_missing).flag_varying_rows(self.site_index).any())

    def flag_fallback_values(self, column: TypedColumn) -> BoolArray:
        """Flag values of missed visits in site-seasons where no surveyed visit has a value."""
        group_index, first_rows = self._grouping
        has_surveyed_value = (
            np.bincount(group_index[self.is_surveyed & ~column.is_missing], minlength=len(first_rows)) > 0
        )
        is_fallback: BoolArray = (
            ~has_surveyed_value[group_index] & ~column.is_missing & ~self.season.is_missing
        )
        return is_fallback

    def reduce_by_group(self, column: TypedColumn) -> TypedColumn:
        """Return one value per site-season. `column` must be constant within each."""
        group_index, first_rows = self._grouping
        values = np.full(len(first_rows), np.nan)
        np.fmin.at(values, group_index, column.values)
        return TypedColumn(values, column.labels)

    def build_covariates(self, columns: dict[str, TypedColumn]) -> SiteSeasonCovariates:
        if not columns:
            return SiteSeasonCovariates()
        first_rows = self._grouping[1]
        return SiteSeasonCovariates.from_unsorted_rows(
            self.site_index[first_rows], self.season.take_rows(first_rows), columns
        )


def _mask_column(column: TypedColumn, is_kept: BoolArray) -> TypedColumn:
    return TypedColumn(np.where(is_kept, column.values, np.nan), column.labels)


def _build_season_covariates(
    season_table: SiteSeasonTable, by_site: dict[str, TypedColumn]
) -> tuple[SiteSeasonCovariates, list[str]]:
    covariates, notes = {}, []
    for name, column in season_table.covariates.items():
        if name in by_site:
            site_values = by_site[name].take_rows(season_table.site_index)
            _require_agreement(
                season_table.source,
                np.arange(len(season_table.site_index)),
                name,
                column,
                site_values,
                "sites",
            )
            notes.append(
                f"{season_table.source.role}: {name} agrees with the sites table, from which it is taken."
            )
        else:
            covariates[name] = column
    return SiteSeasonCovariates.from_unsorted_rows(
        season_table.site_index, season_table.season, covariates
    ), notes


def _reduce_to_site_level(
    column: TypedColumn, site_index: IntArray, is_surveyed: BoolArray, site_count: int
) -> TypedColumn | None:
    """Return one value per site, or None if `column` varies between the surveyed visits of a site.

    A missing value counts as a different value: it is never filled from another visit.
    """
    is_site_visited = np.bincount(site_index[is_surveyed], minlength=site_count) > 0
    values = np.full(site_count, np.nan)
    np.fmin.at(values, site_index[is_surveyed], column.values[is_surveyed])
    if not np.array_equal(values[site_index[is_surveyed]], column.values[is_surveyed], equal_nan=True):
        return None
    # An unvisited site keeps its covariates, for prediction.
    is_at_unvisited_site = ~is_site_visited[site_index]
    np.fmin.at(values, site_index[is_at_unvisited_site], column.values[is_at_unvisited_site])
    values[site_index[is_at_unvisited_site & column.flag_varying_rows(site_index)]] = np.nan
    return TypedColumn(values, column.labels).drop_unused_labels()


def _require_agreement(
    source: SiteKeyedTable,
    rows: IntArray,
    name: str,
    column: TypedColumn,
    reference: TypedColumn,
    reference_role: str,
) -> None:
    """Reject values of `column`, from `rows` of `source`, that differ from those of the reference table."""
    reference = reference.to_categorical()
    is_conflicting = ~column.is_missing & (
        column.find_label_indices(reference.labels or ()) != reference.values
    )
    raise_if_errors(
        source.build_error_detail(
            rows[index],
            None,
            f"The {reference_role} table gives {reference.format_value(index) or 'no value'} for this "
            "covariate.",
            "Correct the value, or keep the column in one table. If it contains the site ids, "
            "name it in layout.site.",
        ).model_copy(update={"column": name, "value": column.format_value(index)})
        for index in np.flatnonzero(is_conflicting)
    )
