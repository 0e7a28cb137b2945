"""An FIR regressor that the rule sees whitened, so that coloured input converges like white.

If d = h∗x then A∗d = h∗(A∗x) for any filter A. The rule learns from that pair, with A the
prediction-error filter of x; the output still comes from x itself.
"""

from typing import Any

import numpy as np

from fogm_adapt.core.iteration import rolled
from fogm_adapt.core.learner import Learner
from fogm_adapt.core.simd import squared
from fogm_adapt.core.state import Array, counter
from fogm_adapt.structures.regressors.delay_line import SPARE, DelayLine
from fogm_adapt.structures.regressors.predictor import ORDER, Predictor

OBSERVE_EVERY = 256  # samples; in between, the colour of x is taken to stay the same
LEVEL_MEMORY = 8000  # samples
WIDEST_IMBALANCE = 1e6


class PrewhitenedLine(DelayLine):
    """Several channels share one A, and are also scaled to about one level."""

    def __init__(self, learner: Learner, channels: int) -> None:
        super().__init__(learner, channels, learner.size // channels + ORDER)
        self.turns = max(OBSERVE_EVERY // learner.period, 1)
        self.wait = counter(0, self.turns)
        self.predictor = Predictor(self.line.dtype, self.turns * learner.period)
        self.white = np.zeros_like(self.line)
        # These three are laid out like the line's first channel.
        self.targets, self.white_targets, self.errors = (
            np.zeros(self.top + ORDER * channels, self.line.dtype) for _ in range(3)
        )
        self.powers = np.zeros(channels)
        self.scales = np.ones(channels)

    def take(self, x: Array, first: int, most: int) -> int:
        count = self.write(x, first, most)
        start, stop = self.window(count - 1), self.window(-1)
        if self.channels > 1:
            for frame in rolled(start, stop, self.channels):
                for c in rolled(0, self.channels, 1):
                    self.line[frame + c] *= self.scales[c]
        self.predictor.whiten(self.line, self.white, start, stop, self.channels)
        return count

    def take_targets(self, d: Array, first: int, count: int) -> None:
        start = self.window(0)
        for k in range(count):
            self.targets[np.uint64(start - k * self.channels)] = d[np.uint64(first + k)]
        self.predictor.whiten(
            self.targets, self.white_targets, self.window(count - 1), self.window(-1), self.channels
        )

    def predict(self, start: int) -> tuple[Any, Any, Any]:
        return self.learner.sweep(self.white, self.line, start)

    def adapt(
        self, start: int, d: Any, forecast: tuple[Any, Any, Any], given: Any, learn: bool
    ) -> None:
        self.errors[np.uint64(start)] = d - given
        if learn:
            error = self.white_targets[np.uint64(start)] - forecast[1]
            self.learner.consult(self.white, start, error, forecast[2])

    def advance(self, count: int) -> None:
        if not self.learner.advance(count):
            return
        channels, is_due = self.channels, self.wait == 0
        self.wait = self.turns - 1 if is_due else self.wait - 1
        if is_due:
            self.predictor.observe(self.line, self.targets, self.errors, SPARE, self.top, channels)
        if channels > 1:
            self.balance()
        self.slide(self.line)
        for i in rolled(0, ORDER * channels, channels):
            self.targets[self.top + i] = self.targets[SPARE + i]
            self.errors[self.top + i] = self.errors[SPARE + i]
        if is_due or channels > 1:  # the whole window must have passed through the same A as d
            self.predictor.whiten(
                self.line, self.white, self.top, self.top + self.learner.size, channels
            )
        else:
            self.slide(self.white)

    def balance(self) -> None:
        """Rescale a channel, and its weights inversely, if its level is twice off the loudest."""
        channels, loudest = self.channels, 0.0
        for c in rolled(0, channels, 1):
            latest = 0.0
            for i in rolled(SPARE + c, self.top, channels):
                latest += squared(self.line[i] / self.scales[c])
            if latest > 0:
                self.powers[c] = (1 - self.learner.period / LEVEL_MEMORY) * self.powers[c] + latest
            loudest = max(loudest, self.powers[c])
        for c in rolled(0, channels, 1):
            wanted = min(np.sqrt(loudest / self.powers[c]), WIDEST_IMBALANCE)
            ratio = wanted / self.scales[c]
            if self.powers[c] > 0 and not 0.5 < ratio < 2:
                self.scales[c] = wanted
                for i in rolled(SPARE + c, SPARE + self.kept, channels):
                    self.line[i] *= ratio
                for i in rolled(c, self.learner.size, channels):
                    self.learner.weights[i] /= ratio
                    self.learner.anchor[i] /= ratio

    def current_weights(self) -> Array:
        """In Python."""
        scaled = self.learner.current_weights()
        return (scaled.reshape(-1, self.channels) * self.scales).astype(scaled.dtype).ravel()
