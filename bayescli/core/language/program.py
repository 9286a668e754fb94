"""A graph laid out for running many times, with a reverse pass for its gradient."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from bayescli.core.arrays import Array
from bayescli.core.language.graph import Node, ancestry
from bayescli.core.language.operations import OPERATIONS
from bayescli.core.language.sums import possible

_CELLS_AT_ONCE = 2**16  # in one array, which then stays in the processor's cache
_CALL_COST = 1500  # of a NumPy call, in passes over one number


def _spread_axes(node: Node, parent: Node) -> tuple[int, ...] | None:
    """The axes along which the parent was repeated. None if the node is not elementwise."""
    if node.kind not in OPERATIONS:
        return None
    grown = {1: node.states > parent.states, 2: node.width > parent.width}
    return tuple(axis for axis in grown if grown[axis])


class Program:
    """A log density of points shaped (count, dimension). `inputs` gives each placeholder's part."""

    def __init__(self, output: Node, inputs: Mapping[Node, slice]) -> None:
        nodes = ancestry([output])
        slot = {node: place for place, node in enumerate(nodes)}
        self._start: list[Any] = [node.value if node.is_constant else None for node in nodes]
        self._inputs = [(slot[node], part) for node, part in inputs.items() if node in slot]
        self._steps = []
        for node in nodes:
            if node.operation:
                edges = [
                    (step, slot[parent], _spread_axes(node, parent))
                    for step, parent in zip(node.operation.steps, node.parents, strict=True)
                    if step and not parent.is_constant
                ]
                parents = [slot[parent] for parent in node.parents]
                self._steps.append((slot[node], node.operation.function, parents, edges))
        sizes = [node.states * node.width for node in nodes if not node.is_constant]
        self.kinds = {node.kind for node in nodes}
        self.cells = sum(sizes)
        self._at_once = max(1, _CELLS_AT_ONCE // max(sizes, default=1))
        self._guarded = False

    def cost(self, points: int) -> int:
        """About how many passes over one number the gradients at so many points take."""
        return 3 * (self.cells * points + _CALL_COST * (len(self._steps) + 10))

    def _forward(self, points: Array) -> list[Array]:
        values = self._start.copy()
        for slot, part in self._inputs:
            values[slot] = points[:, None, part]
        for slot, function, parents, _ in self._steps:
            values[slot] = function(*[values[parent] for parent in parents])
        return values

    def _backward(self, values: list[Array], gradient: Array) -> None:
        pulls: list[Any] = [None] * len(values)
        pulls[-1] = np.ones((1, 1, 1))
        for slot, _, parents, edges in reversed(self._steps):
            if (pull := pulls[slot]) is None:
                continue
            arguments = [values[parent] for parent in parents]
            for step, parent, axes in edges:
                passed = step(pull, values[slot], *arguments)
                if self._guarded and axes is not None:
                    passed = np.where(pull == 0, 0.0, passed)
                if axes:
                    passed = np.add.reduce(passed, axes, keepdims=True)
                pulls[parent] = passed if pulls[parent] is None else pulls[parent] + passed
        for slot, part in self._inputs:
            if pulls[slot] is not None:
                gradient[:, part] = pulls[slot][:, 0]

    @np.errstate(all="ignore")
    def __call__(self, points: Array) -> Array:
        logs = np.empty(len(points))
        for start in range(0, len(points), self._at_once):
            part = slice(start, start + self._at_once)
            logs[part] = self._forward(points[part])[-1].ravel()
        return possible(logs)

    @np.errstate(all="ignore")
    def with_gradient(self, points: Array) -> tuple[Array, Array]:
        """The log density, which is -inf wherever the gradient is not finite, and the gradient."""
        logs, gradient = np.empty(len(points)), np.zeros(points.shape)
        for start in range(0, len(points), self._at_once):
            part = slice(start, start + self._at_once)
            values = self._forward(points[part])
            logs[part] = values[-1].ravel()
            self._backward(values, gradient[part])
        if np.isfinite(logs.sum() + gradient.sum()):
            return logs, gradient
        sound = np.isfinite(gradient).all(axis=1)
        if not self._guarded and (np.isfinite(logs) & ~sound).any():
            # A branch that is not taken may be undefined, and 0 times that is too.
            self._guarded = True
            return self.with_gradient(points)
        sound &= np.isfinite(logs)
        return np.where(sound, logs, -np.inf), np.where(sound[:, None], gradient, 0.0)
