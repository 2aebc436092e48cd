"""The Term abstraction: a part of a formula whose coefficients are random effects."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np

from occupancy_models.arrays import FloatArray, IntArray
from occupancy_models.limits import Limits
from occupancy_models.matrices.dense_basis import DenseBasis
from occupancy_models.matrices.expression_evaluator import ExpressionEvaluator
from occupancy_models.matrices.model_matrix import FunctionBasis, GroupDesign, ModelMatrix, build_model_matrix
from occupancy_models.spec.formula import Formula, Interaction
from occupancy_models.spec.formula_parser import list_variable_names
from occupancy_models.spec.prior_resolution import PriorResolver, normalise_term_name
from occupancy_models.spec.priors import DefaultPrior
from occupancy_models.terms.evaluation import LinearBasis, TermArrays
from occupancy_models.terms.random_effects import (
    RandomEffects,
    build_random_effect_columns,
    build_random_effects,
)

INTERCEPT_ONLY = Formula(has_intercept=True, terms=())
# Above this row count, a basis is cheaper to evaluate through its operator than function by function.
MAX_DENSE_BASIS_ROW_COUNT = 1000

# How new rows use a term: the effects of their own level, no effect, or those of an unobserved level.
GroupMode = Literal["level", "zero", "new"]


@dataclass(frozen=True, eq=False)
class Term[Syntax](ABC):
    """A parsed term with its stored design, which together can encode any table.

    A kind of term is a subclass in its own module, registered in `registry.py`.
    """

    syntax: Syntax
    design: GroupDesign

    effect_name: ClassVar[str] = "effect"  # the suffix of its reported values
    has_labelled_levels: ClassVar[bool] = True  # false if its inputs are numeric covariates
    has_independent_levels: ClassVar[bool] = False  # whether each parameter belongs to one level
    has_ordered_levels: ClassVar[bool] = False  # whether levels beyond the fitted ones are forecast
    is_covariate_effect: ClassVar[bool] = False  # whether predictions always include it, like a slope

    @classmethod
    @abstractmethod
    def prepare_for_fit(cls, syntax: Syntax, context: TermContext) -> PreparedTerm:
        """Fit the term's design to the training rows, and resolve its priors. Raises FormulaError."""

    @property
    @abstractmethod
    def grouping(self) -> Interaction:
        """The variables that determine a row's level."""

    @abstractmethod
    def encode_levels(self, columns: FloatArray, evaluator: ExpressionEvaluator) -> EncodedTerm:
        """Encode the evaluator's rows at their own levels. `columns` has shape (rows, columns)."""

    @property
    def effect_formulas(self) -> Sequence[Formula]:
        """The formulas of the columns that its effects multiply."""
        return [INTERCEPT_ONLY]

    @property
    def variable_names(self) -> list[str]:
        return [name for variable in self.grouping for name in list_variable_names(variable)]

    def encode_rows(
        self, mode: GroupMode, evaluator: ExpressionEvaluator, limits: Limits
    ) -> EncodedTerm | None:
        """Return None if `mode` is "zero". Raises FormulaError."""
        if mode == "zero":
            return None
        matrices = [build_model_matrix(formula, evaluator, limits) for formula in self.effect_formulas]
        columns = ModelMatrix.concatenate_columns(matrices).values
        return self.encode_new_level(columns) if mode == "new" else self.encode_levels(columns, evaluator)

    def encode_new_level(self, columns: FloatArray) -> EncodedTerm:
        """Encode all rows as one unobserved level."""
        row_count = len(columns)
        return EncodedTerm(columns, np.full(row_count, -1), np.ones(row_count), np.zeros(row_count, np.int64))

    def build_parameter_basis(self, points: FloatArray | None) -> LinearBasis | None:
        """Return the map from its parameters to the training levels, or None for the identity."""
        return None

    def compute_reported_effects(self, values: FloatArray) -> FloatArray:
        """Map (..., parameters, columns) values to the (..., design.levels, columns) that a fit reports."""
        return values

    def simulate_effects(self, draws: FloatArray, effects: RandomEffects, ranges: FloatArray) -> FloatArray:
        """Give independent `draws`, one for each reported effect, the dependence of the term's prior."""
        return draws


@dataclass(frozen=True, eq=False)
class PreparedTerm:
    """A term with its training rows and its random effects."""

    term: Term[Any]
    level_index: IntArray  # (rows,)
    columns: FloatArray  # (rows, columns), each with root mean square one
    random_effects: RandomEffects
    points: FloatArray | None = None  # (levels, inputs): the distinct inputs of a function basis

    @property
    def design(self) -> GroupDesign:
        return self.term.design

    @property
    def has_independent_levels(self) -> bool:
        return self.term.has_independent_levels


@dataclass(frozen=True, eq=False)
class EncodedTerm:
    """New rows. Each has the effects of its level, if any, plus `new_level_scale` times a new level's."""

    columns: FloatArray  # (rows, columns), on the original scale
    level_index: IntArray  # (rows,); -1 for no fitted level
    new_level_scale: FloatArray  # (rows,)
    new_level_index: IntArray  # (rows,); equal for rows of the same new level
    # A Gaussian process has thousands of functions, so a basis is evaluated only for a batch of rows.
    basis: FunctionBasis | None = None
    points: FloatArray | None = None  # (rows, inputs)

    def take_rows(self, rows: IntArray | slice) -> EncodedTerm:
        arrays = {name: array[rows] for name, array in vars(self).items() if isinstance(array, np.ndarray)}
        return replace(self, **arrays)  # type: ignore[arg-type]

    def build_arrays(self) -> TermArrays:
        """Return the arrays that map reported effects to the rows."""
        if self.basis is None or self.points is None:
            return TermArrays(self.columns.T * (self.level_index >= 0), self.level_index, None)
        basis = (
            self.basis.build_operator(self.points)
            if len(self.points) > MAX_DENSE_BASIS_ROW_COUNT
            else DenseBasis(self.basis.evaluate_basis(self.points).T)
        )
        return TermArrays(self.columns.T, np.arange(len(self.points)), basis)


@dataclass(frozen=True, eq=False)
class TermContext:
    """The training rows and settings from which the terms of one predictor are prepared."""

    predictor_name: str
    evaluator: ExpressionEvaluator
    row_indices: IntArray  # the evaluator's rows that belong to the predictor
    prior_resolver: PriorResolver
    species_count: int
    shared_groups: Collection[str | None]  # normalised names of the terms that all species share
    get_label_order: Callable[[str], tuple[str, ...] | None]  # of a variable, if the user specified one
    limits: Limits
    is_mle: bool

    def count_effect_sets(self, term_name: str) -> int:
        return 1 if normalise_term_name(term_name) in self.shared_groups else self.species_count

    def build_matrix(self, formula: Formula) -> ModelMatrix:
        return build_model_matrix(formula, self.evaluator, self.limits).take_rows(self.row_indices)

    def build_effects(
        self,
        term_name: str,
        matrix: ModelMatrix,
        level_count: int,
        default_prior: DefaultPrior,
        correlated_ranges: Sequence[range] = (),
        *,
        is_normal: bool = False,
    ) -> RandomEffects:
        """Resolve the priors of `level_count` effects on each column of `matrix`."""
        columns, to_original_scale = build_random_effect_columns(
            self.predictor_name, term_name, matrix, self.prior_resolver, default_prior, is_normal=is_normal
        )
        return build_random_effects(
            f"{self.predictor_name}.{term_name}",
            columns,
            to_original_scale,
            correlated_ranges,
            self.prior_resolver,
            species_count=self.count_effect_sets(term_name),
            level_count=level_count,
        )
