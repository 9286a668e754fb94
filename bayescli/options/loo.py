"""The options of `bayescli loo`."""

from bayescli.options.base import argument, one_of, option
from bayescli.options.common import Checked
from bayescli.options.reading import Timed
from bayescli.options.regress import FAMILY_NAMES, Regressing
from bayescli.options.selection import _is_formula
from bayescli.phrases import listed


class Loo(Checked, Timed, Regressing):
    """Compare models by how well they predict left-out rows.

        bayescli loo 'price ~ area' 'price ~ area + age' examples/houses.csv
        bayescli loo 'claims ~ age + region' examples/claims.csv \\
          --family poisson --family negative-binomial --exposure years

    Every formula is fitted under every family, as by regress, and on the same rows. An option that
    suits only some of the models goes to those. Higher is better, and a difference of less than
    two standard errors could go either way on other data.
    """

    formulas: tuple[str, ...] = argument(
        "FORMULA",
        "Like 'y ~ a + b'; a first bare y means 'y ~ .'.",
        repeatable=True,
        accepts=_is_formula,
    )
    family: tuple[str, ...] = option(
        "NAME",
        f"{listed(FAMILY_NAMES, 'or')}; the first if left out.",
        one_of(FAMILY_NAMES),
        choices=FAMILY_NAMES,
        repeatable=True,
    )
