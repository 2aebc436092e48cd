"""Survey effort: a visit covariate whose zeros denote missed visits."""

from dataclasses import replace

import numpy as np

from occupancy_models.data.column import TypedColumn
from occupancy_models.data.importers.site_keyed_table import SiteKeyedTable
from occupancy_models.data.importers.visit_table import VisitTable
from occupancy_models.data.observation_set import NOT_RECORDED
from occupancy_models.errors import ErrorDetail, InputError, raise_if_errors

EFFORT_NAME = "effort"


def read_effort(matrix: SiteKeyedTable, columns: list[str]) -> TypedColumn:
    """Parse and concatenate `columns`, shape (columns * rows,). Values must be non-negative numbers."""
    effort = matrix.type_inferrer.parse_columns(*columns)
    if effort.labels is not None:
        is_numeric = np.array([matrix.type_inferrer.is_number(label) for label in effort.labels] + [True])
        is_invalid = ~is_numeric[effort.codes] if not is_numeric.all() else effort.codes == 0
    else:
        is_invalid = effort.values < 0
    advice = "Correct the value, or list it in layout.missing if it is a missing-value code."
    raise_if_errors(
        matrix.build_error_detail(row, columns[column_index], "Effort must be a non-negative number.", advice)
        for column_index, row in np.argwhere(is_invalid.reshape(len(columns), -1)).tolist()
    )
    return effort


def mask_zero_effort_visits(visits: VisitTable, *, is_explicit_effort: bool = False) -> VisitTable:
    """Set the responses of visits with zero effort to NOT_RECORDED.

    Unless `is_explicit_effort`, a covariate named effort may be standardised or coded instead, so the visits
    are kept if effort is negative anywhere, zero everywhere, or zero at a detection.
    """
    effort = next(
        (column for name, column in visits.covariates.items() if name.casefold() == EFFORT_NAME), None
    )
    if effort is None or effort.labels is not None:
        return visits
    is_zero_effort = visits.is_surveyed & (effort.values == 0)
    if not is_zero_effort.any():
        return visits
    source = visits.source
    conflicts = np.argwhere((visits.detections > 0) & is_zero_effort)
    if is_explicit_effort:
        raise_if_errors(
            source.build_error_detail(
                visits.source_rows[visit_index],
                None,
                f"{visits.species[species_index]} was detected on visit "
                f"{visits.visit.format_value(visit_index)}, "
                "which has no effort.",
                "Correct the effort or the detection.",
            )
            for species_index, visit_index in conflicts.tolist()
        )
        if not (visits.is_surveyed & ~is_zero_effort).any():
            raise InputError(
                ErrorDetail(
                    table=EFFORT_NAME, message="Every effort is zero, so there are no surveyed visits."
                )
            )
    elif (
        len(conflicts)
        or (effort.values[visits.is_surveyed] < 0).any()
        or not (visits.is_surveyed & ~is_zero_effort).any()
    ):
        note = (
            f"{source.role}: effort appears to be standardised or coded, "
            f"so the {is_zero_effort.sum()} visits where it is 0 are kept."
        )
        return replace(visits, notes=[*visits.notes, note])
    return replace(
        visits,
        detections=np.where(is_zero_effort, NOT_RECORDED, visits.detections).astype(visits.detections.dtype),
        unsurveyed_reason="zero effort"
        if visits.is_surveyed.all()
        else f"zero effort or {visits.unsurveyed_reason}",
    )
