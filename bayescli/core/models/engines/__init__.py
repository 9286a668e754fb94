"""The ways to a `Posterior`: in closed form, by the Laplace approximation, or by sampling."""
