"""Whether a written model takes its table from standard input, which a calculator leaves alone."""

import os
import stat
import sys
from collections.abc import Sequence
from functools import cache

from bayescli.errors import InputError, UsageError
from bayescli.inputs.language.binding import BoundModel
from bayescli.inputs.language.names import needs_table, possible_columns
from bayescli.inputs.language.parser import Statement
from bayescli.inputs.sources import Sources
from bayescli.options.model import ModelCommand
from bayescli.phrases import listed, quoted


def _is_redirected() -> bool:
    """Whether standard input is a pipe or a file. A terminal and /dev/null are devices."""
    if sys.stdin is None:
        return False
    try:
        return not stat.S_ISCHR(os.fstat(sys.stdin.fileno()).st_mode)
    except (OSError, ValueError):  # a stream in memory has no descriptor
        return not sys.stdin.closed


def bound_model(
    statements: Sequence[Statement], options: ModelCommand, sources: Sources
) -> BoundModel:
    """The model with its table, if it has one."""
    labels_of = cache(lambda column: sources.whole_table().levels(column))
    if options.no_data:
        if sources.has_table:
            raise UsageError("--no-data means that there is no table, but one is given. Drop one.")
        return BoundModel(statements, None, labels_of)
    if sources.has_table:
        return BoundModel(statements, sources.table(), labels_of)
    wants_data = bool(options.evidence or options.laplace or options.where or options.weight)
    is_needed = needs_table(statements, wants_data=wants_data)
    names = listed(map(quoted, possible_columns(statements)), "or", 4)
    may_read = sources.may_read_stdin and options.text != "@-"
    if not ((is_needed or names) and may_read and _is_redirected()):
        return BoundModel(statements, None, labels_of)
    advice = f"Standard input was read, as {names} could be a column. " if names else ""
    advice += "If there are no data, add --no-data."
    try:
        table = sources.table()
    except InputError as error:
        try:
            BoundModel(statements, None, labels_of)
        except InputError as without:  # as for a mistyped name, which --no-data would not mend
            raise UsageError(f"{without} Also, {error}") from error
        raise UsageError(f"{error} {advice}") from error
    return BoundModel(statements, table, labels_of, advice if not is_needed else "")
