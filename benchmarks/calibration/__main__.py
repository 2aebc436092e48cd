"""Simulation-based calibration of every family and kind of term: `make calibrate`."""

import argparse
import sys

import numpy as np

from benchmarks.measurement import print_header, print_row, time_call
from tests.support.generative_models import GENERATIVE_MODELS
from tests.support.rank_statistics import inject_likelihood_error, run_calibration

# With 200 surveys, detection of the injected error depends on the seed.
CONTROL_SURVEY_MULTIPLIER = 3


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only", nargs="+", choices=[*GENERATIVE_MODELS, "broken"], default=[*GENERATIVE_MODELS, "broken"]
    )
    parser.add_argument("--surveys", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--extra-seconds", type=float, default=2, help="method.extra_seconds of each fit")
    parser.add_argument("--each", action="store_true", help="also print each quantity")
    options = parser.parse_args()

    def calibrate_and_print(name, generative_model, survey_count=options.surveys):
        seconds, result = time_call(
            run_calibration, generative_model, survey_count, options.seed, extra_seconds=options.extra_seconds
        )
        percentages = (f"{np.mean(flags):.1%}" for flags in (result.usable_flags, *result.coverage.values()))
        outcome = "passes" if result.is_calibrated else "FAILS"
        print_row(
            name, len(result.normalised_ranks), *percentages, f"{result.p_value:.2g}", outcome, round(seconds)
        )
        for quantity, p_value in result.p_values.items() if options.each or not result.is_calibrated else ():
            counts = np.histogram(result.normalised_ranks[quantity], 10, (0, 1))[0]
            print(f"    {quantity}: p {p_value:.2g}, rank counts by decile {counts}", file=sys.stderr)
        return result.is_calibrated

    print_header("model", "quantities", "usable", "in 50%", "in 95%", "ranks, p", "outcome", "seconds")
    is_as_expected = [
        calibrate_and_print(name, generative_model)
        for name, generative_model in GENERATIVE_MODELS.items()
        if name in options.only
    ]
    if "broken" in options.only:
        with inject_likelihood_error():
            survey_count = CONTROL_SURVEY_MULTIPLIER * options.surveys
            is_as_expected.append(
                not calibrate_and_print(
                    "occupancy, with an injected error", GENERATIVE_MODELS["occupancy"], survey_count
                )
            )
    sys.exit(not all(is_as_expected))


if __name__ == "__main__":
    main()
