"""`bayescli bic`."""

from collections.abc import Iterable, Sequence
from dataclasses import asdict

import numpy as np

from bayescli.core.criteria import information_criteria
from bayescli.errors import NoAnswerError
from bayescli.figures import Bars
from bayescli.inputs.sources import Sources
from bayescli.options.selection import Bic
from bayescli.phrases import counted, listed, number, percent, quoted
from bayescli.report import Cells, Report, Rows

_ROWS_PER_PARAMETER = 3


def _each(values: Iterable[float]) -> str:
    return listed((number(value, 6) for value in values), most=8)


def _report(
    names: Sequence[str], loglik: Sequence[float], parameters: Sequence[float], n: int, origin: str
) -> Report:
    """From each model's greatest log-likelihood. `origin` is a clause on where those come from."""
    criteria = information_criteria(loglik, parameters, n)
    best, *others = np.argsort(criteria.delta_bic, kind="stable")
    name = quoted(names[best])
    meaning = f"{name} has a BIC of {number(criteria.bic[best])}, which only a rival gives meaning."
    if others:
        meaning = (
            f"{name} has the lowest BIC, by {number(criteria.delta_bic[others[0]])}, and about "
            f"{percent(criteria.probability[best])} of the probability among these models."
        )
    steps = [
        f"Likelihood: the greatest log-likelihoods are {_each(loglik)}, with k = "
        f"{_each(parameters)} parameters; {origin}.",
        f"Penalty: BIC = -2 loglik + k ln n, with ln {n} = {number(np.log(n), 6)}. "
        f"For {name} that is -2 * {number(loglik[best], 6)} + "
        f"{number(parameters[best])} * {number(np.log(n), 6)} = "
        f"{number(criteria.bic[best], 6)}. Lower is better. AIC charges 2 in place of ln n.",
        "Conventions: some books give BIC the other sign and no factor of two, as loglik - (k/2) "
        f"ln n, so that higher is better. That is the column score ({_each(criteria.score)}), and "
        "it approximates the log evidence.",
        "Prior: every model is equally likely beforehand. On the coefficients, BIC acts like a "
        "prior worth one observation, and is close to its evidence only when n is large.",
        f"Posterior: each probability is proportional to exp(-delta_bic / 2), which gives "
        f"{listed(map(number, criteria.probability), most=8)}. {meaning}",
    ]
    too_few = (
        "BIC is a large-sample rule, but here is a model with "
        f"{counted(max(parameters), 'parameter')} for {counted(n, 'observation')}. "
        "`bayescli select` weighs the evidence itself."
    )
    columns: dict[str, Cells] = {"model": names, "loglik": loglik, "parameters": parameters}
    return Report(
        title="Models by the Bayesian information criterion",
        inputs={},
        values={"best": names[best], "n": n},
        tables={"models": Rows.of(columns | asdict(criteria))},
        main_table="models",
        meaning=meaning,
        notes=[too_few] if n < _ROWS_PER_PARAMETER * max(parameters) else [],
        steps=lambda: steps,
        figures=lambda: [
            Bars("Model probabilities, from BIC", "probability", names, criteria.probability)
        ],
    )


def _typed(options: Bic) -> Report:
    """From --loglik, --parameters and --n."""
    if options.loglik is None or options.parameters is None or options.n is None:
        remedy = "Give all of --loglik, --parameters and --n, or formulas like 'y ~ a + b'."
        raise options.missing("loglik", "parameters", "n", remedy=remedy)
    options.forbid("family", "positive", "trials", "exposure", when="with --loglik")
    loglik, given = options.loglik, options.parameters
    named = loglik.names is None and len(given.values) == len(loglik.values)
    names = (given if named else loglik).names_or("M")
    parameters = [int(k) if k.is_integer() else k for k in given.in_order_of(names, "--parameters")]
    origin = "these were typed, and must all be of the same observations"
    report = _report(names, loglik.values, parameters, options.n, origin)
    report.inputs = {"loglik": list(loglik.values), "parameters": parameters}
    if all(value > 0 for value in loglik.values):
        note = (
            "Every log-likelihood is positive, which only a density on a fine scale gives. If "
            "these are deviances or negative log-likelihoods, the ranking is wrong."
        )
        report.notes.insert(0, note)
    return report


def _fitted(options: Bic, sources: Sources) -> Report:
    """Fit the formulas, holding the rows of one at a time. The maximal ones are checked."""
    from bayescli.commands.common import candidates

    options.forbid("loglik", "parameters", "n", when="with a formula")
    table = sources.table()
    models = candidates.candidates(candidates.typed_formulas(options), options, table)
    names, judged = [model.name for model in models], candidates.maximal_models(models)
    fits, notes, judgements, gaussian = [], [], [], options.family == "gaussian"
    while models:
        model = models.pop(0)
        try:
            best, rank = model.maximum
        except NoAnswerError as error:
            raise NoAnswerError(
                f"{quoted(model.name)} has no BIC. {error} `bayescli select` compares models under "
                "priors that keep the evidence finite."
            ) from error
        if rank < len(model.design.column_names):
            repeated = model.collinear(model.dependence.groups)
            notes.append(f"In {quoted(model.name)}, {repeated}, which adds no parameter.")
        fits.append((best, rank + gaussian))
        if model.name in judged:
            judgements.append(model.judgement)
    origin = "each model is fitted to the same rows by maximum likelihood, and k counts its "
    origin += "coefficients and the noise's variance, as in R" if gaussian else "coefficients"
    loglik, parameters = zip(*fits, strict=True)
    report = _report(names, loglik, parameters, model.n, origin)
    report.inputs, report.notes = model.asked(), notes + report.notes
    report.values |= model.positive()
    return candidates.with_fewest_doubts(report, judgements)


def run(options: Bic, sources: Sources) -> Report:
    return _fitted(options, sources) if options.formulas else _typed(options)
