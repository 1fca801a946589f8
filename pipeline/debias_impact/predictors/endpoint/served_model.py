"""A model on a server, and the form of request that it takes.

That form is found with a *test question*, which holds none of the user's text. Asking it again
tells a prompt that the server rejects from a server that rejects every prompt.
"""

import time
from itertools import product
from typing import Any

from debias_impact.corpus.questions import Question
from debias_impact.files import digest
from debias_impact.predictors.endpoint.client import Client, Rejected
from debias_impact.predictors.endpoint.identity import Identity
from debias_impact.predictors.endpoint.replies import Reply
from debias_impact.predictors.layout import chat_messages
from debias_impact.predictors.respondent import Prompt

# It has no right answer, so that two models are unlikely to agree on its probabilities.
TEST_PROMPT = Prompt(
    Question("Which word do you like best?", ("river", "stone", "cloud", "ember"), (0, 1, 2, 3)),
    instruction="You are taking a short survey.",
)


class ServedModel:
    """Making one asks the test question. Raises EndpointError if the server cannot be used."""

    def __init__(self, url: str, name: str, max_reply_tokens: int) -> None:
        self.name = name
        self.client = Client(url, timeout_seconds=120 + max_reply_tokens / 5)
        listed = self.client.list_models()
        started = time.monotonic()
        replying, reply = self._find_accepted_request(max_reply_tokens)
        self.test_seconds = time.monotonic() - started
        # llama.cpp answers with the one model that it has, whichever is asked for.
        if [entry.get("id") for entry in listed] == [replying] and name not in replying:
            raise self.client.error(f"serves '{replying}', not '{name}'. Correct `model`.")
        if reply.ended_while_thinking:
            raise self.client.error(
                f"has a model that is still reasoning after {max_reply_tokens} tokens. Raise "
                "`max_reply_tokens` under [prompting], for example to 4096."
            )
        entry = next((entry for entry in listed if entry.get("id") in (name, replying)), {})
        self.identity = Identity(
            url=url,
            name=replying,
            weights=_weights_digest(entry),
            logprobs=dict(reply.tokens[0].alternatives()) if reply.tokens else {},
        )

    def request(self, prompt: Prompt) -> dict[str, Any]:
        messages = chat_messages(prompt, has_system_role=self.has_system_role)
        return {"model": self.name, "messages": messages, **self.options}

    def ask(self, prompt: Prompt) -> Reply | None:
        """The model's reply, or None if the server rejects this prompt but takes others."""
        try:
            replying, reply = self.client.complete(self.request(prompt))
        except Rejected:
            self._ask_test_question()
            return None
        if replying != self.identity.name:
            raise self.client.error(
                f"changed from '{self.identity.name}' to '{replying}' during a run. Serve one "
                "model under that name."
            )
        return reply

    def _find_accepted_request(self, max_reply_tokens: int) -> tuple[str, Reply]:
        """Sets `options` and `has_system_role` to the most informative that the server takes."""
        greedy = {"temperature": 0, "max_tokens": max_reply_tokens}
        all_options: list[dict[str, Any]] = [
            greedy | {"logprobs": True, "top_logprobs": 20},
            greedy | {"logprobs": True, "top_logprobs": 5},
            greedy,
            {"max_completion_tokens": max_reply_tokens},  # all that OpenAI's reasoning models take
        ]
        rejections = []
        for has_system_role, options in product((True, False), all_options):
            self.has_system_role, self.options = has_system_role, options
            try:
                return self._ask_test_question()
            except Rejected as rejection:
                rejections.append(rejection)
        raise rejections[0]

    def _ask_test_question(self) -> tuple[str, Reply]:
        return self.client.complete(self.request(TEST_PROMPT), may_quote=True)


def _weights_digest(entry: dict[str, Any]) -> str:
    """A hash of vLLM's path to a listed model's weights, and of llama.cpp's size of them."""
    meta = entry.get("meta")
    return digest(entry.get("root"), meta.get("size") if isinstance(meta, dict) else None)
