"""The prior that the options ask for, and the others that `--robustness` tries."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayescli.commands.common.linear_data import exact_least_squares, normal_prior, summarise
from bayescli.commands.common.other_priors import WIDTH_FACTOR
from bayescli.core.linear import Fit, LeastSquares, Summary, fit_flat, fit_g, fit_normal, fit_ridge
from bayescli.inputs.arithmetic.expressions import Expression
from bayescli.inputs.formulas import Design
from bayescli.inputs.formulas.frame import Frame
from bayescli.inputs.numbers import NamedList
from bayescli.inputs.sources import Sources
from bayescli.inputs.tables import Table
from bayescli.options.regress import Regressing
from bayescli.phrases import number

_WIDTHS = {"narrower": 1 / WIDTH_FACTOR, "wider": WIDTH_FACTOR}


@dataclass(frozen=True)
class Data:
    """The rows of one regression, and what has been made of them."""

    frame: Frame
    table: Table

    @cached_property
    def _without_offsets(self) -> Frame:
        design, response = self.frame.design, self.frame.design.model.response
        if not self.frame.offsets:
            return self.frame
        for offset in self.frame.offsets:
            response = replace(response, expression=Expression("-", (response.expression, offset)))
        design = replace(design, model=replace(design.model, response=response))
        return replace(self.frame, design=design, offsets=())

    @property
    def design(self) -> Design:
        """With any offsets taken off the response."""
        return self._without_offsets.design

    @cached_property
    def summary(self) -> Summary:
        """From one pass over the table."""
        return summarise(self._without_offsets, self.table)

    @cached_property
    def least_squares(self) -> LeastSquares:
        """Worked out only for the priors that need it, since collinear columns have none."""
        return exact_least_squares(self._without_offsets, self.summary, self.table)


@dataclass(frozen=True)
class Prior:
    """A prior's short name, and the way to its posterior."""

    name: str
    fit: Callable[[], Fit]


def _flat(data: Data, options: Regressing) -> Prior:
    return Prior("flat", lambda: fit_flat(data.least_squares, options.sigma))


def _g(data: Data, options: Regressing, width: float = 1.0) -> Prior:
    g = (options.g or data.summary.n) * width**2
    return Prior(f"g = {number(g)}", lambda: fit_g(data.least_squares, g, options.sigma))


def _ridge(data: Data, options: Regressing, lambda_: float | None) -> Prior:
    def fit() -> Fit:
        scaled = not options.no_standardize
        return fit_ridge(
            data.summary, lambda_, options.hyper, standardize=scaled, sigma=options.sigma
        )

    return Prior(f"ridge({number(lambda_) if lambda_ else options.hyper})", fit)


def _typed(values: NamedList[float] | None, absent: str, factor: float = 1.0) -> str:
    if values is None:
        return absent if factor == 1 else f"{number(factor**2)} * {absent}"
    each = [number(factor * value, 6) for value in values.values]
    if values.names:
        return f"[{','.join(map('='.join, zip(values.names, each, strict=True)))}]"
    return f"[{','.join(each)}]" if each[1:] else each[0]


def _normal(data: Data, options: Regressing, sources: Sources, width: float = 1.0) -> Prior:
    mean, root = normal_prior(options, data.design.column_names, sources)
    spread = _typed(options.prior_sd, str(options.prior_cov), width)
    name = f"normal({_typed(options.prior_mean, '0')},{spread})"
    return Prior(name, lambda: fit_normal(data.summary, mean, width * root, options.sigma))


def chosen_prior(data: Data, options: Regressing, sources: Sources) -> Prior:
    """The prior in use."""
    if options.prior_name == "normal":
        return _normal(data, options, sources)
    if options.prior_name == "ridge":
        return _ridge(data, options, options.lambda_)
    return _g(data, options) if options.prior_name == "g" else _flat(data, options)


def other_priors(data: Data, options: Regressing, sources: Sources, given: Fit) -> dict[str, Prior]:
    """Half and twice the width, and flat. A flat prior is set against the two that shrink."""
    if options.prior_name == "flat":
        return {"unit-information": _g(data, options), "shrinking": _ridge(data, options, None)}
    lambda_ = given.lambda_ if 0 < given.lambda_ < np.inf else 1.0
    widened: dict[str, Callable[[float], Prior]] = {
        "g": lambda width: _g(data, options, width),
        "ridge": lambda width: _ridge(data, options, lambda_ / width**2),
        "normal": lambda width: _normal(data, options, sources, width),
    }
    others = {case: widened[options.prior_name](width) for case, width in _WIDTHS.items()}
    return others | {"reference": _flat(data, options)}
