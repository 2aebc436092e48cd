"""The contract between every family's observation model and the code that is generic over responses."""

import copy
from dataclasses import replace

import numpy as np
import pytest

from occupancy_models.array_backend import NUMPY_BACKEND
from occupancy_models.data.layout import Layout
from occupancy_models.data.loader import read_survey
from occupancy_models.design.model_builder import build_model
from occupancy_models.engine.aggregation import aggregate_observations
from occupancy_models.families.observation_data import DETECTIONS
from occupancy_models.families.observations.detection import DetectionModel
from occupancy_models.families.registry import FALSE_POSITIVE_FAMILY, FAMILIES
from occupancy_models.spec.request import FitRequest

ALL_FAMILIES = [*FAMILIES.values(), FALSE_POSITIVE_FAMILY.confirmation_variant]
TRIAL_COUNT, DRAW_COUNT = 3, 20_000


class SingleVisitObservations:
    """ObservationData with one visit for each state."""

    trials = np.array([float(TRIAL_COUNT)])
    align_predictor = broadcast_states = sum_by_state = staticmethod(lambda values: values)

    def __init__(self, responses):
        self.responses, self.detected = responses, responses[DETECTIONS] > 0


def test_families_compare_and_hash_by_value():
    assert set(copy.deepcopy(ALL_FAMILIES)) == set(ALL_FAMILIES)
    assert len({(family.state_process, family.observation_model) for family in ALL_FAMILIES}) == len(
        ALL_FAMILIES
    )


@pytest.mark.parametrize("family", ALL_FAMILIES, ids=lambda family: family.name)
def test_sampled_responses_follow_the_normalised_likelihood(family):
    model, process, rng = family.observation_model, family.state_process, np.random.default_rng(0)
    outcomes = model.enumerate_responses(TRIAL_COUNT)
    assert tuple(outcomes) == model.response_names
    observations, outcome_count = SingleVisitObservations(outcomes), len(outcomes[DETECTIONS])
    logits = {spec.name: 0.4 - index / 2 for index, spec in enumerate(family.predictors)}

    predictors = {name: np.full(outcome_count, logit) for name, logit in logits.items()}
    likelihood = model.compute_likelihood(NUMPY_BACKEND, predictors, observations)
    log_marginal = process.compute_log_marginal(NUMPY_BACKEND, predictors, likelihood, outcome_count)
    expected = np.exp(log_marginal + model.compute_log_normalising_constant(outcomes, TRIAL_COUNT))
    assert expected.sum() == pytest.approx(1)

    predictors = {name: np.full((DRAW_COUNT, 1), logit) for name, logit in logits.items()}
    [states] = process.infer_states(predictors, None, 1, rng).values
    probability = model.build_success_probability(predictors)(states)
    sampled = model.sample_responses(predictors, observations, states, probability, rng)
    assert tuple(sampled) == model.response_names
    frequencies = np.all([sampled[name] == outcomes[name] for name in outcomes], axis=0).mean(axis=0)
    np.testing.assert_allclose(frequencies, expected, atol=0.015)


def test_visits_are_summed_only_if_the_observation_model_allows_it():
    class UnaggregatedModel(DetectionModel):
        allows_aggregation = False

    table = b"site,wren\na,1\na,0\na,1\nb,0\nb,0\nb,0\n"
    model = build_model(read_survey({"visits": table}, Layout(responses=["wren"])), FitRequest())
    assert aggregate_observations(model).responses[DETECTIONS].tolist() == [[2, 0]]
    model = replace(model, family=replace(model.family, observation_model=UnaggregatedModel()))
    assert aggregate_observations(model).responses[DETECTIONS].tolist() == [[1, 0, 1, 0, 0, 0]]
