"""The file that holds a model: JSON, with one entry for each output."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from fogm_adapt.errors import InputError
from fogm_adapt.storage import PathLike, atomic_path

FORMAT = "fogm-adapt model"
VERSION = 1
MAX_BYTES = 32 << 20

Model = TypeVar("Model")


def write_outputs(path: PathLike, outputs: list[dict[str, Any]]) -> None:
    text = json.dumps({"format": FORMAT, "version": VERSION, "outputs": outputs}, indent=1)
    with atomic_path(path) as scratch:
        scratch.write_text(text + "\n", encoding="utf-8")


def read_outputs(path: PathLike, build: Callable[[list[dict[str, Any]]], Model]) -> Model:
    """Return `build` of the file's entries; any fault is refused with the file's name."""
    try:
        with Path(path).open("rb") as file:
            content = file.read(MAX_BYTES + 1)
        if len(content) > MAX_BYTES:
            raise InputError(f"it is over {MAX_BYTES >> 20} MB, more than any model takes")
        saved = json.loads(content)
        if not isinstance(saved, dict) or saved.get("format") != FORMAT:
            raise InputError("it is not a model saved by fogm-adapt")
        if saved["version"] != VERSION:
            raise InputError(f"it has format {saved['version']!r}; this version reads {VERSION}")
        return build(saved["outputs"])
    except OSError as error:
        raise InputError(f"cannot load {path}: {error.strerror}") from error
    except InputError as error:
        raise InputError(f"cannot load {path}: {error}") from error
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise InputError(f"cannot load {path}: it is damaged or cut short ({error})") from error
