"""A fitted model: everything that can be asked of one."""

from collections.abc import Mapping, Sequence
from os import PathLike
from typing import TYPE_CHECKING, Any, Literal

import attrs
import numpy as np
import pandas as pd
import xarray as xr

from cohortpath.arrays import Floats
from cohortpath.catalogue import registry
from cohortpath.cohort.cohort import DIAGNOSES, Cohort
from cohortpath.cohort.groups import final_diagnosis
from cohortpath.errors import ConfigError, NotEstimable, listing, suggest
from cohortpath.model import labels, prediction, prognosis, sampling
from cohortpath.model.discrete.family import DISCRETE
from cohortpath.model.inference import examine
from cohortpath.model.partition import standard_values
from cohortpath.model.pipeline import Pipeline
from cohortpath.model.problem import Estimate
from cohortpath.model.prognosis import Horizons, Standpoint, read_horizons
from cohortpath.model.record import Record, Summary
from cohortpath.model.returners import Adjustment
from cohortpath.model.risk import Calibration
from cohortpath.model.stages import Stages, find_stages
from cohortpath.model.visits import evenly
from cohortpath.numbering import letter
from cohortpath.parallel import single_threaded_blas

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from cohortpath.model.model import Model

Population = Literal["returners", "everyone"]
_MOST_MATCHED = 5000


@attrs.frozen(eq=False, repr=False)
class FittedModel:
    """The result of `Model.fit`. It never changes; `relabel` and `calibrate` return new ones.

    Wherever a method takes `at`, that is years since the first visit, for everyone or for each
    subject. Later data are ignored, and horizons count from it. The default is the last visit.
    """

    model: "Model"
    pipeline: Pipeline
    estimate: Estimate
    order: labels.Order
    record: Record
    outcome_features: tuple[str, ...] = ()
    adjustment: Adjustment = attrs.field(factory=dict)
    calibration: Calibration | None = None

    @property
    def features(self) -> list[str]:
        return list(self.pipeline.layout.columns)

    @property
    def covariates(self) -> list[str]:
        return list(dict.fromkeys(each.covariate for each in self.pipeline.layout.regressors))

    @property
    def clusters(self) -> list[str]:
        """The labels, from healthiest."""
        return [letter(position) for position in range(self.model.n_clusters)]

    @property
    def n_states(self) -> int:
        """The number of discrete states in a cluster; 0 if there are none to tell apart."""
        size = self.pipeline.layout.space.size
        plain_mixture = size == 1 and self.model.n_clusters > 1
        return size if self.model.dynamics.family is DISCRETE and not plain_mixture else 0

    @property
    def label_free(self) -> bool:
        """Whether no outcome was among the features."""
        return not self.outcome_features

    @property
    def calibrated(self) -> bool:
        return self.calibration is not None

    @property
    def size(self) -> dict[str, int]:
        """The options that `select` chose."""
        return next((each.size for each in self.record.candidates if each.chosen), {})

    @property
    def history(self) -> Floats:
        """The best start's objective, the bound plus the log prior, after each iteration."""
        return self.record.history

    @property
    def starts(self) -> pd.DataFrame:
        """Every start, best first; for the ten best, the adjusted Rand index with the first."""
        return pd.DataFrame(map(attrs.asdict, self.record.starts))

    @property
    def selection(self) -> pd.DataFrame | None:
        """Each size tried, with its BIC or its held-out loss a subject, and the groups it uses."""
        rows = [attrs.asdict(candidate) for candidate in self.record.candidates]
        return pd.DataFrame([row.pop("size") | row for row in rows]) if self.size else None

    @property
    def parameters(self) -> xr.Dataset:
        """The parameters by name, in the user's units as they are after any transforms."""
        layout, described = self.pipeline.layout, []
        for cluster, states in zip(self.order.clusters, self.order.states, strict=True):
            parts = self.estimate.batch.take([cluster]).parts()
            own = xr.merge([part.describe(params, layout) for part, params in parts], join="exact")
            own["weight"] = "cluster", np.exp(self.estimate.log_weights[0, [cluster]])
            if self.model.dynamics.family is DISCRETE:
                by_state = [dim for dim in ("state", "to_state") if dim in own.dims]
                own = own.isel(dict.fromkeys(by_state, states))
                own = own.assign_coords(dict.fromkeys(by_state, np.arange(len(states))))
            described.append(own)
        joined = xr.concat(described, "cluster", data_vars="all")
        # Means and intercepts are for covariates at these values.
        origins = {f"mean of {each.label}": each.center for each in layout.regressors}
        return joined.assign_coords(cluster=self.clusters).assign_attrs(origins)

    def summary(self) -> Summary:
        """The status, the starts, the BIC and whatever should be known before trusting the fit."""
        named = [self.order.labelled(note, cluster) for cluster, note in self.record.cluster_notes]
        return attrs.evolve(self.record.summary, notes=(*self.record.summary.notes, *named))

    def score(self, cohort: Cohort) -> xr.DataArray:
        """Each subject's log-likelihood in the user's units; with random effects, its bound."""
        view = self.pipeline.checked_view(cohort)
        found = examine(self.estimate, view.data, lambda insight: {"all": insight.log_likelihood})
        scores = found["all"] + view.log_jacobian(self.model.emission)
        return xr.DataArray(scores, {"subject": view.data.subjects}, name="score")

    def predict(self, cohort: Cohort, at: Any = None) -> xr.Dataset:
        """Each subject's cluster, states, random effects and indices, as the model has them."""
        return prediction.predict(Standpoint.of(self, cohort, at))

    def forecast(
        self,
        cohort: Cohort,
        horizons: Horizons,
        level: float = 0.9,
        at: Any = None,
        population: Population = "returners",
    ) -> xr.Dataset:
        """The median and central interval of later measurements, noise included."""
        if not 0 < level < 1:
            raise ConfigError(f"`level` must be between 0 and 1, such as 0.9, not {level!r}.")
        wanted = {"estimate": 0.5, "lower": (1 - level) / 2, "upper": (1 + level) / 2}
        found = self.quantiles(cohort, horizons, list(wanted.values()), at, population)
        return found.assign_coords(probability=list(wanted)).to_dataset("probability")

    def quantiles(
        self,
        cohort: Cohort,
        horizons: Horizons,
        probabilities: Sequence[float] | Floats,
        at: Any = None,
        population: Population = "returners",
    ) -> xr.DataArray:
        """Any quantiles of later measurements, for those who return or for everyone alive."""
        _check_choice("population", population, ("returners", "everyone"))
        levels = np.array(probabilities, dtype=float, ndmin=1)
        if not ((levels > 0) & (levels < 1)).all():
            raise ConfigError("Probabilities must be between 0 and 1.")
        years, horizon = read_horizons(horizons, cohort)
        standpoint = Standpoint.of(self, cohort, at)
        values = standpoint.quantiles(years, levels, population == "returners")
        return _by_horizon(values, cohort, horizon, feature=standpoint.features, probability=levels)

    def calibrate(self, cohort: Cohort, landmarks: Sequence[float] = (0,)) -> "FittedModel":
        """Read outcomes, and link histories cut at each landmark to risk and to diagnosis."""
        with single_threaded_blas():
            return attrs.evolve(self, calibration=prognosis.calibrate(self, cohort, landmarks))

    def risk(
        self,
        cohort: Cohort,
        horizons: Horizons,
        at: Any = None,
        cause: Literal["dementia", "death", "neither"] = "dementia",
    ) -> xr.DataArray:
        """The chance that `cause` comes first by each horizon, for someone free of both at `at`."""
        _check_choice("cause", cause, ("dementia", "death", "neither"))
        calibration = self._calibrated()
        years, horizon = read_horizons(horizons, cohort)
        predictors = Standpoint.of(self, cohort, at).risk_predictors(calibration.landmarks)
        found = calibration.risk.probabilities(predictors, years)
        if cause not in found:
            raise NotEstimable("The cohort that the model was calibrated on records no deaths.")
        return _by_horizon(found[cause], cohort, horizon).rename("risk")

    def diagnosis_probability(
        self, cohort: Cohort, horizons: Horizons, at: Any = None
    ) -> xr.DataArray:
        """The chances of CN, MCI and dementia at a visit at each horizon."""
        if (link := self._calibrated().diagnosis) is None:
            raise NotEstimable("The model was calibrated on fewer than two kinds of diagnosis.")
        years, horizon = read_horizons(horizons, cohort)
        predictors = Standpoint.of(self, cohort, at).diagnosis_predictors(years)
        found = link.probabilities(predictors.reshape(years.size, -1)).reshape(*years.shape, -1)
        return _by_horizon(found, cohort, horizon, diagnosis=list(DIAGNOSES))

    def plot(self, cohort: Cohort, subject: str, **options: Any) -> "Figure":
        """One subject's history with its forecast fan; see `figures.fan.plot_forecast`."""
        from cohortpath.figures.fan import plot_forecast

        return plot_forecast(self, cohort, subject, **options)

    def sample(
        self,
        n_subjects: int,
        times: Sequence[float],
        seed: int = 0,
        covariates: Mapping[str, Any] | None = None,
    ) -> Cohort:
        """A simulated cohort. Covariates are first-visit values, for all or for each subject."""
        given = {} if covariates is None else dict(covariates)
        return sampling.sample(self.estimate, self.pipeline, n_subjects, times, given, seed)

    def stages(
        self, cluster: str = "A", names: Sequence[str] | Mapping[str, str] | None = None
    ) -> Stages:
        """One cluster's stages and routes. `names` replace the letters."""
        _check_choice("cluster", cluster, self.clusters)
        parameters = self.parameters
        if not self.n_states or "transition_matrix" not in parameters:
            raise NotEstimable("Stages need discrete states with a transition matrix.")
        matrix = parameters["transition_matrix"].sel(cluster=cluster).values
        return find_stages(matrix, names, self.pipeline.layout.space.mortal)

    def relabel(self, cohort: Cohort) -> "FittedModel":
        """Read outcomes, and order clusters and states by their share of dementia."""
        data = self.pipeline.checked_view(cohort).data
        outcomes = cohort.rows.outcomes
        if "diagnosis" in cohort.data:
            final = final_diagnosis(cohort).to_numpy()
            demented = np.where(final == "", np.nan, final == "Dementia")
        elif "event" in outcomes:
            demented = outcomes["event"]
        else:
            raise NotEstimable("`relabel` needs a cohort with diagnoses or dementia events.")
        joint = labels.membership(self.estimate, data)
        # The paper counts members, not probabilities. Severity breaks ties.
        owners = joint.sum(axis=2).argmax(axis=1)[:, None] == np.arange(joint.shape[1])
        severity = np.nan_to_num(standard_values(data)).mean(axis=1, keepdims=True)
        score = demented[data.subject, None] + 1e-6 * severity
        once = score.copy()
        once[data.later] = np.nan
        members = joint * owners[..., None] / np.maximum(joint.sum(axis=2, keepdims=True), 1e-300)
        order = labels.order_by(members, once, score, labels.n_sortable(self.estimate, data))
        return attrs.evolve(self, order=order)

    def aligned_to(self, reference: "FittedModel", cohort: Cohort) -> "FittedModel":
        """The same fit, with its labels matched to `reference`'s on `cohort`."""
        if self.order.states.shape != reference.order.states.shape:
            raise ConfigError(
                "Only fits with the same numbers of clusters and states can be aligned."
            )
        subjects = sorted(cohort.subjects)
        cohort = cohort.select([subjects[each] for each in evenly(len(subjects), _MOST_MATCHED)])
        data, theirs = self.pipeline.view(cohort).data, reference.pipeline.view(cohort).data
        target = reference.order.shown(labels.membership(reference.estimate, theirs))
        joint = labels.membership(self.estimate, data)
        order = labels.order_like(joint, target, labels.n_sortable(self.estimate, data))
        return attrs.evolve(self, order=order)

    def save(self, path: str | PathLike[str], include_training_rows: bool = False) -> None:
        """Write versioned JSON, which `cohortpath.load` reads."""
        from cohortpath.model.storage import save

        save(self, path, include_training_rows)

    def _calibrated(self) -> Calibration:
        if self.calibration is None:
            raise ConfigError(
                "The model is not calibrated. Use `fitted = fitted.calibrate(cohort)`."
            )
        return self.calibration

    def __repr__(self) -> str:
        parts = " + ".join(registry.name_of(part) for part, _ in self.estimate.batch.parts())
        size = f"{len(self.clusters)} cluster(s)" + f", {self.n_states} states" * bool(
            self.n_states
        )
        return f"Fitted {parts}, {size}\nFeatures        {listing(self.features)}\n{self.summary()}"


def _check_choice(option: str, value: str, choices: Sequence[str]) -> None:
    if value not in choices:
        raise ConfigError(f"{value!r} is not a {option}. {suggest(value, choices)}")


def _by_horizon(values: Floats, cohort: Cohort, horizon: Any, **more: Any) -> xr.DataArray:
    coords = {"subject": cohort.data["subject"].values, "horizon": horizon, **more}
    return xr.DataArray(values, coords, dims=list(coords))
