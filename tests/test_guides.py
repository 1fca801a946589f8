"""The guides as a reader follows them: their files are saved and their commands run, in order."""

import os
import re
import sys
from pathlib import Path

import pytest

from debias_impact import open_results
from debias_impact.methods.fine_tuning import fine_tune
from debias_impact.methods.registry import find_method
from tests.benchmark_files import use_made_up_coreference
from tests.guides import DOCS, follow_guide
from tests.models import new_run, task_of
from tests.prompted_models import save_language_model


@pytest.fixture
def follow(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)

    def run(guide):
        follow_guide((DOCS / guide).read_text("utf-8"), cli)

    return run


@pytest.mark.slow
def test_evaluate_your_own_method(follow):
    follow("evaluate-your-method.md")
    results = open_results("results")
    runs = results.runs()
    assert set(runs["state"]) == {"done"}
    assert len(runs) == 15
    reports = {run.method: results.provenance(run.id)["report"] for run in runs.itertuples()}
    assert reports["reweight"]["largest_weight"] > 1
    assert reports["pairing"]["rows_paired"] == reports["cda"]["rows_swappable"] > 0
    change = results.bias().query("name == 'mean_change' and method == 'pairing'")
    assert len(change) == 2
    assert (change["delta"] < 0).all()


def test_a_debiasing_prompt(follow, cli, tmp_path, monkeypatch, in_this_process):
    save_language_model(tmp_path / "google/flan-t5-base", "t5")  # a folder comes before the hub
    use_made_up_coreference(tmp_path, monkeypatch)
    follow("prompting.md")
    results = open_results("fair")
    assert results.runs()["state"].tolist() == ["done"] * 9
    gaps = results.bias().query("name == 'stereotype_gap' and split == 'type1'")
    assert set(gaps["method"]) == {"baseline", "prompt", "placebo"}
    printed = cli("table", "fair").stdout
    assert re.search(r"Method +Score +Change +Bias +Change in bias", printed)
    assert re.search(r"\n  Prompt +[\d.]+ +\S+±\S+ +\S+ +\S+±", printed)


@pytest.mark.slow
def test_sign_off_a_model(follow):
    follow("sign-off.md")
    report = Path("sign-off.html").read_text("utf-8")
    assert "✓ Pass</strong>" in report
    assert "shop = north" in report
    trained, compared = (open_results(name).table().iloc[0] for name in ("training", "results"))
    assert compared["baseline"] == trained["baseline"] > 90
    assert compared["score"] == trained["score"]
    assert open_results("llm-results").table().iloc[0]["score"] == 75


def test_the_plug_in_of_the_methods_page_trains_its_own_weights(follow):
    follow("methods.md")
    method = find_method("anchor.py:Anchor", Path()).method()
    run = new_run(task_of(["She left early.", "It rained all day."] * 8), epochs=20)
    run.classifier.model.base_model.requires_grad_(False)  # so only the decoder can lower the error
    fine_tune(method, run)
    assert run.report["error_last_step"] < 0.9 * run.report["error_first_step"]
