"""A first-order random walk, `rw(year)`. Its parameters are the steps between consecutive levels."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from occupancy_models.arrays import FloatArray
from occupancy_models.matrices.dense_basis import DenseBasis
from occupancy_models.matrices.model_matrix import GroupDesign
from occupancy_models.matrices.season_calendar import build_season_calendar
from occupancy_models.spec.formula import Interaction, bind_arguments
from occupancy_models.spec.formula_parser import Call, FormulaError, Name
from occupancy_models.spec.priors import DEFAULT_RANDOM_WALK_SD_PRIOR
from occupancy_models.terms.base import INTERCEPT_ONLY, EncodedTerm, PreparedTerm, TermContext
from occupancy_models.terms.group import LabelledTerm, check_level_count
from occupancy_models.terms.random_effects import RandomEffects


class RandomWalkTerm(LabelledTerm[Call]):
    has_ordered_levels = True

    @classmethod
    def prepare_for_fit(cls, syntax: Call, context: TermContext) -> PreparedTerm:
        name, variable_name = syntax.source_text, _get_variable(syntax).name
        values = context.evaluator.columns[variable_name].take_rows(context.row_indices)
        calendar, level_index = build_season_calendar(
            variable_name, values, context.get_label_order(variable_name), context.limits
        )
        levels = [[calendar.format_value(step) or ""] for step in range(len(calendar.values))]
        check_level_count(name, levels)
        matrix = context.build_matrix(INTERCEPT_ONLY)
        effects = context.build_effects(name, matrix, len(levels) - 1, DEFAULT_RANDOM_WALK_SD_PRIOR)
        design = GroupDesign(
            name=name, levels=levels, coefficients=matrix.column_names, by_species=effects.species_count > 1
        )
        return PreparedTerm(
            cls(syntax, design), level_index, matrix.values @ effects.to_original_scale, effects
        )

    @property
    def grouping(self) -> Interaction:
        return (_get_variable(self.syntax),)

    @cached_property
    def summation_matrix(self) -> FloatArray:
        """(steps, levels). The levels sum to zero, so the intercept is the mean over the calendar."""
        level_count = len(self.design.levels)
        matrix = np.triu(np.ones((level_count - 1, level_count)), k=1)
        matrix -= matrix.mean(axis=1, keepdims=True)
        return matrix

    def build_parameter_basis(self, points: FloatArray | None) -> DenseBasis:
        return DenseBasis(self.summation_matrix)

    def compute_reported_effects(self, values: FloatArray) -> FloatArray:
        return np.asarray(self.summation_matrix.T @ values)

    def simulate_effects(self, draws: FloatArray, effects: RandomEffects, ranges: FloatArray) -> FloatArray:
        return np.asarray(draws.reshape(-1, len(self.design.levels))[:, 1:] @ self.summation_matrix)

    def encode_new_level(self, columns: FloatArray) -> EncodedTerm:
        raise FormulaError(
            f"{self.design.name} is a random walk and has no new level. Specify a later season to forecast it."
        )

    def locate_new_level(self, labels: Sequence[str]) -> tuple[int, float]:
        """The walk continues from its nearer end. Its sd grows with the square root of the steps."""
        (first,), (last,), (season,) = self.design.levels[0], self.design.levels[-1], labels
        try:
            steps_before, steps_after = int(first) - int(season), int(season) - int(last)
        except ValueError:
            raise FormulaError(
                f"{self.design.name} spans {first} to {last} and cannot be extrapolated to '{season}'."
            ) from None
        return 0 if steps_before > 0 else len(self.design.levels) - 1, max(steps_before, steps_after) ** 0.5


def _get_variable(call: Call) -> Name:
    if not isinstance(variable := bind_arguments(call)["x"], Name):
        raise FormulaError(
            f"The argument of {call.source_text} must be the name of a column, as in rw(year)."
        )
    return variable
