"""The `plugins` commands."""

import typer

from cohortpath.catalogue import registry
from cohortpath.hookspecs import HOOKS

app = typer.Typer(help="See what is installed.", no_args_is_help=True)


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
