import shutil

import pytest

from debias_impact import InputError
from debias_impact.ownership import exports
from debias_impact.ownership.exports import RECORD_NAME, write_export, write_report
from tests.released.copies import RELEASED, copy_folder

FIRST = {"table1.tex": b"first\n", "figure2.pdf": b"first", "figure2.tex": b"first"}
SECOND = {"table1.tex": b"second\n"}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.name != RECORD_NAME}


def test_our_stale_files_go_and_the_users_own_stay(tmp_path):
    write_export(tmp_path, FIRST)
    (tmp_path / "table1.tex").write_bytes(b"first\r\n")
    users = {"figure2.tex": b"edited", "figure3.pdf": b"drawn"}
    for name, content in users.items():
        (tmp_path / name).write_bytes(content)
    write_export(tmp_path, SECOND)
    assert contents(tmp_path) == SECOND | users


@pytest.mark.parametrize("earlier", [{}, FIRST])
def test_a_file_of_the_users_is_not_overwritten(tmp_path, earlier):
    write_export(tmp_path, earlier)
    (tmp_path / "table1.tex").write_text("by hand")
    before = contents(tmp_path)
    with pytest.raises(InputError, match=r"table1\.tex was edited"):
        write_export(tmp_path, {"new.csv": b""} | SECOND)
    assert contents(tmp_path) == before


def test_an_export_that_was_stopped_can_be_repeated(tmp_path, monkeypatch):
    write_export(tmp_path, FIRST)
    write_bytes = exports.write_bytes

    def write_and_stop(path, content):
        write_bytes(path, content)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(exports, "write_bytes", write_and_stop)
        write_export(tmp_path, dict.fromkeys(FIRST, b"stopped"))
    write_export(tmp_path, SECOND)
    assert contents(tmp_path) == SECOND


@pytest.mark.slow
def test_a_second_study_leaves_no_figure_of_the_first(tmp_path, cli):
    to = tmp_path / "figures"
    cli("export", copy_folder("trained", tmp_path), "--to", to)
    kept = {f"kept{path.suffix}": path.read_bytes() for path in to.glob("figure1.*")}
    for name, content in kept.items():
        (to / name).write_bytes(content)
    unrecorded = shutil.copytree(to, tmp_path / "as the first release left it")
    (unrecorded / RECORD_NAME).unlink()

    second = cli("export", copy_folder("imported", tmp_path), "--to", to)
    assert second.returncode == 0 and kept and not list(to.glob("figure1*"))
    assert {str(path) for path in to.iterdir() if path.name not in kept} == set(
        second.stdout.split()
    )
    assert contents(to).items() > kept.items()
    write_export(unrecorded, SECOND)
    assert contents(unrecorded) == SECOND | kept


def test_a_report_replaces_only_a_report(tmp_path, cli):
    report = tmp_path / "index.html"
    check = ("check", copy_folder("imported", tmp_path), "--max-drop", 3, "--report", report)
    assert cli(*check).returncode == cli(*check).returncode != 2
    report.write_text("<title>My page</title>")
    assert (cli(*check).returncode, report.read_text()) == (2, "<title>My page</title>")


@pytest.mark.slow
def test_a_folder_that_becomes_private_loses_our_reports_and_exports(tmp_path, cli):
    out = tmp_path / "out"
    importing = ("import", shutil.copy(RELEASED / "predictions.csv", tmp_path), "--out", out)
    assert cli(*importing).returncode == 0
    cli("check", out, "--max-drop", 3, "--report", out / "reports" / "sign-off.html")
    write_report(out / "marked.HTM", "<title>Any title</title>")
    write_export(out / "figures", FIRST)
    ours = [out / "reports" / "sign-off.html", out / "marked.HTM", out / "figures" / "table1.tex"]
    (out / "figures" / "figure2.tex").write_text("edited")
    (out / "notes.html").write_text("<title>My page</title>")
    write_report(copy_folder("imported", out) / "its-own.html", "")
    kept = [out / "figures" / "figure2.tex", out / "notes.html", out / "imported" / "its-own.html"]
    assert cli(*importing).returncode == 0 and all(path.exists() for path in ours)

    assert cli(*importing, "--no-store-text").returncode == 0
    assert not any(path.exists() for path in ours) and all(path.exists() for path in kept)

    write_report(out / "private.html", "")
    assert cli(*importing, "--no-store-text").returncode == 0 and (out / "private.html").exists()
