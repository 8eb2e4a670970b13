"""Clusters, states, random effects and indices, as labelled arrays."""

from typing import Any

import numpy as np
import xarray as xr

from cohortpath.arrays import Array
from cohortpath.model.inference import Insight, examine
from cohortpath.model.outlook import look, standardised
from cohortpath.model.prognosis import Standpoint


class Prediction(xr.Dataset):  # type: ignore[no-untyped-call]
    """A Dataset in which `cluster` and `state` each name both a variable and a dimension.

    xarray would attach the variable to the probabilities as their coordinate, so that
    `.sel(cluster="A")` picked subjects. Arrays taken from here get the dimension's labels instead.
    """

    __slots__ = ()

    def __getitem__(self, key: Any) -> Any:
        found = super().__getitem__(key)
        if not isinstance(found, xr.DataArray):
            return found
        dims = [dim for dim in ("cluster", "state") if dim in found.dims]
        labels = {dim: self.variables[f"{dim}_label"].values for dim in dims}
        stale = ["cluster", "state", "cluster_label", "state_label"]
        return found.drop_vars(stale, errors="ignore").assign_coords(labels)


def predict(standpoint: Standpoint) -> xr.Dataset:
    fitted, view = standpoint.fitted, standpoint.view
    data, order, mixture = view.data, fitted.order, len(fitted.clusters) > 1
    queries = standpoint.queries(np.array([fitted.model.index_horizon]))

    def compute(insight: Insight) -> dict[str, Array]:
        found = insight.effects | {
            "ahead": look(insight, view, queries, None)[..., 0],
            "clusters": insight.cluster_probability[:, order.clusters],
            "healthiest": insight.cluster_log_likelihood[order.clusters[0]],
            "overall": insight.log_likelihood,
        }
        if fitted.n_states:
            found |= {"states": order.shown(insight.state_probability), "path": insight.path}
        return found

    found = examine(fitted.estimate, data, compute)
    course = standardised(found.pop("ahead"), standpoint.features, fitted.pipeline)
    variables: dict[str, Any] = {"prognostic_index": ("subject", standpoint.index(course))}
    coords: dict[str, Any] = {"subject": data.subjects}
    clusters, healthiest, overall = map(found.pop, ("clusters", "healthiest", "overall"))
    cluster = clusters.argmax(axis=1)
    if mixture:
        relative = fitted.model.health_index == "relative"
        variables["cluster"] = "subject", np.array(fitted.clusters)[cluster]
        variables["cluster_probability"] = ("subject", "cluster"), clusters
        coords["cluster_label"] = "cluster", fitted.clusters
        baseline = overall if relative else -view.log_jacobian(fitted.model.emission)
        variables["health_index"] = "subject", healthiest - baseline
    if fitted.n_states:
        visit = np.arange(data.n_visits) - data.first[data.subject]

        def padded(values: Array, fill: float) -> Array:
            array = np.full(
                (data.n_subjects, visit.max() + 1, *values.shape[1:]), fill, values.dtype
            )
            array[data.subject, visit] = values
            return array

        path = np.argsort(order.states, axis=1)[cluster[data.subject], found.pop("path")]
        states = found.pop("states")
        dims = ("subject", "visit", *["cluster"] * mixture, "state")
        variables["state"] = ("subject", "visit"), padded(path, -1)
        variables["last_state"] = "subject", path[data.last]
        variables["state_probability"] = dims, padded(states if mixture else states[:, 0], np.nan)
        coords["state_label"] = "state", np.arange(fitted.n_states)
        coords["visit"] = np.arange(visit.max() + 1)
        coords["time"] = ("subject", "visit"), padded(data.time, np.nan)
    for name, effects in found.items():
        variables[name] = ("subject", "feature"), effects
        coords["feature"] = data.layout.names
    return Prediction(variables, coords)
