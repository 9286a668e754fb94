"""Groups of options that many commands share."""

import re
from typing import ClassVar, Literal

from bayescli.errors import InputError
from bayescli.inputs import numbers
from bayescli.options.base import Options, amount, argument, choice, one_of, option, switch
from bayescli.options.reading import READING, Reading

FORMATS = ("table", "json", "csv", "tsv", "markdown")
CHECKS = (
    *("serial", "spread", "dispersion", "strata", "heterogeneity", "curve", "zeros", "shape"),
    *("proportional", "placebo", "prior", "sampling", "split", "few"),
)
RESULT, WORKING, PICTURES = "Results", "Showing the working", "Pictures"
_PER_INCH = {"mm": 25.4, "cm": 2.54, "in": 1.0}


def _inches(text: str) -> tuple[float, float]:
    parts = re.fullmatch(r"([\d.]+) *x *([\d.]+) *(mm|cm|in)", text.strip().lower())
    if not parts:
        raise InputError(f"needs a width, a height and mm, cm or in, like 85x60mm, but is {text}.")
    width, height = (numbers.real(side) / _PER_INCH[parts[3]] for side in parts.groups()[:2])
    if not (1 <= width <= 40 and 1 <= height <= 40):
        raise InputError(f"{text} is past the limits. Give sides from 26 mm to 1 m.")
    return width, height


class Command(Options):
    """What every command takes."""

    finishing: ClassVar[tuple[str, ...]] = ("size", "title", "xlabel", "ylabel")
    checks_typed_data: ClassVar[bool] = True  # and so says whether it is trusted without a table

    level: float = option(
        "P", "Probability inside each interval.", numbers.open_probability, 0.95, section=RESULT
    )
    interval: Literal["eti", "hdi"] = choice(
        ("eti", "hdi"), "Equal tails or highest density.", "eti", section=RESULT
    )
    format: str | None = choice(FORMATS, "Output format.", section=RESULT)
    output: str | None = option(
        "FILE", "Write here, in the format of the extension.", short="-o", section=RESULT
    )
    get: tuple[str, ...] = option(
        "PATH", "Print one bare value: KEY or TABLE.ROW.COLUMN.", repeatable=True, section=RESULT
    )
    check: tuple[str, ...] = option(
        "TEST", "Exit 1 unless a test like 'PATH > 0.95' holds.", repeatable=True, section=RESULT
    )
    table: str | None = option("NAME", "The table that csv and tsv print.", section=RESULT)
    digits: int = option(
        "N", "Significant digits in tables.", numbers.whole(1, 17), 4, section=RESULT
    )
    seed: int = option("N", "Seed for anything random.", numbers.count, 1, section=RESULT)
    quiet: bool = switch("No notes and no progress.", short="-q", section=RESULT)
    no_escape: bool = switch("Do not guard CSV cells that look like formulas.", section=RESULT)
    explain: bool = switch("Work through the steps with your numbers.", section=WORKING)
    plot: bool = switch("Draw a picture in the terminal.", section=PICTURES)
    plot_file: str | None = option("FILE", "Save a picture: PNG, SVG or PDF.", section=PICTURES)
    figure: str | None = option("NAME", "Which picture to draw, or all.", section=PICTURES)
    size: tuple[float, float] | None = option(
        "WxH", "Its size, like 85x60mm or 6x4in.", _inches, section=PICTURES
    )
    title: str | None = option("TEXT", "Its title.", section=PICTURES)
    xlabel: str | None = option("TEXT", "The name of its x axis.", section=PICTURES)
    ylabel: str | None = option("TEXT", "The name of its y axis.", section=PICTURES)
    report: str | None = option(
        "FILE", "Write the whole analysis for a reader: .html or .md.", section=WORKING
    )
    robustness: bool = switch("Repeat the answer under other priors.", section=WORKING)


class TableCommand(Reading, Command):
    """A command that can read a table."""

    file: str | None = argument("FILE", "The table; standard input if - or left out.", default=None)
    by: str | None = option(
        "COL", "Answer once for each value of a column, or of several: A,B.", section=READING
    )
    cumulative: str | None = option(
        "COL", "Answer for the rows up to each value of a column, such as a date.", section=READING
    )


class CountsCommand(TableCommand):
    """A command with `amount` options, which may name columns."""

    checks_typed_data: ClassVar[bool] = False

    each: bool = switch(
        "Answer for every row instead of adding rows up.",
        section=READING,
        excludes=("by", "cumulative", "robustness"),
    )


class Checked(Options):
    """For a command that checks its fit."""

    accept: tuple[str, ...] = option(
        "CHECK",
        "Take the model as it stands despite this doubt, or all.",
        one_of((*CHECKS, "all")),
        choices=(*CHECKS, "all"),
        repeatable=True,
        section=WORKING,
    )

    def accepts(self, check: str) -> bool:
        """Whether the user wants no repair and no bar to a gate from this check."""
        return check in self.accept or "all" in self.accept


class TwoValued(Options):
    """For a command that reads a column with two outcomes."""

    positive: str | None = option("LABEL", "The label that counts as positive, if not 1 or yes.")


class BinomialData(TwoValued):
    """Successes in trials, typed or from a column."""

    successes: int | None = amount(
        "N", "Number of successes, or a column.", numbers.count, at_most="trials"
    )
    trials: int | None = amount("N", "Number of trials, or a column.", numbers.count)
    column: str | None = option("COL", "A column with one observation in each row.")


class NormalData(Options):
    """Measurements, summarised or from a column."""

    mean: float | None = amount("X", "Sample mean.", numbers.real, summed=False)
    n: int | None = amount("N", "Sample size.", numbers.whole(1), summed=False)
    sd: float | None = amount("X", "Sample standard deviation.", numbers.non_negative, summed=False)
    column: str | None = option("COL", "A column with one observation in each row.")
    sigma: float | None = option("X", "Population standard deviation, if known.", numbers.positive)


class Tails(Options):
    """Questions about where a quantity lies."""

    below: float | None = option("X", "Give the probability of lying below X.", numbers.real)
    above: float | None = option("X", "Give the probability of lying above X.", numbers.real)
    rope: tuple[float, float] | None = option(
        "A,B", "Give the probability of lying between A and B.", numbers.bounds
    )


class Sided(Options):
    """The direction of an alternative hypothesis."""

    alternative: Literal["two-sided", "greater", "less"] = choice(
        ("two-sided", "greater", "less"), "Where the alternative lies.", "two-sided"
    )


def looks_like_distribution(word: str, position: int = 0) -> bool:
    """Tell `beta(3,5)`, `beta:3,5` and `@result.json` from the name of a file."""
    return bool(re.match(r"@|uniform$|jeffreys$|[^()]*\w\s*\(.*\)\s*$|.*[a-z]:[-+.\d]", word))
