"""What BIC is worked out from, and the form of it that is typed."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from bayescli.inputs.numbers import NamedList
from bayescli.options.selection import Bic


@dataclass(frozen=True)
class Likelihoods:
    """Each model's greatest log-likelihood. `origin` says where they come from, as a clause."""

    names: Sequence[str]
    loglik: Sequence[float]
    parameters: Sequence[float]
    n: int
    origin: str
    inputs: dict[str, Any]
    values: dict[str, str] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def typed(options: Bic) -> Likelihoods:
    """From --loglik, --parameters and --n."""
    if options.loglik is None or options.parameters is None or options.n is None:
        remedy = "Give all of --loglik, --parameters and --n, or formulas like 'y ~ a + b'."
        raise options.missing("loglik", "parameters", "n", remedy=remedy)
    options.forbid("family", "positive", "trials", "exposure", when="with --loglik")
    loglik: NamedList[float] = options.loglik
    given = options.parameters
    named = loglik.names is None and len(given.values) == len(loglik.values)
    names = (given if named else loglik).names_or("M")
    parameters = [int(k) if k.is_integer() else k for k in given.in_order_of(names, "--parameters")]
    notes = []
    if all(value > 0 for value in loglik.values):
        notes.append(
            "Every log-likelihood is positive, which only a density on a fine scale gives. If "
            "these are deviances or negative log-likelihoods, the ranking is wrong."
        )
    inputs = {"loglik": list(loglik.values), "parameters": parameters}
    origin = "these were typed, and must all be of the same observations"
    return Likelihoods(names, loglik.values, parameters, options.n, origin, inputs, notes=notes)
