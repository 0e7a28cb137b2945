"""Doing no harm: the estimate is subtracted only once it has proved to help."""

import math

from fogm_adapt.core.state import Array, State
from fogm_adapt.structures.frequency_domain.transform import mean_square

# Evidence is in nats for each block of 256 samples.
CLOSED, OPEN, MOST = 2.0, 3.0, 8.0
BEST_BLOCK, WORST_BLOCK = 1.0, 0.5
BURST = 4.0  # a block that cancelling would make this much louder is left alone


class Guard(State):
    """Page's sequential test of "the error is quieter than d" against "it is louder".

    An unrelated reference gives an estimate that adds power on average, so the evidence stays
    near zero and d passes unchanged. A pause in the reference changes nothing.
    """

    def __init__(self, block: int) -> None:
        self.weight = min(1.0, block / 256)
        self.evidence = 0.0
        self.share = 0.0

    def weigh(self, d: Array, error: Array) -> None:
        before, after = mean_square(d), mean_square(error)
        benefit = math.log(before / after) if after > 0 else BEST_BLOCK
        self.evidence += self.weight * min(max(benefit, -WORST_BLOCK), BEST_BLOCK)
        self.evidence = min(max(self.evidence, 0.0), MOST)

    def apply(self, estimate: Array, bursts: bool) -> None:
        share = min(max((self.evidence - CLOSED) / (OPEN - CLOSED), 0.0), 1.0)
        if bursts:
            share = self.share = 0.0
        if min(share, self.share) < 1:
            slope = (share - self.share) / estimate.size  # a jump would click
            for i in range(estimate.size):
                estimate[i] *= self.share + slope * i
        self.share = share
