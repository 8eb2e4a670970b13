"""Asks each installed plugin for its components, so that a broken one harms no other."""

from collections.abc import Iterator, Mapping
from importlib.metadata import entry_points
from types import ModuleType

import pluggy

from cohortpath_registry.entries import Entry, Lazy, Problem


def discover(
    project: str, hookspecs: ModuleType, hooks: Mapping[str, str], contract: int
) -> Iterator[Entry | Problem]:
    """Everything in the entry-point group `project`. `hooks` maps each kind to its hook.

    The project's own distribution comes first, so that nothing can displace a built-in.
    """
    points = [
        (point.dist.name if point.dist else "?", point) for point in entry_points(group=project)
    ]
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
            yield from list(_entries(manager, hooks, distribution))
        except Exception as error:
            yield Problem(distribution, f"failed to load {point.value}: {error!r}")


def _entries(
    manager: pluggy.PluginManager, hooks: Mapping[str, str], distribution: str
) -> Iterator[Entry]:
    for kind, hook in hooks.items():
        for components in getattr(manager.hook, hook)():
            for name, source in components.items():
                if not (isinstance(name, str) and isinstance(source, type | Lazy)):
                    raise TypeError(f"{hook} must map names to classes or Lazy, not {source!r}")
                yield Entry(kind, name, source, distribution)
