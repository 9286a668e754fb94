"""Markov chain samplers, and the diagnostics that say whether to trust their draws."""

from bayescli.core.sampling.chains import Chains, Run
from bayescli.core.sampling.diagnostics import Convergence, diagnose
from bayescli.core.sampling.reweighting import pareto_khat

__all__ = ["Chains", "Convergence", "Run", "diagnose", "pareto_khat"]
