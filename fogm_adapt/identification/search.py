"""The search for orders, delays and estimator: up a ladder of orders, then among neighbours."""

from collections.abc import Callable, Iterator

import numpy as np

from fogm_adapt.identification.dataset import Dataset, Orders
from fogm_adapt.identification.delay import find_delays
from fogm_adapt.identification.equation_error import fit_arx
from fogm_adapt.identification.estimate import Estimate
from fogm_adapt.identification.fitting import fit_afresh, fit_from_rest, polished
from fogm_adapt.identification.noise import fit_bj, one_step_error
from fogm_adapt.identification.request import MAX_COEFFICIENTS, Request, rows_needed, usable_rows
from fogm_adapt.identification.residuals import ResidualCheck, check_residuals
from fogm_adapt.identification.selection import Candidate, choose, is_the_plant, scored
from fogm_adapt.identification.simulation import simulation_error
from fogm_adapt.identification.validation import Folds, excerpt

LADDER = (1, 2, 3, 4, 5, 6, 8, 10, 13, 16, 20, 25, 32, 40)
SEARCH_ROWS = 1 << 15
# Neighbours are tried until this many coefficients × rows have been refined. Counting work, not
# seconds, keeps the result the same on every machine.
_WORK = 2e7
_SPEED = {"arx": 5}


def best_estimate(data: Dataset, request: Request, progress: Callable[[float], None]) -> Estimate:
    """Search a part of the record, and fit the winner to all of it."""
    smallest = request.smallest(data)
    if request.fixes_orders and request.methods == ("arx",):
        return fit_arx(data, smallest)
    rows = SEARCH_ROWS // 4 if data.in_pieces else SEARCH_ROWS  # pieces cost more for each row
    part, _ = excerpt(data, max(rows, 12 * smallest.reach * data.n_inputs))
    with np.errstate(all="ignore"):  # many candidates diverge
        estimate = _Search(part, request, whole=part is data).run(progress)
        return polished(data, estimate)


class _Search:
    def __init__(self, data: Dataset, request: Request, whole: bool) -> None:
        self.data, self.request, self.folds = data, request, Folds(data)
        self.smallest = request.smallest(data)
        self.pool: dict[tuple[Orders, str], Candidate] = {}
        self.tried: set[tuple[Orders, str]] = set()
        self.kinds = list(request.methods)
        if "oe" in self.kinds and whole and not self.folds.in_pieces:
            self.kinds.append("rest")  # output error, from rest instead of a fitted state
        self.most = max(MAX_COEFFICIENTS // 4, self.smallest.size)  # coefficients
        self.work, self.under_feedback = 0, False

    def run(self, progress: Callable[[float], None]) -> Estimate:
        simulator = self.explore(progress)
        if not self.residuals(simulator.estimate).feedback:
            return simulator.estimate
        # A controller puts the noise into the input, and a fit for simulation then models the loop.
        # The likelihood is not misled, if the plant has a delay and the model is right.
        self.under_feedback = True
        self.smallest = self.allowed(self.smallest)
        extra = simulator.estimate.orders.size + 2 - self.smallest.size
        self.most = self.smallest.size + min(max(extra, 5), 12)
        plant = self.explore(lambda _: None)
        check = self.residuals(plant.estimate)
        if check.white and check.independent and is_the_plant(plant, simulator, self.eligible()):
            return plant.estimate
        return simulator.estimate

    def residuals(self, estimate: Estimate) -> ResidualCheck:
        error, _ = one_step_error(self.data, estimate, simulation_error(self.data, estimate))
        return check_residuals(self.data, error)

    def explore(self, progress: Callable[[float], None]) -> Candidate:
        self.add(self.smallest, self.kinds)
        if self.request.fixes_orders:
            return self.best()
        self.climb(progress)
        self.work = 0
        while self.work < _WORK:
            leader, tried = self.best().estimate, len(self.pool)
            kind = leader.method if leader.rest is None else "rest"
            self.add(leader.orders, self.kinds)
            for orders in map(self.allowed, _neighbours(leader.orders)):
                if self.supports(orders) and self.work < _WORK:
                    self.add(orders, [x for x in self.kinds if x in ("arx", kind)])
                    progress(0.5 + 0.5 * min(self.work / _WORK, 1))
            if len(self.pool) == tried:
                break
        return self.best()

    def climb(self, progress: Callable[[float], None]) -> None:
        """Try equal orders. After three rungs with no gain, only the cheap ARX goes on."""
        n_inputs = self.data.n_inputs

        def rung(order: int, delays: tuple[int, ...]) -> Orders:
            return self.allowed(Orders(order, (order,) * n_inputs, delays))

        top = max([1, *(n for n in LADDER if self.supports(rung(n, (0,) * n_inputs)))])
        delays, stale = self.request.nk or find_delays(self.data, min(top, 20)), 0
        for done, order in enumerate(LADDER):
            progress(0.5 * done / len(LADDER))
            orders = rung(order, delays)
            if not self.supports(orders):
                break
            self.add(orders, ["arx"] if stale >= 3 and "arx" in self.kinds else self.kinds)
            stale = 0 if self.best().estimate.orders == orders else stale + 1
            if not stale:
                self.add(orders, self.kinds)

    def allowed(self, orders: Orders) -> Orders:
        if self.under_feedback:
            orders = orders._replace(nk=tuple(max(delay, 1) for delay in orders.nk))
        return self.request.applied(orders)

    def eligible(self) -> list[Candidate]:
        pool = self.pool.items()
        return [
            x
            for (orders, _), x in pool
            if orders == self.allowed(orders) and orders.size <= self.most
        ]

    def best(self) -> Candidate:
        return choose(self.eligible(), by_likelihood=self.under_feedback)

    def supports(self, orders: Orders) -> bool:
        """Whether the record has rows to spare for a model, and loses few to its reach."""

        def rows(orders: Orders) -> int:
            return min(usable_rows(self.data, orders), int(self.folds.scored(orders).sum()))

        free = (orders.na * (self.request.na is None), *orders.nb * (self.request.nb is None))
        if max(free) > LADDER[-1] or orders.size > self.most:
            return False
        extra = orders.size - self.smallest.size
        return rows(orders) >= max(rows_needed(orders), 6 * extra, 0.6 * rows(self.smallest))

    def add(self, orders: Orders, kinds: list[str]) -> None:
        for kind in kinds:
            if (orders, kind) in self.tried:
                continue
            self.tried.add((orders, kind))
            if (estimate := self.fit(orders, kind)) is not None:
                self.pool[orders, kind] = scored(self.folds, estimate)
                self.work += (orders.size + 10) * (len(self.data) + 3000) // _SPEED.get(kind, 1)

    def fit(self, orders: Orders, kind: str) -> Estimate | None:
        """None if it would be the same as the output-error model that is already in the pool."""
        data, free = self.data, self.pool.get((orders, "oe"))
        if kind == "arx":
            return fit_arx(data, orders)
        if kind == "rest":
            start_is_forgotten = free and len(data) > 10_000 and free.radius < 1 - 300 / len(data)
            return None if start_is_forgotten else fit_from_rest(data, orders)
        estimate = free.estimate if free else fit_afresh(data, Estimate("oe", orders, np.empty(0)))
        if kind == "bj":
            estimate = fit_bj(data, estimate, 0.1, 3)
        return None if free and len(estimate.whitener) == 1 else estimate


def _neighbours(orders: Orders) -> Iterator[Orders]:
    """Simpler ones first, in case the work runs out."""
    na, nb, nk = orders

    def with_input(index: int, width: int, delay: int) -> Iterator[Orders]:
        if width >= 1 and delay >= 0:
            widths = (*nb[:index], width, *nb[index + 1 :])
            yield Orders(na, widths, (*nk[:index], delay, *nk[index + 1 :]))

    for other in (na // 2, max(na - 1, 0)):
        yield orders._replace(na=other)
    for index, (n, k) in enumerate(zip(nb, nk, strict=True)):
        for move in [(n // 2, k), (n - 1, k), (n - 1, k + 1)]:
            yield from with_input(index, *move)
    for change in (-1, 1):
        if min(na, *nb) + change >= 1:
            yield Orders(na + change, tuple(n + change for n in nb), nk)
    yield Orders(na // 2, tuple(n + na - na // 2 for n in nb), nk)  # poles for taps
    yield orders._replace(na=na + 1)
    for index, (n, k) in enumerate(zip(nb, nk, strict=True)):
        for move in [(n + 1, k), (n + 1, k - 1), (n, k - 1), (n, k + 1), (n, k // 2)]:
            yield from with_input(index, *move)
