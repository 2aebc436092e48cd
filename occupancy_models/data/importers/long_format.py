"""Importer for `visits`: a long table with one row per visit."""

import re

import numpy as np

from occupancy_models.data.column import TypedColumn
from occupancy_models.data.importers.detection_records import DetectionRecords
from occupancy_models.data.importers.responses import read_responses
from occupancy_models.data.importers.seasons import (
    describe_long_seasons,
    get_season_order,
    read_layout_seasons,
    validate_layout_seasons,
)
from occupancy_models.data.importers.site_keyed_table import SiteKeyedTable
from occupancy_models.data.importers.trials import read_trials
from occupancy_models.data.importers.visit_ids import VisitIds, read_visit_ids
from occupancy_models.data.importers.visit_table import VisitTable
from occupancy_models.data.observation_set import NOT_RECORDED
from occupancy_models.errors import ErrorDetail, InputError, format_list, raise_if_errors
from occupancy_models.limits import Limits

SITE_COLUMN_PATTERN = re.compile("site|plot|station|point|transect|camera|location|route", re.IGNORECASE)


def import_long_table(source: SiteKeyedTable, records: DetectionRecords | None, limits: Limits) -> VisitTable:
    """Import one visit per row. Responses come from `records` if given, otherwise from `source`."""
    table, ids = source.table, read_visit_ids(source, records.source if records else None)
    non_id_columns = [name for name in source.data_columns if name not in ids.id_names]
    trials = read_trials(source, ids.id_names)
    if records is None:
        responses = _select_response_columns(source, non_id_columns, trials.columns if trials else [])
        if trials:
            trials.validate_responses(source, responses.values(), occasion_count=1)
        species = list(responses)
        detections, notes = read_responses(source, list(responses.values()), trials)
        is_surveyed = np.any(detections != NOT_RECORDED, axis=0)
        response_columns = set(responses.values())
        _require_one_species(source, [name for name in non_id_columns if name not in response_columns])
    else:
        is_surveyed, response_columns = np.ones(len(table), dtype=bool), set()

    season, visit = ids.resolve_ids(is_surveyed)
    if trials is None and not source.site_column and not source.layout.is_explicit_null("site"):
        _reject_undeclared_site_ids(source, ids)
    if records is not None:
        species, detections = records.build_detections(records.find_visit_rows(ids), is_surveyed, limits)
        notes = records.notes
    if (layout_seasons := read_layout_seasons(source)) is not None:
        validate_layout_seasons(source, ids.season_column, season, layout_seasons)
    covariates = source.parse_covariates(name for name in non_id_columns if name not in response_columns)
    if ids.season is None and not source.layout.is_explicit_null("season"):
        notes += _check_single_season(source, covariates)
    return VisitTable(
        source=source,
        source_rows=np.arange(len(table)),
        season=season,
        has_seasons=ids.season is not None,
        season_order=get_season_order(layout_seasons),
        visit=visit,
        species=species,
        detections=detections,
        trials=trials.values[0] if trials else None,
        covariates=covariates,
        id_names=ids.id_names,
        notes=[*notes, *ids.notes],
    )


def _reject_undeclared_site_ids(source: SiteKeyedTable, ids: VisitIds) -> None:
    """Reject a table without site ids that appears to have repeat visits, which would become sites."""
    if len(source.sites) < len(source.table):
        return
    candidate_columns = [
        name
        for name in source.data_columns
        if SITE_COLUMN_PATTERN.search(name) and len(source.table.cells[name].unique()) < len(source.table)
    ]
    if candidate_columns or (ids.visit is not None and len(np.unique(ids.visit.values)) > 1):
        message = "Each row would be read as a separate site, but the table appears to have repeat visits."
        advice = (
            "Name the id column in layout.site, or set that to null. The columns are: "
            f"{format_list(candidate_columns or source.data_columns)}."
        )
        raise InputError(ErrorDetail(table=source.role, field="layout.site", message=message, advice=advice))


def _require_one_species(source: SiteKeyedTable, covariates: list[str]) -> None:
    name = source.table.find_column("species")
    if name in covariates and name not in source.layout.types and len(source.table.cells[name].unique()) > 1:
        message = "Rows of several species would be read as repeat visits for a single species."
        advice = (
            "Upload the table as detections. If this column means something else, "
            "give its type in layout.types."
        )
        raise InputError(ErrorDetail(table=source.role, column=name, message=message, advice=advice))


def _check_single_season(source: SiteKeyedTable, covariates: dict[str, TypedColumn]) -> list[str]:
    """Reject a site with several values of `year`, and return a note if its dates span over a year."""
    if (year_column := source.table.find_column("year")) in covariates:
        raise_if_errors(
            source.build_error_detail(
                row,
                year_column,
                "The site was visited in several years, between which its occupancy state may have changed.",
                f'Set layout.season to "{year_column}", or to null if all visits are in one season.',
            )
            for row in np.flatnonzero(covariates[year_column].flag_varying_rows(source.site_index))[:1]
        )
    date_columns = [
        name
        for name, encoding in source.type_inferrer.cyclic_encodings.items()
        if encoding.unit == "day_of_year"
    ]
    return [
        note
        for name in date_columns[:1]
        for note in describe_long_seasons(
            source, source.site_index, source.type_inferrer.parse_timestamps(name).epoch_seconds
        )
    ]


def _select_response_columns(
    source: SiteKeyedTable, non_id_columns: list[str], trial_columns: list[str]
) -> dict[str, str]:
    """Return the response column of each species."""

    def build_error(message: str, advice: str) -> InputError:
        return InputError(
            ErrorDetail(table=source.role, field="layout.responses", message=message, advice=advice)
        )

    selector = source.layout.responses
    if selector is None:
        selector = [name for name in non_id_columns if name not in trial_columns]
        if len(selector) != 1:
            advice = (
                f"Choose from: {format_list(selector)}. If each row is a record of a species, "
                "upload the table as detections."
            )
            raise build_error("The response columns cannot be inferred.", advice)
    if isinstance(selector, dict):
        columns_by_species = {
            species: source.table.select_columns(columns, "responses")
            for species, columns in selector.items()
        }
    else:
        columns_by_species = {name: [name] for name in source.table.select_columns(selector, "responses")}
    for species, columns in columns_by_species.items():
        if len(columns) > 1:
            raise build_error(
                f"A visits table must have one column per species, but {species} has {format_list(columns)}.",
                "If the table has a column for each occasion, upload it as histories.",
            )
        if columns[0] not in non_id_columns:
            raise build_error(
                f"'{columns[0]}' contains ids or is ignored.", f"Choose from: {format_list(non_id_columns)}."
            )
    return {species: columns[0] for species, columns in columns_by_species.items()}
