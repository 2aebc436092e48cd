import numpy as np
import pytest

from tests.support.analyses import MLE_METHOD, fit_test_model
from tests.support.surveys import build_test_survey, simulate_test_tables


@pytest.fixture(scope="session")
def survey_tables():
    tables = simulate_test_tables(site_count=150, visit_count=4)
    tables["sites"] |= {
        "habitat": np.resize(["bog", "fen", "7"], 150),
        "region": np.resize(list("ABCDEFGHIJ"), 150),
    }
    tables["sites"]["elev"] = (900 + 200 * tables["sites"]["elev"]).round()
    return tables


@pytest.fixture(scope="session")
def bayesian_fit(survey_tables):
    return fit_test_model(
        build_test_survey(survey_tables), "~ scale(elev) + habitat", "~ wind + I(wind^2)", name="bayesian"
    )


@pytest.fixture(scope="session")
def mle_fit(survey_tables):
    return fit_test_model(
        build_test_survey(survey_tables),
        "~ scale(elev) + habitat",
        "~ wind + I(wind^2)",
        name="mle",
        method=MLE_METHOD,
    )
