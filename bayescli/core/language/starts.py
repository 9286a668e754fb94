"""Where to look for a posterior's modes."""

from collections.abc import Iterator
from itertools import combinations

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.language.graph import Node, ancestry, inputs_of
from bayescli.core.language.joint import IMPOSSIBLE, Chart, Joint
from bayescli.errors import NoAnswerError

_LARGEST_HEAT, _MOST_CROSSOVERS = 64, 100
_STRAIGHT = {"input", "constant", "take", "+", "-", "negative"}
_LINKS = {"exp", "logistic", "phi", "sqrt"}
_HEAVY_TAILED = {"t", "cauchy"}


def is_plain(joint: Joint) -> bool:
    """Whether the model is of the kind that has one mode: straight lines, each inside one link."""
    model = joint.model
    if joint.states.unknowns or any(law.is_mixture for law in model.laws):
        return False
    if any(law.parts[0].name in _HEAVY_TAILED for law in model.laws):
        return False
    straight: set[Node] = set()
    for node in ancestry(node for law in model.laws for node in law.nodes):
        varying = [parent for parent in node.parents if not parent.is_constant]
        is_scaling = node.kind in ("*", "/") and len(varying) == 1
        if (node.kind in _STRAIGHT or is_scaling) and straight.issuperset(varying):
            straight.add(node)
        elif not (is_scaling or (node.kind in _LINKS and straight.issuperset(varying))):
            return False
    return True


def _guesses(chart: Chart, data: Array, count: int, rng: np.random.Generator) -> Array:
    """Coordinates of three kinds, one after another: like the prior, near 1, and like the data."""
    shape = (count, chart.value.width)
    like_prior = rng.normal(size=shape) * rng.choice([0.3, 1, 1, 2], (count, 1))
    if not chart.is_fixed:
        return floats([like_prior, like_prior / 3, like_prior / 3])
    if chart.unknown.law.is_mixture and (prior := chart.unknown.law.distribution()):
        like_prior = chart.coordinates(prior.draws(np.prod(shape).item(), rng).reshape(shape))
    small = rng.normal(size=shape) * 10 ** rng.uniform(-3, 1, (count, 1))
    like_data = rng.choice(data, shape)
    if chart.is_bounded:
        small, like_data = np.exp(rng.normal(size=shape)), data.std() * rng.uniform(0.05, 1, shape)
    others = floats([chart.coordinates(small), chart.coordinates(like_data)])
    return floats([like_prior, *np.where(np.isfinite(others), others, like_prior)])


def starts(joint: Joint, count: int, rng: np.random.Generator) -> Array:
    """Scattered points of positive density: the winners of heats, from very large down to one."""
    data = np.concatenate([seen.values[:100_000] for seen in joint.model.observations])
    heats = np.geomspace(_LARGEST_HEAT, 1, count).astype(int)
    for size in (heats.sum() + 50, 100 * _LARGEST_HEAT):
        pool, usual = np.empty((size, joint.dimension)), rng.integers(3, size=size)
        for chart in joint.charts:
            kinds = np.where(rng.random(size) < 0.7, usual, rng.integers(3, size=size))
            pool[:, chart.part] = _guesses(chart, data, size, rng)[kinds, np.arange(size)]
        logs = joint.program(pool)
        pool, logs = pool[np.isfinite(logs)], logs[np.isfinite(logs)]
        if len(pool) >= count:
            break
    if not len(pool):
        raise NoAnswerError(IMPOSSIBLE)
    entrants = [rng.integers(len(pool), size=(heat,)) for heat in heats]
    winners = dict.fromkeys([logs.argmax(), *(heat[logs[heat].argmax()] for heat in entrants[1:])])
    return floats(pool[list(winners)])


def _exchanges(joint: Joint) -> Iterator[list[tuple[Chart, Chart]]]:
    """For each two parts of a mixture, the unknowns that play the same role in them."""
    charts = {chart.unknown.node: chart for chart in joint.charts if chart.value.width == 1}
    for law in joint.model.laws:
        for one, other in combinations(law.parts, 2):
            pairs: list[tuple[Chart, Chart]] = []
            for mine, theirs in zip(one.arguments, other.arguments, strict=False):
                left, right = inputs_of([mine]), inputs_of([theirs])
                own = [
                    [charts[n] for n in charts if n in side]
                    for side in (left - right, right - left)
                ]
                pairs += zip(*own, strict=False)
            if pairs:
                yield pairs


def mirror_images(joint: Joint, point: Array) -> Iterator[Array]:
    """Points that a symmetry may make as likely: with labels swapped, or with signs changed."""
    values = joint.columns([chart.value for chart in joint.charts], point[None])[0]

    def moved(changes: list[tuple[Chart, Array, Array]]) -> Array:
        image = point.copy()
        for chart, value, coordinate in changes:
            image[chart.part] = chart.coordinates(value)[0] if chart.is_fixed else coordinate
        return np.where(np.isfinite(image), image, point)

    for pairs in _exchanges(joint):
        both_ways = pairs + [pair[::-1] for pair in pairs]
        yield moved([(to, values[source.part], point[source.part]) for to, source in both_ways])
    signed = [chart for chart in joint.charts if not chart.is_bounded]
    height = joint.program(point[None])
    for charts in [*combinations(signed, 1), *combinations(signed[:12], 2), tuple(signed)]:
        image = moved([(chart, -values[chart.part], -point[chart.part]) for chart in charts])
        if joint.program(image[None]) > height - 10:
            yield image


def crossovers(joint: Joint, point: Array, others: list[Array]) -> Array:
    """Likely points that differ in one coordinate, which changes sign or is that of another mode.

    Where each level has modes of its own, these lead to their combinations.
    """
    values = joint.columns([chart.value for chart in joint.charts], point[None])[0]
    opposite = point.copy()
    for chart in joint.charts:
        if not chart.is_bounded:
            part = chart.part
            opposite[part] = chart.coordinates(-values[part])[0] if chart.is_fixed else -point[part]
    alone = np.eye(joint.dimension, dtype=bool)[:_MOST_CROSSOVERS]
    points = np.vstack([np.where(alone, other, point) for other in (opposite, *others)])
    logs, midway = joint.program(points), joint.program((points + point) / 2)
    return floats(points[(logs > joint.program(point[None]) - 10) & (midway < logs - 1)])
