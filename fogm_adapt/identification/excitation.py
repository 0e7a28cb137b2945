"""Refusing inputs that cannot reveal a model."""

from collections.abc import Sequence

import numpy as np

from fogm_adapt.errors import InputError
from fogm_adapt.identification.dataset import Dataset
from fogm_adapt.models.arrays import Array


def check_excitation(data: Dataset, names: Sequence[str]) -> None:
    start, stop = data.segments[np.argmax(data.segments[:, 1] - data.segments[:, 0])]
    for name, signal in zip(names, data.u, strict=True):
        # Sines at different frequencies, one to a record, do excite: so one model must fit all.
        if stop - start >= 8 and _is_one_mode(signal, data, stop - start):
            raise InputError(
                f"the input {name!r} is a single sine or ramp, so it does not excite the model; "
                "record steps, a sweep or noise"
            )
    if data.n_inputs > 1:
        covariance = data.u @ data.u.T - np.outer(*[data.u.sum(axis=1)] * 2) / len(data)
        values, vectors = np.linalg.eigh(covariance / len(data))
        if values[0] < 1e-10:
            tied = [repr(x) for x, v in zip(names, vectors[:, 0], strict=True) if abs(v) > 1e-3]
            raise InputError(
                f"the inputs {' and '.join(tied)} move together, so they do not excite the model "
                "separately; leave one out"
            )


def _is_one_mode(signal: Array, data: Dataset, longest: int) -> bool:
    """A sine or ramp has u[n-k] + u[n+k] = c u[n] + d for all k; smooth noise for small k."""
    for lag in (1, longest // 40 + 2, longest // 13 + 1, longest // 5 + 1):
        stride = 1 + len(signal) // 2000 | 1
        middle = np.arange(lag, len(signal) - lag, stride)
        start, stop = data.segments[np.searchsorted(data.segments[:, 0], middle, "right") - 1].T
        middle = middle[(middle - lag >= start) & (middle + lag < stop)]
        if len(middle) < 4:
            continue
        centre, sides = signal[middle], signal[middle - lag] + signal[middle + lag]
        centre, sides = centre - centre.mean(), sides - sides.mean()
        energy = centre @ centre
        if energy < 1e-20 or sides @ sides - (sides @ centre) ** 2 / energy > 2e-3 * energy:
            return False
    return True
