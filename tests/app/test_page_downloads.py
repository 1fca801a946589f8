"""The downloads that a page's button starts, from a stand-in server on loopback."""

import hashlib

import pytest

from benchmarks.synthetic import write_study
from debias_impact.lexicon import kaneko
from debias_impact.paths import data_folder
from debias_impact.results import open_results
from debias_impact.store.arms import Arm

GLUE_BUTTON, LISTS_BUTTON = "Download the sentences", "Download the kaneko word lists"
WORD_LISTS = {"female": "she\nqueen", "male": "he\nking", "occupation": "nurse"}


@pytest.fixture
def folders(tmp_path):
    """One study twice: with its text, and without. An open study keeps a text once it has it."""
    root = tmp_path / "studies"
    for name, store_text in (("with", True), ("without", False)):
        views = ["kaneko/word"]
        folder = write_study(
            root / name, ["cola"], [Arm("dropout")], 1, 60, store_text=store_text, views=views
        )
        folder.write_plan(folder.read_plan().model_copy(update={"lexicon": "kaneko"}))
    return root


@pytest.fixture
def served_glue(stand_in, folders):
    texts = open_results(folders / "with").texts("cola", "validation")["text"]
    rows = texts.to_frame("sentence").assign(idx=texts.index, label=0)
    return stand_in.add_glue("cola", "validation", rows)


@pytest.fixture
def served_lists(stand_in, monkeypatch):
    for group, words in WORD_LISTS.items():
        name, content = kaneko._LISTS[group][0], words.encode()
        stand_in.files[f"/lists/{name}"] = content
        monkeypatch.setitem(kaneko._LISTS, group, (name, hashlib.sha256(content).hexdigest()))


def press(app, label):
    [button] = [button for button in app.button if button.label == label]
    assert not button.click().run().exception


def html(app):
    return "".join(element.proto.body for element in app.get("html"))


def test_examples_fetches_the_text_only_when_asked(open_page, folders, stand_in, served_glue):
    app = open_page("examples", folders / "without", subset="All", change="all", search="day 7")
    assert "only ids were searched" in app.info[-1].value
    assert not stand_in.requested
    press(app, GLUE_BUTTON)
    assert stand_in.requested == [served_glue]
    assert html(app).count('class="example"') == 1
    assert "day 7." in html(app)
    assert GLUE_BUTTON not in [button.label for button in app.button]


def test_coverage_fetches_the_text_for_a_typed_subset(open_page, folders, served_glue):
    app = open_page("coverage", folders / "without", words="day")
    press(app, GLUE_BUTTON)
    assert "“day” 60" in app.get_by_key("entry-counts").text[0].value


@pytest.mark.parametrize(
    ("answer", "reason"), [(None, "answered 404"), (b"<html>Sign in</html>", "sent another file")]
)
def test_a_failed_download_says_why_and_can_be_repeated(
    open_page, folders, stand_in, served_glue, answer, reason
):
    content = stand_in.files.pop(served_glue)
    stand_in.files |= {served_glue: answer} if answer else {}
    app = open_page("examples", folders / "without", subset="All", change="all")
    press(app, GLUE_BUTTON)
    assert reason in app.error[0].value
    assert 'class="example"' in html(app)
    assert not any(path.is_file() for path in data_folder().rglob("*"))
    stand_in.files[served_glue] = content
    press(app, GLUE_BUTTON)
    assert not app.error
    assert ", day " in html(app)


def test_examples_fetches_the_word_lists_and_then_marks_their_words(
    open_page, folders, stand_in, served_lists
):
    app = open_page("examples", folders / "with", subset="Female", change="all")
    assert "<mark>" not in html(app)
    assert not stand_in.requested
    press(app, LISTS_BUTTON)
    assert sorted(stand_in.requested) == sorted(stand_in.files)
    assert "<mark>She</mark>" in html(app)


def test_a_word_list_that_is_not_the_published_one_is_refused(
    open_page, folders, stand_in, served_lists
):
    stand_in.files["/lists/male.txt"] += b"\nduke"
    app = open_page("examples", folders / "with", subset="Female", change="all")
    press(app, LISTS_BUTTON)
    assert "male.txt" in app.error[0].value
    assert LISTS_BUTTON in [button.label for button in app.button]
