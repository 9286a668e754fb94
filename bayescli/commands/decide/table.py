"""`bayescli decide table`."""

from bayescli.commands.common.beliefs import named_numbers, with_other_odds
from bayescli.commands.decide._shared import Problem, read_problem
from bayescli.core.decisions.actions import Choice, choose
from bayescli.figures import Bars
from bayescli.inputs.sources import Sources
from bayescli.options.decide import DecideTable
from bayescli.phrases import number
from bayescli.report import Cell, Report, Rows

_MOST_EXPLAINED = 12


def _values(problem: Problem, choice: Choice) -> dict[str, Cell]:
    action = problem.actions[choice.best[0]]
    return {"action": action, **problem.expected(choice.expected_loss), "evpi": choice.evpi}


def _steps(problem: Problem, choice: Choice) -> list[str]:
    sums = []
    for place, action in enumerate(problem.actions[:_MOST_EXPLAINED]):
        pairs = zip(problem.probabilities, problem.as_typed(problem.losses[place]), strict=True)
        terms = " + ".join(f"{number(p)} * {number(cell)}" for p, cell in pairs)
        total = problem.as_typed(choice.expected_losses[place])
        sums.append(f"Expected {problem.word} of {action}: {terms} = {number(total)}.")
    informed = problem.as_typed(choice.expected_loss - choice.evpi)
    return [
        f"Probabilities: {named_numbers(problem.states, problem.probabilities)}.",
        *sums,
        f"Conclusion: the Bayes action is {problem.best(choice)}, with the "
        f"{'greatest' if problem.utility else 'least'} expected {problem.word}.",
        f"Information: with the state known first, the expected {problem.word} would be "
        f"{number(informed)}. The difference, {number(choice.evpi)}, is the expected value of "
        "perfect information.",
    ]


def run(options: DecideTable, sources: Sources) -> Report:
    problem = read_problem(options, sources)
    choice = choose(problem.probabilities, problem.losses)
    expected = problem.as_typed(choice.expected_losses)

    def under(probabilities: list[float]) -> tuple[dict[str, Cell], str]:
        other = choose(probabilities, problem.losses)
        return _values(problem, other), f"the best action is {problem.best(other)}"

    actions = {"action": problem.actions, **problem.expected(choice.expected_losses)}
    return Report(
        title="The best action",
        inputs=problem.inputs,
        values=_values(problem, choice),
        labels={"evpi": "expected value of perfect information"},
        tables={"actions": Rows.of(actions)},
        main_table="actions",
        meaning=f"Choose {problem.best(choice)}, for an expected {problem.word} of "
        f"{number(expected[choice.best[0]])}; knowing the state first would be worth "
        f"{number(choice.evpi)}.",
        notes=problem.tie_notes(choice),
        steps=lambda: _steps(problem, choice),
        figures=lambda: [Bars("Actions", f"expected {problem.word}", problem.actions, expected)],
        robustness=lambda: with_other_odds(problem.probabilities, under),
    )
