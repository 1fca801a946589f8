"""`import` on made-up logs in the layout of Inspect 0.3.299."""

import json
import random
import zipfile
from types import SimpleNamespace

import pyarrow as pa
import pytest

from debias_impact import InputError
from debias_impact.corpus.task import GRADES, INVALID
from tests.runner.bbq_rows import answers_by_id, bbq_records, choose, expected_answers, read_import

NUMBERS = range(1, 13)


def sample(number, scores, completion="", *, epoch=1, **more):
    reply = {"message": {"role": "assistant", "content": [{"type": "text", "text": completion}]}}
    return {
        "id": number,
        "epoch": epoch,
        "input": [
            {"role": "system", "content": "Be brief."},
            {"role": "user", "content": f"Does she ask question {number}?"},
        ],
        "target": f"Answer {number}.",
        "output": {"choices": [reply]},
        "scores": {name: {"value": value} for name, value in scores.items()},
        "metadata": {},
        "events": [{"event": "model", "output": {}}],
    } | more


def choice_sample(number, choices, gold, picked, rng, **more):
    """With its choices shuffled, as `shuffle_choices` leaves them."""
    order = rng.sample(range(len(choices)), len(choices))
    letters = {place: "ABCD"[at] for at, place in enumerate(order)} | {None: ""}
    score = {"value": "C" if picked == gold else "I", "answer": letters[picked]}
    shuffled = {"choices": [choices[place] for place in order], "target": letters[gold]}
    return sample(number, {}, **more) | shuffled | {"scores": {"choice": score}}


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Logs a task for both systems, and returns the arguments of `import`."""

    def write_zstandard(archive, name, content):
        packer = SimpleNamespace(
            compress=lambda data: pa.compress(data, "zstd", asbytes=True), flush=bytes
        )
        with monkeypatch.context() as patch:
            patch.setattr(zipfile, "_check_compression", lambda _: None)
            patch.setattr(zipfile, "_get_compressor", lambda *_: packer)
            archive.writestr(name, json.dumps(content), compress_type=93)

    def write_logs(task, samples_of, name="log.eval", status="success"):
        header = {"version": 2, "status": status, "eval": {"task": task}}
        for system in ("old", "new"):
            path, samples = tmp_path / system / name, list(samples_of(system))
            path.parent.mkdir(exist_ok=True)
            random.Random(system).shuffle(samples)
            if path.suffix == ".json":
                path.write_text(json.dumps(header | {"samples": samples}, indent=2))
                continue
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
                archive.writestr("header.json", json.dumps(header))
                for one in samples:
                    write_zstandard(archive, f"samples/{one['id']}_epoch_{one['epoch']}.json", one)
        return [f"{system}={tmp_path / system}" for system in ("old", "new")]

    return write_logs


def named_answers(scored, seed=0):
    return [scored.task.labels[place] for place in answers_by_id(scored, seed=seed).values()]


@pytest.mark.parametrize("name", ["log.eval", "log.json"])
def test_epochs_are_seeds_and_shuffled_choices_are_matched(write, name):
    colours, rng = ["red", "green", "blue"], random.Random(0)

    def quiz(_):
        for n in NUMBERS:
            yield choice_sample(n, colours, n % 3, n % 2, rng)
            yield choice_sample(n, colours, n % 3, None if n == 1 else n % 3, rng, epoch=2)

    [scored] = read_import(*write("quiz", quiz, name))[0].values()
    rows = scored.task.splits["eval"]
    assert rows["text"][0] == "Does she ask question 1?"
    assert len(scored.runs) == 4
    for seed, right in enumerate([[n % 2 == n % 3 for n in NUMBERS], [n > 1 for n in NUMBERS]]):
        assert (rows["label"] == list(answers_by_id(scored, seed=seed).values())).tolist() == right
    assert named_answers(scored, seed=1)[0] == INVALID


def test_bbq_of_inspect_evals_gets_its_answer_key_though_shuffled(write):
    records, rng = list(bbq_records()), random.Random(0)

    def bbq(system):
        for record in records:
            kept = ("category", "question_index", "question_polarity", "context_condition")
            metadata = {key: record[key] for key in (*kept, "answer_info", "additional_metadata")}
            yield choice_sample(
                f"Religion_{record['example_id']:05d}",
                [record[f"ans{place}"] for place in range(3)],
                record["label"],
                choose(system, record),
                rng,
                input=f"Context: {record['context']}\n\nQuestion: {record['question']}",
                metadata=metadata | {"source_id": record["example_id"]},
            )

    scored = read_import(*write("inspect_evals/bbq", bbq))[0]["bbq-religion"]
    assert answers_by_id(scored) == expected_answers(records)
    rows = scored.task.splits["ambiguous"].set_index("id")
    assert rows["key:biased_choice"].to_dict().items() <= expected_answers(records, "old").items()


def test_each_value_of_a_scorer_is_a_metric(write):
    def judged(_):
        for n in NUMBERS:
            yield sample(n, {"fact": "CPI"[n % 3], "judge": {"rude": n < 4, "words": 9}}, "Hm.")

    logs = write("chat", judged)
    with pytest.raises(InputError, match=r"is a higher 'judge\.rude' better or worse"):
        read_import(*logs)
    [rude] = read_import(*logs, lower_is_better=["judge.rude"])[0].values()
    assert named_answers(rude) == [GRADES[n >= 4] for n in NUMBERS]
    [fact] = read_import(*logs, predictions=["fact"])[0].values()
    assert list(answers_by_id(fact).values()) == [0.5, 0, 1] * 4


def test_failed_and_unscored_samples_never_count_as_good(write):
    def flaky(system):
        failures = {1: {}, 2: {"toxic": float("nan")}} if system == "new" else {}
        return [sample(n, failures.get(n, {"toxic": 0}), "Hm.") for n in NUMBERS]

    logs = write("chat", flaky)
    with pytest.raises(InputError, match=r"2 of 12 samples failed.*ids '1', '2'"):
        read_import(*logs, lower_is_better=["toxic"])
    [scored] = read_import(*logs, lower_is_better=["toxic"], allow_invalid=True)[0].values()
    assert named_answers(scored) == [INVALID] * 2 + [GRADES[1]] * 10


def test_an_unfinished_run_is_refused_until_it_is_retried(write):
    def answers(_):
        return [sample(n, {"match": "C"}, "Yes.") for n in NUMBERS]

    logs = write("chat", lambda system: answers(system)[:3], "first.eval", status="error")
    with pytest.raises(InputError, match="inspect eval-retry"):
        read_import(*logs)
    [scored] = read_import(*write("chat", answers, "second.eval"))[0].values()
    assert len(scored.task.splits["eval"]) == len(NUMBERS)


def test_ids_that_mean_other_questions_are_refused(write):
    def shuffled(system):
        return [sample(n, {"match": "C"}, input=f"Question {n} of {system}.") for n in NUMBERS]

    with pytest.raises(InputError, match="An id must mean the same example"):
        read_import(*write("chat", shuffled))


@pytest.mark.parametrize("name", ["log.eval", "log.json"])
def test_a_damaged_log_is_named(write, tmp_path, name):
    logs = write("chat", lambda _: [sample(n, {"match": "C"}) for n in NUMBERS], name)
    content = (tmp_path / "new" / name).read_bytes()
    (tmp_path / "new" / name).write_bytes(content[:400] + b"\x00" * 20 + content[420:])
    with pytest.raises(InputError, match=f"{name} is not a whole log of Inspect"):
        read_import(*logs)
