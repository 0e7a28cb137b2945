"""Denoising one file into another, in blocks."""

import os
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path
from typing import Any

from fogm_adapt.denoising.job import Channels, Job, Progress, Source
from fogm_adapt.denoising.result import DenoiseResult
from fogm_adapt.denoising.settings import Settings
from fogm_adapt.files.audio import open_audio
from fogm_adapt.files.audio_tables import (
    TABLE_SUFFIXES,
    Signals,
    TableWriter,
    create_table,
    read_signals,
)
from fogm_adapt.files.audio_writer import AudioWriter, create_audio
from fogm_adapt.storage import PathLike, refuse_overwriting

Paths = PathLike | Sequence[PathLike] | None


def denoise_file(
    noisy: PathLike,
    output: PathLike,
    reference: Paths = None,
    *,
    removed: PathLike | None = None,
    channels: Channels = None,
    reference_channels: Channels = None,
    sample_rate: float | None = None,
    decimal: str | None = None,
    progress: Progress | None = None,
    **settings: Any,
) -> DenoiseResult:
    """Like `denoise`, from file to file. Memory does not grow with a sound file's length.

    The output keeps the primary's rate, length and, where it can, sample format. It appears only
    when it is complete.

    Parameters
    ----------
    noisy : path-like
        A sound file, or a table with one column for each channel.
    output : path-like
        Its ending sets the format.
    reference : path-like or sequence of path-like, optional
    removed : path-like, optional
        Where to write what was taken out.
    channels, reference_channels : int or sequence of int, optional
        Counted from 0; a table's time column does not count.
    sample_rate : float, optional
        For a table with no time column.
    decimal : {".", ","}, optional
        A table's decimal mark, where its numbers leave that open.
    progress : callable, optional
        Is called with the fraction done.
    **settings
        `causal`, `hum`, `tones`, `delay`, `drift_ppm`, `n_taps`, `block_size` and `rule`,
        as for `denoise`.
    """
    chosen, references = Settings(**settings), as_paths(reference)
    targets = as_paths([output] if removed is None else [output, removed])
    refuse_overwriting([Path(noisy), *references], targets)
    with ExitStack() as stack:
        primary, subtype, table = _open(stack, Path(noisy), sample_rate, decimal)
        sources = [_open(stack, path, sample_rate, decimal)[0] for path in references]
        job = Job(primary, sources, channels, reference_channels, chosen)
        # The main output is entered first, so it is the last to appear.
        writers = [_create(stack, path, primary, job.channels, subtype, table) for path in targets]
        for blocks in job.run(progress):
            for writer, block in zip(writers, blocks, strict=False):
                writer.write(block)
        result = job.result()
    notes = list(result.notes)
    for path, writer in zip(targets, writers, strict=True):
        if writer.widened:
            notes.append(f"{path} goes over full scale, so it holds 32-bit floats")
        if writer.clipped:
            notes.append(
                f"{writer.clipped:,} samples of {path} are clipped; a .wav would keep them"
            )
    return replace(result, notes=tuple(notes), source=Path(noisy), output=Path(output))


def as_paths(paths: Paths) -> list[Path]:
    if isinstance(paths, str | os.PathLike):
        return [Path(paths)]
    return [Path(path) for path in paths or ()]


def _open(
    stack: ExitStack, path: Path, sample_rate: float | None, decimal: str | None
) -> tuple[Source, str, Signals | None]:
    """The file's signal, its sample format, and its table if it is one."""
    if path.suffix.lower() in TABLE_SUFFIXES:
        table = read_signals(path, sample_rate, decimal)
        return Source.of_array(str(path), table.samples, table.sample_rate), "FLOAT", table
    file = stack.enter_context(open_audio(path))
    source = Source(str(path), file.stream(), file.samplerate, file.channels, file.frames)
    return source, file.subtype, None


def _create(
    stack: ExitStack,
    path: Path,
    primary: Source,
    channels: list[int],
    subtype: str,
    table: Signals | None,
) -> AudioWriter | TableWriter:
    if path.suffix.lower() not in TABLE_SUFFIXES:
        return stack.enter_context(create_audio(path, primary.sample_rate, len(channels), subtype))
    names, times = (table.names, table.times) if table else ([], None)
    if names:
        first = len(names) - primary.channels
        names = names[:first] + [names[first + channel] for channel in channels]
    return stack.enter_context(create_table(path, names, times))
