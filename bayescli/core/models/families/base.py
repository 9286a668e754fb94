"""A family of distributions for a response, which holds no data, and the rows that it is put to."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, TypeAlias, TypeVar

import numpy as np

from bayescli.core._dispersion import Dispersion
from bayescli.core.arrays import Array, Indices, Mask, floats
from bayescli.core.models.families.links import COUNTS, IDENTITY, LOG, POSITIVE, REAL, Link, Support
from bayescli.core.models.parameters import Block, Units
from bayescli.errors import InputError

Companion: TypeAlias = Literal["trials", "exposure", "se", "event"]
Size: TypeAlias = Array | float
T = TypeVar("T")

_STEP = 1e-4  # of the differences that stand in for a derivative
_LEAST_CURVATURE = 1e-8


class Auxiliary(NamedTuple):
    """A parameter beside eta. With a `link`, a further formula can give it terms."""

    name: str
    link: Link | None = None


@dataclass(frozen=True)
class Family(ABC):
    """Methods take the linear predictor `eta`, and then the values of the `auxiliaries`.

    Each is shaped (draws, rows), or (draws, 1) if all rows share it. If it `takes` trials, an
    exposure or errors, `variance`, `cdf` and `draw` have the keyword `size` for them. A family of
    ordered or unordered `labels` models their places.
    """

    name: ClassVar[str]
    title: ClassVar[str]  # as in "Poisson regression"
    link: ClassVar[Link] = IDENTITY
    transforms: ClassVar[bool] = False  # whether its auxiliaries transform y to a normal about eta
    support: ClassVar[Support] = REAL
    auxiliaries: ClassVar[Sequence[Auxiliary]] = ()
    takes: ClassVar[Companion | None] = None
    labelled: ClassVar[bool] = False
    ordered: ClassVar[bool] = True
    absorbs_intercept: ClassVar[bool] = False  # its auxiliaries play that part
    has_baseline: ClassVar[bool] = False  # of any shape; then it takes strata and late entry
    likelihood: ClassVar[str]  # completes "the response is ..."
    scale: ClassVar[str]  # what eta is
    multiplied: ClassVar[str] = ""  # what exp(coefficient) multiplies, if anything
    alternative: ClassVar[str] = ""  # the family for a response that varies more than this allows

    labels: tuple[str, ...] = ()

    def given_size(self) -> "Family":
        """The family of a model that has the second column."""
        return self

    def advice(self, refused: float) -> str:
        """What to do about a response outside the support, like `use --family gaussian`."""
        hurdle = refused == 0 == self.support.lower
        return "end the formula with '; zeros ~ 1', which models the chance of a 0" * hurdle

    @property
    def location_names(self) -> Sequence[str]:
        """If the formula serves several linear predictors, their names: eta and auxiliaries."""
        return ()

    def link_of(self, place: int) -> Link:
        """Of an auxiliary that has a linear predictor. Eta's place is 0."""
        return self.auxiliaries[place - 1].link or IDENTITY

    def units(self, rows: "Outcomes", offset: Array) -> Units:
        """Of the default priors, on the scale of eta."""
        return Units()

    def start(self, rows: "Outcomes", offset: Array) -> float:
        """An intercept that suits the rows as a whole, from which a search can begin."""
        return self.units(rows, offset).centre

    def priors(self, rows: "Outcomes", units: Units) -> Block:
        """The default prior of each auxiliary, for when all rows share it."""
        return Block()

    @abstractmethod
    def log_density(self, rows: "Outcomes", eta: Array, *auxiliary: Array) -> Array:
        """Each row's log-likelihood, with every constant."""

    def derivatives(self, rows: "Outcomes", eta: Array, *auxiliary: Array) -> tuple[Array, Array]:
        """The first derivative of `log_density` in eta, and the second with its sign reversed.

        Where the latter can be negative, a positive weight for Newton's method stands in.
        """
        low, middle, high = (
            self.log_density(rows, eta + h, *auxiliary) for h in (-_STEP, 0, _STEP)
        )
        curvature = np.maximum((2 * middle - low - high) / _STEP**2, _LEAST_CURVATURE)
        return (high - low) / (2 * _STEP), curvature

    def score(self, rows: "Outcomes", eta: Array, *auxiliary: Array) -> Array:
        """The first derivative alone, which a sampler needs most often."""
        return self.derivatives(rows, eta, *auxiliary)[0]

    def auxiliary_score(self, rows: "Outcomes", place: int, *values: Array) -> Array:
        """The derivative in the linear predictor of `values[place]`, here by differences."""
        link = self.link_of(place)
        ends = (link.inverse(link(values[place]) + h) for h in (-_STEP, _STEP))
        low, high = (self.log_density(rows, *values[:place], e, *values[place + 1 :]) for e in ends)
        return (high - low) / (2 * _STEP)

    def scores(self, rows: "Outcomes", places: Sequence[int], *values: Array) -> list[Array]:
        """The derivatives in the linear predictors of several of the values."""
        return [
            self.auxiliary_score(rows, place, *values) if place else self.score(rows, *values)
            for place in places
        ]

    def leverage(self, rows: "Outcomes", *values: Array) -> Array:
        """From posterior draws: the share of what is known about each row's eta that is its own."""
        return floats(self.derivatives(rows, *values)[1].mean(axis=0) * values[0].var(axis=0))

    def information(self, *auxiliary: Array) -> Array | float:
        """A factor by which the curvature of all the rows grows with the auxiliaries."""
        return 1.0

    def as_normal(self, rows: "Outcomes") -> tuple[Array, Array] | None:
        """If the likelihood is normal in eta: its peaks, and its precisions over `information`."""
        return None

    def separation_signs(self, rows: "Outcomes") -> Array:
        """+1 or -1 where a row's likelihood rises for ever as eta goes that way, else 0."""
        return floats(rows.censored)

    def residuals(self, rows: "Outcomes", eta: Array, *auxiliary: Array) -> Array:
        """Each response minus its expected value."""
        return floats(rows.y - rows.expected(eta, *auxiliary))

    def mean(self, eta: Array, *auxiliary: Array) -> Array:
        """The expected response for one trial, or one unit of exposure."""
        return self.link.inverse(eta)

    @abstractmethod
    def variance(self, eta: Array, *auxiliary: Array) -> Array:
        """Of a response."""

    @abstractmethod
    def cdf(self, at: Array, eta: Array, *auxiliary: Array) -> Array:
        """P(Y ≤ at), without censoring. For whole responses, `at` is whole, and may be -1."""

    @abstractmethod
    def draw(self, rng: np.random.Generator, eta: Array, *auxiliary: Array) -> Array:
        """A new response for each eta, uncensored. With a baseline, it can be after an `entry`."""

    def shares(self, eta: Array, *auxiliary: Array) -> Array:
        """The probability of each label, (labels, draws, rows)."""
        places = np.arange(-1.0, len(self.labels))
        return np.diff([self.cdf(place, eta, *auxiliary) for place in places], axis=0)

    def restricted_mean(self, until: float, eta: Array, *auxiliary: Array) -> Array:
        """E min(Y, until), the area under the survival curve. A family of events must give it."""
        raise NotImplementedError


@dataclass(frozen=True, eq=False)
class Outcomes:
    """The responses `y` of some rows, with in `size` the column that their family `takes`.

    Each row stands for `weights` alike. A time may have been followed only from its `entry`, and
    belong to one of the numbered `strata`. Methods take the values that the family's do.
    """

    family: Family
    y: Array
    size: Array | None = None
    weights: Array | None = None
    entry: Array | None = None
    strata: Indices | None = None

    @property
    def first_entry(self) -> float:
        """The earliest time from which any row was followed."""
        return 0.0 if self.entry is None else float(self.entry.min())

    @cached_property
    def sizes(self) -> Array:
        """The second column, or ones."""
        return np.ones_like(self.y) if self.size is None else self.size

    @cached_property
    def counts(self) -> Array:
        """The weights, or ones."""
        return np.ones_like(self.y) if self.weights is None else self.weights

    @property
    def repeats(self) -> Array:
        """How many observations each row stands for, with its trials."""
        return self.counts * self.sizes if self.family.takes == "trials" else self.counts

    @property
    def are_counts(self) -> bool:
        """Whether they are events or successes, and not measurements or labels."""
        takes = self.family.takes
        return takes == "exposure" or (takes == "trials" and self.size is not None)

    @property
    def censored(self) -> Mask:
        """The rows whose response is only known to exceed `y`."""
        return self.sizes == 0 if self.family.takes == "event" else np.zeros(len(self.y), bool)

    @cached_property
    def separation_signs(self) -> Array:
        """As `Family.separation_signs`."""
        return self.family.separation_signs(self)

    @cached_property
    def _cache(self) -> dict[object, Any]:
        return {}

    def cached(self, function: Callable[["Outcomes"], T]) -> T:
        """What a family works out from these rows once, and needs at every evaluation."""
        if function not in self._cache:
            self._cache[function] = function(self)
        result: T = self._cache[function]
        return result

    @property
    def _columns(self) -> tuple[Array | Indices | None, ...]:
        return self.y, self.size, self.weights, self.entry, self.strata

    def take(self, rows: slice | Indices | Mask) -> "Outcomes":
        """Some of the rows."""
        taken: list[Any] = [None if each is None else each[rows] for each in self._columns]
        return Outcomes(self.family, *taken)

    @classmethod
    def joined(cls, parts: Sequence["Outcomes"]) -> "Outcomes":
        """The rows of all."""
        columns = zip(*(part._columns for part in parts), strict=True)
        whole: list[Any] = [None if same[0] is None else np.hstack(same) for same in columns]
        return cls(parts[0].family, *whole)

    def log(self, *values: Array) -> Array:
        """Each row's log-likelihood."""
        return self.family.log_density(self, *values)

    def derivatives(self, *values: Array) -> tuple[Array, Array]:
        """As `Family.derivatives`."""
        return self.family.derivatives(self, *values)

    def score(self, *values: Array) -> Array:
        """As `Family.score`."""
        return self.family.score(self, *values)

    def expected(self, *values: Array) -> Array:
        """The expected response of each row, with its trials or exposure."""
        mean = self.family.mean(*values)
        return mean * self.sizes if self.family.takes in ("trials", "exposure") else mean

    def dispersion(self, expected: Array, parameters: float = 0) -> Dispersion:
        """Of counts about the values that a model with so many parameters expects."""
        trials = self.sizes if self.family.takes == "trials" else None
        return Dispersion.of_rows(self.y, expected, trials, parameters, self.counts)

    @property
    def _sized(self) -> dict[str, Any]:
        return {} if self.size is None or self.family.takes == "event" else {"size": self.size}

    def variance(self, *values: Array) -> Array:
        """Of each row's response."""
        return self.family.variance(*values, **self._sized)

    def cdf(self, at: Array, *values: Array) -> Array:
        """P(Y ≤ at) in each row, without censoring, and given that it lasted until its entry."""
        below = self.family.cdf(at, *values, **self._sized)
        if self.entry is None:
            return below
        missed = self.family.cdf(self.entry, *values)
        return floats(np.maximum(below - missed, 0) / np.maximum(1 - missed, 1e-300))

    def mid_cdf(self, *values: Array) -> Array:
        """P(Y < y) + P(Y = y) / 2. A censored row lies anywhere above its y."""
        below, support = self.cdf(self.y, *values), self.family.support
        if support.discrete:
            return (below + self.cdf(self.y - 1, *values)) / 2
        if support.atoms:
            below = (below + self.cdf(np.nextafter(self.y, -np.inf), *values)) / 2
        return np.where(self.censored, (1 + below) / 2, below)

    def draw(self, rng: np.random.Generator, *values: Array) -> Array:
        """A new response for each row in each draw, without censoring."""
        given = self._sized if self.entry is None else {"entry": self.entry}
        return self.family.draw(rng, *values, **given)


def mean_and_variance(values: Array, counts: Array) -> tuple[float, float]:
    """Of a sample in which each value counts so many times."""
    mean, total = float(np.average(values, weights=counts)), counts.sum()
    return mean, float(counts @ (values - mean) ** 2 / max(total - 1, 1))


def standard_units(values: Array, rows: Outcomes) -> Units:
    """The mean and the sd of a response, on the scale of eta and less any offset."""
    if not np.ptp(values) > 0:
        raise InputError(
            "The response never varies, so it gives the model no scale. "
            "Check that it is the column you meant."
        )
    mean, variance = mean_and_variance(values, rows.counts)
    return Units(mean, variance**0.5)


def log_responses(rows: Outcomes) -> Array:
    """For `Outcomes.cached`."""
    return floats(np.log(rows.y))


class Location(Family):
    """A measurement that is centred on eta."""

    scale = "mean"

    def units(self, rows: Outcomes, offset: Array) -> Units:
        return standard_units(rows.y - offset, rows)


class Positive(Family):
    """A measurement above zero, whose size is in proportion to exp(eta)."""

    link, support = LOG, POSITIVE

    def units(self, rows: Outcomes, offset: Array) -> Units:
        shift = offset.mean()
        return Units(
            float(np.log(standard_units(rows.y * np.exp(shift - offset), rows).centre) - shift)
        )


class Counts(Family):
    """Events in an exposure `size`."""

    link, support, takes = LOG, COUNTS, "exposure"
    scale, multiplied = "log rate", "rate"

    def units(self, rows: Outcomes, offset: Array) -> Units:
        """Centred on one event in a typical row, so that the exposure's unit does not matter."""
        return Units(-mean_and_variance(np.log(rows.sizes) + offset, rows.counts)[0] + 0.0)

    def start(self, rows: Outcomes, offset: Array) -> float:
        rate = (rows.counts @ rows.y + 0.5) / (rows.counts @ rows.sizes)
        return float(np.log(rate) - offset.mean())

    def separation_signs(self, rows: Outcomes) -> Array:
        return -floats(rows.y == 0)
