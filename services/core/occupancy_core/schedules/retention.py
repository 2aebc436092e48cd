"""Delete a schedule's old runs, with their fits and snapshots."""

import sqlalchemy as sa

from occupancy_core.auth.projects import ProjectScope
from occupancy_core.database.tables import datasets, jobs, runs, schedules
from occupancy_core.jobs.repository import JobKind, delete_job_rows


def prune_runs(project: ProjectScope, schedule_id: str) -> None:
    """Delete all runs except the latest `keep_runs` and those that are pinned, published or in progress."""
    with project.database.begin_transaction() as connection:
        schedule = connection.execute(
            schedules.select().where(project.build_row_filter(schedules, schedule_id)).with_for_update()
        ).first()
        if schedule is None:
            return
        completed_run_ids = sa.select(runs.c.id).where(
            runs.c.schedule_id == schedule_id, runs.c.active.is_(None)
        )
        expired_run_ids = (
            completed_run_ids.order_by(runs.c.id.desc())
            .offset(schedule.definition["keep_runs"])
            .correlate(None)
        )
        delete_statement = runs.delete().where(
            runs.c.id.in_(expired_run_ids), ~runs.c.pinned, runs.c.id != (schedule.published_run or "")
        )
        for fit_id in filter(None, connection.scalars(delete_statement.returning(runs.c.fit_id)).all()):
            delete_job_rows(connection, project, JobKind.FIT, fit_id)
        # A snapshot is kept while any run or job references it.
        reference_filters = [sa.exists().where(table.c.dataset_id == datasets.c.id) for table in (runs, jobs)]
        connection.execute(
            datasets.delete().where(datasets.c.schedule_id == schedule_id, ~sa.or_(*reference_filters))
        )
