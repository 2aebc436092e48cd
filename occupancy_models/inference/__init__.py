"""Inference algorithms over a log density, independent of any model."""
