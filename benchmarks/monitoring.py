"""Times snapshots of a Postgres source, pushed changes and scheduled runs: `make benchmark-monitoring`."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psycopg

from benchmarks.measurement import print_header, print_row, time_call, track_peak_memory
from benchmarks.uploads import build_long_upload
from tests.support.deployments import start_deployment
from tests.support.servers import PostgresServer

VISIT_COUNTS = (1000, 100_000, 1_000_000)
COLUMN_DEFINITIONS = "site text, visit int, date date, observer text, elev numeric, wind float, sp0 int"
SOURCE_TEMPLATE = (
    '[sources.s{visit_count}]\nurl = "{url}"\nlayout.responses = "sp0"\n'
    'queries.visits = "SELECT * FROM s{visit_count}"\n'
)
SCHEDULE = {"cron": "0 0 29 2 *", "time_zone": "UTC", "method": {"name": "mle"}}


def time_source_operations(deployment, database, visit_count):
    client, (files, layout) = deployment.client, build_long_upload(visit_count, np.random.default_rng(1))
    database.execute(f"CREATE TABLE s{visit_count} ({COLUMN_DEFINITIONS})")
    with database.cursor().copy(f"COPY s{visit_count} FROM STDIN WITH (FORMAT csv, HEADER)") as copy:
        copy.write(files["visits"])
    # Without unoccupied sites, the estimate would be on the boundary and the run would not be published.
    database.execute(f"UPDATE s{visit_count} SET sp0 = 0 WHERE elev < 1200")
    dataset, schedule = (
        client.upload_dataset(files, **layout),
        client.post_json("/v1/schedules", **SCHEDULE, source=f"s{visit_count}"),
    )
    client.trigger_run(schedule)
    change = {"visits": {"correct": [{"site": "S0", "visit": 1, "wind": 0}]}}
    with track_peak_memory(deployment) as peak_mb:
        snapshot_seconds = time_call(client.post_json, f"/v1/sources/s{visit_count}/snapshots")[0]
        version_seconds = time_call(client.post_json, f"/v1/datasets/{dataset}/versions", tables=change)[0]
        skipped_run_seconds, skipped_run = time_call(client.trigger_run, schedule)
        database.execute(f"UPDATE s{visit_count} SET sp0 = 1 - sp0 WHERE site = 'S0'")
        published_run_seconds, published_run = time_call(client.trigger_run, schedule)
    assert (skipped_run["status"], published_run["status"]) == ("skipped", "published"), published_run
    latest_seconds = time_call(client.get_json, f"/v1/schedules/{schedule['id']}/latest")[0]
    cells = (
        f"{seconds:.2f}"
        for seconds in (
            snapshot_seconds,
            version_seconds,
            skipped_run_seconds,
            published_run_seconds,
            latest_seconds,
        )
    )
    print_row(f"{visit_count:,}", *cells, f"{peak_mb[0] / 1000:.1f}")


def main():
    with TemporaryDirectory() as directory, PostgresServer() as server:
        url, sources_path = server.create_database(), Path(directory) / "sources.toml"
        sources_path.write_text(
            "".join(SOURCE_TEMPLATE.format(visit_count=visit_count, url=url) for visit_count in VISIT_COUNTS)
        )
        with (
            psycopg.connect(url, autocommit=True) as database,
            start_deployment("production", sources_file=sources_path, compile_ahead=False) as deployment,
        ):
            print_header(
                "visits",
                "snapshot, s",
                "one row pushed, s",
                "skipped run, s",
                "published run, s",
                "`latest`, s",
                "peak GB",
            )
            for visit_count in VISIT_COUNTS:
                time_source_operations(deployment, database, visit_count)


if __name__ == "__main__":
    main()
