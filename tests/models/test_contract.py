"""Contract tests over every registered family, with every feature combination that the catalogue lists."""

import io

import arviz as az
import jax
import numpy as np
import pandas as pd
import pytest

from occupancy_models.design.model_builder import build_model
from occupancy_models.engine.target_builder import build_target
from occupancy_models.families.registry import FAMILIES
from occupancy_models.pipeline.fitting import fit_model
from occupancy_models.results.derived_quantities import ReportedQuantities
from occupancy_models.results.draw_recorder import DrawRecorder
from occupancy_models.results.exports import DRAW_FORMATS
from occupancy_models.results.fitted_model import FittedModel
from occupancy_models.results.stored_fit import StoredFit
from occupancy_models.spec.compatibility import ModelFeature, describe_family
from tests.support.analysis_contract import check_analysis_contract
from tests.support.reference_likelihood import compute_reference_log_likelihoods
from tests.support.surveys import capture_input_error
from tests.support.synthetic_survey import (
    SMALL_BASIS_LIMITS,
    SPECIES_NAMES,
    build_feature_request,
    build_synthetic_models,
    build_synthetic_survey,
    generate_synthetic_tables,
    list_maximal_feature_sets,
    list_minimal_feature_sets,
)


def build_cases(list_feature_sets, *, marks=(), families=()):
    return [
        pytest.param(family, features, id="-".join([family.name, *sorted(features)]), marks=marks)
        for family in families or FAMILIES.values()
        for features in list_feature_sets(family)
    ]


RANDOM_EFFECT_FEATURES = {
    ModelFeature.COMMUNITY,
    ModelFeature.GROUP_EFFECTS,
    ModelFeature.RANDOM_WALK,
    ModelFeature.SMOOTH,
    ModelFeature.FIELD,
}
FIRST_FAMILY, *OTHER_FAMILIES = FAMILIES.values()
LIKELIHOOD_CASES = [
    *build_cases(lambda _: [{ModelFeature.NUTS}], families=OTHER_FAMILIES),
    *build_cases(list_minimal_feature_sets, families=[FIRST_FAMILY]),
    *build_cases(list_maximal_feature_sets, marks=pytest.mark.slow),
    *build_cases(
        lambda family: [
            features for features in list_minimal_feature_sets(family) if features != {ModelFeature.NUTS}
        ],
        families=OTHER_FAMILIES,
        marks=pytest.mark.slow,
    ),
]


def list_feature_sets_to_fit(family):
    """Maximum likelihood takes a minute on a spatial field with all other terms, so it fits one alone."""
    feature_sets = [
        features - {ModelFeature.FIELD} if ModelFeature.MLE in features else features
        for features in list_maximal_feature_sets(family)
    ]
    if family.state_process.counts_individuals or family.ordered_predictors:
        # These families are the slowest to compile, and differ from the others only in their likelihood.
        feature_sets = [
            next(
                features
                for features in feature_sets
                if {ModelFeature.NUTS, ModelFeature.COMMUNITY} <= features
            ),
            {ModelFeature.MLE, ModelFeature.SMOOTH},
        ]
    if family is FIRST_FAMILY:
        feature_sets.append({ModelFeature.MLE, ModelFeature.FIELD})
    return feature_sets


@pytest.fixture(autouse=True)
def disable_compiler_optimisations(request):
    """Models with random effects share no executable with other tests, so compilation dominates them."""
    features = request.node.callspec.params.get("features", set())
    jax.config.update("jax_disable_most_optimizations", bool(features & RANDOM_EFFECT_FEATURES))
    yield
    jax.config.update("jax_disable_most_optimizations", False)


def build_models_and_targets(tables, family, features):
    request = build_feature_request(family, features)
    return [
        (model, build_target(model, include_priors=ModelFeature.MLE not in features))
        for model in build_synthetic_models(tables, request)
    ]


def sample_position(target, sd=0.5):
    return target.initial_position + np.random.default_rng(1).normal(scale=sd, size=target.dimension)


def compute_log_densities(tables, family, features):
    return [
        target.compute_value_and_gradient(sample_position(target))[0]
        for _, target in build_models_and_targets(tables, family, features)
    ]


@pytest.mark.parametrize(("family", "features"), LIKELIHOOD_CASES)
def test_likelihood_matches_enumeration_and_ignores_row_order_and_missing_visits(family, features):
    tables = generate_synthetic_tables(has_trials=ModelFeature.TRIALS in features)
    for model, target in build_models_and_targets(tables, family, features):
        position, quantities = sample_position(target), ReportedQuantities.from_model(model)
        parameters = target.compute_auxiliary(position).parameters
        labelled_values = list(
            zip(
                quantities.labels,
                DrawRecorder(model, quantities).record_draws(parameters, np.random.default_rng())[0],
                strict=True,
            )
        )
        designs = {predictor.name: predictor.design for predictor in model.predictors}
        expected = compute_reference_log_likelihoods(family, tables, labelled_values, model.species, designs)
        if model.is_augmented:
            membership = parameters[len(model.priors) - 1]
            expected[-1] = np.log(membership * np.exp(expected[-1]) + 1 - membership)
        data = target.data.likelihood_data
        prior_target = target.replace_data(likelihood_data=data._replace(unit_weights=0 * data.unit_weights))
        log_density, gradient = target.compute_value_and_gradient(position)
        log_prior, _ = prior_target.compute_value_and_gradient(position)
        # The sum over abundance is a quadrature, accurate to 1e-6 for each of several hundred latent states.
        tolerance = 1e-5 if family.state_process.counts_individuals else 1e-8
        assert log_density - log_prior == pytest.approx(sum(expected), abs=tolerance)

        direction = np.random.default_rng(2).normal(size=target.dimension)
        forward, backward = (
            target.compute_value_and_gradient(position + step * direction)[0] for step in (1e-6, -1e-6)
        )
        assert gradient @ direction == pytest.approx((forward - backward) / 2e-6, rel=1e-5, abs=1e-5)
        for extreme_position in (
            sample_position(target, sd=4),
            np.append(500, position[1:]),
            np.append(-500, position[1:]),
        ):
            assert np.isfinite(np.append(*target.compute_value_and_gradient(extreme_position))).all()

        if model.species_term:
            # Mode jumps require that a species' random effects change only that species' block log density.
            perturbed = position + direction * (target.hierarchy.independent_block_index == 1)
            difference = target.compute_value_and_gradient(perturbed)[0] - log_density
            np.testing.assert_allclose(
                target.compute_block_log_densities(perturbed)[0]
                - target.compute_block_log_densities(position)[0],
                [0, difference, 0, 0],
                atol=1e-8,
            )

    log_densities = compute_log_densities(tables, family, features)
    reversed_tables = {role: table[::-1] for role, table in tables.items()}
    assert compute_log_densities(reversed_tables, family, features) == log_densities
    missing_responses = dict.fromkeys(SPECIES_NAMES)
    masked_visits = [
        row | missing_responses if index % 30 == 7 else row for index, row in enumerate(tables["visits"])
    ]
    observed_visits = [row for row in masked_visits if row["kite"] is not None]
    assert (
        compute_log_densities(tables | {"visits": masked_visits}, family, features)
        == compute_log_densities(tables | {"visits": observed_visits}, family, features)
        != log_densities
    )


@pytest.mark.parametrize(
    ("family", "features"),
    build_cases(lambda _: [{ModelFeature.MLE}], families=[FIRST_FAMILY])
    + build_cases(lambda _: [{ModelFeature.MLE}], families=OTHER_FAMILIES, marks=pytest.mark.slow)
    + build_cases(
        lambda family: [{ModelFeature.NUTS}, *list_feature_sets_to_fit(family)], marks=pytest.mark.slow
    ),
)
def test_fit_round_trips_and_supports_all_analyses_and_exports(family, features, tmp_path):
    tables = generate_synthetic_tables(has_trials=True)
    survey = build_synthetic_survey(tables)
    request = build_feature_request(family, features, chains=2, draws=50, warmup=20, extra_seconds=0)
    fit = fit_model(build_model(survey, request, SMALL_BASIS_LIMITS))
    loaded_fit = StoredFit.from_bytes(fit.to_bytes())
    assert loaded_fit.result == fit.result
    np.testing.assert_equal(loaded_fit.arrays, fit.arrays)
    rows = loaded_fit.result.parameters
    assert len({row.name for row in rows}) == len(rows)
    assert all(row.estimate is not None for row in rows)
    check_analysis_contract(
        FittedModel("one", loaded_fit, survey, SMALL_BASIS_LIMITS), tables, include_refits=len(features) == 1
    )
    if ModelFeature.MLE in features:
        return
    merged_fit = loaded_fit.concatenate_species_draws()
    table = pd.read_csv(io.BytesIO(DRAW_FORMATS["csv"].serialise_draws(merged_fit)))
    np.testing.assert_allclose(
        table[[row.name for row in rows]].mean(), [row.estimate for row in rows], atol=1e-9
    )
    (tmp_path / "draws.nc").write_bytes(DRAW_FORMATS["netcdf"].serialise_draws(merged_fit))
    posterior = az.from_netcdf(tmp_path / "draws.nc").posterior
    for row in rows:
        name = row.name.partition("[")[0]
        variable = posterior[name]
        coordinates = {"species": row.species, f"{name}_level": row.level, f"{name}_term": row.term}
        draws = variable.sel({key: label for key, label in coordinates.items() if key in variable.dims})
        assert (draws.shape, float(draws.mean())) == ((2, 50), pytest.approx(row.estimate))


@pytest.mark.parametrize("family", FAMILIES.values(), ids=FAMILIES)
def test_unsupported_combinations_are_rejected_with_catalogue_reason(family):
    family_info, tables = describe_family(family), generate_synthetic_tables()
    cases = [({feature, ModelFeature.COMMUNITY}, reason) for feature, reason in family_info.refuses.items()]
    for feature_info in family_info.combines_with:
        cases += [
            ({feature_info.name, ModelFeature.RANDOM_WALK}, "Only a community") for _ in feature_info.needs
        ]
        cases += [
            ({feature_info.name, conflicting_feature, *feature_info.needs}, reason)
            for conflicting_feature, reason in feature_info.not_with.items()
            if feature_info.needs and conflicting_feature not in family_info.refuses
        ]
    cases.append(({ModelFeature.SELECTION, ModelFeature.MLE}, "Selection is a prior"))
    for features, reason in cases:
        error = capture_input_error(build_synthetic_models, tables, build_feature_request(family, features))
        assert reason in error.message
