"""Chooses which point to measure next, with Optuna's tree-structured Parzen estimator."""

import math
import random
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import optuna

from clviz.sweeps.tuning.space import Position, Space

RANDOM_TRIALS = 16  # before the estimator has anything to go by
BEST_SHARE = 0.1  # of the trials, whose neighbourhood the estimator favours
MOST_BEST = 8
MOST_TOLD = 400  # it takes time with their number, so the slowest beyond this are thinned out
MOST_STRIDES = 3


class Search:
    """It never proposes a point twice, or one that the space leaves out.

    The estimator knows nothing of either, so the nearest free point stands in for such a proposal.
    As it closes in on the best, that turns into a search of the best's neighbours.
    """

    def __init__(self, space: Space, seed: int) -> None:
        optuna.logging.set_verbosity(optuna.logging.ERROR)
        self._space = space
        self._rng = random.Random(seed)
        self._taken: set[Position] = set()
        self._times_ms: dict[Position, float] = {}
        self._ranges = {
            str(axis): _distribution(values) for axis, values in enumerate(space.axes.values())
        }
        with warnings.catch_warnings(action="ignore"):  # it calls `multivariate` experimental
            self._sampler = optuna.samplers.TPESampler(
                seed=seed, multivariate=True, n_startup_trials=0, gamma=_how_many_are_good
            )
        self._study = optuna.create_study(sampler=self._sampler)

    def propose(self) -> Position | None:
        """None once every point has been taken."""
        position = None
        if len(self._times_ms) >= RANDOM_TRIALS and self._ranges:
            position = next(filter(self._is_free, self._around(self._wish())), None)
        if position is None:
            position = self._space.random_position(self._rng, self._taken)
        if position is not None:
            self._taken.add(position)
        return position

    def tell(self, position: Position, time_ms: float) -> None:
        """A point that failed or was wrong takes for ever."""
        self._taken.add(position)
        self._times_ms[position] = time_ms
        self._study.add_trial(self._trial(position))
        if len(self._study.get_trials(deepcopy=False)) > 3 * MOST_TOLD:
            self._thin_out()

    def _trial(self, position: Position) -> optuna.trial.FrozenTrial:
        params = {name: position[int(name)] for name in self._ranges}
        value = self._times_ms[position]
        return optuna.trial.create_trial(params=params, distributions=self._ranges, value=value)

    def _thin_out(self) -> None:
        ranked = sorted(self._times_ms, key=self._times_ms.__getitem__)
        kept = ranked[:MOST_BEST] + self._rng.sample(ranked[MOST_BEST:], MOST_TOLD // 2)
        self._study = optuna.create_study(sampler=self._sampler)
        self._study.add_trials(map(self._trial, kept))

    def _wish(self) -> Position:
        trial = self._study.ask(self._ranges)
        self._study.tell(trial, state=optuna.trial.TrialState.FAIL)  # only what is measured is told
        params: Mapping[str, int] = trial.params
        return tuple(params[name] for name in self._ranges)

    def _is_free(self, position: Position) -> bool:
        return position not in self._taken and self._space.allows(position)

    def _around(self, centre: Position) -> Iterator[Position]:
        """Itself, then the points one stride away in a random order, then two, and so on."""
        seen = {centre}
        ring = [centre]
        for _ in range(MOST_STRIDES):
            yield from ring
            ring = sorted({next_to for one in ring for next_to in self._neighbours(one)} - seen)
            seen.update(ring)
            self._rng.shuffle(ring)
        yield from ring

    def _neighbours(self, position: Position) -> Iterator[Position]:
        for axis, length in enumerate(self._space.lengths):
            for index in (position[axis] - 1, position[axis] + 1):
                if 0 <= index < length:
                    yield (*position[:axis], index, *position[axis + 1 :])


def _distribution(values: list[Any]) -> optuna.distributions.BaseDistribution:
    """Neighbours in a list of numbers are likely to be alike. Words have no order."""
    if all(str(value)[:1].isdigit() for value in values) and len(values) > 2:
        return optuna.distributions.IntDistribution(0, len(values) - 1)
    return optuna.distributions.CategoricalDistribution(range(len(values)))


def _how_many_are_good(trials: int) -> int:
    return min(math.ceil(BEST_SHARE * trials), MOST_BEST)
