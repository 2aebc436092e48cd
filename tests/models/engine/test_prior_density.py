import jax
import numpy as np
import pytest
from scipy import stats

from occupancy_models.engine.prior_density import PriorArrays, constrain_parameters
from occupancy_models.spec.distributions import DISTRIBUTION_PARAMETERS, Distribution

SCIPY_DISTRIBUTIONS = {
    "normal(1, 2)": stats.norm(1, 2),
    "logistic(-1, 0.5)": stats.logistic(-1, 0.5),
    "student_t(3, 1, 2)": stats.t(3, 1, 2),
    "cauchy(1, 2)": stats.cauchy(1, 2),
    "laplace(1, 2)": stats.laplace(1, 2),
    "uniform(-2, 5)": stats.uniform(-2, 7),
    "half_normal(2)": stats.halfnorm(0, 2),
    "half_cauchy(2)": stats.halfcauchy(0, 2),
    "exponential(4)": stats.expon(0, 1 / 4),
    "gamma(3, 4)": stats.gamma(3, 0, 1 / 4),
    "inverse_gamma(3, 4)": stats.invgamma(3, 0, 4),
}


def test_scipy_references_cover_all_distributions():
    assert {Distribution.from_text(text).name for text in SCIPY_DISTRIBUTIONS} == set(DISTRIBUTION_PARAMETERS)


@pytest.mark.parametrize(("text", "reference"), SCIPY_DISTRIBUTIONS.items(), ids=SCIPY_DISTRIBUTIONS)
def test_unconstrained_density_equals_prior_times_jacobian(text, reference):
    priors = PriorArrays.from_distributions([Distribution.from_text(text)])
    positions = np.linspace(-3, 3, 13)[:, None]
    (values, log_densities), (jacobians, gradients) = jax.jit(
        jax.vmap(
            lambda position: jax.jvp(
                lambda point: constrain_parameters(priors, point), (position,), (np.ones(1),)
            )
        )
    )(positions)
    expected = reference.logpdf(values[:, 0]) + np.log(jacobians[:, 0])
    assert np.ptp(log_densities - expected) < 1e-10
    assert np.isfinite(gradients).all()
