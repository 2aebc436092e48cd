"""Command registration. Commands import their dependencies lazily, so that --help is fast."""

from typing import Annotated

import typer

from occupancy_cli.bootstrap import DataDirectoryOption, initialise_service, load_configuration
from occupancy_cli.commands import keys
from occupancy_cli.commands.example import write_example
from occupancy_cli.commands.fit import run_fit
from occupancy_cli.commands.resources import cancel_fit, download_fit, list_resources, show_fit
from occupancy_cli.output import EXIT_CODES_HELP

app = typer.Typer(
    help="Fit wildlife occupancy models. Settings are OCCUPANCY_* environment variables.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)

SERVER_PANEL, CLIENT_PANEL = "Run a service", "Use a service"
app.command("fit", epilog=EXIT_CODES_HELP, no_args_is_help=True)(run_fit)
app.command("example")(write_example)
app.command("list", rich_help_panel=CLIENT_PANEL)(list_resources)
app.command("show", rich_help_panel=CLIENT_PANEL, epilog=EXIT_CODES_HELP)(show_fit)
app.command("download", rich_help_panel=CLIENT_PANEL, epilog=EXIT_CODES_HELP)(download_fit)
app.command("cancel", rich_help_panel=CLIENT_PANEL)(cancel_fit)
app.add_typer(keys.app, name="keys", rich_help_panel=SERVER_PANEL)


@app.command("serve", rich_help_panel=SERVER_PANEL)
def start_server(
    host: Annotated[str, typer.Option(help="A non-loopback address requires API keys.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=1, max=65535)] = 8000,
    data_dir: DataDirectoryOption = None,
) -> None:
    """Run the API and web pages. By default, use SQLite and a built-in worker."""
    from occupancy_cli.commands.serve import run_server

    with load_configuration(data_dir) as (settings, database):
        run_server(settings, database, initialise_service(settings), host, port)


@app.command("worker", rich_help_panel=SERVER_PANEL)
def start_worker() -> None:
    """Run a Celery worker, which runs fits, schedules and webhooks."""
    from occupancy_core.database.migrator import require_current_schema
    from occupancy_core.errors import ConfigurationError
    from occupancy_worker.celery_app import run_worker

    with load_configuration() as (settings, database):
        if settings.broker_url is None:
            raise ConfigurationError(
                "A worker requires OCCUPANCY_BROKER_URL. Without a broker, `serve` runs a built-in worker."
            )
        require_current_schema(database)
        raise typer.Exit(run_worker(database, settings, initialise_service(settings)))


@app.command("migrate", rich_help_panel=SERVER_PANEL)
def migrate_database(data_dir: DataDirectoryOption = None) -> None:
    """Create or upgrade the database schema."""
    from occupancy_core.database.migrator import upgrade_schema

    with load_configuration(data_dir) as (_, database):
        upgrade_schema(database)
    typer.echo(f"The database {database} is up to date.")
