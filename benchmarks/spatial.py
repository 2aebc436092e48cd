"""Times spatial fits and their analyses, from POST to result: `make benchmark-space`."""

import argparse
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
from scipy.special import expit

from benchmarks.measurement import print_header, print_row, time_call, track_peak_memory
from benchmarks.workloads import NORMAL_PRIORS, OVENBIRD_FORMULAS
from examples.simulate import encode_csv, simulate_matern_field
from tests.support.deployments import start_deployment

AREA_SIDE, FIELD_RANGE, FIELD_SD = 100_000, 10_000, 1.5
MAP_ROW_COUNT = 10_000


def simulate_spatial_survey(site_count, visit_count):
    """Simulate the ovenbird survey's columns, with a field whose range is a tenth of the area's side."""
    rng = np.random.default_rng(0)
    coordinates, elev = rng.uniform(0, AREA_SIDE, (site_count, 2)), rng.normal(size=site_count)
    is_occupied = rng.random(site_count) < expit(
        0.3 + elev + FIELD_SD * simulate_matern_field(coordinates, FIELD_RANGE, rng)
    )
    day, tod = rng.normal(size=(2, site_count * visit_count)).round(3)
    is_detected = is_occupied.repeat(visit_count) & (rng.random(len(day)) < expit(-0.5 * day))
    ids = np.arange(site_count)
    return {
        "sites": encode_csv(
            {
                "site": ids,
                "x": coordinates[:, 0].round(),
                "y": coordinates[:, 1].round(),
                "elev": elev.round(3),
            }
        ),
        "visits": encode_csv(
            {"site": ids.repeat(visit_count), "day": day, "tod": tod, "OVEN": is_detected.astype(int)}
        ),
    }


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a directory of surveys; see docs/reference/speed.md")
    parser.add_argument("--sites", type=int, default=10_000, help="site count of the large workload")
    options = parser.parse_args()
    directory = options.data and options.data / "hbef2015"
    ovenbird_files = (
        {role: (directory / f"{role}.csv").read_bytes() for role in ("sites", "visits")}
        if directory
        else simulate_spatial_survey(373, 3)
    )
    formulas = OVENBIRD_FORMULAS | {"occupancy": OVENBIRD_FORMULAS["occupancy"] + " + gp(x, y)"}
    model = {"formulas": formulas, "priors": NORMAL_PRIORS, "species": "OVEN"}

    print_header(
        "workload",
        "basis functions",
        "first, s",
        "later, s",
        "min ESS",
        "peak MB",
        "map, s",
        "Moran's I, s",
        "report, s",
    )
    for name, files, responses, seed_count in [
        ("ovenbird", ovenbird_files, "AMRE:REVI" if directory else "OVEN", 4),
        (f"{options.sites:,} sites", simulate_spatial_survey(options.sites, 4), "OVEN", 1),
    ]:
        with (
            TemporaryDirectory() as cache_directory,
            start_deployment("embedded", cache_dir=cache_directory, compile_ahead=False) as deployment,
        ):
            client, dataset = deployment.client, deployment.client.upload_dataset(files, responses=responses)
            with track_peak_memory(deployment) as peak_mb:
                runs = [
                    time_call(client.run_fit, dataset, model=model, method={"seed": 1 + seed_index})
                    for seed_index in range(seed_count)
                ]
                result, fit_path = runs[0][1]["result"], f"/v1/fits/{runs[0][1]['id']}"
                assert all(job["result"]["verdict"]["usable"] for _, job in runs)
                basis = result["provenance"]["design"]["occupancy"]["groups"][0]["basis"]
                map_coordinates = (
                    np.random.default_rng(0).uniform(-2000, 2000, (MAP_ROW_COUNT, 2))
                    + basis["plane"]["centre"]
                )
                rows = {
                    "x": map_coordinates[:, 0].tolist(),
                    "y": map_coordinates[:, 1].tolist(),
                    "elev": [0] * MAP_ROW_COUNT,
                }
                analysis_seconds = [
                    time_call(client.run_analysis, f"{fit_path}/predictions", rows=rows)[0],
                    time_call(client.run_analysis, f"{fit_path}/checks", statistic="morans_i")[0],
                    time_call(
                        lambda client=client, fit_path=fit_path: client.get(
                            f"{fit_path}/report?wait=500"
                        ).raise_for_status()
                    )[0],
                ]
        later_cell = f"{median(seconds for seconds, _ in runs[1:]):.1f}" if seed_count > 1 else ""
        min_ess = round(median(job["result"]["diagnostics"]["min_ess_bulk"] for _, job in runs))
        cells = np.prod(basis["counts"]), f"{runs[0][0]:.1f}", later_cell, min_ess, round(peak_mb[0])
        print_row(name, *cells, *(f"{seconds:.1f}" for seconds in analysis_seconds))


if __name__ == "__main__":
    main()
