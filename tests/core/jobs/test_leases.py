from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from occupancy_core.auth.projects import ProjectScope
from occupancy_core.database import tables
from occupancy_core.database.connection import Database
from occupancy_core.database.migrator import upgrade_schema
from occupancy_core.database.queries import IdempotencyRecord
from occupancy_core.datasets.repository import SerialisedDataset, create_dataset_record
from occupancy_core.errors import ConflictError, QuotaExceededError
from occupancy_core.jobs.leases import ATTEMPTS_EXHAUSTED_FAILURE, claim_job, requeue_expired_jobs
from occupancy_core.jobs.payloads import FitPayload
from occupancy_core.jobs.repository import (
    JobKind,
    JobSubmission,
    cancel_job,
    delete_job,
    get_job,
    read_job_output,
    submit_job,
)
from occupancy_core.jobs.routing import Queue, build_queue_filter, get_default_queues, register_worker
from occupancy_core.settings import Settings
from occupancy_core.webhooks.repository import WEBHOOK_EVENTS, create_webhook_record, list_delivery_records
from tests.support.processes import wait_until
from tests.support.surveys import read_test_survey

LONG_LEASE_SECONDS, EXPIRED_LEASE_SECONDS = 600, -1


def build_job_submitter(database):
    project = ProjectScope(database, "default")
    dataset = create_dataset_record(
        project, lambda: SerialisedDataset.from_survey(read_test_survey(histories=[[1, 0]])), None
    )

    def submit_test_job(queue=Queue.SHORT, max_queued_jobs=100, idempotency_key=None):
        submission = JobSubmission(FitPayload(dataset_id=dataset.id, request={}), 60, queue)
        return submit_job(
            project,
            lambda: submission,
            IdempotencyRecord.from_request(project, idempotency_key, []),
            max_queued_jobs,
        )

    return submit_test_job


@pytest.fixture
def submit_test_job(database):
    return build_job_submitter(database)


def get_job_state(database, job_id):
    job = get_job(ProjectScope(database, "default"), JobKind.FIT, job_id)
    return job.status, job.attempt, job.result


def count_job_chunks(database):
    with database.open_connection() as connection:
        return connection.scalar(sa.select(sa.func.count()).select_from(tables.job_chunks))


def test_concurrent_claims_lease_each_job_once(database, submit_test_job):
    queued_ids = [submit_test_job() for _ in range(10)]
    with ThreadPoolExecutor(6) as pool:
        leases = pool.map(lambda _: claim_job(database, LONG_LEASE_SECONDS), range(30))
        assert sorted(lease.job_id for lease in leases if lease) == queued_ids


def test_concurrent_submissions_respect_quota_and_idempotency_key(database, submit_test_job):
    with ThreadPoolExecutor(6) as pool:
        assert len(set(pool.map(lambda _: submit_test_job(idempotency_key="same"), range(12)))) == 1
        futures = [pool.submit(submit_test_job, max_queued_jobs=4) for _ in range(12)]
    assert (
        sorted(type(future.exception()) is QuotaExceededError for future in futures)
        == [False] * 3 + [True] * 9
    )


def test_queue_filter_includes_other_queues_only_while_unserved(database, submit_test_job):
    large_job_id, short_job_id = submit_test_job(Queue.LARGE), submit_test_job(Queue.SHORT)
    cpu_job_filter = build_queue_filter(database, get_default_queues(has_gpu=False))
    register_worker(database, "gpu", get_default_queues(has_gpu=True), LONG_LEASE_SECONDS)
    assert (
        claim_job(database, LONG_LEASE_SECONDS, cpu_job_filter).job_id,
        claim_job(database, LONG_LEASE_SECONDS, cpu_job_filter),
    ) == (
        short_job_id,
        None,
    )
    register_worker(database, "gpu", [Queue.LARGE], EXPIRED_LEASE_SECONDS)
    assert claim_job(database, LONG_LEASE_SECONDS, cpu_job_filter).job_id == large_job_id


def test_stale_lease_cannot_modify_job(database, submit_test_job):
    job_id = submit_test_job()
    stale_lease = claim_job(database, EXPIRED_LEASE_SECONDS)
    assert requeue_expired_jobs(database) == [job_id]
    current_lease = claim_job(database, LONG_LEASE_SECONDS)
    assert requeue_expired_jobs(database) == []
    write_results = (
        stale_lease.renew_lease("sampling", 0.5),
        stale_lease.record_success({"by": 1}, b"stale"),
        stale_lease.release_lease(),
        stale_lease.expire_lease(),
    )
    assert not any(write_results)
    assert current_lease.record_success({"by": 2}, b"fresh")
    assert not current_lease.record_failure(ATTEMPTS_EXHAUSTED_FAILURE)
    assert get_job_state(database, job_id) == ("succeeded", 2, {"by": 2})
    assert read_job_output(ProjectScope(database, "default"), JobKind.FIT, job_id) == b"fresh"


def test_job_fails_after_three_expired_leases_but_not_after_releases(database, submit_test_job):
    job_id = submit_test_job()
    for _ in range(4):
        assert claim_job(database, LONG_LEASE_SECONDS).release_lease()
    for expected in ("queued", "queued", "failed"):
        assert claim_job(database, LONG_LEASE_SECONDS).expire_lease()
        requeue_expired_jobs(database)
        assert get_job_state(database, job_id)[0] == expected
    with pytest.raises(ConflictError, match="failed"):
        read_job_output(ProjectScope(database, "default"), JobKind.FIT, job_id)


def test_concurrent_cancellation_and_completion_are_atomic(database, submit_test_job):
    project, success_count = ProjectScope(database, "default"), 0
    webhook = create_webhook_record(project, "https://receiver.example", WEBHOOK_EVENTS, None)
    with ThreadPoolExecutor(2) as pool:
        for _ in range(20):
            job_id = submit_test_job()
            completion = pool.submit(claim_job(database, LONG_LEASE_SECONDS).record_success, {}, b"draws")
            pool.submit(cancel_job, ProjectScope(database, "default"), JobKind.FIT, job_id).result()
            has_succeeded = completion.result()
            assert get_job_state(database, job_id) == (
                ("succeeded", 1, {}) if has_succeeded else ("cancelled", 1, None)
            )
            success_count += has_succeeded
    assert count_job_chunks(database) == success_count
    events = [
        delivery.payload["type"] for delivery in list_delivery_records(project, webhook.id, 100, None)[0]
    ]
    assert (len(events), events.count("job.succeeded")) == (20, success_count)


def test_job_output_commits_with_status_and_is_deleted_with_job(database, submit_test_job):
    job_id, content = submit_test_job(), bytes(range(256)) * 10_000
    lease = claim_job(database, LONG_LEASE_SECONDS)
    with database.begin_transaction() as connection:
        connection.execute(
            tables.job_chunks.insert().values(owner_id=job_id, position=2, content=b"conflicting chunk")
        )
    with pytest.raises(sa.exc.IntegrityError):
        lease.record_success({}, content)
    assert (get_job_state(database, job_id), count_job_chunks(database)) == (("running", 1, None), 1)

    with database.begin_transaction() as connection:
        connection.execute(tables.job_chunks.delete())
    assert lease.record_success({}, content)
    assert (
        read_job_output(ProjectScope(database, "default"), JobKind.FIT, job_id),
        count_job_chunks(database),
    ) == (content, 3)
    delete_job(ProjectScope(database, "default"), JobKind.FIT, job_id)
    assert count_job_chunks(database) == 0


def test_stalled_transaction_does_not_block_requeueing(postgres):
    database = Database(Settings(database_url=postgres.create_database(), lease_seconds=2))
    upgrade_schema(database)
    locked_job_id, unlocked_job_id = build_job_submitter(database)(), build_job_submitter(database)()
    for _ in range(2):
        claim_job(database, EXPIRED_LEASE_SECONDS)
    stalled_connection = database.engine.connect()
    stalled_connection.execute(
        tables.jobs.update().where(tables.jobs.c.id == locked_job_id).values(progress=0.5)
    )
    assert requeue_expired_jobs(database) == [unlocked_job_id]
    assert wait_until(lambda: requeue_expired_jobs(database)) == [locked_job_id]
    stalled_connection.invalidate()
    database.engine.dispose()
