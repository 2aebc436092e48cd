"""The interface through which observation models read responses, independent of their memory layout."""

from collections.abc import Mapping
from typing import Protocol

from occupancy_models.array_backend import Array

# Linear predictor values on the link scale, by predictor name.
PredictorValues = Mapping[str, Array]
# One array of values by observation for each response that an observation model declares, by name.
Responses = Mapping[str, Array]
# The primary response: the number of trials on which the species was recorded.
DETECTIONS = "detections"


class ObservationData(Protocol):
    """Response counts by observation, which is one or more exchangeable visits with the same latent state."""

    @property
    def responses(self) -> Responses: ...

    @property
    def trials(self) -> Array: ...

    @property
    def detected(self) -> Array:
        """The (..., states) mask of states with at least one detection."""

    def align_predictor(self, predictor: Array) -> Array:
        """Reshape a visit-level predictor to the shape of the observations."""

    def broadcast_states(self, state_values: Array) -> Array:
        """Broadcast (..., states) values to the shape of the observations."""

    def sum_by_state(self, observation_values: Array) -> Array:
        """Sum per-observation values to (..., states)."""
