"""Bringing signals of any unit and offset into the range that float32 serves best."""

import math

import numpy as np

OFFSET_PARTS = 64


class Unit:
    """A power of two near the first peak heard. Dividing by it is exact."""

    def __init__(self) -> None:
        self.size = 0.0

    def divide(self, signal: np.ndarray) -> np.ndarray:
        if not self.size and (peak := np.abs(signal).max(initial=0)):
            self.size = math.ldexp(1, math.frexp(peak)[1])
        # The filter takes samples up to 1e12; a glitch beyond that must not stop the job.
        return (signal / (self.size or 1)).clip(-1e11, 1e11).astype("f4")

    def multiply(self, signal: np.ndarray) -> np.ndarray:
        return np.multiply(signal, self.size, dtype=float)


def offset(signal: np.ndarray) -> float:
    """The signal's bias, as sensors and cheap converters have, or 0 if it could be chance."""
    width = max(1, len(signal) // OFFSET_PARTS)
    means = signal[: len(signal) // width * width].reshape(-1, width).mean(axis=1)
    middle = float(np.median(means))
    return middle if abs(middle) > np.median(abs(means - middle)) * 8 / math.sqrt(means.size) else 0
