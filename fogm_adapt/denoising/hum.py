"""Removing mains hum, or other steady tones, from a recording with no reference."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft
from scipy.ndimage import maximum_filter1d, median_filter

from fogm_adapt.denoising.lines import fit_lines
from fogm_adapt.denoising.result import Findings
from fogm_adapt.denoising.settings import Settings
from fogm_adapt.errors import InputError

MAINS_HZ = (50.0, 60.0)
TOLERANCE = 0.02  # of the nominal frequency
MOST_HARMONICS = 80
MOST_TONES = 64
HOP_PERIODS = 2  # so that neighbouring harmonics fall on a frame's nulls
TONE_HOP_S = 0.04
SEARCH_HOPS = 64  # in a segment of the search
FEWEST_HOPS = 12
CLEAR = 1.4  # nepers of power above its surroundings at which a line is no accident


class LineCanceller:
    """Finds spectral lines in each stretch, and fits them."""

    def __init__(self, sample_rate: float, settings: Settings) -> None:
        self._rate, self._seeks_hum = sample_rate, bool(settings.hum)
        wanted = MAINS_HZ if isinstance(settings.hum, bool) else (float(settings.hum),)
        self._nominals = [hz / sample_rate for hz in wanted if hz < 0.48 * sample_rate]
        if self._seeks_hum and not self._nominals:
            raise InputError(
                f"hum at {wanted[0]:g} Hz needs a higher sample rate than {sample_rate:g} Hz"
            )
        self._hum: list[float] = []
        self._tones: list[float] = []

    def earliest(self, start: int) -> int:
        return start

    def findings(self) -> Findings:
        hum = self._rate * float(np.median(self._hum)) if self._hum else None
        return Findings(hum_hz=hum, tones_hz=tuple(self._rate * f for f in sorted(self._tones)))

    def estimate(self, d: np.ndarray, start: int) -> np.ndarray:
        d = d - d.mean()
        if not (peak := np.abs(d).max()):
            return d
        fit = self._fit_hum if self._seeks_hum else self._fit_tones
        return np.multiply(peak, fit((d / peak).astype("f4")), dtype=float)

    def _fit_hum(self, d: np.ndarray) -> np.ndarray:
        hop = round(HOP_PERIODS / self._nominals[0])
        if len(d) < FEWEST_HOPS * hop:
            return np.zeros_like(d)
        spectrum = _Spectrum(d, hop, MOST_HARMONICS * 1.1 * self._nominals[-1])
        _, frequency, count = max(spectrum.comb(nominal) for nominal in self._nominals)
        if not count:
            return np.zeros_like(d)
        self._hum.append(frequency)
        return fit_lines(d, frequency, np.arange(1, count + 1), round(HOP_PERIODS / frequency))

    def _fit_tones(self, d: np.ndarray) -> np.ndarray:
        hop = max(16, round(TONE_HOP_S * self._rate))
        found = _Spectrum(d, hop, 0.5).peaks() if len(d) >= FEWEST_HOPS * hop else []
        self._tones = max(self._tones, found, key=len)
        rest = d.copy()
        for frequency in found:
            rest -= fit_lines(rest, frequency, np.array([1]), hop)
        return d - rest


class _Spectrum:
    """How far each frequency stands above its surroundings, all through the signal."""

    def __init__(self, d: np.ndarray, hop: int, highest: float) -> None:
        length = min(SEARCH_HOPS * hop, len(d) // 3)
        frames = sliding_window_view(d, length)[:: length // 2] * np.hanning(length).astype("f4")
        self._size, self._hop = fft.next_fast_len(2 * length, real=True), hop
        spectra = fft.rfft(frames, self._size)[:, : int(highest * self._size) + 1]
        # The mean logarithm ignores a passing vowel.
        self._levels = np.log(np.abs(spectra) ** 2 + 1e-12).mean(axis=0)
        surroundings = median_filter(self._levels, max(33, self._size // hop) | 1, mode="mirror")
        self._heights = self._levels - np.maximum(surroundings, self._levels.max() - 20)
        self._bar = max(CLEAR, 7 / np.sqrt(len(frames)))  # few frames throw up higher accidents

    def comb(self, nominal: float) -> tuple[float, float, int]:
        """The best comb near `nominal`: its strength, its frequency, and how many teeth to fit."""
        orders = np.arange(1, np.clip(int(0.49 / nominal), 1, MOST_HARMONICS) + 1)
        candidates = nominal * (1 + np.linspace(-TOLERANCE, TOLERANCE, 2001))
        places = np.outer(candidates, orders) * self._size
        combs = np.interp(places, np.arange(self._heights.size), self._heights)
        strengths = np.maximum(combs - self._bar / 2, 0).sum(axis=1)
        best = int(strengths.argmax())
        clear = orders[combs[best] > self._bar]
        low = clear[clear <= 16]
        # A few high teeth, or teeth with a common factor, are more likely a musical note.
        if not ((low <= 3).any() or (low.size >= 4 and np.gcd.reduce(low) == 1)):
            return 0.0, nominal, 0
        # Speech hides harmonics from this search that the fit still finds in its pauses.
        count = min(orders[-1], max(1, int(0.49 / candidates[best])))
        return float(strengths[best]), float(candidates[best]), int(count)

    def peaks(self) -> list[float]:
        """The frequencies of the clear lines, strongest first."""
        levels, edge = self._levels, self._size // (4 * self._hop)
        tops = levels == maximum_filter1d(levels, 17)
        bins = np.flatnonzero(tops & (self._heights > self._bar))
        bins = bins[(bins > edge) & (bins < levels.size - 1 - edge)]
        return (bins[np.argsort(-levels[bins])][:MOST_TONES] / self._size).tolist()
