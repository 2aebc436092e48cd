"""Textbook NumPyro models: marginalised latent state, default NUTS on all cores, compilation included."""

import os
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import numpy as np
import psutil

from benchmarks.baselines.arrays import build_baseline_arrays
from benchmarks.workloads import PRIOR_SD

WARMUP_COUNT, DRAW_COUNT = 1000, 1000


def sample_posterior(workload, seed):
    """Return the elapsed seconds, excluding process start-up, and (chains, draws, quantities) draws.

    The quantities are the coefficients, standard deviations and species coefficients, in the service's order.
    """
    arguments = seed, workload.numpyro_chain_count, workload.has_flat_priors, *build_baseline_arrays(workload)
    with ProcessPoolExecutor(1, mp_context=get_context("spawn")) as executor:
        return executor.submit(_run_nuts, *arguments).result()


def _run_nuts(
    seed, chain_count, has_flat_priors, state_matrix, visit_matrix, detections, is_surveyed, site_index
):
    # Without this flag the large workload needs many gigabytes, and runs no faster.
    os.environ["XLA_FLAGS"] = "--xla_cpu_experimental_ynn_fusion_type="
    import jax
    import jax.numpy as jnp
    import numpyro
    import numpyro.distributions as dist
    from numpyro import sample

    numpyro.set_host_device_count(max(chain_count, psutil.cpu_count()))
    numpyro.enable_x64()
    species_count, state_column_count = len(detections), state_matrix.shape[-1]
    coefficient_count, site_count = (
        state_column_count + visit_matrix.shape[-1],
        None if site_index is None else site_index.max() + 1,
    )

    def sample_vague_sds(sd_count):
        return numpyro.deterministic(
            "sds", sample("variances", dist.InverseGamma(0.1, 0.1).expand([sd_count])) ** 0.5
        )

    def sample_correlated_community():
        intercept_indices = np.array([0, state_column_count])
        slope_indices = np.setdiff1d(np.arange(coefficient_count), intercept_indices)
        means = (
            jnp.zeros(coefficient_count)
            .at[intercept_indices]
            .set(sample("intercepts", dist.Logistic(0, 1).expand([2])))
        )
        means = means.at[slope_indices].set(
            sample("slopes", dist.Uniform(-5, 5).expand([len(slope_indices)]))
        )
        numpyro.deterministic("means", means)
        sds = sample("sds", dist.Uniform(0, 5).expand([coefficient_count]))
        correlation = (
            jnp.eye(coefficient_count)
            .at[intercept_indices, intercept_indices[::-1]]
            .set(sample("rho", dist.Uniform(-1, 1)))
        )
        return sample(
            "species",
            dist.MultivariateNormal(means, jnp.outer(sds, sds) * correlation).expand([species_count]),
        )

    def sample_coefficients():
        """Species effects are centred and site effects non-centred, the faster parameterisation of each."""
        if has_flat_priors:
            return sample_correlated_community()
        means = sample("means", dist.Normal(0, PRIOR_SD).expand([coefficient_count]))
        if species_count == 1:
            return means[None]
        return sample(
            "species",
            dist.Normal(means, sample_vague_sds(coefficient_count)).expand(
                [species_count, coefficient_count]
            ),
        )

    def model(state_matrix, visit_matrix, detections, is_surveyed, site_index):
        coefficients = sample_coefficients()
        occupancy = coefficients[:, :state_column_count] @ state_matrix.T
        if site_index is not None:
            occupancy += sample_vague_sds(1) * sample("sites", dist.Normal().expand([site_count]))[site_index]
        detection = jnp.einsum("ivc,sc->siv", visit_matrix, coefficients[:, state_column_count:])
        detection_log_likelihood = jnp.where(
            is_surveyed, dist.Bernoulli(logits=detection).log_prob(detections), 0
        ).sum(axis=-1)
        log_joint_occupied = jax.nn.log_sigmoid(occupancy) + detection_log_likelihood
        log_marginal = jnp.logaddexp(log_joint_occupied, jax.nn.log_sigmoid(-occupancy))
        numpyro.factor(
            "histories", jnp.where(detections.any(axis=-1), log_joint_occupied, log_marginal).sum()
        )

    key = jax.random.key(seed)
    start_time = time.perf_counter()
    sampler = numpyro.infer.MCMC(
        numpyro.infer.NUTS(model),
        num_warmup=WARMUP_COUNT,
        num_samples=DRAW_COUNT,
        num_chains=chain_count,
        progress_bar=False,
    )
    sampler.run(key, state_matrix, visit_matrix, detections, is_surveyed, site_index)
    draws = sampler.get_samples(group_by_chain=True)
    draw_blocks = [
        draws[name].reshape(chain_count, DRAW_COUNT, -1)
        for name in ("means", "sds", "species")
        if name in draws
    ]
    draws = np.concatenate(draw_blocks, axis=-1)
    return time.perf_counter() - start_time, draws
