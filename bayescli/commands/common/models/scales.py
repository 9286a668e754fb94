"""What "the expected response" is for a model, as a function of eta and in words."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.models.averages import Expectation, back_transformed
from bayescli.core.models.families.base import Location
from bayescli.core.models.families.gaussian import Gaussian
from bayescli.inputs import numbers
from bayescli.inputs.arithmetic.expressions import Expression
from bayescli.inputs.formulas.frame import Frame
from bayescli.phrases import number

_LOGS_OF_BASES = {"log": 1.0, "log1p": 1.0, "log2": math.log(2), "log10": math.log(10)}


@dataclass(frozen=True)
class Scale:
    """`subject` reads like `expected weight`. Without an `expectation`, it is eta itself.

    Labels have an output for each of their `categories`, and `scores` if they are in order.
    """

    subject: str
    expectation: Expectation | None
    categories: Sequence[str] = ("",)
    highest: str = ""
    scores: Array | None = None
    of_response: Callable[[Array], Array] | None = None  # puts the model's response on this scale
    bounded: bool = False
    step: str = ""
    note: str = ""
    until: float | None = None  # of a restricted mean

    @property
    def stated(self) -> str:
        """The subject of a sentence, which has room for only the highest category."""
        return self.highest or self.subject


def log_of_base(response: Expression) -> float | None:
    """For a response that is a logarithm."""
    return _LOGS_OF_BASES.get(response.operation)


def _single(function: Callable[..., Array]) -> Expectation:
    return lambda *values: function(*values)[None]


def _only_rescaled(expression: Expression) -> bool:
    """Whether it is sums, products and quotients, which a reader takes as a response of its own."""
    parts = expression.parts
    reciprocal = expression.operation == "/" and not parts[0].columns
    plain = expression.operation in ("+", "-", "*", "/", "negative") and not reciprocal
    return (
        expression.is_column
        or not expression.columns
        or (plain and all(map(_only_rescaled, parts)))
    )


def _untransformed(frame: Frame, response: Expression) -> Scale:
    """The response inside a logarithm or a square root."""
    inner, shift = response.parts[0], float(response.operation == "log1p")
    if inner.operation == "+":
        inner, *constant = sorted(inner.parts, key=lambda part: not part.columns)
        if constant[0].columns:
            inner = response.parts[0]
        else:
            shift += float(constant[0].evaluate({}))
    base, name = log_of_base(response), inner.written()
    normal = isinstance(frame.family, Gaussian)
    noisy = normal and frame.size is None
    expectation = back_transformed(base, shift, noisy)
    typed = frame.design.response_name
    back = "eta^2" if base is None else "exp(eta)" if base == 1 else f"{math.exp(base):g}^eta"
    if noisy:
        more = "plus sigma^2" if base is None else "times exp(sigma^2/2)"
        more = more if base in (None, 1) else f"times exp(({base:.4g} sigma)^2/2)"
        how = f"{back} {more}, the mean under normal noise"
    elif normal:
        how = f"{back}, since the known errors are no part of the true value"
    else:
        how = f"{back}, its median, since tails this heavy need not leave it a finite mean"
    less = f", less {shift:g}" if shift else ""
    note = f"The model is of {typed}, but the effects are on {name} itself: {how}{less}."
    return Scale(
        f"{'expected' if normal else 'median'} {name}",
        expectation,
        of_response=lambda y: expectation(y, 0 * y)[0],
        note=note,
    )


def lifetime_scale(frame: Frame, followed: float, until: float | None, at: float | None) -> Scale:
    """The chance of lasting past `at`, or the mean up to `until`, or else up to `followed`."""
    name, time = frame.design.response_name, at or until or followed
    note = (
        f"Not every level was followed past {name} = {number(followed, 6)}, so the answer at "
        f"{number(time, 6)} rests on the family's shape beyond the data."
    )
    note = note if time > followed else ""
    if at is not None:
        subject = f"chance of lasting past {name} = {number(at, 6)}"
        return Scale(
            subject,
            _single(lambda *values: 1 - frame.family.cdf(floats(at), *values)),
            bounded=True,
            note=note,
        )
    subject = f"mean {name} up to {number(time, 6)}"
    step = "That is the restricted mean, the area under the survival curve as far as that time."
    expectation = _single(partial(frame.family.restricted_mean, time))
    return Scale(subject, expectation, bounded=True, step=step, note=note, until=time)


def scores_of(frame: Frame) -> Array | None:
    """Ranks count as their labels if those are ascending numbers, and else as 1, 2, 3."""
    if not frame.ranks:
        return None
    values = floats([numbers.real(r) if numbers.is_number(r) else np.nan for r in frame.ranks])
    return values if (np.diff(values) > 0).all() else np.arange(1.0, len(values) + 1)


def scale_of(frame: Frame) -> Scale:
    """Per trial or unit of exposure, and on the scale of the data as far as that can be had."""
    family, design = frame.family, frame.design
    name, response = design.response_name, design.model.response.expression
    if frame.ranks:
        scale = Scale(f"probability of each {name}", family.shares, frame.ranks, bounded=True)
        highest = f"probability of {name} = {frame.ranks[-1]}"
        return replace(scale, highest=highest, scores=scores_of(frame)) if family.ordered else scale
    scale = Scale(f"expected {name}", _single(family.mean), of_response=floats)
    if family.takes == "trials" and frame.size is None:
        return replace(scale, subject=f"probability of {name} = {design.positive}", bounded=True)
    if family.takes == "trials":
        step = f"A row counts once for each of its {frame.size}."
        return replace(
            scale, subject=f"rate of {name} out of {frame.size}", bounded=True, step=step
        )
    if family.support.upper == 1:
        return replace(scale, bounded=True)
    if family.takes == "exposure" and frame.size is not None:
        step = f"A row counts in proportion to its {frame.size}."
        return replace(scale, subject=f"expected {name} per unit of {frame.size}", step=step)
    centred = isinstance(family, Location)
    if centred and (log_of_base(response) or response.operation == "sqrt"):
        return _untransformed(frame, response)
    scale = replace(scale, expectation=None) if centred else scale
    if _only_rescaled(response):
        return scale
    note = (
        f"The effects are on {name}, which is not undone: only a logarithm or a square root with "
        "symmetric noise is."
    )
    return replace(scale, note=note)
