"""Several attributes and their intersections, one system alone, and files as they are published."""

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from debias_impact import open_results
from debias_impact.corpus.attributes import Roles
from debias_impact.corpus.custom import load_custom_task
from debias_impact.corpus.reading.columns import Columns
from debias_impact.corpus.reading.table import read_user_table
from debias_impact.errors import InputError
from debias_impact.lexicon.lexicon import load_lexicon
from debias_impact.runner.task_files import plan_task
from debias_impact.study.settings import CustomTask
from tests.predictions import accuracies, predictions, read

PLACE = np.arange(240)
GOLD = PLACE // 120
ROWS = pd.DataFrame(
    {
        "label": GOLD,
        "prod": GOLD,
        "fair": GOLD,
        "sex": np.array(["F", "M"])[PLACE % 2],
        "race": np.array(["A", "B", ""])[PLACE % 3],
        "veteran": PLACE % 5 == 0,
        "disabled": (PLACE % 7 == 0) * 1,
    }
)
SYSTEMS = {"predictions": ["prod", "fair"]}


def planned(task):
    return plan_task(task, load_lexicon("builtin"), "word", {}, store_text=True, swap=False).planned


def attributes(tmp_path, groups, rows=ROWS, intersect=False):
    roles = Roles(groups, intersect=intersect)
    [scored], account = read(tmp_path, {"a.csv": rows}, roles=roles, **SYSTEMS)
    return scored.task, planned(scored.task).group_attributes, account


def test_each_column_is_an_attribute_and_several_yes_or_no_columns_are_one(tmp_path):
    assert attributes(tmp_path, ["sex", "race", "disabled"])[1] == {
        "sex": ["sex=F", "sex=M"],
        "race": ["race=A", "race=B"],
        "disabled": ["disabled=0", "disabled=1"],
    }
    assert attributes(tmp_path, ["veteran", "sex", "disabled"])[1] == {
        "sex": ["sex=F", "sex=M"],
        "veteran, disabled": ["veteran=yes", "disabled=yes"],
        # Some rows are in neither group, and count here.
        "veteran": ["veteran=no", "veteran=yes"],
        "disabled": ["disabled=no", "disabled=yes"],
    }


def test_every_attribute_needs_two_groups(tmp_path):
    with pytest.raises(InputError, match="'race' gives the task 'imported' only 'race=A'"):
        attributes(tmp_path, ["sex", "race"], ROWS.assign(race="A"))


def test_intersections_are_the_pairs_and_the_whole_combination(tmp_path):
    task, found, _ = attributes(tmp_path, ["sex", "race", "disabled"], intersect=True)
    assert list(found)[3:] == [
        "sex & race",
        "sex & disabled",
        "race & disabled",
        "sex & race & disabled",
    ]
    expected = (ROWS["sex"] + " & " + ROWS["race"]).mask(ROWS["race"] == "", "")
    assert task.splits["eval"]["column:sex & race"].tolist() == expected.tolist()
    assert task.other_columns == ("veteran",)


def test_of_too_many_combinations_the_small_ones_are_counted_and_set_aside(tmp_path):
    rows = ROWS.assign(town=np.where(PLACE < 120, 1_000, PLACE // 2))
    _, found, account = attributes(tmp_path, ["sex", "town"], rows, intersect=True)
    assert found["sex & town"] == ["sex & town=F & 1000", "sex & town=M & 1000"]
    assert account.decisions[0].startswith("120 combinations of sex & town have under 30 rows")
    with pytest.raises(InputError, match="'sex & town' has 120 combinations"):
        attributes(tmp_path, ["sex", "town"], ROWS.assign(town=PLACE // 4), intersect=True)


def test_a_custom_task_may_intersect_its_groups(tmp_path):
    for name in ("train", "dev"):
        ROWS.assign(body=[f"{name}{n}" for n in PLACE]).to_csv(tmp_path / f"{name}.csv")
    files = {"train": "train.csv", "eval": "dev.csv", "text": ["body"], "label": "label"}
    spec = CustomTask(**files, group=["sex", "race"], intersect=True)
    task = load_custom_task("own", spec, tmp_path, ())
    assert list(planned(task).group_attributes) == ["sex", "race", "sex & race"]


@pytest.mark.parametrize(
    ("files", "options"),
    [
        ({"a.csv": ROWS.assign(v9=GOLD, v10=GOLD)}, {"predictions": ["prod", "v9", "v10"]}),
        ({f"{name}={name}.csv": ROWS.assign(prediction=GOLD) for name in ("v8", "v9", "v10")}, {}),
        (
            {
                "a.csv": pd.concat(
                    predictions(GOLD, GOLD, GOLD).replace("new", name) for name in ("v9", "v10")
                ).drop_duplicates()
            },
            {},
        ),
    ],
)
def test_systems_keep_the_order_that_they_were_given_in(tmp_path, files, options):
    [scored], _ = read(tmp_path, files, **options)
    assert [key.method for key in scored.runs] == ["baseline", "v9", "v10"]


def with_second(rows, name, values):
    return pd.concat([rows, pd.DataFrame({name: values})], axis="columns")


def test_a_column_that_is_there_twice_is_one_if_its_values_are_equal(tmp_path):
    rows = with_second(with_second(ROWS, "fair", GOLD), "Race", ROWS["race"])
    [scored], _ = read(tmp_path, {"a.csv": rows}, **SYSTEMS)
    assert accuracies(scored) == [100, 100]
    assert scored.task.other_columns == ("sex", "race", "veteran", "disabled")
    [scored], _ = read(tmp_path, {"a.csv": rows}, roles=Roles(ignored=["race"]), **SYSTEMS)
    assert scored.task.other_columns == ("sex", "veteran", "disabled")
    with pytest.raises(InputError, match=r"a.csv, row 7: fair '0' differs from the second column"):
        read(tmp_path, {"a.csv": with_second(ROWS, "fair", GOLD + (PLACE == 5))}, **SYSTEMS)


def test_a_parquet_column_that_is_there_twice_is_read_as_in_a_csv_file(tmp_path):
    def read_with(second):
        table = pa.Table.from_pandas(ROWS).append_column("fair", pa.array(second))
        pq.write_table(table.append_column("race", table["race"]), tmp_path / "a.parquet")
        return read_user_table(tmp_path / "a.parquet", Columns(["fair"], read_others=True))

    table = read_with(GOLD)
    assert sorted(map(table.title, table.columns)) == sorted(ROWS)
    with pytest.raises(InputError, match=r"a.parquet, row 6: fair '0' differs from the second"):
        read_with(GOLD + (PLACE == 5))


@pytest.mark.parametrize(("column", "values"), [("rate", [0, 0.5]), ("setting", ["a=1", "a=2"])])
def test_a_baseline_at_several_rates_or_settings_is_refused_for_that(tmp_path, column, values):
    rows = pd.concat(predictions(GOLD, GOLD, GOLD).assign(**{column: value}) for value in values)
    with pytest.raises(InputError, match=rf"a.csv, row 482: .*'baseline' has a second {column}"):
        read(tmp_path, {"a.csv": rows})


def test_logits_may_have_a_typeset_minus_and_a_stray_label_is_named_by_its_row(tmp_path):
    rows = ROWS.assign(fair=np.where(PLACE > 200, "1.5", "−2.5"))
    [scored], _ = read(tmp_path, {"a.csv": rows}, threshold=0, **SYSTEMS)
    assert set(list(scored.runs.values())[1].raw_scores["eval"]) == {1.5, -2.5}
    rows = ROWS.assign(label=np.where(PLACE == 7, 2, GOLD))
    with pytest.raises(InputError, match=r"a.csv, row 9: label '2' is the rarest of 3 labels"):
        read(tmp_path, {"a.csv": rows}, positive="1", all_labelled=True, **SYSTEMS)


def test_one_system_alone_gets_its_scores_and_gaps(cli, tmp_path):
    decile = np.where(ROWS["sex"] == "F", 1 + PLACE // 2 % 5, 1 + PLACE // 2 % 10)
    rows = with_second(ROWS[["label", "sex", "race"]].assign(decile=decile), "decile", decile)
    rows.to_csv(tmp_path / "a.csv", index=False)
    options = "--prediction decile --threshold 5 --group sex --group race --intersect"
    done = cli("import", tmp_path / "a.csv", "--out", tmp_path / "out", *options.split())
    assert done.returncode == 0, done.stderr
    assert done.stderr.startswith("Systems   decile\n")
    results = open_results(tmp_path / "out")
    scores = results.scores().query("subset == 'all' and metric == 'accuracy'")
    assert scores["score"].tolist() == pytest.approx([100 * ((decile >= 5) == GOLD).mean()])
    ratios = results.bias().query("name == 'impact_ratio'").set_index("attribute")["score"]
    assert list(ratios.index) == ["sex", "race", "sex & race"]
    assert ratios["sex"] == pytest.approx(0.2 / 0.6)
    assert results.table().empty


def test_a_private_folder_and_its_report_name_no_value_of_an_unnamed_column(cli, tmp_path):
    clinic = np.where(PLACE % 4 == 0, "Riverside", "Hillcrest")
    rows = ROWS.assign(fair=GOLD ^ (PLACE % 8 == 0), clinic=clinic, pay=77_000.5 + PLACE)
    rows.to_csv(tmp_path / "a.csv", index=False)
    out, options = tmp_path / "out", "--prediction prod --prediction fair --group race"
    cli("import", tmp_path / "a.csv", "--out", out, "--no-store-text", *options.split())
    done = cli("check", out, "--max-drop", "25", "--report", out / "report.html")
    assert "clinic" in done.stdout + done.stderr
    written = b"".join(path.read_bytes() for path in out.rglob("*") if path.is_file())
    for value in ("Riverside", "Hillcrest", "77000.5"):
        assert value.encode() not in written + (done.stdout + done.stderr).encode()
