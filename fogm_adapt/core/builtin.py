"""Per-sample methods as CPython built-in functions, compiled by numba.

A Python method in front of numba's entry point costs twice as much as a short filter's maths.
A built-in takes real numbers straight to the port, and hands anything else to the Python method,
which has the checks and the messages. Only CPython's stable C interface is used.
"""

import ctypes
import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from fogm_adapt.core.cache import function_address, inlined
from fogm_adapt.core.port import ADAPT, PREDICT, STEP, Engine

REAL_TYPES = frozenset({float, int, np.float64, np.float32, np.int16, np.int32, np.int64})
FASTCALL_WITH_KEYWORDS = 0x82
# The entries of a built-in's table: numbers, and the addresses of objects.
PORT, FLAGS, FLOAT, ACCEPTED, METHOD, DIVERGED, NONE = range(7)

_object = types.intp
_words = types.CPointer(types.intp)
_as_double = types.ExternalFunction("PyFloat_AsDouble", types.float64(_object))
_from_double = types.ExternalFunction("PyFloat_FromDouble", _object(types.float64))
_as_words = types.ExternalFunction("PyLong_AsVoidPtr", _words(_object))
_tuple_item = types.ExternalFunction("PyTuple_GetItem", _object(_object, types.intp))
_sequence_item = types.ExternalFunction("PySequence_GetItem", _object(_object, types.intp))
_sequence_size = types.ExternalFunction("PySequence_Size", types.intp(_object))
_type_of = types.ExternalFunction("PyObject_Type", _object(_object))
_contains = types.ExternalFunction("PySet_Contains", types.intc(_object, _object))
_hold = types.ExternalFunction("Py_IncRef", types.void(_object))
_release = types.ExternalFunction("Py_DecRef", types.void(_object))
_has_failed = types.ExternalFunction("PyErr_Occurred", _object())
_clear_failure = types.ExternalFunction("PyErr_Clear", types.void())
_call = types.ExternalFunction("PyObject_Vectorcall", _object(_object, _words, types.intp, _object))


class _MethodDefinition(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("function", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


_new_builtin = ctypes.PYFUNCTYPE(
    ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p
)(("PyCFunction_NewEx", ctypes.pythonapi))


def as_builtin(method: Any, flags: int, engine: Engine, diverged: Callable[[], Any]) -> Any:
    """A fast stand-in for the bound `method`. `diverged` is called to raise the error."""
    objects = (float, REAL_TYPES, method, diverged, None)
    table = np.array([engine.packed.address, flags, *map(id, objects)], np.intp)
    definition = _definition(method.__name__, method.__doc__, engine.port_type)
    # CPython keeps only pointers, so the built-in's tuple holds all that they point to.
    return _new_builtin(
        ctypes.addressof(definition), (table.ctypes.data, table, objects, engine, definition), None
    )


@functools.cache
def _definition(name: str, doc: str | None, port_type: Any) -> _MethodDefinition:
    address = function_address(_enter, _object(port_type, _words, types.intp, _object))
    return _MethodDefinition(name.encode(), address, FASTCALL_WITH_KEYWORDS, (doc or "").encode())


def _enter(closure: Any, args: Any, n_args: int, keywords: int) -> int:
    """`closure` is the built-in's own tuple. It is declared as a port only to carry that type."""
    table = _as_words(_tuple_item(_address_of(closure), 0))
    port, flags = _state_at(table[PORT], closure), table[FLAGS]
    if keywords == 0 and n_args == (2 if flags == STEP else 1):
        d = _number(args[n_args - 1], table) if flags & ADAPT else 0.0
        if d == d and (flags & PREDICT == 0 or _read_channels(args[0], port.x, table)):
            result = port.sample(None, d, flags)
            if abs(result) == np.inf:
                return _call(table[DIVERGED], args, 0, 0)
            if result == result:  # else it was refused, and nothing has changed
                if flags & PREDICT:
                    return _from_double(result)
                _hold(table[NONE])
                return table[NONE]
    return _call(table[METHOD], args, n_args, keywords)


@inlined
def _number(value: int, table: Any) -> float:
    """The object's value if it is a plain real number, and otherwise NaN."""
    kind = _type_of(value)
    is_real = kind == table[FLOAT] or _contains(table[ACCEPTED], kind) == 1
    _release(kind)
    number = _as_double(value) if is_real else np.nan
    if (number == -1 or not is_real) and _has_failed():
        _clear_failure()
        return np.nan
    return number


@inlined
def _read_channels(x: int, channels: Any, table: Any) -> bool:
    if channels.size == 1:
        channels[0] = _number(x, table)
        return channels[0] == channels[0]
    is_read = _sequence_size(x) == channels.size
    for c in range(channels.size):
        item = _sequence_item(x, c) if is_read else 0
        if item == 0:
            _clear_failure()
            return False
        channels[c] = _number(item, table)
        _release(item)
        is_read = channels[c] == channels[c]
    return is_read


@intrinsic
def _address_of(typing: Any, state: Any) -> Any:
    return _object(state), lambda c, builder, _, args: builder.ptrtoint(
        args[0], c.get_value_type(_object)
    )


@intrinsic
def _state_at(typing: Any, address: Any, like: Any) -> Any:
    return like(address, like), lambda c, builder, _, args: builder.inttoptr(args[0], args[1].type)
