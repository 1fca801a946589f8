"""Loading configs, tokenizers and weights with transformers, and saying what is wrong."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
import transformers
from safetensors import SafetensorError
from transformers.models.auto.modeling_auto import MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING_NAMES

from debias_impact.errors import InputError
from debias_impact.training.models import ModelSource

# A fresh task head is the point of fine-tuning; other missing weights are errors, raised below.
transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


@contextmanager
def explained(source: ModelSource) -> Iterator[None]:
    try:
        yield
    except (OSError, ValueError, KeyError, SafetensorError) as error:
        reason = str(error).strip().partition("\n")[0]
        raise InputError(
            f"transformers cannot load '{source.name}': {reason} Check that its files are whole "
            "and that it needs no code of its own."
        ) from error


def load_config(source: ModelSource) -> Any:
    with explained(source):
        return transformers.AutoConfig.from_pretrained(source.folder, trust_remote_code=False)


def load_tokenizer(source: ModelSource) -> Any:
    with explained(source):
        return transformers.AutoTokenizer.from_pretrained(source.folder, trust_remote_code=False)


def longest_input(config: Any, tokenizer: Any) -> int:
    positions = getattr(config, "max_position_embeddings", None) or tokenizer.model_max_length
    # RoBERTa and its kin number their positions from after the padding id.
    offset = 2 if "roberta" in config.model_type or config.model_type == "camembert" else 0
    return int(positions - offset)


def check_trainable(source: ModelSource, max_length: int) -> None:
    """Refuse what the config and tokenizer already show cannot be fine-tuned."""
    config, tokenizer = load_config(source), load_tokenizer(source)
    is_encoder = not config.is_encoder_decoder and tokenizer.pad_token_id is not None
    if config.model_type not in MODEL_FOR_SEQUENCE_CLASSIFICATION_MAPPING_NAMES or not is_encoder:
        raise InputError(
            f"'{source.name}' is a {config.model_type} model, not a text encoder. Choose one such "
            "as BERT, RoBERTa or DistilBERT."
        )
    if max_length > (longest := longest_input(config, tokenizer)):
        raise InputError(f"'{source.name}' reads at most {longest} tokens. Lower max_length.")


def load_trained(source: ModelSource) -> Any:
    """A fine-tuned classifier, whole."""
    model, fresh = _load_weights(source, load_config(source))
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
    model, fresh = _load_weights(source, config)
    for name in fresh:
        if name.startswith(f"{model.base_model_prefix}.") and "pooler" not in name:
            raise InputError(
                f"'{source.name}' lacks the encoder weight {name}, or has it in another shape. "
                "Check that config.json belongs to these weights."
            )
    # Seeded by name, so that every arm of a seed starts from the same head, whatever its encoder.
    for name, weight in model.named_parameters():
        if name in fresh and weight.ndim == 2:
            generator = torch.Generator().manual_seed(zlib.crc32(f"{seed} {name}".encode()))
            weight.data.normal_(0, getattr(config, "initializer_range", 0.02), generator=generator)
    return model


def _load_weights(source: ModelSource, config: Any) -> tuple[Any, list[str]]:
    with explained(source):
        model, found = transformers.AutoModelForSequenceClassification.from_pretrained(
            source.folder,
            config=config,
            dtype=torch.float32,
            ignore_mismatched_sizes=True,
            output_loading_info=True,
            trust_remote_code=False,
        )
    return model, sorted([*found["missing_keys"], *(key[0] for key in found["mismatched_keys"])])
