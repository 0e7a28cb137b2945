"""A real FFT on whole vectors, several times faster at block sizes than a general library's.

It evaluates a frame of N samples at the roots of t^(N/2) = i. These bins lie halfway between the
usual ones, so there are exactly N/2, all complex, and the frame's two halves already are the real
and imaginary parts of the input. Products still convolve; only the part that wraps round changes
its sign. A spectrum is N reals: the real parts, then the imaginary ones, in the order of `angles`.
"""

from typing import Any

import numba
import numpy as np

from fogm_adapt.core.cache import LEAN, inlined
from fogm_adapt.core.simd import lanes, load, splat, store, total
from fogm_adapt.core.state import Array, State
from fogm_adapt.structures.frequency_domain.shuffles import deinterleave, interleave

SECTORS = 16
"""Bins whose indices agree modulo this share one sector of the unit circle."""

# Whole loops are called, not inlined: a copy at each use would double the time to compile.
shared = numba.njit(forceinline=False, no_cpython_wrapper=True, no_cfunc_wrapper=True, **LEAN)


class Transform(State):
    """Pease's FFT, in which every stage is the same loop, for frames of at least `length`."""

    def __init__(self, length: int, dtype: np.dtype[Any]) -> None:
        self.size = max(4 * SECTORS, 1 << (length - 1).bit_length())
        self.bins = self.size // 2
        self.stages = self.bins.bit_length() - 1
        # Stage s splits each of 2^s factors t^m − w² into t^(m/2) − w and t^(m/2) + w.
        angles, twiddles = np.array([np.pi / 2]), []
        for _ in range(self.stages):
            twiddles.append(np.resize(angles / 2, max(angles.size, SECTORS)))
            angles = np.c_[angles / 2, angles / 2 + np.pi].ravel()
        self.angles = np.where(angles > np.pi, angles - 2 * np.pi, angles)
        self.starts = np.cumsum([0, *map(len, twiddles)])
        self.cosines = np.cos(np.concatenate(twiddles)).astype(dtype)
        self.sines = np.sin(np.concatenate(twiddles)).astype(dtype)
        self.scratch = np.zeros((2, self.size), dtype)


@shared
def forward(plan: Transform, frame: Array, spectrum: Array) -> None:
    """Transform a frame, which may be the same array as the spectrum."""
    bins, width, source = plan.bins, lanes(frame), frame
    for stage in range(plan.stages):
        target = spectrum if stage == plan.stages - 1 else plan.scratch[stage & 1]
        start = plan.starts[stage]
        wrap = plan.starts[stage + 1] - start - 1
        for k in range(0, bins >> 1, width):
            c, s = load(plan.cosines, start + (k & wrap)), load(plan.sines, start + (k & wrap))
            a, b = load(source, k), load(source, bins + k)
            u, v = load(source, (bins >> 1) + k), load(source, bins + (bins >> 1) + k)
            real, imag = c * u - s * v, c * v + s * u
            low, high = interleave(a + real, a - real)
            store(target, 2 * k, low)
            store(target, 2 * k + width, high)
            low, high = interleave(b + imag, b - imag)
            store(target, bins + 2 * k, low)
            store(target, bins + 2 * k + width, high)
        source = target


@shared
def inverse(plan: Transform, spectrum: Array, frame: Array) -> None:
    """Undo `forward`, but for a factor: the frame comes out `bins` times too large."""
    bins, width, source = plan.bins, lanes(frame), spectrum
    for stage in range(plan.stages - 1, -1, -1):
        target = plan.scratch[stage & 1] if stage else frame
        start = plan.starts[stage]
        wrap = plan.starts[stage + 1] - start - 1
        for k in range(0, bins >> 1, width):
            c, s = load(plan.cosines, start + (k & wrap)), load(plan.sines, start + (k & wrap))
            a, u = deinterleave(load(source, 2 * k), load(source, 2 * k + width))
            b, v = deinterleave(load(source, bins + 2 * k), load(source, bins + 2 * k + width))
            store(target, k, a + u)
            store(target, bins + k, b + v)
            store(target, (bins >> 1) + k, c * (a - u) + s * (b - v))
            store(target, bins + (bins >> 1) + k, c * (b - v) - s * (a - u))
        source = target


@shared
def reshape(plan: Transform, spectrum: Array, mask: Array) -> None:
    """Multiply by `mask` in the time domain. The mask must include the factor 1 / bins."""
    inverse(plan, spectrum, spectrum)
    multiply(spectrum, mask, spectrum)
    forward(plan, spectrum, spectrum)


@shared
def multiply(first: Array, second: Array, product: Array) -> None:
    for i in range(0, product.size, lanes(product)):
        store(product, i, load(first, i) * load(second, i))


@shared
def fill(array: Array, value: float) -> None:
    """Set every element of an array of whole vectors."""
    for i in range(0, array.size, lanes(array)):
        store(array, i, value)


@inlined
def get(spectrum: Array, k: int) -> tuple[Any, Any]:
    """The real and imaginary parts of a vector of bins."""
    return load(spectrum, k), load(spectrum, (spectrum.size >> 1) + k)


@inlined
def put(spectrum: Array, k: int, real: Any, imag: Any) -> None:
    store(spectrum, k, real)
    store(spectrum, (spectrum.size >> 1) + k, imag)


@inlined
def power(spectrum: Array, k: int) -> Any:
    real, imag = get(spectrum, k)
    return real * real + imag * imag


@inlined
def add_product(first: Array, second: Array, sums: Array, k: int) -> None:
    (a, b), (c, d), (real, imag) = get(first, k), get(second, k), get(sums, k)
    put(sums, k, real + a * c - b * d, imag + a * d + b * c)


@shared
def mean_square(samples: Array) -> float:
    whole = samples.size - samples.size % lanes(samples)
    squares = splat(samples, 0)
    for i in range(0, whole, lanes(samples)):
        squares += load(samples, i) * load(samples, i)
    energy = np.float64(total(squares))
    for i in range(whole, samples.size):
        energy += samples[i] * samples[i]
    return energy / samples.size
