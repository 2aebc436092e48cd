"""The nonlinear part of a penalised spline, `s(x)`. Its linear part is an ordinary slope."""

from occupancy_models.arrays import FloatArray
from occupancy_models.matrices.function_arguments import parse_count_argument
from occupancy_models.matrices.pspline_basis import DEFAULT_SPLINE_COUNT, PSplineBasis
from occupancy_models.spec.formula import bind_arguments
from occupancy_models.spec.formula_parser import Call, FormulaError
from occupancy_models.spec.priors import DEFAULT_SMOOTH_SD_PRIOR
from occupancy_models.terms.base import EncodedTerm, TermContext
from occupancy_models.terms.basis import BasisTerm


class SplineTerm(BasisTerm):
    is_covariate_effect = True
    default_sd_prior = DEFAULT_SMOOTH_SD_PRIOR

    @classmethod
    def build_basis(
        cls, call: Call, inputs: FloatArray, points: FloatArray, context: TermContext
    ) -> PSplineBasis:
        arguments = bind_arguments(call)
        spline_count = parse_count_argument(arguments["k"]) if "k" in arguments else DEFAULT_SPLINE_COUNT
        return PSplineBasis.from_values(call.source_text, inputs[:, 0], spline_count)

    def encode_new_level(self, columns: FloatArray) -> EncodedTerm:
        raise FormulaError(f"{self.design.name} is a smooth term and has no new level.")
