"""A posterior's modes, found by climbing from many starts, and the signs that it is improper."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy import optimize

from bayescli.core.arrays import Array, Mask, floats
from bayescli.core.language.graph import Node, ancestry, inputs_of
from bayescli.core.language.joint import IMPOSSIBLE, Joint, Transform, improper
from bayescli.core.numerics.logs import log_sum
from bayescli.core.sampling._ellipsoids import Density, Ellipsoid
from bayescli.errors import NoAnswerError

_LARGEST_TOURNAMENT, _MOST_CROSSOVERS = 64, 100
_STRAIGHT = {"input", "constant", "take", "+", "-", "negative"}
_LINKS = {"exp", "logistic", "phi", "sqrt"}
_MANY_PEAKED = {"mixture", "t", "cauchy"}  # heavy tails let a mode form around each outlier
MOST_MODES = 24
_NEGLIGIBLE = 12.0  # how far below the best a mode's log mass may be
_MINOR = 0.005  # a share of the mass
_EFFORT = 3e9  # for all the climbs, in passes over one number
_ROUNDS, _ITERATIONS = 12, 50
_SECANT = 0.3  # in sds: wide enough to see past a kink
_EXTREME = 8.0  # in the logarithm of a scale
_HELD_SD = 0.05  # the sd of a coordinate that is held still
_THINNEST = 1e11  # the most that a marginal sd may be of a conditional one
_NEAR_OVERFLOW = 200
_KINKS = {"abs", "min", "max", "if", "floor"}


def _is_unimodal(joint: Joint) -> bool:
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


def _starts(joint: Joint, count: int, rng: np.random.Generator) -> Array:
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


def _label_swaps(joint: Joint) -> Iterator[list[tuple[Transform, Transform]]]:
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


def _symmetric_points(joint: Joint, point: Array) -> Iterator[Array]:
    """Points that a symmetry may make as likely: with labels swapped, or with signs changed."""
    for pairs in _label_swaps(joint):
        yield _moved(joint, point, pairs + [pair[::-1] for pair in pairs])
    signed = [transform for transform in joint.transforms if not transform.is_bounded]
    log_density, opposite = joint.program(point[None]), _opposite(joint, point)
    for transforms in [*combinations(signed, 1), *combinations(signed[:12], 2), tuple(signed)]:
        image = np.where(joint.mask(transforms.__contains__), opposite, point)
        if joint.program(image[None]) > log_density - 10:
            yield image


def _crossovers(joint: Joint, point: Array, others: list[Array]) -> Array:
    """Likely points that differ in one coordinate, which changes sign or is that of another mode.

    Where each level has modes of its own, these lead to their combinations.
    """
    alone = np.eye(joint.dimension, dtype=bool)[:_MOST_CROSSOVERS]
    points = np.vstack(
        [np.where(alone, other, point) for other in (_opposite(joint, point), *others)]
    )
    logs, midway = joint.program(points), joint.program((points + point) / 2)
    return floats(points[(logs > joint.program(point[None]) - 10) & (midway < logs - 1)])


@dataclass(frozen=True, eq=False)
class LocalMode:
    """A high point, and the shape of the density around it."""

    shape: Ellipsoid
    log_density: float

    @property
    def log_mass(self) -> float:
        return self.log_density + self.shape.log_volume


def _smoothed(density: Density, offset: Array) -> Density:
    """The average at two points on either side.

    A hierarchy has no mode to speak of: its density grows without end as its scale shrinks or, in
    other coordinates, as it grows. An offset of one sd makes this the mean-field objective of
    variational inference, which does have one.
    """
    if not offset.any():
        return density

    def averaged(points: Array) -> tuple[Array, Array]:
        logs, gradients = density(np.vstack([points - offset, points + offset]))
        return logs.reshape(2, -1).mean(axis=0), gradients.reshape(2, *points.shape).mean(axis=0)

    return averaged


def reshaped(shape: Ellipsoid, density: Density, rounds: int, step: float = _SECANT) -> Ellipsoid:
    """Fitted to the curvature at its centre, again and again while that still changes it much."""
    for _ in range(rounds):
        shape, change = shape.curved(shape.curvature(density, step))
        if change < 0.5:
            break
    return shape


def _conditional_density(density: Density, still: Mask, shape: Ellipsoid) -> Density:
    """The density with some coordinates held still, and a narrow normal in their place."""
    if not still.any():
        return density

    def held(points: Array) -> tuple[Array, Array]:
        z = (points - shape.centre) * still / _HELD_SD
        logs, gradients = density(np.where(still, shape.centre, points))
        return logs - np.square(z).sum(axis=1) / 2, np.where(still, -z / _HELD_SD, gradients)

    return held


def _grid_search(joint: Joint, point: Array) -> Array:
    """The best place on a grid for each discontinuous coordinate in turn."""
    for axis in np.flatnonzero(joint.discontinuous):
        line = np.tile(point, (202, 1))
        line[1:, axis] = np.append(
            np.linspace(-3, 3, 160), point[axis] + np.linspace(-0.1, 0.1, 41)
        )
        point = line[joint.program(line).argmax()]
    return point


def _maximised(shape: Ellipsoid, density: Density) -> tuple[Array, float, float]:
    """L-BFGS in the ellipsoid's coordinates: the point reached, its log density, and the gain."""
    start = density(shape.centre[None])[0].item()
    if start == -np.inf:
        return shape.centre, start, 0.0

    best, log_density = shape.centre, start

    def loss(z: Array) -> tuple[float, Array]:
        nonlocal best, log_density
        logs, gradients = density(point := shape.placed(z)[None])
        if logs[0] > log_density:
            best, log_density = point[0], logs[0]
        fall, slope = start - logs[0], -shape.axes @ gradients[0]
        # The line search needs a moderate value to back away from.
        return (fall, slope) if fall < 0 else (min(np.log1p(fall), 1e3), slope / (1 + fall))

    options = {"maxiter": _ITERATIONS, "ftol": 1e-12, "gtol": 1e-6}
    optimize.minimize(loss, 0 * shape.centre, jac=True, method="L-BFGS-B", options=options)
    return best, log_density, log_density - start


def _local_mode(joint: Joint, point: Array, signs: Array, known: list[LocalMode]) -> LocalMode:
    """The mode above a point, which may be a known one."""
    shape = Ellipsoid.axis_aligned(point, 1e-3 * np.maximum(np.abs(point), 1e-3))
    offset, log_density = np.zeros(joint.dimension), -np.inf
    enough = 0.05 if signs.any() else 1e-6
    for done in range(_ROUNDS):
        shape = replace(shape, centre=_grid_search(joint, shape.centre))
        whole = _conditional_density(joint.program.with_gradient, joint.discontinuous, shape)
        # Far from a mode the curvature misleads, so the first round scales each coordinate alone.
        if done:
            shape = reshaped(shape, _smoothed(whole, offset), 2)
        else:
            sds = reshaped(shape, whole, 1).conditional_sds
            shape = Ellipsoid.axis_aligned(shape.centre, np.minimum(sds, 1 + np.abs(point)))
        offset = signs * np.minimum(shape.conditional_sds, 1)
        if _smoothed(whole, offset)(shape.centre[None])[0] == -np.inf:
            offset = 0 * offset
        point, log_density, gain = _maximised(shape, _smoothed(whole, offset))
        shape = replace(shape, centre=point)
        for mode in known:
            if np.linalg.norm(mode.shape.standardised(point)) < 1:
                return mode
        if done and gain < enough:
            break
    return LocalMode(reshaped(shape, _smoothed(whole, offset), 4), log_density)


def _with_scales_held(joint: Joint, point: Array) -> Iterator[Array]:
    """Further starts, from climbs with the scales held far smaller, and then far larger.

    Where priors and data conflict, one mode follows the data, and another follows the priors and
    calls the data noise. These climbs lead to each.
    """
    scales = joint.scales
    for step in (-_EXTREME, _EXTREME) if scales.any() and not joint.bounded.all() else ():
        moved = point + step * scales / joint.spreads
        shape = Ellipsoid.axis_aligned(moved, 1e-3 * np.maximum(np.abs(moved), 1e-3))
        density = _conditional_density(joint.program.with_gradient, scales, shape)
        reached, log_density, _ = _maximised(reshaped(shape, density, 2), density)
        if np.isfinite(log_density):
            yield np.where(scales, point, reached)


def _has_no_valley(joint: Joint, one: LocalMode, other: LocalMode) -> bool:
    """Whether no valley lies on the line between them."""
    logs = joint.program(np.linspace(one.shape.centre, other.shape.centre, 21))
    return bool(logs.min() > logs[[0, -1]].min() - 0.5)


def _unidentified(joint: Joint, mode: LocalMode) -> list[str]:
    """The unknowns that ran to the end of floats, or lie along a ridge with no end."""
    shape = mode.shape
    free = np.abs(joint.columns(shape.centre[None], lambda transform: transform.free)[0])
    furthest = np.where(joint.bounded | joint.logarithms, _NEAR_OVERFLOW, 1e50)
    lost = (free > furthest) | ~np.isfinite(shape.sds)
    lost |= shape.sds > _THINNEST * shape.conditional_sds
    # A peak that is as narrow as rounding is a spike, as where a scale of 0 fits the data exactly.
    perturbed = joint.program(shape.centre + np.diag(1e-14 * shape.centre))
    lost |= np.isfinite(perturbed) & (perturbed < joint.program(shape.centre[None]) - 1)
    return [name for name, is_lost in zip(joint.names, lost, strict=True) if is_lost]


def _require_curved(joint: Joint, mode: LocalMode) -> None:
    """Under flat priors, a smooth mode with no curvature in some direction is a bent ridge."""
    if all(law.is_proper for law in joint.model.laws):
        return
    if joint.nested.any() or joint.program.kinds & _KINKS:
        return
    values, vectors = np.linalg.eigh(mode.shape.curvature(joint.program.with_gradient, 1e-3))
    if values[0] < 1e-3:
        raise improper(unknowns_along(joint, vectors[:, 0] @ mode.shape.axes, mode.shape))


def unknowns_along(joint: Joint, direction: Array, shape: Ellipsoid) -> list[str]:
    """The unknowns that change most in a direction."""
    sizes = np.abs(direction) / shape.sds
    return [name for name, size in zip(joint.names, sizes, strict=True) if size > sizes.max() / 3]


def _shares(modes: list[LocalMode]) -> Array:
    log_masses = floats([mode.log_mass for mode in modes])
    return floats(np.exp(log_masses - log_sum(log_masses)))


def _has_unseen_modes(modes: list[LocalMode], visits: Counter[LocalMode]) -> bool:
    """After Good and Turing: modes that no climb reached weigh about as those that just one did."""
    shares = _shares(modes)
    once = shares[[visits[mode] == 1 for mode in modes]]
    return bool((once > _MINOR).sum() > 2 and once.sum() > 0.1)


@np.errstate(all="ignore")
def find_modes(joint: Joint, rng: np.random.Generator) -> tuple[list[LocalMode], bool]:
    """The modes that hold any mass to speak of, the heaviest first; and whether more are likely."""
    plain = _is_unimodal(joint)
    affordable = _EFFORT / joint.program.cost(1) / (10 * joint.dimension + 100)
    count = int(np.clip(affordable / 4, 1, 4) if plain else np.clip(affordable, 6, 32))
    signs = rng.choice([-1.0, 1.0], joint.dimension) * joint.nested
    modes: list[LocalMode] = []
    visits: Counter[LocalMode] = Counter()
    unidentified: list[str] = []
    highest_unidentified = -np.inf
    waiting = list(_starts(joint, count, rng))
    last_found, limit = 0, count + 6 * MOST_MODES
    for climbs in range(limit):
        if not waiting:
            break
        mode = _local_mode(joint, waiting.pop(0), signs, modes)
        visits[mode] += 1
        if mode in modes or not np.isfinite(mode.log_density):
            continue
        # A mixture's part can shrink onto one value. Such a spike is no mode, if there is another.
        if lost := _unidentified(joint, mode):
            unidentified, highest_unidentified = lost, max(highest_unidentified, mode.log_density)
            continue
        joined = [other for other in modes if _has_no_valley(joint, mode, other)]
        visits.update([*joined, *(mode for _ in joined)])
        if any(other.log_density >= mode.log_density - 0.01 for other in joined):
            continue
        if not modes:
            waiting += _with_scales_held(joint, mode.shape.centre)
        modes = sorted([mode, *(m for m in modes if m not in joined)], key=lambda m: -m.log_mass)
        if not plain and mode.log_mass > modes[0].log_mass - _NEGLIGIBLE:
            last_found = climbs if _shares(modes)[modes.index(mode)] > _MINOR else last_found
            waiting += _symmetric_points(joint, mode.shape.centre)
            heaviest = [other.shape.centre for other in modes[:3] if other is not mode]
            waiting += list(_crossovers(joint, mode.shape.centre, heaviest))
    if not modes or (plain and modes[0].log_density < highest_unidentified):
        raise improper(unidentified or joint.names)
    _require_curved(joint, modes[0])
    modes = [mode for mode in modes if mode.log_mass > modes[0].log_mass - _NEGLIGIBLE]
    if _shares(modes)[MOST_MODES:].sum() > _MINOR:
        raise NoAnswerError(
            f"The posterior has more than {MOST_MODES} separate modes, which is the limit. Tell "
            "them apart by the priors: order the parts of a mixture, or fix a sign."
        )
    was_cut_short = bool(waiting) and last_found > 0.75 * limit
    return modes[:MOST_MODES], was_cut_short or _has_unseen_modes(modes, visits)
