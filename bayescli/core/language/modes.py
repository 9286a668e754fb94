"""A posterior's modes, found by climbing from many starts, and the signs that it is improper."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import optimize

from bayescli.core.arrays import Array, Mask, floats
from bayescli.core.language.joint import Joint, improper
from bayescli.core.language.starts import crossovers, is_plain, mirror_images, starts
from bayescli.core.numerics.logs import log_sum
from bayescli.core.sampling._ellipsoids import Density, Ellipsoid
from bayescli.errors import NoAnswerError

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


def _held(density: Density, still: Mask, shape: Ellipsoid) -> Density:
    """The density with some coordinates held still, and a narrow normal in their place."""
    if not still.any():
        return density

    def held(points: Array) -> tuple[Array, Array]:
        z = (points - shape.centre) * still / _HELD_SD
        logs, gradients = density(np.where(still, shape.centre, points))
        return logs - np.square(z).sum(axis=1) / 2, np.where(still, -z / _HELD_SD, gradients)

    return held


def _scanned(joint: Joint, point: Array) -> Array:
    """The best place on a grid for each abrupt coordinate in turn."""
    for axis in np.flatnonzero(joint.abrupt):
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
    shape = Ellipsoid.ball(point, 1e-3 * np.maximum(np.abs(point), 1e-3))
    offset, log_density = np.zeros(joint.dimension), -np.inf
    enough = 0.05 if signs.any() else 1e-6
    for done in range(_ROUNDS):
        shape = replace(shape, centre=_scanned(joint, shape.centre))
        whole = _held(joint.program.with_gradient, joint.abrupt, shape)
        # Far from a mode the curvature misleads, so the first round scales each coordinate alone.
        if done:
            shape = reshaped(shape, _smoothed(whole, offset), 2)
        else:
            sds = reshaped(shape, whole, 1).conditional_sds
            shape = Ellipsoid.ball(shape.centre, np.minimum(sds, 1 + np.abs(point)))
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
        shape = Ellipsoid.ball(moved, 1e-3 * np.maximum(np.abs(moved), 1e-3))
        density = _held(joint.program.with_gradient, scales, shape)
        reached, log_density, _ = _maximised(reshaped(shape, density, 2), density)
        if np.isfinite(log_density):
            yield np.where(scales, point, reached)


def _is_joined(joint: Joint, one: LocalMode, other: LocalMode) -> bool:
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
        raise improper(moving_along(joint, vectors[:, 0] @ mode.shape.axes, mode.shape))


def moving_along(joint: Joint, direction: Array, shape: Ellipsoid) -> list[str]:
    """The unknowns that change most in a direction."""
    sizes = np.abs(direction) / shape.sds
    return [name for name, size in zip(joint.names, sizes, strict=True) if size > sizes.max() / 3]


def _shares(modes: list[LocalMode]) -> Array:
    log_masses = floats([mode.log_mass for mode in modes])
    return floats(np.exp(log_masses - log_sum(log_masses)))


def _may_be_more(modes: list[LocalMode], visits: Counter[LocalMode]) -> bool:
    """After Good and Turing: modes that no climb reached weigh about as those that just one did."""
    shares = _shares(modes)
    once = shares[[visits[mode] == 1 for mode in modes]]
    return bool((once > _MINOR).sum() > 2 and once.sum() > 0.1)


@np.errstate(all="ignore")
def find_modes(joint: Joint, rng: np.random.Generator) -> tuple[list[LocalMode], bool]:
    """The modes that hold any mass to speak of, the heaviest first; and whether more are likely."""
    plain = is_plain(joint)
    affordable = _EFFORT / joint.program.cost(1) / (10 * joint.dimension + 100)
    count = int(np.clip(affordable / 4, 1, 4) if plain else np.clip(affordable, 6, 32))
    signs = rng.choice([-1.0, 1.0], joint.dimension) * joint.nested
    modes: list[LocalMode] = []
    visits: Counter[LocalMode] = Counter()
    unidentified: list[str] = []
    highest_unidentified = -np.inf
    waiting = list(starts(joint, count, rng))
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
        joined = [other for other in modes if _is_joined(joint, mode, other)]
        visits.update([*joined, *(mode for _ in joined)])
        if any(other.log_density >= mode.log_density - 0.01 for other in joined):
            continue
        if not modes:
            waiting += _with_scales_held(joint, mode.shape.centre)
        modes = sorted([mode, *(m for m in modes if m not in joined)], key=lambda m: -m.log_mass)
        if not plain and mode.log_mass > modes[0].log_mass - _NEGLIGIBLE:
            last_found = climbs if _shares(modes)[modes.index(mode)] > _MINOR else last_found
            waiting += mirror_images(joint, mode.shape.centre)
            heaviest = [other.shape.centre for other in modes[:3] if other is not mode]
            waiting += list(crossovers(joint, mode.shape.centre, heaviest))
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
    return modes[:MOST_MODES], was_cut_short or _may_be_more(modes, visits)
