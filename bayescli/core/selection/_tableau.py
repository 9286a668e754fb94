"""The evidence of the models next to one, by the sweep operator (Goodnight 1979, Am. Stat. 33).

Once the cross-products are swept on a model's columns, adding or dropping a column takes a few
multiplications. Cross-products square the condition number, so a bound on the rounding error
decides whether each answer is used.
"""

import math

import numpy as np
from scipy.linalg.blas import dger

from bayescli.core.linear.summary import EPSILON, lengths
from bayescli.core.selection.conjugate import Conjugate

_MOVES = 200  # before starting afresh, so that rounding errors do not pile up
_TOLERANCE = 1e-9  # in the log evidence
_LEAST_PIVOT = 1e-7  # a sum of squares, as a share of its column's own


def _bits(number: int) -> list[int]:
    places = []
    while number:
        places.append(number.bit_length() - 1)
        number ^= 1 << places[-1]
    return places


class Tableau:
    """Follows a chain of models, whose term t has the slope columns `columns[t]`."""

    def __init__(self, rule: Conjugate, columns: list[range]) -> None:
        self._rule, self._columns = rule, columns
        sizes = lengths(rule.factor[:, :-1])
        sizes = np.where(sizes > 0, sizes, 1)
        units = rule.factor / np.append(sizes, 1)
        self._products = units.T @ units
        # `log_penalty` is a price for each column, and for ridge also the log of each pivot.
        self._prices = [
            float(rule.log_penalty(sizes[[j]], slice(j, j + 1))) for j in range(len(sizes))
        ]
        self._pivot_weight = 0.0 if rule.log_scales is None else 0.5
        self._restart()

    def _restart(self) -> None:
        self._swept = np.array(self._products, order="F")
        self._model, self._moves, self._penalty, self._inflation = 0, 0, 0.0, 1.0
        self._read()

    def _read(self) -> None:
        self._diagonal, self._with_y = self._swept.diagonal().tolist(), self._swept[-1].tolist()
        self._inflation = max(self._inflation, -min(self._diagonal))

    def _log_penalty(self, column: int, pivot: float) -> float:
        """A column in the model has a negative pivot, and gives its price back."""
        price = self._prices[column] if pivot > 0 else -self._prices[column]
        return price + self._pivot_weight * math.log(abs(pivot))

    def _sweep(self, column: int, entering: bool) -> None:
        swept, pivot = self._swept, self._swept.item(column, column)
        if self._inflation * _LEAST_PIVOT > 1 or (entering and pivot < _LEAST_PIVOT):
            self._inflation = math.inf
            return
        line = swept[:, column].copy()
        dger(-1 / pivot, line, line, a=swept, overwrite_a=True)
        swept[column] = swept[:, column] = line / abs(pivot)
        swept[column, column] = -1 / pivot
        self._penalty += self._log_penalty(column, pivot)
        self._inflation = max(self._inflation, 1 / abs(pivot))

    def _move(self, model: int) -> None:
        self._moves += 1
        if self._moves > _MOVES:
            self._restart()
        for entering, terms in ((False, self._model & ~model), (True, model & ~self._model)):
            for term in _bits(terms):
                for column in self._columns[term]:
                    self._sweep(column, entering)
        self._model = model
        self._read()

    def log_evidence(self, model: int, start: int) -> float | None:
        """For a model that differs from `start` by one column, or by a swap of two.

        None for any other, and where rounding could matter.
        """
        if start != self._model:
            self._move(start)
        changed = [
            column
            for term in _bits(start & ~model) + _bits(model & ~start)
            for column in self._columns[term]
        ]
        if len(changed) > 2 or self._inflation * _LEAST_PIVOT > 1:
            return None
        rss, penalty, inflation = self._diagonal[-1], self._penalty, self._inflation
        pivot = with_y = 0.0
        for column in changed:
            shared = self._swept.item(changed[0], column) if pivot else 0.0
            lean = shared / pivot if pivot else 0.0
            pivot = self._diagonal[column] - lean * shared
            with_y = self._with_y[column] - lean * with_y
            if abs(pivot) < _LEAST_PIVOT:
                return None
            rss -= with_y * with_y / pivot
            penalty += self._log_penalty(column, pivot)
            inflation = max(inflation, 1 / abs(pivot))
        if rss <= 0 or EPSILON * inflation * self._rule.steepness(rss) > _TOLERANCE:
            return None
        return float(self._rule.log_fit(rss)) - penalty
