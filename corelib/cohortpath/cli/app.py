"""The `cohortpath` command. Each command imports what it needs, so that help is quick."""

import json
import warnings
from functools import cache
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperGroup

from cohortpath.cli import data, plugins
from cohortpath.cli.predict import predict
from cohortpath.errors import CohortpathError

USER_ERROR = 2
INTERRUPTED = 130

Jobs = Annotated[int | None, typer.Option(min=1, help="How many cores to use. By default, all.")]


class _Commands(TyperGroup):
    """Gives a user's error as a short message, whichever command it comes from."""

    def invoke(self, ctx: Any) -> Any:
        try:
            with warnings.catch_warnings():
                tell_once = cache(_tell)
                warnings.showwarning = lambda text, *_, **__: tell_once(f"Warning: {text}")
                return super().invoke(ctx)
        except BrokenPipeError:
            raise
        except (CohortpathError, OSError) as error:
            _tell(f"Error: {error}")
        except MemoryError:
            _tell("Error: out of memory. Try fewer jobs, features or states.")
        except KeyboardInterrupt:
            _tell("Interrupted.")
            raise typer.Exit(INTERRUPTED) from None
        raise typer.Exit(USER_ERROR)


app = typer.Typer(
    cls=_Commands,
    no_args_is_help=True,
    add_completion=False,
    # Users' text must not be read as markup, nor their data be shown in a traceback.
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(f"cohortpath {version('cohortpath')}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Model how people in a longitudinal cohort progress. For research, not diagnosis."""


@app.command()
def demo(
    out: Annotated[Path, typer.Option(help="The output folder.")] = Path("cohortpath-demo"),
    subjects: Annotated[int, typer.Option(min=60, help="How many people to simulate.")] = 600,
    jobs: Jobs = None,
) -> None:
    """Run a whole study on simulated data, with no network."""
    from cohortpath.study import runner
    from cohortpath.study.demo import write_demo

    study = write_demo(out / "study", subjects)
    typer.echo(f"Study file: {study}")
    typer.echo(runner.run(study, out, jobs))


@app.command()
def run(
    study: Annotated[Path, typer.Argument(metavar="STUDY.toml", help="The study file.")],
    out: Annotated[
        Path | None,
        typer.Option(help="The output folder. By default, results/STUDY beside the study file."),
    ] = None,
    jobs: Jobs = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Use the workers of this Dask scheduler.")
    ] = None,
) -> None:
    """Run a study file to a report, resuming if it was interrupted."""
    from cohortpath.study import runner

    typer.echo(runner.run(study, out, jobs, scheduler))


for _command in (data.init, data.inspect, predict, data.simulate):
    app.command()(_command)


@app.command()
def schema() -> None:
    """Print the JSON Schema of study files, for editors."""
    from cohortpath.study.schema import study_schema

    typer.echo(json.dumps(study_schema(), indent=2))


app.add_typer(plugins.app, name="plugins")


def _tell(text: str) -> None:
    typer.echo(text, err=True)


def main() -> None:
    app()
