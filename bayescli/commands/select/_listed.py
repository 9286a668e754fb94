"""Models that were listed: as formulas, or as the degrees of a polynomial."""

from collections.abc import Sequence

import numpy as np

from bayescli.commands.common.candidates import Candidate
from bayescli.commands.select._priors import Priors
from bayescli.commands.select._selection import Selection
from bayescli.commands.select._subsets import as_typed
from bayescli.core.arrays import Array, floats
from bayescli.core.selection import GPrior, weigh_models
from bayescli.errors import NoAnswerError, UsageError
from bayescli.inputs.formulas import Formula, expand, parse_formula
from bayescli.inputs.tables import Table
from bayescli.inputs.tables.source import add_note
from bayescli.options.selection import Select
from bayescli.phrases import listed, quoted


def polynomials(options: Select, degrees: Sequence[int], table: Table) -> dict[str, Formula]:
    """A formula for each degree of the first numeric term. Other terms are in every model."""
    if options.formulas[1:]:
        raise UsageError("--degrees takes one formula, like 'y ~ x'. Leave out the others.")
    size = options.trials or options.exposure or ""
    taken = [table.column(size, "--degrees")] if table.has(size) else []
    model = expand(parse_formula(options.formulas[0]), table, taken)
    numeric = [term for term in model.terms if len(term) == 1 and term[0].kind == "number"]
    if not numeric:
        raise UsageError("--degrees needs a numeric column to take powers of, as in 'y ~ x'.")
    [x], others = numeric[0], [term for term in model.terms if term != numeric[0]]
    if any(v.expression.powers().keys() & x.expression.powers().keys() for t in others for v in t):
        raise UsageError(
            f"--degrees supplies the powers of {quoted(x.name)}, which is also in another term. "
            "Name it once, or list the formulas to compare."
        )
    if numeric[1:]:
        add_note(table.notes, f"The degrees are those of {quoted(x.name)}, the first numeric term.")
    start = f"{as_typed((model.response,), table)} ~ {int(model.has_intercept)}"
    rest = "".join(f" + {as_typed(term, table)}" for term in others)
    powers = {k: f" + poly({x.expression.written(True)},{k})" if k else "" for k in degrees}
    return {f"degree {k}": parse_formula(start + power + rest) for k, power in powers.items()}


def _impossible(models: Sequence[Candidate], priors: Priors) -> dict[str, str]:
    """Collinear models have no g-prior, which inverts X'X. Other priors can take them."""
    if priors.flat_intercept and len({model.design.has_intercept for model in models}) > 1:
        raise UsageError(
            "Models with and without an intercept cannot be compared while its prior is flat. "
            "Give them all one, or use --prior normal."
        )
    if not isinstance(priors.coefficients, GPrior):
        return {}
    return {
        model.name: "it has more coefficients than there are rows"
        if len(model.design.column_names) > model.n
        else model.collinear(model.dependence.groups[:1])
        for model in models
        if model.dependence.groups
    }


def compare_listed(models: Sequence[Candidate], priors: Priors, options: Select) -> Selection:
    """Weigh just these models. All are shown unless --top says otherwise."""
    impossible = _impossible(models, priors)
    reasons = listed((f"{quoted(name)} ({why})" for name, why in impossible.items()), most=3)
    possible = [model for model in models if model.name not in impossible]
    if not possible:
        raise NoAnswerError(
            f"Every model is collinear: {reasons}. Drop terms, or use --prior ridge."
        )
    fitters, designs = list(map(priors.on, possible)), [model.design for model in possible]
    names = [design.column_names for design in designs]
    weighed = weigh_models(fitters, names, priors.models)
    shown = options.top if "top" in options.given else len(models)
    order = np.argsort(-weighed.probabilities, kind="stable")[:shown]
    left_out = list(impossible)[: shown - len(order)]

    def padded(values: Sequence[float] | Array, filler: float) -> Array:
        return floats([*values, *[filler] * len(left_out)])

    def details() -> tuple[Array, Array]:
        loo = [fitters[i].loo([weighed.fits[i].columns])[0] for i in order]
        return padded([weighed.fits[i].log_evidence for i in order], np.nan), padded(loo, np.nan)

    plainest = max(range(len(designs)), key=lambda i: designs[i].has_intercept)
    inclusions = zip(weighed.names, weighed.inclusion, strict=True)
    return Selection(
        method="listed",
        count=len(possible),
        models=[*(possible[i].name for i in order), *left_out],
        probabilities=padded(weighed.probabilities[order], 0),
        log_null=fitters[plainest]
        .fit(np.arange(int(designs[plainest].has_intercept)))
        .log_evidence,
        details=details,
        coefficients=weighed.names,
        inclusion=weighed.inclusion,
        moments=weighed.moments,
        terms={name: chance for name, chance in inclusions if name != "Intercept"},
        designs=designs,
        predictor=lambda: weighed.predictor(options.seed),
        notes=[f"Probability 0 for collinear columns: {reasons}."] if impossible else [],
    )
