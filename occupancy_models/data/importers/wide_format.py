"""Importer for `histories`: a wide table with one row per site and one column per occasion."""

from collections import Counter
from collections.abc import Mapping
from itertools import chain

import numpy as np

from occupancy_models.arrays import BoolArray, IntArray
from occupancy_models.data.column import TypedColumn
from occupancy_models.data.importers.detection_records import DetectionRecords
from occupancy_models.data.importers.effort import EFFORT_NAME, read_effort
from occupancy_models.data.importers.occasion_columns import (
    align_columns,
    reject_outlier_rows,
    select_matrix_columns,
    select_response_columns,
    validate_column_seasons,
)
from occupancy_models.data.importers.responses import read_responses
from occupancy_models.data.importers.seasons import get_season_order, read_layout_seasons, split_occasions
from occupancy_models.data.importers.site_keyed_table import SiteKeyedTable
from occupancy_models.data.importers.trials import read_trials
from occupancy_models.data.importers.visit_table import VisitTable
from occupancy_models.data.raw_table import sort_numbered_columns
from occupancy_models.errors import ErrorDetail, InputError, format_list, raise_if_errors
from occupancy_models.limits import Limits


def import_wide_table(
    source: SiteKeyedTable,
    matrices: Mapping[str, SiteKeyedTable],
    records: DetectionRecords | None,
    limits: Limits,
) -> VisitTable:
    """Import one visit per cell, in column-major order: all sites of the first occasion come first.

    With `records`, `source` only defines which visits were surveyed, and may be one of `matrices`.
    """
    table = source.table
    columns_by_covariate = {
        name: table.select_columns(columns, f"visit_covariates.{name}")
        for name, columns in source.layout.visit_covariates.items()
    }
    trials = read_trials(source)
    trial_columns = trials.columns if trials else []
    reserved_columns = set(chain(trial_columns, *columns_by_covariate.values()))
    responses = {} if records else select_response_columns(source, reserved_columns)
    column_groups = [*responses.items(), *columns_by_covariate.items()]
    occasions = column_groups[0][1] if column_groups else select_matrix_columns(matrices, source)
    response_columns = list(chain(*responses.values()))
    if trials:
        trials.validate_responses(source, response_columns, len(occasions))
    source.require_one_row_per_site()
    use_counts = _check_columns(source, column_groups)
    limits.check_limit("max_rows", len(occasions) * len(table), f"The {source.role} table")

    notes = []
    if len(trial_columns) > 1 and (
        unused_columns := [name for name in trial_columns if name not in use_counts]
    ):
        use_counts.update(unused_columns)
        notes.append(
            f"{source.role}: {format_list(unused_columns)} are not covariates unless "
            "layout.visit_covariates names them."
        )
    rows = np.tile(np.arange(len(table)), len(occasions))
    site_covariate_columns = (
        []
        if source in matrices.values()
        else [name for name in source.data_columns if name not in use_counts]
    )
    limits.check_limit(
        "max_cells",
        len(rows) * len(site_covariate_columns),
        f"The {source.role} table, with a row for each visit,",
    )
    site_covariates = [
        (name, column.take_rows(rows))
        for name, column in source.parse_covariates(site_covariate_columns).items()
    ]
    visit_covariates: list[tuple[str, TypedColumn]] = []
    for name, columns in columns_by_covariate.items():
        columns = align_columns(columns, occasions)
        visit_covariates += source.type_inferrer.parse_covariates(name, columns).items()
        notes.append(f"{source.role}: the visit covariate {name} is in {format_list(columns)}.")
    for name, matrix in matrices.items():
        visit_covariates += _parse_matrix_covariates(name, matrix, source, occasions)
        notes += matrix.notes
    raise_if_errors(
        ErrorDetail(
            table=source.role,
            column=name,
            message="Two covariates have this name.",
            advice="Rename one of them.",
        )
        for name, name_count in Counter(name for name, _ in site_covariates + visit_covariates).items()
        if name_count > 1
    )

    layout_seasons = read_layout_seasons(source)
    seasons, visit_numbers = split_occasions(source, layout_seasons, len(occasions))
    validate_column_seasons(source, occasions, seasons)
    if records is None:
        species = list(responses)
        detections, response_notes = read_responses(source, response_columns, trials)
        if trials is None:
            reject_outlier_rows(source, response_columns)
    else:
        record_occasions = records.find_occasion_indices(seasons, visit_numbers, occasions)
        record_visits = record_occasions * len(table) + records.find_site_rows(source)
        is_surveyed, response_notes = _flag_surveyed_visits(source, dict(visit_covariates), record_visits)
        species, detections = records.build_detections(record_visits, is_surveyed, limits)
        response_notes += [f"{source.role}: the occasions are {format_list(occasions)}.", *records.notes]
    occasion_index = np.repeat(np.arange(len(occasions)), len(table))
    return VisitTable(
        source=source,
        source_rows=rows,
        season=seasons.take_rows(occasion_index),
        has_seasons=layout_seasons is not None or source.layout.occasions_per_season is not None,
        season_order=get_season_order(layout_seasons),
        visit=TypedColumn(visit_numbers[occasion_index] + 0.0),
        species=species,
        detections=detections.reshape(len(species), -1),
        trials=np.broadcast_to(trials.values, (len(occasions), len(table))).ravel() if trials else None,
        covariates=dict(site_covariates + visit_covariates),
        id_names={},
        notes=[*response_notes, *notes],
        unsurveyed_reason="no effort or covariate" if records else "no response",
    )


def _flag_surveyed_visits(
    source: SiteKeyedTable, visit_covariates: Mapping[str, TypedColumn], record_visits: IntArray
) -> tuple[BoolArray, list[str]]:
    """Flag visits that have a record or an effort value or, without effort, any visit covariate value."""
    indicators = (
        [visit_covariates[EFFORT_NAME]] if EFFORT_NAME in visit_covariates else visit_covariates.values()
    )
    is_surveyed = np.any([~column.is_missing for column in indicators], axis=0)
    indicator_name = EFFORT_NAME if EFFORT_NAME in visit_covariates else "any visit covariate"
    notes = [f"{source.role}: a visit counts as surveyed where {indicator_name} has a value."]
    record_only_count = len(np.unique(record_visits[~is_surveyed[record_visits]]))
    if record_only_count:
        notes.append(
            f"{source.role}: {record_only_count} visits have no such value, "
            "but count as surveyed because they have records."
        )
    is_surveyed[record_visits] = True
    return is_surveyed, notes


def _check_columns(source: SiteKeyedTable, column_groups: list[tuple[str, list[str]]]) -> Counter[str | None]:
    """Require column groups of equal length that do not overlap, and return each column's use count."""
    raise_if_errors(
        ErrorDetail(
            table=source.role,
            message=f"{name} has {len(columns)} columns ({format_list(columns)}), "
            f"but {column_groups[0][0]} has {len(column_groups[0][1])} occasions.",
            advice="Give every species and visit covariate one column for each occasion.",
        )
        for name, columns in column_groups
        if len(columns) != len(column_groups[0][1])
    )
    use_counts = Counter([source.site_column, *(name for _, columns in column_groups for name in columns)])
    raise_if_errors(
        ErrorDetail(table=source.role, column=name, message="The layout selects this column more than once.")
        for name, use_count in use_counts.items()
        if use_count > 1
    )
    return use_counts


def _parse_matrix_covariates(
    name: str, matrix: SiteKeyedTable, histories: SiteKeyedTable, occasion_names: list[str]
) -> list[tuple[str, TypedColumn]]:
    occasion_count = len(occasion_names)
    if len(matrix.data_columns) != occasion_count:
        raise InputError(
            ErrorDetail(
                table=matrix.role,
                message=f"The table has {len(matrix.data_columns)} non-id columns, "
                f"but the histories have {occasion_count} occasions.",
                advice="Give it one column for each occasion, and name any id column in layout.site.",
            )
        )
    rows = matrix.find_site_rows(histories, allow_extra_sites=False)[histories.site_index]
    cell_indices = np.add.outer(np.arange(occasion_count) * len(rows), rows).ravel()
    columns = align_columns(sort_numbered_columns(matrix.data_columns), occasion_names)
    if matrix.role == EFFORT_NAME:
        return [(name, read_effort(matrix, columns).take_rows(cell_indices))]
    return [
        (covariate_name, column.take_rows(cell_indices))
        for covariate_name, column in matrix.type_inferrer.parse_covariates(name, columns).items()
    ]
