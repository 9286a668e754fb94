"""A plain linear model under each of its priors: its values, notes and steps."""

from collections.abc import Callable
from functools import partial
from itertools import compress

import numpy as np

from bayescli.commands.common import sampled
from bayescli.commands.common.models.fitted import Coefficients, Fitted, OtherPriors
from bayescli.commands.common.models.prior_notes import conflict_note
from bayescli.commands.common.models.summaries import conclusion_step
from bayescli.commands.common.normal_prior import normal_prior
from bayescli.commands.common.other_priors import WIDTHS
from bayescli.commands.common.prior_notes import PRIOR_OUTWEIGHS
from bayescli.core.linear import Fit, Summary, fit_flat, fit_g, fit_normal, fit_ridge
from bayescli.core.linear.lasso import LassoPosterior, fit_lasso
from bayescli.core.linear.summary import lengths
from bayescli.core.models.engines.exact import ExactPosterior
from bayescli.core.models.posterior import RegressionPosterior
from bayescli.inputs.formulas.reduced import RegressionRows
from bayescli.inputs.numbers import NamedList
from bayescli.inputs.sources import Sources
from bayescli.options.regress import Regressing
from bayescli.phrases import counted, from_log, listed, number, quoted
from bayescli.report import Cell

_LABELS = {
    "residual_sd": "estimated sd of the noise",
    "r_squared": "share of the variation explained",
    "lambda": "strength of the shrinkage",
    "g": "width of the prior",
    "log_bf10": "log Bayes factor against no slopes",
    "log_evidence": "log density of the data under the model",
}
_VAGUE = 1000  # a g-prior with the information of less than this share of one row


def _typed(values: NamedList[float] | None, absent: str, factor: float = 1.0) -> str:
    if values is None:
        return absent if factor == 1 else f"{number(factor**2)} * {absent}"
    each = [number(factor * value, 6) for value in values.values]
    if values.names:
        return f"[{','.join(map('='.join, zip(values.names, each, strict=True)))}]"
    return f"[{','.join(each)}]" if each[1:] else each[0]


def _lasso(summary: Summary, options: Regressing, lambda_: float | None) -> LassoPosterior:
    with sampled.watched_run(options) as run:
        scaled = not options.no_standardize
        return fit_lasso(summary, run, lambda_=lambda_, sigma=options.sigma, standardize=scaled)


def _under(
    data: RegressionRows,
    options: Regressing,
    sources: Sources,
    prior: str,
    lambda_: float | None = None,
    width: float = 1.0,
) -> tuple[str, Callable[[], RegressionPosterior]]:
    """The short name of a `prior` at some times its width, and the way to its posterior."""
    names, sigma = data.design.column_names, options.sigma
    fit: Callable[[], Fit]
    if prior == "lasso":
        lambda_ = lambda_ and lambda_ / width
        name = f"lasso, lambda {number(lambda_) if lambda_ else 'sampled'}"
        return name, partial(_lasso, data.summary, options, lambda_)
    if prior == "ridge":
        lambda_, scaled = lambda_ and lambda_ / width**2, not options.no_standardize
        name = f"ridge({number(lambda_) if lambda_ else options.hyper})"
        fit = partial(
            fit_ridge, data.summary, lambda_, options.hyper, standardize=scaled, sigma=sigma
        )
    elif prior == "normal":
        mean, root = normal_prior(options, names, sources)
        spread = _typed(options.prior_sd, str(options.prior_cov), width)
        name = f"normal({_typed(options.prior_mean, '0')},{spread})"
        fit = partial(fit_normal, data.summary, mean, width * root, sigma)
    elif prior == "g":
        g = (options.g or data.summary.n) * width**2
        name, fit = f"g = {number(g)}", lambda: fit_g(data.least_squares, g, sigma)
    else:
        name, fit = "flat", lambda: fit_flat(data.least_squares, sigma)
    return name, lambda: ExactPosterior(names, fit(), options.seed, options.draws)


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


def _constant_notes(summary: Summary, options: Regressing) -> list[str]:
    """On columns that only repeat the intercept."""
    names = list(compress(summary.basis.names[summary.slopes], summary.constant))
    if not (names and summary.has_intercept):
        return []
    if options.prior_name == "lasso":
        return [f"The data say nothing about {listed(names)}: constant in these rows."]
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


def _prior_notes(
    data: RegressionRows, fit: Fit, options: Regressing, sources: Sources
) -> list[str]:
    if fit.averaged_instead:
        return [
            "The evidence has no peak at a finite, positive lambda, so lambda was integrated out, "
            "as with --hyper full."
        ]
    if options.prior_name == "normal" and fit.noise.any():
        # A prior in raw units may suit most coefficients and still contradict one.
        names, posterior = data.design.column_names, fit.marginals
        mean, root = normal_prior(options, names, sources)
        sds = lengths(root.T)
        if note := conflict_note(names, (posterior.mean - mean) / sds, (posterior.sd / sds) ** 2):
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
    data: RegressionRows, fit: Fit, prior: str, options: Regressing, columns: Coefficients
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


def _lasso_steps(
    options: Regressing, summary: Summary, fit: LassoPosterior, columns: Coefficients
) -> list[str]:
    slopes = fit.map[summary.slopes]
    noise = "unknown, with the prior 1/sigma^2" if options.sigma is None else number(fit.sigma)
    strength = number(fit.lambda_)
    intercept = ", and the intercept is flat" if summary.has_intercept else ""
    if options.lambda_ is None:
        strength = f"given the prior 1/(1 + lambda)^2, and its posterior median is {strength}"
    return [
        f"Likelihood: each of the {counted(summary.n, 'row')} is normal about its fitted value. "
        f"The noise's sd, sigma, is {noise}.",
        f"Prior: each slope of a {'raw' if options.no_standardize else 'standardised'} column is "
        f"Laplace(0, sigma/lambda){intercept}. Here lambda is {strength}.",
        "Posterior: a Laplace prior is a normal one with a random variance, so a Gibbs sampler "
        "draws those variances, and then sigma and the slopes as in a ridge regression.",
        sampled.sampler_step(fit.mixed),
        f"Sparse estimate: map minimises RSS + {number(2 * fit.lambda_ * fit.sigma)} x the sum of "
        f"the absolute slopes, the factor being 2 lambda sigma. It keeps "
        f"{np.count_nonzero(slopes)} of {counted(len(slopes), 'slope')}; a posterior mean is never "
        "exactly zero. glmnet and scikit-learn divide RSS by 2n, so their penalty would be "
        f"{number(fit.lambda_ * fit.sigma / summary.n)} on the same columns.",
        conclusion_step(columns, options),
    ]


def fit_linear(data: RegressionRows, options: Regressing, sources: Sources) -> Fitted:
    """Under the prior that the options name. Only the lasso's posterior is sampled."""
    prior, under = options.prior_name, partial(_under, data, options, sources)
    name, solve = under(prior, options.lambda_)
    posterior, summary = solve(), data.summary
    if isinstance(posterior, LassoPosterior):
        lambda_, columns = posterior.lambda_, {"map": posterior.map}
        values: dict[str, Cell] = {} if options.sigma else {"residual_sd": posterior.sigma}
        values |= {"lambda": lambda_} | sampled.sampler_values(posterior.mixed)
        notes = list(sampled.sampler_notes(posterior.mixed))
        steps = partial(_lasso_steps, options, summary, posterior)
    else:
        assert isinstance(posterior, ExactPosterior)
        fit = posterior.fit
        lambda_ = fit.lambda_ if 0 < fit.lambda_ < np.inf else 1.0
        columns = {"se": fit.scales[:, 0]} if prior == "flat" else {}
        values, steps = _values(data, fit, options), partial(_steps, data, fit, name, options)
        notes = _noise_notes(data, fit) + _prior_notes(data, fit, options, sources)

    def other_priors() -> OtherPriors:
        """Half and twice the width, and flat. A flat prior is set against the two that shrink."""
        if prior == "flat":
            return {"unit-information": under("g"), "shrinking": under("ridge")}
        others = {case: under(prior, lambda_, width) for case, width in WIDTHS.items()}
        return others | {"reference": under("flat")}

    return Fitted(
        frame=data.frame,
        table=data.table,
        n=summary.n,
        posterior=posterior,
        is_linear=True,
        inputs={"prior": name}
        | ({"standardize": False} if options.no_standardize else {})
        | ({} if options.sigma is None else {"sigma": options.sigma}),
        values=values,
        labels=_LABELS,
        columns=columns,
        notes=_constant_notes(summary, options) + notes,
        steps=steps,
        other_priors=other_priors,
    )
