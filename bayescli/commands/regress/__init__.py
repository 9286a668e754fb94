"""`bayescli regress`."""

from bayescli.commands.common.linear_data import summarise
from bayescli.commands.regress._priors import Data
from bayescli.commands.regress._report import report
from bayescli.inputs.formulas import build_designs, parse_formula
from bayescli.inputs.sources import Sources
from bayescli.options.regress import Regress
from bayescli.report import Report


def run(options: Regress, sources: Sources) -> Report:
    options.refuse_foreign(options.prior)
    if options.prior != "lasso":
        options.forbid(
            "draws",
            "chains",
            "draws_file",
            when="without --prior lasso, the only one that is sampled",
        )
    formula = parse_formula(options.formula)
    table = sources.table()
    [design] = build_designs([formula], table)
    summary = summarise(design, table)
    if options.prior == "lasso":
        from bayescli.commands.regress import lasso

        return lasso.run(options, design, summary, table)
    return report(Data(design, summary, table), options, sources)
