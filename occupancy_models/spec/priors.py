"""User-specified priors and the default priors."""

from dataclasses import dataclass
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationInfo, field_validator, model_validator

from occupancy_models.spec.distributions import DISTRIBUTION_PARAMETERS, Distribution, DistributionSignatures
from occupancy_models.spec.formula import INTERCEPT

PriorKind = Literal[
    "intercept", "slope", "sd", "variance", "precision", "rate", "effects", "correlation", "range"
]

# The parameterisations of a random-effect scale, each with the exponent that converts it to that scale.
SCALE_POWERS = {"sd": 1.0, "variance": 0.5, "precision": -0.5, "rate": -1.0}
SIGNATURES_BY_PRIOR_KIND: dict[str, DistributionSignatures] = {
    "effects": {"normal": (), "laplace": (), "student_t": ("df",)},
    "correlation": {"lkj": ("eta",)},
}
SLAB_PRECISION_SIGNATURES: DistributionSignatures = {
    name: DISTRIBUTION_PARAMETERS[name] for name in ("gamma", "exponential")
}


@dataclass(frozen=True)
class DefaultPrior:
    """A prior of the kind `on`, in Stan syntax, with a description of the quantity that it applies to."""

    on: str
    prior: str
    applies_to: str

    @property
    def distribution(self) -> Distribution:
        return Distribution.from_text(
            self.prior, SIGNATURES_BY_PRIOR_KIND.get(self.on, DISTRIBUTION_PARAMETERS)
        )


# Uniform on the probability scale.
DEFAULT_INTERCEPT_PRIOR = DefaultPrior(
    "intercept", "logistic(0, 1)", "the linear predictor at the column means"
)
DEFAULT_SLOPE_PRIOR = DefaultPrior(
    "slope", "normal(0, 2.5)", "the slope per standard deviation of the orthogonalised column"
)
DEFAULT_SD_PRIOR = DefaultPrior(
    "sd",
    "half_normal(2.5)",
    "the random effects at the covariate means, with slopes per standard deviation of the column",
)
DEFAULT_RANDOM_WALK_SD_PRIOR = DefaultPrior(
    "sd", "half_normal(1)", "the random-walk increment between consecutive seasons"
)
DEFAULT_SMOOTH_SD_PRIOR = DefaultPrior(
    "sd", "half_normal(1.5)", "the deviation of a smooth term from its linear component"
)
DEFAULT_FIELD_SD_PRIOR = DefaultPrior("sd", "half_normal(2)", "the spatial field, across the sites")
DEFAULT_RANGE_PRIOR = DefaultPrior(
    "range", "inverse_gamma(2, 0.3)", "the spatial range divided by the length of the study area"
)
DEFAULT_RANDOM_EFFECT_PRIOR = DefaultPrior("effects", "normal", "the distribution of the random effects")
DEFAULT_CORRELATION_PRIOR = DefaultPrior(
    "correlation", "lkj(2)", "the correlation matrix of the random effects"
)
DEFAULT_SLAB_PRIOR = DefaultPrior(
    "slab_precision",
    "gamma(2, 2)",
    "the common precision of the included slopes, per standard deviation of each column",
)
DEFAULT_MEMBERSHIP_PRIOR = DefaultPrior(
    "membership", "uniform(0, 1)", "the proportion of max_species that belongs to the community"
)

# Under an ordering constraint, the larger predictor must exceed the smaller by this difference, averaged over
# visits. Below it the prior decays as a normal density, because a hard boundary would cause divergences.
MIN_ORDERING_DIFFERENCE, ORDERING_PENALTY_SD = 0.2, 0.05


class PriorSpec(BaseModel):
    """A prior on the original scale of the formula's coefficients.

    The most specific matching prior applies. A prior that matches no parameter is rejected.
    """

    model_config = ConfigDict(extra="forbid")

    on: PriorKind = Field(
        description="An `intercept` or `slope` (in a community, its mean); the `sd`, `variance`, `precision` "
        "or `rate` of species or group random effects; the distribution of those `effects`; their "
        "`correlation`; or the `range` of a spatial field."
    )
    prior: str = Field(
        max_length=200, description="In Stan syntax, such as `normal(0, 1.5)` (mean, standard deviation)."
    )
    predictor: str | None = Field(None, max_length=200)
    term: str | None = Field(None, max_length=4000, description="A whole term, or one of its coefficients.")
    group: str | None = Field(
        None, max_length=4000, description="A grouping as written in the formula, or `species`."
    )

    @property
    def distribution(self) -> Distribution:
        return Distribution.from_text(
            self.prior, SIGNATURES_BY_PRIOR_KIND.get(self.on, DISTRIBUTION_PARAMETERS)
        )

    @field_validator("prior")
    @classmethod
    def _normalise_distribution(cls, text: str, info: ValidationInfo) -> str:
        if "on" not in info.data:
            return text
        return str(
            Distribution.from_text(
                text, SIGNATURES_BY_PRIOR_KIND.get(info.data["on"], DISTRIBUTION_PARAMETERS)
            )
        )

    @model_validator(mode="after")
    def _check_consistent_with_kind(self) -> Self:
        if self.on == "intercept" and self.term not in (None, INTERCEPT):
            raise ValueError(f'A prior with term="{self.term}" requires "on": "slope".')
        if self.on in ("intercept", "slope") and self.group is not None:
            raise ValueError(
                f'A prior with group="{self.group}" must be on random effects, as with "on": "sd".'
            )
        if self.on in (*SCALE_POWERS, "range") and self.distribution.support[1] <= 0:
            raise ValueError(f"The {self.on} must be positive, but {self.prior} has no positive support.")
        return self
