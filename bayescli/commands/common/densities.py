"""Pictures of densities, zoomed to where the mass is."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from bayescli.core.arrays import Array
from bayescli.core.distributions import Distribution
from bayescli.figures import Band, Chart, Series

_POINTS = 401
_FARTHEST = 1e300  # leaves room for margins within float range
_GUIDE_REACH = 2  # a guide widens the axes only if it is at most this much wider than the curves


def _window(distribution: Distribution) -> tuple[float, float]:
    """Nearly all of the mass, but not so much of a heavy tail that the bulk becomes a line."""
    points = np.clip(distribution.quantile([0.001, 0.05, 0.5, 0.95, 0.999]), -_FARTHEST, _FARTHEST)
    least, low, middle, high, most = points
    start, end = max(least, middle - 3 * (middle - low)), min(most, middle + 3 * (high - middle))
    margin = 0.05 * (end - start) or max(abs(middle), 1e-290) * 1e-9
    return max(start - margin, distribution.support[0]), min(end + margin, distribution.support[1])


def _grid(curves: Iterable[Distribution], guides: Iterable[Distribution]) -> Array:
    """Even steps over everything, and again over each distribution, so none is stepped over."""
    windows = [_window(curve) for curve in curves]
    widest = _GUIDE_REACH * np.ptp(windows)
    windows += [window for window in map(_window, guides) if window[1] - window[0] < widest]
    spans = [*windows, (np.min(windows), np.max(windows))]
    return np.unique([np.linspace(start, end, _POINTS) for start, end in spans])


def _top(x: Array, density: Array) -> float:
    """The peak; or, where the density shoots up at an edge, its height just inside."""
    margin = (x[-1] - x[0]) / 100
    inside = float(density[(x > x[0] + margin) & (x < x[-1] - margin)].max(initial=0))
    at_edge = density.argmax() in (0, len(x) - 1) and density.max() > 5 * inside > 0
    return inside if at_edge or np.isinf(density.max()) else float(density.max())


def density_chart(
    title: str,
    x_label: str,
    curves: Mapping[str, Distribution],
    guides: Mapping[str, Distribution] | None = None,
    shaded: Sequence[tuple[float, float]] = (),
    shaded_label: str = "",
) -> Chart:
    """Densities side by side. `curves` set the axes, and `shaded` stretches are of the first."""
    guides = guides or {}
    x = _grid(curves.values(), guides.values())
    heights = {label: curve.pdf(x) for label, curve in curves.items()}
    highest = float(np.nan_to_num(max(_top(x, y) for y in heights.values()), posinf=0))
    top = 1.05 * min(highest, _FARTHEST) or 1.0
    series = [Series(label, x, np.minimum(y, 2 * top)) for label, y in heights.items()]
    series += [Series(k, x, np.minimum(d.pdf(x), 2 * top), "guide") for k, d in guides.items()]
    first, bands = next(iter(curves.values())), []
    for lower, upper in shaded:
        start, end = np.clip([lower, upper], x[0], x[-1])
        stretch = np.linspace(start, end, _POINTS)
        bands.append(Band(shaded_label, stretch, 0 * stretch, np.minimum(first.pdf(stretch), top)))
    return Chart(title, x_label, "density", series, bands, (0, top))
