"""A family of smoothing models for one series: their prior, and the evidence for each.

A model is a point with standard normal coordinates, which set its rates and the prior variances
of its coefficients. Given those, the coefficients (first state, waves and controls) and the noise
have a conjugate posterior, and are integrated out.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from bayescli.core.arrays import Array, Indices, Mask, floats
from bayescli.core.series.seasons import fourier_terms, harmonics
from bayescli.core.series.smoothing import InnovationsFilter, Rates

_ALPHA, _BETA, _PHI, _RHO, _KAPPA, _SLOPE_SD, _COMMON = range(7)  # the first coordinates
_LONGEST_MOVING_SEASON = 400
_FLAT, _ABSENT = 1e8, 1e-12  # prior variances, in those of the noise
_UNSTABLE = 1e9


@dataclass(frozen=True)
class BoxCox:
    """A Box-Cox scale: `power` 1, 1/2 or 0 (the log) of the value plus `offset`, standardised."""

    power: float
    offset: float = 0.0
    centre: float = 0.0
    unit: float = 1.0

    @classmethod
    def of(cls, values: Array, power: float, offset: float) -> "BoxCox":
        """The scale on which the known `values` have mean 0 and variance 1."""
        z = cls(power, offset).forward(values[~np.isnan(values)])
        size = float(np.abs(z).max()) or 1.0
        return cls(power, offset, float(z.mean()), size * (float((z / size).std()) or 1e-9))

    def forward(self, values: Array) -> Array:
        """Values on this scale. Those below its range are minus infinity."""
        z = values + self.offset
        if self.power != 1:
            with np.errstate(divide="ignore", invalid="ignore"):
                z = np.where(z < 0, -np.inf, z**self.power if self.power else np.log(z))
        return (z - self.centre) / self.unit

    def inverse(self, scaled: Array) -> Array:
        """Of `forward`. Growth stops at e^30 times the usual value."""
        z = scaled * self.unit + self.centre
        if self.power == 0:
            return np.exp(np.minimum(z, self.centre + 30)) - self.offset
        return (z if self.power == 1 else np.maximum(z, 0) ** 2) - self.offset

    def log_jacobian(self, values: Array) -> float:
        """What makes a density on this scale one of the `values` themselves."""
        slopes = np.full(len(values), np.log((self.power or 1) / self.unit))
        if self.power != 1:
            slopes += (self.power - 1) * np.log(values + self.offset)
        return float(slopes.sum())


def _spike_and_slab(uniform: Array, absent: float) -> Array:
    """Zero with probability `absent`, and otherwise uniform."""
    return np.maximum(uniform - absent, 0) / (1 - absent)


def _variance(uniform: Array, absent: float, least_sd: float, most_sd: float) -> Array:
    """Nothing with probability `absent`, and otherwise the square of a log-uniform sd."""
    sd = least_sd * (most_sd / least_sd) ** _spike_and_slab(uniform, absent)
    return np.where(uniform < absent, _ABSENT, sd**2)


@dataclass(frozen=True)
class SmoothingModels:
    """The models of `values`, whose `controls` (a column each) run on into the future.

    `variances` are the noise's relative ones. `spikes` are not fitted, and at `shifts` the level
    starts afresh. `rate_shift` moves the prior of the rates, in prior standard deviations.
    """

    values: Array
    periods: Sequence[float]
    controls: Array
    scales: Sequence[BoxCox]
    variances: Array
    spikes: Mask
    shifts: Mask
    rate_shift: float = 0.0

    @cached_property
    def known(self) -> Mask:
        """The steps that are fitted."""
        return ~np.isnan(self.values) & ~self.spikes

    @cached_property
    def moving_periods(self) -> list[int]:
        """The seasons whose shape may change from one cycle to the next."""
        whole = [p for p in self.periods if p % 1 == 0] or self.periods[:1]
        return [round(p) for p in whole if p <= _LONGEST_MOVING_SEASON]

    @cached_property
    def _orders(self) -> list[Indices]:
        return [harmonics(period, self.periods[:i]) for i, period in enumerate(self.periods)]

    @property
    def dimensions(self) -> int:
        """The number of a model's coordinates."""
        return int(_COMMON + 3 * len(self.periods) + self.controls.shape[1])

    def rates(self, points: Array) -> Rates:
        """Each rate is zero with some probability, so that steady series get steady models."""
        uniform = ndtr(points + self.rate_shift).T
        alpha = _spike_and_slab(uniform[_ALPHA], 0.25)
        beta = 0.5 * alpha * _spike_and_slab(uniform[_BETA], 0.4) ** 2
        phi = 1 - 0.2 * _spike_and_slab(ndtr(-points[:, _PHI]), 0.45)
        rho = 0.98 * _spike_and_slab(uniform[_RHO], 0.5) ** 0.7
        kappa = rho * np.maximum(1 - alpha, 0) * np.minimum(0.1 + 1.5 * uniform[_KAPPA], 1)
        seasonal = uniform[_COMMON : _COMMON + len(self.moving_periods)]
        room = np.maximum(1 - alpha - kappa, 0.1) / max(len(seasonal), 1)
        gamma = 0.6 * room * _spike_and_slab(seasonal, 0.25) ** 1.2
        return Rates(alpha, beta, phi, rho, kappa, gamma.T)

    def prior_variances(self, points: Array, rates: Rates) -> Array:
        """Of each model's coefficients, in variances of the noise."""
        uniform, count = ndtr(points).T, len(self.periods)
        slope = _variance(uniform[_SLOPE_SD], 0.15, min(0.03, 1 / len(self.values)), 3)
        rows = [np.full(len(points), _FLAT), slope, rates.kappa**2 / (1 - rates.rho**2) + _ABSENT]
        sizes, smoothness, controls = np.split(uniform[_COMMON + count :], [count, 2 * count])
        for orders, size, decay in zip(self._orders, sizes, smoothness, strict=True):
            first = _variance(size, 0.15, 0.1, 30)
            rows += 2 * [first[:, None] / orders ** (3 * decay[:, None])]
        useless = max(0.5, 1 - 3 / max(len(controls), 1))
        return np.column_stack([*rows, _variance(controls, useless, 0.3, 100).T])

    def parts(self, points: Array) -> dict[str, Mask]:
        """Which models have each part, by its name."""
        rates = self.rates(points)
        present = self.prior_variances(points, rates) > 10 * _ABSENT
        waves_start = np.cumsum([3, *(2 * len(orders) for orders in self._orders)])[:-1]
        moving = (rates.gamma > 0).any(axis=1)
        return {
            "a steady level": rates.alpha == 0,
            "a moving level": rates.alpha > 0,
            "a slope": present[:, 1] | (rates.beta > 0),
            "a short memory": rates.rho > 0,
            "fixed seasons": present[:, waves_start].any(axis=1) & ~moving,
            "changing seasons": moving,
        }

    def controls_used(self, points: Array) -> Mask:
        """For each model, whether it has each control."""
        variances = self.prior_variances(points, self.rates(points))
        return variances[:, variances.shape[1] - self.controls.shape[1] :] > _ABSENT

    @cached_property
    def scaled_controls(self) -> Array:
        """(scales, steps, controls): a positive control is transformed as the series is."""
        result = np.zeros((len(self.scales), *self.controls.shape))
        for layer, scale in zip(result, self.scales, strict=True):
            for column, control in zip(layer.T, self.controls.T, strict=True):
                past = control[: len(self.values)][self.known]
                if np.ptp(past):
                    power = scale.power if np.nanmin(control) > 0 else 1
                    column[:] = np.nan_to_num(BoxCox.of(past, power, 0).forward(control))
        return result

    def shared_columns(self, steps: Indices) -> Array:
        """The regressors that are the same on every scale. The first state's are zero."""
        seasons = zip(self.periods, self._orders, strict=True)
        each = (fourier_terms(steps, *season) for season in seasons)
        return np.hstack([np.zeros((len(steps), 3)), *each])

    @cached_property
    def _columns(self) -> Array:
        """All that is filtered: the shared regressors, then each scale's controls and response."""
        count = len(self.values)
        parts = [
            np.column_stack([controls[:count], np.nan_to_num(scale.forward(self.values))])
            for scale, controls in zip(self.scales, self.scaled_controls, strict=True)
        ]
        return np.hstack([self.shared_columns(np.arange(count)), *parts])

    @cached_property
    def places(self) -> Indices:
        """For each scale, the filtered columns that are its regressors and its response."""
        every, count = np.arange(self._columns.shape[1]), len(self.scales)
        shared, specific = np.split(every, [-count * (self.controls.shape[1] + 1)])
        return np.hstack([np.tile(shared, (count, 1)), specific.reshape(count, -1)])

    @cached_property
    def _log_jacobians(self) -> Array:
        return floats([scale.log_jacobian(self.values[self.known]) for scale in self.scales])

    @property
    def freedom(self) -> int:
        """The degrees of freedom of the noise: the first level costs one."""
        return int(self.known.sum()) - 1

    def solve(self, points: Array) -> "SolvedModels":
        """Run the filter of each model over the series."""
        columns, places, rates = self._columns, self.places, self.rates(points)
        run = InnovationsFilter(rates, self.moving_periods, -np.eye(3, columns.shape[1]))
        with np.errstate(over="ignore", invalid="ignore"):
            products = run.products(columns, self.variances, self.known, self.shifts)
            sizes = np.trace(products, axis1=1, axis2=2)
            stable = sizes < _UNSTABLE * len(columns) / self.variances.min()
        products[~stable] = np.eye(columns.shape[1])
        cells = places[:, :, None] * columns.shape[1] + places[:, None]
        systems = products.reshape(len(points), -1).take(cells, axis=1)
        priors = self.prior_variances(points, rates)
        diagonal = np.einsum("...ii->...i", systems)
        diagonal *= 1 + 1e-12  # a perfect fit must still factorise
        diagonal += np.column_stack([1 / priors, np.full(len(points), 1e-14)])[:, None]
        factors = floats(np.linalg.cholesky(systems))
        logs = np.log(np.einsum("...ii->...i", factors))
        evidence = self._log_jacobians - logs[..., :-1].sum(axis=2) - self.freedom * logs[..., -1]
        evidence -= (np.log(priors).sum(axis=1) + run.log_determinant)[:, None] / 2
        evidence[~stable] = -np.inf
        states, covariances = run.state.layers.swapaxes(0, 1), run.covariance.T
        return SolvedModels(points, evidence, factors, states, covariances)

    def residuals(self, solved: "SolvedModels", model: int, scale: int) -> tuple[Array, Array]:
        """One model's standardised errors, and how errors respond to one outlying value."""
        coefficients, count = coefficient_means(solved.factors[model, scale]), len(self.values)
        series = self._columns[:, self.places[scale]] @ np.append(-coefficients, 1)
        both, first = (
            np.column_stack([series, np.eye(1, count)[0]]),
            np.outer(coefficients[:3], [1, 0]),
        )

        def errors(known: Mask, shifts: Mask) -> Array:
            run = InnovationsFilter(self.rates(solved.points[[model]]), self.moving_periods, first)
            return run.errors(both, self.variances, known, shifts)[:, 0]

        actual, every = errors(self.known, self.shifts), np.ones(count, bool)
        unbroken = actual if self.known.all() and not self.shifts.any() else errors(every, ~every)
        return actual[:, 0], unbroken[:, 1]


class SolvedModels(NamedTuple):
    """A row for each model. The evidence is up to a constant; it and `factors` are by scale.

    A factor is Cholesky's, of the posterior precision bordered by the response. `states` are those
    of the filtered columns at the end of the series, and `covariances` their uncertainty.
    """

    points: Array
    log_evidence: Array
    factors: Array
    states: Array
    covariances: Array


def coefficient_means(factors: Array) -> Array:
    """The posterior means, from a stack of `SolvedModels.factors`."""
    return floats(np.linalg.solve(factors[..., :-1, :-1].mT, factors[..., -1, :-1, None])[..., 0])
