"""Markov chain Monte Carlo: NUTS with its adaptation and auxiliary transitions."""

from occupancy_models.inference.jax_config import enable_double_precision

enable_double_precision()
