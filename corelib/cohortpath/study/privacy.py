"""Keeps identifiers and this machine's paths out of the outputs that people share."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import pandas as pd

HIDDEN = "[identifier]"
_WORD = re.compile(r"\w+(?:[-./]\w+)*")
_QUOTED = re.compile(r"'([^']*)'(?!\w)|\"([^\"]*)\"")
_AFTER_SUBJECT = re.compile(r"(?i)\b(?:subject|participant)s?:? \[?(?:[\w.-]+(?:, | and ))*[\w.-]+")
_FOLDERS = re.compile(r"(?<![^\s'\"(=\[])(?:[A-Za-z]:\\|/)(?:[^\s/\\'\"]+[/\\]+)+")
# An identifier that could as well be a count, a year or a cluster's letter.
_COMMONPLACE = re.compile(r"(?:0|[1-9]\d{0,3})(?:\.\d+)?|.{0,1}|[A-Za-z]{2}")


class Redactor:
    """Rewrites text, tables and plain data without `identifiers` or the names of `folders`."""

    def __init__(self, identifiers: Iterable[str], folders: Iterable[Path] = ()) -> None:
        self._identifiers = set(identifiers)
        self._distinctive = {each for each in self._identifiers if not _COMMONPLACE.fullmatch(each)}
        # Identifiers with spaces or symbols in them, filed under their last word.
        self._phrases: dict[str, list[str]] = {}
        for each in self._distinctive:
            if not _WORD.fullmatch(each):
                self._phrases.setdefault("".join(re.findall(r"\w+", each)[-1:]), []).append(each)
        prefixes = {f"{folder}{os.sep}" for folder in folders if folder != folder.parent}
        self._prefixes = sorted(prefixes, key=len, reverse=True)

    def text(self, text: str) -> str:
        """A commonplace identifier, such as 12, goes where it is quoted or follows "subject"."""
        for prefix in self._prefixes:
            text = text.replace(prefix, "")
        text = _FOLDERS.sub("", text)
        words = ["", *re.findall(r"\w+", text)]
        phrases = {phrase for word in words for phrase in self._phrases.get(word, ())}
        for phrase in sorted(phrases, key=lambda each: (-len(each), each)):
            text = text.replace(phrase, HIDDEN)
        text = _QUOTED.sub(
            lambda found: HIDDEN if (found[1] or found[2]) in self._identifiers else found[0], text
        )
        text = _AFTER_SUBJECT.sub(lambda found: _hide(found[0], self._identifiers), text)
        return _hide(text, self._distinctive)

    def crash(self, text: str) -> str:
        """An unforeseen error's message, in which any word at all might be an identifier."""
        return _hide(self.text(text), self._identifiers)

    def data(self, value: Any) -> Any:
        """Plain data, with each string in it redacted."""
        if isinstance(value, Mapping):
            keys = [self.text(key) for key in value]
            pairs = zip(keys, value.values(), strict=True)
            return {key: self.data(item) for key, item in pairs if key != HIDDEN}
        if isinstance(value, list):
            return [self.data(item) for item in value]
        return self.text(value) if isinstance(value, str) else value

    def lists_subjects(self, frame: pd.DataFrame) -> bool:
        """Whether a table has rows or columns for individual subjects."""
        for name, column in frame.items():
            labelled = str(name).casefold() in ("subject", "id")
            if labelled or not pd.api.types.is_numeric_dtype(column):
                known = self._identifiers if labelled else self._distinctive
                if not known.isdisjoint(map(str, column)):
                    return True
        return not self._distinctive.isdisjoint(map(str, frame.columns))

    def table(self, frame: pd.DataFrame) -> pd.DataFrame:
        """A table with the text in its cells, such as a reason for a gap, redacted."""
        frame = frame.copy()
        for place, (_, column) in enumerate(frame.items()):
            if not pd.api.types.is_numeric_dtype(column):
                frame.isetitem(place, column.astype(object).map(self._cell))
        return frame

    def _cell(self, value: object) -> object:
        return self.text(value) if isinstance(value, str) else value


def _hide(text: str, identifiers: set[str]) -> str:
    return _WORD.sub(lambda word: HIDDEN if word[0] in identifiers else word[0], text)
