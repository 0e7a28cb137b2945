"""Tables in text files."""

import csv
import re
import warnings
from pathlib import Path

import charset_normalizer
import numpy as np
import pandas as pd

from fogm_adapt.errors import InputError
from fogm_adapt.files.tables import cells
from fogm_adapt.files.tables.layout import SPACES, Layout, find_layout
from fogm_adapt.files.tables.table import Table, check_size

_HEAD_BYTES = 1 << 18
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
_SUMMARY = re.compile(r"(grand )?total|summe?|mean|average|avg|min|max|count|std", re.I)


def read_text(path: Path, decimal: str | None) -> Table:
    with path.open("rb") as raw:
        head = raw.read(_HEAD_BYTES)
    matches = charset_normalizer.from_bytes(head, cp_isolation=_ENCODINGS, threshold=10)
    match = min(matches, key=lambda x: _ENCODINGS.index(x.encoding), default=None)
    if match is None or len(re.findall(r"[\0-\x08]", str(match)[:1000])) > 5:
        raise InputError("it is not a table; save it as CSV, TSV, aligned text, .npy or .mat")
    lines = re.split(r"\r\n|\r|\n", str(match))
    if len(head) == _HEAD_BYTES:
        lines.pop()  # cut short
        if len(lines) < 3:
            raise InputError("its lines are too long for a table with one row for each sample")
    try:
        layout = find_layout(lines, decimal)
        check_size(len(lines) * path.stat().st_size // len(head), layout.width)
        frame = _parse(path, match.encoding, layout)
    except (pd.errors.ParserError, pd.errors.ParserWarning, csv.Error) as error:
        cause = str(error).split("error: ")[-1].strip()
        raise InputError(f"its rows do not line up: {cause}") from error
    columns = [column for _, column in _without_footer(frame).items()]
    return Table(path, columns, layout.headers, layout.decimal, layout.no_header)


def _parse(path: Path, encoding: str, layout: Layout) -> pd.DataFrame:
    aligned = layout.separator == SPACES
    with path.open(encoding=encoding, errors="replace") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        warnings.simplefilter("error", pd.errors.ParserWarning)
        for _ in range(layout.first_line):
            file.readline()
        frame = pd.read_csv(
            file,
            sep=r"\s+" if aligned else layout.separator,
            decimal=layout.decimal,
            names=range(layout.width),
            index_col=False,
            skipinitialspace=True,
            keep_default_na=not aligned,
            na_values=[""],
        )
    if aligned:  # with a cell missing, there is no telling which columns the others are in
        short = frame.iloc[:, -1].isna().to_numpy()
        if short.any():
            frame = frame.mask(np.broadcast_to(short[:, None], frame.shape))
    return frame


def _without_footer(frame: pd.DataFrame) -> pd.DataFrame:
    """Drop the empty rows, totals and remarks below the data."""
    filled = np.flatnonzero(frame.notna().any(axis=1))
    first = cells.tidy(frame.iloc[0]).map(cells.kind)
    for row in filled[::-1][:100]:
        text = cells.tidy(frame.iloc[row])
        label = (text != "").idxmax()
        is_word = cells.kind(text[label]) == "word"
        if not (is_word and (first[label] == "value" or _SUMMARY.match(text[label]))):
            return frame.iloc[: row + 1]
    return frame
