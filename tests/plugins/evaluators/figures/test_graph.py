from itertools import combinations

import numpy as np
import pandas as pd
from matplotlib.patches import Circle

from cohortpath_plugins.evaluators.figures.graph import draw_state_graph

STAGES = {"A": ["A-I", "A-II", "A-III"], "B": ["B-I", "B-II"], "C": ["C-I", "C-II", "C-III"]}
MOVES = [(0, 1), (1, 0), (0, 2), (1, 2), (2, 5), (2, 6), (3, 4), (4, 5), (4, 6), (5, 6), (5, 7)]


def drawn():
    names, matrix = [name for states in STAGES.values() for name in states], np.eye(8)
    matrix[*zip(*MOVES, strict=True)] = 0.2
    matrix[6, 7] = 0.001
    frame = pd.DataFrame(matrix / matrix.sum(axis=1, keepdims=True), names, names)
    figure = draw_state_graph(frame, STAGES, [("A", "C"), ("B", "C")])
    figure.draw_without_rendering()
    return figure.axes[0]


def test_parallel_stages_are_side_by_side_before_the_one_they_lead_to():
    where = {text.get_text(): text.get_position() for text in drawn().texts}
    assert where["A-III"][0] == where["B-II"][0] < where["C-I"][0]
    assert where["A-III"][1] > where["C-I"][1] > where["B-II"][1]


def test_each_main_move_has_a_label_that_covers_nothing():
    axes = drawn()
    labels = [text for text in axes.texts if text.get_text().startswith("0.")]
    assert len(labels) == len(MOVES)
    nodes = [patch for patch in axes.patches if isinstance(patch, Circle)]
    boxes = [each.get_window_extent() for each in labels + nodes]
    assert not any(one.overlaps(two) for one, two in combinations(boxes, 2))
