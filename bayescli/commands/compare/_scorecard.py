"""An experiment's findings as rows, words and a picture."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from bayescli.commands.common.beliefs import chance_in_words
from bayescli.commands.common.findings import Finding
from bayescli.core.comparison.sequential import sequential_level
from bayescli.figures import Figure, Forest
from bayescli.options.experiments import CompareMetrics
from bayescli.phrases import between, counted, from_log, listed, number, percent, quoted, signed
from bayescli.report import Rows

Row = dict[str, Any]

_NUMBERS = (
    "baseline mean difference sd lower upper lift lift_lower lift_upper p_better expected_loss"
)
_SEQUENTIAL_ENDS = ("sequential_lower", "sequential_upper")
_MOST_TOLD = 8
_MANY_TIES = 0.25
_IMBALANCED = 4.0  # standard errors; by chance, once in 16,000 experiments


def row_of(finding: Finding, options: CompareMetrics) -> Row:
    """A row of the table `metrics`."""
    effect, minimize = finding.effect, finding.metric.minimize
    numbers: list[Any] = [math.nan] * len(_NUMBERS.split())
    if effect is not None:
        asked = options.level, options.interval
        numbers = [
            *(effect.pair.baseline, effect.pair.arm, effect.difference_estimate, effect.sd),
            *effect.difference.interval(*asked),
            effect.lift_estimate,
            *(effect.lift.interval(*asked) if effect.lift else (math.nan, math.nan)),
            *(effect.p_better(minimize), effect.expected_loss(minimize)),
        ]
    row = {
        "name": finding.name,
        "metric": finding.metric.name,
        "arm": finding.arm,
        "n": finding.sizes[1],
        **dict(zip(_NUMBERS.split(), map(float, numbers), strict=True)),
        "baseline_n": finding.sizes[0],
        "verdict": finding.verdict(options.level),
        "doubtful": bool(finding.caution),
    }
    if finding.log_bf is not None:
        ends = math.nan, math.nan
        if effect is not None and effect.lift is not None:
            lower, upper = effect.lift.interval(sequential_level(options.level, finding.sizes))
            ends = float(lower), float(upper)
        row |= {"log_bf10": finding.log_bf, **dict(zip(_SEQUENTIAL_ENDS, ends, strict=True))}
    if finding.p_best is not None:
        row |= {"p_best": finding.p_best[1], "baseline_p_best": finding.p_best[0]}
    return row


def _interval_keys(row: Row) -> tuple[str, str]:
    """Those of the lift's interval that goes with the verdict."""
    return _SEQUENTIAL_ENDS if "log_bf10" in row else ("lift_lower", "lift_upper")


def _changes(row: Row, digits: int = 3) -> list[str]:
    """The lift and its interval's ends; or the difference's, in its own unit, if there is none."""
    if math.isnan(row["lift"]):
        return [signed(row[key], digits) for key in ("difference", "lower", "upper")]
    return [signed(100 * row[key], digits, "%") for key in ("lift", *_interval_keys(row))]


def _chance(row: Row) -> str:
    """Only a difference that is exact makes it 0 or 1."""
    p = row["p_better"]
    if row["sd"] == 0 or 0.001 <= p <= 0.999:
        return f"{p:.3f}"
    return ">0.999" if p > 0.5 else "<0.001"


def _card(row: Row, digits: int) -> Row:
    card = {"name": row["name"], "baseline": row["baseline"]}
    if row["verdict"] is None:
        card |= {"change": None, "interval": None, "p_better": None, "verdict": "no answer"}
    else:
        change, lower, upper = _changes(row, digits)
        card |= {"change": change, "interval": f"{lower} to {upper}", "p_better": _chance(row)}
        card["verdict"] = f"{row['verdict']}?" if row["doubtful"] else row["verdict"]
    return card | ({"p_best": round(row["p_best"], 3)} if "p_best" in row else {})


def scorecard(rows: Sequence[Row], digits: int) -> Rows:
    """The few columns that a person reads first."""
    return Rows.of_records([_card(row, max(digits - 1, 1)) for row in rows])


def meaning(rows: Sequence[Row], baseline: str, level: float) -> str:
    """The verdicts; what looking again and again does to them; and the first metric's leader."""
    sentences, first = [_verdicts(rows, baseline, level)], rows[0]
    if "log_bf10" in first:
        early = [
            row["name"]
            for row in rows
            if row["verdict"] == "unclear" and abs(row["p_better"] - 0.5) > level / 2
        ]
        too_soon = f", so it is too soon to call {listed(early, most=_MOST_TOLD)}"
        valid = "Verdicts and the lifts' intervals allow for repeated looks"
        sentences.append(f"{valid}{too_soon if early else ''}.")
    if not math.isnan(first.get("p_best", math.nan)):
        chances = {row["arm"]: row["p_best"] for row in rows if row["metric"] == first["metric"]}
        chances[baseline] = first["baseline_p_best"]
        best = max(chances, key=chances.__getitem__)
        chance = chance_in_words(chances[best])
        sentences.append(f"On {first['metric']}, {best} is best with probability {chance}.")
    return " ".join(sentences)


def _verdicts(rows: Sequence[Row], baseline: str, level: float) -> str:
    """One row in full, or else the rows under each verdict."""
    if len(rows) == 1:
        [row] = rows
        if row["verdict"] == "same":
            return f"Against {baseline}, {row['arm']} leaves {row['metric']} the same."
        change, lower, upper = _changes(row)
        in_words = percent if row["sd"] == 0 else chance_in_words
        return (
            f"Against {baseline}, {row['arm']} changes {row['metric']} by {change} ({lower} to "
            f"{upper}), and is better with probability {in_words(row['p_better'])}."
        )
    phrases = {
        "better": f"better with probability over {percent((1 + level) / 2, 6)}",
        "worse": f"worse with probability over {percent((1 + level) / 2, 6)}",
        "same": "the same",
        "unclear": "unclear",
        None: "without an answer",
    }
    parts = [
        f"{listed(names, most=_MOST_TOLD)} {'are' if names[1:] else 'is'} {phrase}"
        for key, phrase in phrases.items()
        if (names := [row["name"] for row in rows if row["verdict"] == key])
    ]
    return f"Against {baseline}, {'; '.join(parts)}."


def _why_exact(finding: Finding) -> str:
    if finding.tied:
        return (
            "So many values tie at this quantile that it is all but certain in each arm. It hides "
            "a change in the other values, which the mean would show."
        )
    if finding.adjusted.slope:
        return (
            f"The covariate {quoted(finding.metric.covariate or '')} predicts every unit exactly, "
            "so the difference is taken as exact. Check that it was measured before the experiment."
        )
    return (
        "The metric does not vary within either arm, so the difference is taken as exact. It is "
        "not if a timer is coarse, or if a rare value has yet to occur."
    )


def _remarks(
    finding: Finding, totals: tuple[int, int], baseline: str, prior: bool
) -> Iterator[str]:
    effect, covariate = finding.effect, quoted(finding.metric.covariate or "")
    if effect is None:
        yield f"No answer, since {finding.cause}"
        return
    if finding.outlier and not finding.caution:
        yield finding.outlier
    if finding.sizes != totals:
        counts = zip((baseline, finding.arm), finding.sizes, totals, strict=True)
        lacking = listed(f"{total - n:,} of {total:,} in {arm}" for arm, n, total in counts)
        yield (
            f"Units without a value are left out of this metric: {lacking}. That biases it if the "
            "arm decides who has one. If an empty cell means 0, write 0."
        )
    if effect.method == "constant":
        yield _why_exact(finding)
    elif effect.p_tie > _MANY_TIES:
        yield (
            f"The values are coarse, so the arms tie with probability {percent(effect.p_tie, 2)}. "
            "A tie counts half towards p_better. The mean can show a change of under one step."
        )
    if effect.lift is None:
        why = "is too uncertain to divide by" if effect.pair.baseline > 0 else "may be 0 or less"
        yield (
            f"The baseline {why}, so there is no lift"
            f"{', and --lift-prior does not apply' if prior else ''}. Use the difference."
        )
    if finding.metric.covariate is not None and not finding.adjusted.slope:
        yield (
            f"The covariate {covariate} is lacking or constant in an arm, or tells nothing of this "
            "metric, so nothing is adjusted."
        )
    if finding.adjusted.imbalance > _IMBALANCED:
        yield (
            f"The arms differ in the covariate {covariate} by far more than chance. Unless it "
            "was measured before the experiment, adjusting for it biases the answer."
        )


def notes(
    findings: Sequence[Finding], sizes: Mapping[str, int], baseline: str, prior: bool
) -> list[str]:
    """Each remark once, after the rows that it concerns."""
    concerned: dict[str, list[str]] = {}
    for finding in findings:
        for remark in _remarks(finding, (sizes[baseline], sizes[finding.arm]), baseline, prior):
            concerned.setdefault(remark, []).append(finding.name)
    return [f"{listed(names, most=_MOST_TOLD)}: {remark}" for remark, names in concerned.items()]


def _working(finding: Finding, row: Row, baseline: str) -> Iterator[str]:
    effect, metric = finding.effect, finding.metric
    if effect is None:
        yield f"there is no answer, since {finding.cause}"
        return
    pair, kind = effect.pair, "ratio of sums" if metric.is_ratio else "mean"
    first, second = finding.raw or (pair.baseline, pair.arm)
    yield (
        f"the {kind if metric.quantile is None else 'quantile'} is {number(first)} in {baseline} "
        f"({counted(finding.sizes[0], 'unit')}) and {number(second)} in {finding.arm} "
        f"({finding.sizes[1]:,})."
    )
    if metric.cap is not None:
        yield f"Values over {number(metric.cap)} count as that."
    if finding.repairs.pooling:
        yield f"Pooled over the strata, that is {number(pair.baseline)} and {number(pair.arm)}."
    elif finding.adjusted.slope:
        yield (
            f"Taking off {number(finding.adjusted.slope)} for each 1 that an arm's mean "
            f"{metric.covariate} lies above {number(finding.adjusted.centre)} gives "
            f"{number(pair.baseline)} and {number(pair.arm)}."
        )
    sds = listed(number(math.sqrt(v)) for v in (pair.baseline_variance, pair.arm_variance))
    yield {
        "normal": f"The normal limit holds, with the standard deviations {sds}.",
        "bootstrap": f"Random weights give the standard deviations {sds}.",
        "constant": "Random weights move neither.",
    }[effect.method]
    yield f"The difference is {number(row['difference'])}, {between(row['lower'], row['upper'])},"
    if effect.lift is not None:
        yield f"the lift is {percent(row['lift'])},"
    side = "lower" if metric.minimize else "higher"
    tie = ", counting a tie as half" if effect.p_tie or row["verdict"] == "same" else ""
    yield f"and {finding.arm} is {side} with probability {number(row['p_better'])}{tie}."
    if finding.log_bf is not None:
        yield f"The Bayes factor is {from_log(finding.log_bf)}."


def metric_steps(findings: Sequence[Finding], rows: Sequence[Row], baseline: str) -> list[str]:
    """The working of the first few rows."""
    steps = [
        f"{finding.name}: {' '.join(_working(finding, row, baseline))}"
        for finding, row in zip(findings[:_MOST_TOLD], rows, strict=False)
    ]
    return [*steps, "The other rows follow the same steps."] if rows[_MOST_TOLD:] else steps


def forests(rows: Sequence[Row], baseline: str) -> list[Figure]:
    """The lifts; and the differences of the rows that have no lift, which share no unit."""

    def forest(chosen: list[Row], what: str, unit: str, scale: float, *keys: str) -> Forest:
        estimates, lower, upper = ([scale * row[key] for row in chosen] for key in keys)
        names, title = [row["name"] for row in chosen], f"{what.capitalize()} against {baseline}"
        verdicts = [row["verdict"] for row in chosen]
        drawn = Forest(title, f"{what}, {unit}", names, estimates, lower, upper)
        return replace(drawn, reference=0, reference_label="no change", verdicts=verdicts)

    lifts = [row for row in rows if not math.isnan(row["lift"])]
    others = [row for row in rows if row["verdict"] and math.isnan(row["lift"])]
    metrics = dict.fromkeys(row["metric"] for row in others)
    panels = [[row for row in others if row["metric"] == metric] for metric in metrics]
    figures = [forest(lifts, "lift", "in %", 100, "lift", *_interval_keys(rows[0]))]
    figures += [
        forest(chosen, "difference", "in the metric's unit", 1, "difference", "lower", "upper")
        for chosen in (panels if len(panels) <= _MOST_TOLD else [others])
    ]
    return [figure for figure in figures if figure.labels]
