"""Terms that are a weighted sum of basis functions of numeric inputs, with random weights."""

from abc import abstractmethod
from typing import ClassVar

import numpy as np

from occupancy_models.arrays import FloatArray, group_rows
from occupancy_models.matrices.expression_evaluator import ExpressionEvaluator
from occupancy_models.matrices.function_arguments import ArgumentError
from occupancy_models.matrices.model_matrix import FunctionBasis, GroupDesign
from occupancy_models.spec.formula import INTERCEPT, Interaction, get_basis_inputs
from occupancy_models.spec.formula_parser import Call, FormulaError
from occupancy_models.spec.priors import DefaultPrior
from occupancy_models.terms.base import INTERCEPT_ONLY, EncodedTerm, PreparedTerm, Term, TermContext
from occupancy_models.terms.evaluation import LinearBasis


class BasisTerm(Term[Call]):
    effect_name = "weight"
    has_labelled_levels = False
    default_sd_prior: ClassVar[DefaultPrior]

    @classmethod
    @abstractmethod
    def build_basis(
        cls, call: Call, inputs: FloatArray, points: FloatArray, context: TermContext
    ) -> FunctionBasis:
        """`inputs` has shape (rows, inputs), and `points` holds its distinct rows."""

    @classmethod
    def prepare_for_fit(cls, syntax: Call, context: TermContext) -> PreparedTerm:
        name, inputs = syntax.source_text, _evaluate_inputs(syntax, context.evaluator)[context.row_indices]
        level_index, first_rows = group_rows(inputs.T, len(inputs))
        points = inputs[first_rows]
        try:
            basis = cls.build_basis(syntax, inputs, points, context)
        except ArgumentError as error:
            raise FormulaError(f"Cannot evaluate {name}: {error}.") from None
        matrix = context.build_matrix(INTERCEPT_ONLY)
        effects = context.build_effects(name, matrix, basis.basis_size, cls.default_sd_prior, is_normal=True)
        design = GroupDesign(
            name=name,
            levels=[[str(index + 1)] for index in range(basis.basis_size)],
            coefficients=[INTERCEPT],
            by_species=effects.species_count > 1,
            basis=basis,
        )
        return PreparedTerm(cls(syntax, design), level_index, matrix.values, effects, points)

    @property
    def grouping(self) -> Interaction:
        return (self.syntax,)

    def build_parameter_basis(self, points: FloatArray | None) -> LinearBasis:
        assert self.design.basis is not None
        assert points is not None
        return self.design.basis.build_operator(points)

    def encode_levels(self, columns: FloatArray, evaluator: ExpressionEvaluator) -> EncodedTerm:
        basis, points = self.design.basis, _evaluate_inputs(self.syntax, evaluator)
        assert basis is not None
        level_index = np.full(len(points), -1)
        return EncodedTerm(
            columns,
            level_index,
            basis.compute_new_level_scale(points),
            np.zeros_like(level_index),
            basis,
            points,
        )


def _evaluate_inputs(call: Call, evaluator: ExpressionEvaluator) -> FloatArray:
    return np.column_stack([evaluator.evaluate_numeric(node) for node in get_basis_inputs(call)])
