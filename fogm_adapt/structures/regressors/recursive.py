"""Regressors that hold past outputs: φ = [−y[n−1] … −y[n−na], x[n−nk] … x[n−nk−nb+1], 1]."""

from typing import Any

import numpy as np

from fogm_adapt.core.simd import padded_zeros, squared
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


class OutputError(State):
    """The past outputs are the filter's own, so the estimate is a simulation."""

    def __init__(self, learner: Any, na: int, nb: int, dtype: Any) -> None:
        self.learner = learner
        self.past = Past(na, nb, 0, 1, False, dtype)
        self.filtered = Past(na, max(nb, na + 1), 0, 1, False, dtype)
        self.regressor = padded_zeros(na + nb, dtype)
        self.sample = np.zeros(1, dtype)
        self.work = np.zeros(na + 1)
        self.prefilter = np.zeros(na, dtype)
        self.stabilised = counter(0)
        self.mode, self.smooth, self.shrink = 0.0, 1.0, 0.99
        self.negligible = np.finfo(dtype).tiny ** 0.6

    def take(self, x: Array, first: int, most: int) -> int:
        self.past.push_input(x, first)
        na, value = self.past.na, x[first]
        for i in range(na):
            value -= self.prefilter[i] * self.filtered.values[na + i]
        self.sample[0] = value if abs(value) > self.negligible else 0
        self.filtered.push_input(self.sample, 0)
        return 1

    def first_place(self) -> tuple[int, int]:
        return 0, 0

    def predict(self, place: int) -> tuple[Any]:
        return (self.past.output(self.learner.weights),)

    def adapt(self, place: int, d: Any, forecast: tuple[Any], learn: bool) -> None:
        weights, y = self.learner.weights, forecast[0]
        value = d if self.mode == 0 else y
        for i in range(self.past.na):
            value += self.prefilter[i] * self.filtered.values[i]
        if learn:
            error = value
            for i in range(self.past.size):
                self.regressor[i] = self.filtered.values[i]
                error -= weights[i] * self.filtered.values[i]
            self.learner.learn(self.regressor, error if self.mode == 0 else d - y)
            if not self.is_stable():
                self.stabilise()
            for i in range(self.past.na):
                self.prefilter[i] += self.smooth * (weights[i] - self.prefilter[i])
        self.filtered.push_output(value if abs(value) > self.negligible else 0 * value)
        self.past.push_output(y if abs(y) > self.negligible else 0 * y)

    def is_stable(self) -> bool:
        """The step-down test: all reflection coefficients of A lie inside the unit circle."""
        a = self.work
        for i in range(self.past.na):
            a[i + 1] = self.learner.weights[i]
        for order in range(self.past.na, 0, -1):
            reflection = a[order]
            if not abs(reflection) < 0.99999:
                return False
            scale = 1 / (1 - squared(reflection))
            for j in range(1, order // 2 + 1):
                low, high = a[j], a[order - j]
                a[j] = (low - reflection * high) * scale
                a[order - j] = (high - reflection * low) * scale
        return True

    def stabilise(self) -> None:
        """Pull all poles toward the origin, harder each time, until they are inside."""
        self.stabilised += 1
        shrink = self.shrink
        for _ in range(20):
            pull = 1.0
            for i in range(self.past.na):
                pull *= shrink
                self.learner.weights[i] *= pull
            if self.is_stable():
                return
            shrink *= shrink

    def advance(self, count: int) -> None:
        pass

    def restart(self) -> None:
        self.learner.restart()
        self.past.clear()
        self.filtered.clear()
        for i in range(self.past.na):
            self.prefilter[i] = 0
