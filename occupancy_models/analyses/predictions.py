"""Predictions at new covariate rows, from one fit or by model averaging."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from occupancy_models.analyses.base import AnalysisInputs, AnalysisPlan, ExecutionContext, IntervalRequest
from occupancy_models.analyses.model_evaluation import BATCH_ELEMENT_COUNT
from occupancy_models.analyses.output import AnalysisOutput, build_table, concatenate_tables
from occupancy_models.analyses.prediction_data import PredictionDataEncoder
from occupancy_models.arrays import BoolArray, FloatArray, IntArray
from occupancy_models.data.layout import FileLayout
from occupancy_models.data.raw_table import RawTable
from occupancy_models.data.readers.format_detection import read_table
from occupancy_models.data.readers.json_tables import JsonTable, read_json_table
from occupancy_models.data.survey import CovariateLevel
from occupancy_models.design.encoder import DesignMatrices
from occupancy_models.errors import ErrorDetail, InputError, format_list, raise_if_errors
from occupancy_models.families.links import LINK_FUNCTIONS
from occupancy_models.families.registry import Link, PredictorSpec
from occupancy_models.results.checks.verdict import CheckFinding
from occupancy_models.results.fitted_model import FittedModel, SpeciesModel
from occupancy_models.results.interval_summaries import (
    IntervalSummary,
    compute_wald_summary,
    concatenate_summaries,
    summarise_draws,
    summarise_predictions,
)
from occupancy_models.results.parameter_draws import MAX_DRAW_COUNT, ParameterUncertainty, load_draws
from occupancy_models.spec.prior_resolution import normalise_term_name
from occupancy_models.spec.request import BoundedString
from occupancy_models.terms.base import GroupMode

Weight = Annotated[float, Field(ge=0, allow_inf_nan=False)]


@dataclass(frozen=True, eq=False)
class _EncodedTable:
    """The input table, encoded for one species of one fit."""

    species: SpeciesModel
    matrices: DesignMatrices
    is_extrapolated: BoolArray
    new_levels: list[str]
    omitted_spatial_fields: list[str]


class PredictionRequest(IntervalRequest):
    """The predicted probability or mean at rows of covariates in raw units."""

    kind: ClassVar[str] = "predictions"

    predictor: BoundedString | None = Field(None, description="Defaults to the family's first predictor.")
    rows: JsonTable | None = Field(None, description="Covariates in raw units, unless a file is uploaded.")
    groups: dict[BoundedString, GroupMode] = Field(
        {}, description="Defaults to `level` if the rows have the group's column, otherwise to `zero`."
    )
    missing: Literal["refuse", "drop"] = Field(
        "refuse", description="Whether to reject or drop rows in which a required covariate is missing."
    )
    layout: FileLayout = Field(
        default_factory=FileLayout,
        description="Parsing options for `rows`. The missing-value codes default to those of the dataset.",
    )
    average: dict[BoundedString, Weight] | None = Field(
        None, max_length=50, description="Model-averaging weights by fit id, including this fit's id."
    )

    @property
    def fit_ids(self) -> list[str]:
        return list(self.average or ())

    def build_plan(self, inputs: AnalysisInputs) -> AnalysisPlan:
        table = self._read_input_table(inputs)
        fits, weights = self._resolve_weights(inputs.fits)
        # Resolved for each fit, since occupancy has a formula in one family and is derived in another.
        predictor_name = self.predictor or inputs.fits[0].get_predictor(None).name
        predictors = [fit.get_predictor(predictor_name) for fit in fits]
        definitions = {
            predictor.description for predictor in predictors if predictor.level is CovariateLevel.VISIT
        }
        if len(definitions) > 1:
            message = f"predictor={predictor_name} has different definitions in these fits."
            raise InputError(ErrorDetail(field="average", message=message))
        species_names = [species.name or "" for species in inputs.fits[0].select_species(self.species)]
        inputs.limits.check_limit(
            "max_result_rows", len(table) * len(species_names), "The table of predictions"
        )
        encoders_by_fit = [
            [
                PredictionDataEncoder(species, fit.get_predictor(predictor_name))
                for species in fit.select_species(species_names)
            ]
            for fit in fits
        ]
        row_numbers, tables_by_fit = self._encode_table(table, encoders_by_fit)
        return partial(
            self._execute_plan, fits, weights, predictors, tables_by_fit, row_numbers, len(table), table.notes
        )

    def _read_input_table(self, inputs: AnalysisInputs) -> RawTable:
        if not inputs.upload:
            # A formula with no covariates needs no columns.
            rows = {"": [1]} if self.rows in (None, [{}]) else self.rows
            return read_json_table("rows", rows, inputs.limits)
        if self.rows is not None:
            raise InputError(
                ErrorDetail(field="rows", message="Send rows as JSON or as a file, but not both.")
            )
        return read_table("rows", inputs.upload, self.layout, inputs.limits)

    def _resolve_weights(self, fits: Sequence[FittedModel]) -> tuple[Sequence[FittedModel], FloatArray]:
        """Return the fits that have a positive weight, and their normalised weights."""
        if self.average is None:
            return fits, np.ones(1)
        weights = np.array([self.average.get(fit.id, np.nan) for fit in fits])
        if not weights.sum() > 0:
            message = "average must include a weight for this fit, and at least one weight must be positive."
            raise InputError(ErrorDetail(field="average", message=message))
        if len({fit.is_maximum_likelihood for fit in fits}) > 1:
            message = "All fits in average must have the same method."
            raise InputError(ErrorDetail(field="average", message=message))
        weighted_fits = [fit for fit, weight in zip(fits, weights, strict=True) if weight]
        return weighted_fits, weights[weights > 0] / weights.sum()

    def _encode_table(
        self, table: RawTable, encoders_by_fit: list[list[PredictionDataEncoder]]
    ) -> tuple[IntArray, list[list[_EncodedTable]]]:
        """Return the numbers of the retained rows, and their encoding for each fit and species."""
        encoders_by_design = {
            data_encoder.species.design_key: data_encoder
            for data_encoders in encoders_by_fit
            for data_encoder in data_encoders
        }
        group_names = {
            name
            for data_encoder in encoders_by_design.values()
            for name in data_encoder.resolve_group_modes({}, [])
        }
        parsed_by_design = {}
        is_missing = np.zeros(len(table), dtype=bool)
        for design_key, data_encoder in encoders_by_design.items():
            # A group may occur in only some of the averaged fits.
            requested_modes = {
                name: mode
                for name, mode in self.groups.items()
                if name in data_encoder.resolve_group_modes({}, []) or name not in group_names
            }
            modes = data_encoder.resolve_group_modes(
                requested_modes, [name for name in data_encoder.training_columns if table.find_column(name)]
            )
            columns = {
                name: data_encoder.read_column(data_encoder.build_column_parser(table, self.layout), name)
                for name in data_encoder.encoder.list_required_columns(modes)
            }
            parsed_by_design[design_key] = modes, columns
            for name, column in columns.items():
                is_missing |= column.is_missing
                raise_if_errors(
                    ErrorDetail(
                        table=table.role,
                        row=int(row_number),
                        column=name,
                        message="The value is missing.",
                        advice='Supply the value, or send "missing": "drop".',
                    )
                    for row_number in table.row_numbers[column.is_missing & (self.missing == "refuse")]
                )
        row_indices = np.flatnonzero(~is_missing)
        if not len(row_indices):
            message = "Every row has a missing value in a covariate that the formula uses."
            raise InputError(ErrorDetail(table=table.role, message=message))
        encoded_by_design = {}
        for design_key, (modes, columns) in parsed_by_design.items():
            data_encoder = encoders_by_design[design_key]
            columns = {name: column.take_rows(row_indices) for name, column in columns.items()}
            encoded_by_design[design_key] = (
                data_encoder.encode_rows(columns, table.row_numbers[row_indices], modes, "rows"),
                data_encoder.find_extrapolated_rows(columns, modes, len(row_indices)),
                data_encoder.find_new_levels(columns, modes),
                [
                    group.design.name
                    for group in data_encoder.encoder.groups
                    if not (
                        group.has_labelled_levels
                        or normalise_term_name(group.design.name) in map(normalise_term_name, self.groups)
                    )
                    and modes[group.design.name] == "zero"
                ],
            )
        row_numbers = table.row_numbers[row_indices] - table.first_row_number + 1
        return row_numbers, [
            [
                _EncodedTable(data_encoder.species, *encoded_by_design[data_encoder.species.design_key])
                for data_encoder in data_encoders
            ]
            for data_encoders in encoders_by_fit
        ]

    def _execute_plan(
        self,
        fits: Sequence[FittedModel],
        weights: FloatArray,
        predictors: Sequence[PredictorSpec],
        tables_by_fit: list[list[_EncodedTable]],
        row_numbers: IntArray,
        input_row_count: int,
        notes: list[str],
        context: ExecutionContext,
    ) -> AnalysisOutput:
        loaded_draws = [load_draws(fit, self.seed) for fit in fits]
        batch_size = BATCH_ELEMENT_COUNT // (50 if fits[0].is_maximum_likelihood else MAX_DRAW_COUNT)
        result_tables = []
        for species_index, encoded_tables in enumerate(zip(*tables_by_fit, strict=True)):
            uncertainties = [
                by_fit_key[table.species.fit_key]
                for by_fit_key, table in zip(loaded_draws, encoded_tables, strict=True)
            ]
            summarise_batch = partial(
                self._summarise_batch, encoded_tables, uncertainties, weights, predictors
            )
            batches = [slice(start, start + batch_size) for start in range(0, len(row_numbers), batch_size)]
            species_context = context.create_step_context(species_index, len(tables_by_fit[0]))
            summary = concatenate_summaries(list(species_context.map_tasks(summarise_batch, batches)))
            is_extrapolated = np.any([table.is_extrapolated for table in encoded_tables], axis=0)
            labels = {"row": row_numbers, "species": encoded_tables[0].species.name}
            result_tables.append(build_table({**labels, **summary, "extrapolated": is_extrapolated}))
        findings = _collect_findings(tables_by_fit, int(row_numbers[-1]), input_row_count, len(row_numbers))
        omission_notes = [
            note
            for note in notes
            if ("left out" in note or "excluded row" in note) and "empty rows" not in note
        ]
        if omission_notes:
            advice = "Rows are numbered from the first data row."
            findings.append(CheckFinding("rows_not_data", " ".join(omission_notes), advice))
        return AnalysisOutput({"rows": concatenate_tables(result_tables)}, findings=findings)

    def _summarise_batch(
        self,
        encoded_tables: Sequence[_EncodedTable],
        uncertainties: Sequence[ParameterUncertainty],
        weights: FloatArray,
        predictors: Sequence[PredictorSpec],
        batch: slice,
    ) -> IntervalSummary:
        """Summarise one species' predictions for the rows in `batch`. Each sequence is indexed by fit."""
        arguments_by_fit = [
            (uncertainty, table.species, predictor, table.matrices.take_rows(batch))
            for uncertainty, table, predictor in zip(uncertainties, encoded_tables, predictors, strict=True)
        ]
        if len(encoded_tables) == 1:
            return summarise_predictions(*arguments_by_fit[0], self.interval)
        if uncertainties[0].mle is None:
            # Each fit contributes draws in proportion to its weight.
            total_draw_count = min(len(uncertainty.draws) for uncertainty in uncertainties)
            boundaries = np.round(np.cumsum([0, *weights]) * total_draw_count).astype(int)
            prediction_draws = [
                LINK_FUNCTIONS[predictor.link].inverse(
                    uncertainty.draws.slice_draws(slice(draw_count)).compute_linear_predictor(
                        species, predictor.name, matrices
                    )
                )
                for draw_count, (uncertainty, species, predictor, matrices) in zip(
                    np.diff(boundaries), arguments_by_fit, strict=True
                )
                if draw_count
            ]
            return summarise_draws(np.vstack(prediction_draws), self.interval)
        # The unconditional standard error includes the between-model variance (Burnham and Anderson 2004).
        summaries = [summarise_predictions(*arguments, self.interval) for arguments in arguments_by_fit]
        link = predictors[0].link
        estimates, standard_errors = (
            np.array([summary[name] for summary in summaries]) for name in ("estimate", "sd")
        )
        estimate = (weights @ estimates).clip(1e-15, None if link is Link.LOG else 1 - 1e-15)
        standard_error = np.sqrt(weights @ (standard_errors**2 + (estimates - estimate) ** 2))
        linear_predictor = LINK_FUNCTIONS[link].forward(estimate)
        link_standard_error = standard_error / LINK_FUNCTIONS[link].inverse_derivative(linear_predictor)
        return compute_wald_summary(linear_predictor, link_standard_error, self.interval, link)


def _collect_findings(
    tables_by_fit: list[list[_EncodedTable]],
    last_row_number: int,
    input_row_count: int,
    output_row_count: int,
) -> list[CheckFinding]:
    tables = [table for species_tables in tables_by_fit for table in species_tables]
    findings = []
    if extrapolated_count := max(int(table.is_extrapolated.sum()) for table in tables):
        message = f"{extrapolated_count:,} rows have a covariate value outside the range of the fitted data."
        advice = "The extrapolated column marks them. Interpret them with caution."
        findings.append(CheckFinding("extrapolated", message, advice))
    if new_levels := dict.fromkeys(level for table in tables for level in table.new_levels):
        message = (
            f"The fitted data do not include {format_list(new_levels)}, so each is predicted as a new level."
        )
        findings.append(CheckFinding("new_levels", message, "If a level is a typo, correct it."))
    if field_names := dict.fromkeys(name for table in tables for name in table.omitted_spatial_fields):
        message = f"The rows lack the coordinates of {format_list(field_names)}, so that term is set to zero."
        advice = "For a map, add the coordinate columns with the names used in the formula."
        findings.append(CheckFinding("field_left_out", message, advice))
    if dropped_count := max(last_row_number, input_row_count) - output_row_count:
        message = (
            f"{dropped_count:,} rows were empty or had a missing covariate, and have no prediction. "
            "The row numbers are unchanged."
        )
        findings.append(
            CheckFinding("rows_dropped", message, "Join the result to your table on the row column.")
        )
    return findings
