"""Start-up, in a new process."""

import os
import subprocess
import sys
import tempfile

from benchmarks.timing import Row, best_seconds

FIRST_STEP = ["-c", "import fogm_adapt as fa; fa.FIRFilter(64).step(1.0, 0.5)"]
COMMAND = ["-m", "fogm_adapt"]


def rows():
    for label, arguments in {
        "`import` and a first `step`": FIRST_STEP,
        "`fogm-adapt demo`": [*COMMAND, "demo"],
    }.items():
        with tempfile.TemporaryDirectory() as folder:
            job = runner(arguments, folder)
            yield Row(f"{label}, first time", "s", best_seconds(job, repeats=1)[0])
            yield Row(f"{label}, afterwards", "s", best_seconds(job, repeats=2)[0])
    with tempfile.TemporaryDirectory() as folder:
        yield Row("`fogm-adapt --help`", "s", best_seconds(runner([*COMMAND, "--help"], folder))[0])


def runner(arguments, folder):
    """A job that runs Python in `folder`, which also holds its compile cache."""
    environment = {**os.environ, "NUMBA_CACHE_DIR": folder}
    return lambda: subprocess.run(
        [sys.executable, *arguments], cwd=folder, env=environment, check=True, capture_output=True
    )
