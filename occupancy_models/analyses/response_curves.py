"""Response curves: predictions along one covariate, in its raw units."""

from functools import partial
from typing import ClassVar

import numpy as np
from pydantic import Field, FiniteFloat

from occupancy_models.analyses.base import AnalysisInputs, AnalysisPlan, ExecutionContext, IntervalRequest
from occupancy_models.analyses.output import (
    AnalysisOutput,
    AnalysisResult,
    ResultRow,
    build_table,
    concatenate_tables,
)
from occupancy_models.analyses.prediction_data import PredictionDataEncoder
from occupancy_models.arrays import BoolArray
from occupancy_models.data.column import TypedColumn
from occupancy_models.data.readers.json_tables import Cell
from occupancy_models.design.encoder import DesignMatrices
from occupancy_models.errors import ErrorDetail, InputError, raise_if_errors, suggest_name
from occupancy_models.results.fitted_model import FittedModel
from occupancy_models.results.interval_summaries import summarise_predictions
from occupancy_models.results.parameter_draws import load_draws
from occupancy_models.spec.request import BoundedString
from occupancy_models.terms.base import GroupMode

# The encoder, covariate values, design matrices, extrapolation mask and fixed covariate values.
_Curve = tuple[PredictionDataEncoder, TypedColumn, DesignMatrices, BoolArray, dict[str, TypedColumn]]


class CurveResult(AnalysisResult):
    peak: float | int | str | None = Field(
        description="The covariate value at the maximum of the first curve: a species or the community mean."
    )
    peaks: list[ResultRow]
    held: list[ResultRow] = Field(description="The fixed values of the other covariates in the first curve.")


class ResponseCurveRequest(IntervalRequest):
    """The predicted probability or mean along one covariate, for each species and the community mean."""

    kind: ClassVar[str] = "curves"
    result_model: ClassVar[type[AnalysisResult]] = CurveResult

    predictor: BoundedString | None = Field(None, description="Defaults to the family's first predictor.")
    covariate: BoundedString
    at: dict[BoundedString, Cell] = Field(
        {}, description="Values of the other covariates. Each defaults to its mean or most frequent level."
    )
    groups: dict[BoundedString, GroupMode] = Field(
        {}, description="Defaults to `zero`, unless `covariate` or `at` supplies a level."
    )
    range: tuple[FiniteFloat, FiniteFloat] | None = Field(
        None, description="Defaults to the range of `covariate` in the fitted data."
    )
    points: int = Field(201, ge=2, le=2001)

    def build_plan(self, inputs: AnalysisInputs) -> AnalysisPlan:
        fitted_model = inputs.fits[0]
        predictor = fitted_model.get_predictor(self.predictor)
        community_mean = None if self.species else fitted_model.community_mean
        data_encoders = [
            PredictionDataEncoder(species, predictor)
            for species in filter(None, [community_mean, *fitted_model.select_species(self.species)])
        ]
        inputs.limits.check_limit("max_result_rows", len(data_encoders) * self.points, "The table of curves")
        covariate_names = list(data_encoders[0].training_columns)
        raise_if_errors(
            ErrorDetail(
                field=field,
                value=name,
                message=f"The covariate is not in the formula for {predictor.name}.",
                advice=suggest_name(name, covariate_names),
            )
            for field, name in [("covariate", self.covariate), *(("at", name) for name in self.at)]
            if name not in covariate_names
        )
        if self.covariate in self.at:
            raise InputError(
                ErrorDetail(
                    field="at",
                    value=self.covariate,
                    message="at cannot fix the covariate along which the curve varies.",
                    advice="Use range to set its limits.",
                )
            )
        encoders_by_design = {data_encoder.species.design_key: data_encoder for data_encoder in data_encoders}
        encoded_by_design = {
            design_key: self._encode_curve(data_encoder)
            for design_key, data_encoder in encoders_by_design.items()
        }
        curves = [
            (data_encoder, *encoded_by_design[data_encoder.species.design_key])
            for data_encoder in data_encoders
        ]
        return partial(self._execute_plan, fitted_model, curves)

    def _encode_curve(
        self, data_encoder: PredictionDataEncoder
    ) -> tuple[TypedColumn, DesignMatrices, BoolArray, dict[str, TypedColumn]]:
        values = self._build_covariate_values(data_encoder)
        modes = data_encoder.resolve_group_modes(self.groups, [self.covariate, *self.at])
        fixed_values = {
            name: data_encoder.compute_reference_value(name)
            for name in data_encoder.encoder.list_required_columns(modes)
        } | data_encoder.parse_values("at", self.at)
        fixed_values.pop(self.covariate, None)
        point_count = len(values.values)
        columns = {
            name: column.take_rows(np.zeros(point_count, dtype=np.int64))
            for name, column in fixed_values.items()
        }
        columns[self.covariate] = values
        matrices = data_encoder.encode_rows(
            columns, np.arange(1, point_count + 1), modes, "range" if self.range else "at"
        )
        return (
            values,
            matrices,
            data_encoder.find_extrapolated_rows(columns, modes, point_count),
            fixed_values,
        )

    def _build_covariate_values(self, data_encoder: PredictionDataEncoder) -> TypedColumn:
        """Return integer steps for a random walk, the levels of a factor or indicator, or an even grid."""
        training_column = data_encoder.training_columns[self.covariate]
        model = data_encoder.species.prepared_model
        levels = np.unique(training_column.values)
        minimum, maximum = sorted(self.range or levels[[0, -1]])
        if self.covariate in data_encoder.encoder.random_walk_variables and training_column.labels is None:
            model.limits.check_limit("max_seasons", int(maximum - minimum) + 1, "The range")
            return TypedColumn(np.arange(np.floor(minimum), np.ceil(maximum) + 1))
        if data_encoder.is_categorical(self.covariate) and self.range:
            message = f"range does not apply to the categorical covariate {self.covariate}."
            raise InputError(ErrorDetail(field="range", message=message))
        if data_encoder.is_categorical(self.covariate) or (levels.tolist() == [0, 1] and not self.range):
            season_order = model.visit_subset.survey.season_order or ()
            season_indices = TypedColumn(levels, training_column.labels).find_label_indices(season_order)
            return TypedColumn(
                levels[np.argsort(season_indices, kind="stable")] if season_indices.min() >= 0 else levels,
                training_column.labels,
            )
        return TypedColumn(np.linspace(minimum, maximum, self.points))

    def _execute_plan(
        self, fitted_model: FittedModel, curves: list[_Curve], context: ExecutionContext
    ) -> AnalysisOutput:
        uncertainties = load_draws(fitted_model, self.seed)

        def summarise_curve(curve: _Curve) -> tuple[object, object]:
            data_encoder, values, matrices, is_extrapolated, _ = curve
            species = data_encoder.species
            summary = summarise_predictions(
                uncertainties[species.fit_key], species, data_encoder.predictor, matrices, self.interval
            )
            peak_index = int(summary["estimate"].argmax())
            peak = {
                "value": values.take_rows(np.array([peak_index])),
                "estimate": summary["estimate"][peak_index],
            }
            labels = {"species": species.name}
            is_at_boundary = peak_index in (0, len(matrices) - 1) and values.labels is None
            rows = build_table(labels | {"value": values, **summary, "extrapolated": is_extrapolated})
            return rows, build_table(labels | peak | {"at_an_end": is_at_boundary})

        rows, peaks = map(concatenate_tables, zip(*context.map_tasks(summarise_curve, curves), strict=True))
        fixed_values = [
            {"covariate": name, "value": build_table({"value": column})["value"][0].as_py()}
            for name, column in curves[0][-1].items()
        ]
        return AnalysisOutput(
            {"rows": rows, "peaks": peaks}, {"peak": peaks["value"][0].as_py(), "held": fixed_values}
        )
