"""A typed column: numeric, or categorical with integer codes."""

from dataclasses import dataclass

import numpy as np

from occupancy_models.arrays import BoolArray, FloatArray, IntArray


def format_exact_number(number: float) -> str:
    """Return the shortest round-trip representation, without a trailing `.0`: 2015.0 gives `2015`."""
    return repr(float(number) + 0.0).removesuffix(".0")


@dataclass(frozen=True, eq=False)
class TypedColumn:
    """Numeric values, or indices into `labels` for a categorical column. NaN is missing in both."""

    values: FloatArray
    labels: tuple[str, ...] | None = None

    @property
    def is_missing(self) -> BoolArray:
        return np.isnan(self.values)

    @property
    def codes(self) -> IntArray:
        """Indices into `labels` for a categorical column, with -1 for a missing value."""
        return np.nan_to_num(self.values, nan=-1).astype(np.int64)

    def take_rows(self, rows: IntArray | BoolArray) -> TypedColumn:
        return TypedColumn(self.values[rows], self.labels)

    def format_value(self, row: int | np.integer) -> str | None:
        value = self.values[row]
        if np.isnan(value):
            return None
        return format_exact_number(value) if self.labels is None else self.labels[int(value)]

    def to_categorical(self) -> TypedColumn:
        """Return a categorical column with no unused labels. Numeric values keep their numeric order."""
        is_present = ~self.is_missing
        distinct_values, codes = np.unique(self.values[is_present], return_inverse=True)
        values = np.full(len(self.values), np.nan)
        values[is_present] = codes
        if self.labels is None:
            return TypedColumn(values, tuple(map(format_exact_number, distinct_values)))
        return TypedColumn(values, tuple(self.labels[int(code)] for code in distinct_values))

    def drop_unused_labels(self) -> TypedColumn:
        return self if self.labels is None else self.to_categorical()

    def find_label_indices(self, labels: tuple[str, ...]) -> IntArray:
        """Return the index in `labels` of each row's value, or -1 if it is missing or not in `labels`."""
        categorical = self.to_categorical()
        index_by_label = {label: index for index, label in enumerate(labels)}
        lookup = np.array([*(index_by_label.get(label, -1) for label in categorical.labels or ()), -1])
        return lookup[categorical.codes]

    def flag_varying_rows(self, groups: IntArray) -> BoolArray:
        """Return a mask of the rows that exceed the minimum of their group, ignoring missing values."""
        group_minima = np.full(groups.max(initial=0) + 1, np.nan)
        np.fmin.at(group_minima, groups, self.values)
        is_varying: BoolArray = self.values > group_minima[groups]
        return is_varying
