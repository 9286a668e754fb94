"""`--by`: an answer for every group of rows."""

from collections.abc import Callable, Iterator
from typing import Any

from bayescli.cli.repeats import Remarks, overview
from bayescli.errors import BayesError, UsageError
from bayescli.inputs.sources import Sources
from bayescli.phrases import counted
from bayescli.report import Columns, Report, Rows, input_names

_MOST_EXPLAINED = 12


def _stacked(name: str, reports: dict[str, Report], column: str) -> Rows:
    """The groups' tables of one name, end to end, with the group in a last column."""
    tables = {label: r.tables[name] for label, r in reports.items() if name in r.tables}
    names = list(dict.fromkeys(key for rows in tables.values() for key in rows.names))
    group_column = input_names([column], names)[column]

    def chunks() -> Iterator[Columns]:
        for label, rows in tables.items():
            for chunk in rows.chunks():
                size = len(chunk[rows.names[0]])
                cells = {key: chunk.get(key, [None] * size) for key in names}
                yield {**cells, group_column: [label] * size}

    return Rows([*names, group_column], chunks, max(rows.shown for rows in tables.values()))


def _shared_inputs(reports: dict[str, Report]) -> dict[str, Any]:
    first, *others = (report.inputs for report in reports.values())
    return {k: v for k, v in first.items() if all(other.get(k) == v for other in others)}


def _steps(reports: dict[str, Report], column: str) -> list[str]:
    shown = list(reports.items())[:_MOST_EXPLAINED]
    steps = [f"{column} {label}: {step}" for label, report in shown for step in report.steps()]
    return steps + ["The other groups follow the same steps."] * (len(reports) > len(shown))


def for_each_group(answer: Callable[[Sources], Report], by: str, sources: Sources) -> Report:
    """One report from the reports of all the groups. A group that fails gets an empty row."""
    table = sources.table()
    column = table.column(by, "--by")
    reports: dict[str, Report] = {}
    failures: dict[str, BayesError] = {}
    labels, remarks = [], Remarks(column)
    for label, group in table.groups(column):
        labels.append(label)
        try:
            reports[label] = answer(sources.for_group(group))
        except UsageError:
            raise
        except BayesError as error:
            failures[label] = error
            remarks.add(label, [f"No answer. {error}"])
        else:
            remarks.add(label, [*group.notes, *reports[label].notes])
            if reports[label].files:
                raise UsageError("--by would save every group to one file. Save them one by one.")
    if not reports:
        raise next(iter(failures.values()))

    keys = list(dict.fromkeys(key for report in reports.values() for key in report.values))
    first_column = input_names([column], keys)[column]
    results = Rows.of_records(
        [{first_column: g, **(reports[g].values if g in reports else {})} for g in labels]
    )
    names = dict.fromkeys(name for report in reports.values() for name in report.tables)
    label, first = next(iter(reports.items()))
    return Report(
        title=f"{first.title}, by {column}",
        inputs=_shared_inputs(reports) | {"by": column},
        values={},
        tables={"results": results} | {name: _stacked(name, reports, column) for name in names},
        main_table="results",
        meaning=f"{counted(len(reports), 'group')} answered. For {label}: {first.meaning}",
        notes=remarks.notes(),
        steps=lambda: _steps(reports, column),
        figures=lambda: overview(results, keys, first.title),
    )
