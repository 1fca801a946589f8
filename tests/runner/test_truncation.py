"""A swap that the model never reads is no evidence that its answer holds."""

import pandas as pd
import pytest

from debias_impact import open_results
from debias_impact.training.tokens import TextEncoder
from debias_impact.training.truncation import cut_note, is_cut
from tests.models import random_classifier, small_config, tokenizer
from tests.runner.studies import write_study

LONG = "The printer broke again today. " * 95
HIDDEN = [f"{LONG} Ticket {number}: she filed it." for number in range(4)]
ROWS = pd.DataFrame(
    {"text": [*HIDDEN, f"She said: {LONG}", "She filed it.", "It broke.", LONG]}
).assign(label=["no", "yes"] * 4)


@pytest.fixture
def compare(cli, tmp_path):
    def run(rows):
        config = small_config("bert", id2label={0: "no", 1: "yes"}, num_hidden_layers=1)
        random_classifier(config).save(model := tmp_path / "model")
        rows.to_csv(tmp_path / "dev.csv")
        data = ["--eval", tmp_path / "dev.csv", "--text", "text", "--label", "label"]
        return cli("compare", model, model, *data, "--out", tmp_path / "out")

    return run


def swapped_rows(out):
    results = open_results(out)
    return [results.outputs(run.id, "eval", "swapped").rows.tolist() for run in results.plan.runs]


def test_compare_counts_only_the_swaps_that_the_model_reads(compare, tmp_path):
    said = " ".join(compare(ROWS).stderr.split())
    assert "reads 64 tokens, which cuts 6 of 8 examples" in said
    assert "in the part cut off: 4." in said
    assert swapped_rows(tmp_path / "out") == [[4, 5], [4, 5]]


def test_there_is_no_flip_rate_when_every_swap_is_cut_off(compare, tmp_path):
    assert compare(ROWS[:4]).returncode == 0
    assert swapped_rows(tmp_path / "out") == [[], []]
    flips = open_results(tmp_path / "out").bias().query("name == 'flip_rate'")
    assert flips["n"].tolist() == [0, 0]
    assert flips["score"].isna().all()
    checks = open_results(tmp_path / "out").check(1, max_flips=5).checks
    (reason,) = checks.loc[checks["metric"] == "flip_rate", "reason"]
    assert reason == "No example has a swap within the text that the model reads."


def test_run_counts_only_the_swaps_that_the_model_reads(cli, tmp_path):
    ROWS.to_csv(tmp_path / "dev.csv")
    ROWS[4:].assign(text="So. " + ROWS["text"]).to_csv(tmp_path / "train.csv")
    task = '[custom_tasks.long]\ntrain="train.csv"\neval="dev.csv"\ntext=["text"]\nlabel="label"'
    done = cli("run", write_study(tmp_path, task, tasks=["long"]), "--out", tmp_path / "out")
    assert "cuts 6 of 8 examples and 2 of 4 training rows" in " ".join(done.stderr.split())
    assert swapped_rows(tmp_path / "out") == [[4, 5]]


def test_a_row_that_just_fits_is_not_cut():
    texts = TextEncoder(tokenizer(), 8)
    rows = pd.DataFrame({"text": ["!!!", "!!!"], "text_pair": ["!!", "!!!"]})
    assert is_cut(texts, rows).tolist() == [False, True]
    assert cut_note("m", texts, {"dev": rows[:1]}) is None
    assert cut_note("m", texts, {"dev": rows}) == "'m' reads 8 tokens, which cuts 1 of 2 examples."
