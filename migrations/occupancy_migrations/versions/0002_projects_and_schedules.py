"""Projects, API keys, dataset versions, queues, schedules and webhooks."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    _add_required_columns(
        "datasets",
        {
            "project": (sa.String(64), "'default'"),
            "series": (sa.String(32), "id"),
            "version": (sa.Integer(), "1"),
        },
    )
    _add_required_columns(
        "jobs", {"project": (sa.String(64), "'default'"), "queue": (sa.String(16), "'standard'")}
    )
    with op.batch_alter_table("datasets") as datasets:
        datasets.add_column(sa.Column("source", sa.String(64)))
        datasets.add_column(sa.Column("schedule_id", sa.String(32)))
        datasets.create_unique_constraint("uq_datasets_series", ["series", "version"])
    op.drop_column("jobs", "published_at")
    op.create_table(
        "table_chunks",
        _define_foreign_key_column("table_chunks", "owner_id", "datasets", "CASCADE"),
        sa.Column("position", sa.Integer),
        sa.Column("content", sa.LargeBinary, nullable=False),
        sa.PrimaryKeyConstraint("owner_id", "position", name="pk_table_chunks"),
    )
    op.create_table(
        "workers",
        sa.Column("id", sa.String(32)),
        sa.Column("queue", sa.String(16)),
        sa.Column("expires_at", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("id", "queue", name="pk_workers"),
    )
    op.create_table(
        "api_keys",
        *_define_project_columns("api_keys"),
        sa.Column("label", sa.String(200), nullable=False),
        sa.Column("digest", sa.String(64), nullable=False),
        sa.Column("read_only", sa.Boolean, nullable=False),
        sa.Column("revoked_at", sa.Double),
        sa.UniqueConstraint("digest", name="uq_api_keys_digest"),
    )
    _create_schedules()
    _create_webhooks()
    indexed_columns = {
        "datasets": ["project", "schedule_id"],
        "jobs": ["project"],
        "schedules": ["project", "next_slot"],
        "runs": ["project", "dataset_id"],
        "run_jobs": ["job_id"],
        "webhooks": ["project"],
        "deliveries": ["project", "webhook_id", "due_at"],
    }
    for table, columns in indexed_columns.items():
        for column in columns:
            op.create_index(f"ix_{table}_{column}", table, [column])


def _add_required_columns(table: str, columns: dict[str, tuple[sa.types.TypeEngine[Any], str]]) -> None:
    """Add NOT NULL columns. `columns` maps a name to its type and the SQL value for existing rows."""
    for name, (column_type, value_sql) in columns.items():
        op.add_column(table, sa.Column(name, column_type))
        op.execute(f"UPDATE {table} SET {name} = {value_sql}")
    with op.batch_alter_table(table) as batch:
        for name in columns:
            batch.alter_column(name, nullable=False)


def _create_schedules() -> None:
    op.create_table(
        "schedules",
        *_define_resource_columns("schedules"),
        sa.Column("definition", sa.JSON, nullable=False),
        sa.Column("next_slot", sa.Double),
        sa.Column("scalings", sa.JSON, nullable=False),
        sa.Column("published_run", sa.String(32)),
        sa.Column("stale_reason", sa.Text),
    )
    op.create_table(
        "runs",
        *_define_resource_columns("runs"),
        _define_foreign_key_column("runs", "schedule_id", "schedules", "CASCADE"),
        sa.Column("slot", sa.Double),
        sa.Column("active", sa.String(32)),
        sa.Column("status", sa.String(16), nullable=False),
        sa.Column("phase", sa.String(32)),
        sa.Column("options", sa.JSON, nullable=False),
        sa.Column("definition", sa.JSON, nullable=False),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("lapses", sa.Integer, nullable=False),
        sa.Column("lease_expires_at", sa.Double),
        sa.Column("finished_at", sa.Double),
        sa.Column("digest", sa.String(64)),
        sa.Column("dataset_id", sa.String(32), sa.ForeignKey("datasets.id", name="fk_runs_dataset_id")),
        sa.Column("fit_id", sa.String(32)),
        sa.Column("analyses", sa.JSON, nullable=False),
        sa.Column("changes", sa.JSON),
        sa.Column("message", sa.Text),
        sa.Column("pinned", sa.Boolean, nullable=False),
        sa.UniqueConstraint("active", name="uq_runs_active"),
        sa.UniqueConstraint("schedule_id", "slot", name="uq_runs_schedule_id"),
    )
    op.create_table(
        "run_jobs",
        _define_foreign_key_column("run_jobs", "run_id", "runs", "CASCADE"),
        _define_foreign_key_column("run_jobs", "job_id", "jobs", None),
        sa.PrimaryKeyConstraint("run_id", "job_id", name="pk_run_jobs"),
    )


def _create_webhooks() -> None:
    op.create_table(
        "webhooks",
        *_define_resource_columns("webhooks"),
        sa.Column("url", sa.Text, nullable=False),
        sa.Column("events", sa.JSON, nullable=False),
        sa.Column("secret", sa.String(64), nullable=False),
        sa.Column("busy_until", sa.Double),
    )
    op.create_table(
        "deliveries",
        *_define_resource_columns("deliveries"),
        _define_foreign_key_column("deliveries", "webhook_id", "webhooks", "CASCADE"),
        sa.Column("payload", sa.JSON, nullable=False),
        sa.Column("status", sa.String(16), nullable=False),
        sa.Column("due_at", sa.Double),
        sa.Column("attempts", sa.JSON, nullable=False),
    )


def _define_foreign_key_column(
    table: str, column: str, referenced_table: str, on_delete: str | None
) -> sa.Column[str]:
    foreign_key = sa.ForeignKey(f"{referenced_table}.id", name=f"fk_{table}_{column}", ondelete=on_delete)
    return sa.Column(column, sa.String(32), foreign_key, nullable=False)


def _define_project_columns(table: str) -> list[Any]:
    return [
        sa.Column("id", sa.String(32)),
        sa.Column("project", sa.String(64), nullable=False),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("id", name=f"pk_{table}"),
    ]


def _define_resource_columns(table: str) -> list[Any]:
    return [
        *_define_project_columns(table),
        sa.Column("idempotency_key", sa.String(64)),
        sa.Column("request_digest", sa.String(64)),
        sa.UniqueConstraint("idempotency_key", name=f"uq_{table}_idempotency_key"),
    ]
