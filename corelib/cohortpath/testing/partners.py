"""Finds installed components for the one under test to work with. None is named here."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import attrs

from cohortpath.catalogue import registry
from cohortpath.errors import CohortpathError, ConfigError
from cohortpath.model.model import Model
from cohortpath.testing.sample import BIOMARKERS, sample_frame
from cohortpath_registry.options import options_of, structure

_QUICK = {"n_starts": 2, "max_iter": 10}


def example(component: type) -> Any:
    """An instance with the class's `example_options`, which by default are none.

    Where those do not do, a list of names is taken to be asking for features of the sample.
    """
    given = getattr(component, "example_options", None) or _drafted(component)
    try:
        return structure(component, given, component.__name__)
    except ConfigError as error:
        for name, option in options_of(component).items():
            if option.type == tuple[str, ...] and name not in (*given, "covariates"):
                with suppress(ConfigError):
                    return structure(component, {**given, name: BIOMARKERS}, "")
        raise ConfigError(
            f"{error} Check an instance, or give the class `example_options`, a dictionary."
        ) from None


def _drafted(component: Any) -> dict[str, Any]:
    """An adapter of any table is asked for the options that read the sample."""
    if not getattr(component, "general", False):
        return {}
    with TemporaryDirectory() as folder:
        path = Path(folder, "sample.csv")
        sample_frame().to_csv(path, index=False)
        return component.draft(path, {}) or {}


def examples(kind: str) -> Iterator[Any]:
    """An instance of each installed component of a kind, the built-in ones first."""
    for entry in registry.entries(kind):
        with suppress(CohortpathError):
            yield example(entry.load())


def compositions(**given: Any) -> Iterator[Model]:
    """Each model that the `given` dynamics, emission or engine can be part of."""
    for dynamics in [given["dynamics"]] if "dynamics" in given else examples("dynamics"):
        for emission in [given["emission"]] if "emission" in given else examples("emission"):
            with suppress(ConfigError):
                yield Model(dynamics=dynamics, emission=emission, engine=given.get("engine"))


def quick(model: Model) -> Model:
    """The model with few starts and iterations, where its engine has those options."""
    own = {name: getattr(model.engine, name, None) for name in _QUICK}
    fewer = {name: min(value, _QUICK[name]) for name, value in own.items() if value}
    return attrs.evolve(model, engine=attrs.evolve(model.engine, **fewer))
