import numpy as np
import pytest

from cohortpath.errors import FitError
from tables import reasons
from visits import prepared, single_visits


def with_gaps(**gaps):
    """Ten visits with this many gaps in each feature, and one with nothing measured."""
    missing = {name: (np.arange(11) + 1) % 11 <= count for name, count in gaps.items()}
    return single_visits({name: np.where(each, np.nan, 1) for name, each in missing.items()})


def test_the_training_cohort_decides():
    training = with_gaps(full=0, limit=3, sparse=4)
    new = prepared("drop-sparse", training, with_gaps(sparse=0, limit=9, other=9))
    assert list(new.features) == ["limit", "other"]
    assert reasons(new) == {"missing at over 30% of training visits: sparse": 1}
    assert len(prepared("drop-sparse", training, keep=["sparse"]).features) == 3
    assert list(prepared("drop-sparse", training, with_gaps(full=0)).features) == ["full"]


def test_dropping_everything_is_refused():
    with pytest.raises(FitError, match="the best at 50%"):
        prepared("drop-sparse", single_visits({"a": [1, np.nan], "b": [np.nan, 1]}))
