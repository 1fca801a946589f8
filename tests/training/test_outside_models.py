"""Hubs, checkpoints and devices that differ from the usual ones."""

import json
from http.server import BaseHTTPRequestHandler

import numpy as np
import peft
import pytest
import torch
import transformers

from debias_impact.errors import InputError
from debias_impact.methods.base import Method
from debias_impact.methods.fine_tuning import fine_tune
from debias_impact.runner.resources import choose_workers
from debias_impact.study.settings import Training
from debias_impact.training import devices, optimizer
from debias_impact.training.classifier import Classifier
from debias_impact.training.loading import check_trainable
from debias_impact.training.models import NotDownloaded, resolve_model
from tests.models import decoder_tokenizer, new_run, save_random, small_config, task_of
from tests.stand_in import COMMIT

FOUR_BITS = {"quantization_config": {"quant_method": "bitsandbytes", "load_in_4bit": True}}
PYPI_BUILD = ["sm_75", "sm_80", "sm_86", "sm_90a", "sm_100", "sm_120", "compute_120"]


def edit_json(path, changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.fixture
def adapter(tmp_path):
    """An adapter's folder, beside its model in `base`."""
    base = save_random(tmp_path / "base", small_config("gpt2"))
    model = transformers.AutoModelForSequenceClassification.from_pretrained(base)
    settings = peft.LoraConfig(task_type="SEQ_CLS", r=2, fan_in_fan_out=True)
    peft.get_peft_model(model, settings).save_pretrained(tmp_path / "adapter")
    return tmp_path / "adapter"


def answer_missing_files_with(server, monkeypatch, status, code):
    """The hub tells its kinds of refusal apart by a header."""
    handler: type[BaseHTTPRequestHandler] = server.RequestHandlerClass
    serve = handler.do_GET

    def refuse_or_serve(request):
        if request.path.partition("?")[0] in server.files:
            return serve(request)
        request.send_response(status)
        request.send_header("X-Error-Code", code)
        request.send_header("Content-Length", "0")
        return request.end_headers()

    for method in ("do_GET", "do_HEAD"):
        monkeypatch.setattr(handler, method, refuse_or_serve)


def test_a_gated_model_says_how_to_get_access(adapter, stand_in, monkeypatch):
    stand_in.add_model("lab/gated", adapter.with_name("base"))
    stand_in.files = {path: about for path, about in stand_in.files.items() if "/api/" in path}
    answer_missing_files_with(stand_in, monkeypatch, 401, "GatedRepo")
    with pytest.raises(InputError, match=r"is gated\. Ask for access at .*/lab/gated"):
        resolve_model("lab/gated")


def test_an_adapter_gets_the_revision_that_it_was_trained_on(adapter, stand_in, monkeypatch):
    stand_in.add_model("lab/base", adapter.with_name("base"))
    old = "0" * 40
    stand_in.files |= {path.replace(COMMIT, old): body for path, body in stand_in.files.items()}
    stand_in.files["/api/models/lab/base/revision/v1"] = b'{"id": "lab/base", "sha": "%s"}' % (
        old.encode()
    )
    settings = adapter / "adapter_config.json"
    edit_json(settings, {"base_model_name_or_path": "lab/base"})
    assert resolve_model(str(adapter)).adapted.revision == COMMIT

    edit_json(settings, {"revision": "v1"})
    with pytest.raises(NotDownloaded):  # the cached main branch must not stand in for it
        resolve_model(str(adapter), download=False)
    monkeypatch.setattr("tests.stand_in.COMMIT", old)
    assert resolve_model(str(adapter)).adapted.revision == old
    assert resolve_model(str(adapter), download=False).adapted.revision == old

    edit_json(settings, {"revision": "v2"})
    answer_missing_files_with(stand_in, monkeypatch, 404, "RevisionNotFound")
    with pytest.raises(InputError, match="no revision 'v2'"):
        resolve_model(str(adapter))


def test_a_quantized_model_is_refused_with_the_way_out(adapter):
    base = adapter.with_name("base")
    edit_json(base / "config.json", FOUR_BITS)
    with pytest.raises(InputError, match="Name the unquantized model"):
        Classifier.load(adapter)
    with pytest.raises(InputError, match="cannot be fine-tuned"):
        check_trainable(resolve_model(str(base)), 64)
    with pytest.raises(InputError, match=r"needs a package.*bitsandbytes"):
        Classifier.load(base)


def test_a_qlora_adapter_merges_into_its_unquantized_base(adapter):
    rows = task_of(["a good film", "a dull one"]).train
    expected = Classifier.load(adapter).predict(rows)
    (adapter / "config.json").write_text((adapter.with_name("base") / "config.json").read_text())
    edit_json(adapter / "config.json", FOUR_BITS)
    assert np.array_equal(Classifier.load(adapter).predict(rows), expected)


def save_gemma3(folder):
    text = {"vocab_size": 1000, "num_key_value_heads": 2, "head_dim": 8}
    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_hidden_layers": 2}
    sizes["num_attention_heads"] = 4
    config = transformers.Gemma3Config(
        text_config=sizes | text | {"max_position_embeddings": 96},
        vision_config=sizes | {"image_size": 28, "patch_size": 14},
        mm_tokens_per_image=4,
    )
    transformers.AutoModel.from_config(config).save_pretrained(folder)
    decoder_tokenizer().save_pretrained(folder)
    return str(folder)


def test_a_model_that_also_reads_images_is_sized_by_its_text_config_and_trains(tmp_path):
    source = resolve_model(save_gemma3(tmp_path))
    assert choose_workers([(source, Training())], 1, None).threads == 1
    with pytest.raises(InputError, match="at most 96 tokens"):
        check_trainable(source, 128)
    run = new_run(task_of(["she left", "he stayed"] * 8), model=source.name, epochs=8)
    fine_tune(Method(), run)
    assert run.report["loss_last_epoch"] < run.report["loss_first_epoch"]


def test_a_gpu_that_torch_has_no_kernels_for_is_passed_over(monkeypatch, caplog):
    v100, a100, rtx_4090, h100, future = (7, 0), (8, 0), (8, 9), (9, 0), (13, 0)
    gpus = [v100, a100, rtx_4090, h100, future]
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: len(gpus))
    monkeypatch.setattr(torch.cuda, "get_arch_list", lambda: PYPI_BUILD)
    monkeypatch.setattr(torch.cuda, "get_device_capability", lambda gpu: gpus[gpu.index])
    assert [gpu.index for gpu in devices.accelerators()] == [1, 2, 3, 4]
    gpus = [v100]
    assert devices.best_device() == devices.CPU
    assert caplog.text.count("GPU 0 is not used") == 1


def test_gradients_are_clipped_where_the_kernel_ignores_the_divisor(monkeypatch):
    def first_moment():
        weight, gradient, mean, square = torch.tensor([[1.0], [8.0], [0.0], [0.0]])
        update = (weight, gradient, mean, square, torch.zeros(()))
        optimizer.fused_adam([update], torch.tensor(8.0), 0.1)
        return mean.item()

    assert first_moment() == pytest.approx(0.1)
    adam = optimizer.adam
    monkeypatch.setattr(optimizer, "adam", lambda *a, grad_scale, **others: adam(*a, **others))
    monkeypatch.setattr(optimizer, "_DEVICES_THAT_SCALE", ())
    assert first_moment() == pytest.approx(0.1)
