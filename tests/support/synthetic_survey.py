"""A small multi-season survey that covers the edge cases, and fit requests for any set of features."""

from itertools import combinations, product

import numpy as np

from occupancy_models.data.survey import CovariateLevel
from occupancy_models.design.model import SeparateModels
from occupancy_models.design.model_builder import build_model
from occupancy_models.limits import Limits
from occupancy_models.spec.compatibility import ModelFeature, describe_family
from occupancy_models.spec.request import FitRequest
from tests.support.surveys import read_test_survey

SPECIES_NAMES = ["kite", "owl", "wren", "never seen"]
SURVEY_YEARS = [2019, 2020, 2021, 2022]  # 2021 has no visits
# The minimum number of basis functions keeps compilation and sampling fast.
SMALL_BASIS_LIMITS = Limits(max_waves=50)


def generate_synthetic_tables(*, has_trials=False, site_count=14, seed=0):
    """Return the rows of each table, keyed by role.

    Some sites miss the first season, some visits are skipped, and some owl responses are missing.
    """
    rng = np.random.default_rng(seed)
    sites = [
        {"site": f"S{site_index}", "forest": round(rng.uniform(0, 3), 2), "region": f"R {site_index % 3}"}
        for site_index in range(site_count)
    ]
    site_seasons = [
        {"site": site["site"], "year": year, "warmth": round(rng.normal(), 2)}
        for site, year in product(sites, SURVEY_YEARS)
    ]
    visits = []
    for site_index, year in product(range(site_count), SURVEY_YEARS):
        is_present = (rng.random(len(SPECIES_NAMES)) < 0.6) * [1, 1, 1, 0]
        for visit in (1, 2, 3):
            if year == 2021 or (site_index % 5 == 1 and year == 2019) or rng.random() < 0.15:
                continue
            trial_count = int(rng.integers(1, 4)) if has_trials else 1
            row = {"site": f"S{site_index}", "year": year, "visit": visit, "wind": round(rng.normal(), 2)}
            row |= {"observer": str(rng.integers(4)), "n": trial_count}
            row |= dict(zip(SPECIES_NAMES, rng.binomial(trial_count, 0.5 * is_present).tolist(), strict=True))
            visits.append(row | {"owl": None} if rng.random() < 0.15 else row)
    for row in visits:
        row |= {f"sure {name}": row[name] and int(rng.binomial(row[name], 0.4)) for name in SPECIES_NAMES}
        row["hour"] = round(rng.uniform(5, 10), 1)
    for site in sites:
        site |= {"x": round(rng.uniform(0, 900)), "y": round(rng.uniform(0, 300))}
    # Two sites have identical coordinates.
    sites[1] |= {axis: sites[0][axis] for axis in "xy"}
    traits = [
        {"species": name, "mass": mass} for name, mass in zip(SPECIES_NAMES, [9.0, 4, 1, 2], strict=True)
    ]
    return {"sites": sites, "site_seasons": site_seasons, "visits": visits, "species": traits}


def build_synthetic_survey(rows):
    trials_layout = {"trials": "n"} if any(row["n"] > 1 for row in rows["visits"]) else {}
    return read_test_survey({"responses": SPECIES_NAMES, "season": "year", **trials_layout}, **rows)


def build_feature_request(family, features, **method):
    """Return a fit request for `family` that uses `features`. `method` holds the sampler options."""
    has_confirmations = ModelFeature.CONFIRMATIONS in features
    formulas = {
        predictor.name: "~ forest + offset(wind / 2) + wind"
        if predictor.level is CovariateLevel.VISIT
        else "~ forest + warmth"
        for predictor in ((has_confirmations and family.confirmation_variant) or family).predictors
    }
    first_predictor, last_predictor = family.predictors[0].name, family.predictors[-1].name
    seasonal_predictor = next(
        predictor.name for predictor in family.predictors if predictor.season_scope != "first"
    )
    for feature, predictor_name, term in [
        (ModelFeature.GROUP_EFFECTS, first_predictor, "(1 + forest | region)"),
        (ModelFeature.GROUP_EFFECTS, last_predictor, "(1 | observer)"),
        (ModelFeature.RANDOM_WALK, seasonal_predictor, "rw(year)"),
        (ModelFeature.SMOOTH, last_predictor, "s(hour, k = 5)"),
        (ModelFeature.FIELD, first_predictor, "gp(x, y)"),
        (ModelFeature.TRAITS, first_predictor, "mass + forest:mass"),
    ]:
        formulas[predictor_name] += f" + {term}" if feature in features else ""
    shared_groups = ["observer"] if ModelFeature.GROUP_EFFECTS in features else ["rw(year)"]
    model = {
        "family": family.name,
        "formulas": formulas,
        "species": SPECIES_NAMES if features & {ModelFeature.COMMUNITY, ModelFeature.NO_POOLING} else "owl",
        "confirmed": {name: f"sure {name}" for name in SPECIES_NAMES} if has_confirmations else None,
        "pooling": "none" if ModelFeature.NO_POOLING in features else "partial",
        "selection": {} if ModelFeature.SELECTION in features else None,
        "community": {
            "correlated_intercepts": ModelFeature.CORRELATED_INTERCEPTS in features,
            "max_species": len(SPECIES_NAMES) if ModelFeature.AUGMENTATION in features else None,
            "shared_groups": shared_groups if ModelFeature.SHARED_GROUPS in features else [],
        },
    }
    if ModelFeature.MLE in features:
        return FitRequest(model=model, method={"name": "mle", "starts": 1})
    return FitRequest(model=model, method=method)


def build_synthetic_models(rows, request):
    model = build_model(build_synthetic_survey(rows), request, SMALL_BASIS_LIMITS)
    return list(model.models.values()) if isinstance(model, SeparateModels) else [model]


def list_maximal_feature_sets(family):
    """Return the valid feature sets that cannot be extended. Together they cover every valid pair."""
    entries = {entry.name: entry for entry in describe_family(family).combines_with}
    valid_sets = [
        set(candidate)
        for feature_count in range(1, len(entries) + 1)
        for candidate in combinations(entries, feature_count)
        if all(set(entries[feature].needs) <= set(candidate) for feature in candidate)
        and not any(other in entries[feature].not_with for feature in candidate for other in candidate)
    ]
    return [features for features in valid_sets if not any(features < other for other in valid_sets)]


def list_minimal_feature_sets(family):
    """Return one set for each feature, containing that feature and its requirements."""
    extra_requirements = {ModelFeature.SHARED_GROUPS: [ModelFeature.RANDOM_WALK]}
    return [
        {entry.name, *entry.needs, *extra_requirements.get(entry.name, [])}
        for entry in describe_family(family).combines_with
    ]
