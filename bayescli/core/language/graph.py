"""Arithmetic as a graph of arrays, each shaped (points, states, width).

`points` runs over the chains or draws that are worked out at once, `states` over the values of
unknown whole numbers that are summed out, and `width` over rows or levels. Any may be 1.
Constants are folded as the graph is built, so whatever only the data decide is computed once.
"""

from collections.abc import Callable, Container, Iterable, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.language.operations import OPERATIONS, Operation

Operand: TypeAlias = "Node | float"
Values: TypeAlias = "dict[Node, Array]"
_SMALL_MATRIX = 20_000
_TAILS = ("exp", "logistic", "phi")
_KEEP_TAILS = ("+", "-", "*", "/", "^", "negative", "square", "sqrt", "if")


class Node:
    """An `input`, a `constant`, or an operation on its parents. A node equals only itself."""

    def __init__(
        self,
        kind: str,
        shape: tuple[int, int],
        parents: Sequence["Node"] = (),
        operation: Operation | None = None,
    ) -> None:
        self.kind, self.parents, self.operation = kind, tuple(parents), operation
        self.states, self.width = shape
        self.value: Array  # of a constant
        self.index: Indices  # of a `take`
        self.positive = False  # whatever the inputs are
        self.has_tail = False  # it is arithmetic on a phi(), a logistic() or an exp()
        self.form = kind, self.parents  # a constant with a tail keeps what it was folded from
        self.derived: dict[str, tuple[Node, ...]] = {}  # such as its logarithm, to be shared

    @property
    def is_constant(self) -> bool:
        return self.kind == "constant"

    def equals(self, number: float) -> bool:
        """Whether this is that one number."""
        return self.is_constant and self.value.size == 1 and self.value.item() == number

    def __add__(self, other: Operand) -> "Node":
        return apply("+", self, other)

    def __radd__(self, other: float) -> "Node":
        return apply("+", other, self)

    def __sub__(self, other: Operand) -> "Node":
        return apply("-", self, other)

    def __rsub__(self, other: float) -> "Node":
        return apply("-", other, self)

    def __mul__(self, other: Operand) -> "Node":
        return apply("*", self, other)

    def __rmul__(self, other: float) -> "Node":
        return apply("*", other, self)

    def __truediv__(self, other: Operand) -> "Node":
        return apply("/", self, other)

    def __rtruediv__(self, other: float) -> "Node":
        return apply("/", other, self)

    def __neg__(self) -> "Node":
        return apply("negative", self)


def placeholder(width: int) -> Node:
    """A node whose value is given from outside."""
    return Node("input", (1, width))


def constant(values: ArrayLike) -> Node:
    """A number, a row of numbers, or a row for each state."""
    value = floats(values)
    value = value.reshape((1,) * (3 - value.ndim) + value.shape)
    node = Node("constant", (value.shape[1], value.shape[2]))
    node.value, node.positive = value, bool((value > 0).all())
    return node


def _simplified(kind: str, parents: Sequence[Node]) -> Node | None:
    first, last = parents[0], parents[-1]
    if (kind in ("+", "-") and last.equals(0)) or (kind in ("*", "/", "^") and last.equals(1)):
        return first
    if (kind == "+" and first.equals(0)) or (kind == "*" and first.equals(1)):
        return last
    if kind == "^" and last.equals(2):
        return apply("square", first)
    if kind == "-" and first.kind == "+" and first.parents[0] is last:
        return first.parents[1]  # (m + d) - m, which would lose the digits of a tiny d
    if kind == "if" and first.is_constant and (first.value == 1).all():
        return parents[1]
    return None


def _is_switch(node: Node) -> bool:
    """Whether this is an `if` in which only a constant test varies by state."""
    if node.kind != "if":
        return False
    test, yes, no = node.parents
    return test.is_constant and test.states > 1 and yes.states == no.states == 1


def _inside_switch(kind: str, parents: Sequence[Node]) -> Node | None:
    """f(if(t,a,b)) as if(t,f(a),f(b)), so that f is worked out twice, not in every state."""
    varying = [parent for parent in parents if parent.states > 1]
    if not varying or not all(map(_is_switch, varying)):
        return None
    test, *others = (parent.parents[0] for parent in varying)
    if not all(other is test or np.array_equal(other.value, test.value) for other in others):
        return None
    branches = (
        apply(kind, *(parent.parents[side] if parent.states > 1 else parent for parent in parents))
        for side in (1, 2)
    )
    return apply("if", test, *branches)


def apply(kind: str, *operands: Operand) -> Node:
    """One of the OPERATIONS, on each element."""
    parents = [part if isinstance(part, Node) else constant(part) for part in operands]
    name, inner = parents[-1].form
    if kind == "-" and parents[0].equals(1) and name in ("logistic", "phi") and parents[1].has_tail:
        return apply(name, -inner[0])
    has_tail = kind in _TAILS or (kind in _KEEP_TAILS and any(each.has_tail for each in parents))
    if all(parent.is_constant for parent in parents):
        with np.errstate(all="ignore"):
            node = constant(OPERATIONS[kind].function(*(parent.value for parent in parents)))
        if has_tail:
            node.has_tail, node.form = True, (kind, tuple(parents))
        return node
    shape = max(parent.states for parent in parents), max(parent.width for parent in parents)
    simpler = _simplified(kind, parents) or _inside_switch(kind, parents)
    if simpler and (simpler.states, simpler.width) == shape:
        return simpler
    node = Node(kind, shape, parents, OPERATIONS[kind])
    node.has_tail = has_tail
    node.positive = (
        kind in _TAILS
        or (kind in ("^", "sqrt", "square") and parents[0].positive)
        or (kind in ("+", "*", "/") and all(parent.positive for parent in parents))
    )
    return node


def scatter(index: Indices, width: int) -> Callable[[Array], Array]:
    """A function that adds each element along the last axis to its place among `width`."""
    order = np.argsort(index, kind="stable")
    places, starts = np.unique(index[order], return_index=True)
    members = floats(index[:, None] == range(width)) if len(index) * width < _SMALL_MATRIX else None

    def added(values: Array) -> Array:
        # A product is quickest, but would spread one infinity over every place.
        if members is not None and np.isfinite(sums := values @ members).all():
            return sums
        sums = np.zeros((*values.shape[:-1], width))
        sums[..., places] = np.add.reduceat(values.take(order, axis=-1), starts, axis=-1)
        return sums

    return added


def take(source: Node, index: Indices) -> Node:
    """The elements at these places: `theta[school]`."""
    if source.is_constant:
        node = constant(source.value[..., index])
        if source.has_tail:
            node.has_tail, node.form, node.index = True, ("take", (source,)), index
        return node
    if np.array_equal(index, np.arange(source.width)):
        return source
    added = scatter(index, source.width)
    operation = Operation(lambda x: x.take(index, axis=-1), (lambda g, r, x: added(g),))
    node = Node("take", (source.states, len(index)), [source], operation)
    node.index, node.positive, node.has_tail = index, source.positive, source.has_tail
    return node


def ancestry(nodes: Iterable[Node], known: Container[Node] = ()) -> list[Node]:
    """The nodes and all that they are made of, parents first, short of those that are `known`."""
    done: dict[Node, None] = {}
    waiting = list(nodes)
    while waiting:
        node = waiting[-1]
        if node in done or node in known:
            waiting.pop()
        elif missing := [part for part in node.parents if part not in done and part not in known]:
            waiting += missing
        else:
            done[waiting.pop()] = None
    return list(done)


def inputs_of(nodes: Iterable[Node]) -> set[Node]:
    """The placeholders that these nodes depend on."""
    return {node for node in ancestry(nodes) if node.kind == "input"}


def levels_reached(sources: Sequence[Node], nodes: Sequence[Node], width: int) -> Indices | None:
    """For each element of a term made of the nodes, the one place in the sources that it uses.

    None if it uses several, or none.
    """
    found = {source: np.arange(source.width) for source in sources}
    term = Node("term", (1, width), nodes)
    for node in ancestry([term]):
        if reached := [found[parent] for parent in node.parents if parent in found]:
            if any((other != reached[0]).any() for other in reached[1:]):
                return None
            found[node] = reached[0][node.index] if node.kind == "take" else reached[0]
    return np.broadcast_to(found[term], width) if term in found else None


def substituted(node: Node, replacements: dict[Node, Node]) -> Node:
    """The same arithmetic on other nodes. What is rebuilt joins `replacements`, to be shared."""
    for old in ancestry([node], replacements):
        parents = tuple(replacements[parent] for parent in old.parents)
        if parents == old.parents:
            replacements[old] = old
        elif old.kind == "take":
            replacements[old] = take(parents[0], old.index)
        else:
            replacements[old] = apply(old.kind, *parents)
    return replacements[node]


@np.errstate(all="ignore")
def evaluate(nodes: Sequence[Node], given: Values) -> list[Array]:
    """The nodes' values, from those of their placeholders."""
    order = ancestry(nodes, given)
    last_use = {parent: node for node in order for parent in node.parents}
    values, wanted = dict(given), set(nodes)
    for node in order:
        inputs = (values[parent] for parent in node.parents)
        values[node] = node.operation.function(*inputs) if node.operation else node.value
        for parent in set(node.parents) - wanted:
            if last_use[parent] is node:
                del values[parent]
    return [values[node] for node in nodes]
