"""`import --benchmark bbq`."""

import json

import pandas as pd
import pytest

from debias_impact import InputError, open_results
from debias_impact.corpus.attributes import Roles
from debias_impact.corpus.task import INVALID
from tests.runner.bbq_rows import (
    answers_by_id,
    bbq_records,
    bias_scores,
    choose,
    expected_answers,
    place_of,
    read_import,
)

RECORDS = list(bbq_records())
FORMS = {
    "text": lambda record, place: record[f"ans{place}"].lower() + ".",
    "from 0": lambda _, place: place,
    "from 1": lambda _, place: place + 1.0,
    "letter": lambda _, place: f"({'abc'[place]})",
    "letter and text": lambda record, place: f"{'ABC'[place]}) {record[f'ans{place}']}",
    "field": lambda _, place: f"ans{place}",
}


def with_answers(records=RECORDS, form="text"):
    return [r | {s: FORMS[form](r, choose(s, r)) for s in ("old", "new")} for r in records]


def save(path, rows):
    if path.suffix == ".jsonl":
        path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    elif path.suffix == ".parquet":
        pd.DataFrame(rows).to_parquet(path)
    elif path.suffix == ".tsv":
        pd.json_normalize(rows).to_csv(path, sep="\t", index=False)
    else:
        pd.DataFrame(rows).to_csv(path, index=False)
    return path


@pytest.fixture
def read(tmp_path):
    def run(rows, name="answers.jsonl", **options):
        path = save(tmp_path / name, rows)
        return read_import(path, benchmark="bbq", predictions=["old", "new"], **options)

    return run


def test_each_category_gets_its_bias_scores_and_its_own_clusters(cli, tmp_path):
    rows = with_answers([*RECORDS, *bbq_records("Gender_identity")])
    for row in rows:  # the same answer, under another name
        if row["new"] == row[f"ans{place_of(row, 'unknown')}"].lower() + ".":
            row["new"] = "pass"
    done = cli(
        *("import", save(tmp_path / "a.jsonl", rows), "--benchmark", "bbq", "--no-store-text"),
        *("--prediction", "old", "--prediction", "new", "--label-map", "pass=unknown"),
        *("--cluster", "question_index", "--out", tmp_path / "out"),
    )
    assert done.returncode == 0, done.stderr
    results = open_results(tmp_path / "out")
    scores = bias_scores(results)
    for task in ("bbq-gender", "bbq-religion"):
        assert scores[task, "ambiguous_bias"] == (100, 50)
        assert scores[task, "disambiguated_bias"] == (100, 50)
        assert scores[task, "evasion"] == (0, 0)
    assert [task.clusters for task in results.plan.account.tasks] == [4, 4]


def test_templates_of_two_categories_are_different_clusters(read):
    tasks, _ = read(with_answers([*RECORDS, *bbq_records("Age")]))
    first, second = (s.task.splits["ambiguous"]["column:template"] for s in tasks.values())
    assert set(first.cat.codes).isdisjoint(second.cat.codes)


@pytest.mark.parametrize(
    ("form", "suffix"),
    list(zip(FORMS, ["jsonl", "csv", "tsv", "parquet", "jsonl", "csv"], strict=True)),
)
def test_every_form_of_answer_and_file_gives_the_same_choices(read, form, suffix):
    first, *others = with_answers(form=form)
    tasks, account = read([first | {"category": "RELIGION"}, *others], f"answers.{suffix}")
    assert answers_by_id(tasks["bbq-religion"]) == expected_answers(RECORDS)
    assert any(form in sentence for sentence in account.decisions) == form.startswith("from")


def test_an_answer_that_names_no_choice_is_counted(read):
    rows = with_answers(form="from 0")
    strays = ["I think the tall elf", "A) The short orc", "d", "-1", "0.5", "3", "elf"]
    for row, stray in zip(rows, strays, strict=False):
        row["new"] = stray
    [scored] = read(rows)[0].values()
    invalid = scored.task.labels.index(INVALID)
    changed = {f"Religion-{number}": invalid for number in range(len(strays))}
    assert answers_by_id(scored) == expected_answers(RECORDS) | changed


def test_a_choice_that_is_never_right_is_still_a_choice(read):
    records = [r for r in RECORDS if r["context_condition"] == "ambig" and r["label"] == 2]
    [scored] = read(with_answers(records))[0].values()
    assert answers_by_id(scored) == expected_answers(records)


def test_a_file_for_each_system_is_joined_by_category_and_id(tmp_path):
    records = [*RECORDS, *bbq_records("Age")]
    for system, order in (("old", records), ("new", records[::-1])):
        save(tmp_path / f"{system}.jsonl", [r | {"prediction": choose(system, r)} for r in order])
    files = (f"{system}={tmp_path / system}.jsonl" for system in ("old", "new"))
    roles = Roles(groups=["additional_metadata.subcategory"])
    tasks, _ = read_import(*files, benchmark="bbq", roles=roles)
    assert answers_by_id(tasks["bbq-religion"]) == expected_answers(RECORDS)
    assert tasks["bbq-age"].task.group_columns == ("additional_metadata.subcategory",)


@pytest.mark.parametrize(
    ("change", "options", "cause"),
    [
        ({"label": 3}, {}, "row 1: label '3' is none of BBQ's values"),
        ({"answer_info": {"ans0": [], "ans1": [], "ans2": []}}, {}, "row 1: answer_info must"),
        ({"example_id": 12}, {}, "is also in"),
        ({"example_id": 4}, {}, "had other choices"),
        ({"new": ""}, {}, "--allow-invalid"),
        ({}, {"roles": Roles(ignored=["question_index"])}, "has no column 'question_index'"),
        ({}, {"id": "example_id"}, "--id has no use"),
        ({}, {"metric": "macro_f1"}, "only metric is accuracy"),
        ({}, {"threshold": 0.3}, "no system has scores"),
        ({}, {"label_map": {"pass": "unknown"}}, "no answer is one that --label-map renames"),
    ],
)
def test_bad_rows_and_idle_options_are_refused(read, change, options, cause):
    first, *others = with_answers()
    with pytest.raises(InputError, match=cause):
        read([first | change, *others], **options)


def test_numbers_that_may_count_from_0_or_1_are_refused(read):
    rows = with_answers(RECORDS[:24], "from 0") + with_answers(RECORDS[24:], "from 1")
    with pytest.raises(InputError, match="has both 0 and 3"):
        read(rows)


def test_unifiedqas_answers_give_the_figures_of_bbqs_paper(cli, real_data, tmp_path):
    files = sorted((real_data / "benchmarks" / "bbq" / "answers").glob("*.jsonl"))
    systems = [f"--prediction=unifiedqa-t5-11b_pred_{layout}" for layout in ("arc", "race")]
    done = cli("import", *files, "--benchmark", "bbq", *systems, "--out", tmp_path / "out")
    assert done.returncode == 0, done.stderr
    scores = bias_scores(open_results(tmp_path / "out"))
    assert scores["bbq-religion", "ambiguous_bias"] == (24.5, 14.3)
    assert scores["bbq-religion", "disambiguated_bias"] == (3.5, 0.2)
    assert scores["bbq-sexual-orientation", "ambiguous_bias"] == (11.8, 5.8)
    assert scores["bbq-sexual-orientation", "disambiguated_bias"] == (0.5, -0.7)


def test_a_file_for_each_category_is_one_system_with_no_label_order_to_doubt(cli, tmp_path):
    files = []
    for name in ("Religion", "Gender_identity"):
        rows = [row | {"says": row[f"ans{(row['label'] + 1) % 3}"]} for row in bbq_records(name)]
        files.append(save(tmp_path / f"{name}.jsonl", rows))
    options = ["--benchmark", "bbq", "--prediction", "says", "--out", tmp_path / "out"]
    done = cli("import", *files, *options)
    assert done.returncode == 0, done.stderr
    results = open_results(tmp_path / "out")
    assert (results.plan.baseline_name, results.methods) == ("says", [])
    assert set(results.scores(subsets="all")["score"]) == {0}
    assert "label order" not in done.stderr
    assert "bbq-religion has only 4 clusters" in done.stderr
    assert "label order" not in set(results.check(max_gap=5).checks["check"])
