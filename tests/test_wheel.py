import os
import subprocess
import sys
import zipfile
from functools import partial
from pathlib import Path

import pytest

from tests.guides import DOCS, follow_guide

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    command = [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder]
    subprocess.run(command, cwd=Path(__file__).parents[1], check=True, capture_output=True)
    (built,) = folder.glob("*.whl")
    return built


def test_the_wheel_has_one_top_level_name_and_carries_the_app_and_its_data(wheel):
    names = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert {name.partition("/")[0] for name in names} == {"debias_impact"}
    shipped = [
        "app.py",
        ".streamlit/config.toml",
        "data/studies/demo.toml",
        "data/results/tiny/plan.json",
    ]
    assert names >= {f"debias_impact/shipped/{name}" for name in shipped}
    assert names >= {
        "debias_impact/app/style.css",
        "debias_impact/report/signoff/report.html.jinja",
    }


def test_the_sign_off_guide_takes_a_wide_file_to_a_report(wheel, tmp_path, monkeypatch):
    zipfile.ZipFile(wheel).extractall(tmp_path / "installed")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "installed"))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)

    def python(*arguments):
        return subprocess.run([sys.executable, *arguments], capture_output=True, text=True)

    assert str(tmp_path) in python("-c", "import debias_impact as d; print(d.__file__)").stdout
    guide, _, _ = (DOCS / "sign-off.md").read_text("utf-8").partition("## If you have checkpoints")
    follow_guide(guide, partial(python, "-m", "debias_impact"))
    report = Path("loans.html").read_text("utf-8")
    assert "<h1>Model sign-off: “fair” against “prod”</h1>" in report
    assert "<strong>Yes</strong>" in report
    assert "✓ Pass</strong>" in report
