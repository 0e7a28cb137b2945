"""Cancelling with hindsight: line the references up, choose the filter, and sweep both ways."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from fogm_adapt.denoising.alignment import (
    SLIGHT_SHIFT,
    Alignment,
    find_delay,
    find_drift,
    rough_delay,
)
from fogm_adapt.denoising.blend import blend, level_db
from fogm_adapt.denoising.levels import Unit, offset
from fogm_adapt.denoising.result import Findings
from fogm_adapt.denoising.rumble import (
    ShadowedFilter,
    frame_length,
    frame_powers,
    is_loud,
    low_bins,
    low_gains,
    prefiltered,
)
from fogm_adapt.denoising.settings import Settings
from fogm_adapt.denoising.tape import Track
from fogm_adapt.denoising.warp import read_aligned
from fogm_adapt.structures.frequency_domain.filter import MAX_WEIGHTS

SEARCHED_DELAY_S = 30
NEAR_SHARE = 1 / 3  # of that, is searched first and more finely
LONGEST = 4  # times the usual length: about a second
WORTH_DB = 0.02  # what a longer filter must gain, and a shorter one may lose
DECISIVE_DB = 0.5  # what another delay must gain
FLATTERY_DB = 6.0  # for as many weights as samples


@dataclass(frozen=True)
class Plan:
    """Where the filter lies: its first tap is `lead` samples before each alignment."""

    alignments: tuple[Alignment, ...]
    lead: int
    n_taps: int


@dataclass(frozen=True)
class Trial:
    """A filter after a forward and a backward pass over the present stretch."""

    plan: Plan
    filter: ShadowedFilter
    x: np.ndarray
    backward: np.ndarray
    score_db: float


def _both_ways(signal: np.ndarray, gains: np.ndarray) -> np.ndarray:
    """Pre-filtered forwards and backwards, which shifts no phase."""
    return prefiltered(prefiltered(signal, gains)[::-1], gains)[::-1]


class OfflineCanceller:
    """Estimates what one primary channel hears of the references, a stretch at a time."""

    def __init__(self, references: list[Track], sample_rate: float, settings: Settings) -> None:
        self._references, self._settings = references, settings
        self._block, self._usual = settings.block(sample_rate), settings.length(sample_rate)
        self._reach = min(round(SEARCHED_DELAY_S * sample_rate), 2**21)
        given = Alignment(settings.delay or 0, (settings.drift_ppm or 0) * 1e-6)
        lead = min(self._block, self._usual // 8)
        self._first_plan = self._plan = Plan((given,) * len(references), lead, self._usual)
        self._filter: ShadowedFilter | None = None
        self._unit, self._x_units = Unit(), [Unit() for _ in references]
        self._findings = Findings()
        self._drifts: list[list[float]] = []
        self._start, self._d = 0, np.zeros(0, "f4")
        self._frame, self._gains = frame_length(sample_rate), np.ones(1)

    def earliest(self, start: int) -> int:
        """The first sample of the references that a stretch from `start` may need."""
        delay = max(alignment.at(start) for alignment in self._plan.alignments)
        return start - round(delay) - self._reach - 16 * self._plan.n_taps - 256 * self._block

    def estimate(self, d: np.ndarray, start: int) -> np.ndarray:
        plain = self._unit.divide(d - offset(d))
        if not plain.any():
            return np.zeros_like(d)
        self._start, self._d, self._gains = start, plain, np.ones(1)
        self._turn_down_rumble()
        trial = None if self._filter is not None and self._follow() else self._acquire()
        if trial is not None:
            self._adopt(trial)
        if self._filter is None:
            return np.zeros_like(d)
        x, heard = self._aligned(self._plan) if trial is None else trial.x, self._d
        if rumbles := self._gains.min() < 1:
            x = np.hstack([prefiltered(x, self._gains), x])
        forward = self._filter.sweep_after(x, self._d)
        if trial is None or rumbles:
            backward = self._filter.copy().sweep_back(x, self._d)
        else:
            backward = trial.backward
        if rumbles:  # it would outvote every band of the blend too
            mean = (forward + backward) / 2
            heard = mean + _both_ways(plain - mean, np.sqrt(self._gains))
        self._drifts.append([alignment.drift for alignment in self._plan.alignments])
        return self._unit.multiply(blend(heard, forward, backward, self._block))

    def findings(self) -> Findings:
        if self._filter is None:
            return self._findings
        drifts = tuple((1e6 * np.median(self._drifts, axis=0)).tolist())
        return replace(self._findings, drifts_ppm=drifts, path=self._path())

    def _turn_down_rumble(self) -> None:
        """Set the pre-filter by what a trial without one leaves of a loud low band."""
        power = frame_powers(self._d, self._frame, self._frame).sum(axis=0)
        if not is_loud(power):
            return
        if self._filter is None:
            scout = self._try(self._search(self._reach) or self._plan)
        else:
            scout = self._try(self._plan, self._filter.copy())
        left = frame_powers(self._d - scout.backward, self._frame, self._frame).sum(axis=0)
        # Hum that is in the reference must stay loud, or removing it would never prove to help.
        low = slice(low_bins(power))
        power[low] = np.minimum(power[low], left[low])
        self._gains = low_gains(power)
        self._d = prefiltered(self._d, self._gains)

    def _path(self) -> np.ndarray:
        assert self._filter is not None
        units = [self._unit.size / (unit.size or 1) for unit in self._x_units]
        return self._filter.weights.reshape(self._plan.n_taps, -1) * units

    def _adopt(self, trial: Trial) -> None:
        found = self._findings
        if self._filter is None:
            delays = tuple(round(alignment.delay) for alignment in trial.plan.alignments)
            found = replace(found, delays=delays)
        else:
            found = replace(found, realignments=found.realignments + 1)
        starts = tuple(round(a.delay) - trial.plan.lead for a in trial.plan.alignments)
        self._findings = replace(found, n_taps=trial.plan.n_taps, path_starts=starts)
        self._plan, self._filter = trial.plan, trial.filter

    def _measure(self, index: int, reach: int) -> tuple[Alignment | None, bool]:
        """One reference's alignment, if its delay is clear, and whether its drift is clear too."""
        x, settings = self._references[index], self._settings
        delay = guess = round(self._plan.alignments[index].at(self._start + len(self._d) / 2))
        if settings.delay is None:
            for search, span in ((find_delay, round(NEAR_SHARE * reach)), (rough_delay, reach)):
                delay, clear = search(self._d, self._start, x, guess, span, self._block)
                if clear:
                    break
            else:
                return None, False
        given = None if settings.drift_ppm is None else settings.drift_ppm * 1e-6
        found, clear = find_drift(self._d, self._start, x, delay, self._block, given)
        if settings.delay is not None:
            found = self._plan.alignments[index].bent(self._start, found.drift)
        return found, clear

    def _follow(self) -> bool:
        """Keep up with the clocks. Return whether the path is still where the filter lies."""
        assert self._filter is not None
        alignments, in_place = list(self._plan.alignments), False
        for index, old in enumerate(alignments):
            found, clear = self._measure(index, 0)
            if found is None:
                continue
            moved = found.at(self._start) - old.at(self._start)
            if -self._plan.lead / 2 <= moved <= self._plan.n_taps / 8:
                in_place = True
                if clear and abs(found.drift - old.drift) * len(self._d) > SLIGHT_SHIFT:
                    alignments[index] = old.bent(self._start, found.drift)
                    self._filter.forget_drift()
        self._plan = replace(self._plan, alignments=tuple(alignments))
        return in_place

    def _search(self, reach: int) -> Plan | None:
        """A new plan at the clear delays within reach. A faint reference lies near a clear one."""
        found = [self._measure(index, reach)[0] for index in range(len(self._references))]
        if not (clear := next(filter(None, found), None)):
            return None
        return replace(self._first_plan, alignments=tuple(a or clear for a in found))

    def _acquire(self) -> Trial | None:
        """Search afresh. Return a filter only if it does better than the present one, or none."""
        plan = self._search(self._reach)
        if self._filter is None:
            best = self._try(plan or self._plan)  # tones have no clear delay, but cancel at any
            # A signal that repeats agrees with itself at many delays.
            pairs = zip(best.plan.alignments, self._plan.alignments, strict=True)
            if max(abs(a.at(self._start) - b.at(self._start)) for a, b in pairs) > self._usual / 4:
                near = self._search(0) or self._plan
                rival = best if near == best.plan else self._try(near)
                best = rival if rival.score_db > best.score_db + DECISIVE_DB else best
        elif plan is None:
            return None
        else:
            best = self._try(plan)
            if best.score_db < self._try(self._plan, self._filter.copy()).score_db + DECISIVE_DB:
                return None
        if not best.backward.any():
            return None
        return best if self._settings.n_taps else self._resize(best)

    def _resize(self, best: Trial) -> Trial:
        """Extend the filter backwards, then lengthen its tail or else shorten it."""
        block = self._block
        best = self._climb(best, lambda plan: (max(3 * block, plan.lead), 0))
        longer = self._climb(best, lambda plan: (0, -(-plan.n_taps // (2 * block)) * block))
        if longer is not best:
            return longer
        return self._climb(best, lambda plan: (0, plan.n_taps // (-3 * block) * block))

    def _climb(self, best: Trial, step: Callable[[Plan], tuple[int, int]]) -> Trial:
        """Add `step`'s taps before and after the filter, for as long as the score rises."""
        limit = min(LONGEST * self._usual, MAX_WEIGHTS // (4 * len(self._references)))
        while True:
            before, after = step(best.plan)
            lead, n_taps = best.plan.lead + before, best.plan.n_taps + before + after
            if not lead < n_taps <= limit:
                return best
            trial = self._try(Plan(best.plan.alignments, lead, n_taps))
            bar = best.score_db + (WORTH_DB if before + after > 0 else -WORTH_DB)
            if trial.score_db < bar or not trial.backward.any():
                return best
            best = trial

    def _aligned(self, plan: Plan) -> np.ndarray:
        first = self._start + plan.lead - plan.n_taps
        x = np.empty((plan.n_taps + len(self._d), len(self._references)), "f4")
        for index, (track, unit) in enumerate(zip(self._references, self._x_units, strict=True)):
            signal = read_aligned(track, plan.alignments[index], first, first + len(x))
            if bias := offset(signal[signal != 0] if signal.any() else signal):
                signal[signal != 0] -= bias
            x[:, index] = unit.divide(signal)
        return x

    def _try(self, plan: Plan, used: ShadowedFilter | None = None) -> Trial:
        d, x = self._d, self._aligned(plan)
        f = used or ShadowedFilter(plan.n_taps, self._block, self._settings.rule, x.shape[1])
        taught = prefiltered(x, self._gains)
        backward = f.sweep_back(taught, d) if f.sweep_after(taught, d).any() else np.zeros_like(d)
        # The second pass has seen the data, so each weight flatters it a little.
        flattery = FLATTERY_DB * x.shape[1] * plan.n_taps / len(d)
        return Trial(plan, f, x, backward, -level_db(d, backward, self._block) - flattery)
