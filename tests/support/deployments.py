"""Test deployments of the service: real processes, accessed over HTTP."""

import json
import sys
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import pytest

from tests.support.processes import ManagedProcess, find_free_port, wait_until
from tests.support.servers import PostgresServer, RedisServer

OCCUPANCY_EXECUTABLE = Path(sys.executable).with_name("occupancy")


class ServiceClient(httpx.Client):
    """HTTP client with shortcuts for common requests, most of which assert that the request succeeded."""

    def __init__(self, port, **options):
        super().__init__(base_url=f"http://127.0.0.1:{port}", timeout=600, trust_env=False, **options)

    def is_ready(self):
        try:
            return self.get("/readyz").is_success
        except httpx.TransportError:
            return False

    def post_dataset_files(self, files, layout, **options):
        return self.post("/v1/datasets", files=files, data={"layout": json.dumps(layout)}, **options)

    def upload_dataset(self, files, **layout):
        response = self.post_dataset_files(files, layout)
        assert response.status_code == 201, response.text
        return response.json()["id"]

    def submit_fit(self, dataset, wait=0, **request):
        response = self.post("/v1/fits", params={"wait": wait}, json={"dataset": dataset, **request})
        assert response.status_code == 202, response.text
        return response.json()

    def run_fit(self, dataset, **request):
        job = self.submit_fit(dataset, wait=500, **request)
        assert job["status"] == "succeeded", job
        return job

    def run_analysis(self, path, **request):
        job = self.post(path, params={"wait": 500}, json=request).json()
        assert job.get("status") == "succeeded", job
        return job

    def post_json(self, path, **body):
        response = self.post(path, json=body)
        assert response.is_success, response.text
        return response.json()

    def get_json(self, path, **query):
        response = self.get(path, params=query, follow_redirects=True)
        assert response.is_success, response.text
        return response.json()

    def trigger_run(self, schedule, wait=200, **options):
        return self.post_json(f"/v1/schedules/{schedule['id']}/runs?wait={wait}", **options)

    def get_job(self, job, wait=0):
        return self.get(f"/v1/fits/{job['id']}", params={"wait": wait}).raise_for_status().json()

    def wait_for_job_state(self, job, **expected_fields):
        """Poll `job` until it has `expected_fields`, and return its record."""
        return wait_until(
            lambda: expected_fields.items() <= (current_job := self.get_job(job)).items() and current_job,
            describe_state=lambda: self.get_job(job),
        )


class Deployment:
    """A running service. `worker` is the parent of the compute process: the API if there is no broker."""

    def __init__(self, exit_stack, settings, postgres=None, redis=None):
        self.environment = {f"OCCUPANCY_{name.upper()}": value for name, value in settings.items()}
        self.postgres, self.redis, self.port = postgres, redis, find_free_port()
        self.client = exit_stack.enter_context(ServiceClient(self.port))
        self._exit_stack = exit_stack
        if postgres:
            migration = self.start_command("migrate")
            assert migration.popen.wait() == 0, migration.read_log()
        self.start_api()
        self.worker = self.start_worker() if redis else self.api

    def start_command(self, *arguments, **settings):
        """Start an `occupancy` command in the deployment's environment, overridden by `settings`."""
        environment = self.environment | {
            f"OCCUPANCY_{name.upper()}": value for name, value in settings.items()
        }
        return self._exit_stack.enter_context(ManagedProcess([OCCUPANCY_EXECUTABLE, *arguments], environment))

    def create_project_client(self, project, *options):
        """Return a client with a new API key for `project`. The keyless `client` loses access."""
        command = self.start_command("keys", "create", project, *options)
        assert command.popen.wait() == 0, command.read_log()
        headers = {"Authorization": f"Bearer {command.read_log().split()[-1]}"}
        return self._exit_stack.enter_context(ServiceClient(self.port, headers=headers))

    def start_api(self):
        self.api = self.start_command("serve", "--port", self.port)
        self.api.wait_until(self.client.is_ready)
        return self.api

    def start_worker(self, **settings):
        if not self.redis:
            self.worker = self.start_api()
            return self.worker
        self.worker = worker = self.start_command("worker", **settings)
        worker.wait_until(lambda: "Ready to fit" in worker.read_log())
        return worker


@contextmanager
def start_deployment(kind, **settings):
    """Yield a deployment of `kind` "embedded" (SQLite, one process) or "production" (Postgres, Redis)."""
    with ExitStack() as exit_stack:
        if kind == "embedded":
            yield Deployment(
                exit_stack, {"data_dir": exit_stack.enter_context(TemporaryDirectory())} | settings
            )
        else:
            postgres, redis = (
                exit_stack.enter_context(PostgresServer()),
                exit_stack.enter_context(RedisServer()),
            )
            urls = {"database_url": postgres.create_database(), "broker_url": redis.url}
            yield Deployment(exit_stack, urls | settings, postgres, redis)


DEPLOYMENT_KINDS = ("embedded", "production")
# For parametrised tests. Starting Postgres, Redis and a worker is too slow for `make test`.
DEPLOYMENT_PARAMETERS = ("embedded", pytest.param("production", marks=pytest.mark.slow))
