"""The usual level of a signal, from which the normalised rules take their regularisation."""

from typing import Any

import numpy as np

from fogm_adapt.core.state import State


class Level(State):
    """A running mean that is right from its first sample and stands still in digital silence."""

    def __init__(self, dtype: np.dtype[Any], memory: float = 16_000) -> None:
        real = np.finfo(dtype).dtype.type
        self.slowest, self.rate, self.mean = real(1 / memory), real(1), real(0)

    def follow(self, value: Any) -> None:
        if value > 0:
            self.mean += self.rate * (value - self.mean)
            if self.rate > self.slowest:
                self.rate /= 1 + self.rate  # 1, 1/2, 1/3, ...
