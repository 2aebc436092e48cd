"""Simulates parameters from the default priors, and surveys from them, independently of the likelihood."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import expit

from occupancy_models.matrices.pspline_basis import DEFAULT_SPLINE_COUNT, PSplineBasis

VISIT_COUNT = 5
SITE_PREDICTOR_KEY = "first predictor at one site"


@dataclass(frozen=True)
class GenerativeModel:
    """A model specification, and a function that simulates data from the same model."""

    name: str
    model: dict
    simulate_responses: Callable  # maps a SurveySimulator to response arrays by column name
    site_count: int = 120
    season_count: int = 1


class SurveySimulator:
    """Draws parameters and responses, and records the parameters in `true_values`.

    Arrays broadcast to (sites, seasons, visits). The covariates depend only on that shape, not on `rng`.
    """

    def __init__(self, generative_model, rng):
        site_count = generative_model.site_count
        self.rng, self.true_values = rng, {}
        self.shape = (site_count, generative_model.season_count, VISIT_COUNT)
        self._generative_model = generative_model
        covariate_rng = np.random.default_rng(0)
        # With standardised covariates, the default priors apply to the coefficients on the original scale.
        self.forest, self.wind = (
            (values - values.mean()) / values.std()
            for values in (
                covariate_rng.uniform(size=(site_count, 1, 1)),
                covariate_rng.uniform(size=self.shape),
            )
        )
        self.region = np.arange(site_count).reshape(-1, 1, 1) % 12
        self.x, self.y = covariate_rng.uniform(0, 1000, (2, site_count, 1, 1))
        self.x[:4, 0, 0], self.y[:4, 0, 0] = [500, 0, 1000, 0], [500, 0, 1000, 1000]

    def simulate_table(self):
        """Return a visits table as a dict of columns, and the names of its response columns."""
        site, season, visit = np.indices(self.shape) + 1
        columns = {"site": site, "season": season, "visit": visit, "wind": self.wind, "forest": self.forest}
        columns |= {"region": self.region, "x": self.x, "y": self.y}
        responses = {
            name: 1 * values for name, values in self._generative_model.simulate_responses(self).items()
        }
        table = {
            name: np.broadcast_to(values, self.shape).ravel().tolist()
            for name, values in (columns | responses).items()
        }
        return table, [name for name in responses if name != "sure"]

    def draw_coefficients(self, predictor, covariate=None):
        coefficients = {"(Intercept)": self.rng.logistic()}
        coefficients |= {covariate: self.rng.normal(0, 2.5)} if covariate else {}
        self.true_values |= {f"{predictor}[{term}]": value for term, value in coefficients.items()}
        return coefficients

    def draw_predictor(self, name, covariate=None):
        return self.compute_linear_predictor(self.draw_coefficients(name, covariate))

    def compute_linear_predictor(self, coefficients):
        return sum(
            value * getattr(self, term, np.ones((self.shape[0], 1, 1)))
            for term, value in coefficients.items()
        )

    def draw_sd(self, name, scale):
        self.true_values[name] = abs(self.rng.normal(0, scale))
        return self.true_values[name]

    def draw_bernoulli(self, logit, shape=None):
        return self.rng.random(shape or self.shape) < expit(logit)

    def draw_occupancy(self, logit):
        self.true_values[SITE_PREDICTOR_KEY] = logit.flat[0]
        return self.draw_bernoulli(logit, (self.shape[0], 1, 1))

    def draw_detections(self, is_occupied):
        return {"wren": is_occupied & self.draw_bernoulli(self.draw_predictor("detection", "wind"))}


def simulate_occupancy(simulator):
    return simulator.draw_detections(
        simulator.draw_occupancy(simulator.draw_predictor("occupancy", "forest"))
    )


def simulate_dynamic(simulator):
    states = [simulator.draw_occupancy(simulator.draw_predictor("occupancy", "forest"))]
    colonisation = simulator.draw_predictor("colonisation")
    extinction = simulator.draw_predictor("extinction", "forest")
    for _ in range(simulator.shape[1] - 1):
        states.append(
            simulator.draw_bernoulli(np.where(states[-1], -extinction, colonisation), states[-1].shape)
        )
    return simulator.draw_detections(np.concatenate(states, axis=1))


def simulate_binomial(simulator):
    return {"wren": simulator.draw_bernoulli(simulator.draw_predictor("probability", "wind"))}


def simulate_royle_nichols(simulator):
    abundance = simulator.rng.poisson(np.exp(simulator.draw_predictor("abundance", "forest")))
    detected_counts = simulator.rng.binomial(abundance, expit(simulator.draw_predictor("detection", "wind")))
    return {"wren": detected_counts > 0}


def simulate_false_positive(simulator, *, confirmed):
    is_occupied = simulator.draw_occupancy(simulator.draw_predictor("occupancy", "forest"))
    # Rejection sampling from the prior with its soft ordering constraint, which confirmations remove.
    while True:
        true_logit = simulator.draw_predictor("detection", "wind")
        false_logit = simulator.draw_predictor("false_positive")
        violation = min(true_logit.mean() - false_logit.mean() - 0.2, 0)
        if confirmed or simulator.rng.random() < np.exp(-((violation / 0.05) ** 2) / 2):
            break
    is_detected = simulator.draw_bernoulli(np.where(is_occupied, true_logit, false_logit))
    if not confirmed:
        return {"wren": is_detected}
    is_confirmed = (
        is_detected & is_occupied & simulator.draw_bernoulli(simulator.draw_predictor("confirmation"))
    )
    return {"wren": is_detected, "sure": is_confirmed}


def simulate_multi_species(simulator):
    species, species_coefficients = [f"bird{index}" for index in range(6)], {}
    for predictor, covariate in (("occupancy", "forest"), ("detection", None)):
        species_coefficients[predictor] = [{} for _ in species]
        for term, mean in simulator.draw_coefficients(predictor, covariate).items():
            sd = simulator.draw_sd(f"{predictor}_species_sd[{term}]", 2.5)
            values = simulator.rng.normal(mean, sd, len(species))
            simulator.true_values[f"{predictor}_species[{species[0]},{term}]"] = values[0]
            for coefficients, value in zip(species_coefficients[predictor], values, strict=True):
                coefficients[term] = value
    return {
        name: simulator.draw_bernoulli(
            simulator.compute_linear_predictor(occupancy), (simulator.shape[0], 1, 1)
        )
        & simulator.draw_bernoulli(simulator.compute_linear_predictor(detection))
        for name, occupancy, detection in zip(species, *species_coefficients.values(), strict=True)
    }


def simulate_random_intercept(simulator):
    effects = simulator.rng.normal(0, simulator.draw_sd("occupancy_region_sd[(Intercept)]", 2.5), 12)
    logit = simulator.draw_predictor("occupancy", "forest") + effects[simulator.region]
    return simulator.draw_detections(simulator.draw_occupancy(logit))


def simulate_spline(simulator):
    """Simulate a smooth term. Its basis is the only code that the simulators share with the library."""
    values = simulator.forest.reshape(-1, 1)
    basis = PSplineBasis.from_values("s", values[:, 0], DEFAULT_SPLINE_COUNT).evaluate_basis(values)
    nonlinear = basis @ simulator.rng.normal(
        0, simulator.draw_sd("occupancy_s_forest_sd", 1.5), basis.shape[1]
    )
    linear = simulator.draw_predictor("occupancy", "forest")
    true_values = simulator.true_values
    true_values["occupancy[s(forest)]"] = true_values.pop("occupancy[forest]") * values.std(ddof=1)
    return simulator.draw_detections(simulator.draw_occupancy(linear + nonlinear.reshape(-1, 1, 1)))


def simulate_gaussian_process(simulator):
    """Simulate the exact Matérn 3/2 process, so that calibration also tests the basis approximation."""
    coordinates = np.column_stack([simulator.x.ravel(), simulator.y.ravel()])
    field_range = 300 / simulator.rng.gamma(2)
    simulator.true_values["occupancy_gp_x_y_range"] = field_range
    distances = 4.744 * cdist(coordinates, coordinates) / field_range
    cholesky_factor = np.linalg.cholesky(
        (1 + distances) * np.exp(-distances) + 1e-9 * np.eye(len(coordinates))
    )
    field = cholesky_factor @ simulator.rng.normal(
        0, simulator.draw_sd("occupancy_gp_x_y_sd", 2), len(coordinates)
    )
    logit = simulator.draw_predictor("occupancy", "forest") + field.reshape(-1, 1, 1)
    return simulator.draw_detections(simulator.draw_occupancy(logit))


def _build_spec(family="occupancy", **formulas):
    state_formulas = {"binomial": {}, "royle_nichols": {"abundance": "~ forest"}}.get(
        family, {"occupancy": "~ forest"}
    )
    return {
        "family": family,
        "formulas": state_formulas | {"detection" if state_formulas else "probability": "~ wind"} | formulas,
    }


GENERATIVE_MODELS = {
    generative_model.name: generative_model
    for generative_model in (
        GenerativeModel("occupancy", _build_spec(), simulate_occupancy),
        GenerativeModel("dynamic", _build_spec("dynamic", extinction="~ forest"), simulate_dynamic, 60, 4),
        GenerativeModel("binomial", _build_spec("binomial"), simulate_binomial),
        GenerativeModel("royle_nichols", _build_spec("royle_nichols"), simulate_royle_nichols, 40),
        GenerativeModel(
            "false_positive", _build_spec("false_positive"), partial(simulate_false_positive, confirmed=False)
        ),
        GenerativeModel(
            "confirmed",
            _build_spec("false_positive") | {"confirmed": "sure"},
            partial(simulate_false_positive, confirmed=True),
        ),
        GenerativeModel("community", _build_spec(detection="~ 1"), simulate_multi_species, 60),
        GenerativeModel("group", _build_spec(occupancy="~ forest + (1 | region)"), simulate_random_intercept),
        GenerativeModel("smooth", _build_spec(occupancy="~ s(forest)"), simulate_spline),
        GenerativeModel(
            "field", _build_spec(occupancy="~ forest + gp(x, y)"), simulate_gaussian_process, 200
        ),
    )
}
