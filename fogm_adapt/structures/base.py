"""The lifecycle that every adaptive filter shares."""

import threading
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, ClassVar, Literal, Self

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from fogm_adapt.core.builtin import as_builtin
from fogm_adapt.core.cache import is_ours
from fogm_adapt.core.port import ADAPT, INVALID, OVERLAPPING, PREDICT, STEP, Engine, Kernel, Port
from fogm_adapt.core.state import Array, Packed, State
from fogm_adapt.errors import DivergenceError, InputError, whole_number
from fogm_adapt.rules.base import Rule
from fogm_adapt.rules.fogm import FOGM
from fogm_adapt.storage import PathLike
from fogm_adapt.structures import checks, saving

OnInvalid = Literal["raise", "skip"]

MAX_HISTORY_BYTES = 2**32


@dataclass(slots=True)
class FilterOutput:
    """What `process` returns.

    Attributes
    ----------
    error : ndarray, shape (n,)
        d minus the estimate. In noise cancellation, this is the cleaned signal.
    estimate : ndarray, shape (n,)
        The filter's output, made before it learnt from each sample.
    weights, step_sizes : ndarray or None
        With ``history=k``, one row after every k-th sample of the call.
    """

    error: Array
    estimate: Array
    weights: Array | None = None
    step_sizes: Array | None = None


class AdaptiveFilter(ABC):
    """Base of all structures. One filter serves one thread at a time.

    Attributes
    ----------
    n_inputs : int
    dtype : numpy.dtype
    latency : int
        How many samples the outputs lag the inputs.
    """

    latency = 0
    _dtypes: ClassVar[tuple[str, ...]] = ("float64", "float32")

    def __init__(
        self, rule: Rule | None, n_inputs: int, dtype: DTypeLike, on_invalid: OnInvalid
    ) -> None:
        """Check what all structures share. A subclass then calls `_start`."""
        self._rule = FOGM() if rule is None else rule
        if not isinstance(self.rule, Rule):
            raise InputError(f"rule must be a rule such as FOGM() or NLMS(0.5), not {rule!r}")
        if on_invalid not in ("raise", "skip"):
            raise InputError(f'on_invalid must be "raise" or "skip", not {on_invalid!r}')
        self.n_inputs = whole_number("n_inputs", n_inputs, 1, checks.MAX_INPUTS)
        self.dtype = checks.checked_dtype(dtype, self._dtypes)
        self._on_invalid = on_invalid

    @property
    def rule(self) -> Rule:
        """The rule, which is fixed for the filter's life."""
        return self._rule

    def _start(self, memory: int, **settings: Any) -> None:
        """Build and compile the state.

        `memory` is how many samples a bad one stays in the regressor. `settings` are the
        constructor's arguments, other than rule, dtype and on_invalid, that make this filter again.
        """
        self._memory = memory
        self._settings = {**settings, "dtype": self.dtype.name, "on_invalid": self._on_invalid}
        self._loop: Any = self._new_loop()
        self._engine = Engine(self._new_port(), self._loop)
        self._port = self._engine.port
        self._address = self._engine.packed.address
        self._lock = threading.Lock()
        for name, flags in (("step", STEP), ("predict", PREDICT), ("adapt", ADAPT)):
            method = getattr(self, name, None)
            if method is not None and is_ours(method) and self.dtype.kind != "c":
                setattr(self, name, as_builtin(method, flags, self._engine, self._report_restart))

    def _d_memory(self) -> int:
        """For how many samples, up to `memory`, a bad d would mislead the rule."""
        return self._memory

    def _new_port(self) -> Port:
        return Port(
            self.n_inputs, self.dtype, self._memory, self._d_memory(), self._on_invalid == "skip"
        )

    @abstractmethod
    def _new_loop(self) -> State:
        """A fresh state with a `run` method, as `core.port` describes."""

    @property
    @abstractmethod
    def weights(self) -> Array:
        """A copy of the current weights."""

    @property
    @abstractmethod
    def step_sizes(self) -> Array:
        """Each weight's current step."""

    def step(self, x: Any, d: Any) -> Any:
        """Take one sample, learn from it, and return the a-priori error d − estimate.

        `x` is a number, or a sequence of `n_inputs` numbers.
        """
        return self._sample(STEP, x=x, d=d)

    def process(
        self, x: ArrayLike, d: ArrayLike, *, out: Any = None, history: int = 0
    ) -> FilterOutput:
        """Run over arrays, with the same result as `step` on each sample. The state carries on.

        If this raises, the filter is as it was before the call.

        Parameters
        ----------
        x : array_like, shape (n,) or (n, n_inputs)
            The reference, or the plant's input.
        d : array_like, shape (n,)
            The signal to estimate.
        out : ndarray or (ndarray, ndarray), optional
            A buffer for the error, or for the error and the estimate, of the filter's dtype.
            It may be d itself.
        history : bool or int
            Also return the weights and steps after every sample (True) or every k-th.
        """
        x = checks.as_signal("x", x, self.n_inputs, self.dtype)
        d = checks.as_signal("d", d, 1, self.dtype)
        if x.size != d.size * self.n_inputs:
            raise InputError(f"x has {x.size // self.n_inputs} samples but d has {d.size}")
        if out is None:
            result = FilterOutput(np.empty(d.size, d.dtype), np.empty(d.size, d.dtype))
        else:
            result = FilterOutput(*checks.checked_outputs(out, d))
        with self._lock:
            buffer = self._engine.packed.buffer
            before = buffer.copy() if self.rule.can_diverge or history else None
            if history:
                inputs = (x, d) if out is None else (x.copy(), d.copy())  # `out` may be one of them
                sound = self._process_with_history(*inputs, result, history)
            else:
                sound = self._engine.process(self._address, x, d, result.estimate, result.error)
                if sound == OVERLAPPING:  # in place, which only copies of the inputs survive
                    outputs = result.estimate, result.error
                    sound = self._engine.process(self._address, x.copy(), d.copy(), *outputs)
            if sound == d.size:
                return result
            if sound == OVERLAPPING:
                failure: Exception = InputError("the two halves of out must not share memory")
            elif sound == INVALID:
                rows = x if self.n_inputs == 1 else x.reshape(-1, self.n_inputs)
                failure = checks.invalid_sample(self._port.largest, x=rows, d=d)
            else:
                failure = self._divergence(f"at sample {sound}")
            if before is not None:
                buffer[:] = before
        raise failure

    def _process_with_history(self, x: Array, d: Array, result: FilterOutput, every: int) -> int:
        every = 1 if every is True else whole_number("history", every, 1, 2**62)
        rows = d.size // every
        if rows * self.weights.nbytes > MAX_HISTORY_BYTES:
            raise InputError("this history would pass 4 GiB: keep every k-th row with history=k")
        result.weights, result.step_sizes = (
            np.empty((rows, *now.shape), now.dtype) for now in (self.weights, self.step_sizes)
        )
        frames, sound = x.reshape(-1, self.n_inputs), d.size
        for row, start in enumerate(range(0, d.size, every)):
            part = slice(start, start + every)
            buffers = frames[part].ravel(), d[part], result.estimate[part], result.error[part]
            good = self._engine.process(self._address, *buffers)
            if good < 0:
                return good
            if good < d[part].size:
                sound = min(sound, start + good)
            if row < rows:
                result.weights[row], result.step_sizes[row] = self.weights, self.step_sizes
        return sound

    def _sample(self, flags: int, **given: Any) -> Any:
        """One sample by the general path. `given` holds x, or d under its name, or both."""
        d, checked = 0.0, {}
        for name, value in given.items():
            checked[name] = checks.as_sample(
                name, value, self.n_inputs if name == "x" else 1, self.dtype
            )
            if name == "x":
                self._port.x[:] = checked[name]
            else:
                d = checked[name].item()
        result = self._engine.sample(self._address, d, flags)
        if result != result:
            if flags == ADAPT and not self._port.awaits_error:
                raise InputError("adapt takes the error of a prediction: call predict first")
            raise checks.invalid_sample(
                self._port.largest, **{k: v.squeeze() for k, v in checked.items()}
            )
        if abs(result) == np.inf:
            self._report_restart()
        return result

    def _report_restart(self) -> None:
        raise self._divergence("and has restarted from zero weights")

    def _divergence(self, when: str) -> DivergenceError:
        return DivergenceError(f"{self.rule!r} diverged {when}")

    def freeze(self) -> None:
        """Stop learning. The filter keeps filtering with the weights it has."""
        self._port.frozen = True

    def resume(self) -> None:
        """Learn again after `freeze`."""
        self._port.frozen = False

    @property
    def frozen(self) -> bool:
        """Whether learning is stopped."""
        return self._port.frozen

    @property
    def skipped(self) -> int:
        """How many bad samples ``on_invalid="skip"`` has passed over."""
        return self._port.skipped

    @property
    def kernel(self) -> Kernel:
        """This filter for your own numba code, with `step`, `predict` and `adapt`.

        They share the filter's state, and return NaN for bad input or infinity on divergence
        where the filter's methods would raise.
        """
        return self._engine.kernel

    def reset(self) -> None:
        """Return to the state just after construction."""
        for prefix, state in (("port", self._new_port()), ("loop", self._new_loop())):
            self._restore({f"{prefix}.{k}": v for k, v in Packed(state).variables.items()})

    def copy(self) -> Self:
        """An independent filter in the same state."""
        return _rebuild(*self.__reduce__()[1])

    def save(self, path: PathLike) -> None:
        """Write the settings and the state, without pickle, to a file that `load` resumes from."""
        saving.save(path, *self.__reduce__()[1])

    def _variables(self) -> dict[str, Array]:
        return self._engine.packed.variables

    def _restore(self, variables: dict[str, Array]) -> None:
        with self._lock:
            for name, value in variables.items():
                self._variables()[name][...] = value

    def __reduce__(self) -> tuple[Any, ...]:
        with self._lock:
            variables = {name: view.copy() for name, view in self._variables().items()}
        return _rebuild, (type(self), self.rule, self._settings, variables)

    def __repr__(self) -> str:
        shown = (f"{k}={v!r}" for k, v in self._settings.items() if not isinstance(v, np.ndarray))
        return f"{type(self).__name__}(rule={self.rule!r}, {', '.join(shown)})"


def _rebuild(kind: Any, rule: Rule, settings: dict[str, Any], variables: dict[str, Array]) -> Any:
    rebuilt = kind(rule=rule, **settings)
    rebuilt._restore(variables)
    return rebuilt
