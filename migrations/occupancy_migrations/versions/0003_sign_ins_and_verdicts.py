"""Browser sessions, and the jobs.usable column for each job's verdict."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.create_table(
        "sign_ins",
        sa.Column("digest", sa.String(64)),
        sa.Column("key_id", sa.String(32), sa.ForeignKey("api_keys.id", name="fk_sign_ins_key_id")),
        sa.Column("expires_at", sa.Double, nullable=False),
        sa.PrimaryKeyConstraint("digest", name="pk_sign_ins"),
    )
    op.add_column("jobs", sa.Column("usable", sa.Boolean))
    jobs = sa.table("jobs", sa.column("usable", sa.Boolean), sa.column("result", sa.JSON))
    fit_usable, analysis_usable = jobs.c.result["verdict", "usable"], jobs.c.result["usable"]
    op.execute(
        jobs.update().values(usable=sa.func.coalesce(fit_usable.as_boolean(), analysis_usable.as_boolean()))
    )
