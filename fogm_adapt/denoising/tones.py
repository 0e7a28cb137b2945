"""A line enhancer: what can be predicted from well before or after is a steady tone."""

from dataclasses import replace

import numpy as np

from fogm_adapt.denoising.blend import blend
from fogm_adapt.denoising.causal import CausalCanceller
from fogm_adapt.denoising.levels import Unit, offset
from fogm_adapt.denoising.result import Findings
from fogm_adapt.denoising.settings import Settings
from fogm_adapt.denoising.tape import Tape, Track

GAP_BLOCKS = 16  # longer than a vowel


def causal_line_enhancer(own: Track, sample_rate: float, settings: Settings) -> CausalCanceller:
    gap = max(settings.delay or 0, 0) or GAP_BLOCKS * settings.block(sample_rate)
    return CausalCanceller([own], sample_rate, replace(settings, delay=gap))


class LineEnhancer:
    """Predicts each stretch from its past and from its future, and blends the two."""

    def __init__(self, sample_rate: float, settings: Settings) -> None:
        self._sample_rate, self._settings = sample_rate, settings
        self._findings = Findings()

    def earliest(self, start: int) -> int:
        return start

    def estimate(self, d: np.ndarray, start: int) -> np.ndarray:
        unit = Unit()
        d = unit.divide(d - offset(d))
        forward, backward = self._predict(d), self._predict(d[::-1])[::-1]
        return unit.multiply(blend(d, forward, backward, self._settings.block(self._sample_rate)))

    def _predict(self, d: np.ndarray) -> np.ndarray:
        own = Track(Tape([d[:, None]]), 0)
        enhancer = causal_line_enhancer(own, self._sample_rate, self._settings)
        estimate = enhancer.estimate(d, 0).astype("f4")
        if estimate.any():
            self._findings = Findings(n_taps=enhancer.findings().n_taps)
        return estimate

    def findings(self) -> Findings:
        return self._findings
