"""Reading leaves a folder as the release that wrote it needs it, and a locked database alone."""

import shutil
import subprocess
import sys

import duckdb
import pytest

from benchmarks.synthetic import write_study
from debias_impact import Arm, InputError, open_results
from debias_impact.store import connection
from debias_impact.store.connection import unreadable
from debias_impact.store.schema import DATABASE_FORMAT
from tests.released.copies import copy_folder


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture
def folder(tmp_path):
    folder = write_study(tmp_path / "built", ["rte"], [Arm("dropout")], seeds=2, rows=40)
    open_results(folder.root)
    return shutil.copytree(folder.root, tmp_path / "study", copy_function=shutil.copy)


@pytest.mark.parametrize("with_database", [False, True])
def test_reading_writes_nothing_into_an_earlier_releases_folder(tmp_path, cli, with_database):
    out = copy_folder("imported", tmp_path, with_database=with_database)
    before = contents(out)
    for command in (["table"], ["status"], ["power", "--detect", 1]):
        assert cli(*command, out).returncode == 0
    assert contents(out) == before


def test_a_writing_command_brings_the_database_up_to_date(tmp_path, cli):
    out = copy_folder("imported", tmp_path, with_database=True)
    assert cli("import", tmp_path / "predictions.csv", "--out", out).returncode == 0
    assert open_results(out / "results.duckdb").format == DATABASE_FORMAT


def test_an_earlier_database_beside_a_newer_plan_stays(folder):
    with duckdb.connect(folder / "results.duckdb") as database:
        database.execute("UPDATE study SET format = 2, fingerprint = ''")
    before = contents(folder)
    assert not open_results(folder).table().empty
    assert contents(folder) == before


def test_a_database_of_format_3_opens_without_its_folder(folder, tmp_path):
    path = shutil.copy(folder / "results.duckdb", tmp_path / "alone.duckdb")
    with duckdb.connect(path) as database:
        database.execute("UPDATE study SET format = 3")
        database.execute("ALTER TABLE bias DROP fall_from; ALTER TABLE examples DROP choices")
    earlier, today = open_results(path), open_results(folder)
    assert earlier.bias().equals(today.bias())
    assert len(earlier.examples("rte", "validation", Arm("dropout"))) == 40


def test_a_locked_database_is_neither_replaced_nor_called_damaged(folder):
    path = folder / "results.duckdb"
    hold = "import duckdb, sys; held = duckdb.connect(sys.argv[1]); print(flush=True); input()"
    command = [sys.executable, "-c", hold, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as writer:
        writer.stdout.readline()
        inode = path.stat().st_ino
        with pytest.raises(InputError, match="Close it there"):
            open_results(path)
        assert not open_results(folder).table().empty
        assert path.stat().st_ino == inode
        writer.communicate(b"\n")


def test_a_lock_on_windows_is_known_in_any_language(tmp_path):
    error = 'IO Error: Cannot open file "x": Zugriff unmöglich.\n\nFile is already open in \nx.exe'
    assert "Close it there" in str(unreadable(tmp_path, error))


def test_a_forbidden_database_is_neither_called_damaged_nor_replaced(folder, monkeypatch):
    path, attach = folder / "results.duckdb", connection._attached

    def refuse(opened, *settings):  # chmod would not stop root
        if opened == path.resolve():
            raise duckdb.IOException(f'IO Error: Cannot open file "{path}": Permission denied')
        return attach(opened, *settings)

    monkeypatch.setattr(connection, "_attached", refuse)
    inode = path.stat().st_ino
    with pytest.raises(InputError, match=r"may not read .*\. Check its permissions"):
        open_results(path)
    assert not open_results(folder).table().empty
    assert path.stat().st_ino == inode
