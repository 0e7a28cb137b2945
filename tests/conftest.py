import os
from pathlib import Path

import pytest

os.environ["MPLBACKEND"] = "agg"


@pytest.fixture(scope="session")
def recording():
    """A function from a recording's name to its path. It skips the test if there is none."""

    def find(name):
        folder = os.environ.get("FOGM_ADAPT_DATA")
        if not folder or not (Path(folder) / name).exists():
            pytest.skip("needs the real recordings: set FOGM_ADAPT_DATA to their folder")
        return Path(folder) / name

    return find
