"""The prediction-error filter A that whitens what an FIR filter's rule sees.

It flattens the spectrum of x plus that of the error, each relative to its signal's power. So it
whitens less when the error is white noise, which whitening would only lift, and it also weighs
down the bands where an interfering talker is loud.
"""

from typing import Any

import numpy as np

from fogm_adapt.core.cache import inlined
from fogm_adapt.core.iteration import rolled
from fogm_adapt.core.simd import lanes, load, splat, squared, store, total
from fogm_adapt.core.state import Array, State

ORDER = 8
MEMORY = 800  # samples
ERROR_WEIGHT = 2.0
WHITE_FLOOR = 0.045  # added to the spectrum, as a share of the power of x
DAMPING = 0.91  # pulls the zeros of A inward


class Predictor(State):
    def __init__(self, dtype: np.dtype[Any], interval: int) -> None:
        """`observe` will be called once every `interval` samples."""
        self.keep = float(np.exp(-interval / MEMORY))
        self.of_x, self.of_error, self.mixed, self.solution = (
            np.zeros(ORDER + 1, np.promote_types(dtype, np.float64)) for _ in range(4)
        )
        self.d_power = 0.0
        self.taps = np.eye(1, ORDER + 1, dtype=dtype)[0]

    def observe(self, x: Array, d: Array, error: Array, start: int, stop: int, stride: int) -> None:
        """Update the running autocorrelations from a stretch of three lines, and A from them."""
        if _lagged_sum(x, start, stop, 0) == 0:  # silence says nothing about the colour
            return
        for lag in rolled(0, ORDER + 1, 1):
            self.of_x[lag] = self.keep * self.of_x[lag] + _lagged_sum(x, start, stop, lag * stride)
            latest = _lagged_sum(error, start, stop, lag * stride) + 1e-300
            self.of_error[lag] = self.keep * self.of_error[lag] + latest
        self.d_power = self.keep * self.d_power + _lagged_sum(d, start, stop, 0).real + 1e-280
        x_scale, error_scale = 1 / self.of_x[0].real, ERROR_WEIGHT / self.d_power
        for lag in range(ORDER + 1):
            self.mixed[lag] = x_scale * self.of_x[lag] + error_scale * self.of_error[lag]
        self.solve()

    def solve(self) -> None:
        """Levinson's recursion. It stops early if the correlation is not positive definite."""
        r, a = self.mixed, self.solution
        residual, reached = r[0].real + WHITE_FLOOR, 0
        for order in range(1, ORDER + 1):
            mismatch = r[order]
            for j in range(1, order):
                mismatch += a[j] * r[order - j]
            reflection = -mismatch * (1 / residual)
            if not squared(reflection) < 1:
                break
            for j in range(1, order // 2 + 1):
                low, high = a[j], a[order - j]
                a[j] = low + reflection * high.conjugate()
                a[order - j] = high + reflection * low.conjugate()
            a[order], reached = reflection, order
            residual *= 1 - squared(reflection)
        pull = 1.0
        for lag in range(1, ORDER + 1):
            pull *= DAMPING
            self.taps[lag] = pull * a[lag] if lag <= reached and squared(a[lag]) > 1e-18 else 0

    def whiten(self, line: Array, white: Array, start: int, stop: int, stride: int) -> None:
        """white = A∗line from `start` to `stop`, and up to a vector below `start`."""
        for below in rolled(0, stop - start, lanes(line)):
            i = stop - below - lanes(line)
            sums = load(line, i)
            for lag in range(1, ORDER + 1):
                sums += self.taps[lag] * load(line, i + lag * stride)
            store(white, i, sums)


@inlined
def _lagged_sum(line: Array, start: int, stop: int, distance: int) -> Any:
    sums = splat(line, 0)
    for i in rolled(start, stop, lanes(line)):
        sums += load(line, i) * load(line, i + distance).conjugate()
    return total(sums)
