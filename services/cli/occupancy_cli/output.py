"""Console output, result files and exit codes of the fit commands."""

import json
import os
import sys
import warnings
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from enum import IntEnum, StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, NoReturn

import typer
from typer.models import OptionInfo

if TYPE_CHECKING:
    from occupancy_client import Fit

OUTPUT_PANEL = "Output"
RESULT_FILE_NAME, PARAMETERS_FILE_NAME, REPORT_FILE_NAME = "result.json", "parameters.csv", "report.html"


class ExitCode(IntEnum):
    USABLE = 0
    FAILED = 1
    INVALID_INPUT = 2
    NOT_USABLE = 3
    UNFINISHED = 4
    INTERRUPTED = 130


class DrawFormatOption(StrEnum):
    CSV = "csv"
    NETCDF = "netcdf"
    PARQUET = "parquet"
    NONE = "none"

    @property
    def file_name(self) -> str:
        return f"draws.{'nc' if self is DrawFormatOption.NETCDF else self}"


EXIT_CODES_HELP = "Exit codes: 0 usable, 1 failed, 2 invalid input, 3 fitted but not usable, 4 unfinished."


def build_option(panel: str | None, help_text: str, metavar: str | None = None, *names: str) -> OptionInfo:
    option: OptionInfo = typer.Option(*names, help=help_text, metavar=metavar, rich_help_panel=panel)
    return option


def build_flag(panel: str | None, help_text: str, *names: str) -> OptionInfo:
    """Build a boolean option. The blank metavar stops Typer from showing <bool>, as if it took a value."""
    return build_option(panel, help_text, " ", *names)


JsonFlag = Annotated[bool, build_flag(OUTPUT_PANEL, "Print one JSON object.", "--json")]
AllRowsFlag = Annotated[
    bool, build_flag(OUTPUT_PANEL, "Also print species-level and group-level parameters.", "--all")
]
OutputDirectoryOption = Annotated[
    Path | None,
    build_option(OUTPUT_PANEL, "Output directory. Default: a new directory.", "DIR", "--out", "-o"),
]
OverwriteFlag = Annotated[bool, build_flag(OUTPUT_PANEL, "Overwrite existing result files.", "--overwrite")]
DrawsOption = Annotated[
    DrawFormatOption, build_option(OUTPUT_PANEL, f"One of {', '.join(DrawFormatOption)}.", "FORMAT")
]
ReportFlag = Annotated[bool, build_flag(OUTPUT_PANEL, "Write the report.")]


@contextmanager
def handle_command_errors(as_json: bool) -> Iterator[None]:
    """Convert expected errors to a message and an exit code instead of a traceback."""
    from occupancy_client import FindingWarning, RefusedError, ServiceError
    from occupancy_interface.formatting import format_error_detail, replace_control_characters
    from occupancy_models.errors import InputError

    error_details: Sequence[Mapping[str, Any]] = ()
    try:
        # The warnings are redundant: the verdict is printed and sets the exit code.
        with warnings.catch_warnings(action="ignore", category=FindingWarning):
            yield
    except InputError as error:
        error_details = [error_detail.model_dump(exclude_none=True) for error_detail in error.faults]
        lines = list(map(format_error_detail, error_details))
        exit_code = ExitCode.INVALID_INPUT
    except RefusedError as error:
        error_details = error.faults
        lines = str(error).splitlines()
        exit_code = ExitCode.INVALID_INPUT
    except (ServiceError, OSError, ValueError) as error:
        lines = [replace_control_characters(error)]
        exit_code = ExitCode.FAILED
    except KeyboardInterrupt:
        typer.echo("Interrupted.", err=True)
        if as_json:
            print_json({"error": {"message": "Interrupted.", "faults": []}})
        sys.stdout.flush()
        # A normal exit would join the compilation and sampling threads.
        os._exit(ExitCode.INTERRUPTED)
    else:
        return
    if as_json:
        print_json({"error": {"message": "\n".join(lines), "faults": error_details}})
    for line in lines:
        typer.echo(f"Error: {line}", err=True)
    raise typer.Exit(exit_code)


def print_json(value: object) -> None:
    typer.echo(json.dumps(value))


def get_default_output_directory(fit_id: str) -> Path:
    return Path(f"fit-{fit_id[-8:]}")


def check_output_directory(output_directory: Path | None, overwrite: bool) -> None:
    """Check that results can be written. Call this before fitting, so that a completed fit is not lost."""
    from occupancy_models.errors import ErrorDetail, InputError

    existing_paths = (
        [path for path in _list_result_paths(output_directory) if path.exists()] if output_directory else []
    )
    if existing_paths and not overwrite:
        advice = "Choose another --out, or add --overwrite."
        raise InputError(ErrorDetail(message=f"{existing_paths[0]} already exists.", advice=advice))
    path = (output_directory or Path()).absolute()
    existing_ancestor = next(ancestor for ancestor in (path, *path.parents) if ancestor.exists())
    if not (existing_ancestor.is_dir() and os.access(existing_ancestor, os.W_OK)):
        raise InputError(
            ErrorDetail(
                message=f"{existing_ancestor} is not a writable directory.", advice="Choose another --out."
            )
        )


def write_results(
    fit: Fit, output_directory: Path | None, draw_format: DrawFormatOption, include_report: bool
) -> list[str]:
    """Write the result files and return their paths. The report is last, because only it is slow."""
    from occupancy_interface.atomic_write import write_atomically

    output_directory = output_directory or get_default_output_directory(fit.id)
    # Remove the files of a previous fit, so that they cannot be mistaken for results of this one.
    for previous_path in _list_result_paths(output_directory):
        previous_path.unlink(missing_ok=True)
    written_paths = [write_atomically(output_directory / RESULT_FILE_NAME, json.dumps(fit.result).encode())]
    written_paths.append(fit.write_parameters(output_directory / PARAMETERS_FILE_NAME))
    if fit.has_draws and draw_format is not DrawFormatOption.NONE:
        written_paths.append(fit.write_draws(output_directory / draw_format.file_name))
    if include_report:
        written_paths.append(fit.write_report(output_directory / REPORT_FILE_NAME))
    return list(map(str, written_paths))


def exit_by_verdict(fit: Fit) -> NoReturn:
    raise typer.Exit(ExitCode.USABLE if fit.usable else ExitCode.NOT_USABLE)


def _list_result_paths(output_directory: Path) -> list[Path]:
    draw_file_names = [
        draw_format.file_name for draw_format in DrawFormatOption if draw_format is not DrawFormatOption.NONE
    ]
    return [
        output_directory / name
        for name in (RESULT_FILE_NAME, PARAMETERS_FILE_NAME, REPORT_FILE_NAME, *draw_file_names)
    ]
