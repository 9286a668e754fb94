"""What a reader who has no terminal is given, whether as HTML or as Markdown."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from bayescli import __version__
from bayescli.phrases import counted, number, percent
from bayescli.report import Report, plain

PAGE_WIDTH = 80  # characters, so that a page shows the columns that a terminal does
MOST_ROWS = 1000
_OF_THE_MODEL = re.compile(
    r"(Model|Likelihood|Observed|Unknown|Groups|Curves?|Baseline|Offset|Effect|Null|Prior"
    r"|Distribution|Loss|Score|Test)\b[^:]*: "
)
_INTERVALS = {"eti": "equal-tailed", "hdi": "highest-density"}


@dataclass(frozen=True)
class Document:
    """A report with all that vouches for it. `pictures` are each a title and a file's bytes."""

    report: Report
    asked: Mapping[str, str]
    digits: int
    notes: Sequence[str]
    steps: Sequence[str]
    pictures: Sequence[tuple[str, bytes]] = ()
    failed_checks: Sequence[str] = ()
    methods: str = ""
    command: str = ""
    provenance: Mapping[str, str] = field(default_factory=dict)


def _as_prose(step: str) -> str:
    """A step without its label, where it opens with a word that may take a capital."""
    label, _, text = step.partition(": ")
    is_sentence = text.split()[0].lower() in ("a", "an", "each", "every", "in", "the", "given")
    return (
        text[0].upper() + text[1:]
        if is_sentence and not label.startswith(("Prior", "Null", "Model "))
        else step
    )


def _sampling(report: Report) -> Iterator[str]:
    inputs, values = report.inputs, report.values
    if "khat" in values and not inputs.get("chains"):
        yield "The posterior was approximated by a normal distribution at its mode (Laplace)."
    if inputs.get("chains") and inputs.get("draws"):
        yield (
            f"The posterior was sampled by Markov chain Monte Carlo, with "
            f"{counted(inputs['draws'], 'draw')} from {counted(inputs['chains'], 'chain')} after "
            "a warm-up."
        )
    elif inputs.get("draws"):
        yield f"The simulation used {counted(inputs['draws'], 'draw')}."
    rhat, ess = plain(values.get("rhat_max")), plain(values.get("ess_min"))
    if isinstance(rhat, float) and isinstance(ess, float | int):
        yield (
            f"The largest rank-normalised R-hat was {number(rhat)}, and the smallest effective "
            f"sample size {round(ess):,}."
        )


def _checks(report: Report) -> Iterator[str]:
    if report.standing_doubts:
        yield "The model did not pass the checks of its fit."
    elif "trusted" in report.values and not report.doubts:
        yield "The checks of the fit found no fault."
    yield from (doubt.message for doubt in report.doubts)
    if "robust" in report.values:
        others = sum(1 for _ in report.tables["robustness"].records()) - 1
        outcome = "held" if report.values["robust"] else "could not be confirmed"
        yield f"Under {counted(others, 'other prior')}, the conclusion {outcome}."


def methods(report: Report, accepted: Sequence[str]) -> str:
    """A paragraph for a paper. It takes the model and priors from the worked steps."""
    first = report.answers[0]
    sentences = [f"{report.title}, computed with bayescli {__version__}."]
    if formula := report.inputs.get("formula"):
        sentences.append(f"The model was {formula}.")
    if report.groups:
        group = next(group for group in report.groups if group.report)
        sentences.append(f"Each of {len(report.groups):,} sets of rows was analysed by itself.")
        sentences.append(f"What follows is for {group.name}.")
    sentences += (_as_prose(step) for step in first.steps() if _OF_THE_MODEL.match(step))
    sentences += _sampling(first)
    if kind := _INTERVALS.get(str(first.inputs.get("interval"))):
        sentences.append(
            f"We report {percent(first.inputs['level'], 6)} {kind} credible intervals."
        )
    sentences += _checks(first)
    if accepted:
        sentences.append(f"These checks were waived: {', '.join(accepted)}.")
    return " ".join(sentences)
