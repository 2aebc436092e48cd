"""JAX form of a prepared model: log posterior, aggregation, padding, precision and devices."""

from occupancy_models.inference.jax_config import enable_double_precision

enable_double_precision()
