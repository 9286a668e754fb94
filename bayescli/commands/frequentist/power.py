"""`bayescli frequentist power`."""

import math

import numpy as np

from bayescli.core.frequentist import ZTest
from bayescli.core.sides import direction
from bayescli.errors import InputError, UsageError
from bayescli.figures import Chart, Figure, Series
from bayescli.inputs.sources import Sources
from bayescli.options.frequentist import FrequentistPower
from bayescli.phrases import counted, listed, number, percent
from bayescli.report import Report


def _size(test: ZTest, options: FrequentistPower) -> int:
    if options.n is not None:
        options.forbid("power", when="with --n, which fixes the power")
        return options.n
    if options.power is None:
        raise UsageError("Give --n for its power, or --power for the least n that reaches it.")
    return test.least_n(options.power)


def _steps(test: ZTest, n: int, options: FrequentistPower) -> list[str]:
    sides = zip(("below", "above"), test.accepted, strict=True)
    region = listed((f"{word} {number(z)}" for word, z in sides if math.isfinite(z)), "or")
    steps = [
        f"Test: at level {number(test.alpha)}, the null is rejected if z is {region}.",
        f"Truth: the true mean is {number(test.effect)} standard deviations from the null, so with "
        f"n = {n}, z is normal with sd 1 about {number(test.effect)} * sqrt({n}) = "
        f"{number(test.statistic(n).mean)}.",
        f"Power: z is {region} with probability {number(test.power(n))}, and otherwise the test "
        "makes a type 2 error. Some books count only the nearer tail of a two-sided test.",
    ]
    if options.power is not None and n > 1:
        steps.append(
            f"Conclusion: n = {n - 1} has a power of {number(test.power(n - 1), 6)}, so {n} is the "
            f"least that reaches {number(options.power)}."
        )
    return steps


def _figures(test: ZTest, n: int) -> list[Figure]:
    sizes = np.unique(np.linspace(1, max(3 * n, 10), 200).round())
    series = [
        Series(f"n = {n}", [n], [float(test.power(n))], "points"),
        Series("power", sizes, test.power(sizes)),
    ]
    return [Chart("Power by sample size", "n", "power", series, y_range=(0, 1.02))]


def run(options: FrequentistPower, sources: Sources) -> Report:
    null, true, sigma = options.null, options.true, options.sigma
    if true is None or sigma is None:
        raise options.missing("true", "sigma", remedy="Give the true mean and the population's sd.")
    test = ZTest((true - null) / sigma, options.alpha, options.alternative)
    if not abs(test.effect) < 1e100:
        raise InputError("--true is over 1e100 times --sigma from --null. Check their units.")
    n = _size(test, options)
    power = test.power(n)
    backwards = f"The true mean is not on the side that --alternative {test.alternative} tests."
    return Report(
        title="Power of a z-test",
        inputs={
            "null": null,
            "true": true,
            "sigma": sigma,
            "alpha": options.alpha,
            "alternative": options.alternative,
            **({"n": n} if options.power is None else {"power": options.power}),
        },
        values={"power": power, "type_2_error": test.type_2_error(n), "n": n},
        labels={
            "power": "probability of rejecting the null",
            "type_2_error": "probability of keeping it",
            "n": "sample size" if options.power is None else "the least that has the power",
        },
        meaning=f"If the mean is {number(true, 10)}, a test of {counted(n, 'value')} rejects "
        f"{number(null, 10)} with a probability of {percent(power)}.",
        notes=[backwards] if test.effect * direction(test.alternative) < 0 else [],
        steps=lambda: _steps(test, n, options),
        figures=lambda: _figures(test, n),
    )
