"""Bayes factors for factorial designs (Rouder, Morey, Speckman and Province, 2012).

Each term's effects are normal with the variance g σ², and each g is inverse gamma(1/2, scale²/2).
Given the g's the evidence has a closed form, which leaves an integral over one log g for each term.
"""
