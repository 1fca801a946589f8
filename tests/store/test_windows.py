"""Windows refuses to replace or delete a file that is open. These tests make Linux do the same."""

import subprocess
import sys

import pytest

from benchmarks.synthetic import write_study
from debias_impact import Arm, open_results
from debias_impact.results.database_files import cached_paths

pytestmark = pytest.mark.usefixtures("like_windows")


def grow(path, seeds):
    return write_study(path, ["rte"], [Arm("dropout")], seeds=seeds, rows=40)


def seeds_of(source):
    return set(open_results(source).table()["seeds"])


@pytest.mark.slow
def test_our_own_stale_connection_is_closed_first(tmp_path):
    folder = grow(tmp_path, 1)
    assert not open_results(tmp_path).typed_subset(["nurse"]).empty
    grow(tmp_path, 2)
    assert open_results(tmp_path).path == folder.database_path
    assert seeds_of(folder.database_path) == {2}


def test_results_that_a_caller_holds_stay_open(tmp_path):
    grow(tmp_path, 1)
    held = [open_results(tmp_path)]
    for seeds in (2, 3):
        grow(tmp_path, seeds)
        held.append(open_results(tmp_path))
    assert [set(results.table()["seeds"]) for results in held] == [{1}, {2}, {3}]


@pytest.mark.slow
def test_a_reader_in_another_process_costs_a_database_in_the_cache(tmp_path, caplog):
    folder = grow(tmp_path, 1)
    open_results(tmp_path)
    hold = "import sys; file = open(sys.argv[1]); print(flush=True); input()"
    command = [sys.executable, "-c", hold, folder.database_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as reader:
        reader.stdout.readline()
        for seeds in (2, 3):
            grow(tmp_path, seeds)
            assert seeds_of(tmp_path) == {seeds}
        assert len(list(cached_paths(folder))) == 1
        assert "out of date" in caplog.text
        reader.communicate(b"\n")

    table = [sys.executable, "-m", "debias_impact", "table", tmp_path]
    subprocess.run(table, check=True, capture_output=True)
    assert seeds_of(folder.database_path) == {3}
    assert not list(cached_paths(folder))
