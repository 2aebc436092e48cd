"""Checks for posteriors that are determined by a prior, or its bounds, rather than by the data."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from occupancy_models.arrays import BoolArray, FloatArray
from occupancy_models.design.model import PreparedModel
from occupancy_models.results.checks.verdict import CheckFinding, build_quantity_findings
from occupancy_models.results.derived_quantities import ReportedQuantities
from occupancy_models.results.schema import ParameterKind
from occupancy_models.spec.distributions import PARTIAL_CORRELATION, Distribution
from occupancy_models.spec.formula import INTERCEPT
from occupancy_models.spec.prior_resolution import PriorTarget

# The prior dominates if the posterior's interquartile range exceeds this fraction of the prior's.
MAX_POSTERIOR_WIDTH_RATIO = 2 / 3
# Draws reach a bound if their 2.5% or 97.5% quantile is within this many standard deviations of it.
MIN_BOUND_DISTANCE = 0.1
# max_species constrains total_species if more than MAX_SPECIES_TAIL_PROBABILITY of the draws lie within
# MAX_SPECIES_MARGIN of it, as a fraction of the number of undetected species that it allows.
MAX_SPECIES_MARGIN, MAX_SPECIES_TAIL_PROBABILITY = 0.1, 0.01


def check_prior_sensitivity(
    model: PreparedModel, quantities: ReportedQuantities, global_parameters: FloatArray, values: FloatArray
) -> Iterator[CheckFinding]:
    """Compare each parameter's posterior with its prior, and total_species with max_species.

    `global_parameters` has shape (chains, draws, parameters other than random effects), on the scale of
    the priors. `values` has shape (chains, draws, quantities).
    """
    is_prior_dominated, is_at_bound = np.zeros((2, len(quantities.labels)), dtype=bool)
    for parameter_index, quantity_index in _pair_parameters_with_quantities(model, quantities):
        if (prior := model.priors[parameter_index]) is not None:
            is_prior_dominated[quantity_index], is_at_bound[quantity_index] = _compare_with_prior(
                prior, global_parameters[..., parameter_index]
            )
    yield from build_quantity_findings(
        quantities.labels,
        is_prior_dominated,
        "rests_on_prior",
        "The posterior of {} is almost as wide as its prior, so the data add little information.",
        "Refit with another plausible prior, and report the sensitivity of the estimates.",
    )
    yield from build_quantity_findings(
        quantities.labels,
        is_at_bound,
        "prior_bound",
        "Draws of {} reach a bound of the prior, which truncates the posterior.",
        "Widen the prior, unless values beyond the bound are impossible.",
    )
    if max_species := model.request.model.community.max_species:
        max_undetected_count = max_species - model.detections.any(axis=1).sum()
        if (
            np.mean(
                values[..., quantities.get_kind_mask(ParameterKind.TOTAL_SPECIES)]
                >= max_species - MAX_SPECIES_MARGIN * max_undetected_count
            )
            > MAX_SPECIES_TAIL_PROBABILITY
        ):
            yield CheckFinding(
                "near_max_species",
                f"Draws of total_species approach max_species={max_species}, which biases the estimate "
                "downwards.",
                "Refit with a higher max_species. If the estimate keeps rising, the data do not bound it.",
            )


def _pair_parameters_with_quantities(
    model: PreparedModel, quantities: ReportedQuantities
) -> Iterator[tuple[int, int]]:
    """Yield the index of each parameter other than a random effect, and of the quantity reporting it."""
    yield from ((index, index) for index in range(len(model.coefficient_labels)))
    labels = quantities.labels
    sd_indices = {
        (labels[index].predictor, labels[index].group, labels[index].term or INTERCEPT): index
        for index in np.flatnonzero(quantities.get_kind_mask(ParameterKind.SD))
    }
    for effects in model.random_effects:
        blocks = model.get_blocks(effects)
        for parameter_index, column in zip(blocks.scale.indices, effects.columns, strict=True):
            yield parameter_index, int(sd_indices[_get_sd_key(column.prior_target)])
        # A term's correlations or range are reported directly after its standard deviations.
        last_sd_index = max(sd_indices[_get_sd_key(column.prior_target)] for column in effects.columns)
        yield from zip(
            [*blocks.partial_correlation.indices, *blocks.range.indices],
            range(last_sd_index + 1, len(labels)),
            strict=False,
        )


def _get_sd_key(target: PriorTarget) -> tuple[str | None, str | None, str]:
    return target.predictor, target.group, target.name or INTERCEPT


def _compare_with_prior(prior: Distribution, draws: FloatArray) -> BoolArray:
    """Return whether `draws` are almost as dispersed as `prior`, and whether they reach a bound of it."""
    lower_quantile, first_quartile, third_quartile, upper_quantile = np.quantile(
        draws, [0.025, 0.25, 0.75, 0.975]
    )
    lower_bound, upper_bound = prior.support
    if prior.is_truncated_at_zero:
        # Vague scale priors span many orders of magnitude, so width is measured in prior probability.
        is_prior_dominated = (
            np.ptp(prior.scipy_distribution.cdf([first_quartile, third_quartile]))
            > MAX_POSTERIOR_WIDTH_RATIO * prior.scipy_distribution.sf(0) / 2
        )
    else:
        is_prior_dominated = (
            third_quartile - first_quartile > MAX_POSTERIOR_WIDTH_RATIO * _compute_interquartile_range(prior)
        )
    if prior.name == PARTIAL_CORRELATION:
        return np.array([is_prior_dominated, False])
    lower_distance = (
        np.inf if prior.is_truncated_at_zero and lower_bound == 0 else lower_quantile - lower_bound
    )
    return np.array(
        [
            is_prior_dominated,
            min(lower_distance, upper_bound - upper_quantile) < MIN_BOUND_DISTANCE * draws.std(),
        ]
    )


@lru_cache
def _compute_interquartile_range(prior: Distribution) -> float:
    return float(np.ptp(prior.compute_quantiles([0.25, 0.75])))
