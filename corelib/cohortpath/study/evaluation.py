"""Runs the evaluators so that one that fails costs no other result."""

import traceback
from collections.abc import Mapping
from contextlib import suppress

import attrs

from cohortpath.errors import CohortpathError
from cohortpath.parallel import Executor, single_threaded_blas
from cohortpath.study.evaluator import Evaluator, Study
from cohortpath.study.notices import noticing
from cohortpath.study.progress import Watched, say
from cohortpath.study.section import Section
from cohortpath.study.workers import WorkerLost

_LONGEST_CRASH = 1000


@attrs.frozen(eq=False)
class _Analysis:
    label: str
    evaluator: Evaluator
    model: str | None


def evaluate(
    study: Study, evaluators: Mapping[str, Evaluator], executor: Executor
) -> list[Section]:
    """A section for each evaluator and model, then for its comparison of the models, if any."""
    analyses = [
        _Analysis(label, evaluator, model)
        for label, evaluator in evaluators.items()
        for model in [*study.models, None]
        if model is not None or type(evaluator).compare is not Evaluator.compare
    ]
    tasks = [each for each in analyses if not each.evaluator.refits]
    finished: dict[_Analysis, Section | None] = {
        each: Section(evaluator=each.label, model=each.model, crash=str(WorkerLost()))
        for each in tasks
    }
    with suppress(WorkerLost):
        for position, section in Watched(executor, "Evaluating").run(_analyse, study, tasks):
            finished[tasks[position]] = section
    for each in analyses:
        if each.evaluator.refits:
            watched = Watched(executor, f"{each.label}: {each.model or 'all models'}")
            with single_threaded_blas():
                finished[each] = _analyse(attrs.evolve(study, executor=watched), each)
    return [section for each in analyses if (section := finished[each])]


def _analyse(study: Study, analysis: _Analysis) -> Section | None:
    label, evaluator, model = analysis.label, analysis.evaluator, analysis.model
    with noticing() as warned:
        try:
            if model is not None:
                section = Section.of(evaluator.evaluate(study, study.models[model]), label, model)
            elif result := evaluator.compare(study):
                section = Section.of(result, label, None)
            else:
                return None
        except CohortpathError as reason:
            section = Section(evaluator=label, model=model, skipped=[str(reason)])
        except (Exception, SystemExit) as error:
            say(f"The evaluator {label!r} failed; the study goes on.\n{traceback.format_exc()}")
            # Further lines are often a dump of the data.
            line = str(error).strip().partition("\n")[0]
            crash = type(error).__name__ + (f": {line}" if len(line) < _LONGEST_CRASH else "")
            section = Section(evaluator=label, model=model, crash=crash)
    return attrs.evolve(section, warnings=list(dict.fromkeys(section.warnings + warned)))
