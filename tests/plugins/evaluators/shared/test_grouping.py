import attrs
import numpy as np
import pytest

from cohortpath.errors import NotEstimable
from cohortpath.model.labels import Order
from cohortpath.study.evaluator import Fold, Study
from cohortpath_plugins.evaluators.shared import grouping, naming
from cohortpath_plugins.evaluators.survival import Survival
from cohortpath_plugins.evaluators.trends import Trends
from three_groups import FEATURES, cohort, cohort_from, run, visits


def test_clusters_are_the_simulated_groups_from_the_healthiest():
    group = grouping.described(run("clusters"), cohort(), "cluster")
    assert list(group.categories) == ["A", "B", "C"]
    assert np.mean(group.codes == visits()["group"]) > 0.85


@pytest.mark.parametrize(("name", "kind"), [("clusters", "cluster"), ("states", "state")])
@pytest.mark.parametrize("landmark", [0, 1])
def test_predictors_see_neither_later_visits_nor_outcomes(name, kind, landmark):
    changed = visits().assign(dx="CN")
    later = changed["years"] > landmark
    changed.loc[later, FEATURES] = changed.loc[later, FEATURES].to_numpy()[::-1]
    both = cohort(), cohort_from(changed)
    before, after = (grouping.at_landmark(run(name), each, landmark) for each in both)
    assert before.equals(after)
    seen = [grouping.described(run(name), each, kind) for each in both]
    assert not seen[0].equals(seen[1])


def test_predictors_use_neither_the_full_fit_nor_the_matched_ones():
    usual = run("states")
    folds = [attrs.evolve(fold, matched=None) for fold in usual.folds]
    blind = attrs.evolve(usual, fitted=None, folds=folds)
    found = [grouping.predictors(each, cohort(), "stage", 0) for each in (usual, blind)]
    assert found[0].equals(found[1])


def test_a_subject_with_nothing_measured_is_in_no_group():
    frame = visits()
    frame.loc[:3, FEATURES] = np.nan
    data = cohort_from(frame)
    assert list(grouping.described(run("clusters"), data, "cluster").isna()[3:5]) == [True, False]
    assert grouping.predictors(run("clusters"), data, "cluster", 0).isna().sum() == 1


def test_a_mixtures_states_are_each_clusters_own():
    fitted = run("mixture").fitted
    assert naming.kind_of(fitted) == "cluster"
    state, cluster = (grouping.described(run("mixture"), cohort(), k) for k in ("state", "cluster"))
    assert len(state.categories) == 4
    assert [name[0] for name in state] == list(cluster)


def test_a_grouping_that_the_model_lacks_is_not_estimable():
    with pytest.raises(NotEstimable, match="only by cluster"):
        naming.kind_of(run("clusters").fitted, "state")


def test_one_visit_picks_among_the_known_rows():
    known = np.isin(np.arange(600), [0, 2, 3, 9])
    picks = [list(grouping.one_visit(cohort(), known, end)) for end in ("first", "last")]
    assert picks == [[0, 9], [3, 9]]
    drawn = grouping.one_visit(cohort(), np.ones(600, bool), "any")
    assert list(drawn // 4) == list(range(150))
    assert np.bincount(drawn % 4).min() > 20


def with_own_fits(name, *changes):
    """The run with each fold's fit being the full one, which `changes` then alter in turn."""
    usual = run(name)
    folds = [
        Fold(fold.train, fold.test, change(usual.fitted), usual.fitted)
        for fold, change in zip(usual.folds, changes, strict=True)
    ]
    return attrs.evolve(usual, folds=folds)


def unchanged(fitted):
    return fitted


def clusters_rotated(fitted):
    order = Order(np.roll(fitted.order.clusters, 1), np.roll(fitted.order.states, 1, axis=0))
    return attrs.evolve(fitted, order=order)


def states_reversed(fitted):
    return attrs.evolve(fitted, order=Order(fitted.order.clusters, fitted.order.states[:, ::-1]))


@pytest.mark.parametrize("evaluator", [Survival(), Trends(couplings=())])
def test_a_fold_that_names_its_clusters_differently_is_warned_of(evaluator):
    alike, unlike = (
        evaluator.evaluate(Study(cohort(), {}), with_own_fits("clusters", unchanged, change))
        for change in (unchanged, clusters_rotated)
    )
    assert not alike.warnings
    [warning] = unlike.warnings
    assert "In 1 of 2 folds, the fold's own clusters are not those of the fit to all" in warning
    assert "each fold's own" in next(iter(alike.figures.values())).caption


def test_folds_that_agree_with_each_other_but_not_with_the_full_fit_are_warned_of():
    fewer = run("states").model.at_size({"n_states": 2}).fit(cohort())
    changed = with_own_fits("states", lambda _: fewer, lambda _: fewer)
    assert "it has 4, and some folds have 2" in naming.unlike_full_fit(changed, "state")[0]
    assert "In 2 of 2 folds" in naming.unlike_full_fit(changed, "stage")[0]


def test_a_folds_own_states_matter_to_an_endpoint_and_not_to_its_clusters():
    changed = with_own_fits("mixture", unchanged, states_reversed)
    assert not naming.unlike_full_fit(changed, "cluster")
    result = Survival(to=("last state",)).evaluate(Study(cohort(), {}), changed)
    assert "the fold's own states are not" in result.warnings[0]
