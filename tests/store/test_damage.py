"""One changed bit, anywhere in a study folder, never gives another table."""

import json
import random
import shutil

import pandas as pd
import pytest

from benchmarks.synthetic import write_study
from debias_impact import Arm, InputError, open_results
from debias_impact.files import write_bytes
from debias_impact.store.folder import StudyFolder
from debias_impact.store.format_1 import check_format_1
from debias_impact.store.outputs import read_table
from tests.released.copies import STUDIES, copy_folder


def flip_bits(path, count):
    """Yields with one bit of the file changed each time, and then restores it."""
    intact = path.read_bytes()
    for bit in random.Random(0).sample(range(8 * len(intact)), count):
        changed = bytearray(intact)
        changed[bit // 8] ^= 1 << bit % 8
        path.write_bytes(changed)
        yield
    path.write_bytes(intact)


@pytest.fixture
def folder(tmp_path):
    return write_study(tmp_path / "study", ["rte"], [Arm("dropout")], seeds=2, rows=40)


@pytest.mark.parametrize("pattern", ["plan.json", "examples/*", "runs/*", "measures/*/*"])
def test_every_changed_bit_is_named(folder, pattern):
    path = min(folder.root.glob(pattern))
    for _ in flip_bits(path, 500):
        with pytest.raises(InputError, match=f"{path.name}.*damaged"):
            folder.read_plan() if pattern == "plan.json" else read_table(path)
    for _ in flip_bits(path, 3):
        with pytest.raises(InputError, match=f"{path.name}.*damaged"):
            open_results(folder.root)
    assert not open_results(folder.root).table().empty


def test_a_plan_survives_windows_line_endings(folder):
    plan = folder.read_plan()
    folder.plan_path.write_bytes(folder.plan_path.read_bytes().replace(b"\n", b"\r\n"))
    assert folder.read_plan() == plan


@pytest.mark.slow
def test_a_database_is_rebuilt_wherever_the_damage_lies(folder):
    def read(results):
        asked = results.table(), results.typed_subset(["nurse"]), results.bias(), results.runs()
        return *asked, results.sql("FROM predictions ORDER BY ALL")

    expected, intact = read(open_results(folder.root)), folder.database_path.read_bytes()
    rebuilt_after_opening = 0
    for place in (4096 + 100, *range(3 * 4096 + 100, len(intact), 2**18)):  # a header, each block
        damaged = intact[:place] + bytes([intact[place] ^ 1]) + intact[place + 1 :]
        write_bytes(folder.database_path, damaged)
        results = open_results(folder.root)
        is_unnoticed = folder.database_path.read_bytes() == damaged
        for table, right in zip(read(results), expected, strict=True):
            pd.testing.assert_frame_equal(table, right)
        rebuilt_after_opening += is_unnoticed and folder.database_path.read_bytes() != damaged
    assert rebuilt_after_opening


def test_tables_of_two_states_of_a_folder_are_never_mixed(folder):
    results = open_results(folder.root)
    write_study(folder.root, ["rte"], [Arm("dropout")], seeds=3, rows=40)
    with pytest.raises(InputError, match="Open it again"):
        results.rebuild()


def test_an_intact_database_is_not_rebuilt(folder, tmp_path):
    open_results(folder.root)
    copy = shutil.copytree(folder.root, tmp_path / "copy")
    before = (copy / "results.duckdb").stat()
    assert open_results(copy).path.stat().st_ino == before.st_ino


@pytest.mark.parametrize("name", STUDIES)
@pytest.mark.parametrize("pattern", ["examples/*", "runs/*"])
def test_a_released_file_gives_its_rows_or_is_named(tmp_path, name, pattern):
    folder = StudyFolder(copy_folder(name, tmp_path))
    plan, path = folder.read_plan(), min(folder.root.glob(pattern))
    intact = read_table(path)[0].to_pydict()
    for _ in flip_bits(path, 150):
        try:
            check_format_1(folder, plan, None)
            assert read_table(path)[0].to_pydict() == intact
        except InputError as error:
            assert path.name in str(error)


@pytest.mark.parametrize("name", STUDIES)
def test_a_released_plan_is_checked_against_its_database(tmp_path, name):
    folder = StudyFolder(copy_folder(name, tmp_path))
    intact = folder.read_plan()
    for _ in flip_bits(folder.plan_path, 300):
        try:
            check_format_1(folder, plan := folder.read_plan(), intact)
            assert plan.model_copy(update={"name": intact.name}) == intact
        except InputError as error:
            assert "damaged" in str(error)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('"seed": 1', '"seed": 3'),
        ('"rate": 0.5', '"rate": 0.4'),
        ('"rate": 0.5', '"rade": 0.5'),
        ('"cda"', '"cdc"'),
        ('"swapped":', '"swappet":'),
        ("builtin/word", "builtin/wore"),
        ('"accuracy"', '"agcuracy"'),
        ("{id}", "{id:.15}x"),
    ],
)
def test_a_released_plan_is_checked_against_the_other_files(tmp_path, old, new):
    path = copy_folder("trained", tmp_path) / "plan.json"
    run_id = json.loads(text := path.read_text())["runs"][0]["id"]
    path.write_text(text.replace(old.format(id=run_id), new.format(id=run_id), 1))
    with pytest.raises(InputError, match=r"plan\.json is damaged"):
        open_results(path.parent)
