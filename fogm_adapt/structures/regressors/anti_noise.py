"""The modified filtered-x loop: rebuild the disturbance, then learn as an ordinary FIR filter.

The loudspeaker plays −y with y = w∗x, and the microphone hears e = d − s∗y. With a model ŝ of
that secondary path, d = e + ŝ∗y, and the best w is the one for which w∗(ŝ∗x) matches d. No
delay is left between an update and its effect, so large steps stay stable.
"""

from typing import Any

import numpy as np

from fogm_adapt.core.algebra import dot
from fogm_adapt.core.loop import BURST, SampleLoop
from fogm_adapt.core.port import ADAPT, LARGEST_SAMPLE, LEARN, MISSING, PREDICT, STEP
from fogm_adapt.core.simd import padded_zeros
from fogm_adapt.core.state import Array, State, counter

ONSET = 8.0  # times the recent peak of x
RUNAWAY = 1e12  # times the peak of x: the loop through the true path is unstable
PEAK_MEMORY = 16_000
ARRIVED = 0.5  # the share of the path's energy that marks its delay


class Ring(State):
    """The last `length` samples, newest first. Each is written twice, so they never wrap."""

    def __init__(self, length: int, dtype: np.dtype[Any]) -> None:
        self.length = length
        self.newest = counter(0, length - 1)
        self.samples = padded_zeros(2 * length + 16, dtype)

    def push(self, sample: Any) -> None:
        self.newest = (self.newest if self.newest else self.length) - 1
        self.samples[self.newest] = self.samples[self.newest + self.length] = sample

    def through(self, taps: Array) -> Any:
        return dot(taps, self.samples, self.newest)


class AntiNoiseLoop(State):
    def __init__(self, inner: SampleLoop, path: Array) -> None:
        self.inner = inner
        self.path = padded_zeros(path.size, path.dtype)
        self.path[: path.size] = path
        self.references = Ring(max(inner.structure.learner.size, path.size), path.dtype)
        self.outputs = Ring(path.size, path.dtype)
        self.sample = np.zeros((4, 1), path.dtype)  # the inner loop's x, d, estimate and error
        self.heard = path.dtype.type(0)
        self.x_peak = self.y_peak = 0.0
        self.wary, self.in_transit = counter(0), counter(0)
        energies = np.cumsum(np.square(path, dtype=float))
        self.gain = float(np.sqrt(energies[-1]))
        self.loudest = LARGEST_SAMPLE[path.itemsize] / 100
        self.delay = int(np.searchsorted(energies, ARRIVED * energies[-1]))

    def run(self, x: Array, d: Array, estimate: Array, error: Array, flags: int) -> int:
        sound, sample = d.size, self.sample
        for n in range(d.size):
            if flags & PREDICT:
                estimate[n] = self.act(x[n], flags & LEARN != 0)
            if flags & ADAPT:
                is_measured = flags & (PREDICT | MISSING) == PREDICT
                sample[1, 0] = d[n] if is_measured else d[n] + self.heard
                estimate[n], error[n] = self.heard, sample[1, 0] - self.heard
                inner_flags = STEP if self.in_transit else STEP | flags & LEARN
                self.in_transit = max(self.in_transit - 1, 0)
                if self.inner.run(sample[0], sample[1], sample[2], sample[3], inner_flags) < 1:
                    sound = min(sound, n)
                if abs(self.heard) > min(RUNAWAY * self.x_peak, self.loudest):
                    self.start_again()
                    sound = min(sound, n)
        return sound

    def start_again(self) -> None:
        self.inner.structure.restart()
        self.inner.peak = self.x_peak = self.y_peak = 0
        for i in range(self.outputs.samples.size):
            self.outputs.samples[i] = 0

    def act(self, x: Any, learn: bool) -> Any:
        self.references.push(x)
        self.sample[0, 0] = self.references.through(self.path)
        if abs(x) > ONSET * self.x_peak:
            # Until the onset has crossed the path, the weights would be fitted to a faint ŝ∗x and
            # played with a loud x. And what they learnt before it has not been tested.
            self.in_transit = self.delay
            if learn and not (self.inner.trusts and self.inner.is_early()):
                self.wary = 2 * (self.references.length + self.outputs.length) + 16
        self.x_peak = max(abs(x), self.x_peak * (1 - 1 / PEAK_MEMORY), 1e-200)
        self.inner.structure.learner.settle()
        y = self.limited(self.references.through(self.inner.structure.learner.weights))
        self.outputs.push(y)
        self.heard = self.outputs.through(self.path)
        return y

    def limited(self, y: Any) -> Any:
        if not abs(y) < self.inner.ceiling:
            return 0.0
        if self.wary:
            self.wary -= 1
            bound = max(BURST * self.y_peak, self.inner.peak / self.gain)
            return min(max(y, -bound), bound)
        self.y_peak = max(self.y_peak, abs(y))
        return y
