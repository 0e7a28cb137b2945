"""Regressors that hold past outputs: φ = [−y[n−1] … −y[n−na], x[n−nk] … x[n−nk−nb+1], 1]."""

from typing import Any

import numpy as np

from fogm_adapt.core.simd import padded_zeros
from fogm_adapt.core.state import Array, State, counter


class Past(State):
    """One such regressor, and the inputs that are still waiting out the delay."""

    def __init__(self, na: int, nb: int, nk: int, channels: int, offset: bool, dtype: Any) -> None:
        self.na, self.end, self.channels = na, na + nb * channels, channels
        self.size = self.end + offset
        self.values = padded_zeros(self.size, dtype)
        self.values[self.end : self.size] = 1
        self.waiting = np.zeros((nk, channels), dtype)
        self.oldest = counter(0, max(nk - 1, 0))

    def push_input(self, x: Array, first: int) -> None:
        values, channels, delay = self.values, self.channels, len(self.waiting)
        for i in range(self.end - 1, self.na + channels - 1, -1):
            values[np.uint64(i)] = values[np.uint64(i - channels)]
        for c in range(channels):
            sample = x[first * channels + c]
            if delay:
                sample, self.waiting[self.oldest, c] = self.waiting[self.oldest, c], sample
            values[self.na + c] = sample
        self.oldest = self.oldest + 1 if self.oldest + 1 < delay else 0

    def push_output(self, y: Any) -> None:
        y = -y
        for i in range(self.na):
            y, self.values[i] = self.values[i], y

    def output(self, weights: Array) -> Any:
        # In scalars: a vector load would stall on the entries that were just written.
        y = weights[0] * self.values[0]
        for i in range(1, self.size):
            y += weights[np.uint64(i)] * self.values[np.uint64(i)]
        return y

    def clear(self) -> None:
        for i in range(self.end):
            self.values[i] = 0


class EquationError(State):
    """The past outputs are the measured ones, so the estimate is one step ahead."""

    def __init__(self, learner: Any, past: Past) -> None:
        self.learner, self.past = learner, past

    def take(self, x: Array, first: int, most: int) -> int:
        self.past.push_input(x, first)
        return 1

    def first_place(self) -> tuple[int, int]:
        return 0, 0

    def predict(self, place: int) -> tuple[Any]:
        return (self.past.output(self.learner.weights),)

    def adapt(self, place: int, d: Any, forecast: tuple[Any], learn: bool) -> None:
        if learn:
            self.learner.learn(self.past.values, d - forecast[0])
        self.past.push_output(d)

    def advance(self, count: int) -> None:
        pass

    def restart(self) -> None:
        self.learner.restart()
