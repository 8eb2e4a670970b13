"""Comparing groups on one value a subject: a Table 1, and rank tests."""

from collections.abc import Mapping

import attrs
import numpy as np
import pandas as pd
from scipy import stats

from cohortpath.arrays import Floats
from cohortpath.errors import NotEstimable
from cohortpath_plugins.evaluators.statistics.contingency import chi_square, cross_counts

# A mean or a curve from fewer subjects comes close to showing one person's data.
FEWEST = 5
_MOST_LEVELS_SHOWN = 8


@attrs.frozen(eq=False)
class Sample:
    """One variable's values, none missing and one a subject, with each subject's group.

    A variable with `levels` is categorical, and its values are their codes.
    """

    values: Floats
    group: pd.Categorical
    levels: tuple[str, ...] = ()

    def by_group(self) -> dict[str, Floats]:
        """The values of each group that has `FEWEST` subjects."""
        codes = self.group.codes
        parts = {
            name: self.values[codes == code] for code, name in enumerate(self.group.categories)
        }
        return {name: part for name, part in parts.items() if len(part) >= FEWEST}

    def comparable(self) -> dict[str, Floats]:
        """`by_group`, if there is anything to test."""
        parts = self.by_group()
        if len(parts) < 2:
            raise NotEstimable(f"fewer than two groups have {FEWEST} values")
        if not any(np.ptp(part) for part in parts.values()):
            raise NotEstimable("it does not vary within any group")
        return parts


def table_one(samples: Mapping[str, Sample]) -> tuple[pd.DataFrame, dict[str, str]]:
    """Mean (SD) with ANOVA, or count (%) with chi-square; and why any variable has no test."""
    lines, untested = [], {}
    for name, sample in samples.items():
        blank = dict.fromkeys(sample.group.categories, "")
        head: dict[str, object] = {"variable": name, "subjects": len(sample.values), **blank}
        parts = sample.by_group()
        if not sample.levels:
            head |= dict.fromkeys(blank, f"n < {FEWEST}")
            head |= {group: _mean_and_sd(part) for group, part in parts.items()}
        try:
            head |= _omnibus(sample)
        except NotEstimable as reason:
            head |= {"test": "not estimable"}
            untested[name] = str(reason)
        lines.append(head)
        shown = sample.levels if len(sample.levels) <= _MOST_LEVELS_SHOWN else ()
        for code, level in enumerate(shown):
            cells = {group: _count_and_share(part == code) for group, part in parts.items()}
            line = {"variable": f"{name} = {level}", "subjects": int((sample.values == code).sum())}
            lines.append(line | dict.fromkeys(blank, f"n < {FEWEST}") | cells | {"test": ""})
    return pd.DataFrame(lines), untested


def rank_tests(samples: Mapping[str, Sample]) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Kruskal-Wallis for each numeric variable, then Nemenyi's pairs for those that differ.

    `q` is the Benjamini-Hochberg p-value: over the variables in the first table, and over one
    variable's pairs in the second. Variables that `table_one` cannot test are left out.
    """
    tested = {}
    for name, sample in samples.items():
        try:
            if not sample.levels:
                tested[name] = sample.comparable()
        except NotEstimable:
            continue
    if not tested:
        raise NotEstimable(f"no numeric variable has {FEWEST} values in each of two groups")
    overall = pd.DataFrame(
        [(name, len(parts) - 1, *stats.kruskal(*parts.values())) for name, parts in tested.items()],
        columns=["variable", "df", "H", "p"],
    )
    overall["q"] = stats.false_discovery_control(overall["p"])
    pairs = [_nemenyi(name, tested[name]) for name in overall["variable"][overall["q"] < 0.05]]
    return overall, pd.concat(pairs, ignore_index=True) if pairs else pd.DataFrame()


def _nemenyi(name: str, parts: dict[str, Floats]) -> pd.DataFrame:
    # It brings seaborn with it, which takes a second to import.
    from scikit_posthocs import posthoc_nemenyi

    codes = np.repeat(np.arange(len(parts)), [len(part) for part in parts.values()])
    long = pd.DataFrame({"value": np.concatenate(list(parts.values())), "group": codes})
    first, second = np.triu_indices(len(parts), 1)
    p = posthoc_nemenyi(long, "value", "group", sort=False).to_numpy()[first, second]
    names = np.array(list(parts), dtype=object)
    columns = {"variable": name, "group": names[first], "against": names[second]}
    return pd.DataFrame(columns | {"p": p, "q": stats.false_discovery_control(p)})


def _omnibus(sample: Sample) -> dict[str, object]:
    if sample.levels:
        coded = pd.Categorical.from_codes(sample.values.astype(int), sample.levels)
        test = chi_square(cross_counts(sample.group, coded))
        name = "chi-square (sparse)" if test["sparse_cells"] > 0.2 else "chi-square"
        return {"test": name, "statistic": test["chi_square"], "p": test["p"]}
    statistic, p = stats.f_oneway(*sample.comparable().values())
    return {"test": "ANOVA", "statistic": statistic, "p": p}


def _mean_and_sd(values: Floats) -> str:
    mean, sd = values.mean(), values.std(ddof=1)
    decimals = int(np.clip(1 - np.floor(np.log10(sd or abs(mean) or 1)), 0, 12))
    return f"{mean:,.{decimals}f} ({sd:,.{decimals}f})"


def _count_and_share(flags: Floats) -> str:
    return f"{flags.sum():,} ({flags.mean():.0%})"
