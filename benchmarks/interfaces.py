"""Times one fit through each interface, on a small and a large survey: `make benchmark-interfaces`."""

import os
import subprocess
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import pandas as pd

import occupancy_models
from benchmarks.measurement import print_header, print_row, time_call
from examples.simulate import encode_csv, simulate_survey
from occupancy_client import Client
from tests.support.deployments import OCCUPANCY_EXECUTABLE, start_deployment

FORMULAS = {"occupancy": "~ elev", "detection": "~ wind"}
SITE_COUNTS = (300, 20_000)


def build_actions(deployment, directory):
    files = {role: directory / f"{role}.csv" for role in ("visits", "sites")}
    frames, layout = {role: pd.read_csv(path) for role, path in files.items()}, {"responses": "seen"}
    url = str(deployment.client.base_url)
    command = [OCCUPANCY_EXECUTABLE, "fit", "--responses", "seen", "--out", directory / "out", "--overwrite"]
    command += [f"--{role}={path}" for role, path in files.items()]
    command += [f"--formula={name} {formula}" for name, formula in FORMULAS.items()]

    def run_command(*arguments):
        subprocess.run(arguments, check=True, capture_output=True)

    def fit_through_http():
        dataset = deployment.client.upload_dataset(
            {role: path.read_bytes() for role, path in files.items()}, **layout
        )
        deployment.client.run_fit(dataset, model={"formulas": FORMULAS})

    def fit_through_pages():
        """Send the requests that a browser would, until the page shows the estimates."""
        upload_files = {"main": files["visits"].read_bytes(), "sites": files["sites"].read_bytes()}
        form = {"role": "visits", "layout": '{"responses": "seen"}'}
        page = deployment.client.post("/upload", files=upload_files, data=form, follow_redirects=True)
        form = {"species": "seen", "family": "occupancy"} | {
            f"formula-{name}": formula for name, formula in FORMULAS.items()
        }
        page = deployment.client.post(page.url, data=form, follow_redirects=True).raise_for_status()
        while "Estimates (CSV)" not in page.text:
            page = deployment.client.get(page.url, params={"wait": 1}).raise_for_status()

    return {
        "HTTP": fit_through_http,
        "Python client, from data frames": lambda: Client(url).upload(**frames, layout=layout).fit(FORMULAS),
        "library, from data frames": lambda: occupancy_models.read(**frames, layout=layout).fit(FORMULAS),
        "`occupancy fit --url --no-report`": lambda: run_command(*command, "--url", url, "--no-report"),
        "`occupancy fit --no-report`": lambda: run_command(*command, "--no-report"),
        "`occupancy fit`": lambda: run_command(*command),
        "`occupancy fit --help`": lambda: run_command(OCCUPANCY_EXECUTABLE, "fit", "--help"),
        "web pages": fit_through_pages,
    }


def main():
    seconds_by_interface = {}
    with (
        TemporaryDirectory() as directory,
        start_deployment("embedded", cache_dir=directory, compile_ahead=False) as deployment,
    ):
        os.environ["OCCUPANCY_CACHE_DIR"] = directory
        for site_count in SITE_COUNTS:
            tables = simulate_survey(
                site_count, 4, {"intercept": 0.3, "elev": 0.8}, {"intercept": 0, "wind": -0.5}, seed=7
            )
            for role, columns in tables.items():
                Path(directory, f"{role}.csv").write_bytes(encode_csv(columns))
            for interface, action in build_actions(deployment, Path(directory)).items():
                durations = []
                for _ in range(3):
                    durations.append(time_call(action)[0])
                    # The fit page starts a report job, which must finish before the next timing.
                    for job in deployment.client.get_json("/v1/analyses")["items"]:
                        deployment.client.get_json(f"/v1/analyses/{job['id']}", wait=500)
                seconds_by_interface.setdefault(interface, []).append(median(durations))
    print_header("interface", *(f"{site_count:,} sites, s" for site_count in SITE_COUNTS))
    for interface, median_seconds in seconds_by_interface.items():
        print_row(interface, *(f"{seconds:.2f}" for seconds in median_seconds))


if __name__ == "__main__":
    main()
