"""Named blocks of a flat parameter vector."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from math import prod
from typing import Self

import numpy as np

from occupancy_models.array_backend import Array
from occupancy_models.arrays import IntArray
from occupancy_models.terms.random_effects import CovarianceBlock


@dataclass(frozen=True)
class ParameterBlock:
    """An array stored in row-major order from index `start` of a flat vector."""

    start: int
    shape: tuple[int, ...]
    dimensions: tuple[str, ...] = field(compare=False)

    @property
    def size(self) -> int:
        return prod(self.shape)

    @property
    def stop(self) -> int:
        return self.start + self.size

    @property
    def indices(self) -> IntArray:
        """The index of each element in the flat vector, in the shape of the block."""
        return np.arange(self.start, self.stop).reshape(self.shape)

    def get_row_indices(self, row: int) -> IntArray:
        """Return `indices[row]`, flattened, without building the other rows."""
        row_length = self.size // self.shape[0]
        return self.start + row * row_length + np.arange(row_length)

    def extract_values(self, vector: Array, offset: int = 0) -> Array:
        """Map (..., parameters) to (..., *shape). `vector` lacks the first `offset` parameters."""
        return vector[..., self.start - offset : self.stop - offset].reshape(*vector.shape[:-1], *self.shape)


@dataclass(frozen=True)
class RandomEffectBlocks:
    """The blocks of one set of random effects. It holds no names, so equal structures share executables."""

    scale: ParameterBlock  # (columns,)
    partial_correlation: ParameterBlock  # (correlated pairs,)
    range: ParameterBlock  # (1,) for a Gaussian process, otherwise empty
    values: ParameterBlock  # (columns, species, levels)
    covariance_blocks: tuple[CovarianceBlock, ...]

    @property
    def species_count(self) -> int:
        return self.values.shape[1]


@dataclass(frozen=True)
class ParameterLayout:
    """Consecutive blocks that cover a flat vector."""

    blocks: Mapping[str, ParameterBlock]
    size: int

    @classmethod
    def from_dimensions(cls, named_dimensions: Iterable[tuple[str, Mapping[str, int]]]) -> Self:
        """Build a layout from each block's name and the length of each of its dimensions, in order."""
        blocks: dict[str, ParameterBlock] = {}
        size = 0
        for name, dimensions in named_dimensions:
            if name in blocks:
                raise ValueError(f"The parameter block name '{name}' is not unique.")
            blocks[name] = ParameterBlock(size, tuple(dimensions.values()), tuple(dimensions))
            size = blocks[name].stop
        return cls(blocks, size)

    def __getitem__(self, name: str) -> ParameterBlock:
        return self.blocks[name]
