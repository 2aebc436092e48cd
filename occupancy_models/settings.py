"""The OCCUPANCY_* environment variables shared by the library and the service."""

from pathlib import Path

import platformdirs
from pydantic_settings import BaseSettings, SettingsConfigDict

from occupancy_models.limits import Limits


class LibrarySettings(BaseSettings, Limits):
    # Inputs are hidden because a URL or key that fails validation may still contain a secret.
    model_config = SettingsConfigDict(
        env_prefix="OCCUPANCY_", env_ignore_empty=True, hide_input_in_errors=True
    )

    cache_dir: Path = platformdirs.user_cache_path("occupancy", appauthor=False)

    @property
    def limits(self) -> Limits:
        return Limits(**self.model_dump(include=set(Limits.model_fields)))
