"""Reading sound files, whole or in blocks."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import soundfile

from fogm_adapt.errors import InputError
from fogm_adapt.storage import PathLike

BLOCK_FRAMES = 1 << 15
FOREIGN_SUFFIXES = {".m4a", ".mp4", ".aac", ".mov", ".wma", ".webm"}  # libsndfile reads none


class AudioReader(soundfile.SoundFile):
    """A sound file that is read once, from start to end."""

    path: PathLike

    def seekable(self) -> bool:
        # soundfile seeks after each read of a seekable file, which garbles MP3.
        return False

    def stream(self) -> Iterator[np.ndarray]:
        """Yield float64 blocks of shape (frames, channels), with full scale at 1."""
        position = 0
        while True:  # the header's length is only an estimate in some formats
            try:
                block = self.read(BLOCK_FRAMES, always_2d=True)
            except soundfile.LibsndfileError as error:
                raise InputError(
                    f"{self.path} is damaged after {position / self.samplerate:.1f} s: "
                    + reason(error)
                ) from error
            if not len(block):
                break
            position += len(block)
            yield block
        if not position:
            raise InputError(f"{self.path} holds no samples")


@contextmanager
def open_audio(path: PathLike) -> Iterator[AudioReader]:
    """Open a sound file for reading, or refuse it by name."""
    try:
        with Path(path).open("rb") as file:
            # Given a name, libsndfile would take any bytes in a .au or .gsm file for sound.
            descriptor = os.dup(file.fileno())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    try:
        reader = AudioReader(descriptor)
    except soundfile.LibsndfileError as error:
        raise InputError(f"cannot read {path}: {_why_unreadable(Path(path), error)}") from error
    reader.path = path
    with reader:
        yield reader


def _why_unreadable(path: Path, error: soundfile.LibsndfileError) -> str:
    if path.is_file() and not path.stat().st_size:
        return "the file is empty"
    if path.suffix.lower() in FOREIGN_SUFFIXES:
        kind = path.suffix[1:].upper()
        return f"{kind} is not supported; convert it to WAV or FLAC first, with ffmpeg for example"
    return f"it is not a sound file that libsndfile can read ({reason(error)})"


def reason(error: soundfile.LibsndfileError) -> str:
    return error.error_string.removeprefix("Error : ").rstrip(".")


def read_audio(path: PathLike) -> tuple[np.ndarray, int]:
    """Read a whole sound file.

    Returns
    -------
    samples : ndarray, shape (n,) or (n, channels)
        float64, with full scale at 1.
    sample_rate : int
    """
    with open_audio(path) as reader:
        samples = np.concatenate(list(reader.stream()))
        return (samples[:, 0] if reader.channels == 1 else samples), reader.samplerate
