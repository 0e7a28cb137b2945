"""Denoising many files at once, on this machine's cores or on any executor."""

import hashlib
import math
import os
import threading
from collections import defaultdict
from concurrent.futures import CancelledError, Executor, ThreadPoolExecutor, as_completed
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Literal

from fogm_adapt.denoising.files import Paths, as_paths, denoise_file
from fogm_adapt.denoising.job import Progress
from fogm_adapt.denoising.result import DenoiseResult
from fogm_adapt.denoising.settings import Settings
from fogm_adapt.errors import InputError, whole_number
from fogm_adapt.files.audio import FOREIGN_SUFFIXES
from fogm_adapt.files.audio_tables import DELIMITERS, TABLE_SUFFIXES
from fogm_adapt.files.audio_writer import CONTAINERS
from fogm_adapt.storage import PathLike, refuse_overwriting

RECORDING_SUFFIXES = {*(f".{name}" for name in CONTAINERS), *FOREIGN_SUFFIXES, *TABLE_SUFFIXES}
RECORDING_SUFFIXES.remove(".txt")  # in a folder, more likely notes than signals
UNWRITTEN_SUFFIXES = TABLE_SUFFIXES - DELIMITERS.keys()
STAMP = ".fogm-adapt-options"


@dataclass(frozen=True)
class FileOutcome:
    """What became of one file of a batch.

    Attributes
    ----------
    source, output : Path
    status : {"done", "skipped", "failed"}
    result : DenoiseResult or None
        The report of a file that was done, without what its figure needs.
    error : str
        Why the file failed.
    """

    source: Path
    output: Path
    status: Literal["done", "skipped", "failed"]
    result: DenoiseResult | None = None
    error: str = ""


def denoise_files(
    noisy: Paths,
    output_folder: PathLike,
    reference: Paths = None,
    *,
    executor: Executor | None = None,
    workers: int | None = None,
    overwrite: bool = False,
    progress: Progress | None = None,
    **options: Any,
) -> list[FileOutcome]:
    """Run `denoise_file` on many files. One that fails does not stop the rest.

    Parameters
    ----------
    noisy : path-like or sequence of path-like
        Files, and folders to search at any depth.
    output_folder : path-like
        Each output takes its input's name, below this folder; .npy and .mat become .csv.
    reference : path-like or sequence of path-like, optional
        A folder with a file of the same name for each input, whatever its ending, or one file
        for all inputs.
    executor : concurrent.futures.Executor, optional
        Where to run, such as a Dask client's ``get_executor()``; its workers must see the same
        paths. The default is a thread for each core.
    workers : int, optional
        How many threads the default executor has.
    overwrite : bool
        Also redo files whose output is newer than their inputs and was made with these options.
    progress : callable, optional
        Is called with the fraction of the files that are finished.
    **options
        As for `denoise_file`.

    Returns
    -------
    list of FileOutcome
        In the order of the inputs.
    """
    Settings(**{name: options[name] for name in options.keys() & vars(Settings()).keys()})
    if "removed" in options:
        raise InputError("the removed part can be written only for a single file")
    folder, references = Path(output_folder), as_paths(reference)
    if missing := [path for path in references if not path.exists()]:
        raise InputError(f"cannot read {missing[0]}: No such file or directory")
    sources = [pair for path in as_paths(noisy) for pair in _listed(path, [folder, *references])]
    if not sources:
        raise InputError(
            "there are no recordings to clean in " + ", ".join(map(str, as_paths(noisy)))
        )
    catalogues = {path: _by_stem(path, [folder]) for path in references}
    known = [file for files in catalogues.values() for same in files.values() for file in same]
    outputs = [
        folder / (name.with_suffix(".csv") if name.suffix.lower() in UNWRITTEN_SUFFIXES else name)
        for _, name in sources
    ]
    refuse_overwriting([*(source for source, _ in sources), *known], outputs)
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file, but the output of several files is a folder")
    if not folder.exists() and folder.suffix.lower() in RECORDING_SUFFIXES:
        raise InputError(
            f"{folder} names one file, but the output of several files is a folder; "
            "a recording of the noise goes after --reference"
        )
    count = whole_number("workers", _cores() if workers is None else workers, 1, 4096)
    asked_ns = _stamp(folder, as_paths(noisy), references, options)
    stale_ns = math.inf if overwrite else asked_ns

    with ExitStack() as stack:
        if executor is None:
            executor, stopped = stack.enter_context(ThreadPoolExecutor(count)), threading.Event()
            stack.callback(stopped.set)  # on Ctrl-C, running files stop and remove their scraps
            options["progress"] = partial(_give_up_if, stopped)
        futures = []
        for (source, name), output in zip(sources, outputs, strict=True):
            stem = name.with_suffix("")
            matches = {
                p: files.get(stem, []) if p.is_dir() else [p] for p, files in catalogues.items()
            }
            future = executor.submit(_run, source, output, matches, stale_ns, options, Path.cwd())
            stack.callback(future.cancel)
            futures.append(future)
        for done, _ in enumerate(as_completed(futures), 1):
            if progress:
                progress(done / len(futures))
        return [
            FileOutcome(source, output, "failed", error=_one_line(source, error))
            if (error := future.exception())
            else future.result()
            for (source, _), output, future in zip(sources, outputs, futures, strict=True)
        ]


def _stamp(folder: Path, noisy: list[Path], references: list[Path], options: dict[str, Any]) -> int:
    """Since when, by the folder's own clock, this same request has been made of it."""
    origins = {(path if path.is_dir() else path.parent).resolve() for path in noisy}
    given = {k: v for k, v in sorted(options.items()) if v is not None and v is not False}
    request = repr([sorted(origins), [path.resolve() for path in references], given])
    stamp, digest = folder / STAMP, hashlib.sha256(request.encode()).hexdigest().encode()
    if not stamp.is_file() or stamp.read_bytes() != digest:
        folder.mkdir(parents=True, exist_ok=True)
        stamp.write_bytes(digest)
    return stamp.stat().st_mtime_ns


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def _give_up_if(stopped: threading.Event, fraction: float) -> None:
    if stopped.is_set():
        raise CancelledError


def _listed(path: Path, besides: list[Path]) -> list[tuple[Path, Path]]:
    """Each recording at or below `path`, with its name from there."""
    if not path.is_dir():
        return [(path, Path(path.name))]
    root = path.resolve()
    left_out = {p.relative_to(root) for p in map(Path.resolve, besides) if root in p.parents}
    names = (file.relative_to(path) for file in sorted(path.rglob("*")) if file.is_file())
    return [
        (path / name, name)
        for name in names
        if name.suffix.lower() in RECORDING_SUFFIXES
        and not any(part.startswith(".") for part in name.parts)
        and left_out.isdisjoint([name, *name.parents])
    ]


def _by_stem(path: Path, besides: list[Path]) -> dict[Path, list[Path]]:
    files = defaultdict(list)
    for file, name in _listed(path, besides):
        files[name.with_suffix("")].append(file)
    return files


def _run(
    source: Path,
    output: Path,
    matches: dict[Path, list[Path]],
    stale_ns: float,
    options: dict[str, Any],
    home: Path,
) -> FileOutcome:
    """One file's work, unless its output is newer than its inputs and than `stale_ns`.

    A worker may stand in another folder than `home`, where the caller is.
    """

    def found(path: Path) -> Path:
        return path if home == Path.cwd() else home / path

    references = []
    for folder, files in matches.items():
        if len(files) != 1:
            raise InputError(
                f"{source} needs one reference of its name in {folder}, not {len(files)}"
            )
        references.append(found(files[0]))
    noisy, target = found(source), found(output)
    if target.is_file() and noisy.exists():
        newest_input = max(path.stat().st_mtime_ns for path in (noisy, *references))
        if target.stat().st_mtime_ns > max(newest_input, stale_ns):
            return FileOutcome(source, output, "skipped")
    target.parent.mkdir(parents=True, exist_ok=True)
    result = denoise_file(noisy, target, references, **options)
    channels = {number: replace(each, path=None) for number, each in result.channels.items()}
    return FileOutcome(source, output, "done", replace(result, snapshots=None, channels=channels))


def _one_line(source: Path, error: BaseException) -> str:
    text = " ".join(str(error).split())
    return text if isinstance(error, InputError) else f"{source}: {type(error).__name__}: {text}"
