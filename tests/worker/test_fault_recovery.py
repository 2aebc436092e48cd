"""Fault injection: every accepted job has one result when processes are killed, stalled or restarted."""

import signal
from concurrent.futures import ThreadPoolExecutor

import psycopg
import pytest
import redis
from celery import Celery

from occupancy_core.jobs.broker import RUN_JOB_TASK_NAME, get_celery_queue_name
from tests.support.deployments import DEPLOYMENT_KINDS, start_deployment
from tests.support.processes import is_process_alive, wait_until
from tests.support.servers import limit_file_size
from tests.support.surveys import EXAMPLE_TABLES

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def production(fast_startup_settings):
    with start_deployment("production", **fast_startup_settings, lease_seconds=3) as deployment:
        yield deployment


@pytest.fixture(scope="module")
def embedded(fast_startup_settings):
    with start_deployment("embedded", **fast_startup_settings, lease_seconds=3) as deployment:
        yield deployment


@pytest.fixture(params=DEPLOYMENT_KINDS)
def deployment(request):
    return request.getfixturevalue(request.param)


def start_suspended_job(deployment):
    """Suspend the compute process and submit a small job, which stays running. Return both."""
    compute_process = deployment.worker.wait_for_compute_process()
    compute_process.suspend()
    job = deployment.client.submit_fit(deployment.client.upload_dataset(EXAMPLE_TABLES, responses="wren"))
    return wait_for_attempt(deployment, job, attempt=1), compute_process


def wait_for_attempt(deployment, job, attempt):
    """Wait until `attempt` has started. A process that dies earlier is replaced without using an attempt."""
    deployment.worker.wait_until(
        lambda: deployment.worker.find_log_entries(job=job["id"], message=f"Attempt {attempt} started")
    )
    return deployment.client.wait_for_job_state(job, status="running", attempts=attempt)


def wait_for_outcome(deployment, job):
    job = deployment.client.get_job(job, wait=200)
    if job["status"] == "succeeded":
        assert deployment.client.get(f"/v1/fits/{job['id']}/draws?format=csv").text.count("\n") == 4001
    return job["status"], job["attempts"]


def test_killed_compute_process_is_replaced_and_job_retried(deployment):
    job, compute_process = start_suspended_job(deployment)
    compute_process.kill()
    assert wait_for_outcome(deployment, job) == ("succeeded", 2)


def test_crashing_job_fails_after_three_attempts(deployment):
    job, _ = start_suspended_job(deployment)
    for attempt in (1, 2, 3):
        compute_process = deployment.worker.wait_for_compute_process()
        compute_process.suspend()
        wait_for_attempt(deployment, job, attempt)
        compute_process.kill()
        wait_until(lambda killed_process=compute_process: not is_process_alive(killed_process))
    assert wait_for_outcome(deployment, job) == ("failed", 3)
    assert deployment.client.get_job(job)["error"]["code"] == "crashed"


@pytest.mark.parametrize("stop_signal", [signal.SIGKILL, signal.SIGTERM], ids=["killed", "stopped"])
def test_worker_exit_stops_compute_process_and_requeues_job(deployment, stop_signal):
    job, compute_process = start_suspended_job(deployment)
    deployment.worker.popen.send_signal(stop_signal)
    assert deployment.worker.popen.wait(60) == (0 if stop_signal == signal.SIGTERM else -stop_signal), (
        deployment.worker.read_log()
    )
    if stop_signal == signal.SIGKILL:
        compute_process.resume()
    elif deployment.redis:
        assert deployment.client.get_job(job)["status"] == "queued"
    wait_until(lambda: not is_process_alive(compute_process))
    deployment.start_worker()
    assert wait_for_outcome(deployment, job) == ("succeeded", 2)


def test_compute_process_ignores_sigterm(embedded):
    embedded.client.run_fit(
        embedded.client.upload_dataset(EXAMPLE_TABLES, responses="wren"), method={"name": "mle"}
    )
    job, compute_process = start_suspended_job(embedded)
    compute_process.terminate()
    compute_process.resume()
    assert wait_for_outcome(embedded, job) == ("succeeded", 1)


def test_worker_with_expired_lease_cannot_overwrite_result(production):
    job, compute_process = start_suspended_job(production)
    stalled_worker = production.worker
    stalled_worker.popen.send_signal(signal.SIGSTOP)
    compute_process.resume()
    production.start_worker()
    assert wait_for_outcome(production, job) == ("succeeded", 2)
    result = production.client.get_job(job)
    stalled_worker.popen.send_signal(signal.SIGCONT)
    stalled_worker.wait_until(
        lambda: stalled_worker.find_log_entries(
            job=job["id"], message="Attempt 1 was cancelled or taken over"
        )
    )
    assert production.client.get_job(job) == result
    stalled_worker.stop()


def test_job_runs_during_and_after_redis_outage(production):
    dataset = production.client.upload_dataset(EXAMPLE_TABLES, responses="wren")
    production.redis.stop()
    assert wait_for_outcome(production, production.client.submit_fit(dataset)) == ("succeeded", 1)
    production.redis.start()
    assert wait_for_outcome(production, production.client.submit_fit(dataset)) == ("succeeded", 1)


def test_duplicate_messages_run_job_once(production):
    job, compute_process = start_suspended_job(production)
    celery = Celery(broker=production.redis.url, set_as_current=False)
    for _ in range(5):
        celery.send_task(RUN_JOB_TASK_NAME, args=[job["id"]], queue=get_celery_queue_name(job["queue"]))
    compute_process.resume()
    with celery, redis.Redis.from_url(production.redis.url) as server:
        wait_until(lambda: not server.llen(get_celery_queue_name(job["queue"])))
    assert wait_for_outcome(production, job) == ("succeeded", 1)


def test_full_disk_rejects_uploads_and_preserves_accepted_job(deployment):
    job, compute_process = start_suspended_job(deployment)
    if deployment.postgres:
        deployment.postgres.simulate_full_disk()
    else:
        limit_file_size(deployment.api.popen.pid, 1)
    response = deployment.client.post_dataset_files(EXAMPLE_TABLES, {"responses": "wren"})
    assert (response.status_code, "Retry-After" in response.headers) == (503, True)
    compute_process.resume()
    wait_until(lambda: compute_process.cpu_percent(interval=1) < 5)
    if deployment.postgres:
        deployment.postgres.stop()
        deployment.postgres.start()
    else:
        limit_file_size(deployment.api.popen.pid, "unlimited")
    assert wait_for_outcome(deployment, job)[0] == "succeeded"


def test_job_survives_api_and_postgres_restarts(production):
    job, compute_process = start_suspended_job(production)
    production.api.popen.kill()
    production.api.popen.wait()
    production.start_api()
    production.postgres.stop()
    assert production.client.get("/healthz").status_code == 200
    assert (
        production.client.get("/readyz").status_code == production.client.get("/v1/fits").status_code == 503
    )
    compute_process.resume()
    production.postgres.start()
    assert wait_for_outcome(production, job)[0] == "succeeded"


def test_readiness_check_fails_while_database_is_stalled(production):
    with production.postgres.suspend_processes():
        assert production.client.get("/readyz", timeout=30).status_code == 503


def test_run_survives_worker_crash_and_is_published_once(deployment):
    client = deployment.client
    schedule = client.post_json(
        "/v1/schedules",
        cron="0 0 29 2 *",
        time_zone="UTC",
        dataset=client.upload_dataset(EXAMPLE_TABLES, responses="wren"),
    )
    compute_process = deployment.worker.wait_for_compute_process()
    compute_process.suspend()
    path = f"/v1/schedules/{schedule['id']}/runs/{client.trigger_run(schedule, wait=0)['id']}"
    client.wait_for_job_state({"id": wait_until(lambda: client.get_json(path)["fit"])}, status="running")
    assert client.post(f"/v1/schedules/{schedule['id']}/runs").status_code == 409
    deployment.worker.popen.kill()
    deployment.worker.popen.wait()
    compute_process.resume()
    deployment.start_worker()
    run = client.get_json(path, wait=200)
    assert (run["status"], wait_for_outcome(deployment, {"id": run["fit"]})) == (
        "published",
        ("succeeded", 2),
    )
    assert len(client.get_json("/v1/fits", dataset=run["dataset"])["items"]) == 1


def test_compute_process_over_memory_limit_is_replaced_between_jobs(fast_startup_settings):
    with start_deployment("embedded", **fast_startup_settings, compute_memory_mb=1) as deployment:
        dataset = deployment.client.upload_dataset(EXAMPLE_TABLES, responses="wren")
        first_process = deployment.worker.wait_for_compute_process()
        assert deployment.client.run_fit(dataset)["attempts"] == 1
        wait_until(lambda: not is_process_alive(first_process))
        assert deployment.client.run_fit(dataset)["attempts"] == 1


def test_result_storage_failure_fails_job_without_retry(production):
    url = production.environment["OCCUPANCY_DATABASE_URL"]
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("ALTER TABLE job_chunks ADD CONSTRAINT reject_inserts CHECK (false) NOT VALID")
        job = production.client.submit_fit(
            production.client.upload_dataset(EXAMPLE_TABLES, responses="wren"), wait=60
        )
        connection.execute("ALTER TABLE job_chunks DROP CONSTRAINT reject_inserts")
    assert (job["status"], job["error"]["code"], job["attempts"]) == ("failed", "not_stored", 1)


def test_waiting_request_returns_job_on_api_shutdown(production):
    client = production.client
    dataset = client.upload_dataset(EXAMPLE_TABLES, responses="wren")
    with ThreadPoolExecutor(1) as pool:
        pending_request = pool.submit(client.submit_fit, dataset, wait=300, method={"draws": 1_000_000})
        [job] = wait_until(lambda: client.get("/v1/fits", params={"dataset": dataset}).json()["items"])
        production.api.stop()
        assert pending_request.result()["id"] == job["id"]
    production.start_api()
    assert client.delete(f"/v1/fits/{job['id']}").status_code == 204
