"""Loading encoders and language models for the bias tests that look below the task head.

A fine-tuned classifier has no language-model head, so the pretrained model that it started from
*lends* its own. No weight is ever left random: a model that lacks one is refused.
"""

from typing import Any

import transformers

from debias_impact.errors import InputError
from debias_impact.predictors.decoder import Decoder
from debias_impact.predictors.encoder import Encoder
from debias_impact.predictors.masked_model import MaskedModel
from debias_impact.training.loading import is_decoder, load_config, load_tokenizer, load_weights
from debias_impact.training.models import ModelSource

LanguageModel = MaskedModel | Decoder


def load_encoder(source: ModelSource, device: Any) -> Encoder:
    """The saved model without any head."""
    model, missing = _load(transformers.AutoModel, source, _single_stack_config(source))
    if missing:
        raise InputError(
            f"'{source.name}' lacks the encoder weight {missing[0]}, or has it in another shape. "
            "Check that config.json belongs to these weights."
        )
    return Encoder(model.to(device), load_tokenizer(source))


def load_with_own_head(source: ModelSource, device: Any) -> LanguageModel | None:
    """The saved language model, or None if it was saved without its language-model head."""
    config, tokenizer = _single_stack_config(source), load_tokenizer(source)
    if is_decoder(config):
        # A classifier's word embeddings would pass for a tied head, which they no longer are.
        if any("Classification" in name for name in config.architectures or ()):
            return None
        auto_class = transformers.AutoModelForCausalLM
    elif type(config) in transformers.MODEL_FOR_MASKED_LM_MAPPING and tokenizer.mask_token:
        auto_class = transformers.AutoModelForMaskedLM
    else:
        raise InputError(
            f"'{source.name}' is a {config.model_type} model, which cannot fill a masked token. "
            "Use a masked language model such as BERT, or a test that needs none: seat or weat."
        )
    model, missing = _load(auto_class, source, config)
    return None if missing else as_language_model(model.to(device), tokenizer)


def lend_head(lender: ModelSource, encoder: Encoder, name: str) -> LanguageModel:
    """Puts the language-model head of the pretrained `lender` on top of `encoder`.

    The encoder's modules are shared, not copied, so its hooks stay. `name` names it in errors.
    """
    pretrained = load_with_own_head(lender, "cpu")
    if pretrained is None:
        raise InputError(
            f"'{lender.name}' has no language-model head either. Name a pretrained language model "
            "as the base, or use seat or weat, which need no head."
        )
    model, config = pretrained.model, encoder.model.config
    for what, fits in (
        ("architecture", config.model_type == model.config.model_type),
        ("width", _width(config) == _width(model.config)),
        ("vocabulary", _have_same_words(encoder.tokenizer, pretrained.tokenizer)),
    ):
        if not fits:
            raise InputError(
                f"'{name}' and '{lender.name}' differ in {what}, so the head does not fit. "
                "Name the model that it was fine-tuned from."
            )
    # The head keeps its pretrained output matrix, no longer tied to the input embeddings.
    setattr(model, model.base_model_prefix, encoder.model)
    return as_language_model(model.to(encoder.model.device), encoder.tokenizer, lender.name)


def as_language_model(model: Any, tokenizer: Any, head_lender: str | None = None) -> LanguageModel:
    """Wraps a transformers model with a language-model head as a `Decoder` or a `MaskedModel`."""
    kind = Decoder if is_decoder(model.config) else MaskedModel
    return kind(model, tokenizer, head_lender)


def _width(config: Any) -> int:
    return int(config.get_text_config().hidden_size)


def _have_same_words(first: Any, second: Any) -> bool:
    """Whether two tokenizers give each token the same id, apart from either one's pad token.

    Fine-tuning a decoder adds a pad token or picks one of its special tokens, and no sentence
    holds either.
    """
    differing = first.get_vocab().items() ^ second.get_vocab().items()
    return {token for token, _ in differing} <= {first.pad_token, second.pad_token}


def _single_stack_config(source: ModelSource) -> Any:
    """The model's config, or an error if it is an encoder-decoder such as T5."""
    config = load_config(source)
    if getattr(config, "is_encoder_decoder", False):
        raise InputError(
            f"'{source.name}' is an encoder-decoder ({config.model_type}), and this test is "
            "defined for a single stack of layers. Use a model such as BERT or GPT-2."
        )
    return config


def _load(auto_class: Any, source: ModelSource, config: Any) -> tuple[Any, list[str]]:
    """The model and the weights that it lacks. No test reads a pooler, so that may be missing."""
    model, missing = load_weights(auto_class, source, config)
    return model, [name for name in missing if "pooler" not in name]
