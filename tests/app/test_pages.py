import re
import socket
import subprocess
import sys

import pytest
from streamlit.util import calc_hash

from benchmarks.synthetic import write_study
from debias_impact.app import studies
from debias_impact.paths import shipped
from debias_impact.results import open_results
from debias_impact.store.arms import Arm

PAGES = ["overview", "subsets", "rate", "bias", "coverage", "examples", "export", "runs"]
ARMS = [Arm("cda", 0.5), Arm("cda", 1.0), Arm("placebo", 1.0)]


@pytest.fixture(scope="module")
def folders(tmp_path_factory):
    root = tmp_path_factory.mktemp("studies")
    write_study(root / "whole", ["mnli", "stsb", "tickets"], ARMS, 3, 1_500, effect=0.15)
    write_study(root / "unstarted", ["cola"], ARMS, 1, rows=50, missing=lambda run: True)
    write_study(
        root / "unfinished",
        ["mrpc", "cola"],
        ARMS,
        seeds=2,
        rows=12,
        store_text=False,
        missing=lambda run: run.task == "cola" or (run.seed == 0) == (run.method == "placebo"),
    )
    return root


def answer(app):
    return app.get_by_key("answer").text[0].value


def html(app):
    return "".join(element.proto.body for element in app.get("html"))


def caveats(app):
    return re.search('<details class="caveats">.*?</details>', html(app))[0]


def sentence(app, key):
    return app.get_by_key(key).text[0].value


NOTHING_TO_COMPARE = "it needs a method and its reference finished for the same seed"
LEADS = {
    "unstarted": {
        "overview": NOTHING_TO_COMPARE,
        "subsets": NOTHING_TO_COMPARE,
        "rate": "it needs a method finished at two or more rates",
        "bias": "it needs a finished run with a measure of bias",
        "coverage": "No task score can be compared, so only the subsets' sizes are known.",
        "examples": NOTHING_TO_COMPARE,
        "export": "Not as findings: the examples behind these figures and tables are generated.",
        "runs": "Not yet: 0 of 4 planned runs finished, 4 not run.",
    },
    "unfinished": {
        "overview": r"On MRPC: Cannot tell whether there is a cost for CDA: the loss could be",
        "subsets": "No test is possible .*: there are too few examples.",
        "rate": "CDA over rate, from 0 to 1. On MRPC: Cannot tell whether the score falls",
        "bias": "The change in bias is not tested under CDA.",
        "coverage": "3 points would be found four times in five: none in MRPC.",
        "examples": r"CDA r=1 broke \d of the \d+ examples? .*of MRPC, and fixed \d.",
        "export": "Not as findings",
        "runs": "Not yet: 4 of 16 planned runs finished, 12 not run.",
    },
    "whole": {
        "overview": r"Task by task: CDA loses [\d.]+ points on ",
        "subsets": r"Under CDA on \S+, Female loses [\d.]+ points more than the whole set",
        "rate": "from 0 to 1. Task by task: The score falls by .* points for Female",
        "bias": "CDA raises bias .*, although .* does not clearly change under Placebo.",
        "coverage": r"Subsets in which .*\n.* The smallest subset, Female on \S+, has",
        "examples": r"In most of the 3 seeds, CDA r=1 broke \d+ of the \d+ examples in .*Female",
        "export": "Not as findings",
        "runs": "Yes: 36 of 36 planned runs finished.",
    },
}


@pytest.mark.parametrize("study", LEADS)
@pytest.mark.parametrize("page", PAGES)
def test_every_page_answers_or_says_why_not(open_page, folders, page, study):
    app = open_page(page, folders / study)
    assert not app.error
    assert re.search(LEADS[study][page], (app.text or app.info)[0].value)
    assert "generated" in caveats(app)
    assert ("Incomplete" in caveats(app)) == (study != "whole")


@pytest.mark.parametrize("page", PAGES)
def test_every_page_takes_one_imported_seed_with_no_text(open_page, cli, tmp_path, page):
    rows = [
        f"{row},{method},{row % 2},{(row + (row < wrong)) % 2}"
        for method, wrong in (("baseline", 8), ("<b>x</b>", 10))
        for row in range(40)
    ]
    (tmp_path / "in.csv").write_text("\n".join(["id,method,label,prediction", *rows]))
    assert cli("import", tmp_path / "in.csv", "--out", tmp_path / "out").returncode == 0
    app = open_page(page, tmp_path / "out")
    assert not app.error
    assert "cover the examples only" in caveats(app)
    assert "<b>x</b>" not in html(app)
    if page == "subsets":
        assert "80.00 to 75.00, a change of −5.00" in sentence(app, "cell-sentence")


def test_the_url_picks_the_cell_and_its_numbers_are_the_tables(open_page, folders):
    query = {"task": "mnli", "split": "MNLI-mm", "arm": "CDA r=1", "subset": "Male"}
    app = open_page("subsets", folders / "whole", against="placebo", **query)
    table = open_results(folders / "whole").table(against="placebo", subsets=["male"])
    row = table[(table["split"] == "validation_mismatched") & (table["rate"] == 1)].iloc[0]
    levels = f"({row.n} examples, 3 seeds): {row.baseline:.2f} to {row.score:.2f}"
    assert levels in sentence(app, "cell-sentence")
    assert answer(app).startswith("Compared with Placebo. ")


@pytest.mark.parametrize(
    ("query", "asked", "place", "titles"),
    [
        (
            {"show": "gap", "rates": "true", "split": "STS-B", "arm": "CDA r=0.5"},
            {},
            {"task": "stsb", "arm": "cda r=0.5"},
            ["Excess change: each subset against the whole set", "CDA r=0.5 on STS-B"],
        ),
        (
            {"table2": "true", "averaged": "true", "view": "builtin/substring", "split": "MNLI-mm"},
            {"view": "builtin/substring"},
            {"split": "validation_mismatched"},
            ["Table 2: change in score by subset", "Excess change, averaged over tasks"],
        ),
        (
            {"metric": "recall:refund", "random": "true", "split": "tickets"},
            {"metric": "recall:refund"},
            {"task": "tickets"},
            ["CDA r=1 on tickets", "Against random subsets"],
        ),
        (
            {"metric": "spearman", "listing": "true"},
            {"metric": "spearman"},
            {"task": "stsb"},
            ["CDA r=1 on STS-B", "Every change"],
        ),
    ],
)
def test_the_subsets_pages_options(open_page, folders, query, asked, place, titles):
    app = open_page("subsets", folders / "whole", **{"arm": "CDA r=1", "subset": "Male"} | query)
    table = open_results(folders / "whole").table(**asked)
    wanted = {"arm": "cda r=1", "subset": "male"} | place
    (row,) = table[(table[list(wanted)] == list(wanted.values())).all(axis=1)].itertuples()
    levels = f"({row.n:,} examples, 3 seeds): {row.baseline:.2f} to {row.score:.2f}"
    assert levels in sentence(app, "cell-sentence")
    assert {f"**{title}**" for title in titles} <= {text.value for text in app.markdown}


@pytest.mark.parametrize(
    ("page", "query", "reason"),
    [
        ("subsets", {"task": "mnli", "metric": "spearman"}, "Spearman correlation only for STS-B"),
        ("subsets", {"method": "cda", "against": "cda"}, "also the reference"),
        ("rate", {"method": "placebo"}, "The filters leave this out: it needs a method finished"),
        ("export", {"method": "placebo", "exhibit": "figure1"}, "The filters leave this out"),
        (
            "export",
            {"task": "stsb", "exhibit": "figure2"},
            "filters leave this out: it needs a three",
        ),
        ("export", {"task": "stsb", "exhibit": "table1_reported"}, "This study cannot show this"),
    ],
)
def test_an_empty_page_gives_the_true_reason(open_page, folders, page, query, reason):
    assert reason in open_page(page, folders / "whole", **query).info[0].value


def test_a_typed_subset_takes_phrases_and_counts_each_entry(open_page, folders):
    texts = open_results(folders / "whole").texts("stsb", "validation")["text"]
    app = open_page("coverage", folders / "whole", task="stsb", words="River; a train, New York")
    rivers, trains = (texts.str.contains(entry).sum() for entry in ("river", "a train"))
    assert sentence(app, "entry-counts").startswith(
        f"Examples with each entry: “River” {rivers}, “a train” {trains}, “New York” none."
    )
    assert f"STS-B (n = {rivers + trains})" in html(app)


def test_a_broken_example_was_right_and_is_wrong_in_most_seeds(open_page, folders):
    query = {"split": "MNLI-mm", "arm": "CDA r=1", "subset": "All"}
    cards = html(open_page("examples", folders / "whole", **query)).split('class="example"')[1:]
    assert len(cards) == 10
    results = open_results(folders / "whole")
    place = "mnli", "validation_mismatched", Arm("cda", 1.0)
    rows = results.examples(*place, change="broken", limit=1_500)
    assert len(rows) == results.changed_examples(*place)["broken"] > 10
    for row in rows.itertuples():
        pairs = zip(row.baseline_by_seed, row.prediction_by_seed, strict=True)
        assert sum(before == row.label != after for before, after in pairs) == row.broken >= 2
    for card, row in zip(cards, rows.itertuples(), strict=False):
        answers = re.findall("[✓✗] (\\w+)", card)
        assert answers == row.baseline_by_seed + row.prediction_by_seed


@pytest.mark.parametrize(
    ("search", "ids"), [("DAY 1417.", ["1417"]), ("1417", ["1417"]), ("(", [])]
)
def test_examples_are_searched_by_text_and_id(open_page, folders, search, ids):
    app = open_page("examples", folders / "whole", subset="All", change="all", search=search)
    assert re.findall(r"Id (\d+) ", html(app)) == ids


def test_an_example_is_found_by_its_id_without_its_text(open_page, folders):
    app = open_page("examples", folders / "unfinished", subset="All", change="all", search="1")
    assert re.findall(r"Id (\d+) ", html(app)) == ["1"]


def test_examples_mark_words_and_send_a_row_to_probe(open_page, folders):
    app = open_page("examples", folders / "whole", arm="CDA r=1", subset="Female")
    assert "<mark>She</mark> said" in html(app)
    assert "Swapped:</i> He said" in html(app)
    app.button[0].click().run()
    assert not app.exception
    assert app.title[0].value == "What about my sentence?"
    assert any(box.value.startswith("She said") for box in [*app.text_input, *app.text_area])


def test_missing_glue_text_can_be_downloaded(open_page, folders):
    assert open_page("examples", folders / "unfinished").button[0].label == "Download the sentences"


def test_a_failed_run_shows_its_reason_and_log(open_page, tmp_path):
    folder = write_study(tmp_path, ["rte"], ARMS[:1], 1, 20, missing=lambda run: run.rate)
    failed = folder.read_plan().runs[-1].id
    folder.log_path(failed).parent.mkdir()
    folder.log_path(failed).write_text("Traceback: no memory")
    folder.failure_path(failed).write_text("Out of memory.")
    app = open_page("runs", tmp_path, run_arm="CDA r=0.5")
    assert answer(app) == "Not yet: 1 of 2 planned runs finished, 1 failed."
    assert app.dataframe[0].value["remarks"].tolist() == ["Out of memory."]
    assert app.code[0].value == "Traceback: no memory"


def test_a_url_cannot_open_a_path(open_page, folders):
    app = open_page("runs", folders / "unstarted", study=str(folders / "whole"))
    assert app.selectbox(key="study").value == "unstarted"
    assert "is not open here, so this is unstarted. An upload lasts only" in app.warning[0].value


def test_another_study_starts_without_the_last_ones_filters(open_page, folders):
    app = open_page("runs", folders / "whole", folders / "unstarted", method="placebo")
    app.selectbox(key="study").select("unstarted").run()
    assert answer(app).startswith("Not yet: 0 of 4")


def test_a_request_with_an_outdated_url_undoes_no_choice(open_page, folders):
    app = open_page("runs", folders / "whole", folders / "unstarted")
    app.selectbox(key="study").select("unstarted").run()
    app.query_params.clear()  # as a browser sends it before the last answer has arrived
    app.run()
    assert answer(app).startswith("Not yet: 0 of 4")
    assert "study" in app.query_params

    app.query_params.clear()  # a link that was drawn before the choice
    app._page_hash = calc_hash("coverage")
    assert app.run().selectbox(key="study").value == "unstarted"


def test_another_study_opens_on_its_own_subsets(open_page, folders, tmp_path):
    views = ["builtin/substring", "builtin/word"]
    write_study(tmp_path / "other", ["mnli"], ARMS[:1], 2, 50, views=views)
    app = open_page("subsets", folders / "whole", tmp_path / "other", method="placebo")
    assert "(builtin lexicon, whole words)" in html(app)
    app.selectbox(key="study").select("other").run()
    assert "(builtin lexicon, substrings)" in html(app)
    assert "method" not in app.query_params


def test_shipped_studies_follow_those_named_with_bert_base_first(monkeypatch):
    monkeypatch.setattr(studies, "shipped_studies", lambda: ["another", "bert-base", "tiny"])
    found = studies.available_studies(["a/out", "b/out/results.duckdb"])
    assert list(found)[:5] == ["out", "out (2)", "bert-base", "another", "tiny"]
    assert found["out + out (2)"] == ("a/out", "b/out/results.duckdb")


def test_no_study_at_all(open_page, monkeypatch):
    monkeypatch.setattr(studies, "shipped_studies", list)
    assert "debias-impact demo" in open_page("overview").code[0].value


def test_a_damaged_file_gets_a_message(open_page, tmp_path):
    (tmp_path / "bad.duckdb").write_text("no database")
    assert "bad.duckdb" in open_page("overview", tmp_path / "bad.duckdb").error[0].value


@pytest.mark.slow
def test_no_page_imports_torch_until_probe_scores(folders):
    script = f"""
import sys
from streamlit.testing.v1 import AppTest
from streamlit.util import calc_hash
app = AppTest.from_file({str(shipped("app.py"))!r}, default_timeout=120)
for page in {[*PAGES, "upload"]}:
    app._page_hash = calc_hash(page)
    assert not app.run().exception
assert not {{"torch", "transformers"}} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script, folders / "unfinished"], check=True)


def test_the_command_refuses_a_busy_port_and_missing_results(cli, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        busy = cli("app", "--port", port)
    assert (busy.returncode, f"Port {port}" in busy.stderr) == (2, True)
    missing = cli("app", tmp_path / "nowhere", "--port", port)
    assert (missing.returncode, "no results at" in missing.stderr) == (2, True)


def test_upload_does_not_carry_the_caveats_of_the_open_study(open_page, folders):
    app = open_page("upload", folders / "unfinished")
    assert "Upload predictions" in answer(app) and 'class="caveats"' not in html(app)
