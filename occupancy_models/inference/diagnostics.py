"""Rank-normalised R-hat, effective sample size and Monte Carlo standard error (Vehtari et al. 2021).

ArviZ computes the same statistics one quantity at a time, which for a large model is as slow as sampling.
"""

from dataclasses import dataclass

import numpy as np
from scipy import fft
from scipy.special import ndtri

from occupancy_models.arrays import FloatArray
from occupancy_models.inference.thread_pool import get_thread_pool

TAIL_PROBABILITIES = (0.05, 0.95)
BATCH_VALUE_COUNT = 100_000


@dataclass(frozen=True, eq=False)
class ConvergenceDiagnostics:
    """Each array has shape (quantities,), with NaN where the diagnostic is undefined."""

    rhat: FloatArray
    ess_bulk: FloatArray
    ess_tail: FloatArray
    mcse: FloatArray


def compute_diagnostics(draws: FloatArray) -> ConvergenceDiagnostics:
    """Computes the diagnostics per quantity from `draws` with shape (chains, draws, quantities)."""
    batch_size = max(BATCH_VALUE_COUNT // draws[..., 0].size, 1)
    batches = [draws[..., start : start + batch_size] for start in range(0, draws.shape[-1], batch_size)]
    return ConvergenceDiagnostics(
        *np.hstack(list(get_thread_pool().map(_compute_batch_diagnostics, batches)))
    )


def _compute_batch_diagnostics(draws: FloatArray) -> FloatArray:
    """Returns rows of R-hat, bulk ESS, tail ESS and MCSE, which are NaN for a constant quantity."""
    chains, half_length = np.ascontiguousarray(np.moveaxis(draws, -1, 0)), draws.shape[1] // 2
    split_chains = np.concatenate([chains[..., :half_length], chains[..., -half_length:]], axis=1)
    quantiles = np.quantile(chains.reshape(len(chains), -1), [*TAIL_PROBABILITIES, 0.5], axis=1)
    *tail_quantiles, median = quantiles[..., None, None]
    with np.errstate(all="ignore"):
        scores, sd = _compute_normal_scores(split_chains), chains.std(axis=(1, 2), ddof=1)
        statistics = [
            np.fmax(
                _compute_rhat(scores), _compute_rhat(_compute_normal_scores(np.abs(split_chains - median)))
            ),
            _compute_ess(scores),
            np.minimum(
                *(_compute_ess((split_chains <= quantile).astype(np.float64)) for quantile in tail_quantiles)
            ),
            sd / np.sqrt(_compute_ess(split_chains)),
        ]
    return np.where(np.ptp(chains, axis=(1, 2)) > 0, statistics, np.nan)


def _compute_normal_scores(chains: FloatArray) -> FloatArray:
    """Rank-normalises `chains` with shape (quantities, chains, draws). Ties get their mean rank."""
    pooled = chains.reshape(len(chains), -1)
    order, draw_count = np.argsort(pooled, axis=1), pooled.shape[1]
    is_increase = np.diff(np.take_along_axis(pooled, order, axis=1), axis=1) > 0
    ranks = np.arange(draw_count)
    min_rank = np.maximum.accumulate(np.pad(is_increase, [(0, 0), (1, 0)]) * ranks, axis=1)
    min_reverse_rank = np.maximum.accumulate(np.pad(is_increase[:, ::-1], [(0, 0), (1, 0)]) * ranks, axis=1)
    max_rank = draw_count - 1 - min_reverse_rank[:, ::-1]
    score_by_half_rank = ndtri((np.arange(2 * draw_count - 1) / 2 + 5 / 8) / (draw_count + 1 / 4))
    scores = np.empty_like(pooled)
    np.put_along_axis(scores, order, score_by_half_rank[min_rank + max_rank], axis=1)
    return scores.reshape(chains.shape)


def _compute_variances(chains: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Returns the within-chain variance and the pooled estimate of the marginal posterior variance."""
    within_variance, draw_count = chains.var(axis=2, ddof=1).mean(axis=1), chains.shape[2]
    between_variance = chains.mean(axis=2).var(axis=1, ddof=1)
    return within_variance, within_variance * (draw_count - 1) / draw_count + between_variance


def _compute_rhat(chains: FloatArray) -> FloatArray:
    within_variance, pooled_variance = _compute_variances(chains)
    return np.sqrt(pooled_variance / within_variance)


def _compute_ess(chains: FloatArray) -> FloatArray:
    """Sums autocorrelations by the initial monotone sequence estimator (Geyer 1992)."""
    draw_count, total_draw_count = chains.shape[2], chains[0].size
    within_variance, pooled_variance = _compute_variances(chains)
    fft_length = 2 * fft.next_fast_len(draw_count, True)
    spectra = fft.rfft(chains - chains.mean(axis=2, keepdims=True), fft_length)
    power_spectra = (spectra.real**2 + spectra.imag**2).mean(axis=1)
    autocovariances = fft.irfft(power_spectra, fft_length)[:, :draw_count] / draw_count
    autocorrelations = 1 - (within_variance[:, None] - autocovariances) / pooled_variance[:, None]
    autocorrelations[:, 0] = 1
    even, odd = (autocorrelations[:, start::2][:, : (draw_count - 1) // 2] for start in (0, 1))
    is_summed = np.logical_and.accumulate(even + odd > 0, axis=1)
    is_summed[:, -1] = False
    next_even = np.take_along_axis(even, is_summed.sum(axis=1, keepdims=True), axis=1)[:, 0]
    autocorrelation_time = (
        2 * np.sum(np.minimum.accumulate(even + odd, axis=1) * is_summed, axis=1)
        - 1
        + np.maximum(next_even, 0)
    )
    # A constant indicator has no Monte Carlo error.
    ess: FloatArray = np.where(
        pooled_variance == 0,
        total_draw_count,
        total_draw_count / np.maximum(autocorrelation_time, 1 / np.log10(total_draw_count)),
    )
    return ess
