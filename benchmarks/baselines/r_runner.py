"""Runs the R baselines, with one chain per core. Their start-up is not timed."""

import json
import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from benchmarks.baselines.arrays import build_baseline_arrays
from benchmarks.workloads import PRIOR_SD

R_PACKAGES = {"spOccupancy": "spOccupancy", "JAGS": "rjags", "unmarked": "unmarked"}
SCRIPT_DIRECTORY = Path(__file__).parent
RSCRIPT = os.environ.get("RSCRIPT", "Rscript")


def get_baseline_version(baseline):
    """Return the version of `baseline`, or None if it is not installed."""
    expression = (
        "rjags::jags.version()" if baseline == "JAGS" else f"packageVersion('{R_PACKAGES[baseline]}')"
    )
    if not shutil.which(RSCRIPT):
        return None
    process = subprocess.run(
        [RSCRIPT, "-e", f"cat(format({expression}))"], capture_output=True, text=True, check=False
    )
    return None if process.returncode else process.stdout


def sample_posterior(baseline, workload, seed):
    """Return the elapsed seconds, and (chains, draws, quantities) draws in the service's order."""
    chain_count = psutil.cpu_count()
    seconds, draws = _run_chains(baseline, workload, range(seed * chain_count, (seed + 1) * chain_count))
    return max(seconds), np.array(draws)


def maximise_likelihood(workload):
    """Return the elapsed seconds and unmarked's estimates."""
    [seconds], [[estimates]] = _run_chains("unmarked", workload, [1])
    return seconds, estimates


def _run_chains(baseline, workload, seeds):
    arrays = {
        name: {"dim": array.shape, "values": array.ravel(order="F").astype(float).tolist()}
        for name, array in build_baseline_arrays(workload)._asdict().items()
        if array is not None
    }
    settings = {
        "iteration_count": workload.iteration_counts.get(baseline),
        "has_flat_priors": workload.has_flat_priors,
        "prior_sd": PRIOR_SD,
    }
    with TemporaryDirectory() as directory, ThreadPoolExecutor(len(seeds)) as executor:
        Path(directory, "job.json").write_text(json.dumps({"arrays": arrays, **settings}))
        return zip(*executor.map(partial(_run_chain, baseline, Path(directory)), seeds), strict=True)


def _run_chain(baseline, directory, seed):
    output_path = directory / f"{seed}.bin"
    command = [
        RSCRIPT,
        SCRIPT_DIRECTORY / "run.R",
        SCRIPT_DIRECTORY / f"{baseline.lower()}.R",
        directory / "job.json",
        str(seed),
        output_path,
    ]
    # Each chain has one core, so BLAS threads would only compete with the other chains.
    subprocess.run(
        command, check=True, env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
    )
    values = np.fromfile(output_path)
    return values[0], values[2:].reshape(-1, int(values[1]))
