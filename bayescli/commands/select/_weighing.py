"""Weighing models: all the subsets of one formula's terms, or just those that were listed."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import chain
from typing import Literal

import numpy as np

from bayescli.commands.common.candidates import Candidate
from bayescli.commands.select._priors import Priors
from bayescli.core.arrays import Array, floats
from bayescli.core.sampling import Run
from bayescli.core.selection import averaging
from bayescli.core.selection.results import CoefficientMoments, Search
from bayescli.core.selection.space import ModelPrior, ModelSpace
from bayescli.core.selection.subsets import GPrior
from bayescli.errors import NoAnswerError, UsageError
from bayescli.inputs.formulas import Design, Formula, Variable, expand, parse_formula
from bayescli.inputs.formulas.expansion import holds_text
from bayescli.inputs.tables import Table
from bayescli.inputs.tables.source import add_note
from bayescli.options.selection import Select
from bayescli.phrases import counted, listed, quoted
from bayescli.progress import progress
from bayescli.report import Certain


@dataclass(frozen=True, kw_only=True)
class Selection:
    """`models` are the most probable of `count`, in order. `moments` are averaged over all.

    `scores` fits those `models`, and gives their log evidence and their leave-one-out score.
    `log_null` is the log evidence of the model without terms. `inclusion` is that of each
    coefficient, and `terms` that of each term, for pictures and words.
    """

    method: Literal["listed", "enumeration", "mcmc"]
    count: int
    models: Sequence[str]
    probabilities: Array
    log_null: float
    scores: Callable[[], Array]
    inclusion: dict[str, float]
    moments: CoefficientMoments
    terms: dict[str, float]
    designs: Sequence[Design]
    predictor: Callable[[], averaging.SavedAverage]
    search: Search | None = None
    notes: list[str] = field(default_factory=list)


def _as_typed(term: tuple[Variable, ...], table: Table) -> str:
    """A term as a formula would have it. A column of labels needs no `factor()`."""
    return ":".join(
        v.expression.written(True) if v.column and holds_text(table, v.column) else v.written()
        for v in term
    )


def _space(design: Design, prior: ModelPrior) -> ModelSpace:
    if not design.terms:
        raise UsageError("The formula has no terms to choose among. Add some, like 'y ~ a + b'.")
    factors = [t for t in design.model.terms if len(t) == 1 and t[0].kind == "factor"]
    if not design.has_intercept and factors[1:]:
        raise UsageError(
            "Without an intercept, a factor's columns depend on which other factors are in the "
            "model. Keep the intercept, or list the formulas to compare."
        )
    bits = {term.name: 1 << place for place, term in enumerate(design.terms)}
    needs = [sum(bits[name] for name in term.requires) for term in design.nested_terms]
    widths = [len(term.columns) for term in design.terms]
    return ModelSpace(widths, needs, int(design.has_intercept), prior)


def _formulas(full: Candidate, space: ModelSpace, models: list[int]) -> list[str]:
    design = full.design
    typed = {":".join(v.name for v in t): _as_typed(t, full.table) for t in design.model.terms}
    words = np.array([typed.get(term.name, term.name) for term in design.terms], object)
    start = [] if design.has_intercept else ["0"]
    response = _as_typed((design.model.response,), full.table)
    return [f"{response} ~ {' + '.join([*start, *words[space.terms(m)]]) or 1}" for m in models]


def _collinear_notes(full: Candidate) -> list[str]:
    """With more columns than rows, nearly every column is a combination of many others."""
    room, groups = full.summary.n - full.design.has_intercept, full.dependence.groups
    notes = []
    if len(full.summary.means) > room:
        notes.append(
            f"With {counted(full.n, 'row')}, a model can have at most {counted(room, 'slope')}. "
            "Larger subsets get probability 0."
        )
    if named := [group for group in groups if len(group) <= room]:
        repeated = full.collinear(named)
        names = full.design.column_names[full.design.has_intercept :]
        powers = any("^" in names[place] for group in named for place in group)
        hint = " For powers of a large number, use poly() or --degrees." if powers else ""
        notes.append(
            f"Collinear columns: {repeated}. A subset that is collinear gets probability 0, so "
            f"columns that stand in for each other share their inclusion.{hint}"
        )
    return notes


def compare_subsets(full: Candidate, priors: Priors) -> Selection:
    """Enumerate the subsets, or search among them if they are too many."""
    design, subsets, options = full.design, priors.on(full), priors.options
    space = _space(design, priors.models)
    search = options.mcmc or not averaging.can_enumerate(subsets, full.dependence, space)
    keep = max(options.top, averaging.MOST_KEPT if options.save else 1)
    with progress("Searching the models" if search else "Weighing the models", 1) as advance:
        run = Run(options.draws, options.chains, options.seed, advance)
        averaged = averaging.average_subsets(
            subsets, full.dependence, space, keep, run, search=search
        )
    best = list(averaged.probabilities)[: options.top]
    inclusion = [Certain(1)] * space.fixed + averaged.inclusion[space.term_of_column].tolist()
    return Selection(
        method="mcmc" if search else "enumeration",
        count=averaged.count,
        models=_formulas(full, space, best),
        probabilities=floats([averaged.probabilities[model] for model in best]),
        log_null=subsets.fit(space.columns(0)).log_evidence,
        scores=lambda: subsets.scores(list(map(space.columns, best))),
        inclusion=dict(zip(design.column_names, inclusion, strict=True)),
        moments=subsets.reported(averaged.moments),
        terms={term.name: p for term, p in zip(design.terms, averaged.inclusion, strict=True)},
        designs=[design],
        predictor=lambda: averaging.averaged_predictor(subsets, space, averaged, options.seed),
        search=averaged.search,
        notes=_collinear_notes(full),
    )


def polynomials(options: Select, degrees: Sequence[int], table: Table) -> dict[str, Formula]:
    """A formula for each degree of the first numeric term. Other terms are in every model."""
    if options.formulas[1:]:
        raise UsageError("--degrees takes one formula, like 'y ~ x'. Leave out the others.")
    size = options.trials or options.exposure or ""
    taken = [table.column(size, "--degrees")] if table.has(size) else []
    model = expand(parse_formula(options.formulas[0]), table, taken)
    numeric = [term for term in model.terms if len(term) == 1 and term[0].kind == "number"]
    if not numeric:
        raise UsageError("--degrees needs a numeric column to take powers of, as in 'y ~ x'.")
    [x], others = numeric[0], [term for term in model.terms if term != numeric[0]]
    if any(v.expression.powers().keys() & x.expression.powers().keys() for t in others for v in t):
        raise UsageError(
            f"--degrees supplies the powers of {quoted(x.name)}, which is also in another term. "
            "Name it once, or list the formulas to compare."
        )
    if numeric[1:]:
        add_note(table.notes, f"The degrees are those of {quoted(x.name)}, the first numeric term.")
    start = f"{_as_typed((model.response,), table)} ~ {int(model.has_intercept)}"
    rest = "".join(f" + {_as_typed(term, table)}" for term in others)
    powers = {k: f" + poly({x.expression.written(True)},{k})" if k else "" for k in degrees}
    return {f"degree {k}": parse_formula(start + power + rest) for k, power in powers.items()}


def _impossible(models: Sequence[Candidate], priors: Priors) -> dict[str, str]:
    """Collinear models have no g-prior, which inverts X'X. Other priors can take them."""
    if priors.flat_intercept and len({model.design.has_intercept for model in models}) > 1:
        raise UsageError(
            "Models with and without an intercept cannot be compared while its prior is flat. "
            "Give them all one, or use --prior normal."
        )
    if not isinstance(priors.coefficients, GPrior):
        return {}
    return {
        model.name: "it has more coefficients than there are rows"
        if len(model.design.column_names) > model.n
        else model.collinear(model.dependence.groups[:1])
        for model in models
        if model.dependence.groups
    }


def compare_listed(models: Sequence[Candidate], priors: Priors) -> Selection:
    """Weigh just these models. All are shown unless --top says otherwise."""
    impossible, options = _impossible(models, priors), priors.options
    reasons = listed((f"{quoted(name)} ({why})" for name, why in impossible.items()), most=3)
    possible = [model for model in models if model.name not in impossible]
    if not possible:
        raise NoAnswerError(
            f"Every model is collinear: {reasons}. Drop terms, or use --prior ridge."
        )
    fitters, designs = list(map(priors.on, possible)), [model.design for model in possible]
    names = [design.column_names for design in designs]
    chances, moments, predictor = averaging.weigh_models(fitters, names, priors.models)
    shown = options.top if "top" in options.given else len(models)
    order = np.argsort(-chances, kind="stable")[:shown]
    left_out = list(impossible)[: shown - len(order)]
    inclusion: dict[str, float] = {}
    for name in dict.fromkeys(chain(*names)):
        has = [name in each for each in names]
        inclusion[name] = Certain(1) if all(has) else min(chances[has].sum(), 1.0)

    def scores() -> Array:
        each = (fitters[i].scores([np.arange(len(names[i]))]) for i in order)
        return np.vstack([*each, np.full((len(left_out), 2), np.nan)])

    plainest = max(range(len(designs)), key=lambda i: designs[i].has_intercept)
    null = fitters[plainest].fit(np.arange(int(designs[plainest].has_intercept)))
    return Selection(
        method="listed",
        count=len(possible),
        models=[*(possible[i].name for i in order), *left_out],
        probabilities=np.pad(chances[order], (0, len(left_out))),
        log_null=null.log_evidence,
        scores=scores,
        inclusion=inclusion,
        moments=moments,
        terms={name: chance for name, chance in inclusion.items() if name != "Intercept"},
        designs=designs,
        predictor=lambda: predictor(options.seed),
        notes=[f"Probability 0 for collinear columns: {reasons}."] if impossible else [],
    )
