"""Times uploads of each format over HTTP, while another client polls: `make benchmark-uploads`."""

import argparse
import json
import time

import numpy as np
import pyarrow as pa

from benchmarks.measurement import (
    print_header,
    print_row,
    time_call,
    track_peak_memory,
    track_request_latencies,
    wait_until_idle,
)
from occupancy_models.data.csv_escaping import serialise_csv
from tests.support.deployments import start_deployment
from tests.support.files import build_xlsx, build_zip

VISITS_PER_SITE = 5
VISIT_COUNTS = (100_000, 1_000_000)


def encode_csv(columns):
    return serialise_csv(pa.table(columns))


def simulate_visit_columns(visit_count, rng):
    site, visit = np.divmod(np.arange(visit_count), VISITS_PER_SITE)
    return {
        "site": np.char.add("S", site.astype(str)),
        "visit": visit + 1,
        "date": (
            np.datetime64("2024-04-01") + rng.integers(0, 90, visit_count).astype("timedelta64[D]")
        ).astype(str),
        "observer": rng.choice(["north team", "south team", "volunteers"], visit_count),
        "elev": rng.uniform(200, 2000, visit_count).round(1)[site],
        "wind": rng.normal(size=visit_count).round(4),
    }


def simulate_long_columns(visit_count, rng, species_count):
    return simulate_visit_columns(visit_count, rng) | {
        f"sp{species_index}": rng.binomial(1, 0.2, visit_count) for species_index in range(species_count)
    }


def build_long_upload(visit_count, rng, species_count=1):
    return {"visits": encode_csv(simulate_long_columns(visit_count, rng, species_count))}, {
        "responses": "sp*"
    }


def build_wide_upload(visit_count, rng):
    site_count = visit_count // VISITS_PER_SITE
    columns = {"site": np.arange(site_count), "elev": rng.uniform(200, 2000, site_count).round(1)}
    for visit in range(VISITS_PER_SITE):
        columns |= {
            f"y{visit}": rng.binomial(1, 0.2, site_count),
            f"wind{visit}": rng.normal(size=site_count).round(4),
        }
    return {"histories": encode_csv(columns)}, {"responses": "y*", "visit_covariates": {"wind": "wind*"}}


def build_records_upload(visit_count, rng):
    visit_columns, rows = simulate_visit_columns(visit_count, rng), rng.integers(0, visit_count, visit_count)
    detection_columns = {
        "site": visit_columns["site"][rows],
        "visit": visit_columns["visit"][rows],
        "species": rng.integers(0, 50, visit_count) + 1,
    }
    return {"visits": encode_csv(visit_columns), "detections": encode_csv(detection_columns)}, {}


def build_camtrap_upload(visit_count, rng):
    """Build a Camtrap DP archive with `visit_count` records and as many daily occasions."""
    camera_count, day_count = visit_count // 100, 100
    start = np.datetime64("2024-04-01T12:00:00") + rng.integers(0, 30 * 86400, camera_count).astype(
        "timedelta64[s]"
    )
    camera = rng.integers(0, camera_count, visit_count)
    event_times = start[camera] + rng.integers(0, day_count * 86400, visit_count).astype("timedelta64[s]")
    deployments = {
        "deploymentID": np.arange(camera_count),
        "deploymentStart": np.datetime_as_string(start, timezone="UTC"),
        "deploymentEnd": np.datetime_as_string(start + np.timedelta64(day_count, "D"), timezone="UTC"),
    }
    observations = {
        "deploymentID": camera,
        "eventStart": np.datetime_as_string(event_times, timezone="UTC"),
        "observationType": rng.choice(["animal", "blank"], visit_count),
        "scientificName": np.char.add("Genus species", rng.integers(0, 30, visit_count).astype(str)),
    }
    files = {"deployments.csv": encode_csv(deployments), "observations.csv": encode_csv(observations)}
    return {"archive": build_zip(files)}, {"occasion_days": 1}


def build_workbook_upload(visit_count, rng):
    columns = simulate_long_columns(visit_count, rng, species_count=1)
    rows = [list(columns), *zip(*(column.tolist() for column in columns.values()), strict=True)]
    return {"visits": build_xlsx(visits=rows)}, {"responses": "sp*"}


def build_json_upload(visit_count, rng):
    rows = pa.table(simulate_long_columns(visit_count, rng, species_count=1)).to_pylist()
    return json.dumps({"visits": rows, "layout": {"responses": "sp*"}}).encode(), None


UPLOAD_BUILDERS = {
    "long CSV": build_long_upload,
    "long CSV, 30 species": lambda visit_count, rng: build_long_upload(visit_count, rng, species_count=30),
    "wide CSV": build_wide_upload,
    "records of 50 species": build_records_upload,
    "Camtrap DP": build_camtrap_upload,
    "xlsx": build_workbook_upload,
    "JSON rows": build_json_upload,
}


def send_upload(client, content, layout):
    if layout is None:
        return client.post("/v1/datasets", content=content, headers={"Content-Type": "application/json"})
    return client.post_dataset_files(content, layout)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=UPLOAD_BUILDERS, default=list(UPLOAD_BUILDERS))
    print_header(
        "format",
        "visits",
        "MB sent",
        "seconds",
        "peak GB",
        "above idle",
        "slowest other request, ms",
        "download, seconds",
    )
    for name in parser.parse_args().only:
        with start_deployment("embedded", compile_ahead=False) as deployment:
            small_dataset_path = send_upload(
                deployment.client, *build_long_upload(100, np.random.default_rng(0))
            ).headers["Location"]
            wait_until_idle(deployment)
            with track_peak_memory(deployment) as idle_mb:
                time.sleep(0.2)
            for visit_count in VISIT_COUNTS:
                content, layout = UPLOAD_BUILDERS[name](visit_count, np.random.default_rng(1))
                with (
                    track_peak_memory(deployment) as peak_mb,
                    track_request_latencies(deployment, small_dataset_path) as latencies,
                ):
                    seconds, response = time_call(send_upload, deployment.client, content, layout)
                assert response.json().get("counts", {}).get("visits") == visit_count, response.text
                download_seconds = time_call(deployment.client.get, response.headers["Location"] + "/tables")[
                    0
                ]
                byte_count = len(content) if layout is None else sum(map(len, content.values()))
                cells = (
                    f"{byte_count / 1e6:.0f}",
                    f"{seconds:.1f}",
                    f"{peak_mb[0] / 1000:.2f}",
                    f"{(peak_mb[0] - idle_mb[0]) / 1000:.2f}",
                    f"{max(latencies) * 1000:.0f}",
                )
                print_row(name, f"{visit_count:,}", *cells, f"{download_seconds:.1f}")


if __name__ == "__main__":
    main()
