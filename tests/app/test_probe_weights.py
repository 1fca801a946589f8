"""The command that Probe prints for a study with no weights, run as it is printed."""

import re
import shlex
import shutil
import sys

import pytest
import streamlit as st

from debias_impact import open_results
from debias_impact.report.probe.weights import advise_on_weights
from tests.app.test_probe import answer, html, run, warnings
from tests.models import save_random, small_config

STUDY = """
model = "m/base"
tasks = ["sample-nli", "sample-sentiment"]
seeds = 2
templates = "builtin"
keep_checkpoints = "none"
[training]
epochs = 1
max_train_rows = 32
[[methods]]
name = "cda"
rates = [0.5, 1.0]
"""


@pytest.mark.slow
def test_the_printed_command_trains_two_runs_which_probe_then_shows(
    open_page, cli, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    st.cache_resource.clear()
    save_random(tmp_path / "m/base", small_config("bert"), "ForMaskedLM")
    (tmp_path / "my study.toml").write_text(STUDY)
    first = "--task sample-nli --method cda --rate 0.5 --seed 0 --out out"
    assert cli("run", "my study.toml", *first.split()).returncode == 0
    (tmp_path / "elsewhere").mkdir()
    monkeypatch.chdir(tmp_path / "elsewhere")

    main_module = sys.modules["__main__"]
    train, show = map(shlex.split, open_page("probe", tmp_path / "out").code[0].value.splitlines())
    sys.modules["__main__"] = main_module  # AppTest left app.py there, which workers would import
    assert cli(*train[1:]).returncode == 0
    made = open_results(show[-1]).runs().query("state == 'done'")
    assert made["arm"].tolist() == ["baseline", "cda r=1"]
    assert made["checkpoint"].notna().all()
    app = open_page("probe", show[-1])
    assert re.findall("<b>(.*?)</b>", html(app))[-2:] == ["Baseline", "CDA r=1"]
    assert len(app.metric) == 4
    assert answer(run(app, "[MASK]")).count("times as likely") == 2

    shutil.move(tmp_path / "m", tmp_path / "moved")
    assert "that folder has moved" in warnings(run(app))
    assert not app.button


@pytest.mark.parametrize("studies", [["tiny"], ["bert-base", "tiny"]])
def test_a_shipped_studys_command_names_the_rows_own_run(studies):
    results = open_results(*studies)
    arm = next(arm for arm in reversed(results.arms("mnli")) if arm.rate == 0.3)
    train = shlex.split(advise_on_weights(results, "mnli", arm, [2]).command.splitlines()[0])
    assert train[:-1] == [
        *("debias-impact", "run", "tiny", "--task=mnli", "--method=cda", "--rate=0.3"),
        *("--seed=2", "--keep-checkpoints"),
    ]
