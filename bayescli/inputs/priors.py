"""The conjugate priors that each kind of data accepts, with `uniform` and `jeffreys`."""

from collections.abc import Sequence
from typing import Any

from bayescli.core.conjugate import Improper
from bayescli.core.distributions import (
    Beta,
    Dirichlet,
    Gamma,
    JointMixture,
    Mixture,
    Normal,
    NormalInverseGamma,
    Uniform,
)
from bayescli.errors import UsageError
from bayescli.inputs.distributions import components, read_distribution, stored_result
from bayescli.inputs.sources import Sources
from bayescli.phrases import listed, quoted

_GRID = "`bayescli posterior grid` takes any prior"


def _conjugate(text: str, flag: str, sources: Sources, family: type, wanted: str) -> Any:
    prior = read_distribution(text, flag, sources)
    if family is Beta and isinstance(prior, Uniform) and prior.support == (0, 1):
        return Beta(1, 1)
    if not all(isinstance(part, family) for part in components(prior)):
        raise UsageError(f"{flag}: {quoted(str(prior))} does not suit these data. Use {wanted}.")
    return prior


def beta_prior(text: str, sources: Sources, flag: str = "--prior") -> Beta | Mixture:
    """A prior for a proportion."""
    named = {"uniform": Beta(1, 1), "jeffreys": Beta(0.5, 0.5)}
    wanted = f"uniform, jeffreys, beta(a,b) or a mixture of betas; {_GRID}"
    return named.get(text.lower()) or _conjugate(text, flag, sources, Beta, wanted)


def gamma_prior(text: str, sources: Sources, durations: bool = False) -> Gamma | Mixture | Improper:
    """A prior for a rate. Jeffreys' rule gives one prior for counts and another for durations."""
    named = {
        "uniform": Improper("uniform"),
        "jeffreys": Improper("jeffreys", -1 if durations else -0.5),
    }
    wanted = f"uniform, jeffreys, gamma(shape,rate) or a mixture of gammas; {_GRID}"
    return named.get(text.lower()) or _conjugate(text, "--prior", sources, Gamma, wanted)


def normal_prior(text: str, sources: Sources) -> Normal | Mixture | Improper:
    """A prior for a mean, when the population's standard deviation is known."""
    named = dict.fromkeys(("uniform", "jeffreys", "flat"), Improper("uniform"))
    wanted = f"uniform, normal(mean,sd) or a mixture of normals when --sigma is given; {_GRID}"
    return named.get(text.lower()) or _conjugate(text, "--prior", sources, Normal, wanted)


def nig_prior(text: str, sources: Sources) -> NormalInverseGamma | JointMixture[Any] | Improper:
    """A prior for a mean and a variance."""
    named = dict.fromkeys(("uniform", "jeffreys", "flat"), Improper("jeffreys", -1))
    wanted = "jeffreys or nig(mean,kappa,shape,scale), or give --sigma for a normal prior"
    return named.get(text.lower()) or _conjugate(
        text, "--prior", sources, NormalInverseGamma, wanted
    )


def stored_categories(
    text: str, sources: Sources, names: Sequence[str], flag: str = "--prior"
) -> list[str]:
    """The categories of an earlier result, which must include `names`. Empty if unnamed."""
    rows = stored_result(text, flag, sources).get("categories")
    rows = [row for row in rows if isinstance(row, dict)] if isinstance(rows, list) else []
    stored = list(dict.fromkeys(str(row.get("category")) for row in rows))
    known = set(stored)
    if known.isdisjoint(names) and stored == [str(place + 1) for place in range(len(stored))]:
        return []
    if new := [name for name in names if name not in known]:
        raise UsageError(
            f"{flag} has no category {quoted(new[0])}, only {listed(map(quoted, stored), most=8)}. "
            "Use the same names, or rerun the earlier result with a count of 0 for each new one."
        )
    return stored


def dirichlet_prior(
    text: str, sources: Sources, categories: int, names: Sequence[str], flag: str = "--prior"
) -> Dirichlet | JointMixture[Dirichlet]:
    """A prior for so many shares. An earlier result is put in the order of `names`, if any."""
    if alpha := {"uniform": 1.0, "jeffreys": 0.5}.get(text.lower()):
        return Dirichlet([alpha] * categories)
    stored = stored_categories(text, sources, names, flag)
    wanted = "uniform, jeffreys, dirichlet(a1,a2,...) or a mixture of those"
    prior: Dirichlet | JointMixture[Dirichlet] = _conjugate(text, flag, sources, Dirichlet, wanted)
    size = len((prior if isinstance(prior, Dirichlet) else prior.components[0]).alphas)
    if size != categories:
        raise UsageError(
            f"{flag} has {size} categories, but the data have {categories}. Give one number each."
        )
    if len(stored) != size or not names:
        return prior
    place = {name: place for place, name in enumerate(stored)}
    order = [place[name] for name in names]
    if isinstance(prior, Dirichlet):
        return Dirichlet(prior.alphas[order])
    return JointMixture(prior.weights, [Dirichlet(part.alphas[order]) for part in prior.components])
