"""The normal approximation at the mode, in the unknowns' own units, as textbooks work it."""

import numpy as np

from bayescli.core.arrays import Array, Mask, floats
from bayescli.core.distributions import Distribution, Normal
from bayescli.core.language.joint import Joint
from bayescli.core.language.model import WrittenModel
from bayescli.core.language.modes import LocalMode, find_modes, reshaped
from bayescli.core.language.posterior import WrittenPosterior
from bayescli.core.sampling._ellipsoids import Ellipsoid
from bayescli.errors import NoAnswerError, UsageError

_WITHOUT = "Leave --laplace out, for the posterior itself."
_DELTA = 1e-4


def _only_mode(model: WrittenModel, rng: np.random.Generator) -> tuple[Joint, LocalMode]:
    joint = Joint(model, jacobian=False)
    no_peak = (
        "The density has no smooth peak inside the unknowns' ranges, so there is no normal "
        f"approximation: it is highest at an edge, at a kink, or along a ridge. {_WITHOUT}"
    )
    try:
        (first, *others), _ = find_modes(joint, rng)
    except NoAnswerError as error:
        raise NoAnswerError(no_peak) from error
    if others and others[0].log_mass > first.log_mass - 5:
        raise NoAnswerError(f"The posterior has several modes, which no normal fits. {_WITHOUT}")
    density = joint.program.with_gradient
    curvature = first.shape.curvature(density, _DELTA)
    slope = first.shape.axes @ density(first.shape.centre[None])[1][0]
    # At a true peak the curvature over a small step is about that over a wide one.
    values = np.linalg.eigvalsh(curvature)
    if (
        joint.discontinuous.any()
        or not 0.2 < values[0] <= values[-1] < 5
        or np.abs(slope).max() > 0.01
    ):
        raise NoAnswerError(no_peak)
    return joint, LocalMode(reshaped(first.shape, density, 1, _DELTA), first.log_density)


def _inside(joint: Joint, values: Array) -> Mask:
    """Whether each row of values is within the fixed bounds of the unknowns."""
    inside = np.ones(len(values), bool)
    for transform in joint.transforms:
        if transform.is_fixed:
            inside &= np.isfinite(transform.coordinates(values[:, transform.part])).all(axis=1)
    return inside


def approximate_model(
    model: WrittenModel, count: int, rng: np.random.Generator
) -> WrittenPosterior:
    """Draws that fall outside an unknown's range are left out of what is derived from it."""
    if model.states.unknowns or not model.fitted:
        raise UsageError(f"--laplace needs data, and unknowns that are all continuous. {_WITHOUT}")
    joint, mode = _only_mode(model, rng)
    centre, moves = mode.shape.centre, _DELTA * mode.shape.axes
    axes = (joint.columns(centre + moves) - joint.columns(centre - moves)) / (2 * _DELTA)
    normal = Ellipsoid(joint.columns(centre[None])[0], axes, floats(np.linalg.inv(axes)))
    exact: dict[str, Distribution] = {
        name: Normal(mean, sd)
        for name, mean, sd in zip(joint.names, normal.centre, normal.sds, strict=True)
    }
    draws = normal.placed(rng.standard_normal((count, joint.dimension)))
    draws = draws[_inside(joint, draws)]
    given = {
        transform.unknown.node: draws[:, None, transform.part] for transform in joint.transforms
    }
    log_evidence, outside = mode.log_density + normal.log_volume, 1 - len(draws) / count
    return WrittenPosterior(
        model, "laplace", given, len(draws), exact, log_evidence, outside=outside
    )
