import pytest
from pytest import approx

from cohortpath import Model
from cohortpath.errors import NotEstimable
from cohortpath.study.evaluator import Study
from cohortpath_plugins.evaluators.states import States
from folds import cross_validated
from three_groups import FEATURES, cohort_from, evaluated, run, visits


def test_the_tables_agree_with_the_fit_and_hold_every_visit():
    tables = {name: each.frame for name, each in evaluated(States(), "states").tables.items()}
    numbers = tables["states"]["number"].to_numpy()
    fitted = run("states").fitted.parameters["transition_matrix"].values[0]
    assert tables["transitions"].iloc[:, 1:].to_numpy() == approx(fitted[numbers][:, numbers])
    assert tables["states"]["visits"].sum() == 600
    everyone = tables["occupancy"].query("among == 'Everyone'")
    assert list(150 * everyone.iloc[:, 3:].sum()) == approx(list(tables["states"]["visits"]))


def test_stages_take_the_users_names():
    result = evaluated(States(stage_names={"A": "preserved", "Z": "none"}), "states")
    assert result.tables["states"].frame["stage"].iloc[0] == "A (preserved)"
    legend = result.figures["graph"].figure.legends[0]
    assert legend.get_texts()[0].get_text() == "Stage A: preserved"
    assert "names Z" in result.warnings[0]


def test_a_mixture_has_a_graph_for_each_cluster():
    assert {"graph_A", "graph_B"} <= set(evaluated(States(), "mixture").figures)


def test_death_is_no_stage_of_disease_and_has_no_occupancy():
    frame = visits().assign(died=lambda rows: 1 * (rows["group"] == 2), end=3.5)
    data = cohort_from(frame, death="died", death_time="end").as_feature("death")
    dynamics = {"name": "continuous-markov", "n_states": 4, "death": "death"}
    engine = {"name": "em", "n_starts": 1}
    model = Model(dynamics=dynamics, emission="gaussian", features=FEATURES, engine=engine)
    result = States().evaluate(Study(data, {}), cross_validated(model, data, folds=2))
    assert result.metrics["visits"]["Death"] == 50
    assert "Death" not in result.tables["occupancy"].frame
    assert "and death" in result.findings[0]


def test_it_does_not_apply_to_clusters():
    with pytest.raises(NotEstimable, match="no discrete states"):
        evaluated(States())
