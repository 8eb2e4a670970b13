import tomllib

import jsonschema
import pytest

from cohortpath.errors import StorageError
from cohortpath.study.config import load_config
from cohortpath.study.demo import write_demo
from cohortpath.study.inputs import read_inputs
from cohortpath.study.schema import study_schema


def test_the_demo_is_a_valid_study_of_simulated_data_and_keeps_a_users_edits(tmp_path):
    path = write_demo(tmp_path, 60)
    jsonschema.validate(tomllib.loads(path.read_text()), study_schema())
    inputs = read_inputs(load_config(path))
    assert [(len(each), each.synthetic) for each in inputs.cohorts] == [
        (60, True),
        *[(20, True)] * 2,
    ]
    path.write_text("# mine")
    with pytest.raises(StorageError, match=r"study\.toml"):
        write_demo(tmp_path, 60)
    assert path.read_text() == "# mine"
