"""Bayes' rule over a list of hypotheses. It needs only the standard library."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal, localcontext

from bayescli.errors import InputError

# Allows for thirds typed as 0.3333333, but not for a forgotten hypothesis.
SUM_TOLERANCE = 1e-6


@dataclass(frozen=True)
class BayesUpdate:
    """Natural logs of each hypothesis's likelihood and posterior, and of the evidence."""

    log_likelihoods: tuple[float, ...]
    log_posteriors: tuple[float, ...]
    log_evidence: float
    posteriors: tuple[float, ...]


def normalised(probabilities: Sequence[float], name: str) -> tuple[float, ...]:
    """Probabilities that add up to 1 but for rounding, with that rounding removed."""
    if not all(0 <= p <= 1 for p in probabilities):
        raise InputError(f"{name} must be probabilities from 0 to 1. Correct the others.")
    total = math.fsum(probabilities)
    if abs(total - 1) > SUM_TOLERANCE:
        raise InputError(
            f"{name} must add up to 1, but the sum is {total:.10g}. Give every possibility once, "
            "with enough digits."
        )
    return tuple(p / total for p in probabilities)


def _ln(value: float) -> Decimal:
    """The log of the decimal that a float stands for, as 1e15 repeats magnify its last bit."""
    return Decimal(str(value)).ln()


def revise(
    prior: Sequence[float], likelihoods: Sequence[Sequence[float]], repeat: int = 1
) -> BayesUpdate:
    """posterior ∝ prior · (Π likelihood)^repeat, for observations that are independent.

    `likelihoods` has a row for each observation, with a probability or a density for each
    hypothesis. The work is in 40-digit logarithms, so nothing underflows.
    """
    prior = normalised(prior, "The prior")
    rows_fit = all(len(row) == len(prior) for row in likelihoods)
    if not (rows_fit and all(0 <= x < math.inf for row in likelihoods for x in row)) or repeat < 1:
        raise InputError("Give a likelihood of 0 or more for each hypothesis, at least once.")
    with localcontext(prec=40):
        fits = [
            repeat * sum((_ln(row[place]) for row in likelihoods), Decimal(0))
            for place in range(len(prior))
        ]
        joints = [_ln(p) + fit for p, fit in zip(prior, fits, strict=True)]
        top = max(joints)
        if top.is_infinite():
            raise InputError(
                "The evidence is zero: the data are impossible under every hypothesis that the "
                "prior allows. Check the likelihoods, or add a hypothesis that explains the data."
            )
        rest = sum(((joint - top).exp() for joint in joints), Decimal(0)).ln()
        posteriors = [joint - top - rest for joint in joints]
        return BayesUpdate(
            tuple(map(float, fits)),
            tuple(map(float, posteriors)),
            float(top + rest),
            tuple(float(posterior.exp()) for posterior in posteriors),
        )
