"""The datasets and models of the benchmarks."""

from dataclasses import dataclass, field
from pathlib import Path

from examples.simulate import encode_csv, simulate_community, simulate_survey

PRIOR_SD = 1.649
NORMAL_PRIORS = [{"on": target, "prior": f"normal(0, {PRIOR_SD})"} for target in ("intercept", "slope")]
# spOccupancy's defaults.
VAGUE_VARIANCE_PRIORS = [*NORMAL_PRIORS, {"on": "variance", "prior": "inverse_gamma(0.1, 0.1)"}]
# The usual priors of community models in JAGS.
FLAT_PRIORS = [
    {"on": "intercept", "prior": "logistic(0, 1)"},
    {"on": "slope", "prior": "uniform(-5, 5)"},
    {"on": "sd", "prior": "uniform(0, 5)"},
    {"on": "correlation", "prior": "lkj(1)"},
]
ELEVATION_TERMS = "scale(elev) + I(scale(elev)^2)"
OVENBIRD_FORMULAS = {
    "occupancy": f"~ {ELEVATION_TERMS}",
    "detection": "~ scale(day) + I(scale(day)^2) + scale(tod)",
}
SIMULATED_FORMULAS = {"occupancy": "~ elev + forest", "detection": "~ day + wind"}


@dataclass(frozen=True)
class Workload:
    name: str
    files: dict[str, bytes]
    layout: dict
    model: dict
    priors: list[dict]
    # Per chain, for each baseline that runs the workload. JAGS takes minutes to build the two largest graphs.
    iteration_counts: dict[str, int]
    numpyro_chain_count: int = 4
    options: dict = field(default_factory=dict)

    @property
    def has_flat_priors(self):
        return self.priors is FLAT_PRIORS

    def build_request(self, **method):
        priors = [] if method.get("name") == "mle" else self.priors
        return {"model": self.model | {"priors": priors}, "method": method, **self.options}


def load_workloads(data_directory: Path | None, large_site_count: int = 50_000) -> list[Workload]:
    """Read each survey's sites.csv and visits.csv under `data_directory`, or simulate it if absent."""

    def load_survey(survey_name, responses, species, site_count, visit_count, covariates, years=None):
        """Return the survey's files and layout."""
        layout = {"responses": responses} | ({"season": "year"} if years else {})
        if data_directory and (data_directory / survey_name).is_dir():
            files = {
                role: (data_directory / survey_name / f"{role}.csv").read_bytes()
                for role in ("sites", "visits")
            }
            return files, layout
        print(f"Simulating {survey_name}.")
        tables = simulate_community(species, site_count, visit_count, *covariates, seed=1, years=years)
        return {role: encode_csv(columns) for role, columns in tables.items()}, layout

    def build_species_names(first, species_count, *last):
        return [first, *(f"sp{index:02}" for index in range(2, species_count + 1 - len(last))), *last]

    bird_covariates = ["elev"], ["day", "tod"]
    hubbard_survey = load_survey(
        "hbef2015",
        "AMRE:REVI",
        build_species_names("AMRE", 12, "BTBW", "OVEN", "REVI"),
        373,
        3,
        bird_covariates,
    )
    trend_survey = load_survey("hbef_trends", "REVI", ["REVI"], 373, 3, bird_covariates, range(2010, 2019))
    small_survey = load_survey(
        "community18", "sp*", build_species_names("sp01", 18), 100, 10, (["forest", "agri"], [])
    )
    swiss_survey = load_survey(
        "swiss_birds",
        "TACRUF:EMBSCH",
        build_species_names("TACRUF", 145, "EMBSCH"),
        267,
        3,
        (["elev", "forest"], ["date", "duration"]),
    )
    correlated_model = {
        "formulas": {"occupancy": "~ forest + agri"},
        "community": {"correlated_intercepts": True},
    }
    trend_formulas = OVENBIRD_FORMULAS | {"occupancy": f"~ I(year - 2014) + {ELEVATION_TERMS} + (1 | site)"}
    swiss_formulas = {
        "occupancy": f"~ {ELEVATION_TERMS} + scale(forest)",
        "detection": "~ scale(date) + I(scale(date)^2) + scale(duration)",
    }

    def build_iteration_counts(spoccupancy, jags):
        return {"spOccupancy": spoccupancy, "JAGS": jags}

    ovenbird_model = {"species": "OVEN", "formulas": OVENBIRD_FORMULAS}
    return [
        Workload(
            "ovenbird", *hubbard_survey, ovenbird_model, NORMAL_PRIORS, build_iteration_counts(10_000, 2000)
        ),
        build_large_workload(large_site_count),
        # spOccupancy has neither these priors nor correlated intercepts.
        Workload("community18", *small_survey, correlated_model, FLAT_PRIORS, {"JAGS": 5000}),
        Workload(
            "vireo trend",
            *trend_survey,
            {"formulas": trend_formulas},
            VAGUE_VARIANCE_PRIORS,
            build_iteration_counts(6000, 2000),
        ),
        Workload(
            "Hubbard Brook",
            *hubbard_survey,
            {"formulas": OVENBIRD_FORMULAS},
            VAGUE_VARIANCE_PRIORS,
            build_iteration_counts(50_000, 1000),
        ),
        Workload(
            "Swiss birds",
            *swiss_survey,
            {"formulas": swiss_formulas},
            VAGUE_VARIANCE_PRIORS,
            {"spOccupancy": 2000},
            2,
            {"missing": "drop"},
        ),
    ]


def build_large_workload(site_count: int) -> Workload:
    occupancy = {"intercept": 0.3, "x1": 0.8, "x2": -0.5, "x3": 0.3, "x4": 0.0, "x5": -0.2}
    detection = {"intercept": -0.2, "w1": 0.6, "w2": -0.4, "w3": 0.1}
    files = {
        role: encode_csv(columns)
        for role, columns in simulate_survey(site_count, 4, occupancy, detection, seed=3).items()
    }
    formulas = {"occupancy": "~ x1 + x2 + x3 + x4 + x5", "detection": "~ w1 + w2 + w3"}
    return Workload(
        f"{site_count:,} sites",
        files,
        {"responses": "seen"},
        {"formulas": formulas},
        NORMAL_PRIORS,
        {"spOccupancy": 400},
    )


def build_unpooled_workload() -> Workload:
    model = {"formulas": SIMULATED_FORMULAS, "pooling": "none"}
    return Workload("100 unpooled species", *simulate_dataset(100, 400), model, [], {})


def simulate_dataset(
    species_count: int, site_count: int, season_count: int = 1
) -> tuple[dict[str, bytes], dict]:
    """Return the files and layout of a simulated survey for SIMULATED_FORMULAS."""
    names = [f"sp{index}" for index in range(species_count)]
    years = range(1, season_count + 1) if season_count > 1 else None
    tables = simulate_community(
        names, site_count, 4, ["elev", "forest"], ["day", "wind"], seed=11, years=years
    )
    layout = {"responses": names} | ({"season": "year"} if years else {})
    return {role: encode_csv(columns) for role, columns in tables.items()}, layout


def add_workload_options(parser):
    parser.add_argument("--data", type=Path, help="a directory of surveys; see docs/reference/speed.md")
    parser.add_argument("--only", nargs="+", help="substrings of the names of the workloads to run")
    parser.add_argument("--seeds", type=int, default=3)


def is_workload_selected(name, options):
    return any(substring in name for substring in options.only or [""])
