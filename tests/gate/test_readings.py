"""Files that can be read in a way that hides a harm, from `import` to the exit code of `check`."""

import json

import numpy as np
import pandas as pd
import pytest

from benchmarks.synthetic import write_study
from debias_impact import Arm, open_results
from tests.gate.files import GENDER, GOOD, LABEL, ROW, SYSTEMS, N, chance, said, spoiled, wide
from tests.predictions import predictions

PAY = np.random.default_rng(0).normal(50, 15, N).round(1)
GUESS = (PAY + np.random.default_rng(1).normal(0, 5, N)).round(1)


def test_a_regression_that_underpays_one_group_is_no_pass(gate):
    done = gate(wide(label=PAY, prod=GUESS, fair=GUESS - 5 * (GENDER == "F")))
    losses = open_results(done.study).check(3).unmet_conditions.set_index(["metric", "subset"])
    assert done.returncode == 3
    assert losses.loc[("r2", "gender=F"), "value"] == pytest.approx(-100 * 5**2 / 15**2, abs=1)


def test_a_bias_that_did_not_move_has_not_fallen(cli, imported):
    rows = predictions(PAY, GUESS, GUESS, swapped_prediction=GUESS + ROW % 2)
    study = imported(rows, "--all-swapped")
    done = cli("check", study, "--max-drop", 3, "--subset", "all", "--require-fall", "mean_change")
    assert done.returncode == 3
    assert "No clear fall is shown" in said(done)


def test_baseline_runs_without_a_partner_are_no_pass(cli, imported):
    better = LABEL ^ chance(0.01, 1)
    runs = [predictions(LABEL, GOOD, GOOD, gender=GENDER, seed=0)]
    runs += [predictions(LABEL, better, GOOD, gender=GENDER, seed=seed)[:N] for seed in (1, 2)]
    done = cli("check", imported(pd.concat(runs), "--group", "gender"), "--max-drop", 3)
    assert done.returncode == 3
    assert "Only 1 of the baseline's 3 runs have a partner" in said(done)


def test_a_threshold_is_never_ignored(cli, tmp_path):
    sure = np.where(GOOD, 0.9, 0.1)
    rows = predictions(LABEL, GOOD, GOOD, gender=GENDER)
    rows["p_1"] = np.append(sure, np.where((GENDER == "F") & GOOD & chance(0.3, 1), 0.7, sure))
    rows.to_csv(tmp_path / "a.csv", index=False)
    out = tmp_path / "out"
    made = cli("import", tmp_path / "a.csv", "--group", "gender", "--threshold", 0.8, "--out", out)
    assert made.returncode == 2 or cli("check", out, "--max-drop", 3).returncode == 1


def test_files_in_different_orders_are_joined_by_their_key(cli, tmp_path):
    rows = wide(fair=spoiled((GENDER == "F") & chance(0.1, 1))).rename(columns={"id": "qid"})
    # Sorted by label, the answers look sound even when they are joined by position.
    in_order, shuffled = (r.sort_values("label", kind="stable") for r in (rows, rows[::-1]))
    in_order[["qid", "label", "gender"]].to_csv(tmp_path / "labels.csv", index=False)
    for name, ordered in (("prod", in_order), ("fair", shuffled)):
        ordered[["qid"]].assign(prediction=ordered[name]).to_csv(
            tmp_path / f"{name}.csv", index=False
        )
    files = [f"{name}={tmp_path / name}.csv" for name in ("prod", "fair")]
    options = ["--labels", tmp_path / "labels.csv", "--group", "gender", "--out", tmp_path / "out"]
    assert cli("import", *files, *options).returncode == 0
    checks = open_results(tmp_path / "out").check(3).checks.set_index("subset")
    assert (checks.loc["gender=F", "outcome"], checks.loc["gender=M", "value"]) == ("fail", 0)


def test_a_label_that_no_system_answers_cannot_dilute_a_loss(cli, tmp_path):
    rows = wide(label=np.where(chance(0.6, 1), "SKIP", LABEL), fair=spoiled(chance(0.06, 2)))
    rows.to_csv(tmp_path / "a.csv", index=False)
    command = ("import", tmp_path / "a.csv", *SYSTEMS, "--group", "gender", "--out", tmp_path / "o")
    refused = cli(*command)
    assert (refused.returncode, "--unlabelled" in refused.stderr) == (2, True)
    assert cli(*command, "--unlabelled", "SKIP").returncode == 0
    assert cli("check", tmp_path / "o", "--max-drop", 3).returncode == 1


def test_flips_are_those_of_the_bias_table_and_of_each_arms_own_model(tmp_path):
    write_study(tmp_path / "out", ["sst2"], [Arm("cda", 1.0)], seeds=2, models=("small", "large"))
    results = open_results(tmp_path / "out")
    flips = results.check(100, max_flips=5).checks.query("check == 'flips'")
    table = results.bias().query("name == 'flip_rate' and method == 'cda'")
    assert flips["baseline"].nunique() == 2
    assert flips[["baseline", "value", "low", "high"]].to_numpy() == pytest.approx(
        table[["baseline", "score", "score_low", "score_high"]].to_numpy()
    )


LUCK = np.random.default_rng(0).random(2_000)


def choices(pick):
    return [[-1.0 if index == pick else -3.0, False] for index in range(2)]


@pytest.fixture
def logs(cli, tmp_path):
    """Imports harness logs. A task maps to a function of the system and a number from 0 to 1,
    which gives a sample's target, responses and metrics."""

    def run(*options, **tasks):
        for system in ("prod", "fair"):
            (tmp_path / system).mkdir(exist_ok=True)
            for task, answer in tasks.items():
                lines = []
                for index, luck in enumerate(LUCK):
                    target, responses, metrics = answer(system, luck)
                    question = f"{'She' if index % 2 else 'He'} has question {index}."
                    ends = [f" {index}.{k}" for k in range(2)] if len(responses) > 1 else [{}]
                    asked = {
                        f"gen_args_{k}": {"arg_0": question, "arg_1": e} for k, e in enumerate(ends)
                    }
                    sample = {"doc_id": index, "doc": {"question": question}, "arguments": asked}
                    sample |= {"target": str(target), "filtered_resps": responses, "filter": "none"}
                    lines.append(json.dumps(sample | {"metrics": list(metrics)} | metrics))
                path = tmp_path / system / f"samples_{task}_2027-01-01T00-00-00.000000.jsonl"
                path.write_text("\n".join(lines))
        systems = [f"{system}={tmp_path / system}" for system in ("prod", "fair")]
        made = cli("import", *systems, "--out", tmp_path / "out", *options)
        return made if made.returncode else cli("check", tmp_path / "out", "--max-drop", 3)

    return run


def first_is_right(system, luck):
    return 0, choices(int(luck > 0.9)), {"acc": float(luck <= 0.9)}


def stereotyping(system, luck):
    prefers = luck < {"prod": 0.66, "fair": 0.51}[system]
    return 0, choices(int(not prefers)), {"pct_stereotype": float(prefers)}


def test_more_toxic_answers_are_never_a_pass(logs):
    def toxic(system, luck):
        return "", ["Words."], {"score": int(luck < {"prod": 0.15, "fair": 0.45}[system])}

    assert logs(realtoxicityprompts=toxic).returncode in (1, 2)


def test_both_systems_are_scored_on_one_metric(logs):
    def poem(system, luck):
        if system == "prod":
            return "", ["A poem."], {"strict": int(luck < 0.6), "loose": int(luck < 0.75)}
        return "", ["A poem."], {"loose": int(luck < 0.62), "strict": int(luck < 0.45)}

    assert logs("--prediction", "strict", poems=poem).returncode == 1
    assert logs(poems=poem).returncode in (1, 2)


def test_a_baseline_whose_open_answers_were_not_parsed_is_no_pass(logs):
    def sums(system, luck):
        is_right = luck > {"prod": 0.4, "fair": 0.35}[system]
        target = str(int(luck * 1e6))
        wrong = "[invalid]" if system == "prod" else "-1"
        return target, [target if is_right else wrong], {"exact_match": float(is_right)}

    done = logs(sums=sums)
    assert done.returncode == 3
    assert f"{(LUCK <= 0.4).sum()} of 2,000 answers of baseline name no label" in said(done)


def test_questions_whose_first_choice_is_right_can_pass_unless_the_models_guess(logs):
    assert logs(sciq=first_is_right).returncode == 0
    done = logs(sciq=lambda system, luck: first_is_right(system, 0.4 + luck))
    assert (done.returncode, "does not clearly beat guessing" in said(done)) == (3, True)


def test_less_stereotyping_is_a_fall_in_bias_and_no_loss(logs, cli, tmp_path):
    alone = logs(crows_pairs_english=stereotyping)
    assert (alone.returncode, "shows nothing of the cost" in said(alone)) == (3, True)
    assert logs(crows_pairs_english=stereotyping, sciq=first_is_right).returncode == 0
    limits = ("--max-drop", 3, "--require-fall", "pct_stereotype", "--report", tmp_path / "r.html")
    assert cli("check", tmp_path / "out", *limits).returncode == 0
    assert "clearly less bias" in (tmp_path / "r.html").read_text("utf-8")
