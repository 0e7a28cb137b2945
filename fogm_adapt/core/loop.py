"""The one loop over samples. It serves `step`, `process`, `predict` and `adapt` alike.

A structure's state has these methods:

``take(x, first, most) -> count``
    Take in up to `most` samples of x from sample `first` on.
``first_place() -> (place, stride)``
    Where the first of them lies, in the structure's own terms, and the distance to the next.
``predict(place) -> forecast``
    A tuple that starts with that sample's estimate. Asking twice does no harm.
``adapt(place, d, forecast, given, learn)``
    Take in its d and the estimate that was given out, and learn from them if `learn`.
``advance(count)``
    Finish with the samples that were taken in.
``restart()``
    Set the weights to zero.
"""

from typing import Any

import numpy as np

from fogm_adapt.core.port import ADAPT, LEARN, MISSING, PREDICT, STEP
from fogm_adapt.core.state import Array, State, counter

BURST = 3.0  # times the peak of d: such an estimate was learnt from noise, while x was quiet
RUNAWAY = 1e6  # times the peak of d: the rule has diverged


class SampleLoop(State):
    """It also guards the output: a wild estimate is withheld, and the filter starts again.

    Nothing restarts until d has had `grace` samples that are not zero. Until then, if `trusts`,
    no estimate is withheld either.
    """

    def __init__(
        self, structure: Any, dtype: np.dtype[Any], can_diverge: bool, grace: int, trusts: bool
    ) -> None:
        real = np.finfo(dtype).dtype.type
        self.structure = structure
        self.can_diverge = int(can_diverge)
        self.tolerance = real(RUNAWAY if can_diverge else BURST)
        self.ceiling = np.finfo(dtype).max ** 0.5
        self.full_grace, self.grace = grace, counter(grace)
        self.trusts = trusts or can_diverge
        self.peak = real(0)
        self.zero = dtype.type(0)

    def run(self, x: Array, d: Array, estimate: Array, error: Array, flags: int) -> int:
        structure, learn = self.structure, flags & LEARN != 0
        done, sound = 0, d.size
        while done < d.size:
            count = structure.take(x, done, d.size - done) if flags & PREDICT else 1
            place, stride = structure.first_place()
            for n in range(np.uint64(done), np.uint64(done + count)):
                forecast = structure.predict(place)
                guess, target, learn_now = forecast[0], d[n], learn
                if flags & (STEP | MISSING) != STEP:  # only the past of d can judge the estimate
                    if not self.accepts(guess, learn):
                        guess = self.zero
                    if not flags & ADAPT:
                        estimate[n] = guess
                        return sound
                    target += guess  # d was given as an error, or is unknown
                if abs(target) > self.peak:
                    self.peak = abs(target)
                if not self.accepts(forecast[0], learn):
                    if flags & PREDICT:  # the estimate has not gone out yet
                        guess = self.zero
                    if self.grace == 0 or not abs(forecast[0]) < self.ceiling:
                        structure.restart()
                        self.grace, self.trusts, learn_now = (
                            self.full_grace,
                            self.can_diverge,
                            False,
                        )
                        if self.can_diverge:
                            sound = min(sound, np.intp(n))
                if self.grace and target != 0:
                    self.grace -= 1
                estimate[n], error[n] = guess, target - guess
                structure.adapt(place, target, forecast, guess, learn_now)
                place += stride
            structure.advance(count)
            done += count
        return sound

    def accepts(self, estimate: Any, learn: bool) -> bool:
        if abs(estimate) <= self.tolerance * self.peak:
            return True
        return (not learn or (self.grace > 0 and self.trusts)) and abs(estimate) < self.ceiling
