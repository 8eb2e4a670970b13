import errno
import json
import os
import subprocess
import sys
from hashlib import sha256

import pytest

from cohortpath.errors import StorageError
from cohortpath.study.cache import Cache, Fit
from cohortpath.study.folder import LEDGER, Stems, locked_folder

OLD = {"report.html": b"old", "tables/a.csv": b"old a", "tables/gone.csv": b"stale"}
NEW = {"report.html": b"new", "tables/a.csv": b"new a", "tables/b.csv": b"new b"}


def publish(folder, files, inputs=()):
    with locked_folder(folder, inputs) as output:
        output.publish(files)


def contents(folder):
    paths = [path for path in folder.rglob("*") if path.is_file()]
    return {
        path.relative_to(folder).as_posix(): path.read_bytes()
        for path in paths
        if not path.name.startswith(".cohortpath")
    }


def test_stale_files_of_ours_go_and_other_files_stay(tmp_path):
    publish(tmp_path, OLD | {"tables/annotated.csv": b"ours"})
    theirs = {"tables/annotated.csv": b"ours, with my notes", "tables/mine.csv": b"mine"}
    for name, content in theirs.items():
        (tmp_path / name).write_bytes(content)
    publish(tmp_path, NEW)
    assert contents(tmp_path) == NEW | theirs


@pytest.mark.parametrize("name", ["report.html", "tables/b.csv"], ids=["edited", "foreign"])
def test_a_file_in_the_way_stops_everything(tmp_path, name):
    publish(tmp_path, OLD)
    (tmp_path / name).write_bytes(b"mine")
    with pytest.raises(StorageError, match=name):
        publish(tmp_path, NEW)
    assert contents(tmp_path) == OLD | {name: b"mine"}


def test_a_link_in_the_way_is_not_replaced(tmp_path):
    (tmp_path / "report.html").symlink_to(tmp_path / "nowhere")
    with pytest.raises(StorageError, match=r"report\.html"):
        publish(tmp_path, NEW)


def test_an_earlier_output_that_is_now_an_input_is_left_alone(tmp_path):
    publish(tmp_path, OLD)
    with pytest.raises(StorageError, match=r"a\.csv"):
        publish(tmp_path, NEW, [tmp_path / "tables/a.csv"])
    publish(tmp_path, NEW, [tmp_path / "tables/gone.csv"])
    assert (tmp_path / "tables/gone.csv").read_bytes() == b"stale"


def test_an_edited_ledger_cannot_delete_files_elsewhere(tmp_path):
    outside, out = tmp_path / "thesis.tex", tmp_path / "out"
    outside.write_bytes(b"years")
    out.mkdir()
    hashes = [sha256(b"years").hexdigest()]
    (out / LEDGER).write_text(json.dumps({"../thesis.tex": hashes, str(outside): hashes}))
    publish(out, NEW)
    assert outside.exists()
    (out / LEDGER).write_text("[1")
    with pytest.raises(StorageError, match="damaged"):
        publish(out, NEW)


@pytest.mark.parametrize("room", range(5))
def test_a_full_disk_harms_no_earlier_output(tmp_path, monkeypatch, room):
    publish(tmp_path, OLD)
    writes = iter(range(room))

    def fsync(descriptor):
        if next(writes, None) is None:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(StorageError, match="No space left"):
        patch.setattr(os, "fsync", fsync)
        publish(tmp_path, NEW)
    assert contents(tmp_path) == OLD
    publish(tmp_path, NEW)
    assert contents(tmp_path) == NEW


KILLED = f"""
import os, pathlib, signal, sys
from cohortpath.study.folder import locked_folder

moves, replace = iter(range(int(sys.argv[2]))), pathlib.Path.replace
def dying(source, target):
    if next(moves, None) is None:
        os.kill(os.getpid(), signal.SIGKILL)
    replace(source, target)
pathlib.Path.replace = dying
with locked_folder(pathlib.Path(sys.argv[1])) as output:
    output.publish({NEW!r})
"""


@pytest.mark.parametrize("moves", [0, 2, 4])
def test_a_kill_while_publishing_leaves_whole_files_that_are_still_ours(tmp_path, moves):
    publish(tmp_path, OLD)
    killed = subprocess.run([sys.executable, "-c", KILLED, tmp_path, str(moves)], check=False)
    assert killed.returncode == -9
    for name, content in contents(tmp_path).items():
        assert name.endswith("partial") or content in (OLD.get(name), NEW.get(name))
    publish(tmp_path, {"report.html": b"third"})
    assert contents(tmp_path) == {"report.html": b"third"}


def test_two_runs_cannot_share_a_folder(tmp_path):
    with locked_folder(tmp_path), pytest.raises(StorageError, match="Another run"):
        publish(tmp_path, NEW)
    publish(tmp_path, NEW)


def test_names_become_safe_and_distinct_stems():
    stems = Stems()
    names = ["../../etc/passwd", "a/b", "a\\b", "A B", "NUL", "..", "模型", "x" * 999]
    assert [stems.new(name) for name in names] == [
        *("etc-passwd", "a-b", "a-b-2", "A-B-3", "NUL-2", "unnamed", "unnamed-2", "x" * 100)
    ]


def test_a_damaged_cache_entry_is_a_miss(tmp_path):
    cache, fit, key = Cache(tmp_path, "a" * 64), Fit('{"mean": 1.5}', ["careful"]), "b" * 64
    cache.put(key, fit)
    assert cache.get(key) == fit
    (path,) = tmp_path.iterdir()
    whole = path.read_text()
    for damaged in (whole[:-9], whole.replace("1.5", "2.5"), "[]", ""):
        path.write_text(damaged)
        assert cache.get(key) is None


def test_only_our_fits_of_other_data_are_forgotten(tmp_path):
    old, new, fit = Cache(tmp_path, "a" * 64), Cache(tmp_path, "c" * 64), Fit("{}", [])
    for cache in (old, new):
        cache.put("b" * 64, fit)
    (tmp_path / "fit-notes.json").write_text("mine")
    new.forget_other_data()
    assert (old.get("b" * 64), new.get("b" * 64)) == (None, fit)
    assert (tmp_path / "fit-notes.json").exists()
