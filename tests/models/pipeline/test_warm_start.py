import numpy as np
import pytest

from examples.simulate import encode_csv, simulate_community
from occupancy_models.design.model_builder import build_model
from occupancy_models.pipeline.fitting import fit_model
from occupancy_models.pipeline.warm_start import load_warm_start
from occupancy_models.results.stored_fit import StoredFit
from occupancy_models.spec.request import FitRequest
from tests.support.surveys import read_test_survey

pytestmark = pytest.mark.slow
SPECIES = ["crake", "rail", "snipe", "stint", "teal", "wigeon"]


def build_marsh_model(seed=5, species=SPECIES, occupancy="~ reeds"):
    tables = simulate_community(SPECIES, 200, 5, ["reeds"], ["dusk"], seed=seed)
    survey = read_test_survey(
        {"responses": SPECIES}, **{role: encode_csv(table) for role, table in tables.items()}
    )
    return build_model(survey, FitRequest(model={"species": species, "formulas": {"occupancy": occupancy}}))


def test_warm_start_reuses_adaptation_without_changing_posterior():
    # The previous fit has different data under the same labels, so any leakage would bias the estimates.
    previous_fit = StoredFit.from_bytes(fit_model(build_marsh_model(seed=6)).to_bytes())
    model = build_marsh_model()
    warm_result, cold_result = fit_model(model, previous_fit=previous_fit).result, fit_model(model).result
    assert warm_result.diagnostics.inherited_tuning is True
    assert cold_result.diagnostics.inherited_tuning is False
    assert warm_result.verdict.usable
    for row, expected, previous in zip(
        warm_result.parameters, cold_result.parameters, previous_fit.result.parameters, strict=True
    ):
        assert abs(row.estimate - expected.estimate) < 5 * np.hypot(row.mcse, expected.mcse)
        assert row.estimate != previous.estimate

    # Species are matched by name, not by index.
    positions = load_warm_start(build_marsh_model(species=SPECIES[1:]), previous_fit).positions
    previous_effects = previous_fit.warm_start_arrays["positions"][:, 6:].reshape(-1, 3, 6)
    np.testing.assert_array_equal(positions[:, 6:].reshape(-1, 3, 5), previous_effects[..., 1:])
    assert load_warm_start(build_marsh_model(occupancy="~ I(reeds^2)"), previous_fit) is None
