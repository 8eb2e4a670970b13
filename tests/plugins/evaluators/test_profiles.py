import pandas as pd
import pytest
from pytest import approx
from scipy import stats

from cohortpath.errors import ConfigError
from cohortpath.study.evaluator import Study
from cohortpath_plugins.evaluators.profiles import Profiles
from cohortpath_plugins.evaluators.shared import grouping
from three_groups import cohort, cohort_from, evaluated, run, visits

QUICK = {"variables": ("MMSE", "site")}


@pytest.mark.parametrize("original", [False, True])
def test_the_chi_square_is_of_cluster_against_final_diagnosis(original):
    result = evaluated(Profiles(original_labels=original, **QUICK))
    last = visits().assign(cluster=grouping.described(run("clusters"), cohort(), "cluster"))[3::4]
    expected = stats.chi2_contingency(pd.crosstab(last["cluster"], last["dx"]))
    assert result.metrics["cluster"]["diagnosis"]["chi_square"] == approx(expected.statistic)
    labels = ["CN", "EMCI", "AD"] if original else ["CN", "MCI", "Dementia"]
    assert list(result.tables["cluster_diagnosis"].frame) == ["cluster", *labels]


def test_tests_by_state_count_each_subject_once():
    result = evaluated(Profiles(by="state", **QUICK), "states")
    found = result.metrics["state"]
    assert found["diagnosis"]["subjects"] == found["biomarkers"]["ptau"]["subjects"] == 150
    assert result.tables["state_table_one"].frame["subjects"].max() == 150
    assert result.tables["state_diagnosis_visits"].frame.iloc[:, 1:].sum().sum() == 600


def test_biomarker_tables_count_first_values():
    tables = evaluated(Profiles(**QUICK)).tables
    first = visits()[::4]
    amyloid, tau = first["Amyloid"] >= 20, first["ptau"] >= 27
    assert tables["cluster_biomarker_1"].frame["positive"].sum() == amyloid.sum()
    mci = first["dx"] != "CN"
    assert tables["cluster_biomarker_2"].frame["MCI, negative"].sum() == (mci & ~tau).sum()
    profile = tables["cluster_biomarker_profile"].frame
    assert profile["Amyloid+ ptau-"].sum() == (amyloid & ~tau).sum()


def test_without_diagnoses_the_rest_is_still_there():
    result = evaluated(Profiles(**QUICK), data=cohort_from(visits(), diagnosis=None))
    assert result.skipped == ["Clusters against diagnosis: the cohort has no diagnoses."]
    assert {"cluster_table_one", "cluster_biomarker_1"} <= set(result.tables)


def test_a_misspelt_variable_is_refused_before_fitting():
    with pytest.raises(ConfigError, match="Did you mean 'MMSE'"):
        Profiles(variables=("mmse",)).check(cohort())


def test_a_model_does_not_differ_from_itself_and_unequal_sizes_say_so():
    models = {"one": run("clusters"), "same": run("clusters"), "two": run("mixture")}
    result = Profiles(replicates=100).compare(Study(cohort(), models))
    same, other = result.metrics["one"]["same"], result.metrics["one"]["two"]
    assert (same["sharma_song"], same["sharma_song_p"], same["same_label"]) == (0, 1, 1)
    assert other["v_lower"] <= other["v_upper"] and "sharma_song" not in other
    assert "equally many groups" in result.skipped[0]
    assert Profiles().compare(Study(cohort(), {"one": run("clusters")})) is None
