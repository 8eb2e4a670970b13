"""Refuses parts that do not fit together, and names those that would."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

from cohortpath.catalogue import registry
from cohortpath.errors import ConfigError, PluginError, listing
from cohortpath.model.engine import Engine
from cohortpath.model.parts import Dynamics, Emission


def installed(kind: str, suits: Callable[[Any], bool]) -> Iterator[str]:
    """The names of the components of one kind whose class `suits`."""
    for entry in registry.entries(kind):
        with suppress(PluginError, AttributeError):
            if suits(entry.load()):
                yield entry.name


def default_engine(emission: Emission) -> str:
    needed = emission.has_random_effects
    for name in installed("engine", lambda it: it.default and it.handles_random_effects >= needed):
        return name
    raise ConfigError("No installed engine is a default for this model. Name one.")


def check_parts(dynamics: Dynamics, emission: Emission, engine: Engine) -> None:
    name = registry.name_of
    if dynamics.family is not emission.family:
        emissions = installed("emission", lambda other: other.family is dynamics.family)
        alternatives = installed("dynamics", lambda other: other.family is emission.family)
        raise ConfigError(
            f"The dynamics {name(dynamics)!r} have a {dynamics.family.name} state, but the "
            f"emission {name(emission)!r} needs a {emission.family.name} one. Emissions that fit "
            f"these dynamics: {listing(emissions)}. Dynamics that fit this emission: "
            f"{listing(alternatives)}."
        )
    if reason := emission.refuses_dynamics(dynamics):
        raise ConfigError(
            f"The emission {name(emission)!r} cannot go with the dynamics {name(dynamics)!r}: "
            f"{reason}."
        )
    if emission.has_random_effects and not engine.handles_random_effects:
        engines = installed("engine", lambda other: other.handles_random_effects)
        raise ConfigError(
            f"The emission {name(emission)!r} has random effects, which the engine "
            f"{name(engine)!r} cannot fit. Engines that can: {listing(engines)}."
        )
