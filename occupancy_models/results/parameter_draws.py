"""Draws of a fit's parameters, and the linear predictors computed from them."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from occupancy_models.array_backend import NUMPY_BACKEND
from occupancy_models.arrays import BoolArray, FloatArray
from occupancy_models.design.encoder import DesignMatrices
from occupancy_models.results.fitted_model import FittedModel, SpeciesModel
from occupancy_models.results.stored_fit import (
    AUGMENTED_SPECIES_KEY,
    BLOCK_ERROR_FACTOR_KEY,
    DRAWS_KEY,
    ERROR_FACTOR_KEY,
    MEMBERSHIP_KEY,
    StoredFit,
    get_covariance_factor_key,
)
from occupancy_models.terms.random_effects import RandomEffects

MAX_DRAW_COUNT = 4000
NORMAL_APPROXIMATION_DRAW_COUNT = 1000
# New levels are assigned cyclically to this many independent random streams.
NEW_LEVEL_STREAM_COUNT = 256


@dataclass(frozen=True, eq=False)
class ParameterDraws:
    """Parameter values by draw. `values` is column-major, because whole columns are gathered or sorted."""

    values: FloatArray  # (draws, quantities)
    # (draws or 1, columns, columns) for each group. If empty, new levels have no random effect.
    covariance_factors: Sequence[FloatArray] = ()
    community_membership: BoolArray | FloatArray | None = None  # (draws, species)
    seed: int = 0

    def __len__(self) -> int:
        return len(self.values)

    def slice_draws(self, draw_slice: slice) -> ParameterDraws:
        factors = [factor[draw_slice] if len(factor) > 1 else factor for factor in self.covariance_factors]
        membership = None if self.community_membership is None else self.community_membership[draw_slice]
        return ParameterDraws(
            self.values[draw_slice], factors, membership, self.seed + (draw_slice.start or 0)
        )

    def compute_mean(self) -> ParameterDraws:
        membership = (
            None
            if self.community_membership is None
            else self.community_membership.mean(axis=0, keepdims=True)
        )
        return ParameterDraws(self.values.mean(axis=0, keepdims=True), community_membership=membership)

    def get_membership(self, species: SpeciesModel) -> FloatArray | float:
        """Return the (draws, 1) indicator that `species` is in the community, or 1 without augmentation."""
        return (
            1.0
            if self.community_membership is None
            else self.community_membership[:, species.index, None].astype(np.float64)
        )

    def compute_linear_predictor(
        self, species: SpeciesModel, predictor_name: str, matrices: DesignMatrices
    ) -> FloatArray:
        """Return the (draws, rows) linear predictor, on the link scale."""
        parameters, by_quantity = species.predictor_parameters[predictor_name], self.values.T
        coefficients = by_quantity[parameters.coefficient_indices]
        linear_predictor: FloatArray = matrices.values @ (
            coefficients if parameters.trait_weights is None else parameters.trait_weights @ coefficients
        )
        if matrices.offset.any():
            linear_predictor += matrices.offset[:, None]
        for group_index, (group, effect_indices) in enumerate(
            zip(matrices.groups, parameters.effect_indices, strict=True), parameters.first_group_index
        ):
            if group is None:
                continue
            if effect_indices is not None:
                # A term's effects are contiguous, so this (levels, columns, draws) view avoids a copy.
                effects = by_quantity[effect_indices.flat[0] : effect_indices.flat[-1] + 1].reshape(
                    *effect_indices.shape, -1
                )
                contribution = group.build_arrays().evaluate(NUMPY_BACKEND, effects.transpose(1, 2, 0))
                linear_predictor += np.atleast_2d(contribution).T
            if self.covariance_factors and len(new_rows := np.flatnonzero(group.new_level_scale)):
                streams, stream_indices = np.unique(
                    group.new_level_index[new_rows] % NEW_LEVEL_STREAM_COUNT, return_inverse=True
                )
                new_effects: FloatArray = np.stack(
                    [self._sample_new_level(species, group_index, int(stream)) for stream in streams]
                )
                for column, effects in zip(
                    group.columns[new_rows].T, new_effects.transpose(2, 0, 1), strict=True
                ):
                    scaled_column = column * group.new_level_scale[new_rows]
                    linear_predictor[new_rows] += scaled_column[:, None] * effects[stream_indices]
        return linear_predictor.T

    def _sample_new_level(self, species: SpeciesModel, group_index: int, stream: int) -> FloatArray:
        """Sample (draws, columns) random effects, seeded by `stream` so that all batches of rows agree."""
        random_effects = species.prepared_model.random_effects[group_index]
        species_index = (species.index or 0) if random_effects.species_count > 1 else 0
        rng = np.random.default_rng([self.seed, group_index, stream, species_index])
        standard_effects = _sample_standard_effects(random_effects, len(self), rng)
        effects: FloatArray = (self.covariance_factors[group_index] @ standard_effects[..., None])[..., 0]
        return effects


def _sample_standard_effects(
    random_effects: RandomEffects, draw_count: int, rng: np.random.Generator
) -> FloatArray:
    """Sample (draws, columns) unscaled effects from each block's normal, Laplace or t distribution."""
    block_draws = []
    for block in random_effects.covariance_blocks:
        shape = draw_count, block.column_count
        draws = (
            rng.laplace(0, 0.5**0.5, shape)
            if block.distribution.name == "laplace"
            else rng.normal(size=shape)
        )
        if degrees_of_freedom := block.distribution.shape:
            chi_square = rng.chisquare(degrees_of_freedom, (draw_count, 1) if block.is_correlated else shape)
            draws /= np.sqrt(chi_square / degrees_of_freedom)
        block_draws.append(draws)
    return np.hstack(block_draws)


@dataclass(frozen=True, eq=False)
class ParameterUncertainty:
    """The posterior draws of one fit, or its maximum likelihood estimate (MLE) and sampling distribution."""

    draws: ParameterDraws  # for maximum likelihood, from the normal approximation
    mle: ParameterDraws | None = None
    # The MLE, followed by the MLE plus one standard error in each independent direction. NaN at a boundary.
    perturbed_estimates: ParameterDraws | None = None

    @property
    def point_estimate(self) -> ParameterDraws:
        return self.mle or self.draws.compute_mean()

    @property
    def predictive_draws(self) -> ParameterDraws:
        """The posterior draws, or the MLE, which is repeated if new levels must be marginalised."""
        if self.mle is None or not self.draws.covariance_factors:
            return self.mle or self.draws
        return replace(self.draws, values=np.broadcast_to(self.mle.values, self.draws.values.shape))

    @property
    def has_standard_errors(self) -> bool:
        return self.perturbed_estimates is None or bool(np.isfinite(self.perturbed_estimates.values).all())


def load_draws(
    fitted_model: FittedModel, seed: int, max_draw_count: int = MAX_DRAW_COUNT
) -> dict[str | None, ParameterUncertainty]:
    """Load the same number of draws for each entry of `fitted_model.fits_by_key`."""
    fits = fitted_model.fits_by_key
    if fitted_model.is_maximum_likelihood:
        draw_count = min(max_draw_count, NORMAL_APPROXIMATION_DRAW_COUNT)
        return {
            fit_key: _sample_normal_approximation(fit, seed + index, draw_count)
            for index, (fit_key, fit) in enumerate(fits.items())
        }
    draw_count = min(max_draw_count, *(fit.arrays[DRAWS_KEY][..., 0].size for fit in fits.values()))
    return {
        fit_key: ParameterUncertainty(_thin_draws(fit, seed + index, draw_count))
        for index, (fit_key, fit) in enumerate(fits.items())
    }


def _thin_draws(fit: StoredFit, seed: int, draw_count: int) -> ParameterDraws:
    chain_count, draws_per_chain = fit.arrays[DRAWS_KEY].shape[:2]
    # Chains are interleaved, so that any contiguous slice of draws includes every chain.
    draw_indices, chain_indices = np.divmod(np.arange(draw_count), chain_count)
    selection = chain_indices, draw_indices * draws_per_chain // (draw_indices[-1] + 1)
    values = np.hstack(
        [fit.arrays[name][selection] for name in (DRAWS_KEY, AUGMENTED_SPECIES_KEY) if name in fit.arrays]
    )
    membership = fit.arrays[MEMBERSHIP_KEY][selection] if MEMBERSHIP_KEY in fit.arrays else None
    factors = [factor[selection] for factor in _load_covariance_factors(fit)]
    return ParameterDraws(np.asfortranarray(values), factors, membership, seed)


def _sample_normal_approximation(fit: StoredFit, seed: int, draw_count: int) -> ParameterUncertainty:
    """Sample around the MLE. The block factor has independent noise for each species or group level."""
    rows, rng = fit.result.parameters, np.random.default_rng(seed)
    mle = np.array([[row.estimate for row in rows]], dtype=np.float64)
    error_factor, block_error_factor = fit.arrays[ERROR_FACTOR_KEY], fit.arrays[BLOCK_ERROR_FACTOR_KEY]
    is_pooled = len({row.species for row in rows}) > 1
    block_labels = [str(row.species if is_pooled else row.level) for row in rows]
    block_indices = np.unique(block_labels, return_inverse=True)[1]
    values = mle.T + np.nan_to_num(error_factor) @ rng.normal(size=(error_factor.shape[1], draw_count))
    for direction in np.nan_to_num(block_error_factor).T:
        values += direction[:, None] * rng.normal(size=(block_indices.max() + 1, draw_count))[block_indices]
    perturbations = np.hstack([np.zeros_like(mle.T), error_factor, block_error_factor])
    draws = ParameterDraws(values.T, [factor[0] for factor in _load_covariance_factors(fit)], seed=seed)
    return ParameterUncertainty(
        draws, ParameterDraws(mle), replace(draws, values=mle + perturbations.T, covariance_factors=())
    )


def _load_covariance_factors(fit: StoredFit) -> list[FloatArray]:
    group_count = sum(len(design.groups) for design in fit.result.provenance.design.values())
    return [fit.arrays[get_covariance_factor_key(index)] for index in range(group_count)]
