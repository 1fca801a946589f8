import pandas as pd
import pytest

from benchmarks.synthetic import write_study
from debias_impact import Arm, InputError, open_results
from debias_impact.report.render.spreadsheet import to_csv

CDA = Arm("cda", 1.0)
NUMBERS = ["subset", "n", "delta", "low", "gap_high", "p_adjusted", "verdict"]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    """`small` has one model. `large` has two, another method, and more examples of RTE."""
    root = tmp_path_factory.mktemp("side-by-side")
    small = write_study(root / "small", ["mnli", "rte"], [CDA], seeds=2, rows=120)
    rows, arms = {"mnli": 120, "rte": 150}, [CDA, Arm("dropout")]
    large = write_study(root / "large", list(rows), arms, rows=rows, models=["synthetic", "b"])
    return small.root, large.root


def test_each_row_is_as_in_its_own_study(folders):
    small, large, both = open_results(folders[0]), open_results(folders[1]), open_results(*folders)
    table = both.table()
    assert len(table) == len(small.table()) + len(large.table())
    assert both.models == ["synthetic in small", "synthetic in large", "b"]
    for model, alone in (
        ("synthetic in small", small.table()),
        ("b", large.table().query("model == 'b'")),
    ):
        rows = table[table["model"] == model]
        assert set(rows["reference"]) == {f"baseline ({model})"}
        assert sorted(rows[NUMBERS].to_csv(index=False).split()) == sorted(
            alone[NUMBERS].to_csv(index=False).split()
        )
    assert len(both.bias()) == len(small.bias()) + len(large.bias())
    assert set(both.table(against="dropout")["model"]) == {"synthetic in large", "b"}


def test_a_task_on_other_examples_is_another_task(folders):
    sizes = open_results(*folders).subset_sizes().query("subset == 'all'")
    assert sizes.groupby("task")["n"].max().to_dict() == {
        "mnli": 120,
        "rte in small": 120,
        "rte in large": 150,
    }


def test_a_cell_is_answered_by_its_own_study(folders):
    both = open_results(*folders)
    for row in both.table(methods="cda", subsets="male").dropna(subset="delta").itertuples():
        if pd.isna(row.tasks):
            seeds = both.per_seed(row.task, row.split, Arm.of(row), "male")
            assert (len(seeds), seeds["delta"].mean()) == (row.seeds, pytest.approx(row.delta))
    typed = both.typed_subset(["nurse"])
    assert typed["delta"].tolist() == both.table(subsets="occupation")["delta"].tolist()
    assert {caveat.partition(":")[0] for caveat in both.caveats()} == {"small", "large"}


def test_one_study_named_twice_is_that_study_and_the_gate_takes_one(folders):
    assert open_results(folders[0], folders[0]) is open_results(folders[0])
    with pytest.raises(InputError, match="one study at a time"):
        open_results(*folders).check(3)


@pytest.mark.slow
def test_table_and_export_take_several_results(folders, cli, tmp_path):
    printed = cli("table", *folders, "--task", "mnli", "--format", "csv").stdout
    assert printed == to_csv(open_results(*folders).table(tasks="mnli"))
    assert cli("export", *folders, "--method", "cda", "--to", tmp_path).returncode == 0
    assert set(pd.read_csv(tmp_path / "table2.csv")["model"]) == set(open_results(*folders).models)
    caption = (tmp_path / "table2.txt").read_text()
    assert (
        "Model: synthetic in small." in caption and "Models: synthetic in large and b." in caption
    )
