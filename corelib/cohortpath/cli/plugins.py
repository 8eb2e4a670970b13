"""The `plugins` commands. Each imports what it needs, so that listing is quick."""

import re
from pathlib import Path
from textwrap import indent
from typing import Annotated

import typer

from cohortpath.catalogue import registry
from cohortpath.errors import CohortpathError, ConfigError, suggest
from cohortpath.hookspecs import HOOKS
from cohortpath_registry.entries import Entry

_CHECKS_FAILED = 1
_KINDS = f"One of: {', '.join(HOOKS)}."

app = typer.Typer(help="See what is installed, and write or check a plugin.", no_args_is_help=True)


@app.command("list")
def list_plugins() -> None:
    """List every installed component, and any plugin that had to be left out."""
    width = max((len(entry.name) for entry in registry.entries()), default=0)
    for kind in HOOKS:
        typer.secho(kind, bold=True)
        for entry in registry.entries(kind):
            origin = "" if entry.distribution == "cohortpath" else f" [{entry.distribution}]"
            typer.echo(f"  {entry.name:<{width}}  {entry.summary}{origin}")
    if registry.problems:
        typer.secho("left out", bold=True)
    for problem in registry.problems:
        typer.echo(f"  {problem}")


@app.command()
def show(
    name: Annotated[str, typer.Argument(help="The component, as `plugins list` names it.")],
    kind: Annotated[str | None, typer.Option(help=f"If two kinds share it. {_KINDS}")] = None,
) -> None:
    """Show a component's options, their defaults, and the parts that it goes with."""
    from cohortpath.cli.component_help import describe

    entries = registry.entries(None if kind is None else _known(kind))
    named = [entry for entry in entries if entry.name == name]
    if not named:
        raise ConfigError(
            f"There is no {kind or 'component'} {name!r}. "
            f"{suggest(name, (entry.name for entry in entries))}{registry.left_out()}"
        )
    typer.echo("\n\n".join(map(describe, named)))


@app.command()
def new(
    name: Annotated[str, typer.Argument(help="The component's name, such as my-emission.")],
    kind: Annotated[str, typer.Option(help=_KINDS)],
    out: Annotated[
        Path | None, typer.Option(help="The folder to make. By default, cohortpath-NAME.")
    ] = None,
) -> None:
    """Write a working plugin package, with its conformance test."""
    import shlex

    from cohortpath.cli.scaffolding import write_package

    folder, distribution = write_package(name, _known(kind), out)
    typer.echo(f"Wrote {folder}. Install and check it:")
    typer.echo(f"  pip install -e {shlex.quote(str(folder.resolve()))}")
    typer.echo(f"  cohortpath plugins check {distribution}")


@app.command()
def check(
    distribution: Annotated[str, typer.Argument(help="The installed package, as pip names it.")],
) -> None:
    """Run the conformance checks on each component of a distribution. Exits 1 if any fails."""
    wanted = _normal(distribution)
    entries = [each for each in registry.entries() if _normal(each.distribution) == wanted]
    problems = [each for each in registry.problems if _normal(each.distribution) == wanted]
    if not (entries or problems):
        known = [entry.distribution for entry in registry.entries()]
        known += [problem.distribution for problem in registry.problems]
        raise ConfigError(
            f"No installed plugin is called {distribution!r}. {suggest(distribution, known)}"
        )
    for problem in problems:
        typer.secho(f"FAILED {problem}", fg="red")
    passed = [_passes(entry) for entry in entries]
    if problems or not all(passed):
        raise typer.Exit(_CHECKS_FAILED)


def _passes(entry: Entry) -> bool:
    from cohortpath.testing import Outcome, run_checks

    try:
        outcomes = run_checks(entry.load())
    except CohortpathError as error:
        outcomes = [Outcome("loads", "failed", str(error))]
    statuses = [outcome.status for outcome in outcomes]
    counts = (f"{statuses.count(each)} {each}" for each in ("passed", "failed", "skipped"))
    typer.secho(f"{entry.kind} {entry.name}: {', '.join(counts)}", bold=True)
    alike: dict[tuple[str, str], list[str]] = {}
    for outcome in outcomes:
        if outcome.status != "passed":
            alike.setdefault((outcome.status, outcome.message), []).append(outcome.check)
    for (status, message), checks in alike.items():
        heading = "FAILED" if status == "failed" else status
        typer.secho(f"  {heading} {'; '.join(checks)}", fg="red" if status == "failed" else None)
        typer.echo(indent(message, "    "))
    return "failed" not in statuses


def _known(kind: str) -> str:
    if kind not in HOOKS:
        raise ConfigError(f"{kind!r} is not a kind of component. {suggest(kind, HOOKS)}")
    return kind


def _normal(distribution: str) -> str:
    return re.sub(r"[-_.]+", "-", distribution).lower()
