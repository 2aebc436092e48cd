"""A completed fit, and its serialised format."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from occupancy_models.results.schema import FitResult, ParameterSummary, Verdict
from occupancy_models.serialisation import ArchiveFormat

FIT_FORMAT = ArchiveFormat("occupancy-fit", version=1, is_compressed=False)
DRAWS_KEY = "draws"  # (chains, draws, parameters), in the order of result.parameters
# For maximum likelihood, (parameters, directions): factors of the estimates' covariance. Each column of the
# block factor represents one independent direction per species or, with a single species, per level.
ERROR_FACTOR_KEY, BLOCK_ERROR_FACTOR_KEY = "errors", "own_errors"
# With data augmentation, (chains, draws, observed and augmented species): community membership indicators.
MEMBERSHIP_KEY = "members"
# (chains, draws, quantities) of the augmented species, ordered like the observed species' in the draws.
AUGMENTED_SPECIES_KEY = "unlisted"
STATISTIC_PREFIX = "statistic_"  # sampler statistics, each of shape (chains, draws)
WARM_START_PREFIX = "tuning_"  # the adaptation state for a refit, if the model has random effects


def get_covariance_factor_key(group_index: int) -> str:
    """Return the array key of a group's covariance factor, of shape (chains, draws, columns, columns).

    `group_index` counts the groups of all predictors.
    """
    return f"root{group_index}"


def get_species_prefix(species_index: int) -> str:
    """Return the prefix of the array keys of an independently fitted species."""
    return f"species{species_index}_"


@dataclass(frozen=True, eq=False)
class StoredFit:
    """A fit's result and arrays. The model and its transform state are in `result.provenance`."""

    result: FitResult
    arrays: dict[str, NDArray[Any]]

    @property
    def draws(self) -> NDArray[Any] | None:
        return self.arrays.get(DRAWS_KEY)

    @property
    def sampler_statistics(self) -> dict[str, NDArray[Any]]:
        return _select_by_prefix(STATISTIC_PREFIX, self.arrays)

    @property
    def warm_start_arrays(self) -> dict[str, NDArray[Any]]:
        return _select_by_prefix(WARM_START_PREFIX, self.arrays)

    @property
    def species_fits(self) -> dict[str, StoredFit]:
        """Without pooling, the fit of each successfully fitted species; otherwise empty."""
        rows_by_species: dict[str | None, list[ParameterSummary]] = {}
        for row in self.result.parameters:
            rows_by_species.setdefault(row.species, []).append(row)
        fits = {}
        for species_index, species_result in enumerate(self.result.by_species or ()):
            if species_result.design is not None:
                findings = [
                    finding
                    for finding in self.result.verdict.findings
                    if finding.species == species_result.species
                ]
                result = self.result.model_copy(
                    update={
                        name: getattr(species_result, name) for name in ("diagnostics", "criteria", "data")
                    }
                    | {
                        "verdict": Verdict(usable=species_result.usable, findings=findings),
                        "parameters": rows_by_species[species_result.species],
                        "by_species": None,
                        "provenance": self.result.provenance.model_copy(
                            update={"design": species_result.design}
                        ),
                    }
                )
                fits[species_result.species] = StoredFit(
                    result, _select_by_prefix(get_species_prefix(species_index), self.arrays)
                )
        return fits

    def concatenate_species_draws(self) -> StoredFit:
        """Return a fit with one array of draws, thinning each species evenly to the smallest draw count."""
        species_draws = [
            fit.arrays[DRAWS_KEY] for fit in self.species_fits.values() if DRAWS_KEY in fit.arrays
        ]
        if not species_draws:
            return self
        draw_count = min(draws.shape[1] for draws in species_draws)
        thinned_draws = [
            draws[:, np.arange(draw_count) * draws.shape[1] // draw_count] for draws in species_draws
        ]
        return StoredFit(self.result, {DRAWS_KEY: np.concatenate(thinned_draws, axis=-1)})

    def to_bytes(self) -> bytes:
        return FIT_FORMAT.write_archive({"result": self.result.model_dump(mode="json")}, self.arrays)

    @classmethod
    def from_bytes(cls, content: bytes) -> StoredFit:
        manifest, arrays = FIT_FORMAT.read_archive(content)
        return cls(FitResult.model_validate(manifest["result"]), arrays)


def _select_by_prefix(prefix: str, arrays: dict[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    return {name.removeprefix(prefix): values for name, values in arrays.items() if name.startswith(prefix)}
