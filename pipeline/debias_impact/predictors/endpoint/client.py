"""Sending one request to an OpenAI-compatible server: the API key, retries and error messages.

Anyone can write a study file, so its address alone never gets the key. OPENAI_API_KEY is sent only
to the server that OPENAI_BASE_URL names, which is OpenAI's own if that variable is not set.
"""

import os
import re
import threading
from concurrent.futures import CancelledError
from contextlib import suppress
from typing import Any

import openai
from pydantic import BaseModel, Field, ValidationError

from debias_impact.errors import EndpointError
from debias_impact.predictors.endpoint.replies import Reply, Token
from debias_impact.study.endpoint_url import is_loopback, origin

RETRIES = 12  # the waits add up to about a minute, the period of most rate limits
_OPENAI_URL = "https://api.openai.com/v1"
_PLAIN_HEADERS = ("host", "accept", "content-", "user-agent", "x-stainless-")  # by how they begin
_REJECTING_STATUSES = (400, 403, 413, 422)
_SHORTEST_SECRET = 6  # so many of the key's characters in a row are never shown


class Rejected(EndpointError):
    """The server will not take this request. It may take one with another prompt or options."""


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None
    reasoning: str | None = None
    reasoning_content: str | None = None


class _Logprobs(BaseModel):
    content: list[Token] | None = None


class _Choice(BaseModel):
    message: _Message = _Message()
    finish_reason: str | None = None
    logprobs: _Logprobs | None = None


class _Completion(BaseModel):
    """The parts of a chat completion that we read. The openai package does not check them."""

    model: str | None = None
    choices: list[_Choice] = Field(min_length=1)


class _Listing(BaseModel):
    data: list[dict[str, Any]]


class Client:
    """Threads may share one. Once `giving_up` is set, no request is retried."""

    def __init__(self, url: str, timeout_seconds: float) -> None:
        self.url = url
        self.giving_up = threading.Event()
        is_trusted = origin(url) == origin(os.environ.get("OPENAI_BASE_URL") or _OPENAI_URL)
        self._key = os.environ.get("OPENAI_API_KEY", "").strip() if is_trusted else ""
        if not re.fullmatch(r"[!-~]*", self._key):
            raise self.error("cannot be sent OPENAI_API_KEY, which has a space or odd character.")
        self._openai = openai.OpenAI(
            base_url=url,
            api_key=self._key or "none",
            max_retries=RETRIES,
            timeout=openai.Timeout(timeout_seconds, connect=5),
            on_retry=self._before_retry,
            http_client=openai.DefaultHttpxClient(
                follow_redirects=False,  # examples go only where the study file says
                trust_env=not is_loopback(url),  # a proxy's loopback is not ours
                event_hooks={"request": [] if is_trusted else [_drop_account_headers]},
            ),
        )

    def error(self, what_happened: str) -> EndpointError:
        return EndpointError(self.url, what_happened)

    def list_models(self) -> list[dict[str, Any]]:
        """What the server says of its models, if anything. It fails at once if nothing answers."""
        impatient = self._openai.with_options(max_retries=0, timeout=20)
        try:
            with suppress(openai.APIStatusError, ValidationError):
                listing = impatient.models.with_raw_response.list()
                return _Listing.model_validate_json(listing.content).data
        except openai.APIConnectionError as error:
            raise self._unreachable(error) from None
        return []

    def complete(self, request: dict[str, Any], *, may_quote: bool = False) -> tuple[str, Reply]:
        """The name of the model that replied, and its reply.

        A server's error may repeat the prompt, so it is quoted only with `may_quote`.
        """
        try:
            response = self._openai.chat.completions.with_raw_response.create(**request)
            completion = _Completion.model_validate_json(response.content)
        except openai.APIStatusError as error:
            raise self._explained(error, may_quote) from None
        except openai.APIConnectionError as error:
            raise self._unreachable(error) from None
        except CancelledError:
            raise self.error("takes too long to reply. Lower `requests_at_once`.") from None
        except ValidationError:
            raise self.error("sent something that is no chat completion. Check the URL.") from None
        choice = completion.choices[0]
        message = choice.message
        return completion.model or "", Reply(
            text=message.content or "",
            tokens=(choice.logprobs and choice.logprobs.content) or (),
            is_cut_off=choice.finish_reason == "length",
            is_refusal=bool(message.refusal) or choice.finish_reason == "content_filter",
            has_reasoning=bool(message.reasoning or message.reasoning_content),
        )

    def _without_key(self, text: str) -> str:
        """Hides each word with a piece of the key: servers echo it masked, cut or escaped."""
        size = min(_SHORTEST_SECRET, len(self._key))
        pieces = {self._key[i : i + size] for i in range(len(self._key) - size + 1)} - {""}
        return " ".join(
            "[key]" if any(piece in word for piece in pieces) else word for word in text.split()
        )

    def _before_retry(self, retry: openai.RetryEvent) -> None:
        if self.giving_up.is_set() or (retry.reason == "timeout" and retry.attempt > 1):
            raise CancelledError

    def _unreachable(self, error: openai.APIConnectionError) -> EndpointError:
        cause = self._without_key(str(error.__cause__ or error))
        return self.error(
            f"does not answer ({cause}). Check the URL, and that the server is running and can be "
            "reached from this machine."
        )

    def _explained(self, error: openai.APIStatusError, may_quote: bool) -> EndpointError:
        status = error.status_code
        if status in (401, 403) and not self._key:
            advice = f"If it needs a key, set OPENAI_API_KEY and OPENAI_BASE_URL={self.url}"
        elif status in (401, 403):
            advice = "Check OPENAI_API_KEY."
        elif status == 429:
            advice = "Check your quota, or lower `requests_at_once`."
        elif status >= 500:
            advice = "Look at the server's log."
        else:
            advice = "Check `model`, and the URL, which usually ends in /v1."
        said = self._without_key(error.response.text)[:300]
        quote = f": {said}" if may_quote and status != 401 and said else ""
        kind = Rejected if status in _REJECTING_STATUSES else EndpointError
        return kind(self.url, f"answers {status}{quote}. {advice}")


def _drop_account_headers(request: Any) -> None:
    """The openai package adds headers from several variables, and all are meant for one server."""
    for name in list(request.headers):
        if not name.startswith(_PLAIN_HEADERS):
            del request.headers[name]
