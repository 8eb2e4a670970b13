"""Real distributions in a scratch folder, found through `sys.path` as installed ones are."""

import sys
import tomllib
from contextlib import contextmanager
from importlib import invalidate_caches
from textwrap import dedent

from typer.testing import CliRunner

from cohortpath.catalogue import registry
from cohortpath.cli.app import app


def write_metadata(site, name, points):
    folder = site / f"{name.replace('-', '_')}-1.0.dist-info"
    folder.mkdir(parents=True)
    (folder / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    (folder / "entry_points.txt").write_text("\n".join(["[cohortpath]", *points, ""]))


def write_distribution(site, name, source):
    """A distribution of one module, which is its entry point."""
    module = name.replace("-", "_")
    write_metadata(site, name, [f"main = {module}"])
    (site / f"{module}.py").write_text(dedent(source))


def link_project(project, site):
    """What an editable install of `project` puts on the path."""
    about = tomllib.loads((project / "pyproject.toml").read_text())["project"]
    points = about["entry-points"]["cohortpath"].items()
    write_metadata(site, about["name"], [f"{key} = {target}" for key, target in points])
    return site, project / "src"


@contextmanager
def installed(*folders):
    """As a new process would be with these folders on its path. It undoes `register` too."""
    path, registered, modules = list(sys.path), dict(registry.registered), set(sys.modules)
    sys.path += map(str, folders)
    _look_again()
    try:
        yield
    finally:
        for name in set(sys.modules) - modules:
            file = getattr(sys.modules[name], "__file__", None) or ""
            if file.startswith(tuple(map(str, folders))):
                del sys.modules[name]
        sys.path[:] = path
        registry.registered.clear()
        registry.registered.update(registered)
        _look_again()


def command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def _look_again():
    invalidate_caches()
    vars(registry).pop("_installed", None)
