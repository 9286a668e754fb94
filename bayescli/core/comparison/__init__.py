"""Which of several independent arms is best, by how much, and how much more data would tell."""

from bayescli.core.comparison.arms import Comparison, Ranking, leads_by_prior
from bayescli.core.comparison.contrasts import Contrast
from bayescli.core.comparison.means import mean_posterior
from bayescli.core.comparison.planning import Plan, Trial

__all__ = ["Comparison", "Contrast", "Plan", "Ranking", "Trial", "leads_by_prior", "mean_posterior"]
