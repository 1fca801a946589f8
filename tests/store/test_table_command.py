import csv
import io
import json
import subprocess
import sys

import pandas as pd
import pytest

from benchmarks.synthetic import write_study
from debias_impact import Arm

COLUMNS = """task split metric subset method rate setting n seeds baseline score delta low high
gap gap_low gap_high p p_adjusted gap_p gap_p_adjusted detectable verdict"""


def test_csv_and_json_hold_the_same_table_and_caveats_go_to_stderr(cli, study):
    as_json = cli("table", study.folder.root, "--format", "json")
    as_csv = pd.read_csv(io.StringIO(cli("table", study.path, "--format", "csv").stdout))
    rows = json.loads(as_json.stdout)
    assert " ".join(rows[0]).startswith(" ".join(COLUMNS.split()))
    assert rows[0]["gap"] is None and "NaN" not in as_json.stdout
    for frame in (as_csv, pd.DataFrame(rows)):
        assert frame["delta"].tolist() == pytest.approx(
            study.table()["delta"].tolist(), nan_ok=True
        )
    assert "generated" in as_json.stderr


@pytest.mark.parametrize("format", ["text", "latex", "markdown"])
@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--metric", "f1"], "f1"),
        (["--against", "placebo"], "placebo r=1"),
        (["--slopes"], "falls"),
        (["--bias"], "counterfactual"),
        (["--bias", "--against", "placebo"], "counterfactual"),
    ],
)
def test_each_table_in_each_readable_format(cli, study, format, options, expected):
    done = cli(
        "table", study.path, *options, "--task", "mrpc", "--method", "cda", "--format", format
    )
    assert done.returncode == 0
    assert expected in done.stdout and "stsb" not in done.stdout and "nan" not in done.stdout


def test_names_stay_text(cli, tmp_path):
    write_study(tmp_path, ["rte"], [Arm("=1+1"), Arm("a_b & 50%\x1b[2J")], rows=30, effect=0)
    rows = list(csv.DictReader(io.StringIO(cli("table", tmp_path, "--format", "csv").stdout)))
    assert rows[0]["method"] == rows[0]["arm"] == "'=1+1"
    assert any(float(row["low"]) < 0 for row in rows if row["low"])
    assert r"a\_b \& 50\%" in cli("table", tmp_path, "--format", "latex").stdout
    assert "\x1b" not in cli("table", tmp_path).stdout


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--metric", "acuracy"], "Did you mean 'accuracy'"),
        (["--against", "plasebo"], "Did you mean 'placebo'"),
        (["--task", "mnly"], "Did you mean 'mnli'"),
        (["--bias", "--slopes"], "Leave out"),
    ],
)
def test_bad_options_exit_2(cli, study, options, message):
    done = cli("table", study.path, *options)
    assert (done.returncode, done.stdout) == (2, "")
    assert message in done.stderr


def test_reading_a_stored_table_imports_nothing_slow(study):
    script = (
        "import sys, debias_impact; assert 'pandas' not in sys.modules\n"
        "results = debias_impact.open_results(sys.argv[1]); results.table(); results.caveats()\n"
        "assert not {'scipy', 'torch', 'altair'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, study.path], check=True)


def test_a_subset_filter_keeps_the_rows_as_they_are(cli, study):
    done = cli("table", study.path, "--subset", "female", "--format", "json")
    found = [row["p_adjusted"] for row in json.loads(done.stdout)]
    assert found == study.table(subsets=["female"])["p_adjusted"].tolist()
    assert "Did you mean 'female'" in cli("table", study.path, "--subset", "femal").stderr


def test_pooled_rows_explain_their_gap_and_carry_the_caveats_of_their_own_tasks(cli, tmp_path):
    def write(**options):
        tasks, arms = ["rte", "qnli", "stsb"], [Arm("dropout")]
        return write_study(tmp_path, tasks, arms, seeds=2, **options).root

    def notes(folder, task):
        return cli("table", folder, "--task", task).stderr

    unfinished = write(missing=lambda run: run.task == "qnli" and run.seed == 1)
    assert "Incomplete: 6 of 8 runs" in notes(unfinished, "pooled")
    assert "a mean of each task's excess" in notes(write(), "pooled")
    assert "a mean of each task's excess" not in notes(write(), "rte")


def test_a_metric_that_is_not_pooled_does_not_blame_missing_runs_alone(cli, study):
    assert "main metric" in cli("table", study.path, "--task", "pooled", "--metric", "f1").stderr


def test_tables_of_subsets_name_their_word_lists(cli, study):
    for command in (["table"], ["power", "--detect", 1]):
        assert "Subsets: builtin lexicon, whole words." in cli(*command, study.path).stderr


def test_a_finished_study_with_no_sweep_is_not_said_to_lack_runs(cli, study):
    said = cli("table", study.path, "--slopes", "--method", "dropout").stderr
    assert "two or more rates" in said and "status" not in said
