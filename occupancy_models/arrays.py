"""Array types, and grouping of equal rows."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

FloatArray = NDArray[np.float64]
IntArray = NDArray[np.signedinteger[Any]]
BoolArray = NDArray[np.bool_]


def group_rows(columns: Iterable[NDArray[Any]], row_count: int) -> tuple[IntArray, IntArray]:
    """Assign equal rows the same group index, in sorted order. NaN equals NaN.

    Returns the group index of each row, and the index of each group's first row.
    """
    groups: IntArray = np.zeros(row_count, dtype=np.int64)
    group_count = min(row_count, 1)
    for column in columns:
        if group_count == row_count:
            break
        if (column != column[0]).any():
            distinct_count, codes = _factorise(column)
            group_count, groups = (
                _factorise(groups * distinct_count + codes) if group_count > 1 else (distinct_count, codes)
            )
    # np.unique(return_index=True) would use a stable sort, which is several times slower.
    first_rows = np.full(group_count, row_count)
    np.minimum.at(first_rows, groups, np.arange(row_count))
    return groups, first_rows


def _factorise(values: NDArray[Any]) -> tuple[int, IntArray]:
    """Return the number of distinct values and each value's sorted index. Small integers skip the sort."""
    if values.dtype.kind == "i" and values.min() >= 0 and values.max() < 4 * len(values):
        cumulative_counts = np.cumsum(np.bincount(values) > 0)
        return int(cumulative_counts[-1]), cumulative_counts[values] - 1
    unique_values, codes = np.unique(values, return_inverse=True)
    return len(unique_values), codes


def count_distinct_codes(codes: IntArray) -> int:
    return int(np.count_nonzero(np.bincount(codes)))


def rank_within_groups(groups: IntArray) -> IntArray:
    """Return, for each row, the number of preceding rows in the same group."""
    order = np.argsort(groups, kind="stable")
    ranks = np.empty(len(groups), dtype=np.int64)
    ranks[order] = np.arange(len(groups)) - np.searchsorted(groups[order], groups[order])
    return ranks


def compute_root_mean_square(columns: FloatArray) -> FloatArray:
    """Return the root mean square of each column."""
    root_mean_squares: FloatArray = np.sqrt(np.mean(columns**2, axis=0))
    return root_mean_squares
