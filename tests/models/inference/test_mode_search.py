"""Inference on a generic bimodal density whose modes are too far apart for NUTS to cross."""

from types import SimpleNamespace

import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import expit

from occupancy_models.inference.mcmc.convergence_loop import SamplingBudget, sample_posterior
from occupancy_models.inference.mcmc.executors import ThreadedChainExecutor
from occupancy_models.inference.mcmc.sampler import SamplerConfig
from occupancy_models.inference.optimisation.maximum_likelihood import maximise_likelihood
from occupancy_models.inference.progress import ProgressReporter
from occupancy_models.inference.target import LogDensityAuxiliary, TargetDensity
from occupancy_models.results.derived_quantities import ParameterLabel, ReportedQuantities
from occupancy_models.results.schema import ParameterKind
from occupancy_models.spec.request import MleOptions, NutsOptions


def compute_bimodal_log_density(position, log_weight):
    """The mode at -1.5 has weight exp(log_weight) relative to the mode at 1."""
    near, far = -50 * (position[0] - 1) ** 2, log_weight - 50 * (position[0] + 1.5) ** 2
    return jnp.logaddexp(near, far), LogDensityAuxiliary(position)


def build_bimodal_target(log_weight):
    return TargetDensity(
        compute_bimodal_log_density, np.float64(log_weight), 1, np.arange(1), np.zeros(1), np.eye(1)
    )


def test_multiple_starts_find_global_maximum():
    local_optimum = maximise_likelihood(build_bimodal_target(3), MleOptions(name="mle", starts=1))
    assert local_optimum.parameters == pytest.approx([1])
    optimum = maximise_likelihood(build_bimodal_target(3), MleOptions(name="mle"))
    assert (optimum.parameters, optimum.log_likelihood) == (pytest.approx([-1.5]), pytest.approx(3))
    assert optimum.observed_information == pytest.approx(np.array([[100]]))
    assert 0 < optimum.start_count_at_maximum < optimum.start_count


@pytest.mark.parametrize("log_weight", [0, -2, -20])
def test_secondary_mode_is_sampled_in_proportion_to_its_mass(log_weight):
    quantities = ReportedQuantities(
        [ParameterLabel("x", ParameterKind.COEFFICIENT)],
        [lambda draws: draws],
        selection_mask=np.zeros(1, dtype=bool),
    )
    recorder = SimpleNamespace(quantities=quantities, record_draws=lambda draws, _: (draws, {}))
    sample, _ = sample_posterior(
        build_bimodal_target(log_weight),
        NutsOptions(draws=2000),
        SamplerConfig(ThreadedChainExecutor(), 4),
        recorder,
        SamplingBudget(0),
        ProgressReporter(),
    )
    assert sample.is_usable
    assert (sample.values < 0).mean() == pytest.approx(expit(log_weight), abs=0.025)
