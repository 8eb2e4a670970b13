"""A clinic's log, with one row for each count made at a visit."""

import attrs
import numpy as np
import pandas as pd

import cohortpath

_COLUMNS = ["person", "date", "task", "count"]
# The simulator's mean count in each of its three stages.
_RATES = {"intrusions": [1, 4, 9], "repetitions": [0.5, 2, 6], "omissions": [2, 7, 15]}


@attrs.frozen(kw_only=True)
class Tally(cohortpath.Adapter):
    """A CSV file with the columns person, date, task and count. Each task becomes a feature.

    Attributes:
        modality: The name of the features' modality.
    """

    modality: str = "cognition"

    def read(self, path):
        try:
            log = pd.read_csv(path, dtype=str, keep_default_na=False)
        except ValueError as error:
            raise cohortpath.DataError(f"{path.name} is not a CSV file: {error}") from None
        if absent := [column for column in _COLUMNS if column not in log]:
            raise cohortpath.DataError(f"{path.name} lacks the columns {', '.join(absent)}.")
        task = log["task"].str.strip()
        if (task == "").any():
            raise cohortpath.DataError(f"{path.name}: row {task.eq('').argmax() + 2} has no task.")
        # Still one row a count: `from_frame` merges a visit's rows, and refuses any that conflict.
        counts = {name: log["count"].where(task == name) for name in sorted(set(task))}
        cohort = cohortpath.Cohort.from_frame(
            log[["person", "date"]].assign(**counts),
            subject="person",
            time="date",
            modalities={self.modality: list(counts)},
            ranges=dict.fromkeys(counts, (0, np.inf)),
            directions=dict.fromkeys(counts, "higher-is-worse"),
        )
        return attrs.evolve(cohort, synthetic="SYNTHETIC" in log)

    def simulate(self, path, n_subjects, seed):
        rng = np.random.default_rng(seed)
        days = np.cumsum(rng.integers(300, 450, (n_subjects, 5)), axis=1)
        moves = np.cumsum(rng.random(days.shape) < 0.2, axis=1)
        stage = np.minimum(rng.integers(0, 2, (n_subjects, 1)) + moves, 2).ravel()
        visits = pd.DataFrame(
            {
                "person": np.repeat([f"P{number:05}" for number in range(n_subjects)], 5),
                "date": np.datetime64("2015-01-01") + days.ravel(),
                **{task: rng.poisson(np.take(rates, stage)) for task, rates in _RATES.items()},
            }
        )
        log = visits.melt(["person", "date"], var_name="task", value_name="count")
        log[rng.random(len(log)) > 0.1].assign(SYNTHETIC=1).to_csv(path, index=False)
