"""The greatest likelihood of each formula."""

from bayescli.commands.bic._likelihoods import Likelihoods
from bayescli.commands.common.candidates import (
    Candidate,
    Judgement,
    candidates,
    fullest,
    typed_formulas,
)
from bayescli.core.selection.likelihood import linear_maximum, maximum_likelihood
from bayescli.errors import NoAnswerError
from bayescli.inputs.tables import Table
from bayescli.options.selection import Bic
from bayescli.phrases import quoted


def _best_fit(model: Candidate, notes: list[str]) -> tuple[float, int]:
    """The log-likelihood and the number of parameters. As in R, a repeated column is not one."""
    gaussian = model.family == "gaussian"
    try:
        if gaussian:
            loglik, rank = linear_maximum(model.summary, model.dependence)
        else:
            best = maximum_likelihood(model.model)
            loglik, rank = best.loglik, len(best.names)
    except NoAnswerError as error:
        raise NoAnswerError(
            f"{quoted(model.name)} has no BIC. {error} `bayescli select` compares models under "
            "priors that keep the evidence finite."
        ) from error
    if rank < len(model.design.column_names):
        repeated = model.collinear(model.dependence.groups)
        notes.append(f"In {quoted(model.name)}, {repeated}, which adds no parameter.")
    return loglik, rank + gaussian


def fitted(options: Bic, table: Table) -> tuple[Likelihoods, list[Judgement]]:
    """Fit the formulas, holding the rows of one at a time. The fullest are checked."""
    models = candidates(typed_formulas(options), options, table)
    names, judged = [model.name for model in models], fullest(models)
    inputs, values = models[0].asked(), models[0].positive()
    fits, notes, judgements = [], list[str](), []
    while models:
        model = models.pop(0)
        fits.append(_best_fit(model, notes))
        if model.name in judged:
            judgements.append(model.judgement)
    loglik, parameters = zip(*fits, strict=True)
    origin = "each model is fitted to the same rows by maximum likelihood, and k counts its "
    gaussian = model.family == "gaussian"
    origin += "coefficients and the noise's variance, as in R" if gaussian else "coefficients"
    found = Likelihoods(names, loglik, parameters, model.n, origin, inputs, values, notes)
    return found, judgements
