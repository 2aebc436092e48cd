"""Selects the visits of a fit by applying the request's `where` filter and `missing` policy."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from pydantic import BaseModel

from occupancy_models.arrays import BoolArray, IntArray
from occupancy_models.data.column import TypedColumn, format_exact_number
from occupancy_models.data.parsing.values import parse_column
from occupancy_models.data.survey import CovariateLevel, Survey, infer_level
from occupancy_models.errors import ErrorDetail, InputError, raise_if_errors, suggest_name
from occupancy_models.spec.request import FilterValue, FitRequest, ValueRange

MISSING_VALUE_ADVICE = 'Supply the value, or set "missing": "drop".'


class DroppedRow(BaseModel, frozen=True):
    """A visit excluded from the fit because a covariate that the model uses is missing."""

    site: str
    season: int | float | str
    visit: int | float | str
    column: str

    @classmethod
    def from_visit(cls, survey: Survey, visit_index: np.integer, column_name: str) -> DroppedRow:
        site = survey.sites[survey.visit_site_index[visit_index]]
        return cls(
            site=site,
            season=get_row_label(survey.season, visit_index),
            visit=get_row_label(survey.visit, visit_index),
            column=column_name,
        )


@dataclass(frozen=True, eq=False)
class VisitSubset:
    """A non-empty subset of a survey's visits, in survey order."""

    survey: Survey
    visit_indices: IntArray

    def __post_init__(self) -> None:
        if not len(self):
            advice = "Check the request's where, model.species and missing options."
            raise InputError(ErrorDetail(message="No visits remain to fit.", advice=advice))

    def __len__(self) -> int:
        return len(self.visit_indices)

    def drop_rows(self, is_dropped: BoolArray) -> VisitSubset:
        return VisitSubset(self.survey, self.visit_indices[~is_dropped])

    @cached_property
    def trials(self) -> IntArray:
        trials = self.survey.trials
        return np.ones(len(self), dtype=np.int8) if trials is None else trials[self.visit_indices]

    @cached_property
    def site_index(self) -> IntArray:
        return self.survey.visit_site_index[self.visit_indices]

    @cached_property
    def site_season_index(self) -> IntArray:
        """Each row's site-season, renumbered consecutively from zero."""
        return np.unique(self.survey.site_season_index[self.visit_indices], return_inverse=True)[1]

    def find_first_rows(self, level: CovariateLevel) -> IntArray:
        """Return the index of the first row of each site, site-season or visit, according to `level`."""
        if level is CovariateLevel.VISIT:
            return np.arange(len(self.visit_indices))
        return np.flatnonzero(
            np.diff(self.site_index if level is CovariateLevel.SITE else self.site_season_index, prepend=-1)
        )

    def get_variable(self, name: str) -> TypedColumn:
        return self.survey.get_variable(name).take_rows(self.visit_indices)

    def get_level(self, name: str) -> CovariateLevel:
        """Return the level at which the variable varies within this subset."""
        if name not in self._level_cache:
            self._level_cache[name] = infer_level(
                self.get_variable(name), self.site_index, self.site_season_index
            )
        return self._level_cache[name]

    @cached_property
    def _level_cache(self) -> dict[str, CovariateLevel]:
        return {}

    def build_error_detail(
        self, row: int | np.integer, name: str, message: str, advice: str | None = None
    ) -> ErrorDetail:
        """Locate an error at `row`. `name` is a variable, or an expression of several variables."""
        survey, visit_index = self.survey, self.visit_indices[row]
        is_site_covariate = survey.is_site_covariate(name)
        season = (
            f" of season {survey.season.format_value(visit_index)}" if np.ptp(survey.season.values) else ""
        )
        return ErrorDetail(
            table=survey.get_table_role(name),
            site=survey.sites[survey.visit_site_index[visit_index]],
            column=name,
            value=survey.get_variable(name).format_value(visit_index) if survey.has_variable(name) else None,
            message=message
            if is_site_covariate
            else f"Visit {survey.visit.format_value(visit_index)}{season}: {message}",
            advice=advice,
        )


def select_visits(
    survey: Survey, request: FitRequest, is_recorded: BoolArray, covariate_names: Sequence[str]
) -> tuple[VisitSubset, list[DroppedRow], list[str]]:
    """Return the selected visits, those dropped for a missing value of `covariate_names`, and notes."""
    is_selected = is_recorded.copy()
    notes = []
    for name, condition in request.where.items():
        if not survey.has_variable(name):
            advice = suggest_name(name, survey.variable_names)
            raise InputError(
                ErrorDetail(
                    field="where", column=name, message="The dataset has no such column.", advice=advice
                )
            )
        column = survey.get_variable(name)
        if missing_count := (column.is_missing & is_selected).sum():
            notes.append(
                f"{missing_count} visits have no value of {name}, so the where filter excluded them."
            )
        is_selected &= _evaluate_filter(name, column, condition)

    visits = VisitSubset(survey, np.flatnonzero(is_selected))
    missing_masks = {name: visits.get_variable(name).is_missing for name in covariate_names}
    if request.missing == "refuse":
        for name, is_missing in missing_masks.items():
            # A site covariate is reported once per site, not once per visit.
            first_rows = visits.find_first_rows(
                CovariateLevel.SITE if survey.is_site_covariate(name) else CovariateLevel.VISIT
            )
            raise_if_errors(
                visits.build_error_detail(row, name, "The value is missing.", MISSING_VALUE_ADVICE)
                for row in first_rows[is_missing[first_rows]]
            )
    dropped_rows = []
    for name, is_missing in missing_masks.items():
        dropped_indices = visits.visit_indices[is_missing & is_selected[visits.visit_indices]]
        dropped_rows += [DroppedRow.from_visit(survey, visit_index, name) for visit_index in dropped_indices]
        is_selected[dropped_indices] = False
    return VisitSubset(survey, np.flatnonzero(is_selected)), dropped_rows, notes


def _evaluate_filter(
    name: str, column: TypedColumn, condition: FilterValue | list[FilterValue] | ValueRange
) -> BoolArray:
    def build_error(message: str, advice: str | None = None, value: str | None = None) -> ErrorDetail:
        return ErrorDetail(field="where", column=name, value=value, message=message, advice=advice)

    if isinstance(condition, ValueRange):
        if column.labels is not None:
            raise InputError(build_error("A range requires a numeric column, but this column contains text."))
        lower = -np.inf if condition.min is None else condition.min
        upper = np.inf if condition.max is None else condition.max
        return (column.values >= lower) & (column.values <= upper)
    values = condition if isinstance(condition, list) else [condition]
    requested_labels = [value if isinstance(value, str) else format_exact_number(value) for value in values]
    if column.labels is None:
        requested_labels = [
            parse_column(pa.array([text]), []).format_value(0) or text for text in requested_labels
        ]
    column_labels = column.to_categorical().labels or ()
    raise_if_errors(
        build_error("No visit has this value.", suggest_name(text, column_labels), text)
        for text in sorted({*requested_labels} - {*column_labels})
    )
    return column.find_label_indices(tuple(requested_labels)) >= 0


def get_row_label(column: TypedColumn, row: int | np.integer) -> int | float | str:
    """Return a season or visit id in its uploaded type: a number or a string."""
    value = float(column.values[row])
    if column.labels is not None:
        return column.labels[int(value)]
    return int(value) if value.is_integer() else value
