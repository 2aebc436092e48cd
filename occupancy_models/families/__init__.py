"""State processes and observation models, written once for both JAX (fitting) and NumPy (analyses)."""
