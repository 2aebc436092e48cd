"""The compute subprocess: the only service code that loads JAX."""
