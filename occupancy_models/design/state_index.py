"""Indexes the latent state of each visit, and the site-seasons whose covariates each predictor reads."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from occupancy_models.arrays import BoolArray, IntArray, rank_within_groups
from occupancy_models.data.column import TypedColumn
from occupancy_models.data.survey import CovariateLevel, Survey
from occupancy_models.design.visit_selection import MISSING_VALUE_ADVICE, DroppedRow, VisitSubset
from occupancy_models.errors import ErrorDetail, InputError, format_list, raise_if_errors
from occupancy_models.families.registry import Family, SeasonScope
from occupancy_models.limits import Limits
from occupancy_models.matrices.season_calendar import build_season_calendar
from occupancy_models.spec.formula_parser import FormulaError


@dataclass(frozen=True, eq=False)
class SiteSeasonIndex:
    """Site-season pairs, visited or not, sorted by site. It has the same row interface as VisitSubset."""

    survey: Survey
    site_index: IntArray
    season: TypedColumn
    state_index: IntArray

    def __len__(self) -> int:
        return len(self.site_index)

    def find_first_rows(self, level: CovariateLevel) -> IntArray:
        return (
            np.flatnonzero(np.diff(self.site_index, prepend=-1))
            if level is CovariateLevel.SITE
            else np.arange(len(self))
        )

    def get_variable(self, name: str) -> TypedColumn:
        return self.survey.get_season_variable(name, self.site_index, self.season)

    def get_level(self, name: str) -> CovariateLevel:
        return CovariateLevel.SITE if self.survey.is_site_covariate(name) else CovariateLevel.SEASON

    def build_error_detail(
        self, row: int | np.integer, name: str, message: str, advice: str | None = None
    ) -> ErrorDetail:
        return ErrorDetail(
            table=self.survey.get_table_role(name),
            site=self.survey.sites[self.site_index[row]],
            column=name,
            message=f"Season {self.season.format_value(row)}: {message}",
            advice=advice,
        )


@dataclass(frozen=True, eq=False)
class LatentStateIndex:
    """Maps visits to latent states. Each independent unit has states `unit * season_count + step`.

    With a `calendar`, a unit is a site. Without one, it is a site-season and has a single state.
    """

    visit_subset: VisitSubset
    visit_state_index: IntArray  # (visits,)
    calendar: TypedColumn | None = None

    @property
    def season_count(self) -> int:
        """The number of states per unit, which is 1 without a calendar."""
        return 1 if self.calendar is None else len(self.calendar.values)

    @property
    def unit_count(self) -> int:
        return int(self.visit_state_index[-1]) // self.season_count + 1 if len(self.visit_state_index) else 0

    @cached_property
    def last_visited_step(self) -> IntArray:
        """The (units,) step of each unit's last visit. Later transitions do not affect the likelihood."""
        last_step = np.zeros(self.unit_count, dtype=np.int64)
        np.maximum.at(last_step, *np.divmod(self.visit_state_index, self.season_count))
        return last_step

    def select_predictor_rows(self, scope: SeasonScope) -> VisitSubset | SiteSeasonIndex:
        """Return the rows whose covariates a predictor with this `scope` reads."""
        if self.calendar is None or scope is SeasonScope.VISITED:
            return self.visit_subset
        unit_index = np.repeat(
            np.arange(self.unit_count),
            self.last_visited_step if scope is SeasonScope.TRANSITION_ORIGIN else 1,
        )
        step = rank_within_groups(unit_index)
        unit_sites = self.visit_subset.site_index[self.visit_subset.find_first_rows(CovariateLevel.SITE)]
        return SiteSeasonIndex(
            self.visit_subset.survey,
            unit_sites[unit_index],
            self.calendar.take_rows(step),
            unit_index * self.season_count + step,
        )

    @property
    def notes(self) -> list[str]:
        unvisited_steps = np.setdiff1d(
            np.arange(self.season_count), self.visit_state_index % self.season_count
        )
        if self.calendar is None or not len(unvisited_steps):
            return []
        seasons = format_list(map(self.calendar.format_value, unvisited_steps))
        return [f"These seasons have no visits, but each is modelled with a state transition: {seasons}."]


def build_state_index(family: Family, visits: VisitSubset, limits: Limits) -> LatentStateIndex:
    """Assign each visit its latent state. Only a process that spans seasons has a season calendar."""
    if not family.state_process.spans_seasons:
        return LatentStateIndex(visits, visits.site_season_index)
    survey = visits.survey
    try:
        calendar, step = build_season_calendar(
            "season", survey.season.take_rows(visits.visit_indices), survey.season_order, limits
        )
    except FormulaError as error:
        raise InputError(ErrorDetail(field="model.family", message=str(error))) from None
    if len(calendar.values) < 2:
        raise InputError(
            ErrorDetail(
                field="model.family",
                message=f"The {family.name} family requires several seasons, but the visits span only one.",
                advice="Upload with layout.season or layout.seasons, or use the occupancy family.",
            )
        )
    return LatentStateIndex(
        visits, np.unique(visits.site_index, return_inverse=True)[1] * len(calendar.values) + step, calendar
    )


def find_visits_after_missing_covariate(
    states: LatentStateIndex, names_by_scope: Mapping[SeasonScope, Sequence[str]], *, reject_missing: bool
) -> tuple[BoolArray, list[DroppedRow]]:
    """Return the (visits,) mask and records of the visits to drop, or raise if `reject_missing`.

    A site's Markov chain cannot continue past a season with a missing covariate, so its later visits are
    dropped too.
    """
    visits = states.visit_subset
    is_dropped = np.zeros(len(visits), dtype=bool)
    dropped_rows: list[DroppedRow] = []
    for scope, names in names_by_scope.items():
        rows = states.select_predictor_rows(scope)
        if isinstance(rows, VisitSubset):
            continue
        for name in names:
            missing_rows = np.flatnonzero(rows.get_variable(name).is_missing)
            if reject_missing:
                advice = (
                    "The covariate is also required for unvisited seasons, which the site_seasons table can "
                    f"supply. {MISSING_VALUE_ADVICE}"
                )
                raise_if_errors(
                    rows.build_error_detail(row, name, "The value is missing.", advice)
                    for row in missing_rows
                )
            first_dropped_step = np.full(states.unit_count, states.season_count)
            unit_index, step = np.divmod(rows.state_index[missing_rows], states.season_count)
            np.minimum.at(first_dropped_step, unit_index, step + (scope is SeasonScope.TRANSITION_ORIGIN))
            unit_index, step = np.divmod(states.visit_state_index, states.season_count)
            is_newly_dropped = (step >= first_dropped_step[unit_index]) & ~is_dropped
            dropped_rows += [
                DroppedRow.from_visit(visits.survey, visit_index, name)
                for visit_index in visits.visit_indices[is_newly_dropped]
            ]
            is_dropped |= is_newly_dropped
    return is_dropped, dropped_rows
