"""Drafts an adapter's options, and a whole study file, from the data."""

import os
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from string import Template
from typing import Any

import attrs
import numpy as np

from cohortpath.catalogue import registry
from cohortpath.cli.toml_text import toml_lines, toml_value
from cohortpath.cohort.adapter import Adapter
from cohortpath.cohort.cohort import Cohort
from cohortpath.cohort.frame import TableColumns
from cohortpath.cohort.opening import open_table
from cohortpath.errors import DataError, PluginError
from cohortpath.study.demo import shipped
from cohortpath_registry.options import options_of

_MOST_FEATURES = 8
_PLACEHOLDERS = {
    "path": "visits.csv",
    "subject": "id",
    "time": "visit_date",
    "modalities": {"cognition": ["mmse", "moca"]},
    "covariates": ["age"],
    "diagnosis": "diagnosis",
}


def guessed_options(adapter: str, path: Path, given: Mapping[str, Any]) -> dict[str, Any]:
    """The adapter's guesses, if `given` lacks an option that it requires."""
    found: Any = registry.entry("adapter", adapter).load()
    required = {name for name, each in options_of(found).items() if each.default is attrs.NOTHING}
    return {} if required <= set(given) else found.draft(path, given) or {}


def draft_study(
    data: Path | None, folder: Path, adapter: str | None, given: Mapping[str, Any]
) -> str:
    """The text of a study file that will lie in `folder`."""
    template = Template(shipped("draft.toml").decode())
    if data is None:
        general = next(name for name, found in _adapters() if found.general)
        lines = toml_lines({"adapter": adapter or general} | _PLACEHOLDERS | dict(given))
        return template.substitute(
            about="Name your file and its columns.",
            cohort="\n".join(lines),
            features='["mmse", "moca"]',
            others="",
            folds=5,
        )
    name, options = (
        (adapter, guessed_options(adapter, data, given)) if adapter else _recognised(data, given)
    )
    options |= given
    reader = registry.build("adapter", name, **options)
    cohort = reader.read(data)
    features = _best_measured(cohort)
    others = [feature for feature in cohort.features if feature not in features]
    keys = {"adapter": name, "path": _seen_from(folder, data)}
    lines = toml_lines(keys | _with_paths_from(folder, options, reader))
    return template.substitute(
        about=repr(cohort).splitlines()[0] + ". Check what was guessed here.",
        cohort="\n".join([*lines, *_hints(reader, data)]),
        features=toml_value(features),
        others=f"\n# The cohort also has: {toml_value(others)}" if others else "",
        folds=max(2, min(5, len(cohort))),
    )


def unread_columns(reader: object, path: Path) -> list[str]:
    """The columns of a long table that the options give no role."""
    if not isinstance(reader, TableColumns) or reader.wide:
        return []
    wanted = reader.wanted()
    table = open_table(path, reader, wanted[:1])
    read = {table.require(name) for name in wanted}
    return [name for name in table.frame.columns if name and name not in read]


def _hints(reader: object, path: Path) -> list[str]:
    if not isinstance(reader, TableColumns):
        return []
    unread = unread_columns(reader, path)
    return [
        *([f"# Columns not read: {toml_value(unread)}"] if unread else []),
        "# Say what you know of a feature, such as:",
        "# ranges.NAME = [0, 30]",
        '# directions.NAME = "lower-is-worse"',
        '# levels.NAME = ["none", "mild", "severe"]',
    ]


def _adapters() -> list[tuple[str, type[Adapter]]]:
    found: list[tuple[str, type[Adapter]]] = []
    for entry in registry.entries("adapter"):
        with suppress(PluginError):
            found.append((entry.name, entry.load()))
    return sorted(found, key=lambda each: each[1].general)


def _recognised(path: Path, given: Mapping[str, Any]) -> tuple[str, dict[str, Any]]:
    for name, adapter in _adapters():
        if (options := adapter.draft(path, given)) is not None:
            return name, options
    raise DataError(f"No adapter recognises {path}. Name one with --adapter.")


def _best_measured(cohort: Cohort) -> list[str]:
    """A few numeric features that vary, taken in turn from each modality, fullest first."""
    rows, ranked = cohort.rows, []
    counts = np.isfinite(rows.measurements).sum(axis=0)
    taken = dict.fromkeys(cohort.modalities, 0)
    for column in np.argsort(-counts, kind="stable"):
        feature, values = rows.features[column], rows.measurements[:, column]
        if not feature.levels and counts[column] and np.nanmin(values) < np.nanmax(values):
            ranked.append((taken[feature.modality], column))
            taken[feature.modality] += 1
    if not ranked:
        raise DataError(
            "The data have no numeric feature that varies, so there is nothing to model."
        )
    return [
        rows.features[column].name
        for column in sorted(column for _, column in sorted(ranked)[:_MOST_FEATURES])
    ]


def _seen_from(folder: Path, path: Path) -> str:
    return (
        path.as_posix()
        if path.is_absolute()
        else Path(os.path.relpath(path.resolve(), folder.resolve())).as_posix()
    )


def _with_paths_from(folder: Path, given: Any, built: Any) -> Any:
    """Options as given, but with those that were built into paths made relative to `folder`."""
    if isinstance(built, Path):
        return _seen_from(folder, built)
    if attrs.has(type(built)):
        return {
            key: _with_paths_from(folder, each, getattr(built, key)) for key, each in given.items()
        }
    if isinstance(built, tuple):
        return [_with_paths_from(folder, *pair) for pair in zip(given, built, strict=True)]
    return given
