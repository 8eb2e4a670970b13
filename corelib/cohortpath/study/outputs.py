"""Turns a finished study into the files of its output folder."""

import json
from collections.abc import Iterable
from typing import Any

from cohortpath.errors import StorageError
from cohortpath.model.storage import to_json
from cohortpath.study.config import Config
from cohortpath.study.evaluator import Study
from cohortpath.study.folder import Stems
from cohortpath.study.predictions import Predictions
from cohortpath.study.report import Chapter, render_report
from cohortpath.study.section import Section
from cohortpath.study.spreadsheet import to_csv


def foreseen_files(config: Config) -> list[str]:
    """The outputs whose names are known before any fitting."""
    stems = _model_stems(config.models).values()
    models = [name for stem in stems for name in (f"models/{stem}.json", f"predictions/{stem}.csv")]
    return ["report.html", "metrics.json", "provenance.json", *models]


def model_files(study: Study) -> tuple[dict[str, bytes], dict[str, str]]:
    """The files in `models/`, and a warning for each model that cannot be saved."""
    files, unsaved = {}, {}
    for name, stem in _model_stems(study.models).items():
        try:
            files[f"models/{stem}.json"] = to_json(study.models[name].fitted).encode()
        except StorageError:
            unsaved[name] = "No model file was written, as it would hold participants' rows."
    return files, unsaved


def prediction_files(predictions: list[Predictions]) -> dict[str, bytes]:
    stems = Stems()
    own = [(stems.new(each.model), each) for each in predictions if each.external is None]
    other = [(stems.new(each.model, each.external), each) for each in predictions if each.external]
    files = {}
    for stem, each in own + other:
        if each.subjects is not None:
            files[f"predictions/{stem}.csv"] = to_csv(each.subjects)
        if each.visits is not None:
            files[f"predictions/{stems.new(stem, 'visits')}.csv"] = to_csv(each.visits)
    return files


def report_files(chapters: list[Chapter], provenance: dict[str, Any]) -> dict[str, bytes]:
    """The report, with its tables and figures as files of their own."""
    files, table_files = {}, {}
    tables, figures = Stems(), Stems()
    for section in (section for chapter in chapters for section in chapter.sections):
        for name, table in section.tables.items():
            path = f"tables/{tables.new(section.evaluator, section.model, name)}.csv"
            table_files[section, name], files[path] = path, to_csv(table.frame)
        for name, picture in section.figures.items():
            stem = f"figures/{figures.new(section.evaluator, section.model, name)}"
            files |= {f"{stem}.svg": picture.svg, f"{stem}.png": picture.png}
    html = render_report(chapters, table_files, provenance).encode(errors="replace")
    return {"provenance.json": as_json(provenance), "report.html": html, **files}


def metrics_of(cohort: Section, models: list[Section], sections: list[Section]) -> dict[str, Any]:
    metrics: dict[str, Any] = {
        "cohort": cohort.metrics,
        "models": {each.model: each.metrics for each in models if each.model},
        "evaluators": {},
        "comparisons": {each.evaluator: each.metrics for each in sections if not each.model},
        "skipped": [],
        "failed": [],
    }
    for each in sections:
        place = {"evaluator": each.evaluator, "model": each.model}
        if each.model:
            metrics["evaluators"].setdefault(each.evaluator, {})[each.model] = each.metrics
        metrics["skipped"] += [place | {"reason": reason} for reason in each.skipped]
        metrics["failed"] += [place | {"reason": each.crash}] if each.crash else []
    return metrics


def as_json(data: dict[str, Any]) -> bytes:
    return f"{json.dumps(data, indent=2, allow_nan=False)}\n".encode()


def _model_stems(models: Iterable[str]) -> dict[str, str]:
    stems = Stems()
    return {name: stems.new(name) for name in models}
