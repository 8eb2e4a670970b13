"""The report: one HTML file that needs no network and knows no evaluator by name."""

import base64
import json
from collections.abc import Mapping
from typing import Any

import attrs
import jinja2

from cohortpath.study.formatting import show
from cohortpath.study.section import Picture, Section

# Past this, a drawing has so many marks that its picture is smaller and quicker to show.
_LARGEST_SVG = 400_000
_templates = jinja2.Environment(
    loader=jinja2.PackageLoader("cohortpath.study"),
    autoescape=True,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)


@attrs.frozen(eq=False)
class Chapter:
    """The sections under one heading."""

    title: str
    sections: list[Section]


def render_report(
    chapters: list[Chapter],
    table_files: Mapping[tuple[Section, str], str],
    provenance: dict[str, Any],
) -> str:
    """`table_files` says where each section's tables are, for pointers to the whole of them."""
    placed = [
        (f"s{number}-{part}", chapter, section)
        for number, chapter in enumerate(chapters, 1)
        for part, section in enumerate(chapter.sections, 1)
    ]
    warnings: dict[str, list[tuple[str, Chapter, Section]]] = {}
    for place in placed:
        for text in dict.fromkeys(place[2].warnings):
            warnings.setdefault(text, []).append(place)
    return _templates.get_template("report.html").render(
        chapters=chapters,
        placed=placed,
        anchors={section: anchor for anchor, _, section in placed},
        warnings=warnings,
        warning_numbers={text: number for number, text in enumerate(warnings, 1)},
        table_files=table_files,
        provenance=provenance,
        study=provenance["study"],
        settings=_settings,
        methods=_methods,
        show=show,
        embedded=_embedded,
    )


def _embedded(picture: Picture) -> str:
    """As an image, a drawing can run no script and its ids cannot clash with another's."""
    small = len(picture.svg) <= _LARGEST_SVG
    kind, content = ("svg+xml", picture.svg) if small else ("png", picture.png)
    return f"data:image/{kind};base64,{base64.b64encode(content).decode()}"


def _methods(chapter: Chapter) -> dict[str, list[str]]:
    """Each distinct account of a method, with the models that it applies to if not to all."""
    methods: dict[str, list[str]] = {}
    for section in chapter.sections:
        if section.method:
            methods.setdefault(section.method, []).extend(filter(None, [section.model]))
    return methods


def _settings(table: Mapping[str, Any]) -> list[tuple[str, str]]:
    """A component's options as they would be typed, without those that are not set."""
    return [(key, _typed(value)) for key, value in table.items() if value not in (None, [], {})]


def _typed(value: Any) -> str:
    if isinstance(value, Mapping):
        return "{" + ", ".join(f"{key} = {text}" for key, text in _settings(value)) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_typed, value)) + "]"
    return json.dumps(value, ensure_ascii=False)
