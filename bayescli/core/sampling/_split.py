"""Hamiltonian steps for a posterior that is nearly a standard normal."""

import math
from collections.abc import Callable

import numpy as np

from bayescli.core.arrays import Array

QUARTER_TURN = math.pi / 2  # carries a normal draw to an independent one
_MOST_STEPS = 100
DIVERGENT = 1000.0  # the error in energy at which a trajectory has left the posterior


def trajectory(
    position: Array,
    force: Array,
    force_at: Callable[[Array], Array],
    longest_step: float,
    rng: np.random.Generator,
) -> tuple[Array, Array, Array]:
    """A quarter turn of split dynamics (Shahbaba and others, 2014), from a fresh momentum.

    The force is the gradient beyond a standard normal's. Returns the last position, which is the
    last one given to `force_at`, its force, and the gain in kinetic energy.
    """
    count = math.ceil(QUARTER_TURN / longest_step)
    # Varied steps break cycles, and let a chain out of a place that needs short ones.
    step = QUARTER_TURN / count * rng.uniform(0.75, 1.25, (len(position), 1))
    cos, sin, half = np.cos(step), np.sin(step), step / 2
    momentum = rng.standard_normal(position.shape)
    before = np.vecdot(momentum, momentum)
    for _ in range(count):
        momentum = momentum + half * force
        position, momentum = cos * position + sin * momentum, cos * momentum - sin * position
        force = force_at(position)
        momentum += half * force
    return position, force, (np.vecdot(momentum, momentum) - before) / 2


def tuned(step: float, shortfall: float, turn: int) -> float:
    """The next step of a warm-up, given how far the last acceptance was below the wanted one."""
    step *= math.exp(max(-shortfall * 6 / math.sqrt(turn + 4), -0.5))
    return min(max(step, QUARTER_TURN / _MOST_STEPS), 1.5 * QUARTER_TURN)
