"""The options of `bayescli regress`."""

import re

from bayescli.core.models.families import FAMILIES
from bayescli.errors import InputError, UsageError
from bayescli.options.base import one_of, option, switch
from bayescli.options.common import TableCommand, TwoValued
from bayescli.options.models import (
    PRIOR,
    Exposure,
    FitCommand,
    LinearPriors,
    Referencing,
    Sampling,
    Trials,
)
from bayescli.phrases import listed, quoted

PRIORS = ("flat", "weak", "ridge", "lasso", "g", "normal")
FAMILY_NAMES = tuple(FAMILIES)
_NAMED = re.compile(r"(.+?)=\s*(@.+|[a-zA-Z]+\s*[(:].*)", re.DOTALL)


def _prior(text: str) -> tuple[str, str]:
    """A name and its distribution, or no name and one of PRIORS."""
    if match := _NAMED.fullmatch(text):
        return match[1].strip(), match[2].strip()
    if text.lower() not in PRIORS:
        raise InputError(
            f"{quoted(text)} is not a choice. Use {listed(PRIORS, 'or')}; or set one prior by "
            "name, like 'x=normal(0,1)'."
        )
    return "", text.lower()


def _levels(text: str) -> tuple[str, ...]:
    levels = tuple(level.strip() for level in text.split(","))
    if len(set(levels)) < max(len(levels), 2) or not all(levels):
        raise InputError(f"needs two or more different labels, like Low,High, but is {text}.")
    return levels


class Regressing(Sampling, LinearPriors, Referencing, Exposure, TwoValued, Trials, TableCommand):
    """All that says which model to fit, but for its formula and its family."""

    se: str | None = option("COL", "Each row's known standard error, as in a meta-analysis.")
    event: str | None = option(
        "COL", "Whether the event happened, or a test like 'status == 2'; other rows are censored."
    )
    censored: str | None = option("COL", "The opposite of --event: whether the row is censored.")
    entry: str | None = option("COL", "Under cox, the time from which each row was followed.")
    levels: tuple[str, ...] | None = option("LIST", "Ordered labels, the lowest first.", _levels)
    prior: tuple[tuple[str, str], ...] = option(
        "PRIOR",
        f"{listed(PRIORS, 'or')}; or NAME=DIST for one coefficient or parameter.",
        _prior,
        choices=PRIORS,
        repeatable=True,
        section=PRIOR,
    )
    prior_only: bool = switch("Ignore the response, to show what the prior implies.", section=PRIOR)

    @property
    def named_priors(self) -> list[tuple[str, str]]:
        """Each NAME and DIST, as typed."""
        return [(name, text) for name, text in self.prior if name]

    @property
    def typed_prior(self) -> str | None:
        """The one of PRIORS that was asked for, if any."""
        typed = {text for name, text in self.prior if not name}
        if len(typed) > 1:
            raise UsageError("--prior is given more than once without a name. Keep one value.")
        return typed.pop() if typed else None

    @property
    def prior_name(self) -> str:
        """The prior of a plain linear model."""
        return self.typed_prior or "flat"


class Regress(Regressing, FitCommand):
    """Fit a regression: linear or another family, with groups and curves.

        bayescli regress 'price ~ area + age + district' examples/houses.csv
        bayescli regress price examples/houses.csv --prior ridge
        bayescli regress 'price ~ area + district' examples/houses.csv \\
          --effect district
        bayescli regress 'score ~ week + (week|pupil)' examples/reading.csv
        bayescli regress 'claims ~ age + region' examples/claims.csv \\
          --family negative-binomial --exposure years
        bayescli regress 'height ~ bs(day,5)' examples/growth.csv --plot

    A plain linear model is exact, and its flat prior equals least squares. Ridge and lasso
    shrink its slopes, g is Zellner's prior, and normal takes your own means and sds. Any other
    model is sampled under the weak prior, until the draws are worth 1,000 independent ones.

    Formulas take + - : * . and 0, log(), sqrt(), exp(), I(x^2), factor(x), poly(x,k), bs(x,df),
    gp(x), ar(), offset(x), and groups like (1|g), (x|g) and (1|a/b), with `backticks` around odd
    names. After a ; a further formula models sigma, shape, precision or zeros.
    """

    family: str = option(
        "NAME",
        f"The kind of response: {listed(FAMILY_NAMES, 'or')}.",
        one_of(FAMILY_NAMES),
        FAMILY_NAMES[0],
        choices=FAMILY_NAMES,
    )
