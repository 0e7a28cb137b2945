"""A real FFT on whole vectors, several times faster at block sizes than a general library's.

It evaluates a frame of N samples at the roots of t^(N/2) = i. These bins lie halfway between the
usual ones, so there are exactly N/2, all complex, and the frame's two halves already are the real
and imaginary parts of the input. Products still convolve; only the part that wraps round changes
its sign. A spectrum is N reals: the real parts, then the imaginary ones, in the order of `angles`.
"""

from typing import Any

import numpy as np

from fogm_adapt.core.cache import inlined
from fogm_adapt.core.simd import lanes, load, store
from fogm_adapt.core.state import Array, State
from fogm_adapt.structures.frequency_domain.arrays import multiply, shared
from fogm_adapt.structures.frequency_domain.shuffles import deinterleave, interleave

SECTORS = 16
"""Bins whose indices agree modulo this share one sector of the unit circle."""


class Transform(State):
    """Pease's FFT, in which every stage is the same loop, for frames of at least `length`."""

    def __init__(self, length: int, dtype: np.dtype[Any]) -> None:
        self.size = max(4 * SECTORS, 1 << (length - 1).bit_length())
        self.bins = self.size // 2
        stages = self.bins.bit_length() - 1
        # After `singles` passes of one stage, each pass takes two, which halves the stores.
        self.singles = stages % 2 if self.bins >= 4 * SECTORS else stages
        self.passes = (stages + self.singles) // 2
        # Stage s splits each of 2^s factors t^m − w² into t^(m/2) − w and t^(m/2) + w.
        angles, twiddles = np.array([np.pi / 2]), []
        for _ in range(stages):
            twiddles.append(np.resize(angles / 2, max(angles.size, SECTORS)))
            angles = np.c_[angles / 2, angles / 2 + np.pi].ravel()
        self.angles = np.where(angles > np.pi, angles - 2 * np.pi, angles)
        self.starts = np.cumsum([0, *map(len, twiddles)])
        self.cosines = np.cos(np.concatenate(twiddles)).astype(dtype)
        self.sines = np.sin(np.concatenate(twiddles)).astype(dtype)
        self.scratch = np.zeros((2, self.size), dtype)


@inlined
def _twiddle(plan: Transform, stage: int, k: int) -> tuple[Any, Any]:
    start = plan.starts[stage]
    at = start + (k & (plan.starts[stage + 1] - start - 1))
    return load(plan.cosines, at), load(plan.sines, at)


@inlined
def _split(twiddle: Any, first: Any, second: Any) -> tuple[Any, Any]:
    """first ± twiddle·second, interleaved. Each is a pair of vectors: real and imaginary."""
    (c, s), (a, b), (u, v) = twiddle, first, second
    real, imag = c * u - s * v, c * v + s * u
    reals, imags = interleave(a + real, a - real), interleave(b + imag, b - imag)
    return (reals[0], imags[0]), (reals[1], imags[1])


@inlined
def _join(twiddle: Any, low: Any, high: Any) -> tuple[Any, Any]:
    """Undo `_split`, but for a factor of 2."""
    (c, s), (a, u), (b, v) = twiddle, deinterleave(low[0], high[0]), deinterleave(low[1], high[1])
    return (a + u, b + v), (c * (a - u) + s * (b - v), c * (b - v) - s * (a - u))


@shared
def forward(plan: Transform, frame: Array, spectrum: Array) -> None:
    """Transform a frame, which may be the same array as the spectrum."""
    half, quarter, width, source = plan.bins >> 1, plan.bins >> 2, lanes(frame), frame
    for step in range(plan.passes):
        target = spectrum if step == plan.passes - 1 else plan.scratch[step & 1]
        if step < plan.singles:
            for k in range(0, half, width):
                low, high = _split(_twiddle(plan, step, k), get(source, k), get(source, half + k))
                put(target, 2 * k, low[0], low[1])
                put(target, 2 * k + width, high[0], high[1])
        else:
            stage = 2 * step - plan.singles
            for k in range(0, quarter, width):
                twiddle, later = _twiddle(plan, stage, k), quarter + k
                a, b = _split(twiddle, get(source, k), get(source, half + k))
                c, d = _split(twiddle, get(source, later), get(source, half + later))
                a, c = _split(_twiddle(plan, stage + 1, 2 * k), a, c)
                b, d = _split(_twiddle(plan, stage + 1, 2 * k + width), b, d)
                put(target, 4 * k, a[0], a[1])
                put(target, 4 * k + width, c[0], c[1])
                put(target, 4 * k + 2 * width, b[0], b[1])
                put(target, 4 * k + 3 * width, d[0], d[1])
        source = target


@shared
def inverse(plan: Transform, spectrum: Array, frame: Array) -> None:
    """Undo `forward`, but for a factor: the frame comes out `bins` times too large."""
    half, quarter, width, source = plan.bins >> 1, plan.bins >> 2, lanes(frame), spectrum
    for step in range(plan.passes - 1, -1, -1):
        target = plan.scratch[step & 1] if step else frame
        if step < plan.singles:
            for k in range(0, half, width):
                a, b = _join(
                    _twiddle(plan, step, k), get(source, 2 * k), get(source, 2 * k + width)
                )
                put(target, k, a[0], a[1])
                put(target, half + k, b[0], b[1])
        else:
            stage = 2 * step - plan.singles
            for k in range(0, quarter, width):
                a, c = get(source, 4 * k), get(source, 4 * k + width)
                b, d = get(source, 4 * k + 2 * width), get(source, 4 * k + 3 * width)
                a, c = _join(_twiddle(plan, stage + 1, 2 * k), a, c)
                b, d = _join(_twiddle(plan, stage + 1, 2 * k + width), b, d)
                twiddle = _twiddle(plan, stage, k)
                (a, b), (c, d) = _join(twiddle, a, b), _join(twiddle, c, d)
                put(target, k, a[0], a[1])
                put(target, half + k, b[0], b[1])
                put(target, quarter + k, c[0], c[1])
                put(target, half + quarter + k, d[0], d[1])
        source = target


@shared
def reshape(plan: Transform, spectrum: Array, mask: Array) -> None:
    """Multiply by `mask` in the time domain. The mask must include the factor 1 / bins."""
    inverse(plan, spectrum, spectrum)
    multiply(spectrum, mask, spectrum)
    forward(plan, spectrum, spectrum)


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
