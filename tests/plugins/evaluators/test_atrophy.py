import sys

import nibabel as nib
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf
from nilearn import datasets
from numpy.testing import assert_allclose
from scipy import stats

import cohortpath
from cohortpath.cohort.feature import Feature
from cohortpath.errors import ConfigError, DataError, NotEstimable
from cohortpath.figures.style import render
from cohortpath.study.evaluator import Fold, ModelRun, Study
from cohortpath_plugins.evaluators.atrophy import Atrophy
from cohortpath_plugins.evaluators.figures.atlas import read_labels
from visits import cohort_of

FRONT, BACK = "lh_G&S_front_thickness", "lh_back_thickness"


def frame_of(visits=3):
    """30 controls, then 30 people in each of A and B. In B the front is a fifth thinner."""
    rng = np.random.default_rng(0)
    people = pd.DataFrame({"id": range(90), "group": np.repeat(["A", "A", "B"], 30)})
    people["dx"] = np.where(people["id"] < 30, "CN", "MCI")
    people["age"] = rng.normal(70 + 5 * (people["group"] == "B"), 5)
    people["sex"] = rng.integers(0, 2, 90)
    people[FRONT] = rng.normal(2.5 - 0.5 * (people["group"] == "B"), 0.1)
    people[BACK] = rng.normal(3 - 0.01 * people["age"], 0.05)
    return people.loc[people.index.repeat(visits)].assign(time=np.tile(range(visits), 90))


def cohort_from(frame):
    return cohort_of(
        frame["id"],
        frame["time"],
        dict(frame[[FRONT, BACK]]),
        [Feature(FRONT, "regions"), Feature(BACK, "regions")],
        dict(frame[["age", "sex"]]),
        {"sex": ("female", "male")},
        diagnosis=frame["dx"],
    )


def described(frame, **options):
    return Atrophy(**options).describe(
        cohort_from(frame), {"stage": pd.Categorical(frame["group"])}
    )


def estimates(frame, **options):
    return described(frame, **options).tables["by_stage"].frame.set_index(["stage", "region"])


@pytest.fixture(scope="module")
def halves():
    """0 for the left hemisphere's front half, 1 for its back."""
    mesh = datasets.load_fsaverage("fsaverage5")["inflated"].parts["left"]
    return (mesh.coordinates[:, 1] < 0).astype(np.int32)


@pytest.fixture
def annotation(tmp_path, halves):
    colours = np.array([[1, 2, 3, 0], [4, 5, 6, 0]])
    nib.freesurfer.write_annot(tmp_path / "lh.annot", halves, colours, ["G_and_S_front", "back"])
    return tmp_path / "lh.annot"


def test_equals_welch_s_test_on_people_however_often_they_came():
    people = frame_of(1)
    members, controls = people[FRONT][60:], people[FRONT][:30]
    welch = stats.ttest_ind(members, controls, equal_var=False)
    percent = 100 * (members.mean() / controls.mean() - 1)
    for visits in (2, 9):
        found = estimates(frame_of(visits))
        expected = [30, percent, welch.statistic, welch.df, welch.pvalue]
        assert_allclose(found.loc["B", FRONT][["people", "percent", "t", "df", "p"]], expected)
        assert found.loc["A", FRONT]["people"] == 30


def test_adjustment_equals_statsmodels():
    people = frame_of(1).query("dx == 'CN' or group == 'B'")
    fit = smf.ols(f"{BACK} ~ group + age + C(sex)", people).fit(cov_type="HC2")
    found = estimates(frame_of(), adjust_for=("age", "sex")).loc["B", BACK]
    assert found["t"] == pytest.approx(fit.tvalues["group[T.B]"])


def test_a_person_counts_in_each_group_with_the_visits_spent_there():
    frame = frame_of().reset_index(drop=True)
    moved = (frame["id"] == 30) & (frame["time"] > 0)
    frame.loc[moved, "group"], frame.loc[moved, FRONT] = "B", [1.0, 2.0]
    found = estimates(frame).loc["B", FRONT]
    assert found["people"] == 31
    assert found["mean"] == pytest.approx((frame_of(1)[FRONT][60:].sum() + 1.5) / 31)


def test_what_cannot_be_estimated_is_said():
    frame = frame_of().assign(**{BACK: 0.1})
    frame[FRONT] -= 2.4
    frame["group"] = frame["group"].mask(frame["id"] == 89, "C")
    result = described(frame)
    assert result.tables["by_stage"].frame["percent"].isna().all()
    assert list(result.figures) == ["t_by_stage"]
    assert f"stage B, where {FRONT} is below controls" in result.findings[0]
    assert "'left_labels'" in result.skipped[0]
    assert result.skipped[1].startswith("4 comparisons")
    with pytest.raises(NotEstimable, match="controls"):
        described(frame.assign(dx="MCI"))


def test_the_thin_half_is_painted_red_where_it_lies(annotation):
    result = described(frame_of(), left_labels=annotation, threshold=8)
    assert not result.skipped
    figure = result.figures["cortex_thickness_by_stage"].figure
    assert render(figure, "png").startswith(b"\x89PNG")
    red = [
        (image[..., 0] - image[..., 2] > 0.2).mean(axis=0)
        for image in (axes.images[0].get_array() for axes in figure.axes[:4])
    ]
    assert not np.any(red[:2])
    lateral, medial = red[2:]
    assert lateral[40:90].min() > 0.3 and not lateral[150:].any()
    assert medial[150:200].min() > 0.3 and not medial[:90].any()


def test_gifti_and_finer_meshes_are_read(tmp_path, halves):
    table = nib.gifti.GiftiLabelTable()
    for key, name in ((7, "L_G.S_front"), (9, "ctx-lh-back")):
        table.labels.append(nib.gifti.GiftiLabel(key))
        table.labels[-1].label = name
    data = nib.gifti.GiftiDataArray(np.resize(7 + 2 * halves, 40962), "NIFTI_INTENT_LABEL")
    nib.save(nib.GiftiImage(labeltable=table, darrays=[data]), tmp_path / "lh.label.gii")
    labels = read_labels(tmp_path / "lh.label.gii")
    assert_allclose(labels.paint({"G&S_front": 0, "back": 1}), halves)


@pytest.mark.filterwarnings("ignore:overflow")
def test_mistakes_are_refused_before_any_fit(tmp_path):
    cohort = cohort_from(frame_of())
    (tmp_path / "text.annot").write_text("not labels")
    nib.freesurfer.write_annot(
        tmp_path / "small.annot", np.zeros(9, int), np.ones((1, 4), int), "a"
    )
    for name in ("text.annot", "small.annot", "absent.gii"):
        with pytest.raises(DataError, match=name):
            Atrophy(left_labels=tmp_path / name).check(cohort)
    with pytest.raises(ConfigError, match="Did you mean 'stable CN'"):
        Atrophy(controls={"transition": "stable cn"}).check(cohort)


def test_the_atlas_is_fetched_only_on_request(monkeypatch, halves):
    calls = []

    def fetch(verbose):
        calls.append(verbose)
        return {"labels": ["G_and_S_front", "other"], "map_left": halves, "map_right": halves}

    monkeypatch.setattr(datasets, "fetch_atlas_surf_destrieux", fetch)
    described(frame_of())
    assert not calls
    result = described(frame_of(), download_destrieux=True)
    assert "cortex_thickness_by_stage" in result.figures
    assert BACK in result.skipped[0]


def test_without_nilearn_only_the_surfaces_are_lost(monkeypatch, annotation):
    monkeypatch.setitem(sys.modules, "nilearn", None)
    result = described(frame_of(), left_labels=annotation)
    assert list(result.figures) == ["percent_by_stage", "t_by_stage"]
    assert "cohortpath[brain]" in result.skipped[0]


def test_a_model_s_own_clusters_are_mapped_with_a_warning_about_its_inputs():
    frame = frame_of()
    frame[FRONT] -= frame["group"] == "B"
    cohort = cohort_from(frame)
    model = cohortpath.preset("gmm-baseline", n_clusters=2, n_starts=3, features=[FRONT])
    fitted = model.fit(cohort.select(features=[FRONT]), seed=0)
    run = ModelRun("mixture", model, fitted, [Fold([], cohort.subjects, fitted, fitted)])
    result = Atrophy().evaluate(Study(cohort, {"mixture": run}), run)
    found = sorted(each[FRONT]["percent"] for each in result.metrics["cluster"].values())
    assert found == pytest.approx([-60, 0], abs=3)
    assert FRONT in result.warnings[0] and BACK not in result.warnings[0]
