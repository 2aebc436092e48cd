"""The `occupancy fit` command."""

import json
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer.models import OptionInfo

from occupancy_cli.output import (
    AllRowsFlag,
    DrawFormatOption,
    DrawsOption,
    JsonFlag,
    OutputDirectoryOption,
    OverwriteFlag,
    ReportFlag,
    build_flag,
    build_option,
    check_output_directory,
    exit_by_verdict,
    handle_command_errors,
    print_json,
    write_results,
)

if TYPE_CHECKING:
    from occupancy_client import Client, Dataset

TABLES_PANEL, LAYOUT_PANEL, MODEL_PANEL, SERVICE_PANEL = (
    "Tables (CSV or workbooks)",
    "Layout",
    "Model",
    "With a service",
)


class InferenceMethod(StrEnum):
    NUTS = "nuts"
    MLE = "mle"


def _build_table_option(help_text: str) -> OptionInfo:
    option: OptionInfo = typer.Option(
        exists=True, dir_okay=False, metavar="FILE", help=help_text, rich_help_panel=TABLES_PANEL
    )
    return option


def run_fit(
    visits: Annotated[Path | None, _build_table_option("One row per visit.")] = None,
    histories: Annotated[
        Path | None, _build_table_option("One row per site, one column per occasion.")
    ] = None,
    detections: Annotated[Path | None, _build_table_option("One row per species record.")] = None,
    sites: Annotated[Path | None, _build_table_option("Site covariates.")] = None,
    site_seasons: Annotated[Path | None, _build_table_option("Site-season covariates.")] = None,
    traits: Annotated[Path | None, _build_table_option("Species traits, one row per species.")] = None,
    effort: Annotated[Path | None, _build_table_option("Effort matrix, shaped like the histories.")] = None,
    visit_covariate: Annotated[
        list[str] | None,
        build_option(TABLES_PANEL, "Covariate matrix, shaped like the histories.", "NAME=FILE"),
    ] = None,
    deployments: Annotated[Path | None, _build_table_option("One row per camera deployment.")] = None,
    archive: Annotated[
        Path | None, _build_table_option("A zip of camera data, or of a dataset's tables.")
    ] = None,
    responses: Annotated[
        list[str] | None,
        build_option(LAYOUT_PANEL, "Columns of detections: a name, y1:y4 or 'y*'. Repeatable.", "COLUMNS"),
    ] = None,
    site: Annotated[
        str | None, build_option(LAYOUT_PANEL, "The column of site ids.", "COLUMN", "--site")
    ] = None,
    season: Annotated[
        str | None, build_option(LAYOUT_PANEL, "The column of seasons.", "COLUMN", "--season")
    ] = None,
    trials: Annotated[
        str | None, build_option(LAYOUT_PANEL, "Number of visits per row (binomial trials).", "COLUMN|N")
    ] = None,
    layout: Annotated[str | None, build_option(LAYOUT_PANEL, "Any layout fields.", "JSON|FILE")] = None,
    dry_run: Annotated[
        bool, build_flag(LAYOUT_PANEL, "Only print the dataset summary.", "--dry-run")
    ] = False,
    formula: Annotated[
        list[str] | None,
        build_option(MODEL_PANEL, "Such as 'detection ~ wind'. Repeatable.", "TEXT", "--formula", "-f"),
    ] = None,
    family: Annotated[str | None, build_option(MODEL_PANEL, "Default: occupancy.", "NAME")] = None,
    species: Annotated[
        list[str] | None, build_option(MODEL_PANEL, "Default: all. Repeatable.", "NAME")
    ] = None,
    separately: Annotated[
        bool, build_flag(MODEL_PANEL, "Fit each species independently.", "--separately")
    ] = False,
    method: Annotated[InferenceMethod | None, build_option(MODEL_PANEL, "Default: nuts.")] = None,
    seed: Annotated[int | None, build_option(MODEL_PANEL, "Default: 1.", "N")] = None,
    drop_missing: Annotated[
        bool, build_flag(MODEL_PANEL, "Drop rows with a missing covariate.", "--drop-missing")
    ] = False,
    request: Annotated[str | None, build_option(MODEL_PANEL, "Any fit request fields.", "JSON|FILE")] = None,
    url: Annotated[
        str | None,
        typer.Option(
            envvar="OCCUPANCY_URL",
            metavar="ADDRESS",
            help="Fit on this service instead of locally.",
            rich_help_panel=SERVICE_PANEL,
        ),
    ] = None,
    dataset: Annotated[
        str | None, build_option(SERVICE_PANEL, "A stored dataset, instead of tables.", "ID")
    ] = None,
    wait: Annotated[bool, build_flag(SERVICE_PANEL, "Wait for the fit, or only print the job id.")] = True,
    output_directory: OutputDirectoryOption = None,
    overwrite: OverwriteFlag = False,
    draws: DrawsOption = DrawFormatOption.CSV,
    report: ReportFlag = True,
    include_all_rows: AllRowsFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Fit a model to files, and write its report, estimates and draws. No server is required.

    occupancy fit --visits visits.csv --sites sites.csv --responses wren -f 'occupancy ~ scale(elev)'
    """
    from occupancy_cli.options import build_fit_request, build_layout, parse_matrix_paths
    from occupancy_client import Client
    from occupancy_interface.formatting import format_fit
    from occupancy_models.errors import ErrorDetail, InputError
    from occupancy_models.spec.request import FitRequest
    from occupancy_models.validation import validate_model

    with handle_command_errors(as_json):
        tables = {
            "visits": visits,
            "histories": histories,
            "detections": detections,
            "sites": sites,
            "site_seasons": site_seasons,
            "species": traits,
            "effort": effort,
            "deployments": deployments,
            "archive": archive,
            "visit_covariates": parse_matrix_paths(visit_covariate or ()),
            "layout": build_layout(layout, responses or (), site=site, season=season, trials=trials),
        }
        fields = {
            "model": {
                "family": family,
                "species": species or None,
                "pooling": "none" if separately else None,
            },
            "method": {"name": method, "seed": seed},
            "missing": "drop" if drop_missing else None,
        }
        fit_request = build_fit_request(request, formula or (), fields)
        # Validate before uploading, so that a typo does not leave an unused dataset on the service.
        validate_model(
            FitRequest,
            {name: value for name, value in fit_request.items() if name != "time_limit" or not url},
        )
        if not url and (dataset or not wait):
            raise InputError(
                ErrorDetail(message="--dataset and --no-wait require a service.", advice="Add --url.")
            )
        if bool(dataset) == any(tables.values()):
            message = "Specify either tables, such as --visits FILE or --histories FILE, or --dataset."
            raise InputError(
                ErrorDetail(message=message, advice="`occupancy example` writes example tables.")
            )
        if wait and not dry_run:
            check_output_directory(output_directory, overwrite)

        client = Client(url) if url and (dataset or not dry_run) else None
        survey = _load_dataset(client, dataset, tables)
        typer.echo(f"{survey}\n", err=as_json or not wait)
        json_output: dict[str, Any] = {"dataset": survey.summary}
        if dry_run:
            if as_json:
                print_json(json_output)
            return
        if client:
            job = client.submit(survey, **fit_request)
            json_output["id"] = job.id
            if not wait:
                typer.echo(json.dumps(json_output) if as_json else job.id)
                return
            typer.echo(f"The fit id is {job.id}. The job continues if this command is stopped.\n", err=True)
        completed_fit = job.wait() if client else survey.fit(**fit_request)
        if not as_json:
            typer.echo(format_fit(completed_fit.result, include_all_rows=include_all_rows))
        files = write_results(completed_fit, output_directory, draws, report)
        if as_json:
            print_json(
                json_output | {"usable": completed_fit.usable, "result": completed_fit.result, "files": files}
            )
        else:
            typer.echo(f"\nWrote {', '.join(files)}")
    exit_by_verdict(completed_fit)


def _load_dataset(client: Client | None, dataset_id: str | None, tables: dict[str, Any]) -> Dataset:
    if client:
        return client.dataset(dataset_id) if dataset_id else client.upload(**tables)
    from occupancy_models import read

    return read(**tables)
