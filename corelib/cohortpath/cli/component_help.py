"""What `plugins show` says about a component."""

import inspect
from collections.abc import Iterator
from contextlib import suppress
from itertools import product
from textwrap import fill
from typing import Any

import attrs

from cohortpath.catalogue import registry
from cohortpath.cli.toml_text import toml_value
from cohortpath.errors import CohortpathError
from cohortpath.model.compatibility import check_parts
from cohortpath.testing.partners import example, examples
from cohortpath_registry.entries import Entry
from cohortpath_registry.options import Option, describe_type, options_of

_PARTS = ("dynamics", "emission", "engine")
_WIDTH = 96


def describe(entry: Entry) -> str:
    component = entry.load()
    about = inspect.cleandoc(component.__doc__ or entry.summary).partition("Attributes:")[0]
    options = [_option(option) for option in options_of(component).values()]
    sections = [
        f"{entry.kind} {entry.name} [{entry.distribution}]\n{about.strip()}",
        "\n".join(["Options" if options else "No options", *options]),
    ]
    with suppress(CohortpathError):
        if entry.kind in _PARTS:
            sections.append("\n".join(["Goes with", *_compatible(example(component))]))
        if entry.kind == "preset":
            model = example(component).model()
            parts = (f"  {kind}: {registry.name_of(getattr(model, kind))}" for kind in _PARTS)
            sections.append("\n".join(["Composes", *parts]))
    return "\n\n".join(sections)


def _option(option: Option) -> str:
    if option.default is attrs.NOTHING:
        default = " (required)"
    elif option.default is None:
        default = " (optional)"
    else:
        default = f" = {toml_value(registry.unstructure(option.default))}"
    takes = "" if option.type is Any else f"Takes {describe_type(option.type)}."
    text = f"{option.help} {takes}".strip()
    return f"  {option.name}{default}\n{_wrapped(text, 6, 6)}"


def _compatible(part: Any) -> Iterator[str]:
    """For each other kind, those that make a model with `part`, given a suitable third."""
    choices = {kind: [part] if kind == part.kind else list(examples(kind)) for kind in _PARTS}
    used = set()
    for trio in product(*choices.values()):
        with suppress(CohortpathError):
            check_parts(*trio)
            used |= set(map(id, trio))
    for kind in _PARTS:
        if kind != part.kind:
            names = [registry.name_of(each) for each in choices[kind] if id(each) in used]
            yield _wrapped(f"{kind}: {', '.join(names) or 'none that is installed'}", 2, 6)


def _wrapped(text: str, first: int, later: int) -> str:
    indents = {"initial_indent": " " * first, "subsequent_indent": " " * later}
    return fill(text, _WIDTH, break_on_hyphens=False, **indents)  # type: ignore[arg-type]
