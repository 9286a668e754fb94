"""`--by` and `--cumulative`: an answer for each group of rows, or the rows up to each value."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from bayescli.analysis.column_order import appended
from bayescli.analysis.conclusions import conclusion_across_groups, conclusion_over_time
from bayescli.analysis.grouped_notes import GroupedNotes
from bayescli.analysis.overviews import across_groups, over_time
from bayescli.errors import BayesError, UsageError
from bayescli.inputs.sources import Sources
from bayescli.inputs.tables import Table
from bayescli.options.common import TableCommand
from bayescli.phrases import listed, quoted
from bayescli.progress import progress
from bayescli.report import Columns, Group, Report, Rows, input_names

_MOST_EXPLAINED = 12

Part = tuple[dict[str, str], Table]


def _by_columns(table: Table, typed: str | None) -> list[str]:
    if typed is None:
        return []
    names = [typed] if table.has(typed) else typed.split(",")
    return list(dict.fromkeys(table.column(name, "--by") for name in names))


def _groups(table: Table, by: Sequence[str]) -> Iterator[Part]:
    for label, group in table.groups(*by):
        yield dict(zip(by, label if by[1:] else [label], strict=True)), group


def _parts(table: Table, by: Sequence[str], time: str | None) -> Iterator[Part]:
    for labels, group in _groups(table, by) if by else [({}, table)]:
        if time is None:
            yield labels, group
            continue
        yield from ((labels | {time: until}, part) for until, part in group.cumulative(time))
        if by:
            table.notes += (f"{Group(labels, None).name}: {note}" for note in group.notes)


def _answers(
    answer: Callable[[Table], Report],
    parts: Sequence[Part],
    ready: dict[int, Report],
    grouped_notes: GroupedNotes,
) -> list[Group]:
    groups, failures = [], []
    with progress("Answering groups", len(parts)) as advance:
        for place, (labels, part) in enumerate(parts):
            try:
                report = ready.get(place) or answer(part)
            except UsageError:
                raise
            except BayesError as error:
                failures.append(error)
                groups.append(Group(labels, None, str(error)))
                grouped_notes.add_failure(groups[-1].label, str(error))
            else:
                groups.append(Group(labels, report))
                grouped_notes.add(groups[-1].label, [*part.notes, *report.notes])
            advance(1)
    if len(failures) == len(groups):
        raise failures[0]
    return groups


def _results(groups: Sequence[Group]) -> Rows:
    values = [group.report.values if group.report else {} for group in groups]
    named = input_names(groups[0].labels, {key for group_values in values for key in group_values})
    records = [
        {named[column]: label for column, label in group.labels.items()} | group_values
        for group, group_values in zip(groups, values, strict=True)
    ]
    return replace(Rows.of_records(records), named_by=list(named.values()))


def _stacked(tables: Sequence[tuple[Group, Rows]], options: TableCommand) -> Rows:
    """The groups' tables end to end. The group's columns come first only for people."""
    names = list(dict.fromkeys(key for _, rows in tables for key in rows.names))
    named = input_names(tables[0][0].labels, names)

    def chunks() -> Iterator[Columns]:
        for group, rows in tables:
            constants = dict.fromkeys(key for key in names if key not in rows.names)
            constants |= {named[column]: label for column, label in group.labels.items()}
            yield from rows.with_columns(constants).chunks()

    for_people = None
    if any(rows.for_people for _, rows in tables):
        for_people = _stacked([(group, rows.for_people or rows) for group, rows in tables], options)
    return Rows(
        appended(names, named.values(), options),
        chunks,
        shown=max(rows.shown for _, rows in tables),
        for_people=for_people,
        named_by=[*named.values(), *tables[0][1].naming],
        latest_shown=options.cumulative is not None,
    )


def _tables(groups: Sequence[Group], options: TableCommand) -> dict[str, Rows]:
    tables: dict[str, list[tuple[Group, Rows]]] = {}
    for group in groups:
        for name, rows in group.report.tables.items() if group.report else ():
            tables.setdefault(name, []).append((group, rows))
    stacked = {name: _stacked(each, options) for name, each in tables.items()}
    in_time = options.cumulative is not None
    return {"results": replace(_results(groups), latest_shown=in_time), **stacked}


def _shared_inputs(reports: Sequence[Report]) -> dict[str, Any]:
    first, *others = (report.inputs for report in reports)
    return {k: v for k, v in first.items() if all(other.get(k) == v for other in others)}


def _steps(groups: Sequence[Group]) -> list[str]:
    answered = [(group.name, group.report) for group in groups if group.report]
    shown = answered[:_MOST_EXPLAINED]
    steps = [f"{name}: {step}" for name, report in shown for step in report.steps()]
    return [*steps, "The others follow the same steps."] if answered[len(shown) :] else steps


def for_each_group(
    answer: Callable[[Sources], Report],
    options: TableCommand,
    sources: Sources,
    at_once: Callable[[Sequence[dict[str, str]]], dict[int, Report]],
) -> Report:
    """One report from the reports of all the groups. A group that fails gets an empty row.

    `at_once` is given the groups' labels, and answers any that it can more quickly.
    """
    if paths := [
        getattr(options, name) for name in ("save", "draws_file") if name in options.given
    ]:
        raise UsageError(
            f"Every answer would be saved to {listed(paths)}. "
            "Save one at a time, with --where in place of --by or --cumulative."
        )
    table = sources.table()
    by = _by_columns(table, options.by)
    time = None if options.cumulative is None else table.column(options.cumulative, "--cumulative")
    if time in by:
        raise UsageError(f"--by and --cumulative both name {quoted(time)}. Keep it in one of them.")
    parts = list(_parts(table, by, time))
    grouped_notes = GroupedNotes("/".join(parts[0][0]))
    ready = at_once([labels for labels, _ in parts])
    groups = _answers(lambda part: answer(sources.for_group(part)), parts, ready, grouped_notes)
    reports = [group.report for group in groups if group.report]

    title, inputs = reports[0].title, _shared_inputs(reports)
    if by:
        title += f", by {listed(by)}"
        inputs["by"] = by if by[1:] else by[0]
    if time is not None:
        title += f", up to each {time}"
        inputs["cumulative"] = time
    # Over time, the answers from all the rows matter most.
    latest = list({tuple(map(group.labels.get, by)): group for group in groups}.values())
    return Report(
        title=title,
        inputs=inputs,
        values={},
        tables=_tables(groups, options),
        main_table="results",
        meaning=conclusion_across_groups(groups)
        if time is None
        else conclusion_over_time(groups, latest, time),
        notes=grouped_notes.notes(foremost={group.label for group in latest}),
        steps=lambda: _steps(latest) if any(g.report for g in latest) else _steps(groups),
        figures=lambda: (
            across_groups(groups, title) if time is None else over_time(groups, time, options.level)
        ),
        groups=groups,
    )
