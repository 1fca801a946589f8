"""Examples that belong together, from the stored files to the tables: clusters, tasks that hold
the same examples, and held-out rows."""

from itertools import product

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from debias_impact import open_results
from debias_impact.corpus.task import HELD_OUT, Task
from debias_impact.files import digest
from debias_impact.lexicon.lexicon import load_lexicon
from debias_impact.runner.task_files import plan_task
from debias_impact.store.examples import write_examples
from debias_impact.store.folder import StudyFolder
from debias_impact.store.outputs import outputs_table, write_table
from debias_impact.store.plan import Plan, PlannedRun

N = 300
BOUNDS = ["n", "delta", "low", "high"]


def answered(seed, n=N, **columns):
    """Rows with the answers of the baseline and of a method that breaks some."""
    random = np.random.default_rng(seed)
    label = random.integers(0, 2, n)
    baseline = label ^ (random.random(n) < 0.1)
    rows = {"id": list(map(str, range(n))), "label": label, "baseline": baseline}
    rows |= {"new": baseline ^ (random.random(n) < 0.1), "column:sex": ["F", "M"] * (n // 2)}
    return pd.DataFrame(rows | columns)


@pytest.fixture
def study_of(tmp_path):
    """Opens a study of {task: rows, or {split: rows}}. Options are those of every `Task`."""

    def write(tasks, source="import", store_text=True, **options):
        folder = StudyFolder(tmp_path / str(len(list(tmp_path.iterdir()))))
        planned, runs = [], []
        for name, rows in tasks.items():
            splits = rows if isinstance(rows, dict) else {"dev": rows}
            train = splits["dev"] if source == "training" else None
            shape = ("classification", ("no", "yes"), ("accuracy",), splits, train)
            task = Task(name, *shape, group_columns=("sex",), **options)
            lexicon = load_lexicon("builtin")
            files = plan_task(task, lexicon, "word", {}, store_text=store_text, swap=False)
            write_examples(folder, files.tables)
            planned.append(files.planned)
            for method in ("baseline", "new"):
                runs.append(PlannedRun(id=digest(name, method), task=name, method=method, seed=0))
                parts = [
                    outputs_table(split, np.arange(len(own)), own[method].to_numpy())
                    for split, own in splits.items()
                ]
                write_table(folder.run_path(runs[-1].id), pa.concat_tables(parts))
        about = {"name": "t", "source": source, "lexicon": "builtin", "views": files.views}
        folder.write_plan(Plan(**about, tasks=planned, runs=runs))
        return open_results(folder.root)

    return write


def row(table, task, **place):
    chosen = table[table["task"] == task]
    for column, value in place.items():
        chosen = chosen[chosen[column] == value]
    return chosen.iloc[-1]


def test_eight_copies_of_a_task_say_what_one_says(study_of):
    rows = answered(0)
    copies = {
        f"wording {k}": rows.sample(frac=1, random_state=k, ignore_index=True) for k in range(8)
    }
    table = study_of(copies).table()
    for combined, subset in product(["pooled", "average"], ["all", "sex=F"]):
        one, together = (row(table, task, subset=subset) for task in ("wording 0", combined))
        assert together[BOUNDS].tolist() == pytest.approx(one[BOUNDS].tolist(), rel=1e-5)
        assert together["gap_low"] == pytest.approx(one["gap_low"], rel=2e-3, nan_ok=True)


def test_copies_do_not_narrow_a_pooled_gap_between_groups(study_of):
    bias = study_of({name: answered(0) for name in "abcd"}).bias()
    one, pooled = (row(bias, task, name="error_rate") for task in ("a", "pooled"))
    assert pooled[BOUNDS].tolist() == pytest.approx(one[BOUNDS].tolist(), rel=1e-5)


def test_the_same_texts_under_other_ids_and_labels_count_once(study_of):
    texts = [f"Ticket {number}." for number in range(N)]
    first, second = answered(0, text=texts), answered(1, text=texts, id=texts)
    assert row(study_of({"a": first, "b": second}).table(), "pooled", subset="all")["n"] == N


def test_a_typed_subset_counts_shared_examples_once_too(study_of):
    rows = answered(0, text=[f"{'Nurse' if k % 2 else 'Ticket'} {k}." for k in range(N)])
    table = study_of({"a": rows, "b": rows}).typed_subset(["nurse"])
    assert row(table, "pooled")[BOUNDS].tolist() == pytest.approx(row(table, "a")[BOUNDS].tolist())


def test_unrelated_tasks_with_the_same_row_numbers_add_up(study_of):
    table = study_of({name: answered(seed) for seed, name in enumerate("abcd")}).table()
    one, pooled = (row(table, task, subset="all") for task in ("a", "pooled"))
    assert pooled["n"] == 4 * N
    assert (pooled["high"] - pooled["low"]) / (one["high"] - one["low"]) == pytest.approx(0.5, 0.15)


def templated(seed):
    """Thirty templates, of which the method breaks the first six."""
    rows = answered(seed, 1200, **{"column:template": [f"t{k // 40:02d}" for k in range(1200)]})
    return rows.assign(
        new=rows["baseline"].to_numpy() ^ (rows.index < 240), id=f"{seed}-" + rows["id"]
    )


def test_a_cluster_column_widens_changes_and_gaps_and_is_shared_between_tasks(study_of):
    tasks = {"a": templated(0), "b": templated(1)}
    by_rows, clustered = study_of(tasks), study_of(tasks, cluster_column="template")
    plain, wide = (row(r.table(detail=True), "a", subset="all") for r in (by_rows, clustered))
    assert wide["delta"] == plain["delta"] and np.isnan(plain["clusters"])
    assert wide["clusters"] == 30 and wide["high"] - wide["low"] > 4 * (
        plain["high"] - plain["low"]
    )
    pooled = row(clustered.table(detail=True), "pooled", subset="all")
    assert (pooled["n"], pooled["clusters"]) == (2400, 30)
    assert pooled["high"] - pooled["low"] > 0.9 * (wide["high"] - wide["low"])
    assert row(clustered.bias(detail=True), "a", name="equalized_odds")["clusters"] == 30
    detectable = [
        r.power(1, tasks="a", subsets="all")["detectable"][0] for r in (by_rows, clustered)
    ]
    assert detectable[1] > 4 * detectable[0]


@pytest.mark.parametrize(
    ("count", "store_text", "has_values"),
    [(100, True, True), (101, True, False), (5, False, False)],
)
def test_values_that_could_identify_someone_are_not_stored(study_of, count, store_text, has_values):
    users = [f"user-{k % count:03d}" for k in range(N)]
    rows = answered(0, **{"column:user": users})
    results = study_of({"a": rows}, store_text=store_text, other_columns=("user",))
    sex, user = results.columns("a", "dev")
    assert (sex.role, user.role) == ("group", "other")
    assert user.codes.tolist() == [k % count for k in range(N)]
    assert user.values == (sorted(set(users)) if has_values else None)
    assert ("user-003" in results.folder.plan_path.read_text()) == has_values


def test_held_out_rows_join_their_tasks_dev_set(study_of):
    both = {"dev": answered(0), HELD_OUT: answered(1, 900)}
    results = study_of({"a": both, "b": answered(2, 400)}, source="training")
    table = results.table(subsets="all")
    dev, held_out, other = table["delta"][:3]
    assert results.main_split("a") == "dev"
    pooled, average = (row(table, task) for task in ("pooled", "average"))
    assert (pooled["n"], pooled["tasks"]) == (1600, "a, b")
    assert pooled["delta"] == pytest.approx((300 * dev + 900 * held_out + 400 * other) / 1600)
    assert average["delta"] == pytest.approx(((dev + 3 * held_out) / 4 + other) / 2)


def test_a_logged_bias_measure_is_no_task_score(study_of):
    chance = np.linspace(0, 1, 1000)
    shares = {"label": 1, "baseline": (chance < 0.66) * 1, "new": (chance < 0.51) * 1}
    results = study_of({"crows": answered(0, 1000, **shares)}, bias_measure="pct_stereotype")
    assert results.table().empty
    found = results.bias().query("method == 'new'")
    assert found[["name", "ideal", "verdict"]].to_numpy().tolist() == [
        ["pct_stereotype", 50, "bias fell"]
    ]
    assert found["removed"].item() == pytest.approx(15)


def test_a_comma_in_a_tasks_name_does_not_make_two(study_of):
    results = study_of({"Reviews, English": answered(0), "Tickets": answered(1)})
    assert row(results.table(detail=True), "pooled")["task_names"] == (
        "Reviews, English",
        "Tickets",
    )
