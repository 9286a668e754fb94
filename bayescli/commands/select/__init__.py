"""`bayescli select`."""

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
from bayescli.commands.select import _wording
from bayescli.commands.select._priors import Priors, chosen_priors, is_standardized, refuse_foreign
from bayescli.commands.select._weighing import (
    Selection,
    compare_listed,
    compare_subsets,
    polynomials,
)
from bayescli.core.selection.results import Search
from bayescli.errors import NoAnswerError, UsageError
from bayescli.inputs.saved_models import model_text
from bayescli.inputs.sources import Sources
from bayescli.options.selection import Select
from bayescli.phrases import quoted
from bayescli.report import Cell, Cells, PriorCase, Report, Robustness, Rows, input_names

_SAMPLING = ("draws", "chains", "draws_file")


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


def _add_files(report: Report, selection: Selection, first: Candidate, options: Select) -> None:
    if selection.search:
        report.draws = partial(_draws_table, selection.search, list(selection.terms))
    if options.save:  # or else too few of the models were kept
        kept = selection.predictor()
        design, *others = selection.designs
        frame = replace(first.frame, design=design)
        report.saved = partial(model_text, frame, kept.predictor, first.table, others)
        report.notes += _wording.saved_notes(kept)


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
        meaning=_wording.meaning(selection),
        notes=[
            *selection.notes,
            *_wording.search_notes(selection, options.mcmc),
            *_wording.data_notes(models, selection),
            *_wording.prior_notes(priors, n),
        ],
        steps=lambda: _wording.steps(selection, priors, n, log_bf10[0]),
        figures=lambda: _wording.figures(selection),
        robustness=lambda: _robustness(models, priors, selection),
    )
    _add_files(report, selection, first, options)
    judged = maximal_models(models)
    return with_fewest_doubts(report, (each.judgement for each in models if each.name in judged))
