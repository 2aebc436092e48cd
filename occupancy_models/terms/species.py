"""Species random effects: every coefficient varies around a community mean (Dorazio and Royle 2005)."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg import block_diag

from occupancy_models.arrays import BoolArray, FloatArray, IntArray
from occupancy_models.errors import ErrorDetail, InputError
from occupancy_models.families.registry import PredictorSpec
from occupancy_models.spec.prior_resolution import PriorResolver
from occupancy_models.terms.linear_predictor import LinearPredictor
from occupancy_models.terms.random_effects import (
    RandomEffects,
    build_random_effect_columns,
    build_random_effects,
)

SPECIES_GROUP = "species"


@dataclass(frozen=True, eq=False)
class SpeciesTerm:
    """On standardised columns, a species' coefficients are `mean_weights[species] @ fixed + values`."""

    random_effects: RandomEffects
    mean_weights: FloatArray  # (species or 1, columns, fixed parameters)
    # (columns,) the index of each column among all the predictors' columns. Correlated columns come first.
    column_order: IntArray
    to_original_scale: list[FloatArray]  # per predictor, maps standardised coefficients to the original scale
    # (species,) under data augmentation: the undetected species, whose community membership is uncertain.
    is_undetected: BoolArray | None


def build_species_term(
    predictors: Sequence[LinearPredictor],
    fixed_bases: Sequence[FloatArray],
    correlated_predictors: Sequence[PredictorSpec],
    species_count: int,
    is_undetected: BoolArray | None,
    prior_resolver: PriorResolver,
) -> SpeciesTerm:
    """Build one random effect per species and column. The `correlated_predictors`' intercepts covary.

    `fixed_bases` holds the basis of each predictor's CoefficientTransform.
    """
    columns_and_transforms = [
        build_random_effect_columns(predictor.name, SPECIES_GROUP, predictor.matrix, prior_resolver)
        for predictor in predictors
    ]
    columns_by_predictor = [predictor_columns for predictor_columns, _ in columns_and_transforms]
    transforms = [transform for _, transform in columns_and_transforms]
    columns = [column for predictor_columns in columns_by_predictor for column in predictor_columns]
    column_starts = np.cumsum([0, *map(len, columns_by_predictor)])
    correlated_indices = []
    for predictor, start in zip(predictors, column_starts, strict=False):
        if predictor.spec in correlated_predictors:
            if not predictor.matrix.has_intercept:
                message = f"The formula for {predictor.name} has no intercept to correlate."
                raise InputError(ErrorDetail(field="model.community.correlated_intercepts", message=message))
            correlated_indices.append(start)
    order = np.array(
        [*correlated_indices, *np.setdiff1d(np.arange(len(columns)), correlated_indices)], dtype=np.int64
    )

    weight_blocks = [
        np.linalg.solve(transform, predictor.trait_design.weights @ basis)
        for predictor, basis, transform in zip(predictors, fixed_bases, transforms, strict=True)
    ]
    distinct_mean_count = max(map(len, weight_blocks))
    mean_weights = np.array(
        [
            block_diag(*(block[index % len(block)] for block in weight_blocks))
            for index in range(distinct_mean_count)
        ]
    )
    effects = build_random_effects(
        SPECIES_GROUP,
        [columns[index] for index in order],
        block_diag(*transforms)[np.ix_(order, order)],
        [range(len(correlated_indices))],
        prior_resolver,
        species_count=species_count,
        level_count=1,
    )
    return SpeciesTerm(effects, mean_weights[:, order], order, transforms, is_undetected)
