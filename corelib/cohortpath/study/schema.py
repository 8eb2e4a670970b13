"""The JSON Schema of study files, for the components that are installed."""

from cohortpath.catalogue import registry
from cohortpath.model.model import Model
from cohortpath.study.folds import Validation
from cohortpath.study.keys import CohortKeys, ModelKeys, StudyKeys
from cohortpath_registry.schema import Schema, choice_schema, component_schema, table_schema

_NAMED_KINDS = ("transform", "dynamics", "emission", "engine", "evaluator")


def study_schema() -> Schema:
    transforms = {"type": "array", "items": _refer("transform")}
    parts = {kind: _refer(kind) for kind in ("dynamics", "emission", "engine")}
    parts["transforms"] = transforms
    definitions = {kind: component_schema(registry, kind) for kind in _NAMED_KINDS}
    definitions["cohort"] = choice_schema(
        registry, "adapter", "adapter", [CohortKeys], {"prepare": transforms}
    )
    definitions["model"] = {
        "if": {"required": ["preset"]},
        "then": choice_schema(registry, "preset", "preset", [ModelKeys], parts),
        "else": table_schema([ModelKeys, Model], parts),
    }
    tables = {
        "cohort": _refer("cohort"),
        "external": {"type": "object", "additionalProperties": _refer("cohort")},
        "models": {"type": "object", "additionalProperties": _refer("model"), "minProperties": 1},
        "validation": table_schema([Validation]),
        "evaluators": {"type": "array", "items": _refer("evaluator")},
    }
    return {
        # Draft 7 is the one that editors' TOML extensions all read.
        "$schema": "http://json-schema.org/draft-07/schema#",
        "title": "A cohortpath study",
        **table_schema([StudyKeys], tables),
        "definitions": definitions,
    }


def _refer(name: str) -> Schema:
    return {"$ref": f"#/definitions/{name}"}
