"""A short list of probabilities, as a prior that `--robustness` can vary. No NumPy is needed."""

import math
from collections.abc import Callable, Mapping, Sequence

from bayescli.phrases import listed, number, percent
from bayescli.report import Cell, PriorCase, Robustness

# Squaring sharpens the odds between any two possibilities, and a square root softens them.
_POWERS = {"as given": 1.0, "narrower": 2.0, "wider": 0.5, "uniform": 0.0}


def named_numbers(names: Sequence[str], values: Sequence[float]) -> str:
    """`sick 0.2 and well 0.8`."""
    return listed(f"{name} {number(value)}" for name, value in zip(names, values, strict=True))


def chance_in_words(probability: float) -> str:
    """`26.1%`. Near 1 it is `over 99.99%`, since rounding would read as certainty."""
    return "over 99.99%" if probability > 0.9999 else percent(probability)


def with_other_odds(
    probabilities: Sequence[float],
    answer: Callable[[list[float]], tuple[Mapping[str, Cell], str]],
) -> Robustness:
    """The values and the conclusion that `answer` gives under sharper and softer odds."""
    cases = []
    for name, power in _POWERS.items():
        weights = [max(p**power, math.ulp(0)) if p or not power else 0.0 for p in probabilities]
        other = [weight / math.fsum(weights) for weight in weights]
        cases.append(PriorCase(name, ",".join(map(number, other)), *answer(other)))
    return Robustness(cases)
