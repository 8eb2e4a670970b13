"""Runs a study file to a report."""

from collections import Counter
from collections.abc import Iterator
from contextlib import closing, contextmanager
from os import PathLike
from pathlib import Path
from typing import Any

from cohortpath.catalogue import registry
from cohortpath.errors import ConfigError
from cohortpath.parallel import Executor, available_cores, limit_cores
from cohortpath.study import outputs
from cohortpath.study.cache import Cache
from cohortpath.study.config import Config, load_config
from cohortpath.study.evaluation import evaluate
from cohortpath.study.evaluator import Study
from cohortpath.study.fingerprints import cohort_fingerprint
from cohortpath.study.fitting import fit_models
from cohortpath.study.folder import locked_folder
from cohortpath.study.inputs import Inputs, read_inputs
from cohortpath.study.nesting import paths_in
from cohortpath.study.notices import noticing
from cohortpath.study.overview import describe_cohorts, describe_models, naming_cohorts
from cohortpath.study.predictions import predict_study
from cohortpath.study.privacy import Redactor
from cohortpath.study.processes import Processes, Serial
from cohortpath.study.provenance import provenance_of
from cohortpath.study.report import Chapter
from cohortpath.study.results import Results
from cohortpath.study.section import Section


def run(
    study_path: str | PathLike[str],
    out: str | PathLike[str] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    client: Any = None,
) -> Results:
    """Check a study file, fit and evaluate its models, and write the outputs.

    Args:
        study_path: The TOML file.
        out: The output folder; by default `results/NAME` beside `NAME.toml`. Fits finished there
            by an earlier run are not repeated.
        jobs: How many of this machine's cores to use; by default all.
        scheduler: The address of a Dask scheduler, whose workers then do the work.
        client: A `dask.distributed.Client`, instead of an address.
    """
    if jobs is not None and not (isinstance(jobs, int) and jobs >= 1):
        raise ConfigError(f"'jobs' must be a whole number, 1 or more, not {jobs!r}.")
    if sum(each is not None for each in (jobs, scheduler, client)) > 1:
        raise ConfigError("Give only one of 'jobs', 'scheduler' and 'client'.")
    path = Path(study_path)
    target = path.parent / "results" / path.stem if out is None else Path(out)
    with noticing() as read_warnings:
        config = load_config(path)
        inputs = read_inputs(config)

    with locked_folder(target, paths_in(config)) as folder:
        folder.check(outputs.foreseen_files(config))
        cache = Cache(target / "cache", cohort_fingerprint(inputs.cohort))
        with _executor(inputs, jobs, scheduler if client is None else client) as executor:
            runs, warned = fit_models(inputs, cache, executor)
            study = Study(inputs.cohort, runs, inputs.external, config.seed)
            predictions = predict_study(study, executor)
            sections = evaluate(study, config.evaluators, executor)

        files, unsaved = outputs.model_files(study)
        for name, reason in unsaved.items():
            warned[name].append(reason)
        redactor = _redactor(inputs, target)
        cohort = describe_cohorts(inputs, read_warnings).redacted(redactor)
        models = describe_models(inputs, study, warned, predictions)
        models, sections = (
            [naming_cohorts(each, predictions).redacted(redactor) for each in group]
            for group in (models, sections)
        )
        chapters = [Chapter("Cohort", [cohort]), Chapter("Models", models)]
        chapters += _chapters(config, sections)
        metrics = outputs.metrics_of(cohort, models, sections)
        files |= outputs.report_files(chapters, redactor.data(provenance_of(inputs)))
        files |= outputs.prediction_files(predictions) | {"metrics.json": outputs.as_json(metrics)}
        folder.publish(files)
        cache.forget_other_data()
    return Results(
        study=study,
        sections=sections,
        predictions=predictions,
        metrics=metrics,
        folder=target,
        html=files["report.html"].decode(),
    )


@contextmanager
def _executor(inputs: Inputs, jobs: int | None, cluster: Any) -> Iterator[Executor]:
    jobs = jobs or available_cores()
    if cluster is not None:
        from cohortpath.study.cluster import Cluster

        executor: Any = Cluster(cluster, inputs.cohorts)
    else:
        executor = Serial() if jobs == 1 else Processes(jobs, inputs.cohorts)
    with closing(executor), limit_cores(jobs):
        yield executor


def _redactor(inputs: Inputs, target: Path) -> Redactor:
    identifiers = (subject for cohort in inputs.cohorts for subject in cohort.subjects)
    return Redactor(identifiers, [path.parent for path in paths_in([inputs.config, target])])


def _chapters(config: Config, sections: list[Section]) -> Iterator[Chapter]:
    seen: Counter[str] = Counter()
    for label, evaluator in config.evaluators.items():
        title = evaluator.title or registry.name_of(evaluator)
        seen[title] += 1
        numbered = title if seen[title] == 1 else f"{title} ({seen[title]})"
        yield Chapter(numbered, [each for each in sections if each.evaluator == label])
