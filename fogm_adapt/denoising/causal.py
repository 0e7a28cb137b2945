"""Cancelling in one forward pass, which never looks more than a block ahead."""

import numpy as np

from fogm_adapt.denoising.levels import Unit
from fogm_adapt.denoising.result import Findings
from fogm_adapt.denoising.settings import Settings
from fogm_adapt.denoising.tape import Track
from fogm_adapt.structures.frequency_domain.sweeping import SweepingFilter

PLAIN_BIAS = 10  # deviations: one block must be enough to tell a bias from a signal


def _plain_bias(block: np.ndarray) -> float:
    return block.mean() if block.size > 1 and abs(block.mean()) > PLAIN_BIAS * block.std() else 0


class CausalCanceller:
    """Estimates what one primary channel hears of the references. Stretches must not overlap."""

    def __init__(self, references: list[Track], sample_rate: float, settings: Settings) -> None:
        self._references, self._delay = references, settings.delay or 0
        length, block = settings.length(sample_rate), settings.block(sample_rate)
        self._filter = SweepingFilter(length, block, settings.rule, len(references))
        self._units = [Unit() for _ in range(1 + len(references))]
        self._biases: list[float] = []
        self._helped = False

    def earliest(self, start: int) -> int:
        return start - self._delay

    def estimate(self, d: np.ndarray, start: int) -> np.ndarray:
        first = start - self._delay
        signals = [d, *(track.read(first, first + len(d)) for track in self._references)]
        if not start:
            heads = (track.read(0, self._filter.block_size) for track in self._references)
            self._biases = [_plain_bias(s) for s in (d[: self._filter.block_size], *heads)]
        for signal, bias in zip(signals[1:], self._biases[1:], strict=True):
            signal[max(0, -first) :] -= bias
        signals[0] = d - self._biases[0]
        d, *x = (unit.divide(signal) for unit, signal in zip(self._units, signals, strict=True))
        estimate = self._filter.sweep(np.column_stack(x), d)
        self._helped |= bool(estimate.any())
        return self._units[0].multiply(estimate)

    def findings(self) -> Findings:
        f, (unit, *x_units) = self._filter, self._units
        if not self._helped:
            return Findings()
        path = f.weights.reshape(f.n_taps, -1) * [unit.size / (u.size or 1) for u in x_units]
        return Findings(
            delays=tuple((self._delay + np.abs(path).argmax(axis=0)).tolist()),
            drifts_ppm=(1e6 * f.drift,) * f.n_inputs,
            n_taps=f.n_taps,
            path=path,
            path_starts=(self._delay,) * f.n_inputs,
        )
