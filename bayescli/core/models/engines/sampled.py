"""Any model, by sampling its true posterior."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from bayescli.core.arrays import Array
from bayescli.core.models.engines._kept import Kept
from bayescli.core.models.engines._mode import Mode, find_mode
from bayescli.core.models.engines._plan import plan
from bayescli.core.models.engines._pseudo_data import PseudoData
from bayescli.core.models.engines._sweep import Sweep
from bayescli.core.models.engines._walker import Walker
from bayescli.core.models.model import Model
from bayescli.core.models.posterior import DrawnPosterior
from bayescli.core.models.spectrum import FINEST_RESOLUTION
from bayescli.core.models.terms import Curve
from bayescli.core.sampling.chains import Run, sample_until
from bayescli.errors import NoAnswerError

_LEAST_CHAINS = 4  # the warm-up learns from the chains together, even if fewer are kept
_EFFORT, _LEAST_MOVES = 2 * 10**8, 3000  # the former is in rows times moves of a chain
_OVERHEAD = 15_000  # of Python in one move, as a number of rows
_SURE_CORRELATION = 4.0  # in standard errors
_REMEDY = (
    "The data say too little about it. Centre any column that has a slope by group, drop a group "
    "term or its correlation (||), or narrow a prior with --prior NAME=DIST."
)


def _work(model: Model) -> int:
    """Roughly what one move of one chain costs, as a number of rows."""
    sweeps = plan(model)
    factoring = sum(sweep.work for sweep in sweeps)
    passes = (len(sweeps) - 1) / 20 if model.is_normal else len(sweeps)
    return int(factoring + passes * len(model.base))


def suitable_chains(model: Model) -> int:
    """Small models run many short chains, which share Python's overhead."""
    work = _work(model)
    return 16 if work < 600 else 8 if work < 4000 else _LEAST_CHAINS


@dataclass(frozen=True)
class _Start:
    model: Model
    sweeps: list[Sweep]
    mode: Mode

    @classmethod
    @np.errstate(all="ignore")
    def of(cls, model: Model) -> "_Start":
        sweeps = plan(model)
        try:
            mode = find_mode(model, sweeps)
        except np.linalg.LinAlgError:
            mode = None
        if mode is None or not np.isfinite(mode.height):
            raise NoAnswerError(
                "The posterior is too narrow or too flat to find within a float's digits. Check "
                "that the model does not fit every row exactly, drop columns that repeat others, "
                "or narrow the priors."
            )
        return cls(model, sweeps, mode)

    def _length(self, index: int) -> tuple[float, float]:
        """A curve's length at the mode, and the least that is plausible."""
        term = 1 + len(self.model.groupings) + index
        place, theta = self.model.places[term], self.mode.state.theta
        own = list(self.sweeps[0].coordinates).index(place.stop - 1)
        lowered = theta[:, place] - [0, 2.4 * np.sqrt(self.mode.covariances[0][own, own])]
        block = self.model.terms[term].blocks[0]
        return block.evaluate(theta[:, place])[0][0, 1], block.evaluate(lowered)[0][0, 1]

    @np.errstate(all="ignore")
    def _wiggles_left(self, curve: Curve) -> bool:
        """Whether neighbours in x still have like residuals, as a season too quick to see gives."""
        model, state = self.model, self.mode.state
        eta, anchor = model.eta(state.effects)[0], state.theta[0, model.places[-1]]
        pseudo = PseudoData.at(model, eta, anchor)
        scores = pseudo.pull - pseudo.weights * (eta - model.base)
        share = (curve.x - curve.spectrum.low) / curve.spectrum.range
        _, bins = np.unique((share * 4 * FINEST_RESOLUTION).round(), return_inverse=True)
        means = np.bincount(bins, scores) / np.sqrt(np.bincount(bins, pseudo.weights))
        products = means[1:] * means[:-1]
        return bool(products.sum() > _SURE_CORRELATION * np.sqrt(products @ products))

    def _with(self, index: int, resolution: float, length: float) -> "_Start":
        curves = list(self.model.curves)
        curves[index] = curves[index].resolved(min(resolution, FINEST_RESOLUTION), length)
        return _Start.of(replace(self.model, curves=tuple(curves)))

    def resolving(self, index: int) -> "_Start":
        """With enough waves for one curve, and at the best of its peaks."""
        best, spectrum = self, self.model.curves[index].spectrum
        for resolution in (3 * spectrum.resolution, FINEST_RESOLUTION):
            if not self.model.prior_only and best._wiggles_left(best.model.curves[index]):
                other = best._with(index, resolution, 1.5 * spectrum.range / resolution)
                best = max(best, other, key=lambda start: start.mode.height)
        while True:
            length, least = best._length(index)
            resolution = best.model.curves[index].spectrum.resolution
            if least > 0.8 * spectrum.range / resolution or resolution >= FINEST_RESOLUTION:
                return best
            best = best._with(index, min(1.2 * spectrum.range / least, 2 * resolution), length)


def _require_resolved(model: Model, posterior: DrawnPosterior) -> None:
    names, draws = posterior.draws
    for curve in model.curves:
        name, spectrum = curve.blocks[0].names[1], curve.spectrum
        shortest = spectrum.range / spectrum.resolution / 2
        if np.mean(draws[:, list(names).index(name)] < shortest) > 0.05:
            raise NoAnswerError(
                f"{name} reaches below {shortest:.3g}, which is quicker than the curve can follow "
                "over so wide a range. Fit a shorter stretch, give a season its own sin() and "
                "cos(), or keep the length up with --prior."
            )


def sample_model(model: Model, run: Run) -> DrawnPosterior:
    """Raises NoAnswerError unless the chains mix."""
    names = model.names
    run.require_feasible(len(names))
    start = _Start.of(model if model.is_normal else model.merged())
    for index in range(len(model.curves)):
        start = start.resolving(index)
    model, chains = start.model, max(run.chains, _LEAST_CHAINS)
    rng = np.random.default_rng(run.seed)
    walker = Walker(start.sweeps, start.mode, chains, rng)
    walker.warm_up()
    kept, width = Kept(start.sweeps[0], run.chains), model.fixed.size

    def states() -> Iterator[Array]:
        while True:
            walker.move()
            kept.add(walker.state)
            yield np.hstack([walker.state.effects[0][:, :, 0], walker.state.theta])[: run.chains]

    def reported(states: Array) -> Array:
        flat = states.reshape(-1, states.shape[2])
        return model.reported(flat[:, :width], flat[:, width:]).reshape(*states.shape[:2], -1)

    most = max(_EFFORT // (_OVERHEAD + chains * _work(model)), _LEAST_MOVES)
    mixed, _ = sample_until(states(), run, names, reported, most, _REMEDY)
    sample = kept.sample(mixed.values.shape[1] * mixed.thinning, rng)
    posterior = DrawnPosterior(model.fixed.names, mixed, sample, walker.divergences, walker.moves)
    _require_resolved(model, posterior)
    return posterior
