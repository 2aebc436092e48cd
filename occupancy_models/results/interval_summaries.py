"""Point estimates with standard deviations and intervals: the columns common to all analysis tables."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from occupancy_models.arrays import FloatArray
from occupancy_models.design.encoder import DesignMatrices
from occupancy_models.families.links import LINK_FUNCTIONS
from occupancy_models.families.registry import Link, PredictorSpec
from occupancy_models.results.fitted_model import SpeciesModel
from occupancy_models.results.parameter_draws import ParameterUncertainty

IntervalSummary = dict[str, FloatArray]


def summarise_draws(
    draws: FloatArray, interval: float, estimate: FloatArray | None = None, *, has_uncertainty: bool = True
) -> IntervalSummary:
    """Summarise (draws, n) values. `estimate` defaults to their mean.

    The bounds of the equal-tailed interval are order statistics, so they are attainable values.
    If `has_uncertainty` is false, the standard deviation and the bounds are NaN.
    """
    partitioned = draws.T.astype(np.float32, order="C")
    tail_count = int((1 - interval) / 2 * len(draws))
    # NumPy uses SIMD selection only when it partitions at one index at a time.
    partitioned.partition(tail_count)
    lower = _round_to_float32_digits(partitioned[:, tail_count])
    partitioned.partition(-1 - tail_count)
    uncertainty_columns = {
        "sd": draws.std(axis=0, ddof=1),
        "lower": lower,
        "upper": _round_to_float32_digits(partitioned[:, -1 - tail_count]),
    }
    point_estimate = draws.mean(axis=0) if estimate is None else estimate
    return {"estimate": point_estimate} | {
        name: values if has_uncertainty else np.full_like(values, np.nan)
        for name, values in uncertainty_columns.items()
    }


def _round_to_float32_digits(values: NDArray[np.float32]) -> FloatArray:
    """Convert to float64 with seven significant digits, so that 0.3 does not print as 0.30000001192."""
    float64_values = values.astype(np.float64)
    with np.errstate(all="ignore"):
        scale = 10 ** (6 - np.floor(np.log10(np.abs(float64_values))))
        return np.where(np.isfinite(scale), np.round(float64_values * scale) / scale, float64_values)


def linearise_predictor(
    uncertainty: ParameterUncertainty, species: SpeciesModel, predictor_name: str, matrices: DesignMatrices
) -> tuple[FloatArray, FloatArray]:
    """Return the (rows,) linear predictor at the MLE and its standard error.

    The standard error includes the random-effect variance of any new level.
    """
    assert uncertainty.perturbed_estimates is not None
    perturbed = uncertainty.perturbed_estimates.compute_linear_predictor(species, predictor_name, matrices)
    variance = np.sum((perturbed[1:] - perturbed[0]) ** 2, axis=0)
    first_group_index = species.predictor_parameters[predictor_name].first_group_index
    for group_index, group in enumerate(matrices.groups, first_group_index):
        if group is not None:
            variance += group.new_level_scale**2 * np.sum(
                (group.columns @ uncertainty.draws.covariance_factors[group_index][0]) ** 2, axis=1
            )
    return perturbed[0], np.sqrt(variance)


def compute_wald_summary(
    linear_predictor: FloatArray, standard_error: FloatArray, interval: float, link: Link
) -> IntervalSummary:
    """Back-transform a Wald interval from the link scale, with a delta-method standard error."""
    margin = ndtri((1 + interval) / 2) * standard_error
    link_function = LINK_FUNCTIONS[link]
    return {
        "estimate": link_function.inverse(linear_predictor),
        "sd": link_function.inverse_derivative(linear_predictor) * standard_error,
        "lower": link_function.inverse(linear_predictor - margin),
        "upper": link_function.inverse(linear_predictor + margin),
    }


def summarise_predictions(
    uncertainty: ParameterUncertainty,
    species: SpeciesModel,
    predictor: PredictorSpec,
    matrices: DesignMatrices,
    interval: float,
) -> IntervalSummary:
    """Summarise `predictor` on the response scale, with Wald intervals for a maximum likelihood fit."""
    if uncertainty.mle is not None:
        return compute_wald_summary(
            *linearise_predictor(uncertainty, species, predictor.name, matrices), interval, predictor.link
        )
    linear_predictor = uncertainty.draws.compute_linear_predictor(species, predictor.name, matrices)
    return summarise_draws(LINK_FUNCTIONS[predictor.link].inverse(linear_predictor), interval)


def concatenate_summaries(summaries: list[IntervalSummary]) -> IntervalSummary:
    return {name: np.concatenate([summary[name] for summary in summaries]) for name in summaries[0]}
