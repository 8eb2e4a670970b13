"""The study file: its keys, and the components that it names."""

import hashlib
import re
import tomllib
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeVar

import attrs

from cohortpath.catalogue import build, registry
from cohortpath.cohort.adapter import Adapter
from cohortpath.cohort.cohort import Cohort
from cohortpath.errors import CohortpathError, CohortpathWarning, ConfigError, PluginError, suggest
from cohortpath.model.model import Model
from cohortpath.model.preset import preset
from cohortpath.model.transform import Transform
from cohortpath.study.evaluator import Evaluator
from cohortpath.study.folds import Validation
from cohortpath.study.keys import CohortKeys, ModelKeys, StudyKeys
from cohortpath.study.nesting import anchored
from cohortpath_registry.options import options_of, structure

T = TypeVar("T")

_LARGEST_FILE = 1_000_000


@attrs.frozen
class CohortSpec:
    """How to read and prepare one cohort."""

    adapter: Adapter
    path: Path
    prepare: tuple[Transform, ...]
    as_features: tuple[str, ...]

    def prepared(self, cohort: Cohort) -> Cohort:
        for step in self.prepare:
            cohort = step.apply(step.fit(cohort), cohort)
        return cohort


@attrs.frozen
class ModelSpec:
    """A model, and how the study trains it. `calibrate` is None for the default."""

    model: Model
    preset: str | None
    train_on: dict[str, Any]
    relabel: bool
    calibrate: tuple[float, ...] | None


@attrs.frozen
class Config:
    """A study file with every name resolved. Evaluators are keyed by a label that is unique."""

    path: Path
    sha256: str
    title: str
    seed: int
    cohort: CohortSpec
    external: dict[str, CohortSpec]
    models: dict[str, ModelSpec]
    validation: Validation
    evaluators: dict[str, Evaluator]
    lists_evaluators: bool


@contextmanager
def at_key(*where: object) -> Iterator[None]:
    """Start the message of any user's error raised inside with the file or key that it concerns."""
    try:
        yield
    except CohortpathError as error:
        error.args = (": ".join(map(str, [*where, error])),)
        raise


def load_config(path: Path) -> Config:
    """Read a study file and build all that it names. No data are read."""
    with at_key(path):
        content = _read(path)
        keys = structure(StudyKeys, _parse(content), "top level")
        folder = path.absolute().parent
        return Config(
            path=path,
            sha256=hashlib.sha256(content).hexdigest(),
            title=keys.title or path.stem,
            seed=keys.seed,
            cohort=_cohort(keys.cohort, "cohort", folder),
            external={
                name: _cohort(table, f"external.{name}", folder)
                for name, table in _named(keys.external, "external").items()
            },
            models={
                name: _model(table, f"models.{name}", folder)
                for name, table in _named(keys.models, "models").items()
            },
            validation=structure(Validation, keys.validation, "validation"),
            evaluators=_evaluators(keys.evaluators, folder),
            lists_evaluators=keys.evaluators is not None,
        )


def _read(path: Path) -> bytes:
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise ConfigError("This is too large to be a study file. Is it the data?")
        return path.read_bytes()
    except OSError as error:
        raise ConfigError(f"Cannot read the study file: {error.strerror}.") from None


def _parse(content: bytes) -> dict[str, Any]:
    try:
        return tomllib.loads(content.decode("utf-8-sig"))
    except UnicodeDecodeError:
        raise ConfigError("This is not UTF-8 text. Save it with the encoding UTF-8.") from None
    except (ValueError, RecursionError) as error:
        # Quoting the line shows characters that look right and are not, such as a no-break space.
        place = re.search(r"at line (\d+)", str(error))
        line = content.split(b"\n")[int(place[1]) - 1].decode()[:80] if place else ""
        raise ConfigError(
            f"This is not valid TOML: {error}{f', in {line!r}' if line else ''}. "
            "Put text in straight quotes, write paths with / "
            "and not \\, and give each key once."
        ) from None


def _named(tables: dict[str, Any], where: str) -> dict[str, dict[str, Any]]:
    for name, table in tables.items():
        if not (isinstance(table, dict) and name.strip()):
            raise ConfigError(f"{where}: {name!r} must be under a name, as in [{where}.NAME].")
    return tables


def _split(
    own: type[T], other: type, table: Mapping[str, Any], where: str
) -> tuple[T, dict[str, Any]]:
    """A table's keys that belong to `own`, built, and those that are options of `other`."""
    ours = options_of(own)  # type: ignore[arg-type]
    known = [*ours, *options_of(other)]
    for key in table:
        if key not in known:
            raise ConfigError(f"{where}: unknown option {key!r}. {suggest(key, known)}")
    keys = structure(own, {key: table[key] for key in table if key in ours}, where)
    return keys, {key: table[key] for key in table if key not in ours}


def _component(kind: str, table: Mapping[str, Any], where: str) -> type:
    name = table.get(kind)
    if not isinstance(name, str):
        names = ", ".join(entry.name for entry in registry.entries(kind))
        raise ConfigError(f"{where}: the key {kind!r} must be one of: {names}.")
    with at_key(where):
        return registry.entry(kind, name).load()


def _cohort(table: Mapping[str, Any], where: str, folder: Path) -> CohortSpec:
    keys, options = _split(CohortKeys, _component("adapter", table, where), table, where)
    with at_key(where):
        adapter = build(Adapter, keys.adapter, **options)  # type: ignore[type-abstract]
    with at_key(f"{where}.prepare"):
        steps = tuple(build(Transform, step) for step in keys.prepare)  # type: ignore[type-abstract]
        for step in steps:
            if step.learns:
                raise ConfigError(
                    f"{registry.name_of(step)!r} learns from the data, so here it would see the "
                    "held-out subjects. Put it in a model's 'transforms'."
                )
    return anchored(CohortSpec(adapter, keys.path, steps, keys.as_features), folder)


def _model(table: Mapping[str, Any], where: str, folder: Path) -> ModelSpec:
    if not {"preset", "dynamics", "emission"} & set(table):
        _component("preset", table, where)
    source = _component("preset", table, where) if "preset" in table else Model
    keys, options = _split(ModelKeys, source, table, where)
    if keys.preset:
        with at_key(where):
            model = preset(keys.preset, **options)
    else:
        model = structure(Model, options, where)
    model = anchored(model, folder)
    return ModelSpec(model, keys.preset, keys.train_on, keys.relabel, keys.calibrate)


def _evaluators(tables: tuple[Any, ...] | None, folder: Path) -> dict[str, Evaluator]:
    evaluators: dict[str, Evaluator] = {}
    for number, table in enumerate(_defaults() if tables is None else tables, 1):
        with at_key(f"evaluators, number {number}"):
            evaluator = build(Evaluator, table)  # type: ignore[type-abstract]
        label = name = registry.name_of(evaluator)
        repeat = 1
        while label in evaluators:
            repeat += 1
            label = f"{name}-{repeat}"
        evaluators[label] = anchored(evaluator, folder)
    return evaluators


def _defaults() -> Iterator[str]:
    for entry in registry.entries("evaluator"):
        try:
            if getattr(entry.load(), "default", False):
                yield entry.name
        except PluginError as error:  # nobody asked for it, so it must not stop the study
            warnings.warn(str(error), CohortpathWarning, stacklevel=2)
