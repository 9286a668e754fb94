"""The file for `--save`, from a fit and its training rows, which are read once more."""

from collections.abc import Sequence

import numpy as np

from bayescli.core.arrays import Array
from bayescli.core.models.posterior import Posterior
from bayescli.core.models.predictive import family_of
from bayescli.core.predictors import GlmPredictor, LinearPredictor
from bayescli.inputs.formulas import Design
from bayescli.inputs.formulas.frame import Frame
from bayescli.inputs.saved_models.regression import SavedRegression
from bayescli.inputs.saved_models.sampled import SavedSample
from bayescli.inputs.tables import Table
from bayescli.inputs.tables.two_valued import MOST_SPELLINGS, POSITIVE_FOR, outcome


def _ranges(names: Sequence[str], design: Design, table: Table) -> dict[str, Array]:
    batches = table.batches(numbers=names, complete=design.complete) if names else ()
    ends = np.array([[(b.numbers[n].min(), b.numbers[n].max()) for n in names] for b in batches])
    return {n: np.array([ends[:, i].min(), ends[:, i].max()]) for i, n in enumerate(names)}


def _classes(design: Design, table: Table) -> list[str]:
    """Counts of successes have no labels, and a label that never occurred is made up."""
    if design.positive is None:
        return ["0", "1"]
    positive = outcome(design.positive)
    labels = table.levels(design.model.response.expression.word, most=MOST_SPELLINGS)
    others = [label for label in labels if outcome(label) != positive]
    others += [negative for negative, label in POSITIVE_FOR.items() if label == positive]
    return [others[0] if others else f"not {design.positive}", design.positive]


def model_text(
    design: Design | Sequence[Design],
    predictor: LinearPredictor | GlmPredictor,
    table: Table,
    *,
    exposure: str | None = None,
) -> str:
    """Version 1, for a model of fixed columns alone."""
    designs = [design] if isinstance(design, Design) else design
    classes = _classes(designs[0], table) if family_of(predictor).kind == "class" else ()
    numbers = list(dict.fromkeys(name for each in designs for name in each.number_columns))
    ranges = _ranges(numbers, designs[0], table)
    return SavedRegression(designs, predictor, ranges, classes, exposure).text()


def posterior_text(frame: Frame, posterior: Posterior, table: Table) -> str:
    """In version 1 if that can hold the model, so that earlier releases read it too."""
    if frame.is_plain and (predictor := posterior.predictor) is not None:
        exposure = frame.size if frame.family.takes == "exposure" else None
        return model_text(frame.design, predictor, table, exposure=exposure)
    classes = _classes(frame.design, table) if frame.family.kind == "class" else frame.ranks
    ranges = _ranges(frame.number_columns, frame.design, table)
    return SavedSample(frame, posterior.sample, ranges, classes).text()
