"""The evidence from posterior draws, by the bridge sampling of Meng and Wong (1996)."""

from collections.abc import Callable, Sequence

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.numerics.logs import log, log_sum
from bayescli.core.numerics.roots import solve
from bayescli.core.sampling import diagnose
from bayescli.core.sampling._ellipsoids import Ellipsoid
from bayescli.errors import NoAnswerError

_PROPOSALS = 20_000
_LARGEST_ERROR = 0.5


def bridge_evidence(
    log_density: Callable[[Array], Array],
    shapes: Sequence[Ellipsoid],
    chains: Array,
    rng: np.random.Generator,
) -> tuple[float, float]:
    """log ∫ density, with its standard error (Frühwirth-Schnatter, 2004).

    The other end of the bridge is a mixture of the `shapes`, which the warm-up fitted, so that
    it does not depend on the draws in `chains`.
    """
    draws = chains.reshape(-1, chains.shape[-1])
    nearest = np.argmax([shape.logpdf(draws) for shape in shapes], axis=0)
    counts = np.round(np.bincount(nearest, minlength=len(shapes)) / len(draws) * _PROPOSALS)
    proposals = np.vstack(
        [
            shape.placed(rng.standard_normal((int(count), draws.shape[1])))
            for shape, count in zip(shapes, counts, strict=True)
        ]
    )

    def log_ratios(points: Array) -> Array:
        each = np.column_stack([shape.logpdf(points) for shape in shapes])
        return floats(log_density(points) - log_sum(each + log(counts / counts.sum())))

    at_draws, at_proposals = log_ratios(draws), log_ratios(proposals)
    balance = np.log(len(draws) / 2 / len(proposals))  # draws are worth about half their number

    def terms(log_evidence: Array) -> tuple[Array, Array]:
        from_proposals = special.expit(at_proposals - log_evidence + balance) / np.exp(balance)
        return special.expit(log_evidence - at_draws - balance), from_proposals

    def excess(log_evidence: Array) -> Array:
        from_draws, from_proposals = terms(log_evidence)
        return floats(from_draws.mean() - from_proposals.mean())

    estimate = solve(excess, at_draws.min() - 100, at_draws.max() + 100)
    from_draws, from_proposals = terms(estimate)
    errors = (
        diagnose(from_draws.reshape(*chains.shape[:2], 1)).mcse.item() / from_draws.mean(),
        from_proposals.std() / from_proposals.mean() / np.sqrt(len(proposals)),
    )
    error = float(np.hypot(*errors))
    if not error < _LARGEST_ERROR:
        raise NoAnswerError(
            "The draws are too few for the evidence of a posterior with this shape. Raise --draws, "
            "or leave --evidence out."
        )
    return float(estimate), error
