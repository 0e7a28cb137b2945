"""FOGM's Δ on a stream: how far each weight has lately travelled, in units of its own jitter."""

from typing import Any

import numpy as np

from fogm_adapt.core.iteration import vectors
from fogm_adapt.core.simd import (
    load,
    padded_zeros,
    select,
    splat,
    sqrt,
    squared,
    store,
    total,
)
from fogm_adapt.core.state import Array, State

MEMORY = 120.0  # filter lengths
DRAIN = 0.09  # a quick filter acts on what it sees, so its travel goes stale sooner
LEAP, SURPRISE, ERROR_MEMORY = 4.5, 0.12, 6.0  # a leap in the error's power makes it stale too
POOLING = 0.92  # the share of all the weights' travel in each one's
# z = 1 lies above what chance gives, and further above for the few weights of a short filter.
MARGIN, SHORT_MARGIN = 1.65, 2.9
CALIBRATION_RATE, LEAST_DISPERSION = 0.1, 1e-4
ALIGNMENT_RATE, LEAST_BREADTH = 0.02, 0.02


class Travel(State):
    """A leaky sum of each weight's changes: noise cancels in it, and real movement adds up."""

    def __init__(self, n_weights: int, dtype: np.dtype[Any], period: int) -> None:
        self.size = n_weights
        self.lengths = period / n_weights
        self.margin = MARGIN + SHORT_MARGIN / np.sqrt(n_weights)
        self.tiny = np.finfo(dtype).tiny ** 0.7
        self.sums = padded_zeros(n_weights, dtype)
        self.chance = 0.0  # the variance of a sum if the changes were only noise
        self.usual_error = 0.0
        self.own = self.pooled = self.squares = 0.0
        # Changes are smaller than their jitter says when an offset or a tone cancels in them.
        self.dispersion = 1.0
        self.alignment = 0.0  # the mean cos² between a change and the travel before it

    def add(self, change: Array, gains: Array, jitter: float, step: float, error: float) -> None:
        """`jitter` is the variance that noise alone would give to the change, at a gain of 1."""
        surprise = max(error / (self.usual_error + 1e-300) - LEAP, 0.0)
        self.usual_error += (error - self.usual_error) * (
            self.lengths / (ERROR_MEMORY + self.lengths)
        )
        staleness = self.lengths * (1 / MEMORY + DRAIN * step) + SURPRISE * surprise
        keep = 1 / (1 + staleness) if staleness < 1e6 else 0.0
        scale = 1 / sqrt(jitter * self.dispersion) if jitter > 0 else 0.0
        squares = news = overlaps = splat(gains, 0).real
        for i in vectors(gains):
            latest = load(change, i) / (load(gains, i).real + self.tiny) * scale
            news += squared(latest)
            overlaps += (latest * load(self.sums, i).conjugate()).real
            sums = keep * load(self.sums, i) + latest
            store(self.sums, i, select(abs(sums) > 1e-9, sums, 0))  # never denormal
            squares += squared(sums)
        self.calibrate(total(news), total(overlaps))
        self.squares = total(squares)
        self.chance = keep * keep * self.chance + 1
        threshold = 1 / (self.margin * self.chance)
        self.own = (1 - POOLING) * threshold
        self.pooled = POOLING * threshold * self.squares * (1 / self.size)

    def calibrate(self, news: float, overlap: float) -> None:
        growth = 1 + CALIBRATION_RATE * (min(news * (1 / self.size), 10.0) - 1)
        self.dispersion = min(max(self.dispersion * growth, LEAST_DISPERSION), 1.0)
        cosine_squared = overlap * (overlap / (news * self.squares + 1e-300)) + 1e-30
        self.alignment += ALIGNMENT_RATE * (cosine_squared - self.alignment)

    def breadth(self) -> float:
        """1 if the changes point every way; near 0 if the input teaches only a few directions."""
        by_chance = 1 / self.size
        narrowness = max(self.alignment - by_chance, 0.0) / (1.0001 - by_chance)
        return max(1 - 2 * narrowness, LEAST_BREADTH)

    def z(self, i: int) -> Any:
        """The travel of the vector of weights at `i`: from 1 up, they are really on the move."""
        return sqrt(self.own * squared(load(self.sums, i)) + self.pooled)

    def restart(self) -> None:
        for i in vectors(self.sums):
            store(self.sums, i, 0)
        self.chance = self.usual_error = self.squares = self.alignment = 0.0
        self.dispersion = 1.0
