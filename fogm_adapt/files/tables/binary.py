"""Tables in NumPy's and MATLAB's files."""

import math
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from fogm_adapt.errors import InputError
from fogm_adapt.files.tables.table import Table, check_size


def read_npy(path: Path) -> Table:
    try:
        array = np.lib.format.open_memmap(path, mode="r")  # runs no pickle, and allocates nothing
    except (ValueError, OverflowError) as error:
        raise InputError(f"it is not a whole .npy file of numbers ({error})") from error
    if array.dtype.names and array.ndim == 1:
        return _table(path, {name: array[name] for name in array.dtype.names})
    if array.ndim not in (1, 2):
        raise InputError(f"its shape is {array.shape}, but a table has only rows and columns")
    return _table(path, {"": array})


def read_mat(path: Path) -> Table:
    from scipy.io import matlab

    try:
        check_size(sum(math.prod(shape) for _, shape, _ in matlab.whosmat(path)), 1)
        variables = matlab.loadmat(path, simplify_cells=True)
    except InputError:
        raise
    except NotImplementedError as error:
        raise InputError("it is in MATLAB's format 7.3; save it with the option -v7") from error
    except (matlab.MatReadError, ValueError, TypeError, IndexError, OSError, zlib.error) as error:
        raise InputError(f"it is not a whole .mat file ({error})") from error
    return _table(path, dict(_flattened(variables)))


def _flattened(variables: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, np.ndarray]]:
    for name, value in variables.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        elif isinstance(value, np.ndarray) and value.ndim in (1, 2) and name[0] != "_":
            yield prefix + name, value


def _table(path: Path, arrays: dict[str, np.ndarray]) -> Table:
    names, columns = [], []
    for name, array in arrays.items():
        if array.dtype.kind not in "fiubM" or array.ndim > 2 or array.size == 0:
            continue
        table = array.reshape(len(array), -1)
        table = table.T if table.shape[1] > len(table) else table  # time is the longer axis
        check_size(*table.shape)
        for number, column in enumerate(table.T, 1):
            names.append(f"{name}:{number}" if name and table.shape[1] > 1 else name)
            columns.append(pd.Series(np.array(column, column.dtype.newbyteorder("="))))
    if not columns:
        raise InputError("it holds no columns of real numbers")
    return Table(path, columns, [names] if any(names) else [])
