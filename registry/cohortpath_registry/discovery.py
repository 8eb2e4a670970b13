"""Asks each installed plugin for its components, so that a broken one harms no other."""

from collections.abc import Iterator, Mapping
from importlib.metadata import EntryPoint, distributions
from types import ModuleType

import pluggy

from cohortpath_registry.entries import Entry, Lazy, Problem


def discover(
    project: str, hookspecs: ModuleType, hooks: Mapping[str, str], contract: int
) -> Iterator[Entry | Problem]:
    """Everything in the entry-point group `project`. `hooks` maps each kind to its hook.

    The project's own distribution comes first, so that nothing can displace a built-in.
    """
    points, problems = _entry_points(project)
    yield from problems
    points.sort(key=lambda pair: (pair[0] != project, pair[0], pair[1].name))
    for distribution, point in points:
        try:
            plugin = point.load()
            targeted = getattr(plugin, f"{project}_contract", contract)
            if targeted != contract:
                reason = f"targets contract version {targeted}, and this release has {contract}"
                yield Problem(distribution, reason)
                continue
            manager = pluggy.PluginManager(project)
            manager.add_hookspecs(hookspecs)
            manager.register(plugin)
            manager.check_pending()
            if not manager.get_hookcallers(plugin):
                reason = f"{point.value} has no hooks. Mark each with @{project}.hookimpl"
                yield Problem(distribution, reason)
            yield from list(_entries(manager, hooks, distribution))
        except (Exception, SystemExit) as error:
            yield Problem(distribution, f"failed to load {point.value}: {error!r}")


def _entry_points(group: str) -> tuple[list[tuple[str, EntryPoint]], list[Problem]]:
    """One distribution at a time, as a malformed one makes `entry_points()` fail for all."""
    found: dict[str, list[EntryPoint]] = {}
    problems = []
    for distribution in distributions():
        try:
            if f"[{group}]" in (distribution.read_text("entry_points.txt") or ""):
                own = list(distribution.entry_points.select(group=group))
                found.setdefault(distribution.name or "?", own)
        except (TypeError, ValueError) as error:
            problems.append(Problem(distribution.name, f"has malformed entry points: {error!r}"))
    return [(name, point) for name, own in found.items() for point in own], problems


def _entries(
    manager: pluggy.PluginManager, hooks: Mapping[str, str], distribution: str
) -> Iterator[Entry]:
    for kind, hook in hooks.items():
        for components in getattr(manager.hook, hook)():
            for name, source in components.items():
                if not (isinstance(name, str) and isinstance(source, type | Lazy)):
                    raise TypeError(f"{hook} must map names to classes or Lazy, not {source!r}")
                yield Entry(kind, name, source, distribution)
