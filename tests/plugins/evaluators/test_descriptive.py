"""What holds for all six descriptive evaluators."""

import re
from xml.etree import ElementTree

import attrs
import numpy as np
import pandas as pd
import pytest

from cohortpath.catalogue import build
from cohortpath.errors import NotEstimable
from cohortpath.figures.style import render
from cohortpath.study.evaluator import Evaluator, Study
from three_groups import cohort, cohort_from, evaluated, run, visits

NAMES = ["trajectories", "states", "profiles", "trends", "survival", "robustness"]
AWKWARD = "_$x^$ <b> ~ a + b"


def result_of(name, model, data):
    return build(Evaluator, name).evaluate(Study(data, {}), model)


def assert_same(one, two):
    assert list(one.tables) == list(two.tables)
    for key, table in one.tables.items():
        pd.testing.assert_frame_equal(table.frame, two.tables[key].frame, rtol=1e-3)


@pytest.mark.parametrize("name", NAMES)
def test_every_figure_is_labelled_inside_its_edges_and_names_nobody(name):
    result = evaluated(build(Evaluator, name), "states", external={AWKWARD: cohort()})
    assert result.findings and result.method and result.figures
    assert "person-" not in "".join(table.frame.to_csv() for table in result.tables.values())
    for plot in result.figures.values():
        assert "person-" not in "".join(
            ElementTree.fromstring(render(plot.figure, "svg")).itertext()
        )
        drawn, (width, height) = plot.figure.get_tightbbox(), plot.figure.get_size_inches()
        assert min(drawn.x0, drawn.y0, width - drawn.x1, height - drawn.y1) >= 0


@pytest.mark.parametrize("name", ["trajectories", "profiles", "trends"])
def test_users_names_stay_text(name):
    frame = visits().rename(columns={"MMSE": AWKWARD})
    data = cohort_from(frame, modalities={"m": ["Amyloid", "volume", "memory", AWKWARD]})
    option = "variables" if name == "profiles" else "features"
    result = evaluated(build(Evaluator, name, **{option: [AWKWARD]}), "states", data)
    svgs = [ElementTree.fromstring(render(plot.figure, "svg")) for plot in result.figures.values()]
    assert any(AWKWARD in text for svg in svgs for text in svg.itertext())


@pytest.mark.parametrize("name", ["profiles", "trends"])
def test_the_order_of_rows_does_not_matter(name):
    shuffled = cohort_from(visits().sample(frac=1, random_state=0))
    one, two = (result_of(name, run("mixture"), data) for data in (cohort(), shuffled))
    assert_same(one, two)


@pytest.mark.parametrize("name", ["trajectories", "profiles", "robustness"])
def test_alignment_undoes_permuted_labels_in_every_table_and_figure(name):
    usual, folds = run("clusters"), []
    for fold in usual.folds:
        order = attrs.evolve(fold.fitted.order, clusters=np.roll(fold.fitted.order.clusters, 1))
        permuted = attrs.evolve(fold.fitted, order=order)
        matched = permuted.aligned_to(usual.fitted, cohort().select(fold.train))
        folds.append(attrs.evolve(fold, fitted=permuted, matched=matched))
    one, two = (result_of(name, own, cohort()) for own in (usual, attrs.evolve(usual, folds=folds)))
    assert_same(one, two)
    pictures = [[render(plot.figure, "png") for plot in own.figures.values()] for own in (one, two)]
    assert pictures[0] and pictures[0] == pictures[1]


@pytest.mark.filterwarnings("error::RuntimeWarning")
@pytest.mark.parametrize("name", NAMES)
def test_eight_subjects_get_reasons_and_no_nan(name):
    data = cohort_from(visits()[:32])
    try:
        reasons = evaluated(build(Evaluator, name), "states", data).skipped
    except NotEstimable as reason:
        reasons = [str(reason)]
    assert re.search("fewer than|no group has|not selected", " ".join(reasons))


@pytest.mark.parametrize("name", ["trajectories", "trends"])
def test_single_visits_cannot_show_change(name):
    with pytest.raises(NotEstimable, match="measured twice"):
        evaluated(build(Evaluator, name), data=cohort_from(visits()[::4]))
