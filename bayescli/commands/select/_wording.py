"""What `select` says and draws."""

from collections.abc import Sequence

import numpy as np

from bayescli.commands.common.candidates import Candidate
from bayescli.commands.common.sampled import FEW_EFFECTIVE
from bayescli.commands.select._priors import Priors
from bayescli.commands.select._weighing import Selection
from bayescli.core.selection.averaging import SavedAverage
from bayescli.core.selection.likelihood import independent_least_squares
from bayescli.core.selection.subsets import GPrior, RidgePrior
from bayescli.figures import Bars, Figure
from bayescli.phrases import counted, from_log, listed, number, percent, quoted

_MOST_BARS = 40
_NEARLY_ALL = 0.999
_VAGUE = 1000  # times the larger of the two usual values of g


def meaning(selection: Selection) -> str:
    """The best model, and the terms that are more likely in than out."""
    chance, name = selection.probabilities[0], quoted(selection.models[0], 120)
    among = counted(selection.count, "model") + (" tried" if selection.search else "")
    best = f"Of {among}, {name} is the most probable"
    best += "" if np.isnan(chance) else f", at {percent(chance)}"
    if selection.method == "listed":
        return f"{best}."
    likely = listed((name for name, chance in selection.terms.items() if chance > 0.5), most=12)
    return f"{best}. More likely in the model than not: {likely or 'no term'}."


def _evidence_step(priors: Priors) -> str:
    prior, options = priors.coefficients, priors.options
    if options.family != "gaussian":
        return (
            "the Laplace approximation integrates the coefficients out: likelihood times prior at "
            "the mode, times the volume of the normal curve there"
        )
    if isinstance(prior, GPrior) and options.sigma is None:
        return (
            "with k slopes that explain the share R2 of the variation, the Bayes factor is "
            "(1+g)^((m-k)/2) / (1 + g (1-R2))^(m/2), where m is the rows less any intercept"
        )
    noise = "" if options.sigma else ", and so is the noise's variance under the prior 1/variance"
    step = f"the coefficients are integrated out exactly{noise}"
    tuned = isinstance(prior, RidgePrior) and prior.lambda_ is None
    return f"{step}. Each model has its own lambda" if tuned else step


def _method_step(selection: Selection) -> str:
    if selection.search is None:
        return f"evidence times prior, divided by its sum over all {selection.count:,} models"
    chains, length, _ = selection.search.drawn.shape
    return (
        f"{counted(chains, 'chain')} of Gibbs sampling drew {length:,} models each, in proportion "
        f"to evidence times prior (R-hat {selection.search.rhat_max:.3f})"
    )


def steps(selection: Selection, priors: Priors, n: int, log_bf10: float) -> list[str]:
    """From the prior to the averaged coefficients."""
    shares = "every model" if priors.models == "uniform" else "every size of model"
    likeliest = sorted(selection.terms.items(), key=lambda item: -item[1])[:3]
    examples = listed(f"{number(chance)} for {name}" for name, chance in likeliest)
    return [
        f"Likelihood: each model is a {priors.options.family} regression on the same {n:,} rows.",
        f"Prior: {shares} is equally likely beforehand. Within a model, the prior is: {priors}.",
        f"Evidence: {_evidence_step(priors)}. Against the model without terms, "
        f"{quoted(selection.models[0], 120)} has Bayes factor {from_log(log_bf10)}, "
        f"whose natural log, log_bf10, is {number(log_bf10)}. BIC is about -2 times a log "
        "evidence: it has the other sign, and a factor of two.",
        f"Posterior: {_method_step(selection)}. {meaning(selection)}",
        "Averaging: a term's inclusion is the total probability of the models that have it"
        f"{f': {examples}' if examples else ''}. "
        "Its mean and sd count it as 0 in the others, and so include the doubt about the model.",
        "Check: loo adds up the log density of each row as predicted from all the other rows. "
        "Higher is better. It depends little on the prior, and often favours larger models.",
    ]


def figures(selection: Selection) -> list[Figure]:
    """The probabilities of the models, and of the terms."""
    chosen = set(sorted(selection.terms, key=lambda name: -selection.terms[name])[:_MOST_BARS])
    terms = {name: chance for name, chance in selection.terms.items() if name in chosen}
    labels = [name.partition(" ~ ")[2] or name for name in selection.models[:_MOST_BARS]]
    drawn = [
        Bars("Model probabilities", "probability", labels, selection.probabilities[:_MOST_BARS]),
        Bars("Inclusion probabilities", "probability", list(terms), list(terms.values())),
    ]
    return [bars for bars in drawn if np.isfinite(bars.values).any()]


def search_notes(selection: Selection, asked_for: bool) -> list[str]:
    """That the answer comes from MCMC, and how far to trust it."""
    search = selection.search
    if search is None:
        return []
    opening = "The models" if asked_for else "The models are too many to visit, so they"
    notes = [
        f"{opening} were searched by MCMC. Inclusion probabilities are estimates, with standard "
        f"errors up to {number(search.mcse.max(), 2)}, and a better model may have been missed."
    ]
    if search.ess_min < FEW_EFFECTIVE:
        notes.append(f"The effective sample size is only {search.ess_min:.0f}. Use more --draws.")
    if np.isnan(selection.probabilities[0]):
        notes.append("The probability is spread over too many models to estimate that of any one.")
    return notes


def prior_notes(priors: Priors, n: int) -> list[str]:
    """A vague prior hands the comparison to the smallest model, and a tuned one to larger ones."""
    prior = priors.coefficients
    if isinstance(prior, GPrior) and prior.g > _VAGUE * max(n, len(priors.names) ** 2):
        return ["So vague a prior favours small models whatever the data say. See --robustness."]
    if isinstance(prior, RidgePrior) and prior.lambda_ is None and prior.hyper != "full":
        return [
            "Each model is scored at the lambda that suits it best, which overstates its evidence "
            "and finds predictors even in noise. Use --hyper full, which averages over lambda."
        ]
    return []


def data_notes(models: Sequence[Candidate], selection: Selection) -> list[str]:
    """Fits that are too good to be true, and rows too few for a standard deviation."""
    if models[0].family != "gaussian":
        return []
    solutions = {quoted(m.name): independent_least_squares(m.summary, m.dependence) for m in models}
    exact = [name for name, fit in solutions.items() if fit.df and not fit.residual]
    notes = []
    if exact:
        notes.append(
            f"An exact fit, by {listed(exact, most=3)}: only the prior keeps the evidence finite. "
            "Check that no term was computed from the response."
        )
    if np.isnan(selection.moments.noise_variance):
        notes.append("With so few rows the coefficients have no finite sd. Add rows, or --sigma.")
    return notes


def saved_notes(kept: SavedAverage) -> list[str]:
    """Which models were saved as draws, and what share of the probability they hold, if not all."""
    parts, notes = kept.predictor.parts, []
    if drawn := sum(part.means.size > 0 and not part.axes.size for part in parts):
        notes.append(
            f"The normal approximation is poor for {counted(drawn, 'model')}, as with few events, "
            "so the saved file has draws from the posterior itself. The evidence, means and sds "
            "shown here still rest on that approximation."
        )
    held = (
        f"The saved file has the {counted(kept.models, 'most probable model')}, with "
        f"{percent(kept.share)} of the probability."
    )
    if len(parts) > kept.models:
        notes.append(
            f"{held} One more component stands in for the rest, with their mean and spread, so "
            "the predicted intervals are approximate."
        )
    elif drawn and kept.share < _NEARLY_ALL:
        notes.append(f"{held} The rest are left out, so the predictions are approximate.")
    return notes
