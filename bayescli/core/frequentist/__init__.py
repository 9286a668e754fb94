"""Classical tests, confidence intervals and power, to set beside the Bayesian answers."""
