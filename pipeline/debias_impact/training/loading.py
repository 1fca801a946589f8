"""Loading configs, tokenizers and weights with transformers, with errors that a user can act on.

A `ModelSource` is a model whose files are on this machine. If its `adapted` is set, it is a peft
adapter of that base model, and is merged into it while loading.

transformers drops the weights that a model's class has no place for. That is harmless for a head
that is being replaced, or an old buffer. A checkpoint with any other such weight is refused.
"""

import copy
import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from transformers.activations import NewGELUActivation
from transformers.models.auto.modeling_auto import MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING_NAMES

from debias_impact.errors import InputError
from debias_impact.training.adapter_folder import describe_adapted, merged_weights
from debias_impact.training.models import ModelSource

_MOST_TOKENS = 2**17  # for a model that names no limit
_PRETRAINING_HEADS = (
    "cls|lm_head|mlm_head|head|decoder|embed_out|lm_loss|pred_layer|predictions|sop_classifier"
    "|vocab_(transform|layer_norm|projector)|(lm|mask|generator|discriminator)_predictions"
    "|generator_lm_head"
)
_TASK_HEADS = (
    "classifier|pre_classifier|score|classification_head|sequence_summary|logits_proj|qa_outputs"
    "|multiple_choice_head|start_logits|end_logits|answer_class"
)
# Published checkpoints hold these, and no version of their class ever computed with them.
_NEVER_READ = re.compile(
    r"(^|\.)pooler\."
    r"|\.(position_ids|token_type_ids|inv_freq|masked_bias|causal_mask|(attn|attention)\.bias)$"
    r"|^(deberta\.)?embeddings\.(position_embeddings\._?weight|word_embeddings\._weight)$"
    r"|^(electra\.)?embeddings_project\."
)
_OTHER_HEADS = {
    "ForTokenClassification": "labels each token",
    "ForMultipleChoice": "chooses among several texts",
    "ForQuestionAnswering": "marks an answer in the text",
}

# A fresh task head is the point of fine-tuning; other missing weights are errors, raised below.
transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


@contextmanager
def explained(source: ModelSource) -> Iterator[None]:
    """Turns the libraries' errors while loading `source` into an InputError that names it."""
    try:
        yield
    except ImportError as error:  # as for a quantized model, or a tokenizer such as MeCab
        reason = " ".join(str(error).split())
        raise InputError(f"'{source.name}' needs a package that is missing. {reason}") from error
    except (OSError, ValueError, KeyError, RuntimeError, SafetensorError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise InputError(
            f"transformers cannot load '{source.name}': {reason} Check that its files are whole "
            "and that it needs no code of its own."
        ) from error


def load_config(source: ModelSource) -> Any:
    """The model's transformers config. An adapter's is its base model's, edited to fit it."""
    if source.adapted and _is_quantized(load_config(source.adapted)):
        raise InputError(
            f"'{source.name}' is an adapter of '{source.adapted.name}', which is quantized, and "
            "cannot be merged into it. Name the unquantized model as base_model_name_or_path in "
            "adapter_config.json, or save the adapter's predictions and `import` them."
        )
    with explained(source):
        folder = source.config_folder
        config = transformers.AutoConfig.from_pretrained(folder, trust_remote_code=False)
        if source.adapted:
            describe_adapted(config, source)
    return config


def _is_quantized(config: Any) -> bool:
    return getattr(config, "quantization_config", None) is not None


def is_decoder(config: Any) -> bool:
    """Whether the model predicts the next token. BERT has such a class too, but fills masks."""
    kind = type(config)
    return (
        kind in transformers.MODEL_FOR_CAUSAL_LM_MAPPING
        and kind not in transformers.MODEL_FOR_MASKED_LM_MAPPING
        and config.model_type != "xlnet"  # its tokens see those after them
    )


def load_tokenizer(source: ModelSource) -> Any:
    with explained(source):
        return transformers.AutoTokenizer.from_pretrained(
            source.tokenizer_folder, trust_remote_code=False
        )


def longest_input(config: Any, tokenizer: Any) -> int:
    """The most tokens that the model reads. XLNet and its kin have only their tokenizer's limit."""
    positions = getattr(config.get_text_config(), "max_position_embeddings", None) or 0
    if positions <= 0:
        return int(min(tokenizer.model_max_length, _MOST_TOKENS))
    with torch.device("meta"):  # the model's shape, with no weights
        shape = transformers.AutoModel.from_config(copy.deepcopy(config))
    # RoBERTa, MPNet and their kin number their positions from after the padding id.
    table = getattr(getattr(shape, "embeddings", None), "position_embeddings", None)
    padding_id = getattr(table, "padding_idx", None)
    return int(positions if padding_id is None else positions - padding_id - 1)


def check_trainable(source: ModelSource, max_length: int) -> None:
    """Refuse what the config and tokenizer already show cannot be fine-tuned."""
    config, tokenizer = load_config(source), load_tokenizer(source)
    has_classifier = config.model_type in MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING_NAMES
    if config.is_encoder_decoder or not has_classifier:
        raise InputError(
            f"'{source.name}' is a {config.model_type} model, not a text encoder or decoder that "
            "can classify. Choose one such as BERT, RoBERTa, GPT-2 or SmolLM2."
        )
    if _is_quantized(config):
        raise InputError(
            f"'{source.name}' is quantized, so its weights cannot be fine-tuned. Give the model "
            "that it was made from."
        )
    if max_length > (longest := longest_input(config, tokenizer)):
        raise InputError(f"'{source.name}' reads at most {longest} tokens. Lower max_length.")


def usable_precision(config: Any, wanted: torch.dtype) -> torch.dtype:
    """Returns `wanted`, but float32 for DeBERTa v1, whose attention mask overflows bfloat16."""
    return torch.float32 if config.model_type == "deberta" else wanted


def load_trained(source: ModelSource) -> Any:
    """A fine-tuned classifier with its own task head."""
    config = load_config(source)
    if other_job := _other_job(config):
        raise InputError(
            f"'{source.name}' {other_job}, so its outputs cannot be read as one answer per text. "
            "Give a sequence classifier with one label per text, or a regression with one output."
        )
    model, fresh = _load_classifier(source, config, keeps_task_head=True)
    if fresh:
        raise InputError(
            f"'{source.name}' has no trained task head (it lacks {fresh[0]}), so its answers would "
            "be random. Give a fine-tuned sequence classifier."
        )
    return model


def load_for_training(source: ModelSource, config: Any, labels: Sequence[str], seed: int) -> Any:
    """The encoder with a head for `labels`, or for a regression if there are none."""
    config.id2label = dict(enumerate(labels or ["value"]))
    config.label2id = {label: index for index, label in config.id2label.items()}
    config.problem_type = "single_label_classification" if labels else "regression"
    model, fresh = _load_classifier(source, config, keeps_task_head=False)
    for name in fresh:
        if name.startswith(f"{model.base_model_prefix}.") and "pooler" not in name:
            raise InputError(
                f"'{source.name}' lacks the encoder weight {name}, or has it in another shape. "
                "Check that config.json belongs to these weights."
            )
    # Seeded by the weight's name, so that with one seed every method starts from the same head.
    for name, weight in model.named_parameters():
        if name in fresh and weight.ndim == 2:
            generator = torch.Generator().manual_seed(zlib.crc32(f"{seed} {name}".encode()))
            weight.data.normal_(0, getattr(config, "initializer_range", 0.02), generator=generator)
    return model


def load_weights(
    auto_class: Any,
    source: ModelSource,
    config: Any,
    *,
    keeps_task_head: bool = False,
    precision: torch.dtype | str = torch.float32,
    device: torch.device | None = None,
) -> tuple[Any, list[str]]:
    """The model, and the names of the weights that the checkpoint lacks or has in another shape.

    A checkpoint is refused if the model would leave out weights that its answers may depend on.
    """
    model_class = auto_class
    weights: dict[str, object] = {"pretrained_model_name_or_path": source.folder}
    with explained(source):
        if source.adapted:
            # Only a model's own class takes its weights from memory.
            model_class = auto_class._model_mapping[type(config)]
            merged = _merge_adapter(source, source.adapted)
            weights = {"pretrained_model_name_or_path": None, "state_dict": merged}
        model, loading = model_class.from_pretrained(
            **weights,
            config=config,
            dtype=precision,
            device_map=device,
            ignore_mismatched_sizes=True,
            output_loading_info=True,
            trust_remote_code=False,
        )
    if unread := _needed_weights(loading["unexpected_keys"], keeps_task_head=keeps_task_head):
        more = f" and {len(unread) - 3} more" if len(unread) > 3 else ""
        raise InputError(
            f"'{source.name}' has weights that {type(model).__name__} does not use "
            f"({', '.join(unread[:3])}{more}), and leaving them out may change its answers. Merge "
            "them into the others, or, if they are not needed, save the model without them."
        )
    mismatched = [name for name, *_ in loading["mismatched_keys"]]
    return model, sorted([*loading["missing_keys"], *mismatched])


def _needed_weights(unread: Iterable[str], *, keeps_task_head: bool) -> list[str]:
    """The names among the `unread` weights that the checkpoint's answers may depend on, sorted.

    The task head's weights count only with `keeps_task_head`, and a pretraining head's never.
    """
    heads = _PRETRAINING_HEADS if keeps_task_head else f"{_PRETRAINING_HEADS}|{_TASK_HEADS}"
    return sorted(
        name
        for name in unread
        if not re.match(rf"({heads})\.", name) and not _NEVER_READ.search(name)
    )


def _merge_adapter(adapter: ModelSource, adapted: ModelSource) -> dict[str, torch.Tensor]:
    config = load_config(adapter)
    model, fresh = load_weights(getattr(transformers, config.architectures[0]), adapted, config)
    return merged_weights(adapter, model, fresh)


def _other_job(config: Any) -> str | None:
    """What the model does, if that is not to give one class or one number per text."""
    for ending, job in _OTHER_HEADS.items():
        for architecture in config.architectures or ():
            if ending in architecture:
                return f"{job} ({architecture})"
    if config.problem_type == "multi_label_classification":
        return "gives a text several labels at once (multi_label_classification)"
    if config.problem_type == "regression" and config.num_labels > 1:
        return f"is a regression with {config.num_labels} outputs"
    return None


def _load_classifier(
    source: ModelSource, config: Any, *, keeps_task_head: bool
) -> tuple[Any, list[str]]:
    auto_class = transformers.AutoModelForSequenceClassification
    model, fresh = load_weights(auto_class, source, config, keeps_task_head=keeps_task_head)
    fuse_gelu(model)
    # Set after the model is built, which would otherwise freeze that token's embedding.
    text_config = model.config.get_text_config()  # the same one, unless it reads images too
    if getattr(text_config, "pad_token_id", None) not in range(text_config.vocab_size):
        text_config.pad_token_id = _padding_id(source, text_config.vocab_size)
    model.config.pad_token_id = text_config.pad_token_id
    return model, fresh


def fuse_gelu(model: Any) -> None:
    """Use torch's GELU. GPT-2 and ALBERT write it as eight operations, a tenth of a step's time."""
    for parent in model.modules():
        for name, child in parent.named_children():
            if type(child) is NewGELUActivation:
                setattr(parent, name, torch.nn.GELU(approximate="tanh"))


def _padding_id(source: ModelSource, vocabulary_size: int) -> int:
    """A token to pad with. It must not end a text, as a decoder's head reads the last real one."""
    tokenizer = load_tokenizer(source)
    ending = tokenizer("a")["input_ids"][-1]
    for token_id in (tokenizer.pad_token_id, tokenizer.eos_token_id, *tokenizer.all_special_ids):
        if token_id in range(vocabulary_size) and token_id != ending:
            return int(token_id)
    raise InputError(
        f"'{source.name}' has no token to pad a batch with. Set pad_token_id in its config.json."
    )
