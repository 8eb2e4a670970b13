from pathlib import Path
from typing import Literal

import attrs
import numpy as np
import pytest

from cohortpath_registry.errors import ConfigError
from cohortpath_registry.options import options_of, structure


@attrs.frozen(kw_only=True)
class Window:
    """A span of time.

    Attributes:
        years: How long it is,
            counted from the first visit.
    """

    years: float


@attrs.frozen(kw_only=True)
class Options(Window):
    """One option of each type.

    Attributes:
        count: How many.
    """

    years: float = 1.0
    count: int = attrs.field(default=1, validator=attrs.validators.ge(0))
    flag: bool = False
    names: tuple[str, ...] = ()
    pairs: tuple[tuple[int, int], ...] = ()
    limits: dict[str, float] = attrs.field(factory=dict)
    kind: Literal["diagonal", "full"] = "full"
    sign: Literal[1, -1] = 1
    step: float | Literal["visit"] | None = None
    path: Path | None = None
    window: Window | None = None


@pytest.mark.parametrize(
    ("name", "given", "expected"),
    [
        ("years", 2, 2.0),
        ("count", np.int64(3), 3),
        ("flag", True, True),
        ("names", ["a", "b"], ("a", "b")),
        ("names", np.array(["a"]), ("a",)),
        ("pairs", [[0, 1]], ((0, 1),)),
        ("limits", {"a": 1}, {"a": 1.0}),
        ("step", "visit", "visit"),
        ("step", 2, 2.0),
        ("step", None, None),
        ("path", "a.csv", Path("a.csv")),
        ("window", {"years": 3}, Window(years=3.0)),
        ("window", Window(years=3.0), Window(years=3.0)),
    ],
)
def test_plain_values_become_the_declared_type(name, given, expected):
    found = getattr(structure(Options, {name: given}, "here"), name)
    assert (found, type(found)) == (expected, type(expected))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"cuont": 1}, "unknown option 'cuont'. Did you mean 'count'"),
        ({"zzz": 1}, "Choose from: years, count"),
        ({"count": 1.5}, "'count' must be a whole number, not 1.5"),
        ({"count": True}, "whole number"),
        ({"count": "3"}, "whole number"),
        ({"count": None}, "whole number"),
        ({"count": -1}, "'count' must be >= 0"),
        ({"years": float("nan")}, "a number"),
        ({"years": 10**400}, "a number"),
        ({"flag": "false"}, "true or false"),
        ({"flag": 0}, "true or false"),
        ({"names": "mmse"}, r"a list \(each text\), not 'mmse'"),
        ({"names": {"a", "b"}}, "a list"),
        ({"names": [1]}, "a list"),
        ({"pairs": [[0, 1, 2]]}, "'pairs' must be"),
        ({"limits": ["a"]}, "a table"),
        ({"kind": "ful"}, "kind: 'ful' is not a choice. Did you mean 'full'"),
        ({"sign": True}, "sign"),
        ({"step": "visits"}, "Did you mean 'visit'"),
        ({"step": [1]}, "a number or 'visit'"),
        ({"window": {}}, "'years' is required. How long"),
        ({"window": {"yaers": 1}}, "window.*Did you mean 'years'"),
    ],
)
def test_nothing_is_coerced_and_the_message_names_the_key(given, message):
    with pytest.raises(ConfigError, match=f"^here: .*{message}"):
        structure(Options, given, "here")


def test_help_and_defaults_come_from_the_class_and_its_bases():
    options = options_of(Options)
    assert options["years"].help == "How long it is, counted from the first visit."
    assert (options["count"].help, options["count"].default) == ("How many.", 1)
    assert options["limits"].default == {}
