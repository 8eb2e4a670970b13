from pathlib import Path
from typing import Literal

import attrs
import jsonschema
import pytest

from cohortpath_registry.entries import Entry, Lazy
from cohortpath_registry.errors import ConfigError
from cohortpath_registry.options import structure
from cohortpath_registry.registry import Registry
from cohortpath_registry.schema import component_schema, table_schema


@attrs.frozen
class Inner:
    depth: int = 1


@attrs.frozen(kw_only=True)
class Tool:
    """A tool.

    Attributes:
        size: How large it is.
    """

    size: int = 3
    rate: float | None = None
    mode: Literal["a", "b"] | bool = "a"
    files: tuple[Path, ...] = ()
    span: tuple[float, float] = (0.0, float("inf"))
    inner: dict[str, Inner] = attrs.field(factory=dict)


@pytest.mark.parametrize("key", [*attrs.fields_dict(Tool), "unknown"])
def test_the_schema_agrees_with_the_checker(key):
    validator = jsonschema.Draft7Validator(table_schema([Tool]))
    lists = [["x"], [1], [1, 2.5], [1, 2, 3]]
    for value in [2, 2.5, True, "a", "z", *lists, {"k": {"depth": 2}}, {"k": {"dept": 2}}]:
        try:
            accepted = bool(structure(Tool, {key: value}, "tool"))
        except ConfigError:
            accepted = False
        assert validator.is_valid({key: value}) == accepted, value


def test_help_and_defaults_are_carried_over():
    size = table_schema([Tool])["properties"]["size"]
    assert size == {"type": "integer", "description": "How large it is.", "default": 3}


def test_a_component_is_a_name_or_a_table_and_a_broken_one_is_left_out():
    entries = [Entry("tool", "good", Tool, "a"), Entry("tool", "bad", Lazy("absent:X", ""), "b")]
    valid = jsonschema.Draft7Validator(component_schema(Registry(lambda: entries), "tool")).is_valid
    assert valid("good")
    assert valid({"name": "good", "size": 2})
    assert not any(map(valid, ["bad", {"size": 2}, {"name": "good", "sise": 2}]))
