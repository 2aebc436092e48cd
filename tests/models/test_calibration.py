"""A short simulation-based calibration, to verify that it detects an incorrect likelihood."""

import numpy as np
import pytest

from occupancy_models.families.registry import FAMILIES
from tests.support.generative_models import GENERATIVE_MODELS, SurveySimulator
from tests.support.rank_statistics import inject_likelihood_error, run_calibration


def test_generative_models_cover_all_families_and_simulate_responses():
    assert {entry.model["family"] for entry in GENERATIVE_MODELS.values()} == set(FAMILIES)
    for generative_model in GENERATIVE_MODELS.values():
        simulator = SurveySimulator(generative_model, np.random.default_rng(0))
        responses = generative_model.simulate_responses(simulator)
        assert {response.shape for response in responses.values()} == {simulator.shape}


@pytest.mark.slow
def test_calibration_detects_incorrect_likelihood():
    def is_calibrated():
        return run_calibration(
            GENERATIVE_MODELS["occupancy"], 40, chains=2, draws=500, extra_seconds=0
        ).is_calibrated

    # With few simulated surveys, the test has power only against a large error.
    with inject_likelihood_error(factor=4):
        assert not is_calibrated()
    assert is_calibrated()
