import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cohortpath.cohort.feature import Feature
from cohortpath.errors import ConfigError
from tables import reasons
from visits import cohort_of, prepared

nan = np.nan


@pytest.fixture
def irregular():
    return cohort_of(
        "aaaabb",
        [0, 1.6, 2.1, 4.9, 0, 1],
        {"mmse": [30, 29, 28, 27, 26, 25], "mri": [1, 2, nan, 4, 5, 6]},
        known=[Feature("mmse", "cognition"), Feature("mri", "mri")],
        diagnosis=["CN", "MCI", "", "MCI", "CN", "CN"],
    )


def test_each_modality_comes_from_the_nearest_visit_that_has_it(irregular):
    snapped = prepared("snap-to-grid", irregular, step=2)
    assert snapped.rows.time.tolist() == [0, 2, 4, 0, 2]
    assert snapped.rows.measurements.tolist() == [[30, 1], [28, 2], [27, 4], [26, 5], [25, 6]]
    assert_allclose(snapped.rows.modality_time["mri"], [0, 1.6, 4.9, 0, 1])
    assert snapped.rows.diagnosis[1] == "MCI"
    assert list(reasons(snapped).values()) == [1, 1]


def test_snapping_back_does_not_show_the_future(irregular):
    seen = prepared("snap-to-grid", irregular, step=2).until(2)
    assert_array_equal(seen.rows.measurements[1], [nan, 2])


def test_visits_far_from_the_grid_are_dropped(irregular):
    snapped = prepared("snap-to-grid", irregular, step=2, within_months=3)
    assert_array_equal(snapped.rows.measurements, [[30, 1], [28, nan], [26, 5]])
    assert reasons(snapped) == {"too far from the grid": 3}
    with pytest.raises(ConfigError, match="step"):
        prepared("snap-to-grid", irregular, step=0)
