"""`--check`. A test passes only if it is well formed and true of every value at its path."""

import math
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from bayescli.errors import InputError, NoAnswerError
from bayescli.inputs.numbers import COMPARISONS
from bayescli.outputs.cells import in_full, json_value
from bayescli.outputs.paths import PathValue, as_number, look_up
from bayescli.phrases import counted, listed, number, quoted
from bayescli.report import Exp, Report, plain

_ANY_OPERATOR = "|".join(COMPARISONS)
_QUOTED = re.compile(r"""'([^']*)'|"([^"]*)\"""")
_SECOND_TEST = re.compile(r"[<>=;'\"]|&&|(\s|^)(&|\|\|?|and|or)(\s|$)", re.IGNORECASE)
_ONE_EACH = "Each --check holds one test; repeat the flag for more."
_MOST_NAMED = 5
_SAME_EITHER_WAY = ("arms.", "groups.", "doubts.")  # tables that no baseline changes
_PROBABILITY = re.compile(
    r"p_[a-z_]+|posterior|inclusion|power|mass|coverage|share"
    r"|(probability|[pn]pv|auc|sensitivity|specificity|precision|accuracy|f1)(_lower|_upper)?"
)
_SHARE = re.compile(
    rf"{_PROBABILITY.pattern}|[ri]_squared(_lower|_upper)?|simulated_(stay|switch)"
    r"|prior|recall|baseline_accuracy|[tf]pr|type_2_error"
)
_NEVER_NEGATIVE = re.compile(r"(.+_)?(sd|se|mcse|loss)|n|n_[a-z]+|bf(10|01)|ess_min|divergences")


def _names_in(report: Report) -> Iterator[Collection[str]]:
    """The sets of things that a report chooses among: arms, hypotheses, models, actions."""
    for name, rows in report.tables.items():
        firsts = (cell for chunk in rows.chunks() for cell in chunk[rows.names[0]])
        names = [cell for cell in firsts if isinstance(cell, str)]
        weighed = report.values.get("model_count") if name == "models" else None
        if not (isinstance(weighed, int) and weighed > len(names)):
            yield names
    yield from (value for value in report.inputs.values() if isinstance(value, dict))


def _possible_labels(report: Report, key: str, flat: bool) -> list[str]:
    """All the labels that a key could have had, or none if the report does not tell."""
    if report.groups:
        answers = (group.report for group in report.groups if group.report)
        return list({x: None for answer in answers for x in _possible_labels(answer, key, flat)})
    if key in report.choices:
        return list(report.choices[key])
    if flat and isinstance(label := plain(report.values.get(key)), str):
        return next((list(names) for names in _names_in(report) if label in names), [])
    return []


def _canonical(label: str) -> list[str]:
    """What is left of a label without its case, its blanks and the order of a formula's terms."""
    return sorted(re.split("[~+]", label.casefold().replace(" ", "")))


@dataclass(frozen=True)
class _Test:
    """One reading of a check."""

    path: str
    operator: str
    typed: str  # the target, with any quotes

    @property
    def target(self) -> str:
        inside = _QUOTED.fullmatch(self.typed)
        return self.typed[1:-1] if inside else self.typed

    def failure(self, report: Report, found: list[PathValue]) -> str | None:
        self._refuse_gaps(found)
        failed = [one for one in found if not self._holds(one.value)]
        self._refuse_impossible_label(report, found)
        if not failed:
            return None
        first, *others = failed
        place = f" for {first.place}" if first.place else ""
        message = f"{self.path} is {in_full(first.value)}{place}, not {self.operator} {self.target}"
        if not others:
            return message
        places = "; ".join(one.place for one in others[:_MOST_NAMED] if one.place)
        rest = "; ..." if others[_MOST_NAMED:] else ""
        named = f": {places}{rest}" if places else ""
        return f"{message} (and it fails in {len(others):,} more{named})"

    def _bounds(self, report: Report, found: list[PathValue]) -> tuple[float, float]:
        """The values that the key can take. A column copied from the input may only look alike."""
        key, table = found[0].key, self.path.partition(".")[0]
        name = key if table in (key, "results") else f"{table}.{key}"
        stated, least = report.answers[0].bounds, 0 if _NEVER_NEGATIVE.fullmatch(key) else -math.inf
        by_name = (0, 1) if _SHARE.fullmatch(key) else (least, math.inf)
        low, high = stated.get(self.path, stated.get(name, by_name))
        inside = all(low <= value <= high + 1e-12 for value in _numbers(found))
        return (low, high) if inside else (-math.inf, math.inf)

    def notes(self, report: Report, found: list[PathValue]) -> list[str]:
        """Refuse a test that no value could fail, and remark on one that none could pass."""
        target, (low, high) = as_number(self.target), self._bounds(report, found)
        if target is None or not _numbers(found):
            return []
        nearest = min(max(target, low), high)
        outcomes = {COMPARISONS[self.operator](value, target) for value in (low, nearest, high)}
        if len(outcomes) > 1:
            return []
        span = f"from {number(low)} to {number(high)}" if high < math.inf else f"{low:g} or more"
        remedy = "Choose a threshold inside that range."
        if high == 1 and 1 < abs(target) <= 100:
            remedy = f"For {self.target}%, write {number(target / 100, 10)}."
        message = (
            f"--check: {self.path} is always {span}, so {self.operator} {self.target} can never "
            f"{'fail' if True in outcomes else 'hold'}. {remedy}"
        )
        if True in outcomes:
            raise InputError(message)
        return [message]

    def too_fine(self, report: Report, found: list[PathValue]) -> str | None:
        """Why the draws cannot tell: both value and target are within one draw of 0 or 1."""
        draws, target = report.fewest_draws, as_number(self.target)
        if draws == math.inf or target is None or not 0 <= target <= 1:
            return None
        end = round(target)
        if not _PROBABILITY.fullmatch(found[0].key) or abs(target - end) * draws >= 1:
            return None
        if all(abs(value - end) * draws >= 1 for value in _numbers(found)):
            return None
        return (
            f"{self.path} rests on {counted(round(draws), 'effective draw')}, too few to tell it "
            f"from {self.target}. Choose a threshold further from {end}, or take more draws."
        )

    def _refuse_gaps(self, found: list[PathValue]) -> None:
        if isinstance(whole := found[0].value, dict | list | tuple):
            part = f"{self.path}.{next(iter(whole))}" if isinstance(whole, dict) and whole else ""
            raise InputError(
                f"--check: {self.path} has several parts. Test {part or 'another path'}."
            )
        gaps = [one for one in found if _comparable(one.value) is None]
        if not gaps:
            return
        if not gaps[0].place:
            raise InputError(f"--check: {self.path} is undefined here. Test another value.")
        places = listed((one.place for one in gaps), most=8)
        cause = gaps[0].gap or "Test another value."
        if gaps[1:] and gaps[0].gap:
            cause = f"Take {gaps[0].place}. {cause}"
        raise InputError(f"--check: {self.path} is undefined for {places}. {cause}")

    def _refuse_impossible_label(self, report: Report, found: list[PathValue]) -> None:
        seen = {label: None for one in found if isinstance(label := plain(one.value), str)}
        if not seen or self.target in seen:
            return
        key = found[0].key
        possible = _possible_labels(
            report, key, self.path == key or self.path.startswith("results.")
        )
        if self.target in possible:
            return
        if self.typed == self.target and _SECOND_TEST.search(self.typed):
            remedy = _ONE_EACH
        elif possible:
            remedy = f"Use {listed(map(quoted, possible), 'or')}."
        elif alike := [label for label in seen if _canonical(label) == _canonical(self.target)]:
            remedy = f"Did you mean {quoted(alike[0])}?"
        else:
            return
        raise InputError(f"--check: {self.path} cannot be {quoted(self.target)}. {remedy}")

    def _holds(self, cell: Any) -> bool:
        value = _comparable(cell)
        compare: Callable[[Any, Any], bool] = COMPARISONS[self.operator]
        if isinstance(value, Exp):
            target = self._number()
            return compare(value.log, math.log(target) if target > 0 else -math.inf)
        if not isinstance(value, str | bool):
            return compare(value, self._number())
        if self.operator not in ("==", "!="):
            raise InputError(f"--check: {self.path} is not a number. Compare it with == or !=.")
        return compare(value, self._truth() if isinstance(value, bool) else self.target)

    def _number(self) -> float:
        target = as_number(self.target)
        if target is None:
            hint = f" {_ONE_EACH}" if _SECOND_TEST.search(self.target) else ""
            raise InputError(
                f"--check: compare {self.path} with a number, not {quoted(self.target)}.{hint}"
            )
        return target

    def _truth(self) -> bool:
        if self.target.lower() not in ("true", "yes", "false", "no"):
            raise InputError(f"--check: compare {self.path} with true or false.")
        return self.target.lower() in ("true", "yes")


def _comparable(cell: Any) -> float | int | bool | str | Exp | None:
    """The cell as in JSON, except that a number beyond float range stays a logarithm."""
    value = plain(cell)
    beyond_range = isinstance(value, Exp) and 700 < abs(value.log) < math.inf
    return value if beyond_range else json_value(value)


def _numbers(found: list[PathValue]) -> list[float]:
    values = (_comparable(one.value) for one in found)
    return [float(x) for x in values if isinstance(x, float | int | Exp) and type(x) is not bool]


class Check:
    """A test such as `p_best > 0.95`.

    A row's name may hold an operator too, as in `coefficients.I(x > 2).mean > 0`, so the text is
    split at the first one that leaves a path of the report. Those between blanks are tried first.
    """

    def __init__(self, text: str) -> None:
        self.notes: list[str] = []  # doubts about the test, once it has been made
        spaced = re.finditer(rf"(?<=\s)({_ANY_OPERATOR})(?=\s)", text)
        anywhere = re.finditer(rf"(?<![<>=!])({_ANY_OPERATOR})(?!=)", text)
        tests = (
            _Test(text[: match.start()].strip(), match[0], text[match.end() :].strip())
            for match in (*spaced, *anywhere)
        )
        self._readings = list(dict.fromkeys(test for test in tests if test.path and test.typed))
        if "&&" in _QUOTED.sub("", text):
            raise InputError(f"--check {quoted(text)} joins two tests. {_ONE_EACH}")
        if not self._readings:
            raise InputError(
                f"--check {quoted(text)} is not a test. Write it in quotes, like 'mean > 0.5', "
                f"with one of {' '.join(COMPARISONS)}."
            )

    def reading(self, report: Report) -> tuple[_Test, list[PathValue]]:
        """The first reading whose path is in the report, with the values there."""
        errors = []
        for test in self._readings:
            try:
                if found := look_up(report, test.path):
                    return test, found
                errors.append(f"{test.path} has no rows to test. Test a flat value instead.")
            except InputError as error:
                errors.append(str(error))
        raise InputError(f"--check: {errors[0]}")


def _doubts(report: Report) -> list[str]:
    places = [(f"For {g.name}: ", g.report) for g in report.groups if g.report] or [("", report)]
    return [
        f"{place}{doubt.message} "
        f"Add --accept {doubt.check} to test the model as it stands"
        + (f", or try: {doubt.remedy_line}" if doubt.remedy_line else ".")
        for place, answer in places
        for doubt in answer.standing_doubts
    ][:_MOST_NAMED]


@dataclass(frozen=True)
class Gate:
    """The outcome of all the checks: those that are false, and why any cannot be decided."""

    failures: list[str]
    undecided: list[str]

    @classmethod
    def of(cls, checks: Sequence[Check], report: Report) -> "Gate":
        """While a doubt stands, no check is either true or false."""
        failures, undecided = [], []
        for check in checks:
            test, found = check.reading(report)
            unordered = next((r.unordered for r in report.answers if r.unordered), "")
            if unordered and ".*." in test.path and not test.path.startswith(_SAME_EITHER_WAY):
                raise InputError(f"--check {test.path}: {unordered}")
            failure = test.failure(report, found)
            check.notes += test.notes(report, found)
            if cause := test.too_fine(report, found):
                undecided.append(cause)
            elif failure:
                failures.append(failure)
        doubts = _doubts(report) if checks else []
        return cls([], doubts) if doubts else cls(failures, undecided)

    @property
    def is_open(self) -> bool:
        """Whether every check holds."""
        return not (self.failures or self.undecided)

    @property
    def exit_code(self) -> int:
        """A check that is false decides the matter, whatever the others are."""
        return 1 if self.failures else 0 if self.is_open else NoAnswerError.exit_code
