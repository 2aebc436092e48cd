"""Mode search, maximum likelihood and the Laplace approximation."""

from occupancy_models.inference.jax_config import enable_double_precision

enable_double_precision()
