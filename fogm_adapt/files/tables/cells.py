"""What the text of a cell means: a number, a moment in time, nothing, or a word."""

import re
import warnings

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fogm_adapt.errors import InputError

MISSING = re.compile(r"|-+|[–—?]|[-+]?(nan|inf|infinity)|n/?a|nat|null|none|#[a-z/0]+[!?]?", re.I)
SWITCH = {"true": "1", "on": "1", "false": "0", "off": "0"}
CLOCK = re.compile(r"\d+:\d\d(:\d\d)?([.,]\d+)?( ?[ap]m)?", re.I)
DATE = re.compile(
    r"(\d{1,4}[-/. ](\d\d?|[a-z]{3,9})[-/. ]\d{1,4}|[a-z]{3,9} \d\d?,? \d{4})([ T,_].*)?", re.I
)
_UNIT = r"\s?(?:[%°]|[^\W\d_])[^\d\s]{0,7}"
_NUMBER = re.compile(rf"[-+−]?[.,]?\d[\d.,' \xa0\u202f]*(e[-+]?\d+)?({_UNIT})?", re.I)


def kind(cell: str) -> str:
    """One of "missing", "value" and "word", for a stripped cell."""
    if MISSING.fullmatch(cell):
        return "missing"
    is_value = cell.lower() in SWITCH or any(x.fullmatch(cell) for x in (_NUMBER, CLOCK, DATE))
    return "value" if is_value else "word"


def grouped(decimal: str) -> str:
    """The pattern of a number with marks between its thousands, given the decimal mark."""
    mark = "," if decimal == "." else "."
    return rf"[-+]?[1-9]\d{{0,2}}(?:[{mark}' ]\d{{3}})+(?:[{decimal}]\d*)?"


def tidy(cells: pd.Series) -> pd.Series:
    """Stripped text in ordinary characters, with "" for each missing cell."""
    text = (
        cells.astype(object)
        .where(cells.notna(), "")
        .astype(str)
        .str.normalize("NFKC")
        .str.strip()
        .str.replace("−", "-")
    )
    return text.mask(text.str.fullmatch(MISSING), "")


def numbers(cells: pd.Series, decimal: str) -> tuple[NDArray[np.float64], NDArray[np.intp]]:
    """A column's values, with NaN where there is none, and the rows that could not be read."""
    if cells.dtype.kind in "fiub":
        return cells.to_numpy(np.float64), np.empty(0, np.intp)
    # pandas reads long files in pieces, and has already converted the pieces that were clean.
    converted = np.array([not isinstance(cell, str) for cell in cells.to_numpy()], bool)
    values = cells.where(converted).astype(np.float64).to_numpy(copy=True)
    text = tidy(cells[~converted]).str.lower().replace(SWITCH)
    bare = _without_unit(text)
    bare = bare.mask(
        bare.str.fullmatch(grouped(decimal)),
        bare.str.replace(rf"[^-\d{decimal}]", "", regex=True),
    )
    if decimal == ",":
        bare = bare.mask(bare.str.contains(".", regex=False), "").str.replace(",", ".")
    read = pd.to_numeric(bare, errors="coerce").to_numpy(np.float64)
    values[~converted] = read
    return values, np.flatnonzero(~converted)[np.isnan(read) & (text != "").to_numpy()]


def _without_unit(text: pd.Series) -> pd.Series:
    """Strip a unit that most cells carry. Any other unit stays, and its cell is refused."""
    filled = text[text != ""].head(100)
    units = filled.str.extract(rf"\d({_UNIT})$")[0].value_counts()
    if len(units) and units.iloc[0] > len(filled) / 2:
        return text.str.removesuffix(units.index[0])
    return text


def time_form(cells: pd.Series) -> re.Pattern[str] | None:
    """DATE or CLOCK, if that is what the column holds."""
    if cells.dtype.kind != "O":
        return None
    sample = tidy(cells.dropna().head(20))
    return next((x for x in (DATE, CLOCK) if sample.str.fullmatch(x).mean() > 0.5), None)


def clock_seconds(cells: pd.Series) -> NDArray[np.float64]:
    """Times of day, or hours:minutes:seconds elapsed, as seconds that run on past midnight."""
    pattern = r"^(\d+):(\d\d(?:\.\d+)?)(?::(\d\d(?:\.\d+)?))? ?([ap]m)?$"
    parts = tidy(cells).str.lower().str.replace(",", ".").str.extract(pattern)
    hours, minutes, seconds = (parts[k].astype(float) for k in range(3))
    hours = hours.where(parts[3].isna(), hours % 12 + 12 * (parts[3] == "pm"))
    total, period = (3600 * hours + 60 * minutes + seconds.fillna(0)).to_numpy(copy=True), 86_400
    if seconds.isna().all() and parts[1].str.contains(".", regex=False, na=False).any():
        total, period = total / 60, 3600  # minutes:seconds.tenths, as Excel shortens them
    known = np.isfinite(total)
    total[known] = np.unwrap(total[known], period=period)
    return total


def date_seconds(cells: pd.Series) -> NDArray[np.float64]:
    """Dates as seconds from the earliest, with day and month in the order that fits the log."""
    text = tidy(cells).str.replace(r"(?<=:\d\d),(?=\d)", ".", regex=True)
    text = text.where(text.str.fullmatch(DATE))
    iso = text.dropna().str.match(r"\d{4}-\d\d-").all()
    readings = []
    for options in [{"format": "ISO8601"}] if iso else [{"dayfirst": False}, {"dayfirst": True}]:
        with warnings.catch_warnings(action="ignore"):  # about the order that does not fit
            moments = pd.to_datetime(text, errors="coerce", utc=True, **options)
        readings.append((moments - moments.min()).dt.total_seconds().to_numpy())
    fewest = min(np.isnan(x).sum() for x in readings)
    readings = [x for x in readings if np.isnan(x).sum() == fewest]
    if fewest > len(text) / 2:
        raise InputError(f"its dates, such as {text.dropna().iloc[0]!r}, are in an unknown form")
    if len({np.nanmedian(np.diff(x)) for x in readings}) > 1:
        raise InputError(
            f"dates such as {text.dropna().iloc[-1]!r} could have the day or the month first; "
            "write them as year-month-day"
        )
    return min(readings, key=np.nanmax)  # the wrong order leaps a month at each midnight
