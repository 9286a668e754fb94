"""Statistics of a fitted model's draws."""

from collections.abc import Sequence

import numpy as np

from bayescli.core._dispersion import Dispersion
from bayescli.core.arrays import Array, floats
from bayescli.core.distributions import Draws, IntervalKind
from bayescli.core.models.model import Model
from bayescli.core.models.sample import Sample
from bayescli.core.numerics.logs import log
from bayescli.core.numerics.shortest import interval_of_sorted
from bayescli.core.sampling.reweighting import UNRELIABLE, pareto_khat

_NO_VARIANCE = 0.5  # the shape of a tail beyond which squares have no mean
_FEW_VALUES, _DRAWS = 50, 250


def column_summaries(draws: Array, level: float, kind: IntervalKind) -> Array:
    """The mean, sd and interval of each column. An HDI is the shortest single interval."""
    ordered = np.array(draws.T, order="C")
    ordered.sort()
    held = min(max(int(np.ceil(level * len(draws))), 2), len(draws))
    mean, sd = ordered.mean(axis=1, dtype=float), ordered.std(axis=1, ddof=1, dtype=float)
    return floats([mean, sd, *interval_of_sorted(ordered, held, kind)])


def _tail_shape(draws: Draws) -> float:
    """Draws of a few values, such as those of a comparison, have no tail."""
    distances = np.unique(abs(draws.values - draws.median))
    if distances[-1] > 1e140:
        return np.inf
    return pareto_khat(log(distances[1:])) if len(distances) > _FEW_VALUES else 0.0


def undefined_moments(draws: Draws) -> list[str]:
    """Those of `mean` and `sd` that the draws' tail is too heavy to give."""
    shape = _tail_shape(draws)
    return ["mean", "sd"] if shape > UNRELIABLE else ["sd"] if shape > _NO_VARIANCE else []


def variance_shares(sds: Sequence[Array]) -> Array:
    """The median share of each of several independent sources, from draws of their sds."""
    variances = floats(sds) ** 2
    return floats(np.median(variances / variances.sum(axis=0), axis=1))


def posterior_dispersion(model: Model, sample: Sample) -> Dispersion | None:
    """Of counts about their fit, for a family that fixes their variance."""
    outcomes = model.outcomes
    if not outcomes.are_counts or model.family.auxiliaries or model.prior_only:
        return None
    total = Dispersion()
    for rows, (eta,) in sample.thinned(_DRAWS).pieces(model.inputs):
        part = outcomes.take(rows)
        expected = part.expected(eta)
        # The share of a row's variance that its own fit takes up adds to the parameters in effect.
        used = np.minimum(expected.var(axis=0) / (part.variance(eta).mean(axis=0) + 1e-300), 1)
        total += part.dispersion(floats(expected.mean(axis=0)), used @ part.counts)
    return total
