"""A table's columns, by name or number."""

import re
import unicodedata
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fogm_adapt.errors import InputError
from fogm_adapt.files.tables import cells

MAX_BYTES = 4 << 30
MAX_CELLS = 400_000_000
MAX_COLUMNS = 4096

_TIME_NAME = re.compile(
    r"(elapsed|epoch|unix|date)?[ _]?(t|time|timestamp|time stamp|date|secs?|seconds|millis"
    r"|zeit|temps|tiempo|tempo|tijd)?([ _](s|ms|us|secs?|seconds|min|h|utc))?"
)


def check_size(rows: int, columns: int) -> None:
    if columns > MAX_COLUMNS or rows * columns > MAX_CELLS:
        raise InputError(
            f"about {rows:,} rows by {columns:,} columns is over the limit of "
            f"{MAX_COLUMNS:,} columns and {MAX_CELLS:,} cells"
        )


class Table:
    """Columns of a file. A key is a column's name, or its number counted from 1.

    Names match in any letter case, and with or without a unit in brackets.

    Attributes
    ----------
    names : list of str
        A column that the file does not name is called "column 3".
    """

    def __init__(
        self,
        path: Path,
        columns: list[pd.Series],
        headers: list[list[str]],
        decimal: str = ".",
        no_header: str = "",
    ) -> None:
        self.path, self._columns, self._decimal = path, columns, decimal
        self._headers, self._no_header = headers, no_header
        given = dict(enumerate(headers[0] if headers else []))
        self.names = [
            _printable(given.get(k, "")) or f"column {k + 1}" for k in range(len(columns))
        ]
        self.has_header = bool(headers)

    def number(self, key: str | int) -> int:
        """The number, from 1, of the column that `key` means."""
        found = self._named(key) if isinstance(key, str) else []
        if len(found) > 1:
            raise InputError(
                f"{self.path} has several columns called {key!r}; "
                f"give one by its number: {', '.join(map(str, found))}"
            )
        if found:
            return found[0]
        if not str(key).strip().removeprefix("-").isdecimal():
            if not self.has_header:
                cause = self._no_header or "it has no header"
                raise InputError(
                    f"{self.path} has no column {key!r}: {cause}; give a column's number, from 1"
                )
            raise InputError(f"{self.path} has no column {key!r}; it has {self.listing()}")
        if not 1 <= int(key) <= len(self.names):
            raise InputError(
                f"{self.path} has no column {key}: numbers start at 1, and it has {self.listing()}"
            )
        return int(key)

    def column(self, key: str | int) -> NDArray[np.float64]:
        """A column's numbers, with NaN for each missing cell. Dates and times come as seconds."""
        index = self.number(key) - 1
        column, where = self._columns[index], f"{self.path}, {self.names[index]!r}"
        if column.dtype.kind == "M":
            return (column - column.min()).dt.total_seconds().to_numpy()
        if form := cells.time_form(column):
            try:
                return self._seconds(index, form)
            except InputError as error:
                raise InputError(f"{where}: {error}") from error
        values, unread = cells.numbers(column, self._decimal)
        # A row with no number at all, such as a remark or the header again, is only a gap.
        for count, row in enumerate(unread):
            others = (str(x.iloc[row]).strip() for x in self._columns if row < len(x))
            if count >= 1000 or any(cells.kind(cell) == "value" for cell in others):
                raise InputError(
                    f"{where}: {column.iloc[row]!r} in data row {row + 1:,} is not a number "
                    f"(with '{self._decimal}' as the decimal mark); correct or empty the cell"
                )
        if not np.isfinite(values).any():
            raise InputError(f"{where}: the column holds no numbers")
        return values

    def columns(self, keys: Sequence[str | int]) -> NDArray[np.float64]:
        """Several columns side by side, with shape (rows, len(keys))."""
        chosen = [self.column(key) for key in keys]
        if len({len(column) for column in chosen}) > 1:
            lengths = (f"{key} has {len(x):,} rows" for key, x in zip(keys, chosen, strict=True))
            raise InputError(f"{self.path}: the columns differ in length: {', '.join(lengths)}")
        return np.column_stack(chosen)

    def numeric_columns(self) -> list[int]:
        """The numbers of the columns that mostly hold values, and not dates or times of day."""
        return [
            number
            for number, column in enumerate(self._columns, 1)
            if np.isfinite(cells.numbers(column.head(1000), self._decimal)[0]).mean() > 0.25
        ]

    def holds_dates(self, key: str | int) -> bool:
        """Whether the column holds dates or times of day."""
        column = self._columns[self.number(key) - 1]
        return column.dtype.kind == "M" or cells.time_form(column) is not None

    def time_column(self, besides: Collection[int] = ()) -> int | None:
        """The number of the column that holds the time, if there is one `besides` those."""
        free = [n for n in range(1, len(self.names) + 1) if n not in besides]
        dated = [n for n in free if self.holds_dates(n)]
        if dated:
            return dated[0]
        for number in free:
            column = self._columns[number - 1].head(1000)
            name = _without_unit(self.names[number - 1])
            named = bool(name and _TIME_NAME.fullmatch(name))
            if not (named or (number == 1 and not self.has_header)):
                continue
            values = cells.numbers(column, self._decimal)[0]
            steps = np.diff(values[np.isfinite(values)])
            if len(steps) < 2 or not steps.any():
                continue
            if named and name != "t":  # T is as often a temperature
                if max(np.mean(steps >= 0), np.mean(steps <= 0)) > 0.9:
                    return number
            elif np.mean(np.abs(steps - np.median(steps)) < 0.5 * abs(np.median(steps))) > 0.9:
                return number
        return None

    def listing(self) -> str:
        """The columns for a message, such as "1 'time', 2 'heater'"."""
        used = [n for n, column in enumerate(self._columns, 1) if column.notna().any()]
        if not self.has_header:
            return f"{len(used)} unnamed column{'s' * (len(used) != 1)}"
        shown = ", ".join(f"{n} {self.names[n - 1][:40]!r}" for n in used[:20])
        return shown + (f" and {len(used) - 20} more" if len(used) > 20 else "")

    def _named(self, key: str) -> list[int]:
        forms: tuple[Callable[[str], str], ...] = (str, _folded, _without_unit)
        rows = [self.names] if key.strip().isdecimal() else [self.names, *self._headers]
        for row in rows:
            for form in forms:
                wanted = key if form is str else _folded(key)
                if found := [n for n, name in enumerate(row, 1) if form(name) == wanted]:
                    return found
        return []

    def _seconds(self, index: int, form: re.Pattern[str]) -> NDArray[np.float64]:
        column = self._columns[index]
        if form is cells.CLOCK:
            return cells.clock_seconds(column)
        clocks = [x for x in self._columns if cells.time_form(x) is cells.CLOCK]
        if clocks and not cells.tidy(column.head(20)).str.contains(":").any():
            column = cells.tidy(column) + " " + cells.tidy(clocks[0])
        return cells.date_seconds(column)


def _printable(name: str) -> str:
    """A name that cannot steer a terminal."""
    return "".join(c if c.isprintable() else " " for c in name).strip()


def _folded(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).casefold().replace("_", " ").split())


def _without_unit(name: str) -> str:
    return _folded(re.sub(r"[(\[][^(\[]*[)\]]\s*$", "", name))
