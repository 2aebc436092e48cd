"""Builds a stored fit from the estimates, the verdict and the provenance."""

import platform
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from functools import cache
from importlib.metadata import version
from typing import Any

import numpy as np
from numpy.typing import NDArray

from occupancy_models.arrays import FloatArray, count_distinct_codes
from occupancy_models.design.model import PreparedModel, SeparateModels
from occupancy_models.results.checks.verdict import (
    CheckFinding,
    build_verdict,
    check_data_support,
    check_field_resolution,
    compute_verdict,
)
from occupancy_models.results.estimates import EstimationOutput
from occupancy_models.results.schema import DataSummary, Diagnostics, FitResult, Provenance, SpeciesResult
from occupancy_models.results.stored_fit import StoredFit, get_species_prefix
from occupancy_models.spec.request import FitRequest, NutsOptions

PROVENANCE_PACKAGES = ("occupancy", "jax", "jaxlib", "numpyro", "numpy", "scipy")
# Reductions of independently fitted species' diagnostics to the worst case. The default is np.max.
DIAGNOSTIC_REDUCERS: dict[str, Callable[[FloatArray], np.float64]] = {
    "divergences": np.sum,
    "draws_at_max_tree_depth": np.sum,
    **dict.fromkeys(
        ["min_ess_bulk", "min_ess_tail", "draws", "step_size", "mean_accept", "starts_at_maximum"], np.min
    ),
}


def build_stored_fit(
    model: PreparedModel,
    estimates: EstimationOutput,
    device: str,
    executable_count: int,
    timings: dict[str, float],
) -> StoredFit:
    request = model.request
    result = FitResult(
        verdict=compute_verdict(
            [
                *check_data_support(model),
                *estimates.findings,
                *check_field_resolution(model, estimates.parameters),
            ],
            None if model.species_term else model.species[0],
        ),
        parameters=estimates.parameters,
        diagnostics=estimates.diagnostics,
        criteria=estimates.criteria,
        data=_summarise_data([model]),
        provenance=Provenance(
            fingerprint=model.visit_subset.survey.fingerprint,
            design={predictor.name: predictor.design for predictor in model.predictors},
            priors=model.resolved_priors if isinstance(request.method, NutsOptions) else [],
            seed=request.method.seed,
            versions=_get_package_versions(),
            device=device,
            executables_built=executable_count,
            **_dump_request_fields(request),
        ),
        timings=timings,
    )
    return StoredFit(result, estimates.arrays)


def merge_species_fits(
    separate_models: SeparateModels, outcomes: Mapping[str, StoredFit | Exception]
) -> StoredFit:
    """Merge independently fitted species into one fit. At least one of `outcomes` must be a fit."""
    fits = {species: outcome for species, outcome in outcomes.items() if isinstance(outcome, StoredFit)}
    results = [fit.result for fit in fits.values()]
    by_species, findings = [], []
    arrays: dict[str, NDArray[Any]] = {}
    for index, (species, outcome) in enumerate(outcomes.items()):
        if isinstance(outcome, StoredFit):
            species_result = outcome.result
            findings += species_result.verdict.findings
            copied_fields = {
                name: getattr(species_result, name) for name in ("diagnostics", "criteria", "data")
            }
            by_species.append(
                SpeciesResult(
                    species=species,
                    usable=species_result.verdict.usable,
                    design=species_result.provenance.design,
                    **copied_fields,
                )
            )
            arrays |= {get_species_prefix(index) + name: values for name, values in outcome.arrays.items()}
        else:
            advice = "Fit the species separately with a simpler model, or exclude it."
            findings += compute_verdict(
                [CheckFinding("not_fitted", f"The species could not be fitted. {outcome}", advice)], species
            ).findings
            by_species.append(SpeciesResult(species=species, usable=False))
    timings: Counter[str] = Counter()
    for species_result in results:
        timings.update(species_result.timings)
    provenance = _dump_request_fields(separate_models.request) | {
        "design": {},
        "executables_built": sum(species_result.provenance.executables_built for species_result in results),
    }
    models = [
        model
        for species, model in separate_models.models.items()
        if species in fits and isinstance(model, PreparedModel)
    ]
    result = FitResult(
        verdict=build_verdict(findings),
        parameters=[row for species_result in results for row in species_result.parameters],
        diagnostics=_merge_diagnostics([species_result.diagnostics for species_result in results]),
        criteria=None,
        data=_summarise_data(models),
        by_species=by_species,
        provenance=results[0].provenance.model_copy(update=provenance),
        timings=dict(timings),
    )
    return StoredFit(result, arrays)


def _summarise_data(models: Sequence[PreparedModel]) -> DataSummary:
    survey = models[0].visit_subset.survey
    is_used, has_detection = np.zeros((2, len(survey.visit_site_index)), dtype=bool)
    for model in models:
        is_used[model.visit_subset.visit_indices] = True
        has_detection[model.visit_subset.visit_indices] |= model.detections.any(axis=0)
    return DataSummary(
        species=sum(len(model.species) for model in models),
        sites=count_distinct_codes(survey.visit_site_index[is_used]),
        visits=int(is_used.sum() if survey.trials is None else survey.trials[is_used].sum()),
        detections=sum(int(model.detections.sum()) for model in models),
        sites_with_detection=count_distinct_codes(survey.visit_site_index[has_detection]),
        dropped=list(dict.fromkeys(row for model in models for row in model.dropped_rows)),
        notes=list(dict.fromkeys(note for model in models for note in model.notes)),
    )


def _merge_diagnostics(species_diagnostics: Sequence[Diagnostics]) -> Diagnostics:
    columns = {
        name: np.array([getattr(diagnostics, name) for diagnostics in species_diagnostics], dtype=float)
        for name in vars(species_diagnostics[0])
    }
    return type(species_diagnostics[0]).model_validate(
        {name: DIAGNOSTIC_REDUCERS.get(name, np.max)(values).item() for name, values in columns.items()}
    )


def _dump_request_fields(request: FitRequest) -> dict[str, Any]:
    return request.model_dump(mode="json", include=set(Provenance.model_fields))


@cache
def _get_package_versions() -> dict[str, str]:
    return {"python": platform.python_version()} | {
        package: version(package) for package in PROVENANCE_PACKAGES
    }
