"""Models as scipy.signal and python-control want them: polynomials in z, not in 1/z."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from fogm_adapt.models.arrays import Array

Fraction = tuple[Array, Array]


def powers_of_z(b: Array, a: Array) -> Fraction:
    """B(1/z) / A(1/z) in falling powers of z. Padding to one length is what keeps the delay."""
    size = max(len(a), len(b))
    numerator = np.trim_zeros(np.pad(b, (0, size - len(b))), "f")
    return numerator if numerator.size else np.zeros(1), np.pad(a, (0, size - len(a)))


def scipy_system(rows: Sequence[Sequence[Fraction]], sample_time: float | None) -> Any:
    """A dlti from one fraction for each output and input; a row shares its denominator."""
    from scipy import signal

    dt = sample_time or True
    if len(rows) == len(rows[0]) == 1:
        # The constructor would drop leading coefficients under 1e-14, whatever the units.
        system = signal.dlti([1.0], [1.0], dt=dt)
        system.num, system.den = rows[0][0]
        return system
    return signal.dlti(*_state_space(rows), dt=dt)


def _state_space(rows: Sequence[Sequence[Fraction]]) -> tuple[Array, Array, Array, Array]:
    from scipy.linalg import block_diag

    a, b, c, d = zip(*map(_observer_form, rows), strict=True)
    return block_diag(*a), np.vstack(b), block_diag(*c), np.vstack(d)


def _observer_form(row: Sequence[Fraction]) -> tuple[Array, Array, Array, Array]:
    a = row[0][1]
    order = len(a) - 1
    b = np.column_stack([np.pad(b, (len(a) - len(b), 0)) for b, _ in row])
    transition = np.eye(order, k=1)
    transition[:, :1] = -a[1:, None]
    return transition, b[1:] - np.outer(a[1:], b[0]), np.eye(1, order), b[:1]


def control_system(rows: Sequence[Sequence[Fraction]], sample_time: float | None) -> Any:
    """A python-control system from one fraction for each output and input."""
    try:
        import control
    except ImportError as error:
        raise ImportError('to_control() needs: pip install "fogm-adapt[control]"') from error
    if len(rows) == len(rows[0]) == 1:
        return control.tf(*rows[0][0], sample_time or True)
    # python-control cannot simulate a matrix of transfer functions without Slycot.
    return control.ss(*_state_space(rows), sample_time or True)
