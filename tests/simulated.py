"""Simulated tables with a known truth. Features are the columns x0, x1 and so on."""

import numpy as np
import pandas as pd

from cohortpath import Cohort

# The transition matrix of Table 1 in Zhang and others (2024), in thousandths.
_TABLE_ONE = np.array(
    [
        [787, 180, 18, 11, 0, 1, 1, 1, 1, 0],
        [126, 636, 219, 15, 0, 0, 1, 3, 0, 0],
        [16, 136, 623, 213, 0, 2, 4, 5, 1, 0],
        [2, 2, 58, 597, 2, 1, 253, 72, 13, 0],
        [0, 0, 0, 2, 823, 146, 23, 4, 2, 0],
        [0, 0, 0, 1, 58, 753, 111, 74, 3, 0],
        [0, 0, 1, 29, 1, 15, 592, 223, 130, 10],
        [0, 3, 3, 24, 3, 18, 191, 407, 312, 39],
        [0, 0, 0, 2, 0, 0, 20, 41, 740, 197],
        [0, 0, 0, 0, 0, 0, 0, 35, 18, 947],
    ]
)
TABLE_ONE = _TABLE_ONE / _TABLE_ONE.sum(axis=1, keepdims=True)


def features(frame):
    return [name for name in frame if name.startswith("x")]


def read(frame, **options):
    defaults = {
        "subject": "subject",
        "time": "time",
        "modalities": {"tests": features(frame)},
        "covariates": [name for name in ("age", "dose") if name in frame],
    }
    return Cohort.from_frame(frame, **defaults | options)


def schedule(rng, n_subjects, visits=(1, 5), gaps=(1.0,)):
    """Between `visits` rows a subject, with gaps drawn from `gaps`, or uniform if it is None."""
    counts = rng.integers(visits[0], visits[1] + 1, n_subjects)
    subject = np.repeat(np.arange(n_subjects), counts)
    frame = pd.DataFrame({"subject": [f"s{each:06}" for each in subject], "number": subject})
    frame["visit"] = frame.groupby("number").cumcount()
    gap = rng.uniform(0.2, 2.5, len(frame)) if gaps is None else rng.choice(gaps, len(frame))
    frame["gap"] = gap * (frame["visit"] > 0)
    frame["time"] = frame.groupby("number")["gap"].cumsum()
    return frame


def measured(frame, values, rng=None, missing=0.0):
    """`frame` with these values as its features, a share of them blanked at random."""
    if missing:
        values = np.where(rng.random(values.shape) < missing, np.nan, values)
    columns = pd.DataFrame(values, frame.index).add_prefix("x")
    return pd.concat([frame.drop(columns=features(frame)), columns], axis=1)


def walk(frame, rng, initial, matrix):
    """Each row's state. `matrix` is one for all, or one for the interval ending at each row."""
    matrices = np.broadcast_to(matrix, (len(frame), *np.shape(matrix)[-2:]))
    state = np.zeros(len(frame), dtype=int)
    for visit in range(frame["visit"].max() + 1):
        rows = np.flatnonzero(frame["visit"] == visit)
        chances = matrices[rows, state[rows - 1]] if visit else np.array(initial, ndmin=2)
        state[rows] = (chances.cumsum(axis=1)[:, :-1] < rng.random((len(rows), 1))).sum(axis=1)
    return state


def declining(
    n_subjects=60, n_features=3, seed=0, missing=0.0, n_groups=2, apart=4.0, **visits_and_gaps
):
    """Groups that start apart and worsen, each feature in units of its own, with covariates."""
    rng = np.random.default_rng(seed)
    frame = schedule(rng, n_subjects, **visits_and_gaps)
    number, time = frame["number"].to_numpy(), frame["time"].to_numpy()
    frame["group"] = group = number % n_groups
    frame["age"] = rng.normal(72, 5, n_subjects)[number] + time
    frame["dose"] = rng.uniform(0, 3, n_subjects)[number]
    values = rng.normal(0, 0.6, (n_subjects, n_features))[number]
    values += rng.normal(0, 0.6, values.shape) + (apart * group + 0.3 * time)[:, None]
    scale = 10.0 ** (np.arange(n_features) % 3 - 1)
    return measured(frame, (values + 20) * scale, rng, missing)


def graded(frame, n_levels=3):
    """The same table with each feature cut into levels, and the option that declares them."""
    cut = {name: pd.qcut(frame[name], n_levels, labels=False) for name in features(frame)}
    return frame.assign(**cut), {"levels": dict.fromkeys(cut, tuple(range(n_levels)))}


def hidden_chain(seed, n_subjects, matrix, means, offset_sd=0.0, missing=0.0, **visits_and_gaps):
    """A uniform first state, one move a visit, unit noise and normal offsets."""
    rng = np.random.default_rng(seed)
    frame = schedule(rng, n_subjects, **visits_and_gaps)
    frame["state"] = walk(frame, rng, np.full(len(matrix), 1 / len(matrix)), matrix)
    values = np.asarray(means, dtype=float)[frame["state"]]
    values += rng.normal(0, offset_sd, (n_subjects, values.shape[1]))[frame["number"]]
    return measured(frame, values + rng.normal(size=values.shape), rng, missing)


def table_one(seed, shape):
    """The table and the state means, which are 5 apart on a "line" or on a random "walk"."""
    steps = np.random.default_rng([seed, 1]).normal(size=(1 if shape == "line" else 10, 22))
    steps *= 5 / np.linalg.norm(steps, axis=1, keepdims=True)
    means = np.broadcast_to(steps, (10, 22)).cumsum(axis=0)
    return hidden_chain(seed, 1200, TABLE_ONE, means, 0.5, 0.2, visits=(2, 8)), means
