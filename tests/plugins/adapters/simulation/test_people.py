import numpy as np
import pytest

from cohortpath.errors import ConfigError
from cohortpath_plugins.adapters.simulation.adni import DESIGN
from cohortpath_plugins.adapters.simulation.people import simulate_visits


@pytest.fixture(scope="module")
def visits():
    return simulate_visits(DESIGN, 1500, DESIGN.generator(0))


def test_dementia_looks_like_the_published_late_stage(visits):
    # Stage C in Table 2 of the personalized-HMM paper, as mean and standard deviation.
    published = {
        "mmse": (22.38, 4.23),
        "cdrsb": (4.61, 2.79),
        "adas13": (31.54, 10.55),
        "faq": (13.26, 8.21),
        "trails_b": (206.89, 94.56),
        "hippocampus": (0.36, 0.07),
        "ventricles": (3.41, 1.41),
    }
    for name, (mean, spread) in published.items():
        assert abs(visits.loc[visits["diagnosis"] == "Dementia", name].mean() - mean) < 0.6 * spread
    assert (visits["mmse"] == 30).mean() > 0.1 < (visits["cdrsb"] == 0).mean()


def test_amyloid_comes_before_atrophy_and_atrophy_before_cognition(visits):
    clock = visits["entry"] + visits["pace"] * visits["time"]
    names = ["amyloid", "hippocampus", "mmse"]
    stable, onset, late = (
        visits.loc[chosen, names].mean() for chosen in (np.isinf(clock), clock.abs() < 1, clock > 7)
    )
    amyloid, hippocampus, mmse = (onset - stable) / (late - stable)
    assert amyloid > hippocampus > mmse > 0


def test_the_routes_shrink_in_different_places(visits):
    loss = visits.groupby("route")[["medial_loss", "cortical_loss"]].mean()
    assert loss.idxmax().tolist() == ["medial temporal", "neocortical"]


def test_the_impaired_leave_sooner(visits):
    people = visits.groupby("person")
    follow_up = people["time"].max().groupby(people["diagnosis"].first()).mean()
    assert follow_up["CN"] > follow_up["MCI"] > follow_up["Dementia"]


@pytest.mark.parametrize(("n_subjects", "seed"), [(0, 0), (10**9, 0), (5, -1)])
def test_impossible_requests_are_refused(n_subjects, seed):
    with pytest.raises(ConfigError):
        simulate_visits(DESIGN, n_subjects, DESIGN.generator(seed))
