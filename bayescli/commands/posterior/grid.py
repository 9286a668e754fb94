"""`bayescli posterior grid`."""

from dataclasses import replace
from typing import Any

from bayescli.commands.common.dispersion import with_one_rate_checked
from bayescli.commands.common.observations import normal_sample
from bayescli.commands.common.other_priors import BETA_REFERENCES, RATE_REFERENCES
from bayescli.commands.posterior import _data
from bayescli.commands.posterior._shared import analysis_of, posterior_report, sample_doubts
from bayescli.core.conjugate import Improper, OneParameterData
from bayescli.core.nonconjugate import update_numerically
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
_REFERENCES: dict[str, Any] = {
    "binomial": BETA_REFERENCES,
    "poisson": RATE_REFERENCES,
    "normal": {"flat": Improper("uniform")},
}


def _observed(options: PosteriorGrid, sources: Sources) -> _data.Observed[OneParameterData]:
    for family, names in _FAMILY_OPTIONS.items():
        if family != options.family:
            options.forbid(*names, when=f"with --family {options.family}")
    if options.family == "binomial":
        return _data.binomial(options, sources)
    if options.family == "poisson":
        return _data.poisson(options, sources)
    sample = normal_sample(options, sources)
    doubts = sample_doubts(sample, options.sigma)
    if options.sigma is None:
        return replace(_data.unknown_sigma(*sample[:3]), doubts=doubts)
    return replace(_data.known_sigma(*sample[:3], options.sigma), doubts=doubts)


def _prior(options: PosteriorGrid, sources: Sources) -> Any:
    if options.prior.lower() not in ("uniform", "jeffreys"):
        return read_one_parameter(options.prior, "--prior", sources)
    if options.family == "poisson":
        return gamma_prior(options.prior, sources, options.durations)
    return (beta_prior if options.family == "binomial" else normal_prior)(options.prior, sources)


def run(options: PosteriorGrid, sources: Sources) -> Report:
    prior = _prior(options, sources)
    observed = _observed(options, sources)

    def update_step(posterior: Any) -> str:
        lower, upper = map(number, posterior.support)
        return f"integrated from {lower} to {upper}, and divided by that integral."

    analysis = analysis_of(observed, prior, _REFERENCES[options.family], update_step)
    analysis.data = {"family": options.family, **analysis.data}
    analysis.update = lambda any_prior: update_numerically(observed.data, any_prior)
    analysis.closed_form = False
    report = replace(posterior_report(analysis, options), doubts=observed.doubts)
    return with_one_rate_checked(report, observed.dispersion, options, observed.column)
