"""The sum over segmentations, against enumeration and dense multivariate t densities."""

from collections import Counter
from itertools import combinations, pairwise

import numpy as np
import pytest
from pytest import approx
from scipy import stats
from scipy.special import logsumexp, softmax

from bayescli.core.series import segments
from bayescli.core.series.drift import chances_given_drift
from bayescli.core.series.segments import SHORTEST, Segmentations, Segments

TIMES = np.array([0, 1, 2, 4, 5, 6, 7, 10, 11, 12, 13, 14, 15], float)
VALUES = np.random.default_rng(1).normal(size=13) + 4 * (TIMES > 6)
REACH, HAZARD = 3.0, 0.1


def dense(start, end, rho):
    """A level centred on the segment's first value, perhaps a slope, and AR(1) noise."""
    times, values = TIMES[start:end] - TIMES[start], VALUES[start:end]
    lags = np.abs(np.subtract.outer(*[np.arange(end - start)] * 2))
    noise, weights = (1 + rho) * rho**lags / (1 - rho**2), np.linalg.inv(rho**lags).sum(axis=0)
    # The prior of the level is wide, and centred where the segment itself lies.
    times, values = (x - weights @ x / weights.sum() for x in (times, values))
    flat = noise + REACH**2
    line = flat + REACH**2 * np.outer(times, times) / np.ptp(times) ** 2
    logs = [stats.multivariate_t(shape=shape, df=8).logpdf(values) for shape in (flat, line)]
    return logsumexp(logs, b=[0.8, 0.2])


@pytest.mark.parametrize("rho", [0, 0.6, 0.995])
def test_every_cutting_is_counted_with_its_density(rho):
    count, logs = len(VALUES), {}
    for cuts in (c for number in range(4) for c in combinations(range(1, count), number)):
        if np.diff([0, *cuts, count]).min() >= SHORTEST:
            prior = len(cuts) * np.log(HAZARD) + (count - 5 - len(cuts)) * np.log1p(-HAZARD)
            logs[cuts] = prior + sum(dense(*ends, rho) for ends in pairwise([0, *cuts, count]))
    chances = dict(zip(logs, softmax(list(logs.values())), strict=True))

    segmentations = Segmentations.of(
        Segments(TIMES, VALUES, np.array([rho]), REACH), np.array([HAZARD])
    )
    assert segmentations.log_evidence.item() == approx(logsumexp(list(logs.values())))
    assert segmentations.p_no_cut().item() == approx(chances[()])
    drawn = Counter(segmentations.sample(np.ones((1, 1)), 4000, np.random.default_rng(0)))
    assert {cuts: drawn[cuts] / 4000 for cuts in chances} == approx(chances, abs=0.025)


def test_pruning_loses_little_evidence(monkeypatch):
    steps = np.arange(700.0)
    values = np.random.default_rng(2).normal(size=700) + 0.7 * (steps > 200) - 3 * (steps > 520)
    given = Segments(steps, values, np.array([0, 0.4]), REACH), np.array([0.003])
    pruned = Segmentations.of(*given)
    monkeypatch.setattr(segments, "_EXACT_UP_TO", 700)
    assert len(pruned.candidates[-1]) < 120
    assert pruned.log_evidence[0] == approx(Segmentations.of(*given).log_evidence[0], abs=0.5)


def test_a_walk_under_noise_is_no_cut_but_a_step_in_it_is():
    rng, steps = np.random.default_rng(3), np.arange(400.0)
    chances = []
    for _ in range(10):
        drifting = rng.normal(size=400) + rng.normal(0, 0.15, 400).cumsum()
        both = drifting, drifting + 6 * (steps >= 200)
        chances.append(
            [chances_given_drift(steps, y, [0, 200, 400], np.array([0.02])) for y in both]
        )
    assert np.max(chances, axis=0)[0] < 0.5 < 0.99 < np.min(chances, axis=0)[1]
