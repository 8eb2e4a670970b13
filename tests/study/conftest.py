import pytest

from studies import probes


@pytest.fixture(scope="module")
def with_probes():
    with probes():
        yield
