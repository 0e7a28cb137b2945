"""The one loop over samples. It serves `step`, `process`, `predict` and `adapt` alike."""

from typing import Any

import numpy as np

from fogm_adapt.core.port import ADAPT, LEARN, MISSING, PREDICT, STEP
from fogm_adapt.core.state import Array, State, counter

# Sizes of an estimate, in peaks of d so far:
BURST = 3.0  # a click in x, or weights that were learnt from noise while x was quiet
FORESIGHT = 10.0  # the same for a prediction, which no present d can vouch for
RUNAWAY = 1e6  # divergence
PROBATION = 64  # samples, beyond the filter's memory


class Structure(State):
    """What the loop asks of a structure, in this order, for each run of samples."""

    def take(self, x: Array, first: int, most: int) -> int:
        """Take in up to `most` samples of x from sample `first` on. Return how many."""
        raise NotImplementedError

    def take_targets(self, d: Array, first: int, count: int) -> None:
        """See their d ahead of time, if that saves work."""

    def first_place(self) -> tuple[int, int]:
        """Where the first of them lies, in the structure's terms, and how far on the next is."""
        return 0, 0

    def predict(self, place: int) -> Any:
        """A tuple that starts with that sample's estimate. Asking twice does no harm."""
        raise NotImplementedError

    def adapt(self, place: int, d: Any, forecast: Any, given: Any, learn: bool) -> None:
        """Take in its d and the estimate that was given out, and learn from them if `learn`."""
        raise NotImplementedError

    def advance(self, count: int) -> None:
        """Finish with the samples that were taken in."""

    def restart(self) -> None:
        """At any time: set the weights to zero."""
        raise NotImplementedError


class SampleLoop(State):
    """It also guards the output. A wild estimate is withheld; if they go on, the filter restarts.

    `watch` counts down the samples since the start, or since a first wild estimate. Only in its
    last `probation` samples does a wild estimate restart the filter: by then the rule has settled,
    or the click has left the regressor.
    """

    def __init__(
        self,
        structure: Any,
        dtype: np.dtype[Any],
        can_diverge: bool,
        memory: int,
        grace: int,
        trusts: bool,
    ) -> None:
        """The first `grace` samples are early. If `trusts`, none of their estimates is withheld."""
        real = np.finfo(dtype).dtype.type
        self.structure = structure
        self.can_diverge = can_diverge
        self.tolerance = real(RUNAWAY if can_diverge else BURST)
        self.ceiling = np.finfo(dtype).max ** 0.5
        self.memory, self.grace, self.probation = memory, grace, memory + PROBATION
        self.watch = counter(grace + self.probation)
        self.has_begun, self.trusts = False, trusts or can_diverge
        self.peak = real(0)
        self.zero = dtype.type(0)

    def run(self, x: Array, d: Array, estimate: Array, error: Array, flags: int) -> int:
        structure, learn = self.structure, flags & LEARN != 0
        done, sound, is_whole = 0, d.size, flags & (STEP | MISSING) == STEP
        while done < d.size:
            count = structure.take(x, done, d.size - done) if flags & PREDICT else 1
            place, stride = structure.first_place()
            if not is_whole:  # one sample, whose estimate only the past of d can judge
                guess = structure.predict(place)[0]
                leeway = 1.0 if self.watch else FORESIGHT / BURST
                estimate[0] = guess if self.accepts(abs(guess) / leeway, learn) else self.zero
                if not flags & ADAPT:
                    return sound
                d[0] += estimate[0]  # it was given as an error, or is unknown
            structure.take_targets(d, done, count)
            for n in range(np.uint64(done), np.uint64(done + count)):
                forecast = structure.predict(place)
                guess, target, learn_now = forecast[0] if is_whole else estimate[n], d[n], learn
                is_accepted = self.accepts(abs(forecast[0]), learn)
                if abs(target) > self.peak:
                    self.peak = abs(target)
                    # d may vouch for an onset. Not early on, though, so that `predict` agrees.
                    is_accepted |= not self.is_early() and self.accepts(abs(forecast[0]), learn)
                if not is_accepted:
                    if flags & PREDICT:  # the estimate has not gone out yet
                        guess = self.zero
                    learn_now &= self.is_early()
                    if self.must_restart(abs(forecast[0])):
                        structure.restart()
                        learn_now = False
                        if self.can_diverge:
                            sound = min(sound, int(np.intp(n)))
                if self.watch and target != 0:
                    self.watch -= 1
                estimate[n], error[n] = guess, target - guess
                structure.adapt(place, target, forecast, guess, learn_now)
                place += stride
            structure.advance(count)
            done += count
        return sound

    def is_early(self) -> bool:
        return self.watch > self.probation and not self.has_begun

    def accepts(self, size: Any, learn: bool) -> bool:
        if size <= self.tolerance * self.peak:
            return True
        return (not learn or (self.trusts and self.is_early())) and size < self.ceiling

    def must_restart(self, size: Any) -> bool:
        """Note a wild estimate of this size."""
        if size < self.ceiling and not self.can_diverge:
            if self.watch == 0:
                self.watch, self.has_begun = self.memory + self.probation, True
            if self.watch > self.probation:
                return False
        self.watch, self.has_begun, self.trusts = (
            self.grace + self.probation,
            False,
            self.can_diverge,
        )
        return True
