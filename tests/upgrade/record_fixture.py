"""Records the stored data of a release: `python tests/upgrade/record_fixture.py OUTPUT.zip`.

Run it with that release's Python environment. It uses only public interfaces and simulated data, and writes a
SQLite database, a saved fit, and the responses that the release gave for them.
"""

import json
import os
import socket
import sqlite3
import subprocess
import sys
import zipfile
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx
import numpy as np
import pandas as pd

import occupancy_models
from occupancy_client import Client

SPECIES = ["kite", "owl", "wren"]
SAMPLER = {"chains": 2, "draws": 20, "warmup": 20, "extra_seconds": 0, "seed": 1}
FORMULAS = {"occupancy": "~ scale(forest)", "detection": "~ wind"}
COMMUNITY = {"formulas": FORMULAS | {"detection": "~ wind + (1 | observer)"}}
FITS = {
    "community": {"model": COMMUNITY | {"community": {"max_species": 5}}, "method": SAMPLER},
    "separate": {"model": {"formulas": FORMULAS, "pooling": "none"}, "method": SAMPLER},
    "terms": {
        "model": {
            "species": "owl",
            "formulas": {"occupancy": "~ rw(year) + gp(x, y)", "detection": "~ s(wind, k = 5)"},
        },
        "method": SAMPLER,
    },
    "dynamic": {"model": {"species": "wren", "family": "dynamic"}, "method": {"name": "mle"}},
    "confirmed": {
        "model": {"species": "owl", "family": "false_positive", "confirmed": "certain"},
        "method": SAMPLER,
    },
}
PREDICTION_ROWS = [{"forest": 0.5, "wind": 1, "observer": "A", "year": 2021, "x": 400, "y": 100}]


def simulate_tables():
    """Kite and wren are counts, and some responses of the owl are missing."""
    rng = np.random.default_rng(0)
    sites = pd.DataFrame(
        {"site": [f"S{index}" for index in range(16)], "forest": rng.uniform(0, 1, 16).round(2)}
    ).assign(x=rng.integers(900, size=16), y=rng.integers(300, size=16))
    visits = pd.MultiIndex.from_product(
        [sites["site"], [2020, 2021, 2022], [1, 2, 3]], names=["site", "year", "visit"]
    ).to_frame(index=False)
    row_count = len(visits)
    visits = visits.assign(wind=rng.normal(size=row_count).round(1), observer=rng.choice([*"ABC"], row_count))
    for species in SPECIES:
        is_present = np.repeat(rng.random(row_count // 3) < 0.6, 3)
        visits[species] = rng.poisson(0.9 * is_present)
    visits["owl"] = visits["owl"].clip(0, 1).mask(rng.random(row_count) < 0.1).astype("Int64")
    visits["certain"] = visits["owl"].fillna(0) * (rng.random(row_count) < 0.5)
    return {"sites": sites, "visits": visits}


def create_resources(client, tables, layout):
    """Returns the paths of the created resources, and the id of each fit by name."""
    dataset = client.upload(**tables, layout=layout).id
    edit = {"tables": {"sites": {"correct": [{"site": "S1", "forest": 0.25}]}}}
    version = client.request("POST", f"/v1/datasets/{dataset}/versions", edit)["id"]
    trials = {"visits": {"site": [*"ABCD"], "otter": [0, 2, 5, 1], "searches": [3, 4, 5, 6]}}
    binomial = client.upload(**trials, layout={"responses": "otter", "trials": "searches"}).id
    paths = [
        f"/v1/datasets/{dataset_id}{suffix}"
        for dataset_id in (dataset, version, binomial)
        for suffix in ("", "/tables/visits")
    ]
    fit_ids = {}
    for name, request in FITS.items():
        job = client.request("POST", "/v1/fits", request | {"dataset": dataset}, wait=500)
        assert job["status"] == "succeeded", job
        fit_ids[name], path = job["id"], f"/v1/fits/{job['id']}"
        body = {"predictor": "occupancy", "rows": PREDICTION_ROWS}
        analysis = client.request("POST", f"{path}/predictions", body, wait=500)
        assert analysis["status"] == "succeeded", analysis
        paths += [path, f"/v1/analyses/{analysis['id']}", f"/v1/analyses/{analysis['id']}/rows?format=csv"]
        if request["method"] is SAMPLER:
            paths.append(f"{path}/draws?format=csv")
    definition = {"cron": "0 0 29 2 *", "time_zone": "UTC", "dataset": dataset}
    model = COMMUNITY | {"species": "wren"}
    schedule = client.request(
        "POST",
        "/v1/schedules",
        definition
        | {"model": model, "analyses": {"odds": {"odds_ratios": {}}}}
        | {"method": {"chains": 2, "draws": 500}},
    )["id"]
    run = client.request("POST", f"/v1/schedules/{schedule}/runs", {}, wait=500)
    assert run["status"] == "published", run
    paths += [f"/v1/schedules/{schedule}/runs/{run['id']}", f"/v1/analyses/{run['analyses']['odds']}"]
    paths.append(f"/v1/fits/{fit_ids['dynamic']}/report?wait=500")
    return paths, fit_ids, schedule


def main():
    output_path, tables = Path(sys.argv[1]), simulate_tables()
    layout = {"responses": SPECIES, "season": "year"}
    os.environ |= {"OCCUPANCY_MAX_WAVES": "50", "OCCUPANCY_COMPILE_AHEAD": "false"}
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with TemporaryDirectory() as data_directory:
        url, database = f"http://127.0.0.1:{port}", Path(data_directory, "occupancy.db")
        server = subprocess.Popen(
            [Path(sys.executable).with_name("occupancy"), "serve", "--port", str(port)],
            env=os.environ | {"OCCUPANCY_DATABASE_URL": f"sqlite:///{database}"},
        )
        try:
            http = httpx.Client(base_url=url, timeout=600, transport=httpx.HTTPTransport(retries=8))
            http.get("/healthz")
            paths, fit_ids, schedule = create_resources(Client(url), tables, layout)
            responses = {path: http.get(path).raise_for_status().text for path in paths}
        finally:
            server.terminate()
            server.wait()
        with closing(sqlite3.connect(database)) as connection:
            connection.execute("PRAGMA journal_mode = DELETE")
        fit = occupancy_models.read(**tables, layout=layout).fit(**FITS["community"])
        fit.save(saved_fit := Path(data_directory, "community.fit"))
        expected = {
            "responses": responses,
            "fits": fit_ids,
            "schedule": schedule,
            "prediction_rows": PREDICTION_ROWS,
            "saved_fit": {
                "result": fit.result,
                "prediction": fit.predict(pd.DataFrame(PREDICTION_ROWS))["estimate"].tolist(),
            },
        }
        with zipfile.ZipFile(output_path, "w", zipfile.ZIP_LZMA) as archive:
            archive.write(database, database.name)
            archive.write(saved_fit, saved_fit.name)
            archive.writestr("expected.json", json.dumps(expected))


if __name__ == "__main__":
    main()
