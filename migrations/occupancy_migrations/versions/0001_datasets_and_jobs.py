"""Datasets and jobs."""

from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "datasets", *_define_resource_columns("datasets"), sa.Column("summary", sa.JSON, nullable=False)
    )
    op.create_table(
        "jobs",
        *_define_resource_columns("jobs"),
        sa.Column("kind", sa.String(32), nullable=False),
        sa.Column("dataset_id", sa.String(32), sa.ForeignKey("datasets.id", name="fk_jobs_dataset_id")),
        sa.Column("analysis", sa.String(32)),
        sa.Column("fits", sa.JSON, nullable=False),
        sa.Column("digest", sa.String(64)),
        sa.Column("time_limit", sa.Double, nullable=False),
        sa.Column("status", sa.String(16), nullable=False),
        sa.Column("attempt", sa.Integer, nullable=False),
        sa.Column("max_attempts", sa.Integer, nullable=False),
        sa.Column("lease_expires_at", sa.Double),
        sa.Column("published_at", sa.Double),
        sa.Column("started_at", sa.Double),
        sa.Column("finished_at", sa.Double),
        sa.Column("phase", sa.String(32)),
        sa.Column("progress", sa.Double, nullable=False),
        sa.Column("request", sa.JSON, nullable=False),
        sa.Column("error", sa.JSON),
        sa.Column("result", sa.JSON),
        sa.CheckConstraint(
            "status IN ('queued', 'running', 'succeeded', 'failed', 'cancelled')", name="ck_jobs_status"
        ),
        sa.CheckConstraint("(status = 'running') = (lease_expires_at IS NOT NULL)", name="ck_jobs_lease"),
        sa.CheckConstraint("(status = 'succeeded') = (result IS NOT NULL)", name="ck_jobs_result"),
        sa.CheckConstraint("(status = 'failed') = (error IS NOT NULL)", name="ck_jobs_error"),
    )
    op.create_index("ix_jobs_dataset_id", "jobs", ["dataset_id"])
    op.create_index("ix_jobs_status", "jobs", ["status"])
    op.create_index("ix_jobs_digest", "jobs", ["digest"])
    op.create_table(
        "job_fits",
        sa.Column(
            "job_id", sa.String(32), sa.ForeignKey("jobs.id", name="fk_job_fits_job_id", ondelete="CASCADE")
        ),
        sa.Column("fit_id", sa.String(32), sa.ForeignKey("jobs.id", name="fk_job_fits_fit_id")),
        sa.PrimaryKeyConstraint("job_id", "fit_id", name="pk_job_fits"),
    )
    op.create_index("ix_job_fits_fit_id", "job_fits", ["fit_id"])
    for name, owner in (("dataset_chunks", "datasets"), ("job_chunks", "jobs"), ("upload_chunks", "jobs")):
        op.create_table(
            name,
            sa.Column(
                "owner_id",
                sa.String(32),
                sa.ForeignKey(f"{owner}.id", name=f"fk_{name}_owner_id", ondelete="CASCADE"),
            ),
            sa.Column("position", sa.Integer),
            sa.Column("content", sa.LargeBinary, nullable=False),
            sa.PrimaryKeyConstraint("owner_id", "position", name=f"pk_{name}"),
        )


def _define_resource_columns(table: str) -> list[Any]:
    return [
        sa.Column("id", sa.String(32)),
        sa.Column("created_at", sa.Double, nullable=False),
        sa.Column("idempotency_key", sa.String(64)),
        sa.Column("request_digest", sa.String(64)),
        sa.PrimaryKeyConstraint("id", name=f"pk_{table}"),
        sa.UniqueConstraint("idempotency_key", name=f"uq_{table}_idempotency_key"),
    ]
