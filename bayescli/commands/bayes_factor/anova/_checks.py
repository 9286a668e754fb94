"""Ways in which the rows are not what the model takes them for."""

import math
from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from bayescli.commands.bayes_factor.anova._layout import Layout, Term, written
from bayescli.commands.common.doubts import Refit, in_formula, normal_doubts
from bayescli.core.anova._design import lies_within
from bayescli.core.anova._models import PriorScales, model_evidence
from bayescli.core.arrays import floats
from bayescli.core.checks.evidence import MOST_COLUMNS
from bayescli.errors import BayesError
from bayescli.inputs.checked_rows import CheckedRows
from bayescli.inputs.tables import Table
from bayescli.phrases import from_log, listed
from bayescli.report import Doubt

_CLEAR = math.log(10)


def _untried_groups(layout: Layout) -> Iterator[Term]:
    """Each group term crossed with a term that varies within it, and has repeats there."""
    present, most_levels = set(map(frozenset, layout.groups)), 0.75 * layout.batch.count
    for group in layout.groups:
        if set(group) & set(layout.factors):
            continue
        subjects = layout.codes(group)
        within = {f for f in layout.factors if not lies_within(subjects, layout.columns[f].codes)}
        for both in ((*group, *term) for term in layout.terms if set(term) <= within):
            if frozenset(both) not in present and layout.codes(both).max() + 1 < most_levels:
                yield both


def _varying_effects(layout: Layout, scales: PriorScales, seed: int) -> Iterator[Doubt]:
    """Repeats of a subject whose effect is its own would count as so many further subjects."""
    untried, full = list(_untried_groups(layout)), tuple(range(len(layout.terms)))
    if not untried:
        return
    given, gains = model_evidence(layout.design(), full, scales, seed).log, {}
    for group in untried:
        with suppress(BayesError):  # a design that is too large to try
            gains[group] = model_evidence(layout.design(group), full, scales, seed).log - given
    if needed := [group for group, gain in gains.items() if gain > _CLEAR]:
        message = (
            f"The effects differ between the groups of rows, by a Bayes factor of up to "
            f"{from_log(max(gains.values()), 3)}. Without that in the model, the evidence for them "
            "is overstated."
        )
        yield Doubt("heterogeneity", message, {"formula": layout.formula(full, *needed)})


def _residual_doubts(layout: Layout, table: Table) -> list[Doubt]:
    """About the cells' means. With group terms, a subject's rows are alike by design."""
    if layout.groups:
        return []
    rows = CheckedRows()
    list(rows.watched([layout.batch], int(layout.codes(layout.factors).max()) + 1))
    kept = np.searchsorted(layout.batch.rows, rows.batch.rows)
    cells = np.unique(layout.codes(layout.factors)[kept], return_inverse=True)[1]
    if cells.max() > MOST_COLUMNS:
        return []
    columns = floats(cells[:, None] == np.arange(1, cells.max() + 1))
    terms = (":".join(f"factor({in_formula(name)})" for name in term) for term in layout.terms)
    refit = Refit(f"{layout.response} ~ {' + '.join(terms)}")
    return normal_doubts(table, rows, layout.y[kept], refit, columns)


def doubts(layout: Layout, table: Table, scales: PriorScales, seed: int) -> list[Doubt]:
    """Faults that overstate the Bayes factors."""
    return [*_varying_effects(layout, scales, seed), *_residual_doubts(layout, table)]


def design_notes(layout: Layout) -> list[str]:
    """Notes on what the design cannot tell apart, and on the kind of response."""
    notes = []
    gaps = [
        written(term)
        for term in layout.terms
        if layout.codes(term).max() + 1 < math.prod(len(layout.columns[c].values) for c in term)
    ]
    twins = [
        f"{written((inner,))} settles that of {written((outer,))}"
        for inner in layout.factors
        for outer in layout.factors
        if inner != outer and lies_within(layout.columns[inner].codes, layout.columns[outer].codes)
    ]
    if twins:
        notes.append(f"The level of {twins[0]}, so only the prior tells their effects apart.")
    elif gaps:
        notes.append(
            f"Some combinations of {listed(gaps, most=3)} have no rows, so the data cannot fully "
            "tell that interaction from its parts."
        )
    if len(np.unique_counts(layout.y).values) == 2:
        notes.append(
            "The response has only two values, and the model takes it to be normal. "
            "`bayescli regress --family logistic` suits it better."
        )
    return notes
