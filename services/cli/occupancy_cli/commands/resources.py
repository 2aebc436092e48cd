"""Commands for the resources of a service: list, show, cancel and download."""

from collections.abc import Callable, Mapping
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated, Any

import typer

from occupancy_cli.output import (
    AllRowsFlag,
    DrawFormatOption,
    DrawsOption,
    ExitCode,
    JsonFlag,
    OutputDirectoryOption,
    OverwriteFlag,
    ReportFlag,
    build_flag,
    check_output_directory,
    exit_by_verdict,
    get_default_output_directory,
    handle_command_errors,
    print_json,
    write_results,
)

if TYPE_CHECKING:
    from occupancy_client import Fit, Job

UrlOption = Annotated[
    str, typer.Option(envvar="OCCUPANCY_URL", help="Service URL. The API key is read from OCCUPANCY_API_KEY.")
]
FitIdArgument = Annotated[str, typer.Argument(metavar="ID", help="The fit id, as shown by `list`.")]
WaitFlag = Annotated[bool, build_flag(None, "Wait for an unfinished fit.", "--wait")]
DEFAULT_SERVICE_URL = "http://localhost:8000"


class ResourceKind(StrEnum):
    FITS = "fits"
    DATASETS = "datasets"
    SCHEDULES = "schedules"


def list_resources(
    kind: Annotated[ResourceKind, typer.Argument()] = ResourceKind.FITS,
    limit: Annotated[int, typer.Option(min=1, help="Maximum number of items, newest first.")] = 20,
    url: UrlOption = DEFAULT_SERVICE_URL,
    as_json: JsonFlag = False,
) -> None:
    """List a service's fits, datasets or schedules."""
    from occupancy_client import Client
    from occupancy_interface.formatting import format_counts, format_formulas, format_names, format_table

    columns: dict[str, Callable[[Mapping[str, Any]], object]] = {
        "id": lambda resource: resource["id"],
        "made (UTC)": lambda resource: resource["created_at"][:16].replace("T", " "),
    }
    if kind is ResourceKind.FITS:
        columns["status"] = lambda resource: (
            resource["status"] + (", NOT USABLE" if resource["usable"] is False else "")
        )
        columns["species"] = lambda resource: format_names(resource["request"]["model"]["species"], 2)
        columns["model"] = lambda resource: format_formulas(resource["request"]["model"])
    elif kind is ResourceKind.DATASETS:
        columns["species"] = lambda resource: format_names(resource["species"], 2)
        columns["holds"] = lambda resource: format_counts(resource["counts"])
    else:
        columns["name"] = lambda resource: resource["definition"]["name"]
        columns["cron"] = lambda resource: resource["definition"]["cron"]
        columns["state"] = lambda resource: (
            resource["stale_reason"] or ("current" if resource["published_run"] else "not run")
        )
    with handle_command_errors(as_json):
        resources = Client(url).items(kind, limit)
    if as_json:
        return print_json({"items": resources})
    rows = ([format_cell(resource) for format_cell in columns.values()] for resource in resources)
    return typer.echo(
        format_table(list(columns), rows, len(columns)) if resources else f"There are no {kind}."
    )


def show_fit(
    fit_id: FitIdArgument,
    wait: WaitFlag = False,
    url: UrlOption = DEFAULT_SERVICE_URL,
    include_all_rows: AllRowsFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Print a fit's estimates and verdict, or its progress."""
    from occupancy_client import Client
    from occupancy_interface.formatting import format_fit

    with handle_command_errors(as_json):
        fit = _get_completed_fit(Client(url).job(fit_id), wait, as_json)
    if as_json:
        print_json({"id": fit.id, "usable": fit.usable, "result": fit.result})
    else:
        typer.echo(format_fit(fit.result, include_all_rows=include_all_rows))
    exit_by_verdict(fit)


def download_fit(
    fit_id: FitIdArgument,
    wait: WaitFlag = False,
    url: UrlOption = DEFAULT_SERVICE_URL,
    output_directory: OutputDirectoryOption = None,
    overwrite: OverwriteFlag = False,
    draws: DrawsOption = DrawFormatOption.CSV,
    report: ReportFlag = True,
    as_json: JsonFlag = False,
) -> None:
    """Write a fit's report, estimates and draws to a directory."""
    from occupancy_client import Client
    from occupancy_interface.formatting import format_verdict

    with handle_command_errors(as_json):
        job = Client(url).job(fit_id)
        check_output_directory(output_directory or get_default_output_directory(job.id), overwrite)
        fit = _get_completed_fit(job, wait, as_json)
        files = write_results(fit, output_directory, draws, report)
    if as_json:
        print_json({"id": fit.id, "usable": fit.usable, "files": files})
    else:
        typer.echo(f"{format_verdict(fit.result['verdict'])}\n\nWrote {', '.join(files)}")
    exit_by_verdict(fit)


def cancel_fit(
    fit_id: FitIdArgument, url: UrlOption = DEFAULT_SERVICE_URL, as_json: JsonFlag = False
) -> None:
    """Cancel a fit. A finished fit is unchanged."""
    from occupancy_client import Client

    with handle_command_errors(as_json):
        job = Client(url).job(fit_id)
        job.cancel()
    if as_json:
        return print_json({"id": job.id, "status": job.status})
    return typer.echo(
        "The fit is cancelled." if job.status == "cancelled" else f"The fit had already {job.status}."
    )


def _get_completed_fit(job: Job, wait: bool, as_json: bool) -> Fit:
    """Return the completed fit. If it is unfinished and `wait` is false, print its progress and exit."""
    if wait or job.is_finished:
        return job.wait()
    if as_json:
        print_json({name: job.state[name] for name in ("id", "status", "phase", "progress")})
    else:
        typer.echo(f"The fit is {job.status}, {job.state['progress']:.0%} done. Add --wait to wait for it.")
    raise typer.Exit(ExitCode.UNFINISHED)
