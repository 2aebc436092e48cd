"""Builds a Survey from tables keyed by role."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from occupancy_models.data.cameras.format_detection import read_camera_data
from occupancy_models.data.cameras.visits import build_camera_visits
from occupancy_models.data.importers.detection_records import extract_distinct_visits, read_records
from occupancy_models.data.importers.effort import EFFORT_NAME, mask_zero_effort_visits
from occupancy_models.data.importers.long_format import import_long_table
from occupancy_models.data.importers.site_ids import key_tables_by_site
from occupancy_models.data.importers.site_keyed_table import SiteKeyedTable
from occupancy_models.data.importers.species_traits import attach_traits
from occupancy_models.data.importers.survey_builder import build_survey
from occupancy_models.data.importers.visit_table import VisitTable
from occupancy_models.data.importers.wide_format import import_wide_table
from occupancy_models.data.layout import Layout
from occupancy_models.data.raw_table import RawTable
from occupancy_models.data.raw_tables import RawTables
from occupancy_models.data.survey import Survey
from occupancy_models.data.table_roles import InputFormat, get_matrix_covariate, resolve_primary_role
from occupancy_models.errors import ErrorDetail, InputError, format_list, raise_if_errors, suggest_name
from occupancy_models.limits import Limits


def read_survey(
    tables: Mapping[str, Any], layout: Layout | None = None, limits: Limits | None = None
) -> Survey:
    """Read and validate a survey. `tables` maps each role to file bytes or a JsonTable."""
    limits = limits or Limits()
    return import_survey(RawTables.from_upload(tables, layout or Layout(), limits), limits)


def import_survey(raw_tables: RawTables, limits: Limits) -> Survey:
    """Infer column types and join `raw_tables` into a validated survey."""
    tables, layout = dict(raw_tables.tables), raw_tables.layout
    _validate_layout_columns(tables, layout)
    camera_records = [tables.pop(name) for name in raw_tables.camera_record_files]
    roles = [*tables, "detections"] if camera_records else [*tables]
    primary_role, input_format = resolve_primary_role(roles, layout)
    trait_table = tables.pop("species", None)

    if input_format is InputFormat.CAMERAS:
        camera_data = read_camera_data(
            tables.pop(primary_role),
            camera_records or [tables.pop("detections")],
            raw_tables.taxon_ranks,
            layout,
        )
        sources = key_tables_by_site(tables, layout, camera_data.source)
        visits = build_camera_visits(camera_data, limits)
    else:
        sources = key_tables_by_site({primary_role: tables[primary_role]} | tables, layout)
        visits = _import_visits(sources, primary_role, input_format, limits)
    survey = build_survey(visits, sources.get("sites"), sources.get("site_seasons"))
    cyclic_encodings = {
        name: encoding
        for source in (visits.source, *sources.values())
        for name, encoding in source.type_inferrer.cyclic_encodings.items()
    }
    ignored_column_notes = (
        [f"These columns are ignored: {format_list(layout.ignore)}."] if layout.ignore else []
    )
    survey = replace(
        survey,
        missing_codes=layout.missing,
        cyclic_encodings=cyclic_encodings,
        notes=(*raw_tables.notes, *survey.notes, *ignored_column_notes),
    )
    return survey if trait_table is None else attach_traits(survey, trait_table, layout)


def _validate_layout_columns(tables: Mapping[str, RawTable], layout: Layout) -> None:
    column_names = [name for table in tables.values() for name in table.column_names]
    column_names += [*layout.visit_covariates, *filter(None, map(get_matrix_covariate, tables)), "season"]
    casefolded_names = set(map(str.casefold, column_names))
    raise_if_errors(
        ErrorDetail(
            field=f"layout.{key}",
            column=name,
            message="No table has a column with this name.",
            advice=suggest_name(name, column_names),
        )
        for key, names in (("types", layout.types), ("ignore", layout.ignore))
        for name in names
        if name.casefold() not in casefolded_names
    )


def _import_visits(
    sources: Mapping[str, SiteKeyedTable], primary_role: str, input_format: InputFormat, limits: Limits
) -> VisitTable:
    source = sources[primary_role]
    records = read_records(sources["detections"]) if "detections" in sources else None
    if input_format is InputFormat.WIDE:
        matrices = {name: matrix for role, matrix in sources.items() if (name := get_matrix_covariate(role))}
        if len(matrices) < sum(bool(get_matrix_covariate(role)) for role in sources):
            raise InputError(
                ErrorDetail(
                    field=EFFORT_NAME,
                    message="The effort matrix was sent twice.",
                    advice="Send it only with the role effort.",
                )
            )
        visits = import_wide_table(source, matrices, records, limits)
        return mask_zero_effort_visits(visits, is_explicit_effort=True) if EFFORT_NAME in sources else visits
    if records and (primary_role == "detections" or source.table.cells == records.source.table.cells):
        source = extract_distinct_visits(source, records, lists_all_visits=primary_role == "visits")
    return import_long_table(source, records, limits)
