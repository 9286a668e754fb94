"""How heavy the tail of a set of importance weights is."""

import numpy as np

from bayescli.core.arrays import Array

_PRIOR_SHAPE, _PRIOR_WEIGHT = 0.5, 10


def pareto_khat(log_weights: Array) -> float:
    """The shape of a generalised Pareto fitted to the largest weights; unreliable above 0.7.

    The fit is that of Zhang and Stephens (2009), with the tail length and the weak prior of
    Pareto-smoothed importance sampling. NaN if the largest weights are all alike.
    """
    size = int(min(len(log_weights) / 5, 3 * np.sqrt(len(log_weights))))
    largest = np.sort(log_weights)[-size - 1 :]
    # The floor keeps weights that are nothing beside the largest from underflowing to ties.
    logs = np.maximum(largest - largest[-1], np.linspace(-600, -500, size + 1))
    excess = np.exp(logs[0]) * np.expm1(logs[1:] - logs[0])
    quartile = excess[int(size / 4 + 0.5) - 1]
    if not quartile > 0:
        return np.nan
    count = 30 + int(np.sqrt(size))
    rates = 1 / excess[-1] + (1 - np.sqrt(count / (np.arange(count) + 0.5))) / (3 * quartile)
    shapes = np.log1p(-rates[:, None] * excess).mean(axis=1)
    profile = size * (np.log(-rates / shapes) - shapes - 1)
    rate = np.average(rates, weights=np.exp(profile - profile.max()))
    total = np.log1p(-rate * excess).sum()
    return float((total + _PRIOR_WEIGHT * _PRIOR_SHAPE) / (size + _PRIOR_WEIGHT))
