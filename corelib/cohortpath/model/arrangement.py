"""Decides, from the training cohort, which columns a model uses and how they are scaled."""

from typing import TYPE_CHECKING

import attrs

from cohortpath.catalogue import registry
from cohortpath.cohort.cohort import Cohort, find
from cohortpath.errors import ConfigError, FitError, listing, suggest
from cohortpath.model.columns import learn_columns, learn_regressors
from cohortpath.model.layout import Column, Layout
from cohortpath.model.pipeline import Pipeline, first_visits

if TYPE_CHECKING:
    from cohortpath.model.model import Model

MAX_FEATURES = 1000


def arrange(model: "Model", cohort: Cohort) -> tuple[Pipeline, list[str]]:
    """The fitted pipeline, and a note on each feature that it leaves out."""
    prepared, learned = first_visits(cohort) if model.visits == "first" else cohort, []
    for transform in model.transforms:
        learned.append(transform.fit(prepared))
        prepared = transform.apply(learned[-1], prepared)
    measured, named = model.dynamics.measured_features(), model.emission.named_features()
    covariates = [
        *dict.fromkeys(model.dynamics.covariate_names() + model.emission.covariate_names())
    ]
    _require([*measured, *named, *(model.features or ())], "feature", cohort, prepared)
    _require(covariates, "covariate", cohort, prepared)

    offered = prepared.features if model.features is None else model.features
    # By default a covariate that drives the model is not also something that it explains.
    taken = {*measured, *(covariates if model.features is None else ())}
    wanted = [*dict.fromkeys([*(name for name in offered if name not in taken), *named])]
    if len(wanted) > MAX_FEATURES:
        raise FitError(
            f"{len(wanted):,} features is past the limit of {MAX_FEATURES:,}. Choose some."
        )
    columns = learn_columns(prepared, [*measured, *wanted])
    regressors = learn_regressors(prepared, covariates)
    if empty := [name for name in (*measured, *named) if name not in columns]:
        raise FitError(
            f"The training data have no value of {listing(empty)}, which the model needs."
        )
    unused = [name for name in wanted if name not in columns]
    unused += [name for name in covariates if all(each.covariate != name for each in regressors)]
    notes = [f"Left out, as dropped by a transform or never measured: {listing(unused)}."] * bool(
        unused
    )
    emitted = []
    for name in (name for name in wanted if name in columns):
        if reason := model.emission.refuses(columns[name].feature):
            about = f"The emission {registry.name_of(model.emission)!r} cannot model {name!r}"
            if name in named or model.features is not None:
                raise ConfigError(f"{about}: {reason}.")
            notes.append(f"{about}: {reason}. It was left out.")
        else:
            emitted.append(name)
    if not (emitted or measured):
        raise FitError(" ".join(["There is no feature left to model.", *notes]))

    used = [*dict.fromkeys([*measured, *emitted])]
    reference = {name: columns[name] for name in used}
    if prepared is not cohort:
        reference |= learn_columns(cohort, used)

    def scaled(name: str) -> Column:
        # The direction is the whole histories', even if the model sees first visits alone.
        feature = attrs.evolve(columns[name].feature, direction=reference[name].feature.direction)
        column = attrs.evolve(columns[name], feature=feature)
        if feature.levels:
            return column
        values = find(prepared, name)[1]  # type: ignore[index]
        center, scale = model.emission.rescale(column, values, name in measured)
        return attrs.evolve(column, center=float(center), scale=float(scale))

    features, readings = tuple(map(scaled, emitted)), tuple(map(scaled, measured))
    layout = Layout(features, readings, regressors, model.dynamics.space(features, readings))
    for name in model.index_features or ():
        if name not in used:
            raise ConfigError(f"index_features: {name!r} is not modelled. {suggest(name, used)}")
    first_only = model.visits == "first"
    return Pipeline(model.transforms, tuple(learned), layout, reference, first_only), notes


def _require(names: list[str], what: str, cohort: Cohort, prepared: Cohort) -> None:
    known = [*cohort.features, *cohort.covariates, *prepared.features, *prepared.covariates]
    for name in names:
        if name not in known:
            raise ConfigError(f"The cohort has no {what} {name!r}. {suggest(name, known)}")
