import os
from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def real_data():
    """The folder with mtm_adni.csv, paquid.csv and cav.csv."""
    folder = os.environ.get("COHORTPATH_DATA")
    if not folder:
        pytest.skip("COHORTPATH_DATA is not set")
    return Path(folder)
