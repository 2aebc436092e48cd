"""Prometheus metrics. Workers expose no port, so their activity is read from the database."""

from collections.abc import Iterator
from itertools import product

import sqlalchemy as sa
from fastapi import APIRouter, Request, Response
from prometheus_client import CollectorRegistry, Counter, Histogram, ProcessCollector, generate_latest
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.exposition import CONTENT_TYPE_PLAIN_0_0_4
from prometheus_client.registry import Collector

from occupancy_api.error_handlers import describe_error_responses
from occupancy_core.database.connection import Database
from occupancy_core.database.tables import JobStatus, deliveries, jobs, runs, schedules, workers
from occupancy_core.jobs.repository import MAX_ATTEMPTS
from occupancy_core.jobs.routing import Queue
from occupancy_core.schedules.repository import OVERDUE_THRESHOLD
from occupancy_core.schedules.runs import RunStatus
from occupancy_core.webhooks.repository import DeliveryStatus

router = APIRouter(tags=["health"])


class Metrics:
    """The Prometheus registry: request, process and database metrics."""

    def __init__(self, database: Database) -> None:
        self.registry = registry = CollectorRegistry()
        self._request_counter = Counter(
            "occupancy_requests", "Completed HTTP requests.", ["route", "status"], registry=registry
        )
        self._duration_histogram = Histogram(
            "occupancy_request_seconds",
            "Request duration, including long polling.",
            ["route"],
            registry=registry,
        )
        ProcessCollector(registry=registry)
        registry.register(_DatabaseCollector(database))

    def record_request(self, route: str, status: int, duration_seconds: float) -> None:
        self._request_counter.labels(route, status).inc()
        self._duration_histogram.labels(route).observe(duration_seconds)


class _DatabaseCollector(Collector):
    """Queries the database for gauges on each scrape."""

    def __init__(self, database: Database) -> None:
        self._database = database

    def collect(self) -> Iterator[GaugeMetricFamily]:
        try:
            with self._database.open_connection() as connection:
                gauges = list(self._query_gauges(connection))
        except sa.exc.SQLAlchemyError:
            gauges = []
        yield GaugeMetricFamily(
            "occupancy_database_up", "Whether the database responds.", float(bool(gauges))
        )
        yield from gauges

    def _query_gauges(self, connection: sa.Connection) -> Iterator[GaugeMetricFamily]:
        def query_gauge(
            name: str, description: str, query: sa.Select[*tuple[object, ...]], **labels: list[str]
        ) -> GaugeMetricFamily:
            """Group the aggregate `query` by `labels`. Label combinations without rows have the value 0."""
            table = query.get_final_froms()[0]
            columns = [table.c[label] for label in labels]
            values_by_labels = {
                tuple(row[1:]): row[0]
                for row in connection.execute(query.add_columns(*columns).group_by(*columns))
            }
            metric_family = GaugeMetricFamily(f"occupancy_{name}", description, labels=list(labels))
            for label_values in product(*labels.values()):
                metric_family.add_metric(label_values, values_by_labels.get(label_values) or 0)
            return metric_family

        def select_count(table: sa.Table, *conditions: sa.ColumnElement[bool]) -> sa.Select[int]:
            return sa.select(sa.func.count()).select_from(table).where(*conditions)

        now = self._database.current_time
        queue_names = list(map(str, Queue))
        oldest_age_query = sa.select(sa.type_coerce(now - sa.func.min(jobs.c.created_at), sa.Double)).where(
            jobs.c.status == JobStatus.QUEUED
        )
        # A graceful lease release increments both `attempt` and `max_attempts`, so it is not counted.
        is_retried = jobs.c.attempt - (jobs.c.max_attempts - MAX_ATTEMPTS) > 1
        is_stale = sa.or_(
            schedules.c.stale_reason.is_not(None),
            schedules.c.next_slot < now - OVERDUE_THRESHOLD.total_seconds(),
        )
        yield query_gauge(
            "jobs", "Stored jobs.", select_count(jobs), queue=queue_names, status=list(JobStatus)
        )
        yield query_gauge(
            "retried_jobs", "Stored jobs that were retried after a crash.", select_count(jobs, is_retried)
        )
        yield query_gauge(
            "oldest_queued_seconds", "Age of the oldest queued job.", oldest_age_query, queue=queue_names
        )
        yield query_gauge(
            "workers", "Active workers.", select_count(workers, workers.c.expires_at > now), queue=queue_names
        )
        yield query_gauge("runs", "Stored runs.", select_count(runs), status=list(RunStatus))
        yield query_gauge(
            "stale_schedules",
            "Schedules whose last run failed, or is overdue.",
            select_count(schedules, is_stale),
        )
        yield query_gauge(
            "deliveries", "Stored webhook deliveries.", select_count(deliveries), status=list(DeliveryStatus)
        )


@router.get(
    "/metrics",
    response_class=Response,
    responses=describe_error_responses(401, 403, 503) | {200: {"content": {"text/plain": {}}}},
)
def get_metrics(request: Request) -> Response:
    """Requires OCCUPANCY_METRICS_KEY once any API key exists."""
    return Response(generate_latest(request.app.state.metrics.registry), media_type=CONTENT_TYPE_PLAIN_0_0_4)
