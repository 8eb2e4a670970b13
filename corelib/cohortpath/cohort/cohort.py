"""The cohort: subjects x visits x features, with outcomes beside them."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from os import PathLike
from typing import Any

import attrs
import numpy as np
import pandas as pd
import xarray as xr
from pandas.api.types import is_list_like

from cohortpath.arrays import Array, Floats
from cohortpath.cohort import dataset
from cohortpath.cohort.audit import Audit
from cohortpath.cohort.dataset import Rows
from cohortpath.cohort.feature import Feature
from cohortpath.errors import DataError, listing, suggest

DIAGNOSES = ("CN", "MCI", "Dementia")
# Times are differences of floats: 70.3 - 65.3 must count as year 5.
TIME_TOLERANCE = 1e-9


@attrs.frozen(eq=False, repr=False, slots=False)
class Cohort:
    """People measured at visits. Every method returns a new cohort.

    Attributes:
        audit: What was read, and what was left out and why.
        synthetic: Whether the data are simulated.
        outcome_features: The features that `as_feature` made from outcomes.
    """

    # Rows are padded only when `data` is read, since one long history makes that costly for all.
    _source: xr.Dataset | Rows = attrs.field(alias="data")
    audit: Audit = attrs.field(factory=Audit)
    synthetic: bool = False
    outcome_features: tuple[str, ...] = ()

    def __attrs_post_init__(self) -> None:
        if not isinstance(self._source, xr.Dataset | Rows):
            raise DataError(
                f"A Cohort holds an xarray Dataset, not a {type(self._source).__name__}. For a "
                "DataFrame, use Cohort.from_frame."
            )

    @classmethod
    def from_frame(cls, frame: pd.DataFrame, **options: Any) -> "Cohort":
        """A cohort from a table with one row a visit."""
        from cohortpath.cohort.frame import from_frame

        return from_frame(frame, **options)

    @classmethod
    def from_rows(cls, rows: Rows, audit: Audit | None = None, synthetic: bool = False) -> "Cohort":
        """A cohort from arrays that are already clean and sorted."""
        return cls(dataset.to_dataset(dataset.standard(rows)), audit or Audit(), synthetic)

    @classmethod
    def load(cls, path: str | PathLike[str]) -> "Cohort":
        """A cohort that `save` wrote."""
        from cohortpath.cohort.storage import load

        return load(path)

    def save(self, path: str | PathLike[str]) -> None:
        """Write the cohort and its audit as one netCDF file."""
        from cohortpath.cohort.storage import save

        save(self, path)

    @property
    def data(self) -> xr.Dataset:
        """The measurements, times, masks, covariates and outcomes, as a read-only copy."""
        return self._padded.copy()

    @cached_property
    def rows(self) -> Rows:
        """The same data with one row a visit and no padding. Treat its arrays as read-only."""
        return self._source if isinstance(self._source, Rows) else dataset.to_rows(self._padded)

    @property
    def subjects(self) -> list[str]:
        """A new list each time, so that sorting or shuffling it cannot rename anyone."""
        return list(self._subjects)

    @property
    def features(self) -> dict[str, Feature]:
        return dict(self._features)

    @property
    def modalities(self) -> dict[str, list[str]]:
        """The names of each modality's features."""
        modalities: dict[str, list[str]] = {}
        for name, feature in self.features.items():
            modalities.setdefault(feature.modality, []).append(name)
        return modalities

    @property
    def covariates(self) -> dict[str, tuple[str, ...]]:
        """Each covariate's name, with its levels if it is categorical."""
        if isinstance(self._source, Rows):
            return dict(self._source.covariate_levels)
        return dataset.covariate_levels_of(self.data)

    def __len__(self) -> int:
        return len(self._subjects)

    def with_rows(self, rows: Rows, audit: Audit | None = None) -> "Cohort":
        """This cohort with other contents, as a transform returns it."""
        return attrs.evolve(self, data=dataset.standard(rows), audit=audit or self.audit)

    def select(
        self, subjects: Iterable[str] | None = None, features: Iterable[str] | None = None
    ) -> "Cohort":
        """Some subjects, some features or both, in the order given."""
        cohort = self
        if subjects is not None:
            chosen = _positions("subject", subjects, self.subjects)
            cohort = self.with_rows(dataset.take_subjects(self.rows, chosen))
        if features is not None:
            rows, columns = cohort.rows, _positions("feature", features, self.features)
            kept = attrs.evolve(
                rows,
                features=[rows.features[column] for column in columns],
                measurements=rows.measurements[:, columns],
                censoring=None if rows.censoring is None else rows.censoring[:, columns],
            )
            cohort = cohort.with_rows(kept)
        return cohort

    def until(self, time: float | Sequence[float] | Array | xr.DataArray) -> "Cohort":
        """What had been measured by `time`: years, for everyone or for each subject.

        A scan dated after `time` is masked even if its visit is not. Events and deaths stay as
        they are, to score predictions against; models never see them.
        """
        rows = self.rows
        limit = self.per_subject(time)[rows.subject] + TIME_TOLERANCE
        late = {modality: own > limit for modality, own in rows.modality_time.items()}
        return self.with_rows(dataset.take_rows(_masked(rows, late), rows.time <= limit))

    def without(self, *modalities: str) -> "Cohort":
        """The cohort with these modalities masked."""
        _positions("modality", modalities, self.modalities)
        return self.with_rows(_masked(self.rows, dict.fromkeys(modalities, slice(None))))

    def as_feature(self, outcome: str) -> "Cohort":
        """Let models see `"diagnosis"` or `"death"`. They are then not label-free."""
        from cohortpath.cohort.outcomes import with_outcome_feature

        cohort = self.with_rows(with_outcome_feature(self.rows, outcome))
        return attrs.evolve(cohort, outcome_features=(*self.outcome_features, outcome))

    def per_subject(self, time: float | Sequence[float] | Array | xr.DataArray) -> Floats:
        """One time for each subject, from one for all or from an array."""
        if isinstance(time, xr.DataArray) and "subject" in time.coords and time.ndim:
            time = time.reindex(subject=self.data["subject"])
        try:
            times = np.asarray(time, dtype=float)
        except (TypeError, ValueError):
            times = np.array(np.nan)
        if times.shape not in ((), (len(self),)) or not (times >= 0).all():
            raise DataError(
                "A time must be years since the first visit, zero or more: one number, or one "
                f"for each of the {len(self):,} subjects."
            )
        return np.broadcast_to(times, (len(self),))

    def to_frame(self) -> pd.DataFrame:
        """One row a visit: subject, time, features, covariates and outcomes."""
        rows = self.rows
        columns: dict[str, Any] = {
            "subject": np.array(self.subjects, dtype=object)[rows.subject],
            "time": rows.time,
        }
        for feature, values in zip(rows.features, rows.measurements.T, strict=True):
            clashes = feature.name in (*rows.outcomes, "subject", "time")
            columns[feature.name + "_feature" * clashes] = _decoded(values, feature.levels)
        for column, (name, levels) in enumerate(rows.covariate_levels.items()):
            assert rows.covariates is not None
            columns.setdefault(name, _decoded(rows.covariates[:, column], levels))
        for name in ("diagnosis", "diagnosis_original"):
            if (labels := getattr(rows, name)) is not None:
                columns[name] = np.where(labels == "", None, labels)
        columns |= {name: values[rows.subject] for name, values in rows.outcomes.items()}
        return pd.DataFrame(columns)

    @cached_property
    def _padded(self) -> xr.Dataset:
        source = self._source
        return dataset.read_only(dataset.to_dataset(source) if isinstance(source, Rows) else source)

    @cached_property
    def _subjects(self) -> Sequence[str]:
        source = self._source
        return source.subjects if isinstance(source, Rows) else source["subject"].values.tolist()

    @cached_property
    def _features(self) -> dict[str, Feature]:
        source = self._source
        features = source.features if isinstance(source, Rows) else dataset.features_of(source)
        return {feature.name: feature for feature in features}

    def _repr_html_(self) -> str:
        from cohortpath.cohort.overview import as_html

        return as_html(self)

    def __repr__(self) -> str:
        kind = "Synthetic cohort" if self.synthetic else "Cohort"
        lines = [f"{kind} of {len(self):,} subjects and {len(self.rows.time):,} visits"]
        lines += [f"  {name}: {listing(features)}" for name, features in self.modalities.items()]
        if self.covariates:
            lines.append(f"  covariates: {listing(self.covariates)}")
        if outcomes := [name for name in ("diagnosis", "event", "death") if name in self.data]:
            lines.append(f"  outcomes: {listing(outcomes)}")
        return "\n".join(lines)


def find(cohort: Cohort, name: str) -> tuple[Feature, Floats] | None:
    """A feature or a covariate by name, with its value at each visit."""
    rows = cohort.rows
    if name in cohort.features:
        return cohort.features[name], rows.measurements[:, list(cohort.features).index(name)]
    if name in rows.covariate_levels and rows.covariates is not None:
        feature = Feature(name, "covariates", levels=rows.covariate_levels[name])
        return feature, rows.covariates[:, list(rows.covariate_levels).index(name)]
    return None


def _positions(dimension: str, wanted: Iterable[str], among: Iterable[str]) -> Array:
    names = pd.Index(list(wanted) if is_list_like(wanted) else [wanted], dtype=object).map(str)
    known = pd.Index(list(among), dtype=object)
    positions = known.get_indexer(names)
    if (positions < 0).any():
        name = names[positions.argmin()]
        raise DataError(f"The cohort has no {dimension} {name!r}. {suggest(name, known[:2000])}")
    if names.has_duplicates:
        raise DataError(f"The {dimension} {names[names.duplicated()][0]!r} is named twice.")
    return positions


def _masked(rows: Rows, hidden: dict[str, Any]) -> Rows:
    """Blank each modality in `hidden` at the rows that it indexes."""
    measurements = rows.measurements.copy()
    for column, feature in enumerate(rows.features):
        if feature.modality in hidden:
            measurements[hidden[feature.modality], column] = np.nan
    return attrs.evolve(rows, measurements=measurements)


def _decoded(values: Floats, levels: tuple[str, ...]) -> Any:
    if not levels:
        return values
    return pd.Categorical.from_codes(np.nan_to_num(values, nan=-1).astype(int), levels)
