"""The sites, seasons and visits of a fit, with the design matrices of its predictors."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from scipy import sparse

from occupancy_models.arrays import BoolArray, FloatArray, IntArray
from occupancy_models.data.column import TypedColumn
from occupancy_models.data.survey import CovariateLevel
from occupancy_models.design.encoder import DesignEncoder, DesignMatrices
from occupancy_models.design.model import PreparedModel
from occupancy_models.design.state_index import SiteSeasonIndex
from occupancy_models.design.visit_selection import VisitSubset
from occupancy_models.errors import ErrorDetail, InputError, raise_if_errors
from occupancy_models.families.registry import PredictorSpec, SeasonScope
from occupancy_models.matrices.expression_evaluator import NotFiniteError
from occupancy_models.results.fitted_model import SpeciesModel
from occupancy_models.spec.formula_parser import FormulaError

UNVISITED_ADVICE = 'Supply the value in site_seasons or, except for a trend, send "unvisited": false.'


@dataclass(frozen=True, eq=False)
class SiteSeasonGrid:
    """One latent state for each site in each season, at index `season_index * site_count + site_index`."""

    prepared_model: PreparedModel
    survey_site_indices: IntArray  # (sites,) indices into the survey's sites
    seasons: TypedColumn
    visit_slice: slice  # of the model's visits
    visit_site_indices: IntArray  # (visits,)
    visit_season_indices: IntArray  # (visits,)
    state_mask: BoolArray  # (seasons, sites): states with valid predictors, including all visited states
    encoded_rows: dict[str, DesignMatrices]  # by predictor, with a row for each visit or each state

    @classmethod
    def from_model(
        cls,
        model: PreparedModel,
        encoders: Mapping[str, DesignEncoder],
        survey_site_indices: IntArray | None = None,
        requested_mask: BoolArray | None = None,
    ) -> SiteSeasonGrid:
        """Encode the visited states and those in the (seasons, sites) `requested_mask`.

        Raises InputError if a covariate is missing for any of them.
        """
        visits = model.visit_subset
        seasons, season_indices = index_seasons(model)
        if survey_site_indices is None:
            survey_site_indices = np.unique(visits.site_index)
        site_indices = np.searchsorted(survey_site_indices, visits.site_index)
        state_mask = np.zeros((len(seasons.values), len(survey_site_indices)), dtype=bool)
        if requested_mask is not None:
            state_mask |= requested_mask
        state_mask[season_indices, site_indices] = True
        visit_slice = slice(0, len(visits))
        grid = cls(
            model, survey_site_indices, seasons, visit_slice, site_indices, season_indices, state_mask, {}
        )
        encoded_rows = {
            predictor.name: grid._encode_predictor(predictor, encoders[predictor.name])
            for predictor in model.family.predictors
        }
        return replace(grid, encoded_rows=encoded_rows)

    @classmethod
    def from_species(
        cls,
        species: SpeciesModel,
        survey_site_indices: IntArray | None = None,
        requested_mask: BoolArray | None = None,
    ) -> SiteSeasonGrid:
        encoders = {name: parameters.encoder for name, parameters in species.predictor_parameters.items()}
        return cls.from_model(species.prepared_model, encoders, survey_site_indices, requested_mask)

    @cached_property
    def visit_state_indices(self) -> IntArray:
        return self.visit_season_indices * len(self.survey_site_indices) + self.visit_site_indices

    def sum_by_state(self, by_visit: FloatArray) -> FloatArray:
        """Sum (draws, visits) to (draws, states)."""
        totals: FloatArray = (self._state_visit_matrix @ by_visit.T).T
        return totals

    def sum_by_site(self, values: FloatArray) -> FloatArray:
        """Sum (draws, states) or (draws, sites) to (draws, sites)."""
        totals: FloatArray = values.T.reshape(-1, len(self.survey_site_indices), len(values)).sum(axis=0).T
        return totals

    def slice_sites(self, site_slice: slice) -> SiteSeasonGrid:
        start, stop = np.searchsorted(self.visit_site_indices, [site_slice.start, site_slice.stop])
        visit_slice = slice(start, stop)
        state_indices = np.arange(self.state_mask.size).reshape(self.state_mask.shape)[:, site_slice].ravel()
        encoded_rows = {
            predictor.name: self.encoded_rows[predictor.name].take_rows(
                visit_slice if predictor.level is CovariateLevel.VISIT else state_indices
            )
            for predictor in self.prepared_model.family.predictors
        }
        return SiteSeasonGrid(
            self.prepared_model,
            self.survey_site_indices[site_slice],
            self.seasons,
            visit_slice,
            self.visit_site_indices[visit_slice] - site_slice.start,
            self.visit_season_indices[visit_slice],
            self.state_mask[:, site_slice],
            encoded_rows,
        )

    @cached_property
    def _state_visit_matrix(self) -> sparse.csr_array:
        visit_count = len(self.visit_state_indices)
        return sparse.csr_array(
            (np.ones(visit_count), (self.visit_state_indices, np.arange(visit_count))),
            (self.state_mask.size, visit_count),
        )

    def _encode_predictor(self, predictor: PredictorSpec, encoder: DesignEncoder) -> DesignMatrices:
        if predictor.level is CovariateLevel.VISIT:
            return _encode_rows(encoder, self.prepared_model.visit_subset, self.prepared_model)
        is_used = self.state_mask.copy()
        if predictor.season_scope is SeasonScope.FIRST:
            is_used[0] = self.state_mask.any(axis=0)
            is_used[1:] = False
        elif predictor.season_scope is SeasonScope.TRANSITION_ORIGIN:
            is_used[:-1] = np.logical_or.accumulate(self.state_mask[:0:-1])[::-1]
            is_used[-1] = False
        season_indices, site_indices = np.nonzero(is_used)
        site_seasons = SiteSeasonIndex(
            self.prepared_model.visit_subset.survey,
            self.survey_site_indices[site_indices],
            self.seasons.take_rows(season_indices),
            np.flatnonzero(is_used),
        )
        # An unused state takes another state's row as a placeholder, which affects no result.
        row_indices = np.maximum(np.cumsum(is_used) - 1, 0)
        return _encode_rows(encoder, site_seasons, self.prepared_model).take_rows(row_indices)


def index_seasons(model: PreparedModel) -> tuple[TypedColumn, IntArray]:
    """Return the model's seasons in order, and the season index of each visit."""
    states, survey = model.states, model.visit_subset.survey
    if states.calendar is not None:
        return states.calendar, states.visit_state_index % states.season_count
    visit_seasons = survey.season.take_rows(model.visit_subset.visit_indices)
    if survey.season_order and visit_seasons.labels is not None:
        visit_seasons = TypedColumn(
            visit_seasons.find_label_indices(survey.season_order).astype(np.float64), survey.season_order
        )
    season_values, season_indices = np.unique(visit_seasons.values, return_inverse=True)
    return TypedColumn(season_values, visit_seasons.labels), season_indices


def _encode_rows(
    encoder: DesignEncoder, rows: VisitSubset | SiteSeasonIndex, model: PreparedModel
) -> DesignMatrices:
    columns = {name: rows.get_variable(name) for name in encoder.list_required_columns({})}
    for name, column in columns.items():
        raise_if_errors(
            rows.build_error_detail(row, name, "The value is missing.", UNVISITED_ADVICE)
            for row in np.flatnonzero(column.is_missing)
        )
    try:
        return encoder.encode_table(columns, len(rows), {}, model.limits)
    except NotFiniteError as error:
        name = getattr(error.variable, "source_text", encoder.design.formula)
        raise InputError(
            rows.build_error_detail(error.row_indices[0], name, str(error), UNVISITED_ADVICE)
        ) from None
    except FormulaError as error:
        raise InputError(ErrorDetail(message=str(error))) from None
