"""`bayescli compare rates`."""

import numpy as np

from bayescli.commands.common.arm_counts import typed_arms, written_counts
from bayescli.commands.common.other_priors import RATE_REFERENCES
from bayescli.commands.compare._report import comparison_report
from bayescli.commands.compare._study import Study
from bayescli.core.conjugate import Poisson
from bayescli.errors import InputError
from bayescli.inputs.priors import gamma_prior
from bayescli.inputs.sources import Sources
from bayescli.options.compare import CompareRates
from bayescli.phrases import quoted
from bayescli.report import Report


def _from_columns(options: CompareRates, sources: Sources) -> dict[str, tuple[float, ...]]:
    from bayescli.inputs.arm_columns import (
        arm_totals,
        counts_in,
        pair_totals,
        poisson_in,
        refuse_excess,
    )

    if options.column is not None:
        options.forbid("events", "exposure", when="with --column")
    elif options.events is None or options.exposure is None:
        raise options.missing("events", "exposure", remedy="Give both, or --column COL.")
    table = sources.table()
    group = table.column(options.group, "--group")
    if options.column is not None:
        column = table.column(options.column, "--column")
        batches = table.batches(numbers=[column], labels=[group])
        totals = arm_totals(((b, (counts_in(b, column), np.ones(b.size))) for b in batches), group)
    else:
        names = (
            table.column(options.events, "--events"),
            table.column(options.exposure, "--exposure"),
        )
        totals = pair_totals(table, group, names, poisson_in)
    refuse_excess(events for events, _ in totals.values())
    for name, (_, exposure) in totals.items():
        if not exposure:
            raise InputError(f"Arm {quoted(name)} has no exposure, so no rate. Remove its rows.")
    return totals


def run(options: CompareRates, sources: Sources) -> Report:
    prior = gamma_prior(options.prior, sources)
    typed = typed_arms(options, options.arms, "column", "events", "exposure")
    arms = typed or _from_columns(options, sources)
    data = [Poisson(*counts) for counts in arms.values()]
    study = Study(
        quantity="rate",
        names=list(arms),
        written=written_counts(arms),
        sizes=[exposure for _, exposure in arms.values()],
        observed=[float(arm.mle) for arm in data],
        prior=prior,
        references=RATE_REFERENCES,
        posteriors=lambda prior: [arm.update(prior).posterior for arm in data],
        likelihood=lambda arm: data[arm].scaled_likelihood(),
        likelihood_step="in an arm with rate r, k events in an exposure t have the Poisson "
        "probability (r t)^k exp(-r t) / k!.",
    )
    return comparison_report(study, options)
