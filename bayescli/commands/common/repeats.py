"""The doubt of `rank` and `hierarchical beta` about adding up the rows that share a name."""

from bayescli.commands.common.doubts import Refit, in_formula
from bayescli.core.arrays import Array, Indices
from bayescli.core.checks.repeats import count_dispersion
from bayescli.phrases import number
from bayescli.report import Doubt


def dispersion_doubts(
    successes: Array, trials: Array, codes: Indices, column: str, group: str
) -> list[Doubt]:
    """`column` holds the successes, and `group` the names."""
    dispersion = count_dispersion(successes, trials, codes)
    if not dispersion.matters:
        return []
    message = (
        f"Rows with the same name vary {number(dispersion.inflation, 2)} times as much as "
        "independent trials would, so adding them up overstates the certainty."
    )
    refit = Refit.plain(f"{in_formula(column)} ~ (1|{in_formula(group)})", "beta-binomial")
    return [refit.setting(effect=group).doubt("dispersion", message)]
