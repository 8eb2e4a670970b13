"""Plain values as TOML, which the standard library reads but does not write."""

import json
import re
from collections.abc import Mapping
from typing import Any


def toml_lines(options: Mapping[str, Any]) -> list[str]:
    """A line for each option, and for each entry of an option that is a table."""
    lines = []
    for key, value in options.items():
        if isinstance(value, Mapping) and value:
            lines += [f"{_key(key)}.{line}" for line in toml_lines(value)]
        else:
            lines.append(f"{_key(key)} = {toml_value(value)}")
    return lines


def toml_value(value: Any) -> str:
    if isinstance(value, Mapping):
        return f"{{ {', '.join(toml_lines(value))} }}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(toml_value, value))}]"
    if isinstance(value, int | float):
        return str(value).lower()
    return json.dumps(str(value), ensure_ascii=False).replace("\x7f", r"\u007f")


def _key(key: str) -> str:
    return key if re.fullmatch(r"[\w-]+", key, re.ASCII) else toml_value(key)
