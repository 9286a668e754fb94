"""A test, before any fitting, for the flat priors that leave a posterior with endless mass."""

from collections.abc import Iterator

import numpy as np

from bayescli.core.arrays import Mask
from bayescli.core.language.joint import Centring, Joint, improper
from bayescli.core.language.model import WrittenModel
from bayescli.core.language.program import Program

_FAR = np.array([120.0, 140.0, 160.0])  # logarithms of stretches, far beyond any data
_POINTS, _POINTS_FOR_ONE = 32, 2


def _flat_directions(joint: Joint, is_scale: Mask) -> Iterator[Mask]:
    """Flat unknowns: each alone, the unbounded with one scale or none, and those of one prior."""
    is_flat = joint.mask(lambda transform: not transform.unknown.law.is_proper)
    alone = np.eye(joint.dimension, dtype=bool)
    yield from alone[is_flat]
    lines, scales = is_flat & ~is_scale, is_flat & is_scale
    groups = [lines, *(alone[scales] | lines)]
    for law in (transform.unknown.law for transform in joint.transforms if transform.is_nested):
        groups.append(is_flat & joint.depended_on(law.nodes))
    yield from (group for group in groups if group.sum() > 1)


def _require_decay(joint: Joint, density: Program, rng: np.random.Generator) -> None:
    table, levels = joint.states.table, joint.states.levels
    is_scale = joint.bounded | joint.logarithms
    for moved in _flat_directions(joint, is_scale):
        count = _POINTS if moved.sum() > 1 else _POINTS_FOR_ONE
        points = rng.normal(size=(count // 2, joint.dimension)) / 3
        points = np.vstack([points, -points])[:, None]
        far = _FAR[:, None] * moved
        # Under a flat prior on its logarithm, a scale has endless room on the way to 0 too.
        signs = np.where(joint.logarithms, np.repeat([1, -1], count // 2)[:, None, None], 1)
        points = np.where(is_scale, points + signs * far / joint.spreads, points * np.exp(far))
        whole = table[rng.integers(len(table), size=count)]
        whole = np.repeat(np.repeat(whole, levels, axis=1), len(_FAR), axis=0)
        logs = density(np.hstack([points.reshape(-1, joint.dimension), whole]))
        logs = logs.reshape(count, -1) + _FAR * (moved & ~is_scale).sum()
        first, second = np.diff(logs).T
        if ((first > -0.01) & (np.abs(first - second) < 0.01) & (logs[:, 0] > -1e12)).any():
            raise improper([joint.names[axis] for axis in np.flatnonzero(moved)])


@np.errstate(all="ignore")
def require_proper(model: WrittenModel, rng: np.random.Generator) -> None:
    """Stretch unknowns with flat priors about 0, far beyond any data.

    The mass is endless if, from some random point, density times volume follows a power law that
    does not fall. That finds a level tail however low it lies, which no search would reach.
    """
    if all(unknown.law.is_proper for unknown in model.fitted):
        return
    joint = Joint(model, summed=False)
    _require_decay(joint, joint.program, rng)
    if joint.nested.any():
        # Again with the levels carried along, as when they shrink to one value. Their priors then
        # hold the same mass all the way, and are left out, since they would be lost to rounding.
        carried = Joint(model, Centring.none(model), summed=False)
        _require_decay(carried, carried.outside_hierarchy, rng)
