"""The schema of a fit's result. These models are also the API's response bodies."""

from enum import StrEnum
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from occupancy_models.design.visit_selection import DroppedRow
from occupancy_models.matrices.model_matrix import POOLED_KEY, FitTransformState, PredictorDesign
from occupancy_models.spec.prior_resolution import ResolvedPrior

# JSON has no NaN: an undefined statistic is null.
FiniteOrNull = Annotated[
    float | None, AfterValidator(lambda value: value if value is not None and np.isfinite(value) else None)
]


class ResponseModel(BaseModel):
    model_config = ConfigDict(json_schema_serialization_defaults_required=True)


class ParameterKind(StrEnum):
    COEFFICIENT = "coefficient"  # in a community model, the community mean
    SPECIES = "species"  # a species' coefficient: the community mean plus its deviation
    EFFECT = "effect"  # a random effect or a basis weight
    SD = "sd"
    CORRELATION = "correlation"
    RANGE = "range"  # of a spatial field
    INCLUSION = "inclusion"
    TOTAL_SPECIES = "total_species"


class ParameterSummary(ResponseModel):
    """The estimate of one parameter, on the link scale of its predictor."""

    name: str = Field(description="Also the name of its column in the draws.")
    kind: ParameterKind
    predictor: str | None
    term: str | None
    species: str | None
    group: str | None = None
    level: str | None = None
    estimate: FiniteOrNull = Field(description="The posterior mean, or the maximum likelihood estimate.")
    sd: FiniteOrNull = Field(description="The posterior standard deviation, or the standard error.")
    lower: FiniteOrNull
    upper: FiniteOrNull
    median: FiniteOrNull = None
    rhat: FiniteOrNull = None
    ess_bulk: FiniteOrNull = None
    ess_tail: FiniteOrNull = None
    mcse: FiniteOrNull = None
    z: FiniteOrNull = None
    p_value: FiniteOrNull = None


class Finding(ResponseModel):
    code: str
    species: str | None
    blocking: bool = Field(description="Whether the finding makes the fit unusable.")
    message: str
    advice: str


class Verdict(ResponseModel):
    usable: bool
    findings: list[Finding]


class SamplerDiagnostics(ResponseModel):
    max_rhat: FiniteOrNull
    min_ess_bulk: FiniteOrNull
    min_ess_tail: FiniteOrNull
    divergences: int
    chains: int
    draws: int = Field(
        description="Retained draws per chain. More than requested if convergence required it."
    )
    thin: int = Field(
        description="Iterations per retained draw. Above 1 only in a long run of a large model."
    )
    warmup: int
    target_accept: float
    step_size: FiniteOrNull
    mean_accept: FiniteOrNull
    gradients_per_draw: float
    max_tree_depth: int
    draws_at_max_tree_depth: int
    adaptations: int = Field(description="The number of times that the sampler was adapted.")
    inherited_tuning: bool = Field(
        description="Whether the sampler was warm-started from a schedule's previous fit."
    )


class OptimiserDiagnostics(ResponseModel):
    starts: int
    starts_at_maximum: int
    max_gradient: FiniteOrNull


Diagnostics = SamplerDiagnostics | OptimiserDiagnostics


class InformationCriteria(ResponseModel):
    log_likelihood: FiniteOrNull
    parameters: int
    aic: FiniteOrNull
    aicc: FiniteOrNull = Field(description="The sample size is the number of sites.")


class DataSummary(ResponseModel):
    species: int
    sites: int
    visits: int
    detections: int
    sites_with_detection: int
    dropped: list[DroppedRow]
    notes: list[str]


class SpeciesResult(ResponseModel):
    """The result for an independently fitted species. The optional fields are null if its fit failed."""

    species: str
    usable: bool
    diagnostics: Diagnostics | None = None
    criteria: InformationCriteria | None = None
    data: DataSummary | None = None
    design: dict[str, PredictorDesign] | None = None


class Provenance(ResponseModel):
    fingerprint: str
    # Plain JSON, so that a stored result still loads if request validation becomes stricter.
    model: dict[str, Any] = Field(description="The requested model, with all defaults resolved.")
    method: dict[str, Any]
    where: dict[str, Any]
    missing: str
    interval: float
    design: dict[str, PredictorDesign] = Field(description="Without pooling, this is in `by_species`.")
    priors: list[ResolvedPrior]
    seed: int
    versions: dict[str, str]
    device: str
    executables_built: int = Field(
        description="The number of executables compiled, or loaded from the disk cache, during this fit."
    )


class FitResult(ResponseModel):
    version: Literal[1] = 1
    verdict: Verdict
    parameters: list[ParameterSummary]
    diagnostics: Diagnostics = Field(
        description="Without pooling, the worst value of each diagnostic across species."
    )
    criteria: InformationCriteria | None
    data: DataSummary
    by_species: list[SpeciesResult] | None = Field(
        None, description="Per-species results, with `pooling: none`."
    )
    provenance: Provenance
    timings: dict[str, float] = Field(description="Seconds spent in each phase.")

    @property
    def transform_state(self) -> FitTransformState:
        designs = {result.species: result.design or {} for result in self.by_species or ()} or {
            POOLED_KEY: self.provenance.design
        }
        return {
            fit_key: {name: design.frozen for name, design in predictor_designs.items()}
            for fit_key, predictor_designs in designs.items()
        }
