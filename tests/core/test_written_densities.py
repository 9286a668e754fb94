"""The graphs of written models: densities against SciPy, gradients against finite differences."""

import mpmath
import numpy as np
import pytest
from scipy import special, stats

from bayescli.core.language.families import FAMILIES
from bayescli.core.language.graph import constant
from bayescli.core.language.joint import Centring, Joint
from bayescli.core.language.laws import Law, LawComponent
from bayescli.core.language.operations import OPERATIONS
from bayescli.inputs.language.binding import BoundModel
from bayescli.inputs.language.parser import parse_model
from bayescli.inputs.tables import ReadSettings, open_table

PEERS = {
    "normal": ((1, 2), stats.norm(1, 2)),
    "t": ((3.5, 1, 2), stats.t(3.5, 1, 2)),
    "cauchy": ((1, 2), stats.cauchy(1, 2)),
    "laplace": ((1, 2), stats.laplace(1, 2)),
    "lognormal": ((1, 0.5), stats.lognorm(0.5, scale=np.e)),
    "between": ((2, 8), stats.lognorm(np.log(2) / stats.norm.ppf(0.95), scale=4)),
    "gamma": ((2.5, 4), stats.gamma(2.5, scale=0.25)),
    "exponential": ((4,), stats.expon(scale=0.25)),
    "halfnormal": ((3,), stats.halfnorm(scale=3)),
    "halfcauchy": ((3,), stats.halfcauchy(scale=3)),
    "weibull": ((1.5, 3), stats.weibull_min(1.5, scale=3)),
    "beta": ((2, 5), stats.beta(2, 5)),
    "uniform": ((1, 4), stats.uniform(1, 3)),
    "triangle": ((1, 2, 5), stats.triang(0.25, 1, 4)),
    "bernoulli": ((0.3,), stats.bernoulli(0.3)),
    "binomial": ((12, 0.3), stats.binom(12, 0.3)),
    "poisson": ((4.5,), stats.poisson(4.5)),
    "negbinomial": ((6, 2), stats.nbinom(2, 0.25)),
    "integers": ((-2, 7), stats.randint(-2, 8)),
}


def law_of(name, arguments):
    return Law((LawComponent(name, tuple(map(constant, arguments)), constant(1)),))


@pytest.mark.parametrize("name", [name for name in FAMILIES if FAMILIES[name].is_proper])
def test_each_family_matches_scipy(name):
    arguments, peer = PEERS[name]
    law = law_of(name, arguments)
    x = np.append(peer.ppf([0.001, 0.2, 0.6, 0.999]), [-30, 40])
    expected = peer.logpmf(x) if law.is_whole else peer.logpdf(x)
    assert law.log_density(constant(x)).value.ravel() == pytest.approx(expected, rel=1e-10)
    if not law.is_whole:
        assert law.distribution().logpdf(x) == pytest.approx(expected, rel=1e-10)
    draws = law.draw({}, 4000, 1, np.random.default_rng(1)).ravel()
    for point in peer.ppf([0.2, 0.6]):
        assert np.mean(draws <= point) == pytest.approx(peer.cdf(point), abs=0.03)


def test_a_negative_binomial_with_a_huge_shape_is_a_poisson():
    logs = law_of("negbinomial", (4.5, 1e14)).log_density(constant([0, 3, 20])).value.ravel()
    assert logs == pytest.approx(stats.poisson(4.5).logpmf([0, 3, 20]), rel=1e-10)


@pytest.mark.parametrize("name", sorted(set(OPERATIONS) - {"top_exponent"}))  # a mere unit
def test_each_step_of_the_chain_rule(name):
    function, steps = OPERATIONS[name]
    arguments = np.array([[0.3, 0.8], [0.7, 0.45], [1.5, 2.5], [0.1, 0.2]])[: len(steps)]
    for place, step in enumerate(steps):
        nudge = 1e-6 * np.eye(len(steps))[place, :, None]
        slope = (function(*(arguments + nudge)) - function(*(arguments - nudge))) / 2e-6
        found = step(np.full(2, 3.0), function(*arguments), *arguments) if step else 0 * slope
        assert found == pytest.approx(3 * slope, rel=1e-6)


_phi = mpmath.ncdf


def _logistic(x):
    return 1 / (1 + mpmath.exp(-x))


@pytest.mark.parametrize(
    ("text", "exact"),
    [
        ("phi(a + 1) - phi(a)", lambda a: _phi(a + 1) - _phi(a)),
        ("1 - phi(a)", lambda a: 1 - _phi(a)),
        ("-logistic(a) + logistic(a + 1)", lambda a: _logistic(a + 1) - _logistic(a)),
        ("1 - 0.3*phi(a) - 0.7*phi(a/2)", lambda a: (10 - 3 * _phi(a) - 7 * _phi(a / 2)) / 10),
        ("1 - phi(a) * logistic(a)", lambda a: 1 - _phi(a) * _logistic(a)),
        ("1 - phi(a / 2)^3", lambda a: 1 - _phi(a / 2) ** 3),
        ("(phi(a + 1) - phi(a))^2 / 2", lambda a: (_phi(a + 1) - _phi(a)) ** 2 / 2),
        ("1 - exp(-exp(a / 9))", lambda a: 1 - mpmath.exp(-mpmath.exp(a / 9))),
        ("exp(-a^2) - exp(-2*a^2)", lambda a: mpmath.exp(-(a**2)) - mpmath.exp(-2 * a**2)),
        (
            "if(a > 0, 1 - phi(a), phi(a) - phi(2*a))",
            lambda a: _phi(-abs(a)) - (a < 0) * _phi(2 * a),
        ),
        (
            "(phi(a + 2) - phi(a + 1)) / (1 - phi(a))",
            lambda a: (_phi(a + 2) - _phi(a + 1)) / (1 - _phi(a)),
        ),
    ],
    ids=lambda text: text if isinstance(text, str) else "",
)
@pytest.mark.parametrize("event", [1, 0])
def test_a_chance_keeps_its_far_tails(joint_of, text, exact, event):
    points = [-45, -9, -0.3, 0.4, 9, 45] if event else [-9, -0.3, 0.4, 4]
    joint = joint_of(f"a ~ flat(); {event} ~ bernoulli({text}); y ~ normal(0, 1)")
    offset = stats.norm.logpdf(Y).sum()
    logs, slopes = joint.program.with_gradient(np.array(points)[:, None] / joint.spreads)

    def log_chance(a):
        return mpmath.log(exact(a) if event else 1 - exact(a))

    with mpmath.workdps(520):
        step, exactly = mpmath.mpf("1e-12"), [mpmath.mpf(point) for point in points]
        expected = [float(log_chance(a)) for a in exactly]
        rates = [float((log_chance(a + step) - log_chance(a)) / step) for a in exactly]
    assert logs - offset - np.log(joint.spreads) == pytest.approx(expected, rel=1e-9, abs=1e-9)
    assert slopes[:, 0] / joint.spreads == pytest.approx(rates, rel=1e-7, abs=1e-9)


RNG = np.random.default_rng(5)
GROUP, X = RNG.integers(3, size=60), RNG.integers(4, size=60)
Y, COUNT = RNG.normal(1, 1, 60).round(3), RNG.poisson(1, 60) * (GROUP > 0)


@pytest.fixture
def joint_of(tmp_path):
    rows = "".join(f"{g},{x},{y},{c}\n" for g, x, y, c in zip(GROUP, X, Y, COUNT, strict=True))
    (tmp_path / "d.csv").write_text(f"g,x,y,c\n{rows}")

    def joint(text, **settings):
        with open_table(str(tmp_path / "d.csv"), ReadSettings(), []) as table:
            model = BoundModel(parse_model(text), table, table.levels).model
        size = Joint(model).dimension
        partly = Centring(np.linspace(0, 1, size), np.full(size, 0.3))
        return Joint(model, settings.pop("centring", partly), **settings)

    return joint


HIERARCHY = "m ~ t(3,0,2); s ~ halfcauchy(1); a[g] ~ normal(m, s); y ~ normal(a[g] + m*x, s)"
CHANGE = "k ~ integers(0,2); a ~ gamma(2,1); b ~ weibull(2,1); c ~ poisson(if(x <= k, a, b))"
OCCUPANCY = "w ~ beta(2,2); r ~ gamma(2,1); z[g] ~ bernoulli(w); c ~ poisson(z[g] * r)"


@pytest.mark.parametrize(
    "text",
    [
        HIERARCHY,
        CHANGE,
        OCCUPANCY,
        "a ~ gamma(2,1); b ~ between(1,3); p[g] ~ beta(a, b); c ~ binomial(9, p[g])",
        "a ~ gamma(2,1); b ~ halfnormal(1); r[g] ~ gamma(a, b); c ~ negbinomial(r[g], b)",
        "a ~ flat(); b ~ laplace(0,1); (y > 1) ~ bernoulli(phi(a + b*lag(y, 2)))",
        "a ~ uniform(0,1); b ~ triangle(a, 2, 3); w ~ beta(2,2); "
        "y ~ w*cauchy(a, b) + (1-w)*lognormal(a, b^a)",
        "a ~ normal(0,1); n ~ exponential(0.1); y ~ t(n, if(x > 0, a*log(x), sin(a)), exp(a))",
        "k ~ integers(1,4); a ~ normal(k, 1); s ~ halfflat(); y ~ normal(a*max(x - k, 0), s)",
    ],
)
def test_gradients_match_finite_differences(joint_of, text):
    joint = joint_of(text)
    points = np.random.default_rng(2).normal(0, 0.4, (3, joint.dimension))
    logs, gradients = joint.program.with_gradient(points)
    assert logs == pytest.approx(joint.program(points))
    assert np.isfinite(logs).all()
    for axis, nudge in enumerate(1e-6 * np.eye(joint.dimension)):
        slope = (joint.program(points + nudge) - joint.program(points - nudge)) / 2e-6
        assert gradients[:, axis] == pytest.approx(slope, rel=1e-5, abs=1e-5)


def hierarchy(m, s, *a):
    priors = stats.t(3, 0, 2).logpdf(m) + stats.halfcauchy.logpdf(s)
    rows = stats.norm(np.array(a)[GROUP] + m * X, s).logpdf(Y)
    return priors + stats.norm(m, s).logpdf(a).sum() + rows.sum()


def change(a, b):
    each = [stats.poisson(np.where(k >= X, a, b)).logpmf(COUNT).sum() for k in range(3)]
    priors = stats.gamma(2).logpdf(a) + stats.weibull_min(2).logpdf(b)
    return priors + special.logsumexp(each, b=1 / 3)


def occupancy(w, r):
    groups = [COUNT[g == GROUP] for g in range(3)]
    each = [w * stats.poisson(r).pmf(c).prod() + (1 - w) * (not c.any()) for c in groups]
    return stats.beta(2, 2).logpdf(w) + stats.gamma(2).logpdf(r) + np.log(each).sum()


@pytest.mark.parametrize(
    ("text", "textbook"), [(HIERARCHY, hierarchy), (CHANGE, change), (OCCUPANCY, occupancy)]
)
def test_the_joint_density_is_the_textbook_one_times_a_jacobian(joint_of, text, textbook):
    joint = joint_of(text)
    point = np.random.default_rng(3).normal(0, 0.4, (1, joint.dimension))

    values, nudges = joint.columns, 1e-6 * np.eye(joint.dimension)
    jacobian = np.linalg.slogdet((values(point + nudges) - values(point - nudges)) / 2e-6)[1]
    expected = textbook(*values(point)[0]) + jacobian
    assert joint.program(point) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "arguments", "peer"),
    [
        ("bernoulli", [0.3], stats.bernoulli(0.3)),
        ("binomial", [9, 0.8], stats.binom(9, 0.8)),
        ("binomial", [3, 0], stats.binom(3, 0)),
        ("poisson", [4.5], stats.poisson(4.5)),
        ("negbinomial", [6, 2], stats.nbinom(2, 0.25)),
        ("negbinomial", [4.5, 1e17], stats.poisson(4.5)),
        ("integers", [-1, 4], stats.randint(-1, 5)),
    ],
)
def test_the_moments_and_cdfs_of_whole_numbers(name, arguments, peer):
    ours, k = FAMILIES[name].at(*np.array(arguments, float)), np.arange(-2, 12)
    assert [ours.mean, ours.variance] == pytest.approx([peer.mean(), peer.var()])
    assert ours.cdf(k) == pytest.approx(peer.cdf(k), abs=1e-12)
