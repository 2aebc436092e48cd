"""Finds which random effects the likelihood couples, and which must therefore be marginalised jointly."""

from dataclasses import dataclass

import numpy as np

from occupancy_models.arrays import IntArray
from occupancy_models.design.model import PreparedModel
from occupancy_models.design.parameter_layout import RandomEffectBlocks


@dataclass(frozen=True, eq=False)
class HessianBlockStructure:
    """A partition of the random effects into a dense set and conditionally independent blocks.

    Conditional on the effects at `dense_indices`, no two rows of `block_indices` share a likelihood factor.
    """

    dense_indices: IntArray
    block_indices: IntArray  # (blocks, effects per block)

    @property
    def coupled_effect_count(self) -> int:
        return len(self.dense_indices) + len(self.block_indices.T)


def find_hessian_blocks(model: PreparedModel) -> HessianBlockStructure:
    """Return the candidate partition with the smallest `coupled_effect_count`."""
    term_blocks = [model.get_blocks(effects) for effects in model.random_effects]
    if model.species_term:
        species_indices = [
            blocks.values.indices.swapaxes(0, 1) for blocks in term_blocks if blocks.species_count > 1
        ]
        candidates = [np.hstack([indices.reshape(len(indices), -1) for indices in species_indices])]
    else:
        nested_terms = [
            (blocks, unit_levels)
            for blocks, unit_levels in zip(term_blocks, find_unit_levels(model), strict=True)
            if unit_levels is not None
        ]
        candidates = [np.zeros((0, 0), dtype=np.int64)]
        for _, reference_levels in nested_terms:
            candidates.append(
                np.hstack(
                    [_align_effects(blocks, levels, reference_levels) for blocks, levels in nested_terms]
                )
            )
    effect_indices = np.arange(model.global_parameter_count, model.parameter_count)
    return min(
        (HessianBlockStructure(np.setdiff1d(effect_indices, indices), indices) for indices in candidates),
        key=lambda structure: structure.coupled_effect_count,
    )


def find_unit_levels(model: PreparedModel) -> list[IntArray | None]:
    """For each group term, return the (units,) level of each unit, with -1 for a unit without rows.

    The entry is None if the term's levels are not independent, or if a unit spans several levels.
    """
    levels_by_term: list[IntArray | None] = []
    for predictor, term in model.group_terms:
        unit_index = predictor.state_index // model.states.season_count
        unit_levels = np.full(model.states.unit_count, -1)
        unit_levels[unit_index] = term.level_index
        is_nested = term.has_independent_levels and (unit_levels[unit_index] == term.level_index).all()
        levels_by_term.append(unit_levels if is_nested else None)
    return levels_by_term


def _align_effects(blocks: RandomEffectBlocks, unit_levels: IntArray, reference_levels: IntArray) -> IntArray:
    """Return a term's (levels, columns) parameter indices, ordered by the levels of a reference term.

    The result has no columns unless the levels of the two terms correspond one to one.
    """
    pairs = np.unique(np.column_stack([reference_levels, unit_levels])[unit_levels >= 0], axis=0)
    level_count = reference_levels.max() + 1
    if pairs.min() >= 0 and len(pairs) == level_count == blocks.values.shape[2] == len(
        np.unique(pairs[:, 0])
    ):
        return blocks.values.indices[:, 0, pairs[:, 1]].T
    return np.zeros((level_count, 0), dtype=np.int64)
