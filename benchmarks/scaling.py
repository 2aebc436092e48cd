"""Times scaling with data size, and unpooled and maximum likelihood fits: `make benchmark-scaling`."""

import argparse
import time
from contextlib import ExitStack, contextmanager
from itertools import pairwise
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import workloads
from benchmarks.baselines import r_runner
from benchmarks.measurement import print_header, print_row, time_call, track_peak_memory, wait_until_idle
from benchmarks.workloads import SIMULATED_FORMULAS
from tests.support.deployments import start_deployment

# (species, sites, seasons), with one dimension increasing tenfold.
SIZES_BY_DIMENSION = {
    "sites": ((1, 10_000, 1), (1, 100_000, 1), (1, 1_000_000, 1)),
    "species": ((12, 400, 1), (120, 400, 1)),
    "seasons": ((1, 500, 5), (1, 500, 50)),
}
SEED_COUNT = 5
IDLE_SECONDS = 60
SHORT_RUN_OPTIONS = {"chains": 2, "draws": 200, "extra_seconds": 0}


def upload_simulated_dataset(client, *sizes):
    files, layout = workloads.simulate_dataset(*sizes)
    return client.upload_dataset(files, **layout)


@contextmanager
def start_cost_measurement(species_count, site_count, season_count):
    """Start a deployment, and yield a function from a seed to (µs per gradient, MB added by fitting)."""
    with (
        TemporaryDirectory() as cache_directory,
        start_deployment("embedded", cache_dir=cache_directory, compile_ahead=False) as deployment,
    ):
        dataset = upload_simulated_dataset(deployment.client, species_count, site_count, season_count)
        wait_until_idle(deployment)
        idle_mb = deployment.worker.wait_for_compute_process().memory_info().rss / 1e6
        model = {"family": "dynamic" if season_count > 1 else "occupancy", "formulas": SIMULATED_FORMULAS}

        def measure_cost(seed):
            with track_peak_memory(deployment, compute_only=True) as peak_mb:
                result = deployment.client.run_fit(
                    dataset, model=model, method=SHORT_RUN_OPTIONS | {"seed": seed}
                )["result"]
            gradient_count = result["diagnostics"]["gradients_per_draw"] * result["diagnostics"]["draws"]
            return 1e6 * result["timings"]["sampling"] / gradient_count, peak_mb[0] - idle_mb

        yield measure_cost


def measure_costs(sizes):
    """Return each size's median time and peak memory. Runs are interleaved because machine speed drifts."""
    with ExitStack() as exit_stack:
        cost_functions = [
            exit_stack.enter_context(start_cost_measurement(*dimensions)) for dimensions in sizes
        ]
        times, memories = np.transpose(
            [[measure_cost(seed) for measure_cost in cost_functions] for seed in range(SEED_COUNT)]
        )
    return zip(np.median(times, axis=1), memories.max(axis=1), strict=True)


def print_growth():
    print_header("grows tenfold", "species, sites, seasons", "µs per gradient", "times", "MB added", "times")
    for name, sizes in SIZES_BY_DIMENSION.items():
        for (smaller, smaller_costs), (larger, larger_costs) in pairwise(
            zip(sizes, measure_costs(sizes), strict=True)
        ):
            cells = [
                cell
                for smaller_cost, larger_cost in zip(smaller_costs, larger_costs, strict=True)
                for cell in (
                    f"{smaller_cost:,.0f} to {larger_cost:,.0f}",
                    f"{larger_cost / smaller_cost:.1f}",
                )
            ]
            print_row(name, f"{smaller} to {larger}", *cells)


def print_special_fits(data_directory):
    print_header("fit", "first, s", "later, s", "outcome")
    with (
        TemporaryDirectory() as cache_directory,
        start_deployment("embedded", cache_dir=cache_directory) as deployment,
    ):
        client = deployment.client

        def time_and_print_fit(name, dataset, repeat_count, **request):
            (first_seconds, job), *later_runs = (
                time_call(client.run_fit, dataset, **request) for _ in range(1 + repeat_count)
            )
            seconds = median(elapsed for elapsed, _ in later_runs)
            codes = sorted(
                {finding["code"] for finding in job["result"]["verdict"]["findings"] if finding["blocking"]}
            )
            print_row(
                name,
                f"{first_seconds:.2f}",
                f"{seconds:.2f}",
                ", ".join(f"`{code}`" for code in codes or ["usable"]),
            )
            return seconds, job["result"]

        time.sleep(IDLE_SECONDS)
        # This is the last of the occupancy family's common shapes to be precompiled.
        widest_model = {"formulas": SIMULATED_FORMULAS | {"occupancy": "~ poly(elev, 4) + poly(forest, 4)"}}
        seconds, job = time_call(
            client.run_fit, upload_simulated_dataset(client, 1, 4000), model=widest_model
        )
        executable_count = job["result"]["provenance"]["executables_built"]
        print_row(
            "4,000 sites and 9 columns, after a minute idle",
            f"{seconds:.2f}",
            "",
            f"{executable_count} compiled",
        )
        wait_until_idle(deployment)
        time_and_print_fit(
            "100 species on 400 sites, no pooling",
            upload_simulated_dataset(client, 100, 400),
            2,
            model={"formulas": SIMULATED_FORMULAS, "pooling": "none"},
        )
        for workload in workloads.load_workloads(data_directory):
            dataset, is_large = (
                client.upload_dataset(workload.files, **workload.layout),
                workload.name.endswith("sites"),
            )
            service_seconds, result = time_and_print_fit(
                f"MLE of {workload.name}", dataset, 5 if is_large else 1, **workload.build_request(name="mle")
            )
            if is_large and r_runner.get_baseline_version("unmarked"):
                runs = [r_runner.maximise_likelihood(workload) for _ in range(3)]
                seconds, rows = median(elapsed for elapsed, _ in runs), result["parameters"]
                max_difference = max(
                    abs(parameter["estimate"] - unmarked_estimate) / parameter["sd"]
                    for parameter, unmarked_estimate in zip(rows, runs[0][1], strict=True)
                )
                assert max_difference < 0.1, f"unmarked's estimates are {max_difference} standard errors away"
                print_row(
                    "the same by unmarked",
                    "",
                    f"{seconds:.2f}",
                    f"{seconds / service_seconds:.1f} times as long, and within {max_difference:.3f} SE",
                )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, help="a directory of surveys; see docs/reference/speed.md")
    data_directory = parser.parse_args().data
    print_special_fits(data_directory)
    print_growth()


if __name__ == "__main__":
    main()
