"""Prior distributions in Stan's syntax and parameterisation."""

import math
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

import numpy as np

from occupancy_models.arrays import FloatArray
from occupancy_models.data.column import format_exact_number
from occupancy_models.errors import suggest_name

# Maps a distribution's name to its parameter names, in order.
DistributionSignatures = Mapping[str, tuple[str, ...]]

DISTRIBUTION_PARAMETERS: DistributionSignatures = {
    "normal": ("location", "scale"),
    "logistic": ("location", "scale"),
    "student_t": ("df", "location", "scale"),
    "cauchy": ("location", "scale"),
    "laplace": ("location", "scale"),
    "uniform": ("lower", "upper"),
    "half_normal": ("scale",),
    "half_cauchy": ("scale",),
    "exponential": ("rate",),
    "gamma": ("shape", "rate"),
    "inverse_gamma": ("shape", "scale"),
}
POSITIVE_PARAMETERS = ("scale", "df", "rate", "shape", "eta")
MIN_POSITIVE_PARAMETER, MAX_PARAMETER_MAGNITUDE = 1e-12, 1e12
# Internal: one partial correlation under an LKJ prior, which is a symmetric beta distribution on (-1, 1).
PARTIAL_CORRELATION = "partial_correlation"
SCIPY_NAMES = {
    "normal": "norm",
    "student_t": "t",
    "half_normal": "halfnorm",
    "half_cauchy": "halfcauchy",
    "exponential": "expon",
    "inverse_gamma": "invgamma",
    PARTIAL_CORRELATION: "beta",
}


@dataclass(frozen=True)
class Distribution:
    """A named univariate distribution with constant parameters."""

    name: str
    parameter_items: tuple[tuple[str, float], ...] = ()
    is_truncated_at_zero: bool = False  # as in Stan, for a prior on a scale parameter

    @classmethod
    def from_text(
        cls, text: str, signatures: DistributionSignatures = DISTRIBUTION_PARAMETERS
    ) -> Distribution:
        """Parse text such as `normal(0, 1.5)`, or raise ValueError."""
        if not (match := re.fullmatch(r"(\w+)(?:\((.*)\))?", "".join(text.split()))):
            raise ValueError("A prior must use Stan syntax, such as normal(0, 1.5).")
        name = match[1]
        if name not in signatures:
            raise ValueError(
                f"The distribution '{name}' is not supported here. {suggest_name(name, list(signatures))}"
            )
        parameter_names = signatures[name]
        try:
            parameters = dict(
                zip(parameter_names, map(float, match[2].split(",") if match[2] else []), strict=True)
            )
        except ValueError:
            usage = (
                f"{name}({', '.join(parameter_names)}) with numeric arguments"
                if parameter_names
                else f"{name} without arguments"
            )
            raise ValueError(f"Expected {usage}.") from None
        for parameter, value in parameters.items():
            minimum = MIN_POSITIVE_PARAMETER if parameter in POSITIVE_PARAMETERS else -MAX_PARAMETER_MAGNITUDE
            if not minimum <= value <= MAX_PARAMETER_MAGNITUDE:
                raise ValueError(
                    f"{parameter}={value:g} of {name} must be between {minimum:g} "
                    f"and {MAX_PARAMETER_MAGNITUDE:g}."
                )
        if parameters.get("lower", -math.inf) >= parameters.get("upper", math.inf):
            raise ValueError("The lower bound of uniform must be less than its upper bound.")
        return cls(name, tuple(parameters.items()))

    @classmethod
    def from_lkj_shape(cls, shape: float) -> Distribution:
        return cls(PARTIAL_CORRELATION, (("shape", shape), ("lower", -1.0), ("upper", 1.0)))

    @property
    def parameters(self) -> dict[str, float]:
        return dict(self.parameter_items)

    @property
    def support(self) -> tuple[float, float]:
        parameters = self.parameters
        lower = parameters.get("lower", -math.inf if "location" in parameters else 0.0)
        return max(lower, 0.0) if self.is_truncated_at_zero else lower, parameters.get("upper", math.inf)

    @property
    def location(self) -> float:
        """The shift such that `(value - location) / scale` follows the standard form."""
        return self.parameters.get("location", self.parameters.get("lower", 0.0))

    @property
    def scale(self) -> float:
        parameters = self.parameters
        if "rate" in parameters:
            return 1 / parameters["rate"]
        return parameters["scale"] if "scale" in parameters else parameters["upper"] - parameters["lower"]

    @property
    def shape(self) -> float | None:
        parameters = self.parameters
        return parameters.get("df", parameters.get("shape", parameters.get("eta")))

    @property
    def scipy_distribution(self) -> Any:
        """The frozen SciPy distribution, without the truncation at zero."""
        return _build_scipy_distribution(self)

    def compute_quantiles(self, probabilities: Sequence[float]) -> FloatArray:
        retained_mass = self.scipy_distribution.sf(0) if self.is_truncated_at_zero else 1
        quantiles: FloatArray = self.scipy_distribution.isf(retained_mass * (1 - np.array(probabilities)))
        return quantiles

    def __str__(self) -> str:
        arguments = ", ".join(format_exact_number(value) for _, value in self.parameter_items)
        return f"{self.name}({arguments})" if arguments else self.name


@lru_cache
def _build_scipy_distribution(prior: Distribution) -> Any:
    # Imported lazily because it would add half a second to API start-up.
    from scipy import stats

    shapes = [] if prior.shape is None else [prior.shape] * (2 if prior.name == PARTIAL_CORRELATION else 1)
    return getattr(stats, SCIPY_NAMES.get(prior.name, prior.name))(*shapes, prior.location, prior.scale)
