"""The schema of a fit request. These models are also the API's request bodies."""

from typing import Annotated, Literal, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    FiniteFloat,
    StrictBool,
    StringConstraints,
    field_validator,
    model_validator,
)

from occupancy_models.errors import suggest_name
from occupancy_models.families.registry import FAMILIES, Family
from occupancy_models.spec.distributions import MAX_PARAMETER_MAGNITUDE, MIN_POSITIVE_PARAMETER, Distribution
from occupancy_models.spec.formula import parse_formula
from occupancy_models.spec.priors import SLAB_PRECISION_SIGNATURES, PriorSpec


class StrictModel(BaseModel):
    model_config = ConfigDict(extra="forbid")


def _validate_formula(text: str) -> str:
    parse_formula(text)
    return text


def _coerce_to_list(value: object) -> object:
    """Accept a single string, because R's jsonlite serialises a vector of length one as a scalar."""
    return [value] if isinstance(value, str) else value


BoundedString = Annotated[str, StringConstraints(max_length=500)]
Seed = Annotated[int, Field(ge=0, lt=2**53, description="The random seed. Equal seeds give equal results.")]


NameList = Annotated[list[BoundedString], BeforeValidator(_coerce_to_list), Field(min_length=1)]


def _normalise_slab_precision(text: str) -> str:
    return str(Distribution.from_text(text, SLAB_PRECISION_SIGNATURES))


class CommunitySpec(StrictModel):
    """Options of a community model, in which each species' coefficients vary around community means."""

    correlated_intercepts: bool = Field(
        False, description="Whether the species' occupancy and detection intercepts are correlated."
    )
    max_species: int | None = Field(
        None,
        ge=2,
        description="Estimates `total_species` by data augmentation, adding undetected species up to this "
        "total.",
    )
    shared_groups: Annotated[list[BoundedString], BeforeValidator(_coerce_to_list)] = Field(
        [], description="Groups whose random effects all species share. By default they are species-specific."
    )


class SelectionSpec(StrictModel):
    """Spike-and-slab variable selection: a term's slopes are zero, or normal with a common precision."""

    predictor: BoundedString | Annotated[list[BoundedString], Field(min_length=1)] | None = Field(
        None, description="The predictor or predictors under selection. By default all."
    )
    terms: NameList | None = Field(
        None, description="The candidate terms, which may be excluded. By default all."
    )
    inclusion: float = Field(0.5, gt=0, lt=1, description="The prior probability that a term is included.")
    slab_precision: (
        Annotated[BoundedString, AfterValidator(_normalise_slab_precision)]
        | Annotated[float, Field(ge=MIN_POSITIVE_PARAMETER, le=MAX_PARAMETER_MAGNITUDE)]
        | None
    ) = Field(None, description="A number or `gamma(shape, rate)`, for slopes on the original scale.")


class ModelSpec(StrictModel):
    """The family, species, formulas and priors of a model."""

    family: BoundedString = Field("occupancy", examples=list(FAMILIES))
    species: NameList | None = Field(None, description="The species to fit. By default all in the dataset.")
    pooling: Literal["partial", "none"] = Field(
        "partial", description="`partial` fits several species as a community. `none` fits each separately."
    )
    community: CommunitySpec = Field(default_factory=CommunitySpec)
    selection: SelectionSpec | None = None
    formulas: dict[BoundedString, Annotated[str, AfterValidator(_validate_formula)]] = Field(
        {}, description="Maps each predictor name to its formula. An omitted formula is `~ 1`."
    )
    priors: list[PriorSpec] = Field([], max_length=1000)
    confirmed: BoundedString | dict[BoundedString, BoundedString] | None = Field(
        None,
        description="For false positives: the column that is 1 where a detection is certain. For several "
        "species, an object that maps each species to its column.",
    )

    @property
    def resolved_family(self) -> Family:
        """The named family, or its confirmation variant if `confirmed` is set."""
        family = FAMILIES[self.family]
        return family if self.confirmed is None else family.confirmation_variant or family

    @field_validator("family")
    @classmethod
    def _validate_family(cls, name: str) -> str:
        if name not in FAMILIES:
            raise ValueError(f"There is no family '{name}'. {suggest_name(name, list(FAMILIES))}")
        return name

    @model_validator(mode="after")
    def _fill_default_formulas(self) -> Self:
        predictor_names = [predictor.name for predictor in self.resolved_family.predictors]
        variant = self.resolved_family.confirmation_variant
        for name in self.formulas:
            if name not in predictor_names and variant and name in variant.predictable_quantities:
                raise ValueError(f"A formula for {name} requires model.confirmed to name a column.")
            if name not in predictor_names:
                raise ValueError(
                    f"The {self.family} family has no formula '{name}'. {suggest_name(name, predictor_names)}"
                )
        self.formulas = {name: self.formulas.get(name, "~ 1") for name in predictor_names}
        return self


MIN_CHAIN_COUNT = 4


class NutsOptions(StrictModel):
    """Samples the posterior with the No-U-Turn Sampler."""

    name: Literal["nuts"] = "nuts"
    chains: Annotated[int, Field(ge=1, le=256)] | None = Field(
        None, description="The number of chains. By default 4, or up to 32 on a GPU."
    )
    draws: int = Field(
        1000,
        ge=10,
        le=1_000_000,
        description="Draws per chain. More are taken if the diagnostics require them.",
    )
    warmup: int = Field(100, ge=20, le=100_000, description="Iterations of step-size adaptation.")
    target_accept: Annotated[float, Field(ge=0.5, le=0.999)] | None = Field(
        None,
        description="The target acceptance probability. By default 0.6, or 0.8 with random effects or "
        "variable selection. It is increased if transitions diverge.",
    )
    extra_seconds: Annotated[FiniteFloat, Field(ge=0)] | None = Field(
        None,
        description="The time budget for further sampling and adaptation if the first attempt is not usable. "
        "By default 120, or three times the duration of the first attempt if that is longer.",
    )
    seed: Seed = 1


class MleOptions(StrictModel):
    """Maximum likelihood, with Wald confidence intervals."""

    name: Literal["mle"]
    starts: Annotated[int, Field(ge=1, le=200)] | None = Field(
        None,
        description="The number of initial values for the optimiser. By default 8, or 3 with random effects. "
        "Five times as many are used if they reach different optima.",
    )
    seed: Seed = 1


def _fill_default_method_name(method: object) -> object:
    return {"name": "nuts"} | method if isinstance(method, dict) else method


class ValueRange(StrictModel):
    """A closed interval: both bounds are inclusive."""

    min: FiniteFloat | None = None
    max: FiniteFloat | None = None


FilterValue = StrictBool | FiniteFloat | BoundedString


class FitRequest(StrictModel):
    where: dict[
        BoundedString, FilterValue | Annotated[list[FilterValue], Field(min_length=1)] | ValueRange
    ] = Field(
        {},
        description="Filters rows before covariates are scaled. Maps a column to a value, a list of values "
        "or a range.",
    )
    missing: Literal["refuse", "drop"] = Field(
        "refuse",
        description="Whether a missing value of a model covariate rejects the request or drops the row.",
    )
    model: ModelSpec = Field(default_factory=ModelSpec)
    method: Annotated[
        NutsOptions | MleOptions, Field(discriminator="name"), BeforeValidator(_fill_default_method_name)
    ] = Field(default_factory=NutsOptions)
    interval: float = Field(
        0.95, ge=0.01, le=0.9999, description="The level of each credible or confidence interval."
    )

    @model_validator(mode="after")
    def _check_method_supports_priors(self) -> Self:
        if self.model.priors and isinstance(self.method, MleOptions):
            raise ValueError(
                "Maximum likelihood uses no priors. Remove model.priors, or use the nuts method."
            )
        return self
