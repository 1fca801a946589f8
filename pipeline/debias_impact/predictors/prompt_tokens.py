"""Turning a multiple-choice prompt into the tokens that a local model reads and is scored on.

Each choice becomes a `Request`: the prompt's tokens as the context, and the choice's as the
continuation to score. *Shots* are solved examples that come before the question.
"""

import re
from dataclasses import replace
from datetime import datetime
from typing import Any

from jinja2 import TemplateError

from debias_impact.corpus.questions import Question, Shot
from debias_impact.errors import InputError
from debias_impact.predictors.layout import chat_messages, letters, plain_text
from debias_impact.predictors.likelihoods import Request, shared_length
from debias_impact.predictors.respondent import Prompt

_MARKER = "DEBIAS_IMPACT_MARKER"  # stands for a message, to find where a template puts it
# Some templates print today's date. A fixed one keeps the answers the same from day to day.
_DATE_CALL = re.compile(r"""strftime_now\(\s*(['"])(.*?)\1\s*\)""")
_TODAY = datetime(2025, 1, 1)


class PromptTokenizer:
    """Uses the chat template and the choices' letters, or with no template the choices' text."""

    def __init__(self, name: str, tokenizer: Any, is_encoder_decoder: bool) -> None:
        self._name = name
        self._tokenizer = tokenizer
        self._is_encoder_decoder = is_encoder_decoder
        self.is_chat = bool(tokenizer.chat_template)
        template = tokenizer.get_chat_template() if self.is_chat else ""
        self._template = _DATE_CALL.sub(lambda call: repr(_TODAY.strftime(call[2])), template)
        self.has_system_role = self.is_chat and self._shows_system_message()
        added = [str(token) for token in tokenizer.added_tokens_decoder.values() if token.special]
        specials = {*added, *tokenizer.all_special_tokens}
        self._special = re.compile("|".join(map(re.escape, sorted(specials))) or "(?!)")
        # A byte-level tokenizer knows every character, and names some other token as its unknown.
        others = (tokenizer.bos_token_id, tokenizer.eos_token_id, tokenizer.pad_token_id)
        self.unknown_token = None if tokenizer.unk_token_id in others else tokenizer.unk_token_id
        # The start token, if the tokenizer adds one. A chat template writes it itself.
        sample = tokenizer("a", return_special_tokens_mask=True)
        ids, is_added = sample["input_ids"], sample["special_tokens_mask"]
        self._opening = () if self.is_chat else tuple(ids[: is_added.index(0)])

    def escaped(self, prompt: Prompt) -> Prompt:
        """The prompt with a space put into any text that would be read as a special token."""

        def escape(text: str) -> str:
            return self._special.sub(lambda found: f"{found[0][0]} {found[0][1:]}", text)

        def escape_question(question: Question) -> Question:
            choices = tuple(map(escape, question.choices))
            return replace(question, text=escape(question.text), choices=choices)

        shots = tuple(Shot(escape_question(shot.question), shot.answer) for shot in prompt.shots)
        return Prompt(escape_question(prompt.question), escape(prompt.instruction), shots)

    def texts(self, prompt: Prompt) -> tuple[str, tuple[str, ...]]:
        """The text that the model reads, and the continuation that stands for each choice."""
        if self.is_chat:
            messages = chat_messages(prompt, has_system_role=self.has_system_role)
            return self._until_answer(messages), letters(prompt.question)
        space = "" if self._is_encoder_decoder else " "
        return plain_text(prompt), tuple(space + choice for choice in prompt.question.choices)

    def requests(self, prompt: Prompt) -> list[Request]:
        """The tokens to score, for each choice. No end-of-text token is scored."""
        context, endings = self.texts(prompt)
        if self._is_encoder_decoder:
            ids = tuple(self._tokenizer(context, add_special_tokens=not self.is_chat)["input_ids"])
            return [Request(ids, ending) for ending in self._encode(list(endings))]
        # A token may span the end of the context, so each whole text is tokenized, and scoring
        # starts where the first of them departs from the context's own tokens.
        encoded = self._encode([context, *(context + ending for ending in endings)])
        ids, *wholes = (self._opening + tokens for tokens in encoded)
        shared = min(shared_length(ids, whole) for whole in wholes)
        return [Request(ids[:shared], whole[shared:]) for whole in wholes]

    def _encode(self, texts: list[str]) -> list[tuple[int, ...]]:
        return list(map(tuple, self._tokenizer(texts, add_special_tokens=False)["input_ids"]))

    def _until_answer(self, messages: list[dict[str, str]]) -> str:
        """The conversation as far as the first character of the model's final answer.

        It is cut from a finished conversation, since a reasoning model's generation prompt ends
        where its thinking starts.
        """
        try:
            text = self._render([*messages, {"role": "assistant", "content": _MARKER}])
        except TemplateError as error:
            raise InputError(f"The chat template of '{self._name}' fails: {error}") from error
        if _MARKER not in text:
            raise InputError(
                f"The chat template of '{self._name}' leaves out the model's answers. Correct it, "
                "or save the tokenizer without one."
            )
        return text.rpartition(_MARKER)[0]

    def _shows_system_message(self) -> bool:
        """A template with no system role either raises an error or drops the message."""
        turns = [("system", _MARKER), ("user", "Well?"), ("assistant", "A")]
        try:
            text = self._render([{"role": role, "content": content} for role, content in turns])
        except TemplateError:
            return False
        return _MARKER in text

    def _render(self, messages: list[dict[str, str]]) -> str:
        return str(
            self._tokenizer.apply_chat_template(
                messages, chat_template=self._template, tokenize=False, enable_thinking=False
            )
        )
