"""Orders seasons into a consecutive calendar that includes seasons without data."""

import numpy as np

from occupancy_models.arrays import IntArray
from occupancy_models.data.column import TypedColumn, format_exact_number
from occupancy_models.errors import format_list
from occupancy_models.limits import Limits
from occupancy_models.spec.formula_parser import FormulaError


def build_season_calendar(
    name: str, seasons: TypedColumn, label_order: tuple[str, ...] | None, limits: Limits
) -> tuple[TypedColumn, IntArray]:
    """Return every season from the first of `seasons` to the last, and each row's index among them."""
    if seasons.labels is None:
        numbers = seasons.values
        non_integers = numbers[numbers != np.floor(numbers)]
        if len(non_integers):
            raise FormulaError(
                f"Time steps of {name} must be integers, but one is {format_exact_number(non_integers[0])}."
            )
    elif (
        label_order is None
        or (numbers := seasons.find_label_indices(label_order).astype(np.float64)).min() < 0
    ):
        raise FormulaError(
            f"The values of {name} are text ({format_list(seasons.to_categorical().labels or (), 4)}), "
            "so their order and spacing are unknown. "
            "Use numbers such as years, or list all seasons in order in layout.seasons."
        )
    first, last = numbers.min(), numbers.max()
    limits.check_limit("max_seasons", int(last - first) + 1, f"The span of {name}")
    labels = None if seasons.labels is None else label_order
    return TypedColumn(first + np.arange(int(last - first) + 1), labels), (numbers - first).astype(np.int64)
