"""Active noise control."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fogm_adapt.core.state import State
from fogm_adapt.errors import DivergenceError, InputError, whole_number
from fogm_adapt.rules.base import Rule
from fogm_adapt.structures import checks
from fogm_adapt.structures.base import OnInvalid
from fogm_adapt.structures.fir import MAX_WEIGHTS, TapFilter
from fogm_adapt.structures.regressors.anti_noise import AntiNoiseLoop


class FilteredXFilter(TapFilter):
    """Cancels noise with a loudspeaker whose sound reaches the microphone through a known path.

    In a live loop, ``y = f.predict(x)`` is the signal to play with its sign reversed, and
    ``f.adapt(e)`` takes the error microphone's sample. `step` and `process` simulate that loop
    with the model as the true path: d is the noise at the microphone with the loudspeaker off,
    and the error is what remains of it.

    Parameters
    ----------
    n_taps : int
    secondary_path : array_like, shape (m,)
        The impulse response from the loudspeaker to the error microphone, converters' delay
        included. Identify it with an `FIRFilter`.
    rule, whiten, weights, on_invalid
        As for `FIRFilter`.
    dtype : {"float64", "float32"}

    Examples
    --------
    >>> import numpy as np, fogm_adapt as fa
    >>> x = np.random.default_rng(0).standard_normal(2000)
    >>> f = fa.FilteredXFilter(n_taps=3, secondary_path=[0, 0.5])
    >>> out = f.process(x, np.convolve(x, [0, 0.1, 0.2, 0.4])[:2000])
    >>> f.weights.round(3)
    array([0.2, 0.4, 0.8])
    """

    def __init__(
        self,
        n_taps: int,
        secondary_path: ArrayLike,
        rule: Rule | None = None,
        dtype: DTypeLike = "float64",
        *,
        whiten: bool | None = None,
        weights: ArrayLike | None = None,
        on_invalid: OnInvalid = "raise",
    ) -> None:
        super().__init__(rule, 1, dtype, on_invalid)
        path = checks.as_signal("secondary_path", secondary_path, 1, self.dtype).copy()
        whole_number("the length of secondary_path", path.size, 1, MAX_WEIGHTS)
        if not (np.isfinite(path).all() and path.any()):
            raise InputError("secondary_path must be finite and not all zero")
        self._path = path
        self._start_taps(n_taps, weights, whiten, path.size, secondary_path=path)

    def _new_loop(self) -> State:
        inner: Any = super()._new_loop()
        return AntiNoiseLoop(inner, self._path)

    def _divergence(self, when: str) -> DivergenceError:
        return DivergenceError(
            f"{super()._divergence(when)}; check the sign and size of secondary_path"
        )

    @property
    def _structure(self) -> Any:
        return self._loop.inner.structure
