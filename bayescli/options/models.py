"""Groups of options that the commands for models share."""

from typing import Any, Literal

from bayescli.errors import InputError
from bayescli.inputs import numbers
from bayescli.inputs.numbers import NamedList
from bayescli.options.base import Options, argument, choice, option, switch
from bayescli.options.common import Checked, TableCommand
from bayescli.options.reading import Timed
from bayescli.phrases import quoted

PRIOR, SAMPLING, QUESTIONS = "The prior", "Sampling", "Questions to the fit"


class OneFormula(Options):
    """A single model."""

    formula: str = argument("FORMULA", "Like 'y ~ a + b'; a bare y means 'y ~ .'.")


class Saving(Options):
    """For a model that `predict` can use."""

    save: str | None = option("MODEL", "Write the model as JSON, for bayescli predict.")


class FitTables(Options):
    """Further tables about a fit."""

    covariance: bool = switch("Add the posterior covariance of the coefficients.")
    diagnostics: bool = switch("Add residuals, leverage and leave-one-out checks.")


def _reference(text: str) -> tuple[str, str]:
    column, sign, level = text.partition("=")
    if not (sign and column.strip() and level.strip()):
        raise InputError(f"must be like arm=control, but is {quoted(text)}.")
    return column.strip(), level.strip()


class Referencing(Options):
    """For a model with factors."""

    reference: tuple[tuple[str, str], ...] = option(
        "COL=LEVEL",
        "The level that a factor's others are set against.",
        _reference,
        repeatable=True,
    )


class Trials(Options):
    """For rows that each hold several trials."""

    trials: str | None = option("COL", "Trials in each row; the response then counts successes.")


class Exposure(Options):
    """For counts over unequal exposures."""

    exposure: str | None = option("COL", "Time or area over which each row's events were counted.")


class Standardizing(Options):
    """For a prior that treats all slopes alike."""

    no_standardize: bool = switch("Put the prior on raw columns, not scaled ones.", section=PRIOR)


class Sampling(Options):
    """For a posterior that is sampled."""

    draws: int = option(
        "N",
        "Draws to keep, over all chains. If left out, as many as are worth 1,000 independent "
        "ones; but 4,000 for an exact fit, the lasso, laplace and select.",
        numbers.whole(100, numbers.MAX_DRAWS),
        4000,
        section=SAMPLING,
    )
    chains: int = option(
        "N",
        "Independent chains. If left out, 4, or up to 16 for a small model.",
        numbers.whole(1, 64),
        4,
        section=SAMPLING,
    )
    draws_file: str | None = option("CSV", "Write the draws here.", section=SAMPLING)

    @property
    def uses_draws(self) -> bool:
        """Whether something was asked that needs draws, even from a posterior in closed form."""
        return self.draws_file is not None


class Questions(Options):
    """From coefficients to conclusions."""

    effect: tuple[str, ...] = option(
        "COL",
        "Means and contrasts of a factor or of COL=10,20; else a number's average slope.",
        repeatable=True,
        section=QUESTIONS,
    )
    within: str | None = option(
        "COL", "Give each effect at every level of this column, or at COL=1,2.", section=QUESTIONS
    )
    these_groups: bool = switch(
        "Give effects for the fitted groups, not their population.", section=QUESTIONS
    )
    until: float | None = option(
        "T",
        "Give effects on the mean time to the event, up to T.",
        numbers.positive,
        section=QUESTIONS,
    )
    at: float | None = option(
        "T", "Give effects on the chance of lasting past T.", numbers.positive, section=QUESTIONS
    )
    rope: tuple[float, float] | None = option(
        "A,B",
        "Give the probability that each effect, or else coefficient, is between A and B.",
        numbers.bounds,
        section=QUESTIONS,
    )
    ratios: bool = switch("Add exp() of the coefficients, as odds ratios.", section=QUESTIONS)
    derive: tuple[str, ...] = option(
        "NAME=EXPR",
        "A function of coefficients, like 'ld50=-Intercept/x'.",
        repeatable=True,
        section=QUESTIONS,
    )
    predictive_check: bool = switch("Set the data against replicates of them.", section=QUESTIONS)

    @property
    def questions(self) -> dict[str, Any]:
        """Those that were asked, by name."""
        if not self.effect:
            self.forbid("within", "these_groups", "until", "at", when="without --effect")
        if self.at is not None:
            self.forbid("until", when="with --at")
        return {name: getattr(self, name) for name in Questions.specs() if getattr(self, name)}


class FitCommand(
    Checked, Timed, Questions, Sampling, Referencing, FitTables, Saving, OneFormula, TableCommand
):
    """What can be asked of any one fitted model."""

    @property
    def uses_draws(self) -> bool:
        return bool(super().uses_draws or self.effect or self.derive or self.predictive_check)


class LinearPriors(Standardizing):
    """The settings of the ridge, g and normal priors. The command declares `--prior` itself."""

    lambda_: float | None = option(
        "X", "Strength of the shrinkage, if fixed.", numbers.positive, section=PRIOR
    )
    hyper: Literal["ml2", "map2", "full"] = choice(
        ("ml2", "map2", "full"), "How ridge finds lambda.", "ml2", section=PRIOR
    )
    g: float | None = option(
        "X", "Width of the g-prior; n if left out.", numbers.positive, section=PRIOR
    )
    prior_mean: NamedList[float] | None = option(
        "LIST",
        "Normal prior: one mean, or one per coefficient; 0 if left out.",
        numbers.list_of(numbers.real),
        section=PRIOR,
    )
    prior_sd: NamedList[float] | None = option(
        "LIST",
        "Normal prior: one sd, or one per coefficient.",
        numbers.list_of(numbers.positive),
        section=PRIOR,
    )
    prior_cov: str | None = option(
        "FILE", "Normal prior: a covariance matrix, as a table.", section=PRIOR
    )
    sigma: float | None = option("X", "The noise's standard deviation, if known.", numbers.positive)

    def refuse_foreign(self, prior: str) -> None:
        """Refuse the settings that belong to other priors than this one."""
        settings = _SETTINGS.get(prior, ())
        foreign = (name for names in _SETTINGS.values() for name in names if name not in settings)
        self.forbid(*dict.fromkeys(foreign), when=f"with --prior {prior}")
        if self.lambda_ is not None:
            self.forbid("hyper", when="with --lambda")
        if self.prior_cov is not None:
            self.forbid("prior_sd", when="with --prior-cov")


_SETTINGS = {
    "ridge": ("lambda_", "hyper", "no_standardize"),
    "lasso": ("lambda_", "no_standardize"),
    "g": ("g",),
    "normal": ("prior_mean", "prior_sd", "prior_cov"),
}
