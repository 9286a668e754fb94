"""`bayescli compare metrics`."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import lru_cache
from itertools import chain, groupby

from bayescli.commands.common.findings import FEW_UNITS, Finding, findings_of, read_means
from bayescli.commands.common.other_priors import other_priors
from bayescli.commands.common.repairs import repair_words
from bayescli.commands.common.summaries import asked_about
from bayescli.commands.compare import _scorecard
from bayescli.core.comparison.effects import DRAWS, chances_of_being_best
from bayescli.core.comparison.sequential import sequential_log_bf
from bayescli.core.comparison.split import round_shares, split_log_bf
from bayescli.core.distributions import Distribution, Normal
from bayescli.errors import InputError, NoAnswerError, UsageError
from bayescli.inputs.arrangement import Arrangement
from bayescli.inputs.baseline import Baseline, choose_baseline
from bayescli.inputs.distributions import read_one_parameter
from bayescli.inputs.metrics import Metric, read_metrics
from bayescli.inputs.sources import Sources
from bayescli.inputs.tables import Table
from bayescli.inputs.units import UnitRows, open_units
from bayescli.options.experiments import CompareMetrics
from bayescli.phrases import counted, listed, number, percent, quoted
from bayescli.progress import progress
from bayescli.report import Changes, Doubt, PriorCase, Report, Robustness, Rows

_DECISIVE = math.log(100)
_FEW_DRAWS = 10
_SEQUENTIAL_STEP = (
    "Model: a verdict also needs a Bayes factor of {} against no effect, under an even mixture of "
    "normal priors whose sds run from 0.003 to 1 of a unit's. That holds at any number of looks."
)
_SCEPTICS = {"sceptical": Normal(0, 0.1), "mildly sceptical": Normal(0, 0.3)}


def _lift_prior(options: CompareMetrics, sources: Sources) -> Distribution | None:
    if options.lift_prior is None:
        return None
    prior = read_one_parameter(options.lift_prior, "--lift-prior", sources)
    if not prior.support[0] < 0 < prior.support[1]:
        raise UsageError(
            f"--lift-prior {prior} allows only one sign, which decides every verdict in advance. "
            "A lift of 0 is no change: try 'normal(0,0.1)'."
        )
    return prior


def _findings(
    metrics: Sequence[Metric], units: UnitRows, options: CompareMetrics, sources: Sources
) -> tuple[Baseline, list[Finding]]:
    """The baseline, and the findings in the order of the metrics."""
    means, findings = read_means(units, metrics), []
    if not units.sizes:
        raise InputError(f"Column {quoted(options.group)} is empty. Name the column of arms.")
    baseline = choose_baseline(list(units.sizes), options.baseline, sources, options.group)
    with progress("Comparing arms", len(metrics) * (len(units.sizes) - 1)) as advance:
        for finding in findings_of(metrics, units, means, baseline.name, options.seed):
            findings.append(finding)
            advance(1)
    if not any(finding.effect for finding in findings):
        raise NoAnswerError(f"{findings[0].name} has no answer, since {findings[0].cause}")
    return baseline, findings


def _under(prior: Distribution | None, findings: list[Finding], seed: int) -> list[Finding]:
    return [
        replace(each, effect=each.effect.under(prior, seed)) if prior and each.effect else each
        for each in findings
    ]


@lru_cache(maxsize=1)  # every group asks, and the answer takes a pass over the whole table
def _all_arms(whole: Table, group: str) -> list[str]:
    return whole.levels(whole.column(group, "--group"))


def _assigned(
    sizes: dict[str, int], options: CompareMetrics, sources: Sources
) -> tuple[dict[str, int], list[str]]:
    """The arms to check the split of, with any that this group has lost; or else a note on them."""
    arms = sizes if sources.group is None else _all_arms(sources.whole_table(), options.group)
    if not (lost := [quoted(arm) for arm in arms if arm not in sizes]):
        return sizes, []
    if options.split and len(options.split.values) != len(sizes):
        return {arm: sizes.get(arm, 0) for arm in arms}, []
    # The groups may be separate experiments, each with arms of its own.
    return sizes, [
        f"There are no rows of {listed(lost, 'or', most=6)} here, so the split is checked among "
        "the other arms. If units were planned for every arm, give all the shares with --split."
    ]


def _planned_shares(options: CompareMetrics, arms: tuple[str, ...]) -> list[float]:
    weights = options.split.in_order_of(arms, "--split") if options.split else [1.0] * len(arms)
    scaled = [weight / max(weights) for weight in weights]
    return [weight / sum(scaled) for weight in scaled]


def _split_label(log_bf: float) -> str:
    if log_bf > _DECISIVE:
        return "the split is not as planned"
    return "the split is a little off the plan" if log_bf > 0 else "the split fits the plan"


def _split_words(sizes: Mapping[str, int], shares: Sequence[float]) -> str:
    total = sum(sizes.values())
    found = listed((f"{n:,} ({percent(n / total)})" for n in sizes.values()), most=6)
    return (
        f"the arms {listed(sizes, most=6)} have {found} units, against the planned "
        f"{listed(map(percent, shares), most=6)}"
    )


def _unpaired_note(metric: Metric, units: UnitRows) -> str:
    """Events that lack half of a ratio leave its sums, though their unit may stay and hide that."""
    over, under = (
        sum(sample.count for sample in units.events(Metric(column, column)).values())
        for column in metric.measured
    )
    if over == under:
        return ""
    return (
        f"{metric.name}: {quoted(metric.column)} has a value in {counted(over, 'row')} and "
        f"{quoted(metric.measured[1])} in {under:,}, and only the rows with both are added up. If "
        "an empty cell means 0, write 0."
    )


def _reading_notes(
    metrics: Sequence[Metric], units: UnitRows, options: CompareMetrics
) -> list[str]:
    notes = [
        f"Kept {counted(count, 'unit')} without a value in {quoted(column)}, at its mean."
        for column, count in units.without_covariate.items()
        if 0 < count < sum(units.sizes.values())
    ]
    if units.without_arm:
        rows = counted(units.without_arm, "row")
        notes.append(f"Dropped {rows} with a missing value in {quoted(options.group)}.")
    if options.unit is not None:
        notes += filter(None, (_unpaired_note(m, units) for m in metrics if m.denominator))
    summed = (name for m in metrics if m.quantile is None and not m.per_row for name in m.measured)
    if repeated := [quoted(name) for name in dict.fromkeys(summed) if units.repeats(name)]:
        notes.append(
            f"All rows of a unit have the same {listed(repeated)}, and --unit adds them up. If "
            "that is a total for the unit, keep it on one row and write 0 on the others."
        )
    return notes


def _split_doubts(
    sizes: Mapping[str, int], words: str, log_bf: float, is_ramped: bool, options: CompareMetrics
) -> list[Doubt]:
    if log_bf <= _DECISIVE:
        return []
    if is_ramped:
        message = (
            f"The split is not as planned: {words}. Their shares also change over time, which the "
            "estimates allow for. A ramp is harmless, but units lost from one arm are not."
        )
        return [Doubt("split", message, {"accept": [*options.accept, "split"]})]
    shares = round_shares(list(sizes.values()))
    message = (
        f"The split went wrong: {words}. Units may have been lost from one arm, which biases "
        "every metric. Find the cause; or if other shares were planned, give them with --split."
    )
    return [Doubt("split", message, {"split": ",".join(map(str, shares))} if shares else None)]


def _few_doubts(findings: Sequence[Finding], options: CompareMetrics) -> list[Doubt]:
    if not (thin := [finding for finding in findings if finding.caution]):
        return []
    first, metric = thin[0], thin[0].metric
    names = listed((finding.name for finding in thin), most=6)
    message = f"{names} {'rest' if thin[1:] else 'rests'} on too few units: {first.caution}"
    if first.next_largest is not None and metric.cap is None:
        caps = [*options.cap, f"{metric.name}={number(first.next_largest)}"]
        return [Doubt("few", message, {"cap": caps})]
    is_plain = metric == Metric(metric.name, metric.column, minimize=metric.minimize)
    varies = first.effect and first.effect.pair.baseline_variance and first.effect.pair.arm_variance
    is_small = min(first.sizes) < FEW_UNITS and options.unit is None
    if len(options.metric) == 1 and is_plain and is_small and varies:
        changes: Changes = {"column": metric.column, "lower_is_better": metric.minimize}
        return [
            Doubt(
                "few",
                f"{message} If the values are near normal, a model helps.",
                changes,
                command="compare means",
            )
        ]
    return [Doubt("few", message)]


def _sampling_doubts(findings: Sequence[Finding]) -> list[Doubt]:
    far = [f.name for f in findings if f.effect and f.effect.draws_beyond < _FEW_DRAWS]
    message = (
        f"--lift-prior conflicts with the data, and moves {listed(far, most=6)} to where "
        f"under {_FEW_DRAWS} of the {DRAWS:,} draws reach. Widen it, or leave it out."
    )
    return [Doubt("sampling", message, {"lift_prior": None})] if far else []


def _repaired(findings: Sequence[Finding]) -> tuple[list[Doubt], list[str]]:
    """The doubts that were repaired and the steps that say how, each once."""
    words = (repair_words(each.repairs, f"The values of {each.metric.name}") for each in findings)
    doubts, steps = zip(*words, strict=True)
    return list(dict.fromkeys(chain(*doubts))), list(dict.fromkeys(chain(*steps)))


def _rank_arms(findings: list[Finding]) -> None:
    """Fill in `p_best`. If an arm has no answer, then no arm's chance of being best is known."""
    for metric, group in groupby(findings, lambda finding: finding.metric):
        arms = list(group)
        pairs = [finding.effect.pair for finding in arms if finding.effect]
        chances = [math.nan] * (len(arms) + 1)
        if len(pairs) == len(arms):
            chances = chances_of_being_best(pairs, metric.minimize).tolist()
        for finding, chance in zip(arms, chances[1:], strict=True):
            finding.p_best = chances[0], chance


def _robustness(
    flat: list[Finding], prior: Distribution | None, options: CompareMetrics
) -> Robustness:
    priors = other_priors(prior, {"flat": None}) if prior else {"as given": None, **_SCEPTICS}
    cases = []
    for name, other in priors.items():
        chances, verdicts = {}, []
        for finding in _under(other, flat, options.seed):
            if finding.effect is not None:
                chances[finding.name] = finding.effect.p_better(finding.metric.minimize)
                if (word := finding.verdict(options.level)) in ("better", "worse"):
                    verdicts.append(f"{finding.name} is {word}")
        conclusion = listed(verdicts, most=len(flat)) or "no metric is clearly better or worse"
        cases.append(PriorCase(name, str(other or "flat"), chances, conclusion))
    return Robustness(cases)


def _model_steps(prior: Distribution | None, options: CompareMetrics) -> list[str]:
    unit = f"the rows of one {options.unit} are a unit" if options.unit else "each row is a unit"
    belief = "none on the lift beyond that."
    if prior is not None:
        belief = (
            f"{prior} on every lift, times the likelihood of two normal estimates, or times the "
            "density of the draws if there are any. It shrinks the difference and the lift, and "
            "leaves each arm's own estimate as it was."
        )
    return [
        f"Model: {unit}, and an arm's units are independent draws from a distribution of any "
        "shape. The Bayesian bootstrap gives each unit a random weight, and works the metric out "
        "again. With many units that has a normal limit, whose variance is the delta method's.",
        f"Prior: {belief}",
    ]


def run(options: CompareMetrics, sources: Sources) -> Report:
    prior = _lift_prior(options, sources)
    table = sources.table()
    group = table.column(options.group, "--group")
    metrics = read_metrics(table, options.metric, options.minimize, options.covariate, options.cap)
    used = [name for metric in metrics for name in metric.measured]
    arrangement = Arrangement(table, options, group, used, options.strata)
    metrics, units = open_units(
        arrangement, sources.whole_table(), group, metrics, options.unit, options.positive
    )
    chosen, flat = _findings(metrics, units, options, sources)
    baseline, sizes = chosen.name, units.sizes
    sequential = options.sequential or options.cumulative is not None
    for each in flat if sequential else ():
        each.log_bf = sequential_log_bf(each.effect.z, each.sizes) if each.effect else math.nan
    if len(sizes) > 2:
        _rank_arms(flat)
    findings = _under(prior, flat, options.seed)
    rows = [_scorecard.row_of(finding, options) for finding in findings]
    assigned, notes = _assigned(sizes, options, sources)
    shares = _planned_shares(options, tuple(assigned))
    log_bf, split = split_log_bf(list(assigned.values()), shares), _split_words(assigned, shares)
    notes += _reading_notes(metrics, units, options)
    notes += _scorecard.notes(findings, sizes, baseline, prior is not None)
    repaired, how_repaired = _repaired(findings)
    is_ramped = any(doubt.check == "strata" for doubt in repaired)
    is_drawn = any(each.effect and each.effect.method == "bootstrap" for each in findings)
    inputs = {
        "arms": sizes,
        "unit": options.unit,
        "covariates": {m.name: m.covariate for m in metrics if m.covariate is not None},
        "caps": {metric.name: metric.cap for metric in metrics if metric.cap is not None},
        "strata": arrangement.columns if options.strata else None,
        "sequential": sequential,
        "minimize": [metric.name for metric in metrics if metric.minimize],
        "positive": dict(units.positives),
        "split": shares if options.split else None,
        "lift_prior": str(prior or "flat"),
    }
    meaning = _scorecard.meaning(rows, baseline, options.level)
    card = _scorecard.scorecard(rows, options.digits)
    return Report(
        choices={"verdict": ("better", "worse", "same", "unclear")},
        title="Comparison of metrics",
        inputs={key: value for key, value in inputs.items() if value} | asked_about(options),
        values={"split_log_bf10": log_bf, "baseline": baseline, "min_n": min(sizes.values())},
        labels={
            "split_log_bf10": _split_label(log_bf),
            "baseline": "changes are measured from this arm",
            "min_n": "units in the smallest arm",
        },
        tables={"metrics": replace(Rows.of_records(rows), for_people=card)},
        main_table="metrics",
        meaning=meaning,
        doubts=[
            *_split_doubts(assigned, split, log_bf, is_ramped, options),
            *_few_doubts(findings, options),
            *_sampling_doubts(findings),
            *repaired,
        ],
        unordered=chosen.unordered,
        effective_draws=DRAWS if is_drawn else None,
        notes=notes,
        steps=lambda: [
            *_model_steps(prior, options),
            *how_repaired,
            *([_SEQUENTIAL_STEP.format(number(1 / (1 - options.level)))] if sequential else []),
            f"Split: {split}. The log Bayes factor for any other shares is {number(log_bf)}, and "
            f"over {number(_DECISIVE, 2)} is decisive.",
            *_scorecard.metric_steps(findings, rows, baseline),
            f"Conclusion: {meaning}",
        ],
        figures=lambda: _scorecard.forests(rows, baseline),
        robustness=lambda: _robustness(flat, prior, options),
    )
