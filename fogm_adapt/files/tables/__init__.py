"""Tables of numbers, as spreadsheets, loggers, NumPy and MATLAB save them."""

from pathlib import Path

from fogm_adapt.errors import InputError
from fogm_adapt.files.tables.binary import read_mat, read_npy
from fogm_adapt.files.tables.table import MAX_BYTES, Table
from fogm_adapt.files.tables.text import read_text
from fogm_adapt.storage import PathLike

__all__ = ["Table", "read_table"]


def read_table(path: PathLike, decimal: str | None = None) -> Table:
    """Read CSV, TSV, aligned text, `.npy` or `.mat`.

    Parameters
    ----------
    path : path-like
    decimal : {".", ","}, optional
        The decimal mark of a text file, needed only where the numbers leave it open (1,234).

    Returns
    -------
    Table
        Gives its columns by name, or by number from 1.
    """
    file = Path(path)
    if decimal not in (None, ".", ","):
        raise InputError(f"the decimal mark must be '.' or ',', not {decimal!r}")
    try:
        size = file.stat().st_size
        if not file.is_file():
            raise InputError("it is not a regular file")
        if size == 0:
            raise InputError("it is empty")
        if size > MAX_BYTES:
            raise InputError(f"it is over the limit of {MAX_BYTES >> 30} GB for a table")
        reader = {".npy": read_npy, ".mat": read_mat}.get(file.suffix.lower())
        return reader(file) if reader else read_text(file, decimal)
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror or error}") from error
    except InputError as error:
        raise InputError(f"cannot read {path}: {error}") from error
