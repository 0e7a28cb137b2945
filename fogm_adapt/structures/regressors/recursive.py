"""Regressors that hold past outputs: φ = [−y[n−1] … −y[n−na], x[n−nk] … x[n−nk−nb+1], 1]."""

from typing import Any

import numpy as np

from fogm_adapt.core.iteration import rolled
from fogm_adapt.core.loop import Structure
from fogm_adapt.core.simd import padded_zeros
from fogm_adapt.core.state import Array, State, counter


class Past(State):
    """One such regressor, and the inputs that are still waiting out the delay."""

    def __init__(self, na: int, nb: int, nk: int, channels: int, offset: bool, dtype: Any) -> None:
        self.na, self.end, self.channels = na, na + nb * channels, channels
        self.size = self.end + offset
        self.values = padded_zeros(self.size, dtype)
        self.values[self.end : self.size] = 1
        self.zero = self.values.dtype.type(0)
        self.waiting = np.zeros((nk, channels), dtype)
        self.oldest = counter(0, max(nk - 1, 0))

    def push_input(self, x: Array, first: int) -> None:
        channels, delay = self.channels, len(self.waiting)
        for c in rolled(0, channels, 1):
            sample = x[np.uint64(first * channels + c)]
            if delay:
                sample, self.waiting[self.oldest, c] = self.waiting[self.oldest, c], sample
            self.shift_in(sample, self.na + c, self.end, channels)
        self.oldest = self.oldest + 1 if self.oldest + 1 < delay else 0

    def push_output(self, y: Any) -> None:
        self.shift_in(-y, 0, self.na, 1)

    def shift_in(self, sample: Any, start: int, stop: int, stride: int) -> None:
        for i in rolled(start, stop, stride):
            sample, self.values[i] = self.values[i], sample

    def weighted(self, weights: Array, start: int, stop: int) -> Any:
        """Σ weights · values, in scalars: a vector would stall on fresh entries."""
        result = self.zero
        for i in rolled(start, stop, 1):
            result += weights[i] * self.values[i]
        return result


class EquationError(Structure):
    """The past outputs are the measured ones, so the estimate is one step ahead."""

    def __init__(self, learner: Any, past: Past) -> None:
        self.learner, self.past = learner, past

    def take(self, x: Array, first: int, most: int) -> int:
        self.past.push_input(x, first)
        return 1

    def predict(self, place: int) -> tuple[Any]:
        return (self.past.weighted(self.learner.weights, 0, self.past.size),)

    def adapt(self, place: int, d: Any, forecast: tuple[Any], given: Any, learn: bool) -> None:
        if learn:
            self.learner.learn(self.past.values, d - forecast[0])
        self.past.push_output(d)

    def restart(self) -> None:
        self.learner.restart()
