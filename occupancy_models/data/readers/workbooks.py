"""Reader for one sheet of an xlsx or xls workbook."""

import json
import signal
import subprocess
import sys

from occupancy_models.data.layout import FileLayout
from occupancy_models.data.raw_table import RawTable
from occupancy_models.data.readers import workbook_subprocess
from occupancy_models.data.readers.delimited import split_rows
from occupancy_models.data.readers.table_builder import build_raw_table
from occupancy_models.data.readers.zip_reader import ZIP_SIGNATURE, BoundedZipReader
from occupancy_models.errors import ErrorDetail, InputError, format_list, suggest_name
from occupancy_models.limits import Limits

XLS_SIGNATURE = b"\xd0\xcf\x11\xe0"
PARSE_TIMEOUT_SECONDS = 300


def is_workbook(content: object) -> bool:
    return isinstance(content, bytes) and content.startswith((ZIP_SIGNATURE, XLS_SIGNATURE))


def read_workbook(role: str, content: bytes, layout: FileLayout, limits: Limits) -> RawTable:
    """Read the sheet that `layout.sheets` or `role` names, or else the only sheet that contains data."""
    if content.startswith(ZIP_SIGNATURE):
        reader = BoundedZipReader(role, content, limits)
        if not any(path.stem == "workbook" or path.name == "content.xml" for path in reader.paths):
            advice = (
                "Unzip it and upload its table. Upload a camera-trap export or a dataset's tables as archive."
            )
            raise InputError(
                ErrorDetail(table=role, message="The file is a zip, not a table.", advice=advice)
            )
        reader.check_size(reader.paths)
    requested_sheet = layout.sheets.get(role)
    summary, _, csv_content = _run_parser_subprocess(role, content, requested_sheet, limits).partition(b"\n")
    candidate_names, sheet_names = json.loads(summary).values()
    if len(candidate_names) != 1:
        if requested_sheet is not None:
            message, advice = "The workbook has no such sheet.", suggest_name(requested_sheet, sheet_names)
        else:
            message = f"{len(candidate_names)} sheets have data" + (
                f": {format_list(candidate_names)}." if candidate_names else "."
            )
            advice = f'Name one in layout.sheets, as {{"{role}": "NAME"}}.'
        raise InputError(
            ErrorDetail(
                table=role, field="layout.sheets", value=requested_sheet, message=message, advice=advice
            )
        )
    if b"\0" in csv_content:
        raise InputError(
            ErrorDetail(table=role, message="The sheet contains a NUL character.", advice="Remove it.")
        )
    table = build_raw_table(role, split_rows(role, csv_content, ",", limits), layout, limits)
    return table.append_notes(f"read from the sheet '{candidate_names[0]}'")


def _run_parser_subprocess(role: str, content: bytes, requested_sheet: str | None, limits: Limits) -> bytes:
    arguments = [role, requested_sheet, limits.max_workbook_memory_mb * 2**20, limits.max_unzipped_bytes]
    command = [sys.executable, "-P", workbook_subprocess.__file__, json.dumps(arguments)]
    subject = f"The {role} workbook"
    try:
        result = subprocess.run(command, input=content, capture_output=True, timeout=PARSE_TIMEOUT_SECONDS)
    except subprocess.TimeoutExpired:
        message = f"{subject} could not be parsed within the timeout of {PARSE_TIMEOUT_SECONDS} seconds."
        raise InputError(ErrorDetail(table=role, message=message, advice="Save the sheet as CSV.")) from None
    cause = (result.stderr.decode(errors="replace").strip().splitlines() or [""])[-1].partition(": ")[2]
    if result.returncode == workbook_subprocess.EXIT_CODE_TOO_LARGE:
        raise limits.build_limit_error("max_unzipped_bytes", subject)
    if result.returncode == -signal.SIGABRT or b"MemoryError" in result.stderr or "Cell limit" in cause:
        raise limits.build_limit_error(
            "max_workbook_memory_mb", f"{subject}, from its first cell to its last,"
        )
    if result.returncode:
        advice = "Save it again as xlsx without a password, or as CSV."
        raise InputError(
            ErrorDetail(table=role, message=f"The workbook cannot be read: {cause[:200]}.", advice=advice)
        )
    return result.stdout
