"""`LocalModel`: a decoder or encoder-decoder on this machine that answers multiple-choice prompts.

Its answer is the likeliest choice: by its letter for a chat model, and otherwise by the summed
log-probability of the choice's own tokens. The probabilities are the softmax of those scores.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any, Self

import numpy as np
import torch
import transformers

from debias_impact.errors import InputError
from debias_impact.predictors.likelihoods import Request, token_log_probabilities
from debias_impact.predictors.prompt_tokens import PromptTokenizer
from debias_impact.predictors.respondent import Answer, Prompt, Respondent
from debias_impact.training.cpu_kernels import limit_kernel_caches, store_weights_by_output
from debias_impact.training.devices import requested_precision
from debias_impact.training.loading import (
    fuse_gelu,
    is_decoder,
    load_config,
    load_tokenizer,
    load_weights,
)
from debias_impact.training.models import ModelSource

_WINDOW = 500  # so many prompts are held at a time, and share the work on what they have in common
_WARNINGS = {
    "long": "Prompts longer than the {trained:,} tokens that '{name}' was trained on: {count}. It "
    "read them whole, but may answer them less well.",
    "special": "Prompts that contain one of the special tokens of '{name}' as text: {count}. A "
    "space was put into it, so that the model reads it as text.",
    "unknown": "Prompts with characters that the tokenizer of '{name}' does not know: {count}. The "
    "model could not read those.",
    "alike": "Prompts with two choices that the tokenizer of '{name}' cannot tell apart: {count}. "
    "The first of the two is taken as the answer.",
}


def check_promptable(source: ModelSource) -> None:
    """Refuses a model whose config shows that it does not generate text."""
    _auto_class(source, load_config(source))


def is_promptable(source: ModelSource) -> bool:
    config = load_config(source)
    try:
        return bool(_auto_class(source, config))
    except InputError:
        return False


def _auto_class(source: ModelSource, config: Any) -> Any:
    for architecture in config.architectures or ():
        if "Classification" in architecture or "QuestionAnswering" in architecture:
            raise InputError(
                f"'{source.name}' was fine-tuned with a task head ({architecture}), so it cannot "
                "be prompted. Name the language model that it was made from."
            )
    if config.is_encoder_decoder:
        if type(config) in transformers.MODEL_FOR_SEQ_TO_SEQ_CAUSAL_LM_MAPPING:
            return transformers.AutoModelForSeq2SeqLM
    elif is_decoder(config):
        return transformers.AutoModelForCausalLM
    raise InputError(
        f"'{source.name}' is a {config.model_type} model, which does not continue a text, so it "
        "cannot be prompted. Choose a decoder such as SmolLM2, or an encoder-decoder such as "
        "google/flan-t5-base."
    )


class LocalModel(Respondent):
    def __init__(self, name: str, model: Any, tokenizer: Any) -> None:
        self.name = name
        self.model = model.eval()
        self.tokenizer = tokenizer
        self.prompt_tokenizer = PromptTokenizer(name, tokenizer, model.config.is_encoder_decoder)
        self._asked = 0
        self._warned: Counter[str] = Counter()  # prompts, by their key in _WARNINGS

    @classmethod
    def load(cls, source: ModelSource, device: torch.device) -> Self:
        """Loads it in the precision that it was saved in, or that DEBIAS_IMPACT_PRECISION names."""
        limit_kernel_caches()
        config = load_config(source)
        precision = requested_precision() or config.dtype or "auto"
        model, missing = load_weights(
            _auto_class(source, config), source, config, precision=precision, device=device
        )
        if missing:
            raise InputError(
                f"'{source.name}' lacks the weight {missing[0]}, or has it in another shape, so "
                "its answers would be random. Give a model saved with its language-model head."
            )
        fuse_gelu(model)
        store_weights_by_output(model)
        return cls(source.name, model, load_tokenizer(source))

    def answer(self, prompts: Iterable[Prompt]) -> Iterator[Answer]:
        requests = map(self._requests, prompts)
        while window := list(islice(requests, _WINDOW)):
            yield from self._answers(window)

    def provenance(self) -> dict[str, object]:
        facts = {"name": self.name, "trained": self.tokenizer.model_max_length}
        return {
            "scored_on": "letters" if self.prompt_tokenizer.is_chat else "choices' text",
            "precision": str(self.model.dtype).removeprefix("torch."),
            "warnings": [
                _WARNINGS[kind].format(count=f"{count:,} of {self._asked:,}", **facts)
                for kind, count in self._warned.items()
                if count
            ],
        }

    def _requests(self, prompt: Prompt) -> list[Request]:
        """The tokens to score for each choice. Counts what the reader should be warned of."""
        escaped = self.prompt_tokenizer.escaped(prompt)
        requests = self.prompt_tokenizer.requests(escaped)
        opening = prompt.question.text[:60]
        if not all(request.continuation for request in requests):
            raise InputError(
                f"A choice of the question {opening!r} is blank to the tokenizer of "
                f"'{self.name}', so it cannot be scored. Give every choice some text."
            )
        length = len(requests[0].context)
        if not self.model.config.is_encoder_decoder:
            length += max(len(request.continuation) for request in requests) - 1
        limit = getattr(self.model.config.get_text_config(), "max_position_embeddings", None)
        if limit and length > limit:
            raise InputError(
                f"The prompt for {opening!r} has {length:,} tokens, but '{self.name}' reads at "
                f"most {limit:,}. Use fewer shots, shorter texts or another model."
            )
        self._asked += 1
        self._warned["long"] += not limit and length > self.tokenizer.model_max_length
        self._warned["special"] += escaped != prompt
        self._warned["unknown"] += self.prompt_tokenizer.unknown_token in requests[0].context
        self._warned["alike"] += len(set(requests)) < len(requests)
        return requests

    def _answers(self, window: list[list[Request]]) -> Iterator[Answer]:
        requests = [request for choices in window for request in choices]
        log_probabilities = iter(token_log_probabilities(self.model, requests, is_relative=True))
        for choices in window:
            scores = np.array([part.sum() for part in islice(log_probabilities, len(choices))])
            if not np.isfinite(scores).all():
                raise InputError(
                    f"'{self.name}' gives scores that are not finite in {self.model.dtype}. If it "
                    "overflows, as T5 does in float16, set DEBIAS_IMPACT_PRECISION=float32. "
                    "Otherwise check its weights, and what the method does to them."
                )
            odds = np.exp(scores - scores.max())
            yield Answer(int(scores.argmax()), odds / odds.sum())
