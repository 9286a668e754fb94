"""A written model's text, changed in one observed statement so that it fits better."""

import re
from dataclasses import dataclass

import numpy as np

from bayescli.core.arrays import Array, Indices
from bayescli.core.checks.shape import likeliest_family
from bayescli.core.checks.spread import best_explanation
from bayescli.core.language.observations import Observation
from bayescli.inputs.arithmetic.expressions import Expression
from bayescli.inputs.language.binding import BoundModel
from bayescli.inputs.language.spellings import call_arguments
from bayescli.report import Changes

_CENTRES = ("mean", "loc", "mu", "rate", "p", "scale")
# For amounts: a family's centre and its spread in logs, from its arguments; and the reverse.
_AMOUNTS = {
    "lognormal": ("exp({0})", "{1}", "lognormal(log({0}), {1})"),
    "gamma": ("{0} / {1}", "1 / sqrt({0})", "gamma(1 / {1}^2, 1 / ({1}^2 * {0}))"),
    "weibull": ("{1}", "1 / {0}", "weibull(1 / {1}, {0})"),
    "exponential": ("1 / {0}", "1", "weibull(1 / {1}, {0})"),
}
_LONGEST = 1500  # characters


def _name(column: str) -> str:
    return Expression("column", word=column).written(quoting=True)


def _bracketed(text: str) -> str:
    return text if re.fullmatch(r"[\w.]+", text) else f"({text})"


def _standardised(column: str) -> str:
    """The text for a column's z-scores."""
    x = _name(column)
    return f"(({x} - mean({x})) / sd({x}))"


@dataclass(frozen=True)
class Rewriter:
    """Each method gives the changes to the call, or None if the language has no better model."""

    bound: BoundModel
    seen: Observation

    @property
    def _arguments(self) -> dict[str, str]:
        """As typed, by their names. A mixture has none."""
        text, law = self.bound.observed[self.seen].right_text, self.seen.law
        if law.is_mixture or not text.lower().startswith(law.name):
            return {}
        typed, _ = call_arguments(text, text.index("(") + 1)
        return dict(zip(law.parts[0].family.parameters, typed, strict=True))

    def _new(self, name: str) -> str:
        table = self.bound.table
        while name in self.bound.names.targets or (table and table.has(name)):
            name += "_"
        return name

    def _with(self, priors: list[str], right: str) -> Changes | None:
        old = self.bound.observed[self.seen]
        new = "; ".join([*priors, f"{old.left_text} ~ {right}"])
        text = "; ".join(
            new if each is old else each.source.text for each in self.bound.names.statements
        )
        return {"text": text} if self._arguments and len(text) <= _LONGEST else None

    def _changed(self, priors: list[str], name: str, text: str) -> Changes | None:
        arguments = ", ".join((self._arguments | {name: text}).values())
        return self._with(priors, f"{self.seen.law.name}({arguments})")

    def _shifted(self, priors: list[str], terms: str) -> Changes | None:
        """With terms added to the centre: as it is, to its logarithm, or to its log odds."""
        if not (name := next((each for each in _CENTRES if each in self._arguments), None)):
            return None
        old, domain = self._arguments[name], self.seen.law.parts[0].family.parameters[name]
        if domain.upper == 1:
            return self._changed(priors, name, f"logistic(logit({old}) + {terms})")
        new = f"({old}) * exp({terms})" if domain.lower == 0 else f"{old} + {terms}"
        return self._changed(priors, name, new)

    @property
    def _is_additive(self) -> bool:
        return self.seen.law.name in ("normal", "t", "cauchy", "laplace")

    @property
    def _unit(self) -> str:
        """Of the centre, on the scale of `_shifted`."""
        return f"{self.seen.values.std() or 1:.2g}" if self._is_additive else "1"

    @property
    def _amount(self) -> tuple[str, ...]:
        """The texts of an amount's centre and spread; none for another family."""
        typed = [*map(_bracketed, self._arguments.values())]
        forms = _AMOUNTS.get(self.seen.law.name, ())[:2] if typed else ()
        return tuple(form.format(*typed) for form in forms)

    def _as_amount(
        self, priors: list[str], family: str, centre: str, spread: str
    ) -> Changes | None:
        return self._with(
            priors, _AMOUNTS[family][2].format(_bracketed(centre), _bracketed(spread))
        )

    def with_other_family(self, log_ratios: Array) -> Changes | None:
        """With a free spread, and the likeliest family for these logs of amounts over fits."""
        if not (self._amount and np.isfinite(log_ratios).all()):
            return None
        (centre, spread), law, priors = self._amount, self.seen.law, []
        best, passes = likeliest_family(log_ratios)
        place = 1 if law.name == "lognormal" else 0
        if law.name == "exponential" or law.parts[0].arguments[place].is_constant:
            priors.append(f"{(spread := self._new('spread'))} ~ lognormal(0, 1)")
        elif best == law.name:
            return None
        return self._as_amount(priors, best, centre, spread) if passes else None

    def with_polynomial(self, column: str, powers: range) -> Changes | None:
        """With a polynomial in a column."""
        names, z = [self._new(f"bend{power}") for power in powers], self._new("z")
        terms = (f"{name} * {z}^{power}" for name, power in zip(names, powers, strict=True))
        priors = [f"{name} ~ normal(0, {self._unit})" for name in names]
        return self._shifted([*priors, f"{z} = {_standardised(column)[1:-1]}"], " + ".join(terms))

    def autoregressive(self) -> Changes | None:
        """With a share of the error in the row before."""
        rho, y, arguments = self._new("rho"), self.seen.name, self._arguments
        centre = next((arguments[each] for each in _CENTRES if each in arguments), "")
        if self._is_additive or self.seen.law.name == "lognormal":
            error = f"{y if self._is_additive else f'log({y})'} - ({centre})"
        elif self.seen.law.name in ("poisson", "negbinomial"):
            error = f"log(({y} + 0.5) / ({centre} + 0.5))"
        elif self._amount:
            error = f"log({y} / ({self._amount[0]}))"
        elif self.seen.law.name in ("bernoulli", "binomial"):
            error = (
                f"{y} / ({arguments['n']}) - ({centre})"
                if "n" in arguments
                else f"{y} - ({centre})"
            )
            return self._shifted([f"{rho} ~ normal(0, 3)"], f"{rho} * lag({error}, 1)")
        else:
            return None
        return self._shifted([f"{rho} ~ uniform(-1, 1)"], f"{rho} * lag({error}, 1)")

    def heteroscedastic(
        self, log_sds: Array, numbers: dict[str, Array], labels: dict[str, Indices]
    ) -> Changes | None:
        """With a noise whose logarithm follows the column that best explains these."""
        column = best_explanation(log_sds, numbers, labels)
        if column is None or not (self._arguments and (self._is_additive or self._amount)):
            return None
        slope, name = self._new("noise"), [*self._arguments][-1]
        slope += f"[{_name(column)}]" if column in labels else ""
        term = slope if column in labels else f"{slope} * {_standardised(column)}"
        priors, family = [f"{slope} ~ normal(0, 1)"], self.seen.law.name
        if self._is_additive or family == "lognormal":
            return self._changed(priors, name, f"({self._arguments[name]}) * exp({term})")
        centre, spread = self._amount
        return self._as_amount(priors, family, centre, f"{spread} * exp({term})")

    def overdispersed(self, extra_zeros: bool = False, wider: bool = True) -> Changes | None:
        """With more noise, or with zeros that come whatever the rest say."""
        name, arguments, priors = self.seen.law.name, [*self._arguments.values()], []
        if name == "normal" and arguments:
            tau = self._new("tau")
            sd = f"sqrt(({arguments[1]})^2 + {tau}^2)"
            return self._changed([f"{tau} ~ halfnormal({self._unit})"], "sd", sd)
        if name == "poisson" and wider:
            name, arguments = "negbinomial", [*arguments, shape := self._new("shape")]
            priors.append(f"{shape} ~ lognormal(1, 2)")
        right = f"{name}({', '.join(arguments)})"
        if extra_zeros:
            priors.append(f"{(zeros := self._new('zeros'))} ~ beta(1, 1)")
            right = f"{zeros} * integers(0, 0) + (1 - {zeros}) * {right}"
        return self._with(priors, right) if priors else None

    def heavy_tailed(self) -> Changes | None:
        """With room for a wild value."""
        if self.seen.law.name != "normal":
            return self.overdispersed()
        df = self._new("df")
        return self._with(
            [f"{df} ~ gamma(2, 0.1)"], f"t({', '.join([df, *self._arguments.values()])})"
        )
