"""Each scheduled time starts exactly one run, with concurrent schedulers and daylight saving changes."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from datetime import datetime, timedelta

import pytest
from pydantic import ValidationError

from occupancy_core.auth.projects import ProjectScope
from occupancy_core.database import tables
from occupancy_core.schedules.definition import ScheduleDefinition
from occupancy_core.schedules.repository import create_schedule_record
from occupancy_core.schedules.run_leases import claim_run
from occupancy_core.schedules.runs import RunStatus, list_run_records, start_due_runs
from tests.support.schedulers import run_scheduler_step

NIGHTLY_DEFINITION = {"cron": "30 2 * * *", "time_zone": "Europe/Oslo", "source": "frogs"}


def create_test_schedule(database, start, **definition):
    """Create a schedule first due after `start`. Return a function that lists the slots of its runs."""
    project, definition = (
        ProjectScope(database, "default"),
        ScheduleDefinition(**NIGHTLY_DEFINITION | definition),
    )
    schedule = create_schedule_record(project, lambda: definition, None)
    with database.begin_transaction() as connection:
        statement = tables.schedules.update().where(tables.schedules.c.id == schedule.id)
        connection.execute(statement.values(next_slot=definition.compute_next_run_time(start).timestamp()))
    return lambda: [
        f"{run.slot:%m-%d %H:%M}" for run in reversed(list_run_records(project, schedule.id, 100, None)[0])
    ]


@pytest.mark.slow
def test_concurrent_schedulers_start_one_run_per_slot_across_dst_changes(database):
    url, started_slots = database.engine.url.render_as_string(hide_password=False), []
    with ProcessPoolExecutor(2, multiprocessing.get_context("spawn")) as pool:
        for day in ("2027-03-27", "2027-10-30"):
            start = datetime.fromisoformat(f"{day}T00:00Z")
            list_run_slots = create_test_schedule(database, start)
            for step in range(3 * 72):
                list(pool.map(run_scheduler_step, [url] * 2, [start + timedelta(minutes=20 * step)] * 2))
            started_slots += list_run_slots()
    # Times are UTC. Local time 02:30 does not exist on 28 March, and occurs twice on 31 October.
    assert started_slots == [
        "03-27 01:30",
        "03-28 01:00",
        "03-29 00:30",
        "10-30 00:30",
        "10-31 00:30",
        "11-01 01:30",
    ]


def test_next_run_time_is_in_future_during_repeated_hour():
    after = datetime.fromisoformat("2027-10-31T01:10Z")
    assert (
        str(ScheduleDefinition(**NIGHTLY_DEFINITION).compute_next_run_time(after))[:16] == "2027-11-01 01:30"
    )


def test_missed_slots_are_coalesced_and_runs_do_not_overlap(database):
    start = datetime.fromisoformat("2027-06-01T00:00Z")
    list_run_slots = create_test_schedule(database, start)
    assert [start_due_runs(database, start + timedelta(days=days)) for days in (5, 5, 9)] == [1, 0, 0]
    claim_run(database, 60).complete_run(RunStatus.SKIPPED, "", {"stale_reason": None})
    assert [start_due_runs(database, start + timedelta(days=9)) for _ in range(2)] == [1, 0]
    assert list_run_slots() == ["06-01 00:30", "06-06 00:30"]


def test_stale_lease_cannot_modify_run(database):
    start = datetime.fromisoformat("2027-06-01T00:00Z")
    create_test_schedule(database, start)
    start_due_runs(database, start + timedelta(days=1))
    stale_lease, current_lease = claim_run(database, -1), claim_run(database, 60)
    assert (current_lease.run.lapses, claim_run(database, 60)) == (1, None)
    assert not any(
        [
            stale_lease.renew_lease(),
            stale_lease.advance_phase("fitting", {}),
            stale_lease.complete_run(RunStatus.FAILED, "", {}),
        ]
    )
    assert current_lease.release_lease()
    assert claim_run(database, 60).run.lapses == 1


@pytest.mark.parametrize(
    "invalid_fields",
    [
        {"cron": "* * * * * *"},
        {"cron": "61 * * * *"},
        {"cron": "0 0 31 2 *"},
        {"time_zone": "Europe"},
        {"time_zone": "../passwd"},
        {"time_zone": "x" * 1000},
        {"dataset": "both"},
        {"analyses": {"a": {}}},
    ],
    ids=lambda invalid_fields: str(invalid_fields)[:30],
)
def test_invalid_definition_is_rejected(invalid_fields):
    with pytest.raises(ValidationError):
        ScheduleDefinition(**NIGHTLY_DEFINITION | invalid_fields)
