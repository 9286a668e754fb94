"""`bayescli laplace poisson`."""

from bayescli.commands.laplace._fitting import laplace_report
from bayescli.inputs.sources import Sources
from bayescli.options.laplace import LaplacePoisson
from bayescli.report import Report


def run(options: LaplacePoisson, sources: Sources) -> Report:
    return laplace_report("poisson", options, sources, options.exposure, None)
