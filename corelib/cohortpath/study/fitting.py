"""Fits every model to all the data and to each fold, resuming from the cache."""

import hashlib
import re
import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any, TypeVar

import attrs

from cohortpath.arrays import Bools
from cohortpath.catalogue import registry
from cohortpath.errors import CohortpathWarning, NotEstimable
from cohortpath.model.fitted import FittedModel
from cohortpath.model.model import Model
from cohortpath.model.storage import from_json, to_json
from cohortpath.parallel import Executor
from cohortpath.study.cache import Cache, Fit, digest
from cohortpath.study.config import at_key
from cohortpath.study.evaluator import Fold, ModelRun
from cohortpath.study.fingerprints import code_fingerprint
from cohortpath.study.inputs import ALL, Inputs
from cohortpath.study.notices import noticing
from cohortpath.study.progress import Watched, say

Name = TypeVar("Name")


@attrs.frozen
class _Step:
    """A task: `action(inputs, model, fold, *arguments)`, kept in the cache under `key`."""

    key: str
    action: Callable[..., FittedModel]
    model: str
    fold: int
    arguments: tuple[Any, ...]


def fit_models(
    inputs: Inputs, cache: Cache, executor: Executor
) -> tuple[dict[str, ModelRun], dict[str, list[str]]]:
    """Each model's fits, and the warnings raised in making them."""
    specs, seed = inputs.config.models, inputs.config.seed
    sizes = {name: spec.model.sizes() for name, spec in specs.items()}
    recipes = {name: _recipe(spec.model, seed) for name, spec in specs.items()}
    splits = [(name, fold) for name in specs for fold in (ALL, *inputs.folds)]

    def step(
        action: Callable[..., FittedModel], name: str, fold: int, *arguments: Any, also: Any = None
    ) -> _Step:
        subjects = _hashed(inputs.trains(name, fold))
        key = digest(action.__name__, cache.data, recipes[name], subjects, arguments, also)
        return _Step(key, action, name, fold, arguments)

    def stage(label: str, steps: dict[Name, _Step]) -> dict[Name, Fit]:
        return _resume(steps, inputs, cache, Watched(executor, label))

    sized = stage(
        "Fitting",
        {
            (name, fold, place): step(_fit, name, fold, size)
            for name, fold in splits
            # The largest first, so that no worker is left with it at the end.
            for place, size in reversed(list(enumerate(sizes[name])))
        },
    )
    candidates = {
        (name, fold): [sized[name, fold, place].model for place in range(len(sizes[name]))]
        for name, fold in splits
    }
    choices = {}
    for name, fold in splits:
        # Labels and risks are learnt on everyone outside the fold, whatever `train_on` keeps.
        outside = _hashed(inputs.fold_of != fold)
        landmarks = specs[name].calibrate if fold == ALL else ()
        arguments = candidates[name, fold], specs[name].relabel, landmarks
        choices[name, fold] = step(_choose, name, fold, *arguments, also=outside)
    chosen = stage("Choosing and calibrating", choices)
    fitted = {split: from_json(fit.model) for split, fit in chosen.items()}

    matches = {}
    for name, fold in splits:
        size = fitted[name, ALL].size
        if fold != ALL:
            same_size = fitted[name, fold].size == size
            other = candidates[name, fold][sizes[name].index(size)]
            own = chosen[name, fold].model if same_size else other
            matches[name, fold] = step(_match, name, fold, own, chosen[name, ALL].model)
    matched = stage("Matching labels across folds", matches)

    members = [
        (inputs.subjects(inputs.fold_of != fold), inputs.subjects(inputs.fold_of == fold))
        for fold in inputs.folds
    ]
    runs, warned = {}, {}
    for name, spec in specs.items():
        folds = [
            Fold(*members[fold], fitted[name, fold], from_json(matched[name, fold].model))
            for fold in inputs.folds
        ]
        trained_on = inputs.subjects(inputs.eligible[name])
        runs[name] = ModelRun(name, spec.model, fitted[name, ALL], folds, trained_on)
        fits = [(*at[:2], fit) for done in (sized, chosen, matched) for at, fit in done.items()]
        warned[name] = _distinct([(fold, fit) for owner, fold, fit in fits if owner == name])
    return runs, warned


def _recipe(model: Model, seed: int) -> str:
    """It leaves out the sizes listed, so that trying one more refits none of the others."""
    options = registry.unstructure(model)
    select = options.pop("select") or {}
    criterion = {key: value for key, value in select.items() if not isinstance(value, list)}
    return digest(options, criterion, code_fingerprint(model), seed)


def _hashed(subjects: Bools) -> str:
    return hashlib.sha256(subjects.tobytes()).hexdigest()


def _resume(
    steps: dict[Name, _Step], inputs: Inputs, cache: Cache, executor: Watched
) -> dict[Name, Fit]:
    distinct = {step.key: step for step in steps.values()}
    fits = {key: fit for key in distinct if (fit := cache.get(key))}
    if fits:
        say(f"{executor.label}: {len(fits)} of {len(distinct)} kept from an earlier run")
    pending = [step for key, step in distinct.items() if key not in fits]
    for position, fit in executor.run(_perform, inputs, pending):
        cache.put(pending[position].key, fit)
        fits[pending[position].key] = fit
    return {name: fits[step.key] for name, step in steps.items()}


def _perform(inputs: Inputs, step: _Step) -> Fit:
    with _located(inputs, step), noticing() as warned:
        fitted = step.action(inputs, step.model, step.fold, *step.arguments)
        text = to_json(fitted, include_training_rows=True)
    return Fit(text, warned)


def _located(inputs: Inputs, step: _Step) -> AbstractContextManager[None]:
    fold = "" if step.fold == ALL else f", without fold {step.fold}"
    return at_key(inputs.config.path, f"models.{step.model}{fold}")


def _fit(inputs: Inputs, name: str, fold: int, size: dict[str, int]) -> FittedModel:
    model = inputs.config.models[name].model
    return model.fit_size(size, inputs.training(name, fold), inputs.config.seed)


def _choose(
    inputs: Inputs,
    name: str,
    fold: int,
    candidates: list[str],
    relabel: bool,
    landmarks: tuple[float, ...] | None,
) -> FittedModel:
    model = inputs.config.models[name].model
    fitted = model.choose([from_json(each) for each in candidates], inputs.training(name, fold))
    if relabel:
        fitted = fitted.relabel(inputs.outside(fold))
    if landmarks == ():
        return fitted
    try:
        return fitted.calibrate(inputs.outside(fold), landmarks=list(landmarks or [0]))
    except NotEstimable as reason:
        if landmarks:
            warnings.warn(f"It gives no risks. {reason}", CohortpathWarning, stacklevel=1)
        return fitted


def _match(inputs: Inputs, name: str, fold: int, own: str, reference: str) -> FittedModel:
    return from_json(own).aligned_to(from_json(reference), inputs.training(name, fold))


def _distinct(fits: list[tuple[int, Fit]]) -> list[str]:
    """The full fit's warnings, and those from folds that differ in more than their numbers."""
    texts = list(dict.fromkeys(text for fold, fit in fits if fold == ALL for text in fit.warnings))
    seen = set(map(_wording, texts))
    for text in (text for _, fit in fits for text in fit.warnings):
        if _wording(text) not in seen:
            seen.add(_wording(text))
            texts.append(text)
    return texts


def _wording(text: str) -> str:
    return re.sub(r"(?<![\w'])\d[\d,.]*", "", text)
