"""A linear model whose posterior needs no sampling."""

from collections.abc import Iterator
from functools import partial

from bayescli.commands.common.models.fitted import Alternative, Fitted
from bayescli.commands.common.models.linear_priors import Data, Prior, chosen_prior, other_priors
from bayescli.commands.common.models.linear_words import LABELS, model_inputs, notes, steps
from bayescli.core.linear import Fit
from bayescli.core.models.engines.exact import ExactPosterior
from bayescli.inputs.sources import Sources
from bayescli.options.regress import Regressing
from bayescli.report import Cell


def _values(data: Data, fit: Fit, options: Regressing) -> dict[str, Cell]:
    if options.prior_name == "flat":
        solution = data.least_squares
        return {"residual_sd": solution.residual_sd, "r_squared": solution.r_squared}
    values: dict[str, Cell] = {"residual_sd": fit.sigma} if options.sigma is None else {}
    if options.prior_name == "normal":
        return values | ({} if options.sigma is None else {"log_evidence": fit.log_evidence})
    if options.prior_name == "ridge":
        return values | {"lambda": fit.lambda_, "log_bf10": fit.log_bf10}
    return values | {"g": options.g or data.summary.n, "log_bf10": fit.log_bf10}


def fit_exact(data: Data, options: Regressing, sources: Sources) -> Fitted:
    """Under the prior that the options name."""
    prior = chosen_prior(data, options, sources)

    def posterior(under: Prior) -> ExactPosterior:
        return ExactPosterior(data.design.column_names, under.fit(), options.seed, options.draws)

    def alternatives() -> Iterator[Alternative]:
        yield Alternative("as given", prior.name)
        for case, other in other_priors(data, options, sources, given.fit).items():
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
        notes=notes(data, given.fit, options, sources),
        steps=lambda columns: steps(data, given.fit, prior.name, columns, options),
        alternatives=alternatives,
    )
