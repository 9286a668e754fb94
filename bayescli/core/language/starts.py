"""Where to look for a posterior's modes."""

from collections.abc import Iterable, Iterator
from itertools import combinations

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.language.graph import Node, ancestry, inputs_of
from bayescli.core.language.joint import IMPOSSIBLE, Joint, Transform
from bayescli.errors import NoAnswerError

_LARGEST_TOURNAMENT, _MOST_CROSSOVERS = 64, 100
_STRAIGHT = {"input", "constant", "take", "+", "-", "negative"}
_LINKS = {"exp", "logistic", "phi", "sqrt"}
_MANY_PEAKED = {"mixture", "t", "cauchy"}  # heavy tails let a mode form around each outlier


def is_plain(joint: Joint) -> bool:
    """Whether the model is of the kind that has one mode: straight lines, each inside one link."""
    model = joint.model
    if joint.states.unknowns or any(law.name in _MANY_PEAKED for law in model.laws):
        return False
    straight: set[Node] = set()
    for node in ancestry(model.arguments):
        varying = [parent for parent in node.parents if not parent.is_constant]
        is_scaling = node.kind in ("*", "/") and len(varying) == 1
        if (node.kind in _STRAIGHT or is_scaling) and straight.issuperset(varying):
            straight.add(node)
        elif not (is_scaling or (node.kind in _LINKS and straight.issuperset(varying))):
            return False
    return True


def _guesses(transform: Transform, data: Array, count: int, rng: np.random.Generator) -> Array:
    """Coordinates of three kinds, one after another: like the prior, near 1, and like the data."""
    shape = (count, transform.value.width)
    like_prior = rng.normal(size=shape) * rng.choice([0.3, 1, 1, 2], (count, 1))
    if not transform.is_fixed:
        return floats([like_prior, like_prior / 3, like_prior / 3])
    if transform.unknown.law.is_mixture and (prior := transform.unknown.law.distribution()):
        like_prior = transform.coordinates(prior.draws(np.prod(shape).item(), rng).reshape(shape))
    small = rng.normal(size=shape) * 10 ** rng.uniform(-3, 1, (count, 1))
    like_data = rng.choice(data, shape)
    if transform.is_bounded:
        small, like_data = np.exp(rng.normal(size=shape)), data.std() * rng.uniform(0.05, 1, shape)
    others = floats([transform.coordinates(small), transform.coordinates(like_data)])
    return floats([like_prior, *np.where(np.isfinite(others), others, like_prior)])


def starts(joint: Joint, count: int, rng: np.random.Generator) -> Array:
    """Scattered points of positive density: the winners of ever smaller tournaments."""
    data = np.concatenate([seen.values[:100_000] for seen in joint.model.observations])
    tournaments = np.geomspace(_LARGEST_TOURNAMENT, 1, count).astype(int)
    for size in (tournaments.sum() + 50, 100 * _LARGEST_TOURNAMENT):
        pool, usual = np.empty((size, joint.dimension)), rng.integers(3, size=size)
        for transform in joint.transforms:
            kinds = np.where(rng.random(size) < 0.7, usual, rng.integers(3, size=size))
            pool[:, transform.part] = _guesses(transform, data, size, rng)[kinds, np.arange(size)]
        logs = joint.program(pool)
        pool, logs = pool[np.isfinite(logs)], logs[np.isfinite(logs)]
        if len(pool) >= count:
            break
    if not len(pool):
        raise NoAnswerError(IMPOSSIBLE)
    entrants = [rng.integers(len(pool), size=(tournament,)) for tournament in tournaments]
    winners = dict.fromkeys(
        [logs.argmax(), *(tournament[logs[tournament].argmax()] for tournament in entrants[1:])]
    )
    return floats(pool[list(winners)])


def _exchanges(joint: Joint) -> Iterator[list[tuple[Transform, Transform]]]:
    """For each two parts of a mixture, the unknowns that play the same role in them."""
    transforms = {
        transform.unknown.node: transform
        for transform in joint.transforms
        if transform.value.width == 1
    }
    for law in joint.model.laws:
        for one, other in combinations(law.parts, 2):
            pairs: list[tuple[Transform, Transform]] = []
            for first, second in zip(one.arguments, other.arguments, strict=False):
                left, right = inputs_of([first]), inputs_of([second])
                unshared = [
                    [transforms[n] for n in transforms if n in side]
                    for side in (left - right, right - left)
                ]
                pairs += zip(*unshared, strict=False)
            if pairs:
                yield pairs


def _moved(
    joint: Joint, point: Array, moves: Iterable[tuple[Transform, Transform]], sign: int = 1
) -> Array:
    """The point at which the first of each pair has the value of the second, times a sign."""
    values, image = sign * joint.columns(point[None])[0], point.copy()
    for to, source in moves:
        value, coordinate = values[source.part], sign * point[source.part]
        image[to.part] = to.coordinates(value)[0] if to.is_fixed else coordinate
    return np.where(np.isfinite(image), image, point)


def _opposite(joint: Joint, point: Array) -> Array:
    """With the sign of every unbounded unknown changed."""
    return _moved(joint, point, [(t, t) for t in joint.transforms if not t.is_bounded], -1)


def mirror_images(joint: Joint, point: Array) -> Iterator[Array]:
    """Points that a symmetry may make as likely: with labels swapped, or with signs changed."""
    for pairs in _exchanges(joint):
        yield _moved(joint, point, pairs + [pair[::-1] for pair in pairs])
    signed = [transform for transform in joint.transforms if not transform.is_bounded]
    log_density, opposite = joint.program(point[None]), _opposite(joint, point)
    for transforms in [*combinations(signed, 1), *combinations(signed[:12], 2), tuple(signed)]:
        image = np.where(joint.mask(transforms.__contains__), opposite, point)
        if joint.program(image[None]) > log_density - 10:
            yield image


def crossovers(joint: Joint, point: Array, others: list[Array]) -> Array:
    """Likely points that differ in one coordinate, which changes sign or is that of another mode.

    Where each level has modes of its own, these lead to their combinations.
    """
    alone = np.eye(joint.dimension, dtype=bool)[:_MOST_CROSSOVERS]
    points = np.vstack(
        [np.where(alone, other, point) for other in (_opposite(joint, point), *others)]
    )
    logs, midway = joint.program(points), joint.program((points + point) / 2)
    return floats(points[(logs > joint.program(point[None]) - 10) & (midway < logs - 1)])
