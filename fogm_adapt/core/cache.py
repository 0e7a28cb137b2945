"""Compiling with numba, and a disk cache that is safe across edits, processes and installs."""

import functools
import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from types import FunctionType
from typing import Any, TypeVar, cast

import numba
from numba.extending import register_jitable

Function = TypeVar("Function", bound=Callable[..., Any])

PACKAGE = Path(__file__).parent.parent
# Never `fastmath=True`: it would delete the checks for NaN.
OPTIONS: dict[str, Any] = {"fastmath": {"contract", "nsz"}, "error_model": "numpy"}
# Without reference counting, an array view costs nothing; but the code cannot allocate.
LEAN: dict[str, Any] = {**OPTIONS, "_nrt": False}


def inlined(function: Function) -> Function:
    """Let compiled code call a plain function, at no cost. Python can still call it too."""
    return cast(Function, register_jitable(forceinline=True, **LEAN)(function))


def cached_jit(function: Function) -> Function:
    """Like `numba.njit`, releasing the GIL and cached on disk wherever a folder is writable."""
    return cast(Function, _cached(numba.njit, function, (), nogil=True, **OPTIONS))


@functools.cache
def entry_point(function: Callable[..., Any], signature: Any, nogil: bool) -> Callable[..., Any]:
    """The compiled function without numba's dispatch: the caller answers for the types."""
    jit = functools.partial(numba.njit, signature)
    dispatcher = _cached(jit, function, signature, nogil=nogil, **LEAN)
    _ALIVE.append(dispatcher)
    return dispatcher.get_overload(signature)


@functools.cache
def function_address(function: Callable[..., Any], signature: Any) -> int:
    """The address of the function, compiled as a C function."""
    compiled = _cached(functools.partial(numba.cfunc, signature), function, signature, **LEAN)
    _ALIVE.append(compiled)
    return compiled.address


def is_ours(definition: Any) -> bool:
    return definition.__module__.partition(".")[0] == __name__.partition(".")[0]


_ALIVE: list[Any] = []  # machine code is freed with the object that holds it


def _cached(jit: Any, function: Any, signature: Any, **options: Any) -> Any:
    """Apply `jit` under a name that changes with the signature and with any source it may call.

    numba itself watches only the function's own file, and processes that add different
    variants to one index at the same moment can mix them up.
    """
    kinds = getattr(signature, "args", signature)
    sources = [function, *(owner for kind in kinds for owner in getattr(kind, "owners", ()))]
    if all(map(is_ours, sources)):  # nothing tells us when an outside rule's helpers change
        folders = {Path(str(sys.modules[source.__module__].__file__)).parent for source in sources}
        folders |= {PACKAGE / "core", PACKAGE / "rules"}
        key = repr([signature, *map(_folder_digest, sorted(folders))])
        twin = FunctionType(function.__code__, function.__globals__, None, function.__defaults__)
        twin.__qualname__ = f"{function.__name__}_{hashlib.sha256(key.encode()).hexdigest()[:16]}"
        try:
            return jit(cache=True, **options)(twin)
        except (RuntimeError, OSError):  # no folder is writable, or the disk is full
            pass
    return jit(**options)(function)


@functools.cache
def _folder_digest(folder: Path) -> str:
    sources = b"".join(path.read_bytes() for path in sorted(folder.glob("*.py")))
    return hashlib.sha256(sources).hexdigest()
