"""A minimal scheduler that runs in a subprocess, on a clock that the test controls."""

from functools import cache

from occupancy_core.database.connection import Database
from occupancy_core.schedules.run_leases import claim_run
from occupancy_core.schedules.runs import RunStatus, start_due_runs
from occupancy_core.settings import Settings


@cache
def _get_database(url):
    return Database(Settings(database_url=url))


def run_scheduler_step(url, now):
    """Start the runs due at `now` and complete them immediately, so only the slot prevents a duplicate."""
    start_due_runs(_get_database(url), now)
    while lease := claim_run(_get_database(url), 60):
        lease.complete_run(RunStatus.SKIPPED, "", {"stale_reason": None})
