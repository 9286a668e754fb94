"""How often a row of ordinary data would look as much like a summary as this one does.

Its label, its place and each of its numbers give a chance, and the chances multiply.
"""

import math
import re
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from bayescli.core.arrays import Array, median

Texts = NDArray[np.object_]

TOO_RARE = 1e-3  # a row with a lower chance is a suspect
WEAK = 0.1  # the most that is any sign at all
APART = 0.01  # of a row after a gap, or with a label unlike all others
ROUNDING = 2e-3  # totals of rounded numbers do not add up exactly
_PLAINLY_NAMED, _PERHAPS_NAMED = 1e-6, 5e-3
_MISMATCH = 5  # data fail to match a statistic more often than summaries do
_RECENT = 1000

_TOTALS = (
    "(?:grand|sub)?-?(?:tota+l[es]?|summ?[ae]|somme|(?:ins)?gesamt(?:ergebnis)?|итого|合[計计])"
)
HAS_TOTAL = re.compile(rf"\b(?:{_TOTALS}|sum)\b", re.I)
TOTAL = re.compile(rf"\W*(?:grand |sub |overall )?{_TOTALS}\W*(?:\(.*\))?", re.I)
ANY_TOTAL = re.compile(rf"{TOTAL.pattern}|\W*{_TOTALS}(?: ?:| [-–—] ).*|sum|all|overall", re.I)
MEAN = (
    "mean|average|avg|mittelwert|durchschnitt|moyenne|promedio|média|gemiddelde|średnia|среднее"
    "|平均値?"
)
STATISTIC = re.compile(
    rf"\b(?:{MEAN}|m[eé]diaa?n[ae]?|медиана|中央値|variance|std?\.? ?dev|iqr|percentile"
    r"|quartile|standard (?:deviation|error)|standardabweichung|[eé]cart.type|desviación)\b",
    re.I,
)
# These also name states, people and sectors.
_PERHAPS_STATISTIC = re.compile(
    r"^(?:s\.?d|std|sem?|var|media|m[ií]n(?:imum|imo)?|m[aá]x(?:imum|imo)?|highest|lowest|mode"
    r"|range|n|count|number|anzahl|nombre|aantal|antal|número|件数)\b",
    re.I,
)


def is_named(label: str) -> bool:
    """Whether the label is, or may be, that of a total or a statistic."""
    return _name_chance(label, np.array([], object)) < 1


def _name_chance(label: str, others: Texts) -> float:
    """A word that labels other rows too, as in `Below average`, is no sign."""
    plain = ANY_TOTAL.fullmatch(label) or STATISTIC.search(label)
    if not (word := plain or _PERHAPS_STATISTIC.search(label)):
        return 1
    if re.search(rf"(?i)\b{re.escape(word[0])}\b", "\n".join(others[-_RECENT:])):
        return 1
    return _PLAINLY_NAMED if plain else _PERHAPS_NAMED


def is_unusual_label(label: str, others: Texts) -> bool:
    """Whether it is blank, has no digit, or is long, unlike every other label."""
    others = others[-_RECENT:]
    if not label:
        return bool((others != "").all())
    if not re.search(r"\d", label) and all(re.search(r"\d", other) for other in others):
        return True
    return len(others) > 3 and 0 < max(map(len, others)) == min(map(len, others)) < len(label) - 2


def form_chance(label: str, others: Texts) -> float:
    """By the label's form alone. It is above 1 for `p9` below `p8`, which speaks for data."""
    if is_unusual_label(label, others):
        return APART
    forms = {re.sub(r"\d+", "0", other) for other in others[-_RECENT:]}
    return 1 / APART if label and re.sub(r"\d+", "0", label) in forms else 1


def last_decimal(values: Array) -> float:
    """The unit of the last digit that these numbers use, of at most 12."""
    values = values[~np.isnan(values)][-_RECENT:]
    top = math.floor(math.log10(abs(values).max(initial=1e-150))) if values.any() else 0
    units = 10.0 ** np.arange(top, top - 12, -1)
    steps = values / units[:, None]
    whole = (abs(steps - steps.round()) <= 1e-14 * abs(steps)).all(axis=1)
    return float(units[whole.argmax() if whole.any() else -1])


def _matches(value: float, others: Array, total: float, odd_label: bool) -> Iterator[float]:
    """For each statistic of the `others` that the value equals, how often a further row would."""
    others = others[~np.isnan(others)]
    if len(others) < 2:
        return
    n, sd, own = len(others), float(others.std(ddof=1)), last_decimal(np.array([value]))
    middle = median(others)
    statistics = [others.sum() / n, middle, sd, sd * math.sqrt(1 - 1 / n), sd**2, sd / math.sqrt(n)]
    miss = min(abs(value - statistic) for statistic in statistics)
    if min(miss, abs(value - total) - ROUNDING * abs(value)) > own and value != n:
        return
    grid, step = last_decimal(others), last_decimal(np.append(others, value))
    scale = max(sd, grid)
    # Student's t with 3 degrees of freedom allows for outliers.
    density = 0.37 / (1 + min(abs(value - middle) / scale, 1e50) ** 2 / 3) ** 2 / scale
    tolerance = 0.501 * (own if step < grid else step)
    chance = 2 * tolerance * density * (0.05 if step < min(grid, 1) else 1)
    ties = float((abs(others - value) <= tolerance).mean())
    is_total = abs(value - total) <= max(tolerance, ROUNDING * abs(value))
    if is_total and value and np.count_nonzero(others) > 1:
        outside = 0.1 if abs(value) > abs(others).max() else 1
        yield max(max(chance, 2 * abs(value - total) * density) * outside, ties)
    if miss <= tolerance:
        yield max(5 * chance, ties)
    if odd_label and value == n:
        yield max(0.04, ties)


def numbers_chance(values: Array, others: Array, totals: Array, odd_label: bool) -> float | None:
    """For a row's numbers, or None if none of them is a statistic of its column."""
    best = [
        min(_matches(value, column, total, odd_label), default=None)
        for value, column, total in zip(values.tolist(), others.T, totals.tolist(), strict=True)
        if not math.isnan(value)
    ]
    if all(chance is None for chance in best):
        return None
    # Columns are not independent, so many weak matches do not add up to a strong one.
    return math.prod(10 if chance is None else chance if chance < 0.05 else 1 for chance in best)


def row_chance(label: str, values: Array, labels: Texts, others: Array, totals: Array) -> float:
    """For a row below others, whose columns add up to `totals`."""
    name, form = _name_chance(label, labels), form_chance(label, labels)
    numbers = numbers_chance(values, others, totals, name < 1 or form < 1)
    if name < 1:
        least, most = np.fmin.reduce(others), np.fmax.reduce(others)
        extremes = np.isclose(values, [least, most, most - least], 1e-9, 0)
        matched = numbers is not None or extremes.any()
        return name * (min(numbers or 1, WEAK) if matched else _MISMATCH)
    if len(others) < 3:
        return _MISMATCH
    if form < 1 and not label:
        # The top rows of a longer list may end with the total of all.
        exceeds = (values > totals) & (totals > 0) & ~(others < 0).any(axis=0)
        return form * min(numbers or _MISMATCH, APART if exceeds.any() else _MISMATCH)
    if form < 1:
        return WEAK if numbers is None else form * min(numbers, _MISMATCH)
    return _MISMATCH if numbers is None or numbers > APART else form * numbers
