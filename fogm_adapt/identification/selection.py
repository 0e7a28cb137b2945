"""Scoring candidate models, and choosing among them.

The simulation error on held-out rows decides. Candidates that it cannot tell apart are ranked by
the Bayesian information criterion (BIC), which finds the true orders of a linear plant.
"""

from typing import NamedTuple

import numpy as np

from fogm_adapt.identification.dataset import Dataset
from fogm_adapt.identification.estimate import EXACT, Estimate
from fogm_adapt.identification.kernels import add_fir, all_pole
from fogm_adapt.identification.noise import one_step_error
from fogm_adapt.identification.output_error import largest_radius
from fogm_adapt.identification.simulation import simulation_error
from fogm_adapt.identification.validation import Folds
from fogm_adapt.models.arrays import Array

# Neighbouring errors are correlated, so uncertainty is judged from sums over this many blocks.
_BLOCKS = 24


class Candidate(NamedTuple):
    estimate: Estimate
    simulation: Array  # the squared error at each row: the mean of held out and fitted
    one_step: Array  # the squared prediction error at each row
    penalty: float  # BIC's, for the noise model and fitted states too
    handicap: float  # the share of the error that it must remove to beat a sound model
    radius: float


def scored(folds: Folds, estimate: Estimate) -> Candidate:
    data, orders, radius = folds.data, estimate.orders, estimate.radius
    simulation, miss = np.full(len(data), np.inf), simulation_error(data, estimate)
    error, noise = one_step_error(data, estimate, miss)
    if radius <= 1 + 10 * (largest_radius(data) - 1):
        start = folds.start(estimate)
        for rows, others, fitted in folds.refits(estimate):
            fold = folds.miss(others, fitted, start)
            np.copyto(simulation, fold**2, where=rows)
            if folds.in_pieces:  # so many states are fitted that only held-out errors are fair
                np.copyto(error, one_step_error(others, fitted, fold)[0], where=rows)
        # Held-out error overstates the final model's, which sees half as many rows again.
        simulation = (simulation + folds.miss(data, estimate, start) ** 2) / 2
        # Every model errs alike at the head of a record that starts in motion.
        np.copyto(simulation, miss**2, where=folds.head)
    # Half again BIC's usual price, since the best of many neighbours often gains by chance.
    price = 1.5 * np.log(len(data))
    penalty = price * orders.size
    if estimate.method != "arx":
        has_states = estimate.rest is None and not folds.in_pieces
        penalty += price * (len(noise) - 1) + orders.na * (len(data.segments) + 1) * has_states
        penalty += 0.01  # a tie goes to the plainer method
    handicap = 0.8 if radius >= 1 else 0.4 * _is_fragile(data, estimate, miss)
    return Candidate(estimate, simulation, error**2, penalty, handicap, radius)


def _is_fragile(data: Dataset, estimate: Estimate, miss: Array) -> bool:
    """Whether starting from measured outputs would more than double the simulation's error.

    That is the mark of slow poles that zeros nearly cancel: the input hardly moves them, but a
    start does.
    """
    spans, na = data.spans(estimate.orders.reach), estimate.orders.na
    start, stop = spans[np.argmax(spans[:, 1] - spans[:, 0]), :2]
    length = (stop - start) // 8
    if length <= na:
        return False
    pieces = miss[stop - 8 * length : stop]
    segments = length * (np.arange(8)[:, None] + np.arange(2))
    free = np.zeros(len(pieces))
    add_fir(free, pieces, estimate.a, segments)
    free.reshape(8, length)[:, na:] = 0
    all_pole(free, estimate.a, segments)
    return bool(free @ free > pieces @ pieces)


def choose(pool: list[Candidate], by_likelihood: bool = False) -> Candidate:
    sums, rows = _block_sums([x.one_step for x in pool])
    variance = np.maximum(sums.sum(axis=1) / rows, EXACT)
    bic = rows * np.log(variance) + [x.penalty for x in pool]
    likeliest = int(np.argmin(bic))
    sums, _ = _block_sums([x.simulation for x in pool])
    exact = variance[likeliest] < 1e-14
    if by_likelihood or exact or not np.isfinite(sums.sum(axis=1)).any():
        return pool[likeliest]
    return pool[_best_simulator(pool, sums, bic)]


def is_the_plant(likeliest: Candidate, simulator: Candidate, pool: list[Candidate]) -> bool:
    """Whether a model found under feedback should replace the one that simulates best.

    Near an integrator, a small error ruins the simulation. So there it must simulate nearly as
    well or, if it is unstable, predict far better than any stable model.
    """
    if not 0.99 < likeliest.radius < 1.05:
        return True
    if likeliest.radius <= 1.001:
        return bool(np.nanmean(likeliest.simulation) < 2 * np.nanmean(simulator.simulation))
    stable = [np.nanmean(x.one_step) for x in pool if x.radius <= 1.001]
    return bool(np.nanmean(likeliest.one_step) < 0.6 * min(stable, default=np.inf))


def _block_sums(errors: list[Array]) -> tuple[Array, int]:
    """Each candidate's errors by block, on the rows that all can score, and the count of those."""
    table = np.array(errors)
    missing = np.isnan(table)
    present = len(table.T) - missing.sum(axis=1)
    broken = present < present.max() / 2
    table[broken] = np.inf
    table = table[:, ~missing[~broken].any(axis=0)]
    rows = table.shape[1]
    if rows < 2:
        return np.full((len(errors), 2), np.inf), 1
    blocks = min(_BLOCKS, max(rows // 3, 2))
    return np.add.reduceat(table, np.arange(blocks) * rows // blocks, axis=1), rows


def _best_simulator(pool: list[Candidate], sums: Array, bic: Array) -> int:
    cost = np.maximum(sums.sum(axis=1), EXACT)
    sizes = np.array([x.estimate.orders.size for x in pool])

    def standard_error(blocks: Array) -> Array:
        return blocks.std(axis=1, ddof=1) * np.sqrt(blocks.shape[1])

    # The relative uncertainty of a good candidate's cost. The less sure, the dearer a coefficient.
    doubt = float(np.median((standard_error(sums) / cost)[cost <= 4 * cost.min()]))
    merit = np.log(cost) + sizes * min(doubt, 0.3) ** 2

    def chance(rival: int) -> Array:
        """How far each cost may stray from the rival's by luck, as a fraction of it."""
        return 3 * standard_error(sums - sums[rival]) / cost[rival]

    def best(eligible: Array) -> int:
        leader = int(np.argmin(np.where(eligible, merit, np.inf)))
        tied = np.log(cost / cost[leader]) <= np.minimum(chance(leader), doubt)
        tied &= eligible & (sizes <= 1.5 * sizes[leader] + 2)
        return int(np.argmin(np.where(tied, bic, np.inf)))

    handicaps = np.array([x.handicap for x in pool])
    robust = np.isfinite(cost) & (handicaps == 0)
    if not robust.any():
        return best(np.isfinite(cost))
    safe = best(robust)
    clearly_better = 1 - cost / cost[safe] > np.maximum(chance(safe), handicaps)
    simpler = (sizes <= sizes[safe]) & (bic < bic[safe])
    return best(robust | clearly_better | simpler)
