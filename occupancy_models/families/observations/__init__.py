"""Observation models: the distribution of the responses, conditional on the latent state."""
