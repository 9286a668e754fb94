"""A fit with its doubts, after repairing those that come from what was assumed for the user."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from bayescli.commands.common.doubts import Refit, serial_finding, spread_finding
from bayescli.commands.common.models.doubts import Inspected, doubts_of
from bayescli.commands.common.models.fitted import Alternative, Coefficients, Fitted
from bayescli.core.arrays import Array
from bayescli.core.checks.evidence import MATERIAL_INFLATION, MOST_COLUMNS
from bayescli.core.linear import Fit
from bayescli.core.models.engines.exact import ExactPosterior
from bayescli.core.models.residuals import typical_point
from bayescli.inputs.tables.batch import joined
from bayescli.options.common import Checked
from bayescli.report import Doubt

_WASTEFUL = 2.0  # a variance that is too large by this factor is repaired too
_REPAIR_STEPS = {
    "serial": "Model, repaired: the errors are AR(1). The estimates stay those of least squares, "
    "whose exact variance is averaged over the posterior of the correlation.",
    "spread": "Model, repaired: each row has its own variance. The estimates stay those of least "
    "squares, with the HC2 sandwich and Bell and McCaffrey's degrees of freedom.",
}


def _refit(fitted: Fitted, formula: str) -> Refit:
    """The call of `regress` for this model. The priors of an exact fit suit no other."""
    family = fitted.frame.family.name
    if fitted.model is None:
        return Refit.plain(formula, family)
    return Refit(formula, {"family": None if family == "gaussian" else family})


def inspected(fitted: Fitted, formula: str) -> Inspected:
    """What the checks read."""
    point = None if fitted.is_linear else typical_point(fitted.best.sample)
    return Inspected(fitted.frame, fitted.table, _refit(fitted, formula), point, fitted.dispersion)


def _rows(fitted: Fitted, in_time_order: bool) -> Iterator[tuple[Array, Array, Array | None]]:
    """Only rows that must be sorted are held in memory."""
    frame = fitted.frame
    batches = frame.pieces(fitted.table, weighted=True)
    if in_time_order:
        whole = joined(list(batches))
        order = fitted.table.time_order(whole.rows, strict=False)
        batches = map(whole.part, np.array_split(order, 1 + len(order) // 50_000))
    for batch in batches:
        inputs, outcomes = frame.training(batch)
        yield inputs.fixed, outcomes.y - inputs.offset, batch.weights if batch.weighted else None


def _with_fit(fitted: Fitted, fit: Fit, check: str) -> Fitted:
    """Other priors move the estimates, but keep the repaired uncertainty."""
    from bayescli.core.linear.repaired import recentred

    given = fitted.posterior
    assert isinstance(given, ExactPosterior)

    def under(other: Alternative) -> ExactPosterior:
        posterior = other.posterior and other.posterior()
        assert isinstance(posterior, ExactPosterior)
        return replace(posterior, fit=recentred(fit, posterior.fit))

    def steps(columns: Coefficients) -> list[str]:
        likelihood, prior, *_, conclusion = fitted.steps(columns)
        return [likelihood, prior, _REPAIR_STEPS[check], conclusion]

    return replace(
        fitted,
        posterior=replace(given, fit=fit),
        columns={"se": np.sqrt(fit.scales**2 @ fit.weights)},
        steps=steps,
        alternatives=lambda: (
            other._replace(posterior=other.posterior and partial(under, other))
            for other in fitted.alternatives()
        ),
    )


def _repaired(fitted: Fitted, fit: Inspected, options: Checked) -> Fitted:
    """Least squares, with the uncertainty that serial errors or unequal spread leave it."""
    serial = None if options.accepts("serial") else fit.patterns.serial
    spread = None if options.accepts("spread") else fit.spread
    if spread and spread.understated < MATERIAL_INFLATION and spread.overstated < _WASTEFUL:
        spread = None
    if not (serial or spread):
        return fitted
    from bayescli.core.linear import repaired

    assert isinstance(fitted.posterior, ExactPosterior)
    flat = fitted.posterior.fit
    findings = {"serial": serial_finding(serial)} if serial else {}
    findings |= {"spread": spread_finding(spread)} if spread else {}
    passes = partial(_rows, fitted, bool(serial) and fit.patterns.order is not None)
    if serial:
        slopes = None if spread is None else (fit.rows.inputs.fixed, spread.log_sds)
        better = repaired.under_serial_errors(flat, passes, slopes)
    else:
        better = repaired.under_unequal_spread(flat, passes)
    done = [
        Doubt(check, f"{finding}; the intervals allow for that.", repaired=True)
        for check, finding in findings.items()
    ]
    return replace(_with_fit(fitted, better, done[0].check), doubts=[*fitted.doubts, *done])


def checked(fitted: Fitted, formula: str, options: Checked, plain: bool = False) -> Fitted:
    """A `plain` regression is least squares that the user did not ask for by name."""
    if fitted.inputs.get("prior_only") or "all" in options.accept:
        return fitted
    fit = inspected(fitted, formula)
    found = [*doubts_of(fit), *fitted.suspicions(fit.refit)]
    if plain and len(fitted.posterior.names) <= MOST_COLUMNS:
        fitted = _repaired(fitted, fit, options)
        found = [doubt for doubt in found if doubt.check not in _REPAIR_STEPS]
    return replace(fitted, doubts=[*found, *fitted.doubts])
