"""A finished run is replaced only when the user asks: by an edit, or with --retrain.

The runs are written by hand, with the provenance that training would record.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from debias_impact.cli import running, starting
from debias_impact.corpus import sample
from debias_impact.methods.dropout import Dropout
from debias_impact.runner import experiment
from debias_impact.store.folder import StudyFolder
from debias_impact.store.outputs import outputs_table, write_table
from tests.released.copies import copy_folder
from tests.runner.studies import TROUBLE, write_study

pytestmark = pytest.mark.slow

CDA, DROPOUT = '[[methods]]\nname = "cda"\n', '[[methods]]\nname = "dropout"\n'
OWN_TASK = '[custom_tasks.own]\ntrain = "train.csv"\neval = "dev.csv"\ntext = ["t"]\nlabel = "y"\n'


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    """Runs the command. `run.jobs` are the jobs of the last one that had any."""

    def write_runs(jobs, workers, watcher):
        command.jobs, study = jobs, experiment.Experiment(jobs[0].file)
        for job in jobs:
            ((split, examples),) = study.task(job.run.task).splits.items()
            rows = np.arange(len(examples))
            provenance = {
                "method": job.arm.name,
                "settings": experiment.method_settings(study.method(job.arm)),
                "seed": job.run.seed,
                "model": study.model(job.arm).name,
                "revision": study.model(job.arm).revision,
                "training": study.training(job.arm).model_dump(),
            }
            if not (path := job.folder.run_path(job.run.id)).exists():
                write_table(path, outputs_table(split, rows, rows % 2), provenance)

    def command(study, *options, out=tmp_path / "out"):
        return cli("run", study, "--out", out, *options)

    monkeypatch.setattr(running, "run_locally", write_runs)
    # Building the database and printing its findings would take most of the time.
    monkeypatch.setattr(running, "open_results", lambda folder: None)
    monkeypatch.setattr(starting, "_print_findings", lambda out: None)
    monkeypatch.setattr(starting, "worker_context", lambda: None)
    return command


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def write_own_task(folder, first_label="a"):
    for name, start in (("train", 0), ("dev", 100)):
        texts = [f"he wrote note {number}" for number in range(start, start + 40)]
        labels = [first_label, *"ba" * 19, "b"]
        pd.DataFrame({"t": texts, "y": labels}).to_csv(folder / f"{name}.csv", index=False)


@pytest.mark.parametrize("options", [[], ["--dry-run"], ["--task", "sample-sentiment"]])
def test_a_study_of_the_first_release_is_left_as_it_is(run, tmp_path, options):
    out = copy_folder("trained", tmp_path, with_database=True)
    before = contents(out)
    for study in (tmp_path / "small.toml", out / "study.toml"):
        done = run(study, *options, out=out)
        assert done.returncode == 2 and contents(out) == before
        for words in ("6 of the 6 finished runs", "4 because", "swaps words", "--retrain"):
            assert words in done.stderr


def test_retrain_replaces_them_and_then_is_not_needed(run, tmp_path):
    out = copy_folder("trained", tmp_path)
    done = run(tmp_path / "small.toml", "--retrain", out=out)
    assert (done.returncode, len(run.jobs)) == (0, 6) and "replaces 6 of" in done.stderr
    assert run(tmp_path / "small.toml", out=out).returncode == 0


def new_loop(patch):
    patch.setattr(experiment, "LOOP_VERSION", experiment.LOOP_VERSION + 1)


def new_method(patch):
    patch.setattr(Dropout, "version", Dropout.version + 1)


def new_default(patch):
    settings = {
        name: 0.33 for name, value in Dropout().model_dump().items() if type(value) is float
    }
    patch.setattr(Dropout, "defaults_for", classmethod(lambda cls, lexicon: settings))
    patch.setattr(Dropout, "defaults_for_model", classmethod(lambda cls, config: settings))


def new_swapper(patch):
    load = experiment.load_lexicon
    patch.setattr(experiment, "load_lexicon", lambda *given: replace(load(*given), version=99))


def new_data(patch):
    patch.setattr(sample, "_WRONG_LABELS", 0.3)


def new_revision(patch):
    resolve = experiment.resolve_model
    patch.setattr(
        experiment, "resolve_model", lambda *given: replace(resolve(*given), revision="b")
    )


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (new_loop, "6 because this release trains differently"),
        (new_method, "2 because this release has changed the method 'dropout'"),
        (new_default, "2 because this release has other defaults"),
        (new_swapper, "6 of the 6"),
        (new_data, "3 because the data of sample-sentiment"),
        (new_revision, "another revision"),
    ],
)
def test_a_change_that_is_not_the_users_needs_retrain(run, tmp_path, monkeypatch, change, said):
    write_own_task(tmp_path)
    tasks = ["sample-sentiment", "own"]
    assert run(write_study(tmp_path, CDA + DROPOUT + OWN_TASK, tasks=tasks)).returncode == 0
    before = contents(tmp_path / "out")
    change(monkeypatch)
    # Asking for one more seed is not asking to replace the first.
    study = write_study(tmp_path, CDA + DROPOUT + OWN_TASK, tasks=tasks, seeds=2)
    done = run(study)
    assert (done.returncode, said in done.stderr) == (2, True), done.stderr
    assert contents(tmp_path / "out") == before


def test_the_users_own_edits_go_ahead_and_say_what_leaves(run, tmp_path):
    def repeat(extra="", top=""):
        done = run(write_study(tmp_path, extra + OWN_TASK, tasks=["own"], top=top))
        assert done.returncode == 0, done.stderr
        return done.stderr

    write_own_task(tmp_path)
    assert "no longer" not in repeat(CDA + TROUBLE)
    write_own_task(tmp_path, first_label="b")
    assert "no longer asks for 3 of the 3" in repeat(CDA + TROUBLE)
    (tmp_path / "trouble.py").write_text((tmp_path / "trouble.py").read_text() + "EDITED = 1\n")
    assert "1 of the 3" in repeat(CDA + TROUBLE)
    assert "1 of the 3" in repeat(CDA + 'mode = "replace"\n' + TROUBLE)
    assert "1 of the 3" in repeat(CDA + TROUBLE)
    said = repeat(CDA + TROUBLE, top='lexicon = "they"')
    assert "asks for 2 of the 3" in said and "flips of 1 of the 3" in said
    assert "3 of the 3" in repeat("batch_size = 8\n" + CDA, top='lexicon = "they"')


def test_options_pick_a_few_runs_and_keep_the_whole_plan(run, tmp_path):
    study = write_study(tmp_path, CDA + "rates = [0.5, 1.0]\n" + DROPOUT, seeds=2)
    done = run(study, "--method", "cda", "--rate", 1, "--seed", 1, "--keep-checkpoints")
    assert done.returncode == 0
    picked = [(job.run.method, job.run.rate, job.run.seed) for job in run.jobs]
    assert picked == [("baseline", None, 1), ("cda", 1, 1)]
    assert {job.file.study.keep_checkpoints for job in run.jobs} == {"all"}
    assert 'keep_checkpoints = "probe"' in (tmp_path / "out" / "study.toml").read_text()
    assert len(StudyFolder(tmp_path / "out").read_plan().runs) == 8
    for wrong in (["--seed", 2], ["--model", "x"], ["--method", "dropout", "--rate", 1]):
        assert run(study, *wrong).returncode == 2
