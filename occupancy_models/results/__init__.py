"""Stored fits, and the summaries, checks and exports computed from them."""
