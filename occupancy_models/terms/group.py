"""Random effects by group, `(x | group)`: coefficients that vary independently between levels."""

from collections import Counter
from collections.abc import Sequence
from itertools import accumulate, pairwise

import numpy as np

from occupancy_models.arrays import FloatArray, IntArray, group_rows
from occupancy_models.data.column import TypedColumn
from occupancy_models.matrices.collinearity import check_full_column_rank
from occupancy_models.matrices.expression_evaluator import ExpressionEvaluator
from occupancy_models.matrices.model_matrix import GroupDesign, ModelMatrix
from occupancy_models.spec.formula import Formula, GroupTermSpec, Interaction, Variable, format_interaction
from occupancy_models.spec.formula_parser import FormulaError
from occupancy_models.spec.priors import DEFAULT_SD_PRIOR
from occupancy_models.terms.base import EncodedTerm, PreparedTerm, Term, TermContext


class LabelledTerm[Syntax](Term[Syntax]):
    """A term whose levels are identified by the labels of its grouping variables."""

    def encode_levels(self, columns: FloatArray, evaluator: ExpressionEvaluator) -> EncodedTerm:
        label_index, levels = _index_levels(
            [evaluator.evaluate_labels(variable) for variable in self.grouping]
        )
        fitted_indices = {tuple(level): index for index, level in enumerate(self.design.levels)}
        level_index = np.array([fitted_indices.get(tuple(level), -1) for level in levels])
        new_level_scale = np.zeros(len(levels))
        for index in np.flatnonzero(level_index < 0):
            level_index[index], new_level_scale[index] = self.locate_new_level(levels[index])
        return EncodedTerm(columns, level_index[label_index], new_level_scale[label_index], label_index)

    def locate_new_level(self, labels: Sequence[str]) -> tuple[int, float]:
        """Return the fitted level on which a new one is centred (-1 for none), and the multiple of its sd."""
        return -1, 1.0


class GroupTerm(LabelledTerm[Sequence[GroupTermSpec]]):
    has_independent_levels = True

    @classmethod
    def prepare_for_fit(cls, syntax: Sequence[GroupTermSpec], context: TermContext) -> PreparedTerm:
        name = format_interaction(syntax[0].grouping)
        level_index, levels = _index_levels(
            [
                context.evaluator.evaluate_labels(variable).take_rows(context.row_indices)
                for variable in syntax[0].grouping
            ]
        )
        if len({":".join(level) for level in levels}) < len(levels):
            raise FormulaError(
                f"Two levels of {name} would have the same name. Remove the colons from its labels."
            )
        matrices = [context.build_matrix(spec.effect_formula) for spec in syntax]
        bounds = pairwise(accumulate((len(matrix.column_names) for matrix in matrices), initial=0))
        correlated_ranges = [
            range(*bound) for bound, spec in zip(bounds, syntax, strict=True) if spec.is_correlated
        ]
        matrix = ModelMatrix.concatenate_columns(matrices)
        check_level_count(name, levels)
        column_name, occurrence_count = Counter(matrix.column_names).most_common(1)[0]
        if occurrence_count > 1:
            raise FormulaError(
                f"{name} has duplicate random effects for {column_name}. "
                f"Write a random slope without an intercept as (0 + x | {name})."
            )
        check_full_column_rank(matrix)
        effects = context.build_effects(name, matrix, len(levels), DEFAULT_SD_PRIOR, correlated_ranges)
        design = GroupDesign(
            name=name, levels=levels, coefficients=matrix.column_names, by_species=effects.species_count > 1
        )
        return PreparedTerm(
            cls(syntax, design), level_index, matrix.values @ effects.to_original_scale, effects
        )

    @property
    def grouping(self) -> Interaction:
        return self.syntax[0].grouping

    @property
    def effect_formulas(self) -> Sequence[Formula]:
        return [spec.effect_formula for spec in self.syntax]


def collect_specs_by_group(formula: Formula) -> list[list[GroupTermSpec]]:
    """Merge the specifications of each group into one term, so `(x || g)` equals `(1 | g) + (0 + x | g)`."""
    specs_by_group: dict[frozenset[Variable], list[GroupTermSpec]] = {}
    for spec in formula.groups:
        specs_by_group.setdefault(frozenset(spec.grouping), []).append(spec)
    return [
        sorted(specs, key=lambda spec: not spec.effect_formula.has_intercept)
        for specs in specs_by_group.values()
    ]


def check_level_count(term_name: str, levels: Sequence[Sequence[str]]) -> None:
    if len(levels) < 2:
        raise FormulaError(
            f"{term_name} is '{':'.join(levels[0])}' in every row of the fit. Remove the term."
        )


def _index_levels(label_columns: Sequence[TypedColumn]) -> tuple[IntArray, list[list[str]]]:
    """Return each row's level index, and each level's label in each column."""
    level_index, first_rows = group_rows(
        [column.values for column in label_columns], len(label_columns[0].values)
    )
    return level_index, [[column.format_value(row) or "" for column in label_columns] for row in first_rows]
