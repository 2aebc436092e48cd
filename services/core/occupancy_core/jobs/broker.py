"""Notify workers of queued jobs. Messages only reduce latency: the jobs table is authoritative."""

import logging
import time
from typing import Any, Protocol

from celery import Celery

from occupancy_core.database.connection import Database
from occupancy_core.errors import ConfigurationError
from occupancy_core.jobs.routing import find_served_queue
from occupancy_core.settings import Settings

RUN_JOB_TASK_NAME = "occupancy.run_job"
SOCKET_TIMEOUT_SECONDS = 5
# Dispatch is suspended after a failure, so that an unresponsive broker does not delay every request.
FAILURE_BACKOFF_SECONDS = 30

log = logging.getLogger(__name__)


def get_celery_queue_name(queue: str) -> str:
    return f"occupancy.{queue}"


class Dispatcher(Protocol):
    """Notifies workers that a job has been queued."""

    def dispatch_job(self, job_id: str) -> None: ...

    def is_ready(self) -> bool: ...


class CeleryDispatcher:
    """Dispatcher that publishes a Celery task through Redis."""

    def __init__(self, database: Database, settings: Settings) -> None:
        self._database, self._backoff_until = database, 0.0
        assert settings.broker_url is not None
        self.celery_app: Any = Celery(
            "occupancy", broker=settings.broker_url.get_secret_value(), set_as_current=False
        )
        self.celery_app.conf.update(
            task_serializer="json",
            accept_content=["json"],
            task_ignore_result=True,
            task_publish_retry=False,
            broker_connection_retry_on_startup=True,
            broker_connection_max_retries=None,
            broker_transport_options={
                "socket_timeout": SOCKET_TIMEOUT_SECONDS,
                "socket_connect_timeout": SOCKET_TIMEOUT_SECONDS,
                "socket_keepalive": True,
                # A request must not block on an unavailable broker. Workers still reconnect, because
                # broker_connection_max_retries is None.
                "max_retries": 0,
            },
            # One job at a time, because a fit uses every core. Prefetching would reserve other jobs.
            worker_pool="threads",
            worker_concurrency=1,
            worker_disable_prefetch=True,
            worker_enable_remote_control=False,
        )
        # Creating the pool imports the transport, which would otherwise delay the first fit.
        try:
            self._producer_pool = self.celery_app.producer_pool
        except ValueError, KeyError, ImportError:
            # The original exception would contain part of the password.
            raise ConfigurationError(
                "OCCUPANCY_BROKER_URL must be redis://:PASSWORD@HOST:PORT/0, URL-encoded."
            ) from None

    def dispatch_job(self, job_id: str) -> None:
        if time.monotonic() < self._backoff_until:
            return
        try:
            # Messages would accumulate in a queue without a consumer. Workers poll for its jobs instead.
            if queue := find_served_queue(self._database, job_id):
                with self._producer_pool.acquire(block=True) as producer:
                    self.celery_app.send_task(
                        RUN_JOB_TASK_NAME,
                        args=[job_id],
                        queue=get_celery_queue_name(queue),
                        producer=producer,
                    )
        except Exception as error:
            # The job is already stored, and an idle worker polls for it within a second.
            self._backoff_until = time.monotonic() + FAILURE_BACKOFF_SECONDS
            log.warning("Job %s could not be dispatched to the broker: %s", job_id, error)

    def is_ready(self) -> bool:
        """Always true: while the broker is unavailable, workers poll the database for jobs."""
        return True
