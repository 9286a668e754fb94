"""`bayescli laplace`: logistic, probit and Poisson regression."""
