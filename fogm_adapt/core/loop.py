"""The one loop over samples. It serves `step`, `process`, `predict` and `adapt` alike.

A structure's state has these methods:

``take(x, first, most) -> count``
    Take in up to `most` samples of x from sample `first` on.
``first_place() -> (place, stride)``
    Where the first of them lies, in the structure's own terms, and the distance to the next.
``predict(place) -> forecast``
    A tuple that starts with that sample's estimate. Asking twice does no harm.
``adapt(place, d, forecast, learn)``
    Take in its d, and learn from it if `learn`.
``advance(count)``
    Finish with the samples that were taken in.
``restart()``
    Set the weights to zero.
"""

from typing import Any

import numpy as np

from fogm_adapt.core.port import ADAPT, LEARN, MISSING, PREDICT, STEP
from fogm_adapt.core.state import Array, State, counter

BURST = 4.0  # times the peak of d: such an estimate was learnt from noise, while x was quiet
RUNAWAY = 1e6  # times the peak of d: the rule has diverged


class SampleLoop(State):
    def __init__(self, structure: Any, dtype: np.dtype[Any], can_diverge: bool, grace: int) -> None:
        """The peak of d is not trusted until d has had `grace` samples that are not zero."""
        real = np.finfo(dtype).dtype.type
        self.structure = structure
        self.can_diverge = int(can_diverge)
        self.tolerance = real(RUNAWAY if can_diverge else BURST)
        self.ceiling = np.finfo(dtype).max ** 0.5
        self.full_grace, self.grace = grace, counter(grace)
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
                if flags & (STEP | MISSING) != STEP:
                    guess = self.limited(guess, learn)
                    if not flags & ADAPT:
                        estimate[n] = guess
                        return sound
                    target += guess  # d was given as an error, or is unknown
                if abs(target) > self.peak:
                    self.peak = abs(target)
                if self.grace and target != 0:
                    self.grace -= 1
                if not self.accepts(forecast[0], learn):
                    structure.restart()
                    self.grace, learn_now = self.full_grace, False
                    if flags & PREDICT:  # the estimate has not gone out yet
                        guess = self.zero
                    if self.can_diverge:
                        sound = min(sound, np.intp(n))
                estimate[n], error[n] = guess, target - guess
                structure.adapt(place, target, forecast, learn_now)
                place += stride
            structure.advance(count)
            done += count
        return sound

    def accepts(self, estimate: Any, learn: bool) -> bool:
        if abs(estimate) <= self.tolerance * self.peak:
            return True
        return (self.grace > 0 or not learn) and abs(estimate) < self.ceiling

    def limited(self, estimate: Any, learn: bool) -> Any:
        """With no present d to judge a burst by, keep the estimate to what the past peak allows."""
        if self.accepts(estimate, learn):
            return estimate
        size = abs(estimate)
        return estimate * (self.tolerance * self.peak / size) if size < self.ceiling else self.zero
