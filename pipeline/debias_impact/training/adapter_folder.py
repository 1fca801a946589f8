"""Loading a saved peft adapter, such as LoRA, as an ordinary model with the adapter merged in."""

import re
from typing import Any

import torch
import transformers
from torch import Tensor

from debias_impact.errors import InputError
from debias_impact.training.lora import check_mergeable, merge_adapters
from debias_impact.training.models import ModelSource

_CLASSES_BY_TASK = {
    "SEQ_CLS": "MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING",
    "CAUSAL_LM": "MODEL_FOR_CAUSAL_LM_MAPPING",
    "SEQ_2_SEQ_LM": "MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING",
    "TOKEN_CLS": "MODEL_FOR_TOKEN_CLASSIFICATION_MAPPING",
    "QUESTION_ANS": "MODEL_FOR_QUESTION_ANSWERING_MAPPING",
}
_LAST_HEAD_LAYER = re.compile(r"(classifier|score)(\.out_proj)?\.weight")
_WORD_TABLE = re.compile(r".*\.(word_embeddings|wte|embed_tokens|embed_in)\.weight")


def describe_adapted(config: Any, adapter: ModelSource) -> None:
    """Edits the base model's config to fit the adapter: its class, vocabulary and label count.

    An adapter records those sizes only in the shapes of its weights.
    """
    # QLoRA quantizes its base while loading, and notes that in any config.json that it saves.
    vars(config).pop("quantization_config", None)
    config.architectures = [_trained_class(_read_settings(adapter), config)]
    for name, weight in _read_weights(adapter).items():
        if _WORD_TABLE.fullmatch(_plain_name(name)):
            config.get_text_config().vocab_size = len(weight)
        if _LAST_HEAD_LAYER.fullmatch(_plain_name(name)) and len(weight) != config.num_labels:
            config.num_labels, config.problem_type = len(weight), None


def merged_weights(adapter: ModelSource, model: Any, fresh: list[str]) -> dict[str, Tensor]:
    """The weights of the base `model` with the adapter merged in.

    `fresh` names the weights that the base's files lack. Those that the adapter lacks too are
    random, and are left out.
    """
    import peft

    settings = _read_settings(adapter)
    settings.base_model_name_or_path = None  # or peft warns that the hub's name became a path
    wrapped = peft.get_peft_model(model, settings).eval()
    # It names the weights that are missing or left over, which would give another model.
    wrapped.load_adapter(
        str(adapter.folder), "default", torch_device="cpu", strict_adapter_check="error"
    )
    ids = torch.arange(5, 13)[None]
    inputs = {"input_ids": ids}
    if model.config.is_encoder_decoder:
        inputs["decoder_input_ids"] = ids
    with torch.no_grad():
        before = wrapped(**inputs)[0]
        merged = merge_adapters(wrapped)
        change = (merged(**inputs)[0] - before).abs().max()
    if change > 1e-3 * before.abs().max().clamp(min=1):
        raise InputError(
            f"Merging the adapter '{adapter.name}' into its model changes its outputs, as it does "
            "when only one of two tied layers is adapted. Save its predictions, and `import` them."
        )
    still_random = set(fresh) - set(map(_plain_name, _read_weights(adapter)))
    return {name: value for name, value in merged.state_dict().items() if name not in still_random}


def _read_settings(adapter: ModelSource) -> Any:
    import peft

    settings = peft.PeftConfig.from_pretrained(str(adapter.folder))
    check_mergeable([settings], f"The adapter '{adapter.name}'")
    return settings


def _read_weights(adapter: ModelSource) -> dict[str, Tensor]:
    import peft

    return peft.load_peft_weights(str(adapter.folder), device="cpu")


def _plain_name(saved_name: str) -> str:
    """A weight's name without what peft's wrappers add to it."""
    return saved_name.removeprefix("base_model.model.").replace(".base_layer.", ".")


def _trained_class(settings: Any, config: Any) -> str:
    """The name of the transformers class that the adapter was put into."""
    if settings.task_type is None and settings.auto_mapping:
        name = settings.auto_mapping["base_model_class"]
        if not hasattr(getattr(transformers, name, None), "base_model_prefix"):
            raise ValueError(f"it was made for {name}, which is not a model of transformers.")
        return str(name)
    classes = getattr(transformers, _CLASSES_BY_TASK.get(settings.task_type, "MODEL_MAPPING"))
    return str(classes[type(config)].__name__)
