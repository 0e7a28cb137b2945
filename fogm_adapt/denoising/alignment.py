"""Finding how much later the primary hears the reference, and how fast that delay grows."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.ndimage import maximum_filter1d

from fogm_adapt.denoising.tape import Track

DELAY_BLOCKS = 128  # in a frame of the delay search: about 2 s
DRIFT_BLOCKS = 32  # in a frame of the drift search, which must outlast a room's ring
MOST_STEPS = 256  # of half a frame, either way
SEARCHED_DRIFT = 1e-3
CLEAR_DELAY = 14.0  # a peak this many deviations high is no accident
CLEAR_DRIFT = 8.0
RIVAL_SHARE = 0.4  # of its height is left to a peak that falls between two frames
SLIGHT_SHIFT = 0.25  # samples in a stretch, which the filter follows better than we can measure


@dataclass(frozen=True)
class Alignment:
    """Sample n of the primary hears sample n − delay − drift·n of the reference."""

    delay: float = 0.0
    drift: float = 0.0

    def at(self, sample: float) -> float:
        return self.delay + self.drift * sample

    def bent(self, sample: float, drift: float) -> "Alignment":
        """Another drift from this sample on, with no jump in the delay."""
        return Alignment(self.at(sample) - drift * sample, drift)


def _frame_length(blocks: int, block: int, available: int) -> int:
    """A power of two near that many blocks, or less if the signal is short."""
    return 1 << max(min(max(blocks * block, 256), available).bit_length() - 1, 4)


def _phases(signal: np.ndarray, length: int) -> np.ndarray:
    """Spectra of half-overlapping frames with their magnitudes taken out, so that neither a loud
    talker nor a strong band outvotes the rest (the phase transform of Knapp and Carter)."""
    peak = max(signal.max(), -signal.min()) or 1
    frames = sliding_window_view((signal / peak).astype("f4"), length)[:: length // 2]
    spectra = fft.rfft(frames * np.hanning(length + 1)[:-1].astype("f4"))
    sizes = np.abs(spectra)
    sizes += 0.01 * sizes.mean(axis=1, keepdims=True) + 1e-20  # empty bands hold only leakage
    spectra *= np.reciprocal(sizes, out=sizes)
    return spectra


def _height(curve: np.ndarray) -> np.ndarray:
    """The curve above its median, in robust standard deviations."""
    sample = curve[:: 1 + curve.size // 2048]
    middle = np.median(sample)
    return (curve - middle) / (1.48 * np.median(np.abs(sample - middle)) + 1e-20)


def find_delay(
    d: np.ndarray, start: int, x: Track, guess: int, reach: int, block: int
) -> tuple[int, bool]:
    """The delay within `reach` of the guess at which d and x agree most, and whether it is clear.

    Frames add the sizes of their correlations, which survive drift where their sum would not.
    """
    length = _frame_length(DELAY_BLOCKS, block, len(d) // 2)
    hop = length // 2
    steps = min(round(reach / hop), MOST_STEPS)
    primary = _phases(np.pad(d, (0, max(0, length - len(d)))), length)
    first = start - guess - steps * hop
    reference = _phases(x.read(first, first + (len(primary) + 2 * steps + 1) * hop), length).conj()
    heights = []
    for offset in range(2 * steps, -1, -1):
        cross = primary * reference[offset : offset + len(primary)]
        sizes = np.abs(fft.irfft(cross[cross[:, 1] != 0], overwrite_x=True)).sum(axis=0)
        sizes = np.roll(sizes, hop // 2)[:hop]
        heights.append(sizes - np.median(sizes[:: 1 + hop // 512]))
    curve = np.concatenate(heights)
    if not curve.any():
        return guess, False
    width = max(1, block // 32) | 1  # drift spreads the peak
    smooth = np.convolve(curve, np.hanning(width + 2), "same")
    peak = int(smooth.argmax())
    near = slice(max(0, peak - width), peak + width + 1)
    clear = _height(smooth[smooth != 0]).max() > CLEAR_DELAY
    return guess - steps * hop - hop // 2 + near.start + int(curve[near].argmax()), bool(clear)


def rough_delay(
    d: np.ndarray, start: int, x: Track, guess: int, reach: int, block: int
) -> tuple[int, bool]:
    """Like `find_delay`, where drift has smeared its peak away; near enough for `find_drift`.

    A bin's phase turns from one frame to the next alike in d and x, whatever the room. Drift adds
    the same small shift to each turn, so the whole stretch adds up.
    """
    length = _frame_length(DRIFT_BLOCKS, block, len(d) // 8)
    hop = length // 2
    steps = min(round(reach / hop), MOST_STEPS * DELAY_BLOCKS // DRIFT_BLOCKS)
    if len(d) < 4 * length:
        return guess, False
    size = fft.next_fast_len(len(d) // hop + 2 * steps)

    def turns(signal: np.ndarray) -> np.ndarray:
        phases = _phases(signal, length)[:, ::2]
        products = phases[2:] * phases[:-2].conj()
        return fft.fft(products - products.mean(axis=0), size, axis=0)  # a tone's turn is steady

    first = start - guess - steps * hop
    cross = turns(x.read(first, first + len(d) + 2 * steps * hop)) * turns(d).conj()
    sums = fft.ifft(cross, axis=0, overwrite_x=True)[: 2 * steps + 1]
    widest = math.ceil(SEARCHED_DRIFT * length)
    agreement = fft.irfft(sums)[:, np.arange(-widest, widest + 1)].max(axis=1)
    # A looped noise agrees at many delays, and the nearest leaves the least without a reference.
    tops = agreement >= maximum_filter1d(agreement, 3).clip(RIVAL_SHARE * agreement.max())
    best = min(np.flatnonzero(tops).tolist(), key=lambda step: abs(step - steps), default=steps)
    chance = np.linalg.norm(sums[best]) * math.sqrt(2) / hop  # the deviation at random phases
    return guess + (steps - best) * hop, bool(agreement[best] > CLEAR_DELAY * chance)


def find_drift(
    d: np.ndarray, start: int, x: Track, delay: int, block: int, given: float | None
) -> tuple[Alignment, bool]:
    """The drift that makes the frames' cross-spectra add up best, and whether it is clear.

    Drift turns each bin's phase at a rate proportional to its frequency, whatever the room.
    `delay` need only be near; the result's delay is the path's strongest tap.
    """
    length = _frame_length(DRIFT_BLOCKS, block, len(d) // 8)
    if len(d) < 4 * length:
        return Alignment(delay).bent(start, given or 0.0), False
    cross = (
        _phases(d, length) * _phases(x.read(start - delay, start - delay + len(d)), length).conj()
    )
    # Phase, in turns, that a drift of 1 adds in each bin from one frame to the next
    turns = np.arange(cross.shape[1]) / 2
    centres = np.arange(1, len(cross) + 1)

    def summed(drift: float) -> np.ndarray:
        step, total = np.exp(2j * np.pi * drift * turns).astype("c8"), np.zeros_like(cross[0])
        for frame in cross[::-1]:  # Horner's rule
            total += frame
            total *= step
        return total

    drift, clear = given or 0.0, False
    if given is None:
        size = fft.next_fast_len(4 * centres.size)
        rates = np.abs(fft.ifft(cross[:, ::4].T, size)) ** 2
        spacing = 1 / (centres.size * turns[-1])
        drifts = spacing * np.arange(-(count := int(SEARCHED_DRIFT / spacing) + 16), count + 1)
        places = np.rint(np.outer(turns[::4] * size, drifts)).astype(int) % size
        heights = _height(np.take_along_axis(rates, places, axis=1).sum(axis=0))
        best = drifts[heights.argmax()]
        if clear := bool(heights.max() > CLEAR_DRIFT and abs(best) <= SEARCHED_DRIFT + spacing):
            for span in (spacing / 2, spacing / 8):  # the top of a parabola through three points
                low, mid, high = (np.linalg.norm(summed(best + k * span)) for k in (-1, 0, 1))
                best += span * np.clip((high - low) / max(4 * mid - 2 * (low + high), 1e-9), -2, 2)
            drift = float(best) if abs(best) * len(d) > SLIGHT_SHIFT else 0.0
    path = np.roll(fft.irfft(summed(drift)), length // 2)
    offset = int(np.abs(path).argmax()) - length // 2 if path.any() else 0
    return Alignment(delay + offset).bent(start, drift), clear
