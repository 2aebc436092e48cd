"""Declarative model families. Callers use the capabilities of their parts, never their names."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from typing import Any

from occupancy_models.arrays import FloatArray, IntArray
from occupancy_models.data.survey import CovariateLevel
from occupancy_models.families.observations.base import ObservationModel
from occupancy_models.families.observations.binomial import BinomialModel
from occupancy_models.families.observations.detection import DetectionModel, build_occupancy_jacobian
from occupancy_models.families.observations.false_positive import ConfirmedDetectionModel, FalsePositiveModel
from occupancy_models.families.observations.royle_nichols import RoyleNicholsModel
from occupancy_models.families.states.base import StateProcess
from occupancy_models.families.states.bernoulli import BernoulliProcess
from occupancy_models.families.states.markov import MarkovProcess
from occupancy_models.families.states.none import NoStateProcess
from occupancy_models.families.states.poisson import PoissonProcess

# Maps each predictor's (rows, columns) matrix, and each visit's state index and trial count, to the Jacobian
# of the observable probabilities with respect to the coefficients, or to None if no rank check is needed.
JacobianBuilder = Callable[[Sequence[FloatArray], IntArray, IntArray], FloatArray | None]


class Link(StrEnum):
    LOGIT = "logit"
    LOG = "log"
    CLOGLOG = "cloglog"


class SeasonScope(StrEnum):
    """The seasons of a site whose covariates a predictor reads."""

    VISITED = "visited"
    FIRST = "first"  # the first season of the calendar, visited or not
    TRANSITION_ORIGIN = "left"  # each season from which a transition starts, visited or not


@dataclass(frozen=True)
class PredictorSpec:
    """The declaration of one linear predictor of a family."""

    name: str
    level: CovariateLevel  # the finest level at which its covariates may vary
    description: str
    link: Link = Link.LOGIT
    season_scope: SeasonScope = SeasonScope.VISITED


@dataclass(frozen=True)
class Family[Likelihood = Any]:
    """A state process, an observation model and the linear predictors that they use."""

    name: str
    summary: str
    state_process: StateProcess[Likelihood]
    observation_model: ObservationModel[Likelihood]
    predictors: tuple[PredictorSpec, ...]
    # The number of visits that at least one site-season needs for the predictors to be identifiable.
    min_visit_count: int = 2
    # The link from the first predictor to occupancy probability, if that predictor is not occupancy itself.
    occupancy_link: Link | None = None
    # Two predictors subject to label switching, larger first. Without confirmations the order is enforced.
    ordered_predictors: tuple[str, str] | None = None
    confirmation_variant: Family | None = None
    # The family that describes the first season alone, if the state process spans seasons.
    single_season_variant: Family | None = None
    build_identifiability_jacobian: JacobianBuilder | None = None

    @property
    def predictable_quantities(self) -> dict[str, PredictorSpec]:
        """Each predictor by name, plus occupancy if it is a derived quantity."""
        quantities = {predictor.name: predictor for predictor in self.predictors}
        if self.occupancy_link is None:
            return quantities
        derived = replace(
            self.predictors[0], description=OCCUPANCY_PREDICTOR.description, link=self.occupancy_link
        )
        return quantities | {OCCUPANCY_PREDICTOR.name: derived}

    @property
    def single_season_family(self) -> Family:
        return self.single_season_variant or self

    @property
    def has_ordering_constraint(self) -> bool:
        return self.ordered_predictors is not None and not self.observation_model.has_certain_detections

    def get_ordering_sign(self, predictor_name: str) -> int:
        """Return the sign of `predictor_name` in the ordered predictors' difference, or 0 if not in it."""
        return dict(zip(self.ordered_predictors or (), (1, -1), strict=False)).get(predictor_name, 0)

    @property
    def correlated_intercept_predictors(self) -> tuple[PredictorSpec, ...]:
        """The first state-level and the first visit-level predictor, or () unless the family has both."""
        first_by_is_visit = {spec.level is CovariateLevel.VISIT: spec for spec in reversed(self.predictors)}
        return (first_by_is_visit[False], first_by_is_visit[True]) if len(first_by_is_visit) == 2 else ()


OCCUPANCY_PREDICTOR = PredictorSpec("occupancy", CovariateLevel.SEASON, "A site is occupied in a season.")
DETECTION_PREDICTOR = PredictorSpec(
    "detection", CovariateLevel.VISIT, "The species is detected on a visit to an occupied site."
)

OCCUPANCY_FAMILY = Family(
    name="occupancy",
    summary="Occupancy with imperfect detection, independent between seasons (MacKenzie et al. 2002).",
    state_process=BernoulliProcess(),
    observation_model=DetectionModel(),
    predictors=(OCCUPANCY_PREDICTOR, DETECTION_PREDICTOR),
    build_identifiability_jacobian=build_occupancy_jacobian,
)

DYNAMIC_FAMILY = Family(
    name="dynamic",
    summary="Occupancy changes between seasons by colonisation and extinction (MacKenzie et al. 2003).",
    state_process=MarkovProcess(),
    observation_model=DetectionModel(),
    predictors=(
        PredictorSpec(
            "occupancy",
            CovariateLevel.SEASON,
            "A site is occupied in the first season.",
            season_scope=SeasonScope.FIRST,
        ),
        PredictorSpec(
            "colonisation",
            CovariateLevel.SEASON,
            "An unoccupied site is occupied in the next season.",
            season_scope=SeasonScope.TRANSITION_ORIGIN,
        ),
        PredictorSpec(
            "extinction",
            CovariateLevel.SEASON,
            "An occupied site is unoccupied in the next season.",
            season_scope=SeasonScope.TRANSITION_ORIGIN,
        ),
        DETECTION_PREDICTOR,
    ),
    single_season_variant=OCCUPANCY_FAMILY,
)

BINOMIAL_FAMILY = Family(
    name="binomial",
    summary="Logistic regression of the responses, with no latent state.",
    state_process=NoStateProcess(),
    observation_model=BinomialModel(),
    predictors=(
        PredictorSpec("probability", CovariateLevel.VISIT, "The species is recorded on a visit or trial."),
    ),
    min_visit_count=1,
)

ROYLE_NICHOLS_FAMILY = Family(
    name="royle_nichols",
    summary="Detection probability increases with the abundance at a site (Royle and Nichols 2003).",
    state_process=PoissonProcess(),
    observation_model=RoyleNicholsModel(),
    predictors=(
        PredictorSpec(
            "abundance", CovariateLevel.SEASON, "The mean number of individuals at a site.", Link.LOG
        ),
        PredictorSpec("detection", CovariateLevel.VISIT, "A particular individual is detected on a visit."),
    ),
    occupancy_link=Link.CLOGLOG,
)

_FALSE_POSITIVE_PREDICTOR = PredictorSpec(
    "false_positive", CovariateLevel.VISIT, "The species is reported on a visit to an unoccupied site."
)
CONFIRMATION_PREDICTOR = PredictorSpec(
    "confirmation", CovariateLevel.VISIT, "A detection at an occupied site is confirmed."
)
FALSE_POSITIVE_FAMILY = Family(
    name="false_positive",
    summary="Detections may be false, but are more probable at occupied sites (Royle and Link 2006).",
    state_process=BernoulliProcess(),
    observation_model=FalsePositiveModel(),
    predictors=(OCCUPANCY_PREDICTOR, DETECTION_PREDICTOR, _FALSE_POSITIVE_PREDICTOR),
    min_visit_count=3,
    ordered_predictors=(DETECTION_PREDICTOR.name, _FALSE_POSITIVE_PREDICTOR.name),
    confirmation_variant=Family(
        name="false_positive",
        summary="Detections may be false positives unless they are confirmed (Miller et al. 2011).",
        state_process=BernoulliProcess(),
        observation_model=ConfirmedDetectionModel(),
        predictors=(
            OCCUPANCY_PREDICTOR,
            DETECTION_PREDICTOR,
            _FALSE_POSITIVE_PREDICTOR,
            CONFIRMATION_PREDICTOR,
        ),
        ordered_predictors=(DETECTION_PREDICTOR.name, _FALSE_POSITIVE_PREDICTOR.name),
    ),
)

FAMILIES: dict[str, Family] = {
    family.name: family
    for family in (
        OCCUPANCY_FAMILY,
        DYNAMIC_FAMILY,
        BINOMIAL_FAMILY,
        ROYLE_NICHOLS_FAMILY,
        FALSE_POSITIVE_FAMILY,
    )
}
