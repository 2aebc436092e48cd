"""The specification of a fit: family, formulas, priors and inference method."""
