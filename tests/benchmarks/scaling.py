"""Time and memory against size. Each case runs in a process of its own, for its peak memory."""

import multiprocessing
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import cohorts
import numpy as np
from timing import heading, median_seconds, row, seconds, shown

import cohortpath

SIZES = 2000, 20_000, 200_000
# A fixed number of iterations, so that every size does the same work for each subject.
EFFORT = {"n_starts": 2, "max_iter": 5, "tol": 0}
PRESETS = {
    "mtm": {"states": ["x0", "x1"]},
    "personalized-hmm": {},
    "latent-course": {"n_clusters": 1, "covariates": ["age"]},
}
# The default ones, with 100 bootstrap replicates where they would have 1,000.
EVALUATORS = [repr(name) for name in ("trajectories", "states", "profiles", "trends", "survival")]
EVALUATORS += ["'robustness'"] + [
    f"{{name = '{name}', replicates = 100}}"
    for name in ("prognosis", "forecast", "risk", "enrichment")
]


def measured(work, *arguments):
    """Seconds, and the process's peak gigabytes."""
    taken = work(*arguments)
    peak = next(
        line for line in Path("/proc/self/status").read_text().splitlines() if "VmHWM" in line
    )
    return taken, int(peak.split()[1]) / 1e6


def apart(work, *arguments):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(measured, work, *arguments).result()


def fit(preset, folder):
    cohort, model = (
        cohortpath.Cohort.load(folder / "cohort.nc"),
        cohortpath.preset(preset, **PRESETS[preset], **EFFORT),
    )
    model.fit(cohort.select(cohort.subjects[:60]))
    return seconds(lambda: model.fit(cohort))


def study(folder):
    return seconds(lambda: cohortpath.run(folder / "study.toml", jobs=1))


def long_history():
    heading(
        "One subject with 500 visits among 2,000 with 5 (5% more visits)",
        "Fit",
        "Without",
        "With",
        "Ratio",
    )
    plain, long = (
        cohorts.cohort(2000, np.r_[first, [5] * 1999], missing=0.1) for first in (5, 500)
    )
    for preset, options in PRESETS.items():
        model = cohortpath.preset(preset, **options, **EFFORT)
        without, both = (
            median_seconds(lambda c=cohort, m=model: m.fit(c)) for cohort in (plain, long)
        )
        row(preset, shown(without), shown(both), f"{both / without:.2f}")


def main():
    found = {}
    for n_subjects in SIZES:
        with tempfile.TemporaryDirectory() as name:
            folder, frame = Path(name), cohorts.table(n_subjects, missing=0.1, seed=n_subjects)
            frame.to_csv(folder / "visits.csv", index=False)
            cohortpath.Cohort.from_frame(frame, **cohorts.options(frame)).save(folder / "cohort.nc")
            model = "preset = 'personalized-hmm'\nn_states = 4\nn_starts = 1\nmax_iter = 5\ntol = 0"
            (folder / "study.toml").write_text(
                cohorts.study_text(frame, "visits.csv", model, EVALUATORS, folds=2)
            )
            for preset in PRESETS:
                found.setdefault(f"{preset}: fit", []).append(apart(fit, preset, folder))
            found.setdefault("A study, from reading to report, on one core", []).append(
                apart(study, folder)
            )
    heading(
        "Size (5 visits, 22 features, 10% missing)",
        "Work",
        *(f"{size:,} subjects" for size in SIZES),
    )
    for work, cells in found.items():
        row(work, *(f"{shown(taken)}, {peak:.2f} GB" for taken, peak in cells))
    long_history()
