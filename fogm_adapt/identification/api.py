"""The one call."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from fogm_adapt.errors import InputError
from fogm_adapt.identification.excitation import check_excitation
from fogm_adapt.identification.output_fit import OutputFit, TrackedFit
from fogm_adapt.identification.records import gather
from fogm_adapt.identification.request import Request
from fogm_adapt.identification.result import Identification
from fogm_adapt.identification.scaling import scaled
from fogm_adapt.identification.search import best_estimate

if TYPE_CHECKING:
    from fogm_adapt.rules import Rule


def identify(
    u: Any,
    y: Any,
    *,
    na: int | None = None,
    nb: int | Sequence[int] | None = None,
    nk: int | Sequence[int] | None = None,
    method: str = "auto",
    offset: bool = True,
    rule: "Rule | None" = None,
    time: Any = None,
    sample_time: float | None = None,
    time_unit: str = "",
    progress: Callable[[float], None] | None = None,
) -> Identification:
    """Find a linear model of a plant from its recorded input and output.

    Whatever is not given (orders, delay, estimator) is chosen by how well the model simulates
    held-out rows. The model is then fitted to all rows.

    Parameters
    ----------
    u, y : array_like, shape (n,) or (n, channels), or pandas objects
        Input and output, in any units. NaN marks a missing cell. For several records, pass a list
        of inputs and a list of outputs.
    na : int, optional
        The number of past outputs in the equation.
    nb, nk : int or one int for each input, optional
        The number of input coefficients, and the delay in samples before the first.
    method : {"auto", "arx", "oe", "bj"}
        Least squares on the equation error; on the simulation (output error); or on the
        simulation weighted by a noise model (Box-Jenkins).
    offset : bool
        Fit a constant too, so that signals need no detrending.
    rule : Rule, optional
        Instead, run this streaming rule once over the signals, scaled to unit r.m.s., and keep
        its coefficients over time in `history`.
    time : array_like, optional
        Time stamps, as numbers or dates, which give the sample time and show gaps. A pandas index
        serves too. A list of them for several records.
    sample_time : float, optional
    time_unit : str
        For reports and plots. Dates count in seconds.
    progress : callable, optional
        Called with the fraction done.

    Returns
    -------
    Identification

    Examples
    --------
    >>> import numpy as np, scipy.signal
    >>> u = np.random.default_rng(0).standard_normal(500)
    >>> identify(u, scipy.signal.lfilter([0, 0.5], [1, -0.8], u)).model.equation
    'y[n] = 0.8 y[n-1] + 0.5 u[n-1]'
    """
    records = gather(u, y, time, sample_time, time_unit)
    if rule is not None and method not in ("auto", "arx"):
        raise InputError(f"a streaming rule fits an ARX model, so method cannot be {method!r}")
    request = Request.checked(na, nb, nk, method if rule is None else "arx", records.u.shape[1])
    n_outputs, fits = records.y.shape[1], list[OutputFit]()

    def report(fraction: float) -> None:
        if progress is not None:
            progress((len(fits) + fraction) / n_outputs)

    for output in range(n_outputs):
        data, scaling = scaled(records, output, bool(offset))
        smallest = request.smallest(data)
        if output == 0:
            check_excitation(data, records.input_names)
        if rule is None:
            estimate = best_estimate(data, request, report)
            fits.append(OutputFit(records, output, data, scaling, estimate))
        else:
            from fogm_adapt.identification.tracking import track  # the filters load only if used

            orders = (
                smallest if request.fixes_orders else best_estimate(data, request, report).orders
            )
            run = track(data, orders, rule)
            fits.append(TrackedFit(records, output, data, scaling, run, type(rule).__name__))
    return Identification(records, fits)
