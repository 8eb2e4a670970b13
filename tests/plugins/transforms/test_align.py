import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cohortpath.cohort.feature import Feature
from cohortpath.errors import ConfigError, DataError
from tables import reasons
from visits import cohort_of, prepared

nan = np.nan
KNOWN = [Feature("mmse", "cognition"), Feature("left", "mri"), Feature("right", "mri")]


@pytest.fixture
def scattered():
    return cohort_of(
        "aaaaaabb",
        [0, 0.25, 1.25, 1.5, 1.6, 3, 0, 1],
        {
            "mmse": [nan, 30, nan, 28, nan, nan, nan, nan],
            "left": [1, nan, 2, nan, 3, 4, 5, 6],
            "right": [1, nan, 2, nan, nan, 4, 5, 6],
        },
        known=KNOWN,
        censoring=np.outer([1, 0, 0, 0, 0, 0, 0, 0], [0, 1, 0]),
        diagnosis=["MCI", "", "", "MCI", "Dementia", "", "", ""],
        outcomes={"event": np.array([1.0, 0]), "event_time": np.array([1.6, 1])},
    )


def test_the_nearest_scan_moves_whole_and_keeps_its_date(scattered):
    aligned = prepared("align", scattered)
    rows = aligned.rows
    assert_allclose(rows.time, [0, 1, 1.25, 2.75, 0, 1])
    expected = [[30, 1, 1], [nan, 2, 2], [28, 3, nan], [nan, 4, 4], [nan, 5, 5], [nan, 6, 6]]
    assert_array_equal(rows.measurements, expected)
    assert_allclose(rows.modality_time["mri"], [-0.25, 1, 1.35, 2.75, 0, 1])
    assert_allclose(rows.outcomes["event_time"], [1.35, 1])
    assert rows.censoring[0].tolist() == [0, 1, 0]
    assert rows.diagnosis[:3].tolist() == ["MCI", "", "MCI"]
    assert reasons(aligned) == {
        "merged into a cognition visit within 6 months": 2,
        "diagnosis gave way to that of the visit it was merged into": 1,
        "kept, with time counted from a later visit": 1,
    }
    assert_array_equal(aligned.until(1.25).rows.measurements[2], [28, nan, nan])


def test_unmatched_scans_can_be_dropped_and_are_counted(scattered):
    aligned = prepared("align", scattered, unmatched="drop")
    assert aligned.subjects == ["a"]
    assert_array_equal(aligned.rows.measurements, [[30, 1, 1], [28, 3, nan]])
    assert reasons(aligned)["mri not aligned to cognition"] == 8
    assert reasons(aligned)["no cognition at the visit"] == 4
    assert reasons(aligned)["no visit left"] == 1


def test_a_visit_s_own_distant_scan_makes_way_when_dropping():
    values = {"mmse": [30, nan], "left": [1, 2]}
    dates = {"mri": np.array([0.9, 0.1])}
    cohort = cohort_of("aa", [0, 0.1], values, known=KNOWN, modality_time=dates)
    assert prepared("align", cohort, unmatched="drop").rows.measurements.tolist() == [[30, 2]]


def test_equals_a_search_of_every_pair():
    rng = np.random.default_rng(0)
    subject, time = np.repeat(range(60), 8), np.sort(rng.uniform(0, 4, (60, 8))).ravel()
    time -= time[subject * 8]
    tested = rng.random(480) < 0.4
    values = {"mmse": np.where(tested, 30, nan), "left": np.where(tested, nan, range(480))}
    offers = {row: [] for row in np.flatnonzero(tested)}
    for scan in np.flatnonzero(~tested):
        own = [
            (abs(time[row] - time[scan]), row) for row in offers if subject[row] == subject[scan]
        ]
        if own and min(own)[0] <= 0.5:
            offers[min(own)[1]].append((min(own)[0], scan))
    aligned = prepared("align", cohort_of(subject, time, values, known=KNOWN), unmatched="drop")
    expected = [min(each)[1] if each else nan for each in offers.values()]
    assert_array_equal(aligned.rows.measurements[:, 1], expected)


def test_the_anchor_must_be_there_to_fit_but_not_to_apply(scattered):
    with pytest.raises(ConfigError, match="Did you mean 'cognition'"):
        prepared("align", scattered, to="cognitive")
    with pytest.raises(DataError, match="no cognition at the visit"):
        prepared("align", scattered.without("cognition"), unmatched="drop")
    scans = scattered.select(features=["left"])
    assert prepared("align", scattered, scans).data.identical(scans.data)
