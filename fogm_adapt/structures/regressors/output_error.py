"""A filter that feeds back its own output, and learns by the method of Steiglitz and McBride.

The rule sees the equation error of x and d after both have passed through 1/Â, where Â trails
the present denominator. As Â → A that error becomes the output error, so white noise on d leaves
the poles unbiased; and unlike the output error's own gradient, it finds sharp resonances.
"""

from typing import Any

import numpy as np

from fogm_adapt.core.simd import padded_zeros, select
from fogm_adapt.core.state import Array, State, counter
from fogm_adapt.structures.regressors.recursive import Past

TRAILING = 0.01  # how fast Â follows A; any faster and the two ring together
LARGEST_REFLECTION = 1 - 1e-7


class OutputError(State):
    def __init__(self, learner: Any, na: int, nb: int, dtype: np.dtype[Any]) -> None:
        self.learner = learner
        self.past = Past(na, nb, 0, 1, False, dtype)
        self.filtered = Past(na, max(nb, na), 0, 1, False, dtype)
        self.prefilter = learner.weights[:na].copy()
        self.regressor = padded_zeros(na + nb, dtype)
        self.sample = np.zeros(1, dtype)
        self.work = np.zeros(na + 1)
        self.stabilised = counter(0)
        self.smallest, self.largest = np.finfo(dtype).tiny ** 0.6, np.finfo(dtype).max ** 0.45

    def take(self, x: Array, first: int, most: int) -> int:
        self.past.push_input(x, first)
        na, value = self.past.na, x[first]
        for i in range(na):
            value -= self.prefilter[i] * self.filtered.values[na + i]
        self.sample[0] = self.tamed(value)
        self.filtered.push_input(self.sample, 0)
        return 1

    def first_place(self) -> tuple[int, int]:
        return 0, 0

    def predict(self, place: int) -> tuple[Any]:
        return (self.past.output(self.learner.weights),)

    def adapt(self, place: int, d: Any, forecast: tuple[Any], learn: bool) -> None:
        weights, na = self.learner.weights, self.past.na
        for i in range(na):
            d += self.prefilter[i] * self.filtered.values[i]
        error = d = self.tamed(d)
        if learn:
            for i in range(self.past.size):
                self.regressor[i] = self.filtered.values[i]
                error -= weights[i] * self.regressor[i]
            self.learner.learn(self.regressor, error)
            if not self.is_stable(weights):
                self.stabilise()
            for i in range(na):
                self.prefilter[i] = self.tamed(
                    self.prefilter[i] + TRAILING * (weights[i] - self.prefilter[i])
                )
            if na > 2 and not self.is_stable(self.prefilter):  # only up to order 2 is a blend safe
                for i in range(na):
                    self.prefilter[i] = weights[i]
        self.filtered.push_output(d)
        self.past.push_output(self.tamed(forecast[0]))

    def tamed(self, value: Any) -> Any:
        """What is fed back must not ring down into slow denormals, nor keep an overflow."""
        return select(self.smallest < abs(value) < self.largest, value, 0)

    def is_stable(self, coefficients: Array) -> bool:
        """The step-down test: every reflection coefficient is smaller than 1."""
        a = self.work
        for i in range(self.past.na):
            a[i + 1] = coefficients[i]
        for order in range(self.past.na, 0, -1):
            reflection = a[order]
            if not abs(reflection) < LARGEST_REFLECTION:
                return False
            scale = 1 / (1 - reflection * reflection)
            for j in range(1, order // 2 + 1):
                low, high = a[j], a[order - j]
                a[j] = (low - reflection * high) * scale
                a[order - j] = (high - reflection * low) * scale
        return True

    def stabilise(self) -> None:
        """Pull all the poles toward the origin, harder each time, until they are inside."""
        self.stabilised += 1
        shrink = 0.99
        for _ in range(20):
            pull = 1.0
            for i in range(self.past.na):
                pull *= shrink
                self.learner.weights[i] *= pull
            if self.is_stable(self.learner.weights):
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
