"""Site random effects with bimodal posteriors, against quadrature."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit

from occupancy_models.pipeline.fitting import fit_model
from tests.support.surveys import build_test_model, read_test_survey

SEASON_COUNT, SITE_SD, OCCUPANCY_LOGIT, DETECTION_LOGIT = 6, 3.0, 9.0, -1.0


@pytest.mark.slow
def test_sites_without_detections_mix_between_unoccupied_and_undetected_modes():
    rows = [
        {"site": site, "season": season, "n": 3, "y": int(site >= 30)}
        for site in range(110)
        for season in range(SEASON_COUNT)
    ]
    # Narrow priors leave only the site effects unknown, so each posterior is a one-dimensional integral.
    priors = [
        {"on": "intercept", "predictor": "occupancy", "prior": f"normal({OCCUPANCY_LOGIT}, 0.0001)"},
        {"on": "intercept", "predictor": "detection", "prior": f"normal({DETECTION_LOGIT}, 0.0001)"},
        {"on": "sd", "prior": f"normal({SITE_SD}, 0.0001)"},
    ]
    survey = read_test_survey({"responses": "y", "trials": "n"}, visits=rows)
    fit = fit_model(build_test_model(survey, "~ (1 | site)", priors=priors, method={"extra_seconds": 0}))
    effect = np.linspace(-25, 15, 4001)
    occupancy = expit(OCCUPANCY_LOGIT + effect)
    likelihood = (occupancy * expit(-DETECTION_LOGIT) ** 3 + 1 - occupancy) ** SEASON_COUNT
    posterior = stats.norm(0, SITE_SD).pdf(effect) * likelihood
    unoccupied_probability = posterior[effect < -6].sum() / posterior.sum()
    assert 0.1 < unoccupied_probability < 0.9
    assert (fit.draws[..., 3:33] < -6).mean() == pytest.approx(unoccupied_probability, abs=0.01)
    assert min(row.ess_bulk for row in fit.result.parameters[3:33]) > 800
