"""Builds the verdict, the outcome of a fit's diagnostic checks, and checks the data and spatial fields."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from occupancy_models.arrays import BoolArray, count_distinct_codes
from occupancy_models.design.identifiability import REPEAT_VISITS_ADVICE, format_insufficient_visits_message
from occupancy_models.design.model import PreparedModel
from occupancy_models.errors import format_list
from occupancy_models.matrices.hsgp_basis import HsgpBasis
from occupancy_models.results.derived_quantities import ParameterLabel
from occupancy_models.results.schema import Finding, ParameterKind, ParameterSummary, Verdict

BLOCKING_CODES = (
    "not_converged",
    "divergences",
    "boundary",
    "not_identified",
    "no_detections",
    "not_fitted",
    "fit_not_usable",
)
# In a community, the estimates of a species detected at fewer sites come mainly from partial pooling.
MIN_DETECTION_SITE_COUNT = 3
# At this ratio of range to resolution, the basis functions still capture 80% of a field's variance.
MIN_RANGE_RESOLUTION_RATIO = 0.7
# Sites are too clustered for a field if they occupy fewer than MIN_CLUSTER_COUNT grid cells whose side is
# CLUSTER_SIZE_FRACTION of the study area's extent.
CLUSTER_SIZE_FRACTION, MIN_CLUSTER_COUNT = 0.05, 8


@dataclass(frozen=True)
class CheckFinding:
    """A finding as a check yields it, before `compute_verdict` decides whether it is blocking."""

    code: str
    message: str
    advice: str
    species: str | None = None


def build_quantity_findings(
    labels: Sequence[ParameterLabel], mask: BoolArray, code: str, message: str, advice: str
) -> Iterator[CheckFinding]:
    """Yield one finding per species with a quantity in `mask`. Their names replace {} in `message`."""
    names_by_species: dict[str | None, list[str]] = {}
    for index in np.flatnonzero(mask).tolist():
        names_by_species.setdefault(labels[index].species, []).append(labels[index].name)
    for species, quantity_names in names_by_species.items():
        yield CheckFinding(code, message.replace("{}", format_list(quantity_names)), advice, species)


def compute_verdict(check_findings: Iterable[CheckFinding], single_species: str | None = None) -> Verdict:
    """Keep the first finding per code and species. `single_species` overrides each finding's species."""
    findings: dict[tuple[str, str | None], Finding] = {}
    for check in check_findings:
        fields = vars(check) | {"species": single_species or check.species}
        findings.setdefault(
            (check.code, fields["species"]), Finding(blocking=check.code in BLOCKING_CODES, **fields)
        )
    return build_verdict(findings.values())


def build_verdict(findings: Iterable[Finding]) -> Verdict:
    """Sort blocking findings first. The fit is usable if there are none."""
    sorted_findings = sorted(findings, key=lambda finding: not finding.blocking)
    return Verdict(usable=not any(finding.blocking for finding in sorted_findings), findings=sorted_findings)


def check_data_support(model: PreparedModel) -> Iterator[CheckFinding]:
    """Yield the findings that follow from the data alone, whatever the estimation method."""
    if not model.detections.any():
        subject = "No species was ever" if model.species_term else "The species was never"
        yield CheckFinding(
            "no_detections",
            f"{subject} detected, so the data cannot distinguish absence from non-detection.",
            "Report it as not detected. Do not report these estimates.",
        )
    if model.max_trials_per_state < model.family.min_visit_count:
        yield CheckFinding(
            "not_identified",
            f"{format_insufficient_visits_message(model)} The estimates are identified only by the "
            "model's functional form, which the data cannot test.",
            REPEAT_VISITS_ADVICE,
        )
    observation_model = model.family.observation_model
    if (
        observation_model.allows_false_positives
        and observation_model.has_certain_detections
        and not model.certain_detections.any()
    ):
        yield CheckFinding(
            "not_identified",
            "No detection is confirmed, so the data cannot distinguish true from false positives.",
            "Omit model.confirmed. The true detection probability is then constrained to exceed the "
            "false-positive probability.",
        )
    for species, detections in zip(model.species, model.detections, strict=True):
        if not model.species_term:
            break
        site_count = count_distinct_codes(model.visit_subset.site_index[detections > 0])
        if site_count < MIN_DETECTION_SITE_COUNT:
            detection_summary = (
                f"detected at only {site_count} of the sites" if site_count else "never detected"
            )
            membership_note = (
                " They also allow for its absence from the community."
                if model.is_augmented and not site_count
                else ""
            )
            yield CheckFinding(
                "rests_on_pooling",
                f"{species} was {detection_summary}, so its estimates come mainly from the other "
                f"species.{membership_note}",
                "State this when you report the estimates.",
                species,
            )


def check_field_resolution(
    model: PreparedModel, parameters: Sequence[ParameterSummary]
) -> Iterator[CheckFinding]:
    """Yield findings for Gaussian processes whose basis cannot resolve the sites or the estimated range."""
    ranges = {
        (row.predictor, row.group): row.median or row.estimate
        for row in parameters
        if row.kind is ParameterKind.RANGE
    }
    for predictor, term in model.group_terms:
        basis, estimated_range = term.design.basis, ranges.get((predictor.name, term.design.name))
        if not isinstance(basis, HsgpBasis) or term.points is None:
            continue
        coordinates = basis.plane.project_points(term.points)
        if (
            len(np.unique((coordinates - basis.low) // (CLUSTER_SIZE_FRACTION * basis.extent), axis=0))
            < MIN_CLUSTER_COUNT
        ):
            message = f"The sites lie in a few tight clusters, and {term.design.name} cannot vary within one."
            yield CheckFinding("unresolved_field", message, "Fit each region separately.")
        if estimated_range is not None and estimated_range < MIN_RANGE_RESOLUTION_RATIO * basis.resolution:
            yield CheckFinding(
                "unresolved_field",
                f"The range of {term.design.name} is about {estimated_range:.3g}, but its "
                f"{basis.basis_size:,} basis functions, the maximum for this fit, resolve only ranges of "
                f"{basis.resolution:.3g} and above. The range is therefore uncertain, and correlation "
                "between nearby sites is partly omitted.",
                "If the sites are clustered, add (1 | cluster), or fit each region separately.",
            )
