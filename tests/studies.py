"""A small simulated study on disk, and evaluators that misbehave on purpose."""

import os
import signal
import warnings
from contextlib import contextmanager
from pathlib import Path
from typing import ClassVar

import attrs
import numpy as np
import pandas as pd

import cohortpath
from cohortpath.catalogue import registry
from cohortpath.errors import CohortpathWarning, NotEstimable
from cohortpath.figures.style import new_figure
from cohortpath.model.transform import Transform
from cohortpath.parallel import gather
from cohortpath.study.evaluator import Evaluator, Plot, Result, Table

COHORT = """
[cohort]
adapter = "table"
path = "visits.csv"
subject = "id"
time = "years"
diagnosis = "dx"
covariates = ["age"]
modalities = { cognition = ["memory"], biomarker = ["volume"] }
"""
MIXTURE = """
[models.mix]
preset = "gmm-baseline"
n_clusters = 2
n_starts = 3
"""
CHAIN = """
[models.chain]
dynamics = { name = "markov", n_states = 2 }
emission = "gaussian"
engine = { name = "em", n_starts = 2 }
"""
FOLDS = "\n[validation]\nfolds = 2\n"
PROBE = '\n[[evaluators]]\nname = "probe"\n'


def visits(n_subjects=60, seed=0):
    """Even-numbered subjects stay well. The others decline, and half of them reach dementia."""
    rng = np.random.default_rng(seed)
    person, years = np.repeat(np.arange(n_subjects), 3), np.tile([0.0, 1.0, 2.0], n_subjects)
    ill = person % 2
    demented = (person % 4 == 1) & (years > 0)
    return pd.DataFrame(
        {
            "id": [f"P-{number:04}" for number in person],
            "years": years,
            "age": 70 + person % 9 + years,
            "dx": np.select([demented, ill == 1], ["Dementia", "MCI"], "CN"),
            "memory": (-ill * (8 + years) + rng.normal(size=len(ill))).round(3),
            "volume": (10 - ill * (3 + years) + rng.normal(size=len(ill))).round(3),
        }
    )


def write_study(folder, *parts, frame=None):
    """The path of a study file made of `parts`, beside its data."""
    (visits() if frame is None else frame).to_csv(folder / "visits.csv", index=False)
    path = folder / "study.toml"
    path.write_text("".join(parts), encoding="utf-8")
    return path


def outputs(folder):
    """Each published file's content."""
    paths = {path.relative_to(folder).as_posix(): path for path in folder.rglob("*.*")}
    return {
        name: path.read_bytes()
        for name, path in paths.items()
        if not name.startswith(("cache/", "."))
    }


@attrs.frozen(kw_only=True)
class Probe(Evaluator):
    """Reports the held-out likelihood, or does as it is told."""

    title: ClassVar[str] = "Probe"

    act: str = ""
    text: str = "A caption."
    flag: Path | None = None

    def evaluate(self, study, run):
        first = study.cohort.subjects[0]
        if self.act == "crash":
            raise KeyError(f"boom at {first} in {Path(__file__)}")
        if self.act == "refuse":
            raise NotEstimable(f"Subject {first!r} has no events.")
        if self.act == "malformed":
            return Result(tables={"oops": "not a table"})
        if self.act == "die once" and not self.flag.exists():
            self.flag.touch()
            os.kill(os.getpid(), signal.SIGKILL)
        for _ in range(2):
            warnings.warn("Mind the gap.", CohortpathWarning, stacklevel=1)
        score = run.out_of_fold(study.cohort, lambda fold, part: fold.fitted.score(part))
        result = Result(
            findings=[f"Found: {self.text}"],
            metrics={"score": score.mean(), "nothing": np.nan},
            tables={self.text: Table(pd.DataFrame({self.text: [self.text] * 70}), self.text)},
        )
        if self.act == "leak":
            result.findings.append(f"The worst is {first}.")
            result.metrics[first] = 1
            result.tables["people"] = Table(score.to_dataframe("score").reset_index(), "Each one.")
        if self.act == "draw":
            figure, axes = new_figure()
            axes[0, 0].plot([0, 1], [0, 1])
            result.figures[self.text] = Plot(figure, self.text)
        return result


@attrs.frozen(kw_only=True)
class Spread(Evaluator):
    """Hands work to the study's executor, as a bootstrap does."""

    refits: ClassVar[bool] = True

    def evaluate(self, study, run):
        return Result(metrics={"sizes": gather(study.executor, _size, study, [1, 2, 3])})

    def compare(self, study):
        return Result(findings=[f"There are {len(study.models)} models."])


def _size(study, times):
    warnings.warn("From a refit.", CohortpathWarning, stacklevel=1)
    return len(study.cohort) * times


@attrs.frozen
class Unchanged(Transform):
    """A model's part that no worker could import."""

    def apply(self, learned, cohort):
        return cohort


@contextmanager
def probes():
    before = dict(registry.registered)
    cohortpath.register("probe", Probe)
    cohortpath.register("spread", Spread)
    cohortpath.register("unchanged", Unchanged)
    try:
        yield
    finally:
        registry.registered.clear()
        registry.registered.update(before)
