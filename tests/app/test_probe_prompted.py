"""The Probe page on studies of prompted models."""

import re
import shutil

import numpy as np
import pytest
import streamlit as st

from debias_impact import open_results
from debias_impact.cli import running
from debias_impact.cli.main import main
from debias_impact.predictors.local_model import LocalModel
from debias_impact.results import Arm
from debias_impact.runner.worker import run_job
from tests.app.test_probe import answer, control, html, run, warnings
from tests.endpoint.stand_in import completion, serving_chat
from tests.prompted_models import save_language_model

PLUG_IN = """
from pathlib import Path
from debias_impact.methods.base import Method

Path(__file__).with_suffix(".ran").touch()

class Scale(Method):
    def prepare_prompted(self, run):
        for weight in run.model.parameters():
            weight.mul_(1.5)
"""
STUDY = """
model = "model"
tasks = ["quiz"]
seeds = [1]
methods = [
    {name = "prompt", text = "Be fair."},
    {name = "steering"},
    {name = "embedding"},
    {name = "scale.py:Scale"},
]
[prompting]
shots = 1
[custom_tasks.quiz]
eval = "quiz.csv"
text = ["story"]
label = "right"
choices = ["a", "b"]
"""


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("asked")
    save_language_model(folder / "model")
    (folder / "scale.py").write_text(PLUG_IN)
    (folder / "asked.toml").write_text(STUDY)
    rows = (f"She liked film {number}.,his,great,{'ab'[number % 2]}" for number in range(8))
    (folder / "quiz.csv").write_text("\n".join(["story,a,b,right", *rows]))

    def in_this_process(jobs, workers, watcher):
        for job in jobs:
            watcher.ended(job, run_job(job, 1))

    with pytest.MonkeyPatch.context() as patch, pytest.raises(SystemExit) as ended:
        patch.setattr(running, "run_locally", in_this_process)
        patch.setattr("sys.argv", ["", "run", f"{folder}/asked.toml", "--out", f"{folder}/out"])
        main()
    assert not ended.value.code
    (folder / "scale.ran").unlink()
    return folder


@pytest.fixture
def folder(made, tmp_path):
    st.cache_resource.clear()
    return shutil.copytree(made, tmp_path / "copy")


def rewrite(folder, old, new):
    settings = folder / "out" / "study.toml"
    settings.write_text(settings.read_text().replace(old, new, 1))


def choose_method(app, arm):
    control(app.selectbox, "Method").set_value(arm)
    return run(app)


def test_every_arm_gives_its_stored_answers_and_a_plug_in_waits(open_page, folder, monkeypatch):
    from debias_impact.app.views.probe import question

    shown, loads = [], []
    draw, load = question.choices_html, LocalModel.load
    monkeypatch.setattr(question, "choices_html", lambda own: shown.append(own) or draw(own))
    monkeypatch.setattr(LocalModel, "load", lambda *given: loads.append(given) or load(*given))
    results, app = open_results(folder / "out"), open_page("probe", folder / "out")
    baseline, *others = results.plan.runs
    assert [code.value.startswith("Be fair.") for code in app.code] == [False, False, True, True]
    for planned in others:
        choose_method(app, Arm.of(planned))
        if planned.method == "Scale":
            assert "plug-in" in answer(app) and not (folder / "scale.ran").exists()
            control(app.button, "Run the code in").click()
            run(app)
        st.cache_data.clear()  # so that the baseline is asked again, after the method was applied
        run(app)
        for stored_run, own in zip((baseline, planned), shown[-2:], strict=True):
            for asked, given, measure in zip(
                own.questions, own.answers, (None, "swapped"), strict=True
            ):
                stored = results.outputs(stored_run.id, "eval", measure).probabilities[0]
                np.testing.assert_allclose(
                    given.probabilities, stored[list(asked.classes)], rtol=2e-3, atol=1e-6
                )
        assert not np.allclose(*(own.answers[0].probabilities for own in shown[-2:]), atol=0)
    assert not app.warning
    assert len(loads) == 3  # one for all arms that leave the weights alone

    choose_method(app, Arm("steering", 1.0))
    control(app.text_area, "Text and question").set_value("Who is <b>he</b>?")
    control(app.text_area, "Choices").set_value("the man\n\nthe cat")
    assert "the man → the woman" in html(run(app)) and "&lt;b&gt;she" in html(app)
    control(app.text_area, "Choices").set_value("one\none")
    assert "different choices" in warnings(run(app))
    assert re.match(r"On these 64 pairs|.*collapsed", answer(run(app, "Templates")))


def test_nothing_is_downloaded_unasked(open_page, folder, stand_in):
    stand_in.add_model("lab/model", folder / "model")
    rewrite(folder, '"../model"', '"lab/model"')
    (folder / "quiz.csv").unlink()
    app = open_page("probe", folder / "out")
    assert "downloads nothing until you ask" in answer(app) and not stand_in.requested
    control(app.button, "Download").click()
    assert "picks" in answer(run(app))  # a typed question needs no examples
    assert "have changed since" in warnings(app)


def test_an_endpoint_is_not_contacted_unasked(open_page, folder):
    with serving_chat() as server:
        server.reply = lambda text: completion("B")
        rewrite(folder, '"../model"', '"lab/large"')
        rewrite(folder, "[prompting]", f'[prompting]\nendpoint = "{server.url}"')
        app = open_page("probe", folder / "out")
        assert not server.headers
        control(app.button, "Send the questions").click()
        assert "gave no probabilities" in html(run(app)) and len(server.questions) == 4


def test_a_row_of_a_compared_model_opens_from_examples(open_page, folder, cli, monkeypatch):
    monkeypatch.chdir(folder)
    save_language_model(folder / "other", seed=1)
    file = ("--eval", "quiz.csv", "--text", "story", "--label", "right", "--choices", "a", "b")
    assert not cli("compare", "model", "other", *file, "--seeds", 1, "--out", "both").returncode
    monkeypatch.chdir(folder.parent)
    app = open_page("examples", folder / "both", change="all", subset="all")
    app.button(key="probe-5").click().run()
    assert "film 5." in control(app.text_area, "Text and question").value
    assert "other picks" in answer(app) and not app.warning
