"""All the subsets of one formula's terms."""

import numpy as np

from bayescli.commands.common.candidates import Candidate
from bayescli.commands.select._priors import Priors
from bayescli.commands.select._selection import Selection
from bayescli.core.arrays import Array, floats
from bayescli.core.sampling import Run
from bayescli.core.selection import (
    ModelPrior,
    ModelSpace,
    average_subsets,
    averaged_predictor,
    can_enumerate,
)
from bayescli.core.selection.averaging import MOST_KEPT
from bayescli.errors import UsageError
from bayescli.inputs.formulas import Design, Variable
from bayescli.inputs.formulas.expansion import holds_text
from bayescli.inputs.tables import Table
from bayescli.options.selection import Select
from bayescli.phrases import counted
from bayescli.progress import progress

SAMPLING_OPTIONS = ("draws", "chains", "draws_file")


def as_typed(term: tuple[Variable, ...], table: Table) -> str:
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
    typed = {":".join(v.name for v in t): as_typed(t, full.table) for t in design.model.terms}
    words = np.array([typed.get(term.name, term.name) for term in design.terms], object)
    start = [] if design.has_intercept else ["0"]
    response = as_typed((design.model.response,), full.table)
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


def compare_subsets(full: Candidate, priors: Priors, options: Select) -> Selection:
    """Enumerate the subsets, or search among them if they are too many."""
    design, subsets, space = full.design, priors.on(full), _space(full.design, priors.models)
    search = options.mcmc or not can_enumerate(subsets, full.dependence, space)
    keep = max(options.top, MOST_KEPT if options.save else 1)
    with progress("Searching the models" if search else "Weighing the models", 1) as advance:
        run = Run(options.draws, options.chains, options.seed, advance)
        averaged = average_subsets(subsets, full.dependence, space, keep, run, search=search)
    best = list(averaged.probabilities)[: options.top]

    def details() -> tuple[Array, Array]:
        columns = list(map(space.columns, best))
        evidence = floats([subsets.fit(subset).log_evidence for subset in columns])
        return evidence, subsets.loo(columns)

    return Selection(
        method="mcmc" if search else "enumeration",
        count=averaged.count,
        models=_formulas(full, space, best),
        probabilities=floats([averaged.probabilities[model] for model in best]),
        log_null=subsets.fit(space.columns(0)).log_evidence,
        details=details,
        coefficients=design.column_names,
        inclusion=np.append(np.ones(space.fixed), averaged.inclusion[space.owners]),
        moments=subsets.reported(averaged.moments),
        terms={term.name: p for term, p in zip(design.terms, averaged.inclusion, strict=True)},
        designs=[design],
        predictor=lambda: averaged_predictor(subsets, space, averaged, options.seed),
        search=averaged.search,
        notes=_collinear_notes(full),
    )
