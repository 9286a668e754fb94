"""A fit with its doubts, after repairing those that come from what was assumed for the user."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from bayescli.commands.common.doubts import Refit, serial_finding, spread_finding
from bayescli.commands.common.models.doubts import CheckedModel, doubts_of, heterogeneity_finding
from bayescli.commands.common.models.fitted import Coefficients, Fitted
from bayescli.commands.common.sampled import sampling_doubts
from bayescli.core.arrays import Array
from bayescli.core.checks.evidence import MATERIAL_INFLATION, MOST_COLUMNS
from bayescli.core.checks.heterogeneity import Heterogeneity
from bayescli.core.linear import Fit
from bayescli.core.models.engines.exact import ExactPosterior
from bayescli.core.models.posterior import RegressionPosterior
from bayescli.core.models.residuals import typical_point
from bayescli.inputs.formulas.frame import Frame, RightSide
from bayescli.inputs.tables import Table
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


def checked_model(fitted: Fitted, formula: str) -> CheckedModel:
    """What the checks read. The priors of a fit that was not sampled whole suit no remedy."""
    family = fitted.frame.family.name
    refit = Refit.plain(formula, family)
    if fitted.model is not None:
        refit = Refit(formula, {"family": refit.changes["family"]})
    point = None if fitted.is_linear else typical_point(fitted.best.sample)
    return CheckedModel(fitted.frame, fitted.table, refit, point, fitted.dispersion)


def _rows(fitted: Fitted, in_time_order: bool) -> Iterator[tuple[Array, Array, Array | None]]:
    """Only rows that must be sorted are held in memory."""
    frame = fitted.frame
    batches = frame.pieces(fitted.table)
    if in_time_order:
        whole = joined(list(batches))
        order = fitted.table.time_order(whole.rows, strict=False)
        batches = map(whole.part, np.array_split(order, 1 + len(order) // 50_000))
    for batch in batches:
        inputs, outcomes = frame.training(batch)
        yield inputs.fixed, outcomes.y - inputs.offset, batch.counts


def _with_fit(fitted: Fitted, fit: Fit, slopes: Array | None, checks: Iterable[str]) -> Fitted:
    """Other priors move the estimates, but keep the repaired uncertainty."""
    from bayescli.core.linear.repaired import recentred

    given, frame = fitted.posterior, fitted.frame
    assert isinstance(given, ExactPosterior)
    repaired = replace(given, fit=fit, unrepaired=given.fit, noise_slopes=slopes)
    if slopes is not None:
        frame = replace(frame, further=(RightSide(design=frame.design, parameter="sigma"),))

    def under(solve: Callable[[], RegressionPosterior]) -> ExactPosterior:
        posterior = solve()
        assert isinstance(posterior, ExactPosterior)
        return replace(repaired, fit=recentred(fit, posterior.fit))

    def steps(columns: Coefficients) -> list[str]:
        likelihood, prior, *_, conclusion = fitted.steps(columns)
        return [likelihood, prior, *(_REPAIR_STEPS[check] for check in checks), conclusion]

    return replace(
        fitted,
        frame=frame,
        posterior=repaired,
        columns={"se": np.sqrt(fit.scales**2 @ fit.weights)},
        steps=steps,
        other_priors=lambda: {
            case: (name, partial(under, solve))
            for case, (name, solve) in fitted.other_priors().items()
        },
    )


def _repaired(fitted: Fitted, fit: CheckedModel, options: Checked) -> Fitted:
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
    noise = None if spread is None else (fit.rows.inputs.fixed, spread.log_sds)
    if serial:
        better = repaired.under_serial_errors(flat, passes, noise)
    else:
        better = repaired.under_unequal_spread(flat, passes)
    design, slopes = fitted.frame.design, None
    if noise is not None and (design.has_intercept or design.constant_columns):
        slopes = repaired.noise_slopes(flat, better, *noise, bool(serial))
    done = [
        Doubt(check, f"{finding}; the intervals allow for that.", repaired=True)
        for check, finding in findings.items()
    ]
    return replace(_with_fit(fitted, better, slopes, findings), doubts=[*fitted.doubts, *done])


def disagreement(frame: Frame, table: Table) -> Doubt | None:
    """Of estimates with known errors and no terms but fixed ones, before anything is fitted."""
    inputs, outcomes = frame.training(joined(list(frame.read(table))))
    found = Heterogeneity.of(
        inputs.fixed, outcomes.y - inputs.offset, outcomes.sizes, outcomes.counts
    )
    message = f"{heterogeneity_finding(found)}; each row was given an intercept of its own."
    return Doubt("heterogeneity", message, repaired=True) if found.matters else None


def checked(fitted: Fitted, formula: str, options: Checked, plain: bool = False) -> Fitted:
    """A `plain` regression is least squares that the user did not ask for by name."""
    if fitted.prior_only or "all" in options.accept:
        return fitted
    fit = checked_model(fitted, formula)
    found = [*doubts_of(fit), *fitted.engine_doubts(fit.refit)]
    if (chains := fitted.posterior.chains) is not None:
        found += sampling_doubts(chains, fitted.posterior.divergences, fitted.posterior.moves)
    if plain and len(fitted.posterior.names) <= MOST_COLUMNS:
        fitted = _repaired(fitted, fit, options)
        found = [doubt for doubt in found if doubt.check not in _REPAIR_STEPS]
    return replace(fitted, doubts=[*found, *fitted.doubts])
