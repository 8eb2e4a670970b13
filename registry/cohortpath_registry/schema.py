"""JSON Schema from the same attrs classes that check options."""

import json
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import attrs

from cohortpath_registry.errors import PluginError
from cohortpath_registry.options import Option, is_union, options_of
from cohortpath_registry.registry import Registry

Schema = dict[str, Any]

_SCALARS = {bool: "boolean", int: "integer", float: "number", str: "string", Path: "string"}


def type_schema(hint: Any) -> Schema:
    """The values that an option of this type takes. TOML has no null, so None is left out."""
    origin, members = get_origin(hint), get_args(hint)
    if hint in _SCALARS:
        return {"type": _SCALARS[hint]}
    if origin is Literal:
        return {"enum": list(members)}
    if is_union(hint):
        choices = [type_schema(member) for member in members if member is not type(None)]
        return choices[0] if len(choices) == 1 else {"anyOf": choices}
    if origin is list or (origin is tuple and members[-1] is Ellipsis):
        return {"type": "array", "items": type_schema(members[0])}
    if origin is tuple:
        size = {"minItems": len(members), "maxItems": len(members)}
        return {"type": "array", "items": [type_schema(member) for member in members], **size}
    if origin in (dict, Mapping):
        return {"type": "object", "additionalProperties": type_schema(members[1])}
    return table_schema([hint]) if attrs.has(hint) else {}


def table_schema(classes: Iterable[type], special: Mapping[str, Schema] | None = None) -> Schema:
    """A table of the options of all the `classes`. `special` overrides the types of some keys."""
    options = {name: option for each in classes for name, option in options_of(each).items()}
    special = special or {}
    return {
        "type": "object",
        "properties": {
            name: (special.get(name) or type_schema(option.type)) | _annotations(option)
            for name, option in options.items()
        },
        "required": [name for name, option in options.items() if option.default is attrs.NOTHING],
        "additionalProperties": False,
    }


def choice_schema(
    registry: Registry,
    kind: str,
    key: str = "name",
    beside: Iterable[type] = (),
    special: Mapping[str, Schema] | None = None,
) -> Schema:
    """A table whose `key` names a component, with that one's options and those of `beside`."""
    cases = {}
    for entry in registry.entries(kind):
        try:
            table = table_schema([*beside, entry.load()], special)
        except PluginError:
            continue
        table["properties"][key] = {"description": entry.summary}
        named = {"properties": {key: {"const": entry.name}}, "required": [key]}
        cases[entry.name] = {"if": named, "then": table}
    names: Schema = {"enum": list(cases)} if cases else {"not": {}}
    return {
        "type": "object",
        "properties": {key: names},
        "required": [key],
        "allOf": list(cases.values()) or [{}],
    }


def component_schema(registry: Registry, kind: str) -> Schema:
    """A component's name, or a table of its name and options."""
    table = choice_schema(registry, kind)
    return {"if": {"type": "string"}, "then": table["properties"]["name"], "else": table}


def _annotations(option: Option) -> Schema:
    notes: Schema = {"description": option.help} if option.help else {}
    try:
        default = json.loads(json.dumps(option.default, allow_nan=False))
    except (TypeError, ValueError):
        return notes
    return notes if default is None else notes | {"default": default}
