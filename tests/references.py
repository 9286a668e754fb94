"""High-precision references from mpmath, by the textbook definitions."""

import mpmath as mp

DIGITS = 60


def _log_area(log_f, start, direction, reach):
    """log ∫ exp(log_f) from `start` outwards, for an integrand that only falls that way."""
    steps = [0, *(reach * mp.mpf(4) ** power for power in range(-6, 5))]
    top = log_f(start)
    area = mp.quad(lambda s: mp.exp(log_f(start + direction * s) - top), steps)
    return top + mp.log(area)


def _log_tail(log_f, point, peak, upper):
    """Integrate the side that holds no peak; the other is the rest."""
    direction = 1 if point > peak else -1
    reach = mp.mpf(10) ** -12
    while log_f(point) - log_f(point + direction * reach) < 1:
        reach *= 2
    far = _log_area(log_f, point, direction, reach)
    return far if upper == (direction == 1) else mp.log(-mp.expm1(far))


def log_beta_function(a, b):
    return mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b)


@mp.workdps(DIGITS)
def beta_logpdf(a, b, x):
    a, b, x = map(mp.mpf, (a, b, x))
    return float((a - 1) * mp.log(x) + (b - 1) * mp.log1p(-x) - log_beta_function(a, b))


@mp.workdps(40)
def beta_log_tail(a, b, x, upper):
    a, b, x = map(mp.mpf, (a, b, x))
    constant = log_beta_function(a, b)

    def log_f(u):
        return -a * mp.log1p(mp.exp(-u)) - b * mp.log1p(mp.exp(u)) - constant

    return float(_log_tail(log_f, mp.log(x) - mp.log1p(-x), mp.log(a / b), upper))


@mp.workdps(40)
def gamma_log_tail(shape, x, upper):
    shape, x = mp.mpf(shape), mp.mpf(x)
    constant = mp.loggamma(shape)

    def log_f(u):
        return shape * u - mp.exp(min(u, 1000)) - constant

    return float(_log_tail(log_f, mp.log(x), mp.log(shape), upper))


@mp.workdps(40)
def t_log_tail(df, t):
    """log P(T > t), for t above 0."""
    df, t = mp.mpf(df), mp.mpf(t)
    constant = mp.log(df) / 2 + log_beta_function(df / 2, mp.mpf(0.5))

    def log_f(u):
        return mp.log(mp.cosh(u)) - (df + 1) / 2 * mp.log1p(mp.sinh(u) ** 2 / df) - constant

    return float(_log_tail(log_f, mp.asinh(t), 0, True))


@mp.workdps(DIGITS)
def log_beta_binomial(k, n, a, b):
    k, n, a, b = map(mp.mpf, (k, n, a, b))
    choose = mp.loggamma(n + 1) - mp.loggamma(k + 1) - mp.loggamma(n - k + 1)
    return float(choose + log_beta_function(a + k, b + n - k) - log_beta_function(a, b))


@mp.workdps(DIGITS)
def log_negative_binomial(k, exposure, shape, rate):
    k, t, shape, rate = map(mp.mpf, (k, exposure, shape, rate))
    gammas = mp.loggamma(shape + k) - mp.loggamma(shape) - mp.loggamma(k + 1)
    return float(gammas + k * mp.log(t / (rate + t)) + shape * mp.log(rate / (rate + t)))
