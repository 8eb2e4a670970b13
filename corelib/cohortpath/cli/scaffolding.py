"""Writes a new plugin package from the templates in `scaffold/`."""

import re
from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from string import Template
from tempfile import TemporaryDirectory

from cohortpath.catalogue import registry
from cohortpath.errors import ConfigError, StorageError
from cohortpath.hookspecs import CONTRACT, HOOKS

_NAME = re.compile(r"[a-z][a-z0-9]*(-[a-z0-9]+)*")
_LONGEST_NAME = 24


def write_package(name: str, kind: str, out: Path | None) -> tuple[Path, str]:
    """The folder, which appears whole or not at all, and the distribution's name."""
    name = name.removeprefix("cohortpath-")
    if not _NAME.fullmatch(name) or len(name) > _LONGEST_NAME:
        raise ConfigError(
            f"{name!r} cannot be a name. Use up to {_LONGEST_NAME} lower-case letters, digits and "
            "hyphens, starting with a letter, as in negative-binomial."
        )
    distribution, module = f"cohortpath-{name}", f"cohortpath_{name.replace('-', '_')}"
    folder = out or Path(distribution)
    if folder.exists() or folder.is_symlink():
        raise StorageError(f"{folder} exists already. Name another folder with --out.")
    for entry in registry.entries(kind):
        if entry.name == name:
            raise ConfigError(f"The {kind} name {name!r} is taken by {entry.distribution}.")
    if find_spec(module):
        raise ConfigError(f"A package {module} is installed already. Choose another name.")
    fields = {
        "name": name,
        "kind": kind,
        "Class": name.title().replace("-", "").removesuffix(kind.title()) + kind.title(),
        "distribution": distribution,
        "module": module,
        "hook": HOOKS[kind],
        "contract": CONTRACT,
    }
    templates = {
        "pyproject.toml": "pyproject.toml",
        "README.md": "README.md",
        f"src/{module}/__init__.py": "package.py",
        f"src/{module}/hooks.py": "hooks.py",
        f"src/{module}/{kind}.py": f"{kind}.py",
        "tests/test_conformance.py": "test.py",
    }
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as scratch:
        for target, template in templates.items():
            text = (files(__package__) / "scaffold" / f"{template}.in").read_text(encoding="utf-8")
            path = Path(scratch, distribution, target)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(Template(text).substitute(fields), encoding="utf-8")
        Path(scratch, distribution).rename(folder)
    return folder, distribution
