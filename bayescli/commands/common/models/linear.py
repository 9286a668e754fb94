"""A linear model whose posterior needs no sampling: its priors, values, notes and steps."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from itertools import compress
from typing import Any

import numpy as np

from bayescli.commands.common.models.fitted import Alternative, Fitted
from bayescli.commands.common.models.prior_notes import conflict_note
from bayescli.commands.common.models.summaries import conclusion_step
from bayescli.commands.common.normal_prior import normal_prior
from bayescli.commands.common.other_priors import WIDTHS
from bayescli.commands.common.prior_notes import PRIOR_OUTWEIGHS
from bayescli.core.arrays import Array
from bayescli.core.linear import Fit, Summary, fit_flat, fit_g, fit_normal, fit_ridge
from bayescli.core.linear.summary import lengths
from bayescli.core.models.engines.exact import ExactPosterior
from bayescli.inputs.formulas.reduced import RegressionRows
from bayescli.inputs.numbers import NamedList
from bayescli.inputs.sources import Sources
from bayescli.options.regress import Regressing
from bayescli.phrases import counted, from_log, listed, number, quoted
from bayescli.report import Cell

LABELS = {
    "residual_sd": "estimated sd of the noise",
    "r_squared": "share of the variation explained",
    "lambda": "strength of the shrinkage",
    "g": "width of the prior",
    "log_bf10": "log Bayes factor against no slopes",
    "log_evidence": "log density of the data under the model",
}
_VAGUE = 1000  # a g-prior with the information of less than this share of one row


@dataclass(frozen=True)
class LinearPrior:
    """A prior's short name, and the way to its posterior."""

    name: str
    fit: Callable[[], Fit]


def _flat(data: RegressionRows, options: Regressing) -> LinearPrior:
    return LinearPrior("flat", lambda: fit_flat(data.least_squares, options.sigma))


def _g(data: RegressionRows, options: Regressing, width: float = 1.0) -> LinearPrior:
    g = (options.g or data.summary.n) * width**2
    return LinearPrior(f"g = {number(g)}", lambda: fit_g(data.least_squares, g, options.sigma))


def _ridge(data: RegressionRows, options: Regressing, lambda_: float | None) -> LinearPrior:
    def fit() -> Fit:
        scaled = not options.no_standardize
        return fit_ridge(
            data.summary, lambda_, options.hyper, standardize=scaled, sigma=options.sigma
        )

    return LinearPrior(f"ridge({number(lambda_) if lambda_ else options.hyper})", fit)


def _typed(values: NamedList[float] | None, absent: str, factor: float = 1.0) -> str:
    if values is None:
        return absent if factor == 1 else f"{number(factor**2)} * {absent}"
    each = [number(factor * value, 6) for value in values.values]
    if values.names:
        return f"[{','.join(map('='.join, zip(values.names, each, strict=True)))}]"
    return f"[{','.join(each)}]" if each[1:] else each[0]


def _normal(
    data: RegressionRows, options: Regressing, sources: Sources, width: float = 1.0
) -> LinearPrior:
    mean, root = normal_prior(options, data.design.column_names, sources)
    spread = _typed(options.prior_sd, str(options.prior_cov), width)
    name = f"normal({_typed(options.prior_mean, '0')},{spread})"
    return LinearPrior(name, lambda: fit_normal(data.summary, mean, width * root, options.sigma))


def _chosen_prior(data: RegressionRows, options: Regressing, sources: Sources) -> LinearPrior:
    """The prior in use."""
    if options.prior_name == "normal":
        return _normal(data, options, sources)
    if options.prior_name == "ridge":
        return _ridge(data, options, options.lambda_)
    return _g(data, options) if options.prior_name == "g" else _flat(data, options)


def _other_priors(
    data: RegressionRows, options: Regressing, sources: Sources, given: Fit
) -> dict[str, LinearPrior]:
    """Half and twice the width, and flat. A flat prior is set against the two that shrink."""
    if options.prior_name == "flat":
        return {"unit-information": _g(data, options), "shrinking": _ridge(data, options, None)}
    lambda_ = given.lambda_ if 0 < given.lambda_ < np.inf else 1.0
    widened: dict[str, Callable[[float], LinearPrior]] = {
        "g": lambda width: _g(data, options, width),
        "ridge": lambda width: _ridge(data, options, lambda_ / width**2),
        "normal": lambda width: _normal(data, options, sources, width),
    }
    others = {case: widened[options.prior_name](width) for case, width in WIDTHS.items()}
    return others | {"reference": _flat(data, options)}


def model_inputs(prior: str, options: Regressing) -> dict[str, Any]:
    """The prior, and the settings that change the model."""
    inputs: dict[str, Any] = {"prior": prior}
    if options.no_standardize:
        inputs["standardize"] = False
    if options.sigma is not None:
        inputs["sigma"] = options.sigma
    return inputs


def _values(data: RegressionRows, fit: Fit, options: Regressing) -> dict[str, Cell]:
    if options.prior_name == "flat":
        solution = data.least_squares
        return {"residual_sd": solution.residual_sd, "r_squared": solution.r_squared}
    values: dict[str, Cell] = {"residual_sd": fit.sigma} if options.sigma is None else {}
    if options.prior_name == "normal":
        return values | ({} if options.sigma is None else {"log_evidence": fit.log_evidence})
    if options.prior_name == "ridge":
        return values | {"lambda": fit.lambda_, "log_bf10": fit.log_bf10}
    return values | {"g": options.g or data.summary.n, "log_bf10": fit.log_bf10}


def constant_slopes(summary: Summary) -> list[str]:
    """The columns that only repeat the intercept."""
    names = compress(summary.basis.names[summary.slopes], summary.constant)
    return list(names) if summary.has_intercept else []


def _constant_notes(data: RegressionRows, options: Regressing) -> list[str]:
    if not (names := constant_slopes(data.summary)):
        return []
    scaled = options.prior_name == "ridge" and not options.no_standardize
    outcome = "is held at 0" if scaled else "comes from the prior"
    return [f"There is no variation in {listed(map(quoted, names), most=8)}: its slope {outcome}."]


def _noise_notes(data: RegressionRows, fit: Fit) -> list[str]:
    if not fit.noise.any():
        constant = not data.summary.centred[:, -1].any()
        cause = "The response never varies" if constant else "The model fits every row exactly"
        return [f"{cause}, so every sd is 0. Check that the response is the column you meant."]
    if fit.df <= 2:
        lacking = "sd" if fit.df == 2 else "mean and no sd"
        return [
            f"With {counted(fit.df, 'degree')} of freedom the posterior's tails are so heavy that "
            f"it has no {lacking}. Use the intervals, and add rows if you can."
        ]
    return []


def _conflict(data: RegressionRows, fit: Fit, options: Regressing, sources: Sources) -> str | None:
    """A prior in raw units may suit most coefficients and still contradict one."""
    if options.prior_name != "normal" or not fit.noise.any():
        return None
    mean, root = normal_prior(options, data.design.column_names, sources)
    sds, posterior = lengths(root.T), fit.marginals
    distances = (posterior.mean - mean) / sds
    return conflict_note(data.design.column_names, distances, (posterior.sd / sds) ** 2)


def _prior_notes(
    data: RegressionRows, fit: Fit, options: Regressing, sources: Sources
) -> list[str]:
    if fit.averaged_instead:
        return [
            "The evidence has no peak at a finite, positive lambda, so lambda was integrated out, "
            "as with --hyper full."
        ]
    if note := _conflict(data, fit, options, sources):
        return [note]
    if fit.conflict and fit.noise.any():
        return [
            "The prior is at odds with the data: the coefficients lie much further out than it "
            "expects. See --robustness."
        ]
    if fit.data_share < 0.5:
        return [PRIOR_OUTWEIGHS]
    n = data.summary.n
    if (options.g or 0) > _VAGUE * n or (options.lambda_ or 1) < 1 / _VAGUE:
        return [
            "The prior is very vague, which lowers log_bf10 whatever the data say. "
            "Do not read it as evidence against the slopes."
        ]
    return []


def _lambda_step(fit: Fit, options: Regressing) -> str:
    value = number(fit.lambda_)
    if options.lambda_ is not None:
        return f"lambda is {value}, as given"
    if len(fit.noise) > 1:
        return f"lambda^-1/2 is half-Cauchy(0,1) and is integrated out (median lambda {value})"
    if options.hyper == "map2":
        return f"lambda = {value} is the mode in log lambda, under a half-Cauchy on lambda^-1/2"
    return f"lambda = {value} gives the data their greatest evidence"


def _prior_step(data: RegressionRows, fit: Fit, name: str, options: Regressing) -> str:
    columns = "raw columns" if options.no_standardize else "columns scaled by their sample sd"
    flat = "the intercept is flat; " if data.design.has_intercept else ""
    belief = {
        "flat": "every value of each coefficient is equally likely",
        "g": f"{flat}the slopes are normal(0, g sigma^2 (X'X)^-1), with {name}",
        "ridge": f"{flat}on {columns}, each slope is normal with mean 0 and variance "
        f"sigma^2/lambda; {_lambda_step(fit, options)}",
        "normal": f"the coefficients are {name} in raw units, whatever sigma is",
    }[options.prior_name]
    noise = "p(sigma^2) is proportional to 1/sigma^2"
    if options.sigma is not None:
        noise = f"sigma is known to be {number(options.sigma)}"
    return f"Prior: {belief}; and {noise}."


def _posterior_step(fit: Fit, options: Regressing) -> str:
    centre = {
        "flat": "the least-squares solution (X'X)^-1 X'y",
        "g": f"least squares, with the slopes times g/(1+g) = {number(fit.data_share)}",
        "ridge": "(X'X + lambda I)^-1 X'y",
        "normal": "the average of the prior mean and least squares, weighted by their precisions",
    }[options.prior_name]
    shape = "normal"
    if np.isfinite(fit.df):
        shape = f"Student-t with {counted(fit.df, 'degree')} of freedom"
    text = f"the coefficients are {shape}, centred on {centre}"
    if len(fit.noise) > 1:
        over = "lambda" if options.prior_name == "ridge" else "sigma"
        text = f"for each {over}, {text}; {len(fit.noise)} values of {over} are averaged over"
    noise = "" if options.sigma else f" The noise has a scale of {number(fit.sigma)}."
    return f"Posterior: {text}.{noise}"


def _convention_steps(fit: Fit, options: Regressing) -> list[str]:
    if options.prior_name == "flat":
        stretch = "sd exceeds se by sqrt(df/(df-2)), the spread of a t. "
        stretch = stretch if options.sigma is None else ""
        return [
            f"Conventions: {stretch}Each credible interval has the same ends as the classical "
            "confidence interval, but is a probability for the coefficient given these data."
        ]
    if np.isfinite(fit.log_bf10):
        return [
            f"Evidence: the data are {from_log(fit.log_bf10)} times as probable under this model "
            f"as with no slopes; log_bf10 = {number(fit.log_bf10)} is the natural logarithm."
        ]
    if options.sigma is not None and np.isfinite(fit.log_evidence):
        return [
            f"Evidence: averaged over the prior, the data have the log density "
            f"{number(fit.log_evidence)}, with every constant included."
        ]
    return []


def _steps(
    data: RegressionRows, fit: Fit, prior: str, columns: Mapping[str, Array], options: Regressing
) -> list[str]:
    names = data.design.column_names
    return [
        f"Likelihood: in each of {counted(data.summary.n, 'row')}, {data.design.response_name} is "
        f"normal with sd sigma about X b, where b holds {counted(len(names), 'coefficient')}: "
        f"{listed(names, most=8)}.",
        _prior_step(data, fit, prior, options),
        _posterior_step(fit, options),
        *_convention_steps(fit, options),
        conclusion_step(columns, options),
    ]


def fit_exact(data: RegressionRows, options: Regressing, sources: Sources) -> Fitted:
    """Under the prior that the options name."""
    prior = _chosen_prior(data, options, sources)

    def posterior(under: LinearPrior) -> ExactPosterior:
        return ExactPosterior(data.design.column_names, under.fit(), options.seed, options.draws)

    def alternatives() -> Iterator[Alternative]:
        yield Alternative("as given", prior.name)
        for case, other in _other_priors(data, options, sources, given.fit).items():
            yield Alternative(case, other.name, partial(posterior, other))

    given = posterior(prior)
    return Fitted(
        frame=data.frame,
        table=data.table,
        n=data.summary.n,
        posterior=given,
        is_linear=True,
        inputs=model_inputs(prior.name, options),
        values=_values(data, given.fit, options),
        labels=LABELS,
        columns={"se": given.fit.scales[:, 0]} if options.prior_name == "flat" else {},
        notes=[
            *_constant_notes(data, options),
            *_noise_notes(data, given.fit),
            *_prior_notes(data, given.fit, options, sources),
        ],
        steps=lambda columns: _steps(data, given.fit, prior.name, columns, options),
        alternatives=alternatives,
    )
