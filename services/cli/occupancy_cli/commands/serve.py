"""The `occupancy serve` command: runs the API with a Celery broker or the built-in worker."""

import logging
import signal
import socket
import sys
from contextlib import ExitStack

import uvicorn
from filelock import FileLock, Timeout

from occupancy_api.app import create_app
from occupancy_api.dependencies import AppState
from occupancy_api.middleware.authentication import is_loopback_host
from occupancy_core.auth.api_keys import has_api_keys
from occupancy_core.database.connection import Database
from occupancy_core.database.migrator import require_current_schema, upgrade_schema
from occupancy_core.datasets.sources import DataSourceRegistry
from occupancy_core.errors import ConfigurationError
from occupancy_core.jobs.broker import CeleryDispatcher, Dispatcher
from occupancy_core.settings import Settings
from occupancy_core.shutdown import schedule_forced_exit
from occupancy_worker.worker import Worker

# Below Docker's 10-second stop timeout, leaving time to release a job's lease.
GRACEFUL_SHUTDOWN_SECONDS = 5

log = logging.getLogger(__name__)


def run_server(
    settings: Settings, database: Database, sources: DataSourceRegistry, host: str, port: int
) -> None:
    # Uvicorn re-raises the signal after shutdown, and the default handler would skip the cleanup below.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    with ExitStack() as cleanup:
        if database.sqlite_file:
            try:
                cleanup.enter_context(FileLock(f"{database.sqlite_file}.lock", timeout=0))
            except Timeout:
                raise ConfigurationError(
                    f"Another server is using {database.sqlite_file}. Pass --data-dir."
                ) from None
            upgrade_schema(database)
        require_current_schema(database)
        has_keys = settings.api_key is not None or has_api_keys(database)
        if not (has_keys or is_loopback_host(host)):
            raise ConfigurationError(
                f"Serving on {host} without API keys would expose every survey. "
                "Create a key with `occupancy keys create`, or set OCCUPANCY_API_KEY."
            )
        log.info("Data are stored in %s", database)
        if not has_keys:
            log.warning("There are no API keys, so any program on this machine can read and change the data")
        database.completion_notifier.start_listener()

        dispatcher: Dispatcher
        if settings.broker_url:
            dispatcher = CeleryDispatcher(database, settings)
        else:
            dispatcher = Worker(database, settings, sources)
            dispatcher.start_in_background()
            cleanup.callback(dispatcher.stop)
        _Server(AppState(settings, database, dispatcher, sources, is_loopback_host(host)), host, port).run()


class _Server(uvicorn.Server):
    def __init__(self, app_state: AppState, host: str, port: int) -> None:
        app = create_app(app_state)
        super().__init__(
            uvicorn.Config(
                app,
                host,
                port,
                log_config=None,
                access_log=False,
                timeout_graceful_shutdown=GRACEFUL_SHUTDOWN_SECONDS,
            )
        )
        self._app_state = app_state

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup(sockets)
        if self._app_state.is_loopback_only:
            host = f"[{self.config.host}]" if ":" in self.config.host else self.config.host
            log.info("Open http://%s:%d in a browser", host, self.config.port)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        """End long-polling requests with the job's current state, so that clients receive the job id."""
        self._app_state.shutdown_event.set()
        schedule_forced_exit()
        await super().shutdown(sockets)
