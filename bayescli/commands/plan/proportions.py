"""`bayescli plan proportions`."""

from typing import Any

from bayescli.commands.common.arm_counts import Counts, counted_arms, written_counts
from bayescli.commands.common.other_priors import BETA_REFERENCES, other_priors, under_priors
from bayescli.core.comparison import Comparison, Plan, Trial
from bayescli.core.comparison.planning import MOST_TRIALS
from bayescli.core.conjugate import Binomial
from bayescli.core.distributions import Beta
from bayescli.errors import InputError, UsageError
from bayescli.figures import Chart, Figure, Series
from bayescli.inputs.priors import beta_prior
from bayescli.inputs.sources import Sources
from bayescli.options.compare import PlanProportions
from bayescli.phrases import counted, listed, number, percent, quoted
from bayescli.report import Report

_LABELS = {
    "additional_per_arm": "further trials in each arm",
    "p_decisive": "chance that they settle the test",
    "best": "the leader so far",
    "p_best": "its chance of being best",
}


def _trial(counts: list[Counts], prior: Beta, options: PlanProportions) -> Trial:
    """`counts` has the baseline first."""
    baseline, other = (Binomial(*arm).update(prior).posterior for arm in counts)
    if options.lift is None:
        return Trial(baseline, other, options.threshold)
    rate = float(baseline.mean)
    lifted = rate * (1 + options.lift)
    if not 0 <= lifted <= 1:
        hint = " For a percentage, add a % sign." if abs(options.lift) > 1 else ""
        raise InputError(
            f"--lift {percent(options.lift)} would take the proportion from {number(rate)} to "
            f"{number(lifted)}. Keep it between 0 and 1.{hint}"
        )
    return Trial(baseline, other, options.threshold, (rate, lifted))


def _meaning(plan: Plan, options: PlanProportions) -> str:
    winner = "the truly higher arm" if options.lift else "an arm"
    goal = f"{winner} is best with probability {percent(options.threshold, 6)}"
    if plan.additional_per_arm is None:
        return f"No size gives a chance of {percent(options.power, 6)} that {goal}."
    if not plan.additional_per_arm:
        return f"No more trials are needed: already {goal} or more."
    return (
        f"After {counted(plan.additional_per_arm, 'more trial')} in each arm, the chance is "
        f"{percent(plan.p_decisive)} that {goal} or more."
    )


def _notes(plan: Plan, options: PlanProportions) -> list[str]:
    if plan.additional_per_arm is not None:
        return []
    cause = "the arms are equal" if options.lift == 0 else "the arms may be too alike"
    return [
        f"No size gets there, since {cause}: even 1e15 more trials in each arm settle the test "
        f"with probability {percent(plan.p_decisive)}. State the smallest --lift that matters, or "
        "decide on the expected loss from `bayescli compare proportions`."
    ]


def _steps(names: list[str], trial: Trial, prior: Beta, plan: Plan) -> list[str]:
    future = "each arm's further successes are beta-binomial, which averages over its posterior."
    if trial.rates:
        future = (
            f"further successes are binomial at the rates {listed(map(number, trial.rates))}. "
            "Only a win for the arm with the higher rate counts."
        )
    size = counted(plan.additional_per_arm or 0, "more trial")
    return [
        "Likelihood: each arm's successes are binomial.",
        f"Prior: {prior}, for each arm independently.",
        f"Posterior so far: {trial.first} for {names[0]} and {trial.second} for {names[1]}.",
        f"Future: {future}",
        "Decisive: add up the probabilities of the pairs of counts that would give an arm a p_best "
        f"of at least {number(trial.threshold)}. This is for one look, at the end.",
        f"Conclusion: with {'1e15 more trials' if plan.additional_per_arm is None else size} in "
        f"each arm, that sum is {number(plan.p_decisive)}.",
    ]


def _figures(trial: Trial, plan: Plan, power: float, inflation: float) -> list[Figure]:
    size = plan.additional_per_arm or max(5 * float(trial.first.a + trial.first.b), 50)
    sizes = sorted({round(min(2 * size, MOST_TRIALS) * (step / 30) ** 2) for step in range(31)})
    chances = [trial.p_decisive(round(n / inflation)) for n in sizes]
    series = [
        Series("chance of a decisive result", sizes, chances),
        Series("wanted", [0, sizes[-1]], [power, power], "guide"),
    ]
    title = "Chance of settling the test"
    return [Chart(title, "further trials in each arm", "probability", series, y_range=(0, 1.02))]


def run(options: PlanProportions, sources: Sources) -> Report:
    options.forbid("level", "interval", when="in a plan, which has no interval (see --threshold)")
    if options.lift is None:
        options.forbid("baseline", when="without --lift")
    prior = beta_prior(options.prior, sources)
    if not isinstance(prior, Beta):
        raise UsageError("--prior cannot be a mixture in a plan. Give one beta distribution.")
    arms = counted_arms(options, sources, shared_baseline=options.lift is not None)
    names = list(arms.observed)
    if len(names) != 2:
        raise InputError(f"A plan is for two arms, but has {len(names)}. Keep the best two.")
    if options.lift is not None:
        baseline = arms.baseline.name
        names.sort(key=lambda name: name != baseline)
        if not arms.observed[baseline][1] and options.prior.lower() in ("uniform", "jeffreys"):
            raise InputError(
                f"--lift needs a base rate, but {quoted(baseline)} has no trials. Give its past "
                "counts, or a --prior: 'beta(5,95)' is a rate near 5%, worth 100 trials."
            )
    counts = [arms.effective[list(arms.observed).index(name)] for name in names]
    trial = _trial(counts, prior, options)
    plan = trial.plan(options.power).inflated(arms.inflation)
    ranking = Comparison([trial.first, trial.second]).ranking()
    inputs: dict[str, Any] = {"arms": written_counts(arms), "prior": str(prior)}
    if options.lift is not None:
        inputs |= {"baseline": names[0], "lift": options.lift}
    leader = {"best": names[ranking.best], "p_best": ranking.p_best[ranking.best]}

    def under(other: Beta) -> tuple[dict[str, Any], str]:
        found = _trial(counts, other, options).plan(options.power).inflated(arms.inflation)
        size, first = found.additional_per_arm, plan.additional_per_arm
        near = size == first or (size and first and abs(size - first) <= first / 5)
        return vars(found), f"the size {'stays within' if near else 'moves by more than'} a fifth"

    return Report(
        title="Plan for comparing two proportions",
        inputs=inputs | {"threshold": options.threshold, "power": options.power},
        values=vars(plan) | leader | arms.values,
        labels=_LABELS | arms.labels,
        choices={"best": names},
        meaning=_meaning(plan, options),
        notes=_notes(plan, options),
        doubts=arms.doubts,
        steps=lambda: [*arms.steps, *_steps(names, trial, prior, plan)],
        figures=lambda: _figures(trial, plan, options.power, arms.inflation),
        # A prior may be too sharp at the edges for a plan.
        robustness=lambda: under_priors(other_priors(prior, BETA_REFERENCES), under, InputError),
    )
