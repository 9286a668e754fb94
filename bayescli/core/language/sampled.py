"""The posterior of any number of unknowns, by Hamiltonian Monte Carlo from its modes."""

from dataclasses import replace
from operator import attrgetter

import numpy as np

from bayescli.core.arrays import Array, floats
from bayescli.core.language.bridge import bridge_evidence
from bayescli.core.language.joint import IMPOSSIBLE, Centring, Joint, improper
from bayescli.core.language.model import WrittenModel
from bayescli.core.language.modes import LocalMode, find_modes, reshaped, unknowns_along
from bayescli.core.language.posterior import WrittenPosterior
from bayescli.core.sampling import Run
from bayescli.core.sampling._ellipsoids import Ellipsoid
from bayescli.core.sampling._hamiltonian import Hamiltonian, Window
from bayescli.core.sampling.chains import sample_until
from bayescli.errors import NoAnswerError

_WINDOWS = (15, 25, 40, 60, 100, 150)  # moves of 16 chains between fits of the metric
_SETTLED = 0.2  # a smaller change in every log sd ends the warm-up
_REFINEMENTS = (3, 9)
_FEW_LEVELS = 30  # leave a scale so uncertain that no one step suits all of it
_VAGUE_SCALE = 0.2  # the sd of its logarithm
_SHARES = np.linspace(0, 1, 11)
_EFFORT = 2e10  # in passes over one number
_MANY_STEPS = 80  # in a move; more warm-up would not mend a posterior that needs so many
_FEW_DIVERGENT, _MANY_DIVERGENT = 0.005, 0.05
_REMEDY = (
    "The posterior may be improper, or have a shape that the sampler cannot follow. Use proper "
    "priors of a plausible width, or simplify the model."
)


def _hierarchy(joint: Joint, points: Array) -> list[Array]:
    """Each coordinate's deviation from its prior's centre, that centre, and the log spread."""
    return [joint.columns(points, attrgetter(key)) for key in ("deviation", "centre", "log_spread")]


def _reparameterised(points: Array, old: Joint, new: Joint) -> Array:
    """The same values of the unknowns, in the coordinates of another centring."""
    assert new.centring
    return np.where(old.nested, new.centring.coordinates(*_hierarchy(old, points)), points)


def _centred_by_curvature(joint: Joint, shape: Ellipsoid) -> Joint:
    """Each coordinate is centred by the share of its precision that is not its prior's."""
    share = np.clip(1 - shape.conditional_sds**2, 0, 1)
    log_spread = _hierarchy(joint, shape.centre[None])[2][0]
    return Joint(joint.model, Centring(share, log_spread))


def _centred_by_draws(joint: Joint, window: Window) -> Joint:
    """Each coordinate gets the centring under which its draws are nearest to a normal."""
    deviation, centre, log_spread = _hierarchy(joint, window.points)
    log_scale = log_spread.mean(axis=0)
    groups = [window.modes == mode for mode in np.unique(window.modes)]
    spreads = []
    for share in _SHARES:
        z = Centring(share, log_scale).coordinates(deviation, centre, log_spread)
        spreads.append(sum(z[members].var(axis=0) * members.sum() for members in groups))
    best = _SHARES[np.nan_to_num(floats(spreads), nan=np.inf).argmin(axis=0)]
    return Joint(joint.model, Centring(best, log_scale))


def _started(
    joint: Joint, modes: list[LocalMode], chains: int, rng: np.random.Generator
) -> tuple[Joint, Hamiltonian]:
    """Chains that are scattered around each of the modes in turn."""
    shapes = [mode.shape for mode in modes]
    if joint.nested.any():
        old, joint = joint, _centred_by_curvature(joint, shapes[0])
        for place, shape in enumerate(shapes):
            centre = _reparameterised(shape.centre[None], old, joint)[0]
            perturbed = _reparameterised(
                shape.centre + np.diag(1e-3 * shape.conditional_sds), old, joint
            )
            ball = Ellipsoid.axis_aligned(
                centre, 1e3 * np.abs(np.diag(perturbed) - centre) + 1e-300
            )
            shapes[place] = reshaped(ball, joint.program.with_gradient, 1)
    of_chains = [shapes[chain % len(shapes)] for chain in range(chains)]
    points = floats([start.centre for start in of_chains])
    log_densities, z = joint.program(points), rng.standard_normal(points.shape)
    for spread in (0.001, 0.03, 0.3, 1.0):
        tried = floats(
            [start.placed(spread * row) for start, row in zip(of_chains, z, strict=True)]
        )
        is_fair = joint.program.with_gradient(tried)[0] > log_densities - 10 - joint.dimension
        points[is_fair] = tried[is_fair]
    return joint, Hamiltonian(joint.program.with_gradient, shapes, points, joint.discontinuous, rng)


def _require_decay(joint: Joint, shapes: list[Ellipsoid], points: Array) -> None:
    """Refuse a density that is as high a long way out, on the line from its centre to a draw."""
    centre = np.median(points, axis=0)
    points = points[:: 1 + len(points) // 200]
    far = joint.program(centre + 1e6 * (points - centre))
    is_apart = (np.abs(points - centre) > 0.1 * points.std(axis=0)).any(axis=1)
    is_level = (far > joint.program(points) - 3) & is_apart
    if is_level.any():
        raise improper(unknowns_along(joint, points[is_level.argmax()] - centre, shapes[0]))


def _warmed_up(
    joint: Joint, modes: list[LocalMode], chains: int, rng: np.random.Generator
) -> tuple[Joint, Hamiltonian]:
    joint, sampler = _started(joint, modes, chains, rng)
    sampler.refinement = _REFINEMENTS[0] if 0 < joint.nested.sum() <= _FEW_LEVELS else 1
    is_vague = joint.scales & (sampler.shapes[0].sds * joint.spreads > _VAGUE_SCALE)
    if is_vague.any() and not joint.bounded.all() and not joint.nested.any():
        sampler.funnel = ~joint.bounded, np.diag(1 / joint.spreads)[is_vague]
    longer = max(1.0, np.sqrt(16 / chains))
    for done, moves in enumerate(_WINDOWS):
        window = sampler.tune(round(moves * longer))
        if not np.abs(window.points).max() < 1e100:
            raise improper([joint.names[np.abs(window.points).max(axis=0).argmax()]])
        _require_decay(joint, sampler.shapes, window.points)
        if joint.nested.any() and done in (1, 2):
            old, joint = joint, _centred_by_draws(joint, window)
            points = _reparameterised(window.points, old, joint)
            window = replace(
                window, points=points, gradients=joint.program.with_gradient(points)[1]
            )
            sampler.restart(
                joint.program.with_gradient, _reparameterised(sampler.points, old, joint)
            )
            for place, shape in enumerate(sampler.shapes):
                centre = _reparameterised(shape.centre[None], old, joint)[0]
                sampler.shapes[place] = replace(shape, centre=centre)
        least = 3 if joint.nested.any() or len(sampler.shapes) > 1 else 1
        change = sampler.reshape(window)
        if done >= least and (change < _SETTLED or sampler.leapfrog_steps > _MANY_STEPS):
            break
        if sampler.divergent and done:
            sampler.refinement = _REFINEMENTS[0]
    sampler.tune(round(30 * longer))
    for refinement in _REFINEMENTS:
        if sampler.divergent > (_FEW_DIVERGENT if sampler.refinement > 1 else 0):
            sampler.refinement = refinement
            sampler.tune(round(30 * longer))
    return joint, sampler


@np.errstate(all="ignore")
def sample_model(
    model: WrittenModel, run: Run, rng: np.random.Generator, *, evidence: bool
) -> WrittenPosterior:
    """Raises NoAnswerError unless the chains agree."""
    joint, dimension = Joint(model, Centring.none(model)), model.dimension
    if not dimension:
        return _drawn_directly(joint, run, rng)
    modes, more_modes = find_modes(joint, rng)
    joint, sampler = _warmed_up(joint, modes, run.chains, rng)
    program, drawn = joint.program, {}

    def continuous(points: Array) -> Array:
        drawn.update(joint.values(points.reshape(-1, dimension), rng))
        columns = [drawn[transform.unknown.node] for transform in joint.transforms]
        return np.concatenate(columns, axis=-1).reshape(points.shape)

    cost = (sampler.leapfrog_steps + 2) * program.cost(run.chains)
    most_moves = int(np.clip(_EFFORT / cost, 4000 / run.chains, 20_000))
    chains, points = sample_until(
        sampler.states(), run, joint.names, continuous, most_moves, _REMEDY
    )
    _require_decay(joint, sampler.shapes, points.reshape(-1, dimension))
    divergent = sampler.divergent
    if divergent > _MANY_DIVERGENT:
        raise NoAnswerError(f"{divergent:.0%} of the sampler's trajectories diverged. {_REMEDY}")
    estimate = bridge_evidence(program, sampler.shapes, points, rng) if evidence else (None, None)
    nearest = np.argmax([shape.logpdf(points) for shape in sampler.shapes], axis=0)
    return WrittenPosterior(
        model,
        "mcmc",
        {node: values[: chains.count] for node, values in drawn.items()},
        chains.count,
        log_evidence=estimate[0],
        log_evidence_se=estimate[1],
        chains=chains,
        modes=int((np.bincount(nearest.ravel()) > 0.02 * nearest.size).sum()),
        more_modes=more_modes,
        divergences=sampler.divergences,
        trajectories=sampler.trajectories,
    )


def _drawn_directly(joint: Joint, run: Run, rng: np.random.Generator) -> WrittenPosterior:
    """Whole numbers with levels, and nothing else: each level's are drawn from their exact odds."""
    log_evidence = joint.program(np.empty((1, 0))).item()
    if log_evidence == -np.inf:
        raise NoAnswerError(IMPOSSIBLE)
    values = joint.values(np.empty((run.draws, 0)), rng)
    return WrittenPosterior(joint.model, "simulation", values, run.draws, log_evidence=log_evidence)
