"""Ways in which the rows are not what the model takes them for."""

import math
from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from scipy import special

from bayescli.commands.bayes_factor.anova._layout import Layout, Term, written
from bayescli.core.anova._design import lies_within
from bayescli.core.anova._models import Scales, model_evidence
from bayescli.errors import BayesError
from bayescli.phrases import from_log, listed, number

_CLEAR = math.log(10)


def _untried_groups(layout: Layout) -> Iterator[Term]:
    """Each group term crossed with a term that varies within it, and has repeats there."""
    present = set(map(frozenset, layout.groups))
    for group in layout.groups:
        if set(group) & set(layout.factors):
            continue
        subjects = layout.codes(group)
        within = {f for f in layout.factors if not lies_within(subjects, layout.columns[f].codes)}
        for both in ((*group, *term) for term in layout.terms if set(term) <= within):
            if frozenset(both) not in present and layout.codes(both).max() + 1 < 0.75 * len(
                subjects
            ):
                yield both


def _varying_effects(layout: Layout, scales: Scales, seed: int) -> Iterator[str]:
    """Repeats of a subject whose effect is its own would count as so many further subjects."""
    untried, full = list(_untried_groups(layout)), tuple(range(len(layout.terms)))
    if not untried:
        return
    given, gains = model_evidence(layout.design(), full, scales, seed).log, {}
    for group in untried:
        with suppress(BayesError):  # a design that is too large to try
            gains[group] = model_evidence(layout.design(group), full, scales, seed).log - given
    if needed := [group for group, gain in gains.items() if gain > _CLEAR]:
        terms = " + ".join(f"(1|{written(group)})" for group in needed)
        yield (
            f"The effects differ between the groups of rows, by a Bayes factor of up to "
            f"{from_log(max(gains.values()), 3)}. Without that in the model, the evidence for them "
            f"is overstated. Add + {terms} to the formula."
        )


def _unequal_spreads(layout: Layout) -> Iterator[str]:
    """One variance misleads when both the spreads and the sizes of the cells are unequal."""
    cells = layout.codes(layout.factors)
    sizes = np.bincount(cells)
    squares = np.bincount(cells, (layout.y - (np.bincount(cells, layout.y) / sizes)[cells]) ** 2)
    usable = (sizes >= 5) & (squares > 0)
    if layout.groups or usable.sum() < 2:
        return
    df = sizes[usable] - 1.0
    variances = squares[usable] / df
    bartlett = df @ np.log(df @ variances / df.sum() / variances)
    narrow, wide = np.sqrt([variances.min(), variances.max()])
    is_clear = special.chdtrc(len(df) - 1, bartlett) < 0.001
    if is_clear and wide > 2 * narrow and df.max() + 1 >= 1.5 * (df.min() + 1):
        yield (
            f"The model has one variance, but the cells differ in size, and their sds run from "
            f"{number(narrow, 3)} to {number(wide, 3)}. If they grow with the mean, try the log of "
            "the response. `bayescli compare means` gives each group its own."
        )


def misfits(layout: Layout, scales: Scales, seed: int) -> list[str]:
    """Notes on faults that make the Bayes factors doubtful."""
    return [*_varying_effects(layout, scales, seed), *_unequal_spreads(layout)]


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
    if len(np.unique(layout.y)) == 2:
        notes.append(
            "The response has only two values, and the model takes it to be normal. "
            "`bayescli regress --family logistic` suits it better."
        )
    return notes
