"""`bayescli bayes-factor contingency`."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from bayescli.commands.bayes_factor._shared import (
    HypothesisPair,
    ScalablePrior,
    factor_report,
    two_columns,
)
from bayescli.core.arrays import Array, floats
from bayescli.core.distributions import Beta, Dirichlet
from bayescli.core.evidence.counts import contingency_log_bf, counts_log_evidence
from bayescli.errors import InputError, UsageError
from bayescli.figures import Figure, Forest
from bayescli.inputs.sources import Sources
from bayescli.options.bayes_factor import BayesFactorContingency
from bayescli.phrases import from_log, listed, number, quoted
from bayescli.report import Report, Rows

MAX_LABELS = 1000
_MOST_DRAWN = 60


@dataclass(frozen=True)
class _Contingency:
    cells: Array
    rows: list[str]
    columns: list[str]
    inputs: dict[str, Any]

    def named(self, axis: int, place: int) -> str:
        """`row 2`, or with the name of the column it came from, `smoker yes`."""
        kind = self.inputs.get("columns", ("row", "column"))[axis]
        return f"{kind} {(self.rows, self.columns)[axis][place]}"

    def table(self) -> Rows:
        """A row for each cell, with the count that the pooled shares would give it."""
        cells = self.cells
        expected = np.outer(cells.sum(axis=1), cells.sum(axis=0)) / max(cells.sum(), 1)
        columns: dict[str, Any] = {
            "row": np.repeat(self.rows, len(self.columns)).tolist(),
            "column": self.columns * len(self.rows),
            "count": cells.ravel().astype(np.int64),
            "expected": expected.ravel(),
        }
        return Rows.of(columns, shown=24)


def _dirichlet(concentration: float) -> ScalablePrior:
    return ScalablePrior("dirichlet({0},...,{0})", concentration, power=-2)


def _labels(column: str, pair: tuple[str, str], sources: Sources) -> list[str]:
    labels = sources.table().levels(column, complete=pair, most=MAX_LABELS)
    if len(labels) > MAX_LABELS:
        raise UsageError(
            f"Column {quoted(column)} is past the limit of {MAX_LABELS:,} labels. For "
            "measurements, use `bayescli bayes-factor correlation`."
        )
    if len(labels) < 2:
        raise InputError(
            f"Column {quoted(column)} has fewer than two labels in the complete rows, so there is "
            "nothing to compare. Choose a column that varies."
        )
    return labels


def _crossed(options: BayesFactorContingency, sources: Sources) -> _Contingency:
    if options.cells is not None:
        options.forbid("columns", when="with --cells")
        cells = floats(options.cells)
        rows, columns = ([str(place + 1) for place in range(size)] for size in cells.shape)
        return _Contingency(cells, rows, columns, {"cells": options.cells})
    if options.columns is None:
        raise UsageError("The data are missing. Give --cells '10,20;30,40', or --columns X,Y.")
    x, y = pair = two_columns(options.columns, sources)
    rows, columns = (_labels(name, pair, sources) for name in pair)
    cells = np.zeros((len(rows), len(columns)))
    for batch in sources.table().batches(labels=pair, weighted=True):
        places = batch.labels[x].recode(rows), batch.labels[y].recode(columns)
        np.add.at(cells, places, batch.weights)
    return _Contingency(cells, rows, columns, {"columns": pair})


def _steps(data: _Contingency, side: str) -> list[str]:
    cells, uniform = data.cells, Dirichlet(np.ones(len(data.columns)))
    log_apart = counts_log_evidence(cells, uniform).sum()
    log_bf = contingency_log_bf(cells)
    cut = "Cut: the prior keeps only the side asked for. That multiplies the alternative's "
    cut += "evidence by twice the posterior probability of that side, found by quadrature."
    return [
        f"Likelihood: the row totals, {listed(map(number, cells.sum(axis=1)))}, are fixed, and "
        f"each row is a multinomial sample over {len(data.columns)} columns. Books that fix only "
        "the grand total, or both margins, get a somewhat different factor.",
        "Prior: under the alternative, each row has its own shares, from a uniform Dirichlet. The "
        f"probability of the table is then {from_log(log_apart)}, with multinomial coefficients.",
        "Null: one set of shares, from the same prior, gives the column totals "
        f"{listed(map(number, cells.sum(axis=0)))}. The probability of the table is then "
        f"{from_log(log_apart - log_bf)}.",
        *([] if side == "two-sided" else [cut]),
    ]


def _shares(data: _Contingency, options: BayesFactorContingency) -> list[Figure]:
    """The rows side by side for each column; of two columns, the first says it all."""
    places = range(len(data.columns) if len(data.columns) > 2 else 1)
    row, column = np.transpose(
        [(r, c) for c in places for r in range(len(data.rows))][:_MOST_DRAWN]
    )
    counts, totals = data.cells[row, column], data.cells.sum(axis=1)[row]
    shares = Beta(counts + 1, totals - counts + len(data.columns) - 1)
    labels = [f"{data.named(1, c)} in {data.named(0, r)}" for r, c in zip(row, column, strict=True)]
    lower, upper = shares.interval(options.level, options.interval)
    return [
        Forest("Each row's own shares of the columns", "share", labels, shares.mean, lower, upper)
    ]


def run(options: BayesFactorContingency, sources: Sources) -> Report:
    data, side = _crossed(options, sources), options.alternative
    alternative = "the rows' shares differ"
    if side != "two-sided":
        if data.cells.shape != (2, 2):
            raise InputError(f"--alternative {side} needs a 2 x 2 table. Leave it out.")
        share = "greater" if side == "greater" else "smaller"
        alternative = (
            f"{data.named(1, 0)} has a {share} share in {data.named(0, 0)} "
            f"than in {data.named(0, 1)}"
        )
    comparison = HypothesisPair(
        title="Bayes factor for a contingency table",
        data=data.inputs | {"alternative": side},
        null="the rows' shares are the same",
        alternative=alternative,
        prior=_dirichlet(1),
        log_bf=lambda prior: contingency_log_bf(data.cells, prior.value, side),
        references={"jeffreys": _dirichlet(0.5)},
        steps=lambda: _steps(data, side),
        figures=lambda log_bf: _shares(data, options),
        values={"n": int(data.cells.sum())},
        tables={"cells": data.table()},
    )
    return factor_report(comparison, options)
