"""Builds design matrices for new data from a stored PredictorDesign, consistently with the fitted rows."""

from collections.abc import Mapping
from dataclasses import dataclass

from occupancy_models.arrays import FloatArray, IntArray
from occupancy_models.data.column import TypedColumn
from occupancy_models.limits import Limits
from occupancy_models.matrices.expression_evaluator import ExpressionEvaluator
from occupancy_models.matrices.model_matrix import (
    PredictorDesign,
    build_model_matrix,
)
from occupancy_models.spec.formula import (
    bind_arguments,
    parse_formula,
)
from occupancy_models.spec.formula_parser import Call, Name, list_variable_names, walk_tree
from occupancy_models.terms.base import EncodedTerm, GroupMode
from occupancy_models.terms.registry import list_terms
from occupancy_models.terms.traits import split_traits


@dataclass(frozen=True, eq=False)
class DesignMatrices:
    """The fixed-effect matrix, offset and random-effect matrices of one predictor."""

    values: FloatArray  # (rows, coefficients)
    offset: FloatArray  # (rows,)
    groups: list[EncodedTerm | None]  # None for a term in mode "zero"

    def __len__(self) -> int:
        return len(self.offset)

    def take_rows(self, rows: IntArray | slice) -> DesignMatrices:
        groups = [group and group.take_rows(rows) for group in self.groups]
        return DesignMatrices(self.values[rows], self.offset[rows], groups)


class DesignEncoder:
    """Applies one predictor's formula, with its stored transform state and levels, to any table."""

    def __init__(self, design: PredictorDesign) -> None:
        self.design = design
        self.formula, _ = split_traits(parse_formula(design.formula), design.traits)
        self.groups = [
            term_type(syntax, group_design)
            for (term_type, syntax), group_design in zip(list_terms(self.formula), design.groups, strict=True)
        ]

    def list_covariates(self, modes: Mapping[str, GroupMode] | None = None) -> list[str]:
        """List the columns used as covariates, omitting those that are only grouping variables."""
        effect_formulas = [
            formula
            for group in self.groups
            if (modes or {}).get(group.design.name) != "zero"
            for formula in group.effect_formulas
        ]
        variables = [
            variable for formula in (self.formula, *effect_formulas) for variable in formula.fixed_variables
        ]
        variables += [
            group.grouping[0]
            for group in self.groups
            if not group.has_labelled_levels and (modes or {}).get(group.design.name, "level") == "level"
        ]
        return list(dict.fromkeys(name for variable in variables for name in list_variable_names(variable)))

    def list_required_columns(self, modes: Mapping[str, GroupMode]) -> list[str]:
        """List the covariates and grouping variables that `encode_table` reads under `modes`."""
        grouping_names = [
            name
            for group in self.groups
            if modes.get(group.design.name, "level") == "level"
            for name in group.variable_names
        ]
        return list(dict.fromkeys([*self.list_covariates(modes), *grouping_names]))

    @property
    def random_walk_variables(self) -> list[str]:
        return [name for group in self.groups if group.has_ordered_levels for name in group.variable_names]

    @property
    def factor_variables(self) -> set[str]:
        """The columns passed directly to factor(), which are categorical even if numeric."""
        nodes = (node for variable in self.formula.all_variables for node in walk_tree(variable))
        factor_arguments = (
            bind_arguments(node)["x"]
            for node in nodes
            if isinstance(node, Call) and node.function == "factor"
        )
        return {node.name for node in factor_arguments if isinstance(node, Name)}

    def encode_table(
        self,
        columns: Mapping[str, TypedColumn],
        row_count: int,
        modes: Mapping[str, GroupMode],
        limits: Limits,
    ) -> DesignMatrices:
        """Build the matrices, or raise FormulaError. A group missing from `modes` uses mode "level"."""
        evaluator = ExpressionEvaluator(columns, row_count, self.design.frozen)
        fixed_matrix = build_model_matrix(self.formula, evaluator, limits)
        groups = [
            group.encode_rows(modes.get(group.design.name, "level"), evaluator, limits)
            for group in self.groups
        ]
        return DesignMatrices(fixed_matrix.values, fixed_matrix.offset, groups)
