"""Fitting a steady tone and its harmonics, as their frequency wanders."""

import numpy as np
from scipy.linalg import solveh_banded
from scipy.ndimage import uniform_filter1d

UNAMBIGUOUS = 8  # harmonics that turn less than half a cycle in a hop
SPEED_SPANS = (8, 32)
SLOW_SPAN = 16
PHASE_SPANS = (8, 6, 4, 3)  # hops over which each refinement of the phase is smoothed
AMPLITUDE_SPANS = (3, 8, 24, 96)  # hops; each harmonic takes the one that predicts it best
PRESENT = 0.9  # a harmonic whose fit leaves more of the power than this is left alone


def fit_lines(d: np.ndarray, frequency: float, harmonics: np.ndarray, hop: int) -> np.ndarray:
    """The part of d (float32) that is Σ aₖ(t)·exp(i·k·θ(t)): one phase, and slow amplitudes.

    `frequency` is in turns for each sample, and frames are four hops long. They count by how
    quiet they are near each harmonic, so speech and heartbeats barely do.
    """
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
    phase, weights = _first_phase(measured, harmonics, inside)
    for span in PHASE_SPANS:
        steady = measured * np.exp(-1j * np.outer(phase, harmonics))
        slow = _smooth_each(steady, weights, SLOW_SPAN)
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
    present = np.min(misfits, axis=0) < PRESENT * (weights * np.abs(steady) ** 2).sum(axis=0)
    return present * rotation * _smooth_each(steady, weights, spans)


def _first_phase(
    measured: np.ndarray, harmonics: np.ndarray, inside: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """A phase from the turn between frames, smoothed as much as fits best, and first weights."""
    sizes = np.median(np.abs(measured[inside]), axis=0)
    weights = _weights(np.abs(measured) - sizes, inside)
    low = slice(UNAMBIGUOUS)
    orders, lines = harmonics[low], measured[:, low]
    trust = np.minimum(weights[1:], weights[:-1])[:, low] * (sizes[low] * orders) ** 2
    speed = _mean(np.angle(lines[1:] * lines[:-1].conj()) / orders, trust)
    speeds = [0 * speed, *(_smooth(speed, trust.sum(axis=1), span) for span in SPEED_SPANS)]

    def misfit(phase: np.ndarray) -> float:
        steady = lines * np.exp(-1j * np.outer(phase, orders))
        rest = steady - _smooth_each(steady, weights[:, low], SLOW_SPAN)
        return np.log(np.abs(rest[inside]) + 1e-12).sum()

    return min((np.r_[0, np.cumsum(speed)] for speed in speeds), key=misfit), weights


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
