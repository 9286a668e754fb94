"""The labels, notes and worked steps of a regression."""

from collections.abc import Mapping
from itertools import compress
from typing import Any

import numpy as np

from bayescli.commands.common.linear_data import normal_prior
from bayescli.commands.common.models import coefficients
from bayescli.commands.common.models.linear_priors import Data
from bayescli.commands.common.models.prior_notes import conflict_note
from bayescli.commands.common.prior_notes import PRIOR_OUTWEIGHS
from bayescli.commands.common.summaries import interval_name
from bayescli.core.arrays import Array
from bayescli.core.linear import Fit, Summary
from bayescli.core.linear.summary import lengths
from bayescli.inputs.sources import Sources
from bayescli.options.regress import Regressing
from bayescli.phrases import counted, from_log, listed, number, quoted

LABELS = {
    "residual_sd": "estimated sd of the noise",
    "r_squared": "share of the variation explained",
    "lambda": "strength of the shrinkage",
    "g": "width of the prior",
    "log_bf10": "log Bayes factor against no slopes",
    "log_evidence": "log density of the data under the model",
}
_VAGUE = 1000  # a g-prior with the information of less than this share of one row


def model_inputs(prior: str, options: Regressing) -> dict[str, Any]:
    """The prior, and the settings that change the model."""
    inputs: dict[str, Any] = {"prior": prior}
    if options.no_standardize:
        inputs["standardize"] = False
    if options.sigma is not None:
        inputs["sigma"] = options.sigma
    return inputs


def constant_slopes(summary: Summary) -> list[str]:
    """The columns that only repeat the intercept."""
    names = compress(summary.basis.names[summary.slopes], summary.constant)
    return list(names) if summary.has_intercept else []


def _constant_notes(data: Data, options: Regressing) -> list[str]:
    if not (names := constant_slopes(data.summary)):
        return []
    scaled = options.prior_name == "ridge" and not options.no_standardize
    outcome = "is held at 0" if scaled else "comes from the prior"
    return [f"There is no variation in {listed(map(quoted, names), most=8)}: its slope {outcome}."]


def _noise_notes(data: Data, fit: Fit) -> list[str]:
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


def _conflict(data: Data, fit: Fit, options: Regressing, sources: Sources) -> str | None:
    """A prior in raw units may suit most coefficients and still contradict one."""
    if options.prior_name != "normal" or not fit.noise.any():
        return None
    mean, root = normal_prior(options, data.design.column_names, sources)
    sds, posterior = lengths(root.T), fit.marginals
    distances = (posterior.mean - mean) / sds
    return conflict_note(data.design.column_names, distances, (posterior.sd / sds) ** 2)


def _prior_notes(data: Data, fit: Fit, options: Regressing, sources: Sources) -> list[str]:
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


def notes(data: Data, fit: Fit, options: Regressing, sources: Sources) -> list[str]:
    """What is unusual about these data or this prior."""
    return [
        *_constant_notes(data, options),
        *_noise_notes(data, fit),
        *_prior_notes(data, fit, options, sources),
    ]


def _lambda_step(fit: Fit, options: Regressing) -> str:
    value = number(fit.lambda_)
    if options.lambda_ is not None:
        return f"lambda is {value}, as given"
    if len(fit.noise) > 1:
        return f"lambda^-1/2 is half-Cauchy(0,1) and is integrated out (median lambda {value})"
    if options.hyper == "map2":
        return f"lambda = {value} is the mode in log lambda, under a half-Cauchy on lambda^-1/2"
    return f"lambda = {value} gives the data their greatest evidence"


def _prior_step(data: Data, fit: Fit, name: str, options: Regressing) -> str:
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
    if np.isfinite(fit.log_evidence):
        return [
            f"Evidence: averaged over the prior, the data have the log density "
            f"{number(fit.log_evidence)}, with every constant included."
        ]
    return []


def steps(
    data: Data, fit: Fit, prior: str, columns: Mapping[str, Array], options: Regressing
) -> list[str]:
    """The derivation, with this fit's numbers."""
    names = data.design.column_names
    return [
        f"Likelihood: in each of {counted(data.summary.n, 'row')}, {data.design.response_name} is "
        f"normal with sd sigma about X b, where b holds {counted(len(names), 'coefficient')}: "
        f"{listed(names, most=8)}.",
        _prior_step(data, fit, prior, options),
        _posterior_step(fit, options),
        *_convention_steps(fit, options),
        f"Conclusion: each coefficient has its {interval_name(options)}, and "
        f"{coefficients.conclusion(columns)}.",
    ]
