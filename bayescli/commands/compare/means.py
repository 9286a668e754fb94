"""`bayescli compare means`."""

from typing import Any

from bayescli.commands.common.arm_counts import typed_arms
from bayescli.commands.compare._report import comparison_report
from bayescli.commands.compare._study import Study
from bayescli.core.comparison import mean_posterior
from bayescli.core.conjugate import Improper, NormalUnknownSigma
from bayescli.core.distributions import Distribution
from bayescli.core.moments import Moments
from bayescli.errors import NoAnswerError, UsageError
from bayescli.inputs.baseline import choose_baseline
from bayescli.inputs.priors import nig_prior
from bayescli.inputs.sources import Sources
from bayescli.options.compare import CompareMeans
from bayescli.phrases import quoted
from bayescli.report import Report

_SUMMARIES = ("mean", "sd", "n")
_JEFFREYS = Improper("jeffreys", -1)
VARIANCE_PRIORS = {
    "jeffreys": _JEFFREYS,
    "narrower variance": Improper("variance^-1.5", -1.5),
    "wider variance": Improper("variance^-0.5", -0.5),
}


def _typed(
    name: str, data: tuple[float, ...] | str, options: CompareMeans, sources: Sources
) -> Moments:
    if isinstance(data, str):
        from bayescli.inputs.arm_columns import file_moments

        table = sources.other_table(data, f"arm {quoted(name)}")
        return file_moments(table, options.column, options.log)
    if options.log:
        raise UsageError(f"--log needs the values themselves. Give {quoted(name)} as {name}=@FILE.")
    mean, sd, n = data
    if not (abs(mean) < 1e150 and (sd == 0 or 1e-140 < sd < 1e140)):
        raise UsageError(f"The numbers of arm {quoted(name)} are too extreme. Change their unit.")
    return Moments(int(n), mean, (n - 1) * sd * sd)


def _from_summaries(options: CompareMeans, sources: Sources) -> dict[str, Moments]:
    from bayescli.inputs.arm_columns import arm_summaries

    options.forbid("column", "log", when="with --mean, --sd and --n")
    if None in (options.mean, options.sd, options.n):
        raise options.missing(*_SUMMARIES, remedy="Rows of summaries need --mean, --sd and --n.")
    table = sources.table()
    columns = (table.column(getattr(options, name), f"--{name}") for name in ("group", *_SUMMARIES))
    return arm_summaries(table, *columns)


def _arms(options: CompareMeans, sources: Sources) -> dict[str, Moments]:
    if typed := typed_arms(options, options.arms, *_SUMMARIES):
        if not any(isinstance(data, str) for data in typed.values()):
            options.forbid("column", when="when no arm is a file")
        return {name: _typed(name, data, options, sources) for name, data in typed.items()}
    if options.given.intersection(_SUMMARIES):
        return _from_summaries(options, sources)
    from bayescli.inputs.arm_columns import arm_moments

    if options.column is None:
        remedy = "Name the column of measurements, or give --mean, --sd and --n for summaries."
        raise options.missing("column", remedy=remedy)
    table = sources.table()
    group, column = table.column(options.group, "--group"), table.column(options.column, "--column")
    return arm_moments(table, group, column, options.log)


def _posterior(name: str, sample: Moments, prior: Any) -> Distribution:
    if isinstance(prior, Improper):
        try:
            return mean_posterior(sample, prior.power)
        except NoAnswerError as error:
            raise NoAnswerError(f"Arm {quoted(name)}: {error}") from error
    data = NormalUnknownSigma(sample.mean, sample.n, sample.sd if sample.n > 1 else 0)
    marginal: Distribution = data.update(prior).posterior.marginal()
    return marginal


def run(options: CompareMeans, sources: Sources) -> Report:
    prior = nig_prior(options.prior, sources)
    arms = _arms(options, sources)
    samples = list(arms.values())
    study = Study(
        quantity="geometric mean" if options.log else "mean",
        names=list(arms),
        baseline=choose_baseline(list(arms), options.baseline, sources, options.group),
        written=[
            f"{name} ({s.n:,} logs)" if options.log else f"{name}={s.mean:.10g},{s.sd:.6g},{s.n}"
            for name, s in arms.items()
        ],
        sizes=[sample.n for sample in samples],
        observed=[sample.mean for sample in samples],
        prior=prior,
        references=VARIANCE_PRIORS,
        posteriors=lambda prior: [_posterior(name, s, prior) for name, s in arms.items()],
        likelihood=lambda arm: mean_posterior(samples[arm]) if samples[arm].sd > 0 else None,
        likelihood_step=f"each arm's {'logarithms' if options.log else 'values'} are normal, with "
        "a mean and a variance of its own. Averaging over the variance leaves a Student t for the "
        "mean; Welch's test approximates the difference of two of these by one t.",
        logs=options.log,
    )
    return comparison_report(study, options)
