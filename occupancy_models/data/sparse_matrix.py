"""A sparse integer matrix whose rows are decoded independently."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any

import numpy as np
from numpy.typing import NDArray

from occupancy_models.arrays import IntArray

MAX_COLUMN_GAP = np.iinfo(np.uint8).max


@dataclass(frozen=True, eq=False)
class SparseMatrix:
    """Compressed sparse rows with a fill value per row and delta-encoded column indices.

    scipy.sparse has no fill value other than 0, and its 4-byte indices make a binary matrix larger than
    the dense one above a density of 20%. Here an index takes one byte.
    """

    column_count: int
    fill_values: IntArray  # (rows,) the value of the cells without an entry
    row_offsets: IntArray  # (rows + 1,) the index of each row's first entry
    column_gaps: NDArray[np.uint8]  # (entries,) the column index minus that of the row's previous entry
    values: IntArray  # (entries,)

    @classmethod
    def from_rows(cls, rows: Iterable[IntArray], fill_candidates: Sequence[int]) -> SparseMatrix:
        """Encode one or more `rows` of equal length. Each takes its most frequent candidate as fill value."""
        fill_values, column_gaps, values = [], [], []
        for row in rows:
            fill_value = max(fill_candidates, key=lambda value: np.count_nonzero(row == value))
            is_entry = row != fill_value
            is_entry[::MAX_COLUMN_GAP] = True  # explicit entries bound the gaps
            columns = np.flatnonzero(is_entry)
            fill_values.append(fill_value)
            column_gaps.append(np.diff(columns, prepend=0).astype(np.uint8))
            values.append(row[columns])
        return cls(
            column_count=len(row),
            fill_values=np.array(fill_values, row.dtype),
            row_offsets=np.cumsum([0, *map(len, values)]),
            column_gaps=np.concatenate(column_gaps),
            values=np.concatenate(values),
        )

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.fill_values), self.column_count

    def get_row(self, row_index: int) -> IntArray:
        """Return one dense row, shape (columns,)."""
        entries = slice(*self.row_offsets[row_index : row_index + 2])
        row: IntArray = np.full(self.column_count, self.fill_values[row_index])
        row[np.cumsum(self.column_gaps[entries], dtype=np.int64)] = self.values[entries]
        return row

    def to_arrays(self, prefix: str) -> dict[str, NDArray[Any]]:
        return {f"{prefix}.{field.name}": np.asarray(getattr(self, field.name)) for field in fields(self)}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]], prefix: str) -> SparseMatrix:
        column_count, *components = (arrays[f"{prefix}.{field.name}"] for field in fields(cls))
        return cls(int(column_count), *components)
