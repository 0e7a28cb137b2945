"""Picking a plant's inputs, outputs and time out of a table."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fogm_adapt.errors import InputError
from fogm_adapt.files.tables.table import Table

_INPUT = re.compile(r"u\b|in\b|input", re.I)
_OUTPUT = re.compile(r"y\b|out\b|output", re.I)
_UNIT = re.compile(
    r"(?:[(\[ _]|^)(s|secs?|seconds|ms|millis|us|µs|min|minutes|h|hours)[)\]]?$", re.I
)


class Log(NamedTuple):
    u: pd.DataFrame
    y: pd.DataFrame
    time: NDArray[np.float64] | None
    time_unit: str


def plant_log(table: Table, inputs: Sequence[str], outputs: Sequence[str], time: str | None) -> Log:
    """Columns may be left out where the table leaves no doubt. A `time` of "none" ignores time."""
    u, y = _numbers(table, inputs), _numbers(table, outputs)
    if time is None:
        clock = table.time_column(besides=u + y)
    else:
        clock = None if time.lower() == "none" else table.number(time)
    if not (u and y):
        u, y = _evident(table, u, y, clock)
    if repeated := [n for n in u + y if [*u, *y, clock].count(n) > 1]:
        raise InputError(f"{table.path}: the column {table.names[repeated[0] - 1]!r} is used twice")
    values = table.columns(u + y)
    frame = pd.DataFrame(values, columns=[table.names[n - 1] for n in u + y], copy=False)
    stamps, unit = None, ""
    if clock is not None:
        stamps, written = table.column(clock), _UNIT.search(table.names[clock - 1])
        unit = "s" if table.holds_dates(clock) else written[1].lower() if written else ""
        unit = "s" if unit.startswith("sec") else unit
    return Log(frame.iloc[:, : len(u)], frame.iloc[:, len(u) :], stamps, unit)


def _numbers(table: Table, keys: Sequence[str]) -> list[int]:
    """Each key is one column or, failing that, several with commas between them."""
    numbers = []
    for key in keys:
        try:
            numbers.append(table.number(key))
        except InputError:
            if "," not in key:
                raise
            numbers += map(table.number, key.split(","))
    return numbers


def _evident(table: Table, u: list[int], y: list[int], clock: int | None) -> tuple[list, list]:
    free = [n for n in table.numeric_columns() if n not in (*u, *y, clock)]
    if len(free) == 1 and (u or y):
        return u or free, y or free
    if len(free) == 2 and not (u or y):
        for first, second in (free, free[::-1]):
            names = table.names[first - 1], table.names[second - 1]
            if not table.has_header or _INPUT.match(names[0]) or _OUTPUT.match(names[1]):
                return [first], [second]
    if len(table.numeric_columns()) < 2:
        raise InputError(
            f"{table.path} has {table.listing()}; a model needs an input and an output"
        )
    raise InputError(
        f"{table.path} has {table.listing()}; choose with --input and --output, "
        "by name or by number from 1"
    )
