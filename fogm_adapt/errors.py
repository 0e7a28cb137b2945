"""The errors that the package raises on purpose, and the checks of settings that raise them."""

import math
import numbers


class InputError(ValueError):
    """A signal, file or setting cannot be used. The message is one line that names the cause."""


class DivergenceError(ArithmeticError):
    """A rule's step was too large for the signal, and the weights ran away."""


def whole_number(name: str, value: object, lowest: int, highest: int) -> int:
    """Return `value` as an int, or refuse it by name."""
    if isinstance(value, bool) or not isinstance(value, numbers.Integral):
        raise InputError(f"{name} must be a whole number, not {value!r}")
    if not lowest <= int(value) <= highest:
        raise InputError(f"{name} must be from {lowest:,} to {highest:,}, not {int(value):,}")
    return int(value)


def real_number(
    name: str, value: object, low: float = 0, high: float = math.inf, ends: str = "()"
) -> float:
    """Return `value` as a float in the interval; a square bracket in `ends` includes that end."""
    if isinstance(value, numbers.Real) and not isinstance(value, bool):
        number = float(value)
        on_closed_end = (number == low and ends[0] == "[") or (number == high and ends[1] == "]")
        if low < number < high or on_closed_end:
            return number
    raise InputError(
        f"{name} must be a number in {ends[0]}{low:g}, {high:g}{ends[1]}, not {value!r}"
    )
