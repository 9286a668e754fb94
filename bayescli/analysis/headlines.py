"""Which numbers of a result are its answer, to be followed over many groups or over time.

They are found by the names that all commands share, and each is called by its path for `--get`.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice

from bayescli.report import QUESTION_TABLES, Cell, Exp, Report, Rows, plain

Values = Mapping[str, Cell]

# The value that an interval belongs to. In a row with a `difference`, `mean` is an arm's own.
_CENTRES = ("difference", "mean", "estimate", "median", "effect")
_WEIGHTS = ("posterior", "probability", "weight", "inclusion", "expected_loss")
_CHANCES = ("p_above", "p_below", "p_rope", "p_better")
_MOST_ROWS = 8


@dataclass(frozen=True)
class Headline:
    """A number and its interval. NaN is undefined."""

    value: float = math.nan
    lower: float = math.nan
    upper: float = math.nan
    is_chance: bool = False  # the probability of a statement about an earlier estimate
    from_zero: bool = False  # 0 means no effect

    @property
    def has_interval(self) -> bool:
        return not (math.isnan(self.lower) or math.isnan(self.upper))


def _number(cell: Cell) -> float:
    value = plain(cell)
    return math.nan if value is None or isinstance(value, str) else float(value)


def _centre(values: Values, prefix: str) -> str | None:
    """The key whose interval is `{prefix}lower` to `{prefix}upper`."""
    keys = (prefix[:-1], f"{prefix}median", f"{prefix}mean") if prefix else _CENTRES
    return (
        next((key for key in keys if key in values), None) if f"{prefix}upper" in values else None
    )


def _with_intervals(values: Values, zero: bool = False) -> dict[str, Headline]:
    prefixes = [key.removesuffix("lower") for key in values if key.endswith("lower")]
    estimates = {}
    for prefix in [""] if "" in prefixes else prefixes:
        if key := _centre(values, prefix):
            value, lower, upper = (
                _number(values[k]) for k in (key, f"{prefix}lower", f"{prefix}upper")
            )
            from_zero = zero or key in ("difference", "effect")
            estimates[key] = Headline(value, lower, upper, from_zero=from_zero)
    chances = (key for key in _CHANCES if key in values and estimates)
    return estimates | {key: Headline(_number(values[key]), is_chance=True) for key in chances}


def _flat(values: Values) -> dict[str, Headline]:
    if "log_bf10" in values and "interpretation" in values:
        evidence = Headline(_number(values["log_bf10"]), from_zero=True)
        return {"log_bf10": evidence} | _with_intervals(values, zero=True)
    if "p_change" in values:
        return {"p_change": Headline(_number(values["p_change"]))}
    return _with_intervals(values)


def _first_number(values: Values) -> dict[str, Headline]:
    keys = [k for k, v in values.items() if isinstance(v, Exp) or type(plain(v)) in (int, float)]
    keys.sort(key=lambda key: isinstance(plain(values[key]), int))
    return {key: Headline(_number(values[key])) for key in keys[:1]}


def _named_rows(table: str, rows: Rows) -> Iterator[tuple[str, Values]]:
    named = [(str(record[rows.names[0]]), record) for record in islice(rows.records(), _MOST_ROWS)]
    for name, record in sorted(named, key=lambda item: item[0] == "Intercept"):
        yield f"{table}.{name}", record


def _in_tables(report: Report) -> dict[str, Headline]:
    names = dict.fromkeys([*QUESTION_TABLES, report.main_table, *report.tables])
    # A table with a row for each row of the input is not one answer.
    tables = {n: report.tables[n] for n in names if n in report.tables}
    tables = {name: rows for name, rows in tables.items() if rows.names[0] != "row"}
    for name, rows in tables.items():
        if "lower" in rows.names and any(key in rows.names for key in _CENTRES):
            zero = name in ("differences", "contrasts", "slopes", "coefficients")
            return {
                f"{path}.{key}": estimate
                for path, record in _named_rows(name, rows)
                for key, estimate in _with_intervals(
                    record, zero and not path.endswith(".Intercept")
                ).items()
            }
    for name, rows in tables.items():
        for key in (key for key in _WEIGHTS if key in rows.names):
            return {f"{p}.{key}": Headline(_number(r[key])) for p, r in _named_rows(name, rows)}
    return {}


def headlines(answers: Sequence[Report | Values | None]) -> dict[str, list[Headline]]:
    """Each quantity that the answers are about, the main one first, with its estimate in each."""

    def of(answer: Report | Values) -> dict[str, Headline]:
        if isinstance(answer, Report):
            return _flat(answer.values) or _in_tables(answer) or _first_number(answer.values)
        return _flat(answer) or _first_number(answer)

    found = [of(answer) if answer else {} for answer in answers]
    paths = dict.fromkeys(path for of_group in found for path in of_group)
    return {path: [of_group.get(path, Headline()) for of_group in found] for path in paths}
