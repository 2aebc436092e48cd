"""Assignment of jobs to queues, and of queues to workers."""

from collections.abc import Collection
from enum import StrEnum

import sqlalchemy as sa

from occupancy_core.database.connection import Database
from occupancy_core.database.tables import JobStatus, jobs, workers
from occupancy_models.data.survey import SurveyCounts
from occupancy_models.pipeline.planning import estimate_cost
from occupancy_models.spec.request import FitRequest

MAX_SHORT_FIT_CELLS = 20_000


class Queue(StrEnum):
    SHORT = "short"  # analyses and small fits
    STANDARD = "standard"
    LARGE = "large"


def select_queue(counts: SurveyCounts, request: FitRequest, large_fit_cells: int) -> Queue:
    cell_count = estimate_cost(request, counts.visits, counts.species)
    if cell_count >= large_fit_cells:
        return Queue.LARGE
    return Queue.SHORT if cell_count <= MAX_SHORT_FIT_CELLS else Queue.STANDARD


def get_default_queues(has_gpu: bool) -> list[Queue]:
    """GPU workers serve only large fits: a small fit finishes on a CPU before a GPU has compiled it."""
    return [Queue.LARGE] if has_gpu else [Queue.SHORT, Queue.STANDARD]


def build_queue_filter(database: Database, queues: Collection[Queue]) -> sa.ColumnElement[bool]:
    """Match jobs in `queues`, and jobs in any queue that no live worker serves, to prevent starvation."""
    return sa.or_(jobs.c.queue.in_(queues), jobs.c.queue.not_in(_select_served_queues(database)))


def find_served_queue(database: Database, job_id: str) -> str | None:
    """Return the job's queue if the job is still queued and a live worker serves that queue."""
    query = sa.select(jobs.c.queue).where(jobs.c.id == job_id, jobs.c.status == JobStatus.QUEUED)
    with database.open_connection() as connection:
        queue: str | None = connection.scalar(query.where(jobs.c.queue.in_(_select_served_queues(database))))
    return queue


def register_worker(
    database: Database, worker_id: str, queues: Collection[Queue], ttl_seconds: float
) -> None:
    """Register the worker for `queues` for `ttl_seconds`. An empty `queues` deregisters it."""
    expired_worker_ids = (
        sa.select(workers.c.id)
        .where(workers.c.expires_at < database.current_time)
        .with_for_update(skip_locked=True)
    )
    with database.begin_transaction() as connection:
        connection.execute(
            workers.delete().where(sa.or_(workers.c.id == worker_id, workers.c.id.in_(expired_worker_ids)))
        )
        for queue in set(queues):
            connection.execute(
                workers.insert().values(
                    id=worker_id, queue=queue, expires_at=database.current_time + ttl_seconds
                )
            )


def _select_served_queues(database: Database) -> sa.Select[str]:
    return sa.select(workers.c.queue).where(workers.c.expires_at > database.current_time)
