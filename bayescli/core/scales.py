"""Centres and scales for priors, in which a few values far from all the rest count as near.

One such value would shrink the prior of a slope until the other rows could show nothing.
"""

from collections.abc import Iterator

import numpy as np

from bayescli.core.arrays import Array

_VALUES_PER_GAP = 5  # of the distinct ones, so that a few doses are not taken for outliers
_FAR = 5.0  # sds
_LEAST_SHARE, _AMPLE_SHARE = 0.001, 0.25  # of the variance, in one row
_CELLS = 2**16  # at a time, so that a long matrix is never copied


def long_gaps(x: Array) -> tuple[Array, Array, float]:
    """The starts and lengths of gaps that exceed all shorter ones together, and that sum."""
    distinct = np.unique(x)
    order = np.argsort(np.diff(distinct))
    gaps = np.diff(distinct)[order]
    shorter = np.cumulative_sum(gaps, include_initial=True)
    few = np.arange(len(gaps)) >= len(gaps) - len(distinct) // _VALUES_PER_GAP
    first = next(iter(np.flatnonzero((gaps > shorter[:-1]) & few)), len(gaps))
    return distinct[order[first:]], gaps[first:], float(shorter[first])


def _main_range(x: Array, repeats: Array) -> tuple[float, float]:
    """The ends of the stretch between long gaps that has the most rows."""
    stretches = np.searchsorted(np.sort(long_gaps(x)[0]), x)
    kept = x[stretches == np.bincount(stretches, repeats).argmax()]
    return float(kept.min()), float(kept.max())


def _moments(columns: Array, repeats: Array) -> tuple[Array, Array]:
    """The mean and the sample sd of each of (columns, rows). A constant has its size, or else 1."""
    first, total, step = columns[:, :1], repeats.sum(), 1 + _CELLS // max(len(columns), 1)
    sums, squares = np.zeros((2, len(columns)))
    for start in range(0, len(repeats), step):
        gaps = columns[:, start : start + step] - first  # leaves a constant at exactly zero
        sums += gaps @ repeats[start : start + step]
    means = first[:, 0] + sums / total
    for start in range(0, len(repeats), step):
        gaps = columns[:, start : start + step] - means[:, None]
        squares += np.square(gaps, out=gaps) @ repeats[start : start + step]
    sds, sizes = np.sqrt(squares / max(total - 1, 1)), abs(means)
    return means, np.where(sds > 1e-12 * sizes, sds, np.where(sizes > 0, sizes, 1))


def _clipped(
    columns: Array, repeats: Array, means: Array, sds: Array
) -> Iterator[tuple[int, Array]]:
    """Each column whose sd is doubled by far values, with those moved to the ends of the rest."""
    if not columns.size:
        return
    farthest = np.maximum(columns.max(axis=1) - means, means - columns.min(axis=1))
    far = np.sqrt(np.clip(_FAR**2, *repeats.sum() * np.array([_LEAST_SHARE, _AMPLE_SHARE])))
    for place in np.flatnonzero((farthest > far * sds) | ~np.isfinite(sds)).tolist():
        near = columns[place].clip(*_main_range(columns[place], repeats))
        if near.min() < near.max() and not _moments(near[None], repeats)[1] >= sds[place] / 2:
            yield place, near


def clip_far_values(columns: Array, repeats: Array) -> None:
    """In place, in (columns, rows), whose squares may overflow."""
    with np.errstate(all="ignore"):
        for place, near in _clipped(columns, repeats, *_moments(columns, repeats)):
            columns[place] = near


def column_scales(columns: Array, repeats: Array) -> tuple[Array, Array]:
    """The mean and the sample sd of each of (columns, rows), once far values are clipped."""
    means, sds = _moments(columns, repeats)
    for place, near in _clipped(columns, repeats, means, sds):
        [means[place]], [sds[place]] = _moments(near[None], repeats)
    return means, sds
