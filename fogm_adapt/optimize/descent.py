"""The published method on a function that the user supplies."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import OptimizeResult

from fogm_adapt.errors import InputError, real_number, whole_number
from fogm_adapt.optimize.objective import Objective, as_point
from fogm_adapt.optimize.theory import recommended_delta
from fogm_adapt.rules.classic import ClassicFOGM
from fogm_adapt.rules.law import fractional_gain, has_arrived

MAX_ITERATIONS = 10**8
MESSAGES = (
    "The gradient is within the tolerance.",
    "The limit on iterations was reached.",
    "The iteration diverged, or left the function's domain; try a smaller step size.",
    "The callback stopped the iteration.",
)


def minimize(
    fun: Callable[..., Any],
    x0: ArrayLike,
    args: Any = (),
    jac: Callable[..., Any] | bool | None = None,
    *,
    rule: ClassicFOGM | None = None,
    x_previous: ArrayLike | None = None,
    max_iter: int = 10_000,
    tol: float = 1e-6,
    callback: Callable[[Any], Any] | None = None,
    **options: Any,
) -> OptimizeResult:
    """Minimise a convex function by x ← x − ρ · gradient · (|Δ| + δ)^(1 − α).

    Δ is each component's last change. This also works as SciPy's
    ``minimize(fun, x0, method=fa.minimize, options={"rule": rule})``.

    Parameters
    ----------
    fun : callable
        ``fun(x, *args)`` returns a number.
    x0 : float or array_like
        The start; the paper's t₂.
    args : tuple
    jac : callable or True, optional
        ``jac(x, *args)`` returns the gradient; True means that `fun` returns it after the value.
        The default is finite differences.
    rule : FOGM.classic, optional
        The form and its ρ, α and δ. The default is the modified form at order 1.5, with ρ and δ
        set from the curvature met along the way.
    x_previous : float or array_like, optional
        The point before `x0`; the paper's t₁. Without it the first Δ is zero.
    max_iter : int
        SciPy's ``maxiter`` means the same.
    tol : float
        Stop when no component of the gradient is larger. With 0, all `max_iter` steps are taken.
    callback : callable, optional
        Called with x after each step. It may raise StopIteration.

    Returns
    -------
    scipy.optimize.OptimizeResult
        With the usual fields, and `path`: `x_previous` if given, `x0`, then each iterate.
        `status` is 0 on success, 1 at the limit on steps, 2 on divergence and 3 if stopped.

    Examples
    --------
    >>> import fogm_adapt as fa
    >>> rule = fa.FOGM.classic(step_size=0.1, order=1.5, delta=0.04)
    >>> result = fa.minimize(lambda t: (t - 3) ** 2, 0.0, jac=lambda t: 2 * (t - 3), rule=rule)
    >>> round(float(result.x), 6)
    3.0
    """
    max_iter = whole_number("max_iter", options.pop("maxiter", max_iter), 0, MAX_ITERATIONS)
    tol = real_number("tol", tol, ends="[)")
    _check_request(rule, options)
    x = as_point("x0", x0)
    path = [x] if x_previous is None else [as_point("x_previous", x_previous, x.shape), x]
    objective = Objective(fun, jac, args)

    with np.errstate(all="ignore"):  # divergence is reported in the result
        gradient = objective.gradient(x)
        if not np.isfinite(gradient).all():
            raise InputError("the gradient at x0 is not finite")
        steps = _SelfSetSteps(objective, x, gradient) if rule is None else _Steps(rule, gradient)
        change, status, nit = x - path[0], 1, 0
        while nit < max_iter and not (tol and abs(gradient).max() <= tol):
            moved = x - steps.at(change, gradient, has_moved=len(path) > 1) * gradient
            slope = objective.gradient(moved) if np.isfinite(moved).all() else moved
            if not np.isfinite(slope).all():
                status = 2
                break
            x, change, gradient, nit = moved, moved - x, slope, nit + 1
            path.append(x)
            try:
                if callback is not None:
                    callback(x.copy())
            except StopIteration:
                status = 3
                break
        value = objective.value(x)

    if not np.isfinite(value):
        status = 2
    elif status == 1 and abs(gradient).max() <= tol:
        status = 0
    return OptimizeResult(
        x=x,
        fun=value,
        jac=gradient,
        path=np.array(path),
        nit=nit,
        nfev=objective.values,
        njev=objective.gradients,
        success=status == 0,
        status=status,
        message=MESSAGES[status],
    )


def _check_request(rule: object, options: dict[str, Any]) -> None:
    if not isinstance(rule, ClassicFOGM | None):
        raise InputError(
            f"minimize takes a rule made by FOGM.classic(step_size, order, delta), not {rule!r}"
        )
    for name, value in options.items():  # SciPy passes these four to every method
        if name not in ("hess", "hessp", "bounds", "constraints"):
            raise InputError(f"minimize has no option {name!r}")
        if value is not None and not (name == "constraints" and not value):
            raise InputError(f"minimize cannot use {name}")


class _Steps:
    """Each component's step under a given rule."""

    def __init__(self, rule: ClassicFOGM, first_gradient: NDArray) -> None:
        self.rule, self.first_gradient = rule, first_gradient
        shape = first_gradient.shape
        self.far, self.near = (order.reshape(shape) for order in rule.orders(first_gradient.size))
        self.arrived = np.full(shape, not rule.switches)

    def at(self, change: NDArray, gradient: NDArray, has_moved: bool) -> NDArray:
        if has_moved:
            self.arrived |= has_arrived(change, gradient, self.first_gradient)
        order = np.where(self.arrived, self.near, self.far)
        return self.rule.step_size * fractional_gain(change, order, self.arrived * self.rule.delta)


class _SelfSetSteps:
    """The modified form, with μ the largest curvature met so far, and ρ = 1/μ at the start."""

    order = 1.5

    def __init__(self, objective: Objective, x: NDArray, gradient: NDArray) -> None:
        self.gradient, self.lipschitz = gradient, float(np.finfo(float).tiny)
        slope, reach = float(np.linalg.norm(gradient)), 1 + float(np.linalg.norm(x))
        if slope:
            self.lipschitz = slope / reach  # for a start where the function is straight
            probe = -1e-3 * reach * gradient / slope
            self._note_curvature(probe, objective.gradient(x + probe))
        self.step_size = 1 / self.lipschitz

    def _note_curvature(self, change: NDArray, gradient: NDArray) -> None:
        curvature = np.linalg.norm(gradient - self.gradient) / np.linalg.norm(change)
        if self.lipschitz < curvature < np.inf:
            self.lipschitz = float(curvature)

    def at(self, change: NDArray, gradient: NDArray, has_moved: bool) -> NDArray:
        self._note_curvature(change, gradient)
        self.gradient = gradient
        delta = recommended_delta(self.step_size, self.lipschitz, self.order)
        return self.step_size * fractional_gain(change, self.order, delta)
