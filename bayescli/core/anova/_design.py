"""The rows of a factorial design, reduced to what the evidence needs for any g's.

Subjects are never columns. The group terms that lie within one factor make the rows' covariance
block diagonal, and subjects with the same layout of rows share their block.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.distributions import StudentT
from bayescli.errors import InputError, NoAnswerError

MOST_COLUMNS = 400
_MOST_SLOTS = 64  # kinds of row in one subject's block
_MOST_CELLS = 30_000_000
_CHUNK_CELLS = 1_000_000
_ROUNDING = 1e-14  # added to the cross-products, so that they stay positive at a huge g


def crossed(factors: Sequence[Indices]) -> Indices:
    """Codes 0, 1, 2... for the combinations that occur."""
    codes = np.zeros_like(factors[0])
    for factor in factors:
        codes = np.unique(codes * (factor.max() + 1) + factor, return_inverse=True)[1]
    return codes


def lies_within(inner: Indices, outer: Indices) -> bool:
    """Whether each level of `inner` occurs with only one level of `outer`."""
    owner = np.zeros(inner.max() + 1, np.intp)
    owner[inner] = outer
    return bool((owner[inner] == outer).all())


def cell_means(
    y: Array, cells: Indices, weights: Array, units: Indices | None, level: float
) -> Array:
    """Each cell's mean, and the ends of its own t interval.

    The rows of one of the `units`, such as a subject's in a cell, are averaged and count once.
    """
    if units is not None:
        y = np.bincount(units, weights * y) / np.bincount(units, weights)
        cells, weights = cells[np.unique(units, return_index=True)[1]], np.ones(len(y))
    sizes = np.bincount(cells, weights)
    means, df = np.bincount(cells, weights * y) / sizes, np.maximum(sizes - 1, 1)
    errors = np.sqrt(np.bincount(cells, weights * (y - means[cells]) ** 2) / df / sizes)
    reach = np.where(sizes > 1, errors * StudentT(df).interval(level)[1], np.nan)
    return floats([means, means - reach, means + reach])


def _contrasts(levels: int) -> Array:
    """Helmert's, made orthonormal, so that the prior treats all levels alike."""
    steps = np.arange(1, levels)
    helmert = np.triu(np.ones((levels, levels - 1))) - steps * np.eye(levels, levels - 1, -1)
    return floats(helmert / np.sqrt(steps * (steps + 1)))


def _term_columns(factors: Sequence[Indices]) -> Array:
    def product(left: Array, right: Array) -> Array:
        return (left[:, :, None] * right[:, None, :]).reshape(len(left), -1)

    return reduce(product, (_contrasts(factor.max() + 1)[factor] for factor in factors))


def _rank_within(inner: Indices, subjects: Indices) -> Indices:
    """Each row's level of `inner`, counted from 0 again in every subject."""
    codes = crossed([subjects, inner])
    first = np.full(subjects.max() + 1, codes.max())
    np.minimum.at(first, subjects, codes)
    return codes - first[subjects]


@dataclass(frozen=True)
class _Blocks:
    """Each row's subject, and its slot: its levels, within that subject, of the terms inside."""

    subjects: Indices
    slots: Indices
    inside: list[int]
    shared: Array  # for each term inside, 1 where two slots have the same level of it

    @classmethod
    def of(cls, groups: Sequence[Indices], size: int) -> "_Blocks":
        """The subjects are the group term that takes the most levels out of the columns."""
        one_subject = np.zeros(size, np.intp)
        best, most = cls(one_subject, one_subject, [], np.zeros((0, 1, 1))), 0
        for subjects in groups:
            inside = [k for k, group in enumerate(groups) if lies_within(group, subjects)]
            ranks = [_rank_within(groups[k], subjects) for k in inside]
            slots, saved = crossed(ranks), sum(groups[k].max() + 1 for k in inside)
            if slots.max() < _MOST_SLOTS and saved > most:
                levels = np.array(ranks)[:, np.unique(slots, return_index=True)[1]]
                shared = floats(levels[:, :, None] == levels[:, None, :])
                best, most = cls(subjects, slots, inside, shared), saved
        return best


def _too_large() -> InputError:
    return InputError(
        f"The design is too large: the limit is {MOST_COLUMNS} effects besides those of the "
        "subjects, and fewer if most subjects lack different rows. Use fewer terms, or "
        "`bayescli regress`."
    )


class AnovaDesign:
    """A response, fixed terms that each cross some factors, and group terms. Codes start at 0.

    A row stands for as many as its `weights` say.
    """

    def __init__(
        self,
        y: Array,
        terms: Sequence[Sequence[Indices]],
        groups: Sequence[Indices] = (),
        weights: Array | None = None,
    ) -> None:
        if not np.ptp(y) > 0:
            raise NoAnswerError("The response is constant, so nothing can explain it. Check it.")
        y = (y - y[0]) / np.ptp(y)
        weights = np.ones(len(y)) if weights is None else weights
        y -= np.average(y, weights=weights)
        y /= np.sqrt(np.average(y**2, weights=weights))
        self.n, self.terms, self.groups = int(weights.sum()), len(terms), len(groups)
        # Rows that agree in every factor are one cell.
        cells = crossed([*(term[0] for term in terms if len(term) == 1), *groups])
        first = np.unique(cells, return_index=True)[1]
        sizes = floats(np.bincount(cells, weights))
        means = np.bincount(cells, weights * y) / sizes

        blocks = _Blocks.of([group[first] for group in groups], len(first))
        dense = [k for k in range(len(groups)) if k not in blocks.inside]
        widths = [np.prod([float(factor.max()) for factor in term]) for term in terms]
        widths += [groups[k].max() + 1 for k in dense]
        if sum(widths) > MOST_COLUMNS:
            raise _too_large()
        columns = np.column_stack(
            [
                np.ones(len(first)),
                *(_term_columns([factor[first] for factor in term]) for term in terms),
                *(np.eye(groups[k].max() + 1)[groups[k][first]] for k in dense),
                means,
            ]
        )
        in_columns = [*range(len(terms)), *(len(terms) + k for k in dense)]
        owners = np.repeat(in_columns, list(map(int, widths)))
        self._owners = np.concatenate([[-1], owners, [-1]])
        self._inside, self._shared = [len(terms) + k for k in blocks.inside], blocks.shared
        self._reduce(columns, sizes, blocks)
        self._within[-1, -1] += weights @ (y - means[cells]) ** 2

    def _reduce(self, columns: Array, sizes: Array, blocks: _Blocks) -> None:
        """Cross-products within the slots, and between them for each layout of a subject's rows."""
        shape, width = (blocks.subjects.max() + 1, blocks.slots.max() + 1), columns.shape[1]
        places = blocks.subjects * shape[1] + blocks.slots
        counts = np.bincount(places, sizes, shape[0] * shape[1])
        sums = np.column_stack([np.bincount(places, sizes * c, len(counts)) for c in columns.T])
        means = sums / np.maximum(counts, 1)[:, None]
        residuals = columns - means[places]
        self._within = (residuals.T * sizes) @ residuals
        self._within += np.diag(_ROUNDING * (sizes @ columns**2 + 1))
        layouts, layout_of, self._repeats = np.unique(
            counts.reshape(shape), axis=0, return_inverse=True, return_counts=True
        )
        if len(layouts) * (shape[1] * width) ** 2 > _MOST_CELLS:
            raise _too_large()
        self._roots = np.sqrt(layouts)
        rows = (np.sqrt(counts)[:, None] * means).reshape(shape[0], -1)
        between = floats(
            [rows[layout_of == k].T @ rows[layout_of == k] for k in range(len(layouts))]
        )
        between = between.reshape(-1, shape[1], width, shape[1], width).swapaxes(2, 3)
        self._between = between.reshape(-1, width, width)

    def likelihood(self, terms: Sequence[int]) -> Callable[[Array], Array]:
        """A model's log evidence over that of the intercept alone, for each row of log g's.

        The g's are those of these fixed terms and of all the group terms, in that order.
        """
        present = [*terms, *range(self.terms, self.terms + self.groups)]
        kept = np.flatnonzero(np.isin(self._owners, [-1, *present]))
        within = self._within[np.ix_(kept, kept)]  # the intercept first, and the response last
        between = self._between[:, kept[:, None], kept].reshape(len(self._between), -1)
        owners = np.array([present.index(owner) for owner in self._owners[kept[1:-1]]], np.intp)
        inside = [present.index(term) for term in self._inside]
        # For each layout, what each g of the subjects' blocks adds to the covariance.
        blocks = self._shared * (self._roots[:, None, :, None] * self._roots[:, None, None, :])

        def logs(log_g: Array) -> Array:
            g, slots = np.exp(log_g), blocks.shape[-1]
            covariances = np.tensordot(g[:, inside], blocks, (1, 1)) + np.eye(slots)
            if slots == 1:
                inverses, log_volumes = 1 / covariances, np.log(covariances[..., 0, 0])
            else:
                covariances *= 1 + _ROUNDING * np.eye(slots)
                roots = np.linalg.inv(np.linalg.cholesky(covariances))
                inverses = roots.swapaxes(-1, -2) @ roots
                log_volumes = -2 * np.log(np.einsum("...ii->...i", roots)).sum(axis=-1)
            flat = inverses.reshape(len(g), len(between)) @ between
            products = within + flat.reshape(-1, *within.shape)
            np.einsum("...ii->...i", products)[:, 1:-1] += 1 / g[:, owners]
            # The last pivot is the root of the residual sum of squares.
            pivots = np.log(np.einsum("...ii->...i", np.linalg.cholesky(products)))
            log_volume = log_volumes @ self._repeats + log_g[:, owners].sum(axis=1)
            fit = pivots[:, :-1].sum(axis=1) + (self.n - 1) * pivots[:, -1]
            return floats(self.n * np.log(self.n) / 2 - log_volume / 2 - fit)

        cells = within.size + len(between)
        return lambda log_g: np.concatenate(
            [logs(part) for part in np.array_split(log_g, 1 + len(log_g) * cells // _CHUNK_CELLS)]
        )
