"""The responses of a survey: named, typed and sparse (species, visits) matrices, with the trials."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from itertools import pairwise
from typing import Any

import numpy as np

from occupancy_models.arrays import IntArray
from occupancy_models.data.sparse_matrix import SparseMatrix
from occupancy_models.serialisation import ArchiveContents

NOT_RECORDED = -1
FILL_CANDIDATES = (0, NOT_RECORDED)
DETECTIONS_NAME = "detections"


class ResponseType(StrEnum):
    BINARY = "binary"  # 0 or 1
    COUNT = "count"  # a non-negative integer; at least one in the imported data is above 1
    BINOMIAL = "binomial"  # the number of trials with a detection


@dataclass(frozen=True, eq=False)
class Response:
    type: ResponseType
    matrix: SparseMatrix  # (species, visits) values as given, or NOT_RECORDED
    # True if the values were imported by a release that stored counts above 1 as 1.
    may_be_clipped: bool = False


@dataclass(frozen=True, eq=False)
class ObservationSet:
    """Responses by name, over the species and visits of a survey."""

    responses: dict[str, Response]
    trials: IntArray | None  # (visits,) number of exchangeable visits aggregated in each row

    @classmethod
    def from_dense(cls, values: IntArray, trials: IntArray | None) -> ObservationSet:
        """Store `values`, shape (species, visits), in their dtype as the response DETECTIONS_NAME."""
        matrix = SparseMatrix.from_rows(values, FILL_CANDIDATES)
        if trials is not None:
            response_type = ResponseType.BINOMIAL
        else:
            response_type = ResponseType.COUNT if (matrix.values > 1).any() else ResponseType.BINARY
        return cls({DETECTIONS_NAME: Response(response_type, matrix)}, trials)

    @property
    def detection_response(self) -> Response:
        return self.responses[DETECTIONS_NAME]

    def get_detections(self, species_indices: Sequence[int]) -> IntArray:
        """Return a new (species, visits) array of 0 or 1, a total over `trials`, or NOT_RECORDED."""
        matrix = self.detection_response.matrix
        dtype = np.int8 if self.trials is None else matrix.values.dtype
        detections = np.empty((len(species_indices), matrix.column_count), dtype)
        for out, species_index in zip(detections, species_indices, strict=True):
            out[:] = self._to_detections(matrix.get_row(species_index))
        return detections

    def count_detections(self) -> list[int]:
        """Return each species' number of visits with a detection."""
        matrix = self.detection_response.matrix
        # No fill value is positive, so every detection is an explicit entry.
        detections = np.maximum(self._to_detections(matrix.values), 0)
        return [int(detections[start:end].sum()) for start, end in pairwise(matrix.row_offsets)]

    def mark_clipped(self) -> ObservationSet:
        """Return a copy whose detections have `may_be_clipped` set."""
        response = replace(self.detection_response, may_be_clipped=True)
        return replace(self, responses=self.responses | {DETECTIONS_NAME: response})

    def _to_detections(self, values: IntArray) -> IntArray:
        return np.minimum(values, 1) if self.detection_response.type is ResponseType.COUNT else values

    def select_subset(self, species_indices: Sequence[int], visit_indices: IntArray) -> ObservationSet:
        def select_cells(matrix: SparseMatrix) -> SparseMatrix:
            rows = (matrix.get_row(species_index)[visit_indices] for species_index in species_indices)
            return SparseMatrix.from_rows(rows, FILL_CANDIDATES)

        return ObservationSet(
            {
                name: replace(response, matrix=select_cells(response.matrix))
                for name, response in self.responses.items()
            },
            None if self.trials is None else self.trials[visit_indices],
        )

    def to_archive_contents(self) -> ArchiveContents:
        descriptions, arrays = {}, {} if self.trials is None else {"trials": self.trials}
        for name, response in self.responses.items():
            descriptions[name] = {"type": response.type, "may_be_clipped": response.may_be_clipped}
            arrays |= response.matrix.to_arrays(name)
        return {"responses": descriptions}, arrays

    @classmethod
    def from_archive_contents(cls, contents: ArchiveContents) -> ObservationSet:
        manifest, arrays = contents
        responses = {
            name: Response(
                ResponseType(description["type"]),
                SparseMatrix.from_arrays(arrays, name),
                description["may_be_clipped"],
            )
            for name, description in manifest["responses"].items()
        }
        return cls(responses, arrays.get("trials"))


def select_integer_dtype(max_value: int) -> type[np.signedinteger[Any]]:
    """Return the narrowest integer dtype that holds both NOT_RECORDED and `max_value`."""
    dtypes: tuple[type[np.signedinteger[Any]], ...] = (np.int8, np.int16, np.int32, np.int64)
    return next(dtype for dtype in dtypes if max_value <= np.iinfo(dtype).max)


def narrow_integer_dtype(values: IntArray) -> IntArray:
    """Return `values`, none of which is below NOT_RECORDED, in the narrowest dtype that holds them."""
    return values.astype(select_integer_dtype(int(values.max(initial=0))), copy=False)
