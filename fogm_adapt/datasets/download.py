"""The list of real recordings, and getting one onto this machine."""

import csv
import difflib
import os
from functools import cache
from pathlib import Path
from typing import NamedTuple

import pooch

from fogm_adapt.errors import InputError

_HERE = Path(__file__).parent
# A wheel carries the top-level datasets/ folder inside this package.
BUNDLED = _HERE / "bundled" if (_HERE / "bundled").is_dir() else _HERE.parents[1] / "datasets"


class Recording(NamedTuple):
    """Whose a recording is, and where it comes from."""

    name: str
    credit: str
    licence: str
    sha256: str
    url: str


@cache
def registry() -> dict[str, Recording]:
    """Every recording that `fetch` knows, by name."""
    with (BUNDLED / "registry.tsv").open(encoding="utf-8", newline="") as file:
        return {row["name"]: Recording(**row) for row in csv.DictReader(file, delimiter="\t")}


def fetch(name: str) -> Path:
    """Return the path of a real recording, and download it on first use.

    The folder named by the environment variable ``FOGM_ADAPT_DATA`` is searched first, and is
    never written to. Downloads go to the user's cache folder. Either way the checksum is verified.

    Parameters
    ----------
    name : str
        A key of `registry`, such as ``"noise/cleaner.wav"``.

    Raises
    ------
    InputError
        If the name is unknown, the file differs from the registered one, or it cannot be
        downloaded. The message says how to get the file.
    """
    if name not in registry():
        nearest = difflib.get_close_matches(str(name), registry(), n=1, cutoff=0)[0]
        raise InputError(f"no recording is named {name!r}; the nearest name is {nearest!r}")
    entry = registry()[name]

    folder = os.environ.get("FOGM_ADAPT_DATA")
    if folder and (local := Path(folder).expanduser() / name).is_file():
        if pooch.file_hash(str(local)) != entry.sha256:
            raise InputError(f"{local} has the wrong checksum; get it again from {entry.url}")
        return local

    cached = Path(pooch.os_cache("fogm-adapt")) / name
    try:
        return Path(pooch.retrieve(entry.url, entry.sha256, fname=cached.name, path=cached.parent))
    except (OSError, ValueError) as error:  # pooch raises ValueError on a wrong checksum
        cause = type(error).__name__ if isinstance(error, OSError) else "wrong checksum"
        raise InputError(
            f"cannot download {name} ({cause}); get it from {entry.url}, "
            f"save it as FOLDER/{name} and set FOGM_ADAPT_DATA to FOLDER"
        ) from error
