"""`bayescli decide rules`."""

from collections.abc import Iterable, Sequence
from typing import Any

from bayescli.commands.common.beliefs import named_numbers, with_other_odds
from bayescli.commands.decide._shared import Problem, read_problem
from bayescli.core.arrays import floats
from bayescli.core.bayes_rule import normalised
from bayescli.core.decisions.actions import MAX_RULES, Policy, Rules, all_rules, best_policy
from bayescli.figures import Bars, Chart, Figure, Series
from bayescli.inputs.loss_tables import LabelledTable, read_labelled
from bayescli.inputs.sources import Sources
from bayescli.options.decide import DecideRules
from bayescli.phrases import listed, number, quoted
from bayescli.report import Cell, Report, Rows

_MOST_EXPLAINED = 12


def _likelihoods(problem: Problem, options: DecideRules, sources: Sources) -> LabelledTable:
    table = sources.other_table(options.likelihood_file, "--likelihood-file")
    test = read_labelled(table, "outcome").in_order_of(problem.states, "the loss table")
    for state, column in zip(test.states, test.values.T.tolist(), strict=True):
        normalised(column, f"{test.name}: the outcomes' chances in column {quoted(state)}")
    return test


def _rule_name(problem: Problem, outcomes: Sequence[str], actions: Iterable[int]) -> str:
    pairs = zip(outcomes, actions, strict=True)
    return " ".join(f"{outcome}:{problem.actions[action]}" for outcome, action in pairs)


def _rules_table(problem: Problem, outcomes: Sequence[str], rules: Rules) -> Rows:
    columns: dict[str, Any] = {
        "rule": [_rule_name(problem, outcomes, row) for row in rules.actions.tolist()],
        **{f"risk_{s}": risks for s, risks in zip(problem.states, rules.risks.T, strict=True)},
        "bayes_risk": rules.bayes_risks,
        "admissible": rules.admissible,
    }
    return Rows.of(columns, shown=32)


def _notes(problem: Problem, outcomes: Sequence[str], policy: Policy) -> list[str]:
    notes = []
    for name, chance, after in zip(
        outcomes, policy.outcome_probabilities, policy.after, strict=True
    ):
        impossible = f"The outcome {name} cannot occur, so its action is that without the test."
        notes += problem.tie_notes(after, f" after {name}") if chance else [impossible]
    return notes[:_MOST_EXPLAINED]


def _steps(problem: Problem, outcomes: Sequence[str], policy: Policy) -> list[str]:
    def verdict(choice: Any) -> str:
        expected = number(problem.as_typed(choice.expected_loss))
        return f"{problem.best(choice)}, with an expected {problem.word} of {expected}"

    after = zip(
        outcomes, policy.outcome_probabilities, policy.posteriors, policy.after, strict=True
    )
    return [
        f"Prior: with {named_numbers(problem.states, problem.probabilities)}, the best action "
        f"without the test is {verdict(policy.before)}.",
        *(
            f"Posterior: {name} has a probability of {number(chance)}, and prior times likelihood "
            f"then gives {named_numbers(problem.states, posterior)}. The best action is "
            f"{verdict(choice)}."
            for name, chance, posterior, choice in list(after)[:_MOST_EXPLAINED]
        ),
        f"Conclusion: averaged over the outcomes, the expected {problem.word} is "
        f"{number(problem.as_typed(policy.bayes_risk))}, so the test is worth "
        f"{number(policy.evsi)}.",
        "Rules: a rule's frequentist risk is its expected loss in one state, and its Bayes risk "
        "is the prior's average of those. It is admissible unless another rule is as good in "
        "every state and better in one. Some books also let randomised rules compete.",
    ]


def _figures(problem: Problem, policy: Policy, rules: Rules | None) -> list[Figure]:
    blind = policy.before.expected_loss
    losses = [blind, policy.bayes_risk, blind - policy.before.evpi]
    knowing = ["without the test", "with the test", "with the state known"]
    heights = list(map(problem.as_typed, losses))
    bars = Bars("The value of information", f"expected {problem.word}", knowing, heights)
    if rules is None or len(problem.states) != 2:
        return [bars]
    rest = rules.risks[1:]
    kinds = {
        "Bayes rule": rules.risks[:1],
        "admissible": rest[rules.admissible[1:]],
        "inadmissible": rest[~rules.admissible[1:]],
    }
    series = [Series(k, r[:, 0], r[:, 1], "points") for k, r in kinds.items() if len(r)]
    across, up = (f"risk if {state}" for state in problem.states)
    return [Chart("The risks of every rule", across, up, series), bars]


def run(options: DecideRules, sources: Sources) -> Report:
    problem = read_problem(options, sources)
    test = _likelihoods(problem, options, sources)
    policy = best_policy(problem.probabilities, problem.losses, test.values)
    columns: dict[str, Any] = {
        "outcome": test.rows,
        "action": [problem.actions[choice.best[0]] for choice in policy.after],
        "probability": policy.outcome_probabilities,
        **problem.expected(floats([choice.expected_loss for choice in policy.after])),
    }
    tables, notes, rules = {"policy": Rows.of(columns)}, _notes(problem, test.rows, policy), None
    if len(problem.actions) ** len(test.rows) <= MAX_RULES:
        rules = all_rules(problem.probabilities, problem.losses, test.values)
        tables["rules"] = _rules_table(problem, test.rows, rules)
    else:
        notes.append(
            f"There are too many rules to list: {len(problem.actions)}^{len(test.rows)} is past "
            f"the limit of {MAX_RULES:,}. The policy is still the best of them. Merge outcomes to "
            "get the table `rules`."
        )

    def under(probabilities: list[float]) -> tuple[dict[str, Cell], str]:
        other = best_policy(probabilities, problem.losses, test.values)
        name = _rule_name(problem, test.rows, (choice.best[0] for choice in other.after))
        values: dict[str, Cell] = {"bayes_risk": other.bayes_risk, "evsi": other.evsi}
        return values, f"the best rule is {name}"

    plan = (
        f"{problem.best(c)} after {name}" for name, c in zip(test.rows, policy.after, strict=True)
    )
    gain = {"expected_utility": problem.as_typed(policy.bayes_risk)} if problem.utility else {}
    return Report(
        title="The best decision rule",
        inputs=problem.inputs | {"likelihood_file": options.likelihood_file},
        values={
            "bayes_risk": policy.bayes_risk,
            **gain,
            "evsi": policy.evsi,
            "evpi": policy.before.evpi,
        },
        labels={
            "bayes_risk": "expected loss of the best rule",
            "evsi": "expected value of the test's information",
            "evpi": "expected value of perfect information",
        },
        tables=tables,
        main_table="policy",
        choices={"action": problem.actions},
        meaning=f"Choose {listed(plan, most=8)}; the test is worth {number(policy.evsi)}.",
        notes=notes,
        steps=lambda: _steps(problem, test.rows, policy),
        figures=lambda: _figures(problem, policy, rules),
        robustness=lambda: with_other_odds(problem.probabilities, under),
    )
