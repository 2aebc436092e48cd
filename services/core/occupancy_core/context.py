"""The resources that use cases need, independent of any web framework."""

import threading
from dataclasses import dataclass, field

from occupancy_core.auth.projects import ProjectScope
from occupancy_core.database.connection import Database
from occupancy_core.database.queries import IdempotencyRecord
from occupancy_core.datasets.sources import DataSourceRegistry
from occupancy_core.jobs.broker import Dispatcher
from occupancy_core.settings import Settings

MAX_CONCURRENT_OPERATIONS = 4


@dataclass(frozen=True)
class ServiceState:
    """State shared by all projects."""

    settings: Settings
    database: Database
    dispatcher: Dispatcher
    sources: DataSourceRegistry
    # Limits the concurrent requests that build a whole survey or download in memory.
    memory_semaphore: threading.Semaphore = field(
        default_factory=lambda: threading.Semaphore(MAX_CONCURRENT_OPERATIONS), kw_only=True
    )
    # A separate semaphore, so that a slow source cannot block uploads and fits.
    source_read_semaphore: threading.Semaphore = field(
        default_factory=lambda: threading.Semaphore(MAX_CONCURRENT_OPERATIONS), kw_only=True
    )


@dataclass(frozen=True, kw_only=True)
class ProjectContext(ServiceState):
    """The service state and the project on which a use case operates."""

    project: ProjectScope

    def build_idempotency(self, key: str | None, *request_parts: bytes) -> IdempotencyRecord | None:
        """Return the idempotency record for `key` and the request content, or None without a key."""
        return IdempotencyRecord.from_request(self.project, key, request_parts)
