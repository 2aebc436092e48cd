"""Rounds array sizes up to a few shape buckets, so that new data and formulas reuse an executable.

The bucket depends only on the sizes, never on the compilation cache, so that a seed determines the draws.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from occupancy_models.arrays import IntArray
from occupancy_models.data.survey import CovariateLevel
from occupancy_models.families.registry import BINOMIAL_FAMILY, OCCUPANCY_FAMILY, PredictorSpec, SeasonScope

# Other families get custom buckets: the season count is part of the shape, and abundance is costly to pad.
COMMON_FAMILIES = (OCCUPANCY_FAMILY, BINOMIAL_FAMILY)
COMMON_ROW_COUNTS = (512, 1024, 2048, 4096)
COMMON_COLUMN_COUNTS = (8, 16)
COMMON_ROW_WIDTH = 4
MAX_ROW_WIDTH = 8
# A common bucket makes a small fit 50% slower, which over this many species costs about one compilation.
MIN_SPECIES_COUNT_FOR_CUSTOM_BUCKET = 80
# The cost of adding a row to its state's total, relative to the cost of one observation.
ROW_REDUCTION_COST = 0.5


@dataclass(frozen=True)
class ShapeBucket:
    """Padded array sizes. A state takes as many rows as it needs, so uneven effort adds little padding."""

    unit_count: int
    indexed_row_count: int | None  # None if each state has one row, which avoids the sum by state
    row_width: int  # observations per row
    column_counts: tuple[int, ...]  # per predictor
    step_count: int = 1  # latent states per unit

    @property
    def state_count(self) -> int:
        return self.unit_count * self.step_count

    @property
    def row_count(self) -> int:
        return self.indexed_row_count or self.state_count

    def count_predictor_values(self, predictor: PredictorSpec) -> int:
        """Returns the padded length of the linear predictor."""
        if predictor.level is CovariateLevel.VISIT:
            return self.row_width * self.row_count
        return self.unit_count if predictor.season_scope is SeasonScope.FIRST else self.state_count


def list_common_buckets(predictor_count: int) -> list[ShapeBucket]:
    """Lists the buckets for surveys of typical size, the most frequently used first."""
    return [
        ShapeBucket(row_count, row_count, COMMON_ROW_WIDTH, (column_count,) * predictor_count)
        for column_count in COMMON_COLUMN_COUNTS
        for row_count in COMMON_ROW_COUNTS
    ]


def count_rows_by_state(observation_counts: IntArray, row_width: int) -> IntArray:
    return -(-observation_counts // row_width)


def select_bucket(
    observation_counts: Sequence[IntArray], column_counts: Sequence[int], *, is_common: bool = True
) -> ShapeBucket:
    """Selects one bucket for several surveys, each given as a (steps, units) array of observation counts.

    If `is_common` is false, the model needs a separate executable anyway, so its columns are not padded.
    """
    step_count, unit_count = (
        int(extent) for extent in np.max([counts.shape for counts in observation_counts], axis=0)
    )
    row_counts = {
        width: max(int(count_rows_by_state(counts, width).sum()) for counts in observation_counts)
        for width in range(1, MAX_ROW_WIDTH + 1)
    }
    if step_count == 1 and is_common:
        for bucket in list_common_buckets(len(column_counts)):
            if (
                row_counts[bucket.row_width] <= bucket.row_count
                and max(column_counts) <= bucket.column_counts[0]
            ):
                return bucket
    row_width = min(row_counts, key=lambda width: row_counts[width] * (width + ROW_REDUCTION_COST))
    max_observation_count = max(int(counts.max()) for counts in observation_counts)
    indexed_cost = row_counts[row_width] * (row_width + ROW_REDUCTION_COST)
    has_one_row_per_state = step_count * unit_count * max_observation_count <= indexed_cost
    return ShapeBucket(
        unit_count=round_up_size(unit_count),
        indexed_row_count=None if has_one_row_per_state else round_up_size(row_counts[row_width]),
        row_width=max_observation_count if has_one_row_per_state else row_width,
        column_counts=tuple(
            column_count + column_count % 2 if is_common else column_count for column_count in column_counts
        ),
        step_count=step_count,
    )


def round_up_size(length: int) -> int:
    """Rounds up to one of eight sizes between powers of two, so a large `length` grows by at most 12.5%."""
    step = 2 ** max(length.bit_length() - 4, 3)
    return int(-(-length // step) * step)
