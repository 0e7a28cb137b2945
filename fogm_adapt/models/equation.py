"""A difference equation as text."""

from collections.abc import Sequence

from fogm_adapt.models.arrays import Array


def difference_equation(
    a: Array, b: Array, offset: float, input_names: Sequence[str], output_name: str
) -> str:
    """The equation solved for the newest output, for `b` of shape (lags, inputs)."""

    def sample(name: str, lag: int) -> str:
        return f" {name}[n-{lag}]" if lag else f" {name}[n]"

    # Near a pole at 1, rounding `a` to five digits would change the gain.
    digits = 5 + sum(abs(a.sum()) < 10.0**-k for k in (2, 3, 4, 5, 6))
    terms = [(-a[lag], sample(output_name, lag)) for lag in range(1, len(a))]
    for name, column in zip(input_names, b.T, strict=True):
        terms += [(value, sample(name, lag)) for lag, value in enumerate(column)]
    terms.append((offset, ""))
    right = "".join(
        f" {'-' if value < 0 else '+'} {abs(value):.{digits}g}{signal}"
        for value, signal in terms
        if value
    )
    right = f"-{right[3:]}" if right.startswith(" -") else right[3:]
    return f"{output_name}[n] = {right or 0}"
