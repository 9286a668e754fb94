"""`bayescli posterior grid`."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

from bayescli.commands.common.other_priors import BETA_REFERENCES, RATE_REFERENCES
from bayescli.commands.posterior._data import Observed, binomial, normal, poisson
from bayescli.commands.posterior._shared import posterior_report
from bayescli.core.conjugate import Improper
from bayescli.inputs.distributions import read_one_parameter
from bayescli.inputs.priors import beta_prior, gamma_prior, normal_prior
from bayescli.inputs.sources import Sources
from bayescli.options.posterior import PosteriorGrid
from bayescli.phrases import number
from bayescli.report import Report

_FAMILY_OPTIONS = {
    "binomial": ("successes", "trials", "positive"),
    "poisson": ("events", "exposure", "durations"),
    "normal": ("mean", "n", "sd", "sigma"),
}
_FAMILIES: dict[str, tuple[Callable[..., Observed], Mapping[str, Any]]] = {  # and other priors
    "binomial": (binomial, BETA_REFERENCES),
    "poisson": (poisson, RATE_REFERENCES),
    "normal": (normal, {"flat": Improper("uniform")}),
}


def _prior(options: PosteriorGrid, sources: Sources) -> Any:
    if options.prior.lower() not in ("uniform", "jeffreys"):
        return read_one_parameter(options.prior, "--prior", sources)
    if options.family == "poisson":
        return gamma_prior(options.prior, sources, options.durations)
    return (beta_prior if options.family == "binomial" else normal_prior)(options.prior, sources)


def _update_step(posterior: Any) -> str:
    lower, upper = map(number, posterior.support)
    return f"integrated from {lower} to {upper}, and divided by that integral."


def run(options: PosteriorGrid, sources: Sources) -> Report:
    prior = _prior(options, sources)
    for family, names in _FAMILY_OPTIONS.items():
        if family != options.family:
            options.forbid(*names, when=f"with --family {options.family}")
    read, references = _FAMILIES[options.family]
    observed = read(options, sources)
    observed = replace(observed, inputs={"family": options.family, **observed.inputs})
    return posterior_report(observed, prior, references, _update_step, options, numerically=True)
