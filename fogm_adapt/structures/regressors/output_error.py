"""A filter that feeds back its own output, and learns by the method of Steiglitz and McBride.

The rule sees the equation error of x and d after both have passed through 1/Â, where Â trails
the present denominator. As Â → A that error becomes the output error, so white noise on d leaves
the poles unbiased; and unlike the output error's own gradient, it finds sharp resonances.
"""

from typing import Any

import numpy as np

from fogm_adapt.core.iteration import rolled
from fogm_adapt.core.loop import Structure
from fogm_adapt.core.simd import select
from fogm_adapt.core.state import Array, counter
from fogm_adapt.structures.regressors.recursive import Past

TRAIL_EVERY, TRAILING = 8, 0.08  # how fast Â follows A; any faster and the two ring together
LARGEST_REFLECTION = 1 - 1e-7


class OutputError(Structure):
    def __init__(self, learner: Any, na: int, nb: int, dtype: np.dtype[Any]) -> None:
        self.learner = learner
        self.past = Past(na, nb, 0, 1, False, dtype)
        self.filtered = Past(na, max(nb, na), 0, 1, False, dtype)
        self.prefilter = learner.weights[:na].copy()
        self.sample = np.zeros(1, dtype)
        self.work = np.zeros(max(na, 2) + 1)
        self.stabilised, self.wait = counter(0), counter(TRAIL_EVERY, TRAIL_EVERY)
        self.smallest, self.largest = np.finfo(dtype).tiny ** 0.4, np.finfo(dtype).max ** 0.45

    def take(self, x: Array, first: int, most: int) -> int:
        self.past.push_input(x, first)
        na = self.past.na
        self.sample[0] = self.tamed(x[first] - self.filtered.weighted(self.prefilter, na, na))
        self.filtered.push_input(self.sample, 0)
        return 1

    def predict(self, place: int) -> tuple[Any]:
        return (self.past.weighted(self.learner.weights, 0, self.past.size),)

    def adapt(self, place: int, d: Any, forecast: tuple[Any], given: Any, learn: bool) -> None:
        weights, filtered = self.learner.weights, self.filtered
        d = self.tamed(d + filtered.weighted(self.prefilter, 0, self.past.na))
        if learn:
            self.learner.learn(filtered.values, d - filtered.weighted(weights, 0, self.past.size))
            if not self.is_stable(weights):
                self.stabilise()
            self.wait -= 1
            if self.wait <= 0:
                self.trail()
        self.filtered.push_output(d)
        self.past.push_output(self.tamed(given))

    def trail(self) -> None:
        self.wait, weights, prefilter = TRAIL_EVERY, self.learner.weights, self.prefilter
        for i in range(prefilter.size):
            prefilter[i] = self.tamed(prefilter[i] + TRAILING * (weights[i] - prefilter[i]))
        if not self.is_stable(prefilter):  # a blend of stable filters need not be
            for i in range(prefilter.size):
                prefilter[i] = weights[i]

    def tamed(self, value: Any) -> Any:
        """What is fed back must not ring down into slow denormals, nor keep an overflow."""
        return select(self.smallest < abs(value) < self.largest, value, 0)

    def is_stable(self, coefficients: Array) -> bool:
        """The step-down test: every reflection coefficient is smaller than 1."""
        a = self.work
        for i in rolled(0, self.past.na, 1):
            a[np.uint64(i + 1)] = coefficients[i]
        for order in range(self.past.na, 2, -1):
            reflection = a[order]
            if not abs(reflection) < LARGEST_REFLECTION:
                return False
            scale = 1 / (1 - reflection * reflection)
            for j in range(1, order // 2 + 1):
                low, high = a[j], a[order - j]
                a[j] = (low - reflection * high) * scale
                a[order - j] = (high - reflection * low) * scale
        return abs(a[2]) < LARGEST_REFLECTION and abs(a[1]) < LARGEST_REFLECTION * (1 + a[2])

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

    def restart(self) -> None:
        self.learner.restart()
        self.past.clear()
        self.filtered.clear()
        for i in range(self.past.na):
            self.prefilter[i] = 0
