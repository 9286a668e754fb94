import numpy as np
import pytest
from pytest import approx
from scipy import stats

from bayescli.core.distributions import Draws


def peaks(size, *parts):
    """Draws for (share, mean, sd) of each peak."""
    rng = np.random.default_rng(4)
    return np.concatenate([rng.normal(mean, sd, int(size * share)) for share, mean, sd in parts])


@pytest.mark.parametrize("distance", [20, 1e4, 1e12])
@pytest.mark.parametrize("share", [0.6, 0.85])
@pytest.mark.parametrize("scale", [1, 1e-290])
def test_distant_peaks_keep_their_mode_and_their_pieces(distance, share, scale):
    draws = Draws(scale * peaks(20_000, (share, 0, 1), (1 - share, distance, 1)))
    assert draws.mode / scale == approx(0, abs=0.3)
    # At equal density, the two reaches differ in their squares by twice the log odds.
    far = np.linspace(0, 3, 3001)
    near = np.sqrt(far**2 + 2 * np.log(share / (1 - share)))
    i = np.searchsorted(share * stats.norm.cdf(near) + (1 - share) * stats.norm.cdf(far), 0.975)
    ends = np.ravel(draws.pieces(0.95, "hdi")) / scale - [0, 0, distance, distance]
    assert ends == approx([-near[i], near[i], -far[i], far[i]], abs=0.2)


@pytest.mark.parametrize("level", [1e-17, 0.1, 0.5, 0.95])
@pytest.mark.parametrize(
    ("size", "parts", "mode"),
    [
        (4000, [(0.8, 0, 1), (0.2, 500, 0.01)], 500),
        (4000, [(0.97, 0, 1), (0.03, -50, 0.001)], -50),
        (4000, [(0.2, -900, 1), (0.4, 0, 1), (0.2, 30, 1), (0.2, 70, 1)], 0),
        (80, [(0.7, 0, 1), (0.3, 100, 1)], 0),
        (4000, [(1, 3, 1)], 3),
    ],
)
def test_an_hdi_holds_the_mode_and_its_share(size, parts, mode, level):
    draws = Draws(peaks(size, *parts))
    pieces = draws.pieces(level, "hdi")
    assert draws.mode == approx(mode, abs=0.6)
    assert any(lower <= draws.mode <= upper for lower, upper in pieces)
    assert sum(draws.mass(*piece) for piece in pieces) == approx(level, abs=3 / size)


@pytest.mark.parametrize("shape", ["uniform", "exponential", "standard_cauchy"])
@pytest.mark.parametrize("size", [30, 3000])
def test_one_peak_gives_the_shortest_window(shape, size):
    values = np.sort(getattr(np.random.default_rng(1), shape)(size=size))
    held = size * 9 // 10
    first = np.argmin(values[held - 1 :] - values[: 1 - held])
    assert Draws(values).pieces(0.9, "hdi") == [(values[first], values[first + held - 1])]


def test_the_mode_of_counts_is_the_commonest():
    assert Draws(np.repeat([0, 1, 2, 3], [200, 300, 250, 100])).mode == 1


@pytest.mark.parametrize(("offset", "scale"), [(1.7e15, 1), (0, 1e-300), (0, 1e300), (-9e15, 2)])
def test_moments_at_any_offset_and_scale(offset, scale):
    draws = Draws(offset + scale * np.tile([1.0, 2, 3], 1000))
    assert draws.sd == approx(scale * (2000 / 2999) ** 0.5, 1e-14, 0)
    assert draws.mean == approx(offset + 2 * scale, 1e-16, 0)
