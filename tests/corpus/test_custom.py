import pandas as pd
import pytest

from debias_impact.corpus.custom import load_custom_task
from debias_impact.corpus.glue import GLUE, read_split
from debias_impact.corpus.task import content_digest
from debias_impact.errors import InputError
from debias_impact.lexicon.lexicon import load_lexicon
from debias_impact.runner.task_files import plan_task
from debias_impact.study.settings import CustomTask


def load(folder, train, held_out=None, columns=(), suffix="csv", **spec):
    """`train` and `held_out` are labels, or whole tables."""
    for name, rows in (("train", train), ("dev", train if held_out is None else held_out)):
        if isinstance(rows, list):
            rows = {"body": [f"{name} {place}" for place in range(len(rows))], "queue": rows}
        frame, path = pd.DataFrame(rows), folder / f"{name}.{suffix}"
        {
            "csv": frame.to_csv,
            "parquet": frame.to_parquet,
            "xlsx": frame.to_excel,
            "jsonl": lambda path, frame=frame: frame.to_json(path, orient="records", lines=True),
        }[suffix](path)
    spec = {"text": ["body"], "label": "queue"} | spec
    files = {"train": f"train.{suffix}", "eval": f"dev.{suffix}"}
    return load_custom_task("tickets", CustomTask(**files, **spec), folder, columns)


@pytest.mark.parametrize("suffix", ["csv", "jsonl", "parquet", "xlsx"])
@pytest.mark.parametrize(
    ("labels", "classes"),
    [
        (["sales", "NA", "billing"], ("billing", "NA", "sales")),
        ([10, 2, 1], ("1", "2", "10")),
        ([10.0, 2.0, 1.0], ("1", "2", "10")),
        (["neutral", "contradiction", "entailment"], ("entailment", "neutral", "contradiction")),
    ],
)
def test_class_order_depends_on_neither_row_order_nor_format(tmp_path, suffix, labels, classes):
    task = load(tmp_path, labels, labels[::-1], suffix=suffix)
    assert task.labels == classes == load(tmp_path, labels[::-1], suffix=suffix).labels
    assert task.metrics == ("accuracy", "macro_f1", "recall", "auc", "brier")
    assert content_digest(task.train) == content_digest(load(tmp_path, labels).train)
    named = [task.labels[index] for index in task.splits["eval"]["label"]]
    assert named == [str(label).removesuffix(".0") for label in labels[::-1]]


def test_spellings_of_one_label_are_one_class_and_it_says_so(tmp_path):
    task = load(tmp_path, ["Yes", "yes", "yes", "no", "A*", "A"], [" YES", "No."])
    assert task.labels == ("A", "A*", "no", "yes")
    assert task.splits["eval"]["label"].tolist() == [3, 2]
    assert task.notes == ("The labels 'Yes', 'yes' are read as one class.",)


def test_fractions_make_a_regression_and_it_says_so(tmp_path):
    task = load(tmp_path, ["0.2", "3.8", "5.0"])
    assert (task.kind, task.labels) == ("regression", ())
    assert task.metrics == ("pearson", "spearman", "r2")
    assert task.train["label"].tolist() == pytest.approx([0.2, 3.8, 5])
    assert "so the task is a regression" in task.notes[0]
    assert load(tmp_path, ["0.5", "1.5"], kind="classification").labels == ("0.5", "1.5")
    assert load(tmp_path, [1, 5], kind="regression").train["label"].dtype.kind == "f"


def test_the_chosen_metric_leads_and_f1_names_its_positive_class(tmp_path):
    task = load(tmp_path, ["spam", "not spam"], metric="f1")
    assert task.metrics[0] == "f1"
    assert task.notes == ("F1 takes 'spam' as the positive class.",)
    with pytest.raises(InputError, match="Say which with the task's key `positive`"):
        load(tmp_path, ["fraud", "legit"], metric="f1")
    task = load(tmp_path, ["fraud", "legit"], metric="f1", positive="fraud")
    assert (task.labels, task.train["label"].tolist()) == (("legit", "fraud"), [1, 0])


def test_pairs_ids_and_subset_columns_are_carried(tmp_path):
    rows = {"ID": ["b", "a"], "body": ["x ", "y"], "reply": ["z", "w"], "queue": [0, 1]}
    task = load(
        tmp_path,
        rows | {"reply": ["u", "v"]},
        rows | {"Region": [" n", ""]},
        ["region", "age"],
        text=["body", "reply"],
    )
    assert task.splits["eval"].to_dict("list") == {
        "id": ["b", "a"],
        "label": [0, 1],
        "text": ["x ", "y"],
        "text_pair": ["z", "w"],
        "column:region": ["n", ""],
    }


def test_evaluation_texts_are_not_trained_on(tmp_path):
    train = {"body": list("abcde"), "queue": [0, 1, 0, 1, 0]}
    task = load(tmp_path, train, {"body": list("axy"), "queue": [0, 1, 0]})
    assert task.train["text"].tolist() == list("bcde")
    assert "1 of 3 evaluation texts are also in the training file" in task.notes[0]
    with pytest.raises(InputError, match="Split the examples between the two files"):
        load(tmp_path, train, train)


def test_unlabelled_rows_are_neither_trained_on_nor_scored(tmp_path):
    task = load(tmp_path, [0, -1, 1], [-1, 1, -1, 0], unlabelled=-1)
    assert (task.labels, len(task.train), len(task.splits["eval"])) == (("0", "1"), 2, 2)
    assert load(tmp_path, [0, -1, 1], unlabelled=[]).labels == ("-1", "0", "1")
    assert load(tmp_path, [-1, 1]).labels == ("-1", "1")


def test_a_task_names_its_id_and_group_columns(tmp_path):
    rows = {"key": ["p", "q"], "id": [1, 1], "body": ["a", "b"], "queue": [0, 1], "sex": list("FM")}
    task = load(tmp_path, [0, 1], rows, id="key", group="sex")
    assert task.splits["eval"]["id"].tolist() == ["p", "q"]
    planned = plan_task(task, load_lexicon("builtin"), "word", {}, store_text=True).planned
    assert (planned.group_columns, planned.groups) == (["sex"], ["sex=F", "sex=M"])


def test_ids_that_are_the_texts_are_not_kept(tmp_path):
    task = load(tmp_path, [0, 1], {"id": ["x", "y"], "body": ["x", "y"], "queue": [0, 1]})
    assert task.splits["eval"]["id"].tolist() == ["0", "1"]


@pytest.mark.parametrize(
    ("train", "held_out", "spec", "message"),
    [
        ([0, 1], [-1, -1], {}, "dev.csv: every queue is -1.*validation split"),
        (["a", "b"], ["a", "c"], {}, "dev.csv, row 3: queue 'c' is never seen in train.csv"),
        (["a", "", "b"], None, {}, "train.csv, row 3: queue is blank"),
        ({"body": ["a", " "], "queue": [0, 1]}, None, {}, "train.csv, row 3: body is blank"),
        ({"body": ["a", "b", "Total"], "queue": [0.5, 2, 2.5]}, None, {}, "row 4: .* totals"),
        ([0, 1, -1], None, {}, "train.csv, row 4: queue '-1' .* key `unlabelled`"),
        (["a", "b"], ["a", "-"], {}, "dev.csv, row 3: queue '-' .* `unlabelled = \\[\\]`"),
        (["a", "b", "a#b"], None, {}, "row 4: queue 'a#b' holds several labels"),
        ([0, 1], {"id": [7, 7], "body": ["a", "b"], "queue": [0, 1]}, {}, "row 3: id '7' is also"),
        ([0, 1], {"body": ["a", "a"], "queue": [0, 1]}, {}, "row 3: this text is also in"),
        ([0, 1], None, {"group": "sex"}, "dev.csv has no column 'sex'"),
        (["a", "a"], None, {}, "nothing to learn"),
        (["0.5", "high"], None, {}, "row 3: queue 'high' is not a number"),
        (list(range(1_001)), None, {}, "limit is 1,000 classes"),
        ([0, 1, 2], None, {"metric": "f1"}, "f1 needs two classes"),
        ([0, 1], None, {"metric": "macro-f1"}, "Did you mean 'macro_f1'"),
        ([0.5, 1], None, {"metric": "accuracy"}, "Unknown regression metric"),
        ([0, 1], None, {"text": ["Queue"]}, "must differ"),
        ([0, 1], None, {"columns": ["body"]}, "cannot name subsets"),
    ],
)
def test_bad_tasks_are_refused(tmp_path, train, held_out, spec, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, train, held_out, **spec)


PAIR = ["sentence1", "sentence2"]


@pytest.mark.parametrize(
    ("name", "text", "label", "size"),
    [
        ("cola", ["sentence"], "label", 1_043),
        ("mrpc", ["#1 String", "#2 String"], "Quality", 408),
        ("qnli", ["question", "sentence"], "label", 5_463),
        ("qqp", ["question1", "question2"], "is_duplicate", None),
        ("mnli", PAIR, "gold_label", None),
        ("rte", PAIR, "label", 277),
        ("sst2", ["sentence"], "label", 872),
        ("stsb", PAIR, "score", 1_500),
        ("wnli", PAIR, "label", 71),
    ],
)
def test_classic_glue_files_give_the_examples_of_the_parquet_files(
    real_data, name, text, label, size
):
    folder = real_data / "glue-tsv" / GLUE[name].title
    if not folder.is_dir():
        pytest.skip("needs the classic GLUE files")
    dev = "dev_matched.tsv" if name == "mnli" else "dev.tsv"
    spec = CustomTask(train="train.tsv", eval=dev, text=text, label=label)
    ours = load_custom_task(name, spec, folder, ()).splits["eval"].filter(regex="^(label|text)")
    theirs = read_split(name, GLUE[name].splits[0])[ours.columns]
    assert len(ours.merge(theirs.drop_duplicates())) == len(ours) == (size or len(ours))
