"""Encounter histories with frequencies: the representation common to PRESENCE and MARK files."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa

from occupancy_models.arrays import IntArray
from occupancy_models.data.layout import Layout
from occupancy_models.data.raw_table import RawTable
from occupancy_models.errors import ErrorDetail, InputError, raise_if_errors
from occupancy_models.limits import Limits

FREQUENCY_PATTERN = re.compile(r"([0-9]{1,12})(\.0*)?")


def build_occasion_names(occasion_count: int, name: str = "survey") -> list[str]:
    return [f"{name}[{index + 1}]" for index in range(occasion_count)]


@dataclass(frozen=True)
class EncounterHistories:
    """The histories of a file, before each is replicated by its frequency (a number of sites)."""

    role: str
    line_numbers: Sequence[int]
    occasion_count: int
    columns: Sequence[tuple[str, Sequence[str]]]  # (name, cells), with the occasion columns first
    frequencies: Sequence[str] | None
    site_names: Sequence[str]
    layout_fields: dict[str, Any]  # the layout fields that the file determines
    notes: list[str]

    def to_table(self, limits: Limits) -> RawTable:
        """Return a table with one row per site, repeating each history by its frequency."""
        frequencies = self._parse_frequencies()
        limits.check_table_size(self.role, int(frequencies.sum()), len(self.columns))
        header = [name for name, _ in self.columns]
        cells = [pa.array(values, pa.string()) for _, values in self.columns]
        site_names, notes = self.site_names, list(self.notes)
        if len(set(filter(None, site_names))) == len(frequencies) and (frequencies == 1).all():
            # The id column has an empty name, so that it cannot collide with a covariate.
            header, cells = ["", *header], [pa.array(site_names, pa.string()), *cells]
        elif any(site_names):
            notes.append("site names are missing or not unique, so they are not used")
        if (frequencies != 1).any():
            notes.append(
                f"{len(frequencies)} histories are expanded by their frequencies to {frequencies.sum()} sites"
            )
        table = RawTable.from_columns(self.role, header, cells, first_row_number=0)
        line_numbers = np.array(self.line_numbers)[table.row_numbers]
        return (
            replace(table, row_numbers=line_numbers)
            .take_rows(np.repeat(np.arange(len(table)), frequencies[table.row_numbers]))
            .append_notes(*notes)
        )

    def merge_layout(self, layout: Layout) -> Layout:
        """Add the file's fields to `layout`, whose `responses` may only name the species: `{"weta": "*"}`."""
        requested_responses = layout.responses
        if requested_responses is not None and not (
            isinstance(requested_responses, dict) and list(requested_responses.values()) == ["*"]
        ):
            advice = 'Omit it, or name the species as {"NAME": "*"}.'
            raise InputError(
                ErrorDetail(
                    field="layout.responses",
                    message="layout.responses cannot select columns, "
                    "because the file format defines the histories.",
                    advice=advice,
                )
            )
        responses = {
            next(iter(requested_responses or ["species"])): build_occasion_names(self.occasion_count)
        }
        visit_covariates = self.layout_fields.get("visit_covariates", {}) | layout.visit_covariates
        file_fields = {} if layout.occasions_per_season else self.layout_fields
        return layout.model_copy(
            update=file_fields | {"responses": responses, "visit_covariates": visit_covariates}
        )

    def _parse_frequencies(self) -> IntArray:
        matches = [
            FREQUENCY_PATTERN.fullmatch(text.strip())
            for text in self.frequencies or ["1"] * len(self.line_numbers)
        ]
        raise_if_errors(
            ErrorDetail(
                table=self.role,
                row=line_number,
                value=text,
                message="A frequency is a number of sites, so it must be a non-negative integer.",
            )
            for line_number, text, match in zip(
                self.line_numbers, self.frequencies or (), matches, strict=False
            )
            if not match
        )
        frequencies = np.array([int(match[1]) for match in matches if match], dtype=np.int64)
        if not frequencies.any():
            raise InputError(
                ErrorDetail(table=self.role, message="Every frequency is zero, so there are no sites.")
            )
        return frequencies
