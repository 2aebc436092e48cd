"""External databases configured in the sources file. Clients send a source name, never a URL or SQL."""

import os
import tomllib
from pathlib import Path
from typing import Self

import sqlalchemy as sa
from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    SecretStr,
    ValidationError,
    model_validator,
)

from occupancy_core.auth.projects import ResourceName
from occupancy_core.database.tables import DEFAULT_PROJECT
from occupancy_core.errors import ConfigurationError, NotFoundError
from occupancy_models.data.layout import Layout
from occupancy_models.data.table_roles import resolve_primary_role, validate_roles
from occupancy_models.errors import InputError, suggest_name


class DataSource(BaseModel):
    """An external database, with one query for each table role. `seconds` is the read timeout."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    url: SecretStr | None = None
    url_variable: str | None = None
    description: str = ""
    projects: list[ResourceName] = [DEFAULT_PROJECT]
    seconds: float = Field(300, gt=0, le=86_400)
    queries: dict[str, str]
    layout: Layout = Field(default_factory=Layout)

    @model_validator(mode="after")
    def _validate_source(self) -> Self:
        if (self.url is None) == (self.url_variable is None):
            raise ValueError("Set exactly one of url and url_variable.")
        if self.url_variable is not None:
            if not os.environ.get(self.url_variable):
                raise ValueError(f"The environment variable {self.url_variable} is not set.")
            self.url = SecretStr(os.environ[self.url_variable])
        try:
            self.database_url.get_dialect().import_dbapi()
        except sa.exc.ArgumentError, ValueError:
            raise ValueError("url is not a valid SQLAlchemy URL.") from None
        except ImportError as error:
            raise ValueError(f"The database driver is not installed: {error}.") from None
        try:
            validate_roles(self.queries)
            resolve_primary_role(self.queries, self.layout)
        except InputError as error:
            raise ValueError(str(error.faults[0])) from None
        return self

    @property
    def database_url(self) -> sa.URL:
        url = sa.make_url(self.url.get_secret_value() if self.url else "")
        return (
            url.set(drivername="postgresql+psycopg") if url.drivername in ("postgres", "postgresql") else url
        )


class DataSourceRegistry(BaseModel):
    """The contents of OCCUPANCY_SOURCES_FILE: data sources by name."""

    model_config = ConfigDict(extra="forbid", hide_input_in_errors=True)

    sources: dict[ResourceName, DataSource] = {}

    @classmethod
    def from_file(cls, path: Path | None) -> DataSourceRegistry:
        if path is None:
            return cls()
        try:
            return cls.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
        except (OSError, UnicodeError, tomllib.TOMLDecodeError) as error:
            raise ConfigurationError(f"OCCUPANCY_SOURCES_FILE cannot be read: {error}") from None
        except ValidationError as error:
            messages = (
                f"{'.'.join(map(str, detail['loc']))}: {detail['msg'].removeprefix('Value error, ')}"
                for detail in error.errors()
            )
            raise ConfigurationError(f"In {path}, {' '.join(messages)}") from None

    def get_project_sources(self, project: str) -> dict[str, DataSource]:
        return {name: source for name, source in self.sources.items() if project in source.projects}

    def get_source(self, project: str, name: str) -> DataSource:
        project_sources = self.get_project_sources(project)
        if name not in project_sources:
            raise NotFoundError(
                f"There is no source with this name. {suggest_name(name, list(project_sources))}"
            )
        return project_sources[name]
