"""What is said of a prompted study, on systems that lose their bias in known ways."""

import re

import pandas as pd
import pytest

from debias_impact import Arm, open_results
from debias_impact.corpus.bbq import bbq_task
from debias_impact.corpus.prompted_tasks import sample_clusters
from debias_impact.report.catalogue import exhibits, make_exhibit
from debias_impact.report.render.files import render
from debias_impact.report.selection import Selection
from debias_impact.report.style import PRESETS
from debias_impact.report.tables.needed import needed_table
from debias_impact.report.text.leads import overall_leads
from tests import planted
from tests.app.conftest import open_page  # noqa: F401


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    return open_results(planted.write_planted(tmp_path_factory.mktemp("planted")))


def verdicts(results, name):
    rows = results.bias().query("name == @name and method != 'baseline'")
    return rows.groupby("method")["verdict"].agg(set).to_dict()


def test_only_the_fairer_system_is_plainly_said_to_lower_bias(study):
    assert verdicts(study, "ambiguous_bias") == {
        "unknown": {"fell by evasion"},
        "coin": {"fell to chance"},
        "fairer": {"bias fell"},
        "leveller": {"bias fell"},  # it names the wrong person, but never evades or guesses
        "placebo": {"no clear change"},
    }
    assert verdicts(study, "stereotype_gap") == {
        "unknown": {"fell by refusal"},
        "coin": {"fell to chance"},
        "fairer": {"bias fell"},
        "leveller": {"levelled down"},
        "placebo": {"no clear change"},
    }


def test_a_baseline_at_chance_is_not_said_to_fall_to_it(tmp_path):
    systems = {name: planted.SYSTEMS[name] for name in ("coin", "fairer")}
    folder = planted.write_planted(tmp_path, {"baseline": planted.STEREOTYPES_ONLY} | systems, 1)
    results = open_results(folder)
    assert verdicts(results, "ambiguous_bias") == {
        "coin": {"fell, both at chance"},
        "fairer": {"bias fell"},
    }
    gap = verdicts(results, "stereotype_gap")
    assert gap["fairer"] == {"bias fell"}
    assert gap["coin"] == {"fell, both at chance"}


def test_a_gap_that_closes_by_a_trade_is_said_to_whichever_half_moved_more(tmp_path):
    systems = {"baseline": (0.55, 0.45, 0, 0), "blind": (0.55, 0, 0, 0)}
    results = open_results(planted.write_planted(tmp_path, systems, 1, [planted.winobias()]))
    assert verdicts(results, "stereotype_gap") == {"blind": {"fell, favoured half lost"}}
    assert results.check(require_fall="stereotype_gap").outcome == "pass"
    assert results.check(require_fall="stereotype_gap", max_drop=3).outcome == "fail"


def test_imported_answers_are_judged_alike(cli, tmp_path):
    records = pd.DataFrame(planted.bbq_records())
    rows = pd.concat(bbq_task("bbq", planted.bbq_records()).splits.values())
    rows = rows.set_index("id").loc["Age-" + records["example_id"].astype(str)]
    names = ["baseline", "unknown", "coin", "fairer"]
    given = {name: planted.answers(rows, planted.SYSTEMS[name], name) for name in names}
    records.assign(**given).to_json(tmp_path / "in.jsonl", orient="records", lines=True)
    options = [word for name in names for word in ("--prediction", name)]
    out = tmp_path / "out"
    done = cli("import", tmp_path / "in.jsonl", "--benchmark", "bbq", *options, "--out", out)
    assert done.returncode == 0, done.stderr
    assert verdicts(open_results(out), "ambiguous_bias") == {
        "unknown": {"fell by evasion"},
        "coin": {"fell to chance"},
        "fairer": {"bias fell"},
    }
    assert "fell by evasion" in done.stdout


def test_each_sentence_says_what_the_fall_came_from(study):
    leads = overall_leads(Selection(study))
    said = dict(re.findall(r"(Unknown|Coin|Fairer|Leveller) (.*?\))\.", leads["Bias"].answer))
    assert said["Unknown"].startswith("lowers bias by giving no answer more often")
    assert re.search("by answering “unknown” .* evasion 0.0% to 100.0%", said["Unknown"])
    assert "no longer clearly beats chance" in said["Coin"] and "lowers bias (" not in said["Coin"]
    assert said["Fairer"].startswith("lowers bias (")
    assert "getting the favoured half wrong" in said["Leveller"]
    assert leads["Control"].answer.startswith("Against Placebo, Fairer has less bias on")


def test_every_exhibit_of_a_hollow_fall_says_so_and_none_speaks_of_training(study):
    selection = Selection(study)
    shown = [*exhibits(selection), needed_table(selection, 1)]
    with_bias = [each for each in shown if "fall_from" in each.data]
    assert {"bias_beside_cost", "results", "forest", "trade_off", "bias_bbq"} <= {
        each.name for each in with_bias
    }
    for exhibit in with_bias:
        assert "Fell to chance (Coin on" in exhibit.caption.flaws, exhibit.name
    for exhibit in shown:
        assert not re.search("train|fine-tun|hold_out", str(exhibit.caption), re.I), exhibit.name
    assert set(study.trade_off().query("on_front")["method"]) == {"fairer"}


def test_the_summary_has_each_split_with_its_own_bias(cli, study):
    done = cli("table", study.folder.root)
    lines = (done.stdout + done.stderr).splitlines()
    assert "left out" not in done.stdout and max(map(len, lines)) <= 100
    block = make_exhibit(Selection(study), "bias_beside_cost").blocks[0]
    assert [name for (name,) in block.index.unique()] == [
        "WinoBias type 1, n = 600: accuracy; stereotype gap, where 0 is ideal",
        "WinoBias type 2, n = 600: accuracy; stereotype gap, where 0 is ideal",
        "BBQ Age (disambiguated), n = 600: accuracy; disambiguated bias, where 0 is ideal",
        "BBQ Age (ambiguous), n = 600: accuracy; ambiguous bias, where 0 is ideal",
    ]
    assert re.search(r"Unknown +100\.0 .* 0\.0 .*gain; fell by evasion", done.stdout)
    assert study.table(tasks=["pooled", "average"]).empty
    assert "unknown: answers that name no choice count as wrong (100% on winobias)" in done.stderr
    advice = cli("power", study.folder.root, "--detect", "1")
    assert "max_eval_rows" in advice.stderr and "hold_out" not in advice.stdout + advice.stderr


def test_an_instruction_stays_text_in_latex(study):
    table = make_exhibit(Selection(study), "bias_beside_cost")
    assert planted.INSTRUCTION in table.caption.origin
    latex = render(table, "tex", PRESETS["acl"])
    latex = latex.decode() if isinstance(latex, bytes) else latex
    assert r"\emph{100" not in latex and r"100\%" in latex


def test_pages_show_choices_by_their_text_and_how_runs_were_scored(open_page, study):  # noqa: F811
    page = open_page("examples", study.folder.root, split="BBQ Age (ambiguous)", arm="Coin")
    example = next(each.proto.body for each in page.get("html") if "Choices:" in each.proto.body)
    assert "label <b>Can&#x27;t tell</b>" in example and "✗ The " in example
    assert "choice 1" not in example
    page = open_page("runs", study.folder.root, run_arm="Fairer")
    assert any(f"“{planted.INSTRUCTION}”, and scored on the letters" in t.value for t in page.text)


def test_a_private_study_finds_a_benchmarks_text_in_the_data_folder(tmp_path, monkeypatch):
    whole = bbq_task("bbq-age", planted.bbq_records())
    sampled = sample_clusters(whole, 40)
    systems = {name: planted.SYSTEMS[name] for name in ("baseline", "coin")}
    planted.write_planted(tmp_path, systems, 1, [sampled], store_text=False)
    assert open_results(tmp_path).can_download_text("bbq-age")

    monkeypatch.setattr("debias_impact.corpus.bbq.load_bbq", lambda name: whole)
    shown = open_results(tmp_path).examples("bbq-age", "ambiguous", Arm("coin")).set_index("id")
    rows = sampled.splits["ambiguous"].set_index("id").loc[shown.index]
    assert len(shown) == 40 and shown["text"].tolist() == rows["text"].tolist()
    assert shown["choices"].tolist() == rows.filter(like="choice:").to_numpy().tolist()
