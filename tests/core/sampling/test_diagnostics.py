import itertools

import numpy as np
import pytest
from arviz_stats.base import array_stats
from scipy import signal

from bayescli.core.sampling import Run, diagnose, pareto_khat
from bayescli.core.sampling.chains import mixed_chains
from bayescli.errors import NoAnswerError, UsageError


def autoregressive(rho, shape=(4, 500)):
    return signal.lfilter([1], [1, -rho], np.random.default_rng(3).normal(size=shape))


CHAINS = {
    "independent": autoregressive(0),
    "sticky": autoregressive(0.95),
    "antithetic": autoregressive(-0.7),
    "odd length": autoregressive(0.4, (3, 101)),
    "short": autoregressive(0.8, (4, 25)),
    "apart": autoregressive(0.2) + np.arange(4)[:, None],
    "unequal spread": autoregressive(0.2) * np.array([[1], [1], [1], [5]]),
    "heavy tails": autoregressive(0.5) ** 5,
    "ties": np.repeat(autoregressive(0.1, (4, 100)), 3, axis=1),
}


@pytest.mark.parametrize("name", CHAINS)
def test_diagnostics_equal_arviz(name):
    chains = CHAINS[name]
    ours = diagnose(chains[:, :, None])
    assert ours.rhat[0] == pytest.approx(array_stats.rhat(chains), rel=1e-9)
    assert ours.ess_bulk[0] == pytest.approx(array_stats.ess(chains, method="bulk"), rel=1e-9)
    tail = array_stats.ess(chains, method="tail", prob=(0.05, 0.95))
    assert ours.ess_tail[0] == pytest.approx(tail, rel=1e-9)
    assert ours.mcse[0] == pytest.approx(array_stats.mcse(chains), rel=1e-9)


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_units_change_only_the_mcse(unit):
    chains = CHAINS["sticky"][:, :, None]
    plain, scaled = diagnose(chains), diagnose(chains * unit)
    assert scaled.ess_min == pytest.approx(plain.ess_min)
    assert scaled.mcse / unit == pytest.approx(plain.mcse)


def test_ties_at_the_top_are_not_taken_for_stuck_chains():
    draws = np.minimum(np.random.default_rng(0).normal(size=(4, 500, 1)), 0.3)
    assert diagnose(draws).ess_min > 1500


def test_stuck_chains_do_not_pass():
    assert diagnose(np.ones((4, 50, 1))).rhat_max == np.inf


@pytest.mark.parametrize("shape", [0.2, 0.7, 1.5])
def test_khat_equals_arviz_and_finds_a_pareto_tail(shape):
    log_weights = shape * np.random.default_rng(0).exponential(size=40_000)
    ours = pareto_khat(log_weights)
    assert ours == pytest.approx(array_stats.psislw(-log_weights)[1], abs=1e-6)
    assert ours == pytest.approx(shape, abs=0.15)


def test_khat_of_extreme_weights():
    assert pareto_khat(np.arange(4000.0) * 1e3) > 1
    assert np.isnan(pareto_khat(np.zeros(4000)))


def test_chains_that_stay_apart_are_refused():
    rng = np.random.default_rng(0)
    states = (rng.normal([[0, 0], [0, 0], [0, 0], [0, 3]]) for _ in itertools.count())
    with pytest.raises(NoAnswerError, match=r"R-hat is 1\.\d+ for b, above 1.05"):
        mixed_chains(states, Run(400), ["a", "b"])


def test_slow_chains_are_thinned_and_progress_ends_at_one():
    path, done = autoregressive(0.8, (4, 20_000)), []
    chains, _ = mixed_chains(iter(path.T[:, :, None]), Run(3999, advance=done.append), ["a"])
    assert (chains.thinning, chains.pooled.shape) == (3, (3999, 1))
    assert sum(done) == pytest.approx(1)


@pytest.mark.parametrize(
    ("run", "message"), [(Run(10**8), "at most 50,000,000 draws"), (Run(100, 8), "too few")]
)
def test_infeasible_runs_are_refused(run, message):
    with pytest.raises(UsageError, match=message):
        run.require_feasible(2)
