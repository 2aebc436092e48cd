"""A spatial Gaussian process, `gp(x, y)`, whose range is estimated."""

from dataclasses import replace

import numpy as np

from occupancy_models.arrays import FloatArray
from occupancy_models.data.column import format_exact_number
from occupancy_models.matrices.function_arguments import parse_number_argument
from occupancy_models.matrices.hsgp_basis import HsgpBasis
from occupancy_models.matrices.map_projection import MapProjection
from occupancy_models.spec.formula import bind_arguments, get_basis_inputs
from occupancy_models.spec.formula_parser import Call, FormulaError
from occupancy_models.spec.prior_resolution import PriorTarget
from occupancy_models.spec.priors import DEFAULT_FIELD_SD_PRIOR, DEFAULT_RANGE_PRIOR, DefaultPrior
from occupancy_models.terms.base import PreparedTerm, TermContext
from occupancy_models.terms.basis import BasisTerm
from occupancy_models.terms.random_effects import RandomEffects

# The key in the transform state of the basis resolution, as a fraction of the study area's length.
RESOLUTION_KEY = "resolution"
INITIAL_RESOLUTION = 0.15
MIN_LOCATION_COUNT = 10
# As a multiple of the 90th percentile of the distances from the centre.
MAX_OUTLIER_DISTANCE_RATIO = 6
# Far more basis functions than locations add nothing, and a community has a set of weights for each species.
BASE_BASIS_SIZE_LIMIT, MAX_BASIS_SIZE_PER_LOCATION = 1000, 4
MAX_COMMUNITY_BASIS_SIZE, MIN_SPECIES_BASIS_SIZE_LIMIT = 8000, 250
MAX_MLE_BASIS_SIZE = 500


class GaussianProcessTerm(BasisTerm):
    default_sd_prior = DEFAULT_FIELD_SD_PRIOR

    @classmethod
    def build_basis(
        cls, call: Call, inputs: FloatArray, points: FloatArray, context: TermContext
    ) -> HsgpBasis:
        if len(points) < MIN_LOCATION_COUNT:
            raise FormulaError(
                f"{call.source_text} requires at least {MIN_LOCATION_COUNT} distinct locations, "
                f"but the fit has {len(points)}. Use (1 | site) instead."
            )
        arguments = bind_arguments(call)
        is_degrees = bool(parse_number_argument(arguments["degrees"])) if "degrees" in arguments else None
        column_names = [getattr(node, "name", "") for node in get_basis_inputs(call)]
        projection = MapProjection.from_points(column_names, points, is_degrees)
        coordinates = projection.project_points(points)
        distances = np.linalg.norm(coordinates - np.median(coordinates, axis=0), axis=1)
        if distances.max() > MAX_OUTLIER_DISTANCE_RATIO * np.quantile(distances, 0.9, method="lower"):
            location = ", ".join(map(format_exact_number, points[distances.argmax()]))
            raise FormulaError(
                f"A site at {location} is over {MAX_OUTLIER_DISTANCE_RATIO} times the 90th percentile "
                f"distance from the centre, so {call.source_text} could not resolve the other sites. "
                "Correct its coordinates, or exclude it with the where filter."
            )
        species_count = context.count_effect_sets(call.source_text)
        max_basis_size = min(
            context.limits.max_waves,
            max(BASE_BASIS_SIZE_LIMIT, MAX_BASIS_SIZE_PER_LOCATION * len(points)),
            max(MIN_SPECIES_BASIS_SIZE_LIMIT, MAX_COMMUNITY_BASIS_SIZE // species_count)
            if species_count > 1
            else np.inf,
            MAX_MLE_BASIS_SIZE if context.is_mle else np.inf,
        )
        state = context.evaluator.transform_state.setdefault(str(call), {RESOLUTION_KEY: INITIAL_RESOLUTION})
        return HsgpBasis.from_points(projection, points, state[RESOLUTION_KEY], int(max_basis_size))

    @classmethod
    def prepare_for_fit(cls, syntax: Call, context: TermContext) -> PreparedTerm:
        """Add the range, whose default prior is scaled to the study area."""
        prepared = super().prepare_for_fit(syntax, context)
        basis, relative_prior = prepared.design.basis, DEFAULT_RANGE_PRIOR.distribution
        assert isinstance(basis, HsgpBasis)
        assert prepared.points is not None
        scale = format_exact_number(float(f"{relative_prior.scale * basis.extent:.3g}"))
        units = "the coordinates' units" if basis.plane.longitude is None else "km"
        default = DefaultPrior(
            "range",
            f"{relative_prior.name}({relative_prior.shape:g}, {scale})",
            f"the spatial range, in {units}",
        )
        target = PriorTarget(context.predictor_name, group=syntax.source_text)
        prior = context.prior_resolver.resolve_prior(default, target, default.applies_to) or default
        effects = replace(
            prepared.random_effects,
            range_priors=[replace(prior.distribution, is_truncated_at_zero=True)],
            spectral_density=basis.compute_spectral_density(prepared.points),
        )
        return replace(prepared, random_effects=effects)

    def simulate_effects(self, draws: FloatArray, effects: RandomEffects, ranges: FloatArray) -> FloatArray:
        assert effects.spectral_density is not None
        scales: FloatArray = effects.spectral_density.compute_weight_scales(ranges[0])
        return draws.reshape(-1, effects.level_count) * scales
