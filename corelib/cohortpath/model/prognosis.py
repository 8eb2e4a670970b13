"""Looking ahead from a time: forecasts, the label-free index, and calibrated risks."""

from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

import attrs
import numpy as np
import xarray as xr

from cohortpath.arrays import Floats
from cohortpath.cohort.cohort import TIME_TOLERANCE, Cohort
from cohortpath.cohort.outcomes import first_outcome
from cohortpath.errors import ConfigError, NotEstimable
from cohortpath.model.outlook import Queries, forecast_features, outlook, standardised
from cohortpath.model.pipeline import View, require_cohort
from cohortpath.model.returners import adjusted_quantiles
from cohortpath.model.risk import Calibration, fit_diagnosis_link, fit_risk_link

if TYPE_CHECKING:
    from cohortpath.model.fitted import FittedModel

MAX_HORIZON = 200
MAX_SILENCE = 45
Horizons = float | Sequence[float] | Floats | xr.DataArray


@attrs.frozen(eq=False, slots=False)
class Standpoint:
    """A fitted model's view of what a cohort had shown by `at`, one time for each subject."""

    fitted: "FittedModel"
    view: View
    at: Floats

    @classmethod
    def of(cls, fitted: "FittedModel", cohort: Cohort, at: Any) -> "Standpoint":
        require_cohort(cohort)
        last_visit = np.nanmax(cohort.data["time"].values, axis=1)
        if at is None:
            return cls(fitted, fitted.pipeline.checked_view(cohort), last_visit)
        times = cohort.per_subject(at)
        if (times > last_visit + MAX_SILENCE).any():
            raise ConfigError(
                f"{times.max():g} is over {MAX_SILENCE} years after someone's last visit. `at` and "
                "landmarks count years since the first visit; they are not ages or dates."
            )
        return cls(fitted, fitted.pipeline.checked_view(cohort.until(times)), times)

    @cached_property
    def features(self) -> list[str]:
        return forecast_features(self.fitted.estimate.batch, self.fitted.pipeline)

    def queries(self, horizons: Floats) -> Queries:
        """For (subjects, any) or (any,) years after `at`."""
        data = self.view.data
        elapsed = np.maximum(self.at - data.time[data.last], 0)
        return Queries.of_grid(data.last, elapsed[:, None] + horizons)

    def quantiles(self, horizons: Floats, probabilities: Floats, returners: bool) -> Floats:
        """(subjects, horizons, features, probabilities), within each feature's valid range."""
        fitted = self.fitted
        given = fitted.estimate, self.view, self.queries(horizons), probabilities
        if returners and fitted.adjustment:
            values = adjusted_quantiles(fitted.adjustment, *given)
        else:
            values = outlook(*given)
        features = [fitted.pipeline.reference[name].feature for name in self.features]
        bounds = np.array([[each.lower, each.upper] for each in features]).reshape(-1, 2)
        found = np.full(horizons.shape + values.shape[1:], np.nan)
        found[~np.isnan(horizons)] = np.clip(values, bounds[:, :1], bounds[:, 1:])
        return found

    def course(self, horizons: Floats) -> Floats:
        """(subjects, horizons, features) mean forecasts for everyone, standardised and signed."""
        horizons = np.broadcast_to(horizons, (len(self.at), horizons.shape[-1]))
        means = outlook(self.fitted.estimate, self.view, self.queries(horizons))[..., 0]
        found = np.full((*horizons.shape, len(self.features)), np.nan)
        found[~np.isnan(horizons)] = standardised(means, self.features, self.fitted.pipeline)
        return found

    def index(self, course: Floats) -> Floats:
        """The mean of (..., features) standardised forecasts over the index's features."""
        reference = self.fitted.pipeline.reference
        cognition = [
            n for n in self.features if reference[n].feature.modality.casefold() == "cognition"
        ]
        chosen = self.fitted.model.index_features or cognition or self.features
        return course @ (np.isin(self.features, chosen) / max(len(chosen), 1))

    def risk_predictors(self, landmarks: Sequence[float]) -> Floats:
        """The index, the landmark and the covariates; then each feature now and when it looks."""
        course = self.course(np.array([0, self.fitted.model.index_horizon]))
        data = self.view.data
        elapsed = self.at - data.time[data.last]
        covariates = data.regressors[data.last] + elapsed[:, None] * data.layout.ageing
        landmark = np.clip(self.at, min(landmarks), max(landmarks))
        return np.column_stack(
            [self.index(course[:, 1]), landmark, covariates, *course.swapaxes(0, 1)]
        )

    def diagnosis_predictors(self, horizons: Floats) -> Floats:
        """(subjects, horizons, any): the horizon, and each feature now and at that horizon."""
        course = self.course(np.column_stack([np.zeros(len(horizons)), horizons]))
        now = np.broadcast_to(course[:, :1], course[:, 1:].shape)
        return np.concatenate([horizons[..., None] / 4, now, course[:, 1:]], axis=2)


def read_horizons(horizons: Horizons, cohort: Cohort) -> tuple[Floats, Any]:
    """(subjects, horizons) years, and the coordinate that labels the horizons."""
    require_cohort(cohort)
    if isinstance(horizons, xr.DataArray) and horizons.ndim == 2:
        if set(horizons.dims) != {"subject", "horizon"}:
            raise ConfigError("An array of horizons needs the dimensions subject and horizon.")
        if "subject" in horizons.coords:
            horizons = horizons.reindex(subject=cohort.data["subject"])
        years = horizons.transpose("subject", "horizon").values.astype(float)
        labels = horizons["horizon"].values
    else:
        labels = np.atleast_1d(horizons)
        if labels.ndim > 1 or labels.dtype.kind not in "iuf" or np.isnan(labels).any():
            raise ConfigError("Horizons are a list of years, or a DataArray(subject, horizon).")
        years = np.tile(labels.astype(float), (len(cohort), 1))
    if len(years) != len(cohort) or (years < 0).any() or (years > MAX_HORIZON).any():
        raise ConfigError(f"Horizons are years from 0 to {MAX_HORIZON}, for each subject.")
    return years, labels


def calibrate(fitted: "FittedModel", cohort: Cohort, landmarks: Sequence[float]) -> Calibration:
    require_cohort(cohort)
    landmarks = np.ravel(landmarks).tolist()
    if "event" not in cohort.rows.outcomes:
        raise NotEstimable("Risk is not estimable: the cohort records no dementia events.")
    if not len(landmarks):
        raise ConfigError("Give at least one landmark, in years since the first visit.")
    cohort = cohort.select(sorted(cohort.subjects))
    duration, causes = first_outcome(cohort.rows)
    predictors, subjects, times, later, labels = [], [], [], [], []
    for landmark in landmarks:
        standpoint = Standpoint.of(fitted, cohort, landmark)
        own = standpoint.risk_predictors(landmarks)
        at_risk = np.flatnonzero(
            (duration > landmark + TIME_TOLERANCE) & ~np.isnan(own).any(axis=1)
        )
        predictors.append(own[at_risk])
        subjects.append(at_risk)
        times.append(duration[at_risk] - landmark)
        if "diagnosis" in cohort.data:
            years, diagnosis = (
                cohort.data["time"].values - landmark,
                cohort.data["diagnosis"].values,
            )
            years = np.where((years >= 0) & (diagnosis != ""), years, np.nan)
            own = standpoint.diagnosis_predictors(years)
            known = ~np.isnan(own).any(axis=2)
            later.append(own[known])
            labels.append(diagnosis[known])
    design, subject = np.concatenate(predictors), np.concatenate(subjects)
    free = np.arange(design.shape[1]) < 2
    events = {cause: happened[subject] for cause, happened in causes.items()}
    risk = fit_risk_link(design, free, np.concatenate(times), events, subject)
    diagnoses = fit_diagnosis_link(np.concatenate(later), np.concatenate(labels)) if later else None
    return Calibration(tuple(map(float, landmarks)), risk, diagnoses)
