"""Times each analysis from POST to result, on small and large fits: `make benchmark-analyses`."""

import argparse
import json
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import workloads
from benchmarks.measurement import print_header, print_row, time_call, track_peak_memory
from examples.simulate import encode_csv
from tests.support.deployments import start_deployment

# For each workload with occupancy covariates, one row of their values.
COVARIATE_ROWS = {
    "ovenbird": {"elev": 600},
    "50,000 sites": dict.fromkeys(["x1", "x2", "x3", "x4", "x5"], 0),
    "vireo trend": {"elev": 600, "year": 2014},
    "Swiss birds": {"elev": 1000, "forest": 30},
}
GRID_ROW_COUNT = 1_000_000


def build_requests(fit_id, other_fit_id, row, workload):
    fit_path, covariate = f"/v1/fits/{fit_id}", next(iter(row))
    power_request = {
        "question": "power",
        "fit": fit_id,
        "change": -0.3,
        "species": workload.layout["responses"].split(":")[0],
    }
    return {
        "predictions, 100 rows": (f"{fit_path}/predictions", {"rows": [row] * 100}),
        "curve": (f"{fit_path}/curves", {"covariate": covariate}),
        "odds ratios": (f"{fit_path}/odds_ratios", {}),
        "each site's state": (f"{fit_path}/states", {"quantity": "sites"}),
        "sites occupied": (f"{fit_path}/states", {"quantity": "occupied_sites"}),
        "richness": (f"{fit_path}/states", {"quantity": "richness"}),
        "trend": "season" in workload.layout and (f"{fit_path}/states", {"quantity": "trend"}),
        "check": (f"{fit_path}/checks", {}),
        "MacKenzie-Bailey check": workload.name == "ovenbird"
        and (f"{fit_path}/checks", {"statistic": "mackenzie_bailey"}),
        "WAIC, LOO and DIC": (f"{fit_path}/scores", {}),
        "10-fold scores": workload.name == "ovenbird" and (f"{fit_path}/scores", {"folds": 10}),
        "comparison of two": other_fit_id and ("/v1/comparisons", {"fits": [fit_id, other_fit_id]}),
        "visits to detect": ("/v1/designs", {"question": "detect", "fit": fit_id}),
        "power, 24 designs, one species": (
            "/v1/designs",
            power_request | ({"species": None} if workload.name == "ovenbird" else {}),
        ),
    }


def time_workload(deployment, workload, row):
    client = deployment.client
    dataset = client.upload_dataset(workload.files, **workload.layout)
    fit = client.run_fit(dataset, **workload.build_request())
    has_comparison = workload.name in ("ovenbird", "50,000 sites")
    other_fit_id = (
        has_comparison and client.run_fit(dataset, model={"species": workload.model.get("species")})["id"]
    )
    actions = {
        name: request and (lambda request=request: client.run_analysis(request[0], **request[1]))
        for name, request in build_requests(fit["id"], other_fit_id, row, workload).items()
    }
    true_values = {
        parameter["name"]: parameter["estimate"]
        for parameter in fit["result"]["parameters"]
        if parameter["kind"] in ("coefficient", "sd")
    }
    simulation = {"dataset": dataset, "model": workload.model, "parameters": true_values, **workload.options}
    actions["simulation"] = lambda: client.run_analysis("/v1/simulations", **simulation)
    actions["report"] = lambda: client.get(f"/v1/fits/{fit['id']}/report?wait=500").raise_for_status()
    if workload.name == "ovenbird":
        mle_fit_id = client.run_fit(dataset, **workload.build_request(name="mle"))["id"]
        grid = encode_csv({"elev": np.random.default_rng(0).uniform(250, 900, GRID_ROW_COUNT).round(3)})
        actions["bootstrap check of the MLE"] = lambda: client.run_analysis(f"/v1/fits/{mle_fit_id}/checks")
        actions["predictions, a million rows"] = lambda: predict_from_file(client, fit["id"], grid)
    measurements = {}
    for name, action in actions.items():
        with track_peak_memory(deployment) as peak_mb:
            measurements[name] = action and f"{time_call(action)[0]:.2f} ({peak_mb[0] / 1000:.1f})"
        print(workload.name, name, measurements[name] or "", file=sys.stderr, flush=True)
    return measurements


def predict_from_file(client, fit_id, table):
    job = client.post(
        f"/v1/fits/{fit_id}/predictions?wait=500", files={"rows": table}, data={"options": json.dumps({})}
    ).json()
    assert client.get(f"/v1/analyses/{job['id']}/rows").content.count(b"\n") == 1 + GRID_ROW_COUNT


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a directory of surveys; see docs/reference/speed.md")
    parser.add_argument("--only", nargs="+", choices=COVARIATE_ROWS, default=list(COVARIATE_ROWS))
    options = parser.parse_args()
    selected_workloads = [
        workload for workload in workloads.load_workloads(options.data) if workload.name in options.only
    ]
    with (
        TemporaryDirectory() as cache_directory,
        start_deployment("embedded", cache_dir=cache_directory, compile_ahead=False) as deployment,
    ):
        measurements = [
            time_workload(deployment, workload, COVARIATE_ROWS[workload.name])
            for workload in selected_workloads
        ]
    print_header("analysis: seconds (peak GB)", *(workload.name for workload in selected_workloads))
    for name in dict.fromkeys(name for measurement in measurements for name in measurement):
        print_row(name, *(measurement.get(name) or "" for measurement in measurements))


if __name__ == "__main__":
    main()
