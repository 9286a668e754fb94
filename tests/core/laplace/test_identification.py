import numpy as np
import pytest

from bayescli.core.models.identification import separation
from bayescli.errors import NoAnswerError
from tests.core.laplace.models import NAMES, fit_laplace, model_of, simulate


def data_of(family, y, size=None, **columns):
    x = np.column_stack([np.ones(len(y)), *columns.values()])
    return model_of(family, x, y, size, names=["Intercept", *columns])


@pytest.mark.parametrize("family", ["logistic", "probit"])
def test_separation_is_found_exactly_when_the_classes_do_not_overlap(family):
    rng, seen = np.random.default_rng(0), set()
    for _ in range(40):
        x = np.append([0, 5], rng.integers(0, 6, 5))
        y = rng.random(7) < x / 5
        separated = x[~y].max() <= x[y].min()
        seen.add(separated)
        data = data_of(family, y, x=x)
        assert bool(separation(fit_laplace(data).last)) == separated
        if separated:
            with pytest.raises(NoAnswerError, match="separated, wholly or in part, by x,"):
                fit_laplace(data, None)
        else:
            assert 0 < fit_laplace(data, None).marginals.sd[1] < 5
    assert seen == {True, False}


def test_only_the_columns_that_separate_are_named():
    a, b, noise = np.random.default_rng(1).normal(size=(3, 3000))
    with pytest.raises(NoAnswerError, match="by a, b, so"):
        fit_laplace(data_of("logistic", a > b, a=a, noise=noise, b=b), None)


@pytest.mark.parametrize("family", NAMES)
def test_every_level_with_only_zeros_is_named(family):
    x, y, size = simulate(family, grouped=True)
    level = np.arange(len(y)) % 5
    dummies = {f"g{k}": level == k for k in range(1, 5)}
    data = data_of(family, y * (level % 2 == 0), size, x=x[:, 1], **dummies)
    with pytest.raises(NoAnswerError, match=r"separated.* by g1, g3, so"):
        fit_laplace(data, None)


@pytest.mark.parametrize("family", ["logistic", "probit"])
@pytest.mark.parametrize("overlap", [1e-2, 1e-6])
def test_a_strong_but_finite_effect_is_fitted(family, overlap):
    x = np.append(np.linspace(-5, 5, 400), [overlap, -overlap])
    y = np.append(x[:400] > 0, [0, 1])
    data = data_of(family, y, x=x)
    fit = fit_laplace(data, None)
    score, _ = data.outcomes.derivatives(fit.marginals.mean[0] + fit.marginals.mean[1] * x)
    assert fit.marginals.mean[1] > 20
    assert score @ x == pytest.approx(0, abs=1e-12)
    assert separation(fit_laplace(data).last) is None


def test_a_far_outlier_on_its_own_side_changes_nothing():
    x, y, _ = simulate("logistic", slopes=1)
    plain = fit_laplace(data_of("logistic", y, x=x[:, 1]), None)
    far = data_of("logistic", [*y, plain.marginals.mean[1] > 0], x=[*x[:, 1], 1e6])
    assert fit_laplace(far, None).marginals.mean == pytest.approx(plain.marginals.mean, rel=1e-7)


@pytest.mark.parametrize(
    ("family", "value", "cause"),
    [("logistic", 1, "same outcome"), ("probit", 0, "same outcome"), ("poisson", 0, "is zero")],
)
def test_one_outcome_only(family, value, cause):
    data = data_of(family, np.full(9, value), x=np.arange(9))
    with pytest.raises(NoAnswerError, match=cause):
        fit_laplace(data, None)
    assert fit_laplace(data).marginals.mean[1] == pytest.approx(0, abs=1e-9)


def test_collinear_columns_are_named():
    x, y, _ = simulate("logistic")
    a, b, c = x[:, 1:].T
    with pytest.raises(NoAnswerError, match="columns a, c, total are collinear"):
        fit_laplace(data_of("logistic", y, a=a, b=b, c=c, total=a + 0.1 * c + 7), None)
    with pytest.raises(NoAnswerError, match="column same is constant"):
        fit_laplace(data_of("logistic", y, a=a, same=0 * a + 0.1), None)
    with pytest.raises(NoAnswerError, match="3 coefficients to 2 rows"):
        fit_laplace(data_of("logistic", [0, 1], a=a[:2], b=b[:2]), None)
