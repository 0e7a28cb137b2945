"""Sensor recordings kept as tables: one column for each channel, and perhaps one for the time."""

import csv
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, TextIO

import numpy as np

from fogm_adapt.errors import InputError
from fogm_adapt.storage import PathLike, atomic_path

if TYPE_CHECKING:
    from fogm_adapt.files.tables.table import Table

DELIMITERS = {".csv": ",", ".tsv": "\t", ".dat": " ", ".txt": " "}
TABLE_SUFFIXES = {*DELIMITERS, ".npy", ".mat"}
SECONDS = {"ms": 1e-3, "millis": 1e-3, "us": 1e-6, "µs": 1e-6, "min": 60, "h": 3600}


class Signals(NamedTuple):
    """`names` is empty if the table has no header. With `times`, it starts with their name."""

    samples: np.ndarray
    sample_rate: float
    names: list[str]
    times: np.ndarray | None


def read_signals(path: PathLike, sample_rate: float | None, decimal: str | None) -> Signals:
    """A table's numeric columns, at the given sample rate or else that of its time column."""
    from fogm_adapt.files.tables import read_table  # pandas is slow to load

    table = read_table(path, decimal)
    numeric = [number for number in table.numeric_columns() if not _is_row_index(table, number)]
    clock = table.time_column(besides=numeric if len(table.names) == 1 else ())
    columns = [number for number in numeric if number != clock]
    if not columns:
        raise InputError(f"{path} has no column of samples")
    times = None if clock is None else table.column(clock)
    named = [number for number in (clock, *columns) if number and table.has_header]
    if sample_rate is None:
        if clock is None or times is None:
            raise InputError(f"{path} has no time column, so give its rate with --sample-rate")
        steps = np.diff(times)
        usual = np.nanmedian(steps) if steps.size else 0
        if not usual > 0 or (uneven := ~(abs(steps - usual) < 0.5 * usual)).any():
            row = f" at data row {uneven.argmax() + 2:,}" if usual > 0 else ""
            raise InputError(
                f"the time column of {path} does not rise evenly{row}; "
                "give --sample-rate to take the rows as evenly spaced"
            )
        words = [] if table.holds_dates(clock) else re.findall(r"[^\W_]+", table.names[clock - 1])
        unit = SECONDS.get(words[-1].lower(), 1) if words else 1
        sample_rate = float(f"{1 / (steps.mean() * unit):.9g}")
    return Signals(table.columns(columns), sample_rate, [table.names[n - 1] for n in named], times)


def _is_row_index(table: "Table", number: int) -> bool:
    """Whether a column holds the row numbers that pandas writes: nameless, whole and all unlike."""
    name = table.names[number - 1]
    if not (table.has_header and re.fullmatch(r"column 1|index|Unnamed: 0(\.\d+)?", name)):
        return False
    values = table.column(number)
    return bool((values % 1 == 0).all()) and np.unique(values).size == values.size


class TableWriter:
    """Takes blocks of samples, as `AudioWriter` does. Text has no full scale."""

    widened, clipped = False, 0

    def __init__(self, file: TextIO, delimiter: str, times: np.ndarray | None) -> None:
        self._rows = csv.writer(file, delimiter=delimiter, lineterminator="\n")
        self._times = times

    def write_header(self, names: list[str]) -> None:
        # A spreadsheet would run a name that starts like a formula.
        self._rows.writerow(
            f"'{name}" if name.startswith(tuple("=+-@")) else name for name in names
        )

    def write(self, block: np.ndarray) -> None:
        if self._times is not None:
            times, self._times = np.split(self._times, [len(block)])
            block = np.column_stack([times, block])
        self._rows.writerows(row.tolist() for row in block)


@contextmanager
def create_table(
    path: PathLike, names: list[str], times: np.ndarray | None
) -> Iterator[TableWriter]:
    """Yield a writer whose file appears at `path` only if the block succeeds."""
    delimiter = DELIMITERS.get(Path(path).suffix.lower())
    if delimiter is None:
        raise InputError(f"cannot write {path}: end a table's name with {', '.join(DELIMITERS)}")
    with atomic_path(path) as scratch, scratch.open("w", encoding="utf-8", newline="") as file:
        writer = TableWriter(file, delimiter, times)
        if names:
            writer.write_header(names)
        yield writer
