"""Saves a fit's adaptation, and restores it for a later fit of the same model, possibly to more data.

A warm start sets only the metric, the partial centring and the initial step size, so it cannot change the
posterior.
"""

from collections.abc import Iterable, Sequence
from hashlib import blake2b
from typing import Any

import numpy as np
from numpy.typing import NDArray

from occupancy_models.design.model import PreparedModel
from occupancy_models.inference.mcmc.initialisation import WarmStart
from occupancy_models.results.stored_fit import WARM_START_PREFIX, StoredFit

# If a larger fraction of the random effects is new, a warm start saves little time.
MAX_NEW_EFFECT_FRACTION = 0.5
# Above either fraction, the stored centring would cost more time than another adaptation window.
STALE_NEW_COORDINATE_FRACTION, STALE_VISIT_CHANGE_FRACTION = 0.05, 0.15


def save_warm_start(model: PreparedModel, warm_start: WarmStart) -> dict[str, NDArray[Any]]:
    """Returns the named arrays to store with the fit."""
    arrays = {
        "positions": warm_start.positions,
        "centring": warm_start.centring,
        "step_size": warm_start.step_size,
        "visits": len(model.visit_subset),
        "keys": _compute_coordinate_keys(model),
    }
    return {WARM_START_PREFIX + name: np.asarray(value) for name, value in arrays.items()}


def load_warm_start(model: PreparedModel, previous_fit: StoredFit) -> WarmStart | None:
    """Aligns the stored warm start with `model`. Returns None if it is absent or incompatible.

    The positions of new levels and species are drawn from a standard normal distribution.
    """
    stored = previous_fit.warm_start_arrays
    if not stored or not model.random_effects:
        return None
    keys, global_count = _compute_coordinate_keys(model), model.global_parameter_count
    order = np.argsort(stored["keys"])
    source_indices = order[np.searchsorted(stored["keys"], keys, sorter=order) % len(order)]
    is_new = stored["keys"][source_indices] != keys
    if is_new[:global_count].any() or is_new[global_count:].mean() > MAX_NEW_EFFECT_FRACTION:
        return None
    positions = stored["positions"][:, source_indices]
    rng = np.random.default_rng(model.request.method.seed)
    positions[:, is_new] = rng.normal(size=(len(positions), is_new.sum()))
    effect_indices = np.maximum(source_indices[global_count:] - global_count, 0)
    centring = stored["centring"][:, effect_indices] * ~is_new[global_count:]
    is_stale = (
        is_new.mean() > STALE_NEW_COORDINATE_FRACTION
        or abs(len(model.visit_subset) / stored["visits"] - 1) > STALE_VISIT_CHANGE_FRACTION
    )
    return WarmStart(positions, centring, float(stored["step_size"]), bool(is_stale))


def _compute_coordinate_keys(model: PreparedModel) -> NDArray[np.uint64]:
    """Hashes the labels of each coordinate. The keys of the global parameters hash the whole model."""
    model_identity = (
        model.request.model.model_dump_json(exclude={"species"}),
        model.coefficient_labels,
        model.global_parameter_count,
    )
    keys = [_hash_labels((model_identity, index) for index in range(model.global_parameter_count))]
    levels_by_name = {
        prepared.random_effects.name: prepared.design.levels
        for _, prepared in model.group_terms
        if prepared.term.has_labelled_levels
    }
    for term_index, effects in enumerate(model.random_effects):
        column_count, species_count, level_count = effects.shape

        # Augmented species and basis weights have no labels, so they are identified by index.
        species_labels = (
            [*model.species, *range(species_count)][:species_count] if species_count > 1 else [""]
        )
        level_labels: Sequence[object] = levels_by_name.get(effects.name) or [
            (level_count, index) for index in range(level_count)
        ]
        column_keys = _hash_labels((term_index, index) for index in range(column_count))
        species_keys = _hash_labels(species_labels)
        level_keys = _hash_labels(zip(level_labels[:level_count]))
        keys.append((column_keys[:, None, None] * species_keys[:, None] * level_keys).ravel())
    return np.concatenate(keys)


def _hash_labels(labels: Iterable[object]) -> NDArray[np.uint64]:
    """Returns odd hashes, so that multiplication modulo 2**64 is invertible and loses no information."""
    digests = b"".join(blake2b(repr(label).encode(), digest_size=8).digest() for label in labels)
    return np.frombuffer(digests, "<u8") | np.uint64(1)
