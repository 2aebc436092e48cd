"""Compatibility rules for model features, from which validation and the family catalogue both derive."""

from collections.abc import Collection, Iterator
from enum import StrEnum

from pydantic import BaseModel, Field

from occupancy_models.data.survey import CovariateLevel
from occupancy_models.errors import ErrorDetail
from occupancy_models.families.observations.base import ObservationKind
from occupancy_models.families.registry import Family, Link, SeasonScope
from occupancy_models.families.states.base import StateKind
from occupancy_models.spec import priors


class ModelFeature(StrEnum):
    """An optional model component or an inference method."""

    NUTS = "nuts"
    MLE = "mle"
    TRIALS = "trials"
    GROUP_EFFECTS = "group_effects"
    RANDOM_WALK = "random_walk"
    SMOOTH = "smooth"
    FIELD = "field"
    COMMUNITY = "community"
    CORRELATED_INTERCEPTS = "correlated_intercepts"
    TRAITS = "traits"
    AUGMENTATION = "augmentation"
    SHARED_GROUPS = "shared_groups"
    NO_POOLING = "no_pooling"
    SELECTION = "selection"
    CONFIRMATIONS = "confirmations"


# The request field that enables each feature.
FEATURE_REQUEST_FIELDS = {
    ModelFeature.NUTS: "method.name",
    ModelFeature.MLE: "method.name",
    ModelFeature.TRIALS: "layout.trials",
    ModelFeature.GROUP_EFFECTS: "model.formulas",
    ModelFeature.RANDOM_WALK: "model.formulas",
    ModelFeature.SMOOTH: "model.formulas",
    ModelFeature.FIELD: "model.formulas",
    ModelFeature.COMMUNITY: "model.species",
    ModelFeature.CORRELATED_INTERCEPTS: "model.community.correlated_intercepts",
    ModelFeature.TRAITS: "model.formulas",
    ModelFeature.AUGMENTATION: "model.community.max_species",
    ModelFeature.SHARED_GROUPS: "model.community.shared_groups",
    ModelFeature.NO_POOLING: "model.pooling",
    ModelFeature.SELECTION: "model.selection",
    ModelFeature.CONFIRMATIONS: "model.confirmed",
}
COMMUNITY_ONLY_FEATURES = (
    ModelFeature.CORRELATED_INTERCEPTS,
    ModelFeature.TRAITS,
    ModelFeature.AUGMENTATION,
    ModelFeature.SHARED_GROUPS,
)
FEATURE_CONFLICTS = {
    (ModelFeature.NUTS, ModelFeature.MLE): "A fit uses exactly one inference method.",
    (
        ModelFeature.COMMUNITY,
        ModelFeature.NO_POOLING,
    ): "Species are either partially pooled or fitted separately.",
    (ModelFeature.SELECTION, ModelFeature.MLE): "Selection is a prior, and maximum likelihood uses none.",
    (
        ModelFeature.AUGMENTATION,
        ModelFeature.MLE,
    ): "The Laplace approximation fails for species whose community membership is uncertain.",
    (
        ModelFeature.AUGMENTATION,
        ModelFeature.TRAITS,
    ): "The traits of undetected species are unknown.",
}


def _find_unsupported_features(family: Family) -> dict[ModelFeature, str]:
    reasons = {}
    if not family.correlated_intercept_predictors:
        reasons[ModelFeature.CORRELATED_INTERCEPTS] = f"The {family.name} family has only one intercept."
    if family.confirmation_variant is None:
        reasons[ModelFeature.CONFIRMATIONS] = f"The {family.name} family assumes no false positives."
    if family.observation_model.allows_false_positives:
        reasons[ModelFeature.AUGMENTATION] = (
            "With false positives, a detection does not establish that a species is in the community."
        )
    return reasons


def find_conflicts(family: Family, features: Collection[ModelFeature]) -> Iterator[ErrorDetail]:
    """Yield an error for each feature that is unsupported, lacks a prerequisite or excludes another."""
    for feature, reason in _find_unsupported_features(family).items():
        if feature in features:
            yield ErrorDetail(
                field=FEATURE_REQUEST_FIELDS[feature], message=reason, advice="Remove this option."
            )
    for feature in COMMUNITY_ONLY_FEATURES:
        if feature in features and ModelFeature.COMMUNITY not in features:
            message = f"Only a community model supports {feature}."
            yield ErrorDetail(
                field=FEATURE_REQUEST_FIELDS[feature],
                message=message,
                advice="Pool several species, or remove this option.",
            )
    for (first, second), reason in FEATURE_CONFLICTS.items():
        if first in features and second in features:
            advice = "Use the nuts method." if second is ModelFeature.MLE else "Remove one of the two."
            message = f"A fit cannot combine {first} and {second}. {reason}"
            yield ErrorDetail(field=FEATURE_REQUEST_FIELDS[first], message=message, advice=advice)


class PredictorInfo(BaseModel):
    """A linear predictor of a family, which takes one formula."""

    name: str
    meaning: str = Field(description="The event whose probability is modelled, or the modelled mean.")
    link: Link
    level: CovariateLevel = Field(description="The finest level at which its covariates may vary.")
    seasons: SeasonScope = Field(description="The seasons of a site whose covariates it uses.")
    needs: list[ModelFeature]


class FeatureInfo(BaseModel):
    """A supported feature, with its prerequisites and conflicts."""

    name: ModelFeature
    field: str = Field(description="The request field that enables the feature.")
    needs: list[ModelFeature]
    not_with: dict[ModelFeature, str] = Field(description="Incompatible features, each with the reason.")


class FamilyInfo(BaseModel):
    """A model family, with its predictors, default priors and supported features."""

    name: str
    summary: str
    state: StateKind
    observation: ObservationKind
    formulas: list[PredictorInfo]
    default_priors: list[priors.DefaultPrior]
    combines_with: list[FeatureInfo]
    refuses: dict[ModelFeature, str] = Field(description="Unsupported features, each with the reason.")


def describe_family(family: Family) -> FamilyInfo:
    unsupported_features = _find_unsupported_features(family)
    return FamilyInfo(
        name=family.name,
        summary=family.summary,
        state=family.state_process.kind,
        observation=family.observation_model.kind,
        formulas=[
            PredictorInfo(
                name=spec.name,
                meaning=spec.description,
                link=spec.link,
                level=spec.level,
                seasons=spec.season_scope,
                needs=[] if spec in family.predictors else [ModelFeature.CONFIRMATIONS],
            )
            for spec in (family.confirmation_variant or family).predictors
        ],
        default_priors=[value for value in vars(priors).values() if isinstance(value, priors.DefaultPrior)],
        combines_with=[
            FeatureInfo(
                name=feature,
                field=FEATURE_REQUEST_FIELDS[feature],
                needs=[ModelFeature.COMMUNITY] if feature in COMMUNITY_ONLY_FEATURES else [],
                not_with={
                    second if first is feature else first: reason
                    for (first, second), reason in FEATURE_CONFLICTS.items()
                    if feature in (first, second)
                },
            )
            for feature in ModelFeature
            if feature not in unsupported_features
        ],
        refuses=unsupported_features,
    )
