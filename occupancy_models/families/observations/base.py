"""The interface of observation models, with defaults for a binomial count of detections."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import ClassVar

import numpy as np
from scipy.special import gammaln

from occupancy_models.array_backend import Array, ArrayBackend
from occupancy_models.arrays import FloatArray
from occupancy_models.families.observation_data import DETECTIONS, ObservationData, PredictorValues, Responses
from occupancy_models.families.state_distribution import sample_bernoulli

# Maps the latent state of each visit to the success probability of each of its trials.
SuccessProbabilityFunction = Callable[[Array], FloatArray]


class ObservationKind(StrEnum):
    """The process that generates a response from the latent state."""

    DIRECT = "direct"
    # False negatives occur, but false positives do not.
    IMPERFECT_DETECTION = "imperfect_detection"
    # False positives occur too, but are never confirmed.
    FALSE_POSITIVES = "false_positives"
    # The species is detected if at least one individual is.
    ANY_INDIVIDUAL = "any_individual"


@dataclass(frozen=True)
class ObservationModel[Likelihood](ABC):
    """The distribution of the responses. Instances compare by value, as they key compiled executables."""

    kind: ClassVar[ObservationKind]  # the name that the API reports
    response_names: ClassVar[tuple[str, ...]] = (DETECTIONS,)
    # Whether the likelihood of exchangeable visits depends only on the sums of their responses and trials.
    allows_aggregation: ClassVar[bool] = True
    allows_false_positives: ClassVar[bool] = False
    has_certain_detections: ClassVar[bool] = True  # whether any response can establish presence

    @abstractmethod
    def compute_likelihood(
        self, backend: ArrayBackend, predictors: PredictorValues, observations: ObservationData
    ) -> Likelihood:
        """Return the log-likelihood along the state axis, without `compute_log_normalising_constant`.

        For a finite set of state values, it is a sequence with one (..., states) array per value.
        """

    @abstractmethod
    def build_success_probability(self, predictors: PredictorValues) -> SuccessProbabilityFunction:
        """Return the expected detections per trial, as a function of the latent state."""

    def compute_log_normalising_constant(self, responses: Responses, trials: Array) -> FloatArray:
        """Return, per observation, the term of the log-likelihood that depends on no parameter."""
        return compute_log_binomial_coefficient(trials, responses[DETECTIONS])

    def sample_responses(
        self,
        predictors: PredictorValues,
        observations: ObservationData,
        states: Array,
        success_probability: FloatArray,
        rng: np.random.Generator,
    ) -> Responses:
        """Return (draws, visits) responses for the trials of `observations`, given (draws, states) `states`.

        `success_probability` is the (draws, visits) result of `build_success_probability` at `states`.
        """
        return {DETECTIONS: sample_binomial(observations.trials, success_probability, rng)}

    def enumerate_responses(self, trial_count: int) -> Responses:
        """Return the (outcomes,) responses of every possible outcome of `trial_count` trials."""
        return {DETECTIONS: np.arange(trial_count + 1.0)}

    def count_certain_detections(self, responses: Responses) -> Array:
        """Return, per observation, the number of detections that establish presence."""
        return responses[DETECTIONS]

    def estimate_initial_intercepts(self, responses: Responses) -> dict[str, float]:
        """Return link-scale initial values, by name, for predictors that `responses` estimate directly."""
        return {}


def compute_detection_log_likelihood(
    backend: ArrayBackend, observations: ObservationData, logit: Array
) -> Array:
    """Return the (..., states) log-likelihood for trials that succeed with probability `expit(logit)`."""
    return observations.sum_by_state(
        backend.compute_bernoulli_log_likelihood(
            observations.align_predictor(logit), observations.responses[DETECTIONS], observations.trials
        )
    )


def compute_log_multinomial_coefficient(trials: Array, category_counts: Sequence[Array]) -> FloatArray:
    """Return the elementwise log coefficient of `category_counts`, which sum to `trials`."""
    log_coefficient: FloatArray = gammaln(trials + 1.0) - sum(
        gammaln(counts + 1.0) for counts in category_counts
    )
    return log_coefficient


def compute_log_binomial_coefficient(trials: Array, successes: Array) -> FloatArray:
    return compute_log_multinomial_coefficient(trials, (trials - successes, successes))


def sample_binomial(trials: FloatArray, probabilities: FloatArray, rng: np.random.Generator) -> FloatArray:
    if trials.max(initial=0) <= 1:
        return sample_bernoulli(probabilities * trials, rng)
    return np.asarray(rng.binomial(trials.astype(np.int64), probabilities), np.float64)
