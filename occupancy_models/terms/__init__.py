"""Terms of a linear predictor: their parameters, priors, encoding and evaluation."""
