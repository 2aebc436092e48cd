"""Simulates surveys. Run as a script, it writes the package's example datasets."""

import csv
import io
from pathlib import Path

import numpy as np
from scipy.special import expit


def simulate_survey(site_count, visit_count, occupancy, detection, seed):
    """Return the sites and visits tables, each a dict of columns, with the response column `seen`.

    `occupancy` and `detection` map "intercept" and each covariate's name to its coefficient.
    Covariates are standard normal.
    """
    rng = np.random.default_rng(seed)

    def draw_covariates_and_outcomes(coefficients, row_count):
        columns = {name: rng.normal(size=row_count).round(3) for name in coefficients if name != "intercept"}
        logit = coefficients["intercept"] + sum(coefficients[name] * columns[name] for name in columns)
        return columns, rng.random(row_count) < expit(logit)

    site_columns, is_occupied = draw_covariates_and_outcomes(occupancy, site_count)
    visit_columns, is_detectable = draw_covariates_and_outcomes(detection, site_count * visit_count)
    ids = np.array([f"S{index:03}" for index in range(1, site_count + 1)])
    return {
        "sites": {"site": ids, **site_columns},
        "visits": {
            "site": ids.repeat(visit_count),
            "visit": np.tile(np.arange(1, visit_count + 1), site_count),
            **visit_columns,
            "seen": (is_occupied.repeat(visit_count) & is_detectable).astype(int),
        },
    }


def simulate_community(species, site_count, visit_count, site_covariates, visit_covariates, seed, years=None):
    """Return tables as `simulate_survey` does, with a response column for each of `species`.

    Species coefficients are drawn around community means. With `years`, every site is surveyed in every year
    and has a random intercept that is constant across years.
    """
    rng, season_count = np.random.default_rng(seed), len(years or [1])

    def draw_covariates_and_logits(names, row_count, intercept_sd):
        columns = rng.normal(size=(row_count, len(names))).round(3)
        slopes = rng.normal(0.5 * (-1) ** np.arange(len(names)), 0.4, (len(species), len(names)))
        logits = rng.normal(0, intercept_sd, (len(species), 1)) + slopes @ columns.T
        return dict(zip(names, columns.T, strict=True)), logits

    site_columns, occupancy_logits = draw_covariates_and_logits(site_covariates, site_count, 1.2)
    occupancy_logits += rng.normal(size=occupancy_logits.shape) * (years is not None)
    is_occupied = rng.random((len(species), site_count * season_count)) < expit(
        occupancy_logits.repeat(season_count, axis=1)
    )
    visit_columns, detection_logits = draw_covariates_and_logits(
        visit_covariates, site_count * season_count * visit_count, 0.6
    )
    is_detected = is_occupied.repeat(visit_count, axis=1) & (
        rng.random(detection_logits.shape) < expit(detection_logits)
    )
    ids = np.array([f"S{index:03}" for index in range(1, site_count + 1)])
    return {
        "sites": {"site": ids, **site_columns},
        "visits": {
            "site": ids.repeat(season_count * visit_count),
            **({"year": np.tile(np.repeat(years, visit_count), site_count)} if years else {}),
            "visit": np.tile(np.arange(1, visit_count + 1), site_count * season_count),
            **visit_columns,
            **dict(zip(species, is_detected.astype(int), strict=True)),
        },
    }


def simulate_matern_field(coordinates, field_range, rng, frequency_count=3000):
    """Simulate a unit-variance Matérn 3/2 field at (rows, 2) `coordinates` with random Fourier features."""
    frequencies = (
        4.744
        / field_range
        * rng.normal(size=(2, frequency_count))
        / np.sqrt(rng.chisquare(3, frequency_count))
    )
    phases = rng.uniform(0, 2 * np.pi, frequency_count)
    batch_sums = [
        np.cos(batch @ frequencies + phases).sum(axis=1) for batch in np.array_split(coordinates, 20)
    ]
    return np.concatenate(batch_sums) * np.sqrt(2 / frequency_count)


def encode_csv(columns):
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows(zip(*(np.asarray(column).tolist() for column in columns.values()), strict=True))
    return text.getvalue().encode()


def simulate_wren():
    tables = simulate_survey(
        200, 4, {"intercept": 0.4, "elev": -1.0}, {"intercept": 0.0, "wind": -0.6}, seed=1
    )
    tables["sites"]["elev"] = (800 + 150 * tables["sites"]["elev"]).round().astype(int)
    tables["visits"]["wind"] = (12 + 3 * tables["visits"]["wind"]).round(1)
    tables["visits"]["wren"] = tables["visits"].pop("seen")
    return tables


def simulate_woodland():
    species = "robin blackcap chiffchaff treecreeper nuthatch goldcrest jay redstart bullfinch hawfinch"
    tables = simulate_community(species.split(), 120, 4, ["canopy"], ["day"], seed=4)
    tables["sites"]["canopy"] = (55 + 14 * tables["sites"]["canopy"]).round().astype(int)
    tables["visits"]["day"] = (135 + 15 * tables["visits"]["day"]).round().astype(int)
    return tables


def simulate_otter(reach_count=240):
    """Of six covariates, only cover and roads have an effect. Catchments have random intercepts."""
    rng = np.random.default_rng(3)
    scales = {"cover": (50, 15), "roads": (3, 0.8), "width": (12, 3), "depth": (1.5, 0.3), "flow": (8, 2)}
    standardised = {name: rng.normal(size=reach_count) for name in [*scales, "altitude"]}
    catchment, searches = np.arange(reach_count) % 12, rng.integers(3, 9, reach_count)
    logit = (
        -0.8 + 0.7 * standardised["cover"] - 0.5 * standardised["roads"] + rng.normal(0, 0.6, 12)[catchment]
    )
    scales["altitude"] = (300, 70)
    visits = {
        "site": [f"R{index:03}" for index in range(1, reach_count + 1)],
        "catchment": np.array(list("ABCDEFGHIJKL"))[catchment],
        **{name: (mean + sd * standardised[name]).round(1) for name, (mean, sd) in scales.items()},
        "searches": searches,
        "otter": rng.binomial(searches, expit(logit)),
    }
    return {"visits": visits}


def simulate_skylark(site_count=80, visit_count=3):
    """Occupancy declines by 0.15 logits per year, while visit duration, and so detection, increases."""
    rng, years = np.random.default_rng(5), np.arange(2015, 2025)
    farming = rng.choice(["arable", "pasture"], site_count)
    occupancy_logits = 0.8 * (farming == "arable") + rng.normal(size=site_count)
    is_occupied = rng.random((site_count, len(years))) < expit(
        occupancy_logits[:, None] + 0.6 - 0.15 * (years - 2015)
    )
    shape = (site_count, len(years), visit_count)
    minutes = (rng.uniform(5, 15, shape) + (years - 2015)[:, None]).round().astype(int)
    is_detected = is_occupied[..., None] & (rng.random(shape) < expit(-1.8 + 0.13 * minutes))
    # Each site is unsurveyed in a year with probability 1/6.
    site, year, visit = np.nonzero(np.broadcast_to(rng.random((*shape[:2], 1)) > 1 / 6, shape))
    ids = np.array([f"S{index:03}" for index in range(1, site_count + 1)])
    return {
        "sites": {"site": ids, "farming": farming},
        "visits": {
            "site": ids[site],
            "year": years[year],
            "visit": visit + 1,
            "minutes": minutes[site, year, visit],
            "skylark": is_detected[site, year, visit].astype(int),
        },
    }


if __name__ == "__main__":
    simulators = {
        "wren": simulate_wren,
        "woodland": simulate_woodland,
        "otter": simulate_otter,
        "skylark": simulate_skylark,
    }
    for name, simulate_example in simulators.items():
        directory = Path(__file__).parents[1] / "occupancy_models" / "examples" / name
        directory.mkdir(exist_ok=True)
        for role, columns in simulate_example().items():
            (directory / f"{role}.csv").write_bytes(encode_csv(columns))
