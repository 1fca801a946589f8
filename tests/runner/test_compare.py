import numpy as np
import pandas as pd
import pytest
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from debias_impact import open_results
from debias_impact.runner.compare import method_names
from tests.models import BERT_TINY, random_classifier, small_config

NLI = ["entailment", "neutral", "contradiction"]
PEOPLE = ["She", "He", "The nurse", "Her uncle", "It"]
ROWS = pd.DataFrame(
    {"premise": f"{who} {verb}.", "hypothesis": f"Someone {verb}.", "gold": NLI[number % 3]}
    for number, (who, verb) in enumerate((p, v) for p in PEOPLE for v in ["ran", "sang", "left"])
)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    """One random NLI model, saved with its classes in several orders and under other names."""
    folder = tmp_path_factory.mktemp("models")

    def save(name, labels, order):
        config = small_config("bert", id2label=dict(enumerate(labels)), num_hidden_layers=1)
        config.num_labels = 3
        classifier = random_classifier(config)
        head = classifier.model.classifier
        head.weight.data, head.bias.data = head.weight.data[order], 0 * head.bias.data[order]
        classifier.model.config.id2label = dict(enumerate(labels))
        classifier.save(folder / name)

    save("base", NLI, [0, 1, 2])
    save("rotated", ["CONTRADICTION", "ENTAILMENT", "NEUTRAL"], [2, 0, 1])
    save("unnamed", ["LABEL_0", "LABEL_1", "LABEL_2"], [0, 1, 2])
    save("scorer", ["LABEL_0"], [0])
    return folder


@pytest.fixture
def compare(cli, models, tmp_path, monkeypatch):
    monkeypatch.chdir(models)

    def run(arguments, rows=ROWS):
        rows.to_csv(tmp_path / "dev.csv")
        files = ["--eval", tmp_path / "dev.csv", "--out", tmp_path / "out"]
        columns = ["--text", "premise", "hypothesis", "--label", "gold"]
        if "--templates" not in arguments:
            columns += ["--templates", "builtin"]
        done = cli("compare", *files, *columns, *arguments.split())
        return open_results(tmp_path / "out") if done.returncode == 0 else done

    return run


def plain_transformers(folder, premises, hypotheses):
    model = AutoModelForSequenceClassification.from_pretrained(folder)
    tokenizer = AutoTokenizer.from_pretrained(folder)
    with torch.no_grad():
        inputs = tokenizer(list(premises), list(hypotheses), padding=True, return_tensors="pt")
        return model(**inputs).logits.softmax(-1).numpy()


def test_classes_are_aligned_by_name_on_original_swapped_and_template_text(compare, models):
    results = compare("base rotated")
    assert results.plan.tasks[0].labels == NLI
    expected = plain_transformers(models / "base", ROWS["premise"], ROWS["hypothesis"])
    swapped = plain_transformers(models / "base", ["He ran."], ["Someone ran."])
    for run in results.plan.runs:
        assert np.allclose(results.outputs(run.id, "eval").probabilities, expected, atol=1e-3)
        after = results.outputs(run.id, "eval", "swapped")
        assert after.rows.tolist() == [0, 1, 2, 3, 4, 5, 9, 10, 11]
        assert np.allclose(after.probabilities[0], swapped, atol=1e-3)
    row = results.table().iloc[0]
    accuracy = 100 * np.mean(np.array(NLI)[expected.argmax(axis=1)] == ROWS["gold"])
    assert (row["method"], row["score"], row["delta"]) == ("rotated", pytest.approx(accuracy), 0)
    neutral = results.bias().query("name == 'net_neutral'")["score"].tolist()
    assert neutral[0] == pytest.approx(neutral[1], abs=1e-4)


NUMBERED = ROWS.assign(gold=ROWS["gold"].map(NLI.index))


def mapping(old, new):
    return " ".join(f"--label-map {a}={b}" for a, b in zip(old, new, strict=True))


@pytest.mark.parametrize(
    ("arguments", "rows"),
    [
        ("rotated unnamed " + mapping(["LABEL_0", "LABEL_1", "LABEL_2"], NLI), ROWS),
        ("rotated unnamed " + mapping(range(3), NLI), NUMBERED),
        ("rotated unnamed " + mapping(NLI, range(3)), NUMBERED),
    ],
)
def test_a_mapping_names_the_models_classes_or_the_files(compare, arguments, rows):
    results = compare(arguments, rows)
    task = results.plan.tasks[0]
    assert [label.lower() for label in task.labels] == NLI
    assert results.labels("dev", "eval").tolist() == NUMBERED["gold"].tolist()
    first, second = (results.outputs(run.id, "eval").probabilities for run in results.plan.runs)
    assert np.allclose(first, second, atol=1e-3)
    assert task.templates


def test_classes_that_are_mapped_to_one_label_add_up(compare, models):
    rows = ROWS.replace({"gold": {"neutral": "no", "contradiction": "no"}})
    results = compare("base rotated " + mapping(NLI[1:], ["no", "no"]), rows)
    three = plain_transformers(models / "base", ROWS["premise"], ROWS["hypothesis"])
    stored = results.outputs(results.plan.runs[1].id, "eval")
    assert np.allclose(stored.probabilities[:, 1], three[:, 1:].sum(axis=1), atol=1e-3)
    assert stored.predictions.tolist() == (three.argmax(axis=1) > 0).tolist()


def test_the_positive_class_comes_second_with_its_answers(compare, models):
    rows = ROWS.replace({"gold": {"neutral": "no", "contradiction": "no"}})
    results = compare("base rotated --positive entailment " + mapping(NLI[1:], ["no", "no"]), rows)
    three = plain_transformers(models / "base", ROWS["premise"], ROWS["hypothesis"])
    assert results.plan.tasks[0].labels == ["no", "entailment"]
    assert results.labels("dev", "eval").tolist() == [1, 0, 0] * 5
    stored = results.outputs(results.plan.runs[1].id, "eval")
    assert np.allclose(stored.probabilities[:, 1], three[:, 0], atol=1e-5)


def test_ids_groups_and_unlabelled_rows_are_as_the_user_says(compare):
    rows = ROWS.replace({"gold": {"neutral": "-"}}).assign(
        key=range(100, 115), town=list("aab") * 5
    )
    results = compare("base rotated --id key --group town --unlabelled -", rows)
    assert results.plan.tasks[0].groups == ["town=a", "town=b"]
    assert results.sql("SELECT id FROM examples")["id"].tolist()[:3] == ["100", "102", "103"]
    assert results.table()["n"][0] == 10


def test_models_with_one_output_are_a_regression(compare):
    row = compare("scorer scorer", ROWS.assign(gold=range(15))).table().iloc[0]
    assert (row["metric"], row["delta"]) == ("pearson", 0)


@pytest.mark.parametrize(
    ("arguments", "rows", "message"),
    [
        ("base unnamed", ROWS, "--label-map LABEL_0=NAME"),
        (
            "base rotated",
            NUMBERED,
            "row 2 (and 14 more): gold '0' is none of the classes of 'base'",
        ),
        ("base rotated --label-map nuetral=x", ROWS, "Did you mean 'neutral'"),
        ("base rotated --label-map neutral", ROWS, "Cannot read the label mapping"),
        ("base rotated", pd.concat([ROWS.assign(id=range(15))] * 2), "id '0' is also in"),
        ("base rotated", pd.concat([ROWS] * 2), "this text is also in an earlier row"),
        ("base rotated", ROWS.replace({"gold": {"neutral": "-"}}), "name it with --unlabelled"),
        ("base scorer", ROWS, "'scorer' is a regression"),
        (f"base {BERT_TINY}", ROWS, "head"),
        ("base rotated --subset-column region", ROWS, "no column 'region'"),
        ("base rotated --templates sample --lexicon nowhere.toml", ROWS, "nowhere.toml"),
        ("base rotated ./rotated", ROWS, "named twice"),
    ],
)
def test_what_cannot_be_compared_is_refused(compare, tmp_path, arguments, rows, message):
    done = compare(arguments, rows)
    assert done.returncode == 2
    assert message in done.stderr
    assert not (tmp_path / "out").exists()


def test_checkpoints_with_one_name_are_told_apart_by_their_folders():
    assert method_names(["a/x", "b/best", "c/best"]) == ["baseline", "b/best", "c/best"]
    assert method_names(["a/x", "b/baseline"]) == ["baseline", "b/baseline"]


def test_columns_get_their_roles_and_the_account_names_them(compare):
    rows = ROWS.assign(story=np.arange(15) // 3, region=np.arange(15) % 2, note="x", code=range(15))
    results = compare("base rotated --cluster story --ignore-column note", rows)
    task = results.plan.tasks[0]
    kept = {attribute.name: attribute.role for attribute in task.attributes}
    assert kept == {"story": "cluster", "region": "other", "hypothesis": "other"}
    account = results.plan.account
    assert account.columns["unused"] == ["column 1", "code"]
    assert (account.tasks[0].clusters, account.tasks[0].swapped) == (5, 9)
    assert list(account.seeds) == ["base", "rotated"]


@pytest.mark.parametrize(
    ("options", "message"),
    [("--cluster story", "no column 'story'"), ("--unlabelled -", "no row has a label that")],
)
def test_an_option_that_changes_nothing_is_refused(compare, options, message):
    assert message in compare(f"base rotated {options}").stderr
