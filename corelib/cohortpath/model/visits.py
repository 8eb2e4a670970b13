"""The packed view that parts and engines work on: no outcomes and no padding."""

from collections.abc import Callable, Hashable, Iterable
from functools import cached_property
from typing import Any, TypeVar

import attrs
import numpy as np

from cohortpath.arrays import Array, Bools, Floats, Ints
from cohortpath.model.layout import Layout
from cohortpath.packs import WIDTH

T = TypeVar("T")


@attrs.frozen(eq=False, slots=False, kw_only=True)
class Visits:
    """One row a visit, each subject's rows together and in time order.

    Attributes:
        layout: What the columns are.
        subjects: The identifiers, for error messages.
        offsets: (subjects + 1,) subject i has rows `offsets[i]` to `offsets[i + 1]`.
        time: (visits,) years since the subject's first visit.
        values: (visits, features), scaled as the layout says; NaN is missing.
        censoring: (visits, features): -1 where the truth is at or below the value, 1 at or above.
        state: (visits, measured) readings of the state itself; NaN is missing.
        regressors: (visits, regressors), standardised and never missing.
    """

    layout: Layout
    subjects: Array
    offsets: Ints
    time: Floats
    values: Floats
    censoring: Array
    state: Floats
    regressors: Floats
    _memo: dict[Hashable, Any] = attrs.field(factory=dict, init=False)

    @property
    def n_subjects(self) -> int:
        return len(self.offsets) - 1

    @property
    def n_visits(self) -> int:
        return len(self.time)

    @cached_property
    def counts(self) -> Ints:
        return np.diff(self.offsets)

    @property
    def first(self) -> Ints:
        """Each subject's first row."""
        return self.offsets[:-1]

    @property
    def last(self) -> Ints:
        return self.offsets[1:] - 1

    @cached_property
    def subject(self) -> Ints:
        """Each row's subject."""
        return np.repeat(np.arange(self.n_subjects), self.counts)

    @cached_property
    def later(self) -> Ints:
        """The rows that end an interval: all but each subject's first."""
        return np.delete(np.arange(self.n_visits), self.first)

    @cached_property
    def gap(self) -> Floats:
        """(visits,) years since the previous visit; 0 at a first visit."""
        gap = np.zeros(self.n_visits)
        gap[self.later] = self.time[self.later] - self.time[self.later - 1]
        return gap

    @cached_property
    def observed(self) -> Bools:
        return ~np.isnan(self.values)

    @property
    def readings_seen(self) -> Bools:
        """(visits, measured + features) which cells of `state` and `values` have a value."""
        return np.hstack([~np.isnan(self.state), self.observed])

    @cached_property
    def complete(self) -> bool:
        return bool(self.observed.all())

    def covariates(self, names: Iterable[str]) -> Floats:
        """(visits, regressors) for these covariates."""
        return self.regressors[:, self.layout.positions(names)]

    def interval_covariates(self, names: Iterable[str]) -> Floats:
        """The same for the interval that ends at each row: as it began, with age at its middle."""
        during = self.regressors.copy()
        during[self.later] = self.regressors[self.later - 1]
        during += self.gap[:, None] / 2 * self.layout.ageing
        return during[:, self.layout.positions(names)]

    def by_subject(self, values: Array, axis: int = 0) -> Array:
        """Sum an array with one entry a visit along `axis` over each subject's visits."""
        return np.add.reduceat(values, self.first, axis=axis)

    def remember(self, key: Hashable, compute: Callable[[], T]) -> T:
        """`compute()`, kept with the data so that later iterations reuse it."""
        if key not in self._memo:
            self._memo[key] = compute()
        return self._memo[key]

    def take(self, subjects: Ints, counts: Ints | None = None) -> "Visits":
        """These subjects, repeats allowed, each with their first `counts` visits or with all."""
        if counts is None and len(subjects) and (np.diff(subjects) == 1).all():
            # Consecutive subjects share this view's arrays, so chunks cost no memory.
            offsets = self.offsets[subjects[0] : subjects[-1] + 2]
            return self._rows(slice(offsets[0], offsets[-1]), offsets - offsets[0])
        counts = self.counts[subjects] if counts is None else counts
        offsets = np.concatenate([[0], np.cumsum(counts)])
        rows = np.arange(offsets[-1]) + np.repeat(self.first[subjects] - offsets[:-1], counts)
        return self._rows(rows, offsets)

    def alone(self, rows: Ints) -> "Visits":
        """These rows, each as a subject with one visit."""
        return self._rows(rows, np.arange(len(rows) + 1))

    def ahead(self, rows: Ints, years: Floats) -> "Visits":
        """For each of `rows`, a subject with that visit and then an empty one `years` later."""
        pairs = self._rows(np.repeat(rows, 2), 2 * np.arange(len(rows) + 1))
        pairs.time[1::2] += years
        pairs.regressors[1::2] += years[:, None] * self.layout.ageing
        pairs.values[1::2], pairs.state[1::2], pairs.censoring[1::2] = np.nan, np.nan, 0
        return pairs

    def with_features(self, names: Iterable[str]) -> "Visits":
        """Only these of the emission's features."""
        columns = [self.layout.names.index(name) for name in names]
        features = tuple(self.layout.features[column] for column in columns)
        return attrs.evolve(
            self,
            layout=attrs.evolve(self.layout, features=features),
            values=np.ascontiguousarray(self.values[:, columns]),
            censoring=self.censoring[:, columns],
        )

    def split(self, usual: int, most: int) -> list[Ints]:
        """The subjects in consecutive groups of about `usual` visits or fewer.

        A group with a long history grows, up to `most`, until it can fill a pack's other lanes.
        """
        n_groups = -(-self.n_visits // min(usual, most))
        cuts = np.searchsorted(self.first, np.arange(1, n_groups) * self.n_visits / n_groups)
        groups: list[Ints] = []
        for group in filter(len, np.split(np.arange(self.n_subjects), cuts)):
            counts = self.counts[groups[-1]] if groups else np.zeros(1)
            if counts.sum() < WIDTH * counts.max() and counts.sum() + usual <= most:
                group = np.concatenate([groups.pop(), group])
            groups.append(group)
        return groups

    def _rows(self, rows: Ints | slice, offsets: Ints) -> "Visits":
        names = ("time", "values", "censoring", "state", "regressors")
        return Visits(
            layout=self.layout,
            subjects=self.subjects[self.subject[rows][offsets[:-1]]],
            offsets=offsets,
            **{name: getattr(self, name)[rows] for name in names},
        )


def evenly(total: int, most: int) -> Ints:
    """At most `most` positions spread over `total`, for work that needs only a sample."""
    return np.linspace(0, total - 1, min(total, most)).round().astype(np.int64)


def distinct_rows(array: Array) -> tuple[Ints, Ints]:
    """One example of each distinct row, and each row's position among the examples."""
    if not array.shape[1]:
        return np.zeros(1, dtype=np.int64), np.zeros(len(array), dtype=np.int64)
    packed = np.ascontiguousarray(np.packbits(array, axis=1) if array.dtype == bool else array)
    keys = packed.view(f"V{packed.itemsize * packed.shape[1]}").ravel()
    _, examples, index = np.unique(keys, return_index=True, return_inverse=True)
    return examples, index
