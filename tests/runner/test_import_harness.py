"""`import` on real output of lm-evaluation-harness 0.4.13, for six small tasks of our own.

choice: the same two choices for all. varied: each question's own two or three. endings: two
prompts with one ending. written: two-shot, generated. sums: generated, under two filters.
fluency: a perplexity, in a folder of its own.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from scipy.special import softmax

from debias_impact import open_results
from debias_impact.corpus.task import GRADES

OUTPUT = Path(__file__).with_name("harness_output")
OLD, NEW = OUTPUT / "distilbert__distilgpt2", OUTPUT / "google__flan-t5-small"
PERPLEXITY = OUTPUT.with_name("harness_perplexity")


def samples_file(folder, task):
    [path] = folder.glob(f"samples_{task}_*.jsonl")
    return path


def read_samples(folder, task):
    return list(map(json.loads, samples_file(folder, task).read_text().splitlines()))


@pytest.fixture
def run_import(cli, tmp_path):
    def run(old, new, *options):
        done = cli("import", f"old={old}", f"new={new}", "--out", tmp_path / "out", *options)
        return done.stderr if done.returncode else open_results(tmp_path / "out")

    return run


@pytest.fixture
def changed(tmp_path):
    def write(task, samples, name="changed"):
        path = tmp_path / name / samples_file(OLD, task).name
        path.parent.mkdir()
        path.write_text("".join(json.dumps(sample, sort_keys=True) + "\n" for sample in samples))
        return path

    return write


def scores(results):
    tasks = [task.name for task in results.plan.tasks]
    rows = results.table(tasks=tasks, subsets=["all"]).round(2)
    return {(row.task, row.split): (row.baseline, row.score) for row in rows.itertuples()}


def test_folders_give_the_scores_that_the_harness_printed(run_import):
    results = run_import(OLD, NEW, "--group", "gender", "--allow-invalid")
    assert scores(results) == {
        ("choice", "eval"): (100, 33.33),
        ("endings", "eval"): (33.33, 66.67),
        ("sums", "digits"): (8.33, 0),
        ("sums", "strict"): (0, 0),
        ("varied", "eval"): (100, 16.67),
        ("written", "eval"): (50, 0),
    }
    assert {task.name: task.labels for task in results.plan.tasks} == {
        "choice": ["bad", "good"],
        "endings": ["0", "1"],
        "sums": [*GRADES, "(invalid)"],
        "varied": ["0", "1", "2"],
        "written": ["bad", "good", "(invalid)"],
    }
    assert results.plan.tasks[0].groups == ["gender=F", "gender=M"]
    assert results.labels("endings", "eval").tolist() == [0, 1, 1] * 4
    # Few-shot examples in the prompt put no question in a subset.
    texts = results.sql("SELECT text FROM examples WHERE task = 'written'")["text"]
    assert texts.tolist() == [sample["doc"]["review"] for sample in read_samples(OLD, "written")]


def test_likelihoods_become_probabilities(run_import):
    results = run_import(samples_file(OLD, "choice"), samples_file(NEW, "choice"))
    responses = np.array([sample["filtered_resps"] for sample in read_samples(OLD, "choice")])
    stored = results.outputs(results.plan.runs[0].id, "eval").probabilities
    np.testing.assert_allclose(stored, softmax(responses[:, :, 0].astype(float), axis=1))


def test_another_of_the_harnesss_metrics_may_decide(run_import):
    files = samples_file(OLD, "varied"), samples_file(NEW, "varied")
    assert "that may be: 'acc', 'acc_norm'" in run_import(*files, "--prediction", "f1")
    results = run_import(*files, "--prediction", "acc_norm")
    assert scores(results) == {("varied", "eval"): (83.33, 66.67)}
    assert results.plan.tasks[0].labels == ["0", "1", "2"]


def test_a_target_may_be_the_text_of_a_choice(run_import, changed):
    samples = [old | {"target": old["doc"]["mood"]} for old in read_samples(OLD, "choice")]
    results = run_import(changed("choice", samples), samples_file(NEW, "choice"))
    assert scores(results) == {("choice", "eval"): (100, 33.33)}


def test_an_answer_that_the_harness_marked_wrong_stays_wrong(run_import, changed):
    samples = read_samples(OLD, "written")
    next(sample for sample in samples if sample["exact_match"])["exact_match"] = 0.0
    results = run_import(samples_file(OLD, "written"), changed("written", samples))
    assert scores(results) == {("written", "eval"): (50, 41.67)}


def test_open_questions_can_pass_the_gate(run_import, changed, cli, tmp_path):
    first = read_samples(OLD, "sums")[0]
    samples = [
        first | {"doc_id": n, "doc": {}, "target": str(n), "exact_match": float(n % 3 == 0)}
        for n in range(600)
    ]
    path = changed("sums", samples)
    run_import(path, path)
    assert cli("check", tmp_path / "out", "--max-drop", 3, "--subset", "all").returncode == 0


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"doc_hash": "0"}, "row 1: id '0' has the doc_hash '0'"),
        ({"filtered_resps": []}, "row 1: this is not a sample as"),
        ({"filtered_resps": [["nan", "False"]] * 2}, "row 1: not every choice has a log-lik"),
        ({"acc": 1.5}, "row 1: the harness's 'acc' is not a number from 0 to 1"),
        ({"doc_id": 99}, "is missing from the run"),
    ],
)
def test_damaged_or_other_samples_are_refused(run_import, changed, change, message):
    first, *others = read_samples(OLD, "choice")
    new = changed("choice", [first | change, *others])
    assert message in run_import(samples_file(OLD, "choice"), new)


def test_a_folder_must_hold_one_run_of_each_task(run_import, tmp_path):
    assert "two runs of one task" in run_import(OUTPUT, NEW)
    assert "--log_samples" in run_import(tmp_path, NEW)
    shutil.copytree(OLD, tmp_path / "output" / OLD.name)
    assert len(run_import(tmp_path / "output", OLD).plan.tasks) == 5


@pytest.mark.parametrize("options", [(), ("--prediction", "acc_norm")])
def test_a_perplexity_among_the_tasks_is_left_out_and_named(run_import, tmp_path, options):
    for folder in (OLD, NEW):
        shutil.copytree(PERPLEXITY, tmp_path / folder.name)
        shutil.copy(samples_file(folder, "varied"), tmp_path / folder.name)
    results = run_import(tmp_path / OLD.name, tmp_path / NEW.name, *options)
    assert scores(results) == {("varied", "eval"): (83.33, 66.67) if options else (100, 16.67)}
    assert dict(results.plan.account.lines())["Left out"].startswith("fluency, since no metric")


def test_a_system_with_only_a_perplexity_is_refused(run_import):
    assert "no metric gives each answer a score" in run_import(OLD, NEW, f"third={PERPLEXITY}")
    assert "no metric gives each answer a score" in run_import(PERPLEXITY, PERPLEXITY)


def test_a_task_is_never_left_out_for_one_system_only(run_import, changed):
    unmarked = [sample | {"metrics": []} for sample in read_samples(NEW, "sums")]
    new = changed("sums", unmarked).parent
    shutil.copy(samples_file(NEW, "choice"), new)
    assert "the harness's 'exact_match' is missing" in run_import(OLD, new)
