"""Observed rows with their law. A long table with few kinds of row is compressed, to be quick."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.language.graph import Node, ancestry, substituted, take
from bayescli.core.language.laws import Law

_FEW_ROWS = 16


def _kinds(columns: list[Array], rows: int, most: float) -> Indices | None:
    """A code for each row, shared by rows that are alike. None if that takes over `most` codes."""
    codes = np.zeros(rows, np.intp)
    for column in columns:
        _, places = np.unique(column, return_inverse=True)
        distinct, codes = np.unique(codes * rows + places, return_inverse=True)
        if len(distinct) > most:
            return None
    return codes


def _sources(law: Law) -> list[Node]:
    """The nodes through which rows enter the law: columns, and the levels that rows look up."""
    lookups = [node for node in ancestry(law.nodes) if node.kind == "take" and node.width > 1]
    reached = ancestry(law.nodes, {node for node in ancestry(law.nodes) if node.kind == "take"})
    used = {*law.nodes, *(parent for node in reached for parent in node.parents)}
    leaves = [node for node in reached if not node.parents and node.width > 1]
    return leaves + [node for node in lookups if node in used]


def in_rows(law: Law, rows: Indices) -> Law:
    """The law of some of the rows."""
    replacements = {node: node for node in ancestry(law.nodes) if node.width == 1}
    for node in _sources(law):
        is_lookup = node.kind == "take"
        replacements[node] = (
            take(node.parents[0], node.index[rows]) if is_lookup else take(node, rows)
        )
    return law.rebuilt(lambda node: substituted(node, replacements))


@dataclass(frozen=True, eq=False)
class Observation:
    """Data and their distribution. Each value stands for `weights` alike."""

    name: str
    values: Array
    law: Law
    weights: Array

    @property
    def count(self) -> int:
        return int(self.weights.sum())

    def part(self, rows: Indices, weights: Array | None = None) -> "Observation":
        """Some of the rows, each standing for one unless they are given `weights`."""
        weights = np.ones(len(rows)) if weights is None else weights
        return Observation(self.name, self.values[rows], in_rows(self.law, rows), weights)

    @cached_property
    def compressed(self) -> "Observation":
        """The same likelihood from one row of each kind, with its count as its weight."""
        values, weights, sources = self.values, self.weights, _sources(self.law)
        if (count := len(values)) < _FEW_ROWS or any(node.kind == "input" for node in sources):
            return self
        columns = [
            floats(node.index) if node.kind == "take" else node.value.ravel() for node in sources
        ]
        if self.law.name == "normal" and (codes := _kinds(columns, count, count / 3)) is not None:
            # Normal data matter only by their mean and sd, which two points can stand for.
            first, sizes = np.unique(codes, return_index=True)[1], np.bincount(codes, weights)
            offsets = values - values[first][codes]
            means = np.bincount(codes, weights * offsets) / sizes
            sds = np.sqrt(np.bincount(codes, weights * (offsets - means[codes]) ** 2) / sizes)
            pairs = np.tile(values[first] + means, 2) + np.append(-sds, sds)
            return replace(self.part(np.tile(first, 2), np.tile(sizes / 2, 2)), values=pairs)
        if (codes := _kinds([values, *columns], count, 0.75 * count)) is None:
            return self
        return self.part(
            np.unique(codes, return_index=True)[1], floats(np.bincount(codes, weights))
        )
