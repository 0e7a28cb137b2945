"""Joining a forward and a backward estimate: each is poor just after a change, from its side."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.ndimage import uniform_filter

FRAME_BLOCKS = 4
BANDS = 32
POOLED = (5, 9)  # frames and bands that decide together
DOUBT = 10.0  # how many bins' evidence it takes to leave the plain mean


def blend(d: np.ndarray, first: np.ndarray, second: np.ndarray, block: int) -> np.ndarray:
    """The convex mix of two estimates of d, by frame and band, that leaves the least error."""
    hop = max(BANDS, 1 << (FRAME_BLOCKS * block // 2 - 1).bit_length())
    window = np.sin(np.pi * (np.arange(2 * hop, dtype="f4") + 0.5) / (2 * hop))

    def spectra(signal: np.ndarray) -> np.ndarray:
        padded = np.pad(signal, (hop, hop + -len(signal) % hop))
        return fft.rfft(sliding_window_view(padded, 2 * hop)[::hop] * window, overwrite_x=True)

    def pooled(values: np.ndarray) -> np.ndarray:
        bands = values[:, :hop].reshape(-1, hop // BANDS) @ np.ones(hop // BANDS, "f4")
        return uniform_filter(bands.reshape(-1, BANDS), POOLED) * np.prod(POOLED, dtype="f4")

    mean = (first + second) / 2
    error, lean = spectra(d - mean), spectra(first - mean)
    # Least squares for the share of `lean`, with each bin weighted by its own power.
    lean_power = lean.real**2 + lean.imag**2
    weights = 1 / (error.real**2 + error.imag**2 + lean_power + 1e-30)
    along = pooled((error.real * lean.real + error.imag * lean.imag) * weights)
    shares = np.clip(2 * along / (pooled(lean_power * weights) + DOUBT), -1, 1)
    lean[:, :hop] *= shares.repeat(hop // BANDS, axis=1)
    lean[:, hop] *= shares[:, -1]
    frames = fft.irfft(lean, overwrite_x=True) * window
    return mean + (frames[:-1, hop:] + frames[1:, :hop]).ravel()[: len(d)]
