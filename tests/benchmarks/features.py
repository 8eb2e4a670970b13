"""Every feature through Python and the command line, on small and large simulated cohorts."""

import subprocess
import sys
import tempfile
import warnings
from pathlib import Path

import cohorts
from timing import heading, median_seconds, row, seconds, shown

import cohortpath
from cohortpath.catalogue import registry
from cohortpath.figures.style import render

COMMAND = Path(sys.executable).with_name("cohortpath")
SMALL, LARGE = {"n_subjects": 700, "n_visits": 4}, {"n_subjects": 4000, "n_visits": 6}
MESSY = {"missing": 0.3, "real_dates": True}
CASES = {
    "700 x 4, tidy": SMALL,
    "700 x 4, messy": SMALL | MESSY,
    "4,000 x 6, tidy": LARGE,
    "4,000 x 6, messy": LARGE | MESSY,
}
MODELS = {
    "mtm": lambda: cohortpath.preset("mtm", states=["x0", "x1"]),
    "personalized-hmm": lambda: cohortpath.preset("personalized-hmm", n_states=6),
    "HMM, full covariance, continuous time": lambda: cohortpath.Model(
        dynamics={"name": "continuous-markov", "n_states": 6},
        emission={"name": "gaussian", "covariance": "full"},
        engine={"name": "em", "n_starts": 2, "tol": 1e-4},
    ),
    "gmm-baseline": lambda: cohortpath.preset("gmm-baseline"),
    "latent-course": lambda: cohortpath.preset("latent-course", covariates=["age"]),
}
STUDY_MODEL = "preset = 'personalized-hmm'\nn_states = 4\nn_starts = 2"


def command(*arguments):
    return lambda: subprocess.run([COMMAND, *map(str, arguments)], check=True, capture_output=True)


def data_times(frame, folder):
    options, table, stored = cohorts.options(frame), folder / "visits.csv", folder / "cohort.nc"
    frame.to_csv(table, index=False)
    cohort = cohortpath.read("table", table, **options)
    yield "read a table", median_seconds(lambda: cohortpath.read("table", table, **options))
    yield "save a cohort", median_seconds(lambda: cohort.save(stored))
    yield "load a cohort", median_seconds(lambda: cohortpath.Cohort.load(stored))
    for entry in registry.entries("transform"):
        step = registry.build("transform", entry.name)
        yield (
            f"transform {entry.name}",
            median_seconds(lambda s=step: s.apply(s.fit(cohort), cohort), 1),
        )


def model_times(name, cohort, folder):
    model, fits, path = MODELS[name](), [], folder / "model.json"
    model.fit(cohort.select(cohort.subjects[:100]))
    yield f"{name}: fit", seconds(lambda: fits.append(model.fit(cohort)))
    yield f"{name}: calibrate", seconds(lambda: fits.append(fits[0].calibrate(cohort)))
    fitted = fits[1]
    for work, call in {
        "score": lambda: fitted.score(cohort),
        "predict": lambda: fitted.predict(cohort),
        "forecast": lambda: fitted.forecast(cohort, [1, 2, 5]),
        "risk": lambda: fitted.risk(cohort, [1, 3, 5], at=0),
        "save and load": lambda: (fitted.save(path), cohortpath.load(path)),
    }.items():
        yield f"{name}: {work}", median_seconds(call, 1)


def study_times(frame, folder):
    study_file, out = folder / "study.toml", folder / "out"
    study_file.write_text(cohorts.study_text(frame, "visits.csv", STUDY_MODEL))
    yield (
        "`cohortpath run`, HMM, 5 folds, every default evaluator",
        seconds(command("run", study_file, "--out", out)),
    )
    yield (
        "`cohortpath run` again, with the fits kept",
        seconds(command("run", study_file, "--out", out)),
    )
    columns = [
        "--option",
        "subject='id'",
        "--option",
        "time='years'",
        "--option",
        "covariates=['age']",
    ]
    columns += ["--option", f"modalities={{all={cohorts.features(9)}}}"]
    yield (
        "`cohortpath inspect`",
        seconds(command("inspect", "table", folder / "visits.csv", *columns)),
    )
    predict = "predict", out / "models" / "model.json", "table", folder / "visits.csv"
    yield (
        "`cohortpath predict`",
        seconds(command(*predict, *columns, "--out", folder / "predicted.csv")),
    )
    study_file.write_text(cohorts.study_text(frame, "visits.csv", STUDY_MODEL, evaluators=[]))
    found = []
    yield (
        "`cohortpath.run` to a report, fits kept, no evaluators",
        seconds(lambda: found.append(cohortpath.run(study_file, out, jobs=1))),
    )
    study = found[0].study
    for entry in registry.entries("evaluator"):
        options = {"bootstrap": {"replicates": 20}, "atrophy": {"features": ["x0", "x1"]}}
        evaluator = registry.build("evaluator", entry.name, **options.get(entry.name, {}))

        def evaluate(evaluator=evaluator):
            for plot in evaluator.evaluate(study, study.models["model"]).figures.values():
                render(plot.figure, "svg"), render(plot.figure, "png")

        yield f"evaluator {entry.name}, with its figures", seconds(evaluate)


def start_up():
    heading("Start-up", "Command", "Time")
    xarray = [sys.executable, "-c", "import xarray"]
    row('`python -c "import xarray"`', shown(median_seconds(lambda: subprocess.run(xarray), 5)))
    for arguments in (["--help"], ["plugins", "list"]):
        row(f"`cohortpath {' '.join(arguments)}`", shown(median_seconds(command(*arguments), 5)))
    with tempfile.TemporaryDirectory() as folder:
        row("`cohortpath demo`", shown(seconds(command("demo", "--out", folder))))


def main():
    warnings.simplefilter("ignore", cohortpath.CohortpathWarning)
    times = {}
    for seed, shape in enumerate(CASES.values(), 71):
        frame = cohorts.table(**shape, n_features=9, seed=seed)
        cohort = cohortpath.Cohort.from_frame(frame, **cohorts.options(frame))
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            fits = (model_times(each, cohort, folder) for each in MODELS)
            for source in (data_times(frame, folder), *fits, study_times(frame, folder)):
                for work, taken in source:
                    times.setdefault(work, []).append(shown(taken))
    heading("Every feature (subjects x visits, 9 features)", "Work", *CASES)
    for work, cells in times.items():
        row(work, *cells)
