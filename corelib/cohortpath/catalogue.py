"""The one registry of components."""

from functools import partial
from typing import Any, TypeVar

from cohortpath import hookspecs
from cohortpath.errors import ConfigError, PluginError
from cohortpath_registry.discovery import discover
from cohortpath_registry.registry import Registry

T = TypeVar("T")

registry = Registry(partial(discover, "cohortpath", hookspecs, hookspecs.HOOKS, hookspecs.CONTRACT))


def register(name: str, component: type) -> None:
    """Make a component available by name in this process and its workers, with no packaging."""
    kind = getattr(component, "kind", None)
    if kind not in hookspecs.HOOKS:
        raise PluginError(f"{component!r} must subclass one of cohortpath's component classes.")
    registry.register(kind, name, component)


def build(base: type[T], spec: Any, /, **options: Any) -> T:
    """A component of `base`'s kind from a name, a table with `name` and options, or an instance."""
    kind = base.kind  # type: ignore[attr-defined]
    component = registry.build(kind, spec, **options)
    if not isinstance(component, base):
        raise ConfigError(f"{registry.name_of(component)!r} is not a kind of {base.__name__}.")
    return component
