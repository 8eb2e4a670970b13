"""The `predict` command."""

import math
from pathlib import Path
from typing import Annotated

import typer

from cohortpath.cli.data import Options, adapter_options
from cohortpath.errors import ConfigError, StorageError
from cohortpath.files import replacing


def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL.json", help="A saved model.")],
    adapter: Annotated[str, typer.Argument(help="The adapter; `plugins list` names them.")],
    path: Annotated[Path, typer.Argument(help="The file or folder.")],
    out: Annotated[Path, typer.Option(metavar="FILE.csv", help="The table to write.")],
    horizons: Annotated[
        str, typer.Option(metavar="YEARS", help="How far to look ahead; '' for no forecasts.")
    ] = "1,3,5",
    at: Annotated[
        float | None,
        typer.Option(
            metavar="YEARS",
            help="Look ahead from this long after the first visit, ignoring later data. "
            "By default, from each subject's last visit.",
        ),
    ] = None,
    study: Annotated[
        Path | None,
        typer.Option(
            metavar="STUDY.toml",
            help="Read the data with this study's adapter options and 'prepare' steps.",
        ),
    ] = None,
    option: Options = None,
) -> None:
    """Write groups, forecasts and risks from a saved model."""
    from cohortpath.cli.new_data import as_given, as_in_study
    from cohortpath.model.storage import load
    from cohortpath.study.nesting import paths_in
    from cohortpath.study.predictions import look_ahead
    from cohortpath.study.spreadsheet import to_csv

    years = _years(horizons)
    given = adapter_options(option)
    spec = (
        as_in_study(study, adapter, path, given) if study else as_given(model, adapter, path, given)
    )
    for source in paths_in([model, study, spec]):
        if out.exists() and source.exists() and _is_part_of(out, source):
            raise StorageError(f"{out} is among the inputs. Name another file with --out.")
    fitted, whole = load(model), spec.adapter.read(path)
    cohort = spec.prepared(whole)
    for outcome in fitted.outcome_features:
        if outcome in cohort.data and outcome not in cohort.features:
            cohort = cohort.as_feature(outcome)
    content = to_csv(look_ahead(fitted, cohort, years, at))
    with replacing(out) as scratch:
        scratch.write_bytes(content)
    risks = "" if fitted.calibrated else " There are no risks, as the model is not calibrated."
    typer.echo(f"Wrote {len(cohort):,} subjects to {out}.{risks}")
    if left_out := len(whole) - len(cohort):
        typer.echo(f"The study's 'prepare' steps left out {left_out:,} more.")


def _years(text: str) -> list[float]:
    try:
        years = [float(each) for each in text.replace(",", " ").split()]
    except ValueError:
        years = [math.nan]
    if not all(0 <= each < math.inf for each in years):
        raise ConfigError(f"--horizons takes years, as in 1,3,5, not {text!r}.")
    return list(dict.fromkeys(years))


def _is_part_of(file: Path, source: Path) -> bool:
    return file.samefile(source) or source.resolve() in file.resolve().parents
