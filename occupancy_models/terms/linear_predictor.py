"""A linear predictor: the fixed and random-effect terms of one formula, on the rows of a fit."""

from dataclasses import dataclass

from occupancy_models.arrays import IntArray
from occupancy_models.data.survey import CovariateLevel
from occupancy_models.families.registry import PredictorSpec
from occupancy_models.matrices.model_matrix import ModelMatrix, PredictorDesign
from occupancy_models.terms.base import PreparedTerm
from occupancy_models.terms.traits import TraitDesign


@dataclass(frozen=True, eq=False)
class LinearPredictor:
    """The fixed-effect matrix, trait design and random-effect terms of one predictor."""

    spec: PredictorSpec
    design: PredictorDesign
    matrix: ModelMatrix  # one row per visit, or per latent state that the predictor applies to
    state_index: IntArray  # (rows,)
    trait_design: TraitDesign
    group_terms: list[PreparedTerm]

    @property
    def name(self) -> str:
        return self.spec.name

    @property
    def is_visit_level(self) -> bool:
        return self.spec.level is CovariateLevel.VISIT

    @property
    def fixed_matrix(self) -> ModelMatrix:
        """The matrix with one column per fixed coefficient, including the coefficients of traits."""
        return self.trait_design.matrix
