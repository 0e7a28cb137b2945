"""Bringing signals of any unit and offset into the range that float32 serves best."""

import math

import numpy as np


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


def offset(signal: np.ndarray, deviations: float = 0.1) -> float:
    """The mean, if it stands that many standard deviations clear of zero, as a bias does."""
    mean = signal.mean()
    return mean if abs(mean) > deviations * signal.std() else 0.0
