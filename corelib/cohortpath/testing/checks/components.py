"""Checks for every kind of component."""

import json

import attrs

from cohortpath.catalogue import registry
from cohortpath.errors import listing
from cohortpath.testing.case import Case
from cohortpath.testing.expect import Failure, require
from cohortpath_registry.options import options_of, structure


def is_a_frozen_attrs_class(case: Case) -> None:
    own = case.component_class
    remedy = f"Decorate {own.__name__} with @attrs.frozen(kw_only=True)."
    require("__attrs_attrs__" in vars(own), remedy)
    try:
        own.__setattr__(object.__new__(own), "anything", None)  # type: ignore[call-arg]
    except attrs.exceptions.FrozenInstanceError:
        return
    except AttributeError:
        pass
    raise Failure(f"Workers share a component, so it must not change. {remedy}")


def documents_its_options(case: Case) -> None:
    require(bool(case.component_class.__doc__), "Give the class a docstring: it is the help text.")
    bare = [name for name, option in options_of(case.component_class).items() if not option.help]
    require(
        not bare,
        f"Describe {listing(bare)} under `Attributes:` in the class's docstring, as `name: text`. "
        "Annotate with ClassVar whatever is not an option.",
    )


def options_can_be_saved(case: Case) -> None:
    remedy = "Options must be typed as numbers, text, paths, or tuples and dictionaries of those."
    plain = registry.unstructure(case.component)
    try:
        plain = json.loads(json.dumps(plain))
    except TypeError as error:
        raise Failure(f"{error}. {remedy}") from None
    del plain["name"]
    again: object = structure(case.component_class, plain, "The saved options")
    require(
        registry.unstructure(again) == registry.unstructure(case.component),
        f"{case.component!r} was read back as {again!r}. A converter must leave its own result "
        "as it is.",
    )


CHECKS = [is_a_frozen_attrs_class, documents_its_options, options_can_be_saved]
