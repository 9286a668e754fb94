"""The report that the one-parameter posteriors have in common."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from bayescli.commands.common.densities import density_chart
from bayescli.commands.common.observations import NormalSample
from bayescli.commands.common.other_priors import estimate_conclusion, other_priors, tail_conclusion
from bayescli.commands.common.prior_notes import mode_notes, prior_notes
from bayescli.commands.common.summaries import (
    asked_about,
    components_table,
    interval_name,
    interval_step,
    intervals_table,
    region_sentence,
    summary_labels,
    summary_values,
    tail_sentences,
)
from bayescli.commands.posterior._data import Observed
from bayescli.core._dispersion import Dispersion
from bayescli.core.arrays import Array
from bayescli.core.conjugate import Improper, OneParameterData, Update
from bayescli.core.distributions import Distribution, JointMixture, Mixture
from bayescli.errors import NoAnswerError
from bayescli.figures import Figure
from bayescli.options.common import Command
from bayescli.phrases import from_log, listed, number
from bayescli.report import Cell, Doubt, PriorCase, Report, Robustness, Rows, bounds_of

_LABELS = {
    "posterior": "can be the next --prior",
    "mle": "maximum likelihood estimate",
    "log_evidence": "log probability of the data under the prior",
}


def one_quantity(distribution: Any) -> Distribution:
    """The distribution itself, or the marginal of a joint one."""
    marginal: Distribution = (
        distribution if isinstance(distribution, Distribution) else distribution.marginal()
    )
    return marginal


def posterior_values(update: Update[Any], mle: Array, options: Command) -> dict[str, Array]:
    """The numbers that every posterior has. Vectorised."""
    values = summary_values(one_quantity(update.posterior), options)
    evidence = {} if np.isnan(update.log_evidence).all() else {"log_evidence": update.log_evidence}
    return values | {"mle": mle} | evidence


@dataclass(kw_only=True)
class Analysis:
    """What one posterior command knows about its data."""

    quantity: str
    data: dict[str, Any]
    prior: Any
    update: Callable[[Any], Update[Any]]
    mle: Array
    likelihood: Distribution | None  # scaled to be a density, if it can be
    references: Mapping[str, Any]  # other priors to try
    likelihood_step: str
    update_step: Callable[[Any], str]  # given a posterior that is not a mixture
    closed_form: bool = True
    values: dict[str, Cell] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)
    tables: dict[str, Rows] = field(default_factory=dict)


def analysis_of(
    observed: Observed[OneParameterData],
    prior: Any,
    references: Mapping[str, Any],
    update_step: Callable[[Any], str],
) -> Analysis:
    """The analysis of data about one unknown, under a conjugate prior."""
    data = observed.data
    return Analysis(
        quantity=observed.quantity,
        data=dict(observed.inputs),
        prior=prior,
        update=data.update,
        mle=data.mle,
        likelihood=None if np.isnan(data.mle) else data.scaled_likelihood(),
        references=references,
        likelihood_step=observed.in_words,
        update_step=update_step,
        values=dict(observed.values),
    )


def _prior_step(analysis: Analysis) -> str:
    prior = analysis.prior
    if isinstance(prior, Improper):
        return f"Prior: {prior}. It is improper, so it gives a posterior but no evidence."
    mean, sd = one_quantity(prior).mean, one_quantity(prior).sd
    return f"Prior: {prior}, with mean {number(mean)} and standard deviation {number(sd)}."


def _steps(analysis: Analysis, update: Update[Any], values: Mapping[str, Any]) -> list[str]:
    posterior = update.posterior
    if isinstance(posterior, Mixture | JointMixture):
        change = (
            "each component is updated by itself, and its weight is multiplied by how well it "
            f"predicted the data. They go from {listed(map(number, analysis.prior.weights))} "
            f"to {listed(map(number, posterior.weights))}."
        )
    else:
        change = analysis.update_step(posterior)
    steps = [
        f"Likelihood: {analysis.likelihood_step}",
        _prior_step(analysis),
        f"Posterior: prior times likelihood; {change}",
        f"Estimates: the posterior has mean {number(values['mean'])} and median "
        f"{number(values['median'])}. The likelihood alone peaks at {number(values['mle'])}.",
    ]
    if "log_evidence" in values:
        steps.append(
            f"Evidence: the likelihood averaged over the prior is {from_log(update.log_evidence)}. "
            "It includes the likelihood's constants, such as the binomial coefficient, which some "
            "books leave out."
        )
    return steps


def _robustness(analysis: Analysis, given: Mapping[str, Array], options: Command) -> Robustness:
    cases = []
    for name, prior in other_priors(analysis.prior, analysis.references).items():
        try:
            values = summary_values(one_quantity(analysis.update(prior).posterior), options)
        except NoAnswerError:
            continue  # a reference prior that is improper for these data is no alternative
        shown = {
            k: v for k, v in values.items() if k in ("mean", "lower", "upper") or k[:2] == "p_"
        }
        moved = estimate_conclusion(
            values["median"], given["median"], given["upper"] - given["lower"]
        )
        cases.append(PriorCase(name, str(prior), shown, listed(tail_conclusion(shown)) or moved))
    return Robustness(cases)


def sample_doubts(sample: NormalSample, sigma: float | None) -> list[Doubt]:
    """Those of its rows, and one if it varies clearly more than a `sigma` taken as known."""
    if sigma is None or sample.sd is None:
        return sample.doubts()
    ratio, spare = min(sample.sd / sigma, 1e100), sample.n - 1
    if not Dispersion.of_chi_square(spare * ratio**2, spare).matters:
        return sample.doubts()
    message = (
        f"The sample's sd ({number(sample.sd)}) is too large for a --sigma of {number(sigma)}, "
        "so the certainty is overstated."
    )
    return [Doubt("dispersion", message, {"sigma": None, "prior": None}), *sample.doubts()]


def posterior_report(analysis: Analysis, options: Command) -> Report:
    """Update the prior, and describe the result."""
    update = analysis.update(analysis.prior)
    posterior, likelihood = one_quantity(update.posterior), analysis.likelihood
    prior = None if isinstance(analysis.prior, Improper) else one_quantity(analysis.prior)
    values = posterior_values(update, analysis.mle, options)
    pieces = posterior.pieces(options.level, options.interval)
    written = str(update.posterior) if analysis.closed_form else None
    title = f"Posterior for a {analysis.quantity}"
    answers = tail_sentences(analysis.quantity, values, options)

    def figures() -> list[Figure]:
        others = {"prior": prior, "likelihood (scaled)": likelihood}
        guides = {label: other for label, other in others.items() if other is not None}
        curves = {"posterior": posterior}
        return [
            density_chart(title, analysis.quantity, curves, guides, pieces, interval_name(options))
        ]

    return Report(
        title=title,
        inputs={**analysis.data, "prior": str(analysis.prior), **asked_about(options)},
        values={"posterior": written, **values, **analysis.values},
        labels=(
            _LABELS
            if written
            else _LABELS | {"posterior": "integrated numerically, so it has no formula"}
        )
        | summary_labels(options)
        | analysis.labels,
        tables={"intervals": intervals_table(posterior, pieces)}
        | components_table(update.posterior)
        | analysis.tables,
        meaning=" ".join([*answers, region_sentence(analysis.quantity, pieces, options.level)]),
        bounds=bounds_of(posterior.support) | ({"mle": likelihood.support} if likelihood else {}),
        notes=prior_notes(prior, posterior, likelihood) + mode_notes(posterior, values),
        steps=lambda: [*_steps(analysis, update, values), interval_step(pieces, options)],
        figures=figures,
        robustness=lambda: _robustness(analysis, values, options),
    )
