"""`bayescli laplace probit`."""

from bayescli.commands.laplace._fitting import laplace_report
from bayescli.inputs.sources import Sources
from bayescli.options.laplace import LaplaceProbit
from bayescli.report import Report


def run(options: LaplaceProbit, sources: Sources) -> Report:
    return laplace_report("probit", options, sources, options.trials, options.positive)
