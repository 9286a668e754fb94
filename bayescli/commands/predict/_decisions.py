"""From class probabilities to the action with the least expected cost."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bayescli.commands.predict._models import for_each_label
from bayescli.core.arrays import Array
from bayescli.core.models.predictive import cheapest_actions
from bayescli.errors import UsageError
from bayescli.inputs.loss_tables import read_labelled
from bayescli.inputs.sources import Sources
from bayescli.inputs.tables.two_valued import choose_positive
from bayescli.options.prediction import Predict
from bayescli.phrases import quoted

REJECT = "reject"
DECISION_OPTIONS = ("cost_fp", "cost_fn", "cost_reject", "loss_file", "positive")


@dataclass(frozen=True)
class LossMatrix:
    """`losses[action, class]`, and the options that they came from."""

    actions: Sequence[str]
    losses: Array
    inputs: dict[str, Any]

    def decisions(self, probabilities: Array) -> NDArray[np.object_]:
        """An action for each row of class probabilities; None for a row of NaN."""
        return np.array([*self.actions, None], object)[cheapest_actions(probabilities, self.losses)]

    def step(self, probabilities: Sequence[float], decision: str) -> str:
        """The choice for one row, in words."""
        each = for_each_label(self.losses @ probabilities, self.actions)
        return (
            f"Decision: weigh each action's cost under each class by the class's probability. The "
            f"expected costs are {each}, so the decision is {quoted(decision)}."
        )


def _two_costs(options: Predict, classes: Sequence[str], positive: str | None) -> LossMatrix:
    if len(classes) != 2:
        options.forbid("cost_fp", "cost_fn", "positive", when=f"with {len(classes)} classes")
    if positive is None and not {"cost_fp", "cost_fn"} & options.given:
        options.forbid("positive", when="without --cost-fp or --cost-fn")
        return LossMatrix(classes, 1 - np.eye(len(classes)), {})
    positive = positive or choose_positive("of classes", classes, options.positive)
    costs = [options.cost_fn if label == positive else options.cost_fp for label in classes]
    inputs = {"positive": positive, "cost_fp": options.cost_fp, "cost_fn": options.cost_fn}
    return LossMatrix(classes, (1 - np.eye(2)) * costs, inputs)


def loss_matrix(
    options: Predict, sources: Sources, classes: Sequence[str], positive: str | None = None
) -> LossMatrix:
    """By default every mistake costs 1. `positive` is given if the model has a positive class."""
    if positive is not None:
        options.forbid(
            "positive", when=f"here, as the model's positive class is {quoted(positive)}"
        )
    if options.loss_file is None:
        rule = _two_costs(options, classes, positive)
    else:
        options.forbid("cost_fp", "cost_fn", "positive", when="with --loss-file")
        table = read_labelled(sources.other_table(options.loss_file, "--loss-file"), "action")
        losses = table.in_order_of(classes, "the model").values
        rule = LossMatrix(table.rows, losses, {"loss_file": options.loss_file})
    if options.cost_reject is None:
        return rule
    if REJECT in rule.actions:
        raise UsageError(
            f"--cost-reject adds the decision '{REJECT}', but a class or an action has that name. "
            "Give the extra action another name, as a row of --loss-file."
        )
    losses = np.vstack([rule.losses, np.full(len(classes), options.cost_reject)])
    return LossMatrix(
        [*rule.actions, REJECT], losses, rule.inputs | {"cost_reject": options.cost_reject}
    )
