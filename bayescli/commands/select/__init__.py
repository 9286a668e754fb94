"""`bayescli select`."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from bayescli.commands.common.candidates import (
    Candidate,
    candidates,
    maximal_models,
    typed_formulas,
    with_fewest_doubts,
)
from bayescli.commands.common.sampled import FEW_EFFECTIVE
from bayescli.commands.select._priors import Priors, chosen_priors, is_standardized, refuse_foreign
from bayescli.commands.select._weighing import (
    Selection,
    compare_listed,
    compare_subsets,
    polynomials,
)
from bayescli.core.selection.averaging import SavedAverage
from bayescli.core.selection.likelihood import independent_least_squares
from bayescli.core.selection.results import Search
from bayescli.core.selection.subsets import GPrior, RidgePrior
from bayescli.errors import NoAnswerError, UsageError
from bayescli.figures import Bars, Figure
from bayescli.inputs.sources import Sources
from bayescli.options.selection import Select
from bayescli.phrases import counted, from_log, listed, number, percent, quoted
from bayescli.report import Cell, Cells, PriorCase, Report, Robustness, Rows, input_names

_MOST_BARS = 40
_NEARLY_ALL = 0.999
_VAGUE = 1000  # times the larger of the two usual values of g
_SAMPLING = ("draws", "chains", "draws_file")


def _meaning(selection: Selection) -> str:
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


def _steps(selection: Selection, priors: Priors, n: int, log_bf10: float) -> list[str]:
    """From the prior to the averaged coefficients."""
    shares = "every model" if priors.models == "uniform" else "every size of model"
    likeliest = sorted(selection.terms.items(), key=lambda item: -item[1])[:3]
    examples = listed(f"{number(chance)} for {name}" for name, chance in likeliest)
    method = f"evidence times prior, divided by its sum over all {selection.count:,} models"
    if selection.search:
        chains, length, _ = selection.search.drawn.shape
        method = (
            f"{counted(chains, 'chain')} of Gibbs sampling drew {length:,} models each, in "
            f"proportion to evidence times prior (R-hat {selection.search.rhat_max:.3f})"
        )
    return [
        f"Likelihood: each model is a {priors.options.family} regression on the same {n:,} rows.",
        f"Prior: {shares} is equally likely beforehand. Within a model, the prior is: {priors}.",
        f"Evidence: {_evidence_step(priors)}. Against the model without terms, "
        f"{quoted(selection.models[0], 120)} has Bayes factor {from_log(log_bf10)}, "
        f"whose natural log, log_bf10, is {number(log_bf10)}. BIC is about -2 times a log "
        "evidence: it has the other sign, and a factor of two.",
        f"Posterior: {method}. {_meaning(selection)}",
        "Averaging: a term's inclusion is the total probability of the models that have it"
        f"{f': {examples}' if examples else ''}. "
        "Its mean and sd count it as 0 in the others, and so include the doubt about the model.",
        "Check: loo adds up the log density of each row as predicted from all the other rows. "
        "Higher is better. It depends little on the prior, and often favours larger models.",
    ]


def _figures(selection: Selection) -> list[Figure]:
    """The probabilities of the models, and of the terms."""
    chosen = set(sorted(selection.terms, key=lambda name: -selection.terms[name])[:_MOST_BARS])
    terms = {name: chance for name, chance in selection.terms.items() if name in chosen}
    labels = [name.partition(" ~ ")[2] or name for name in selection.models[:_MOST_BARS]]
    drawn = [
        Bars("Model probabilities", "probability", labels, selection.probabilities[:_MOST_BARS]),
        Bars("Inclusion probabilities", "probability", list(terms), list(terms.values())),
    ]
    return [bars for bars in drawn if np.isfinite(bars.values).any()]


def _search_notes(selection: Selection, asked_for: bool) -> list[str]:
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


def _prior_notes(priors: Priors, n: int) -> list[str]:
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


def _data_notes(models: Sequence[Candidate], selection: Selection) -> list[str]:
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


def _saved_notes(kept: SavedAverage) -> list[str]:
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


def _candidates(options: Select, sources: Sources) -> list[Candidate]:
    if not options.formulas:
        raise UsageError("FORMULA is missing. Give one like 'y ~ a + b', or several to compare.")
    refuse_foreign(options)
    table, formulas = sources.table(), typed_formulas(options)
    if options.degrees:
        formulas = polynomials(options, options.degrees, table)
    if len(formulas) > 1:
        options.forbid("mcmc", *_SAMPLING, when="with listed models or --degrees")
    centred = is_standardized(options)
    filled = options.prior in ("ridge", "normal") or options.prior_cov is not None
    models = candidates(formulas, options, table, len(formulas) == 1 and not centred, filled)
    if models[1:] or not centred:
        return models
    # The prior is on centred powers, so a subset with a power must have the lower ones too.
    [full] = models
    return [replace(full, frame=replace(full.frame, design=full.design.in_nested_order()))]


def _terms_table(selection: Selection) -> Rows:
    mean, covariance, _ = selection.moments
    chances = selection.inclusion
    columns: dict[str, Cells] = {"term": list(chances), "inclusion": list(chances.values())}
    columns |= {"mean": mean, "sd": np.sqrt(np.maximum(covariance.diagonal(), 0))}
    if selection.search:
        [design] = selection.designs
        errors = np.repeat(selection.search.mcse, [len(term.columns) for term in design.terms])
        columns["mcse"] = np.append(np.zeros(int(design.has_intercept)), errors)
    return Rows.of(columns)


def _draws_table(search: Search, terms: list[str]) -> Rows:
    chains, draws = np.indices(search.drawn.shape[:2]).reshape(2, -1) + 1
    headings = input_names(terms, ["chain", "draw"]).values()
    included = search.drawn.reshape(len(draws), -1).T.astype(np.int8)
    return Rows.of({"chain": chains, "draw": draws, **dict(zip(headings, included, strict=True))})


def _compared(models: list[Candidate], priors: Priors) -> Selection:
    return compare_listed(models, priors) if models[1:] else compare_subsets(models[0], priors)


def _headline(selection: Selection) -> dict[str, Cell]:
    return {"best": selection.models[0], "probability": selection.probabilities[0]}


def _robustness(models: list[Candidate], priors: Priors, given: Selection) -> Robustness:
    cases = []
    for name, other in ({"as given": priors} | priors.others(models[0].n)).items():
        try:
            found = given if other is priors else _compared(models, other)
            values, conclusion = _headline(found), f"the best is {quoted(found.models[0], 120)}"
        except NoAnswerError:
            values, conclusion = {}, "there is no answer"
        cases.append(PriorCase(name, str(other), values, conclusion))
    return Robustness(cases)


def run(options: Select, sources: Sources) -> Report:
    first, *_ = models = _candidates(options, sources)
    priors, n = chosen_priors(options, models, sources), first.n
    selection = _compared(models, priors)
    values = _headline(selection)
    values |= {"n": n, "method": selection.method, "model_count": selection.count}
    if selection.search:
        values |= {"rhat_max": selection.search.rhat_max, "ess_min": selection.search.ess_min}
    else:
        options.forbid(*_SAMPLING, when="without --mcmc, as every model can be visited")
    log_evidence, loo = selection.scores().T
    log_bf10 = log_evidence - selection.log_null
    ranking: dict[str, Cells] = {"model": selection.models, "probability": selection.probabilities}
    ranking |= {"log_bf10": log_bf10, "loo": loo}
    ranking |= {"log_evidence": log_evidence} if priors.proper else {}
    inputs = {"formula": options.formulas[0]} if len(options.formulas) == 1 else {}
    report = Report(
        title="Model selection and averaging",
        inputs=inputs
        | first.asked()
        | {"prior": str(priors), "model_prior": priors.models, "sigma": options.sigma},
        values=values | first.positive(),
        choices={"method": ("listed", "enumeration", "mcmc")},
        labels={"probability": "of the best model", "model_count": "models weighed"},
        tables={"terms": _terms_table(selection), "models": Rows.of(ranking, options.top + 200)},
        main_table="terms",
        meaning=_meaning(selection),
        notes=[
            *selection.notes,
            *_search_notes(selection, options.mcmc),
            *_data_notes(models, selection),
            *_prior_notes(priors, n),
        ],
        steps=lambda: _steps(selection, priors, n, log_bf10[0]),
        figures=lambda: _figures(selection),
        robustness=lambda: _robustness(models, priors, selection),
    )
    if selection.search:
        report.draws = partial(_draws_table, selection.search, list(selection.terms))
    if options.save:  # or else too few of the models were kept
        from bayescli.inputs.saved_models import model_text

        kept, (design, *others) = selection.predictor(), selection.designs
        frame = replace(first.frame, design=design)
        report.saved = partial(model_text, frame, kept.predictor, first.table, others)
        report.notes += _saved_notes(kept)
    judged = maximal_models(models)
    return with_fewest_doubts(report, (each.judgement for each in models if each.name in judged))
