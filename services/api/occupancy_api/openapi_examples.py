"""Request examples for the OpenAPI document. tests/api/test_openapi.py posts each of them."""

from typing import Any

_Matrix = list[list[int | None]]
_HISTORIES: _Matrix = [
    [1, 0, 1],
    [0, 0, 0],
    [0, 1, None],
    [1, 1, 0],
    [0, 0, 0],
    [0, 0, 1],
    [0, 0, 0],
    [1, 0, 0],
]
_FOREST = [0.9, 0.6, 0.4, 0.7, 0.1, 0.3, 0.5, 0.8]
_WIND: _Matrix = [[1, 3, 2], [2, 2, 4], [0, 3, None], [2, 1, 1], [1, 0, 3], [4, 1, 2], [3, 3, 0], [0, 2, 4]]

DATASET_EXAMPLES: dict[str, Any] = {
    "matrices": {
        "summary": "Wide format: site-by-visit matrices, as in unmarked",
        "value": {
            "histories": _HISTORIES,
            "sites": [{"forest": forest} for forest in _FOREST],
            "visit_covariate.wind": _WIND,
        },
    },
    "rows": {
        "summary": "Long format: one row per visit",
        "value": {
            "layout": {"responses": "wren"},
            "visits": [
                {
                    "site": site,
                    "visit": visit_index + 1,
                    "wind": _WIND[site_index][visit_index],
                    "wren": _HISTORIES[site_index][visit_index],
                }
                for site_index, site in enumerate("ABCD")
                for visit_index in range(2)
            ],
            "sites": [
                {"site": site, "forest": _FOREST[site_index]} for site_index, site in enumerate("ABCD")
            ],
        },
    },
}

_DATASET_ID = "DATASET_ID"
_FORMULAS = {"occupancy": "~ scale(forest)", "detection": "~ wind"}

FIT_EXAMPLES: dict[str, Any] = {
    "defaults": {"summary": "Constant occupancy and detection", "value": {"dataset": _DATASET_ID}},
    "nuts": {
        "summary": "Covariates and a custom prior",
        "value": {
            "dataset": _DATASET_ID,
            "model": {
                "formulas": _FORMULAS,
                "priors": [{"on": "slope", "predictor": "detection", "prior": "normal(0, 1.5)"}],
            },
            "method": {"name": "nuts", "chains": 4, "draws": 1000, "seed": 1},
        },
    },
    "mle": {
        "summary": "Maximum likelihood on a subset of the sites",
        "value": {"dataset": _DATASET_ID, "where": {"forest": {"min": 0.2}}, "method": {"name": "mle"}},
    },
}

_FIT_ID, _OTHER_FIT_ID = "FIT_ID", "OTHER_FIT_ID"

# These examples apply to the "nuts" fit example, which has covariates.
ANALYSIS_EXAMPLES: dict[str, Any] = {
    "predictions": {"predictor": "occupancy", "rows": [{"forest": 0.2}, {"forest": 0.8}]},
    "curves": {"predictor": "detection", "covariate": "wind"},
    "odds_ratios": {},
    "states": {"quantity": "occupied_sites"},
    "checks": {"statistic": "freeman_tukey"},
    "scores": {},
    "comparisons": {"fits": [_FIT_ID, _OTHER_FIT_ID]},
    "designs": {"question": "detect", "fit": _FIT_ID, "conditions": {"wind": 2}, "target": 0.95},
    "simulations": {
        "model": {"formulas": {"occupancy": "~ forest"}},
        "parameters": {"occupancy[(Intercept)]": -1, "occupancy[forest]": 2, "detection[(Intercept)]": 0},
        "design": {"sites": 100, "visits": 3, "covariates": {"forest": {"values": "uniform(0, 1)"}}},
    },
}

SCHEDULE_EXAMPLES: dict[str, Any] = {
    "nightly": {
        "summary": "Nightly fit of the latest dataset version",
        "value": {
            "cron": "30 2 * * *",
            "time_zone": "Europe/Oslo",
            "dataset": _DATASET_ID,
            "model": {"formulas": _FORMULAS},
            "analyses": {"occupied": {"states": ANALYSIS_EXAMPLES["states"]}},
        },
    }
}

EDIT_EXAMPLES: dict[str, Any] = {
    "visits": {
        "summary": "A new visit and a correction, for the long-format example",
        "value": {
            "tables": {
                "visits": {
                    "add": [{"site": "A", "visit": 3, "wind": 2, "wren": 1}],
                    "correct": [{"site": "B", "visit": 1, "wren": 1}],
                }
            }
        },
    }
}
