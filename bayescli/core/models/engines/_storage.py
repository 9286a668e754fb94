"""The joint draws that a run keeps for prediction, as many as memory allows."""

import numpy as np

from bayescli.core.arrays import Array
from bayescli.core.models.engines._mode import State
from bayescli.core.models.engines._normal_sweeps import CollapsedSweep
from bayescli.core.models.engines._sweep import Sweep

_MOST_DRAWS, _LEAST_DRAWS, _MOST_CELLS = 8000, 400, 5 * 10**7


class ThinnedStates:
    """Evenly spaced states of the first so many `chains`. `sweep` is the model's first."""

    def __init__(self, sweep: Sweep, chains: int) -> None:
        self._sweep, self._chains = sweep, chains
        cells = sum(term.size for term in sweep.model.terms) + 1
        self._draws = min(max(_MOST_CELLS // cells, _LEAST_DRAWS), _MOST_DRAWS)
        self._most = max((self._draws if sweep.left_out is None else _MOST_DRAWS) // chains, 2)
        self._stride, self._seen = 1, 0
        self._states: dict[int, State] = {}

    def add(self, state: State) -> None:
        """The chains' next state."""
        self._seen += 1
        if len(self._states) >= self._most and not self._seen % self._stride:
            self._stride *= 2
            self._states = {at: s for at, s in self._states.items() if not at % self._stride}
        if self._seen % self._stride:
            return
        effects: list[Array] = []
        for place, values in enumerate(state.effects):
            values = values[: self._chains, :, : 0 if place == self._sweep.left_out else None]
            effects.append(values.astype(np.float32 if values.shape[2] > 1000 else float))
        self._states[self._seen] = State(state.theta[: self._chains].copy(), effects)

    def draws(self, moves: int, rng: np.random.Generator) -> State:
        """From the last so many moves, with a row for each draw."""
        sweep = self._sweep
        states = [state for at, state in self._states.items() if at > self._seen - moves]
        states = states[:: -(-len(states) * self._chains // self._draws)]
        self._states.clear()
        theta = np.concatenate([state.theta for state in states])
        effects = list(map(np.concatenate, zip(*(state.effects for state in states), strict=True)))
        if isinstance(sweep, CollapsedSweep):
            effects[sweep.left_out] = sweep.large_effects(theta, effects, rng)
        return State(theta, effects)
