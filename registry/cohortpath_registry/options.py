"""Plain options to attrs objects, strictly typed, with messages that name the key."""

import inspect
import math
import re
import types
from collections.abc import Callable, Mapping
from functools import cache
from numbers import Integral, Real
from os import PathLike
from pathlib import Path
from typing import Any, Literal, TypeVar, Union, get_args, get_origin, get_type_hints

import attrs
import cattrs

from cohortpath_registry.errors import CohortpathError, ConfigError, suggest

T = TypeVar("T")

# Each scalar type, with what may stand for it and its name in a message.
_SCALARS: dict[type, tuple[Any, str]] = {
    bool: (bool, "true or false"),
    int: (Integral, "a whole number"),
    float: (Real, "a number"),
    str: (str, "text"),
    Path: (str | PathLike, "a path"),
}


@attrs.frozen
class Option:
    """One field of a component. A required one has the default `attrs.NOTHING`."""

    name: str
    type: Any
    default: Any
    help: str


@cache
def options_of(component: type) -> dict[str, Option]:
    """A component's fields, with the help from the `Attributes:` sections of its docstrings."""
    helps: dict[str, str] = {}
    for base in reversed(component.__mro__):
        section = inspect.cleandoc(base.__doc__ or "").partition("Attributes:\n")[2]
        for name, text in re.findall(r"^ {4}(\w+): (.*(?:\n {5,}.*)*)", section, re.MULTILINE):
            helps[name] = " ".join(text.split())
    return {
        field.name: Option(
            field.name, _hint(component, field.name), _default(field), helps.get(field.name, "")
        )
        for field in attrs.fields(component)
        if field.init
    }


def structure(component: type[T], given: Mapping[str, Any], where: str) -> T:
    """Build `component` from plain values. `where` starts any error message."""
    values = checked(component, given, where)
    try:
        return component(**values)
    except ValueError as error:
        raise ConfigError(f"{where}: {error.args[0]}") from None


def checked(component: type, given: Mapping[str, Any], where: str) -> dict[str, Any]:
    """The given options, each as the type that `component` declares for it."""
    known = options_of(component)
    for key in given:
        if key not in known:
            raise ConfigError(f"{where}: unknown option {key!r}. {suggest(key, known)}")
    for option in known.values():
        if option.default is attrs.NOTHING and option.name not in given:
            raise ConfigError(f"{where}: the option {option.name!r} is required. {option.help}")
    return {key: _convert(value, known[key], where) for key, value in given.items()}


def describe_type(hint: Any) -> str:
    """A type in the words of a config file."""
    origin, arguments = get_origin(hint), get_args(hint)
    if hint in _SCALARS:
        return _SCALARS[hint][1]
    if origin is Literal:
        return " or ".join(map(repr, arguments))
    if is_union(hint):
        return " or ".join(describe_type(each) for each in arguments if each is not type(None))
    if origin in (tuple, list):
        return f"a list (each {describe_type(arguments[0])})"
    if origin in (dict, Mapping):
        return f"a table (each {describe_type(arguments[1])})"
    return "a table" if attrs.has(hint) else "any value"


def is_union(hint: Any) -> bool:
    return get_origin(hint) in (Union, types.UnionType)


def _hint(component: type, name: str) -> Any:
    """One field's type. Other annotations may name things that exist only for type checkers."""
    for base in component.__mro__:
        if name in (own := inspect.get_annotations(base)):
            alone = {"__annotations__": {name: own[name]}, "__module__": base.__module__}
            return get_type_hints(type(name, (), alone))[name]
    return Any


def _default(field: "attrs.Attribute[Any]") -> Any:
    factory = getattr(field.default, "factory", None)
    return factory() if factory else field.default


def _convert(value: Any, option: Option, where: str) -> Any:
    try:
        return _converter.structure(value, option.type)
    except CohortpathError as error:
        raise ConfigError(f"{where}: {option.name}: {error}") from None
    except (TypeError, ValueError, OverflowError):
        raise ConfigError(
            f"{where}: {option.name!r} must be {describe_type(option.type)}, not {value!r}."
        ) from None


def _scalar(value: Any, hint: type) -> Any:
    if not isinstance(value, _SCALARS[hint][0]) or isinstance(value, bool) != (hint is bool):
        raise TypeError
    if hint is float and math.isnan(value):
        raise ValueError
    return hint(value)


def _literal(value: Any, hint: Any) -> Any:
    if not isinstance(value, str | int):
        raise TypeError
    # True equals 1, but is not a way to spell it.
    if (value, type(value) is bool) not in [(each, type(each) is bool) for each in get_args(hint)]:
        raise ConfigError(f"{value!r} is not a choice. {suggest(value, get_args(hint))}")
    return value


def _first_that_fits(value: Any, hint: Any) -> Any:
    if value is None and type(None) in get_args(hint):
        return None
    failure: Exception = TypeError()
    for member in get_args(hint):
        try:
            if member is not type(None):
                return _converter.structure(value, member)
        except CohortpathError as error:
            failure = error
        except (TypeError, ValueError):
            continue
    raise failure


def _sequence(value: Any, hint: Any) -> Any:
    # A set's order changes from one process to the next.
    if isinstance(value, str | Mapping | set | frozenset):
        raise TypeError
    origin, members, items = get_origin(hint), get_args(hint), list(value)
    if origin is list or members[-1] is Ellipsis:
        members = members[:1] * len(items)
    return origin(_converter.structure(*pair) for pair in zip(items, members, strict=True))


def _table(value: Any, hint: Any) -> Any:
    if not isinstance(value, Mapping):
        raise TypeError
    keys, values = get_args(hint)
    return {
        _converter.structure(key, keys): _converter.structure(item, values)
        for key, item in value.items()
    }


def _nested(value: Any, hint: type) -> Any:
    if isinstance(value, hint):
        return value
    if not isinstance(value, Mapping):
        raise TypeError
    return structure(hint, value, hint.__name__.lower())


def _generic(*origins: Any) -> Callable[[Any], bool]:
    return lambda hint: get_origin(hint) in origins


# cattrs coerces by default ("false" to True, "mmse" to four letters); these hooks refuse instead.
_converter = cattrs.Converter(detailed_validation=False)
for _type in _SCALARS:
    _converter.register_structure_hook(_type, _scalar)
_converter.register_structure_hook_func(_generic(Literal), _literal)
_converter.register_structure_hook_func(is_union, _first_that_fits)
_converter.register_structure_hook_func(_generic(tuple, list), _sequence)
_converter.register_structure_hook_func(_generic(dict, Mapping), _table)
_converter.register_structure_hook_func(attrs.has, _nested)
