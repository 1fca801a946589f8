"""`table` and the end of `import`, as they fill a terminal."""

import re
from pathlib import Path

import pandas as pd
import pytest

from benchmarks.synthetic import write_study
from debias_impact import Arm, open_results
from debias_impact.cli.summary import WIDTH, _align


@pytest.fixture(scope="module")
def crowded(tmp_path_factory):
    """Many long names, two models and clear losses everywhere."""
    arms = [Arm("dropout", None, f"a_long_setting_{'x' * 30}={value}") for value in "abcde"]
    tasks = ["rte", "qnli", f"tickets {'of a very long name ' * 4}"]
    path = tmp_path_factory.mktemp("crowded")
    return write_study(path, tasks, arms, 2, 400, effect=0.3, models=["o/small", "o/large"]).root


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    arms = [Arm("cda", 0.5), Arm("cda", 1.0), Arm("placebo", 1.0)]
    return write_study(tmp_path_factory.mktemp("plain"), ["rte"], arms, 2, 1_000, effect=0.1).root


def import_two_models(cli, folder, **columns):
    rows = pd.RangeIndex(600)
    answers = {"prod": (rows + (rows % 10 == 0)) % 2, "fair": (rows + (rows % 7 == 0)) % 2}
    pd.DataFrame({"label": rows % 2, **answers, **columns}).to_csv(folder / "in.csv", index=False)
    options = ["--prediction", "prod", "--prediction", "fair", "--out", folder / "out"]
    return cli("import", folder / "in.csv", *options, *["--group", "team"] * ("team" in columns))


def assert_fits_one_screen(done):
    lines = (done.stdout + done.stderr).splitlines()
    assert done.returncode == 0
    assert len(lines) <= 50 and max(map(len, lines)) <= 100


@pytest.mark.parametrize(("options", "heading"), [([], "Cost "), (["--bias"], "Bias ")])
def test_the_summary_starts_with_the_answer_and_fits_a_screen(cli, crowded, options, heading):
    done = cli("table", crowded, *options)
    assert_fits_one_screen(done)
    assert done.stdout.startswith(heading)
    assert "95% interval" in done.stdout
    assert options or "lines of the table left out)" in done.stdout


def test_a_table_that_cannot_fit_stays_wide():
    _, row = _align([{"Method": "A long name", "Task": "Another", "Verdict": "x" * WIDTH}])
    assert row.split() == ["A", "l…me", "An…r", "x" * WIDTH]


@pytest.mark.parametrize("query", [{}, {"against": "placebo", "view": "builtin/substring"}])
def test_the_compact_table_has_the_numbers_of_the_whole_one(cli, plain, query):
    printed = cli("table", plain, *(f"--{name}={value}" for name, value in query.items())).stdout
    rows = open_results(plain).table(**query).query("rate == 1 and method == 'cda'")
    for row in rows.itertuples():
        levels = f"{row.n:,} {row.baseline:.2f} {row.score:.2f}"
        change = f"{row.delta:+.2f} [{row.low:+.2f}, {row.high:+.2f}] {row.verdict}"
        subset = "No listed word" if row.subset == "none" else row.subset.capitalize()
        assert f"CDA {subset} {levels} {change}" in " ".join(printed.split())


@pytest.mark.parametrize("options", [["--full"], ["--task", "rte"], ["--format", "markdown"]])
def test_full_a_filter_and_other_formats_have_every_row(cli, plain, options):
    printed = cli("table", plain, *options).stdout
    assert len(re.findall(r"(cda|placebo) r=", printed)) == len(open_results(plain).table())


def test_two_imported_models_meet_no_word_of_training(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    imported = import_two_models(cli, Path(), team=["a", "b", "c"] * 200)
    assert_fits_one_screen(imported)
    assert re.search(r"Cost +fair loses 4.3 points of accuracy.", imported.stdout)
    assert re.search(
        r"Cannot tell .* about [\d,]+ examples in that", " ".join(imported.stdout.split())
    )
    options = ([], ["--bias"], ["--full"], ["--bias", "--full"])
    for done in [imported, *(cli("table", tmp_path / "out", *some) for some in options)]:
        text = done.stdout + done.stderr
        assert not re.search(r"\b(arms?|seeds?|imported)\b", text), text


def test_a_comma_in_a_tasks_name_makes_no_further_task(cli, tmp_path):
    import_two_models(cli, tmp_path, task=["Reviews, English"] * 300 + ["Tickets"] * 300)
    assert "Pooled over 2 tasks: " in cli("table", tmp_path / "out").stdout
