"""Property-based tests: Schemathesis generates valid and invalid requests from openapi.yaml."""

import json
import subprocess

import pytest

from tests.support.deployments import OCCUPANCY_EXECUTABLE, start_deployment
from tests.support.openapi import OPENAPI_PATH
from tests.support.resource_fixtures import create_all_resources, write_sources_file

# Acceptance is not checked: most schema-valid bodies name no existing column and are correctly rejected.
SCHEMATHESIS_CHECKS = [
    "not_a_server_error",
    *(
        f"{aspect}_conformance"
        for aspect in ("status_code", "content_type", "response_headers", "response_schema")
    ),
]


@pytest.mark.slow
def test_generated_requests_cause_no_server_error_or_undocumented_response(fast_startup_settings, tmp_path):
    settings = {"sources_file": write_sources_file(tmp_path, "default"), "requests_per_minute": 10**6}
    with start_deployment("production", **fast_startup_settings, **settings) as deployment:
        resource_ids = create_all_resources(deployment.client)
        # Stop the worker, so that no generated model is fitted and no generated webhook URL is called.
        deployment.worker.stop()
        fixed_parameters = {
            f"path.{name}": value for name, value in resource_ids.items() if name.endswith("_id")
        }
        fixed_parameters |= {"query.wait": 0, "body.dataset": resource_ids["dataset_id"]}
        (tmp_path / "schemathesis.toml").write_text(
            "[parameters]\n"
            + "".join(f'"{name}" = {json.dumps(value)}\n' for name, value in fixed_parameters.items())
        )
        command = [
            OCCUPANCY_EXECUTABLE.with_name("schemathesis"),
            "run",
            OPENAPI_PATH,
            "--url",
            str(deployment.client.base_url),
            "--checks",
            ",".join(SCHEMATHESIS_CHECKS),
        ]
        command += [
            "--seed",
            "1",
            "--max-examples",
            "25",
            "--phases",
            "examples,coverage,fuzzing",
            "--suppress-health-check",
            "all",
        ]
        # DELETE requests run last, so that the other requests find their resources.
        for method_filter in ("--exclude-method", "--include-method"):
            process = subprocess.run(
                [*command, method_filter, "DELETE"], cwd=tmp_path, capture_output=True, text=True
            )
            assert process.returncode == 0, (
                process.stdout
                + process.stderr
                + json.dumps(deployment.api.find_log_entries(level="ERROR")[:3], indent=1)
            )
