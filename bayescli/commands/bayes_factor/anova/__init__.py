"""`bayescli bayes-factor anova`."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from bayescli.commands.bayes_factor._shared import EVERY_GRADE
from bayescli.commands.bayes_factor.anova._checks import design_notes, doubts
from bayescli.commands.bayes_factor.anova._layout import Layout, read_layout, written
from bayescli.commands.common.hypotheses import exponentials
from bayescli.commands.common.other_priors import other_priors, under_priors
from bayescli.core.anova._design import AnovaDesign, cell_means
from bayescli.core.anova._models import (
    Model,
    ModelComparison,
    PriorScales,
    hierarchical_models,
    model_evidence,
)
from bayescli.core.evidence.verdict import grade, strength
from bayescli.core.numerics.logs import log_sum
from bayescli.figures import Bars, Figure, Means
from bayescli.inputs.formulas import parse_formula
from bayescli.inputs.sources import Sources
from bayescli.options.anova import BayesFactorAnova
from bayescli.phrases import counted, from_log, listed, number, percent
from bayescli.progress import progress
from bayescli.report import Exp, Report, Robustness, Rows

_LABELS = {
    "probability": "of the best model",
    "bf10": "for the best model, against the null",
    "log_bf10": "natural log",
    "error": "largest standard error of a log_bf10",
}


def _compare(
    design: AnovaDesign, models: list[Model], scales: PriorScales, seed: int
) -> ModelComparison:
    estimates = []
    with progress("Weighing the models", len(models)) as advance:
        for model in models:
            estimates.append(model_evidence(design, model, scales, seed))
            advance(1)
    return ModelComparison(models, estimates)


def _inclusions(layout: Layout, compared: ModelComparison) -> dict[str, float]:
    return {written(term): compared.log_inclusion(k) for k, term in enumerate(layout.terms)}


def _verdict(log_bf: float) -> str:
    if not grade(log_bf):
        return "no evidence either way"
    return f"{strength(log_bf)} evidence {'for' if log_bf > 0 else 'against'}"


def _meaning(layout: Layout, inclusions: dict[str, float]) -> str:
    """The terms, from the best supported down, gathered under their verdicts."""
    verdicts: dict[str, list[str]] = {}
    for term, log_bf in sorted(inclusions.items(), key=lambda item: -item[1]):
        verdict = _verdict(log_bf) if grade(log_bf) else "no evidence either way on"
        verdicts.setdefault(verdict, []).append(f"{term} ({from_log(abs(log_bf), 3)} to 1)")
    clauses = "; ".join(f"{verdict} {listed(terms, most=4)}" for verdict, terms in verdicts.items())
    return f"On what moves the mean of {layout.response}, there is {clauses}."


def _tables(
    layout: Layout, compared: ModelComparison, inclusions: dict[str, float]
) -> dict[str, Rows]:
    order = np.argsort(-compared.log_bfs, kind="stable")
    ranked, logs = [compared.models[place] for place in order], compared.log_bfs[order]
    models: dict[str, Any] = {
        "model": [layout.formula(model) for model in ranked],
        "log_bf10": logs,
        "probability": compared.probabilities[order],
        "bf10": exponentials(logs),
    }
    short = [" + ".join(written(layout.terms[k]) for k in model) or "(null)" for model in ranked]
    terms: dict[str, Any] = {
        "term": list(inclusions),
        "log_bf_inclusion": list(inclusions.values()),
        "bf_inclusion": exponentials(list(inclusions.values())),
        "interpretation": list(map(_verdict, inclusions.values())),
    }
    for_people = Rows.of(models | {"model": short}, shown=10)
    return {
        "models": replace(Rows.of(models, shown=10), for_people=for_people),
        "terms": Rows.of(terms),
    }


def _steps(layout: Layout, compared: ModelComparison, scales: PriorScales) -> list[str]:
    best, last = int(compared.log_bfs.argmax()), len(layout.terms) - 1
    with_it, without = compared.matched(last)
    factors = (f"{name} ({len(layout.columns[name].values)} levels)" for name in layout.factors)
    of_groups = (
        f" For the group terms, the scale is {number(scales.group)}." if layout.groups else ""
    )
    return [
        f"Likelihood: the {layout.batch.count:,} values of {layout.response} are normal with one "
        f"sd, sigma, about a mean that may depend on {listed(factors)}.",
        "Prior: a term's effects add up to 0, and are normal with the variance g sigma^2. Each "
        f"term has its own g, inverse gamma(1/2, scale^2/2) with a scale of {number(scales.fixed)}."
        f"{of_groups} The mean and log sigma are flat.",
        "Evidence: the effects and sigma are integrated out exactly, and the g's by importance "
        f"sampling, which leaves an error of up to {percent(compared.error, 2)}. Against the null, "
        f"{layout.formula(())}, the best model has bf10 = {from_log(compared.log_bfs[best])}.",
        f"Posterior: the {len(compared.models)} models start out equally probable, and their "
        f"factors add up to {from_log(log_sum(compared.log_bfs))}. So the best, "
        f"{layout.formula(compared.models[best])}, has {percent(compared.probabilities[best])}.",
        f"Conclusion: a term is judged by the models that can lose it. For "
        f"{written(layout.terms[last])} there {'is' if len(with_it) == 1 else 'are'} "
        f"{counted(len(with_it), 'model')}, with a total factor of {from_log(log_sum(with_it))}, "
        f"against {from_log(log_sum(without))} without it. The ratio is "
        f"{from_log(compared.log_inclusion(last))}.",
    ]


def _means_figure(layout: Layout, level: float) -> Means:
    """The direction, which a Bayes factor leaves out: by the first factor, within the others."""
    cells, factors = layout.codes(layout.factors), [layout.columns[f] for f in layout.factors]
    rows = np.unique(cells, return_index=True)[1]
    labels = [tuple(factor.values[factor.codes[row]] for factor in factors) for row in rows]
    units = layout.codes([*layout.factors, *layout.groups[0]]) if layout.groups else None
    means = cell_means(layout.y, cells, layout.batch.weights, units, level)
    first, *others = layout.factors
    levels, rests = layout.columns[first].values, list(dict.fromkeys(cell[1:] for cell in labels))
    parts = np.full((3, len(rests), len(levels)), np.nan)
    for place, cell in enumerate(labels):
        parts[:, rests.index(cell[1:]), levels.index(cell[0])] = means[:, place]
    within = [", ".join(map("{}={}".format, others, rest)) for rest in rests if rest]
    title = f"Observed means, each with its own {percent(level, 6)} interval"
    return Means(title, first, layout.response, levels, parts[0], parts[1], parts[2], within)


def _figures(layout: Layout, inclusions: dict[str, float], level: float) -> list[Figure]:
    logs = np.array(list(inclusions.values())) / math.log(10)
    bars = Bars("Evidence for each term", "log10 of bf_inclusion", list(inclusions), logs)
    return [_means_figure(layout, level), bars]


def _robustness(
    layout: Layout, given: ModelComparison, scales: PriorScales, seed: int
) -> Robustness:
    design = layout.design()

    def under(other: PriorScales) -> tuple[dict[str, float], str]:
        compared = given if other == scales else _compare(design, given.models, other, seed)
        inclusions = _inclusions(layout, compared)
        sides = {
            side: [term for term, log_bf in inclusions.items() if sign * grade(log_bf) >= 2]
            for side, sign in (("for", 1), ("against", -1))
        }
        clear = [f"{side} {listed(terms)}" for side, terms in sides.items() if terms]
        values = {f"log_bf[{term}]": log_bf for term, log_bf in inclusions.items()}
        return values, f"the evidence is {', and '.join(clear) or 'weak'}"

    return under_priors(other_priors(scales, {"default": PriorScales(group=scales.group)}), under)


def run(options: BayesFactorAnova, sources: Sources) -> Report:
    layout = read_layout(parse_formula(options.formula), sources.table())
    if not layout.groups:
        options.forbid("group_scale", when="without a term like (1|id)")
    scales, seed = PriorScales(options.scale, options.group_scale), options.seed
    models = hierarchical_models(list(map(frozenset, layout.terms)))
    compared = _compare(layout.design(), models, scales, seed)
    inclusions, best = _inclusions(layout, compared), int(compared.log_bfs.argmax())
    return Report(
        title="Bayesian ANOVA",
        inputs={"formula": options.formula, "scale": scales.fixed}
        | ({"group_scale": scales.group} if layout.groups else {}),
        values={
            "best": layout.formula(models[best]),
            "probability": compared.probabilities[best],
            "bf10": Exp(float(compared.log_bfs[best])),
            "log_bf10": compared.log_bfs[best],
            "n": layout.batch.count,
            "error": compared.error,
        },
        labels=_LABELS,
        choices={"interpretation": list(map(_verdict, EVERY_GRADE))},
        tables=_tables(layout, compared, inclusions),
        main_table="models",
        meaning=_meaning(layout, inclusions),
        doubts=doubts(layout, sources.table(), scales, seed),
        notes=design_notes(layout),
        steps=lambda: _steps(layout, compared, scales),
        figures=lambda: _figures(layout, inclusions, options.level),
        robustness=lambda: _robustness(layout, compared, scales, seed),
    )
