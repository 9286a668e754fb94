"""Parameters other than coefficients: their priors, and the free coordinates θ that are sampled."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from bayescli.core.arrays import Array, Indices, floats
from bayescli.core.distributions import Distribution, Gamma, LogNormal, Normal
from bayescli.core.distributions.positive import Exponential
from bayescli.errors import InputError


class Units(NamedTuple):
    """The centre m and the scale s of a linear predictor, and its prior's sds in units of s."""

    centre: float = 0.0
    scale: float = 1.0
    intercept_sd: float = 10.0
    slope_sd: float = 2.5


@dataclass(frozen=True)
class Parameter:
    """A number between `lower` and `upper`, whose `power` has the distribution `prior`.

    Without a prior, its logarithm is flat, unless its block supplies a joint one. One that `widens`
    takes part when priors are widened.
    """

    name: str
    prior: Distribution | None
    start: float
    lower: float = 0.0
    upper: float = math.inf
    power: float = 1.0
    widens: bool = False

    @classmethod
    def sd(cls, name: str, mean: float) -> "Parameter":
        """A standard deviation, exponential with this mean."""
        return cls(name, Exponential(1 / mean), mean / 2, widens=True)

    @classmethod
    def shape(cls) -> "Parameter":
        """A shape whose prior favours little extra spread: 1/√shape is exponential."""
        return cls("shape", Exponential(1.0), 2.0, power=-0.5)

    def under(self, prior: Distribution) -> "Parameter":
        """With a prior on the parameter itself, cut off where the parameter cannot go."""
        low, high = max(self.lower, prior.support[0]), min(self.upper, prior.support[1])
        below, mass = float(prior.cdf(low)), float(prior.mass(low, high)) if low < high else 0.0
        if not mass > 1e-6 or prior.sd == 0:
            raise InputError(
                f"The prior {prior} leaves no room for {self.name}, which lies between "
                f"{self.lower:g} and {self.upper:g}. Choose one with its mass there."
            )
        first, last = prior.quantile(below + mass * np.array([0.05, 0.95]))
        start = float(np.clip(self.start, first, last))
        return replace(self, prior=prior, start=start, lower=low, upper=high, power=1.0)

    @property
    def described(self) -> str:
        """`sigma ~ exponential(0.5)`."""
        if self.prior is None:
            return f"log({self.name}) is flat"
        name = self.name if self.power == 1 else f"1/sqrt({self.name})"
        cut = self.lower > self.prior.support[0]
        return f"{name} ~ {self.prior}" + (f", cut off below {self.lower:g}" if cut else "")

    def free(self, value: float) -> float:
        """The coordinate at which the parameter has this value."""
        above = value**self.power - self.lower
        return math.log(above if math.isinf(self.upper) else above / (self.upper - value))

    def constrained(self, theta: Array) -> tuple[Array, Array]:
        """The quantity that has the prior, and the log of its derivative."""
        if math.isinf(self.upper):
            return self.lower + np.exp(theta), theta
        slope = special.log_expit(theta) + special.log_expit(-theta)
        return self.lower + (self.upper - self.lower) * special.expit(theta), slope

    def log_prior(self, value: Array) -> Array:
        """Up to a constant."""
        if self.prior is None:
            return floats(-np.log(value))
        if isinstance(self.prior, Gamma):  # the usual priors, whose exact forms are slow
            return floats((self.prior.shape - 1) * np.log(value) - self.prior.rate * value)
        if isinstance(self.prior, Normal):
            return floats(((value - self.prior.loc) / self.prior.scale) ** 2 / -2)
        if isinstance(self.prior, LogNormal):
            normal, logs = self.prior.logarithm, np.log(value)
            return floats(((logs - normal.loc) / normal.scale) ** 2 / -2 - logs)
        return self.prior.logpdf(value)


@dataclass(frozen=True)
class Block:
    """Some parameters, here independent. Coordinates and values are (chains, parameters)."""

    parameters: tuple[Parameter, ...] = ()

    @property
    def names(self) -> list[str]:
        """As results have them."""
        return [parameter.name for parameter in self.parameters]

    @property
    def start(self) -> Array:
        """The coordinates at which a search begins."""
        return floats([parameter.free(parameter.start) for parameter in self.parameters])

    @property
    def described(self) -> list[str]:
        """The priors, in words."""
        return [parameter.described for parameter in self.parameters]

    def under(self, priors: Mapping[str, Distribution]) -> Self:
        """With those of the priors that name one of these parameters."""
        changed = (p.under(priors[p.name]) if p.name in priors else p for p in self.parameters)
        return replace(self, parameters=tuple(changed))

    def widened(self, factor: float) -> Self:
        """With the prior of each scale `factor` times as wide, unless it has an upper end."""
        scales = (p for p in self.parameters if p.widens and math.isinf(p.upper))
        return self.under({p.name: p.prior.widened(factor) for p in scales if p.prior})

    def evaluate(self, theta: Array) -> tuple[Array, Array]:
        """The parameters' values, and the log prior density of the coordinates."""
        values, total = np.empty_like(theta), np.zeros(len(theta))
        for place, parameter in enumerate(self.parameters):
            value, slope = parameter.constrained(theta[:, place])
            total += parameter.log_prior(value) + slope
            values[:, place] = value if parameter.power == 1 else value ** (1 / parameter.power)
        return values, total


@dataclass(frozen=True, kw_only=True)
class Covariance(Block):
    """The sds of some group effects, and then their correlations, which are LKJ(2).

    The coordinates are log sds and canonical partial correlations (Lewandowski, Kurowicka and Joe,
    2009). If they and the prior are those of centred columns, `uncentring` takes their effects to
    the typed columns', which are reported.
    """

    width: int
    uncentring: Array | None = None

    @cached_property
    def _pairs(self) -> tuple[Indices, ...]:
        return np.triu_indices(self.width, 1)

    @cached_property
    def _sds(self) -> Block:
        return Block(self.parameters[: self.width])

    @property
    def start(self) -> Array:
        return np.append(self._sds.start, np.zeros(len(self._pairs[0])))

    @property
    def described(self) -> list[str]:
        each = [p.described if p.prior else f"{p.name} ~ LKJ(2)" for p in self.parameters]
        return [f"at the columns' means, {', '.join(each)}"] if self.centred else each

    @property
    def centred(self) -> bool:
        """Whether the prior holds at the columns' means."""
        return self.uncentring is not None

    def under(self, priors: Mapping[str, Distribution]) -> Self:
        if self.width > 2 and (named := [n for n in self.names[self.width :] if n in priors]):
            raise InputError(
                f"{named[0]} is one of several correlations, which share the prior LKJ(2). "
                "Leave its prior out, or make the effects independent with ||."
            )
        return super().under(priors)

    def evaluate(self, theta: Array) -> tuple[Array, Array]:
        return self.factored(theta)[:2]

    def factored(self, theta: Array) -> tuple[Array, Array, Array, Array]:
        """As `evaluate`, with a square root of the covariance and its log determinant."""
        width, last = self.width, self.parameters[-1]
        sds, total = self._sds.evaluate(theta[:, :width])
        if width == 1:
            return sds, total, sds[:, :, None], np.log(sds[:, 0])
        partials, slopes = last.constrained(2 * theta[:, width:])
        (firsts, seconds), log_rests = self._pairs, np.log1p(-(partials**2))
        total += slopes.sum(axis=1) + log_rests @ (width - 2 - firsts) / 2
        total += log_rests.sum(axis=1) if last.prior is None else last.log_prior(partials[:, 0])
        # Each partial correlation takes its share of the variance that the earlier ones left.
        shares = np.tile(np.eye(width), (len(theta), 1, 1))
        shares[:, seconds, firsts] = partials
        left = np.cumulative_prod(1 - shares[:, :, :-1] ** 2, axis=2, include_initial=True)
        root = sds[:, :, None] * shares * np.sqrt(left)
        log_determinant = np.log(sds).sum(axis=1) + log_rests.sum(axis=1) / 2
        if self.uncentring is not None:
            root = self.uncentring @ root
        covariance = root @ root.mT
        sds = np.sqrt(np.diagonal(covariance, axis1=1, axis2=2))
        correlations = covariance[:, firsts, seconds] / sds[:, firsts] / sds[:, seconds]
        return np.hstack([sds, correlations]), total, root, log_determinant
