"""Converts parameter draws to the reported quantities and the auxiliary arrays that analyses need."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from occupancy_models.arrays import FloatArray
from occupancy_models.design.model import PreparedModel
from occupancy_models.results.derived_quantities import ReportedQuantities, compute_covariance_factors
from occupancy_models.results.stored_fit import (
    AUGMENTED_SPECIES_KEY,
    MEMBERSHIP_KEY,
    get_covariance_factor_key,
)

# This cannot collide with a species id, because ids are stripped of whitespace.
AUGMENTED_SPECIES_ID = " "


@dataclass(frozen=True, eq=False)
class DrawRecorder:
    model: PreparedModel
    quantities: ReportedQuantities

    def record_draws(
        self, parameters: FloatArray, rng: np.random.Generator
    ) -> tuple[FloatArray, dict[str, NDArray[Any]]]:
        """Map (..., parameters) to (..., quantities) and the auxiliary arrays of a StoredFit."""
        model = self.model
        auxiliary_arrays: dict[str, NDArray[Any]] = {
            get_covariance_factor_key(index): compute_covariance_factors(
                term.random_effects, model.get_blocks(term.random_effects), parameters
            )
            for index, (_, term) in enumerate(model.group_terms)
        }
        if model.is_augmented:
            membership_probabilities = parameters[..., model.parameter_count :]
            auxiliary_arrays[MEMBERSHIP_KEY] = (
                rng.random(membership_probabilities.shape) < membership_probabilities
            )
            is_augmented = [
                label.species == AUGMENTED_SPECIES_ID for label in self._augmented_quantities.labels
            ]
            auxiliary_arrays[AUGMENTED_SPECIES_KEY] = self._augmented_quantities.compute_values(
                parameters, auxiliary_arrays[MEMBERSHIP_KEY]
            )[..., is_augmented]
        return self.quantities.compute_values(
            parameters, auxiliary_arrays.get(MEMBERSHIP_KEY)
        ), auxiliary_arrays

    @cached_property
    def _augmented_quantities(self) -> ReportedQuantities:
        augmented_count = self.model.total_species_count - len(self.model.species)
        return ReportedQuantities.from_model(
            replace(self.model, species=self.model.species + (AUGMENTED_SPECIES_ID,) * augmented_count)
        )
