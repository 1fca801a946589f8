"""The command that the Runs page offers does what the page says."""

import shlex
import shutil
import sys

import pytest

from debias_impact.store.folder import StudyFolder
from tests.runner.studies import done, stamps, write_study


def offer(open_page, folder):
    main = sys.modules["__main__"]
    app = open_page("runs", folder)
    sys.modules["__main__"] = main  # the command's workers would otherwise import app.py
    program, *arguments = shlex.split(app.code[0].value)
    assert program == "debias-impact"
    return app.caption[0].value, arguments


@pytest.fixture
def unfinished(cli, tmp_path, monkeypatch):
    """A study of two runs, in a folder with a space in its name, whose last run is missing."""
    monkeypatch.chdir(tmp_path)
    out = tmp_path / "my study"
    study = write_study(tmp_path, '[[methods]]\nname = "dropout"\n')
    assert cli("run", study, "--out", out).returncode == 0
    folder = StudyFolder(out)
    run = next(run for run in folder.read_plan().runs if run.method == "dropout")
    folder.run_path(run.id).unlink()
    shutil.rmtree(out / "measures" / run.id)
    return out


@pytest.mark.slow
def test_it_makes_just_the_missing_run_or_leaves_an_older_study_alone(open_page, cli, unfinished):
    older = shutil.copytree(unfinished, unfinished.with_name("older"))
    finished, both = stamps(unfinished), {("baseline", 0), ("dropout", 0)}
    effect, arguments = offer(open_page, unfinished)
    assert effect.startswith("This makes the runs that are missing")
    assert cli(*arguments).returncode == 0
    assert done(unfinished) == both and finished.items() < stamps(unfinished).items()

    folder = StudyFolder(older)
    folder.write_plan(folder.read_plan().model_copy(update={"versions": {}}))
    effect, arguments = offer(open_page, older)
    assert effect.startswith("An earlier release made this study")
    assert cli(*arguments).returncode == 0
    assert done(older.with_name("older-again")) == both
    assert stamps(older) == finished
