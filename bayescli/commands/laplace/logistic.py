"""`bayescli laplace logistic`."""

from bayescli.commands.laplace._fitting import laplace_report
from bayescli.inputs.sources import Sources
from bayescli.options.laplace import LaplaceLogistic
from bayescli.report import Report


def run(options: LaplaceLogistic, sources: Sources) -> Report:
    return laplace_report("logistic", options, sources, options.trials, options.positive)
