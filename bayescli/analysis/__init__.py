"""The one wrapper around every command, which the command line and Python both call.

It adds `--by`, `--cumulative`, `--each`, `--robustness` and the handling of doubts.
"""

import re
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from types import ModuleType

from bayescli.analysis.doubts import with_doubts, with_verdict
from bayescli.analysis.robustness import with_robustness
from bayescli.errors import BayesError, InputError, NoAnswerError, UsageError
from bayescli.inputs.sources import Sources
from bayescli.options.base import flag
from bayescli.options.catalog import COMMANDS, name_of
from bayescli.options.common import Command, TableCommand
from bayescli.options.reading import Reading
from bayescli.report import Report

_MANY_GROUPS = 50
_LOST_ROWS = re.compile("^Dropped |with no value to test")


def sources_of(options: Command, stack: ExitStack, on_read: Callable[[str, str], None]) -> Sources:
    """What the call may read. They stay open until `stack` closes, since a report is lazy."""
    if not isinstance(options, TableCommand):
        return Sources(stack, on_read=on_read)
    return Sources(stack, options.file, options.read_settings(), on_read=on_read)


def _refuse_excess(options: Command) -> None:
    for name, (spec, _) in options.specs().items():
        if spec.at_most:
            value, bound = getattr(options, name), getattr(options, spec.at_most)
            if value is not None and bound is not None and value > bound:
                raise InputError(
                    f"{flag(name)} ({value}) is more than {flag(spec.at_most)} ({bound}). "
                    "Correct one of them, or swap the two."
                )


def _refuse_unused_table(options: Command, sources: Sources) -> None:
    if isinstance(options, TableCommand) and not sources.table_was_used:
        options.forbid("by", "cumulative", when="when every number is typed")
        if options.file is not None:
            raise UsageError(
                f"{options.file} would not be read, since every number is typed. "
                "Name a column, or leave the file out."
            )
        if not sources.any_table_was_read:
            options.forbid(*Reading.specs(), when="when no table is read")


def _answer(module: ModuleType, options: Command, sources: Sources) -> Report:
    columns = dict(options.amount_columns)
    for name, typed in columns.items():
        if options.specs()[name][0].from_column == "each":
            raise UsageError(
                f"{flag(name)} {typed} is not a number. To take it from a column of that name, "
                "add --each, since such values cannot be added up."
            )
    if columns:
        from bayescli.analysis.amounts import with_sums

        options = with_sums(options, columns, sources.table())
    _refuse_excess(options)
    report: Report = module.run(options, sources)
    _refuse_unused_table(options, sources)
    return _finished(report, options, sources.table_was_used)


def _finished(report: Report, options: Command, has_rows: bool) -> Report:
    report = with_doubts(report, options)
    report = with_robustness(report, options) if options.robustness else report
    is_checked = has_rows or options.checks_typed_data or report.doubts
    return with_verdict(report, options) if is_checked else report


def _groups_at_once(
    module: ModuleType, options: TableCommand, sources: Sources, groups: Sequence[dict[str, str]]
) -> dict[int, Report]:
    """Reports by place in `groups`, as far as a command's vectorised `each_group` gives them."""
    is_plain = options.amount_columns and options.cumulative is None and not options.robustness
    if not (hasattr(module, "each_group") and is_plain and len(groups) >= _MANY_GROUPS):
        return {}
    from bayescli.analysis.amounts import sums_by_group

    try:
        sums, dispersions = sums_by_group(options, sources.table(), groups)
        reports = module.each_group(options, sums, dispersions, sources)
    except BayesError:
        return {}  # going group by group finds those at fault, and answers the others
    return {place: _finished(report, options, True) for place, report in reports.items()}


def _report(module: ModuleType, options: Command, sources: Sources) -> Report:
    for name, (spec, _) in options.specs().items():
        if name in options.given:
            typed = (
                f"when the {name} are typed" if spec.kind == "argument" else f"with {flag(name)}"
            )
            options.forbid(*spec.excludes, when=typed)
    if "each" in options.given:
        from bayescli.analysis.each import for_each_row

        if not (columns := dict(options.amount_columns)):
            raise UsageError("--each needs a column's name in place of a count. See --help.")
        return for_each_row(module.run, getattr(module, "each", None), options, columns, sources)
    if isinstance(options, TableCommand) and (options.by, options.cumulative) != (None, None):
        from bayescli.analysis.by import for_each_group

        at_once = partial(_groups_at_once, module, options, sources)
        return for_each_group(partial(_answer, module, options), options, sources, at_once)
    return _answer(module, options, sources)


def _with_choice_of_rows(report: Report, options: Command) -> Report:
    """A result shows which rows it rests on."""
    chosen = {name: getattr(options, name) for name in ("where", "weight") if name in options.given}
    return replace(report, inputs=report.inputs | chosen)


def run(options: Command, sources: Sources) -> Report:
    """The report of the command that `options` are for."""
    try:
        report = _report(COMMANDS[name_of(options)].module(), options, sources)
    except NoAnswerError as error:
        # No notes are shown beside an error, and these may be its cause.
        dropped = (note for note in sources.notes if _LOST_ROWS.search(note))
        raise NoAnswerError(" ".join([str(error), *dropped])) from error
    return _with_choice_of_rows(report, options)
