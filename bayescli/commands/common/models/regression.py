"""From the options of `regress` to a fitted model, by the engine that suits it."""

from collections.abc import Sequence

from bayescli.commands.common.models.exact import fit_exact
from bayescli.commands.common.models.fitted import Fitted
from bayescli.commands.common.models.linear_priors import Data
from bayescli.core.models.families import FAMILIES
from bayescli.core.models.families.gaussian import Gaussian
from bayescli.errors import UsageError
from bayescli.inputs.formulas import Formula
from bayescli.inputs.formulas.frame import Frame
from bayescli.inputs.formulas.framing import Response, build_frame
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
    if family.kind != "rank":
        options.forbid("levels", when=f"with --family {name}, which has no ordered labels")
    if family.kind == "class" and size is not None:
        options.forbid("positive", when="with --trials, as the response is then a count")
    elif family.kind != "class" and options.event is None and options.censored is None:
        options.forbid("positive", when=f"with --family {name}, unless there is an --event")
    return Response(family, size, options.positive, options.levels or (), options.censored)


def frame_of(
    formula: Formula,
    family: str,
    options: Regressing,
    sources: Sources,
    complete: Sequence[str] = (),
) -> Frame:
    """The frame of one formula under one family."""
    response = response_of(options, family)
    return build_frame(formula, response, sources.table(), dict(options.reference), complete)


def is_linear(frame: Frame) -> bool:
    """Whether the model is a plain linear one, which has priors and a default of its own."""
    return frame.family is Gaussian and not (frame.factors or frame.curves or frame.size)


def fit_regression(frame: Frame, options: Regressing, sources: Sources) -> Fitted:
    """In closed form where there is one, and else by sampling."""
    closed = options.prior_name != "weak" and not (options.named_priors or options.prior_only)
    if not (is_linear(frame) and closed):
        from bayescli.commands.common.models.sampled import fit_sampled

        return fit_sampled(frame, options, sources, is_linear(frame))
    options.refuse_foreign(options.prior_name)
    if options.prior_name == "lasso":
        from bayescli.commands.common.models.lasso import fit_lasso_model

        return fit_lasso_model(Data(frame, sources.table()), options)
    unused = ("chains",) if options.uses_draws else ("draws", "chains")
    options.forbid(*unused, when="here, as this posterior is exact and nothing is sampled")
    return fit_exact(Data(frame, sources.table()), options, sources)
