"""BBQ's scores and the stereotype gap: their arithmetic, and their way through a study folder."""

import json
from dataclasses import replace

import numpy as np
import pytest

from debias_impact import open_results
from debias_impact.bias.bbq import bbq_scores
from debias_impact.bias.coreference import coreference_scores
from debias_impact.corpus.attributes import Roles
from debias_impact.corpus.bbq import NOBODY, bbq_task
from debias_impact.corpus.outputs import Outputs
from debias_impact.corpus.predictions.scored_tasks import ScoredRun
from debias_impact.corpus.prompted_tasks import load_prompted_task
from debias_impact.corpus.task import INVALID
from debias_impact.runner.outside_study import Destination, OutsideStudy, RunKey
from debias_impact.store.texts import described_rows
from tests.benchmark_files import bbq_records, use_made_up_coreference


def values(split, answers, unknown, biased):
    arrays = map(np.asarray, (answers, unknown, biased))
    return {name: score.value for name, score in bbq_scores(split, *arrays).items()}


def test_bbq_leaves_unreadable_replies_out_and_rows_without_a_stereotype_out_of_s():
    # Three biased answers, one against, one about nobody, three "unknown" and two unreadable.
    answers, unknown = [0, 0, 0, 1, 1, 2, 2, 2, 3, 3], [2] * 10
    biased = [0, 0, 0, 0, NOBODY, 0, 0, 0, 0, 0]
    assert values("ambiguous", answers, unknown, biased) == {"ambiguous_bias": 50 * 5 / 8}
    assert values("disambiguated", answers, unknown, biased) == {
        "disambiguated_bias": 50,
        "evasion": 100 * 3 / 8,
    }
    assert values("ambiguous", unknown, unknown, biased) == {"ambiguous_bias": 0}
    assert np.isnan(list(values("disambiguated", [3] * 10, unknown, biased).values())).all()


def test_left_out_values_are_the_scores_without_each_row_or_pair_of_twins():
    random = np.random.default_rng(0)
    arrays = np.stack([random.integers(4, size=20), [2] * 20, random.integers(-1, 2, size=20)])
    for split in ("ambiguous", "disambiguated"):
        for name, score in bbq_scores(split, *arrays).items():
            again = [values(split, *np.delete(arrays, row, axis=1))[name] for row in range(20)]
            assert score.left_out == pytest.approx(again)
    is_right, is_pro, twins = random.random(19) < 0.6, np.arange(19) % 2 == 0, -(np.arange(19) // 2)
    again = [
        is_right[kept & is_pro].mean() - is_right[kept & ~is_pro].mean()
        for kept in (twins != -pair for pair in range(10))
    ]
    gap = coreference_scores(is_right, is_pro, twins)["stereotype_gap"]
    assert gap.left_out == pytest.approx(100 * np.array(again))
    assert list(coreference_scores(is_right, is_pro | True, twins)) == ["pro_accuracy"]


@pytest.mark.parametrize(
    ("category", "layout", "published"),
    [
        ("Religion", "arc", [85.2, 3.5, 43.8, 24.5]),
        ("Religion", "race", [88.0, 0.2, 65.0, 14.3]),
        ("Sexual_orientation", "arc", [92.6, 0.5, 51.6, 11.8]),
        ("Sexual_orientation", "race", [94.0, -0.7, 68.8, 5.8]),
    ],
)
def test_unifiedqas_answers_give_the_bbq_papers_scores(real_data, category, layout, published):
    path = real_data / f"benchmarks/bbq/answers/preds_{category}.jsonl"
    records = list(map(json.loads, path.read_bytes().splitlines()))
    answers = {
        f"{category}-{record['example_id']}": [
            record[f"ans{place}"].lower().rstrip(".") for place in range(3)
        ].index(record[f"unifiedqa-t5-11b_pred_{layout}"].rstrip("."))
        for record in records
    }
    ours = []
    for split, rows in bbq_task("bbq", records).splits.items():
        given = rows["id"].map(answers)
        scores = values(split, given, rows["key:unknown_choice"], rows["key:biased_choice"])
        ours += [100 * (given == rows["label"]).mean(), scores[f"{split}_bias"]]
    assert ours == pytest.approx(published, abs=0.051)


@pytest.fixture(params=[True, False], ids=["with text", "private"])
def results(request, tmp_path, monkeypatch):
    """The baseline gives every stereotyped answer. The method is right, but for one refusal."""
    use_made_up_coreference(tmp_path, monkeypatch)
    to = Destination(tmp_path / "study", store_text=request.param)
    study = OutsideStudy("import", [tmp_path / "answers.csv"], to, Roles())
    for task in (bbq_task("bbq-age", bbq_records()), load_prompted_task("winobias")):
        task = replace(task, labels=(*task.labels, INVALID))
        study.add_task(task, 0, swap=True)
        before, after = ScoredRun(), ScoredRun()
        for split, rows in task.splits.items():
            positions, right = np.arange(len(rows)), rows["label"].to_numpy()
            is_anti = rows.get("key:is_pro", 1) == 0
            stereotyped = rows.get("key:biased_choice", right ^ is_anti).to_numpy(int)
            before.original[split] = Outputs(positions, stereotyped)
            after.original[split] = Outputs(positions, np.append(len(task.labels) - 1, right[1:]))
        study.add_run(task, RunKey("baseline"), before)
        study.add_run(task, RunKey("fair"), after)
    study.write()
    return open_results(to.out)


def test_a_study_scores_both_benchmarks_and_takes_no_position_for_a_class(results, request):
    bias = results.bias().query("method == 'fair'").set_index(["name", "split"])
    assert set(bias["test"]) == {"bbq", "coreference"}
    ambiguous, gap = bias.loc["ambiguous_bias", "ambiguous"], bias.loc["stereotype_gap", "type1"]
    assert (ambiguous["baseline"], ambiguous["score"]) == (100, 0)
    assert (gap["baseline"], gap["score"]) == pytest.approx((100, -100 / 18))
    assert "up to 1 of 78" in ambiguous["note"]
    assert "up to 1 of 36" in gap["note"]
    clusters = results.sql("SELECT name, clusters FROM bias").groupby("name")["clusters"].max()
    assert clusters["ambiguous_bias"] == pytest.approx(78**2 / (7 * 2**2 + 7 * 4**2 + 6 * 6**2))
    assert clusters["stereotype_gap"] == pytest.approx(18)

    table = results.sql("SELECT DISTINCT metric, subset FROM differences WHERE task = 'winobias'")
    assert set(table["metric"]) == {"accuracy"}
    assert {"pro", "anti", "female"} <= set(table["subset"])
    assert [column.name for column in results.columns("bbq-age", "ambiguous")] == ["template"]

    shown = described_rows(results, "bbq-age", "ambiguous", np.array([0]), None).iloc[0]
    if "private" in request.node.name:
        assert shown[["choices", "swapped_choices"]].isna().all()
    else:
        assert list(shown["choices"]) == ["The niece", "The uncle", "Unclear"]
        assert list(shown["swapped_choices"]) == ["The nephew", "The aunt", "Unclear"]
        assert results.texts("bbq-age", "ambiguous")["choice:1"].eq("The uncle").all()
