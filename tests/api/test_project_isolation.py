"""Project isolation on every API route, and per-project limits."""

import json
import re

import pytest
import yaml

from tests.support.deployments import DEPLOYMENT_PARAMETERS, start_deployment
from tests.support.openapi import OPENAPI_PATH
from tests.support.processes import wait_until
from tests.support.resource_fixtures import create_all_resources, write_sources_file
from tests.support.surveys import EXAMPLE_TABLES

PATHS = yaml.safe_load(OPENAPI_PATH.read_text(encoding="utf-8"))["paths"]
ROUTES = [
    (method.upper(), path) for path, methods in PATHS.items() for method in methods if path.startswith("/v1/")
]
METRICS_KEY = "a-key-for-the-metrics"


@pytest.fixture(scope="module", params=DEPLOYMENT_PARAMETERS)
def deployment(request, fast_startup_settings, tmp_path_factory):
    sources_file = write_sources_file(tmp_path_factory.mktemp("sources"), "owls")
    with start_deployment(
        request.param, **fast_startup_settings, sources_file=sources_file, metrics_key=METRICS_KEY
    ) as deployment:
        deployment.owner_client = deployment.create_project_client("owls")
        deployment.other_client = deployment.create_project_client("newts")
        deployment.resource_ids = create_all_resources(deployment.owner_client)
        yield deployment


def send_example_request(client, method, path, resource_ids):
    """Send a request with a valid example body that references the same resources as the path."""
    json_content = (
        PATHS[path][method.lower()].get("requestBody", {}).get("content", {}).get("application/json", {})
    )
    body = next(iter(json_content.get("examples", {}).values()), {"value": {}})["value"]
    body_json = re.sub(r"\w*FIT_ID", resource_ids["fit_id"], json.dumps(body)).replace(
        "DATASET_ID", resource_ids["dataset_id"]
    )
    body_json = body_json.replace(
        json.dumps([resource_ids["fit_id"]] * 2), json.dumps([resource_ids["fit_id"], "0" * 32])
    )
    return client.request(
        method, path.format(**resource_ids), json=json.loads(body_json) if json_content else None
    )


def list_all_resources(client):
    return [
        client.get_json(f"/v1/{collection}")
        for collection in ("datasets", "fits", "analyses", "schedules", "webhooks", "sources")
    ]


def test_routes_treat_resources_of_other_projects_as_not_found(deployment):
    resource_ids = deployment.resource_ids
    initial_resources = list_all_resources(deployment.owner_client)
    unknown_ids = {
        name: "f" * 32 if name.endswith("_id") else value for name, value in resource_ids.items()
    } | {"source": "bogs"}
    for method, path in ROUTES:
        foreign_response = send_example_request(deployment.other_client, method, path, resource_ids)
        if "{" in path:
            assert foreign_response.status_code == 404, (method, path, foreign_response.text)
        if foreign_response.is_success:
            assert [
                value
                for name, value in resource_ids.items()
                if name.endswith("_id") and value in foreign_response.text
            ] == []
        else:
            unknown_response = send_example_request(deployment.other_client, method, path, unknown_ids)
            assert re.sub("[0-9a-f]{32}", "", foreign_response.text) == re.sub(
                "[0-9a-f]{32}", "", unknown_response.text
            )
    assert list_all_resources(deployment.owner_client) == initial_resources
    assert [
        path
        for method, path in ROUTES
        if method == "GET"
        and send_example_request(deployment.owner_client, method, path, resource_ids).status_code >= 400
    ] == []


def test_requests_cannot_combine_resources_of_two_projects(deployment):
    foreign_ids, client = deployment.resource_ids, deployment.other_client
    local_ids = create_all_resources(client)
    schedule_timing = {"cron": "0 0 29 2 *", "time_zone": "UTC"}
    bodies = {
        f"/v1/fits/{local_ids['fit_id']}/predictions": {
            "rows": [{"forest": 1}],
            "average": {local_ids["fit_id"]: 1, foreign_ids["fit_id"]: 1},
        },
        "/v1/comparisons": {"fits": [local_ids["fit_id"], foreign_ids["fit_id"]]},
        "/v1/simulations": {"dataset": foreign_ids["dataset_id"], "parameters": {}},
        "/v1/schedules": schedule_timing | {"source": "ponds"},
    }
    for path, body in bodies.items():
        assert "There is no" in client.post(path, json=body).json()["detail"], path
    for nested_id_name in ("run_id", "delivery_id"):
        routes = [route for route in ROUTES if nested_id_name in route[1]]
        assert {
            send_example_request(
                client, *route, local_ids | {nested_id_name: foreign_ids[nested_id_name]}
            ).status_code
            for route in routes
        } == {404}
    assert client.get_json("/v1/fits", dataset=foreign_ids["dataset_id"])["items"] == []
    assert client.get_json("/v1/analyses", fit=foreign_ids["fit_id"])["items"] == []
    assert foreign_ids["fit_id"] not in client.get(f"/v1/webhooks/{local_ids['webhook_id']}/deliveries").text


def test_identical_requests_of_two_projects_create_separate_resources(deployment):
    design_request = {"question": "detect", "detection": 0.3}
    created_ids = [
        (
            client.post_dataset_files(
                EXAMPLE_TABLES, {"responses": "wren"}, headers={"Idempotency-Key": "same"}
            ).json()["id"],
            client.run_analysis("/v1/designs", **design_request)["id"],
        )
        for client in (deployment.owner_client, deployment.other_client)
    ]
    assert len({*created_ids[0], *created_ids[1]}) == 4


def test_routes_require_key_with_sufficient_access(deployment):
    read_only_client = deployment.create_project_client("owls", "--read-only", "--label", "dashboard")
    for method, path in ROUTES:
        assert (
            send_example_request(deployment.client, method, path, deployment.resource_ids).status_code == 401
        )
        assert (
            send_example_request(read_only_client, method, path, deployment.resource_ids).status_code == 403
        ) == (method != "GET")

    list_command = deployment.start_command("keys", "list")
    list_command.popen.wait()
    key = read_only_client.headers["Authorization"].split()[1]
    [key_line] = [log_line for log_line in list_command.read_log().splitlines() if "dashboard" in log_line]
    assert deployment.start_command("keys", "revoke", key_line.split()[0]).popen.wait() == 0
    wait_until(lambda: read_only_client.get("/v1/fits").status_code == 401)
    assert key not in list_command.read_log() + deployment.api.read_log()


def test_metrics_require_metrics_key_and_report_stored_counts(deployment):
    assert deployment.owner_client.get("/metrics").status_code == 401
    metrics_text = deployment.client.get("/metrics", headers={"Authorization": f"Bearer {METRICS_KEY}"}).text
    metric_values = dict(
        line.rsplit(" ", 1) for line in metrics_text.splitlines() if not line.startswith("#")
    )
    assert float(metric_values['occupancy_jobs{queue="short",status="succeeded"}']) >= 4
    assert float(metric_values['occupancy_requests_total{route="create_fit",status="202"}']) >= 1
    assert (
        metric_values['occupancy_workers{queue="short"}'],
        metric_values['occupancy_workers{queue="large"}'],
    ) == (
        "1.0",
        "0.0",
    )


def test_logs_link_request_id_to_job_id(deployment):
    request = {"dataset": deployment.resource_ids["dataset_id"]}
    response = deployment.owner_client.post(
        "/v1/fits?wait=100", json=request, headers={"X-Request-ID": "night-7"}
    )
    assert response.headers["X-Request-ID"] == "night-7"
    assert deployment.api.find_log_entries(request="night-7", job=response.json()["id"], project="owls")
    assert deployment.worker.find_log_entries(job=response.json()["id"], project="owls")


@pytest.mark.slow
def test_queue_quota_and_rate_limit_apply_per_project(fast_startup_settings):
    with start_deployment(
        "embedded", **fast_startup_settings, max_queued_jobs=2, requests_per_minute=20
    ) as deployment:
        deployment.worker.wait_for_compute_process().suspend()
        limited_client, other_client = (
            deployment.create_project_client("owls"),
            deployment.create_project_client("newts"),
        )
        request = {"dataset": limited_client.upload_dataset(EXAMPLE_TABLES, responses="wren")}
        first_response, _, third_response = (limited_client.post("/v1/fits", json=request) for _ in range(3))
        assert (third_response.status_code, third_response.headers["Retry-After"]) == (429, "5")
        schedule = limited_client.post_json("/v1/schedules", **request, cron="0 0 29 2 *", time_zone="UTC")
        assert limited_client.post(f"/v1/schedules/{schedule['id']}/runs").status_code == 429
        other_client.submit_fit(other_client.upload_dataset(EXAMPLE_TABLES, responses="wren"))
        limited_client.post(f"{first_response.headers['Location']}/cancel")
        assert limited_client.post("/v1/fits", json=request).status_code == 202

        rate_limited_response = wait_until(
            lambda: (response := limited_client.get("/v1/fits")).status_code == 429 and response
        )
        assert 1 <= int(rate_limited_response.headers["Retry-After"]) <= 3
        assert other_client.get("/v1/fits").status_code == 200
