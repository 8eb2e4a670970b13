"""Model files: exact, private, and refused as such when they are not whole."""

import hashlib
import json
from contextlib import suppress
from functools import cache, reduce
from operator import getitem

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import cohortpath
from cohortpath.errors import CohortpathError, PluginError, StorageError
from cohortpath.model.storage import from_json, to_json
from compositions import PRESETS, sized
from simulated import declining, features, read

FRAME = declining(120, missing=0.1, visits=(2, 4))
FRAME["event"], FRAME["end"] = (FRAME["number"] % 4 == 1) * 1, 4 + FRAME["dose"]
COHORT = read(FRAME, event="event", event_time="end")
seeded = settings(max_examples=150, derandomize=True, deadline=None, database=None)
plain = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner),
    max_leaves=3,
)


@cache
def fit(preset="personalized-hmm"):
    return sized(preset, max_iter=5).fit(COHORT).calibrate(COHORT)


@cache
def saved(preset="personalized-hmm"):
    return to_json(fit(preset))


def leaves(value, path=()):
    """The path to every part of a JSON value, with that part."""
    yield path, value
    if isinstance(value, dict | list):
        for key, item in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(item, (*path, key))


def changed(text, path, value):
    body = json.loads(text)
    reduce(getitem, path[:-1], body)[path[-1]] = value
    return body


def with_a_new_checksum(body):
    del body["sha256"]
    digest = hashlib.sha256(json.dumps(body, sort_keys=True).encode()).hexdigest()
    return json.dumps(body | {"sha256": digest})


@cache
def places():
    return [
        path for path, _ in leaves(json.loads(saved())) if path and not {*path} & {*range(1, 999)}
    ]


@pytest.mark.parametrize("preset", PRESETS)
def test_a_loaded_model_gives_the_same_answers(preset, tmp_path):
    fitted = fit(preset)
    fitted.save(tmp_path / "model.json")
    loaded = cohortpath.load(tmp_path / "model.json")
    assert loaded.model == fitted.model
    assert loaded.summary() == fitted.summary()
    assert loaded.starts.equals(fitted.starts)
    assert loaded.forecast(COHORT, [1, 4]).identical(fitted.forecast(COHORT, [1, 4]))
    assert loaded.risk(COHORT, [3]).identical(fitted.risk(COHORT, [3]))


@pytest.mark.parametrize("preset", PRESETS)
def test_a_file_holds_no_identifier_and_no_participants_value(preset):
    assert not any(subject in saved(preset) for subject in COHORT.subjects)
    numbers = {value for _, value in leaves(json.loads(saved(preset))) if isinstance(value, float)}
    assert not numbers & {*FRAME[[*features(FRAME), "age", "end"]].to_numpy().ravel()}


def test_a_file_that_an_editor_only_reformatted_still_loads(tmp_path):
    text = json.dumps(json.loads(saved()), indent=2)
    (tmp_path / "model.json").write_text(text, encoding="utf-8-sig", newline="\r\n")
    assert to_json(cohortpath.load(tmp_path / "model.json")) == saved()


@seeded
@given(st.floats(0, 1, exclude_max=True))
def test_a_truncated_file(share):
    with pytest.raises(StorageError, match="cut short"):
        from_json(saved()[: int(share * len(saved()))])


@seeded
@given(st.data(), plain)
def test_an_edited_file(data, value):
    text = json.dumps(changed(saved(), data.draw(st.sampled_from(places())), value))
    if text != saved():
        with pytest.raises(StorageError, match=r"edited|not a cohortpath model|newer"):
            from_json(text)


@seeded
@given(st.data(), plain)
def test_an_edit_with_a_new_checksum_loads_or_gets_one_of_our_errors(data, value):
    body = changed(saved(), data.draw(st.sampled_from(places())), value)
    with suppress(CohortpathError):
        assert isinstance(from_json(with_a_new_checksum(body)), cohortpath.FittedModel)


@seeded
@given(st.binary(max_size=30) | plain.map(json.dumps))
def test_any_other_content(content):
    with pytest.raises(StorageError, match=r"not a (cohortpath )?model file"):
        from_json(content)


@pytest.mark.parametrize("depth", [400, 900, 5000, 100_000])
def test_deep_nesting(depth):
    with pytest.raises(StorageError):
        from_json(saved()[:-1] + ', "more": ' + "[" * depth + "]" * depth + "}")


def test_a_newer_format():
    with pytest.raises(StorageError, match=r"format 2, newer.*Upgrade"):
        from_json(json.dumps(changed(saved(), ["format_version"], 2)))


def test_parameters_of_the_wrong_shape():
    body = changed(saved(), ["model", "dynamics", "n_states"], 3)
    with pytest.raises(StorageError, match="damaged"):
        from_json(with_a_new_checksum(body))


def test_a_missing_plugin_is_named_with_what_to_install():
    plugin = {"kind": "emission", "name": "counts", "distribution": "cohortpath-counts"}
    with pytest.raises(PluginError, match=r"'counts'\. Install cohortpath-counts"):
        from_json(with_a_new_checksum(changed(saved(), ["plugins", 0], plugin)))


def test_a_namesake_from_another_distribution_is_refused():
    body = changed(saved(), ["plugins", 0, "distribution"], "cohortpath-counts")
    with pytest.raises(PluginError, match="from cohortpath-counts, and the one installed"):
        from_json(with_a_new_checksum(body))


def test_a_file_cannot_name_code_to_import(tmp_path, monkeypatch):
    (tmp_path / "planted.py").write_text("raise SystemExit")
    monkeypatch.syspath_prepend(tmp_path)
    body = changed(saved(), ["model", "emission", "name"], "planted:Emission")
    with pytest.raises(CohortpathError, match="no emission 'planted:Emission'"):
        from_json(with_a_new_checksum(body))


def test_errors_name_the_file(tmp_path):
    np.save(tmp_path / "array.npy", [1.0])
    for name in ("absent.json", "array.npy"):
        with pytest.raises(StorageError, match=name):
            cohortpath.load(tmp_path / name)
