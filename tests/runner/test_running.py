import json
import os
import shutil
import signal

import numpy as np
import psutil
import pytest

from debias_impact import open_results
from debias_impact.corpus.sample import sample_task
from debias_impact.runner import resources
from debias_impact.store.folder import StudyFolder
from debias_impact.store.outputs import read_table
from debias_impact.study.settings import Training
from debias_impact.training.classifier import Classifier
from debias_impact.training.models import resolve_model
from tests.models import BERT_TINY
from tests.runner.studies import TROUBLE, done, stamps, start, wait_until, write_study

pytestmark = pytest.mark.slow

CDA = '[[methods]]\nname = "cda"\nrates = [0.5]\n'


def outputs(out):
    files = [*out.glob("runs/*.parquet"), *out.glob("measures/*/*.parquet")]
    return {str(path.relative_to(out)): read_table(path)[0] for path in files}


def states(cli, out):
    result = cli("status", out, "--format", "json")
    (counts,) = json.loads(result.stdout)
    return {state: count for state, count in counts.items() if count and state != "task"}, result


def test_every_method_runs_to_a_table_and_checkpoints_give_the_stored_outputs(tmp_path, cli):
    names = ["cda", "placebo", "dropout", "context", "projection", "soft", "adversarial", "leace"]
    methods = "".join(f'[[methods]]\nname = "{name}"\n' for name in names)
    methods += '[[methods]]\nname = "pretrained"\nmodel = "copy"\n'
    shutil.copytree(resolve_model(BERT_TINY).folder, tmp_path / "copy")
    study, out = write_study(tmp_path, methods, tasks=["sample-nli"]), tmp_path / "out"
    assert cli("run", study, "--out", out).returncode == 0

    printed = cli("table", out, "--format", "json")
    table = json.loads(printed.stdout)
    assert "generated" in printed.stderr
    assert {row["method"] for row in table} == {*names, "pretrained"}
    assert {row["delta"] for row in table if row["method"] == "pretrained"} == {0}
    folder, rows = StudyFolder(out), sample_task("sample-nli").splits["validation"]
    distinct = set()
    for run in folder.read_plan().runs:
        stored, provenance = read_table(folder.run_path(run.id))
        reloaded = Classifier.load(folder.checkpoint_path(run.id)).predict(rows)
        np.testing.assert_allclose(stored["p1"].to_numpy(), reloaded[:, 1], atol=1e-3)
        assert set(run.measures) == {"swapped", "templates"}
        assert 0 <= provenance["report"]["gender_probe"] <= 100
        distinct.add(reloaded.tobytes())
    assert len(distinct) == 9  # the copied model alone repeats the baseline


def test_a_failed_run_and_a_dead_worker_cost_one_run_each(tmp_path, cli):
    study, out = write_study(tmp_path, TROUBLE, seeds=3), tmp_path / "out"
    (tmp_path / "order-0").write_text("raise")
    (tmp_path / "order-1").write_text("die")
    assert cli("run", study, "--out", out).returncode == 1
    counts, status = states(cli, out)
    assert counts == {"done": 4, "failed": 2}
    assert all(part in status.stderr for part in ("KeyError", "trouble.py", "worker died"))

    finished = stamps(out)
    for order in tmp_path.glob("order-*"):
        order.unlink()
    assert cli("run", study, "--out", out).returncode == 0
    assert states(cli, out)[0] == {"done": 6}
    assert stamps(out).items() > finished.items()


def test_a_full_disk_stops_the_study_and_loses_nothing(tmp_path, cli):
    study, out = write_study(tmp_path, TROUBLE, seeds=2), tmp_path / "out"
    (tmp_path / "order-0").write_text("fill")
    result = cli("run", study, "--out", out, "--workers", 1)
    assert (result.returncode, "is full" in result.stderr) == (2, True)
    assert done(out) == {("baseline", 0)}


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_study_resumes_to_the_same_outputs(tmp_path, cli, how):
    study, out = write_study(tmp_path, CDA + TROUBLE, seeds=2), tmp_path / "out"
    (tmp_path / "order-0").write_text("wait")
    process = start(
        *("run", study, "--out", out, "--workers", 1),
        env=os.environ | {"PYTHONHASHSEED": "1"},
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.default_int_handler),
    )
    try:
        wait_until((tmp_path / "started-0").exists)
        busy = cli("run", study, "--out", out)
        assert (busy.returncode, "is busy" in busy.stderr) == (2, True)
        worker = psutil.Process(int((tmp_path / "started-0").read_text()))
    finally:
        process.send_signal(how)
    message = process.communicate()[1]
    wait_until(lambda: not worker.is_running() or worker.status() == psutil.STATUS_ZOMBIE)
    if how == signal.SIGINT:
        assert "the same command resumes" in message
        assert "Traceback" not in message
    finished = stamps(out)
    assert done(out) == {("baseline", 0), ("cda", 0)}

    (tmp_path / "order-0").unlink()
    assert cli("run", study, "--out", out).returncode == 0
    assert cli("run", study, "--out", tmp_path / "straight").returncode == 0
    assert stamps(out).items() > finished.items()
    assert outputs(out) == outputs(tmp_path / "straight")


def test_six_runs_never_use_more_than_two_workers(tmp_path, cli):
    study = write_study(tmp_path, TROUBLE, seeds=3)
    assert cli("run", study, "--out", tmp_path / "out", "--workers", 2).returncode == 0
    assert 1 <= len({path.read_text() for path in tmp_path.glob("started-*")}) <= 2


@pytest.mark.parametrize(
    ("cores", "gigabytes", "runs", "limit", "expected"),
    [
        (16, 256, 100, None, (16, 1)),
        (16, 256, 2, None, (2, 8)),
        (16, 256, 100, 3, (3, 1)),
        (2, 256, 100, 64, (2, 1)),
        (16, 16, 100, None, (2, 8)),
        (16, 2, 100, None, (1, 16)),
    ],
)
def test_workers_fit_the_cores_and_the_memory(monkeypatch, cores, gigabytes, runs, limit, expected):
    memory = psutil.virtual_memory()._replace(total=gigabytes << 30, available=gigabytes << 30)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: memory)
    monkeypatch.setattr(resources, "usable_cores", lambda: cores)
    monkeypatch.setattr(resources, "accelerators", list)
    monkeypatch.setattr(resources, "memory_limit", lambda: None)
    monkeypatch.setattr(resources, "_memory_per_run", lambda *arguments: 6 << 30)
    monkeypatch.setattr(resources, "_SMALL_MODEL_BYTES", 0)
    workers = resources.choose_workers([(resolve_model(BERT_TINY), Training())], runs, limit)
    assert (len(workers.devices), workers.threads) == expected


def test_folders_from_two_machines_merge_by_copying(tmp_path, cli):
    study = write_study(tmp_path, CDA, tasks=["sample-nli", "sample-sentiment"])
    for out, task in (("first", "sample-nli"), ("second", "sample-sentiment")):
        assert cli("run", study, "--out", tmp_path / out, "--task", task).returncode == 0
    shutil.copytree(tmp_path / "second", tmp_path / "first", dirs_exist_ok=True)
    table = json.loads(cli("table", tmp_path / "first", "--format", "json").stdout)
    assert {row["task"] for row in table} == {"sample-nli", "sample-sentiment", "average"}
    assert "0 of the study's 4 runs" in cli("run", study, "--out", tmp_path / "first").stderr


def test_swapped_answers_of_another_machines_model_are_refused(tmp_path, cli):
    study, first, second = write_study(tmp_path, TROUBLE), tmp_path / "first", tmp_path / "second"
    assert cli("run", study, "--out", first).returncode == 0
    (tmp_path / "order-0").write_text("differ")
    assert cli("run", study, "--out", second).returncode == 0
    shutil.copytree(second / "measures", first / "measures", dirs_exist_ok=True)
    mixed = cli("table", first)
    assert (mixed.returncode, "another model" in mixed.stderr) == (2, True)
    shutil.copytree(second / "runs", first / "runs", dirs_exist_ok=True)
    assert cli("table", first).returncode == 0


def test_a_new_subset_or_measure_retrains_nothing_whose_checkpoint_was_kept(
    tmp_path, cli, real_data
):
    out, keep = tmp_path / "out", 'keep_checkpoints = "all"\n'
    assert cli("run", write_study(tmp_path, TROUBLE, top=keep), "--out", out).returncode == 0
    finished = stamps(out)
    (tmp_path / "order-0").write_text("raise")
    subset = '[subsets.art]\nwords = ["film"]\n'
    study = write_study(tmp_path, TROUBLE + subset, top=keep + 'bias = ["weat"]')
    assert cli("run", study, "--out", out).returncode == 0
    assert stamps(out) == finished
    assert " art " in cli("table", out).stdout
    assert "weat" in cli("table", out, "--bias", "--full").stdout


def test_a_retrained_run_never_mixes_with_another_models_outputs(tmp_path, cli):
    study, out = write_study(tmp_path, TROUBLE), tmp_path / "out"
    cli("run", study, "--out", out)
    before, finished, folder = outputs(out), stamps(out), StudyFolder(out)
    baseline, trouble = folder.read_plan().runs
    shutil.rmtree(out / "measures")
    (tmp_path / "order-0").write_text("differ")
    assert cli("run", study, "--out", out).returncode == 0

    assert stamps(out)[f"{baseline.id}.parquet"] == finished[f"{baseline.id}.parquet"]
    now, provenance = read_table(folder.run_path(trouble.id))
    (kept,) = out.glob("superseded/*/*.parquet")
    assert read_table(kept)[0] == before[f"runs/{trouble.id}.parquet"] != now
    assert "superseded" in provenance["warnings"][0]


def test_a_new_bias_test_never_replaces_a_run_that_does_not_repeat(tmp_path, cli):
    out, keep = tmp_path / "out", 'keep_checkpoints = "none"'
    study = write_study(tmp_path, TROUBLE, tasks=["sample-nli"], top=keep)
    cli("run", study, "--out", out)
    for path in out.glob("measures/*/templates-*"):
        path.unlink()
    before, finished = outputs(out), stamps(out)
    (tmp_path / "order-0").write_text("differ")
    study.write_text(study.read_text().replace('"none"', '"all"'))
    assert cli("run", study, "--out", out).returncode == 0

    assert (stamps(out), states(cli, out)[0]) == (finished, {"done": 2})
    assert all(outputs(out)[name] == table for name, table in before.items())
    baseline, trouble = (
        StudyFolder(out).checkpoint_path(run.id) for run in StudyFolder(out).read_plan().runs
    )
    assert (baseline.exists(), trouble.exists()) == (True, False)
    warnings = open_results(out).runs()["warnings"]
    assert warnings.str.contains("templates are from a second training").tolist() == [False, True]


def test_the_requested_precision_is_used_and_recorded(tmp_path, cli, monkeypatch):
    study, tables = write_study(tmp_path), []
    for name in ("float32", "bfloat16"):
        monkeypatch.setenv("DEBIAS_IMPACT_PRECISION", name)
        assert cli("run", study, "--out", tmp_path / name).returncode == 0
        table, provenance = read_table(*(tmp_path / name).glob("runs/*.parquet"))
        assert (provenance["precision"], provenance["step"]) == (name, "plain")
        tables.append(table)
    assert tables[0] != tables[1]


def test_without_store_text_a_failure_logs_no_example(tmp_path, cli):
    out = tmp_path / "out"
    (tmp_path / "order-0").write_text("raise")
    result = cli("run", write_study(tmp_path, TROUBLE, top="store_text = false"), "--out", out)
    logs = result.stderr + "".join(path.read_text() for path in out.glob("logs/*"))
    assert "KeyError" in logs
    assert not any(text in logs for text in sample_task("sample-sentiment").train["text"])


def test_a_study_file_in_the_out_folder_is_never_overwritten(tmp_path, cli):
    study = write_study(tmp_path)
    (tmp_path / "study.toml").write_text("# another study\n")
    assert "would be overwritten" in cli("run", study, "--out", tmp_path).stderr
    text = study.replace(tmp_path / "study.toml").read_text()
    assert cli("run", tmp_path / "study.toml", "--out", tmp_path).returncode == 0
    assert (tmp_path / "study.toml").read_text() == text
