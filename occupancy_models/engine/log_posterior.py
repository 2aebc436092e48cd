"""The log posterior of every family: linear predictors, then an observation model, then a state process."""

from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array

from occupancy_models.design.parameter_layout import ParameterBlock, RandomEffectBlocks
from occupancy_models.engine.chunking import LikelihoodData, sum_over_chunks
from occupancy_models.engine.jax_backend import JAX_BACKEND
from occupancy_models.engine.prior_density import PriorArrays, SpikeAndSlabPrior, constrain_parameters
from occupancy_models.engine.random_effects import RandomEffectValues, transform_random_effects
from occupancy_models.engine.term_arrays import GroupTermArrays, SpeciesTermArrays
from occupancy_models.families.registry import Family
from occupancy_models.inference.mcmc.partial_centring import PartialCentring
from occupancy_models.inference.target import LogDensityAuxiliary
from occupancy_models.spec.priors import MIN_ORDERING_DIFFERENCE, ORDERING_PENALTY_SD


class ModelData(NamedTuple):
    """The traced inputs: everything that differs between two fits of one family and shape bucket."""

    likelihood_data: LikelihoodData
    rotation: Array  # maps coefficients of the original columns to those of the orthogonal design matrices
    priors: PriorArrays  # of the global parameters, which are all but the random effects
    selection_prior: SpikeAndSlabPrior | None = None
    group_terms: tuple[tuple[GroupTermArrays, ...], ...] = ()  # per predictor
    species_term: SpeciesTermArrays | None = None
    # (parameters, design columns). None without random effects, as the position is then itself padded.
    loading_matrix: Array | None = None
    centring: PartialCentring | None = None
    unit_level_index: Array | None = None  # (units,) in the group whose levels are independent blocks
    # Maps the padded coefficients to the mean difference between the two ordered predictors.
    ordering_contrast: Array | None = None

    def to_float32(self) -> ModelData:
        """Casts the per-visit inputs to single precision. Sums over units stay in double precision."""

        def cast_floats(values: Array) -> Array:
            return (
                jax.device_put(np.asarray(values, np.float32), values.device)
                if values.dtype.kind == "f"
                else values
            )

        design_matrices, observations, unit_weights = self.likelihood_data
        return self._replace(
            likelihood_data=LikelihoodData(
                tuple(map(cast_floats, design_matrices)),
                jax.tree.map(cast_floats, observations),
                unit_weights,
            ),
            group_terms=tuple(
                tuple(
                    group._replace(term=group.term._replace(columns=cast_floats(group.term.columns)))
                    for group in groups
                )
                for groups in self.group_terms
            ),
        )


@dataclass(frozen=True)
class LogPosterior:
    """A `LogDensity`. Unlike closures, instances of one structure are equal, and so share executables."""

    family: Family
    group_blocks: tuple[RandomEffectBlocks, ...] = ()  # in the order of `ModelData.group_terms`
    species_blocks: RandomEffectBlocks | None = None
    membership_block: ParameterBlock | None = None  # under data augmentation
    # Into `group_blocks`: the group term whose levels are independent blocks.
    independent_group_index: int | None = None

    def __call__(self, position: Array, data: ModelData) -> tuple[Array, LogDensityAuxiliary]:
        global_parameters, log_prior = constrain_parameters(
            data.priors, position[: len(data.priors.kernel_index)]
        )
        if data.selection_prior is not None:
            log_prior += data.selection_prior.compute_log_density(global_parameters)
        coefficients, contributions, effects = self._evaluate_terms(position, global_parameters, data)
        rotated_coefficients = coefficients @ data.rotation
        if data.likelihood_data.is_chunked:
            species_log_likelihood = sum_over_chunks(
                lambda rotated, chunk: (
                    self._compute_unit_log_likelihood(rotated, contributions, chunk) @ chunk.unit_weights
                ),
                rotated_coefficients,
                data.likelihood_data,
            )
        else:
            unit_log_likelihood = self._compute_unit_log_likelihood(
                rotated_coefficients, contributions, data.likelihood_data
            )
            species_log_likelihood = unit_log_likelihood @ data.likelihood_data.unit_weights
        if data.ordering_contrast is not None:
            violation = jnp.minimum(coefficients @ data.ordering_contrast - MIN_ORDERING_DIFFERENCE, 0)
            species_log_likelihood -= (violation / ORDERING_PENALTY_SD) ** 2 / 2
        membership: list[Array] = []
        if data.species_term is not None and self.membership_block is not None:
            species_log_likelihood, *membership = data.species_term.marginalise_membership(
                species_log_likelihood, self.membership_block.extract_values(global_parameters)
            )
        block_log_densities = None
        if data.species_term is not None:
            block_log_densities = species_log_likelihood + sum(
                effect.log_density.sum(axis=1) for effect in effects
            )
        elif self.independent_group_index is not None:
            block_log_densities = (
                effects[self.independent_group_index]
                .log_density[0]
                .at[data.unit_level_index]
                .add(unit_log_likelihood * data.likelihood_data.unit_weights)
            )
        log_density = (
            species_log_likelihood.sum() + log_prior + sum(effect.log_density.sum() for effect in effects)
        )
        return log_density, LogDensityAuxiliary(
            parameters=jnp.concatenate(
                [global_parameters, *(effect.values.ravel() for effect in effects), *membership]
            ),
            effect_means=jnp.concatenate([jnp.zeros(0), *(effect.means.ravel() for effect in effects)]),
            effect_scales=jnp.concatenate([jnp.zeros(0), *(effect.scales.ravel() for effect in effects)]),
            block_log_densities=block_log_densities,
        )

    def _evaluate_terms(
        self, position: Array, global_parameters: Array, data: ModelData
    ) -> tuple[Array, list[list[Array]], list[RandomEffectValues]]:
        """Returns the coefficients, the group terms' contributions per predictor, and the random effects."""
        coefficients, species_effects = global_parameters, []
        if data.species_term is not None and self.species_blocks is not None:
            centring_offsets = data.species_term.compute_centring_offsets(global_parameters)
            species_effects = [
                transform_random_effects(
                    self.species_blocks,
                    position,
                    global_parameters,
                    data.species_term.scale_transform,
                    centring_offsets,
                    data.centring,
                )
            ]
            coefficients = (centring_offsets + species_effects[0].values)[..., 0].T
        if data.loading_matrix is not None:
            # An offset is a column that no parameter loads on, with a coefficient of one.
            coefficients = coefficients @ data.loading_matrix + (1 - data.loading_matrix.sum(axis=0))

        contributions: list[list[Array]] = [[] for _ in self.family.predictors]
        group_effects: list[RandomEffectValues] = []
        for predictor_contributions, terms, predictor_coefficients in zip(
            contributions,
            data.group_terms,
            _split_by_predictor(coefficients, data.likelihood_data),
            strict=False,
        ):
            for group in terms:
                blocks = self.group_blocks[len(group_effects)]
                # Jumps need independent species, so effects common to them must not depend on any one.
                centring_offsets = (
                    jnp.zeros(())
                    if data.species_term and blocks.species_count == 1
                    else group.compute_centring_offsets(predictor_coefficients)
                )
                group_effects.append(
                    transform_random_effects(
                        blocks,
                        position,
                        global_parameters,
                        group.scale_transform,
                        centring_offsets,
                        data.centring,
                    )
                )
                predictor_contributions.append(group.term.evaluate(JAX_BACKEND, group_effects[-1].values))
        return coefficients, contributions, group_effects + species_effects

    def _compute_unit_log_likelihood(
        self, rotated_coefficients: Array, contributions: list[list[Array]], data: LikelihoodData
    ) -> Array:
        """Returns the log-likelihood with shape (..., units), marginalised over the latent states."""
        predictors = {}
        for predictor, design_matrix, coefficients, predictor_contributions in zip(
            self.family.predictors,
            data.design_matrices,
            _split_by_predictor(rotated_coefficients, data),
            contributions,
            strict=True,
        ):
            predictors[predictor.name] = sum(
                predictor_contributions, coefficients.astype(design_matrix.dtype) @ design_matrix
            )
        state_log_likelihood = self.family.observation_model.compute_likelihood(
            JAX_BACKEND, predictors, data.observations
        )
        unit_log_likelihood = self.family.state_process.compute_log_marginal(
            JAX_BACKEND, predictors, state_log_likelihood, len(data.unit_weights)
        )
        return jnp.astype(unit_log_likelihood, rotated_coefficients.dtype)


def _split_by_predictor(coefficients: Array, data: LikelihoodData) -> list[Array]:
    offsets = accumulate((design_matrix.shape[-2] for design_matrix in data.design_matrices), initial=0)
    return [coefficients[..., start:end] for start, end in pairwise(offsets)]
