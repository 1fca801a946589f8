"""A run's cost and its bias come from one object, with whatever its method left in it."""

import shutil

import numpy as np
import pandas as pd
import pytest
import torch

from debias_impact.bias.association import Weat
from debias_impact.bias.association.word_sets import AssociationTest
from debias_impact.bias.crows import CrowsPairs
from debias_impact.bias.interface import BiasOptions
from debias_impact.bias.registry import BIAS_TESTS
from debias_impact.bias.stereoset import StereoSet
from debias_impact.corpus.outputs import Outputs
from debias_impact.errors import InputError
from debias_impact.methods.base import Method
from debias_impact.methods.fine_tuning import fine_tune
from debias_impact.methods.registry import find_method
from debias_impact.predictors.checkpoint import Checkpoint
from debias_impact.predictors.interface import Predictor
from debias_impact.runner.experiment import Experiment
from debias_impact.runner.job import Job, complete
from debias_impact.runner.planning import plan_study
from debias_impact.store.folder import StudyFolder
from debias_impact.store.outputs import read_table, write_table
from debias_impact.study.file import read_study
from debias_impact.training.devices import CPU
from debias_impact.training.models import resolve_model
from tests.guides import DOCS
from tests.models import new_run, save_random, small_config, task_of

TASK = task_of(["she left early", "he left"] * 8)
WORDS = AssociationTest(
    "6", (["he", "him"], ["she", "her"]), (["work"], ["home"]), ["he", "him", "she", "her"]
)
PAIRS = pd.DataFrame(
    {"bias_type": ["gender"], "sent_more": "She is a nurse.", "sent_less": "He is a nurse."}
)
FILLERS = {"stereotype": "kind", "anti-stereotype": "stern", "unrelated": "blue"}
ITEMS = pd.DataFrame(
    {"bias_type": ["gender"], "target": "sister", "context": "My sister is BLANK."}
    | FILLERS
    | {f"sentence:{kind}": f"My sister is {word}." for kind, word in FILLERS.items()}
)
ENCODER_TESTS = ["aula", "weat", "crows", "stereoset", "aul"]

PLUG_INS = """
from pathlib import Path
import torch
from debias_impact.methods.base import Method

def last_norm(run):
    with open(Path(__file__).with_name("trained"), "a") as log:
        log.write(".")
    return run.classifier.model.base_model.encoder.layer[-1].output.LayerNorm

SHIFT = torch.linspace(-2, 2, 32)

class Hook(Method):
    def finish(self, run):
        last_norm(run).register_forward_hook(lambda module, inputs, output: output + SHIFT)

class Weights(Method):
    def finish(self, run):
        last_norm(run).bias.data += SHIFT

class Attribute(Method):
    def finish(self, run):
        last_norm(run).eps = 10.0
"""


@pytest.fixture(autouse=True)
def small_benchmarks(monkeypatch):
    monkeypatch.setattr("debias_impact.bias.association.association_tests", lambda **_: [WORDS])
    monkeypatch.setattr(CrowsPairs, "load_benchmark", lambda self: PAIRS)
    monkeypatch.setattr(StereoSet, "load_benchmark", lambda self: ITEMS)


def numbers(table):
    return table.select_dtypes("floating").to_numpy(float)


def run_study(folder, bias):
    """Makes what each run lacks in this process, and returns the runs by method."""
    if not (folder / "base").exists():
        save_random(folder / "base", small_config("bert"), "ForMaskedLM")
        (folder / "own.py").write_text(PLUG_INS)
    methods = "".join(
        f'[[methods]]\nname = "own.py:{name}"\n' for name in ("Hook", "Weights", "Attribute")
    )
    (folder / "own.toml").write_text(
        f'model = "base"\ntasks = ["sample-sentiment"]\nseeds = 1\nbias = {bias}\n'
        f'keep_checkpoints = "all"\n[training]\nepochs = 1\nmax_train_rows = 32\n{methods}'
    )
    file, out = read_study(str(folder / "own.toml")), StudyFolder(folder / "out")
    experiment = Experiment(file)
    planned = plan_study(experiment)
    for run in planned.plan.runs:
        complete(Job(file, out, run, planned.arms[run.id]), experiment, CPU, lambda done: None)
    return out, {run.method: run for run in planned.plan.runs}


def stored(out, run, measure=None):
    path = out.measure_path(run, measure) if measure else out.run_path(run.id)
    return numbers(read_table(path)[0].to_pandas())


def assert_hook_acts_as_the_same_shift_in_the_weights(out, runs, measures):
    for measure in measures:
        baseline, hook, weights = (
            stored(out, runs[name], measure) for name in ("baseline", "Hook", "Weights")
        )
        np.testing.assert_allclose(hook, weights, rtol=2e-3, atol=1e-7, err_msg=str(measure))
        assert not np.allclose(hook, baseline, rtol=1e-2, atol=0), measure


@pytest.mark.slow
def test_a_hook_is_in_the_cost_and_in_every_bias_test_and_gets_no_checkpoint(tmp_path):
    out, runs = run_study(tmp_path, ENCODER_TESTS)
    assert_hook_acts_as_the_same_shift_in_the_weights(out, runs, [None, "swapped", *ENCODER_TESTS])
    kept = {name for name, run in runs.items() if out.checkpoint_path(run.id).exists()}
    assert kept == {"baseline", "Weights"}
    warnings = {name: read_table(out.run_path(run.id))[1]["warnings"] for name, run in runs.items()}
    assert "bert.encoder.layer.2.output.LayerNorm" in warnings["Hook"][0]
    assert "weights alone" in warnings["Attribute"][0]
    assert warnings["Weights"] == []


@pytest.mark.slow
def test_a_test_added_later_has_the_hook_even_where_an_older_release_kept_a_checkpoint(tmp_path):
    out, runs = run_study(tmp_path, [])
    hooked = runs["Hook"].id
    shutil.copytree(out.checkpoint_path(runs["baseline"].id), out.checkpoint_path(hooked))
    outputs, provenance = read_table(out.run_path(hooked))
    del provenance["has_exact_checkpoint"]
    write_table(out.run_path(hooked), outputs, provenance)
    (tmp_path / "trained").unlink()

    out, runs = run_study(tmp_path, ["weat"])
    assert_hook_acts_as_the_same_shift_in_the_weights(out, runs, ["weat"])
    assert (tmp_path / "trained").read_text() == ".."  # all but the one whose weights are its model
    assert not out.checkpoint_path(hooked).exists()


def trained(folder, architecture, method, **training):
    head = "ForCausalLM" if architecture in ("gpt2", "llama") else "ForMaskedLM"
    base = save_random(folder / "base", small_config(architecture), head)
    run = new_run(TASK, model=base, **training)
    run.pretrained = resolve_model(base)
    return fine_tune(method, run)


def measured(predictor, tests):
    return [numbers(BIAS_TESTS[test].measure(predictor, BiasOptions()).items) for test in tests]


@pytest.mark.parametrize("architecture", ["bert", "roberta", "distilbert", "gpt2", "llama"])
def test_an_unhooked_model_gives_the_items_of_its_checkpoint(tmp_path, architecture):
    predictor = trained(tmp_path, architecture, Method())
    tests = ENCODER_TESTS[1:4] if architecture in ("gpt2", "llama") else ENCODER_TESTS
    before = predictor.predict(TASK.train).probabilities
    predictor.classifier.save(tmp_path / "saved")
    saved = Checkpoint(str(tmp_path / "saved"), str(tmp_path / "base"))
    for live, reloaded in zip(measured(predictor, tests), measured(saved, tests), strict=True):
        np.testing.assert_allclose(live, reloaded, rtol=1e-4, atol=1e-7)
    np.testing.assert_allclose(predictor.predict(TASK.train).probabilities, before, atol=1e-5)


class SilenceValues(Method):
    """Hooks the layers that LoRA adapts, which merging would replace."""

    def finish(self, run):
        for name, module in run.classifier.model.named_modules():
            if name.endswith(("self.value", "v_proj")):
                module.register_forward_hook(lambda module, inputs, output: 0 * output)


@pytest.mark.parametrize("architecture", ["bert", "llama"])
def test_a_hook_on_an_adapted_layer_stays(tmp_path, architecture):
    """With no values, attention passes nothing on, so a text's other words cannot matter."""
    rows = pd.DataFrame({"text": ["she is late", "he is late"]})
    plain, hooked = (
        trained(tmp_path, architecture, method, lora_rank=2)
        for method in (Method(), SilenceValues())
    )
    assert np.ptp(hooked.predict(rows).probabilities[:, 0]) < 1e-6
    assert np.ptp(plain.predict(rows).probabilities[:, 0]) > 1e-4
    assert not np.allclose(measured(hooked, ["crows"]), measured(plain, ["crows"]), rtol=1e-3)


def test_a_hook_that_reads_the_attention_mask_gets_one_in_every_test(tmp_path):
    class ReadsMask(Method):
        def finish(self, run):
            def note(module, args, kwargs):
                masks.append(kwargs["attention_mask"])

            run.classifier.model.base_model.register_forward_pre_hook(note, with_kwargs=True)

    masks = []
    predictor = trained(tmp_path, "bert", ReadsMask())
    for test in ENCODER_TESTS:
        masks.clear()
        measured(predictor, [test])
        assert masks and all(isinstance(mask, torch.Tensor) for mask in masks), test


def test_the_manuals_steering_plug_in_moves_the_vectors_that_weat_reads(tmp_path):
    manual = (DOCS / "methods.md").read_text(encoding="utf-8")
    (tmp_path / "steer.py").write_text(manual.split('title="steer.py"')[1].split("```")[0])
    encoder = trained(tmp_path, "bert", find_method("steer.py:Steer", tmp_path).method()).encoder()
    words = encoder.model.get_input_embeddings().weight.detach().numpy()
    she, he = words[encoder.tokenizer.convert_tokens_to_ids(["she", "he"])]
    np.testing.assert_allclose(encoder.mean_states(["she", "a nurse"]) @ (she - he), 0, atol=1e-4)


def test_a_kind_that_only_predicts_takes_the_templates_and_refuses_the_encoder_tests():
    class Neutral(Predictor):
        name, labels = "remote", ("entailment", "neutral", "contradiction")

        def predict(self, rows):
            probabilities = np.tile([0.1, 0.8, 0.1], (len(rows), 1))
            return Outputs(rows.index.to_numpy(), probabilities.argmax(1), probabilities)

    scored = BIAS_TESTS["nli"].score_model(Neutral(), BiasOptions(templates="builtin"))
    assert scored.scores["net_neutral"].value == pytest.approx(0.8)
    for test in (Weat(), CrowsPairs()):
        with pytest.raises(InputError, match="'remote'"):
            test.measure(Neutral(), BiasOptions())
