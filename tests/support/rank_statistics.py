"""Simulation-based calibration: uniformity of true values' ranks among the draws (Talts et al. 2018)."""

from collections import defaultdict
from contextlib import contextmanager
from dataclasses import dataclass
from unittest.mock import patch

import numpy as np
from scipy import stats

from occupancy_models.analyses.model_evaluation import SiteBatcher
from occupancy_models.data.layout import Layout
from occupancy_models.data.loader import read_survey
from occupancy_models.design.model_builder import build_model
from occupancy_models.families.observations.detection import DetectionModel
from occupancy_models.inference import compilation_cache
from occupancy_models.limits import Limits
from occupancy_models.pipeline.fitting import fit_model
from occupancy_models.results.fitted_model import FittedModel
from occupancy_models.results.parameter_draws import load_draws
from occupancy_models.spec.request import FitRequest
from tests.support.generative_models import SITE_PREDICTOR_KEY, SurveySimulator

# After thinning to this count, the draws are approximately independent.
RANKED_DRAW_COUNT = 99
# Per model, after a Bonferroni correction for its number of tests.
SIGNIFICANCE_LEVEL = 0.005


@dataclass
class CalibrationResult:
    normalised_ranks: dict  # by quantity: for each survey, the fraction of draws below the true value
    coverage: dict  # by interval probability: for each survey and quantity, whether the true value is inside
    usable_flags: list

    @property
    def p_values(self):
        """By quantity, the minimum over Kolmogorov-Smirnov (bias) and chi-squared (dispersion) tests."""
        p_values = {}
        for name, ranks in self.normalised_ranks.items():
            dispersion_cdf = stats.chi2.cdf(np.sum(stats.norm.ppf(ranks) ** 2), len(ranks))
            p_values[name] = min(
                stats.kstest(ranks, "uniform").pvalue, 2 * min(dispersion_cdf, 1 - dispersion_cdf)
            )
        return p_values

    @property
    def p_value(self):
        return min(1, 2 * len(self.normalised_ranks) * min(self.p_values.values()))

    @property
    def is_calibrated(self):
        return self.p_value > SIGNIFICANCE_LEVEL


def run_calibration(generative_model, survey_count, seed=0, **method):
    result = CalibrationResult(defaultdict(list), {0.5: [], 0.95: []}, [])
    for survey_index in range(survey_count):
        rng = np.random.default_rng([seed, survey_index])
        fitted_model, true_values = _simulate_and_fit(generative_model, rng, method | {"seed": survey_index})
        sample = load_draws(fitted_model, 0)[None].draws
        species = fitted_model.select_species()[0]
        draws = dict(
            zip(
                (parameter.name for parameter in fitted_model.fit.result.parameters),
                sample.values.T,
                strict=True,
            )
        )
        predictor_name = fitted_model.family.predictors[0].name
        grid = SiteBatcher([species]).grids[0]
        row = np.flatnonzero(grid.survey_site_indices == fitted_model.survey.sites.index("1"))
        draws[SITE_PREDICTOR_KEY] = sample.compute_linear_predictor(
            species, predictor_name, grid.encoded_rows[predictor_name].take_rows(row)
        )[:, 0]
        for name, value in true_values.items():
            thinned_draws = draws[name][np.linspace(0, len(sample) - 1, RANKED_DRAW_COUNT).astype(int)]
            result.normalised_ranks[name].append(
                (np.sum(thinned_draws < value) + rng.random()) / (RANKED_DRAW_COUNT + 1)
            )
            for probability, is_covered in result.coverage.items():
                is_covered.append(abs(np.mean(draws[name] < value) - 0.5) < probability / 2)
        result.usable_flags.append(fitted_model.fit.result.verdict.usable)
    return result


def _simulate_and_fit(generative_model, rng, method):
    simulator = SurveySimulator(generative_model, rng)
    table, responses = simulator.simulate_table()
    layout = Layout(responses=responses, missing=[])
    survey = read_survey({"visits": table}, layout)
    fit = fit_model(build_model(survey, FitRequest(model=generative_model.model, method=method)))
    return FittedModel("", fit, survey, Limits()), simulator.true_values


@contextmanager
def inject_likelihood_error(factor=4 / 3):
    """Multiply the likelihood of an unoccupied site by `factor`: a bug that no fit diagnostic detects."""
    compute_likelihood = DetectionModel.compute_likelihood

    def compute_biased_log_likelihood(*arguments):
        if_absent, if_present = compute_likelihood(*arguments)
        return if_absent + np.log(factor), if_present

    with (
        patch.object(DetectionModel, "compute_likelihood", compute_biased_log_likelihood),
        patch.dict(compilation_cache._executables, clear=True),
    ):
        yield
