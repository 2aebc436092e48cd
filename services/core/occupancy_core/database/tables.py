"""Table definitions. Every change needs an Alembic revision in occupancy_migrations/versions."""

from datetime import UTC, datetime
from enum import StrEnum
from typing import Any

import sqlalchemy as sa


class JobStatus(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED_STATUSES = (JobStatus.QUEUED, JobStatus.RUNNING)
DEFAULT_PROJECT = "default"


class EpochTimestamp(sa.TypeDecorator[datetime]):
    """A timestamp stored as seconds since the Unix epoch.

    SQLite drops time zones, and its date arithmetic differs from that of Postgres.
    """

    impl = sa.Double
    cache_ok = True

    def coerce_compared_value(self, op: Any, value: object) -> sa.Double[float]:
        return sa.Double()

    def process_result_value(self, value: float | None, dialect: sa.Dialect) -> datetime | None:
        return None if value is None else datetime.fromtimestamp(value, UTC)


metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "uq": "uq_%(table_name)s_%(column_0_name)s",
        "ix": "ix_%(table_name)s_%(column_0_name)s",
        "ck": "ck_%(table_name)s_%(constraint_name)s",
    }
)


def _define_resource_columns() -> list[sa.Column[Any]]:
    return [
        sa.Column("id", sa.String(32), primary_key=True),
        sa.Column("project", sa.String(64), nullable=False, index=True),
        sa.Column("created_at", EpochTimestamp, nullable=False),
        sa.Column("idempotency_key", sa.String(64), unique=True),
        sa.Column("request_digest", sa.String(64)),
    ]


def _define_chunk_table(owner: sa.Table, name: str) -> sa.Table:
    return sa.Table(
        name,
        metadata,
        sa.Column("owner_id", sa.ForeignKey(owner.c.id, ondelete="CASCADE"), primary_key=True),
        sa.Column("position", sa.Integer, primary_key=True),
        sa.Column("content", sa.LargeBinary, nullable=False),
    )


datasets = sa.Table(
    "datasets",
    metadata,
    *_define_resource_columns(),
    sa.Column("summary", sa.JSON, nullable=False),
    sa.Column("series", sa.String(32), nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("source", sa.String(64)),
    # The schedule that took this snapshot, and may delete it.
    sa.Column("schedule_id", sa.String(32), index=True),
    sa.UniqueConstraint("series", "version"),
)
dataset_chunks = _define_chunk_table(datasets, "dataset_chunks")
table_chunks = _define_chunk_table(datasets, "table_chunks")

jobs = sa.Table(
    "jobs",
    metadata,
    *_define_resource_columns(),
    sa.Column("kind", sa.String(32), nullable=False),
    sa.Column("dataset_id", sa.ForeignKey(datasets.c.id), index=True),
    sa.Column("analysis", sa.String(32)),
    sa.Column("fits", sa.JSON, nullable=False),
    # Equal for analyses that must produce the same result.
    sa.Column("digest", sa.String(64), index=True),
    sa.Column("time_limit", sa.Double, nullable=False),
    sa.Column("status", sa.String(16), nullable=False, index=True),
    sa.Column("attempt", sa.Integer, nullable=False),
    sa.Column("max_attempts", sa.Integer, nullable=False),
    sa.Column("lease_expires_at", EpochTimestamp),
    sa.Column("queue", sa.String(16), nullable=False),
    sa.Column("started_at", EpochTimestamp),
    sa.Column("finished_at", EpochTimestamp),
    sa.Column("phase", sa.String(32)),
    sa.Column("progress", sa.Double, nullable=False),
    sa.Column("request", sa.JSON, nullable=False),
    sa.Column("error", sa.JSON(none_as_null=True)),
    sa.Column("result", sa.JSON(none_as_null=True)),
    # Copied from the result, which is too large to read when listing jobs.
    sa.Column("usable", sa.Boolean),
    sa.CheckConstraint("status IN ('queued', 'running', 'succeeded', 'failed', 'cancelled')", name="status"),
    sa.CheckConstraint("(status = 'running') = (lease_expires_at IS NOT NULL)", name="lease"),
    sa.CheckConstraint("(status = 'succeeded') = (result IS NOT NULL)", name="result"),
    sa.CheckConstraint("(status = 'failed') = (error IS NOT NULL)", name="error"),
)
job_chunks = _define_chunk_table(jobs, "job_chunks")
upload_chunks = _define_chunk_table(jobs, "upload_chunks")
# The fits that each analysis reads. The foreign key prevents an analysis from outliving its fits.
job_fits = sa.Table(
    "job_fits",
    metadata,
    sa.Column("job_id", sa.ForeignKey(jobs.c.id, ondelete="CASCADE"), primary_key=True),
    sa.Column("fit_id", sa.ForeignKey(jobs.c.id), primary_key=True, index=True),
)

# A row for each queue of each live worker.
workers = sa.Table(
    "workers",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("queue", sa.String(16), primary_key=True),
    sa.Column("expires_at", EpochTimestamp, nullable=False),
)

api_keys = sa.Table(
    "api_keys",
    metadata,
    sa.Column("id", sa.String(32), primary_key=True),
    sa.Column("project", sa.String(64), nullable=False),
    sa.Column("created_at", EpochTimestamp, nullable=False),
    sa.Column("label", sa.String(200), nullable=False),
    sa.Column("digest", sa.String(64), nullable=False, unique=True),
    sa.Column("read_only", sa.Boolean, nullable=False),
    sa.Column("revoked_at", EpochTimestamp),
)

# Browser sessions. A null key_id means that the session was created with OCCUPANCY_API_KEY.
sign_ins = sa.Table(
    "sign_ins",
    metadata,
    sa.Column("digest", sa.String(64), primary_key=True),
    sa.Column("key_id", sa.ForeignKey(api_keys.c.id)),
    sa.Column("expires_at", EpochTimestamp, nullable=False),
)

schedules = sa.Table(
    "schedules",
    metadata,
    *_define_resource_columns(),
    sa.Column("definition", sa.JSON, nullable=False),
    # Null while the schedule is paused.
    sa.Column("next_slot", EpochTimestamp, index=True),
    sa.Column("scalings", sa.JSON, nullable=False),
    sa.Column("published_run", sa.String(32)),
    sa.Column("stale_reason", sa.Text),
)
runs = sa.Table(
    "runs",
    metadata,
    *_define_resource_columns(),
    sa.Column("schedule_id", sa.ForeignKey(schedules.c.id, ondelete="CASCADE"), nullable=False),
    sa.Column("slot", EpochTimestamp),
    # The schedule id until the run completes, then null. The unique constraint prevents overlapping runs.
    sa.Column("active", sa.String(32), unique=True),
    sa.Column("status", sa.String(16), nullable=False),
    sa.Column("phase", sa.String(32)),
    sa.Column("options", sa.JSON, nullable=False),
    sa.Column("definition", sa.JSON, nullable=False),
    sa.Column("attempt", sa.Integer, nullable=False),
    sa.Column("lapses", sa.Integer, nullable=False),
    sa.Column("lease_expires_at", EpochTimestamp),
    sa.Column("finished_at", EpochTimestamp),
    # Equal for runs of the same data and model.
    sa.Column("digest", sa.String(64)),
    sa.Column("dataset_id", sa.ForeignKey(datasets.c.id), index=True),
    sa.Column("fit_id", sa.String(32)),
    sa.Column("analyses", sa.JSON, nullable=False),
    sa.Column("changes", sa.JSON(none_as_null=True)),
    sa.Column("message", sa.Text),
    sa.Column("pinned", sa.Boolean, nullable=False),
    sa.UniqueConstraint("schedule_id", "slot"),
)
# A run's fit and analysis jobs, which cannot be deleted while the run exists.
run_jobs = sa.Table(
    "run_jobs",
    metadata,
    sa.Column("run_id", sa.ForeignKey(runs.c.id, ondelete="CASCADE"), primary_key=True),
    sa.Column("job_id", sa.ForeignKey(jobs.c.id), primary_key=True, index=True),
)

webhooks = sa.Table(
    "webhooks",
    metadata,
    *_define_resource_columns(),
    sa.Column("url", sa.Text, nullable=False),
    sa.Column("events", sa.JSON, nullable=False),
    sa.Column("secret", sa.String(64), nullable=False),
    # A webhook has one delivery in flight at a time, so that a slow receiver delays only its deliveries.
    sa.Column("busy_until", EpochTimestamp),
)
deliveries = sa.Table(
    "deliveries",
    metadata,
    *_define_resource_columns(),
    sa.Column("webhook_id", sa.ForeignKey(webhooks.c.id, ondelete="CASCADE"), nullable=False, index=True),
    sa.Column("payload", sa.JSON, nullable=False),
    sa.Column("status", sa.String(16), nullable=False),
    # Null once the status is delivered or failed.
    sa.Column("due_at", EpochTimestamp, index=True),
    sa.Column("attempts", sa.JSON, nullable=False),
)
