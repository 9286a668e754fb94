"""What a family of responses must say about itself."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike

from bayescli.core._counts import are_counts
from bayescli.core.arrays import Array, Indices, Mask, floats
from bayescli.core.models.parameters import Block
from bayescli.errors import InputError

Kind = Literal["measurement", "count", "class", "rank"]
Companion = Literal["trials", "exposure", "se", "event"]


@dataclass(frozen=True)
class Family(ABC):
    """Observed responses `y`, with in `size` the second column that the family `takes`, if given.

    Methods take the linear predictor `eta`, whose last axis runs over the rows, and then the values
    of the family's `parameters`, each of which broadcasts against `eta`.
    """

    name: ClassVar[str]
    title: ClassVar[str]  # as in "Poisson regression"
    kind: ClassVar[Kind] = "measurement"
    takes: ClassVar[Companion | None] = None
    requirement: ClassVar[str] = "a number"  # of a response
    likelihood: ClassVar[str]  # completes "the response is ..."
    scale: ClassVar[str]  # what eta is
    multiplied: ClassVar[str] = ""  # what exp(coefficient) multiplies, if anything
    # For a response that is refused, and for one that varies more than the family allows.
    otherwise: ClassVar[str] = "gaussian"
    roomier: ClassVar[str] = ""

    y: Array
    size: Array | None = None
    labels: tuple[str, ...] = ()  # of ranks, whose places `y` holds

    @property
    def sizes(self) -> Array:
        """The second column, or ones."""
        return np.ones_like(self.y) if self.size is None else self.size

    @property
    def repeats(self) -> Array:
        """How many observations each row stands for."""
        return self.sizes if self.takes == "trials" else np.ones_like(self.y)

    @property
    def censored(self) -> Mask:
        """The rows whose response is only known to exceed `y`."""
        return self.sizes == 0 if self.takes == "event" else np.zeros(len(self.y), bool)

    def take(self, rows: slice | Indices) -> Self:
        """The likelihood of some of the rows."""
        return replace(self, y=self.y[rows], size=None if self.size is None else self.size[rows])

    @staticmethod
    def allows(values: Array) -> Mask:
        """Which responses meet the `requirement`."""
        return np.isfinite(values)

    def units(self) -> tuple[float, float]:
        """The centre m and the scale s of the default priors, on the scale of eta."""
        return 0.0, 1.0

    def level(self) -> float:
        """An eta that suits the rows as a whole, from which a search can start."""
        return self.units()[0]

    def parameters(self) -> Block:
        """The further parameters, with their default priors."""
        return Block()

    @staticmethod
    @abstractmethod
    def response(eta: Array) -> Array:
        """The inverse of the link."""

    @staticmethod
    @abstractmethod
    def link(response: ArrayLike) -> Array:
        """The inverse of `response`."""

    @abstractmethod
    def log(self, eta: Array, *further: Array) -> Array:
        """Each row's log-likelihood, with every constant."""

    @abstractmethod
    def derivatives(self, eta: Array, *further: Array) -> tuple[Array, Array]:
        """The first derivative of `log`, and the second with its sign reversed.

        Where the latter can be negative, a positive weight for Newton's method stands in.
        """

    def score(self, eta: Array, *further: Array) -> Array:
        """The first derivative alone, which a sampler needs most often."""
        return self.derivatives(eta, *further)[0]

    def information(self, *further: Array) -> Array | float:
        """A factor by which the curvature of all the rows grows with the further parameters."""
        return 1.0

    def as_normal(self) -> tuple[Array, Array] | None:
        """If the likelihood is normal in eta: its peaks, and its precisions over `information`."""
        return None

    @property
    def sides(self) -> Array:
        """+1 or -1 where a row's likelihood rises for ever as eta goes that way, else 0."""
        return floats(self.censored)

    def mean(self, eta: Array, *further: Array) -> Array:
        """The expected response for one trial, or one unit of exposure."""
        return self.response(eta)

    def expected(self, eta: Array, *further: Array) -> Array:
        """The expected response of each row, with its trials or exposure."""
        mean = self.mean(eta, *further)
        return mean * self.sizes if self.takes in ("trials", "exposure") else mean

    def residuals(self, eta: Array, *further: Array) -> Array:
        """Each response minus its expected value."""
        return floats(self.y - self.expected(eta, *further))

    @abstractmethod
    def variance(self, eta: Array, *further: Array) -> Array:
        """The variance of each row's response."""

    @abstractmethod
    def cdf(self, at: Array, eta: Array, *further: Array) -> Array:
        """P(Y ≤ at), without censoring. For whole responses, `at` is whole, and may be -1."""

    def mid_cdf(self, eta: Array, *further: Array) -> Array:
        """P(Y < y) + P(Y = y) / 2. A censored row lies anywhere above its y."""
        below = self.cdf(self.y, eta, *further)
        if self.kind == "measurement":
            return np.where(self.censored, (1 + below) / 2, below)
        return (below + self.cdf(self.y - 1, eta, *further)) / 2

    @abstractmethod
    def draw(self, rng: np.random.Generator, eta: Array, *further: Array) -> Array:
        """A new response for each eta, without censoring."""


def mean_and_sd(values: Array) -> tuple[float, float]:
    """Of a response, for the units of a prior."""
    if not np.ptp(values) > 0:
        raise InputError(
            "The response never varies, so it gives the model no scale. "
            "Check that it is the column you meant."
        )
    return float(values.mean()), float(values.std(ddof=1))


class IdentityLink(Family):
    """A measurement that is centred on eta."""

    scale = "mean"

    def units(self) -> tuple[float, float]:
        return mean_and_sd(self.y)

    @staticmethod
    def response(eta: Array) -> Array:
        return eta

    @staticmethod
    def link(response: ArrayLike) -> Array:
        return floats(response)


class LogLink(Family):
    """A response whose size is in proportion to exp(eta)."""

    @staticmethod
    @np.errstate(over="ignore")
    def response(eta: Array) -> Array:
        return floats(np.exp(eta))

    @staticmethod
    def link(response: ArrayLike) -> Array:
        return floats(np.log(response))


class Positive(LogLink):
    """A measurement above zero."""

    requirement = "above 0"

    @staticmethod
    def allows(values: Array) -> Mask:
        return values > 0

    def units(self) -> tuple[float, float]:
        mean_and_sd(self.y)
        return float(np.log(self.y.mean())), 1.0


class Counts(LogLink):
    """Events in an exposure `size`."""

    kind, takes = "count", "exposure"
    requirement = "a count, a whole number from 0 to 1e15"
    scale, multiplied = "log rate", "rate"
    allows = staticmethod(are_counts)

    def level(self) -> float:
        return float(np.log((self.y.sum() + 0.5) / (self.sizes.sum() + 1)))

    @property
    def sides(self) -> Array:
        return -floats(self.y == 0)
