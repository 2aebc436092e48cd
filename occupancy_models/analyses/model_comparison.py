"""Ranking of fits to the same responses by an information criterion or by cross-validation."""

import hashlib
from collections.abc import Sequence
from functools import partial
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from occupancy_models.analyses.base import AnalysisInputs, AnalysisPlan, ExecutionContext, SeededRequest
from occupancy_models.analyses.information_criteria import (
    CriteriaCalculator,
    FoldCount,
    compute_standard_error,
)
from occupancy_models.analyses.output import AnalysisOutput, AnalysisResult, build_table
from occupancy_models.arrays import FloatArray, rank_within_groups
from occupancy_models.errors import ErrorDetail, InputError, raise_if_errors
from occupancy_models.results.checks.verdict import CheckFinding
from occupancy_models.results.fitted_model import FittedModel
from occupancy_models.spec.request import BoundedString

Criterion = Literal["elpd_loo", "waic", "dic", "aic", "aicc", "elpd_kfold"]
CRITERIA_BY_METHOD = {"nuts": ("elpd_loo", "waic", "dic"), "mle": ("aic", "aicc")}
REPORTED_STATISTICS = (
    *CRITERIA_BY_METHOD["nuts"],
    "high_pareto_k",
    "log_likelihood",
    "parameters",
    *CRITERIA_BY_METHOD["mle"],
    "elpd_kfold",
)
MAX_STACKING_ITERATIONS = 2000


class ComparisonResult(AnalysisResult):
    criterion: Criterion


class ModelComparisonRequest(SeededRequest):
    """Ranks models that were fitted to the same responses."""

    kind: ClassVar[str] = "comparisons"
    result_model: ClassVar[type[AnalysisResult]] = ComparisonResult

    fits: Annotated[list[BoundedString], Field(min_length=2, max_length=50)]
    criterion: Criterion | None = Field(
        None, description="Defaults to `elpd_kfold` with `folds`, otherwise to `elpd_loo` or `aic`."
    )
    folds: FoldCount | None = None

    @property
    def fit_ids(self) -> list[str]:
        return self.fits

    def build_plan(self, inputs: AnalysisInputs) -> AnalysisPlan:
        fitted_models = inputs.fits
        if len(set(self.fits)) < len(self.fits):
            raise InputError(ErrorDetail(field="fits", message="fits lists the same fit id twice."))
        reference_digest = _hash_responses(fitted_models[0])
        raise_if_errors(
            ErrorDetail(
                field="fits",
                value=fitted_model.id,
                message=f"This fit and fit {fitted_models[0].id} have different responses, "
                "so their criteria cannot be compared.",
                advice="Use the same species, rows and confirmations. Where a covariate has missing values, "
                "exclude those rows from every fit.",
            )
            for fitted_model in fitted_models[1:]
            if _hash_responses(fitted_model) != reference_digest
        )
        methods = {fitted_model.request.method.name for fitted_model in fitted_models}
        common_criteria = ["elpd_kfold"] if self.folds else []
        if len(methods) == 1:
            common_criteria += CRITERIA_BY_METHOD[min(methods)]
        if not common_criteria or self.criterion not in (None, *common_criteria):
            message = (
                f"criterion={self.criterion} is not available for all of these fits."
                if self.criterion
                else "No criterion is available for all of these fits."
            )
            advice = (
                f"Use {' or '.join(common_criteria)}."
                if common_criteria
                else 'Send "folds": 10: cross-validation can compare fits of any inference method.'
            )
            raise InputError(ErrorDetail(field="criterion", message=message, advice=advice))
        calculators = [
            CriteriaCalculator(fitted_model, self.folds, self.seed) for fitted_model in fitted_models
        ]
        return partial(self._execute_plan, fitted_models, calculators, self.criterion or common_criteria[0])

    def _execute_plan(
        self,
        fitted_models: Sequence[FittedModel],
        calculators: Sequence[CriteriaCalculator],
        criterion: str,
        context: ExecutionContext,
    ) -> AnalysisOutput:
        criteria_by_fit = [
            calculator.compute_criteria(context.create_step_context(index, len(calculators)))
            for index, calculator in enumerate(calculators)
        ]
        statistics = {
            name: np.array([criteria.totals.get(name, np.nan) for criteria in criteria_by_fit])
            for name in REPORTED_STATISTICS
            if any(name in criteria.totals for criteria in criteria_by_fit)
        }
        # Converts the criterion to a log predictive density, for which higher is better.
        elpd_scale = 1 if criterion.startswith("elpd") else -1 / 2
        scores = statistics[criterion]
        is_ranked = np.isfinite(scores)
        order = np.argsort(np.where(is_ranked, -elpd_scale * scores, np.inf), kind="stable")
        differences, standard_errors, weights = np.full((3, len(fitted_models)), np.nan)
        differences[is_ranked] = scores[is_ranked] - scores[order[0]]
        relative_likelihoods = np.exp(elpd_scale * differences[is_ranked])
        weights[is_ranked] = relative_likelihoods / relative_likelihoods.sum()
        if is_ranked.any() and criterion in criteria_by_fit[0].pointwise:
            pointwise = np.array([criteria.pointwise[criterion] for criteria in criteria_by_fit])
            standard_errors[is_ranked] = [
                compute_standard_error(unit_scores - pointwise[order[0]])
                for unit_scores in pointwise[is_ranked]
            ]
            weights[is_ranked] = _compute_stacking_weights(elpd_scale * pointwise[is_ranked])
        columns = {
            "fit": [fitted_model.id for fitted_model in fitted_models],
            "rank": [
                int(1 + index) if has_rank else None
                for index, has_rank in zip(order.argsort(), is_ranked, strict=True)
            ],
            "usable": [fitted_model.fit.result.verdict.usable for fitted_model in fitted_models],
        }
        statistics |= {"difference": differences, "difference_se": standard_errors, "weight": weights}
        table = build_table(columns | statistics).take(order)
        findings = [
            finding
            for criteria in criteria_by_fit
            for finding in criteria.findings
            if criterion in ("elpd_loo", "waic") or finding.code != "high_pareto_k"
        ]
        if not is_ranked.all():
            message = f"Fits without a finite {criterion} are not ranked."
            findings.append(CheckFinding("not_ranked", message, "Check the verdicts of those fits."))
        return AnalysisOutput({"rows": table}, {"criterion": criterion}, findings)


def _hash_responses(fitted_model: FittedModel) -> bytes:
    """Hash the responses but not the covariates, so that fits to two uploads of one survey are comparable."""
    digest = hashlib.sha256()
    for species in sorted(fitted_model.select_species(), key=lambda species: species.name or ""):
        visits, responses = (
            species.prepared_model.visit_subset,
            species.prepared_model.responses[species.index],
        )
        is_recorded = responses >= 0
        survey_site_indices, site_indices = np.unique(visits.site_index[is_recorded], return_inverse=True)
        site_names = [fitted_model.survey.sites[index] for index in survey_site_indices]
        digest.update(repr((species.name, site_names)).encode())
        visit_ranks = rank_within_groups(visits.site_season_index[is_recorded])
        columns = [site_indices, visit_ranks, responses[is_recorded], visits.trials[is_recorded]]
        digest.update(np.array(columns, np.int64).tobytes())
        for values in species.prepared_model.secondary_responses.values():
            digest.update(values[species.index, is_recorded].tobytes())
    return digest.digest()


def _compute_stacking_weights(log_densities: FloatArray) -> FloatArray:
    """Find by EM the stacking weights of (fits, units) log predictive densities (Yao et al. 2018)."""
    densities = np.exp(log_densities - log_densities.max(axis=0))
    weights = np.full(len(densities), 1 / len(densities))
    for _ in range(MAX_STACKING_ITERATIONS):
        multipliers = densities @ (1 / (weights @ densities)) / densities.shape[1]
        weights *= multipliers
        if multipliers.max() < 1 + 1e-9:
            break
    return weights
