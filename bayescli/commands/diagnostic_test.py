"""`bayescli diagnostic-test`. NumPy is loaded only for uncertain inputs."""

import math
from dataclasses import replace
from typing import Any

from bayescli.commands.common.beliefs import chance_in_words
from bayescli.core.screening import RATES, Screening
from bayescli.errors import InputError, NoAnswerError, UsageError
from bayescli.figures import Bars
from bayescli.inputs.sources import Sources
from bayescli.options.probability import DiagnosticTest
from bayescli.phrases import counted, number, percent
from bayescli.report import PriorCase, Report, Robustness, Rows

_PEOPLE = 10_000
_STUDY = ("tp", "fp", "fn", "tn")
_LABELS = {
    "ppv": "chance of disease after a positive",
    "npv": "chance of health after a negative",
    "lr_positive": "a positive multiplies the odds by this",
    "lr_negative": "a negative multiplies the odds by this",
    "p_disease": "chance of disease after all the results",
    "ppv_lower": "interval from the uncertain inputs",
}


def _rates(options: DiagnosticTest) -> dict[str, float | str]:
    if not options.given & set(_STUDY):
        if options.sensitivity is None or options.specificity is None:
            raise options.missing(*RATES, remedy="Give both, or a study's --tp --fp --fn --tn.")
        return {name: getattr(options, name) for name in RATES}
    options.forbid("sensitivity", "specificity", when="with a study's counts")
    tp, fp, fn, tn = counts = [getattr(options, name) for name in _STUDY]
    if None in counts:
        raise options.missing(*_STUDY, remedy="A study needs all four counts.")
    accuracy = {
        "sensitivity": f"beta({tp + 1},{fn + 1})",
        "specificity": f"beta({tn + 1},{fp + 1})",
    }
    return {"prevalence": options.prevalence, **accuracy}


def _beta(text: str, name: str, sources: Sources) -> Any:
    from bayescli.core.distributions import Beta
    from bayescli.inputs.priors import beta_prior

    distribution = beta_prior(text, sources, f"--{name}")
    if not isinstance(distribution, Beta):
        raise UsageError(f"--{name} cannot be a mixture. Give a probability or one beta(a,b).")
    return distribution


def _exact_values(test: Screening, results: tuple[int, int] | None) -> dict[str, float]:
    values = {"ppv": test.p_disease(1, 0), "npv": test.npv}
    values["p_disease_given_negative"] = test.p_disease(0, 1)
    values["lr_positive"], values["lr_negative"] = test.likelihood_ratios
    return values | ({"p_disease": test.p_disease(*results)} if results else {})


def _uncertain_values(
    rates: dict[str, Any], results: tuple[int, int] | None, options: DiagnosticTest
) -> tuple[Screening, dict[str, float], list[str]]:
    """The test with its inputs averaged out, its values, and notes."""
    from bayescli.core.uncertain_screening import UncertainScreening

    test, notes = UncertainScreening.of(**rates), []
    intervals = {"ppv": (1, 0)} | ({"p_disease": results} if results else {})
    values = {}
    for key, value in _exact_values(test, results).items():
        values[key] = value
        if key in intervals:
            try:
                lower, upper = test.spread(*intervals[key]).interval(
                    options.level, options.interval
                )
            except NoAnswerError as error:
                lower = upper = math.nan
                notes = [f"{error} The chances are exact, but have no interval."]
            values |= {f"{key}_lower": lower, f"{key}_upper": upper}
    return test, values, notes


def _frequencies(test: Screening) -> Rows:
    positive, negative = test.shares(1, 0, _PEOPLE), test.shares(0, 1, _PEOPLE)
    columns = {"positive": [*positive, sum(positive)], "negative": [*negative, sum(negative)]}
    totals = [a + b for a, b in zip(*columns.values(), strict=True)]
    return Rows.of({"per_10000": ["sick", "healthy", "all"], **columns, "total": totals})


def _steps(test: Screening, values: dict[str, float], results: tuple[int, int] | None) -> list[str]:
    true, false = map(number, test.shares(1, 0, _PEOPLE))
    sick, healthy = map(number, test.shares(0, 0, _PEOPLE))
    up, down = map(number, test.likelihood_ratios)
    steps = [
        f"Prior: at a prevalence of {percent(test.prevalence)}, {sick} of 10,000 people are sick "
        f"and {healthy} are healthy.",
        f"Likelihood: {percent(test.sensitivity)} of the sick test positive, which is {true}; "
        f"so do {percent(1 - test.specificity)} of the healthy, which is {false}.",
        f"Posterior: of all positives, {true} / ({true} + {false}) = "
        f"{number(test.p_disease(1, 0))} are sick. In odds, a positive multiplies by {up} and a "
        f"negative by {down}.",
    ]
    uncertain = "ppv_lower" in values
    if results:
        factor = f"{up}^{results[0]} times {down}^{results[1]}"
        if uncertain:
            factor = (
                f"{number(test.likelihood_ratio(*results))}, the ratio of the results' average "
                "probability in the sick to that in the healthy,"
            )
        steps.append(
            f"Repeats: the odds {sick}:{healthy} times {factor} give "
            f"{number(test.p_disease(*results))}. This takes the tests' errors to be "
            "independent; a test that errs for a lasting reason will err again."
        )
    if uncertain:
        steps.append(
            "Uncertainty: each probability above is averaged over the inputs before dividing. The "
            "interval is for the chance that exact inputs would give, with each set of inputs "
            "weighted by how well it explains the results."
        )
    return steps


def _robustness(test: Screening, results: tuple[int, int]) -> Robustness:
    cases = []
    for name, factor in {"as given": 1, "rarer": 1 / 3, "commoner": 3}.items():
        weight = test.prevalence * factor
        other = replace(test, prevalence=weight / (weight + 1 - test.prevalence))
        chance = other.p_disease(*results)
        conclusion = f"disease is {'more' if chance > 0.5 else 'less'} likely than not"
        prior = f"prevalence {percent(other.prevalence)}"
        cases.append(PriorCase(name, prior, {"p_disease": chance}, conclusion))
    return Robustness(cases)


def _meaning(values: dict[str, float], results: tuple[int, int] | None) -> str:
    key, after = "ppv", "a positive result"
    if results:
        key = "p_disease"
        kinds = zip(results, ("positive", "negative"), strict=True)
        after = " and ".join(counted(count, kind) for count, kind in kinds if count)
    if math.isnan(values[key]):
        return "With these numbers nobody tests positive, so a positive result has no meaning."
    sentence = f"After {after}, the chance of disease is {chance_in_words(values[key])}"
    lower, upper = (values.get(f"{key}_{end}", math.nan) for end in ("lower", "upper"))
    if not lower < upper:
        return f"{sentence}."
    return (
        f"{sentence}; knowing the inputs exactly could move it to between "
        f"{chance_in_words(lower)} and {chance_in_words(upper)}."
    )


def run(options: DiagnosticTest, sources: Sources) -> Report:
    typed = _rates(options)
    rates = {n: _beta(r, n, sources) if isinstance(r, str) else r for n, r in typed.items()}
    inputs: dict[str, Any] = {n: r if isinstance(r, float) else str(r) for n, r in rates.items()}
    results = None
    if options.results:
        results = (options.results.values.count(True), options.results.values.count(False))
        inputs["results"] = ["pos" if result else "neg" for result in options.results.values]
    if any(isinstance(rate, str) for rate in typed.values()):
        test, values, notes = _uncertain_values(rates, results, options)
        inputs["level"] = options.level
    else:
        test = Screening(**rates)
        values, notes = _exact_values(test, results), []
    if math.isnan(values.get("p_disease", 0)):
        raise InputError(
            "These --results are impossible for the sick and for the healthy alike. "
            "Check them, or use a sensitivity and a specificity below 1."
        )
    chances = {"before the test": test.prevalence, "after a positive": values["ppv"]}
    chances["after a negative"] = values["p_disease_given_negative"]
    chances |= {"after the results": values["p_disease"]} if results else {}
    if test.sensitivity + test.specificity < 1 - 1e-12:
        notes.append("A positive is commoner in the healthy than in the sick. Check the inputs.")
    report = Report(
        title="Diagnostic test",
        inputs=inputs,
        values=dict(values),
        labels=_LABELS,
        tables={"frequencies": _frequencies(test)},
        meaning=_meaning(values, results),
        notes=notes,
        steps=lambda: _steps(test, values, results),
        figures=lambda: [Bars("Chance of disease", "probability", [*chances], [*chances.values()])],
        robustness=lambda: _robustness(test, results or (1, 0)),
    )
    if options.dispersion is None:
        return report
    from bayescli.commands.common.dispersion import with_one_rate_checked

    return with_one_rate_checked(report, options.dispersion, options)
