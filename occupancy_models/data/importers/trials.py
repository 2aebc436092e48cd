"""Parsing of `layout.trials`: the number of exchangeable visits that each response aggregates."""

from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from occupancy_models.arrays import FloatArray
from occupancy_models.data.importers.site_keyed_table import SiteKeyedTable
from occupancy_models.data.layout import MAX_TRIAL_COUNT
from occupancy_models.data.raw_table import UNNAMED_COLUMN
from occupancy_models.errors import ErrorDetail, InputError, format_list, raise_if_errors


@dataclass(frozen=True, eq=False)
class TrialCounts:
    """The binomial denominators of the responses."""

    columns: list[str]  # empty if `layout.trials` is an integer
    values: FloatArray  # (columns or 1, rows), NaN where missing
    note: str

    def validate_responses(
        self, source: SiteKeyedTable, response_columns: Iterable[str], occasion_count: int
    ) -> None:
        """Require trial columns to be distinct from the responses, and to number 1 or `occasion_count`."""
        raise_if_errors(
            ErrorDetail(
                table=source.role,
                field="layout.responses",
                column=name,
                message="The column contains trials, not detections.",
                advice="Give a range or a list of responses that excludes it.",
            )
            for name in response_columns
            if name in self.columns
        )
        if len(self.values) not in (1, occasion_count):
            alternative = f", or one for each of the {occasion_count} occasions" if occasion_count > 1 else ""
            raise InputError(
                ErrorDetail(
                    table=source.role,
                    field="layout.trials",
                    message=f"The trials have {len(self.columns)} columns ({format_list(self.columns)}).",
                    advice=f"Give a number or one column{alternative}.",
                )
            )


def read_trials(source: SiteKeyedTable, id_columns: Collection[str] = ()) -> TrialCounts | None:
    """Parse `layout.trials`, a constant or a column selector. Return None if it is not set."""
    selector = source.layout.trials
    if selector is None:
        return None
    if isinstance(selector, int):
        note = f"{source.role}: each response is a total over {selector} visits."
        return TrialCounts([], np.full((1, len(source.table)), float(selector)), note)
    columns = source.table.select_columns(selector, "trials")
    raise_if_errors(
        ErrorDetail(
            table=source.role,
            field="layout.trials",
            column=name,
            message="The column contains ids, not trials.",
            advice="Name the column that counts each row's visits, or give a number.",
        )
        for name in columns
        if name in (*id_columns, source.site_column, UNNAMED_COLUMN)
    )
    values = np.empty((len(columns), len(source.table)))
    raise_if_errors(
        error
        for name, out in zip(columns, values, strict=True)
        for error in _parse_trial_column(source, name, out)
    )
    note = f"{source.role}: each response is a total over the number of visits in {format_list(columns)}."
    return TrialCounts(columns, values, note)


def _parse_trial_column(source: SiteKeyedTable, name: str, out: FloatArray) -> Iterator[ErrorDetail]:
    out[:], is_invalid = source.parse_counts(name, label_values={})
    for row in np.flatnonzero(is_invalid | (out > MAX_TRIAL_COUNT)):
        yield source.build_error_detail(
            row,
            name,
            f"Trials must be an integer from 0 to {MAX_TRIAL_COUNT:,}.",
            "Correct the value, or list it in layout.missing if it denotes a missed visit.",
        )
