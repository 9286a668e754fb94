"""`bayescli compare means`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from bayescli.commands.common.arm_counts import ArmData, typed_arms
from bayescli.commands.compare._report import comparison_report
from bayescli.commands.compare._study import Study
from bayescli.core.comparison.means import VARIANCE_PRIORS, mean_posterior
from bayescli.core.distributions import Distribution
from bayescli.core.moments import Moments
from bayescli.errors import NoAnswerError, UsageError
from bayescli.inputs.baseline import Baseline, choose_baseline
from bayescli.inputs.priors import nig_prior
from bayescli.inputs.sources import Sources
from bayescli.options.compare import CompareMeans
from bayescli.phrases import quoted
from bayescli.report import Report

if TYPE_CHECKING:
    from bayescli.inputs.arm_columns import Measurements

_SUMMARIES = ("mean", "sd", "n")


def _summarised(name: str, data: tuple[float, ...], options: CompareMeans) -> Moments:
    if options.log:
        raise UsageError(f"--log needs the values themselves. Give {quoted(name)} as {name}=@FILE.")
    mean, sd, n = data
    if not (abs(mean) < 1e150 and (sd == 0 or 1e-140 < sd < 1e140)):
        raise UsageError(f"The numbers of arm {quoted(name)} are too extreme. Change their unit.")
    return Moments(int(n), mean, (n - 1) * sd * sd)


def _repaired(found: Measurements, names: list[str], baseline: Baseline) -> ArmData[Moments]:
    from bayescli.commands.common.repairs import repair_words

    effective, repairs = found.repaired(names, baseline.name)
    observed = {name: found.moments[name] for name in names}
    return ArmData(observed, effective, baseline, *repair_words(repairs))


def _typed(
    typed: dict[str, tuple[float, ...] | str], options: CompareMeans, sources: Sources
) -> ArmData[Moments]:
    baseline = choose_baseline(list(typed), options.baseline)
    paths = {name: data for name, data in typed.items() if isinstance(data, str)}
    arms = {n: _summarised(n, d, options) for n, d in typed.items() if not isinstance(d, str)}
    if not paths:
        options.forbid("column", when="when no arm is a file")
        return ArmData(arms, list(arms.values()), baseline)
    from bayescli.core.comparison.repairs import CellChecks
    from bayescli.inputs.arm_columns import Measurements

    found = Measurements(CellChecks("file", frozenset(filter(options.accepts, ["serial"]))))
    found.moments |= arms
    for name, path in paths.items():
        table = sources.other_table(path, f"arm {quoted(name)}")
        found.add_file(name, table, options.column, options.log)
    return _repaired(found, list(typed), baseline)


def _from_table(options: CompareMeans, sources: Sources) -> ArmData[Moments]:
    from bayescli.inputs.arm_columns import arm_moments, arm_summaries
    from bayescli.inputs.arrangement import Arrangement
    from bayescli.inputs.tables.labels import in_order

    summaries = bool(options.given.intersection(_SUMMARIES))
    if summaries:
        options.forbid("column", "log", when="with --mean, --sd and --n")
        if None in (options.mean, options.sd, options.n):
            remedy = "Rows of summaries need --mean, --sd and --n."
            raise options.missing(*_SUMMARIES, remedy=remedy)
    elif options.column is None:
        remedy = "Name the column of measurements, or give --mean, --sd and --n for summaries."
        raise options.missing("column", remedy=remedy)
    table, fields = sources.table(), ("group", *(_SUMMARIES if summaries else ["column"]))
    group, *columns = (table.column(getattr(options, name), f"--{name}") for name in fields)
    arrangement = Arrangement(table, options, group, columns, options.strata)
    if summaries:
        found = arm_summaries(arrangement, group, *columns)
    else:
        found = arm_moments(arrangement, group, columns[0], options.log)
    names = in_order(found.moments)
    return _repaired(found, names, choose_baseline(names, options.baseline, sources, group))


def _posterior(name: str, sample: Moments, prior: Any) -> Distribution:
    try:
        return mean_posterior(sample, prior)
    except NoAnswerError as error:
        raise NoAnswerError(f"Arm {quoted(name)}: {error}") from error


def run(options: CompareMeans, sources: Sources) -> Report:
    prior = nig_prior(options.prior, sources)
    typed = typed_arms(options, options.arms, *_SUMMARIES)
    found = _typed(typed, options, sources) if typed else _from_table(options, sources)
    arms, samples = found.observed, found.effective
    study = Study(
        options=options,
        quantity="geometric mean" if options.log else "mean",
        data=found,
        written=[
            f"{name} ({s.n:,} logs)" if options.log else f"{name}={s.mean:.10g},{s.sd:.6g},{s.n}"
            for name, s in arms.items()
        ],
        sizes=[sample.n for sample in arms.values()],
        observed=[sample.mean for sample in arms.values()],
        prior=prior,
        references=VARIANCE_PRIORS,
        posterior=lambda arm, prior: _posterior(list(arms)[arm], samples[arm], prior),
        likelihood=lambda arm: mean_posterior(samples[arm]) if samples[arm].sd > 0 else None,
        likelihood_step=f"each arm's {'logarithms' if options.log else 'values'} are normal, with "
        "a mean and a variance of its own. Averaging over the variance leaves a Student t for the "
        "mean; Welch's test approximates the difference of two of these by one t.",
        logs=options.log,
    )
    return comparison_report(study)
