"""Filters on disk: a NumPy archive of the state's arrays, with the settings as JSON.

Format 1 has a member "header", the UTF-8 bytes of a JSON object with the keys "format",
"structure", "settings", "rule" and "rule_settings", and a member for each variable of the state.
"""

import json
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

import fogm_adapt
from fogm_adapt.core.state import Array
from fogm_adapt.errors import InputError
from fogm_adapt.rules.base import Rule
from fogm_adapt.storage import PathLike, atomic_path

FORMAT = 1
MAX_HEADER_BYTES = 2**27


def save(
    path: PathLike, kind: type, rule: Rule, settings: dict[str, Any], variables: dict[str, Array]
) -> None:
    header = {
        "format": FORMAT,
        "structure": kind.__name__,
        "settings": _encode(settings),
        "rule": type(rule).__name__,
        "rule_settings": _encode(rule.settings()),
    }
    try:
        text = json.dumps(header)
    except TypeError as error:
        raise InputError(f"cannot save {rule!r}: {error}") from None
    members: dict[str, Any] = {"header": np.frombuffer(text.encode(), np.uint8), **variables}
    with atomic_path(path) as scratch, scratch.open("wb") as file:
        np.savez(file, **members)


def load(path: PathLike) -> Any:
    """Open a saved filter, which resumes where it stopped, or a saved model.

    Nothing in the file is run. A rule of your own must be defined or imported first.
    """
    try:
        with Path(path).open("rb") as file:
            if file.read(1) == b"{":
                return fogm_adapt.LinearModel.load(path)
        with zipfile.ZipFile(path) as archive:
            return _read_filter(archive)
    except InputError as error:
        raise InputError(str(error) if str(path) in str(error) else f"{path}: {error}") from None
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    except (
        zipfile.BadZipFile,
        zlib.error,
        EOFError,
        LookupError,
        TypeError,
        ValueError,
        AttributeError,
        RuntimeError,
    ) as error:
        raise InputError(f"{path} is not a saved filter, or is damaged or cut short") from error


def _read_filter(archive: zipfile.ZipFile) -> Any:
    header = json.loads(_read_array(archive, "header", MAX_HEADER_BYTES).tobytes())
    if header["format"] != FORMAT:
        raise InputError(f"its format is {header['format']!r}; this release reads format {FORMAT}")
    kind = getattr(fogm_adapt, header["structure"])
    if not issubclass(kind, fogm_adapt.AdaptiveFilter):
        raise InputError(f"{header['structure']!r} is not a filter")
    rule = _rule_class(header["rule"])(**_decode(header["rule_settings"]))
    loaded = kind(rule=rule, **_decode(header["settings"]))
    packed = loaded._engine.packed
    for name, view in packed.variables.items():
        value = _read_array(archive, name, view.nbytes)
        if (value.shape, value.dtype.newbyteorder("=")) != (view.shape, view.dtype):
            raise InputError(f"{name} does not fit the filter's settings")
        if name in packed.highest and not 0 <= value <= packed.highest[name]:
            raise InputError(f"{name} is out of range")
        if np.isnan(value).any():
            raise InputError(f"{name} is NaN")
        view[...] = value
    return loaded


def _read_array(archive: zipfile.ZipFile, name: str, most_bytes: int) -> Array:
    """One member, with memory bounded by what the caller expects and not by what it claims."""
    with archive.open(f"{name}.npy") as member:
        np.lib.format.read_magic(member)
        shape, _, dtype = np.lib.format.read_array_header_1_0(member)
        return np.frombuffer(member.read(most_bytes + 1), dtype).reshape(shape)


def _rule_class(name: str) -> Any:
    def descendants(kind: Any) -> Iterator[type]:
        for child in kind.__subclasses__():
            yield child
            yield from descendants(child)

    matches = [kind for kind in descendants(Rule) if kind.__name__ == name]
    if not matches:
        raise InputError(f"it uses the rule {name!r}: import or define that class first")
    return matches[-1]  # a notebook may have defined it several times


def _encode(settings: dict[str, Any]) -> dict[str, Any]:
    """JSON has neither tuples nor arrays: a list stands for a tuple, and an object for an array."""

    def encode(value: Any) -> Any:
        if isinstance(value, np.ndarray):
            imaginary = {"imag": value.imag.tolist()} if value.dtype.kind == "c" else {}
            return {"real": value.real.tolist(), **imaginary}
        if isinstance(value, tuple | list):
            return [encode(item) for item in value]
        return value.item() if isinstance(value, np.generic) else value

    return {name: encode(value) for name, value in settings.items()}


def _decode(settings: dict[str, Any]) -> dict[str, Any]:
    def decode(value: Any) -> Any:
        if isinstance(value, dict):
            real = np.array(value["real"])
            return real + 1j * np.array(value["imag"]) if "imag" in value else real
        return tuple(map(decode, value)) if isinstance(value, list) else value

    return {name: decode(value) for name, value in settings.items()}
