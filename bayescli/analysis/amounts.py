"""Amounts, such as `--successes`, that name a column in place of a number."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bayescli.core._dispersion import Dispersion, DispersionTally
from bayescli.core.arrays import Array, floats
from bayescli.errors import InputError, UsageError
from bayescli.inputs.tables import Batch, Table
from bayescli.options._count_rows import CountRows
from bayescli.options.base import flag
from bayescli.options.common import Command
from bayescli.phrases import quoted


def real_columns(table: Table, columns: dict[str, str]) -> dict[str, str]:
    """The table's own name for the column of each amount."""
    return {name: table.column(typed, flag(name)) for name, typed in columns.items()}


def _parsed(options: Command, name: str, value: float) -> Any:
    """Pass a value through its option's own parser, so that both obey the same rules."""
    return options.specs()[name][0].parse(repr(float(value)).removesuffix(".0"))


def with_amounts(options: Command, amounts: dict[str, float]) -> Command:
    """The options as if these amounts had been typed."""
    return replace(options, **{name: _parsed(options, name, x) for name, x in amounts.items()})


def _refuse_unfit(options: Command, name: str, column: str, batch: Batch) -> None:
    """Every parser accepts a range, of whole numbers or of all, so three cells stand for all."""
    present = np.flatnonzero(~np.isnan(batch.numbers[column]))
    values = batch.numbers[column][present]
    for index in (values.argmin(), values.argmax(), (values % 1).argmax()) if values.size else ():
        try:
            _parsed(options, name, values[index])
        except InputError as error:
            place = f"{batch.where(int(present[index]))}, column {quoted(column)}"
            raise UsageError(f"{place}: {flag(name)} {error}") from error


def amounts_in(batch: Batch, options: Command, columns: dict[str, str]) -> dict[str, Array]:
    """Every amount for each row, checked. One that was typed holds for every row."""
    specs = {name: spec for name, (spec, _) in options.specs().items() if spec.from_column}
    typed = {name: value for name in specs if (value := getattr(options, name)) is not None}
    amounts = {name: np.full(batch.size, float(value)) for name, value in typed.items()}
    for name, column in columns.items():
        _refuse_unfit(options, name, column, batch)
        amounts[name] = batch.numbers[column]
    for name, values in amounts.items():
        bound = specs[name].at_most
        if bound in amounts and (over := np.flatnonzero(values > amounts[bound])).size:
            raise InputError(
                f"{batch.where(int(over[0]))}: {flag(name)} ({values[over[0]]:.0f}) is more than "
                f"{flag(bound)} ({amounts[bound][over[0]]:.0f}). Correct the row, or swap the two."
            )
    return amounts


def _counts_and_sizes(amounts: dict[str, Array]) -> dict[str, tuple[Array, Array]]:
    """Each count that has a rate of its own, with its trials or its exposure."""
    sized = {"successes": "trials", "heads": "flips", "events": "exposure"}
    pairs = {k: (amounts[k], amounts[n]) for k, n in sized.items() if {k, n} <= amounts.keys()}
    for right, wrong in (("tp", "fn"), ("tn", "fp")):
        if {right, wrong} <= amounts.keys():
            pairs[right] = amounts[right], amounts[right] + amounts[wrong]
    return pairs


def _tally(columns: Mapping[str, str]) -> DispersionTally:
    return DispersionTally(binomial=columns.keys().isdisjoint({"events", "exposure"}))


def with_sums(options: Command, columns: dict[str, str], table: Table) -> Command:
    """The options with each amount added up over the rows, and with the rows' dispersion."""
    specs = options.specs()
    columns = real_columns(table, columns)
    sums: dict[str, float] = {}
    tally = _tally(columns)
    for batch in table.batches(numbers=list(columns.values()), weighted=True):
        amounts = amounts_in(batch, options, columns)
        for name, values in amounts.items():
            if specs[name][0].from_column == "summed":
                sums[name] = sums.get(name, 0.0) + batch.total(values)
        if isinstance(options, CountRows):
            for name, (counts, sizes) in _counts_and_sizes(amounts).items():
                tally.add(counts, sizes, arms=[name], weights=batch.counts)
    found: dict[str, Any] = {"dispersion": tally.result()} if isinstance(options, CountRows) else {}
    return replace(with_amounts(options, sums), **found)


def sums_by_group(
    options: Command, table: Table, groups: Sequence[dict[str, str]]
) -> tuple[dict[str, Array], list[Dispersion]]:
    """As `with_sums`, for one rate in each group and in one pass. A missing amount gives NaN."""
    columns, by = real_columns(table, dict(options.amount_columns)), list(groups[0])
    places = {tuple(labels.values()): place for place, labels in enumerate(groups)}
    sums: dict[str, Array] = {}
    tally, numbers = _tally(columns), list(columns.values())
    for batch in table.batches(numbers=numbers, labels=by, drop_missing=False, weighted=True):
        labels = (np.array([*x.values, None])[x.codes] for x in map(batch.labels.__getitem__, by))
        group = np.array([places.get(key, -1) for key in zip(*labels, strict=True)])
        kept = group >= 0
        amounts = {name: x[kept] for name, x in amounts_in(batch, options, columns).items()}
        group, weights = group[kept], batch.weights[kept]
        for name, values in amounts.items():
            sums[name] = sums.get(name, 0) + floats(
                np.bincount(group, values * weights, len(groups))
            )
        for counts, sizes in _counts_and_sizes(amounts).values():
            tally.add(counts, sizes, group, range(len(groups)), weights)
    return sums, tally.by_arm(range(len(groups)))
