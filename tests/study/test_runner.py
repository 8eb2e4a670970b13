import json
import re
from hashlib import sha256

import numpy as np
import pandas as pd
import pytest

import cohortpath
from cohortpath.errors import ConfigError, StorageError
from studies import CHAIN, COHORT, FOLDS, MIXTURE, PROBE, outputs, visits, write_study

pytestmark = pytest.mark.usefixtures("with_probes")

NASTY = "=<script>alert(1)</script>/../$x$"
EXTERNAL = COHORT.replace("[cohort]", '[external."../other"]').replace("visits.csv", "other.csv")
EXTERNAL = EXTERNAL.replace(', biomarker = ["volume"]', "")
ACTS = "".join(f'{PROBE}act = "{act}"\n' for act in ("crash", "refuse", "malformed", "leak"))


@pytest.fixture(scope="module")
def results(tmp_path_factory, with_probes):
    folder = tmp_path_factory.mktemp("private-folder")
    visits(20, seed=1).replace("P-", "X-", regex=True).to_csv(folder / "other.csv", index=False)
    path = write_study(
        folder,
        f"title = {json.dumps(NASTY)}\n",
        COHORT + EXTERNAL + MIXTURE,
        CHAIN.replace("chain", json.dumps(NASTY)),
        FOLDS + ACTS,
        f'{PROBE}act = "draw"\ntext = {json.dumps(NASTY)}\n',
    )
    return cohortpath.run(path, jobs=1)


def test_the_outputs_are_where_the_manual_says(results):
    assert results.folder.parts[-2:] == ("results", "study")
    names = set(outputs(results.folder))
    safe = "script-alert-1-script-x"
    assert names >= {
        *("report.html", "metrics.json", "provenance.json", "tables/cohort-flow.csv"),
        *("models/mix.json", "predictions/mix.csv", "predictions/mix-other.csv"),
        *(f"predictions/{safe}-visits.csv", f"models/{safe}.json"),
        *(f"figures/probe-5-mix-{safe}.svg", f"figures/probe-5-mix-{safe}.png"),
    }
    assert all(re.fullmatch(r"(\w+/)?[\w-]+\.\w+", name) for name in names)
    assert len(list(results.folder.parent.iterdir())) == 1


def test_predictions_come_from_a_fit_that_never_saw_the_subject(results):
    table = pd.read_csv(results.folder / "predictions/mix.csv", index_col="subject")
    cohort, run = results.study.cohort, results.study.models["mix"]
    assert table.index.tolist() == cohort.subjects
    held_out = table[table["fold"] == 1]
    alone = run.model.fit(cohort.select(table.index[table["fold"] != 1]), seed=0)
    score = alone.score(cohort.select(held_out.index))
    np.testing.assert_allclose(held_out["log_likelihood"], score)
    assert table["matched_cluster"].tolist() == ["A", "B"] * 30
    assert results.metrics["models"]["mix"]["held_out_log_likelihood"] == pytest.approx(
        results.metrics["evaluators"]["probe-5"]["mix"]["score"]
    )


def test_each_visit_gets_its_state(results):
    table = next(each.visits for each in results.predictions if each.model == NASTY)
    truth = visits()
    assert table["subject"].tolist() == truth["id"].tolist()
    assert table["time"].tolist() == truth["years"].tolist()
    assert table["matched_state"].tolist() == (truth["dx"] != "CN").astype(int).tolist()
    np.testing.assert_allclose(table.filter(like="state_probability").sum(axis=1), 1)


def test_the_saved_model_is_the_full_fit_and_gives_risks(results):
    saved, cohort = cohortpath.load(results.folder / "models/mix.json"), results.study.cohort
    direct = results.study.models["mix"].model.fit(cohort, seed=0)
    np.testing.assert_allclose(saved.score(cohort), direct.score(cohort))
    risk = saved.risk(cohort, horizons=[2], at=0).values[:, 0]
    assert risk[1::2].mean() > risk[::2].mean()


def test_a_failing_evaluator_says_why_and_costs_nothing_else(results):
    assert "KeyError: &#39;boom at" in results.html
    assert "boom at [identifier] in studies.py" in results.section("probe", "mix").crash
    assert "Subject [identifier] has no events." in results.html
    assert results.section("probe-3", "mix").crash.startswith("AttributeError")
    assert results.section("probe-5", "mix").metrics["nothing"] is None
    assert len(results.metrics["failed"]) == 4
    assert "probe failed on mix" in repr(results)


def test_a_warning_reaches_the_report_once(results):
    assert results.html.count("Mind the gap.") == 1
    assert results.html.count("On ../other: The cohort lacks volume.") == 1


def test_only_predictions_name_subjects_and_nothing_names_this_machine(results):
    for name, content in outputs(results.folder).items():
        assert bool(re.search(rb"[PX]-00\d\d", content)) == name.startswith("predictions/"), name
        assert b"private-folder" not in content, name


def test_users_text_stays_text_and_the_report_needs_no_network(results):
    assert "<script" not in results.html
    assert "<h1>=&lt;script&gt;alert(1)" in results.html
    assert not re.search(r'(src|href)="(?!#|data:)|@import|url\(', results.html)
    table = results.folder / "tables/probe-5-mix-script-alert-1-script-x.csv"
    assert table.read_text().splitlines() == [f"'{NASTY}"] * 71
    assert f"All 70 rows and 1 columns are in tables/{table.name}" in results.html
    assert "<script" not in results._repr_html_()


def test_provenance_has_the_defaults_and_the_hash_of_the_data(results):
    provenance = json.loads((results.folder / "provenance.json").read_text())
    data = (results.folder.parent.parent / "visits.csv").read_bytes()
    assert provenance["inputs"]["cohort"][0]["sha256"] == sha256(data).hexdigest()
    assert provenance["study"]["validation"] == {"folds": 2, "split": "random"}
    assert provenance["versions"]["numpy"] == np.__version__
    assert data.decode() == visits().to_csv(index=False)


def test_a_held_out_subjects_outcome_cannot_change_their_prediction(tmp_path):
    options = "relabel = true\ntrain_on = { age = { above = 70.5 } }\n"
    folds = FOLDS + 'split = "file-order"\n'
    original = visits().sample(frac=1, random_state=0)
    held_out = original["id"].unique()[::2]
    opposite = np.where(original["dx"] == "CN", "Dementia", "CN")
    changed = original.assign(dx=original["dx"].mask(original["id"].isin(held_out), opposite))
    tables = []
    for frame in (original, changed):
        path = write_study(
            tmp_path, "evaluators = []", COHORT, MIXTURE, options, folds, frame=frame
        )
        table = cohortpath.run(path, jobs=1).predictions[0].subjects
        tables.append(table[table["fold"] == 0].drop(columns="matched_cluster"))
    assert tables[0]["subject"].tolist() == list(held_out)
    pd.testing.assert_frame_equal(*tables)


def test_folds_are_matched_at_the_full_fits_size(tmp_path):
    select = 'select = { n_clusters = [1, 2, 3], by = "bic" }'
    model = MIXTURE.replace("n_clusters = 2", select)
    results = cohortpath.run(write_study(tmp_path, "evaluators = []", COHORT, model, FOLDS), jobs=1)
    run, cohort = results.study.models["mix"], results.study.cohort
    assert run.fitted.size == {"n_clusters": 2}
    for fold in run.folds:
        assert sorted(fold.train + fold.test) == cohort.subjects
        ours, full = (each.predict(cohort) for each in (fold.matched, run.fitted))
        assert (ours["cluster"].values == full["cluster"].values).all()
    assert len(pd.read_csv(results.folder / "tables/models-mix-selection.csv")) == 3


def test_the_report_says_when_a_model_reads_outcomes(tmp_path):
    model = CHAIN.replace('"gaussian"', '"categorical"\nfeatures = ["diagnosis"]')
    seen = 'as_features = ["diagnosis"]\n'
    subgroup = 'train_on = { diagnosis = ["MCI"] }\n'
    path = write_study(tmp_path, "evaluators = []", COHORT, seen, model, subgroup, FOLDS)
    results = cohortpath.run(path, jobs=1)
    assert "not label-free" in results.html
    assert "retrospective" in results.html
    assert results.metrics["models"]["chain"]["n_subjects"] == 30
    assert len(results.predictions[0].subjects) == 60


def test_a_model_that_keeps_participants_rows_is_not_saved(tmp_path):
    model = """
    [models.near]
    dynamics = { name = "nearest-neighbours", states = ["volume"] }
    emission = "nearest-neighbours"
    engine = { name = "hard-em", n_starts = 1 }
    """
    results = cohortpath.run(write_study(tmp_path, "evaluators = []", COHORT, model, FOLDS), jobs=1)
    assert "No model file was written" in results.html
    assert not (results.folder / "models").exists()
    assert len(results.predictions[0].subjects) == 60


def test_a_foreign_report_is_noticed_before_any_fitting(tmp_path):
    path = write_study(tmp_path, COHORT, MIXTURE, FOLDS, PROBE)
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(StorageError, match=r"report\.html"):
        cohortpath.run(path, out=tmp_path, jobs=1)
    assert (tmp_path / "report.html").read_text() == "mine"
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize("options", [{"jobs": 0}, {"jobs": 2, "client": object()}])
def test_impossible_workers_are_refused(tmp_path, options):
    with pytest.raises(ConfigError, match="jobs"):
        cohortpath.run(write_study(tmp_path, COHORT, MIXTURE), **options)
