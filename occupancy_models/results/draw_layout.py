"""The layout of a fit's stored draws, read from the parameter table that is stored with them."""

from collections.abc import Sequence
from itertools import groupby

from occupancy_models.design.parameter_layout import ParameterLayout
from occupancy_models.results.derived_quantities import ParameterLabel
from occupancy_models.results.schema import ParameterKind, ParameterSummary

AUGMENTED_PREFIX = "augmented."


def get_block_name(kind: ParameterKind, predictor: str | None = None, group: str | None = None) -> str:
    # The table interleaves the predictors of these two kinds, so each kind is one block.
    if kind in (ParameterKind.SPECIES, ParameterKind.INCLUSION):
        return kind.value
    return f"{kind}.{predictor}.{group}"


def build_draw_layout(
    parameters: Sequence[ParameterLabel | ParameterSummary], augmented_count: int
) -> ParameterLayout:
    """Return blocks of shape (species, quantities), with one row for quantities that all species share.

    The table is followed by a copy of each species-specific block for the `augmented_count` added species.
    """
    table_blocks, augmented_blocks = [], []
    for name, block_rows in groupby(
        parameters, lambda row: get_block_name(row.kind, row.predictor, row.group)
    ):
        row_species = [row.species for row in block_rows]
        species_count = len(set(row_species))
        dimensions = {"species": species_count, "quantity": len(row_species) // species_count}
        table_blocks.append((name, dimensions))
        if augmented_count and row_species[0] is not None:
            augmented_blocks.append((AUGMENTED_PREFIX + name, dimensions | {"species": augmented_count}))
    return ParameterLayout.from_dimensions(table_blocks + augmented_blocks)
