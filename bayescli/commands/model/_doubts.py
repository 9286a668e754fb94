"""What is said of a written model whose draws, or whose fit to its rows, cannot be trusted."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np

from bayescli.commands.common.sampled import sampling_doubts
from bayescli.commands.model._remedies import Rewriter
from bayescli.core.language.observations import Observation
from bayescli.core.language.posterior import WrittenPosterior
from bayescli.core.language.residuals import WrittenResiduals
from bayescli.errors import InputError
from bayescli.inputs.language.binding import BoundModel
from bayescli.phrases import number, percent, quoted
from bayescli.report import Doubt

_OWN_CHANCES = (
    " Give each row a chance of its own, indexed by a column of names, or use "
    "`bayescli regress --family beta-binomial`."
)


def _of_noise(fit: WrittenResiduals, rewriter: Rewriter, seed: int) -> Doubt | None:
    """The first fault that shows, as the later checks would name it again."""
    law, statement = fit.seen.law, rewriter.bound.observed[rewriter.seen]
    name = f"statement {statement.source.number}"
    name = quoted(fit.seen.name, 30) if statement.left.columns else name
    if zeros := fit.zeros:
        message = (
            f"There are too many zeros: about {percent(zeros.share, 2)} of the values of {name} "
            "seem to be 0 come what may."
        )
        return Doubt("zeros", message, rewriter.overdispersed(True, zeros.overdispersed))
    if fit.dispersion.matters:
        message = (
            f"The values of {name} vary {number(fit.dispersion.inflation, 3)} times as much as the "
            "model allows."
        )
        message += _OWN_CHANCES if law.name == "binomial" else ""
        has_errors = law.name == "normal" and law.parts[0].arguments[1].width > 1
        check = "heterogeneity" if has_errors else "dispersion"
        return Doubt(check, message, rewriter.overdispersed())
    discrepancy = fit.discrepancy(np.random.default_rng([seed, 2]))
    if discrepancy and discrepancy.outlier is not None:
        message = (
            f"The model would hardly ever give a value of {name} as far out as "
            f"{number(discrepancy.outlier)}. Look for a recording error."
        )
        return Doubt(
            "shape", message, rewriter.heavy_tailed() or rewriter.with_other_family(fit.log_ratios)
        )
    if discrepancy:
        message = (
            f"The values of {name} lie much further from what the model expects than its own "
            "would. Widen a prior that is far from the data, or allow more scatter."
        )
        return Doubt(
            "shape", message, rewriter.with_other_family(fit.log_ratios) if fit.shape else None
        )
    if misfit := fit.shape:
        message = (
            f"The values of {name} do not follow its {law.name} distribution, which misplaces up "
            f"to {percent(misfit.size, 2)} of them. Try another, and compare loo by --diagnostics."
        )
        return Doubt("shape", message, rewriter.with_other_family(fit.log_ratios))
    return None


@np.errstate(all="ignore")
def _of_rows(
    bound: BoundModel, posterior: WrittenPosterior, seen: Observation, seed: int
) -> list[Doubt]:
    rewriter, found = Rewriter(bound, seen), list[Doubt]()
    with suppress(InputError):  # a continuous stand-in for a count has a density, but no residuals
        if scope := bound.scopes.get(seen):
            from bayescli.commands.model._patterns import checked_rows, pattern_doubts

            rows, places = checked_rows(scope.batch, posterior.model.dimension)
            fit = WrittenResiduals(posterior, seen.part(places))
            found += pattern_doubts(fit, rows, rewriter)
        else:
            fit = WrittenResiduals(posterior, seen)
        noise = _of_noise(fit, rewriter, seed)
        # What is wrong with the centre makes the noise's shape look wrong too.
        found += [noise] if noise and not (found and noise.check == "shape") else []
    return found


def doubts(bound: BoundModel, posterior: WrittenPosterior, seed: int) -> Iterator[Doubt]:
    if posterior.chains:
        yield from sampling_doubts(posterior.chains, posterior.divergences, posterior.trajectories)
    if posterior.more_modes:
        yield Doubt(
            "sampling",
            "The posterior has many separate modes, and the search has likely missed some. Tell "
            "them apart by the priors: narrow a range, order a mixture's parts, or fix a sign.",
        )
    for seen in bound.responses if posterior.model.unknowns else ():
        yield from _of_rows(bound, posterior, seen, seed)
