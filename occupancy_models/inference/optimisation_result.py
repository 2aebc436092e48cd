"""The result of maximum likelihood estimation. It is outside `optimisation/`, which loads JAX."""

from dataclasses import dataclass

from occupancy_models.arrays import FloatArray


@dataclass(frozen=True, eq=False)
class OptimisationResult:
    """The optimum over the unconstrained values (positions) of the parameters other than random effects."""

    parameters: FloatArray  # (parameters,), with any random effects at their conditional mode
    parameter_jacobian: FloatArray  # (positions, parameters): derivatives of `parameters`
    # (directions, parameters): a factor of the random effects' conditional covariance
    conditional_covariance_factor: FloatArray
    log_likelihood: float
    gradient: FloatArray  # (positions,)
    observed_information: FloatArray  # (positions, positions)
    start_count: int
    start_count_at_maximum: int
