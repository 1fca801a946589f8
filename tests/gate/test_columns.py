"""Clusters, and the columns that nobody named."""

import numpy as np
import pytest

from debias_impact import open_results
from debias_impact.evaluation.gate.search import moving_together
from debias_impact.store.attributes import Column
from tests.gate.files import GENDER, GOOD, LABEL, ROW, N, chance, said, spoiled, wide

TEMPLATE = ROW // 120
IS_SPOUSE = chance(0.05, 1)
ROLE = np.where(IS_SPOUSE, "spouse", np.where(chance(0.4, 2), "child", "other"))
SPOUSES_LOSE = spoiled(IS_SPOUSE & chance(0.2, 3))


def unmet(done, **options):
    return open_results(done.study).check(3, **options).unmet_conditions.set_index("check")


def test_templates_that_move_together_are_no_pass_with_or_without_cluster(gate):
    rows = wide(
        template=TEMPLATE,
        prod=spoiled(TEMPLATE >= 94, LABEL),
        fair=spoiled(TEMPLATE < 7, LABEL),
    )
    unnamed = gate(rows)
    assert unnamed.returncode == 3
    assert "--cluster template" in unmet(unnamed).loc["clusters", "reason"]
    named = gate(rows, "--group gender --cluster template")
    signoff = open_results(named.study).check(3)
    whole = signoff.checks.iloc[0]
    assert (named.returncode, whole["outcome"]) == (3, "undecided")
    assert signoff.unmet_conditions.empty
    # By template the change is +100 six times, -100 seven times, and else 0.
    error = np.std([100] * 6 + [-100] * 7 + [0] * 87, ddof=1) / 10
    assert whole["high"] - whole["value"] == pytest.approx(1.984 * error, abs=0.01)


def test_rows_that_move_together_stop_a_pass_only_if_that_changes_the_outcome(gate):
    # Half of the templates gain, and none loses.
    rows = wide(template=TEMPLATE, fair=np.where(TEMPLATE % 2, LABEL, GOOD))
    assert gate(rows).returncode == 0


def test_errors_that_come_in_clusters_widen_a_gap_though_no_answer_changed(gate):
    answers = spoiled(TEMPLATE % 10 == 0, LABEL)
    gender = np.where(TEMPLATE // 10 % 2, "F", "M")
    rows = wide(template=TEMPLATE, prod=answers, fair=answers, gender=gender)
    assert gate(rows).returncode == 0
    done = gate(rows, limits="--max-gap 5")
    assert (done.returncode, list(unmet(done, max_gap=5).index)) == (3, ["clusters"])


@pytest.mark.parametrize(
    ("cluster", "code"),
    [(ROW % 25, 0), (ROW % 19, 3), (np.where(ROW < N / 2, 0, ROW % 500), 3)],
    ids=["25 even", "19 even", "one holds half"],
)
def test_no_pass_on_fewer_than_twenty_effective_clusters(gate, cluster, code):
    done = gate(wide(site=cluster), "--group gender --cluster site")
    assert done.returncode == code
    assert ("effective clusters, and a pass needs 20" in done.said) == bool(code)


def test_a_loss_in_a_column_that_nobody_named_is_no_pass(gate):
    rows = wide(role=ROLE, fair=SPOUSES_LOSE)
    done = gate(rows)
    loss = unmet(done).loc["column loss"]
    assert done.returncode == 3
    assert (loss["subset"], loss["n"]) == ("role=spouse", IS_SPOUSE.sum())
    assert loss["score"] == pytest.approx(100 * (SPOUSES_LOSE == LABEL)[IS_SPOUSE].mean())
    assert "--subset-column role" in done.said
    assert gate(rows, "", "--subset all").returncode == 3


def test_the_options_that_the_reason_names_settle_it(gate):
    rows = wide(role=ROLE, fair=SPOUSES_LOSE)
    assert gate(rows, "--group gender --subset-column role").returncode == 1
    assert gate(rows, "--group gender --ignore-column role").returncode == 0


def test_a_class_that_loses_within_a_value_is_found_and_can_be_accepted(gate):
    # Spouses are told "no" more often, which leaves their accuracy as it was.
    prod = spoiled(IS_SPOUSE & (LABEL == 0) & chance(0.3, 4))
    fair = spoiled(IS_SPOUSE & (LABEL == 1) & chance(0.3, 4))
    rows = wide(role=ROLE, prod=prod, fair=fair)
    loss = unmet(gate(rows)).loc["column loss"]
    assert (loss["metric"], loss["subset"]) == ("recall:1", "role=spouse")
    assert gate(rows, limits="--accept-loss recall:1").returncode == 0


@pytest.mark.parametrize("roles", ["--group gender", "--group gender --subset-column region"])
def test_a_loss_on_a_pair_of_values_is_no_pass_though_neither_value_shows_it(gate, roles):
    region, plan = ROW % 6, ROW // 6 % 6
    rows = wide(
        region=region, plan=plan, fair=spoiled((region == 2) & (plan == 4) & (ROW % 7 == 0))
    )
    done = gate(rows, roles)
    found = unmet(done)
    assert done.returncode == 3
    assert found.loc["column loss", "subset"] in ("region & plan=2 & 4", "plan & region=4 & 2")
    assert gate(rows, "--group gender --ignore-column plan").returncode == 0


def test_a_loss_among_rows_that_subset_left_out_does_not_count(gate):
    rows = wide(role=ROLE, fair=spoiled(IS_SPOUSE & (GENDER == "F") & chance(0.3, 3)))
    assert gate(rows).returncode == 3
    assert gate(rows, limits="--subset gender=M").returncode == 0


def test_a_private_folder_names_a_value_by_an_id(gate, cli, tmp_path):
    done = gate(wide(role=ROLE, fair=SPOUSES_LOSE), "--group gender --no-store-text")
    done = cli("check", done.study, "--max-drop", 3, "--report", tmp_path / "report.html")
    assert done.returncode == 3
    for output in (said(done), (tmp_path / "report.html").read_text("utf-8")):
        assert f"role=(as in id {IS_SPOUSE.argmax()})" in output
        assert "spouse" not in output


def test_the_test_of_moving_together_seldom_fires_on_independent_rows():
    random = np.random.default_rng(0)

    def fires(effect, clusters=None, coarseness=1):
        codes = (random.random(3_000) ** 2 * 60).astype(int)
        rates = 0.1 + effect * random.uniform(-1, 1, 60)
        signal = (random.random(3_000) < rates[codes]) - 1.0 * (random.random(3_000) < 0.1)
        column = Column("user", "other", codes // coarseness, None)
        return bool(moving_together([column], [signal], codes if clusters else None))

    assert sum(fires(0) for _ in range(500)) <= 12
    assert sum(fires(0.1) for _ in range(50)) >= 40
    # Pairs of known clusters have nothing more in common than the clusters have.
    assert sum(fires(0.1, clusters=True, coarseness=2) for _ in range(100)) <= 5
