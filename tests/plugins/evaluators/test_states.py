import pytest
from pytest import approx

from cohortpath.errors import NotEstimable
from cohortpath_plugins.evaluators.states import States
from three_groups import evaluated, run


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


def test_it_does_not_apply_to_clusters():
    with pytest.raises(NotEstimable, match="no discrete states"):
        evaluated(States())
