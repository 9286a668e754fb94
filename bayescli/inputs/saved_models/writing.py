"""The file for `--save`, from a fit and its training rows, which are read once more."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bayescli.core.arrays import Array
from bayescli.core.models.mixture import CoefficientMixture
from bayescli.core.models.sample import Sample
from bayescli.inputs.formulas import Design
from bayescli.inputs.formulas.frame import Frame
from bayescli.inputs.saved_models.regression import SavedRegression
from bayescli.inputs.tables import Table
from bayescli.inputs.tables.two_valued import MOST_SPELLINGS, POSITIVE_FOR, outcome


def _ranges(names: Sequence[str], design: Design, table: Table) -> dict[str, Array]:
    if not names:
        return {}
    batches = table.batches(
        numbers=names, complete=design.complete, dates=design.reads_dates, weighted=True
    )
    ends = np.array([[(b.numbers[n].min(), b.numbers[n].max()) for n in names] for b in batches])
    return {n: np.array([ends[:, i].min(), ends[:, i].max()]) for i, n in enumerate(names)}


def _classes(design: Design, table: Table) -> list[str]:
    """Counts of successes and tests have no labels, and one that never occurred is made up."""
    if design.positive is None or not design.model.response.expression.is_column:
        return ["0", "1"]
    positive = outcome(design.positive)
    labels = table.levels(design.model.response.expression.word, most=MOST_SPELLINGS)
    others = [label for label in labels if outcome(label) != positive]
    others += [negative for negative, label in POSITIVE_FOR.items() if label == positive]
    return [others[0] if others else f"not {design.positive}", design.positive]


def model_text(
    frame: Frame,
    predictive: Sample | CoefficientMixture,
    table: Table,
    other_designs: Sequence[Design] = (),
) -> str:
    """A mixture of several models has the columns of its `other_designs` after the frame's."""
    classes = _classes(frame.design, table) if frame.family.takes == "trials" else frame.ranks
    model = SavedRegression(frame, predictive, {}, classes, other_designs)
    return replace(model, ranges=_ranges(model.number_columns, frame.design, table)).text()
