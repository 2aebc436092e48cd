"""Use cases: plan a fit, run its tasks, merge their results, and run an analysis."""
