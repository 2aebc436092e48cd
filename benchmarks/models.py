"""Times a fit of every family and kind of term, on a small and a large survey: `make benchmark-models`."""

from dataclasses import replace
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.measurement import print_header, print_row, time_call, wait_until_idle
from examples.simulate import encode_csv
from tests.support.deployments import start_deployment
from tests.support.generative_models import GENERATIVE_MODELS, SurveySimulator

SITE_COUNTS = (300, 5000)
INTERCEPTS = {"detection": -0.5, "false_positive": -3, "colonisation": -1, "extinction": -1}


class TypicalSurveySimulator(SurveySimulator):
    """Uses fixed parameter values typical of field studies, in place of draws from the wide priors."""

    def draw_coefficients(self, predictor, covariate=None):
        coefficients = {"(Intercept)": INTERCEPTS.get(predictor, 0.3)} | (
            {covariate: 0.7} if covariate else {}
        )
        self.true_values |= {f"{predictor}[{term}]": value for term, value in coefficients.items()}
        return coefficients

    def draw_sd(self, _name, _scale):
        return 0.7


def time_fits(client, generative_model):
    table, responses = TypicalSurveySimulator(generative_model, np.random.default_rng(0)).simulate_table()
    dataset = client.upload_dataset({"visits": encode_csv(table)}, responses=responses)
    (first_seconds, _), (later_seconds, job) = (
        time_call(client.run_fit, dataset, model=generative_model.model, method={"seed": seed})
        for seed in (1, 2)
    )
    is_usable = job["result"]["verdict"]["usable"]
    return f"{first_seconds:.1f}", f"{later_seconds:.1f}" + ("" if is_usable else ", not usable")


def main():
    print_header(
        "model",
        *(f"{site_count:,} sites: {label}, s" for site_count in SITE_COUNTS for label in ("first", "later")),
    )
    with (
        TemporaryDirectory() as cache_directory,
        start_deployment("embedded", cache_dir=cache_directory) as deployment,
    ):
        wait_until_idle(deployment)
        # Spatial fields are covered by benchmarks.spatial.
        for name in (name for name in GENERATIVE_MODELS if name != "field"):
            generative_models = (
                replace(GENERATIVE_MODELS[name], site_count=site_count) for site_count in SITE_COUNTS
            )
            print_row(
                name,
                *(
                    cell
                    for generative_model in generative_models
                    for cell in time_fits(deployment.client, generative_model)
                ),
            )


if __name__ == "__main__":
    main()
