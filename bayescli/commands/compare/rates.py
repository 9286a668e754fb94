"""`bayescli compare rates`."""

import numpy as np

from bayescli.commands.common.arm_counts import (
    ArmCounts,
    metrics_advice,
    typed_arms,
)
from bayescli.commands.common.dispersion import with_dispersion
from bayescli.commands.common.other_priors import RATE_REFERENCES
from bayescli.commands.compare._report import comparison_report
from bayescli.commands.compare._study import Study
from bayescli.core._dispersion import DispersionTally
from bayescli.core.conjugate import Poisson
from bayescli.errors import InputError
from bayescli.inputs.baseline import choose_baseline
from bayescli.inputs.priors import gamma_prior
from bayescli.inputs.sources import Sources
from bayescli.options.compare import CompareRates
from bayescli.phrases import quoted
from bayescli.report import Report


def _from_columns(options: CompareRates, sources: Sources) -> ArmCounts:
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
    table, tally = sources.table(), DispersionTally(binomial=False)
    group = table.column(options.group, "--group")
    if options.column is not None:
        column = table.column(options.column, "--column")
        batches = table.batches(numbers=[column], labels=[group])
        rows = ((batch, (counts_in(batch, column), np.ones(batch.size))) for batch in batches)
        totals = arm_totals(rows, group, tally)
    else:
        names = (
            table.column(options.events, "--events"),
            table.column(options.exposure, "--exposure"),
        )
        totals = pair_totals(table, group, names, poisson_in, tally)
    refuse_excess(events for events, _ in totals.values())
    for name, (_, exposure) in totals.items():
        if not exposure:
            raise InputError(f"Arm {quoted(name)} has no exposure, so no rate. Remove its rows.")
    return ArmCounts(totals, tally.result())


def run(options: CompareRates, sources: Sources) -> Report:
    prior = gamma_prior(options.prior, sources)
    typed = typed_arms(options, options.arms, "column", "events", "exposure")
    counted = ArmCounts(typed) if typed else _from_columns(options, sources)
    arms = counted.totals
    data = [Poisson(*counts) for counts in arms.values()]
    study = Study(
        quantity="rate",
        names=list(arms),
        baseline=choose_baseline(list(arms), options.baseline, sources, options.group),
        written=counted.written(),
        sizes=[exposure for _, exposure in arms.values()],
        observed=[float(arm.mle) for arm in data],
        prior=prior,
        references=RATE_REFERENCES,
        posteriors=lambda prior: [arm.update(prior).posterior for arm in data],
        likelihood=lambda arm: data[arm].scaled_likelihood(),
        likelihood_step="in an arm with rate r, k events in an exposure t have the Poisson "
        "probability (r t)^k exp(-r t) / k!.",
    )
    advice = metrics_advice(options, options.column or options.events, options.exposure)
    return with_dispersion(comparison_report(study, options), counted.dispersion, advice)
