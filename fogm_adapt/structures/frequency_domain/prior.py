"""What the filter believes about the path before the data speak, at any signal level."""

from typing import Any

import numpy as np

from fogm_adapt.core.state import Array, State
from fogm_adapt.structures.frequency_domain.partitions import Partitions
from fogm_adapt.structures.frequency_domain.transform import mean_square

PRIOR = 0.16  # the path's variance, relative to power(d) / power(x)
DECAY = 4.6  # nepers of power over the filter's length
OWN = 0.8  # weight of its own power in a weight's prior
SHARED = 0.5  # and of its partition's mean power
RING = 0.8  # share of a block's level that a room carries into the next
GAIN_BLOCKS = 4000  # memory of the level ratio


class Prior(State):
    """A weight's prior variance: a room's decay, plus the power of the weight and its neighbours.

    The decay is scaled by power(d) / power(x), from a regression that trusts loud x the most.
    """

    def __init__(self, partitions: Partitions, dtype: np.dtype[Any]) -> None:
        decay = np.exp(-DECAY * np.arange(partitions.count) / partitions.count)
        self.decay = decay / decay.sum()
        self.widest = float(np.finfo(dtype).max) ** 0.6
        n_inputs = partitions.n_inputs
        self.level = np.zeros(n_inputs)  # of x, with a room's ring
        self.loud_x = np.zeros(n_inputs)
        self.loud_d = np.zeros(n_inputs)
        self.loudest = np.zeros(n_inputs)
        self.gain = np.zeros(n_inputs)
        self.partition_power = np.zeros(partitions.rows)

    def hear(self, x: Array, d_power: float) -> None:
        for channel in range(self.gain.size):
            x_power = mean_square(x[channel])
            level = RING * self.level[channel] + (1 - RING) * x_power
            self.level[channel] = level
            if x_power > 0:
                # Weights relative to the loudest level keep fourth powers out of the sums.
                loudest = max(self.loudest[channel] * (1 - 1 / GAIN_BLOCKS), level)
                kept = (1 - 2 / GAIN_BLOCKS) * self.loudest[channel] / loudest
                self.loud_x[channel] = kept * self.loud_x[channel] + level / loudest * level
                self.loud_d[channel] = kept * self.loud_d[channel] + level / loudest * d_power
                self.loudest[channel] = loudest
                gain = self.loud_d[channel] / (self.loud_x[channel] * self.gain.size)
                self.gain[channel] = min(max(PRIOR * gain, 1 / self.widest), self.widest)

    def shared(self, row: int) -> float:
        """The part of the prior variance that all bins of a partition have in common."""
        channel, part = divmod(row, self.decay.size)
        return self.decay[part] * self.gain[channel] + SHARED * self.partition_power[row]
