"""Celery consumer that wakes the worker as soon as a job is dispatched through Redis."""

import logging
from typing import Any

from celery import signals

from occupancy_core.database.connection import Database
from occupancy_core.datasets.sources import DataSourceRegistry
from occupancy_core.jobs.broker import RUN_JOB_TASK_NAME, CeleryDispatcher, get_celery_queue_name
from occupancy_core.settings import Settings
from occupancy_core.shutdown import schedule_forced_exit
from occupancy_worker.worker import Worker

EVENT_LOOP_TICK_SECONDS = 0.02

log = logging.getLogger(__name__)


def run_worker(database: Database, settings: Settings, sources: DataSourceRegistry) -> int:
    """Run the worker until it receives a shutdown signal, and return the exit code."""
    dispatcher = CeleryDispatcher(database, settings)
    worker = Worker(database, settings, sources)

    def start_event_loop_timer(sender: Any, **_signal_arguments: object) -> None:
        """Wake Celery's event loop regularly: a finished task thread does not, which adds a 1 s delay."""
        sender.timer.call_repeatedly(EVENT_LOOP_TICK_SECONDS, lambda: None)
        log.info("Ready to fit")

    def stop_worker(**_signal_arguments: object) -> None:
        schedule_forced_exit()
        worker.stop()

    def run_jobs(_job_id: str) -> None:
        """Keep the task active while the worker is busy, so that an idle worker gets the next message."""
        worker.drain_queues()

    dispatcher.celery_app.task(name=RUN_JOB_TASK_NAME)(run_jobs)
    # Celery's default shutdown would wait for the running job without a timeout.
    signals.worker_shutting_down.connect(stop_worker, weak=False)
    signals.worker_ready.connect(start_event_loop_timer, weak=False)
    # Connecting a receiver to this signal stops Celery from reconfiguring logging.
    signals.setup_logging.connect(
        lambda **_: logging.getLogger("celery").setLevel(logging.WARNING), weak=False
    )
    try:
        worker.start()
        consumer = dispatcher.celery_app.Worker(
            queues=list(map(get_celery_queue_name, worker.queues)),
            quiet=True,
            without_mingle=True,
            without_gossip=True,
            without_heartbeat=True,
        )
        consumer.start()
        return int(consumer.exitcode or 0)
    finally:
        worker.stop()
