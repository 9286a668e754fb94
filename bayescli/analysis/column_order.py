"""Where the wrapper's own columns go, so that a new column always follows the existing ones."""

import re
from collections.abc import Iterable
from itertools import dropwhile

from bayescli.options.catalog import name_of
from bayescli.options.common import Command

# The names that commands gained after `robust` and the columns of `--by`, by how a command begins.
_LATER = {
    "": "dispersion|effect_(lower|median|upper)|odds_ratio(_lower|_upper)?|p_call_right"
    "|population_(lower|median|upper)|(prediction|probability|tau)_(lower|upper)",
    "posterior beta": "predictive_.*",
    "posterior gamma": "predictive_.*",
    "compare metrics": "p_best|log_bf10|sequential_.*",
}


def appended(names: Iterable[str], added: Iterable[str], options: Command) -> list[str]:
    """`added` after `names`, but ahead of any at their end that came in a later release."""
    names, command = list(names), name_of(options)
    later = re.compile("|".join(new for start, new in _LATER.items() if command.startswith(start)))
    earlier = len(list(dropwhile(later.fullmatch, reversed(names))))
    return [*names[:earlier], *added, *names[earlier:]]
