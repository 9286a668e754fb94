"""The arms of a comparison as they are typed: `A=90/100`, `A=10.2,1.5,30` or `old=@FILE`."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from string import ascii_uppercase
from typing import Generic, TypeVar

from bayescli.errors import InputError, UsageError
from bayescli.inputs import numbers
from bayescli.phrases import quoted

MOST_ARMS = 1000

T = TypeVar("T")


@dataclass(frozen=True)
class Arm(Generic[T]):
    """An arm's name, which may be empty, and its data."""

    name: str
    data: T


def looks_like_arm(word: str, position: int) -> bool:
    """Tell the last word from a FILE, which never follows typed arms."""
    return position > 0 or bool(re.fullmatch(r"(.*=)?(@.*|[-+\d._eE ]+[/,][-+\d._eE,/ ]+)", word))


def _fields(
    word: str, separator: str, example: str, parsers: dict[str, Callable[[str], float]]
) -> Arm[tuple[float, ...]]:
    name, _, data = word.rpartition("=")
    texts = data.split(separator)
    if len(texts) != len(parsers):
        form = separator.join(parsers).upper()
        raise InputError(f"{quoted(word)} is not an arm. Write NAME={form}, like {example}.")
    values = []
    for (what, parse), text in zip(parsers.items(), texts, strict=True):
        try:
            values.append(parse(text))
        except InputError as error:
            raise InputError(f"in {quoted(word)}, {what} {error}") from error
    return Arm(name.strip(), tuple(values))


def proportion_arm(word: str) -> Arm[tuple[float, ...]]:
    """`NAME=SUCCESSES/TRIALS`."""
    arm = _fields(word, "/", "A=90/100", {"successes": numbers.count, "trials": numbers.count})
    if arm.data[0] > arm.data[1]:
        raise InputError(f"{quoted(word)} has more successes than trials. Put the successes first.")
    return arm


def rate_arm(word: str) -> Arm[tuple[float, ...]]:
    """`NAME=EVENTS/EXPOSURE`."""
    return _fields(word, "/", "A=20/12.5", {"events": numbers.count, "exposure": numbers.positive})


def mean_arm(word: str) -> Arm[tuple[float, ...] | str]:
    """`NAME=MEAN,SD,N`, or `NAME=@FILE`, whose data is then the path."""
    if match := re.fullmatch(r"(?:(.*?)=)?@(.+)", word):
        return Arm((match[1] or match[2]).strip(), match[2])
    parsers = {"mean": numbers.real, "sd": numbers.non_negative, "n": numbers.whole(1)}
    arm = _fields(word, ",", "A=10.2,1.5,30, or NAME=@FILE", parsers)
    return Arm(arm.name, arm.data)


def by_name(arms: Sequence[Arm[T]]) -> dict[str, T]:
    """Each arm's data. One without a name gets the letter of its place."""
    named: dict[str, T] = {}
    for place, arm in enumerate(arms):
        name = arm.name or ascii_uppercase[place : place + 1] or str(place + 1)
        if name in named:
            raise UsageError(f"Two arms are named {quoted(name)}. Give each its own name.")
        named[name] = arm.data
    return named
