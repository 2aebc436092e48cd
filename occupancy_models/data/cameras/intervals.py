"""Vectorised operations on grouped half-open time intervals."""

from dataclasses import dataclass

import numpy as np

from occupancy_models.arrays import BoolArray, FloatArray, IntArray


@dataclass(frozen=True, eq=False)
class IntervalSet:
    """Intervals [start, end) in seconds, each in one group. All arrays have shape (intervals,)."""

    group_index: IntArray
    start: FloatArray
    end: FloatArray

    def take_rows(self, rows: IntArray | BoolArray) -> IntervalSet:
        return IntervalSet(self.group_index[rows], self.start[rows], self.end[rows])

    def remap_groups(self, new_group_index: IntArray) -> IntervalSet:
        """Replace each group `g` with `new_group_index[g]`."""
        return IntervalSet(new_group_index[self.group_index], self.start, self.end)

    def merge_intervals(self, excluded: IntervalSet | None = None) -> IntervalSet:
        """Return each group's union of intervals minus `excluded`, as sorted, disjoint intervals."""
        included, removed = (
            intervals.take_rows(intervals.end > intervals.start)
            for intervals in (self, excluded or self.take_rows(np.arange(0)))
        )
        group_index = np.concatenate(
            [included.group_index, included.group_index, removed.group_index, removed.group_index]
        )
        endpoints = np.concatenate([included.start, included.end, removed.start, removed.end])
        # One excluded interval must outweigh all included intervals in the running sum.
        exclusion_weight = len(included.group_index) + 1
        depth_change = np.repeat(
            [1, -1, -exclusion_weight, exclusion_weight],
            [len(included.group_index)] * 2 + [len(removed.group_index)] * 2,
        )
        order = np.lexsort((endpoints, group_index))
        group_index, endpoints = group_index[order], endpoints[order]
        starts = np.flatnonzero((np.cumsum(depth_change[order])[:-1] > 0) & (np.diff(endpoints) > 0))
        return IntervalSet(group_index[starts], endpoints[starts], endpoints[starts + 1])

    def find_containing_intervals(self, group_index: IntArray, times: FloatArray) -> IntArray:
        """Return the index of the interval that contains each time, or -1. The set must be merged.

        The end point is included, because the last record often defines the end of a deployment.
        """
        interval_count = len(self.group_index)
        order = np.lexsort(
            (np.concatenate([self.start, times]), np.concatenate([self.group_index, group_index]))
        )
        preceding_interval = np.empty(len(order), dtype=np.int64)
        preceding_interval[order] = np.maximum.accumulate(np.where(order < interval_count, order, -1))
        interval_index = preceding_interval[interval_count:]
        if not interval_count:
            return interval_index
        return np.where(
            (interval_index >= 0)
            & (self.group_index[interval_index] == group_index)
            & (times <= self.end[interval_index]),
            interval_index,
            -1,
        )

    def expand_ranges(self, first: IntArray, last: IntArray) -> tuple[IntArray, IntArray]:
        """Expand the inclusive integer range `first[i]..last[i]` of each interval `i`.

        Returns the interval index and the value of each element of the concatenated ranges.
        """
        lengths = last - first + 1
        interval_index = np.repeat(np.arange(len(lengths)), lengths)
        return interval_index, first[interval_index] + np.arange(len(interval_index)) - (
            np.cumsum(lengths) - lengths
        )[interval_index]
