"""Reference likelihood, computed by enumerating every sequence of latent states.

It uses only the raw table rows and the reported parameter labels.
"""

from itertools import product

import numpy as np
from scipy.special import expit
from scipy.stats import poisson

from tests.support.synthetic_survey import SURVEY_YEARS

MAX_ABUNDANCE = 3000
BASIS_INPUT_COLUMNS = {"smooth": ["hour"], "field": ["x", "y"]}


def compute_reference_log_likelihoods(family, rows, parameters, species, predictor_designs):
    """Return the log-likelihood of each of `species`, without binomial coefficients.

    `parameters` holds (label, value) pairs. `predictor_designs` supplies only the basis functions and
    transform state of smooths and spatial fields.
    """
    return [
        _compute_species_log_likelihood(family, rows, parameters, name, predictor_designs) for name in species
    ]


def _compute_species_log_likelihood(family, rows, parameters, species, predictor_designs):
    is_pooled = any(label.kind == "species" for label, _ in parameters)
    species_parameters = [
        (label, value)
        for label, value in parameters
        if label.kind in ("species" if is_pooled else "coefficient", "effect")
        and label.species in (None, species)
    ]

    probability_cache = {}

    def get_probability(predictor, row):
        if (predictor, key := tuple(row.values())) not in probability_cache:
            probability_cache[predictor, key] = (
                expit(compute_linear_predictor(predictor, row)) if predictor in predictor_designs else None
            )
        return probability_cache[predictor, key]

    def compute_linear_predictor(predictor, row):
        predictor_value = row["wind"] / 2 if "wind" in row else 0
        basis_values = {
            group.name: group.basis.evaluate_basis(
                np.array([[row[name] for name in BASIS_INPUT_COLUMNS[group.basis.kind]]], float)
            )[0]
            for group in predictor_designs[predictor].groups
            if group.basis
        }
        for label, value in (pair for pair in species_parameters if pair[0].predictor == predictor):
            level = label.group and str(row.get(label.group.removeprefix("rw(").removesuffix(")")))
            if label.group in basis_values:
                predictor_value += value * basis_values[label.group][int(label.level) - 1]
            elif label.term.startswith("s("):
                transform_state = next(
                    state
                    for key, state in predictor_designs[predictor].frozen.items()
                    if key.startswith("s(")
                )
                predictor_value += (
                    value * (row["hour"] - transform_state["center"][0]) / transform_state["scale"][0]
                )
            elif level == label.level:
                predictor_value += value * (1 if label.term == "(Intercept)" else row[label.term])
        return predictor_value

    log_likelihood = 0.0
    for site in rows["sites"]:
        seasons = [site | row for row in rows["site_seasons"] if row["site"] == site["site"]]
        visits = [
            site | row for row in rows["visits"] if row["site"] == site["site"] and row[species] is not None
        ]
        likelihood = 0.0
        state_values = range(MAX_ABUNDANCE) if family.state_process.counts_individuals else [0, 1]
        # Shape (state values, seasons): the probability of a season's responses given the state.
        response_probabilities = np.ones((len(state_values), len(SURVEY_YEARS)))
        for visit in visits:
            response_probabilities[:, SURVEY_YEARS.index(visit["year"])] *= RESPONSE_PROBABILITY_FUNCTIONS[
                family.name
            ](np.array(state_values), visit, species, get_probability)
        if family.state_process.counts_individuals:
            mean_abundances = [np.exp(compute_linear_predictor("abundance", row)) for row in seasons]
            likelihood = np.prod(
                np.sum(
                    poisson.pmf(np.array(state_values)[:, None], mean_abundances) * response_probabilities,
                    axis=0,
                )
            )
        else:
            for states in product(state_values, repeat=len(SURVEY_YEARS)):
                likelihood += (
                    STATE_PROBABILITY_FUNCTIONS[family.name](states, seasons, get_probability)
                    * response_probabilities[states, range(len(SURVEY_YEARS))].prod()
                )
        log_likelihood += np.log(likelihood)
    return log_likelihood


def _compute_independent_state_probability(states, seasons, get_probability):
    return np.prod(
        [
            abs(1 - state - get_probability("occupancy", row))
            for state, row in zip(states, seasons, strict=True)
        ]
    )


def _compute_markov_state_probability(states, seasons, get_probability):
    joint_probability = abs(1 - states[0] - get_probability("occupancy", seasons[0]))
    for previous_state, next_state, previous_season in zip(states, states[1:], seasons, strict=False):
        transition_probability = get_probability(
            "extinction" if previous_state else "colonisation", previous_season
        )
        joint_probability *= (
            transition_probability if previous_state != next_state else 1 - transition_probability
        )
    return joint_probability


def _compute_binomial_kernel(success_probability, visit, species):
    return success_probability ** visit[species] * (1 - success_probability) ** (visit["n"] - visit[species])


def _build_detection_likelihood(predictor):
    return lambda state, visit, species, get_probability: _compute_binomial_kernel(
        state * get_probability(predictor, visit), visit, species
    )


def _compute_royle_nichols_likelihood(abundance, visit, species, get_probability):
    return _compute_binomial_kernel(
        1 - (1 - get_probability("detection", visit)) ** abundance, visit, species
    )


def _compute_false_positive_likelihood(state, visit, species, get_probability):
    detection_likelihood = _compute_binomial_kernel(
        np.where(state, get_probability("detection", visit), get_probability("false_positive", visit)),
        visit,
        species,
    )
    if (confirmation_probability := get_probability("confirmation", visit)) is None:
        return detection_likelihood
    confirmed_count = visit[f"sure {species}"] or 0
    return (
        detection_likelihood
        * (state * confirmation_probability) ** confirmed_count
        * (1 - state * confirmation_probability) ** (visit[species] - confirmed_count)
    )


# A new family fails the contract tests until it is registered here, with the probability of a site's state
# sequence and the probability of a visit's responses for each state value.
STATE_PROBABILITY_FUNCTIONS = {
    "occupancy": _compute_independent_state_probability,
    "false_positive": _compute_independent_state_probability,
    "dynamic": _compute_markov_state_probability,
    "binomial": lambda states, *_: float(all(states)),
}
RESPONSE_PROBABILITY_FUNCTIONS = {
    "occupancy": _build_detection_likelihood("detection"),
    "dynamic": _build_detection_likelihood("detection"),
    "binomial": _build_detection_likelihood("probability"),
    "royle_nichols": _compute_royle_nichols_likelihood,
    "false_positive": _compute_false_positive_likelihood,
}
