"""Which of a cohort's features an analysis shows when the user names none."""

from collections.abc import Iterable

import numpy as np

from cohortpath.cohort.cohort import Cohort
from cohortpath.cohort.groups import column
from cohortpath.errors import ConfigError, NotEstimable, suggest

_SCALES = ("mmse", "moca", "adas13", "adni_mem")
# The order of the amyloid cascade, each step with its usual measures.
_CASCADE = (
    ("amyloid", "abeta"),
    ("gm", "hippocampus", "entorhinal"),
    ("adni_mem", "adas13", "mmse", "moca"),
)


def find(names: Iterable[str], *wanted: str) -> str | None:
    """The first of `wanted` that is among `names`, whatever its case there."""
    spelt = {name.casefold(): name for name in names}
    return next((spelt[name] for name in wanted if name in spelt), None)


def require(cohort: Cohort, option: str, names: Iterable[str], numeric: bool = False) -> None:
    """Refuse an option that names something other than a feature or a covariate."""
    known = levels_of(cohort)
    for name in names:
        if name not in known:
            raise ConfigError(
                f"{option}: the cohort has no feature or covariate {name!r}. {suggest(name, known)}"
            )
        if numeric and known[name]:
            raise ConfigError(f"{option}: {name!r} is categorical, and a number is needed.")


def levels_of(cohort: Cohort) -> dict[str, tuple[str, ...]]:
    """Every covariate and feature, with its levels if it is categorical."""
    return cohort.covariates | {name: each.levels for name, each in cohort.features.items()}


def label(cohort: Cohort, name: str) -> str:
    """A feature's name with its unit, for an axis."""
    unit = cohort.features[name].unit if name in cohort.features else ""
    return f"{name} ({unit})" if unit else name


def followed(cohort: Cohort) -> list[str]:
    """The numeric features that vary and that someone has twice, the most measured first."""
    counts = {}
    for name, feature in cohort.features.items():
        values = column(cohort, name)
        known = ~np.isnan(values)
        repeats = (np.diff(cohort.rows.subject[known]) == 0).sum()
        if repeats and not feature.levels and np.ptp(values[known]):
            counts[name] = repeats
    return sorted(counts, key=lambda name: (-counts[name], name))


def scale(cohort: Cohort) -> str:
    """The measure of decline: a usual clinical scale, else a cognition feature, else any."""
    names = followed(cohort)
    if not names:
        raise NotEstimable("No numeric feature was measured twice in anyone.")
    return find(names, *_SCALES) or next(iter(_cognition(cohort, names) + names))


def cascade(cohort: Cohort, preferred: Iterable[str] = ()) -> list[str]:
    """Up to three features, from pathology to symptoms; the `preferred` ones where possible."""
    names, preferred = followed(cohort), set(preferred)
    favoured = [name for name in names if name in preferred]
    steps = [find(favoured, *usual) or find(names, *usual) for usual in _CASCADE]
    spare = [name for name in dict.fromkeys(favoured + names) if name not in steps]
    cognition = _cognition(cohort, spare)
    spare.sort(key=lambda name: (name not in preferred, name in cognition))
    if steps[2] is None and spare:
        steps[2] = spare.pop(spare.index((cognition or spare)[0]))
    for position in (1, 0):
        steps[position] = steps[position] or (spare.pop(0) if spare else None)
    return [name for name in steps if name]


def _cognition(cohort: Cohort, names: list[str]) -> list[str]:
    return [name for name in names if cohort.features[name].modality.casefold() == "cognition"]
