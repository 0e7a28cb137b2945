"""The formulas of Chen, Wei and Wang (arXiv:1903.03239).

Throughout, ρ is `step_size`, α is `order`, and μ is `lipschitz`, the least constant for which
|f′(x) − f′(y)| ≤ μ·|x − y|^p. An ordinary Lipschitz gradient has p = 1.
"""

import numpy as np

from fogm_adapt.errors import real_number


def cycle_bound(step_size: float, lipschitz: float, order: float, p: float = 1.0) -> float:
    """How far from the minimum the plain form can end: (ρμ)^(1/(α − p)), Theorems 1 and 6.

    The order must lie between p and 1 + p.

    Examples
    --------
    >>> round(cycle_bound(step_size=0.01, lipschitz=2, order=1.8), 4)
    0.0075
    """
    p = real_number("p", p)
    order = real_number("order", order, p, 1 + p)
    with np.errstate(over="ignore"):  # an order just above p: the bound is infinite
        return float(np.power(_loop_gain(step_size, lipschitz), 1 / (order - p)))


def recommended_delta(step_size: float, lipschitz: float, order: float) -> float:
    """The δ of Remark 6, (ρμ)^(1/(α − 1)), with which the step tends to 1/μ.

    It lies exactly on the edge of the condition in `converges`. That condition is only
    sufficient: this δ converges too.
    """
    return cycle_bound(step_size, lipschitz, order)


def converges(step_size: float, lipschitz: float, order: float, delta: float) -> bool:
    """Whether ρμδ^(1 − α) < 1, so that Theorem 4 promises that the modified form converges.

    The order must lie between 1 and 2. False means no promise, not that the iteration fails.
    """
    edge = recommended_delta(step_size, lipschitz, order)
    return real_number("delta", delta, ends="[)") > edge


def _loop_gain(step_size: float, lipschitz: float) -> float:
    return real_number("step_size", step_size) * real_number("lipschitz", lipschitz)
