"""Names to components and back."""

from collections.abc import Callable, Iterable, Mapping
from functools import cached_property
from pathlib import PurePath
from typing import Any

import attrs

from cohortpath_registry.entries import Entry, Problem
from cohortpath_registry.errors import ConfigError, PluginError, suggest

UNPACKAGED = "register()"


class Registry:
    """The components that `find` yields, looked for on first use, and those added by hand."""

    def __init__(self, find: Callable[[], Iterable[Entry | Problem]]) -> None:
        self._find = find
        self.registered: dict[tuple[str, str], Entry] = {}

    @cached_property
    def _installed(self) -> tuple[dict[tuple[str, str], Entry], list[Problem]]:
        entries: dict[tuple[str, str], Entry] = {}
        problems = []
        for found in self._find():
            if isinstance(found, Problem):
                problems.append(found)
            elif (first := entries.setdefault((found.kind, found.name), found)) is not found:
                reason = f"the {found.kind} name {found.name!r} is taken by {first.distribution}"
                problems.append(Problem(found.distribution, reason))
        return entries, problems

    @property
    def problems(self) -> list[Problem]:
        """The plugins that were left out, and why."""
        return self._installed[1]

    def left_out(self) -> str:
        """The problems as sentences, to end a message about a name that was not found."""
        return "".join(f" A plugin was left out ({problem})." for problem in self.problems)

    def entries(self, kind: str | None = None) -> list[Entry]:
        everything = self._installed[0] | self.registered
        return [entry for entry in everything.values() if kind in (None, entry.kind)]

    def register(self, kind: str, name: str, component: type) -> None:
        """Add a component. Doing so again replaces it, as rerunning a notebook cell should."""
        if not (isinstance(name, str) and name.strip()):
            raise PluginError(f"The {kind}'s name must be some text, not {name!r}.")
        if not isinstance(component, type):
            raise PluginError(f"Register the class {type(component).__name__}, not an instance.")
        if taken := self._installed[0].get((kind, name)):
            if taken.gives(component):
                return
            raise PluginError(f"The {kind} name {name!r} is taken by {taken.distribution}.")
        entry = Entry(kind, name, component, UNPACKAGED)
        entry.load()
        self.registered[kind, name] = entry

    def entry(self, kind: str, name: str) -> Entry:
        named = {entry.name: entry for entry in self.entries(kind)}
        if name not in named:
            advice = suggest(name, named) + self.left_out()
            raise ConfigError(f"There is no {kind} {name!r}. {advice}")
        return named[name]

    def entry_of(self, component: object) -> Entry | None:
        """The entry that an instance came from, if it has one."""
        return next((entry for entry in self.entries() if entry.gives(type(component))), None)

    def name_of(self, component: object) -> str:
        entry = self.entry_of(component)
        return entry.name if entry else type(component).__name__

    def build(self, kind: str, spec: Any, /, **options: Any) -> Any:
        """A component from a name, a table with `name` and options, or an instance."""
        from cohortpath_registry.options import structure  # listing plugins needs no cattrs

        if isinstance(spec, Mapping):
            options = {**spec, **options}
            spec = options.pop("name", None)
            if not isinstance(spec, str):
                names = ", ".join(entry.name for entry in self.entries(kind))
                raise ConfigError(f"Each {kind} needs a 'name'. Choose from: {names}.")
        if isinstance(spec, str):
            return structure(self.entry(kind, spec).load(), options, f"{kind} {spec!r}")
        if isinstance(spec, type) or not attrs.has(type(spec)):
            raise ConfigError(
                f"The {kind} must be a name, a table with a name, or an instance, not {spec!r}."
            )
        return attrs.evolve(spec, **options) if options else spec

    def unstructure(self, value: Any) -> Any:
        """The plain form of a component or an option, which `build` reads back."""
        if attrs.has(type(value)):
            entry = self.entry_of(value)
            fields = [field.name for field in attrs.fields(type(value)) if field.init]
            options = {name: self.unstructure(getattr(value, name)) for name in fields}
            return {"name": entry.name, **options} if entry else options
        if isinstance(value, Mapping):
            return {key: self.unstructure(item) for key, item in value.items()}
        if isinstance(value, tuple | list):
            return [self.unstructure(item) for item in value]
        return str(value) if isinstance(value, PurePath) else value
