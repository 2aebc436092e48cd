"""Runs examples/from_unmarked.R against a real service."""

import re
import subprocess

import pytest

from tests.support.processes import build_clean_environment, require_executable
from tests.support.surveys import REPOSITORY_ROOT


@pytest.mark.slow
def test_r_example_recovers_true_coefficients(get_deployment):
    environment = build_clean_environment() | {
        "OCCUPANCY_URL": str(get_deployment("embedded").client.base_url)
    }
    command = [require_executable("Rscript"), REPOSITORY_ROOT / "examples" / "from_unmarked.R"]
    output = subprocess.check_output(command, env=environment, text=True)
    for name, true_value in {
        "occupancy[forest]": 1.5,
        "occupancy[soil[soil2]]": 0,
        "detection[wind]": -0.7,
    }.items():
        mean, sd, rhat = map(float, re.search(rf"{re.escape(name)} +(\S+) +(\S+) +(\S+)", output).groups())
        assert (abs(mean - true_value) < 3 * sd < 1.2, rhat < 1.01) == (True, True)
