import re
import tomllib
from pathlib import Path
from textwrap import dedent

import jsonschema
import pytest

from cohortpath.study.schema import study_schema
from distributions import installed

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    """Each block, moved down to its line in the page so that errors point there."""
    text = page.read_text(encoding="utf-8")
    found = re.finditer(rf"^ *```{language}\n(.*?)^ *```", text, re.MULTILINE | re.DOTALL)
    return ["\n" * text.count("\n", 0, each.start(1)) + dedent(each[1]) for each in found]


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if blocks(page, "python") or blocks(page, "toml")],
    ids=lambda page: page.name,
)
def test_the_snippets_run_and_the_studies_are_valid(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with installed():
        names = {"__name__": "__main__"}
        for block in blocks(page, "python"):
            exec(compile(block, page, "exec"), names)
        # After the snippets, since a study may use a component that they register.
        validator = jsonschema.Draft7Validator(study_schema())
        for study in map(tomllib.loads, blocks(page, "toml")):
            if {"cohort", "models"} <= set(study):
                validator.validate(study)
