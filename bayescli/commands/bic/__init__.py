"""`bayescli bic`."""

from dataclasses import asdict

import numpy as np

from bayescli.commands.bic._likelihoods import Likelihoods, typed
from bayescli.core.criteria import Criteria, information_criteria
from bayescli.figures import Bars
from bayescli.inputs.sources import Sources
from bayescli.options.selection import Bic
from bayescli.phrases import counted, listed, number, percent, quoted
from bayescli.report import Cells, Report, Rows

_ROWS_PER_PARAMETER = 3


def _meaning(models: Likelihoods, criteria: Criteria) -> str:
    best, *others = np.argsort(criteria.delta_bic, kind="stable")
    name = quoted(models.names[best])
    if not others:
        return (
            f"{name} has a BIC of {number(criteria.bic[best])}, which only a rival gives meaning."
        )
    return (
        f"{name} has the lowest BIC, by {number(criteria.delta_bic[others[0]])}, and about "
        f"{percent(criteria.probability[best])} of the probability among these models."
    )


def _steps(models: Likelihoods, criteria: Criteria) -> list[str]:
    def each(values: object) -> str:
        return listed((number(value, 6) for value in np.asarray(values)), most=8)

    best = int(criteria.delta_bic.argmin())
    return [
        f"Likelihood: the greatest log-likelihoods are {each(models.loglik)}, with k = "
        f"{each(models.parameters)} parameters; {models.origin}.",
        f"Penalty: BIC = -2 loglik + k ln n, with ln {models.n} = {number(np.log(models.n), 6)}. "
        f"For {quoted(models.names[best])} that is -2 * {number(models.loglik[best], 6)} + "
        f"{number(models.parameters[best])} * {number(np.log(models.n), 6)} = "
        f"{number(criteria.bic[best], 6)}. Lower is better. AIC charges 2 in place of ln n.",
        "Conventions: some books give BIC the other sign and no factor of two, as loglik - (k/2) "
        f"ln n, so that higher is better. That is the column score ({each(criteria.score)}), and "
        "it approximates the log evidence.",
        "Prior: every model is equally likely beforehand. On the coefficients, BIC acts like a "
        "prior worth one observation, and is close to its evidence only when n is large.",
        f"Posterior: each probability is proportional to exp(-delta_bic / 2), which gives "
        f"{listed(map(number, criteria.probability), most=8)}. {_meaning(models, criteria)}",
    ]


def _small_sample(models: Likelihoods) -> list[str]:
    most = max(models.parameters)
    if models.n >= _ROWS_PER_PARAMETER * most:
        return []
    return [
        f"BIC is a large-sample rule, but here is a model with {counted(most, 'parameter')} for "
        f"{counted(models.n, 'observation')}. `bayescli select` weighs the evidence itself."
    ]


def _report(models: Likelihoods) -> Report:
    criteria = information_criteria(models.loglik, models.parameters, models.n)
    columns: dict[str, Cells] = {"model": models.names, "loglik": models.loglik}
    columns |= {"parameters": models.parameters}
    best = int(criteria.delta_bic.argmin())
    return Report(
        title="Models by the Bayesian information criterion",
        inputs=models.inputs,
        values={"best": models.names[best], "n": models.n, **models.values},
        tables={"models": Rows.of(columns | asdict(criteria))},
        main_table="models",
        meaning=_meaning(models, criteria),
        notes=[*models.notes, *_small_sample(models)],
        steps=lambda: _steps(models, criteria),
        figures=lambda: [
            Bars("Model probabilities, from BIC", "probability", models.names, criteria.probability)
        ],
    )


def run(options: Bic, sources: Sources) -> Report:
    if not options.formulas:
        return _report(typed(options))
    from bayescli.commands.bic._fitted import fitted
    from bayescli.commands.common.candidates import with_fewest_doubts

    options.forbid("loglik", "parameters", "n", when="with a formula")
    models, judgements = fitted(options, sources.table())
    return with_fewest_doubts(_report(models), judgements)
