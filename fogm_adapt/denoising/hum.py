"""Removing mains hum and its harmonics, with no reference, as their frequency wanders."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.linalg import solveh_banded
from scipy.ndimage import median_filter, uniform_filter1d

from fogm_adapt.denoising.result import Findings
from fogm_adapt.denoising.settings import Settings
from fogm_adapt.errors import InputError

MAINS_HZ = (50.0, 60.0)
TOLERANCE = 0.02  # of the nominal frequency
MOST_HARMONICS = 80
HOP_PERIODS = 2  # frames are four hops long, so that neighbouring harmonics fall on nulls
SEARCH_PERIODS = 128  # in a segment of the search for the frequency
CLEAR = 4.0  # a line this many times stronger than its surroundings is no accident
PHASE_SPANS = (4, 4, 3)  # hops over which each refinement of the phase is smoothed
AMPLITUDE_SPANS = (3, 6, 12, 24, 96)  # hops; each harmonic takes the one that predicts it best


class HumCanceller:
    """Models hum as Σ aₖ(t)·exp(i·k·θ(t)): one phase for all harmonics, and slow amplitudes.

    Frames count by how quiet they are near each harmonic, so speech and heartbeats barely do.
    """

    def __init__(self, sample_rate: float, settings: Settings) -> None:
        wanted = MAINS_HZ if settings.hum is True else (float(settings.hum),)
        self._nominals = [hz / sample_rate for hz in wanted if hz < 0.48 * sample_rate]
        if not self._nominals:
            raise InputError(
                f"hum at {wanted[0]:g} Hz needs a higher sample rate than {sample_rate:g} Hz"
            )
        self._sample_rate = sample_rate
        self._found: list[float] = []

    def earliest(self, start: int) -> int:
        return start

    def findings(self) -> Findings:
        return Findings(
            hum_hz=self._sample_rate * float(np.median(self._found)) if self._found else None
        )

    def estimate(self, d: np.ndarray, start: int) -> np.ndarray:
        d = d - d.mean()
        peak = np.abs(d).max()
        if not peak or len(d) * min(self._nominals) < 12 * HOP_PERIODS:
            return np.zeros_like(d)
        d = (d / peak).astype("f4")
        _, frequency, harmonics = max(
            (_find_lines(d, f) for f in self._nominals), key=lambda f: f[0]
        )
        if not harmonics.size:
            return np.zeros(len(d))
        self._found.append(frequency)
        return peak * _fit(d, frequency, harmonics)


def _find_lines(d: np.ndarray, nominal: float) -> tuple[float, float, np.ndarray]:
    """The strength of the best comb near `nominal`, its frequency, and the harmonics present."""
    length = min(round(SEARCH_PERIODS / nominal), len(d) // 3)
    frames = sliding_window_view(d, length)[:: length // 2] * np.hanning(length).astype("f4")
    size = fft.next_fast_len(4 * length, real=True)
    orders = np.arange(1, min(MOST_HARMONICS, int(0.49 / nominal / (1 + TOLERANCE))) + 1)
    orders = orders if orders.size else np.array([1])
    top = int((orders[-1] + 1) * nominal * (1 + TOLERANCE) * size)
    # The mean logarithm ignores a passing vowel.
    levels = np.log(np.abs(fft.rfft(frames, size)[:, :top]) ** 2 + 1e-12).mean(axis=0)
    surroundings = median_filter(levels, max(33, int(nominal * size / 2)), mode="mirror")
    heights = levels - np.maximum(surroundings, levels.max() - 20)
    bar = max(np.log(CLEAR), 7 / np.sqrt(len(frames)))  # few frames throw up higher accidents
    candidates = nominal * (1 + np.linspace(-TOLERANCE, TOLERANCE, 2001))
    combs = np.interp(np.outer(candidates, orders) * size, np.arange(heights.size), heights)
    strengths = np.maximum(combs - bar / 2, 0).sum(axis=1)
    best = int(strengths.argmax())
    # A lone high line is more likely a note than hum.
    is_hum = (combs[best, :4] > bar).any() or np.count_nonzero(combs[best] > bar) >= 3
    near = combs[max(0, best - 20) : best + 21].max(axis=0)
    return strengths[best] * is_hum, float(candidates[best]), orders[(near > bar / 2) & is_hum]


def _fit(d: np.ndarray, frequency: float, harmonics: np.ndarray) -> np.ndarray:
    hop = round(HOP_PERIODS / frequency)
    window = np.hanning(4 * hop + 1)[:-1] / 2  # four of them overlap to 1
    angles = 2 * np.pi * frequency * np.outer(np.arange(4 * hop), harmonics)
    basis = np.stack([np.cos(angles), -np.sin(angles)], axis=2).reshape(4 * hop, -1)
    basis = (basis * window[:, None]).astype("f4").reshape(4, hop, -1)

    # Frames that hang over an end carry no weight, and take what the smoothing gives them.
    count = -(-len(d) // hop) + 3
    inside = (np.arange(count) >= 3) & (np.arange(count) < len(d) // hop)
    carrier = np.exp(2j * np.pi * frequency * hop * np.outer(np.arange(count) - 3, harmonics))

    def analyse(signal: np.ndarray) -> np.ndarray:
        hops = np.pad(signal, (3 * hop, count * hop - len(signal))).reshape(-1, hop)
        sums = sum(hops[part : part + count] @ basis[part] for part in range(4))
        return np.asarray(sums).view("c8") * (2 / hop) / carrier

    def synthesise(amplitudes: np.ndarray) -> np.ndarray:
        parts = (amplitudes * carrier).astype("c8").view("f4")
        hops = sum(parts[3 - part : count - part] @ basis[part].T for part in range(4))
        return np.ravel(hops)[: len(d)]

    amplitudes, hum = np.zeros(carrier.shape, complex), np.zeros_like(d)
    for _ in range(2):  # the second round restores what the frames' own width smoothed away
        amplitudes = _track(amplitudes + analyse(d - hum), harmonics, inside)
        hum = synthesise(amplitudes)
    return hum


def _track(measured: np.ndarray, harmonics: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """The hum's share of each frame's complex amplitudes, of shape (frames, harmonics)."""
    sizes = np.median(np.abs(measured[inside]), axis=0)
    weights = _weights(np.abs(measured) - sizes, inside)
    # A first frequency, from the turn between frames of the harmonics too low to be ambiguous
    low = harmonics <= max(harmonics[0], 8)
    turns = np.angle(measured[1:] * measured[:-1].conj())[:, low]
    trust = (np.minimum(weights[1:], weights[:-1]) * (sizes * harmonics) ** 2)[:, low]
    speed = _smooth(_mean(turns / harmonics[low], trust), trust.sum(axis=1), 12)
    phase = np.r_[0, np.cumsum(speed)]
    for span in PHASE_SPANS:
        steady = measured * np.exp(-1j * np.outer(phase, harmonics))
        slow = _smooth_each(steady, weights, 24)
        weights = _weights(steady - slow, inside)
        trust = weights * np.abs(slow * harmonics) ** 2
        errors = _mean(np.angle(steady * slow.conj()) / harmonics, trust)
        phase += _smooth(errors, trust.sum(axis=1), span)

    rotation = np.exp(1j * np.outer(phase, harmonics))
    steady = measured / rotation
    # Cross-validation, in runs long enough that the frames held out share few samples with the rest
    held_out = (np.arange(len(steady)) // 6 % 2 == 0)[:, None]
    misfits = []
    for span in AMPLITUDE_SPANS:
        folds = [_smooth_each(steady, weights * fold, span) for fold in (~held_out, held_out)]
        misfits.append((weights * np.abs(steady - np.where(held_out, *folds)) ** 2).sum(axis=0))
    spans = np.take(AMPLITUDE_SPANS, np.argmin(misfits, axis=0))
    return rotation * _smooth_each(steady, weights, spans)


def _weights(residuals: np.ndarray, inside: np.ndarray) -> np.ndarray:
    """The inverse of the local power of whatever is not hum."""
    power = uniform_filter1d(np.abs(residuals) ** 2 * inside[:, None], 5, axis=0)
    return inside[:, None] / (np.abs(power) + np.quantile(power[inside], 0.25, axis=0) + 1e-16)


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (values * weights).sum(axis=1) / (weights.sum(axis=1) + 1e-30)


def _smooth_each(values: np.ndarray, weights: np.ndarray, spans: np.ndarray | int) -> np.ndarray:
    columns = zip(values.T, weights.T, np.broadcast_to(spans, values.shape[1]), strict=True)
    return np.column_stack([_smooth(*column) for column in columns])


def _smooth(values: np.ndarray, weights: np.ndarray, span: float) -> np.ndarray:
    """Whittaker's smoother: the least Σ weight·(value − s)² + span⁴·Σ (second difference of s)²."""
    weights = weights / (weights.mean() + 1e-300) + 1e-6
    rows = np.ones(len(values) - 2)
    bands = np.zeros((3, len(values)))
    bands[0], bands[1, :-1], bands[2, :-2] = (
        np.convolve(rows, [1, 4, 1]),
        np.convolve(rows, [-2, -2]),
        rows,
    )
    bands *= float(span) ** 4
    bands[0] += weights
    return solveh_banded(bands, weights * values, lower=True, check_finite=False)
