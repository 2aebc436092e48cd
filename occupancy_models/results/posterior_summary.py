"""Summaries and convergence checks of posterior draws."""

from collections.abc import Iterator

import numpy as np

from occupancy_models.design.model import PreparedModel
from occupancy_models.inference.posterior_sample import (
    MAX_RHAT,
    MAX_TREE_DEPTH,
    MIN_ESS,
    DiagnosticMasks,
    PosteriorSample,
)
from occupancy_models.results.checks.label_switching import check_label_switching
from occupancy_models.results.checks.prior_sensitivity import check_prior_sensitivity
from occupancy_models.results.checks.verdict import CheckFinding, build_quantity_findings
from occupancy_models.results.derived_quantities import ReportedQuantities
from occupancy_models.results.estimates import EstimationOutput, build_parameter_table
from occupancy_models.results.schema import ParameterKind, SamplerDiagnostics
from occupancy_models.results.stored_fit import DRAWS_KEY, STATISTIC_PREFIX


def build_diagnostic_masks(quantities: ReportedQuantities) -> DiagnosticMasks:
    """Select the convergence checks of each quantity.

    A strong effect's inclusion is validly constant. A coefficient may have a long tail: where occupancy may
    be near 1, a wide prior leaves a plateau in the density that chains rarely visit.
    """
    discrete_mask = quantities.get_kind_mask(ParameterKind.INCLUSION, ParameterKind.TOTAL_SPECIES)
    return DiagnosticMasks(
        may_be_constant=discrete_mask | quantities.selection_mask,
        has_tail_check=quantities.get_kind_mask(ParameterKind.COEFFICIENT) & ~quantities.selection_mask,
    )


def summarise_posterior(
    model: PreparedModel, quantities: ReportedQuantities, sample: PosteriorSample
) -> EstimationOutput:
    """Compute posterior summaries with equal-tailed credible intervals, diagnostics and findings."""
    draws, statistics, convergence = sample.values, sample.sampler_statistics, sample.convergence
    pooled_draws = draws.reshape(-1, draws.shape[-1])
    tail_probability = (1 - model.request.interval) / 2
    lower, median, upper = np.quantile(pooled_draws, [tail_probability, 0.5, 1 - tail_probability], axis=0)
    summary_columns = {"estimate": pooled_draws.mean(axis=0), "sd": pooled_draws.std(axis=0, ddof=1)}
    summary_columns |= {"lower": lower, "median": median, "upper": upper} | vars(convergence)
    diagnostics = SamplerDiagnostics(
        max_rhat=convergence.rhat[sample.diagnosed_mask].max(),
        min_ess_bulk=convergence.ess_bulk[sample.diagnosed_mask].min(),
        min_ess_tail=convergence.ess_tail[sample.diagnosed_mask].min(),
        divergences=sample.divergence_count,
        chains=draws.shape[0],
        draws=draws.shape[1],
        thin=sample.thinning_interval,
        warmup=sample.warmup_iteration_count,
        target_accept=sample.target_accept,
        step_size=statistics["step_size"].mean(),
        mean_accept=statistics["acceptance_rate"].mean(),
        gradients_per_draw=statistics["n_steps"].mean() * sample.thinning_interval,
        max_tree_depth=MAX_TREE_DEPTH,
        draws_at_max_tree_depth=int((statistics["n_steps"] >= 2**MAX_TREE_DEPTH - 1).sum()),
        adaptations=sample.adaptation_count,
        inherited_tuning=sample.is_warm_started,
    )
    thinned_statistics = {name: values[:, :: sample.thinning_interval] for name, values in statistics.items()}
    thinned_statistics["diverging"] = np.logical_or.reduceat(
        statistics["diverging"], range(0, sample.iteration_count, sample.thinning_interval), axis=1
    )
    return EstimationOutput(
        parameters=build_parameter_table(quantities, summary_columns),
        diagnostics=diagnostics,
        criteria=None,
        findings=[
            *_check_sampling(quantities, sample),
            *check_prior_sensitivity(model, quantities, sample.global_parameters, draws),
            *check_label_switching(model, quantities, draws),
        ],
        arrays={DRAWS_KEY: draws}
        | sample.auxiliary_arrays
        | {STATISTIC_PREFIX + name: values for name, values in thinned_statistics.items()},
    )


def _check_sampling(quantities: ReportedQuantities, sample: PosteriorSample) -> Iterator[CheckFinding]:
    yield from build_quantity_findings(
        quantities.labels,
        ~sample.converged_mask,
        "not_converged",
        f"The chains have not converged for {{}}: R-hat must be at most {MAX_RHAT}, and the effective sample "
        f"size at least {MIN_ESS}.",
        "Increase method.extra_seconds or method.draws. If the chains still do not mix, simplify the model.",
    )
    yield from build_quantity_findings(
        quantities.labels,
        sample.long_tail_mask,
        "long_tail",
        "The posterior of {} has a long tail, which occurs when a probability may be near 0 or 1 or a "
        "grouping factor has few levels. Its mean, standard deviation and credible interval depend on the "
        "prior.",
        "Report the median, and refit with a narrower prior to assess the sensitivity of the interval.",
    )
    if sample.divergence_count:
        yield CheckFinding(
            "divergences",
            f"{sample.divergence_count} transitions diverged, so part of the posterior may be unexplored.",
            "Increase method.target_accept or method.extra_seconds, narrow the priors, or simplify the "
            "model.",
        )
