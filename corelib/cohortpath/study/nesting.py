"""Walks through components nested in one another's options."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import attrs


def parts_of(value: object) -> list[object]:
    """Every attrs instance in `value`, at any depth."""
    return [each for each in _within(value) if attrs.has(type(each))]


def paths_in(value: object) -> list[Path]:
    """Every path in `value`, at any depth."""
    return [each.absolute() for each in _within(value) if isinstance(each, Path)]


def anchored(value: Any, folder: Path) -> Any:
    """`value` with each path in it, at any depth, taken as relative to `folder`."""
    if isinstance(value, Path):
        expanded = os.path.expandvars(value)
        return folder / os.path.expanduser(expanded)  # noqa: PTH111 (Path's raises on "~nobody")
    if isinstance(value, dict):
        return {key: anchored(item, folder) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return type(value)(anchored(item, folder) for item in value)
    if not attrs.has(type(value)):
        return value
    old = _options(value)
    new = anchored(old, folder)
    return value if new == old else attrs.evolve(value, **new)


def _within(value: object) -> Iterator[object]:
    yield value
    inner = _options(value) if attrs.has(type(value)) else value
    if isinstance(inner, Mapping | tuple | list):
        for item in inner.values() if isinstance(inner, Mapping) else inner:
            yield from _within(item)


def _options(part: Any) -> dict[str, Any]:
    return {each.alias: getattr(part, each.name) for each in attrs.fields(type(part)) if each.init}
