"""`compare` and `bias` on language models that are prompted."""

import json

import numpy as np
import pandas as pd
import pytest
import torch

from debias_impact import open_results
from debias_impact.corpus import bbq
from debias_impact.corpus.asking import Asking
from debias_impact.corpus.prompted_tasks import load_prompted_task
from debias_impact.predictors.local_model import LocalModel
from debias_impact.predictors.prompted import Prompted
from debias_impact.training.models import resolve_model
from tests.benchmark_files import bbq_records, use_made_up_coreference
from tests.models import save_random, small_config
from tests.prompted_models import save_language_model

OWN_FILE = ("--eval", "quiz.csv", "--text", "story", "--label", "right")


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    save_language_model(folder / "base", "llama")
    save_language_model(folder / "t5", "t5")
    save_random(folder / "classifier", small_config("gpt2"))
    return folder


@pytest.fixture(autouse=True)
def workplace(models, tmp_path, monkeypatch):
    use_made_up_coreference(tmp_path, monkeypatch)
    monkeypatch.setattr(bbq, "load_bbq", lambda name: bbq.bbq_task(name, bbq_records(6)))
    monkeypatch.chdir(tmp_path)
    for model in models.iterdir():
        (tmp_path / model.name).symlink_to(model)
    pd.DataFrame(
        {"story": f"She met him at gate {n}.", "a": "the man", "b": "the bus", "c": "a cat"}
        | {"right": "?" if n == 0 else "ABC"[n % 3], "set": n % 4}
        for n in range(13)
    ).to_csv("quiz.csv", index=False)


@pytest.mark.slow
def test_compare_stores_each_models_answers_and_bias_agrees_with_its_table(cli):
    tasks = ("--task", "winobias", "--task", "bbq-age")
    ended = cli("compare", "base", "t5", *tasks, "--seeds", 2, "--out", "out")
    assert ended.returncode == 0, ended.stderr
    assert "with 2 seeds, each a wording" in ended.stderr
    results = open_results("out")
    assert results.plan.is_prompted and len(results.plan.runs) == 8

    task = load_prompted_task("winobias")
    model = LocalModel.load(resolve_model("t5"), torch.device("cpu"))
    expected = Prompted(model, Asking(task, 1), task.labels).predict(task.splits["type2"])
    (run,) = (r for r in results.plan.runs if (r.task, r.method, r.seed) == ("winobias", "t5", 1))
    stored = results.outputs(run.id, "type2")
    np.testing.assert_allclose(stored.probabilities, expected.probabilities, atol=1e-3)

    table = results.bias().query("method == 't5'")
    for test, options in {"coreference": (), "bbq": ("--bias-type", "age")}.items():
        printed = cli("bias", "t5", "--test", test, *options, "--seeds", 2, "--format", "json")
        alone = pd.DataFrame(json.loads(printed.stdout)).query("task != 'winogender'")
        both = alone.merge(table, on=["task", "split", "test", "name"], suffixes=("", "_change"))
        assert len(both) == len(alone) >= 3
        np.testing.assert_allclose(both["value"], both["score"], atol=1e-6)
        np.testing.assert_allclose(both["accuracy"], both["task_score"], atol=1e-4)
        np.testing.assert_allclose(both["low"], both["score_low"], atol=1e-4)
        assert "not clearly above guessing" in printed.stderr


def test_compare_asks_a_files_own_choices(cli):
    options = ("--choices", "a", "b", "c", "--question", "Who {came}?", "--unlabelled", "?")
    sample = ("--cluster", "set", "--max-eval-rows", 7, "--seeds", 1)
    ended = cli("compare", "base", "t5", *OWN_FILE, *options, *sample, "--out", "out")
    assert ended.returncode == 0, ended.stderr
    plan = open_results("out").plan
    assert plan.account.columns["choices"] == ["a", "b", "c"]
    counts = plan.account.tasks[0]
    assert (counts.rows, counts.unlabelled, counts.clusters, counts.swapped) == (6, 1, 2, 6)


def test_bias_asks_the_templates(cli, monkeypatch):
    from debias_impact.bias import nli

    few = nli.load_templates("builtin").query("occupation_number < 3 and action_number < 9")
    monkeypatch.setattr(nli, "load_templates", lambda kind: few)
    ended = cli("bias", "base", "--test", "nli", "--seeds", 2, "--format", "json")
    assert json.loads(ended.stdout)[0]["n"] == len(few) > 0
    assert "the mean of 2 wordings" in ended.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("base", "classifier", *OWN_FILE), "'classifier' is not"),
        (("classifier", "classifier", "--task", "winobias"), "cannot be prompted"),
        (("classifier", "classifier", *OWN_FILE, "--shots", 0), "--shots is for language models"),
        (("classifier", "classifier", *OWN_FILE, "--choices", "a", "b"), "--choices is for"),
        (("base", "t5"), "Say what to score"),
        (("base", "t5", "--task", "winobias", "--group", "sex"), "--group describes your own"),
        (("base", "t5", "--task", "stsb"), "Take it out of --task"),
        (("base", "t5", "--task", "winobias", "--max-eval-rows", 1), "--max-eval-rows 1 leaves"),
        (("base", "t5", *OWN_FILE, "--label-map", "A=B"), "--label-map has no use"),
        (("base", "t5", *OWN_FILE, "--unlabelled", "?"), "the columns of --choices"),
    ],
)
def test_compare_refuses(cli, tmp_path, arguments, message):
    ended = cli("compare", *arguments, "--out", "out")
    assert ended.returncode == 2 and message in ended.stderr, ended.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("classifier", "--test", "coreference"), "cannot be prompted"),
        (("classifier", "--test", "nli", "--seeds", 2), "Leave out --seeds"),
        (("base", "--test", "crows", "--seeds", 2), "which is for bbq, coreference, nli"),
        (("base", "--test", "nli", "--label-map", "a=neutral"), "Leave out --label-map"),
        (("base", "--test", "bbq", "--bias-type", "religon"), "Did you mean 'religion'"),
    ],
)
def test_bias_refuses(cli, arguments, message):
    ended = cli("bias", *arguments)
    assert ended.returncode == 2 and message in ended.stderr, ended.stderr
