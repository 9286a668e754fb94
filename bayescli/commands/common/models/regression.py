"""From the options of `regress` to a fitted model, by the engine that suits it."""

from bayescli.commands.common.models.fitted import Fitted
from bayescli.commands.common.models.linear import fit_linear
from bayescli.core.models.families import FAMILIES
from bayescli.core.models.families.gaussian import Gaussian
from bayescli.errors import UsageError
from bayescli.inputs.formulas.building import Response
from bayescli.inputs.formulas.frame import Frame
from bayescli.inputs.formulas.reduced import RegressionRows
from bayescli.inputs.sources import Sources
from bayescli.options.regress import Regressing
from bayescli.phrases import listed

# Each option for a second column, and what a family must take to accept it.
COMPANIONS = {name: name for name in ("trials", "exposure", "se", "event")} | {"censored": "event"}


def response_of(options: Regressing, name: str) -> Response:
    """What the options say of a response of this family. Another family's options are refused."""
    family = FAMILIES[name]
    for other, taken in COMPANIONS.items():
        if taken != family.takes and other in options.given:
            takers = [name for name, each in FAMILIES.items() if each.takes == taken]
            raise UsageError(
                f"--{other} cannot be used with --family {name}. It goes with --family "
                f"{listed(takers, 'or')}."
            )
    size = getattr(options, family.takes) if family.takes else None
    if family.takes == "trials" and family.auxiliaries and size is None:
        raise options.missing(
            "trials",
            remedy=f"Name them, or use logistic: {name} needs several in a row.",
        )
    if not family.has_baseline:
        options.forbid("entry", when=f"with --family {name}, but only with cox")
    if not family.labelled:
        options.forbid("levels", when=f"with --family {name}, which has no ordered labels")
    if family.takes == "trials" and size is not None:
        options.forbid("positive", when="with --trials, as the response is then a count")
    elif family.takes != "trials" and options.event is None and options.censored is None:
        options.forbid("positive", when=f"with --family {name}, unless there is an --event")
    return Response(
        family, size, options.positive, options.levels or (), options.censored, options.entry
    )


def fills_empty_cells(options: Regressing) -> bool:
    """Whether the user chose a prior that says what an interaction's empty cells hold."""
    chosen = options.typed_prior in ("ridge", "lasso", "normal")
    return chosen or options.prior_only or bool(options.named_priors)


def is_linear(frame: Frame) -> bool:
    """Whether the model is a plain linear one, which has priors and a default of its own."""
    return type(frame.family) is Gaussian and not (frame.readers or frame.further)


def fit_regression(frame: Frame, options: Regressing, sources: Sources) -> Fitted:
    """In closed form where there is one, and else by sampling."""
    closed = options.prior_name != "weak" and not (options.named_priors or options.prior_only)
    if not (is_linear(frame) and closed):
        from bayescli.commands.common.models.sampled import fit_sampled

        return fit_sampled(frame, options, sources, is_linear(frame))
    options.refuse_foreign(options.prior_name)
    if options.prior_name != "lasso":
        unused = ("chains",) if options.uses_draws else ("draws", "chains")
        options.forbid(*unused, when="here, as this posterior is exact and nothing is sampled")
    return fit_linear(RegressionRows(frame, sources.table()), options, sources)
