"""Pictures of densities, zoomed to where the mass is."""

from collections.abc import Mapping, Sequence

import numpy as np

from bayescli.core.arrays import Array
from bayescli.core.distributions import Distribution
from bayescli.figures import Band, Chart, Series

_POINTS = 401


def _window(distribution: Distribution) -> tuple[float, float]:
    """Nearly all of the mass, but not so much of a heavy tail that the bulk becomes a line."""
    least, low, middle, high, most = distribution.quantile([0.001, 0.05, 0.5, 0.95, 0.999])
    start, end = max(least, middle - 3 * (middle - low)), min(most, middle + 3 * (high - middle))
    margin = 0.05 * (end - start) or max(abs(middle), 1e-300) * 1e-9
    return max(start - margin, distribution.support[0]), min(end + margin, distribution.support[1])


def _grid(distributions: Sequence[Distribution]) -> Array:
    """Even steps over everything, and again over each distribution, so none is stepped over."""
    windows = np.array([_window(distribution) for distribution in distributions])
    spans = [*windows, (windows.min(), windows.max())]
    return np.unique([np.linspace(start, end, _POINTS) for start, end in spans])


def density_chart(
    title: str,
    x_label: str,
    curves: Mapping[str, Distribution],
    guides: Mapping[str, Distribution] | None = None,
    shaded: Sequence[tuple[float, float]] = (),
    shaded_label: str = "",
) -> Chart:
    """Densities side by side. `curves` set the axes, and `shaded` stretches are of the first."""
    x = _grid(list(curves.values()))
    heights = {label: curve.pdf(x) for label, curve in curves.items()}
    # An unbounded density is cut off near its edge, or nothing else would be visible.
    edge = (x[-1] - x[0]) / 100
    inner = (x > x[0] + edge) & (x < x[-1] - edge)
    tops = [
        y.max() if np.isfinite(y.max()) and y.max() < 5 * y[inner].max() else y[inner].max()
        for y in heights.values()
        if inner.any()
    ]
    top = 1.05 * float(np.nan_to_num(max(tops, default=1.0), posinf=1.0)) or 1.0
    series = [Series(label, x, np.minimum(y, 2 * top)) for label, y in heights.items()]
    series += [
        Series(k, x, np.minimum(d.pdf(x), 2 * top), "guide") for k, d in (guides or {}).items()
    ]
    first, bands = next(iter(curves.values())), []
    for lower, upper in shaded:
        stretch = np.linspace(max(lower, x[0]), min(upper, x[-1]), _POINTS)
        bands.append(Band(shaded_label, stretch, 0 * stretch, np.minimum(first.pdf(stretch), top)))
    return Chart(title, x_label, "density", series, bands, (0, top))
