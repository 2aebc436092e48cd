"""Transforms the partially centred position of random effects to their values and log density."""

import math
from typing import NamedTuple

import jax.numpy as jnp
from jax import Array

from occupancy_models.design.parameter_layout import RandomEffectBlocks
from occupancy_models.inference.mcmc.partial_centring import PartialCentring
from occupancy_models.matrices.hsgp_basis import SpectralDensity
from occupancy_models.terms.random_effects import CovarianceBlock


class ScaleTransform(NamedTuple):
    """Maps each column's scale parameter to its standard deviation, `factor * parameter ** power`."""

    factor: Array  # (columns,)
    power: Array  # (columns,)
    spectrum: SpectralDensity | None = None  # of a Gaussian process, which scales each basis weight


class RandomEffectValues(NamedTuple):
    """The random effects of one term. Arrays have shape (columns, species, levels) unless noted."""

    values: Array
    means: Array  # of the value plus its centring offset, conditional on the preceding columns
    scales: Array  # conditional on the preceding columns
    log_density: Array  # (species, levels)


def transform_random_effects(
    blocks: RandomEffectBlocks,
    position: Array,
    global_parameters: Array,
    scale_transform: ScaleTransform,
    centring_offsets: Array,
    centring: PartialCentring | None,
) -> RandomEffectValues:
    """Evaluates the random effects that `blocks` locates in `position`.

    `centring_offsets` are the fixed terms, such as the intercept, that the likelihood adds to each random
    effect. They affect only the partial centring.
    """

    assert centring is not None
    position = blocks.values.extract_values(position)
    centring_offsets = jnp.broadcast_to(centring_offsets, blocks.values.shape)
    precision, weighted_mean = (
        blocks.values.extract_values(vector, offset=len(global_parameters)) for vector in centring
    )
    scale_parameters = blocks.scale.extract_values(global_parameters)
    sds = (scale_transform.factor * scale_parameters**scale_transform.power)[:, None, None]
    if scale_transform.spectrum is not None:
        sds *= scale_transform.spectrum.compute_weight_scales(global_parameters[blocks.range.start])
    values, means, scales, log_density = [], [], [], jnp.zeros(blocks.values.shape[1:])

    def append_columns(columns: slice, conditional_mean: Array | float, scale: Array) -> Array:
        """Appends the results for `columns`, and returns their standardised values."""
        nonlocal log_density
        mean = centring_offsets[columns] + conditional_mean
        standardised, jacobian = PartialCentring(
            precision[columns], weighted_mean[columns]
        ).standardise_position(position[columns], mean, scale)
        values.append(conditional_mean + scale * standardised)
        means.append(mean)
        scales.append(jnp.broadcast_to(scale, mean.shape))
        log_density -= jnp.log(jacobian).sum(axis=0)
        return jnp.asarray(standardised)

    column_offset, correlation_offset = 0, blocks.partial_correlation.start
    for block in blocks.covariance_blocks:
        if block.is_correlated:
            preceding_columns: list[Array] = []
            cholesky_factor = block.compute_cholesky_factor(
                global_parameters[correlation_offset : correlation_offset + len(block.correlation_indices)]
            )
            for row, (*weights, diagonal) in enumerate(cholesky_factor, column_offset):
                conditional_mean = sds[row] * sum(
                    weight * column for weight, column in zip(weights, preceding_columns, strict=True)
                )
                preceding_columns.append(
                    append_columns(slice(row, row + 1), conditional_mean, sds[row] * diagonal)
                )
            standardised = jnp.concatenate(preceding_columns)
        else:
            columns = slice(column_offset, column_offset + block.column_count)
            standardised = append_columns(columns, 0.0, sds[columns])
        log_density += _compute_standardised_log_density(block, standardised).sum(axis=0)
        column_offset += block.column_count
        correlation_offset += len(block.correlation_indices)
    return RandomEffectValues(
        jnp.concatenate(values), jnp.concatenate(means), jnp.concatenate(scales), log_density
    )


def _compute_standardised_log_density(block: CovarianceBlock, standardised: Array) -> Array:
    """Unnormalised. Correlated Student-t effects follow one multivariate t distribution per level."""
    if block.distribution.name == "laplace":
        return -math.sqrt(2) * jnp.abs(standardised)
    if (df := block.distribution.shape) is None:
        return -(standardised**2) / 2
    if block.is_correlated:
        return -(df + block.column_count) / 2 * jnp.log1p((standardised**2).sum(axis=0, keepdims=True) / df)
    return -(df + 1) / 2 * jnp.log1p(standardised**2 / df)
