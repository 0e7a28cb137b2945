"""Between the user's units and signals of about unit size."""

from typing import NamedTuple

import numpy as np

from fogm_adapt.errors import InputError
from fogm_adapt.identification.dataset import Dataset, Mask, edges
from fogm_adapt.identification.estimate import Estimate
from fogm_adapt.identification.kernels import Indices
from fogm_adapt.identification.records import Records
from fogm_adapt.models.arrays import Array

_DUST = 1e-13  # a scaled coefficient this small is rounding error
# What loggers and meters write for a missing reading.
_NO_READING = (-999, -999.9, -999.25, -9999, -99999, -999999, -32768, 9.9e37, 9.91e37, -9.9e37)
# These are as often a true full scale, so they count as missing only where they are rare.
_FULL_SCALE = (999.9, 9999, 99999, 999999, 32767, 65535)
_SENTINELS = _NO_READING + _FULL_SCALE


class Scaling(NamedTuple):
    """user = level + size × scaled, for each input and then the output."""

    level: Array
    size: Array

    def inputs(self, scaled: Array) -> Array:
        return self.level[:-1] + self.size[:-1] * scaled

    def output(self, scaled: Array) -> Array:
        return self.level[-1] + self.size[-1] * scaled

    def factors(self, estimate: Estimate) -> Array:
        """What takes each coefficient of a and b to the user's units."""
        na, nb, _ = estimate.orders
        return np.repeat([1, *self.size[-1] / self.size[:-1]], [na, *nb])

    def polynomials(self, estimate: Estimate) -> tuple[Array, Array, float]:
        """a, b and the offset, in the user's units."""
        a, b, offset = estimate.orders.polynomials(
            estimate.theta * (np.abs(estimate.theta) > _DUST)
        )
        b *= self.size[-1] / self.size[:-1]
        offset = offset * self.size[-1] + a.sum() * self.level[-1] - b.sum(axis=0) @ self.level[:-1]
        return a, b, float(offset) if abs(offset) > 1e-12 * self.size[-1] else 0.0


def scaled(records: Records, output: int, offset: bool) -> tuple[Dataset, Scaling]:
    """A copy of the inputs and one output, with zero mean if there is an offset, and unit r.m.s."""
    length, n_inputs = records.u.shape
    signals = np.empty((n_inputs + offset + 1, length))
    signals[n_inputs:-1] = 1
    names = [f"the input {name!r}" for name in records.input_names]
    names.append(f"the output {records.output_names[output]!r}")
    sources, rows = [*records.u.T, records.y[:, output]], [*signals[:n_inputs], signals[-1]]
    measures = [_standardise(*x, offset) for x in zip(names, sources, rows, strict=True)]
    level, size, present = zip(*measures, strict=True)
    scaling = Scaling(np.array(level), np.array(size))
    driven = np.ones(length, bool)
    for mask in present[:-1]:
        if mask is not None:
            driven &= mask
    known = driven if present[-1] is None else driven & present[-1]
    zero = -scaling.level[:-1] / scaling.size[:-1]
    return Dataset(signals, zero, _segments(driven, records.breaks), known, known), scaling


def _standardise(
    name: str, source: Array, into: Array, centre: bool
) -> tuple[float, float, Mask | None]:
    """Fill `into`; return the level, the size and, if any cell is missing, which are there."""
    values, present, low, high = source, None, source.min(), source.max()
    if not -np.inf < low <= high < np.inf or low in _SENTINELS or high in _SENTINELS:
        present = _present(source)
        values = source[present]
        low, high = values.min(initial=np.inf), values.max(initial=-np.inf)
    if low > high:
        raise InputError(f"{name} holds no numbers")
    if low == high:
        advice = "does not excite the model; for a step test, keep the rows before the step"
        cause = advice if name.startswith("the input") else "shows no response"
        raise InputError(f"{name} is constant, so it {cause}")
    if not (high - low > 1e-100 and max(-low, high) < 1e100):
        raise InputError(f"{name} has values too large or too small to compute with")
    level = values.mean() if centre else 0.0
    np.subtract(source, level, out=into)
    if present is not None:
        into[~present] = 0
    size = np.sqrt(np.einsum("i,i", into, into) / len(values))
    into *= 1 / size
    return level, size, present


def _present(source: Array) -> Mask:
    """Finite, and not a sentinel that lies apart from all other values."""
    finite, suspect = np.isfinite(source), np.isin(source, _SENTINELS)
    others = source[finite & ~suspect]
    if len(others) and (span := np.ptp(others)):
        beyond = np.maximum(others.min() - source, source - others.max()) / span
        if suspect.mean() < 0.05:
            return finite & ~(suspect & (beyond > 0.1))
        return finite & ~(np.isin(source, _NO_READING) & (beyond > 1))
    return finite


def _segments(driven: Mask, breaks: Indices) -> Indices:
    cuts = np.unique(np.concatenate([breaks, edges(driven), [len(driven)]]))
    return np.column_stack([cuts[:-1], cuts[1:]])[driven[cuts[:-1]]]
