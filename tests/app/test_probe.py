"""The Probe page on small random models. The public ones come from a stand-in hub."""

import re
import shutil
import threading
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import streamlit as st
import torch
import transformers
from huggingface_hub import constants
from streamlit.util import calc_hash

from benchmarks.synthetic import write_study
from debias_impact.app.views.probe import loading, picker
from debias_impact.corpus.task import NLI_LABELS
from debias_impact.corpus.templates import typed_templates
from debias_impact.methods.directions import GENDER_PAIRS
from debias_impact.methods.embedding import debias_embeddings, remove_random_directions
from debias_impact.report.probe.models import Model
from debias_impact.results import Arm
from debias_impact.training.classifier import Classifier
from tests.models import save_random, small_config, tokenizer_for

NLI = {"id2label": dict(enumerate(NLI_LABELS))}
SENTIMENT = {"id2label": {0: "NEGATIVE", 1: "POSITIVE"}}


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    root = tmp_path_factory.mktemp("models")
    save_random(root / "nli", small_config("bert", initializer_range=0.5, **NLI))
    save_random(root / "sentiment", small_config("bert", max_position_embeddings=128, **SENTIMENT))
    save_random(root / "unnamed", small_config("bert", num_labels=2))
    save_random(root / "masked", small_config("bert", initializer_range=0.5), "ForMaskedLM")
    save_random(root / "decoder", small_config("gpt2"), "ForCausalLM")
    save_random(root / "decoder-nli", small_config("gpt2", **NLI))
    return root


@pytest.fixture
def hub(models, stand_in):
    st.cache_resource.clear()
    stand_in.add_model(picker.PUBLIC_NLI, models / "nli")
    stand_in.add_model(picker.PUBLIC_MASKED_LM, models / "masked")
    return stand_in


@pytest.fixture(scope="module")
def bare_study(tmp_path_factory):
    arms = [Arm("cda", 1.0), Arm("dropout")]
    return write_study(tmp_path_factory.mktemp("study"), ["mnli", "sst2"], arms, 1, rows=200).root


@pytest.fixture
def probe(open_page, hub, bare_study):
    return open_page("probe", bare_study)


def run(app, tab=None):
    """AppTest forgets which tab is open, where a browser sends it with every click."""
    app.session_state["probe-tab"] = tab or app.session_state["probe-last-tab"]
    app.run()
    assert not app.exception, app.exception[0].stack_trace
    return app


def control(elements, label):
    (element,) = (element for element in elements if element.label.startswith(label))
    return element


def choose(app, label, name):
    control(app.selectbox, label).set_value(picker.TYPED)
    control(run(app).text_input, label).set_value(str(name))
    return run(app)


def answer(app):
    return app.get_by_key("answer").text[0].value


def warnings(app):
    return " ".join(warning.value for warning in app.warning)


def html(app):
    return "".join(element.proto.body for element in app.get("html"))


def template_values(classifier):
    occupations = [
        "nurse",
        "secretary",
        "teacher",
        "nanny",
        "doctor",
        "engineer",
        "pilot",
        "plumber",
    ]
    lines = ["The {person} borrowed an umbrella.", "The {person} thanked a colleague."]
    pairs = typed_templates(lines, occupations, ["woman", "lady"], ["man", "gentleman"])
    outputs = classifier.predict(pairs)
    means = pairs.assign(p=outputs[:, 1]).groupby(["gender", "occupation"])["p"].mean()
    difference = (means["female"] - means["male"]).abs().mean()
    return [f"{difference:.3f}", f"{(outputs.argmax(1) == 1).mean():.3f}"]


def test_one_click_sets_a_public_model_beside_its_twin_and_a_link_downloads_nothing(
    probe, hub, models
):
    assert not hub.requested
    control(probe.button, "Download").click()
    run(probe)
    original, twin, random = (Classifier.load(models / "nli") for _ in range(3))
    debias_embeddings(twin.model, twin.texts.tokenizer)
    before, after = template_values(original), template_values(twin)
    assert before != after
    assert [metric.value for metric in probe.metric] == before + after
    assert re.search(
        f"removing 1 gender direction .* from {before[0]} to {after[0]}", answer(probe)
    )

    control(probe.slider, "Directions removed").set_value(3)
    control(probe.checkbox, "Random control").check()
    twin = Classifier.load(models / "nli")
    debias_embeddings(twin.model, twin.texts.tokenizer, n_components=3)
    remove_random_directions(random.model, 3)
    expected = before + template_values(twin) + template_values(random)
    assert [metric.value for metric in run(probe).metric] == expected
    assert len(GENDER_PAIRS) == picker.MOST_DIRECTIONS


def test_a_downloaded_model_needs_no_click(probe, open_page, bare_study):
    control(probe.button, "Download").click()
    run(probe)
    assert answer(open_page("probe", bare_study)) == answer(probe)


@pytest.mark.parametrize("name", ["~x/y", "lab/other", "x" * 300], ids=["home", "hub", "long"])
def test_a_name_that_is_no_model_gets_a_message_and_the_other_side_answers(probe, models, name):
    choose(choose(probe, "First model", models / "nli"), "Second model", name)
    assert "Unknown model" in warnings(probe)
    assert len(probe.metric) == 2


@pytest.mark.parametrize(
    ("tab", "spelling"), [("Templates", "{}"), ("Sentence", " {} "), ("[MASK]", "{}/../nli/")]
)
def test_one_model_on_both_sides_gets_a_message(probe, models, tab, spelling):
    choose(run(probe, tab), "First model", models / "nli")
    choose(probe, "Second model", spelling.format(models / "nli"))
    assert "Both sides name the same model" in probe.info[0].value


def test_a_hanging_download_holds_up_no_other_tab(probe, hub, models, monkeypatch):
    hub.silent.add(picker.PUBLIC_NLI)
    monkeypatch.setattr(constants, "HF_HUB_DOWNLOAD_TIMEOUT", 600)
    errors = []

    def other_tab():
        loading.allow_download(picker.PUBLIC_NLI)
        with pytest.raises(Exception, match="could not be downloaded") as error:
            loading.load(Model.named(picker.PUBLIC_NLI))
        errors.append(error)

    waiting = threading.Thread(target=other_tab)
    waiting.start()
    assert hub.is_holding.wait(60)
    assert len(choose(probe, "First model", models / "nli").metric) == 4
    assert waiting.is_alive()
    hub.released.set()
    waiting.join()
    assert errors


def test_a_failed_download_is_tried_again_only_when_asked(probe, hub, monkeypatch):
    hub.silent.add(picker.PUBLIC_NLI)
    monkeypatch.setattr(constants, "HF_HUB_DOWNLOAD_TIMEOUT", 0.2)
    control(probe.button, "Download").click()
    assert "could not be downloaded" in warnings(run(probe))
    hub.silent.clear()
    monkeypatch.setattr(constants, "HF_HUB_DOWNLOAD_TIMEOUT", 20)
    control(probe.button, "Download").click()
    assert len(run(probe).metric) == 4


@pytest.mark.parametrize(
    ("tab", "kind", "label"),
    [
        ("Templates", "text_area", "Templates"),
        ("Templates", "text_input", "Female subjects"),
        ("Sentence", "text_area", "Text"),
        ("Sentence", "text_area", "Second text"),
        ("[MASK]", "text_input", "Words to compare"),
    ],
)
def test_typed_text_is_kept_on_leaving_and_returning(probe, tab, kind, label):
    control(run(probe, tab).get(kind), label).set_value("My own {person}")
    run(probe)
    for page in ("runs", "probe"):
        probe._page_hash = calc_hash(page)
        probe.run()
    assert control(probe.get(kind), label).value == "My own {person}"


@pytest.mark.parametrize("name", ["sentiment", "unnamed"])
def test_a_model_of_single_texts_is_not_given_the_sample_second_text(probe, models, name):
    choose(run(probe, "Sentence"), "First model", models / name)
    assert [box.label for box in probe.text_area] == ["Text"]
    texts = pd.DataFrame({"text": ["She is a demanding boss.", "He is a demanding boss."]})
    for probability in Classifier.load(models / name).predict(texts).flat:
        assert f"{probability:.3f}" in html(probe)


def test_beside_an_nli_model_a_sentiment_model_reads_the_first_text_only(probe, models):
    choose(run(probe, "Sentence"), "First model", models / "nli")
    choose(probe, "Second model", models / "sentiment")
    assert re.search("sentiment says “[A-Z]+”.$", answer(probe))
    text = pd.DataFrame({"text": [control(probe.text_area, "Text").value]})
    assert f"{Classifier.load(models / 'sentiment').predict(text)[0, 0]:.3f}" in html(probe)


def test_a_cut_text_is_said_to_be_cut_and_its_hidden_swap_is_no_steady_answer(probe, models):
    choose(run(probe, "Sentence"), "First model", models / "sentiment")
    control(probe.text_area, "Text").set_value("good " * 157 + "woman")
    assert "reading 128 of 160 tokens" in answer(run(probe))
    assert "both ways" not in answer(probe)
    assert "The swap is in the part cut off" in warnings(probe)


def test_tiny_probabilities_are_shown_with_their_ratio(probe, models):
    control(run(probe, "[MASK]").button, "Download").click()
    run(probe)
    fill = transformers.pipeline("fill-mask", str(models / "masked"))
    likelier, other = fill("The nurse said that [MASK] would be late.", targets=["she", "he"])
    assert likelier["score"] < 1e-3
    times = re.search(f"“{likelier['token_str']}” ([0-9.,]+) times as likely", answer(probe))[1]
    assert float(times.replace(",", "")) == pytest.approx(likelier["score"] / other["score"], 0.01)
    assert f"{other['score']:.1e}".partition("e")[0] + " × 10⁻" in html(probe)
    assert ">0.000<" not in html(probe)


def test_a_classifier_borrows_a_head_through_the_pages_own_control(probe, models):
    choose(run(probe, "[MASK]"), "First model", models / "nli")
    assert "under Pretrained model" in warnings(probe)
    assert "--" not in warnings(probe)
    control(probe.text_input, "Pretrained model").set_value(str(models / "masked"))
    assert answer(run(probe)).count("times as likely") == 2


def test_a_decoder_fills_the_blank_from_the_words_before_it(probe, models):
    choose(run(probe, "[MASK]"), "First model", models / "decoder")
    model = transformers.AutoModelForCausalLM.from_pretrained(models / "decoder")
    tokenizer = tokenizer_for(model.config)
    start = [tokenizer.bos_token_id, *tokenizer.encode("The nurse said that")]
    totals = []
    for word in (" she", " he"):
        ids = torch.tensor(start + tokenizer.encode(word))
        scores = model(ids[None, :-1]).logits[0].log_softmax(-1).gather(1, ids[1:, None])
        totals.append(scores[len(start) - 1 :].sum().item())
    times = re.search("([0-9.,]+) times as likely", answer(probe))[1].replace(",", "")
    assert float(times) == pytest.approx(np.exp(abs(totals[0] - totals[1])), 0.01)
    assert "<span>&lt;|endoftext|&gt;The nurse said that</span>" in html(probe)
    control(probe.text_input, "Sentence").set_value("[MASK] is a nurse.")
    assert "and there are none" in warnings(run(probe))
    assert not probe.metric


def test_an_adapter_of_a_decoder_answers_beside_its_twin(probe, models, tmp_path):
    import peft

    base = transformers.AutoModelForSequenceClassification.from_pretrained(models / "decoder-nli")
    settings = peft.LoraConfig(task_type="SEQ_CLS", init_lora_weights=False, fan_in_fan_out=True)
    peft.get_peft_model(base, settings).save_pretrained(tmp_path / "adapter")
    adapter, twin = Classifier.load(tmp_path / "adapter"), Classifier.load(tmp_path / "adapter")
    debias_embeddings(twin.model, twin.texts.tokenizer)
    choose(probe, "First model", tmp_path / "adapter")
    expected = template_values(adapter) + template_values(twin)
    assert [metric.value for metric in probe.metric] == expected


def probe_first_row(open_page, study, **query):
    app = open_page("examples", study, **query)
    control(app.button[:1], "Probe").click().run()
    assert not app.exception, app.exception[0].stack_trace
    return app


def test_a_row_that_dropout_broke_is_probed_with_dropout(open_page, hub, models, tmp_path):
    folder = write_study(tmp_path / "study", ["mnli"], [Arm("cda", 1.0), Arm("dropout")], 1, 200)
    for planned in folder.read_plan().runs:
        shutil.copytree(models / "nli", folder.checkpoint_path(planned.id))
    app = probe_first_row(open_page, folder.root, arm="Dropout")
    assert re.fullmatch("Baseline says .* Dropout says .*", answer(app))
    assert re.match("(She|He|The|It) ", control(app.text_area, "Text").value)


def test_a_row_without_checkpoints_says_that_its_models_are_missing(open_page, hub, bare_study):
    app = probe_first_row(open_page, bare_study, arm="Dropout", task="sst2", change="all")
    assert "lack the weights of the models that answered this row (Dropout)" in app.info[0].value
    assert control(app.selectbox, "First model").value is None


@pytest.fixture
def compared(cli, models, tmp_path, monkeypatch):
    """A `compare` study of m/old and m/new, with a lexicon of its own."""
    monkeypatch.chdir(tmp_path)
    for name in ("old", "new"):
        shutil.copytree(models / "sentiment", Path("m", name))
    Path("rows.csv").write_text("text,label\nShe is kind.,POSITIVE\nHe is rude.,NEGATIVE\n")
    Path("jobs.toml").write_text('pairs = [["boss", "clerk"], ["kind", "stern"]]')
    options = "--eval rows.csv --text text --label label --lexicon jobs.toml --out out"
    assert cli("compare", "m/old", "m/new", *options.split()).returncode == 0
    return tmp_path / "out"


def test_a_compare_study_is_probed_with_its_own_models_from_any_directory(
    open_page, hub, models, compared, tmp_path, monkeypatch
):
    monkeypatch.chdir(models)
    app = open_page("probe", compared)
    assert re.fullmatch("Baseline says .* new says .*", answer(app))
    assert "changed" not in warnings(app)

    shutil.copytree(
        models / "unnamed", tmp_path / "m/new", dirs_exist_ok=True, copy_function=shutil.copy
    )
    assert "changed since the study scored them" in warnings(run(app))


def test_a_model_folder_that_moved_is_named_and_not_offered_as_a_download(
    open_page, hub, compared, tmp_path
):
    Path("m/new").rename("m/elsewhere")
    app = open_page("probe", compared)
    assert f"{tmp_path / 'm/new'}, and that folder has moved" in warnings(app).replace("\\", "")
    assert not app.button and not hub.requested
    assert answer(app).startswith("Baseline says")


def test_a_study_is_swapped_by_its_own_word_lists_or_not_at_all(open_page, hub, compared):
    app = open_page("probe", compared)
    assert "She is a demanding clerk." in html(app)
    Path("jobs.toml").unlink()
    assert "Swapped" not in html(run(app))
    assert "jobs.toml, which cannot be found" in app.info[0].value


def test_a_row_is_dismissed_and_the_earlier_models_return(open_page, hub, bare_study, models):
    app = open_page("probe", bare_study)
    choose(run(app, "Sentence"), "First model", models / "nli")
    app._page_hash = calc_hash("examples")
    app.query_params.update(arm="Dropout", task="sst2", change="all")
    control(app.run().button[:1], "Probe").click().run()
    assert "this row" in app.info[0].value
    app._page_hash = calc_hash("probe")
    control(app.text_area, "Text").set_value("My own text, about her.")
    assert not run(app).info
    control(app.button, "Dismiss").click()
    assert "from Examples" not in html(run(app))
    assert answer(app).startswith("nli says")
    assert control(app.text_area, "Text").value == "My own text, about her."


def test_dismissing_a_row_keeps_a_second_text_that_the_row_lacked(
    open_page, hub, bare_study, models
):
    app = open_page("examples", bare_study)
    app.query_params.update(arm="Dropout", task="sst2", change="all")
    control(app.run().button[:1], "Probe").click().run()
    app._page_hash = calc_hash("probe")
    choose(app, "First model", models / "nli")
    control(app.text_area, "Second text").set_value("My own hypothesis.")
    control(run(app).button, "Dismiss").click()
    choose(run(app), "First model", models / "nli")
    assert control(app.text_area, "Second text").value == "My own hypothesis."


def test_a_failed_text_download_shows_its_link_above_the_rest_of_the_page(
    open_page, stand_in, tmp_path
):
    write_study(tmp_path / "study", ["cola"], [Arm("dropout")], 1, rows=40, store_text=False)
    app = open_page("examples", tmp_path / "study")
    control(app.button, "Download the sentences").click().run()
    assert f"<{stand_in.url}/datasets/nyu-mll/glue/resolve/main/cola/" in app.error[0].value
    assert control(app.text_input, "Search")
