"""The compile cache, in new processes."""

import os
import subprocess
import sys

TWO_THREADS = """
import gc, threading
import fogm_adapt as fa
from fogm_adapt.core import cache

filters = []
threads = [threading.Thread(target=lambda: filters.append(fa.FIRFilter(1, fa.{}))) for _ in "ab"]
[thread.start() for thread in threads]
[thread.join() for thread in threads]
gc.collect()
print(*[(f.step(1.0, 1.0), f.step(1.0, 1.0))[1] for f in filters])
print(sum(getattr(compiled, "cache_hits", 0) for compiled in cache._ALIVE) > 0)
"""


def start(code, **variables):
    command, environment = [sys.executable, "-c", code], {**os.environ, **variables}
    return subprocess.Popen(command, env=environment, stdout=subprocess.PIPE, text=True)


def words(process):
    output = process.communicate()[0]
    assert process.returncode == 0
    return output.split()


def test_processes_that_share_an_empty_cache_each_get_their_own_code(tmp_path):
    errors = {"LMS(0.25)": "0.75", "NLMS(0.5)": "0.5", "LMS(0.125)": "0.875"}
    for is_warm in (False, True):
        processes = [
            start(TWO_THREADS.format(rule), NUMBA_CACHE_DIR=str(tmp_path)) for rule in errors
        ]
        for process, error in zip(processes, errors.values(), strict=True):
            first, second, was_cached = words(process)
            assert first == second == error
            assert was_cached == "True" or not is_warm


def test_it_runs_where_no_cache_can_be_written(tmp_path):
    (tmp_path / "file").touch()
    only_there = {
        "NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator",
        "NUMBA_CACHE_DIR": str(tmp_path / "file" / "cache"),
    }
    assert words(start(TWO_THREADS.format("LMS(0.25)"), **only_there)) == ["0.75", "0.75", "False"]


def test_help_loads_no_numerical_library():
    code = "import sys, fogm_adapt.cli; print(*sys.modules)"
    assert not {"numba", "numpy", "matplotlib", "pandas"} & set(words(start(code)))
