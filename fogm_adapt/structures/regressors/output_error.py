"""A filter that feeds back its own output, and learns by the method of Steiglitz and McBride.

The rule sees the equation error of x and d after both have passed through 1/Â, where Â trails
the present denominator. As Â → A that error becomes the output error, so white noise on d leaves
the poles unbiased; and unlike the output error's own gradient, it finds sharp resonances.

Each entry of the regressor is filtered on its own. Shifting one filtered signal would be cheaper,
but is wrong while Â moves, by an amount that grows with any offset in the signals.
"""

from typing import Any

import numpy as np

from fogm_adapt.core.algebra import dot, padded_matrix
from fogm_adapt.core.iteration import rolled, vectors
from fogm_adapt.core.loop import Structure
from fogm_adapt.core.simd import load, select, store
from fogm_adapt.core.state import Array, counter
from fogm_adapt.structures.regressors.recursive import Past

TRAIL_EVERY, TRAILING = 16, 0.15  # how fast Â follows A; any faster and the two ring together
LARGEST_REFLECTION = 1 - 1e-7


class OutputError(Structure):
    def __init__(self, learner: Any, na: int, nb: int, dtype: np.dtype[Any]) -> None:
        self.learner = learner
        self.na, self.size = na, na + nb
        self.own = Past(na, 0, 0, 1, False, dtype)  # the past estimates
        # φ and then d. The present x and d stay zero here and are added as vectors, because a
        # vector load would stall on entries that were just written.
        self.measured = Past(na, nb + 1, 0, 1, False, dtype)
        self.x_place, self.d_place = np.eye(self.measured.values.size, dtype=dtype)[[na, na + nb]]
        self.x = dtype.type(0)
        self.filtered = np.zeros_like(self.measured.values)
        self.earlier = padded_matrix(na, self.filtered.size, dtype)  # what `filtered` held before
        self.prefilter = learner.weights[:na].copy()
        self.stable = learner.weights.copy()  # the weights before the latest update
        self.work = np.zeros(max(na, 2) + 1)
        self.stabilised, self.wait = counter(0), counter(TRAIL_EVERY, TRAIL_EVERY)
        self.smallest, self.largest = np.finfo(dtype).tiny ** 0.4, np.finfo(dtype).max ** 0.45

    def take(self, x: Array, first: int, most: int) -> int:
        self.x = x[first]
        return 1

    def predict(self, place: int) -> tuple[Any]:
        weights = self.learner.weights
        past = self.own.weighted(weights, 0, self.na)
        past += self.measured.weighted(weights, self.na + 1, self.size)
        return (past + weights[self.na] * self.x,)

    def adapt(self, place: int, d: Any, forecast: tuple[Any], given: Any, learn: bool) -> None:
        weights, filtered, size = self.learner.weights, self.filtered, self.size
        self.filter_regressor(d)
        self.measured.push_output(d)
        self.measured.shift_in(self.x, self.na + 1, size, 1)
        if learn:
            for i in vectors(weights):
                store(self.stable, i, load(weights, i))
            self.learner.learn(filtered, filtered[size] - dot(weights, filtered, 0))
            if not self.is_stable(weights):
                self.stabilise()
            self.wait -= 1
            if self.wait <= 0:
                self.trail()
        self.own.push_output(self.tamed(given))

    def filter_regressor(self, d: Any) -> None:
        """filtered[n] = φ[n] − Σ âₖ filtered[n − k]"""
        for i in vectors(self.filtered):
            value = load(self.measured.values, i) + self.x * load(self.x_place, i)
            value += d * load(self.d_place, i)
            carried, at = load(self.filtered, i), i
            for k in rolled(0, self.na, 1):
                value -= self.prefilter[k] * carried
                older = load(self.earlier, at)
                store(self.earlier, at, carried)
                carried, at = older, at + self.filtered.size
            store(self.filtered, i, self.tamed(value))

    def trail(self) -> None:
        self.wait, weights, prefilter = TRAIL_EVERY, self.learner.weights, self.prefilter
        for i in range(prefilter.size):
            prefilter[i] = self.tamed(prefilter[i] + TRAILING * (weights[i] - prefilter[i]))
        if not self.is_stable(prefilter):  # a blend of stable filters need not be
            for i in range(prefilter.size):
                prefilter[i] = weights[i]

    def tamed(self, value: Any) -> Any:
        """What is fed back must not ring down into slow denormals, nor keep an overflow."""
        return select((abs(value) > self.smallest) & (abs(value) < self.largest), value, 0)

    def is_stable(self, coefficients: Array) -> bool:
        """The step-down test: every reflection coefficient is smaller than 1."""
        a = self.work
        for i in rolled(0, self.na, 1):
            a[np.uint64(i + 1)] = coefficients[i]
        for order in range(self.na, 2, -1):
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
        """Take back half of the update, again and again, and in the end all of it.

        Moving only the poles would be an oblique step in whitened coordinates, and can run away.
        """
        self.stabilised += 1
        weights = self.learner.weights
        for share in (0.5, 0.5, 0.25, 0.125, 0.0):
            for i in vectors(weights):
                stable = load(self.stable, i)
                store(weights, i, stable + share * (load(weights, i) - stable) if share else stable)
            if self.is_stable(weights):
                return

    def restart(self) -> None:
        self.learner.restart()
        for i in range(self.na):
            self.prefilter[i] = self.own.values[i] = 0
