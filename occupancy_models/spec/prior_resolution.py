"""Matches user-specified priors to parameters, and records the prior that each parameter receives."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from pydantic import BaseModel, Field

from occupancy_models.errors import ErrorDetail, InputError, raise_if_errors, suggest_name
from occupancy_models.spec.priors import SCALE_POWERS, DefaultPrior, PriorSpec

ORIGINAL_SCALE_DESCRIPTION = "the coefficient on the original scale"


class ResolvedPrior(BaseModel):
    """The prior that a fit used for one parameter. `stated` is true if the request specified it."""

    on: str
    predictor: str | None
    term: str | None
    group: str | None
    prior: str
    stated: bool
    applies_to: str = Field(description="The quantity that has this distribution.")


@dataclass(frozen=True)
class PriorTarget:
    """Identifies a parameter that a prior can be specified for."""

    predictor: str | None = None
    term: str | None = None  # such as habitat
    name: str | None = None  # such as habitat[forest]
    group: str | None = None


class PriorResolver:
    """Resolves the priors of one model, and tracks which user-specified priors have matched a parameter."""

    def __init__(self, user_priors: Sequence[PriorSpec]) -> None:
        self.resolved_priors: list[ResolvedPrior] = []
        self._user_priors = user_priors
        self._matched_indices: set[int] = set()
        self._queried_targets: list[tuple[Collection[str], PriorTarget]] = []

    def find_prior(self, default: DefaultPrior, *targets: PriorTarget) -> PriorSpec | None:
        """Return the most specific user prior that overrides `default` for any of `targets`, if any."""
        kinds = SCALE_POWERS if default.on in SCALE_POWERS else [default.on]
        self._queried_targets += [(kinds, target) for target in targets]
        matches = [
            (specificity, index)
            for index, prior in enumerate(self._user_priors)
            for target in targets
            if prior.on in kinds and (specificity := _compute_specificity(prior, target)) is not None
        ]
        self._matched_indices |= {index for _, index in matches}
        best_priors = [
            self._user_priors[index] for specificity, index in matches if specificity == max(matches)[0]
        ]
        descriptions = sorted({f"{prior.prior} on the {prior.on}" for prior in best_priors})
        if len(descriptions) > 1:
            target_name = " in ".join(filter(None, [targets[0].name, targets[0].group, targets[0].predictor]))
            message = f"{' and '.join(descriptions)} both apply to {target_name}."
            raise InputError(ErrorDetail(field="model.priors", message=message, advice="Keep one of them."))
        return best_priors[0] if best_priors else None

    def resolve_prior(
        self, default: DefaultPrior, target: PriorTarget, applies_to: str = ORIGINAL_SCALE_DESCRIPTION
    ) -> PriorSpec | None:
        """Record and return the user prior for `target`. If there is none, record `default`."""
        prior = self.find_prior(default, target)
        self.record_resolution(default, target, prior, applies_to)
        return prior

    def record_resolution(
        self, default: DefaultPrior, target: PriorTarget, prior: PriorSpec | None, applies_to: str
    ) -> None:
        """Record `prior` with the description `applies_to`, or `default` if `prior` is None."""
        effective_prior = default if prior is None else DefaultPrior(prior.on, prior.prior, applies_to)
        self.add_resolved_prior(effective_prior, target, is_user_specified=prior is not None)

    def add_resolved_prior(
        self, prior: DefaultPrior, target: PriorTarget, *, is_user_specified: bool
    ) -> None:
        self.resolved_priors.append(
            ResolvedPrior(
                **vars(prior),
                predictor=target.predictor,
                term=target.name,
                group=target.group,
                stated=is_user_specified,
            )
        )

    def check_all_priors_matched(self) -> None:
        raise_if_errors(
            ErrorDetail(
                field=f"model.priors.{index}",
                value=prior.term or prior.group or prior.predictor,
                message=f"This prior matches no {prior.on} in the model.",
                advice=self._suggest_correction(prior),
            )
            for index, prior in enumerate(self._user_priors)
            if index not in self._matched_indices
        )

    def _suggest_correction(self, prior: PriorSpec) -> str:
        predictor_names = _list_distinct_values([target for _, target in self._queried_targets], "predictor")
        if prior.predictor not in (None, *predictor_names):
            return suggest_name(prior.predictor or "", predictor_names)
        targets = [
            target
            for kinds, target in self._queried_targets
            if prior.on in kinds and prior.predictor in (None, target.predictor)
        ]
        if not targets:
            return "Remove the prior."
        if prior.group is not None and not any(
            _compute_specificity(prior, replace(target, term=prior.term)) for target in targets
        ):
            return suggest_name(prior.group, _list_distinct_values(targets, "group"))
        return suggest_name(prior.term or "", _list_distinct_values(targets, "term", "name"))


def _list_distinct_values(targets: Sequence[PriorTarget], *fields: str) -> list[str]:
    return list(filter(None, dict.fromkeys(getattr(target, field) for target in targets for field in fields)))


def _compute_specificity(prior: PriorSpec, target: PriorTarget) -> tuple[int, bool, bool] | None:
    """Return a sort key that ranks by term, then group, then predictor, or None if `prior` does not match."""
    matching_terms = [None, normalise_term_name(target.term), normalise_term_name(target.name)]
    if (
        prior.predictor not in (None, target.predictor)
        or normalise_term_name(prior.group) not in (None, normalise_term_name(target.group))
        or normalise_term_name(prior.term) not in matching_terms
    ):
        return None
    return (
        matching_terms.index(normalise_term_name(prior.term)),
        prior.group is not None,
        prior.predictor is not None,
    )


def normalise_term_name(term: str | None) -> str | None:
    """Remove whitespace and backticks."""
    return term and "".join(term.replace("`", "").split())
