"""What a hook gives, and what the registry knows of it."""

import inspect
import sys
from importlib import import_module

import attrs

from cohortpath_registry.errors import PluginError, listing


@attrs.frozen
class Lazy:
    """A component named as `"module:Class"`, imported only when it is used."""

    target: str
    summary: str


@attrs.frozen
class Entry:
    """One named component of one kind, and the distribution that ships it."""

    kind: str
    name: str
    source: type | Lazy
    distribution: str

    @property
    def summary(self) -> str:
        if isinstance(self.source, Lazy):
            return self.source.summary
        return (self.source.__doc__ or "").strip().partition("\n")[0]

    @property
    def package(self) -> str:
        """The top-level package that holds it, told without importing anything."""
        source = self.source
        module = source.target.partition(":")[0] if isinstance(source, Lazy) else source.__module__
        return module.partition(".")[0]

    def gives(self, component: type) -> bool:
        """Whether this entry is `component`, told without importing anything."""
        if isinstance(self.source, Lazy):
            # The target may be a module that only re-exports the class.
            module, _, attribute = self.source.target.partition(":")
            if self.source.target == f"{component.__module__}:{component.__qualname__}":
                return True
            return getattr(sys.modules.get(module), attribute, None) is component
        return self.source is component

    def load(self) -> type:
        component = self.source
        about = f"The {self.kind} {self.name!r} from {self.distribution}"
        if isinstance(component, Lazy):
            module, _, attribute = component.target.partition(":")
            try:
                component = getattr(import_module(module), attribute)
            except (Exception, SystemExit) as error:
                raise PluginError(f"{about} failed to import: {error!r}") from error
        if not (isinstance(component, type) and attrs.has(component)):
            raise PluginError(f"{about} is not an attrs class. Decorate it with @attrs.frozen.")
        if getattr(component, "kind", self.kind) != self.kind:
            raise PluginError(f"{about} is of another kind. Return it from that kind's hook.")
        if inspect.isabstract(component):
            missing = listing(sorted(component.__abstractmethods__))
            raise PluginError(f"{about} must define: {missing}.")
        return component


@attrs.frozen
class Problem:
    """Why a plugin, or one of its components, was left out."""

    distribution: str
    reason: str

    def __str__(self) -> str:
        return f"{self.distribution}: {self.reason}"
