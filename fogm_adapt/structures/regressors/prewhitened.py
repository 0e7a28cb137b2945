"""An FIR regressor that the rule sees whitened, so that coloured input converges like white.

If d = h∗x then A∗d = h∗(A∗x) for any filter A. The rule learns from that pair, with A the
prediction-error filter of x; the output still comes from x itself.
"""

from typing import Any

import numpy as np

from fogm_adapt.core.iteration import rolled
from fogm_adapt.core.learner import Learner
from fogm_adapt.core.simd import lanes, load, splat, squared, store, total
from fogm_adapt.core.state import Array, State, counter
from fogm_adapt.structures.regressors.delay_line import SPARE, DelayLine

ORDER = 4
MEMORY = 8000  # samples
# Full whitening would lift the noise wherever x is weak, so A is softened in two ways.
WHITE_FLOOR = 0.06  # added to the spectrum of x, as a share of its power
DAMPING = 0.9  # pulls the zeros of A inward
SOLVE_EVERY = 4  # periods
WIDEST_IMBALANCE = 1e6


class Predictor(State):
    """The running autocorrelation of x, and the prediction-error filter A that follows from it."""

    def __init__(self, dtype: np.dtype[Any], period: int) -> None:
        wide = np.promote_types(dtype, np.float64)
        self.keep = max(1 - period / MEMORY, 0.5)
        self.wait = counter(0, SOLVE_EVERY)
        self.correlation = np.zeros(ORDER + 1, wide)
        self.solution = np.zeros(ORDER + 1, wide)
        self.taps = np.eye(1, ORDER + 1, dtype=dtype)[0]

    def observe(self, line: Array, start: int, stop: int, stride: int) -> None:
        for lag in range(ORDER + 1):
            sums = splat(line, 0)
            for i in rolled(start, stop, lanes(line)):
                sums += load(line, i) * load(line, i + lag * stride).conjugate()
            latest = total(sums)
            if lag == 0 and latest == 0:  # silence says nothing about the colour
                return
            self.correlation[lag] = self.keep * self.correlation[lag] + latest
        if self.wait == 0:
            self.wait = SOLVE_EVERY
            self.solve()
        self.wait -= 1

    def solve(self) -> None:
        """Levinson's recursion."""
        r, a = self.correlation, self.solution
        residual = r[0].real * (1 + WHITE_FLOOR)
        for order in range(1, ORDER + 1):
            mismatch = r[order]
            for j in range(1, order):
                mismatch += a[j] * r[order - j]
            reflection = -mismatch * (1 / residual)
            if not squared(reflection) < 1:
                return
            for j in range(1, order // 2 + 1):
                low, high = a[j], a[order - j]
                a[j] = low + reflection * high.conjugate()
                a[order - j] = high + reflection * low.conjugate()
            a[order] = reflection
            residual *= 1 - squared(reflection)
        pull = 1.0
        for lag in range(1, ORDER + 1):
            pull *= DAMPING
            self.taps[lag] = pull * a[lag]

    def whiten(self, line: Array, white: Array, start: int, stop: int, stride: int) -> None:
        """white = A∗line from `start` to `stop`, and up to a vector below `start`."""
        for i in range(stop - lanes(line), start - lanes(line), -lanes(line)):
            sums = load(line, i)
            for lag in range(1, ORDER + 1):
                sums += self.taps[lag] * load(line, i + lag * stride)
            store(white, i, sums)


class PrewhitenedLine(DelayLine):
    """Several channels share one A, and are also scaled to about one level."""

    def __init__(self, learner: Learner, channels: int) -> None:
        super().__init__(learner, channels, max(learner.size // channels, learner.period) + ORDER)
        dtype = self.line.dtype
        self.predictor = Predictor(dtype, learner.period)
        self.white = np.zeros_like(self.line)
        self.targets = np.zeros(self.top + ORDER * channels, dtype)  # d, laid out like channel 0
        self.powers = np.zeros(channels)
        self.scales = np.ones(channels)

    def take(self, x: Array, first: int, most: int) -> int:
        count = self.write(x, first, most)
        start, stop = self.window(count - 1), self.window(-1)
        if self.channels > 1:
            for frame in range(start, stop, self.channels):
                for c in range(self.channels):
                    self.line[frame + c] *= self.scales[c]
        self.predictor.whiten(self.line, self.white, start, stop, self.channels)
        return count

    def predict(self, start: int) -> tuple[Any, Any, Any]:
        return self.learner.sweep(self.white, self.line, start)

    def adapt(
        self, start: int, d: Any, forecast: tuple[Any, Any, Any], given: Any, learn: bool
    ) -> None:
        self.targets[np.uint64(start)] = d
        if learn:
            for lag in range(ORDER, 0, -1):
                d += self.predictor.taps[lag] * self.targets[np.uint64(start + lag * self.channels)]
            self.learner.consult(self.white, start, d - forecast[1], forecast[2])

    def advance(self, count: int) -> None:
        if not self.learner.advance(count):
            return
        self.slide()
        for i in range(0, ORDER * self.channels, self.channels):
            self.targets[self.top + i] = self.targets[SPARE + i]
        if self.channels > 1:
            self.balance()
        self.predictor.observe(self.line, self.top, 2 * self.top - SPARE, self.channels)
        # With a new A the whole window is whitened again, so the pair stays exact.
        stop = self.top + self.learner.size
        self.predictor.whiten(self.line, self.white, self.top, stop, self.channels)

    def balance(self) -> None:
        """Rescale a channel, and its weights inversely, if its level is twice off the loudest."""
        channels, loudest = self.channels, 0.0
        for c in range(channels):
            latest = 0.0
            for i in range(self.top + c, 2 * self.top - SPARE, channels):
                latest += squared(self.line[i] / self.scales[c])
            if latest > 0:
                self.powers[c] = self.predictor.keep * self.powers[c] + latest
            loudest = max(loudest, self.powers[c])
        for c in range(channels):
            wanted = min(np.sqrt(loudest / self.powers[c]), WIDEST_IMBALANCE)
            ratio = wanted / self.scales[c]
            if self.powers[c] > 0 and not 0.5 < ratio < 2:
                self.scales[c] = wanted
                for i in range(self.top + c, self.top + self.kept, channels):
                    self.line[i] *= ratio
                for i in range(c, self.learner.size, channels):
                    self.learner.weights[i] /= ratio
                    self.learner.anchor[i] /= ratio

    def current_weights(self) -> Array:
        """In Python."""
        scaled = self.learner.current_weights()
        return (scaled.reshape(-1, self.channels) * self.scales).astype(scaled.dtype).ravel()
