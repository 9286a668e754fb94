"""Model averaging: how the subsets are explored, and what their mixture predicts."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, floats
from bayescli.core.models.mixture import CoefficientMixture
from bayescli.core.sampling import Run
from bayescli.core.selection.collinearity import Collinearity
from bayescli.core.selection.conjugate import Conjugate
from bayescli.core.selection.enumeration import enumerate_subsets
from bayescli.core.selection.results import (
    CoefficientMoments,
    ModelFit,
    RunningAverage,
    SubsetPosterior,
    ranked,
)
from bayescli.core.selection.search import search_subsets
from bayescli.core.selection.space import ModelPrior, ModelSpace
from bayescli.core.selection.subsets import Subsets

_MOST_ENUMERATED = 2**22
MOST_KEPT = 1024  # components of a predictor
_NEGLIGIBLE = 1e-12
_HARMLESS = 1e-4  # a share of poor approximations that adds next to nothing to a variance
_MOST_SECONDS = 60  # by `seconds_per_fit`, for models that are fitted one by one
_ALWAYS_FITTED = 256  # a search would try about as many
_DEFAULT_RUN = Run()


def can_enumerate(subsets: Subsets, dependence: Collinearity, space: ModelSpace) -> bool:
    """Whether every model can be visited in reasonable time."""
    most = _MOST_ENUMERATED
    if Conjugate.of(subsets, dependence) is None:
        most = max(_ALWAYS_FITTED, int(_MOST_SECONDS / subsets.seconds_per_fit))
    return len(space) < 63 and space.count(most) is not None


def visit_subsets(
    subsets: Subsets,
    dependence: Collinearity,
    space: ModelSpace,
    keep: int,
    advance: Callable[[float], None],
) -> SubsetPosterior:
    """Fit every model in turn, and list the `keep` most probable. `advance` counts models."""
    average, logs = RunningAverage(space.starts[-1]), {}
    for model in space.models():
        columns = space.columns(model)
        if dependence.allows(columns[space.fixed :] - space.fixed):
            fit = subsets.fit(columns)
            logs[model] = fit.log_evidence + space.log_priors[model.bit_count()]
            average.add(fit.moments, columns, logs[model])
        advance(1)
    weights = floats(list(logs.values()))
    chances = np.exp(weights - weights.max())
    inclusion = np.minimum(chances @ np.array(list(map(space.terms, logs))) / chances.sum(), 1)
    best = ranked(list(logs), weights, average.log_total, keep)
    return SubsetPosterior(inclusion, average.moments, best, best, len(logs))


def average_subsets(
    subsets: Subsets,
    dependence: Collinearity,
    space: ModelSpace,
    keep: int = 10,
    run: Run = _DEFAULT_RUN,
    *,
    search: bool = False,
) -> SubsetPosterior:
    """The posterior over all the subsets, exact where `can_enumerate` unless `search` is set.

    Collinear subsets have probability 0. `run` sizes a search, and hears of progress either way.
    """
    if search or not can_enumerate(subsets, dependence, space):
        return search_subsets(subsets, dependence, space, keep, run)
    count = space.count(_MOST_ENUMERATED) or 1

    def advance(models: float) -> None:
        run.advance(models / count)

    if rule := Conjugate.of(subsets, dependence):
        return enumerate_subsets(rule, space, keep, advance)
    return visit_subsets(subsets, dependence, space, keep, advance)


def _remainder(
    whole: CoefficientMoments, fits: Sequence[ModelFit], shares: Array
) -> CoefficientMoments:
    """The moments of all other models, from those of the whole and of these."""
    known, held = RunningAverage(len(whole.mean)), float(shares.sum())
    for fit, share in zip(fits, shares, strict=True):
        known.add(fit.moments, fit.columns, np.log(share))
    part, rest = known.moments, 1 - held
    mean = (whole.mean - held * part.mean) / rest
    between = held * np.outer(mean - part.mean, mean - part.mean)
    covariance = (whole.covariance - held * part.covariance) / rest - between
    return CoefficientMoments(
        mean, covariance, (whole.noise_variance - held * part.noise_variance) / rest
    )


def _as_fit(moments: CoefficientMoments, like: CoefficientMixture, centre: Array) -> ModelFit:
    """One component of the same shape as `like`, with these moments."""
    sds = np.sqrt(np.maximum(moments.covariance.diagonal(), 0))
    units = np.where(sds > 0, sds, 1)
    values, axes = np.linalg.eigh(moments.covariance / units / units[:, None])
    root, columns = sds[:, None] * axes * np.sqrt(np.maximum(values, 0)), np.arange(len(centre))
    to_scale = np.sqrt(1 - 2 / like.df)
    noise = None if like.noise is None else to_scale * np.sqrt(max(moments.noise_variance, 0))
    predictor = CoefficientMixture.of(
        like.family, moments.mean, to_scale * root, centre, noise, like.df
    )
    return ModelFit(np.nan, columns, predictor)


def _mixture(fits: Sequence[ModelFit], weights: Array, centre: Array) -> CoefficientMixture:
    """Predicts by the weighted average of these fits, whose columns are places in `centre`."""
    parts = [
        replace(fit.predictor.parts[0], weights=weight * fit.predictor.weights, columns=fit.columns)
        for fit, weight in zip(fits, weights, strict=True)
    ]
    first = fits[0].predictor
    noises = [fit.predictor.noise for fit in fits if fit.predictor.noise is not None]
    return CoefficientMixture(
        first.family, parts, centre, np.concatenate(noises) if noises else None, first.df
    )


class SavedAverage(NamedTuple):
    """A predictor that holds some `models` one by one, which have this `share` of probability."""

    predictor: CoefficientMixture
    models: int
    share: float


def averaged_predictor(
    subsets: Subsets, space: ModelSpace, averaged: SubsetPosterior, seed: int = 1
) -> SavedAverage:
    """Predicts by model averaging, with as many of the listed models as is practical.

    One more component stands in for all the others, so that the mean and the covariance of the
    coefficients are still those of the whole average. It is left out where the models need draws,
    since it would have the faults of their normal approximations.
    """
    fits, shares, components = [], [], 0
    for model, share in averaged.shares.items():
        if share < _NEGLIGIBLE or components >= MOST_KEPT:
            break
        fits.append(subsets.fit(space.columns(model)))
        shares.append(share)
        components += len(fits[-1].predictor.weights)
    count, weights, whole = len(fits), floats(shares), averaged.moments
    held = float(weights.sum())
    saved = [subsets.corrected(fit, share, seed) for fit, share in zip(fits, shares, strict=True)]
    drawn = weights @ [new is not old for new, old in zip(saved, fits, strict=True)]
    rest = 1 - held > MOST_KEPT * _NEGLIGIBLE and np.isfinite(whole.covariance).all()
    if rest and drawn < _HARMLESS:
        saved.append(_as_fit(_remainder(whole, fits, weights), fits[0].predictor, subsets.centre))
        weights = np.append(weights, 1 - held)
    return SavedAverage(_mixture(saved, weights, subsets.centre), count, min(held, 1.0))


@np.errstate(over="ignore", invalid="ignore")
def weigh_models(
    models: Sequence[Subsets], names: Sequence[Sequence[str]], prior: ModelPrior
) -> tuple[Array, CoefficientMoments, Callable[[int], SavedAverage]]:
    """Whole models' probabilities, their averaged coefficients, and their predictor for a seed.

    Coefficients with the same name are averaged, in the data's units and as they first appear.
    The predictor takes the working columns of all the models side by side. The beta-binomial
    prior gives each size of model an equal share, as it does among subsets.
    """
    fits = [model.fit(np.arange(len(model.centre))) for model in models]
    logs = floats([fit.log_evidence for fit in fits])
    if prior == "beta-binomial":
        sizes = Counter(map(len, names))
        logs -= np.log([sizes[len(columns)] for columns in names])
    chances = special.softmax(logs)
    places = {name: i for i, name in enumerate(dict.fromkeys(chain(*names)))}
    average = RunningAverage(len(places))
    for i in np.flatnonzero(chances > 0).tolist():
        columns = np.array([places[name] for name in names[i]], np.intp)
        average.add(models[i].reported(fits[i].moments), columns, np.log(chances[i]))

    def predictor(seed: int) -> SavedAverage:
        centres = [fit.predictor.centre for fit in fits]
        starts = np.cumsum([0, *map(len, centres)])
        kept = np.flatnonzero(chances > _NEGLIGIBLE).tolist()
        saved = [models[i].corrected(fits[i], chances[i], seed) for i in kept]
        saved = [
            replace(f, columns=f.columns + starts[i]) for i, f in zip(kept, saved, strict=True)
        ]
        return SavedAverage(_mixture(saved, chances[kept], np.concatenate(centres)), len(kept), 1.0)

    return chances, average.moments, predictor
