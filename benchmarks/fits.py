"""Times fits from POST to result, against the installed baselines: `make benchmark`."""

import argparse
import platform
from dataclasses import dataclass
from functools import partial
from statistics import median
from tempfile import TemporaryDirectory

import numpy as np
import psutil
from arviz_stats.base import array_stats

from benchmarks import workloads
from benchmarks.baselines import plain_numpyro, r_runner
from benchmarks.measurement import print_header, print_row, time_call, track_peak_memory, wait_until_idle
from tests.support.deployments import DEPLOYMENT_KINDS, start_deployment

NUMPYRO_BASELINE = "plain NumPyro"
BASELINES = ("spOccupancy", "JAGS", NUMPYRO_BASELINE)
# In Monte Carlo standard errors. A timing is invalid if the posterior means differ by more than this.
MAX_STANDARDISED_DIFFERENCE = 5
# Below this minimum ESS a run has not converged and its MCSEs are unreliable: until every species has visited
# its long tail, the community's standard deviation appears well mixed around a wrong value.
MIN_COMPARABLE_ESS = 100
COMPARED_KINDS = ("coefficient", "sd", "species")


@dataclass(frozen=True)
class TimedRun:
    """The duration and posterior summaries of one fit. Arrays have shape (compared quantities,)."""

    seconds: float
    means: np.ndarray
    mcse: np.ndarray
    ess: np.ndarray

    @classmethod
    def from_draws(cls, seconds, draws):
        draws_by_quantity = np.moveaxis(draws, -1, 0)
        return cls(
            seconds,
            draws_by_quantity.mean(axis=(1, 2)),
            array_stats.mcse(draws_by_quantity),
            array_stats.ess(draws_by_quantity),
        )

    @property
    def ess_per_second(self):
        return self.ess.min() / self.seconds


def time_service(deployment, workload, seed_count):
    """Return the runs (the first includes any compilation), the last result, and the peak memory in MB."""
    client, runs = deployment.client, []
    with track_peak_memory(deployment) as peak_mb:
        dataset = client.upload_dataset(workload.files, **workload.layout)
        for seed in range(1, seed_count + 2):
            seconds, job = time_call(client.run_fit, dataset, **workload.build_request(seed=seed))
            assert job["result"]["verdict"]["usable"], job["result"]["verdict"]
            rows = select_compared_parameters(job["result"])
            runs.append(
                TimedRun(
                    seconds,
                    *np.array([[row[key] for row in rows] for key in ("estimate", "mcse", "ess_bulk")]),
                )
            )
    return runs, job["result"], round(peak_mb[0])


def select_compared_parameters(result):
    return [row for row in result["parameters"] if row["kind"] in COMPARED_KINDS]


def time_baseline(baseline, workload, seed_count, time_budget_seconds):
    sample_posterior = (
        plain_numpyro.sample_posterior
        if baseline == NUMPYRO_BASELINE
        else partial(r_runner.sample_posterior, baseline)
    )
    runs = []
    while len(runs) < seed_count and sum(run.seconds for run in runs) < time_budget_seconds:
        runs.append(TimedRun.from_draws(*sample_posterior(workload, 1 + len(runs))))
    return runs


def compute_standardised_differences(service_runs, baseline_runs):
    """Return the absolute differences between the pooled posterior means, in Monte Carlo standard errors."""
    means = [np.mean([run.means for run in runs], axis=0) for runs in (service_runs, baseline_runs)]
    errors = [
        np.linalg.norm([run.mcse for run in runs], axis=0) / len(runs)
        for runs in (service_runs, baseline_runs)
    ]
    return np.abs(np.subtract(*means)) / np.hypot(*errors)


def format_run_cells(runs):
    return (
        len(runs),
        f"{median(run.seconds for run in runs):.2f}",
        format_number(median(run.ess.min() for run in runs)),
        format_number(compute_median_rate(runs)),
    )


def compute_median_rate(runs):
    return median(run.ess_per_second for run in runs)


def format_number(value):
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def compare_workload(workload, baselines, options, cache_directory):
    """Print the rows for `workload`, and return the quantities on which a baseline disagrees."""
    with start_deployment(options.stack, cache_dir=cache_directory) as deployment:
        wait_until_idle(deployment)
        (first_run, *later_runs), result, memory_mb = time_service(deployment, workload, options.seeds)
    names = [row["name"] for row in select_compared_parameters(result)]
    print_row(workload.name, f"**ours** ({memory_mb:,} MB)", *format_run_cells(later_runs), "", "", "")
    print_row("", "ours, the first time", *format_run_cells([first_run]), "", "", "")
    disagreements = []
    for baseline in baselines:
        if baseline == NUMPYRO_BASELINE or baseline in workload.iteration_counts:
            runs = time_baseline(baseline, workload, options.seeds, options.baseline_seconds)
            converged_runs = [run for run in runs if run.ess.min() >= MIN_COMPARABLE_ESS]
            difference_cell = "too short"
            if converged_runs:
                differences = compute_standardised_differences([first_run, *later_runs], converged_runs)
                difference_cell = f"{differences.max():.1f} of {len(differences):,}"
                disagreements += [
                    f"{workload.name}, {baseline}: {names[index]}"
                    for index in np.flatnonzero(differences > MAX_STANDARDISED_DIFFERENCE)
                ]
            ratios = (
                format_number(service_rate / compute_median_rate(runs))
                for service_rate in (compute_median_rate(later_runs), first_run.ess_per_second)
            )
            print_row("", baseline, *format_run_cells(runs), *ratios, difference_cell)
    return disagreements


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    workloads.add_workload_options(parser)
    parser.add_argument("--peers", nargs="*", choices=BASELINES, default=BASELINES)
    parser.add_argument("--stack", choices=DEPLOYMENT_KINDS, default="embedded")
    parser.add_argument("--sites", type=int, default=50_000, help="site count of the large workload")
    parser.add_argument(
        "--baseline-seconds",
        type=float,
        default=30,
        help="time budget after which a baseline runs no more seeds",
    )
    options = parser.parse_args()
    versions = {
        baseline: baseline == NUMPYRO_BASELINE or r_runner.get_baseline_version(baseline)
        for baseline in options.peers
    }
    print(f"{psutil.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    print(
        *(
            f"{baseline} {version or 'is not installed'}."
            for baseline, version in versions.items()
            if baseline != NUMPYRO_BASELINE
        )
    )
    selected_workloads = [
        workload
        for workload in workloads.load_workloads(options.data, options.sites)
        if workloads.is_workload_selected(workload.name, options)
    ]
    print_header(
        "workload", "run by", "seeds", "seconds", "min ESS", "ESS/s", "ratio", "first time", "max difference"
    )
    baselines = [baseline for baseline, version in versions.items() if version]
    with TemporaryDirectory() as cache_directory:
        disagreements = [
            quantity
            for workload in selected_workloads
            for quantity in compare_workload(workload, baselines, options, cache_directory)
        ]
    assert not disagreements, f"the posteriors differ on {disagreements}"


if __name__ == "__main__":
    main()
