"""Tables in text files."""

import csv
import re
import warnings
from pathlib import Path
from typing import TextIO

import chardet
import numpy as np
import pandas as pd

from fogm_adapt.errors import InputError
from fogm_adapt.files.tables import cells
from fogm_adapt.files.tables.layout import SPACES, Layout, find_layout
from fogm_adapt.files.tables.table import Table, check_size

_HEAD_BYTES = 1 << 18
# A header is too little text to tell one code page from another.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"]
# A row runs on past any line break inside a quoted cell.
_ROW = re.compile(r'(?:(?<![^,;\t| \n])"(?:[^"]|"")*+"(?![^,;\t| \n])|.)*+\n?')
_SUMMARY = re.compile(r"(grand )?total|summe?|mean|average|avg|min|max|count|std", re.I)


def read_text(path: Path, decimal: str | None) -> Table:
    with path.open("rb") as raw:
        head = raw.read(_HEAD_BYTES)
    written = head.rstrip(b"\0")  # a logger that loses power leaves its file padded
    found = chardet.detect(written, include_encodings=_ENCODINGS, max_bytes=_HEAD_BYTES)
    if found["encoding"] is None:
        raise InputError("it is not a table; save it as CSV, TSV, aligned text, .npy or .mat")
    with path.open(encoding=found["encoding"], errors="replace") as file:
        text = file.read(_HEAD_BYTES)
        rows = _ROW.findall(text)[:-1]
        if len(text) == _HEAD_BYTES:
            rows.pop()  # cut short
            if len(rows) < 3:
                raise InputError("its lines are too long for a table with one row for each sample")
        try:
            layout = find_layout([x.rstrip("\n").replace("\n", " ") for x in rows], decimal)
            check_size(len(rows) * path.stat().st_size // len(head), layout.width)
            file.seek(0)
            file.read(sum(map(len, rows[: layout.first_line])))
            frame = _parse(file, layout)
        except (pd.errors.ParserError, pd.errors.ParserWarning, csv.Error) as error:
            cause = str(error).split("error: ")[-1].strip()
            raise InputError(f"its rows do not line up: {cause}") from error
    _check_quotes(frame, layout)
    if layout.separator != SPACES and _ends_mid_row(path, layout.separator):
        frame = frame.iloc[:-1]
    columns = [column for _, column in _without_footer(frame).items()]
    return Table(path, columns, layout.headers, layout.decimal, layout.no_header)


def _parse(file: TextIO, layout: Layout) -> pd.DataFrame:
    aligned = layout.separator == SPACES
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", pd.errors.DtypeWarning)
        warnings.simplefilter("error", pd.errors.ParserWarning)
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


def _check_quotes(frame: pd.DataFrame, layout: Layout) -> None:
    """Two stray quotes, such as ditto marks, make one cell of all the rows between them."""
    mark = re.escape(layout.separator)
    whole_row = re.compile(rf"\n *[-+]?\d(?:[^{mark}\n]*+{mark}){{{max(layout.width - 1, 1)}}}")
    for _, column in frame.select_dtypes(exclude=["number", "bool"]).items():
        for row, cell in enumerate(column.to_numpy(), 1):
            if isinstance(cell, str) and "\n" in cell and whole_row.search(cell):
                raise InputError(
                    f'a quote (") in data row {row:,} runs on over the rows below it; '
                    "close or remove it"
                )


def _ends_mid_row(path: Path, separator: str) -> bool:
    """Whether the logger stopped part-way through its last row, and so perhaps through a number."""
    with path.open("rb") as raw:
        raw.seek(max(path.stat().st_size - _HEAD_BYTES, 0))
        tail = raw.read().replace(b"\0", b"")
    *earlier, last = [line.count(separator.encode()) for line in tail.splitlines()[-10:]]
    return not tail[-1:].isspace() and last < min(earlier, default=0)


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
