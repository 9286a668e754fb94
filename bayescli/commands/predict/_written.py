"""Predictions from a model that `bayescli model` saved."""

from collections.abc import Iterator

import numpy as np

from bayescli.commands.predict._models import HEAVY_TAILS, PredictiveModel, Reasons, any_of
from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.distributions import IntervalKind
from bayescli.core.language.conditional import RowDistributions
from bayescli.core.language.families import FAMILIES
from bayescli.core.language.prediction import predicted
from bayescli.core.models.predictive import interval_from
from bayescli.inputs.formulas.design import first_faults
from bayescli.inputs.saved_models.written import SavedWritten
from bayescli.inputs.tables import Batch
from bayescli.phrases import counted

_CELLS = 2**18  # draws times rows, at once


def _chances(fits: RowDistributions, level: float, kind: IntervalKind) -> list[Array]:
    ends = interval_from(lambda areas: floats(np.quantile(fits.mean, areas, 0)), level, kind)
    return [fits.mean.mean(axis=0), *ends]


class Written(PredictiveModel):
    """A bernoulli response has classes, and any other is an amount."""

    def __init__(self, model: SavedWritten) -> None:
        self._model = model
        left, right = model.response.left, model.response.right
        self.family_name = next(p.operation for p in right.walk() if p.operation in FAMILIES)
        self.response, self.is_whole = model.response.left_text, FAMILIES[self.family_name].whole
        self.title = f"Written model's predictions of {self.response}"
        self.numbers, self.labels = model.number_columns, model.label_columns
        self.reads_dates, self.has_groups = model.reads_dates, bool(model.lookups)
        classes = model.classes.get(model.symbols.columns.get(left.word, ""), ["0", "1"])
        self.classes = classes if right.operation == "bernoulli" else ()

    def _pieces(self, batch: Batch) -> Iterator[tuple[Indices, RowDistributions]]:
        """The rows whose cells are sound, a few at a time. One with a new level comes alone."""
        model = self._model
        sound = ~any_of(model.faults(batch), batch.size)
        is_new = any_of(model.new_levels(batch), batch.size)
        usual, numeric = np.flatnonzero(sound & ~is_new), model.numeric(batch)
        together = np.array_split(usual, 1 + len(usual) * model.count // _CELLS)
        for rows in filter(len, [*together, *np.flatnonzero(sound & is_new)[:, None]]):
            yield rows, model.conditional(numeric.part(rows))

    def screen(self, batch: Batch) -> tuple[Reasons, Reasons]:
        ruled_out: Reasons = {}
        for rows, fits in self._pieces(batch):
            for rule, broken in fits.faults():
                reason = f"values that break the rule that {rule}"
                ruled_out.setdefault(reason, np.zeros(batch.size, bool))[rows] |= broken
        faults = first_faults([self._model.faults(batch), ruled_out], batch.size)
        return faults, self._model.extrapolated(batch) | self._model.new_levels(batch)

    def predict(self, batch: Batch, level: float, kind: IntervalKind) -> Array:
        results = np.full((3 if self.classes else 5, batch.size), np.nan)
        predict = _chances if self.classes else predicted
        for rows, fits in self._pieces(batch):
            if (sound := ~any_of(dict(fits.faults()), len(rows))).any():
                results[:, rows[sound]] = predict(fits.take(sound), level, kind)
        if (~np.isfinite(results[1]) & np.isfinite(results[2])).any():
            self.note(HEAVY_TAILS)
        return results

    def steps(self, subject: str) -> list[str]:
        model = self._model
        return [
            f"Posterior: the file holds {counted(model.count, 'draw')} of the unknowns. The "
            "priors and the likelihood of the training rows are already in them.",
            f"Likelihood: {model.response.source.text}.",
        ]
