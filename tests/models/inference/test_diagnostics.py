import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy.signal import lfilter

from occupancy_models.inference.diagnostics import compute_diagnostics


@pytest.mark.parametrize("shape", [(4, 1000), (2, 251), (8, 40)])
def test_diagnostics_match_arviz(shape):
    rng = np.random.default_rng(0)
    quantities = [
        lfilter([1], [1, -autocorrelation], rng.normal(size=shape))
        for autocorrelation in (-0.6, 0, 0.5, 0.95)
    ]
    quantities += [
        quantities[2].round(),
        1.0 * (quantities[3] > 3),
        quantities[1] + np.arange(shape[0])[:, None],
        rng.standard_cauchy(shape),
        quantities[1] * (1 + np.arange(shape[0])[:, None]),
    ]
    diagnostics, draws = compute_diagnostics(np.stack(quantities, axis=-1)), np.array(quantities)
    expected = {
        "rhat": array_stats.rhat(draws, method="rank"),
        "ess_bulk": array_stats.ess(draws, method="bulk"),
        "ess_tail": array_stats.ess(draws, method="tail", prob=(0.05, 0.95)),
        "mcse": array_stats.mcse(draws, method="mean"),
    }
    for name, expected_values in expected.items():
        np.testing.assert_allclose(getattr(diagnostics, name), expected_values, rtol=1e-3, err_msg=name)


def test_diagnostics_are_scale_invariant_and_nan_for_constants():
    draws = np.random.default_rng(0).normal(size=(1, 400, 1)) * [1, 1e-20, 0] + [0, 0, 0.1]
    diagnostics = compute_diagnostics(draws)
    for statistics in (diagnostics.rhat, diagnostics.ess_bulk, diagnostics.ess_tail):
        assert (statistics[1], np.isnan(statistics[2])) == (pytest.approx(statistics[0]), True)
