"""A test, before any fitting, for the flat priors that leave a posterior with endless mass."""

import numpy as np

from bayescli.core._language.joint import Joint
from bayescli.core._language.model import Model
from bayescli.core._language.solution import improper
from bayescli.core._language.states import States

_FAR = np.array([120.0, 140.0, 160.0])  # logarithms of stretches, far beyond any data
_POINTS, _POINTS_FOR_ONE = 32, 2


@np.errstate(all="ignore")
def require_proper(model: Model, states: States, rng: np.random.Generator) -> None:
    """Stretch unknowns with flat priors about 0: each alone, and all with one flat scale or none.

    The mass is endless if, from some random point, density times volume follows a power law that
    does not fall. That finds a level tail however low it lies, which no search would reach.
    """
    if all(unknown.law.is_proper for unknown in model.fitted):
        return
    joint = Joint(model, states, summed=False)
    flat = [chart for chart in joint.charts if not chart.unknown.law.is_proper]
    is_flat, alone = joint.mask(flat), np.eye(joint.dimension, dtype=bool)
    lines, scales = is_flat & ~joint.bounded, is_flat & joint.bounded
    trials = [(moved, _POINTS_FOR_ONE) for moved in alone[is_flat]]
    trials += [(moved, _POINTS) for moved in (lines, *(alone[scales] | lines)) if moved.sum() > 1]
    for moved, count in trials:
        points = rng.normal(size=(count // 2, joint.dimension)) / 3
        points = np.vstack([points, -points])[:, None]
        far = _FAR[:, None] * moved
        points = np.where(scales, points + far / joint.spreads, points * np.exp(far))
        whole = states.table[rng.integers(len(states.table), size=count)]
        whole = np.repeat(np.repeat(whole, states.levels, axis=1), len(_FAR), axis=0)
        logs = joint.program(np.hstack([points.reshape(-1, joint.dimension), whole]))
        logs = logs.reshape(count, -1) + _FAR * (moved & lines).sum()
        first, second = np.diff(logs).T
        if ((first > -0.01) & (np.abs(first - second) < 0.01) & (logs[:, 0] > -1e12)).any():
            raise improper([joint.names[axis] for axis in np.flatnonzero(moved)])
