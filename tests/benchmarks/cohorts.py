"""Simulated cohorts of any size, with everything that an evaluator can ask for."""

import numpy as np
import pandas as pd

import cohortpath


def table(n_subjects, n_visits=5, n_features=22, missing=0.0, real_dates=False, seed=0):
    """People who decline at their own rates. `n_visits` is one number, or one a subject."""
    rng = np.random.default_rng(seed)
    counts = np.broadcast_to(n_visits, n_subjects)
    subject = np.repeat(np.arange(n_subjects), counts)
    visit = np.arange(len(subject)) - np.repeat(np.cumsum(counts) - counts, counts)
    spacing = np.minimum(1, 10 / counts)[subject]
    years = spacing * (visit + real_dates * rng.uniform(-0.4, 0.4, len(visit)) * (visit > 0))
    level, rate = rng.normal(size=n_subjects), rng.gamma(1.5, 0.12, n_subjects)
    severity = level[subject] + rate[subject] * years
    values = severity[:, None] * rng.uniform(0.5, 2, n_features)
    values += rng.normal(0, 0.5, (n_subjects, n_features))[subject] + rng.normal(size=values.shape)
    values[rng.random(values.shape) < missing] = np.nan
    onset, end = (1.8 - level) / rate, years[np.cumsum(counts) - 1]
    frame = pd.DataFrame(values.round(4), columns=features(n_features))
    return frame.assign(
        id=subject,
        years=years.round(4),
        age=(rng.normal(72, 6, n_subjects)[subject] + years).round(2),
        dx=np.array(["CN", "MCI", "Dementia"])[np.digitize(severity, [0.6, 1.8])],
        event=(onset <= end)[subject] * 1,
        event_years=np.clip(onset, 0, end)[subject].round(4),
    )


def features(count):
    return [f"x{number}" for number in range(count)]


def options(frame):
    names = [name for name in frame if name.startswith("x")]
    return {
        "subject": "id",
        "time": "years",
        "modalities": {"biomarker": names[:2], "cognition": names[2:]},
        "covariates": ["age"],
        "diagnosis": "dx",
        "event": "event",
        "event_time": "event_years",
    }


def cohort(*shape, **kind):
    frame = table(*shape, **kind)
    return cohortpath.Cohort.from_frame(frame, **options(frame))


def study_text(frame, data, model, evaluators=None, folds=5):
    """A study of one model, and `evaluators`, as TOML. With none given, the default ones run."""
    given = options(frame)
    lines = [] if evaluators is None else [f"evaluators = [{', '.join(evaluators)}]"]
    lines += ["[cohort]", "adapter = 'table'", f"path = '{data}'"]
    lines += [f"{key} = {value!r}" for key, value in given.items() if key != "modalities"]
    lines += [f"modalities.{name} = {own}" for name, own in given["modalities"].items()]
    return "\n".join([*lines, "[validation]", f"folds = {folds}", "[models.model]", model, ""])
