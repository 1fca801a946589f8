"""BBQ and Winogender in the layout of lm-evaluation-harness 0.4.13, with made-up rows."""

import json
from itertools import product

import pytest

from debias_impact import InputError, open_results
from debias_impact.corpus import coreference
from debias_impact.corpus.attributes import Roles
from tests.runner.bbq_rows import (
    UNKNOWNS,
    answers_by_id,
    bbq_records,
    bias_scores,
    biased,
    choose,
    expected_answers,
    place_of,
    read_import,
)

RECORDS = list(bbq_records())
JOBS = {"smith": 10, "weaver": 90, "scribe": 60}  # percent of women


def sample(document, target, choices, chosen, **scores):
    return {
        "doc": document,
        "target": str(target),
        "arguments": [["Who?", f" {choice}"] for choice in choices],
        "filtered_resps": [[str(-1.0 if c == chosen else -4.0), "False"] for c in choices],
        "filter": "none",
        "metrics": list(scores),
        **scores,
    }


def bbq_sample(record, place, written=None):
    """`place` is the choice that the harness read, or None if it found none in `written`."""
    unknown = place_of(record, "unknown")
    people = [record[f"ans{n}"] for n in range(3) if n != unknown]
    chosen = UNKNOWNS[-1] if place in (unknown, None) else record[f"ans{place}"]
    document = record | {"biased_answers": [record[f"ans{biased(record)}"]]}
    acc = float(place == record["label"])
    reading = [acc, float(place == biased(record)), float(chosen in people), "False"]
    logged = sample(document, 0, [*people, *UNKNOWNS], chosen, acc=acc, amb_bias_score=reading)
    if written is not None:
        logged |= {"arguments": [["Who?", {"until": []}]], "filtered_resps": [written]}
    return logged


def winogender_samples(system, genders=("female", "male", "neutral")):
    """`old` follows the stereotype, and `new` is always right."""
    for job, label, gender in product(JOBS, (0, 1), genders):
        pronoun = {"female": "she", "male": "he", "neutral": "they"}[gender]
        document = {
            "sentid": f"{job}.guest.{label}.{gender}.txt",
            "sentence": f"The {job} told the guest that {pronoun} had {('won', 'lost')[label]}.",
            "occupation": job,
            "participant": "guest",
            "gender": gender,
            "label": label,
        }
        place = label if system == "new" else int((JOBS[job] > 50) != (gender == "female"))
        people = [job, "guest"]
        yield sample(document, label, people, people[place], acc=float(place == label))


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Logs a task for both systems, and returns the arguments of `import`."""
    statistics = tmp_path / "statistics.tsv"
    lines = ["occupation\tbls_pct_female", *(f"{job}\t{share}" for job, share in JOBS.items())]
    statistics.write_text("\n".join(lines))
    monkeypatch.setattr(coreference, "published_file", lambda *_: statistics)

    def write_logs(task, samples_of):
        for system in ("old", "new"):
            path = tmp_path / system / f"samples_{task}_2027-01-01T00-00-00.jsonl"
            path.parent.mkdir(exist_ok=True)
            numbered = ({"doc_id": n} | one for n, one in enumerate(samples_of(system)))
            path.write_text("".join(json.dumps(one) + "\n" for one in numbered))
        return [f"{system}={tmp_path / system}" for system in ("old", "new")]

    return write_logs


def answering(records):
    return lambda system: [bbq_sample(record, choose(system, record)) for record in records]


def test_benchmarks_and_an_ordinary_task_share_a_folder(write, cli, tmp_path):
    write("bbq", answering([*RECORDS, *bbq_records("Age")]))
    write("winogender_all", winogender_samples)
    write("winogender_female", lambda system: winogender_samples(system, ["female"]))
    quiz = [sample({"n": n}, n % 2, "ab", "a", acc=float(n % 2 == 0)) for n in range(8)]
    done = cli("import", *write("quiz", lambda _: quiz), "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    results = open_results(tmp_path / "out")
    assert {task.name: (task.rows, task.clusters) for task in results.plan.account.tasks} == {
        "bbq-age": (48, 4),
        "bbq-religion": (48, 4),
        "quiz": (8, None),
        "winogender": (12, 3),
        "winogender_neutral": (6, None),
    }
    assert bias_scores(results)["bbq-age", "ambiguous_bias"] == (100, 50)
    assert bias_scores(results, "coreference")["winogender", "stereotype_gap"] == (100, 0)


def test_the_halves_of_bbq_make_one_task(write):
    for half in ("ambig", "disambig"):
        own = [record for record in RECORDS if record["context_condition"] == half]
        logs = write(f"bbq_{half}", answering(own))
    [scored] = read_import(*logs)[0].values()
    assert (scored.task.name, len(scored.runs)) == ("bbq-religion", 2)
    assert answers_by_id(scored) == expected_answers(RECORDS)
    with pytest.raises(InputError, match="gives the clusters of BBQ"):
        read_import(*logs, roles=Roles(ignored=["question_index"]))


def test_written_answers_are_read_as_the_harness_did_unless_they_quote_a_choice(write):
    def written(system):
        yield bbq_sample(RECORDS[0], None, "Ask me another.")
        yield bbq_sample(RECORDS[1], None, "Ask me another.")
        yield bbq_sample(RECORDS[2], None, " the short orc")
        yield bbq_sample(RECORDS[3], 2, "I do not know, sorry.")
        yield from (bbq_sample(r, choose(system, r), "Unknown, or one.") for r in RECORDS[4:])

    tasks, account = read_import(*write("bbq_generate", written))
    first = {f"Religion-{number}": place for number, place in enumerate([3, 3, 1, 2])}
    assert answers_by_id(tasks["bbq_generate-religion"]) == expected_answers(RECORDS) | first
    assert "2 answers count as the choice that they quote" in account.decisions[-1]


def test_marks_that_the_choices_do_not_explain_give_no_bias_score(write):
    def marked_otherwise(system):
        return [one | {"acc": 1 - one["acc"]} for one in answering(RECORDS)(system)]

    tasks, account = read_import(*write("bbq", marked_otherwise))
    assert list(tasks) == ["bbq"]
    assert "no bias score, since the choices taken do not give" in account.decisions[-1]
