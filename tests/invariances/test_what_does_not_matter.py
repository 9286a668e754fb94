"""Units, order, names and the way rows arrive change an answer only as they should."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
import pytest

from bayescli.core.models.families import FAMILIES as ALL_FAMILIES
from bayescli.options.catalog import COMMANDS
from tests.invariances.cases import CASES, FAMILIES, SAMPLED, study

ROWS = study(1, 60)
# These have no sample of rows to read. Those of `predict` are checked with each saved model.
WITHOUT_SAMPLES = ("bayes-rule", "diagnostic-test", "monty-hall", "posterior grid", "elicit")
WITHOUT_SAMPLES += ("sample", "plan proportions", "bayes-factor counts", "predict", "completions")
WITHOUT_SAMPLES += ("decide table", "decide rules", "decide estimate", "frequentist power")
WITHOUT_SAMPLES += ("compare benchmarks",)


@dataclass(frozen=True)
class Run:
    """Rows, how they arrive, and the factor by which the answer should differ from the first."""

    rows: pd.DataFrame
    factor: float = 1.0
    piped: bool = False
    weighted: bool = False


def shifted(run, case):
    return replace(run, rows=run.rows.assign(**{c: run.rows[c] + 2024 for c in case.shifts}))


def rescaled(run, case):
    factors = {column: 1e-3 if column == "x" else 250.0 for column in case.powers}
    rows = run.rows.assign(**{column: run.rows[column] * by for column, by in factors.items()})
    factor = np.prod([factors[column] ** power for column, power in case.powers.items()])
    return replace(run, rows=rows, factor=run.factor * factor)


def mirrored(run, case):
    if not case.mirrored:
        return run
    ends = {"y": 0, "clustered": 0, "ok": 1, "share": 1, "hits": 8, "grade": 3}
    rows = run.rows.assign(**{column: end - run.rows[column] for column, end in ends.items()})
    return replace(run, rows=rows, factor=run.factor * case.mirrored)


def renamed(run, case):
    names = {"A": "v9", "B": "v8"} if case.swapped else {"A": "v8", "B": "v9"}
    rows = run.rows.assign(arm=run.rows.arm.map(names))
    return replace(run, rows=rows, factor=run.factor * (case.swapped or 1))


def shuffled(run, case):
    return replace(run, rows=run.rows.sample(frac=1, random_state=2).iloc[:, ::-1])


def piped(run, case):
    return replace(run, piped=True)


def weighted(run, case):
    return replace(run, weighted=case.counted)


CHANGES = [shifted, rescaled, mirrored, renamed, shuffled, piped, weighted]


def answer(cli, case, run):
    """The estimate, and the width of its interval if it has one."""
    rows = run.rows
    if case.counted and not run.weighted:  # with copies apart, or they would look serial
        rows = rows.loc[rows.index.repeat(rows.weight)].sample(frac=1, random_state=1)
    text = (rows if run.weighted else rows.drop(columns="weight")).to_csv(index=False)
    with open("study.csv", "w") as file:
        file.write(text)
    line = f"{case.line} {'-' if run.piped else 'study.csv'} {'--weight weight' * run.weighted}"
    table, _, key = case.answer.rpartition(".")
    result = cli.json(line, text if run.piped else "")
    row = result[table][-1] if table else result
    has_interval = key in ("mean", "difference", "effect") and "lower" in row
    return row[key], row["upper"] - row["lower"] if has_interval else abs(row[key])


@pytest.mark.parametrize("case", CASES, ids=str)
def test_what_should_not_matter_does_not(cli, case):
    """All the changes are made at once. If that fails, each is tried alone to name the culprit."""
    estimate, width = answer(cli, case, Run(ROWS))

    def holds(changes):
        run = Run(ROWS)
        for change in changes:
            run = change(run, case)
        found = np.divide(answer(cli, case, run), [run.factor, abs(run.factor)])
        allowed = case.error * width * np.array([1, 2.5 if case.error == SAMPLED else 1])
        return (abs(found - [estimate, width]) <= allowed).all()

    assert width > 0
    assert holds(CHANGES), [change.__name__ for change in CHANGES if not holds([change])]


def test_every_command_and_family_has_a_case():
    covered = {name for name in COMMANDS for case in CASES if case.line.startswith(f"{name} ")}
    assert set(COMMANDS) - covered - set(WITHOUT_SAMPLES) == set()
    assert set(FAMILIES) == set(ALL_FAMILIES)
