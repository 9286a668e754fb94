"""The expected response, averaged over the fitted rows with some columns set to chosen values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import compress

import numpy as np

from bayescli.commands.common.models.fitted import Fitted
from bayescli.commands.common.models.questions.scales import Scale
from bayescli.commands.common.models.questions.settings import Setting
from bayescli.core.arrays import Array
from bayescli.core.models.averages import Averages, Averaging, Summand
from bayescli.core.models.posterior import RegressionPosterior
from bayescli.inputs.formulas.frame import Frame
from bayescli.inputs.formulas.readers import TermReader
from bayescli.inputs.formulas.rows import pieces
from bayescli.inputs.tables import Batch, Table
from bayescli.progress import progress

# Half the step of a derivative, as a share of the column's sd. Near zero, where a logarithm or a
# root bends sharply, it shrinks with the value.
_STEP, _LEAST_STEP = 1e-5, 1e-8


@dataclass(frozen=True)
class Effect:
    """Of one column, within the levels of another if that is given."""

    setting: Setting
    within: Setting | None
    these_groups: bool = False

    def integrates(self, term: TermReader) -> bool:
        """Whether groups or a series stand for their population. Those asked about do not."""
        asked = [(setting.column,) for setting in (self.setting, self.within) if setting]
        return not (self.these_groups or term.numbers or term.by in asked)

    @property
    def is_slope(self) -> bool:
        """Whether it is a derivative, and not a comparison of values."""
        return not self.setting.values

    @property
    def strata(self) -> list[str]:
        """Like `dose=0.5`; or one without a name."""
        within = self.within
        return [""] if within is None else [f"{within.column}={name}" for name in within.names]

    @cached_property
    def cells(self) -> list[Mapping[str, str | float]]:
        """What is set for each average, stratum by stratum."""
        own, within = self.setting, self.within
        outer = [{}] if within is None else [{within.column: value} for value in within.values]
        inner = [{own.column: value} for value in own.values] or [{}]
        return [stratum | cell for stratum in outer for cell in inner]


def estimable(frame: Frame, table: Table, effect: Effect) -> tuple[list[Effect], list[str]]:
    """The parts of an effect that rest on no empty cell, and the names of the means that do."""
    lost = np.zeros(len(effect.cells), bool)
    for batch in frame.pieces(table, weighted=True) if frame.design.empty_cells else ():
        lost |= [frame.meets_empty_cell(batch, cell) for cell in effect.cells]
    if not lost.any():
        return [effect], []
    setting, within, names = effect.setting, effect.within, []
    strata: dict[tuple[bool, ...], list[int]] = {}
    for place, row in enumerate(lost.reshape(len(effect.strata), -1)):
        strata.setdefault(tuple(~row), []).append(place)
        each = [f"{setting.column}={name}" for name in setting.names] or [setting.column]
        names += [" | ".join(filter(None, [n, effect.strata[place]])) for n in compress(each, row)]
    parts = [
        replace(
            effect,
            setting=replace(setting, values=list(compress(setting.values, kept))),
            within=within and replace(within, values=[within.values[place] for place in places]),
        )
        for kept, places in strata.items()
        if any(kept)
    ]
    return parts, names


def _terms(frame: Frame, effect: Effect, batch: Batch, place: int) -> Sequence[Summand]:
    cell, column, spread = effect.cells[place], effect.setting.column, effect.setting.spread
    if not effect.is_slope or spread is None:
        return [(frame.inputs_with(batch, cell), 1.0)]
    x, sd = batch.numbers[column], spread.moments.sd
    step = np.maximum(np.clip(_STEP * abs(x), _LEAST_STEP * sd, _STEP * sd), 2 * abs(np.spacing(x)))
    above, below = x + step, x - step
    ends: list[tuple[Array, int]] = [(above, 1), (below, -1)]
    return [
        (frame.inputs_with(batch, {**cell, column: at}), by / (above - below)) for at, by in ends
    ]


def averaged(
    fitted: Fitted, posterior: RegressionPosterior, effect: Effect, scale: Scale
) -> Averages:
    """One pass over the rows. The quantities run over strata, then values, then categories."""
    frame = fitted.frame
    integrated = [effect.integrates(reader) for reader in frame.all_readers]
    n = fitted.n
    if fitted.table.weight is not None:
        n = sum(batch.size for batch in frame.read(fitted.table, weighted=True))
    averaging = Averaging(posterior, scale.expectation, len(effect.cells), n, integrated)
    weighed = frame.size is not None and frame.family.takes in ("trials", "exposure")
    with progress("Averaging", n) as advance:
        for whole in frame.read(fitted.table, weighted=True):
            for batch in pieces(whole, len(frame.design.column_names)):
                weights = batch.weights * (batch.numbers[str(frame.size)] if weighed else 1)
                averaging.add(weights, partial(_terms, frame, effect, batch))
                advance(batch.size)
    return averaging.result()
