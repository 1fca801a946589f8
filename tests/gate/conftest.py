import pytest

from tests.gate.files import SYSTEMS, said


@pytest.fixture
def imported(cli, tmp_path):
    """Imports rows, each time into a new folder."""

    def run(rows, *options):
        rows.to_csv(tmp_path / "a.csv", index=False)
        out = tmp_path / f"study{len(list(tmp_path.iterdir()))}"
        made = cli("import", tmp_path / "a.csv", "--out", out, *options)
        assert made.returncode == 0, made.stderr
        return out

    return run


@pytest.fixture
def gate(cli, imported):
    """Imports a file with the columns `prod` and `fair`, and runs `check --max-drop 3` on it."""

    def run(rows, roles="--group gender", limits=""):
        study = imported(rows, *SYSTEMS, *roles.split())
        done = cli("check", study, "--max-drop", 3, *limits.split())
        done.study, done.said = study, said(done)
        return done

    return run
