"""Information criteria and cross-validation.

The pointwise unit is one site and species across all seasons, with the latent states marginalised.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Annotated, Any, ClassVar

import numpy as np
from pydantic import Field

from occupancy_models.analyses.base import AnalysisInputs, AnalysisPlan, ExecutionContext, SeededRequest
from occupancy_models.analyses.model_evaluation import ModelEvaluator, SiteBatcher
from occupancy_models.analyses.output import AnalysisOutput, AnalysisResult, build_table
from occupancy_models.analyses.prediction_data import PredictionDataEncoder
from occupancy_models.analyses.refitting import refit_model
from occupancy_models.arrays import FloatArray
from occupancy_models.data.column import TypedColumn
from occupancy_models.errors import ErrorDetail, InputError, format_list, raise_if_errors
from occupancy_models.inference.psis import compute_psis_loo
from occupancy_models.results.checks.verdict import CheckFinding
from occupancy_models.results.fitted_model import FittedModel
from occupancy_models.results.parameter_draws import ParameterDraws, load_draws
from occupancy_models.results.schema import FiniteOrNull, SamplerDiagnostics

POINTWISE_UNIT = "site and species"
PARETO_K_THRESHOLD = 0.7
MIN_DRAW_COUNT = 100

FoldCount = Annotated[
    int, Field(ge=2, le=20, description="Also runs cross-validation with this many folds of sites.")
]


class InformationCriteriaResult(AnalysisResult):
    unit: str
    units: int
    waic: FiniteOrNull = Field(None, description="On the deviance scale.")
    waic_se: FiniteOrNull = None
    p_waic: FiniteOrNull = None
    elpd_loo: FiniteOrNull = None
    elpd_loo_se: FiniteOrNull = None
    p_loo: FiniteOrNull = None
    max_pareto_k: FiniteOrNull = None
    high_pareto_k: int | None = Field(
        None, description=f"The number of units with a Pareto k above {PARETO_K_THRESHOLD}."
    )
    dic: FiniteOrNull = None
    mean_deviance: FiniteOrNull = None
    elpd_kfold: FiniteOrNull = None
    elpd_kfold_se: FiniteOrNull = None
    log_likelihood: FiniteOrNull = None
    parameters: int | None = None
    aic: FiniteOrNull = None
    aicc: FiniteOrNull = None


@dataclass(frozen=True, eq=False)
class PointwiseCriteria:
    """The criteria of one fit, as fields of the JSON result and as (units,) columns."""

    totals: dict[str, Any]
    pointwise: dict[str, FloatArray]  # sorted by species and then site, so that two fits align
    findings: list[CheckFinding]


class InformationCriteriaRequest(SeededRequest):
    """WAIC, PSIS-LOO and DIC, or AIC; and k-fold cross-validation by site."""

    kind: ClassVar[str] = "scores"
    result_model: ClassVar[type[AnalysisResult]] = InformationCriteriaResult

    folds: FoldCount | None = None

    def build_plan(self, inputs: AnalysisInputs) -> AnalysisPlan:
        calculator = CriteriaCalculator(inputs.fits[0], self.folds, self.seed)

        def execute_plan(context: ExecutionContext) -> AnalysisOutput:
            criteria = calculator.compute_criteria(context)
            table = build_table(calculator.build_unit_labels() | criteria.pointwise)
            return AnalysisOutput({"rows": table}, criteria.totals, criteria.findings)

        return execute_plan


class CriteriaCalculator:
    """Computes the criteria of one fit. The constructor validates the folds and the draw count."""

    def __init__(self, fitted_model: FittedModel, fold_count: int | None, seed: int) -> None:
        self._fitted_model, self._fold_count, self._seed = fitted_model, fold_count, seed
        batcher = SiteBatcher(sorted(fitted_model.select_species(), key=lambda species: species.name or ""))
        self._batcher = batcher
        site_count = len(batcher.survey_site_indices)
        self._is_recorded = np.zeros((len(batcher.species_models), site_count), dtype=bool)
        for is_recorded, species, grid in zip(
            self._is_recorded, batcher.species_models, batcher.grids, strict=True
        ):
            is_recorded[grid.visit_site_indices[species.prepared_model.responses[species.index] >= 0]] = True
        if fold_count and fold_count > site_count:
            message = f"folds={fold_count} exceeds the fit's {site_count} sites."
            raise InputError(ErrorDetail(field="folds", message=message))
        self._site_folds = np.random.default_rng(seed).permutation(site_count) % (fold_count or 1)
        if fold_count:
            raise_if_errors(self._find_single_fold_levels())
        diagnostics = fitted_model.fit.result.diagnostics
        if isinstance(diagnostics, SamplerDiagnostics):
            draw_count = diagnostics.chains * diagnostics.draws
            if draw_count < MIN_DRAW_COUNT:
                message = (
                    f"Information criteria require {MIN_DRAW_COUNT} draws, but the fit has {draw_count}."
                )
                raise InputError(ErrorDetail(message=message, advice="Refit with more draws."))

    def _find_single_fold_levels(self) -> Iterator[ErrorDetail]:
        """Yield an error for each factor level confined to one fold, whose refit could not estimate it."""
        for species in {species.design_key: species for species in self._batcher.species_models}.values():
            for predictor in species.prepared_model.family.predictors:
                data_encoder = PredictionDataEncoder(species, predictor)
                rows = species.prepared_model.states.select_predictor_rows(predictor.season_scope)
                site_indices = np.searchsorted(self._batcher.survey_site_indices, rows.site_index)
                row_folds = TypedColumn(self._site_folds[site_indices].astype(np.float64))
                for name in filter(data_encoder.is_factor, data_encoder.encoder.list_covariates()):
                    levels = rows.get_variable(name).to_categorical()
                    codes = levels.values.astype(np.int64)
                    for code in np.setdiff1d(codes, codes[row_folds.flag_varying_rows(codes)]):
                        yield ErrorDetail(
                            field="folds",
                            column=name,
                            value=(levels.labels or ())[code],
                            message="All sites with this level are in one fold, "
                            "so the refit that holds them out cannot predict them.",
                            advice=f"Merge it with another level, or use a random effect: (1 | {name}).",
                        )

    def build_unit_labels(self) -> dict[str, TypedColumn]:
        """Return the species and the site of each pointwise unit."""
        species_indices, site_indices = np.nonzero(self._is_recorded)
        species_names = tuple(species.name or "" for species in self._batcher.species_models)
        survey_site_indices = self._batcher.survey_site_indices[site_indices]
        return {
            "species": TypedColumn(species_indices.astype(np.float64), species_names),
            "site": TypedColumn(survey_site_indices.astype(np.float64), self._fitted_model.survey.sites),
        }

    def compute_criteria(self, context: ExecutionContext) -> PointwiseCriteria:
        step_count = 1 + (self._fold_count or 0)
        criteria = (
            self._sum_mle_criteria()
            if self._fitted_model.is_maximum_likelihood
            else self._compute_bayesian_criteria(context.create_step_context(0, step_count))
        )
        if self._fold_count:
            elpd_kfold, findings = self._run_cross_validation(self._fold_count, context)
            criteria = PointwiseCriteria(
                criteria.totals | _sum_pointwise("elpd_kfold", elpd_kfold),
                criteria.pointwise | {"elpd_kfold": elpd_kfold},
                criteria.findings + findings,
            )
        unit_count = int(self._is_recorded.sum())
        return replace(criteria, totals={"unit": POINTWISE_UNIT, "units": unit_count} | criteria.totals)

    def _sum_mle_criteria(self) -> PointwiseCriteria:
        """Sum the stored criteria, which are additive because separately fitted species are independent."""
        by_fit = [dict(fit.result.criteria or {}) for fit in self._fitted_model.fits_by_key.values()]
        totals = {
            name: np.sum([np.nan if criteria[name] is None else criteria[name] for criteria in by_fit]).item()
            for name in by_fit[0]
        }
        return PointwiseCriteria(totals, {}, [])

    def _compute_bayesian_criteria(self, context: ExecutionContext) -> PointwiseCriteria:
        uncertainties = load_draws(self._fitted_model, self._seed, self._batcher.draw_count)
        draws_by_fit = {fit_key: uncertainty.draws for fit_key, uncertainty in uncertainties.items()}
        posterior_means = {fit_key: draws.compute_mean() for fit_key, draws in draws_by_fit.items()}

        def evaluate_batch(evaluators: Iterator[ModelEvaluator], _rng: np.random.Generator) -> FloatArray:
            return np.array(
                [
                    _compute_pointwise_terms(evaluator, posterior_means[evaluator.species.fit_key])
                    for evaluator in evaluators
                ]
            )

        batches = self._batcher.map_batches(draws_by_fit, evaluate_batch, context, self._seed)
        terms = np.concatenate(list(batches), axis=-1).swapaxes(0, 1)[:, self._is_recorded]
        lppd, p_waic, mean_log_likelihood, plug_in_log_likelihood, elpd_loo, pareto_k = terms
        waic = -2 * (lppd - p_waic)
        high_k_count = int(np.sum(~(pareto_k <= PARETO_K_THRESHOLD)))
        totals = _sum_pointwise("waic", waic) | _sum_pointwise("elpd_loo", elpd_loo)
        totals |= {
            "p_waic": p_waic.sum(),
            "p_loo": np.sum(lppd - elpd_loo),
            "max_pareto_k": pareto_k.max(),
            "high_pareto_k": high_k_count,
            "mean_deviance": -2 * mean_log_likelihood.sum(),
            "dic": -4 * mean_log_likelihood.sum() + 2 * plug_in_log_likelihood.sum(),
        }
        finding = CheckFinding(
            "high_pareto_k",
            f"{high_k_count:,} of {len(pareto_k):,} units have a Pareto k above {PARETO_K_THRESHOLD}, "
            f"so elpd_loo and waic may overestimate the predictive accuracy of fit {self._fitted_model.id}.",
            'Send "folds": 10 for k-fold cross-validation, which does not have this limitation.',
        )
        pointwise = {"waic": waic, "elpd_loo": elpd_loo, "pareto_k": pareto_k}
        return PointwiseCriteria(totals, pointwise, [finding] if high_k_count else [])

    def _run_cross_validation(
        self, fold_count: int, context: ExecutionContext
    ) -> tuple[FloatArray, list[CheckFinding]]:
        """Return the (units,) held-out log predictive densities, and a finding if a refit is not usable.

        A group level that occurs only at held-out sites is a new level, so its random effect is marginalised.
        """
        fitted_model, batcher = self._fitted_model, self._batcher
        log_densities = np.full(self._is_recorded.shape, np.nan)
        unusable_folds = []
        for fold_index in range(fold_count):
            fold_context = context.create_step_context(1 + fold_index, 1 + fold_count)
            fold_context.report_progress(0)
            is_held_out = self._site_folds == fold_index
            where = fitted_model.request.where | {
                "site": [
                    fitted_model.survey.sites[index] for index in batcher.survey_site_indices[~is_held_out]
                ]
            }
            try:
                request = fitted_model.request.model_copy(update={"where": where})
                refit = refit_model(fitted_model, fitted_model.survey, request, context)
                refit_species = refit.select_species(
                    [species.name or "" for species in batcher.species_models]
                )
                all_sites_batcher = SiteBatcher(
                    [
                        replace(refitted, prepared_model=original.prepared_model)
                        for refitted, original in zip(refit_species, batcher.species_models, strict=True)
                    ]
                )
            except InputError as error:
                message = (
                    f"With fold {fold_index + 1} held out, the model cannot be fitted "
                    f"or cannot predict the held-out sites. {error}"
                )
                raise InputError(ErrorDetail(field="folds", message=message)) from None
            draws_by_fit = {
                fit_key: uncertainty.predictive_draws
                for fit_key, uncertainty in load_draws(refit, self._seed, batcher.draw_count).items()
            }
            batches = all_sites_batcher.map_batches(
                draws_by_fit, _compute_log_predictive_densities, fold_context, self._seed
            )
            log_densities[:, is_held_out] = np.hstack(list(batches))[:, is_held_out]
            if not all(fit.result.verdict.usable for fit in refit.fits_by_key.values()):
                unusable_folds.append(fold_index + 1)
        finding = CheckFinding(
            "fit_not_usable",
            f"For fit {fitted_model.id}, the refits of folds {format_list(unusable_folds)} are not usable.",
            "Simplify the model, or use more folds.",
        )
        return log_densities[self._is_recorded], [finding] if unusable_folds else []


def _compute_log_predictive_densities(
    evaluators: Iterator[ModelEvaluator], _rng: np.random.Generator
) -> FloatArray:
    return np.array([_compute_log_mean_exp(evaluator.compute_log_likelihood()) for evaluator in evaluators])


def _compute_pointwise_terms(evaluator: ModelEvaluator, posterior_mean: ParameterDraws) -> list[FloatArray]:
    """Return the (sites,) lppd, p_waic, mean and plug-in log-likelihoods, elpd_loo and Pareto k.

    Predictors are linear in the parameters, so their posterior mean is their value at `posterior_mean`.
    """
    log_likelihood = evaluator.compute_log_likelihood()
    plug_in_log_likelihood = replace(evaluator, draws=posterior_mean).compute_log_likelihood()[0]
    return [
        _compute_log_mean_exp(log_likelihood),
        log_likelihood.var(axis=0, ddof=1),
        log_likelihood.mean(axis=0),
        plug_in_log_likelihood,
        *compute_psis_loo(log_likelihood),
    ]


def _compute_log_mean_exp(log_values: FloatArray) -> FloatArray:
    maxima = log_values.max(axis=0)
    log_means: FloatArray = maxima + np.log(np.exp(log_values - maxima).mean(axis=0))
    return log_means


def _sum_pointwise(name: str, pointwise: FloatArray) -> dict[str, Any]:
    return {name: pointwise.sum(), f"{name}_se": compute_standard_error(pointwise)}


def compute_standard_error(pointwise: FloatArray) -> float:
    """Return the standard error of the sum of the (units,) values."""
    return float(np.sqrt(len(pointwise) * pointwise.var(ddof=min(1, len(pointwise) - 1))))
