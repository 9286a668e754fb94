"""The options of `bayescli bic` and `bayescli select`."""

import os
import re
from typing import Literal

from bayescli.errors import InputError
from bayescli.inputs import numbers
from bayescli.inputs.numbers import MAX_DEGREE, NamedList
from bayescli.options.base import argument, choice, option, switch
from bayescli.options.common import Checked, TableCommand, TwoValued
from bayescli.options.models import PRIOR, SAMPLING, LinearPriors, Sampling, Saving
from bayescli.options.reading import Timed

MAX_TOP = 10_000


def _is_formula(word: str, position: int) -> bool:
    return position == 0 or ("~" in word and not os.path.exists(word))


def _degrees(text: str) -> tuple[int, ...]:
    degrees: set[int] = set()
    for item in text.split(","):
        match = re.fullmatch(r"\s*([0-9]{1,6})\s*(?:-\s*([0-9]{1,6})\s*)?", item)
        if not match or int(match[1]) > int(match[2] or match[1]):
            raise InputError(f"must be a range like 1-5, or a list like 1,2,4, but is {text}.")
        degrees.update(range(int(match[1]), int(match[2] or match[1]) + 1))
    if max(degrees) > MAX_DEGREE:
        raise InputError(
            f"{max(degrees)} is past the limit. Give a degree of at most {MAX_DEGREE}."
        )
    if len(degrees) < 2:
        raise InputError(f"needs at least two degrees to compare, like 1-5, but is {text}.")
    return tuple(sorted(degrees))


class Candidates(Checked, Timed, TwoValued):
    """Formulas to compare, and the family that they share."""

    formulas: tuple[str, ...] = argument(
        "FORMULA",
        "Like 'y ~ a + b'; a first bare y means 'y ~ .'.",
        default=(),
        repeatable=True,
        accepts=_is_formula,
    )
    family: Literal["gaussian", "logistic", "probit", "poisson"] = choice(
        ("gaussian", "logistic", "probit", "poisson"), "The kind of response.", "gaussian"
    )
    trials: str | None = option("COL", "Logistic or probit: each row's number of trials.")
    exposure: str | None = option("COL", "Poisson: each row's time or other exposure.")

    def refuse_other_families(self) -> None:
        """Refuse the options that describe another family's response."""
        when = f"with --family {self.family}"
        if self.family != "poisson":
            self.forbid("exposure", when=when)
        if self.family in ("gaussian", "poisson"):
            self.forbid("trials", "positive", when=when)
        if self.trials is not None:
            self.forbid("positive", when="with --trials")


class Bic(TableCommand, Candidates):
    """Compare models by BIC and AIC.

        bayescli bic 'price ~ area' 'price ~ area + age' examples/houses.csv
        bayescli bic --loglik -120.5,-118.25 --parameters 2,4 --n 100

    BIC is -2 loglik + k ln n, so lower is better. Formulas are fitted by maximum likelihood to the
    rows that all of them can use, and a gaussian model's k counts its variance, as in R.
    """

    loglik: NamedList[float] | None = option(
        "LIST", "Each model's greatest log-likelihood.", numbers.list_of(numbers.real)
    )
    parameters: NamedList[float] | None = option(
        "LIST", "Each model's number of parameters.", numbers.list_of(numbers.non_negative)
    )
    n: int | None = option("N", "The number of observations.", numbers.whole(1))


class Select(TableCommand, Sampling, Saving, LinearPriors, Candidates):
    """Weigh the subsets of a model, and average over them.

        bayescli select 'price ~ .' examples/houses.csv
        bayescli select 'height ~ day' examples/growth.csv --degrees 1-5
        bayescli select 'ill ~ glucose' 'ill ~ glucose + bmi' \\
            examples/patients.csv --family logistic

    One formula compares all the subsets of its terms: factors stay whole, and an interaction needs
    its main effects. Several formulas compare just those. Where the subsets are too many to visit,
    they are searched by MCMC. A saved result predicts by model averaging.
    """

    degrees: tuple[int, ...] | None = option(
        "RANGE", "Compare polynomials in the first term, like 1-5.", _degrees
    )
    top: int = option("N", "The number of models to list.", numbers.whole(1, MAX_TOP), 10)
    prior: Literal["g", "ridge", "normal"] | None = choice(
        ("g", "ridge", "normal"), "On coefficients; g if gaussian, else normal.", section=PRIOR
    )
    model_prior: Literal["uniform", "beta-binomial"] = choice(
        ("uniform", "beta-binomial"), "All models alike, or all sizes.", "uniform", section=PRIOR
    )
    intercept_sd: float = option(
        "X", "Not gaussian: the intercept's prior sd.", numbers.positive, 10, section=PRIOR
    )
    mcmc: bool = switch("Search by MCMC even if all subsets could be visited.", section=SAMPLING)
