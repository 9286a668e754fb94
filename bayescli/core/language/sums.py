"""Adding the terms of a log density up, over rows and over states."""

from collections.abc import Iterable, Iterator

import numpy as np

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.language.graph import Node, ancestry, constant, scatter
from bayescli.core.language.operations import Operation
from bayescli.core.numerics.logs import log_sum


def _parent_weights(node: Node, weights: Array) -> Iterator[tuple[Node, Array]]:
    """The parents' weights, if the node is linear in them. Otherwise nothing."""
    match node.kind, node.parents:
        case "+" | "-", [left, right]:
            yield from ((left, weights), (right, weights if node.kind == "+" else -weights))
        case "negative", [operand]:
            yield operand, -weights
        case ("*", [factor, operand]) | ("*", [operand, factor]) if factor.is_constant:
            yield operand, _weighed(factor.value, weights)
        case "/", [operand, divisor] if divisor.is_constant:
            yield operand, _weighed(1 / divisor.value, weights)
        case "if", [test, yes, no] if test.is_constant:
            yield yes, np.where(test.value != 0, weights, 0.0)
            yield no, np.where(test.value == 0, weights, 0.0)
        case "take", [source]:
            yield source, scatter(node.index, source.width)(weights)


def _weighed(values: Array, weights: Array) -> Array:
    """What has no weight adds nothing, even if it is infinite or undefined."""
    return np.where(weights == 0, 0.0, values * weights)


def _fitted(weights: Array, node: Node) -> Array:
    """One number that stands for many rows takes the weight of them all."""
    if node.width == 1:
        return floats(weights.sum(axis=-1, keepdims=True))
    return floats(weights * np.ones(node.width))


def _contraction(node: Node, weights: Array) -> Operation:
    """Σ weights · node along the width, by a matrix product where the states allow one."""
    matrix = np.ascontiguousarray(weights[0].T)
    if weights.shape[1] == 1:
        return Operation(
            lambda x: np.dot(x.reshape(-1, node.width), matrix).reshape(len(x), -1, 1),
            (lambda g: g * weights,),
        )
    if node.states == 1:
        return Operation(
            lambda x: (x[:, 0] @ matrix)[..., None], (lambda g: (g[..., 0] @ weights[0])[:, None],)
        )
    return Operation(
        lambda x: np.einsum("psw,sw->ps", x, weights[0])[..., None], (lambda g: g * weights,)
    )


def _share(node: Node, weights: Array, states: int) -> Operation:
    """One node's part of a total that has `states`."""
    quick, (step,) = _contraction(node, weights)
    assert step
    has_gaps = not weights.all()
    counts = _contraction(node, floats(weights != 0)).function
    is_shared = states > max(node.states, weights.shape[1])

    def forward(x: Array) -> Array:
        """An undefined value spoils only the sums in which it has weight."""
        sound = np.isfinite(x)
        if sound.all():
            return floats(quick(x))
        return np.where(counts(floats(~sound)) > 0, np.nan, quick(np.where(sound, x, 0.0)))

    def backward(g: Array, *_: Array) -> Array:
        return floats(step(g.sum(axis=1, keepdims=True) if is_shared else g))

    return Operation(forward if has_gaps else quick, (backward,))


@np.errstate(all="ignore")
def _linear_form(terms: Iterable[tuple[Node, Array]]) -> tuple[Array, dict[Node, Array]]:
    """The weighted terms as a constant, and the weights of the nodes that are not linear.

    Weights are handed up through every linear step, so that Σ y·(a + b·x) costs two products
    however many rows there are.
    """
    pending: dict[Node, Array] = {}

    def add(node: Node, weights: Array) -> None:
        pending[node] = pending.get(node, 0.0) + _fitted(weights, node)

    for node, weights in terms:
        add(node, weights.reshape(1, 1, -1))
    offset, kept = np.zeros((1, 1, 1)), {}
    for node in reversed(ancestry(pending)):
        if node not in pending:
            continue
        weights = pending.pop(node)
        if node.is_constant:
            offset = offset + _weighed(node.value, weights).sum(axis=-1, keepdims=True)
        elif passed := list(_parent_weights(node, weights)):
            for parent, share in passed:
                add(parent, share)
        elif weights.any():
            kept[node] = weights
    return offset, kept


def total(terms: Iterable[tuple[Node, Array]]) -> tuple[Node, float]:
    """Σ weights · term along the width, and the size of its constant part, which limits digits."""
    offset, kept = _linear_form(terms)
    size = float(np.abs(offset[np.isfinite(offset)]).max(initial=0))
    if not kept:
        return constant(offset), size
    states = max(offset.shape[1], *(max(n.states, w.shape[1]) for n, w in kept.items()))
    shares = [_share(node, weights, states) for node, weights in kept.items()]

    def forward(*values: Array) -> Array:
        result = offset
        for share, value in zip(shares, values, strict=True):
            result = result + share.function(value)
        return result

    steps = tuple(share.steps[0] for share in shares)
    return Node("total", (states, 1), list(kept), Operation(forward, steps)), size


def by_group(term: Node, groups: Indices, count: int) -> Node:
    """The sums of a term's elements within each of `count` groups."""
    added = scatter(groups, count)
    if term.is_constant:
        return constant(added(term.value))
    operation = Operation(added, (lambda g, r, x: g.take(groups, axis=-1),))
    return Node("by_group", (term.states, count), [term], operation)


def possible(logs: Array) -> Array:
    """Where a log density is undefined, the model rules the point out."""
    return np.where(logs < np.inf, logs, -np.inf)


def over_states(logs: Node) -> Node:
    """log Σ exp over the states, which sums the unknown whole numbers out."""

    def forward(x: Array) -> Array:
        return log_sum(possible(x), axis=1)[:, None]

    if logs.is_constant:
        return constant(forward(logs.value))
    operation = Operation(forward, (lambda g, r, x: g * np.exp(possible(x) - r),))
    return Node("over_states", (1, logs.width), [logs], operation)
