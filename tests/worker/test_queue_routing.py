"""Short jobs are not blocked by long jobs, and large jobs are routed to dedicated workers."""

import pytest

from tests.support.deployments import start_deployment
from tests.support.processes import wait_until
from tests.support.surveys import EXAMPLE_TABLES

MLE_METHOD = {"name": "mle"}


@pytest.mark.slow
def test_short_job_runner_bypasses_blocked_job_and_requeues_long_job(fast_startup_settings):
    with start_deployment("embedded", **fast_startup_settings, short_job_seconds=8) as deployment:
        client = deployment.client
        dataset = client.upload_dataset(EXAMPLE_TABLES, responses="wren")
        fit = client.run_fit(dataset, method=MLE_METHOD)
        deployment.worker.wait_for_compute_process().suspend()
        suspended_job = client.wait_for_job_state(client.submit_fit(dataset), status="running")
        long_job = client.submit_fit(dataset, method={"draws": 1_000_000, "chains": 48})
        client.run_analysis(f"/v1/fits/{fit['id']}/states", quantity="occupied_sites")
        assert client.get_job(suspended_job)["status"] == "running"
        assert (
            client.get_job(long_job).items()
            >= {"status": "queued", "queue": "standard", "attempts": 1}.items()
        )


@pytest.mark.slow
def test_large_fits_use_dedicated_worker_while_available(fast_startup_settings):
    with start_deployment("production", **fast_startup_settings, large_fit_cells=500) as deployment:
        client, default_worker = deployment.client, deployment.worker
        large_queue_worker = deployment.start_worker(queues="large")
        large_dataset, small_dataset = (
            client.upload_dataset(EXAMPLE_TABLES, responses="wren"),
            client.post_json("/v1/datasets", histories=[[1, 0], [0, 0]])["id"],
        )
        jobs = [client.run_fit(dataset, method=MLE_METHOD) for dataset in (large_dataset, small_dataset) * 3]
        assert [(job["queue"], bool(large_queue_worker.find_log_entries(job=job["id"]))) for job in jobs] == [
            ("large", True),
            ("short", False),
        ] * 3
        large_queue_worker.stop()
        job = client.run_fit(large_dataset, method=MLE_METHOD)
        assert wait_until(lambda: default_worker.find_log_entries(job=job["id"]))
