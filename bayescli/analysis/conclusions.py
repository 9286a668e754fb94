"""The closing sentences of `--by` and `--cumulative`, which leave no group out."""

import math
from collections.abc import Iterator, Sequence

from bayescli.analysis.headlines import Headline, headlines
from bayescli.inputs.numbers import is_number
from bayescli.phrases import counted, listed, number, percent
from bayescli.report import Group, Report

_MOST_IN_FULL = 3
_MOST_NAMED = 5
_MOST_RANGES = 4


def _named(labels: Sequence[str]) -> str:
    return listed(labels, most=_MOST_NAMED)


def _called(group: Group) -> str:
    """A bare number would not read as a group."""
    return group.name if is_number(group.label) else group.label


def _written(estimate: Headline) -> str:
    return percent(estimate.value) if estimate.is_chance else number(estimate.value)


def _ranges(answers: Sequence[tuple[str, Report]]) -> Iterator[str]:
    labels, reports = zip(*answers, strict=True)
    quantities = list(headlines(reports).items())
    for path, estimates in quantities[:_MOST_RANGES]:
        known = [(e, g) for e, g in zip(estimates, labels, strict=True) if not math.isnan(e.value)]
        if known:
            low, high = (pick(known, key=lambda item: item[0].value) for pick in (min, max))
            if low is high:
                yield f"{path} is {_written(low[0])}"
            else:
                ends = (f"{_written(estimate)} ({label})" for estimate, label in (low, high))
                yield f"{path} runs from {' to '.join(ends)}"
    if quantities[_MOST_RANGES:]:
        yield "the tables have the rest"


def _warnings(answers: Sequence[tuple[str, Report]]) -> Iterator[str]:
    """What the groups' own sentences would have added to their numbers."""
    for repaired, state in ((False, "in doubt"), (True, "repaired")):
        found = [(label, d) for label, r in answers for d in r.doubts if d.repaired == repaired]
        if found:
            labels, (first, shown) = list(dict(found)), found[0]
            yield f"The answer is {state} for {_named(labels)}. For {first}: {shown.message}"
    if fragile := [label for label, report in answers if not report.values.get("robust", True)]:
        yield f"The conclusion is not robust for {_named(fragile)}."
    elif "robust" in answers[0][1].values:
        yield "The conclusion survives the other priors in every group that has an answer."


def _unanswered(groups: Sequence[Group]) -> list[str]:
    labels = [group.label for group in groups if not group.report]
    return (
        [f"There is no answer for {'/'.join(groups[0].labels)} {_named(labels)}."] if labels else []
    )


def _answered(groups: Sequence[Group]) -> list[str]:
    answers = [(_called(group), group.report) for group in groups if group.report]
    if len(answers) <= _MOST_IN_FULL:
        return [f"For {group.name}: {group.report.meaning}" for group in groups if group.report]
    spread = "; ".join(_ranges(answers)) or "see the table"
    return [f"Across {counted(len(answers), 'group')}, {spread}.", *_warnings(answers)]


def conclusion_across_groups(groups: Sequence[Group]) -> str:
    """A few groups' own sentences, or the range of many."""
    return " ".join([*_answered(groups), *_unanswered(groups)])


def conclusion_over_time(groups: Sequence[Group], latest: Sequence[Group], time: str) -> str:
    """The answers from all the rows, which are the `latest`, and how many came before."""
    steps = counted(len({group.labels[time] for group in groups}), "value")
    opening = f"Each answer uses the rows up to one of {steps} of {time}, and the last uses all."
    return " ".join([opening, *_answered(latest), *_unanswered(groups)])
