"""The home page: survey upload and example datasets."""

import re
from contextlib import suppress
from functools import partial
from pathlib import PurePath
from typing import Any

from fastapi import APIRouter, Request, Response
from starlette.datastructures import UploadFile

from occupancy_api.dependencies import RequestContext, RequestContextDependency
from occupancy_api.pages.column_mapping import (
    COLUMN_ROLE_LABELS,
    COLUMNS_FIELD,
    ColumnOption,
    build_column_layout,
    build_column_options,
    get_selected_roles,
    is_wide_format,
)
from occupancy_api.pages.forms import NON_FIELD_ERRORS_KEY, Form, FormDependency
from occupancy_api.pages.rendering import redirect_to, render_page
from occupancy_core.datasets.creation import store_upload
from occupancy_core.datasets.uploads import Upload
from occupancy_core.errors import NotFoundError
from occupancy_core.subprocesses import run_in_subprocess_if_large
from occupancy_models.data.table_roles import MATRIX_ROLE_PREFIX
from occupancy_models.errors import ErrorDetail, InputError
from occupancy_models.examples import EXAMPLE_DATASETS
from occupancy_models.validation import merge_overrides, parse_json_object

MAIN_FILE_FIELD, MATRICES_FIELD, LAYOUT_JSON_FIELD = "main", "matrices", "layout"
MAIN_ROLE_LABELS = {
    "visits": "a visit to a site",
    "histories": "a site, with a column for each visit (or a PRESENCE or MARK file)",
    "detections": "a species record, including zeros (with a separate visit table, see Additional tables)",
    "archive": "none of these: the file is a zip of camera-trap data",
}
ADDITIONAL_TABLE_LABELS = {
    "detections": "Species records, if the main file lists the visits",
    "effort": "Effort: a matrix shaped like the histories",
    "site_seasons": "Site-season covariates",
    "species": "Species traits",
    "deployments": "Camera deployments, if the main file lists the records",
}
# Layout keys that have a dedicated form control.
SCALAR_LAYOUT_KEYS = ("date_order", "decimal_mark", "occasion_days")
LIST_LAYOUT_KEYS = ("missing", "seasons", "occasions_per_season", "covariates")
COLUMN_LAYOUT_KEYS = (
    "site",
    "season",
    "visit",
    "species",
    "responses",
    "trials",
    "visit_covariates",
    "ignore",
)

router = APIRouter()


# A route's `name` is the value of the `route` label in the request metrics.
@router.get("/", name="show_start")
def show_upload_page(request: Request) -> Response:
    return _render_upload_page(request, Form(), [])


@router.get("/upload", name="return_to_start")
def redirect_to_upload_page() -> Response:
    return redirect_to("/")


@router.post("/examples/{name}", name="take_example")
def create_example_dataset(context: RequestContextDependency, name: str) -> Response:
    if name not in EXAMPLE_DATASETS:
        raise NotFoundError("There is no example dataset with this name.")
    example = EXAMPLE_DATASETS[name]
    dataset = store_upload(context, Upload.from_files(example.tables, example.layout))
    return redirect_to(f"/datasets/{dataset.id}")


@router.post("/upload")
def upload_files(request: Request, context: RequestContextDependency, form: FormDependency) -> Response:
    """Store the uploaded survey. If the `look` field is set, only list the main file's columns."""
    role = form.get_value("role")
    column_options, files = [], {}
    try:
        files = _read_files(form, role)
        # A reloaded form may keep its file but lose the selected column roles.
        if form.get_value("look") or not form.get_values("offered"):
            column_options = _load_column_options(context, form, role, files)
        if not (form.get_value("look") or column_options):
            layout = _build_file_layout(form, role) | build_column_layout(form, role)
            dataset = store_upload(context, Upload.from_files(files, _apply_layout_overrides(form, layout)))
            return redirect_to(f"/datasets/{dataset.id}")
    except InputError as error:
        form.attach_errors(error.faults, partial(_resolve_error_field, role))
        with suppress(InputError):
            column_options = _load_column_options(context, form, role, files)
    return _render_upload_page(request, form, column_options)


def _render_upload_page(request: Request, form: Form, column_options: list[ColumnOption]) -> Response:
    role = (
        form.get_value("role") if form.get_value("role") in MAIN_ROLE_LABELS else next(iter(MAIN_ROLE_LABELS))
    )
    return render_page(
        request,
        "upload",
        422 if form.field_errors else 200,
        form=form,
        role=role,
        column_options=column_options,
        is_wide_format=role == "visits" and is_wide_format(column_options),
        selected_roles=get_selected_roles(form),
        main_role_labels=MAIN_ROLE_LABELS,
        additional_table_labels=ADDITIONAL_TABLE_LABELS,
        examples=EXAMPLE_DATASETS.values(),
    )


def _read_files(form: Form, role: str) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    for field, field_value in form.form_data.multi_items():
        if isinstance(field_value, UploadFile) and field_value.filename:
            table_role = {
                MAIN_FILE_FIELD: role,
                MATRICES_FIELD: MATRIX_ROLE_PREFIX + PurePath(field_value.filename).stem,
            }.get(field, field)
            if table_role in files:
                raise InputError(
                    ErrorDetail(field=field, message=f"More than one file was sent for {table_role}.")
                )
            files[table_role] = field_value.file.read()
    if role not in files or role not in MAIN_ROLE_LABELS:
        raise InputError(ErrorDetail(field=MAIN_FILE_FIELD, message="Select a file."))
    return files


def _build_file_layout(form: Form, role: str) -> dict[str, Any]:
    layout_fields: dict[str, Any] = {key: form.get_value(key) or None for key in SCALAR_LAYOUT_KEYS}
    layout_fields |= {
        key: list(map(_parse_integer_or_text, form.get_comma_separated_values(key))) or None
        for key in LIST_LAYOUT_KEYS
    }
    layout_fields |= {
        key: [] for key in ("missing", "covariates") if form.get_value(key).casefold() == "none"
    }
    if year_range := re.fullmatch(r"([0-9]{4}) *[-:\N{EN DASH}] *([0-9]{4})", form.get_value("seasons")):
        layout_fields["seasons"] = list(range(int(year_range[1]), int(year_range[2]) + 1))
    sheets = {role: form.get_value("main_sheet") or None, "sites": form.get_value("sites_sheet") or None}
    return merge_overrides({}, layout_fields | {"sheets": sheets})


def _parse_integer_or_text(text: str) -> int | str:
    return int(text) if text.isascii() and text.removeprefix("-").isdecimal() and len(text) < 16 else text


def _apply_layout_overrides(form: Form, layout: dict[str, Any]) -> dict[str, Any]:
    """Merge the JSON text area into `layout`. Its fields override the form controls."""
    overrides = parse_json_object(form.get_value(LAYOUT_JSON_FIELD), LAYOUT_JSON_FIELD)
    return (
        layout
        | overrides
        | merge_overrides({"sheets": layout.get("sheets", {})}, {"sheets": overrides.get("sheets")})
    )


def _load_column_options(
    context: RequestContext, form: Form, role: str, files: dict[str, bytes]
) -> list[ColumnOption]:
    if role not in files or role not in COLUMN_ROLE_LABELS:
        return []
    upload = Upload.from_files(files, _apply_layout_overrides(form, _build_file_layout(form, role)))
    with context.memory_semaphore:
        return run_in_subprocess_if_large(
            upload.byte_count, build_column_options, upload, role, context.settings.limits
        )


def _resolve_error_field(role: str, error_detail: ErrorDetail) -> str:
    """Return the name of the form field beside which to show `error_detail`."""
    field, _, key = (error_detail.field or "").partition(".")
    key = key.partition(".")[0]
    table = error_detail.table or error_detail.field or ""
    if field == LAYOUT_JSON_FIELD and key in (*SCALAR_LAYOUT_KEYS, *LIST_LAYOUT_KEYS):
        return key
    if field == LAYOUT_JSON_FIELD and key == "sheets":
        return "sites_sheet" if table == "sites" else "main_sheet"
    if (
        re.search(r"layout\.(season|site|responses)\b", error_detail.advice or "")
        and error_detail.table == role
    ):
        return COLUMNS_FIELD
    if field == COLUMNS_FIELD or (key in COLUMN_LAYOUT_KEYS and error_detail.table in (None, role)):
        return COLUMNS_FIELD
    if table in (role, MAIN_FILE_FIELD):
        return MAIN_FILE_FIELD
    if table.startswith(MATRIX_ROLE_PREFIX):
        return MATRICES_FIELD
    if table in ("sites", MATRICES_FIELD, *ADDITIONAL_TABLE_LABELS):
        return table
    return LAYOUT_JSON_FIELD if field == LAYOUT_JSON_FIELD else NON_FIELD_ERRORS_KEY
