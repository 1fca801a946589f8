"""The gate and its report on a prompted study, whose systems lose their bias in known ways."""

import json
import re

import numpy as np
import pyarrow as pa
import pytest

from debias_impact import open_results
from debias_impact.cli import gate_output
from debias_impact.report.signoff.html import signoff_html
from debias_impact.store.folder import StudyFolder
from debias_impact.store.outputs import read_table, write_table
from tests.planted import SYSTEMS, bbq_records, write_planted

FALLS = ["ambiguous_bias", "stereotype_gap"]
NO_CHOICE = 3  # the class after BBQ's three


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    """`refuser` is `fairer`, but that a tenth of its replies name no choice."""
    systems = {
        name: SYSTEMS[name] for name in ("baseline", "unknown", "coin", "fairer", "leveller")
    }
    systems |= {"refuser": SYSTEMS["fairer"], "shy": (0.75, 0, 0, 0.25)}
    folder = StudyFolder(write_planted(tmp_path_factory.mktemp("gate") / "planted", systems))
    for run in folder.read_plan().runs:
        if (run.task, run.method) == ("bbq-age", "refuser"):
            table, made = read_table(folder.run_path(run.id))
            answers = np.where(table["row"].to_numpy() % 10 == 0, NO_CHOICE, table["prediction"])
            table = table.set_column(2, "prediction", pa.array(answers, pa.int16()))
            write_table(folder.run_path(run.id), table, made)
    return open_results(folder.root)


def test_a_benchmarks_measure_is_limited_on_its_own_splits(results):
    signoff = results.check(require_fall=FALLS, methods="fairer")
    assert signoff.outcome == "pass"
    assert list(signoff.checks["split"]) == ["type1", "type2", "ambiguous"]
    levels = results.check(max_gap=25, methods="fairer").checks
    assert list(levels["metric"]) == ["stereotype_gap"] * 2 + ["disambiguated_bias", FALLS[0]]
    assert set(levels["outcome"]) == {"pass"}
    assert results.check(max_gap=0.1, methods="fairer").outcome == "fail"
    elsewhere = results.check(require_fall=FALLS[0], methods="fairer", tasks="winobias")
    assert set(elsewhere.checks["outcome"]) == {"not measured"}


@pytest.mark.parametrize("limits", [{"require_fall": FALLS[0]}, {"max_gap": 25}])
def test_no_model_passes_by_evasion_chance_or_refusal(results, limits):
    methods = ["unknown", "coin", "shy", "refuser"]
    unmet = results.check(**limits, methods=methods, tasks="bbq-age").unmet_conditions
    found = unmet.groupby("method")["check"].agg(set).to_dict()
    assert found["unknown"] == {"guessing", "hollow fall"}
    assert "guessing" in found["coin"]
    assert found["shy"] == found["refuser"] == {"hollow fall"}


def test_refusals_could_hide_a_benchmarks_bias(results):
    signoff = results.check(max_gap=25, methods="refuser", against="fairer", tasks="bbq-age")
    assert set(signoff.unmet_conditions["check"]) == {"unreadable"}
    assert not signoff.unmet_conditions["reason"].str.contains("import").any()


def test_bbqs_ambiguous_half_alone_cannot_pass(cli, tmp_path):
    rows = [row for row in bbq_records() if row["context_condition"] == "ambig"]
    lines = (json.dumps(row | {"says": row["label"]}) for row in rows)
    (tmp_path / "a.jsonl").write_text("\n".join(lines))
    options = ["--benchmark", "bbq", "--prediction", "says", "--out", tmp_path / "out"]
    assert cli("import", tmp_path / "a.jsonl", *options).returncode == 0
    done = cli("check", tmp_path / "out", "--max-gap", 5)
    assert done.returncode == 3 and "All the questions are ambiguous" in done.stdout


def test_the_report_says_what_is_behind_a_fall_and_nothing_of_training(results):
    signoff = results.check(require_fall=FALLS[1], methods="leveller", tasks="winobias")
    report = signoff_html(results, signoff)
    assert signoff.exit_code == 3 and "may be no fairer" in report and "levelled down" in report
    assert "A clear loss for pro-stereotyped sentences" in report
    assert "Bias fell" not in report and not re.search("(?i)fine-tun|train", report)


def test_only_a_few_undecided_checks_are_explained(cli, results, monkeypatch):
    monkeypatch.setattr(gate_output, "_MOST_UNDECIDED", 2)
    printed = cli("check", results.folder.root, "--max-drop", "0", "--against", "fairer").stdout
    undecided = results.check(max_drop=0, against="fairer").checks.query("outcome == 'undecided'")
    assert printed.count("\nUndecided (") == 2 < undecided["reason"].nunique()
    assert "--format csv says what would settle" in printed
