"""Makes components with one deliberate fault, for the conformance checks to catch."""

import itertools

import attrs

from cohortpath.testing.case import Case
from cohortpath.testing.suite import CHECKS, run_check

frozen = attrs.frozen(kw_only=True)
# Stands for any source of chance that the seed does not govern.
calls = itertools.count(1)


def altered(base, method, change, **options):
    """`base` with the result of one method passed through `change(result, *arguments)`."""

    def wrapper(self, *arguments, **named):
        return change(getattr(base, method)(self, *arguments, **named), *arguments)

    return frozen(type("Faulty", (base,), {method: wrapper, "__doc__": "Faulty."}))(**options)


def each(change):
    return lambda named, *_: {name: change(values) for name, values in named.items()}


def assert_caught(name, component, advice):
    outcome = run_check(_check_called(name, component), Case(component))
    assert outcome.status == "failed"
    assert advice in outcome.message and "Traceback" not in outcome.message


def checks_shown(faults):
    return {_check_called(name, component) for name, component, _ in faults}


def _check_called(name, component):
    return next(check for check in CHECKS[component.kind] if check.__name__ == name)
