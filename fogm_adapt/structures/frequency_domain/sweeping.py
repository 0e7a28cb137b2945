"""The long filter as whole recordings need it: aligned output, and passes in both directions."""

import numpy as np

from fogm_adapt.core.state import Array
from fogm_adapt.structures.frequency_domain.filter import FrequencyDomainFilter
from fogm_adapt.structures.frequency_domain.kalman import KalmanFilter
from fogm_adapt.structures.frequency_domain.partitions import read_taps, write_taps


class SweepingFilter(FrequencyDomainFilter):
    """Takes whole blocks only; x has shape (n, n_inputs)."""

    def sweep(self, x: Array, d: Array) -> Array:
        """The estimate of d, without latency. A last partial block teaches nothing."""
        block = self.block_size
        whole = len(d) - len(d) % block
        parts = [self.process(x[:whole], d[:whole]).estimate]
        if whole < len(d):
            parts.append(self._listen(np.pad(x[whole:], ((0, -len(d) % block), (0, 0)))))
        return np.concatenate([*parts, self._loop.estimate])[block : block + len(d)]

    def sweep_after(self, x: Array, d: Array) -> Array:
        """Like `sweep`, on a stretch of its own: x starts `n_taps` samples before d."""
        self._listen(np.pad(x[: self.n_taps], ((-self.n_taps % self.block_size, 0), (0, 0))))
        return self.sweep(x[self.n_taps :], d)

    def sweep_back(self, x: Array, d: Array) -> Array:
        """Like `sweep_after`, from the end to the start."""
        self._turn_round()
        estimate = self.sweep_after(np.roll(x[::-1], 1, axis=0), d[::-1])[::-1]
        self._turn_round()
        return estimate

    def _listen(self, x: Array) -> Array:
        self.freeze()
        estimate = self.process(x, np.zeros(len(x), self.dtype)).estimate
        self.resume()
        return estimate

    def _turn_round(self) -> None:
        """Reversed signals are related by the reversed path."""
        learner = self._loop.learner
        write_taps(learner.filter, read_taps(learner.filter)[:, ::-1])
        if isinstance(learner, KalmanFilter):
            for values in (learner.information, learner.prior.partition_power, learner.prior.decay):
                rows = values.reshape(-1, learner.filter.count, *values.shape[1:])
                rows[:] = rows[:, ::-1].copy()
            learner.travel.sums[:] = 0

    @property
    def drift(self) -> float:
        """How fast the path's delay grows, in samples for each sample."""
        learner = self._loop.learner
        return learner.clock.rate / self.block_size if isinstance(learner, KalmanFilter) else 0.0

    def forget_drift(self) -> None:
        """Start the search for drift afresh, as the reference's clock has just been corrected."""
        if isinstance(self._loop.learner, KalmanFilter):
            self._loop.learner.clock.restart()
