import json
import tomllib

import jsonschema
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import cohortpath
from cohortpath.catalogue import registry
from cohortpath.errors import CohortpathError
from cohortpath.study.config import load_config
from cohortpath.study.inputs import read_inputs
from cohortpath.study.schema import study_schema
from studies import CHAIN, COHORT, FOLDS, MIXTURE, PROBE, write_study

pytestmark = pytest.mark.usefixtures("with_probes")

GOOD = "seed = 3\n" + COHORT + MIXTURE + CHAIN + FOLDS + PROBE
# What is replaced, with what, and the words that the message must have.
SPELLING = [
    ("seed", "sede", ["'sede'", "'seed'"]),
    ("[cohort]", "[chort]", ["'chort'", "'cohort'"]),
    ('"table"', '"tabel"', ["cohort", "'table'"]),
    ("path =", "pth =", ["cohort", "'pth'", "'path'"]),
    ("covariates", "covariate", ["cohort", "'covariates'"]),
    ("gmm-baseline", "gmm-basline", ["models.mix", "'gmm-baseline'"]),
    ("n_starts = 3", "relable = true", ["models.mix", "'relabel'"]),
    ("n_clusters = 2", 'n_clusters = "2"', ["models.mix", "n_clusters", "whole number"]),
    ("n_states", "nstates", ["models.chain", "'n_states'"]),
    ('"gaussian"', '"gausian"', ["models.chain", "'gaussian'"]),
    ("folds = 2", "fold = 2", ["validation", "'folds'"]),
    ('"probe"', '"prbe"', ["evaluators", "'probe'"]),
    ("[models.mix]", "[models]", ["[models.NAME]"]),
    ("[[evaluators]]", "[evaluators]", ["evaluators", "list"]),
]
MEANING = [
    ('"gaussian"', '"linear-gaussian"', ["models.chain", "markov", "linear-gaussian"]),
    ('["memory"]', '["memroy"]', ["cohort", "memroy", "'memory'"]),
    ("n_starts = 3", 'features = ["volum"]', ["models.mix", "'volume'"]),
    ("n_starts = 3", 'train_on = { diagnosis = "MIC" }', ["models.mix.train_on", "'MCI'"]),
    ("n_starts = 3", "train_on = { age = 5 }", ["models.mix.train_on", "0 subjects"]),
    ("n_starts = 3", "calibrate = [-1]", ["models.mix", "calibrate"]),
    ("n_starts = 3", "calibrate = [70]", ["models.mix", "since the first visit"]),
    ("visits.csv", "visit.csv", ["cohort", "visit.csv"]),
    ("visits.csv", "data\\visits.csv", ["line 5", "with /"]),
    ("folds = 2", "folds =\N{NO-BREAK SPACE}2", ["folds =\\xa02"]),
    ("folds = 2", "folds = 1", ["validation", "folds"]),
    ("folds = 2", "folds = 61", ["validation", "60 subjects"]),
    ('time = "years"', 'time = "years"\nprepare = ["impute"]', ["cohort.prepare", "transforms"]),
]


@pytest.fixture(scope="module")
def validator(with_probes):
    schema = json.loads(json.dumps(study_schema(), allow_nan=False))
    jsonschema.Draft7Validator.check_schema(schema)
    return jsonschema.Draft7Validator(schema)


@pytest.mark.parametrize(("old", "new", "words"), SPELLING + MEANING)
def test_a_mistake_is_named_before_anything_is_written(tmp_path, old, new, words):
    path = write_study(tmp_path, GOOD.replace(old, new))
    with pytest.raises(CohortpathError) as raised:
        cohortpath.run(path, jobs=1)
    for word in ["study.toml", *words]:
        assert word in str(raised.value)
    assert not (tmp_path / "results").exists()


def test_the_schema_accepts_a_study_and_rejects_each_misspelling(validator):
    validator.validate(tomllib.loads(GOOD))
    for old, new, _ in SPELLING:
        assert not validator.is_valid(tomllib.loads(GOOD.replace(old, new))), new


def test_paths_are_relative_to_the_study_file(tmp_path):
    config = load_config(write_study(tmp_path, GOOD, 'flag = "a/b.txt"'))
    assert config.cohort.path == tmp_path / "visits.csv"
    assert config.evaluators["probe"].flag == tmp_path / "a/b.txt"


def test_a_file_saved_on_windows_reads_the_same(tmp_path):
    path = write_study(tmp_path, GOOD)
    plain = load_config(path)
    path.write_text(GOOD, encoding="utf-8-sig", newline="\r\n")
    assert load_config(path).models == plain.models


def test_with_no_evaluators_listed_the_default_ones_run(tmp_path):
    evaluators = load_config(write_study(tmp_path, COHORT, MIXTURE)).evaluators
    assert evaluators
    for entry in registry.entries("evaluator"):
        assert (entry.name in evaluators) == entry.load().default


def test_prepare_runs_before_the_folds(tmp_path):
    prepare = 'prepare = [{ name = "include", where = { age = { below = 71 } } }]'
    inputs = read_inputs(load_config(write_study(tmp_path, COHORT, prepare, MIXTURE, PROBE)))
    assert len(inputs.cohort) == len(inputs.fold_of) == 7


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{toml(key)} = {toml(each)}" for key, each in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return repr(value) if isinstance(value, float) else json.dumps(value)


def tables(value):
    if isinstance(value, dict):
        yield value
    if isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from tables(item)


WORDS = st.sampled_from(
    [
        "name",
        "path",
        "prepare",
        "as_features",
        "external",
        "train_on",
        "relabel",
        "calibrate",
        "select",
        "transforms",
        "features",
        "preset",
        "n_clusters",
        "n_states",
        "by",
        "bic",
        "split",
        "title",
        "death",
        "diagnosis",
        "age",
        "memory",
        "markov",
        "em",
        "mtm",
        "include",
        "above",
        "~nobody",
    ]
)
SCALARS = WORDS | st.booleans() | st.integers(-2, 5) | st.floats() | st.just(2**70)
VALUES = st.recursive(
    SCALARS | st.text("a/.\\\0 é", max_size=3),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(WORDS, inner, max_size=2),
    max_leaves=4,
)
FUZZ = settings(
    max_examples=150, derandomize=True, deadline=None, suppress_health_check=list(HealthCheck)
)


@pytest.fixture(scope="module")
def fuzzed(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("fuzz"))


def assert_read_or_refused(path):
    try:
        assert read_inputs(load_config(path)).config.models
    except CohortpathError as error:
        assert str(error).startswith(str(path))


@FUZZ
@given(st.data())
def test_any_value_at_any_key_is_read_or_refused(fuzzed, data):
    study = tomllib.loads(GOOD)
    table = data.draw(st.sampled_from(list(tables(study))))
    table[data.draw(st.sampled_from(list(table)) | WORDS)] = data.draw(VALUES)
    fuzzed.write_text("\n".join(f"{toml(key)} = {toml(value)}" for key, value in study.items()))
    assert_read_or_refused(fuzzed)


@FUZZ
@given(st.integers(0, len(GOOD)), st.integers(0, 40), st.binary(max_size=3))
def test_any_damage_to_the_text_is_read_or_refused(fuzzed, start, length, junk):
    fuzzed.write_bytes(GOOD[:start].encode() + junk + GOOD[start + length :].encode())
    assert_read_or_refused(fuzzed)
