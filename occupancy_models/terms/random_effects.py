"""Random effects: zero-mean coefficients that vary by species or level, with an estimated scale."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import groupby

import numpy as np

from occupancy_models.array_backend import Array
from occupancy_models.arrays import BoolArray, FloatArray, compute_root_mean_square
from occupancy_models.errors import ErrorDetail, InputError, format_list
from occupancy_models.matrices.covariate_centring import compute_centring_matrix
from occupancy_models.matrices.hsgp_basis import SpectralDensity
from occupancy_models.matrices.model_matrix import ModelMatrix
from occupancy_models.spec.distributions import Distribution
from occupancy_models.spec.prior_resolution import PriorResolver, PriorTarget
from occupancy_models.spec.priors import (
    DEFAULT_CORRELATION_PRIOR,
    DEFAULT_RANDOM_EFFECT_PRIOR,
    DEFAULT_SD_PRIOR,
    SCALE_POWERS,
    DefaultPrior,
)


@dataclass(frozen=True)
class CovarianceBlock:
    """Adjacent random-effect columns with one distribution, either all correlated or all independent."""

    column_count: int
    is_correlated: bool
    distribution: Distribution

    @property
    def correlation_indices(self) -> list[tuple[int, int]]:
        """The (row, column) of each partial correlation in the strict lower triangle."""
        row_count = self.column_count if self.is_correlated else 0
        return [(row, column) for row in range(row_count) for column in range(row)]

    def compute_cholesky_factor(self, partial_correlations: Array) -> list[list[Array]]:
        """Return the rows of the correlation matrix's lower Cholesky factor.

        `partial_correlations` has one NumPy or JAX array for each entry of `correlation_indices`.
        """
        rows: list[list[Array]] = []
        correlation_iterator = iter(partial_correlations)
        for row in range(self.column_count):
            entries, residual_norm = [], 1.0
            for _, correlation in zip(range(row), correlation_iterator, strict=False):
                entries.append(correlation * residual_norm)
                residual_norm = residual_norm * (1 - correlation**2) ** 0.5
            rows.append([*entries, residual_norm])
        return rows


@dataclass(frozen=True, eq=False)
class RandomEffectColumn:
    """One column of random effects, standardised to unit root mean square.

    Its standard deviation is `scale_factor * parameter ** scale_power`, where parameter has `scale_prior`.
    """

    prior_target: PriorTarget
    scale_prior: Distribution
    scale_power: float
    scale_factor: float
    distribution: Distribution


@dataclass(frozen=True, eq=False)
class RandomEffects:
    """The prior structure of (columns, species, levels) random effects on standardised columns."""

    name: str  # unique within a model; the prefix of its parameter blocks
    columns: list[RandomEffectColumn]
    to_original_scale: FloatArray  # (columns, columns): maps the values to effects on the original columns
    covariance_blocks: tuple[CovarianceBlock, ...]
    partial_correlation_priors: list[Distribution]
    species_count: int  # 1 if all species share the effects
    level_count: int
    # For a spatial field: the prior of its range, and the map from the range to the scale of each level.
    range_priors: Sequence[Distribution] = ()
    spectral_density: SpectralDensity | None = None

    @property
    def hyperpriors(self) -> list[Distribution]:
        return [
            *(column.scale_prior for column in self.columns),
            *self.partial_correlation_priors,
            *self.range_priors,
        ]

    @property
    def hyperparameter_dimensions(self) -> dict[str, dict[str, int]]:
        """The dimensions of each hyperparameter block, in the order of `hyperpriors`."""
        return {
            f"{self.name}.scale": {"column": len(self.columns)},
            f"{self.name}.partial_correlation": {"pair": len(self.partial_correlation_priors)},
            f"{self.name}.range": {"range": len(self.range_priors)},
        }

    @property
    def shape(self) -> tuple[int, int, int]:
        return len(self.columns), self.species_count, self.level_count


def build_random_effect_columns(
    predictor_name: str,
    group_name: str,
    matrix: ModelMatrix,
    prior_resolver: PriorResolver,
    default_prior: DefaultPrior = DEFAULT_SD_PRIOR,
    *,
    is_normal: bool = False,
) -> tuple[list[RandomEffectColumn], FloatArray]:
    """Resolve the priors of each column of `matrix`. `is_normal` disallows other effect distributions.

    Also return the (columns, columns) map from standardised values to effects on the original columns.
    """
    targets = [
        PriorTarget(predictor_name, term, name, group_name)
        for term, name in zip(matrix.column_terms, matrix.column_names, strict=True)
    ]
    user_priors = [
        prior_resolver.resolve_prior(default_prior, target, "the random effects on the original scale")
        for target in targets
    ]
    has_user_prior: BoolArray = np.array([prior is not None for prior in user_priors])
    centring = np.eye(len(targets)) if has_user_prior.all() else compute_centring_matrix(matrix)
    centring[has_user_prior] = np.eye(len(targets))[has_user_prior]
    column_scales = compute_root_mean_square(matrix.values @ centring)

    columns = []
    for target, user_prior, column_scale in zip(targets, user_priors, column_scales, strict=True):
        effect_prior = (
            None
            if is_normal
            else prior_resolver.resolve_prior(
                DEFAULT_RANDOM_EFFECT_PRIOR, target, DEFAULT_RANDOM_EFFECT_PRIOR.applies_to
            )
        )
        distribution = (effect_prior or DEFAULT_RANDOM_EFFECT_PRIOR).distribution
        scale_kind = (user_prior or default_prior).on
        sd_at_unit_rate = math.sqrt(2) if scale_kind == "rate" and distribution.name == "laplace" else 1
        columns.append(
            RandomEffectColumn(
                prior_target=target,
                scale_prior=replace((user_prior or default_prior).distribution, is_truncated_at_zero=True),
                scale_power=SCALE_POWERS[scale_kind],
                scale_factor=1 if user_prior is None else column_scale * sd_at_unit_rate,
                distribution=distribution,
            )
        )
    return columns, centring / column_scales


def build_random_effects(
    name: str,
    columns: list[RandomEffectColumn],
    to_original_scale: FloatArray,
    correlated_ranges: Sequence[range],
    prior_resolver: PriorResolver,
    *,
    species_count: int,
    level_count: int,
) -> RandomEffects:
    """Partition `columns` into covariance blocks. Each of `correlated_ranges` is one correlated block."""
    range_by_index = {
        index: indices for indices in correlated_ranges if len(indices) > 1 for index in indices
    }
    blocks, partial_correlation_priors = [], []
    for _, index_run in groupby(
        range(len(columns)), lambda index: range_by_index.get(index, columns[index].distribution)
    ):
        indices = list(index_run)
        block = CovarianceBlock(len(indices), indices[0] in range_by_index, columns[indices[0]].distribution)
        if block.is_correlated:
            eta = _resolve_lkj_eta([columns[index] for index in indices], prior_resolver)
            partial_correlation_priors += [
                Distribution.from_lkj_shape(eta + (block.column_count - 2 - column) / 2)
                for _, column in block.correlation_indices
            ]
        blocks.append(block)
    return RandomEffects(
        name,
        columns,
        to_original_scale,
        tuple(blocks),
        partial_correlation_priors,
        species_count,
        level_count,
    )


def _resolve_lkj_eta(columns: list[RandomEffectColumn], prior_resolver: PriorResolver) -> float:
    """Record a block's LKJ prior and return its eta (Lewandowski, Kurowicka and Joe 2009)."""
    targets = [column.prior_target for column in columns]
    if len({column.distribution for column in columns}) > 1 or columns[0].distribution.name == "laplace":
        raise InputError(
            ErrorDetail(
                field="model.priors",
                message=f"The random effects of {targets[0].group} on "
                f"{format_list(target.name for target in targets)} are correlated, so they must all be "
                "normal, or all student_t with the same df.",
                advice="Change their distribution, or make them uncorrelated: for a group, replace | by ||.",
            )
        )
    prior = prior_resolver.find_prior(DEFAULT_CORRELATION_PRIOR, *targets)
    predictor_name = targets[0].predictor if len({target.predictor for target in targets}) == 1 else None
    block_target = PriorTarget(predictor_name, group=targets[0].group)
    prior_resolver.record_resolution(
        DEFAULT_CORRELATION_PRIOR, block_target, prior, DEFAULT_CORRELATION_PRIOR.applies_to
    )
    return (prior or DEFAULT_CORRELATION_PRIOR).distribution.parameters["eta"]
