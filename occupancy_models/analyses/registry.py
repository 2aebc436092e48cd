"""The registry of analyses."""

from occupancy_models.analyses.base import AnalysisRequest
from occupancy_models.analyses.information_criteria import InformationCriteriaRequest
from occupancy_models.analyses.latent_states import LatentStateRequest
from occupancy_models.analyses.model_comparison import ModelComparisonRequest
from occupancy_models.analyses.odds_ratios import OddsRatioRequest
from occupancy_models.analyses.predictions import PredictionRequest
from occupancy_models.analyses.predictive_checks import PredictiveCheckRequest
from occupancy_models.analyses.response_curves import ResponseCurveRequest
from occupancy_models.analyses.simulation import SimulationRequest
from occupancy_models.analyses.survey_design import SurveyDesignRequest

# Analyses of one fit, which the caller supplies.
SINGLE_FIT_ANALYSES: tuple[type[AnalysisRequest], ...] = (
    PredictionRequest,
    ResponseCurveRequest,
    OddsRatioRequest,
    LatentStateRequest,
    PredictiveCheckRequest,
    InformationCriteriaRequest,
)
# Analyses whose request names the fits, if it uses any.
STANDALONE_ANALYSES: tuple[type[AnalysisRequest], ...] = (
    ModelComparisonRequest,
    SurveyDesignRequest,
    SimulationRequest,
)
