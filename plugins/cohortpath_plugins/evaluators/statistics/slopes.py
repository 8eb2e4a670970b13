"""A line for each group from one mixed model: its tests, trends and contrasts."""

import attrs
import numpy as np
import pandas as pd
from scipy import stats

from cohortpath.arrays import Floats, Ints
from cohortpath.errors import NotEstimable
from cohortpath_plugins.evaluators.statistics.mixed import MixedFit, fit_mixed
from cohortpath_plugins.evaluators.statistics.summaries import FEWEST


@attrs.frozen(eq=False)
class GroupSlopes:
    """What `group_slopes` found.

    Attributes:
        terms: Type III tests of "group", "slope" and "group x slope".
        trends: Each group's slope, with its interval and test.
        contrasts: The difference in slope for each pair of groups, with Tukey's p-value.
        lines: Each group's line and its 95% band, over the middle 90% of its `x`.
        left_out: The groups with too few subjects for a line.
        fit: The mixed model.
    """

    terms: pd.DataFrame
    trends: pd.DataFrame
    contrasts: pd.DataFrame
    lines: pd.DataFrame
    left_out: list[str]
    fit: MixedFit


def group_slopes(
    y: Floats,
    x: Floats,
    group: pd.Categorical,
    subject: Ints,
    adjust: Floats | None = None,
    random_slope: bool = False,
    within: bool = True,
) -> GroupSlopes:
    """Fit `y ~ group * x + adjust + (1 | subject)`, leaving out rows with a missing value.

    A group needs `FEWEST` subjects, who with `within` must each have two rows. `random_slope`
    gives each subject a slope too, provided that there are more than two rows a subject.
    """
    adjust = np.empty((len(y), 0)) if adjust is None else adjust
    known = ~np.isnan(np.column_stack([y, x, adjust])).any(axis=1) & (group.codes >= 0)
    seen = pd.DataFrame({"group": group[known], "subject": subject[known]})
    seen = seen[seen.duplicated()] if within else seen
    sizes = seen.groupby("group", observed=False)["subject"].nunique()
    labels = sizes.index[sizes >= FEWEST].tolist()
    if not labels:
        raise NotEstimable(f"no group has {FEWEST} subjects with repeated measurements")
    codes = group.set_categories(labels).codes
    used = known & (codes >= 0)
    y, x, codes, subject, adjust = (each[used] for each in (y, x, codes, subject, adjust))
    adjust = (adjust - adjust.mean(axis=0))[:, np.ptp(adjust, axis=0) > 0]
    member = np.eye(len(labels))[codes]
    design = np.column_stack([member, member * x[:, None], adjust])
    random_slope &= len(y) > 2 * len(np.unique(subject))
    fit = fit_mixed(y, design, subject, x if random_slope else None)
    levels, slopes = np.split(np.eye(design.shape[1])[: 2 * len(labels)], 2)
    subjects = pd.Series(subject).groupby(codes).nunique().to_numpy()
    return GroupSlopes(
        terms=_terms(fit, levels, slopes),
        trends=pd.DataFrame({"group": labels, "subjects": subjects, **fit.t_tests(slopes)}),
        contrasts=_contrasts(fit, slopes, labels),
        lines=pd.concat(
            _line(fit, levels[code], slopes[code], x[codes == code]).assign(group=label)
            for code, label in enumerate(labels)
        ),
        left_out=sizes.index[sizes < FEWEST].tolist(),
        fit=fit,
    )


def _terms(fit: MixedFit, levels: Floats, slopes: Floats) -> pd.DataFrame:
    hypotheses = {
        "group": levels[1:] - levels[0],
        "slope": slopes.mean(axis=0, keepdims=True),
        "group x slope": slopes[1:] - slopes[0],
    }
    return pd.DataFrame(
        {"term": term, **fit.f_test(rows)} for term, rows in hypotheses.items() if len(rows)
    )


def _contrasts(fit: MixedFit, slopes: Floats, labels: list[str]) -> pd.DataFrame:
    if len(labels) < 2:
        return pd.DataFrame()
    first, second = np.triu_indices(len(labels), 1)
    tests = pd.DataFrame(fit.t_tests(slopes[first] - slopes[second]))
    tukey = stats.studentized_range.sf(np.sqrt(2) * tests["t"].abs(), len(labels), tests["df"])
    # The quadrature bottoms out near 1e-12; Bonferroni's bound is all but exact out there.
    bound = np.minimum(tests["p"] * len(tests), 1)
    pairs = pd.DataFrame({"group": np.take(labels, first), "minus": np.take(labels, second)})
    tests["Tukey p"] = np.where(bound < 1e-8, bound, tukey)
    return pairs.join(tests.drop(columns=["lower", "upper", "p"]))


def _line(fit: MixedFit, level: Floats, slope: Floats, x: Floats) -> pd.DataFrame:
    grid = np.linspace(np.quantile(x, 0.05), np.quantile(x, 0.95), 20)
    tests = fit.t_tests(level + grid[:, None] * slope)
    return pd.DataFrame({"x": grid, **{key: tests[key] for key in ("estimate", "lower", "upper")}})
