"""What is needed to repeat a study: its settings as resolved, versions and input hashes."""

from typing import Any

import attrs

from cohortpath.catalogue import registry
from cohortpath.cohort.cohort import Cohort
from cohortpath.study.config import CohortSpec, ModelSpec
from cohortpath.study.fingerprints import software
from cohortpath.study.inputs import Inputs
from cohortpath.study.section import plain_data


def provenance_of(inputs: Inputs) -> dict[str, Any]:
    config = inputs.config
    labelled = {"the study cohort": inputs.cohort} | inputs.external
    study = {
        "title": config.title,
        "seed": config.seed,
        "cohort": _cohort(config.cohort),
        "external": {name: _cohort(spec) for name, spec in config.external.items()},
        "models": {name: _model(spec) for name, spec in config.models.items()},
        "validation": attrs.asdict(config.validation),
        "evaluators": registry.unstructure(config.evaluators),
    }
    return plain_data(
        {
            "study": study,
            "synthetic": [name for name, cohort in labelled.items() if cohort.synthetic],
            "versions": software(config),
            "inputs": {
                "study": {"file": config.path.name, "sha256": config.sha256},
                "cohort": _sources(inputs.cohort),
                "external": {name: _sources(each) for name, each in inputs.external.items()},
            },
        }
    )


def _cohort(spec: CohortSpec) -> dict[str, Any]:
    options = registry.unstructure(spec.adapter)
    return {
        "adapter": options.pop("name", None),
        "path": spec.path.name,
        **options,
        "prepare": registry.unstructure(spec.prepare),
        "as_features": spec.as_features,
    }


def _model(spec: ModelSpec) -> dict[str, Any]:
    table = registry.unstructure(spec)
    return {"preset": table.pop("preset"), **table.pop("model"), **table}


def _sources(cohort: Cohort) -> list[dict[str, str]]:
    return [{"file": each.name, "sha256": each.sha256} for each in cohort.audit.sources]
