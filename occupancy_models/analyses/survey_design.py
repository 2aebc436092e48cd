"""The survey effort required to detect a species, to infer its absence, or to reach a statistical power."""

from collections.abc import Sequence
from functools import partial
from itertools import product
from typing import Annotated, ClassVar, Literal, Self

import numpy as np
import pyarrow as pa
from pydantic import Field, FiniteFloat, model_validator
from scipy.special import logit

from occupancy_models.analyses.base import AnalysisInputs, AnalysisPlan, ExecutionContext, IntervalRequest
from occupancy_models.analyses.output import (
    AnalysisOutput,
    AnalysisResult,
    ResultRow,
    build_table,
    concatenate_tables,
)
from occupancy_models.analyses.power_analysis import (
    COVARIATE_GROUP_VALUES,
    PERIOD_GROUP_VALUES,
    ContingencyTableModel,
    build_true_parameters,
    simulate_significance,
)
from occupancy_models.analyses.prediction_data import PredictionDataEncoder
from occupancy_models.arrays import FloatArray
from occupancy_models.data.readers.json_tables import Cell
from occupancy_models.design.encoder import DesignMatrices
from occupancy_models.errors import ErrorDetail, InputError, raise_if_errors, suggest_name
from occupancy_models.families.links import LINK_FUNCTIONS
from occupancy_models.families.observation_data import PredictorValues
from occupancy_models.families.registry import OCCUPANCY_FAMILY, Family
from occupancy_models.results.checks.verdict import CheckFinding
from occupancy_models.results.fitted_model import FittedModel, SpeciesModel
from occupancy_models.results.interval_summaries import summarise_draws
from occupancy_models.results.parameter_draws import load_draws
from occupancy_models.spec.request import BoundedString, StrictModel
from occupancy_models.terms.base import GroupMode

Probability = Annotated[float, Field(gt=0, lt=1)]
Cost = Annotated[FiniteFloat, Field(ge=0)]
MAX_DESIGN_COUNT = 2000
ROUNDING_TOLERANCE = 1e-12
# The maximum fraction of draws in which `change` may raise occupancy to 1, where it is clipped.
MAX_CLIPPED_FRACTION = 0.05

# A species name, and the (draws, 1) values of each single-season linear predictor.
_SpeciesPredictors = tuple[str | None, dict[str, FloatArray]]


class SurveyCosts(StrictModel):
    site: Cost = Field(0, description="The cost of setting up one site.")
    visit: Cost = Field(1, description="The cost of one visit to a site.")


class SurveyDesignResult(AnalysisResult):
    reachable: bool = Field(description="Whether every species has a design that meets the target.")
    least: list[ResultRow] = Field(
        description="For each species, the minimal design that meets the target; null values if none does."
    )


class SurveyDesignRequest(IntervalRequest):
    """The visits required to detect a species or infer its absence, or the statistical power of a survey."""

    kind: ClassVar[str] = "designs"
    result_model: ClassVar[type[AnalysisResult]] = SurveyDesignResult

    question: Literal["detect", "absence", "power"]
    fit: BoundedString | None = Field(
        None, description="The fit that supplies the probabilities and their uncertainty."
    )
    conditions: dict[BoundedString, Cell] = Field(
        {}, description="Covariate values. Each defaults to its mean or most frequent level."
    )
    occupancy: Probability | None = Field(None, description="The occupancy probability, without `fit`.")
    detection: Annotated[float, Field(gt=0, le=1)] | None = Field(
        None, description="The detection probability, without `fit`."
    )
    target: Probability | None = Field(None, description="Defaults to 0.95, or to 0.8 for `power`.")
    assurance: Probability | None = Field(
        None, description="For `detect`: the required probability that the target is met."
    )
    max_visits: int = Field(50, ge=1, le=1000, description="For `detect` and `absence`.")
    change: Annotated[FiniteFloat, Field(gt=-1)] | None = Field(
        None, description="For `power`: the relative change in occupancy between two surveys, such as -0.3."
    )
    effect: Annotated[float, Field(ge=-10, le=10)] | None = Field(
        None,
        description="Instead of `change`: the slope per standard deviation of a covariate, "
        "in log odds or log abundance.",
    )
    sites: list[Annotated[int, Field(ge=2, le=10**6)]] = Field(
        [25, 50, 100, 200, 400, 800], min_length=1, max_length=50
    )
    visits: list[Annotated[int, Field(ge=2, le=50)]] = Field([2, 3, 4, 6], min_length=1, max_length=20)
    costs: SurveyCosts = Field(default_factory=SurveyCosts)
    alpha: float = Field(
        0.05, gt=0, le=0.5, description="The significance level of the two-sided likelihood-ratio test."
    )
    simulations: int = Field(1000, ge=100, le=10_000)

    @property
    def fit_ids(self) -> list[str]:
        return [self.fit] if self.fit else []

    @model_validator(mode="after")
    def _validate_options(self) -> Self:
        required = {"detection"} | (set() if self.question == "detect" else {"occupancy"})
        supplied = {name for name in ("occupancy", "detection") if getattr(self, name) is not None}
        if supplied != (set() if self.fit else required) or (
            not self.fit and (self.conditions or self.species)
        ):
            raise ValueError(f"Give either a fit with any conditions, or {' and '.join(sorted(required))}.")
        if (self.change is not None) + (self.effect is not None) != (self.question == "power"):
            raise ValueError(
                "question=power requires either change or effect; other questions accept neither."
            )
        if self.assurance and self.question != "detect":
            raise ValueError(f"assurance applies only to question=detect, not to {self.question}.")
        if self.occupancy and self.change and self.occupancy * (1 + self.change) >= 1:
            raise ValueError(
                f"change={self.change:g} would raise occupancy={self.occupancy:g} to 1 or above."
            )
        return self

    def build_plan(self, inputs: AnalysisInputs) -> AnalysisPlan:
        if not inputs.fits:
            # The result of question=detect does not depend on occupancy.
            probabilities = {"occupancy": self.occupancy or 0.5, "detection": self.detection}
            predictors = {name: logit(np.full((1, 1), value)) for name, value in probabilities.items()}
            return partial(self._execute_plan, OCCUPANCY_FAMILY, [(None, predictors)], [])
        fitted_model = inputs.fits[0]
        if self.question != "detect" and not fitted_model.family.state_process.has_latent_state:
            message = (
                f"The {fitted_model.family.name} family does not distinguish absence from non-detection."
            )
            advice = "Use question=detect, or fit another family."
            raise InputError(ErrorDetail(field="question", message=message, advice=advice))
        species_models = fitted_model.select_species(self.species)
        design_count = len(species_models) * len(self.sites) * len(self.visits)
        if self.question == "power" and design_count > MAX_DESIGN_COUNT:
            message = (
                f"species, sites and visits combine to {design_count:,} designs, "
                f"which exceeds the maximum of {MAX_DESIGN_COUNT:,}."
            )
            raise InputError(ErrorDetail(message=message, advice="Select fewer species."))
        covariate_names = [
            name
            for predictor in fitted_model.family.predictors
            for name in PredictionDataEncoder(species_models[0], predictor).training_columns
        ]
        raise_if_errors(
            ErrorDetail(
                field="conditions",
                column=name,
                message="The fit does not use this covariate.",
                advice=suggest_name(name, covariate_names),
            )
            for name in self.conditions
            if name not in covariate_names
        )
        species_by_design = {species.design_key: species for species in species_models}
        encoded_by_design = {
            design_key: self._encode_conditions(fitted_model, species)
            for design_key, species in species_by_design.items()
        }
        findings = []
        if any(is_extrapolated for _, is_extrapolated in encoded_by_design.values()):
            message = "A value in conditions lies outside the range of the fitted data."
            findings.append(CheckFinding("extrapolated", message, "Interpret the result with caution."))
        encoded_species = [(species, encoded_by_design[species.design_key][0]) for species in species_models]
        return lambda context: self._execute_plan(
            fitted_model.family.single_season_family,
            self._compute_predictor_draws(fitted_model, encoded_species),
            findings,
            context,
        )

    def _encode_conditions(
        self, fitted_model: FittedModel, species: SpeciesModel
    ) -> tuple[dict[str, DesignMatrices], bool]:
        """Return one encoded row for each predictor, and whether any row is an extrapolation.

        A group whose level is not in `conditions` is evaluated at a new level, unless it is a random walk.
        """
        encoded_rows, is_extrapolated = {}, False
        for predictor_spec in fitted_model.family.single_season_family.predictors:
            predictor = fitted_model.get_predictor(predictor_spec.name)
            data_encoder = PredictionDataEncoder(species, predictor)
            random_walks = [
                group.design.name for group in data_encoder.encoder.groups if group.has_ordered_levels
            ]
            modes: dict[str, GroupMode] = {
                name: "new" if mode == "zero" and name not in random_walks else mode
                for name, mode in data_encoder.resolve_group_modes({}, list(self.conditions)).items()
            }
            columns = {
                name: data_encoder.compute_reference_value(name)
                for name in data_encoder.encoder.list_required_columns(modes)
            } | data_encoder.parse_values("conditions", self.conditions)
            encoded_rows[predictor.name] = data_encoder.encode_rows(
                columns, np.ones(1, dtype=np.int64), modes, "conditions"
            )
            is_extrapolated |= bool(data_encoder.find_extrapolated_rows(columns, modes, 1).any())
        return encoded_rows, is_extrapolated

    def _compute_predictor_draws(
        self,
        fitted_model: FittedModel,
        encoded_species: Sequence[tuple[SpeciesModel, dict[str, DesignMatrices]]],
    ) -> list[_SpeciesPredictors]:
        uncertainties = load_draws(fitted_model, self.seed)
        species_predictors = []
        for species, encoded_rows in encoded_species:
            uncertainty = uncertainties[species.fit_key]
            # A boundary estimate has no standard errors to propagate, so it is treated as a fixed value.
            draws = uncertainty.draws if uncertainty.has_standard_errors else uncertainty.point_estimate
            predictors = {
                name: draws.compute_linear_predictor(species, name, row) for name, row in encoded_rows.items()
            }
            species_predictors.append((species.name, predictors))
        return species_predictors

    def _execute_plan(
        self,
        family: Family,
        species_predictors: Sequence[_SpeciesPredictors],
        findings: Sequence[CheckFinding],
        context: ExecutionContext,
    ) -> AnalysisOutput:
        target = self.target or (0.8 if self.question == "power" else 0.95)
        tables, minimal_designs = [], []
        for index, (species_name, predictors) in enumerate(species_predictors):
            if self.question == "power":
                species_context = context.create_step_context(index, len(species_predictors))
                table = self._build_power_table(species_name, family, predictors, species_context)
            else:
                table = self._build_visit_table(species_name, family, predictors, target)
            column_name, threshold = (
                ("assurance", self.assurance) if self.assurance else ("probability", target)
            )
            feasible_rows = [
                row for row in table.to_pylist() if (row[column_name] or 0) >= threshold - ROUNDING_TOLERANCE
            ]
            null_row = dict.fromkeys(table.column_names) | {"species": species_name}
            minimal_designs.append(
                min(feasible_rows, key=lambda row: (row.get("cost"), row["visits"]), default=null_row)
            )
            tables.append(table)
        is_reachable = all(row["visits"] is not None for row in minimal_designs)
        return AnalysisOutput(
            {"rows": concatenate_tables(tables), "least": pa.Table.from_pylist(minimal_designs)},
            {"reachable": is_reachable},
            findings,
        )

    def _build_visit_table(
        self, species_name: str | None, family: Family, predictors: PredictorValues, target: float
    ) -> pa.Table:
        """Tabulate by visit count P(detected | present) for `detect`, or P(absent | not detected)."""
        visit_counts = np.arange(1, self.max_visits + 1)
        success_probability = family.observation_model.build_success_probability(predictors)
        distribution = family.state_process.infer_states(predictors, None, 1, None)
        true_negative = distribution.compute_expectation(
            lambda state: (state == 0) * (1 - success_probability(state)) ** visit_counts
        )
        false_negative = distribution.compute_expectation(
            lambda state: (state > 0) * (1 - success_probability(state)) ** visit_counts
        )
        if self.question == "detect":
            by_draw = 1 - false_negative / np.maximum(distribution.compute_presence_probability(), 1e-300)
            probability = by_draw.mean(axis=0)
        else:
            # Non-detection also updates the parameters, so the estimate is a ratio of means.
            nondetection = np.maximum(true_negative + false_negative, 1e-300)
            by_draw = true_negative / nondetection
            probability = true_negative.mean(axis=0) / nondetection.mean(axis=0)
        statistics = {
            "probability": probability,
            "assurance": np.mean(by_draw >= target - ROUNDING_TOLERANCE, axis=0),
        }
        summary = summarise_draws(by_draw, self.interval) if len(by_draw) > 1 else {}
        return build_table(
            {"species": species_name, "visits": visit_counts}
            | statistics
            | {bound: summary.get(bound, np.nan) for bound in ("lower", "upper")}
        )

    def _build_power_table(
        self, species_name: str | None, family: Family, predictors: PredictorValues, context: ExecutionContext
    ) -> pa.Table:
        occupancy = LINK_FUNCTIONS[family.predictable_quantities["occupancy"].link].inverse(
            predictors[family.predictors[0].name]
        )
        clipped_fraction = np.mean(occupancy * (1 + self.change) >= 1) if self.change else 0
        if clipped_fraction > MAX_CLIPPED_FRACTION:
            message = (
                f"change={self.change:g} would raise occupancy to 1 or above "
                f"in {clipped_fraction:.0%} of the draws for {species_name}."
            )
            raise InputError(ErrorDetail(field="change", message=message, advice="Use a smaller increase."))
        intercepts = np.column_stack([np.resize(draws, self.simulations) for draws in predictors.values()])
        true_parameters = build_true_parameters(family, intercepts, self.change, self.effect)
        group_values, survey_count = (
            (COVARIATE_GROUP_VALUES, 1) if self.change is None else (PERIOD_GROUP_VALUES, 2)
        )

        def estimate_power(design: tuple[int, int]) -> float:
            site_count, visit_count = design
            rng = np.random.default_rng([self.seed, *design])
            group_sizes = (
                rng.multinomial(site_count, [1 / len(group_values)] * len(group_values), self.simulations)
                if survey_count == 1
                else np.full(2, site_count)
            )
            model = ContingencyTableModel(family, group_values, visit_count)
            return float(simulate_significance(true_parameters, model, group_sizes, self.alpha, rng).mean())

        designs = list(product(sorted(set(self.sites)), sorted(set(self.visits))))
        site_counts, visit_counts = np.transpose(designs)
        power = np.array(list(context.map_tasks(estimate_power, designs)))
        return build_table(
            {
                "species": species_name,
                "sites": site_counts,
                "visits": visit_counts,
                "cost": site_counts
                * (self.costs.site + survey_count * visit_counts * float(self.costs.visit)),
                "probability": power,
                "mcse": np.sqrt(power * (1 - power) / self.simulations),
            }
        )
