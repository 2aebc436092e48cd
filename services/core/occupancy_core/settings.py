"""Configuration, from OCCUPANCY_* environment variables."""

from pathlib import Path
from typing import Annotated, Literal, Self

import platformdirs
from pydantic import BeforeValidator, Field, IPvAnyNetwork, SecretStr, model_validator
from pydantic_settings import NoDecode

from occupancy_models.settings import LibrarySettings


def _split_comma_list(value: object) -> object:
    return [entry.strip() for entry in value.split(",")] if isinstance(value, str) else value


class Settings(LibrarySettings):
    """Service settings. Each field is read from the environment variable OCCUPANCY_<FIELD NAME>."""

    database_url: SecretStr | None = None
    broker_url: SecretStr | None = None
    api_key: SecretStr | None = Field(None, min_length=16)
    metrics_key: SecretStr | None = Field(None, min_length=16)
    sources_file: Path | None = None
    data_dir: Path = platformdirs.user_data_path("occupancy", appauthor=False)
    max_upload_bytes: int = Field(512 * 2**20, gt=0)
    job_seconds: float = Field(6 * 3600, gt=0)
    lease_seconds: float = Field(30, ge=1)
    compute_memory_mb: int = Field(3000, gt=0)
    compile_ahead: bool = True
    health_file: Path | None = None
    log_format: Literal["json", "text"] | None = None
    max_queued_jobs: int = Field(1000, gt=0)
    requests_per_minute: int = Field(6000, gt=0)
    queues: Annotated[
        list[Literal["short", "standard", "large"]], NoDecode, BeforeValidator(_split_comma_list)
    ] = Field([])
    large_fit_cells: int = Field(100_000, gt=0)
    short_job_seconds: float = Field(60, gt=0)
    webhook_networks: Annotated[list[IPvAnyNetwork], NoDecode, BeforeValidator(_split_comma_list)] = Field([])
    webhook_seconds: float = Field(10, gt=0, le=300)
    webhook_retry_seconds: float = Field(5, gt=0)

    @model_validator(mode="after")
    def _validate_broker_database(self) -> Self:
        if self.broker_url and (
            not self.database_url or self.database_url.get_secret_value().startswith("sqlite")
        ):
            raise ValueError("OCCUPANCY_BROKER_URL requires OCCUPANCY_DATABASE_URL to be a Postgres URL.")
        return self
