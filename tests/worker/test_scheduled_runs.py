"""Scheduled runs end to end, with an external source database, a schedule and a webhook receiver."""

import numpy as np
import psycopg
import pytest

from tests.support.deployments import start_deployment
from tests.support.processes import wait_until
from tests.support.servers import PostgresServer
from tests.support.surveys import EXAMPLE_TABLES, read_test_survey
from tests.support.webhook_receiver import WebhookReceiver

SOURCES_TEMPLATE = """
[sources.ponds]
url = "{url}"
layout = {{ season = "year", responses = "newt" }}
queries.sites = "SELECT pond AS site, elev, habitat FROM ponds"
queries.visits = "SELECT pond AS site, year, visit, observer, newt FROM visits"
"""
WREN_LAYOUT = {"responses": "wren"}
LEAP_DAY_SCHEDULE = {"cron": "0 0 29 2 *", "time_zone": "Europe/Oslo"}
POND_MODEL = {"formulas": {"occupancy": "~ scale(elev) + habitat", "detection": "~ (1 | observer)"}}


def add_season(connection, year, pond_count, observer_count, occupancy):
    rng = np.random.default_rng(year)
    cursor = connection.cursor()
    sites = [(pond, 100 + 5 * pond, "bog" if pond % 2 else "fen") for pond in range(pond_count)]
    cursor.executemany("INSERT INTO ponds VALUES (%s, %s, %s) ON CONFLICT DO NOTHING", sites)
    is_occupied = rng.random(pond_count) < occupancy
    visits = [
        (
            pond,
            year,
            visit,
            f"team {rng.integers(observer_count)}",
            bool(is_occupied[pond] and rng.random() < 0.6),
        )
        for pond in range(pond_count)
        for visit in range(4)
    ]
    cursor.executemany("INSERT INTO visits VALUES (%s, %s, %s, %s, %s)", visits)


@pytest.mark.slow
def test_schedule_publishes_skips_and_fails_as_source_changes(fast_startup_settings, tmp_path):
    sources_path = tmp_path / "sources.toml"
    with (
        PostgresServer() as server,
        psycopg.connect(url := server.create_database(), autocommit=True) as source_connection,
    ):
        source_connection.execute("CREATE TABLE ponds (pond int PRIMARY KEY, elev numeric, habitat text)")
        source_connection.execute(
            "CREATE TABLE visits (pond int, year int, visit int, observer text, newt boolean)"
        )
        add_season(source_connection, 2025, 80, observer_count=6, occupancy=0.7)
        sources_path.write_text(SOURCES_TEMPLATE.format(url=url))
        settings = {"sources_file": sources_path, "webhook_networks": "127.0.0.1/32", "lease_seconds": 3}
        with (
            start_deployment("production", **fast_startup_settings, **settings) as deployment,
            WebhookReceiver() as receiver,
        ):
            client = deployment.client
            webhook = client.post_json(
                "/v1/webhooks",
                url=receiver.url,
                events=["run.published", "run.skipped", "run.unusable", "run.failed"],
            )
            analyses = {"occupied": {"states": {"quantity": "occupied_sites"}}}
            schedule = client.post_json(
                "/v1/schedules", **LEAP_DAY_SCHEDULE, source="ponds", model=POND_MODEL, analyses=analyses
            )
            path = f"/v1/schedules/{schedule['id']}"
            assert client.get(f"{path}/latest").status_code == 404

            # The scheduler starts the first run; the later runs are started manually.
            with psycopg.connect(deployment.environment["OCCUPANCY_DATABASE_URL"]) as service_connection:
                service_connection.execute("UPDATE schedules SET next_slot = extract(epoch FROM now())")
            [first_run] = wait_until(lambda: client.get_json(f"{path}/runs")["items"])
            first_run = client.get_json(f"{path}/runs/{first_run['id']}", wait=200)
            assert (first_run["status"], first_run["changes"]) == ("published", None), first_run
            first_latest = client.get_json(f"{path}/latest")
            assert (first_latest["stale"], first_latest["fit"]["id"]) == (False, first_run["fit"])
            assert (
                client.post_json("/v1/sources/ponds/snapshots")["fingerprint"]
                == first_latest["fit"]["result"]["provenance"]["fingerprint"]
            )

            second_run = client.trigger_run(schedule)
            assert (second_run["status"], second_run["fit"], first_run["id"] in second_run["message"]) == (
                "skipped",
                None,
                True,
            )

            add_season(source_connection, 2026, 100, observer_count=7, occupancy=0.3)
            source_connection.execute(
                "UPDATE visits SET newt = NOT newt WHERE (pond, year, visit) = (3, 2025, 1)"
            )
            source_connection.execute("DELETE FROM visits WHERE (pond, year) = (5, 2025) AND visit > 1")
            third_run = client.trigger_run(schedule)
            assert "In visits, 400 rows were added, 1 changed and 2 removed." in third_run["message"], (
                third_run
            )
            changes, third_result = third_run["changes"], client.get_json(f"{path}/latest")["fit"]["result"]
            assert (changes["since"], changes["data"]["sites"]["added"]["count"]) == (first_run["id"], 20)
            assert changes["data"]["visits"]["changed"]["examples"] == [
                {"site": "3", "season": 2025, "visit": 1}
            ]
            estimate_shifts = {
                change["name"]: change["after"] - change["before"]
                for change in changes["estimates"]["largest"]
            }
            assert (estimate_shifts["occupancy[(Intercept)]"] < 0, changes["estimates"]["added"]) == (True, 1)
            designs = [
                result["provenance"]["design"]["occupancy"]
                for result in (first_latest["fit"]["result"], third_result)
            ]
            assert designs[0]["frozen"] == designs[1]["frozen"]
            warm_start_flags = [
                result["diagnostics"]["inherited_tuning"]
                for result in (first_latest["fit"]["result"], third_result)
            ]
            assert warm_start_flags == [False, True]
            assert [
                row["season"] for row in client.get_json(f"{path}/latest/analyses/occupied")["result"]["rows"]
            ] == [2025, 2026]

            def assert_latest_is_stale(run, expected_status, expected_reason):
                latest = client.get_json(f"{path}/latest")
                assert (run["status"], latest["stale"], latest["fit"]["id"]) == (
                    expected_status,
                    True,
                    third_run["fit"],
                ), run
                assert expected_reason in latest["stale_reason"]
                assert client.get(f"{path}/latest/draws").headers["Occupancy-Stale"] == "true"

            source_connection.execute("INSERT INTO visits VALUES (999, 2026, 1, 'team 1', true)")
            assert_latest_is_stale(client.trigger_run(schedule), "failed", "'999'")
            source_connection.execute("INSERT INTO ponds VALUES (999, 300, 'lake')")
            assert_latest_is_stale(client.trigger_run(schedule), "failed", "the data have lake")
            source_connection.execute(
                "DELETE FROM ponds WHERE pond = 999; DELETE FROM visits WHERE pond = 999"
            )
            assert client.trigger_run(schedule)["status"] == "skipped"
            assert not client.get_json(f"{path}/latest")["stale"]
            source_connection.execute("UPDATE visits SET newt = false")
            assert_latest_is_stale(client.trigger_run(schedule), "unusable", "not usable")
            assert_latest_is_stale(client.trigger_run(schedule), "skipped", "not usable")
            server.stop()
            assert_latest_is_stale(client.trigger_run(schedule), "failed", "cannot be reached")
            assert client.post("/v1/sources/ponds/snapshots").status_code == 502

            expected_events = [
                f"run.{run['status']}" for run in reversed(client.get_json(f"{path}/runs")["items"])
            ]
            wait_until(lambda: len(receiver.received_requests) == len(expected_events) == 9)
            assert [event["type"] for event in receiver.verify_events(webhook["secret"])] == expected_events
            assert (
                server.password
                not in deployment.api.read_log()
                + deployment.worker.read_log()
                + client.get("/v1/sources").text
            )


@pytest.fixture
def schedule(client, dataset):
    record = client.post_json(
        "/v1/schedules", **LEAP_DAY_SCHEDULE, dataset=dataset, method={"name": "mle"}, keep_runs=1
    )
    yield record
    client.delete(f"/v1/schedules/{record['id']}")


def test_schedule_refits_new_versions_and_prunes_old_runs(client, dataset, schedule):
    path = f"/v1/schedules/{schedule['id']}"
    site = EXAMPLE_TABLES["visits"].decode().splitlines()[1].split(",")[0]

    def run_with_new_visit(visit):
        changes = {"visits": {"add": [{"site": site, "visit": visit, "wind": 3, "wren": 1}]}}
        version = client.post_json(f"/v1/datasets/{dataset}/versions", tables=changes)
        assert "dataset has changed" in client.get_json(f"{path}/latest")["stale_reason"]
        run = client.trigger_run(schedule)
        assert (run["status"], run["dataset"], run["changes"]["data"]["visits"]["added"]["count"]) == (
            "published",
            version["id"],
            1,
        )
        return run

    pinned_run = client.trigger_run(schedule)
    assert client.put(f"{path}/runs/{pinned_run['id']}/pin").json()["pinned"]
    pruned_run, published_run, _, last_run = (
        run_with_new_visit(5),
        run_with_new_visit(6),
        client.trigger_run(schedule),
        client.trigger_run(schedule),
    )
    expected_run_ids = [last_run["id"], published_run["id"], pinned_run["id"]]
    wait_until(lambda: [run["id"] for run in client.get_json(f"{path}/runs")["items"]] == expected_run_ids)
    assert client.get(f"/v1/fits/{pruned_run['fit']}").status_code == 404
    assert client.get(f"/v1/datasets/{pruned_run['dataset']}").status_code == 200
    assert client.delete(f"/v1/fits/{published_run['fit']}").status_code == 409
    assert client.get(f"{path}/latest/parameters?format=csv", follow_redirects=True).text.startswith('"name"')
    assert client.delete(path).status_code == 204
    assert client.get(f"/v1/fits/{published_run['fit']}").status_code == 200


def test_transform_state_survives_pooling_and_case_changes_until_relearn(get_deployment):
    client = get_deployment("embedded").client
    dataset = client.upload_dataset(EXAMPLE_TABLES, responses="wren")
    definition = LEAP_DAY_SCHEDULE | {"dataset": dataset, "method": {"name": "mle"}}
    schedule = client.post_json(
        "/v1/schedules", **definition, model={"formulas": {"occupancy": "~ scale(elev)"}}
    )

    def fit_slope(**options):
        fit = client.get_job({"id": client.trigger_run(schedule, **options)["fit"]})
        return fit["result"]["parameters"][1]["estimate"]

    elevations = read_test_survey(WREN_LAYOUT, **EXAMPLE_TABLES).site_covariates["elev"].values
    assert client.trigger_run(schedule)["status"] == "published"
    model = {"formulas": {"occupancy": "~ scale(Elev)"}, "pooling": "none"}
    high_elevation_request = {"model": model, "where": {"elev": {"min": np.median(elevations)}}}
    client.put(f"/v1/schedules/{schedule['id']}", json=definition | high_elevation_request).raise_for_status()
    frozen_slope, rescaled_slope = fit_slope(), fit_slope(relearn=True)
    high_elevations = elevations[elevations >= np.median(elevations)]
    assert rescaled_slope / frozen_slope == pytest.approx(
        high_elevations.std(ddof=1) / elevations.std(ddof=1), rel=1e-3
    )


def test_schedule_refits_changed_model_and_reports_pause(client, schedule):
    path, first_run = f"/v1/schedules/{schedule['id']}", client.trigger_run(schedule)
    forced_run = client.trigger_run(schedule, force=True)
    assert (forced_run["changes"]["since"], forced_run["changes"]["estimates"]["moved"]) == (
        first_run["id"],
        0,
    )
    assert (
        client.post_json(f"{path}/pause").items()
        >= {"paused": True, "next_run_at": None, "stale": True}.items()
    )

    def replace_formula(formula):
        return client.put(path, json=schedule["definition"] | {"model": {"formulas": {"detection": formula}}})

    assert (replace_formula("~ wnd").status_code, replace_formula("~ wind").json()["paused"]) == (422, True)
    assert "model or analyses have changed" in client.get_json(path)["stale_reason"]
    assert client.trigger_run(schedule)["changes"]["estimates"]["added"] == 1
    assert (
        client.post_json(f"{path}/resume").items()
        >= {"next_run_at": schedule["next_run_at"], "stale": False}.items()
    )


def test_relearn_is_advised_only_if_transform_state_causes_failure(get_deployment):
    client = get_deployment("embedded").client
    rng = np.random.default_rng(1)
    upload = {
        "histories": ((rng.random((90, 4)) < 0.6) & (rng.random((90, 1)) < 0.6)).astype(int).tolist(),
        "sites": {"habitat": ["bog", "fen", "lake"] * 30},
    }
    definition = LEAP_DAY_SCHEDULE | {
        "dataset": client.post_json("/v1/datasets", **upload)["id"],
        "method": {"name": "mle"},
        "model": {"formulas": {"occupancy": "~ habitat"}},
    }
    schedule = client.post_json("/v1/schedules", **definition, where={"habitat": ["bog", "fen"]})
    assert client.trigger_run(schedule)["status"] == "published"

    def run_with_definition(**fields):
        client.put(f"/v1/schedules/{schedule['id']}", json=definition | fields).raise_for_status()
        run = client.trigger_run(schedule)
        return run["status"], '"relearn": true' in run["message"]

    short_method = {"name": "nuts", "draws": 10, "extra_seconds": 0}
    assert run_with_definition(where={"habitat": ["bog", "fen"]}, method=short_method) == ("unusable", False)
    assert run_with_definition() == ("failed", True)
    assert client.trigger_run(schedule, relearn=True)["status"] == "published"
