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


@mp.workdps(30)
def t_test_log_bf(t, df, size, scale):
    """The JZS Bayes factor, as an integral over g."""
    t, df = mp.mpf(t), mp.mpf(df)

    def integrand(log_g):
        g = mp.exp(log_g)
        spread = 1 + size * g * mp.mpf(scale) ** 2
        fit = ((1 + t**2 / df) / (1 + t**2 / (spread * df))) ** ((df + 1) / 2)
        return fit / mp.sqrt(2 * mp.pi * g * spread) * mp.exp(-1 / (2 * g))

    return float(
        mp.log(
            mp.quad(integrand, [*range(-8, 32, 2), 45, 80], method="gauss-legendre", maxdegree=4)
        )
    )


@mp.workdps(150)
def correlation_log_bf(r, n, kappa, side):
    """The even and the odd part of the factor, each a hypergeometric function of r²."""
    r, n, a, half = mp.mpf(r), mp.mpf(n), 1 / mp.mpf(kappa), mp.mpf(0.5)
    m = (n - 1) / 2
    even = mp.beta(a + m, half) / mp.beta(a, half) * mp.hyp2f1(m, m, a + n / 2, r**2)
    series = mp.hyp3f2(1, n / 2, n / 2, 1.5, a + m + 1, r**2) if side else 0
    odd = 2 * r * mp.rf(m, half) ** 2 / (a + m) / mp.beta(a, half) * series
    return float(mp.log(even + side * odd))


def log_side_area(a, b, null, side):
    """log ∫ p^(a-1) (1-p)^(b-1) over one side, from its continued fraction."""
    a, b, x = (mp.mpf(v) for v in ((b, a, 1 - mp.mpf(null)) if side == "greater" else (a, b, null)))
    whole = mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b)
    if side == "two-sided":
        return whole
    if x > (a + 1) / (a + b + 2):
        return whole + mp.log1p(-mp.exp(log_side_area(b, a, 1 - x, "less") - whole))
    fraction = 1
    for m in range(300, 0, -1):
        fraction = 1 + m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m)) / fraction
        fraction = (
            1 - (a + m - 1) * (a + b + m - 1) * x / ((a + 2 * m - 2) * (a + 2 * m - 1)) / fraction
        )
    return a * mp.log(x) + b * mp.log1p(-x) - mp.log(a * fraction)


@mp.workdps(50)
def coin_log_bf(k, n, parts, null, side):
    after = sum(
        w * mp.exp(log_side_area(mp.mpf(a) + k, mp.mpf(b) + n - k, null, side)) / mp.beta(a, b)
        for w, a, b in parts
    )
    before = sum(w * mp.exp(log_side_area(a, b, null, side)) / mp.beta(a, b) for w, a, b in parts)
    return float(mp.log(after / before) - k * mp.log(null) - (n - k) * mp.log1p(-mp.mpf(null)))


def beta_beats(c, d, a, b):
    """P(beta(c, d) > beta(a, b)), as a finite sum for a whole c."""
    a, b, d = map(mp.mpf, (a, b, d))
    terms = (mp.beta(a + i, b + d) / ((d + i) * mp.beta(1 + i, d)) for i in range(c))
    return mp.fsum(terms) / mp.beta(a, b)


@mp.workdps(350)
def two_betas(a, b, c, d):
    """p_best and expected_loss of both arms."""
    first, second = mp.mpf(a) / (mp.mpf(a) + b), mp.mpf(c) / (mp.mpf(c) + d)
    wins = beta_beats(c, d, a, b)
    gain = second * beta_beats(c + 1, d, a, b) - first * beta_beats(c, d, mp.mpf(a) + 1, b)
    return [1 - wins, wins], [gain, gain - (second - first)]
