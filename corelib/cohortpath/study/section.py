"""An evaluator's result, in the form that leaves a worker and goes into the report."""

import math
from collections.abc import Mapping
from typing import Any

import attrs
import numpy as np

from cohortpath.figures.style import render
from cohortpath.study.evaluator import Result, Table
from cohortpath.study.privacy import Redactor


@attrs.frozen(eq=False)
class Picture:
    """A rendered figure."""

    caption: str
    svg: bytes = attrs.field(repr=False)
    png: bytes = attrs.field(repr=False)

    def _repr_png_(self) -> bytes:
        return self.png


@attrs.frozen(kw_only=True, eq=False)
class Section:
    """A `Result` with its figures rendered.

    Attributes:
        evaluator: The evaluator's name, numbered if the study lists it again.
        model: The model's name, or None for a comparison of all the models.
        crash: The error, if the evaluator failed in a way that it did not foresee.
    """

    evaluator: str
    model: str | None
    findings: list[str] = attrs.field(factory=list)
    warnings: list[str] = attrs.field(factory=list)
    skipped: list[str] = attrs.field(factory=list)
    method: str = ""
    metrics: dict[str, Any] = attrs.field(factory=dict)
    tables: dict[str, Table] = attrs.field(factory=dict)
    figures: dict[str, Picture] = attrs.field(factory=dict)
    crash: str = ""

    @classmethod
    def of(cls, result: Result, evaluator: str, model: str | None) -> "Section":
        """Everything is touched here, so that a malformed result fails in its own task."""
        return cls(
            evaluator=evaluator,
            model=model,
            findings=_sentences(result.findings),
            warnings=_sentences(result.warnings),
            skipped=_sentences(result.skipped),
            method=str(result.method),
            metrics=plain_data(dict(result.metrics)),
            tables={
                str(name): Table(table.frame.iloc[:, :].reset_index(drop=True), str(table.caption))
                for name, table in result.tables.items()
            },
            figures={
                str(name): Picture(
                    str(plot.caption), render(plot.figure, "svg"), render(plot.figure, "png")
                )
                for name, plot in result.figures.items()
            },
        )

    def redacted(self, redactor: Redactor) -> "Section":
        private = [
            name for name, each in self.tables.items() if redactor.lists_subjects(each.frame)
        ]
        left_out = [f"The table {name!r} is left out, as it names subjects." for name in private]
        return attrs.evolve(
            self,
            findings=redactor.data(self.findings),
            warnings=redactor.data(self.warnings),
            skipped=redactor.data(self.skipped + left_out),
            method=redactor.text(self.method),
            metrics=redactor.data(self.metrics),
            tables={
                name: Table(redactor.table(table.frame), redactor.text(table.caption))
                for name, table in self.tables.items()
                if name not in private
            },
            figures={
                name: attrs.evolve(picture, caption=redactor.text(picture.caption))
                for name, picture in self.figures.items()
            },
            crash=redactor.crash(self.crash),
        )


def plain_data(value: Any) -> Any:
    """`value` as strict JSON can hold it: a number that is not finite becomes None."""
    if isinstance(value, Mapping):
        return {str(key): plain_data(item) for key, item in value.items()}
    if isinstance(value, tuple | list):
        return [plain_data(item) for item in value]
    if hasattr(value, "__array__"):
        return plain_data(np.asarray(value).tolist())
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int) else str(value)


def _sentences(texts: list[str] | str) -> list[str]:
    return [texts] if isinstance(texts, str) else [str(text) for text in texts]
