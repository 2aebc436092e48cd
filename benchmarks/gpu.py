"""Times large fits on a GPU against two cores, and checks that they agree: `make benchmark-gpu`."""

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks import workloads
from benchmarks.fits import (
    MAX_STANDARDISED_DIFFERENCE,
    TimedRun,
    compute_median_rate,
    compute_standardised_differences,
    format_number,
    format_run_cells,
    time_service,
)
from benchmarks.measurement import print_header, print_row
from tests.support.deployments import start_deployment


def generate_workloads(options):
    """Build the selected workloads lazily, because the largest is slow to simulate."""
    builders = {
        "50,000 sites": lambda: workloads.build_large_workload(50_000),
        "1,000,000 sites": lambda: workloads.build_large_workload(1_000_000),
        "Swiss birds": lambda: workloads.load_workloads(options.data)[-1],
        "100 unpooled species": workloads.build_unpooled_workload,
    }
    return (
        build_workload()
        for name, build_workload in builders.items()
        if workloads.is_workload_selected(name, options)
    )


def time_workload(workload, seed_count):
    with (
        TemporaryDirectory() as cache_directory,
        start_deployment("embedded", cache_dir=cache_directory, compile_ahead=False) as deployment,
    ):
        runs, result, _ = time_service(deployment, workload, seed_count)
    return runs, result


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("baseline", type=Path, help="a JSON file, written by a CPU run and read by a GPU run")
    workloads.add_workload_options(parser)
    options = parser.parse_args()
    baseline = json.loads(options.baseline.read_text()) if options.baseline.exists() else {}
    print_header(
        "workload",
        "device",
        "chains",
        "seeds",
        "seconds",
        "min ESS",
        "ESS/s",
        "first, s",
        "ratio",
        "max difference",
    )
    max_difference = 0
    for workload in generate_workloads(options):
        runs, result = time_workload(workload, options.seeds)
        (first_run, *later_runs), device, comparison_cells = runs, result["provenance"]["device"], ("", "")
        if device == "cpu":
            baseline[workload.name] = [vars(run) for run in runs]
            options.baseline.write_text(json.dumps(baseline, default=np.ndarray.tolist))
        else:
            cpu_runs = [
                TimedRun(**{name: np.array(values) for name, values in run.items()})
                for run in baseline[workload.name]
            ]
            differences = compute_standardised_differences(runs, cpu_runs)
            comparison_cells = (
                format_number(compute_median_rate(later_runs) / compute_median_rate(cpu_runs[1:])),
                f"{differences.max():.1f} of {len(differences):,}",
            )
            max_difference = max(max_difference, differences.max())
        chain_count = result["diagnostics"]["chains"]
        print_row(
            workload.name,
            device,
            chain_count,
            *format_run_cells(later_runs),
            f"{first_run.seconds:.2f}",
            *comparison_cells,
        )
    assert max_difference <= MAX_STANDARDISED_DIFFERENCE, "the posteriors differ"


if __name__ == "__main__":
    main()
