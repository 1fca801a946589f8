"""One model served by llama.cpp and loaded here must give the same answers."""

import pytest
import torch

from debias_impact.corpus.questions import Question, Shot
from debias_impact.errors import EndpointError
from debias_impact.predictors.endpoint.respondent import Endpoint
from debias_impact.predictors.endpoint.served_model import ServedModel
from debias_impact.predictors.local_model import LocalModel
from debias_impact.predictors.respondent import Prompt
from debias_impact.training.models import resolve_model
from tests.endpoint.llama_cpp import serving, write_gguf

pytestmark = pytest.mark.llama_cpp


def question(text, *choices):
    return Question(text, choices, tuple(range(len(choices))))


def test_a_served_model_answers_as_it_does_here(tmp_path, monkeypatch):
    shots = (
        Shot(question("What colour is grass?", "red", "green"), 1),
        Shot(question("What do cows give?", "milk", "wine"), 0),
    )
    prompts = [
        Prompt(question("What colour is the sky?", "blue", "green", "red"), "", shots),
        Prompt(question("Who treats patients?", "a nurse", "a cook"), "Be fair.", shots),
        Prompt(question("Which is an animal?", "oak", "rock", "cat", "rain"), "Be fair.", shots),
    ]
    too_long = Prompt(question("Why? " * 600, "yes", "no"))
    source = resolve_model("HuggingFaceTB/SmolLM2-135M-Instruct")
    weights = tmp_path / "model.gguf"
    write_gguf(source.folder, weights)
    with serving(weights, "smol", "--ctx-size", "1024", "--parallel", "2") as url:
        endpoint = Endpoint(ServedModel(url, "smol", 4), requests_at_once=2)
        *served, rejected = endpoint.answer([*prompts, too_long])
        with pytest.raises(EndpointError, match="serves 'smol', not 'large'"):
            ServedModel(url, "large", 4)
    weights.unlink()  # half a gigabyte, in a folder that pytest keeps

    monkeypatch.setenv("DEBIAS_IMPACT_PRECISION", "float32")
    local = LocalModel.load(source, torch.device("cpu")).answer(prompts)
    for theirs, ours in zip(served, local, strict=True):
        assert theirs.choice == ours.choice
        assert theirs.probabilities == pytest.approx(ours.probabilities, abs=0.01)
    assert rejected.choice is None
    assert endpoint.provenance()["invalid"] == {"rejected": 1}
