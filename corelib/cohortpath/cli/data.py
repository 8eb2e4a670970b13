"""The commands that look at data and start a study. Each imports what it needs."""

import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any

import typer

from cohortpath.cli.toml_text import toml_lines, toml_value
from cohortpath.errors import ConfigError, StorageError

Options = Annotated[
    list[str] | None,
    typer.Option(
        "--option",
        "-o",
        metavar="KEY=VALUE",
        help="An option of the adapter, with a TOML value. Repeat it for more.",
    ),
]


def inspect(
    adapter: Annotated[str, typer.Argument(help="The adapter; `plugins list` names them.")],
    path: Annotated[Path, typer.Argument(help="The file or folder.")],
    option: Options = None,
) -> None:
    """Show who and what is in the data, and what was left out and why."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    from cohortpath.catalogue import registry
    from cohortpath.cli.drafting import guessed_options, unread_columns
    from cohortpath.cohort.overview import overview

    given = adapter_options(option)
    if guessed := guessed_options(adapter, path, given):
        typer.echo("Guessed from the columns. Override any with --option KEY=VALUE.")
        typer.echo("".join(f"  {line}\n" for line in toml_lines(guessed)))
    console = Console(width=None if Console().is_terminal else 160)
    reader = registry.build("adapter", adapter, **guessed | given)
    for title, frame in overview(reader.read(path)).items():
        table = Table(title=title, title_justify="left", box=box.SIMPLE_HEAD)
        table.show_header = all(frame.columns)
        for column in frame.columns:
            table.add_column(column, overflow="fold")
        for row in frame.itertuples(index=False):
            table.add_row(*map(Text, row))
        console.print(table)
    if unread := unread_columns(reader, path):
        typer.echo(f"Columns not read: {toml_value(unread)}")


def init(
    data: Annotated[Path | None, typer.Argument(help="The file or folder to study.")] = None,
    out: Annotated[Path, typer.Option(help="The study file to write.")] = Path("study.toml"),
    adapter: Annotated[
        str | None, typer.Option(help="The adapter. By default, whichever recognises the data.")
    ] = None,
    option: Options = None,
) -> None:
    """Write a commented study file, filled in from the data's columns."""
    from cohortpath.cli.drafting import draft_study
    from cohortpath.files import replacing

    if out.exists() or out.is_symlink():
        raise StorageError(f"{out} exists already. Name another file with --out.")
    text = draft_study(data, out.parent, adapter, adapter_options(option))
    with replacing(out) as scratch:
        scratch.write_text(text, encoding="utf-8")
    typer.echo(
        f"Wrote {out}. {'Check' if data else 'Fill in'} [cohort], then: cohortpath run {out}"
    )


def simulate(
    adapter: Annotated[
        str, typer.Argument(metavar="FORMAT", help="An adapter that has a simulator.")
    ],
    out: Annotated[Path, typer.Option(help="The file or folder to write.")],
    subjects: Annotated[int, typer.Option(min=1, max=200_000, help="How many people.")] = 600,
    seed: Annotated[int, typer.Option(min=0, help="The same seed gives the same data.")] = 0,
) -> None:
    """Write a synthetic cohort in an adapter's format, quirks included."""
    from cohortpath.catalogue import registry
    from cohortpath.cohort.adapter import Adapter

    found: Any = registry.entry("adapter", adapter).load()
    if found.simulate is Adapter.simulate:
        raise ConfigError(f"The adapter {adapter!r} has no simulator.")
    registry.build("adapter", adapter).simulate(out, subjects, seed)
    typer.echo(f"Wrote {subjects:,} synthetic subjects to {out}.")


def adapter_options(pairs: Iterable[str] | None) -> dict[str, Any]:
    """Options from `key=value` pairs. A value is TOML, or else plain text; keys may be dotted."""
    lines = []
    for pair in pairs or ():
        key, equals, value = pair.partition("=")
        if not (equals and key.strip()):
            raise ConfigError(f"--option takes KEY=VALUE, as in time_unit=months, not {pair!r}.")
        lines.append(f"{key} = {_as_toml(pair, value.strip())}")
    try:
        return tomllib.loads("\n".join(lines))
    except (ValueError, RecursionError) as error:
        raise ConfigError(f"--option has a key that is repeated or not valid: {error}.") from None


def _as_toml(pair: str, value: str) -> str:
    try:
        tomllib.loads(f"value = {value}")
    except (ValueError, RecursionError):
        if value.startswith("[") or (value.startswith("{") and "=" in value):
            raise ConfigError(
                f"--option {pair} is not valid TOML. Quote the text in it, and all of it for the "
                """shell: --option 'covariates=["age", "sex"]'."""
            ) from None
        return toml_value(value)
    return value
