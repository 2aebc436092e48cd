"""Parsing of the species and count columns of a record table."""

import numpy as np
import pyarrow as pa

from occupancy_models.arrays import BoolArray, IntArray
from occupancy_models.data.column import TypedColumn
from occupancy_models.data.importers.responses import (
    DETECTION_LABEL_VALUES,
    check_count_range,
    read_responses,
)
from occupancy_models.data.importers.site_keyed_table import SiteKeyedTable
from occupancy_models.data.layout import MAX_NAME_LENGTH, Layout
from occupancy_models.data.observation_set import narrow_integer_dtype
from occupancy_models.data.parsing.values import match_values, normalise_text, parse_labels
from occupancy_models.data.raw_table import RawTable
from occupancy_models.errors import ErrorDetail, InputError, format_list, raise_if_errors, suggest_name

DEFAULT_SPECIES_NAME = "species"
COUNT_COLUMN_NAMES = ("count", "n", "number", "abundance", "individuals")
PRESENCE_COLUMN_NAMES = ("detected", "detection", "present", "presence", "y")
NO_SPECIES_LABELS = ("0", "none", "nothing", "blank", "empty", "no detection", "no detections")
UNKNOWN_SPECIES_LABELS = ("?", "unknown", "unid", "unidentified", "unclassified")
ALL_DETECTIONS_ADVICE = "If every row is a detection, set layout.responses to null."


def read_species(source: SiteKeyedTable) -> tuple[str | None, TypedColumn, list[str]]:
    """Return the name of the species column, the species of each row, and import notes."""
    table, layout = source.table, source.layout
    name = table.require_column(layout.species, "species") if layout.species else table.find_column("species")
    if name is None:
        _require_one_species(source)
        note = f"{source.role}: there is no species column, so all records are treated as one species."
        return None, TypedColumn(np.zeros(len(table)), (DEFAULT_SPECIES_NAME,)), [note]
    species, notes = parse_species_column(table, name, layout)
    if missing_count := species.is_missing.sum():
        notes.append(
            f"{table.role}: {missing_count} rows have a missing or unknown species, and are not detections."
        )
    return name, species, notes


def parse_species_column(table: RawTable, name: str, layout: Layout) -> tuple[TypedColumn, list[str]]:
    """Parse species names, merging those that differ only in case under the most frequent spelling."""
    column = parse_labels(table.cells[name], layout.missing)
    labels = column.labels or ()
    raise_if_errors(
        table.build_error_detail(
            np.argmax(column.codes == code),
            name,
            f"The species name exceeds the maximum of {MAX_NAME_LENGTH} characters.",
        )
        for code, label in enumerate(labels)
        if len(label) > MAX_NAME_LENGTH
    )
    code_by_casefolded_label: dict[str, int] = {}
    for code in np.argsort(
        -np.bincount(column.codes[~column.is_missing], minlength=len(labels)), kind="stable"
    ):
        code_by_casefolded_label.setdefault(labels[code].casefold(), int(code))
    canonical_codes = [code_by_casefolded_label[label.casefold()] for label in labels]
    notes = [f"{table.role}: species are in '{name}'."]
    replacements = [
        f"'{labels[code]}' as '{labels[canonical_code]}'"
        for code, canonical_code in enumerate(canonical_codes)
        if code != canonical_code
    ]
    if replacements:
        notes.append(f"{table.role}: read {format_list(replacements)}.")
    is_non_species = match_values(
        normalise_text(pa.array(labels, pa.string())), *NO_SPECIES_LABELS, *UNKNOWN_SPECIES_LABELS
    )
    return TypedColumn(
        np.append(np.where(is_non_species, np.nan, canonical_codes), np.nan)[column.codes], labels
    ), notes


def read_counts(source: SiteKeyedTable, has_species: BoolArray) -> tuple[str | None, IntArray, list[str]]:
    """Return the name of the count column, each row's count or NOT_RECORDED, and import notes.

    A record that states no count has the count 1.
    """
    name = _select_count_column(source, has_species)
    if name is None:
        return None, np.ones(len(has_species), dtype=np.int8), []
    counts, is_invalid = source.parse_counts(name, DETECTION_LABEL_VALUES)
    advice = f"Correct the value, or list it in layout.missing. {ALL_DETECTIONS_ADVICE}"
    raise_if_errors(
        source.build_error_detail(row, name, "A count must be a non-negative integer.", advice)
        for row in np.flatnonzero(is_invalid & has_species)
    )
    is_count_missing = np.isnan(counts) & has_species
    zero_count = (counts[has_species] == 0).sum()
    # The two thresholds are far apart, so that correcting one count cannot change how empty counts are read.
    if zero_count and (4 * zero_count >= has_species.sum() or not is_count_missing.any()):
        (response,), notes = read_responses(source, [name], None)
        interpretation = "so the species is treated as not recorded on that visit"
    elif not zero_count and 10 * is_count_missing.sum() <= has_species.sum():
        stated_counts = np.where(has_species & ~is_count_missing, counts, 1)
        raise_if_errors(check_count_range(source, name, stated_counts))
        response = narrow_integer_dtype(stated_counts.astype(np.int64))
        notes, interpretation = [], "and are treated as detections"
    else:
        message = "An empty count may mean that the species was not detected, or that it was not counted."
        raise InputError(
            source.build_error_detail(
                is_count_missing.argmax(), name, message, f"Enter the count. {ALL_DETECTIONS_ADVICE}"
            )
        )
    missing_note = (
        f"{source.role}: {is_count_missing.sum()} rows have no value in '{name}', {interpretation}."
    )
    return name, response, [*notes, missing_note] if is_count_missing.any() else notes


def _select_count_column(source: SiteKeyedTable, has_species: BoolArray) -> str | None:
    table, selector = source.table, source.layout.responses
    if selector is not None:
        if isinstance(selector, dict) or len(columns := table.select_columns(selector, "responses")) > 1:
            message = "With detections, layout.responses must select a single count column."
            raise InputError(
                ErrorDetail(
                    field="layout.responses", message=message, advice="Name that column, or omit the field."
                )
            )
        return columns[0]
    if source.layout.is_explicit_null("responses"):
        return None
    # If the table has a column x, then y is a coordinate.
    conventional_names = [
        name
        for name in (*PRESENCE_COLUMN_NAMES, *COUNT_COLUMN_NAMES)
        if name != "y" or not table.find_column("x")
    ]
    candidates = [
        name for name in map(table.find_column, conventional_names) if name in source.data_columns and name
    ]
    candidates_with_zeros = [
        name
        for name in candidates
        if (source.parse_counts(name, DETECTION_LABEL_VALUES)[0][has_species] == 0).any()
    ]
    if len(candidates_with_zeros) > 1:
        message = (
            f"Each of {format_list(candidates_with_zeros)} may indicate whether the species was detected."
        )
        raise InputError(
            ErrorDetail(
                table=source.role, field="layout.responses", message=message, advice="Name one of them."
            )
        )
    return next(iter(candidates_with_zeros + candidates), None)


def _require_one_species(source: SiteKeyedTable) -> None:
    """Reject a table without a species column if another column may contain the species."""
    id_columns = ("visit", "season", "date", source.layout.visit, source.layout.season)
    candidates = [
        name
        for name in source.data_columns
        if name.casefold() not in {id_column.casefold() for id_column in id_columns if id_column}
        and len(source.table.cells[name].unique()) > 1
        and not source.type_inferrer.has_dates(name)
        and (
            source.type_inferrer.parse_columns(name).labels is not None
            or name.casefold().startswith(("sp", "tax"))
        )
    ]
    if candidates and not source.layout.is_explicit_null("species"):
        message = "The table has no species column."
        advice = (
            "Name it in layout.species, or set that to null for a single species. "
            f"{suggest_name('species', candidates)}"
        )
        raise InputError(
            ErrorDetail(table=source.role, field="layout.species", message=message, advice=advice)
        )
