"""The greatest likelihood of each formula."""

from bayescli.commands.bic._likelihoods import Likelihoods
from bayescli.commands.common.candidates import Candidate, candidates, typed_formulas
from bayescli.core.criteria import gaussian_loglik
from bayescli.core.glm import fit_laplace
from bayescli.errors import NoAnswerError
from bayescli.inputs.tables import Table
from bayescli.options.selection import Bic
from bayescli.phrases import quoted

_INSTEAD = "Leave it out, or compare by `bayescli select`, whose priors keep the evidence finite."


def _gaussian(model: Candidate) -> tuple[float, int]:
    residual = model.least_squares.residual
    if not residual:
        raise NoAnswerError(f"It fits every row exactly, so its likelihood is infinite. {_INSTEAD}")
    return gaussian_loglik(residual, model.n), len(model.independent)


def _glm(model: Candidate) -> tuple[float, int]:
    try:
        return fit_laplace(model.glm, None).loglik, len(model.glm.names)
    except NoAnswerError:
        columns = model.independent
        if not 0 < len(columns) < len(model.glm.names):
            raise
        return fit_laplace(model.glm.subset(columns.tolist()), None).loglik, len(columns)


def _best_fit(model: Candidate, notes: list[str]) -> tuple[float, int]:
    """The log-likelihood and the number of parameters. As in R, a repeated column is not one."""
    gaussian = model.family == "gaussian"
    try:
        loglik, rank = _gaussian(model) if gaussian else _glm(model)
    except NoAnswerError as error:
        cause = str(error).rpartition(". ")[0]
        raise NoAnswerError(f"{quoted(model.name)} has no BIC. {cause}. {_INSTEAD}") from error
    if rank < len(model.design.column_names):
        repeated = model.collinear(model.dependence.groups)
        notes.append(f"In {quoted(model.name)}, {repeated}, which adds no parameter.")
    return loglik, rank + gaussian


def fitted(options: Bic, table: Table) -> Likelihoods:
    """Fit the formulas, holding the rows of only one at a time."""
    models = candidates(typed_formulas(options), options, table)
    names, inputs, values = (
        [model.name for model in models],
        models[0].asked(),
        models[0].positive(),
    )
    fits, notes = [], list[str]()
    while models:
        model = models.pop(0)
        fits.append(_best_fit(model, notes))
    loglik, parameters = zip(*fits, strict=True)
    counts = "its coefficients" + " and the noise's variance, as in R" * (
        model.family == "gaussian"
    )
    origin = f"each model is fitted to the same rows by maximum likelihood, and k counts {counts}"
    return Likelihoods(names, loglik, parameters, model.n, origin, inputs, values, notes)
