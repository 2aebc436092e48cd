"""Builds the model matrix of a formula's terms, equivalently to R's `model.matrix`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import product
from math import prod

import numpy as np
from pydantic import BaseModel, Field

from occupancy_models.arrays import FloatArray, IntArray
from occupancy_models.data.column import TypedColumn
from occupancy_models.limits import Limits
from occupancy_models.matrices.expression_evaluator import (
    ExpressionEvaluator,
    ExpressionValue,
    TransformState,
)
from occupancy_models.matrices.hsgp_basis import HsgpBasis
from occupancy_models.matrices.pspline_basis import PSplineBasis
from occupancy_models.spec.formula import INTERCEPT, Formula, Variable, format_interaction
from occupancy_models.spec.formula_parser import FormulaError, list_variable_names

# The transform state of a fit. The outer key is a separately fitted species or POOLED_KEY, and the inner key
# is a predictor name.
FitTransformState = dict[str, dict[str, TransformState]]
POOLED_KEY = ""
FunctionBasis = PSplineBasis | HsgpBasis


def select_transform_state(keys: Sequence[str], transform_state: FitTransformState) -> FitTransformState:
    """Return the state for each of `keys`.

    A key without state (a new species, or a change of pooling) reuses that of another key, so that
    coefficients stay on the same scale.
    """
    return {key: transform_state.get(key) or next(filter(None, transform_state.values()), {}) for key in keys}


@dataclass(frozen=True, eq=False)
class ModelMatrix:
    """A design matrix with its offset and column labels."""

    values: FloatArray  # (rows, coefficients); the intercept is first
    offset: FloatArray  # (rows,)
    column_names: list[str]  # such as habitat[forest]
    column_terms: list[str]  # the term of each coefficient, such as habitat
    column_covariates: list[frozenset[str]]  # the covariates of each coefficient

    @classmethod
    def concatenate_columns(cls, matrices: Sequence[ModelMatrix]) -> ModelMatrix:
        return cls(
            np.hstack([matrix.values for matrix in matrices]),
            np.sum([matrix.offset for matrix in matrices], axis=0),
            [name for matrix in matrices for name in matrix.column_names],
            [term for matrix in matrices for term in matrix.column_terms],
            [covariates for matrix in matrices for covariates in matrix.column_covariates],
        )

    def take_rows(self, rows: IntArray) -> ModelMatrix:
        return replace(self, values=self.values[rows], offset=self.offset[rows])

    @property
    def has_intercept(self) -> bool:
        return self.column_names[0] == INTERCEPT


class GroupDesign(BaseModel):
    """The levels and coefficients of one random-effect term."""

    name: str
    levels: list[list[str]] = Field(description="For each level, its label in each grouping column.")
    coefficients: list[str]
    by_species: bool = Field(description="Whether each species of a community has separate random effects.")
    basis: FunctionBasis | None = Field(
        None, description="The basis of a smooth term or spatial field. Its levels are the basis functions."
    )


class PredictorDesign(BaseModel):
    """A formula with the transform state and levels that were derived from the rows of a fit."""

    formula: str
    frozen: TransformState
    coefficients: list[str]
    traits: list[str] = []
    groups: list[GroupDesign] = []


def build_model_matrix(formula: Formula, evaluator: ExpressionEvaluator, limits: Limits) -> ModelMatrix:
    """Evaluate the fixed terms and offsets of `formula`, with treatment contrasts for factors."""
    values = {variable: evaluator.evaluate_variable(variable) for variable in formula.fixed_variables}
    codings = _build_codings(formula, values)
    column_count = formula.has_intercept + sum(prod(len(coding.names) for coding in term) for term in codings)
    limits.check_limit("max_coefficients", column_count, "The formula")
    limits.check_limit("max_design_cells", column_count * evaluator.row_count, "The formula")

    columns = [np.ones(evaluator.row_count)] if formula.has_intercept else []
    names = [INTERCEPT] if formula.has_intercept else []
    terms = names.copy()
    covariates: list[frozenset[str]] = [frozenset()] if formula.has_intercept else []
    for term, term_codings in zip(formula.terms, codings, strict=True):
        # Reversed twice, so that the first variable's levels vary fastest.
        for reversed_indices in product(*(range(len(coding.names)) for coding in reversed(term_codings))):
            components = list(zip(term_codings, reversed(reversed_indices), strict=True))
            columns.append(reduce(np.multiply, (coding.build_column(index) for coding, index in components)))
            names.append(":".join(coding.names[index] for coding, index in components))
            terms.append(format_interaction(term))
            covariates.append(frozenset(name for variable in term for name in list_variable_names(variable)))
    offset = np.zeros(evaluator.row_count)
    for call in formula.offsets:
        offset += np.asarray(values[call])
    return ModelMatrix(np.column_stack(columns), offset, names, terms, covariates)


class _VariableCoding:
    """The columns that one variable contributes to a term."""

    def __init__(self, variable: Variable, value: ExpressionValue, *, has_reference_level: bool) -> None:
        self.value = value
        self.first_level = int(has_reference_level)
        if isinstance(value, TypedColumn):
            levels = value.labels or ()
            if len(levels) < 2:
                raise FormulaError(
                    f"{variable.source_text} is '{levels[0]}' in every row of the fit. Remove the term."
                )
            self.names = [f"{variable.source_text}[{level}]" for level in levels[self.first_level :]]
        elif value.ndim == 1:
            self.names = [variable.source_text]
        else:
            self.names = [f"{variable.source_text}[{index + 1}]" for index in range(value.shape[1])]

    def build_column(self, index: int) -> FloatArray:
        if isinstance(self.value, TypedColumn):
            return np.equal(self.value.values, index + self.first_level).astype(np.float64)
        return self.value if self.value.ndim == 1 else self.value[:, index]


def _build_codings(
    formula: Formula, values: Mapping[Variable, ExpressionValue]
) -> list[list[_VariableCoding]]:
    """A factor drops its reference level if the term without that factor is already in the model."""
    needs_implicit_intercept = not formula.has_intercept
    codings = []
    for term_index, term in enumerate(formula.terms):
        term_codings = []
        for variable in term:
            marginal_term = set(term) - {variable}
            has_reference_level = not marginal_term or any(
                marginal_term <= set(previous_term) for previous_term in formula.terms[:term_index]
            )
            if needs_implicit_intercept and isinstance(values[variable], TypedColumn):
                needs_implicit_intercept = has_reference_level = False
            term_codings.append(
                _VariableCoding(variable, values[variable], has_reference_level=has_reference_level)
            )
        codings.append(term_codings)
    return codings
