import attrs
import numpy as np
import pytest
from pytest import approx

import cohortpath
from cohortpath.study.evaluator import Study
from cohortpath_plugins.evaluators.robustness import Robustness
from folds import cross_validated
from three_groups import FEATURES, cohort, cohort_from, evaluated, run, visits


def clusters(frame):
    def predict(fold, part):
        return fold.matched.predict(part)["cluster"]

    return run("clusters").out_of_fold(cohort_from(frame), predict).values


def test_agreement_is_that_of_tables_with_less_in_them():
    frame = visits()
    tables = {
        "first_visit": frame[::4],
        "last_visit": frame[3::4],
        "scan_alone": frame.assign(memory=np.nan),
        "cognition_alone": frame.assign(Amyloid=np.nan, volume=np.nan),
    }
    expected = {name: np.mean(clusters(less) == clusters(frame)) for name, less in tables.items()}
    found = evaluated(Robustness()).metrics["agreement"]
    assert {name: each["same"] for name, each in found.items()} == approx(expected)
    assert min(expected.values()) < 1


@pytest.mark.filterwarnings("error::cohortpath.errors.AbsentFeatureWarning")
def test_transfer_names_absent_features_and_one_bad_cohort_costs_no_other():
    other = cohort_from(visits(90, seed=1))
    external = {"bare": other.select(features=["MMSE"])}
    external["clinic"] = other.select(features=["Amyloid", "volume", "MMSE"])
    result = evaluated(Robustness(), external=external)
    clinic = result.metrics["external"]["clinic"]
    assert clinic["absent"] == ["memory"]
    assert clinic["diagnosis"]["cramers_v"] > 0.7
    assert clinic["trends"]["MMSE"]["C"]["estimate"] == approx(-1.5, abs=0.2)
    assert "Transfer to bare: it has none of the model's features." in result.skipped


def test_the_selection_curve_shows_the_effective_size():
    select = {"n_clusters": [1, 2, 3], "by": "bic"}
    model = cohortpath.Model(
        dynamics="static", emission="gaussian", features=FEATURES, select=select
    )
    selected = cross_validated(model, cohort(), folds=2)
    result = Robustness().evaluate(Study(cohort(), {}), selected)
    assert result.metrics["selection"] == {"chosen": {"n_clusters": 3}, "folds_alike": 1}
    assert list(result.tables["selection"].frame["effective"]) == [1, 2, 3]


def test_a_model_without_groups_says_so():
    assert "has no groups" in evaluated(Robustness(), "ungrouped").skipped[0]


def test_transfer_warns_of_an_empty_column_and_leaves_an_absent_one_to_the_model():
    frame = visits(90, seed=1)
    external = {"absent": cohort_from(frame).select(features=["Amyloid", "volume", "MMSE"])}
    whole = cohort_from(frame)
    values = np.where(
        [name == "memory" for name in whole.features], np.nan, whole.rows.measurements
    )
    external["empty"] = whole.with_rows(attrs.evolve(whole.rows, measurements=values))
    result = evaluated(Robustness(), external=external)
    assert result.warnings == ["Nobody in empty has a value of memory."]


def test_transfer_warns_of_a_feature_that_is_wholly_imputed():
    model = attrs.evolve(run("clusters").model, transforms=["impute"])
    external = {"clinic": cohort().select(features=["Amyloid", "volume", "MMSE"])}
    result = Robustness().evaluate(
        Study(cohort(), {}, external), cross_validated(model, cohort(), folds=2)
    )
    assert "Nobody in clinic has a value of memory." in result.warnings
