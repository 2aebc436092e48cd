"""Configuration loading and service initialisation for the commands."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from occupancy_core.database.connection import Database
    from occupancy_core.datasets.sources import DataSourceRegistry
    from occupancy_core.settings import Settings

DataDirectoryOption = Annotated[
    Path | None, typer.Option(help="Directory of the SQLite file, used if no database is configured.")
]


@contextmanager
def load_configuration(data_dir: Path | None = None) -> Iterator[tuple[Settings, Database]]:
    """Yield the settings and database. A configuration error exits with one line instead of a traceback."""
    from pydantic import ValidationError
    from sqlalchemy.exc import DatabaseError

    from occupancy_core.database.connection import Database
    from occupancy_core.errors import ConfigurationError, NotFoundError
    from occupancy_core.settings import Settings

    try:
        settings = Settings()
        settings.data_dir = data_dir or settings.data_dir
        yield settings, Database(settings)
    except ValidationError as error:
        message = " ".join(
            "".join(f"OCCUPANCY_{str(name).upper()}: " for name in error_detail["loc"])
            + error_detail["msg"].removeprefix("Value error, ")
            for error_detail in error.errors()
        )
    except DatabaseError as error:
        message = f"The database cannot be used: {error.orig}"
    except (ConfigurationError, NotFoundError, OSError) as error:
        message = str(error)
    else:
        return
    typer.echo(f"Error: {message}", err=True)
    raise typer.Exit(1)


def initialise_service(settings: Settings) -> DataSourceRegistry:
    """Load the data sources and then configure logging, so that source passwords are also redacted."""
    from occupancy_core.datasets.sources import DataSourceRegistry
    from occupancy_core.errors import ConfigurationError
    from occupancy_core.logging_config import configure_logging

    if settings.health_file and not os.access(settings.health_file.parent, os.W_OK):
        raise ConfigurationError("The directory of OCCUPANCY_HEALTH_FILE is missing or not writable.")
    sources = DataSourceRegistry.from_file(settings.sources_file)
    secrets = [settings.database_url, settings.broker_url, settings.api_key, settings.metrics_key]
    configure_logging(settings.log_format, [*secrets, *(source.url for source in sources.sources.values())])
    return sources
