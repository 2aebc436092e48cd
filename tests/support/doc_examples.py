"""Run the code blocks of a documentation page and compare their output with the documented output."""

import re
import subprocess
import sys
from pathlib import Path

from tests.support.processes import build_clean_environment

BLOCK_SEPARATOR = "--- next block ---"
NUMBER_PATTERN = re.compile(r"-?\d+(?:\.\d+)?")


def run_code_blocks(text, working_directory, **settings):
    """Return (actual output, documented output) for each code block in `text`. Shell blocks run first."""
    blocks = re.findall(r"```(\w+)\n(.*?)```", text, re.S)
    environment = build_clean_environment() | {
        f"OCCUPANCY_{name.upper()}": str(value) for name, value in settings.items()
    }
    environment["PATH"] = f"{Path(sys.executable).parent}:{environment['PATH']}"
    outputs = {}
    for language, command, print_separator in [
        ("sh", ["sh", "-e", "-c"], f"echo '{BLOCK_SEPARATOR}'\n"),
        ("python", [sys.executable, "-W", "error::UserWarning", "-c"], f"print('{BLOCK_SEPARATOR}')\n"),
    ]:
        block_indices = [
            block_index
            for block_index, (block_language, _) in enumerate(blocks)
            if block_language == language
        ]
        script = "".join(blocks[block_index][1] + print_separator for block_index in block_indices)
        output = subprocess.check_output(
            [*command, script], cwd=working_directory, env=environment, text=True
        )
        for block_index, actual_output in zip(
            block_indices, output.split(f"{BLOCK_SEPARATOR}\n"), strict=False
        ):
            next_blocks = blocks[block_index + 1 : block_index + 2]
            outputs[block_index] = (
                actual_output,
                next_blocks[0][1] if next_blocks and next_blocks[0][0] == "text" else "",
            )
    return [outputs[block_index] for block_index in sorted(outputs)]


def is_matching_line(expected, actual):
    """Compare two lines: words exactly, and numbers within the Monte Carlo variation between machines.

    A trailing ESS value is ignored.
    """
    expected, actual = (re.sub(r"(?<= 1\.0\d\d) +\d+$", "", line) for line in (expected, actual))
    if NUMBER_PATTERN.sub("", expected).split() != NUMBER_PATTERN.sub("", actual).split():
        return False
    number_pairs = zip(NUMBER_PATTERN.findall(expected), NUMBER_PATTERN.findall(actual), strict=True)
    return all(
        abs(float(expected_number) - float(actual_number)) <= 0.08 + 0.02 * abs(float(expected_number))
        for expected_number, actual_number in number_pairs
    )
