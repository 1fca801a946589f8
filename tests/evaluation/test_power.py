"""What `power` and `Results.needed` ask for is what it takes."""

from dataclasses import astuple

import numpy as np
import pandas as pd
import pytest

from benchmarks.synthetic import write_study
from debias_impact import Arm, open_results
from debias_impact.analysis import power
from debias_impact.analysis.intervals import intervals, of_means, variances_of


def changes(random, seeds, examples, loss=0.0):
    """[seeds, examples] differences in points, of answers that change one time in ten."""
    chances = [0.05 + loss / 200, 0.9, 0.05 - loss / 200]
    lasting = random.choice([-100, 0, 100], examples, p=chances)
    by_seed = random.choice([-100, 0, 100], (seeds, examples), p=chances)
    return np.where(np.arange(examples) % 2, lasting, by_seed)


@pytest.mark.parametrize("seeds", [1, 5])
def test_the_examples_asked_for_find_the_change_four_times_in_five(seeds):
    random = np.random.default_rng(0)
    pilots = variances_of([of_means(changes(random, seeds, 200)) for _ in range(101)])
    growth, with_seeds = power.examples_needed(pilots, 2.5)
    middle = growth.argsort()[50]
    size = int(with_seeds[middle]), round(200 * growth[middle])
    reruns = intervals([of_means(changes(random, *size, loss=2.5)) for _ in range(400)])
    assert growth[middle] > 2 and 0.7 < (reruns["high"] < 0).mean() < 0.92


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    arms, rows = [Arm("dropout"), Arm("cda", 1.0)], {"rte": 300, "qnli": 600}
    return open_results(
        write_study(tmp_path_factory.mktemp("study"), list(rows), arms, rows=rows).root
    )


@pytest.mark.parametrize("prefix", ["", "gap_"])
@pytest.mark.parametrize("points", [4, 50])
def test_a_sentence_gets_the_answer_of_power_for_its_least_precise_row(results, prefix, points):
    rows = results.table(methods="cda", subsets=["female", "male"])
    needed = results.needed(rows, gap=bool(prefix), points=points)
    hardest = rows.loc[rows[f"{prefix}detectable"].idxmax()]
    assert (needed.task, needed.subset) == (hardest["task"], hardest["subset"])
    assert needed.points == points or needed.points < hardest[f"{prefix}detectable"] <= points
    assert needed.seeds is None or needed.seeds > hardest["seeds"]
    assert needed.seeds or needed.examples > hardest["n"]

    table = results.power(needed.points, tasks=needed.task, methods="cda", subsets=needed.subset)
    asked = table[[f"{prefix}seeds_needed", f"{prefix}examples_needed"]].fillna(0)
    assert asked.iloc[0].tolist() == [needed.seeds or 0, needed.examples or 0]


@pytest.mark.parametrize("gap", [False, True])
def test_the_stored_answers_are_the_computed_ones(results, monkeypatch, gap):
    table = results.table()
    unclear = table[table["gap_verdict" if gap else "verdict"].str.startswith("no clear")]
    rows = [unclear[place : place + 1] for place in range(0, len(unclear), 3)]
    computed = [results.needed(row, gap=gap, points=1 + 1e-12) for row in rows]
    monkeypatch.delattr(power, "seeds_needed")
    stored = [results.needed(row, gap=gap) for row in rows]
    assert any(stored)
    assert [astuple(each)[3:] for each in stored] == [astuple(each)[3:] for each in computed]


def test_an_import_is_asked_for_examples_and_never_for_seeds(tmp_path, cli):
    labels, wrong = np.arange(300) % 2, np.arange(300) % 11 == 0
    rows = {"label": labels, "old": labels ^ wrong, "new": labels ^ np.roll(wrong, 1)}
    pd.DataFrame(rows).to_csv(file := tmp_path / "answers.csv", index=False)
    out = tmp_path / "out"
    cli("import", file, "--prediction", "old", "--prediction", "new", "--out", out)
    needed = open_results(out).needed(open_results(out).table())
    assert needed.examples > 300 and not (needed.seeds or needed.examples_seeds or needed.hold_out)
    said = cli("power", out, "--detect", 1)
    assert str(needed.examples) in said.stdout
    assert not any(word in said.stdout + said.stderr for word in ("seed", "imported", "lexicon"))


def test_rows_with_no_interval_have_no_answer(results):
    assert results.needed(results.table(subsets="all"), gap=True) is None


def test_hold_out_brings_the_examples_asked_for(results, monkeypatch):
    for task, full in zip(results.plan.tasks, (1_100, 1_000_000), strict=True):
        monkeypatch.setattr(task, "train_rows", 1_000)
        monkeypatch.setattr(task, "full_train_rows", full)
    monkeypatch.setattr(results, "provenance", lambda run: {"training": {"max_train_rows": 1_000}})
    table = results.power(2).set_index(["task", "subset"])
    share = {task: table["n"][task, "male"] / table["n"][task, "all"] for task in ("rte", "qnli")}
    alone, pooled = table.loc["qnli", "male"], table.loc["pooled", "male"]
    assert 1 <= alone["hold_out_needed"] * share["qnli"] / alone["examples_needed"] < 1.1
    brought = pooled["hold_out_needed"] * share["qnli"] + 100 * share["rte"]
    assert 1 <= (pooled["n"] + brought) / pooled["examples_needed"] < 1.1
    assert table["hold_out_needed"].isna()["rte", "male"]
