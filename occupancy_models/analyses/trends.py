"""An occupancy index by season over a fixed set of sites, its changes and turnover, computed by draw."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Annotated

import numpy as np
import pyarrow as pa
from pydantic import Field, FiniteFloat

from occupancy_models.analyses.base import IntervalRequest
from occupancy_models.analyses.model_evaluation import ModelEvaluator, SiteBatcher
from occupancy_models.analyses.output import AnalysisOutput, build_table, concatenate_tables
from occupancy_models.analyses.site_season_grid import SiteSeasonGrid
from occupancy_models.arrays import BoolArray, FloatArray, IntArray
from occupancy_models.data.column import TypedColumn
from occupancy_models.data.readers.json_tables import format_cell
from occupancy_models.errors import ErrorDetail, InputError, raise_if_errors, suggest_name
from occupancy_models.results.interval_summaries import summarise_draws
from occupancy_models.spec.request import BoundedString, NameList

TREND_FIELDS = ("sites", "strata", "weights", "periods")
MAX_STRATUM_COUNT = 200

SeasonLabel = FiniteFloat | BoundedString


class TrendOptions(IntervalRequest):
    sites: NameList | None = Field(
        None, description="For `trend`: the fixed set of sites. Defaults to all sites of the fit."
    )
    strata: BoundedString | None = Field(
        None, description="A site covariate. The index is also computed for each of its levels."
    )
    weights: BoundedString | dict[BoundedString, Annotated[FiniteFloat, Field(ge=0)]] | None = Field(
        None,
        description="A site covariate; or a weight for each stratum, such as its area, "
        "which is divided equally among its sites.",
    )
    periods: Annotated[list[tuple[SeasonLabel, SeasonLabel]], Field(min_length=1, max_length=1000)] | None = (
        Field(
            None,
            description="Pairs of seasons to compare. Defaults to the first and the last season, "
            "and each consecutive pair.",
        )
    )


class TrendEstimator:
    """Validates `options`, and computes weighted finite-sample occupancy by season and stratum."""

    def __init__(self, options: TrendOptions, batcher: SiteBatcher, include_unvisited: bool) -> None:
        self._options, self._batcher = options, batcher
        if not include_unvisited:
            message = (
                "A trend requires the same sites in every season. "
                "With unvisited=false it would reflect which sites were visited."
            )
            raise InputError(ErrorDetail(field="unvisited", message=message, advice="Omit unvisited."))
        if min(len(grid.state_mask) for grid in batcher.grids) < 2:
            raise InputError(
                ErrorDetail(
                    field="quantity",
                    message="quantity=trend requires several seasons.",
                    advice="Use quantity=occupied_sites.",
                )
            )
        self._survey = batcher.species_models[0].prepared_model.visit_subset.survey
        self._strata, self._weights = self._compute_site_weights()
        values_per_draw = sum(len(grid.state_mask) for grid in batcher.grids) * len(self._strata)
        batcher.grids[0].prepared_model.limits.check_limit(
            "max_draw_values",
            batcher.draw_count * values_per_draw,
            "The index by species, season and stratum",
        )
        self._periods = [self._resolve_periods(grid) for grid in batcher.grids]

    def compute_totals(
        self, evaluator: ModelEvaluator, state_draws: FloatArray, expected_states: FloatArray
    ) -> dict[str, FloatArray]:
        """Return weighted sums over the evaluator's sites, each with the shape (..., seasons, strata)."""
        grid = evaluator.grid
        weights = self._weights[np.searchsorted(self._batcher.survey_site_indices, grid.survey_site_indices)]
        states = state_draws.reshape(len(state_draws), *grid.state_mask.shape)
        return {
            "index": states @ weights,
            "expected": expected_states.reshape(grid.state_mask.shape) @ weights,
            "colonised": (states[:, 1:] > states[:, :-1]) @ weights,
        }

    def build_output(
        self, totals_by_species: Sequence[dict[str, FloatArray]], uncertainty_flags: Sequence[bool]
    ) -> AnalysisOutput:
        """Summarise `compute_totals`, summed over all batches. A false flag omits a species' intervals."""
        tables: dict[str, list[pa.Table]] = {"rows": [], "changes": [], "turnover": []}
        batcher, interval = self._batcher, self._options.interval
        for species, grid, (start, end), totals, has_uncertainty in zip(
            batcher.species_models,
            batcher.grids,
            self._periods,
            totals_by_species,
            uncertainty_flags,
            strict=True,
        ):
            for stratum_index, stratum in enumerate(self._strata):
                occupancy, expected, colonised = (
                    totals[name][..., stratum_index] for name in ("index", "expected", "colonised")
                )
                labels = {"species": species.name, "stratum": stratum}
                site_count = int((self._weights[:, stratum_index] > 0).sum())
                summary = summarise_draws(occupancy, interval, expected, has_uncertainty=has_uncertainty)
                tables["rows"].append(
                    build_table(labels | {"season": grid.seasons, "sites": site_count} | summary)
                )

                # Rounding error must not turn an equal number of occupied sites into a decline.
                change = (occupancy[:, end] - occupancy[:, start]).round(12)
                summary = summarise_draws(
                    change, interval, expected[end] - expected[start], has_uncertainty=has_uncertainty
                )
                with np.errstate(all="ignore"):
                    relative_change = np.where(change == 0, 0, change / occupancy[:, start])
                    turnover = np.nan_to_num(colonised / occupancy[:, 1:])
                    relative_estimate = expected[end] / expected[start] - 1
                    relative_summary = summarise_draws(
                        relative_change, interval, relative_estimate, has_uncertainty=has_uncertainty
                    )
                summary |= {"relative": relative_summary["estimate"]} | {
                    f"relative_{bound}": relative_summary[bound] for bound in ("lower", "upper")
                }
                summary["probability_of_decline"] = np.mean(change < 0, axis=0) * (
                    1 if has_uncertainty else np.nan
                )
                periods = {"from": grid.seasons.take_rows(start), "to": grid.seasons.take_rows(end)}
                tables["changes"].append(build_table(labels | periods | summary))

                later_seasons = {"season": grid.seasons.take_rows(np.arange(1, len(expected)))}
                summary = summarise_draws(turnover, interval, has_uncertainty=has_uncertainty)
                tables["turnover"].append(build_table(labels | later_seasons | summary))
        return AnalysisOutput({name: concatenate_tables(chunks) for name, chunks in tables.items()})

    def _compute_site_weights(self) -> tuple[list[str | None], FloatArray]:
        """Return the strata, led by None for all sites, and (sites, strata) weights with unit column sums."""
        options = self._options
        site_names = [self._survey.sites[index] for index in self._batcher.survey_site_indices]
        raise_if_errors(
            ErrorDetail(field="sites", site=name, message="The fit has no visit to this site.")
            for name in sorted(set(options.sites or ()) - set(site_names))
        )
        is_selected = np.isin(site_names, options.sites or site_names)
        weights = is_selected.astype(np.float64)
        labels: tuple[str, ...] = ()
        indicators = np.zeros((len(site_names), 0))
        if options.strata:
            column = self._read_site_covariate("strata", options.strata, is_selected)
            strata = column.take_rows(is_selected).to_categorical()
            labels = strata.labels or ()
            if len(labels) > MAX_STRATUM_COUNT:
                message = (
                    f"strata={options.strata} has {len(labels):,} levels, "
                    f"which exceeds the maximum of {MAX_STRATUM_COUNT}."
                )
                raise InputError(ErrorDetail(field="strata", message=message))
            indicators = np.zeros((len(site_names), len(labels)))
            indicators[is_selected, strata.values.astype(np.int64)] = 1
        if isinstance(options.weights, dict):
            if not labels or not set(labels) <= set(options.weights):
                message = (
                    f"Weights by stratum require strata and a weight for each level: {', '.join(labels)}."
                )
                raise InputError(ErrorDetail(field="weights", message=message))
            weights = indicators @ ([options.weights[label] for label in labels] / indicators.sum(axis=0))
        elif options.weights:
            column = self._read_site_covariate("weights", options.weights, is_selected)
            if column.labels is not None or (column.values[is_selected] < 0).any():
                message = "Weights must be non-negative numbers."
                raise InputError(ErrorDetail(field="weights", column=options.weights, message=message))
            weights = np.where(is_selected, column.values, 0)
        weight_matrix = np.column_stack(
            [weights, indicators if isinstance(options.weights, dict) else indicators * weights[:, None]]
        )
        if not weight_matrix.sum(axis=0).all():
            raise InputError(
                ErrorDetail(field="weights", message="The weights are all zero, overall or within a stratum.")
            )
        return [None, *labels], weight_matrix / weight_matrix.sum(axis=0)

    def _read_site_covariate(self, field: str, name: str, is_selected: BoolArray) -> TypedColumn:
        """Return covariate `name` at the batcher's sites. It must not be missing at a selected site."""
        survey, site_indices = self._survey, self._batcher.survey_site_indices
        if not survey.has_variable(name):
            raise InputError(
                ErrorDetail(
                    field=field,
                    column=name,
                    message="The dataset has no such column.",
                    advice=suggest_name(name, survey.variable_names),
                )
            )
        if (column := survey.get_site_variable(name)) is None:
            raise InputError(
                ErrorDetail(field=field, column=name, message="The column must have one value for each site.")
            )
        raise_if_errors(
            ErrorDetail(field=field, site=survey.sites[index], column=name, message="The value is missing.")
            for index in site_indices[column.is_missing[site_indices] & is_selected]
        )
        return column.take_rows(site_indices)

    def _resolve_periods(self, grid: SiteSeasonGrid) -> IntArray:
        """Return the (2, periods) indices of the start and end seasons."""
        seasons = [grid.seasons.format_value(index) or "" for index in range(len(grid.state_mask))]
        default_periods = dict.fromkeys([(seasons[0], seasons[-1]), *pairwise(seasons)])
        periods = [tuple(map(format_cell, period)) for period in self._options.periods or default_periods]
        raise_if_errors(
            ErrorDetail(
                field="periods",
                value=season,
                message="The fit has no such season.",
                advice=suggest_name(season, seasons),
            )
            for period in periods
            for season in period
            if season not in seasons
        )
        return np.transpose([[seasons.index(season) for season in period] for period in periods])
