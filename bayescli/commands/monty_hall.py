"""`bayescli monty-hall`."""

import random

from bayescli.core.monty_hall import Game
from bayescli.figures import Bars
from bayescli.inputs.sources import Sources
from bayescli.options.probability import MontyHall
from bayescli.phrases import counted, number, percent
from bayescli.progress import progress
from bayescli.report import Cell, Report

_TITLE = "Monty Hall"
_ROUND = 100_000
_LABELS = {
    "p_stay": "chance of winning if you stay",
    "p_switch": "chance of winning if you switch to one other door",
    "simulated_games": "games in which the host showed no prize",
}


def _simulated(game: Game, games: int, seed: int) -> dict[str, Cell]:
    rng, rounds = random.Random(seed), []
    with progress("Playing", games) as advance:
        for done in range(0, games, _ROUND):
            rounds.append(game.play(min(_ROUND, games - done), rng))
            advance(_ROUND)
    stayed, switched, unspoilt = map(sum, zip(*rounds, strict=True))
    return {
        "simulated_stay": stayed / unspoilt if unspoilt else None,
        "simulated_switch": switched / unspoilt if unspoilt else None,
        "simulated_games": unspoilt,
    }


def _advice(game: Game) -> str:
    return "switching is better" if game.p_switch > game.p_stay else "switching makes no difference"


def _steps(game: Game) -> list[str]:
    ratio = number(game.likelihood_ratio)
    reason = "must avoid the prize" if game.knows else "opens doors blindly"
    return [
        f"Prior: each of the {game.doors} doors has the prize with probability 1/{game.doors}.",
        f"Likelihood: the host {reason}, so his choice of {counted(game.opened, 'door')} is "
        f"{ratio} times as probable if a given other closed door has the prize as if yours has.",
        f"Posterior: your door has the weight 1, and any other closed door the weight {ratio}. So "
        f"staying wins 1/(1 + {game.others} x {ratio}) = {number(game.p_stay)}, and switching "
        f"{number(game.p_switch)}.",
    ]


def run(options: MontyHall, sources: Sources) -> Report:
    game = Game(options.doors, options.opened, options.host == "knows")
    simulated = _simulated(game, options.simulate, options.seed) if options.simulate else {}
    chances = [game.p_stay, game.p_switch]
    return Report(
        title=_TITLE,
        inputs={"doors": game.doors, "opened": game.opened, "host": options.host}
        | {"prior": f"1/{game.doors} for each door"},
        values={"p_stay": game.p_stay, "p_switch": game.p_switch, **simulated},
        labels=_LABELS,
        meaning=f"{_advice(game).capitalize()}: it wins {percent(game.p_switch)} of the time, "
        f"and staying wins {percent(game.p_stay)}.",
        steps=lambda: _steps(game),
        figures=lambda: [Bars(_TITLE, "chance of winning", ["stay", "switch"], chances)],
    )
