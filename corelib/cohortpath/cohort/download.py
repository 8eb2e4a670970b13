"""A base class that gives an adapter the shared options, the joins and the assembly."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import attrs

from cohortpath.cohort import vocabulary
from cohortpath.cohort.adapter import Adapter
from cohortpath.cohort.assembly import assemble
from cohortpath.cohort.cohort import Cohort
from cohortpath.cohort.feature import Feature
from cohortpath.cohort.fields import Column
from cohortpath.cohort.folders import read_folder
from cohortpath.cohort.forms import Form
from cohortpath.cohort.joins import Join
from cohortpath.cohort.opening import glance
from cohortpath.cohort.reading import Reading
from cohortpath.cohort.records import Records
from cohortpath.errors import DataError


@attrs.frozen(kw_only=True)
class Download(Reading, Adapter):
    """A cohort's own files, read as its forms declare.

    Attributes:
        extra: More of the download's columns to read as features, by modality.
        join: Other tables to join to the visits: your own, or FreeSurfer's.
        window: In a folder, the most years that may lie between a scan and its visit.
    """

    # The form of a single file, the forms of a folder, and columns by which to know that file.
    form: ClassVar[Form | None] = None
    forms: ClassVar[Sequence[Form]] = ()
    signature: ClassVar[Sequence[str]] = ()

    extra: dict[str, tuple[str, ...]] = attrs.field(factory=dict)
    join: tuple[Join, ...] = ()
    window: float = attrs.field(default=0.5, validator=attrs.validators.ge(0))

    def __attrs_post_init__(self) -> None:
        forms = self._every_form()
        names = ["subject", "time", "diagnosis", *(name for form in forms for name in form.fields)]
        names += [name for each in self.extra.values() for name in each]
        self.check_names("columns", names)
        read = [column for form in forms for column in form.columns]
        self.check_names("missing", [*names, *read, *self.columns.values()])

    def read(self, path: Path) -> Cohort:
        if not path.exists():
            raise DataError(f"There is no file or folder {path}.")
        if self.form and not (self.forms and path.is_dir()):
            records = self.from_file(path, self.extended(self.form))
        else:
            records = self.from_folder(path, [self.extended(form) for form in self.forms])
        for name in (name for names in self.extra.values() for name in names):
            if name not in records.features:
                raise DataError(f"No table that is read from {path.name} has the column {name!r}.")
        records.drop_unmeasured()
        forms = self._every_form()
        subject = [name for form in forms for name in form.subject_names(self)]
        for join in self.joins(path):
            join.apply(records, subject, forms[0].identifier)
        records.covariates = vocabulary.in_order(records.covariates)
        return assemble(records, self.duplicates)

    def from_file(self, path: Path, form: Form) -> Records:
        """The visits in a single file. Extend it to work out what no one column holds."""
        return form.read(path, self)

    def from_folder(self, path: Path, forms: Sequence[Form]) -> Records:
        """The visits in a folder. Extend it to work out what no one table holds."""
        return read_folder(path, forms, self, self.window)

    def joins(self, path: Path) -> Sequence[Join]:
        """The tables to join."""
        return self.join

    def extended(self, form: Form) -> Form:
        """A form that also reads the user's `extra` columns."""
        extra = [
            Feature(name, modality) for modality, names in self.extra.items() for name in names
        ]
        if form.role == "subject" or not extra:
            return form
        fields = {feature.name: Column(feature.name) for feature in extra}
        return attrs.evolve(
            form, fields=fields | dict(form.fields), features=(*form.features, *extra)
        )

    @classmethod
    def draft(cls, path: Path, given: Mapping[str, Any]) -> dict[str, Any] | None:
        if path.is_dir():
            return {} if any(form.locate(path) for form in cls.forms) else None
        table = glance(path, given, cls.signature[:1])
        return {} if cls.signature and all(map(table.find, cls.signature)) else None

    @classmethod
    def _every_form(cls) -> list[Form]:
        return [*filter(None, [cls.form]), *cls.forms]
