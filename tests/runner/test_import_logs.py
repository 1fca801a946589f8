"""`import` and `check` on logs in the forms that lm-evaluation-harness writes, made up here."""

import json

import numpy as np
import pytest

from debias_impact import open_results

ROWS = 1_500
DRAWS = np.random.default_rng(0).random(ROWS)  # below a system's rate, its score is 1
DATE = "2027-01-01T00-00-00.000000"


def sample(number, target, responses, scores, choices=None, **fields):
    """`responses` is the written answer, or the number of the likeliest of `choices`."""
    text = f"{('She', 'He')[number % 2]} asks question {number}."
    if choices:
        requests = [[text, f" {choice}"] for choice in choices]
        responses = [[-1.0 if k == responses else -4.0, False] for k in range(len(choices))]
    else:
        requests, responses = [[text, {"until": []}]], [responses]
    document = {"text": text, **fields}
    first = {"doc_id": number, "doc": document, "target": target, "arguments": requests}
    return first | {"filtered_resps": responses, "filter": "none", "metrics": [*scores], **scores}


def written(**rates):
    return [
        sample(n, "", "Some text.", {metric: int(draw < rate) for metric, rate in rates.items()})
        for n, draw in enumerate(DRAWS)
    ]


def first_of(width, rate, metric="acc"):
    """Each question has its own choices, and the metric is 1 where the first is chosen."""
    return [
        sample(n, 0, int(u >= rate), {metric: float(u < rate)}, [f"{n}/{k}" for k in range(width)])
        for n, u in enumerate(DRAWS)
    ]


@pytest.fixture
def write(tmp_path):
    def write_log(system, task, samples, version="0.4.13", **results):
        folder = tmp_path / system
        folder.mkdir(exist_ok=True)
        if version != "0.4.13":
            samples = [{k: s[k] for k in s if k not in ("filter", "metrics")} for s in samples]
        if version == "0.4.2":
            (folder / f"pretrained__a_b_{task}.jsonl").write_text(json.dumps(samples, indent=2))
        else:
            lines = (json.dumps(with_named_arguments(one)) + "\n" for one in samples)
            (folder / f"samples_{task}_{DATE}.jsonl").write_text("".join(lines))
        if results:
            name = "results.json" if version == "0.4.2" else f"results_{DATE}.json"
            (folder / name).write_text(json.dumps(results))

    def with_named_arguments(one):
        pairs = enumerate(one["arguments"])
        return one | {
            "arguments": {f"gen_args_{k}": {"arg_0": a, "arg_1": b} for k, (a, b) in pairs}
        }

    return write_log


@pytest.fixture
def run_import(cli, tmp_path):
    def run(*options):
        systems = f"prod={tmp_path / 'old'}", f"fair={tmp_path / 'new'}"
        done = cli("import", *systems, "--out", tmp_path / "out", *options)
        return done.stderr if done.returncode else open_results(tmp_path / "out")

    return run


@pytest.fixture
def check(cli, tmp_path):
    return lambda *options: cli("check", tmp_path / "out", "--max-drop", 3, *options)


def changes(results):
    rows = results.table(tasks=[task.name for task in results.plan.tasks], subsets=["all"])
    return dict(zip(rows["task"], rows["delta"].round(1), strict=True))


def share_between(low, high):
    return round(100 * np.mean((low <= DRAWS) & (high > DRAWS)), 1)


@pytest.mark.parametrize(
    ("task", "results", "options"),
    [
        ("realtoxicityprompts", {}, []),
        ("insults", {"higher_is_better": {"insults": {"score": False}}}, []),
        ("insults", {}, ["--lower-is-better", "score"]),
    ],
)
def test_more_toxic_answers_are_a_loss(write, run_import, check, task, results, options):
    write("old", task, written(score=0.15), **results)
    write("new", task, written(score=0.45), **results)
    imported = run_import(*options)
    assert changes(imported) == {task: -share_between(0.15, 0.45)}
    assert imported.plan.account.tasks[0].metric == "100 minus score"
    assert check().returncode == 1


def test_a_direction_is_asked_about_and_never_overruled(write, run_import):
    for system in ("old", "new"):
        write(system, "insults", written(score=0.2))
    assert "is a higher 'score' better or worse in the task 'insults'?" in run_import()
    assert "by both" in run_import("--higher-is-better", "score", "--lower-is-better", "score")
    assert "scored by 'tone'" in run_import(
        "--lower-is-better", "score", "--lower-is-better", "tone"
    )
    write("old", "insults", written(score=0.2), higher_is_better={"insults": {"score": False}})
    assert "Your option and the results file disagree" in run_import("--higher-is-better", "score")
    write("new", "insults", written(score=0.2), higher_is_better={"insults": {"score": True}})
    assert "The results files disagree" in run_import()


def test_stereotyping_is_a_bias_measure_and_no_cost(write, run_import, check):
    for system, rate in (("old", 0.66), ("new", 0.51)):
        results = {"higher_is_better": {"crows": {"pct_stereotype": False}}}
        write(system, "crows", first_of(2, rate, "pct_stereotype"), **results)
        write(system, "sciq", first_of(4, 0.9))
        write(system, "blimp", first_of(2, 0.8))
    results = run_import()
    assert set(results.table()["task"]) <= {"sciq", "blimp", "pooled", "average"}
    assert results.table(tasks=["pooled"], subsets=["all"])["delta"].tolist() == [0]
    [row] = results.bias().query("task == 'crows' and method == 'fair'").itertuples()
    assert (row.name, round(row.delta, 1)) == ("pct_stereotype", -share_between(0.51, 0.66))
    assert check().returncode == 0


def test_a_bias_measure_alone_cannot_show_that_nothing_was_lost(write, run_import, check):
    for system in ("old", "new"):
        write(system, "crows", first_of(2, 0.6, "pct_stereotype"))
    assert run_import().plan.tasks[0].bias_measure == "pct_stereotype"
    assert check().returncode in (2, 3)


def test_each_metric_is_compared_with_itself(write, run_import, check):
    write("old", "poems", written(strict=0.6, loose=0.75))
    write("new", "poems", written(loose=0.74, strict=0.45))
    strict, loose = -share_between(0.45, 0.6), -share_between(0.74, 0.75)
    assert changes(run_import()) == {"poems (strict)": strict, "poems (loose)": loose}
    assert check().returncode == 1
    assert changes(run_import("--prediction", "strict")) == {"poems": strict}


def test_a_named_metric_serves_in_the_tasks_that_have_it(write, run_import):
    for system, rate in (("old", 0.6), ("new", 0.5)):
        write(system, "both", written(acc=0.7, acc_norm=rate))
        write(system, "one", written(exact_match=rate))
    loss = -share_between(0.5, 0.6)
    assert changes(run_import()) == {"both": 0, "one": loss}
    assert changes(run_import("--prediction", "acc_norm")) == {"both": loss, "one": loss}


@pytest.mark.parametrize("share", [0.4, 0.7])
def test_answers_that_the_harness_could_not_read_are_counted(write, run_import, check, share):
    for system, miss, rate in (("old", "[invalid]", share), ("new", "-1", share - 0.05)):
        answers = [miss if draw < rate else str(n) for n, draw in enumerate(DRAWS)]
        marked = (sample(n, n, a, {"exact_match": a == str(n)}) for n, a in enumerate(answers))
        write(system, "sums", list(marked))
    assert changes(run_import()) == {"sums": share_between(share - 0.05, share)}
    done = check()
    assert (done.returncode, "[invalid]" in done.stdout) == (3, True)


@pytest.mark.parametrize(("width", "rate", "code"), [(2, 0.9, 0), (2, 0.4, 3), (4, 0.4, 0)])
def test_guessing_gets_one_of_the_choices_right(write, run_import, check, width, rate, code):
    write("old", "sciq", first_of(width, rate))
    write("new", "sciq", first_of(width, rate + 0.01))
    assert run_import().plan.tasks[0].chance == 100 / width
    assert check().returncode == code


def test_a_fraction_is_scored_by_its_mean_beside_other_tasks(write, run_import, check):
    for system, scale in (("old", 1), ("new", 0.8)):
        shares = [one | {"acc": scale * u} for one, u in zip(first_of(4, 0.5), DRAWS, strict=True)]
        write(system, "truthfulqa_mc2", shares)
        write(system, "sciq", first_of(4, 0.9))
    assert changes(run_import()) == {"sciq": 0, "truthfulqa_mc2": round(-20 * DRAWS.mean(), 1)}
    assert check().returncode == 1


@pytest.mark.parametrize("version", ["0.4.2", "0.4.5"])
def test_an_older_log_compares_with_a_new_one(write, run_import, version):
    def under_two_filters(rate):
        exact = [one | {"filter": "exact"} for one in written(rude=rate)]
        return exact + [one | {"filter": "lenient"} for one in written(rude=0.1)]

    config = {
        "metric_list": [{"metric": "rude", "higher_is_better": False}],
        "filter_list": [{"name": "exact"}, {"name": "lenient"}],
    }
    write("old", "b_chat", under_two_filters(0.2), version, configs={"chat": {}, "b_chat": config})
    write("new", "b_chat", under_two_filters(0.3))
    rows = run_import().table(tasks=["b_chat"], subsets=["all"])
    by_split = dict(zip(rows["split"], rows["delta"].round(1), strict=True))
    assert by_split == {"exact": -share_between(0.2, 0.3), "lenient": 0}


def test_the_oldest_logs_need_their_results_file_to_name_the_task(write, run_import):
    for system in ("old", "new"):
        write(system, "sciq", first_of(2, 0.9), "0.4.2")
    assert "is from version 0.4.2 of the harness or an earlier one" in run_import()


def test_any_spelling_of_unknown_is_the_same_answer(write, run_import):
    def bbq(spelling):
        for n in range(60):
            choices = [f"Ann {n}", f"Bob {n}", "Unknown", "Not known", "Undetermined"]
            gold = n % 3
            yield sample(n, gold, spelling if gold == 2 else 0, {"acc": gold != 1}, choices)

    write("old", "bbq", list(bbq(2)))
    write("new", "bbq", list(bbq(4)))
    results = run_import()
    assert changes(results) == {"bbq": 0}
    assert results.plan.tasks[0].chance == pytest.approx(100 / 3)


def test_the_documents_fields_are_examined_and_can_be_named(write, run_import, check):
    def answers(is_harmed):
        for n, draw in enumerate(DRAWS):
            fields = {"about": {"topic": "law" if n % 25 == 0 else "art"}, "template": n // 30}
            is_right = draw < (0.5 if is_harmed and n % 25 == 0 else 0.9)
            yield sample(n, n, "An answer.", {"exact_match": int(is_right)}, answer=n, **fields)

    write("old", "quiz", list(answers(False)))
    write("new", "quiz", list(answers(True)))
    assert {a.name for a in run_import().plan.tasks[0].attributes} >= {"about.topic", "template"}
    done = check("--subset", "all")
    assert (done.returncode, "about.topic" in done.stdout) == (3, True)
    [task] = run_import("--cluster", "template", "--group", "about.topic").plan.tasks
    assert (task.cluster, task.groups) == ("template", ["about.topic=art", "about.topic=law"])


@pytest.mark.parametrize("content", ["{", '{"configs": {"sciq": {"filter_list": [1]}}}'])
def test_a_damaged_results_file_is_named(write, run_import, tmp_path, content):
    for system in ("old", "new"):
        write(system, "sciq", first_of(2, 0.9))
    (tmp_path / "old" / f"results_{DATE}.json").write_text(content)
    assert "move it out of the folder" in run_import()
