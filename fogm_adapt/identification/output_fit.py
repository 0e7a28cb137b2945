"""One output's model and the evidence for it, each part worked out when first asked for."""

from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from fogm_adapt.identification.dataset import Dataset
from fogm_adapt.identification.estimate import Estimate
from fogm_adapt.identification.kernels import Indices
from fogm_adapt.identification.noise import one_step_error, whitening_filter
from fogm_adapt.identification.records import Records
from fogm_adapt.identification.residuals import ResidualCheck, check_residuals
from fogm_adapt.identification.scaling import Scaling
from fogm_adapt.identification.simulation import best_start, simulation_error
from fogm_adapt.identification.uncertainty import StandardErrors, standard_errors
from fogm_adapt.identification.validation import Folds, excerpt
from fogm_adapt.models import LinearModel
from fogm_adapt.models.arrays import Array

if TYPE_CHECKING:
    from fogm_adapt.identification.tracking import Pass

CHECKED_ROWS = 1 << 19
ESTIMATORS = {
    "arx": "least squares on the equation error (ARX)",
    "oe": "least squares on the simulation (output error)",
    "bj": "output error weighted by a noise model (Box-Jenkins)",
}


class HeldOut(NamedTuple):
    """Signals in the user's units. A row that was not scored is NaN."""

    scheme: str
    rows: Indices
    measured: Array
    simulated: Array
    predicted: Array


class History(NamedTuple):
    """The coefficients after each of `rows`: every row, or 100,000 evenly spaced."""

    rows: Indices
    a: Array  # shape (len(rows), na + 1)
    b: Array  # shape (len(rows), nk + nb), and a last axis for several inputs


class OutputFit:
    """The model of one output.

    Attributes
    ----------
    name : str
    method : str
        "arx", "oe", "bj", or a streaming rule's name.
    estimator : str
        The same in words.
    dropped_rows : int
        Rows that lack an input or this output.
    """

    history: History | None = None

    def __init__(
        self, records: Records, output: int, data: Dataset, scaling: Scaling, estimate: Estimate
    ) -> None:
        self.name, self.method = records.output_names[output], estimate.method
        self.estimator = ESTIMATORS[estimate.method]
        self.dropped_rows = len(data) - int(np.count_nonzero(data.known))
        self._data, self._scaling, self._estimate = data, scaling, estimate
        self._place = records.place
        with np.errstate(all="ignore"):
            inputs, level = best_start(data, estimate).levels(data, estimate)
            self.model = LinearModel(
                *scaling.polynomials(estimate),
                sample_time=records.sample_time,
                noise=None if estimate.method == "arx" else self._noise(),
                rest_input=scaling.inputs(inputs[:, 0]),
                rest_output=float(scaling.output(level[0])),
                input_names=records.input_names,
                output_name=self.name,
            )

    @property
    def simulation_fit(self) -> float:
        """100 (1 - ‖y - ŷ‖ / ‖y - mean y‖) on held-out rows, with ŷ from the input alone."""
        return percent_fit(self.held_out.measured, self.held_out.simulated)

    @property
    def one_step_fit(self) -> float:
        """The same, with ŷ from the input and the earlier measured outputs."""
        return percent_fit(self.held_out.measured, self.held_out.predicted)

    @cached_property
    def held_out(self) -> HeldOut:
        data, parts = self._excerpt
        rows = np.concatenate([np.arange(part.start, part.stop) for part in parts])
        with np.errstate(all="ignore"):
            scheme, miss, error = self._held_out_errors(data, rows)
            if len(data) < len(self._data):
                scheme += f", in {len(data):,} rows where the input moves most"
            y = np.where(data.known, data.y, np.nan)
            return HeldOut(scheme, rows, *map(self._scaling.output, (y, y - miss, y - error)))

    @cached_property
    def standard_errors(self) -> StandardErrors | None:
        """Of a, b, the offset and the gain. A streaming rule has none."""
        with np.errstate(all="ignore"):
            variance = float(np.nanmean(self._residuals**2))
            noise = self.model.noise
            return standard_errors(self._data, self._scaling, self._estimate, noise, variance)

    @cached_property
    def residual_check(self) -> ResidualCheck:
        return check_residuals(self._excerpt[0], self._residuals)

    @cached_property
    def outlier(self) -> tuple[int, int] | None:
        """The record and row, from 0, of a prediction error that outweighs a third of all."""
        squares = np.nan_to_num(self._residuals) ** 2
        worst = int(np.argmax(squares > squares.max() / 5))
        glitch = len(squares) > 100 and squares.max() > max(squares.sum() / 3, 0.01)
        return self._place(self.held_out.rows[worst]) if glitch else None

    @cached_property
    def _excerpt(self) -> tuple[Dataset, list[slice]]:
        return excerpt(self._data, CHECKED_ROWS)

    @cached_property
    def _residuals(self) -> Array:
        data = self._excerpt[0]
        with np.errstate(all="ignore"):
            return one_step_error(data, self._estimate, simulation_error(data, self._estimate))[0]

    def _noise(self) -> Array:
        data = self._excerpt[0]
        return whitening_filter(data, simulation_error(data, self._estimate))

    def _held_out_errors(self, data: Dataset, rows: Indices) -> tuple[str, Array, Array]:
        folds = Folds(data)
        start = folds.start(self._estimate)
        miss, error = np.full((2, len(data)), np.nan)
        for held, others, fitted in folds.refits(self._estimate):
            fold = folds.miss(others, fitted, start)
            miss[held], error[held] = fold[held], one_step_error(others, fitted, fold)[0][held]
        if folds.in_sixths:  # the state at the head of a record in motion is fitted, not foreseen
            steady = folds.miss(data, self._estimate, start)
            transient = steady - simulation_error(data, self._estimate)
            np.subtract(miss, transient, out=miss, where=folds.head & np.isfinite(miss))
        part = "two sixths of the record" if folds.in_sixths else "every third row or run of rows"
        return f"three refits, each without {part}", miss, error


class TrackedFit(OutputFit):
    """The model that a streaming rule holds at the end of the record."""

    standard_errors = None

    def __init__(
        self, records: Records, output: int, data: Dataset, scaling: Scaling, run: "Pass", rule: str
    ) -> None:
        super().__init__(records, output, data, scaling, run.estimate)
        self.method, self.estimator, self._run = rule, f"one streaming pass of {rule} (ARX)", run
        na, nb, nk = run.estimate.orders
        values = run.thetas[:, : na + sum(nb)] * scaling.factors(run.estimate)
        b = values[:, na:].reshape(len(values), len(nb), -1).transpose(0, 2, 1)
        b = np.pad(b, ((0, 0), (nk[0], 0), (0, 0))).reshape(len(values), *self.model.b.shape)
        self.history = History(run.rows, np.insert(values[:, :na], 0, 1, axis=1), b)

    def _held_out_errors(self, data: Dataset, rows: Indices) -> tuple[str, Array, Array]:
        run, folds = self._run, Folds(data)
        early = rows < run.split
        miss, error = folds.miss(data, run.early, folds.start(run.early)), run.error[rows]
        miss[early] = error[early] = np.nan
        return "the last third, simulated by the model as it stood before it", miss, error

    @cached_property
    def _residuals(self) -> Array:
        """On the held-out rows only: the earlier errors are mostly those of learning."""
        return (self.held_out.measured - self.held_out.predicted) / self._scaling.size[-1]


def percent_fit(measured: Array, modelled: Array) -> float:
    """100 is perfect, and 0 no better than the mean. A simulation that diverges gets -inf."""
    scored = ~np.isnan(modelled) & ~np.isnan(measured)
    if not scored.any():
        return np.nan
    measured, modelled = measured[scored], modelled[scored]
    with np.errstate(all="ignore"):
        ratio = np.linalg.norm(measured - modelled) / np.linalg.norm(measured - measured.mean())
    return float(100 * (1 - ratio))
