"""Create one resource of each kind in a project, for tests that call every route."""

import sqlite3
from contextlib import closing

from occupancy_api.openapi_examples import DATASET_EXAMPLES, FIT_EXAMPLES
from tests.support.processes import wait_until


def write_sources_file(directory, project):
    """Write a SQLite database and a sources file that exposes it to `project`. Return the file's path."""
    with closing(sqlite3.connect(directory / "ponds.db")) as connection:
        connection.executescript(
            "CREATE TABLE ponds (y1, y2); INSERT INTO ponds VALUES (1, 0), (0, 0), (1, 1)"
        )
    lines = [
        f'url = "sqlite:///{directory}/ponds.db"',
        f'projects = ["{project}"]',
        'queries.histories = "SELECT * FROM ponds"',
    ]
    (file := directory / "sources.toml").write_text("\n".join(["[sources.ponds]", *lines]))
    return file


def create_all_resources(client):
    """Create the resources and return a valid value for each path parameter.

    The address policy rejects the webhook's address, so nothing is sent to it.
    """
    dataset_id = client.post_json("/v1/datasets", **DATASET_EXAMPLES["matrices"]["value"])["id"]
    webhook_id = client.post_json("/v1/webhooks", url="http://localhost/")["id"]
    fit_id = client.run_fit(**FIT_EXAMPLES["nuts"]["value"] | {"dataset": dataset_id})["id"]
    definition = {
        "cron": "0 0 29 2 *",
        "time_zone": "UTC",
        "dataset": dataset_id,
        "analyses": {"odds": {"odds_ratios": {}}},
    }
    schedule = client.post_json(
        "/v1/schedules", **definition, model=client.get_job({"id": fit_id})["request"]["model"]
    )
    run = client.trigger_run(schedule)
    assert run["status"] == "published", run
    assert client.get(f"/v1/fits/{fit_id}/report?wait=200").status_code == 200
    return {
        "dataset_id": dataset_id,
        "fit_id": fit_id,
        "analysis_id": run["analyses"]["odds"],
        "schedule_id": schedule["id"],
        "run_id": run["id"],
        "webhook_id": webhook_id,
        "delivery_id": wait_until(lambda: client.get_json(f"/v1/webhooks/{webhook_id}/deliveries")["items"])[
            0
        ]["id"],
        "source": "ponds",
        "role": "visits",
        "table": "rows",
        "figure": "coefficients",
        "name": "odds",
        "part": "parameters",
    }
