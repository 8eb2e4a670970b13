"""Lays out a demonstration: a study file that a plugin ships, with simulated data for it."""

import tempfile
from importlib.metadata import entry_points
from importlib.resources import files
from pathlib import Path

from cohortpath.errors import PluginError
from cohortpath.study.config import load_config
from cohortpath.study.folder import locked_folder
from cohortpath.study.progress import say

# Each entry point in this group is a package with a study file. The demo is our own one.
GROUP = "cohortpath.demos"
_STUDY = "study.toml"


def shipped(name: str) -> bytes:
    """A study file from the demo's package. Such files name plugins, so corelib holds none."""
    points = [each for each in entry_points(group=GROUP) if each.name == "cohortpath"]
    if not points:
        raise PluginError("The demo is not installed. Reinstall cohortpath.")
    return (files(points[0].module) / name).read_bytes()


def write_demo(folder: Path, n_subjects: int) -> Path:
    """Write the study file, whose path is returned, and a simulated download for each cohort."""
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        (scratch / _STUDY).write_bytes(shipped(_STUDY))
        config = load_config(scratch / _STUDY)
        say("Simulating the cohorts")
        config.cohort.adapter.simulate(config.cohort.path, n_subjects, config.seed)
        for number, spec in enumerate(config.external.values(), 1):
            spec.adapter.simulate(spec.path, n_subjects // 3, config.seed + number)
        written = [path for path in sorted(scratch.rglob("*")) if path.is_file()]
        with locked_folder(folder) as output:
            output.publish({p.relative_to(scratch).as_posix(): p.read_bytes() for p in written})
    return folder / _STUDY
