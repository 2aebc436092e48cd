"""Binary occupancy that changes by colonisation and extinction (MacKenzie et al. 2003)."""

from collections.abc import Sequence
from typing import override

import numpy as np

from occupancy_models.array_backend import NUMPY_BACKEND, Array, ArrayBackend, ArrayPair, expit
from occupancy_models.arrays import FloatArray
from occupancy_models.families.observation_data import PredictorValues
from occupancy_models.families.states.base import BinaryStateProcess, StateKind, StateResolver


class MarkovProcess(BinaryStateProcess):
    """The states of a site form a two-state Markov chain over seasons."""

    kind = StateKind.MARKOV
    spans_seasons = True

    @override
    def compute_log_marginal(
        self, backend: ArrayBackend, predictors: PredictorValues, likelihood: Sequence[Array], unit_count: int
    ) -> Array:
        return backend.logaddexp(*_run_forward_algorithm(backend, predictors, likelihood, unit_count)[0])

    @override
    def _infer_presence(
        self,
        predictors: PredictorValues,
        likelihood: Sequence[FloatArray],
        unit_count: int,
        resolve_state: StateResolver,
    ) -> FloatArray:
        """Smooth or sample backwards from the state after the last season, conditioning each on the next."""
        final_log_joint, (absent, present), (colonisation, extinction) = _run_forward_algorithm(
            NUMPY_BACKEND, predictors, likelihood, unit_count
        )
        states = [resolve_state(expit(final_log_joint[1] - final_log_joint[0]))]
        for season in reversed(range(len(extinction))):
            log_odds = present[season] - absent[season]
            if_next_present = expit(log_odds - colonisation[season])
            if_next_absent = expit(log_odds + extinction[season])
            states.append(resolve_state(if_next_absent + states[-1] * (if_next_present - if_next_absent)))
        return np.concatenate(states[:0:-1], axis=-1)


def _run_forward_algorithm(
    backend: ArrayBackend, predictors: PredictorValues, log_likelihoods: Sequence[Array], unit_count: int
) -> tuple[ArrayPair, ArrayPair, ArrayPair]:
    """Filter the chain. A transition uses its origin season's predictors.

    Return three (absent, present) pairs:

    1. (..., units): the joint log probability of all responses and the state after the last season.
    2. (seasons, ..., units): the joint log probability of the responses so far and of remaining in the state.
    3. (seasons, ..., units): the logit of leaving the state, that is, of colonisation and of extinction.

    The transition after the last season sums to one. Including it avoids slicing the arrays.
    """

    def split_seasons(values: Array) -> Array:
        return backend.xp.moveaxis(values.reshape(*values.shape[:-1], -1, unit_count), -2, 0)

    def advance_season(log_joint: ArrayPair, season_inputs: Sequence[Array]) -> tuple[ArrayPair, ArrayPair]:
        absent, present = log_joint[0] + season_inputs[0], log_joint[1] + season_inputs[1]
        (no_colonisation, colonisation), (persistence, extinction) = map(
            backend.compute_log_weights, season_inputs[2:]
        )
        unchanged = absent + no_colonisation, present + persistence
        return (
            backend.logaddexp(unchanged[0], present + extinction),
            backend.logaddexp(absent + colonisation, unchanged[1]),
        ), unchanged

    transition_logits = split_seasons(predictors["colonisation"]), split_seasons(predictors["extinction"])
    scaled_log_likelihoods = [
        split_seasons(log_likelihood) - backend.compute_log_normaliser(logit)
        for log_likelihood, logit in zip(log_likelihoods, transition_logits, strict=True)
    ]
    initial_logit = predictors["occupancy"][..., :unit_count]
    absent, present = backend.compute_log_weights(initial_logit)
    log_normaliser = backend.compute_log_normaliser(initial_logit)
    initial_log_joint = absent - log_normaliser, present - log_normaliser
    final_log_joint, unchanged_log_joint = backend.scan(
        advance_season, initial_log_joint, (*scaled_log_likelihoods, *transition_logits)
    )
    return final_log_joint, unchanged_log_joint, transition_logits
