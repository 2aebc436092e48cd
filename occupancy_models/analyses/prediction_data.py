"""Parsing and encoding of new covariate rows in raw units, consistent with the fit's training data."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from occupancy_models.arrays import BoolArray, IntArray
from occupancy_models.data.column import TypedColumn
from occupancy_models.data.layout import FileLayout, Layout
from occupancy_models.data.parsing.type_inference import TIME_SUFFIX, ColumnTypeInferrer, explain_text_type
from occupancy_models.data.parsing.values import parse_column, parse_labels
from occupancy_models.data.raw_table import RawTable
from occupancy_models.data.readers.json_tables import Cell, format_cell
from occupancy_models.design.encoder import DesignEncoder, DesignMatrices
from occupancy_models.errors import ErrorDetail, InputError, raise_if_errors, suggest_name
from occupancy_models.families.registry import PredictorSpec
from occupancy_models.matrices.expression_evaluator import NotFiniteError, find_non_numeric_label
from occupancy_models.results.fitted_model import SpeciesModel
from occupancy_models.spec.formula_parser import FormulaError, list_variable_names
from occupancy_models.spec.prior_resolution import normalise_term_name
from occupancy_models.terms.base import GroupMode, Term


@dataclass(frozen=True, eq=False)
class PredictionDataEncoder:
    """Parses, validates and encodes new values of the covariates of one species' predictor."""

    species: SpeciesModel
    predictor: PredictorSpec

    @property
    def encoder(self) -> DesignEncoder:
        return self.species.predictor_parameters[self.predictor.name].encoder

    @cached_property
    def training_columns(self) -> dict[str, TypedColumn]:
        """The training values of each covariate, once for each site, season or visit at which it varies."""
        rows = self.species.prepared_model.states.select_predictor_rows(self.predictor.season_scope)
        return {
            name: rows.get_variable(name).take_rows(rows.find_first_rows(rows.get_level(name)))
            for name in self.encoder.list_required_columns({})
        }

    def is_categorical(self, name: str) -> bool:
        """Return whether `name` is a factor or the grouping variable of a random effect."""
        is_grouping_variable = any(
            name in group.variable_names for group in self.encoder.groups if group.has_labelled_levels
        )
        return self.is_factor(name) or is_grouping_variable

    def is_factor(self, name: str) -> bool:
        return self.training_columns[name].labels is not None or name in self.encoder.factor_variables

    def compute_reference_value(self, name: str) -> TypedColumn:
        """Return the training mean of a numeric covariate, or the modal level of a categorical one."""
        column = self.training_columns[name]
        if not self.is_categorical(name):
            return TypedColumn(column.values.mean(keepdims=True))
        values, counts = np.unique(column.values, return_counts=True)
        return TypedColumn(values[[counts.argmax()]], column.labels)

    def resolve_group_modes(
        self, requested_modes: Mapping[str, GroupMode], column_names: Sequence[str]
    ) -> dict[str, GroupMode]:
        """Return each group's mode: as requested, else `level` if its columns are supplied, else `zero`.

        A smooth defaults to `level`, because it is the effect of a covariate.
        """
        groups = {normalise_term_name(group.design.name): group for group in self.encoder.groups}
        group_names = [group.design.name for group in groups.values()]
        raise_if_errors(
            ErrorDetail(
                field="groups",
                value=name,
                message=f"The formula for {self.predictor.name} has no such group.",
                advice=suggest_name(name, group_names),
            )
            for name in requested_modes
            if normalise_term_name(name) not in groups
        )
        overrides = {normalise_term_name(name): mode for name, mode in requested_modes.items()}
        return {
            group.design.name: overrides.get(
                key, "level" if self._is_group_supplied(group, column_names) else "zero"
            )
            for key, group in groups.items()
        }

    def _is_group_supplied(self, group: Term[object], column_names: Sequence[str]) -> bool:
        fixed_names = {
            name
            for variable in self.encoder.formula.fixed_variables
            for name in list_variable_names(variable)
        }
        # One coordinate that no fixed effect uses is enough to show that the spatial field is intended.
        has_field_coordinate = not group.has_labelled_levels and bool(
            set(group.variable_names) & set(column_names) - fixed_names
        )
        return (
            group.is_covariate_effect
            or has_field_coordinate
            or set(group.variable_names) <= set(column_names)
        )

    def build_column_parser(self, table: RawTable, layout: FileLayout) -> ColumnTypeInferrer:
        """Build a parser for `table`. The missing-value codes default to those of the training dataset."""
        missing_codes = (
            self.species.prepared_model.visit_subset.survey.missing_codes
            if layout.missing is None
            else layout.missing
        )
        return ColumnTypeInferrer(table, Layout(**layout.model_dump() | {"missing": missing_codes}))

    def read_column(self, parser: ColumnTypeInferrer, name: str) -> TypedColumn:
        """Parse column `name` with its training type.

        Raises InputError if the column is absent, has the wrong type or has an unknown factor level.
        """
        table, survey = parser.table, self.species.prepared_model.visit_subset.survey
        cyclic_encoding = survey.cyclic_encodings.get(survey.resolve_name(name))
        # A datetime column also supplies the time of day.
        source_name = table.find_first_column(
            name, name.removesuffix(TIME_SUFFIX) if cyclic_encoding else name
        )
        if source_name is None:
            raise InputError(
                ErrorDetail(
                    table=table.role,
                    column=name,
                    message=f"The formula for {self.predictor.name} requires this column.",
                    advice=suggest_name(name, list(filter(None, table.column_names))),
                )
            )
        training_column = self.training_columns[name]
        is_covariate = name in self.encoder.list_covariates()
        if training_column.labels is not None:
            column = parse_labels(table.cells[source_name], parser.layout.missing)
        elif cyclic_encoding:
            column = parser.encode_cyclic_column(source_name, cyclic_encoding)
        else:
            column = parser.parse_columns(source_name)
        if training_column.labels is None and column.labels is not None:
            if is_covariate:
                row = np.argmax(column.values == column.labels.index(find_non_numeric_label(column)))
                message = f"The column was numeric in the fit, but {explain_text_type(column.labels)}."
                raise InputError(_build_cell_error(table, name, column, row, message, "Use plain numbers."))
            # Labels are parsed separately, so that 2.0 still matches level 2 when another label is text.
            parsed_labels = (
                parse_column(pa.array([label]), [], table.decimal_mark) for label in column.labels
            )
            column = TypedColumn(column.values, tuple(label.format_value(0) or "" for label in parsed_labels))
        if is_covariate and self.is_factor(name):
            levels = training_column.to_categorical().labels or ()
            species_suffix = f" of {self.species.fit_key}" if self.species.fit_key else ""
            raise_if_errors(
                _build_cell_error(
                    table,
                    name,
                    column,
                    row,
                    f"The fit{species_suffix} has no such level.",
                    suggest_name(column.format_value(row) or "", levels),
                )
                for row in np.flatnonzero((column.find_label_indices(levels) < 0) & ~column.is_missing)
            )
        return column

    def find_new_levels(
        self, columns: Mapping[str, TypedColumn], modes: Mapping[str, GroupMode]
    ) -> list[str]:
        """Describe the levels that are absent from the training data, for groups in `level` mode."""
        variable_names = {
            name
            for group in self.encoder.groups
            if modes[group.design.name] == "level"
            and group.has_labelled_levels
            and not group.has_ordered_levels
            for name in group.variable_names
        }
        training_levels = {
            name: set(self.training_columns[name].to_categorical().labels or ())
            for name in sorted(variable_names)
        }
        return [
            f"{name} '{label}'"
            for name in training_levels
            for label in columns[name].to_categorical().labels or ()
            if label not in training_levels[name]
        ]

    def parse_values(self, field: str, values: Mapping[str, Cell]) -> dict[str, TypedColumn]:
        """Parse the `values` that this predictor uses into one-row columns. Errors name `field`."""
        cells = {
            name: pa.array([format_cell(value)])
            for name, value in values.items()
            if name in self.training_columns
        }
        parser = self.build_column_parser(RawTable(field, cells, np.ones(1, dtype=np.int64)), FileLayout())
        columns = {name: self.read_column(parser, name) for name in cells}
        raise_if_errors(
            ErrorDetail(field=field, column=name, message="The value is missing.")
            for name in cells
            if columns[name].is_missing[0]
        )
        return columns

    def encode_rows(
        self,
        columns: Mapping[str, TypedColumn],
        row_numbers: IntArray,
        modes: Mapping[str, GroupMode],
        field: str,
    ) -> DesignMatrices:
        """Build the design matrices of `columns`. Errors name `field` and the entry of `row_numbers`."""
        try:
            return self.encoder.encode_table(
                columns, len(row_numbers), modes, self.species.prepared_model.limits
            )
        except NotFiniteError as error:
            expression = getattr(error.variable, "source_text", "The formula")
            message = f"{expression} is not a finite number in this row."
            name, row = next(iter(list_variable_names(error.variable)), None), error.row_indices[0]
            value = columns[name].format_value(row) if name else None
            raise InputError(
                ErrorDetail(field=field, row=int(row_numbers[row]), column=name, value=value, message=message)
            ) from None
        except FormulaError as error:
            raise InputError(ErrorDetail(field=field, message=str(error))) from None

    def find_extrapolated_rows(
        self, columns: Mapping[str, TypedColumn], modes: Mapping[str, GroupMode], row_count: int
    ) -> BoolArray:
        """Return (rows,) whether any numeric value lies outside the range of the training data."""
        random_walk_variables = [
            name
            for group in self.encoder.groups
            if group.has_ordered_levels and modes[group.design.name] == "level"
            for name in group.variable_names
        ]
        is_extrapolated = np.zeros(row_count, dtype=bool)
        for name in (*self.encoder.list_covariates(modes), *random_walk_variables):
            training_column = self.training_columns[name]
            if training_column.labels is None and columns[name].labels is None:
                values, training_values = columns[name].values, training_column.values
                is_extrapolated |= (values < training_values.min()) | (values > training_values.max())
        return is_extrapolated


def _build_cell_error(
    table: RawTable, name: str, column: TypedColumn, row: np.integer, message: str, advice: str
) -> ErrorDetail:
    return ErrorDetail(
        table=table.role,
        row=int(table.row_numbers[row]),
        column=name,
        value=column.format_value(row),
        message=message,
        advice=advice,
    )
